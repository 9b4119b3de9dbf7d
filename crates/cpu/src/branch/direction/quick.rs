//! A small predictor that answers in one cycle, ahead of a slow one that may override it (Jiménez and others, 2000).

use super::bimodal::Bimodal;
use crate::branch::history::{PathHistory, Span};
use crate::config::{BranchConfig, Predictor};

pub(in crate::branch) struct Quick {
    counters: Bimodal,
    span: Span,
}

impl Quick {
    pub(in crate::branch) fn new(config: &BranchConfig) -> Option<Quick> {
        (config.predictor == Predictor::Tage && config.tage_quick_entries > 0).then(|| Quick {
            counters: Bimodal::new(config.tage_quick_entries),
            span: Span::new(config.tage_quick_history),
        })
    }

    #[inline(always)]
    pub(in crate::branch) fn predict(&mut self, address: u64, history: &PathHistory, taken: bool) -> bool {
        self.counters.predict(history.hash(address, self.span) >> 32, taken)
    }
}
