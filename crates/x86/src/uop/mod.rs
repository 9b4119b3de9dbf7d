//! Cracks instructions into micro-ops: what a timing model needs to know of each, and nothing of its values.

mod block;
mod class;
mod classify;
mod crack;
mod flops;
mod operands;
mod outline;
mod register;

pub use block::{Branch, BranchKind, Cracked};
pub use class::Class;
pub use outline::Outline;
pub use register::{Reg, RegisterTraffic};

bitflags::bitflags! {
    /// What a micro-op needs besides its unit.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// A core with micro-fusion keeps it in the slot of the micro-op before it.
        const FUSED = 1;
        /// It writes an architectural integer register.
        const WRITES_INT = 1 << 1;
        /// It writes an architectural vector or x87 register.
        const WRITES_VECTOR = 1 << 2;
        /// It is the store of a locked instruction, whose load has already taken the line.
        const LOCKED = 1 << 3;
        /// It is a prefetch for writing.
        const EXCLUSIVE = 1 << 4;
        /// It is a cache-line flush, not a prefetch.
        const FLUSH = 1 << 5;
        /// It is a load that sign-extends, so that its result is not the register that was stored.
        const EXTENDS = 1 << 6;
    }
}

/// One step of an instruction. The host copies it in one move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
pub struct MicroOp {
    /// What it does.
    pub class: Class,
    /// What else it needs.
    pub traits: Traits,
    /// The registers that it waits for, padded with [`Reg::NONE`]. Memory micro-ops leave the last one free.
    pub sources: [Reg; 3],
    /// What it writes: a register, the carry flag and the other flags, or [`Reg::SINK`] in place of each.
    pub results: [Reg; 3],
    /// Its use of the register files.
    pub traffic: RegisterTraffic,
    /// The instructions that are complete when it commits: 0, 1, or 2 for a fused compare and branch.
    pub retires: u8,
    /// The distance in bytes from the start of the block to its instruction.
    pub offset: u16,
}

impl MicroOp {
    /// A micro-op that reads the first three of `sources`, and writes nothing.
    pub fn new(class: Class, sources: &[Reg]) -> MicroOp {
        let mut padded = [Reg::NONE; 3];
        let distinct =
            sources.iter().enumerate().filter(|&(i, reg)| *reg != Reg::NONE && !sources[..i].contains(reg));
        padded.iter_mut().zip(distinct).for_each(|(place, (_, &reg))| *place = reg);
        MicroOp {
            class,
            traits: Traits::empty(),
            sources: padded,
            results: [Reg::SINK; 3],
            traffic: RegisterTraffic::of(padded, Reg::SINK),
            retires: 0,
            offset: 0,
        }
    }

    /// The same micro-op, writing `result`.
    pub fn to(mut self, result: Reg) -> MicroOp {
        self.results[0] = result;
        self.traffic = RegisterTraffic::of(self.sources, result);
        self.traits.set(Traits::WRITES_INT, result.is_int());
        self.traits.set(Traits::WRITES_VECTOR, result.is_vector());
        self
    }

    fn with(mut self, traits: Traits) -> MicroOp {
        self.traits |= traits;
        self
    }

    fn fused(self) -> MicroOp {
        self.with(Traits::FUSED)
    }

    /// Whether it stands for one of the accesses in a [`Trace`](crate::Trace).
    #[inline]
    pub fn has_address(&self) -> bool {
        (Class::Load..=Class::StoreAddress).contains(&self.class)
    }
}

#[cfg(test)]
mod tests;
