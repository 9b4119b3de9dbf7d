//! Whether the machine is in the region of interest: it is while any thread is.

use std::collections::BTreeMap;

use ergscope_linux::Tid;

use crate::Region;
use crate::follower::{Transfer, Way};
use crate::symbols::Symbols;

pub(crate) struct RegionWatch {
    pub(crate) region: Region,
    /// Begin markers that no end has matched.
    pub(super) depth: u64,
    /// The threads that are in the function, each with the stack pointer of its outermost call.
    pub(super) callers: BTreeMap<Tid, u64>,
    pub(crate) ever_entered: bool,
}

impl RegionWatch {
    pub(crate) fn new(region: Region) -> RegionWatch {
        RegionWatch { ever_entered: region == Region::Whole, region, depth: 0, callers: BTreeMap::new() }
    }

    pub(crate) fn is_inside(&self) -> bool {
        match self.region {
            Region::Whole => true,
            Region::Marked => self.depth > 0,
            Region::Function(_) => !self.callers.is_empty(),
        }
    }

    #[inline]
    pub(crate) fn watches_calls(&self) -> bool {
        matches!(self.region, Region::Function(_))
    }

    pub(crate) fn begin(&mut self) {
        self.depth += 1;
        self.ever_entered |= self.is_inside();
    }

    pub(crate) fn end(&mut self) {
        self.depth = self.depth.saturating_sub(1);
    }

    pub(crate) fn transfer(&mut self, thread: Tid, transfer: Transfer, symbols: &Symbols) {
        let is_call = matches!(transfer.way, Way::Call | Way::TailCall);
        match self.callers.get(&thread) {
            Some(&stack) if transfer.stack > stack && !is_call => self.forget(thread),
            None if is_call && symbols.is_wanted(transfer.function) => {
                self.callers.insert(thread, transfer.stack);
                self.ever_entered = true;
            }
            _ => {}
        }
    }

    /// A thread has ended, or runs another program.
    pub(crate) fn forget(&mut self, thread: Tid) {
        self.callers.remove(&thread);
    }

    pub(crate) fn forget_all(&mut self, has_ended: impl Fn(Tid) -> bool) {
        self.callers.retain(|&thread, _| !has_ended(thread));
    }

    /// Why nothing was counted, if the region never began.
    pub(crate) fn warning(&self, symbols: &Symbols) -> Option<String> {
        match &self.region {
            _ if self.ever_entered => None,
            Region::Function(name) if symbols.knows_wanted() => {
                Some(format!("{name} was never called; it may have been inlined"))
            }
            Region::Function(name) => Some(format!(
                "no file that ran has a function named {name}; it may have been inlined or stripped"
            )),
            _ => Some("the guest never called ergscope_roi_begin()".into()),
        }
    }
}
