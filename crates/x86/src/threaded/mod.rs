//! The fast path: blocks as threaded code.
//!
//! A block becomes a row of [`Node`]s, whose handlers each end by calling the next, and whose last jumps
//! straight into the next block. Common instructions get a handler specialised for their size and form.
//! Such a handler covers only the easy case. On a TLB miss, say, it changes nothing and falls back on the
//! instruction's [`Op`], as every other instruction does from the start. So faults have one home, and the
//! ops are the reference that this module is tested against.

mod alu;
mod branches;
mod lanes;
mod moves;
mod operations;
mod select;
mod vectors;

pub(crate) use select::compile;

use crate::code::Recent;
use crate::cpu::Cpu;
use crate::op::Op;
use crate::registers::{Slot, mask};
use crate::trace::Access;

/// The most instructions between two returns to the run loop. It bounds the host's stack where the compiler
/// does not turn the calls between handlers into jumps.
pub(crate) const MAX_CHAIN: u32 = if cfg!(debug_assertions) { 256 } else { 4096 };

/// Room in a trace for all that specialised handlers can record in one block.
pub(crate) const TRACE_ROOM: usize = 2 * crate::Block::MAX_INSTRUCTIONS;

/// Executes the first node and goes on to the rest.
type Handler = fn(&mut Runner, &[Node]);

#[derive(Clone, Copy)]
pub(crate) struct Node {
    run: Handler,
    /// A displacement, a constant added to `base`, or the address that an exit leads to.
    value: u64,
    /// A constant added to `register` when memory is the destination. An exit keeps its own index here.
    immediate: i32,
    /// The index of the op to fall back on. An exit keeps the index of its target's first node here.
    link: u32,
    /// In a block's first node, the instructions in the block.
    length: u16,
    /// The destination, or the source when memory is the destination.
    register: Slot,
    /// The left operand, which need not be the destination.
    first: Slot,
    base: Slot,
    index: Slot,
    scale: u8,
    position: u8,
}

impl Node {
    /// Starts no block. Unlinked exits lead to it, and no budget covers its length.
    pub(crate) const NOWHERE: Node = Node {
        run: |_, _| {},
        value: 0,
        immediate: 0,
        link: 0,
        length: u16::MAX,
        register: Slot::Zero,
        first: Slot::Zero,
        base: Slot::Zero,
        index: Slot::Zero,
        scale: 0,
        position: 0,
    };

    /// Makes an exit jump straight to the node at `target`.
    pub(crate) fn link_to(&mut self, target: u32) {
        self.link = target;
    }
}

/// Why the handlers returned.
#[derive(Clone, Copy)]
pub(crate) enum Exit {
    /// The block at `rip` was not at hand, or was longer than the budget.
    Paused,
    /// The same, at the exit with this index, which may be linked to that block.
    Unlinked(u32),
    /// The op with this index ended its block: it stopped, or made code stale.
    Stopped(u32),
}

pub(crate) struct Runner<'run, 'memory> {
    pub(crate) cpu: Cpu<'run, 'memory>,
    pub(crate) nodes: &'run [Node],
    pub(crate) ops: &'run [Op],
    pub(crate) recent: &'run Recent,
    /// The instructions that may still start. A block pays for all of its own on entry.
    pub(crate) budget: u32,
    pub(crate) exit: Exit,
}

/// Splits off the node to execute. Every block ends in an exit, so another always follows.
macro_rules! current {
    ($nodes:ident) => {
        match $nodes {
            [node, _, ..] => node,
            _ => return,
        }
    };
}
use current;

/// The value, or else the instruction is left to its op.
macro_rules! or_fall_back {
    ($attempt:expr, $runner:ident, $nodes:ident) => {
        match $attempt {
            Some(value) => value,
            None => return $crate::threaded::general($runner, $nodes),
        }
    };
}
use or_fall_back;

#[inline(always)]
fn next(runner: &mut Runner, nodes: &[Node]) {
    if let [_, rest @ ..] = nodes
        && let [node, ..] = rest
    {
        (node.run)(runner, rest);
    }
}

/// Executes any instruction.
#[inline(never)]
fn general(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let op = &runner.ops[node.link as usize];
    runner.cpu.regs.rip = op.next;
    if (op.handler)(&mut runner.cpu, op).is_err() || runner.cpu.space.has_stale_code() {
        runner.exit = Exit::Stopped(node.link);
        return;
    }
    if let Some(accesses) = &mut runner.cpu.accesses {
        accesses.reserve(TRACE_ROOM);
    }
    next(runner, nodes);
}

/// Executes an instruction that neither branches nor stores, and loads at most once.
fn simple(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let op = &runner.ops[node.link as usize];
    if (op.handler)(&mut runner.cpu, op).is_err() {
        runner.exit = Exit::Stopped(node.link);
        return;
    }
    next(runner, nodes);
}

impl Runner<'_, '_> {
    /// Runs the block whose first node has this index, if the budget covers it.
    #[inline(always)]
    pub(crate) fn enter(&mut self, index: u32, otherwise: impl FnOnce(&mut Self)) {
        if let Some(nodes @ [first, ..]) = self.nodes.get(index as usize..)
            && let Some(budget) = self.budget.checked_sub(first.length.into())
        {
            self.budget = budget;
            return (first.run)(self, nodes);
        }
        otherwise(self);
    }

