//! Branch prediction. Tables learn each outcome as soon as the branch is fetched, and never from the wrong path.

mod btb;
mod direction;
mod history;
mod indirect;
mod return_stack;

use ergscope_x86::uop::{Branch, BranchKind};

use self::btb::{Btb, Hit};
pub(crate) use self::direction::MAX_TAGE_TABLES;
use self::direction::{Direction, Quick};
pub(crate) use self::history::MAX_HISTORY;
use self::history::PathHistory;
use self::indirect::Indirect;
use self::return_stack::ReturnStack;
use crate::config::{BranchConfig, Predictor};
use crate::counters::{BranchCounters, BtbCounters};

/// The tables that a core's threads share.
pub(crate) struct BranchUnit {
    /// `None` if prediction is perfect.
    direction: Option<Direction>,
    quick: Option<Quick>,
    btb: Btb,
    indirect: Indirect,
    filter_steady: bool,
    override_bubbles: u32,
    btb_miss_latency: u32,
    call_bubbles: u32,
    indirect_bubbles: u32,
}

/// What each thread keeps for itself.
pub(crate) struct BranchContext {
    history: PathHistory,
    returns: ReturnStack,
    pub(crate) counters: BranchCounters,
    pub(crate) btb_counters: BtbCounters,
}

/// Where fetch goes after a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Prediction {
    pub(crate) next: u64,
    pub(crate) taken: bool,
    /// Cycles that it takes to find the direction and the target.
    pub(crate) bubbles: u32,
}

impl BranchContext {
    pub(crate) fn new(config: &BranchConfig) -> BranchContext {
        BranchContext {
            history: PathHistory::new(),
            returns: ReturnStack::new(config.return_stack_entries),
            counters: BranchCounters::default(),
            btb_counters: BtbCounters::default(),
        }
    }
}

impl BranchUnit {
    pub(crate) fn new(config: &BranchConfig) -> BranchUnit {
        let learns = !matches!(config.predictor, Predictor::Taken | Predictor::NotTaken);
        BranchUnit {
            direction: Direction::new(config),
            quick: Quick::new(config),
            btb: Btb::new(config),
            indirect: Indirect::new(config),
            filter_steady: config.filter_steady && learns,
            override_bubbles: config.tage_override_bubbles,
            btb_miss_latency: config.btb_miss_latency,
            call_bubbles: config.call_bubbles,
            indirect_bubbles: config.indirect_bubbles,
        }
    }

    /// Predicts a branch on the correct path, then learns that it went to `actual`.
    #[inline(always)]
    pub(crate) fn predict(&mut self, context: &mut BranchContext, branch: Branch, actual: u64) -> Prediction {
        // Inlined twice, so that the usual kind is asked for only once.
        match branch.kind {
            BranchKind::Conditional => {
                self.predict_any(context, Branch { kind: BranchKind::Conditional, ..branch }, actual)
            }
            _ => self.predict_any(context, branch, actual),
        }
    }

    #[inline(always)]
    fn predict_any(&mut self, context: &mut BranchContext, branch: Branch, actual: u64) -> Prediction {
        let taken = branch.kind != BranchKind::Conditional || actual != branch.fall_through;
        let Some(direction) = &mut self.direction else {
            context.counters.count(branch.kind, taken, false);
            return Prediction { next: actual, taken, bubbles: 0 };
        };
        let known = self.btb.read(branch.address, &mut context.btb_counters);
        let mut overrides = 0;
        let target = match (branch.kind, known) {
            (BranchKind::Conditional, None) if self.filter_steady => None,
            (BranchKind::Conditional, Some(hit)) if self.filter_steady && !hit.entry.varies => {
                Some(branch.target)
            }
            (BranchKind::Conditional, _) => {
                let predicted = direction.predict(branch.address, &context.history, taken);
                if let Some(quick) = &mut self.quick {
                    overrides =
                        u32::from(quick.predict(branch.address, &context.history, taken) != predicted);
                }
                predicted.then_some(branch.target)
            }
            (BranchKind::Jump | BranchKind::Call, _) => Some(branch.target),
            (BranchKind::Return, _) => Some(context.returns.pop()),
            (_, Some(hit)) if hit.entry.varies => {
                Some(self.indirect.predict(branch.address, &context.history, hit.entry.next, actual))
            }
            (_, hit) => hit.map(|hit| hit.entry.next),
        };

        self.btb.write(known, branch.address, taken, actual, &mut context.btb_counters);
        if taken {
            context.history.push(branch.address, actual);
        }
        if matches!(branch.kind, BranchKind::Call | BranchKind::IndirectCall) {
            context.returns.push(branch.fall_through);
        }
        let next = target.unwrap_or(branch.fall_through);
        context.counters.count(branch.kind, taken, next != actual);
        context.counters.overrides += u64::from(overrides);
        let bubbles =
            target.map_or(0, |_| self.bubbles(branch.kind, known)).max(overrides * self.override_bubbles);
        Prediction { next, taken: target.is_some(), bubbles }
    }

    /// The fetch cycles that it takes to find the target of a branch that is predicted taken.
    #[inline]
    fn bubbles(&self, kind: BranchKind, known: Option<Hit>) -> u32 {
        let Some(hit) = known else { return self.btb_miss_latency };
        match kind {
            BranchKind::Conditional => hit.bubbles,
            BranchKind::IndirectJump | BranchKind::IndirectCall if hit.entry.varies => {
                hit.bubbles.max(self.indirect_bubbles)
            }
            BranchKind::Jump | BranchKind::IndirectJump => hit.bubbles,
            BranchKind::Call | BranchKind::IndirectCall | BranchKind::Return => {
                hit.bubbles + self.call_bubbles
            }
        }
    }

    /// Follows a branch on the wrong path, to wherever it last went. Only the resources that this path takes
    /// matter, so the costlier predictors are left out.
    #[inline]
    pub(crate) fn guess(&self, context: &mut BranchContext, branch: Branch) -> Prediction {
        context.btb_counters.reads += 1;
        let (next, bubbles) = match (self.btb.last_outcome(branch.address), branch.kind) {
            (Some(next), BranchKind::Call | BranchKind::IndirectCall | BranchKind::Return) => {
                (next, self.call_bubbles)
            }
            (Some(next), _) => (next, 0),
            (None, BranchKind::Jump | BranchKind::Call) => (branch.target, self.btb_miss_latency),
            (None, _) => (branch.fall_through, 0),
        };
        Prediction { next, taken: next != branch.fall_through, bubbles }
    }
}
