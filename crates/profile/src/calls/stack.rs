//! A thread's open calls.
//!
//! A call is over when the stack pointer has risen above its return address, however that came about. So
//! `longjmp` and exceptions end the calls that they skip.

use super::Calls;
use super::tree::{NodeId, Tree};
use crate::Counts;
use crate::follower::{Transfer, Way};
use crate::steps::Slots;
use crate::symbols::{FunctionId, OpenCall};

/// Beyond this depth, or this many tail calls in a row, a call takes the place of its caller.
const DEEPEST: usize = 1 << 16;
const LONGEST_TAIL_CHAIN: usize = 8;
/// How many frames down a jump looks for its function.
const JUMP_REACH: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Call,
    /// A signal handler. It may have a stack of its own, anywhere.
    Handler,
    /// The code that a handler returns to, which asks the kernel to resume the thread.
    Restorer,
    /// A function that control has come to without a call that was seen.
    Visit,
}

struct Frame {
    /// The thread's totals when it began.
    start: Counts,
    /// The stack pointer then.
    stack: u64,
    function: FunctionId,
    node: NodeId,
    kind: Kind,
    /// Whether it is among the function's calls.
    counted: bool,
}

#[derive(Default)]
pub(crate) struct Stack {
    frames: Vec<Frame>,
    /// For each function, its open frames.
    open: Vec<u32>,
    /// What the thread has cost so far, while tracing was on.
    pub(crate) totals: Counts,
}

impl Stack {
    /// Charges the innermost function. `weight` is for the flame graph.
    #[inline(always)]
    pub(crate) fn charge(&mut self, cost: &Counts, slots: &Slots, weight: f64, calls: &mut Calls) {
        self.totals += cost;
        if let Some(frame) = self.frames.last() {
            calls.account(frame.function).charge(cost, slots);
            calls.tree.nodes[frame.node as usize].weight += weight;
        }
    }

    /// Follows a call, a return or a jump. Calls made while not `tracing` are not counted.
    #[inline]
    pub(crate) fn transfer(&mut self, transfer: Transfer, tracing: bool, calls: &mut Calls) {
        let Transfer { way, function, stack } = transfer;
        // A call has just written its return address, so an older call at that very address is over too.
        let live = stack.wrapping_add(u64::from(way == Way::Call));
        while let Some(kind) = self.frames.last().filter(|frame| frame.stack < live).map(|frame| frame.kind) {
            self.pop(calls);
            if kind == Kind::Handler && way == Way::Return {
                return self.push(transfer, Kind::Restorer, false, calls);
            }
        }
        match way {
            Way::Call => self.push(transfer, Kind::Call, tracing, calls),
            Way::TailCall => self.tail_call(transfer, tracing, calls),
            _ if self.frames.last().is_some_and(|frame| frame.function == function) => {}
            _ => self.land(transfer, calls),
        }
    }

    /// The caller stays open, as in the source. A cycle of tail calls is a loop, and does not deepen the stack.
    fn tail_call(&mut self, transfer: Transfer, tracing: bool, calls: &mut Calls) {
        let chain = self.frames.iter().rev().take_while(|frame| frame.stack == transfer.stack);
        let repeated =
            chain.clone().position(|frame| frame.function == transfer.function && frame.kind == Kind::Call);
        let ended = repeated.map_or(usize::from(chain.count() >= LONGEST_TAIL_CHAIN), |above| above + 1);
        (0..ended).for_each(|_| self.pop(calls));
        self.push(transfer, Kind::Call, tracing, calls);
    }

    /// Control is in the middle of a function that is not the innermost.
    fn land(&mut self, transfer: Transfer, calls: &mut Calls) {
        let is_target = |frame: &Frame| frame.function == transfer.function && frame.stack >= transfer.stack;
        if let Some(above) = self.frames.iter().rev().take(JUMP_REACH).position(is_target) {
            return (0..above).for_each(|_| self.pop(calls));
        }
        if self.frames.last().is_some_and(|frame| frame.kind == Kind::Visit) {
            self.pop(calls);
        }
        // A visit ends with the call that it lies in.
        let stack = self.frames.last().map_or(u64::MAX, |frame| frame.stack);
        self.push(Transfer { stack, ..transfer }, Kind::Visit, false, calls);
    }

    /// The kernel has put the thread somewhere other than where it stopped: at its start, in a signal
    /// handler, or back from one. `transfer` is `None` in a linker's stub.
    pub(crate) fn divert(&mut self, transfer: Option<Transfer>, tracing: bool, calls: &mut Calls) {
        let restored = self.frames.last().is_some_and(|frame| frame.kind == Kind::Restorer);
        if restored {
            self.pop(calls);
        }
        let nowhere = Transfer { way: Way::Jump, function: FunctionId::ANONYMOUS, stack: 0 };
        match (transfer, self.frames.last()) {
            (None, None) => self.land(nowhere, calls),
            (None, Some(_)) => {}
            (Some(transfer), Some(frame)) if restored && frame.function == transfer.function => {}
            (Some(transfer), Some(_)) if transfer.way == Way::TailCall => {
                self.push(transfer, Kind::Handler, tracing, calls)
            }
            (Some(transfer), _) => self.transfer(transfer, tracing, calls),
        }
    }

