//! Two predictors and a table that learns which to trust (McFarling, 1993).

use super::bimodal::Bimodal;
use super::two_level::TwoLevel;
use crate::config::BranchConfig;

pub(in crate::branch) struct Combined {
    bimodal: Bimodal,
    two_level: TwoLevel,
    trust_two_level: Bimodal,
}

impl Combined {
    pub(super) fn new(config: &BranchConfig) -> Combined {
        Combined {
            bimodal: Bimodal::new(config.bimodal_entries),
            two_level: TwoLevel::new(config),
            trust_two_level: Bimodal::new(config.choice_entries),
        }
    }

    pub(super) fn predict(&mut self, address: u64, taken: bool) -> bool {
        let (bimodal, two_level) =
            (self.bimodal.predict(address, taken), self.two_level.predict(address, taken));
        if bimodal != two_level && self.trust_two_level.predict(address, two_level == taken) {
            two_level
        } else {
            bimodal
        }
    }
}
