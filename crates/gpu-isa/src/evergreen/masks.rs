//! The stack of lane masks, through which a wavefront's lanes part and meet again.

use super::instruction::{Flow, FlowKind};
use crate::fault::Cause;

/// Far deeper than any compiled kernel nests.
const MAX_DEPTH: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Masks {
    pub(super) active: u64,
    /// What `active` was at each push.
    saved: Vec<u64>,
    loops: Vec<Loop>,
}

#[derive(Debug)]
struct Loop {
    /// The masks that were saved as it began.
    depth: usize,
    entered: u64,
    /// The lanes that have not broken out, and of those, the ones that still take part in this iteration.
    looping: u64,
    iterating: u64,
}

impl Masks {
    pub(super) fn start(&mut self, active: u64) {
        self.active = active;
        self.saved.clear();
        self.loops.clear();
    }

    /// Executes a control-flow instruction, and tells whether it goes to its target.
    pub(super) fn execute(&mut self, flow: &Flow) -> Result<bool, Cause> {
        match flow.kind {
            FlowKind::Alu | FlowKind::Fetches | FlowKind::Jump => self.leave_if_idle(flow),
            FlowKind::AluPushBefore => self.push().and_then(|()| self.leave_if_idle(flow)),
            FlowKind::Else => {
                self.active = !self.active & self.saved.last().ok_or(Cause::MaskStack)? & self.iterating();
                self.leave_if_idle(flow)
            }
            FlowKind::Push => self.push().map(|()| false),
            FlowKind::Pop => self.pop(flow.pops).map(|()| false),
            FlowKind::LoopStart => self.start_loop(),
            FlowKind::Break | FlowKind::Continue => self.leave_iteration(flow.kind == FlowKind::Break),
            FlowKind::LoopEnd => self.end_iteration(),
            FlowKind::Nothing | FlowKind::End => Ok(false),
        }
    }

    pub(super) fn pop(&mut self, count: u8) -> Result<(), Cause> {
        for _ in 0..count {
            self.active = self.saved.pop().ok_or(Cause::MaskStack)? & self.iterating();
        }
        Ok(())
    }

    fn push(&mut self) -> Result<(), Cause> {
        self.saved.push(self.active);
        self.check_depth()
    }

    fn check_depth(&self) -> Result<(), Cause> {
        if self.saved.len() + self.loops.len() > MAX_DEPTH { Err(Cause::MaskStack) } else { Ok(()) }
    }

    /// The lanes that a pop may wake.
    fn iterating(&self) -> u64 {
        self.loops.last().map_or(u64::MAX, |innermost| innermost.iterating)
    }

    /// A branch or a clause is passed over if no lane wants it.
    fn leave_if_idle(&mut self, flow: &Flow) -> Result<bool, Cause> {
        if self.active != 0 { Ok(false) } else { self.pop(flow.pops).map(|()| true) }
    }

    fn start_loop(&mut self) -> Result<bool, Cause> {
        let lanes = self.active;
        if lanes != 0 {
            self.loops.push(Loop {
                depth: self.saved.len(),
                entered: lanes,
                looping: lanes,
                iterating: lanes,
            });
        }
        self.check_depth().map(|()| lanes == 0)
    }

    /// The active lanes sit out the iteration or the loop. If they were the last, on to the loop's end.
    fn leave_iteration(&mut self, for_good: bool) -> Result<bool, Cause> {
        let innermost = self.loops.last_mut().ok_or(Cause::MaskStack)?;
        innermost.iterating &= !self.active;
        if for_good {
            innermost.looping &= !self.active;
        }
        self.active = 0;
        Ok(innermost.iterating == 0)
    }

    fn end_iteration(&mut self) -> Result<bool, Cause> {
        let innermost = self.loops.last_mut().ok_or(Cause::MaskStack)?;
        self.saved.truncate(innermost.depth);
        let again = innermost.looping != 0;
        innermost.iterating = innermost.looping;
        self.active = if again { innermost.looping } else { innermost.entered };
        if !again {
            self.loops.pop();
        }
        Ok(again)
    }
}
