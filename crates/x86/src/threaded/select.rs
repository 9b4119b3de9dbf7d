//! Turns the instructions of a block into nodes.

use iced_x86::{FlowControl, Instruction, Mnemonic};

use super::{Handler, Node, alu, branches, general, lanes, moves, simple, vectors};
use crate::marker;
use crate::op::{Kind, Op};
use crate::registers::{Bitness, Slot};

/// An instruction for which a handler is sought.
pub(super) struct Candidate<'a> {
    pub(super) instruction: &'a Instruction,
    pub(super) op: &'a Op,
    /// Knows its op, and has no operands yet.
    pub(super) node: Node,
    /// The bytes in a pointer.
    pub(super) word: u8,
    /// Whether anything may see the flags that it leaves.
    pub(super) flags_are_live: bool,
    /// The condition of a branch that comes next.
    pub(super) branch: Option<u8>,
}

/// An operand that a node can hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Register(Slot),
    Constant(u64),
    Memory,
}

impl Candidate<'_> {
    pub(super) fn register(&self, operand: usize) -> Option<Slot> {
        (self.op.operands[operand].kind == Kind::Gpr).then(|| Slot::of_number(self.op.register(operand)))
    }

    pub(super) fn source(&self, operand: usize) -> Option<Source> {
        match self.op.operands[operand].kind {
            Kind::Immediate => Some(Source::Constant(self.op.immediate)),
            Kind::Memory => Some(Source::Memory),
            _ => self.register(operand).map(Source::Register),
        }
    }

    pub(super) fn with_address_terms(&self) -> Node {
        let address = self.op.address;
        let (base, index, scale) = (address.base, address.index, address.scale);
        Node { value: address.displacement, base, index, scale, ..self.node }
    }

    /// A node whose sum or address is `source`.
    pub(super) fn reading(&self, source: Source) -> Option<Node> {
        match source {
            Source::Register(base) => Some(Node { base, ..self.node }),
            Source::Constant(value) => Some(Node { value, ..self.node }),
            Source::Memory if self.op.address.size != self.word => None,
            Source::Memory => match (self.op.address.segment, self.with_address_terms()) {
                (Slot::Zero, node) => Some(node),
                (base, node @ Node { base: Slot::Zero, .. }) => Some(Node { base, ..node }),
                (index, node @ Node { index: Slot::Zero, .. }) => Some(Node { index, scale: 1, ..node }),
                _ => None,
            },
        }
    }

    /// A node that takes `source` to the memory operand. No such constant has more than 32 bits.
    pub(super) fn storing(&self, source: Source) -> Option<Node> {
        let node = self.reading(Source::Memory)?;
        match source {
            Source::Register(register) => Some(Node { register, ..node }),
            Source::Constant(value) => Some(Node { immediate: value as i32, ..node }),
            Source::Memory => None,
        }
    }

    fn does_nothing(&self) -> bool {
        matches!(self.instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Endbr32 | Mnemonic::Endbr64)
            && marker::code_of(self.instruction).is_none()
    }

    fn touches_memory(&self) -> bool {
        let names_memory = self.op.operands.iter().any(|operand| operand.kind == Kind::Memory);
        names_memory && self.instruction.mnemonic() != Mnemonic::Lea
            || self.instruction.is_stack_instruction()
    }

    fn overwrites_all_flags(&self) -> bool {
        use Mnemonic::*;
        match self.instruction.mnemonic() {
            Add | Sub | And | Or | Xor | Cmp | Test | Neg => true,
            Shl | Sal | Shr | Sar => !self.op.immediate.is_multiple_of(32),
            _ => false,
        }
    }

    /// The handler that leaves it to its op.
    fn unspecialised(&self) -> Handler {
        let is_vector_load = self.op.operands[0].kind == Kind::Vector
            && !self.instruction.is_vsib()
            && !matches!(self.instruction.mnemonic(), Mnemonic::Vmaskmovps | Mnemonic::Vmaskmovpd)
            && !matches!(self.instruction.mnemonic(), Mnemonic::Vpmaskmovd | Mnemonic::Vpmaskmovq);
        if is_vector_load || !self.touches_memory() { simple } else { general }
    }

    /// The source, if this copies a whole register's worth that `later` may as well read for itself.
    fn copy_that_feeds(&self, later: &Candidate, node: &Node) -> Option<Slot> {
        let (destination, source) = (self.register(0)?, self.register(1)?);
        let is_copy = self.instruction.mnemonic() == Mnemonic::Mov && self.op.size(0) >= later.op.size(0);
        let replaces_it = later.op.size(0) >= 4
            && !later.touches_memory()
            && !matches!(
                later.instruction.mnemonic(),
                Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Bt | Mnemonic::Mul | Mnemonic::Mulx
            )
            && (node.register, node.first) == (destination, destination)
            && node.base != destination;
        (is_copy && replaces_it).then_some(source)
    }
}

/// Adds the nodes of a block whose first op has the index `first_op`.
pub(crate) fn compile(
    instructions: &[Instruction],
    ops: &[Op],
    first_op: u32,
    bitness: Bitness,
    nodes: &mut Vec<Node>,
) {
    let candidate = |position: usize| Candidate {
        instruction: &instructions[position],
        op: &ops[position],
        node: Node { link: first_op + position as u32, position: position as u8, ..Node::NOWHERE },
        word: bitness.bytes(),
        flags_are_live: true,
        branch: None,
    };
    let (start, last) = (nodes.len(), candidate(instructions.len() - 1));
    let transfers = last.instruction.flow_control() != FlowControl::Next;
    let body = instructions.len() - usize::from(transfers);

    // Backwards, since what an instruction must do depends on those after it.
    let mut flags_are_live = true;
    let mut branch = branches::condition_of(&last).map(|(condition, _)| condition);
    let mut positions = (0..body).rev().peekable();
    while let Some(position) = positions.next() {
        let current = Candidate { flags_are_live, branch: branch.take(), ..candidate(position) };
        if current.does_nothing() {
            continue;
        }
        let mut specialised = alu::select(&current);
        if let (Some(node), Some(&before)) = (&mut specialised, positions.peek())
            && let Some(source) = candidate(before).copy_that_feeds(&current, node)
        {
            node.first = source;
            positions.next();
        }
        let specialised =
            specialised.or_else(|| moves::select(&current)).or_else(|| vectors::select(&current));
        // Floats may fault even so, which is why these do not count as specialised.
        let node = specialised.or_else(|| lanes::select(&current));
        nodes.push(node.unwrap_or_else(|| Node { run: current.unspecialised(), ..current.node }));
        // Whatever may fault shows the flags to a signal handler.
        let may_fault = specialised.is_none() || current.touches_memory();
        let reads_flags = may_fault || current.instruction.rflags_read() != 0;
        flags_are_live = reads_flags || flags_are_live && !current.overwrites_all_flags();
    }
    nodes[start..].reverse();

    if transfers {
        branches::add(&last, nodes);
    } else {
        branches::add_exit(last.op.next, nodes);
    }
    nodes[start].length = instructions.len() as u16;
}