    /// The chain of its open calls.
    pub(crate) fn node(&self) -> NodeId {
        self.frames.last().map_or(Tree::ROOT, |frame| frame.node)
    }

    /// The thread goes on unseen, so what its open calls cost will not be known.
    pub(crate) fn lose_track(&mut self, calls: &mut Calls) {
        for frame in &mut self.frames {
            calls.account(frame.function).unseen_calls += f64::from(std::mem::take(&mut frame.counted));
        }
    }

    /// Takes up the thread again. `found` is what its stack holds, innermost first, below the function `root`.
    /// Frames that agree with that stay, and so do those further out.
    pub(crate) fn rebuild(&mut self, mut found: &[OpenCall], root: Option<FunctionId>, calls: &mut Calls) {
        let Some(outermost) = found.last() else { return };
        let mut kept = self.frames.iter().take_while(|frame| frame.stack > outermost.stack).count();
        // Where counting began within a function, the chains start there for as long as it is open.
        if let [first] = &self.frames[..kept]
            && first.kind == Kind::Visit
            && Some(first.function) != root
        {
            match found.iter().rposition(|call| call.function == first.function) {
                Some(place) => found = &found[..place],
                None => kept = 0,
            }
        }
        for &OpenCall { function, stack } in found.iter().rev() {
            // Tail calls leave several frames at one address.
            let mut here = self.frames[kept..].iter().take_while(|frame| frame.stack == stack);
            match here.position(|frame| frame.function == function) {
                Some(place) => kept += place + 1,
                None => {
                    (kept..self.frames.len()).for_each(|_| self.pop(calls));
                    self.push(Transfer { way: Way::Call, function, stack }, Kind::Call, false, calls);
                    let account = calls.account(function);
                    account.unseen_calls += f64::from(account.count() == 0.0);
                    kept = self.frames.len();
                }
            }
        }
        (kept..self.frames.len()).for_each(|_| self.pop(calls));
    }

    /// Ends every open call with what it has cost so far.
    pub(crate) fn close(&mut self, calls: &mut Calls) {
        (0..self.frames.len()).for_each(|_| self.pop(calls));
    }

    #[inline(always)]
    fn push(
        &mut self,
        Transfer { function, stack, .. }: Transfer,
        kind: Kind,
        counted: bool,
        calls: &mut Calls,
    ) {
        if self.frames.len() == DEEPEST {
            self.pop(calls);
        }
        if function.index() >= self.open.len() {
            self.open.resize(function.index() + 1, 0);
        }
        self.open[function.index()] += 1;
        let node = calls.tree.child(self.node(), function);
        self.frames.push(Frame { start: self.totals, stack, function, node, kind, counted });
    }

    fn pop(&mut self, calls: &mut Calls) {
        let Some(frame) = self.frames.last() else { return };
        let (account, cost) = (calls.account(frame.function), &self.totals - &frame.start);
        if frame.counted {
            account.calls.add(&cost.0);
        }
        let open = &mut self.open[frame.function.index()];
        *open -= 1;
        if *open == 0 {
            account.total += &cost;
        } else {
            account.is_recursive = true;
        }
        self.frames.pop();
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;
    use crate::Counter::Instructions;

    #[test]
    fn whatever_the_control_flow_costs_add_up_and_totals_stay_within_the_run() {
        let (mut random, mut stack, mut calls) = (Random::new(6), Stack::default(), Calls::default());
        let mut one = Counts::default();
        one[Instructions] = 1.0;
        for _ in 0..20_000 {
            let way = [Way::Call, Way::Return, Way::TailCall, Way::Jump][random.below(4) as usize];
            let transfer = Transfer {
                way,
                function: FunctionId::of(4 + random.below(30) as usize),
                stack: 8 * random.below(50),
            };
            if random.chance(0.05) {
                stack.divert(Some(transfer).filter(|_| random.chance(0.9)), true, &mut calls);
            } else {
                stack.transfer(transfer, true, &mut calls);
            }
            stack.charge(&one, &Slots::default(), 1.0, &mut calls);
            assert!(stack.frames.len() < 1000);
        }
        stack.close(&mut calls);
        assert_eq!(calls.accounts.iter().map(|account| account.own[Instructions]).sum::<f64>(), 20_000.0);
        assert_eq!(calls.tree.nodes.iter().map(|node| node.weight).sum::<f64>(), 20_000.0);
        assert!(
            calls
                .accounts
                .iter()
                .all(|account| (account.own[Instructions]..=20_000.0).contains(&account.total[Instructions]))
        );
    }
}
