//! History registers that choose a counter (Yeh and Patt, 1991). With one register this is gshare.

use super::bimodal::Bimodal;
use crate::config::BranchConfig;

pub(in crate::branch) struct TwoLevel {
    histories: Vec<u32>,
    history_mask: u32,
    counters: Bimodal,
}

impl TwoLevel {
    pub(super) fn new(config: &BranchConfig) -> TwoLevel {
        TwoLevel {
            histories: vec![0; config.two_level_histories as usize],
            history_mask: (1 << config.two_level_history_bits) - 1,
            counters: Bimodal::new(config.two_level_entries),
        }
    }

    pub(super) fn predict(&mut self, address: u64, taken: bool) -> bool {
        let register = address as usize & (self.histories.len() - 1);
        let history = self.histories[register];
        self.histories[register] = (history << 1 | u32::from(taken)) & self.history_mask;
        self.counters.predict(address ^ u64::from(history), taken)
    }
}