    #[inline(always)]
    fn get(&self, slot: Slot) -> u64 {
        self.cpu.regs.gpr.slot(slot)
    }

    #[inline(always)]
    fn set<const SIZE: u8>(&mut self, slot: Slot, value: u64) {
        let kept = if SIZE < 4 { self.get(slot) & !mask(SIZE) } else { 0 };
        self.cpu.regs.gpr.set_slot(slot, kept | value & mask(SIZE));
    }

    /// A register, a constant or their sum, since an absent one is zero. That saves a handler for each.
    #[inline(always)]
    fn sum(&self, node: &Node) -> u64 {
        self.get(node.base).wrapping_add(node.value)
    }

    /// What an instruction combines with memory, or stores.
    #[inline(always)]
    fn stored(&self, node: &Node) -> u64 {
        self.get(node.register).wrapping_add_signed(node.immediate.into())
    }

    #[inline(always)]
    fn indexed_sum(&self, node: &Node) -> u64 {
        self.sum(node).wrapping_add(self.get(node.index).wrapping_mul(node.scale.into()))
    }

    #[inline(always)]
    fn address<const INDEXED: bool>(&self, node: &Node) -> u64 {
        self.cpu.address_mask & if INDEXED { self.indexed_sum(node) } else { self.sum(node) }
    }

    /// Never grows the trace, as that call would cost every handler a stack frame.
    #[inline(always)]
    fn record(&mut self, node: &Node, address: u64, size: u8, write: bool) {
        if let Some(accesses) = &mut self.cpu.accesses {
            // Beside a timing model, the jump costs nothing.
            std::hint::cold_path();
            debug_assert!(accesses.len() < accesses.capacity());
            if accesses.len() < accesses.capacity() {
                accesses.push(Access { address, size: size.into(), instruction: node.position, write });
            }
        }
    }

    /// Reads memory if the TLB knows the page, and leaves no trace.
    #[inline(always)]
    fn read<const SIZE: u8>(&self, address: u64) -> Option<u64> {
        let space = &*self.cpu.space;
        Some(match SIZE {
            1 => u8::from_le_bytes(space.try_load(address)?).into(),
            2 => u16::from_le_bytes(space.try_load(address)?).into(),
            4 => u32::from_le_bytes(space.try_load(address)?).into(),
            _ => u64::from_le_bytes(space.try_load(address)?),
        })
    }

    /// Writes memory if the TLB knows the page, and leaves no trace.
    #[inline(always)]
    fn write<const SIZE: u8>(&mut self, address: u64, value: u64) -> Option<()> {
        let space = &mut *self.cpu.space;
        let hit = match SIZE {
            1 => space.try_store(address, (value as u8).to_le_bytes()),
            2 => space.try_store(address, (value as u16).to_le_bytes()),
            4 => space.try_store(address, (value as u32).to_le_bytes()),
            _ => space.try_store(address, value.to_le_bytes()),
        };
        hit.then_some(())
    }

    #[inline(always)]
    fn load<const SIZE: u8>(&mut self, node: &Node, address: u64) -> Option<u64> {
        let value = self.read::<SIZE>(address)?;
        self.record(node, address, SIZE, false);
        Some(value)
    }

    #[inline(always)]
    fn store<const SIZE: u8>(&mut self, node: &Node, address: u64, value: u64) -> Option<()> {
        self.write::<SIZE>(address, value)?;
        self.record(node, address, SIZE, true);
        Some(())
    }
}

/// The conditions that have handlers. The opposite of each is the same handler with its outcomes swapped.
mod condition {
    use iced_x86::ConditionCode;

    use crate::flags::Flags;

    pub(super) const EQUAL: u8 = 0;
    pub(super) const BELOW: u8 = 1;
    pub(super) const BELOW_OR_EQUAL: u8 = 2;
    pub(super) const LESS: u8 = 3;
    pub(super) const LESS_OR_EQUAL: u8 = 4;
    pub(super) const SIGN: u8 = 5;
    pub(super) const OVERFLOW: u8 = 6;
    pub(super) const PARITY: u8 = 7;

    const PAIRS: [(ConditionCode, ConditionCode); 8] = {
        use ConditionCode::*;
        [(e, ne), (b, ae), (be, a), (l, ge), (le, g), (s, ns), (o, no), (p, np)]
    };

    /// The condition, and whether `code` is its opposite.
    pub(super) fn of(code: ConditionCode) -> Option<(u8, bool)> {
        let pair = PAIRS.iter().position(|&(plain, opposite)| code == plain || code == opposite)?;
        Some((pair as u8, code == PAIRS[pair].1))
    }

    #[inline(always)]
    pub(super) fn holds<const CONDITION: u8>(flags: &Flags) -> bool {
        flags.holds(const { PAIRS[CONDITION as usize % PAIRS.len()].0 })
    }
}

/// Picks the instance of a generic handler for a value that is known only at run time:
/// `instance!(size => SIZE in [4, 8], copy::<SIZE>)`. Returns `None` from the caller if none is listed.
macro_rules! instance {
    ($value:expr => $name:ident in [$($choice:expr),+], $handler:expr) => {{
        let value = $value;
        $(if value == $choice {
            const $name: u8 = $choice;
            let handler: $crate::threaded::Handler = $handler;
            handler
        } else)+ {
            return None;
        }
    }};
}
use instance;
