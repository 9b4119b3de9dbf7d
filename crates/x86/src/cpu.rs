//! What a handler sees: registers, operands and memory.

use ergscope_vm::{Fault, Space};

use crate::cpuid::Cpuid;
use crate::op::{Kind, Op};
use crate::registers::{Bitness, Registers, Slot, mask};
use crate::trace::Access;
use crate::trap::Trap;

/// Says that an instruction ended the run. The cause is in the [`Cpu`], which keeps results small.
#[derive(Debug)]
pub(crate) struct Stop(());

/// The result of a handler, or of a part of one.
pub(crate) type Step<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    Trap(Trap),
    /// A `rep` instruction has done a part of its work.
    Unfinished,
}

pub(crate) struct Cpu<'run, 'memory> {
    pub(crate) regs: &'run mut Registers,
    pub(crate) space: &'run mut Space<'memory>,
    pub(crate) cpuid: &'run Cpuid,
    pub(crate) bitness: Bitness,
    /// Addresses wrap at the word size.
    pub(crate) address_mask: u64,
    /// Where accesses go, when tracing.
    pub(crate) accesses: Option<&'run mut Vec<Access>>,
    pub(crate) cause: Option<Cause>,
}

impl<'run, 'memory> Cpu<'run, 'memory> {
    #[inline]
    pub(crate) fn new(
        regs: &'run mut Registers,
        space: &'run mut Space<'memory>,
        cpuid: &'run Cpuid,
        bitness: Bitness,
        accesses: Option<&'run mut Vec<Access>>,
    ) -> Self {
        regs.gpr.set_slot(Slot::FsBase, regs.fs_base);
        regs.gpr.set_slot(Slot::GsBase, regs.gs_base);
        Self { regs, space, cpuid, bitness, address_mask: mask(bitness.bytes()), accesses, cause: None }
    }

    /// Ends the run with a trap: `return cpu.raise(Trap::Divide)`.
    #[cold]
    pub(crate) fn raise<T>(&mut self, trap: Trap) -> Step<T> {
        self.cause = Some(Cause::Trap(trap));
        Err(Stop(()))
    }

    /// Leaves a `rep` instruction to be continued.
    pub(crate) fn suspend(&mut self) -> Step {
        self.cause = Some(Cause::Unfinished);
        Err(Stop(()))
    }

    #[cold]
    pub(crate) fn refuse(&mut self, fault: Fault) -> Stop {
        self.cause = Some(Cause::Trap(Trap::of_fault(fault)));
        Stop(())
    }

    /// The address of the memory operand.
    #[inline(always)]
    pub(crate) fn address(&self, op: &Op) -> u64 {
        self.indexed_address(op, self.regs.gpr.slot(op.address.index) as i64)
    }

    /// The address of the memory operand with `index` for its index register, as a gather needs it.
    #[inline(always)]
    pub(crate) fn indexed_address(&self, op: &Op, index: i64) -> u64 {
        self.in_segment(op, self.offset(op, index as u64))
    }

    /// The address of the memory operand within its segment.
    #[inline(always)]
    pub(crate) fn offset(&self, op: &Op, index: u64) -> u64 {
        let address = &op.address;
        let scaled = index.wrapping_mul(address.scale.into());
        let sum = address.displacement.wrapping_add(self.regs.gpr.slot(address.base)).wrapping_add(scaled);
        sum & mask(address.size)
    }

    #[inline(always)]
    pub(crate) fn in_segment(&self, op: &Op, offset: u64) -> u64 {
        offset.wrapping_add(self.regs.gpr.slot(op.address.segment)) & self.address_mask
    }

    /// The address of the memory operand, which must be a multiple of `alignment`, a power of two.
    #[inline(always)]
    pub(crate) fn aligned_address(&mut self, op: &Op, alignment: u64) -> Step<u64> {
        let address = self.address(op);
        if address & (alignment - 1) != 0 {
            return self.raise(Trap::Protection);
        }
        Ok(address)
    }

    /// Notes an access in the trace. Those of an instruction that faults are dropped again.
    #[inline(always)]
    pub(crate) fn record(&mut self, op: &Op, address: u64, size: usize, write: bool) {
        if let Some(accesses) = &mut self.accesses {
            accesses.push(Access { address, size: size as u16, instruction: op.position, write });
        }
    }

    #[inline]
    pub(crate) fn load<const N: usize>(&mut self, op: &Op, address: u64) -> Step<[u8; N]> {
        self.record(op, address, N, false);
        self.space.load(address).map_err(|fault| self.refuse(fault))
    }

    #[inline]
    pub(crate) fn store<const N: usize>(&mut self, op: &Op, address: u64, bytes: [u8; N]) -> Step {
        self.record(op, address, N, true);
        self.space.store(address, bytes).map_err(|fault| self.refuse(fault))
    }

    /// A slower load, of up to 65,535 bytes.
    pub(crate) fn load_bytes(&mut self, op: &Op, address: u64, bytes: &mut [u8]) -> Step {
        self.record(op, address, bytes.len(), false);
        self.space.read(address, bytes).map_err(|fault| self.refuse(fault))
    }

    /// A slower store, of up to 65,535 bytes.
    pub(crate) fn store_bytes(&mut self, op: &Op, address: u64, bytes: &[u8]) -> Step {
        self.record(op, address, bytes.len(), true);
        self.space.write(address, bytes).map_err(|fault| self.refuse(fault))
    }

    /// Loads an integer of 1, 2, 4 or 8 bytes.
    pub(crate) fn load_integer(&mut self, op: &Op, address: u64, size: u8) -> Step<u64> {
        Ok(match size {
            1 => u8::from_le_bytes(self.load(op, address)?).into(),
            2 => u16::from_le_bytes(self.load(op, address)?).into(),
            4 => u32::from_le_bytes(self.load(op, address)?).into(),
            _ => u64::from_le_bytes(self.load(op, address)?),
        })
    }

    /// Stores an integer of 1, 2, 4 or 8 bytes.
    pub(crate) fn store_integer(&mut self, op: &Op, address: u64, size: u8, value: u64) -> Step {
        match size {
            1 => self.store(op, address, (value as u8).to_le_bytes()),
            2 => self.store(op, address, (value as u16).to_le_bytes()),
            4 => self.store(op, address, (value as u32).to_le_bytes()),
            _ => self.store(op, address, value.to_le_bytes()),
        }
    }

    /// Reads an integer operand: a general register or memory, zero-extended, or the immediate.
    #[inline]
    pub(crate) fn get(&mut self, op: &Op, operand: usize) -> Step<u64> {
        let register = self.regs.gpr[op.register(operand)];
        match op.operands[operand].kind {
            Kind::Gpr => Ok(register & mask(op.size(operand))),
            Kind::HighByte => Ok(register >> 8 & 0xff),
            Kind::Memory => self.load_operand(op, op.size(operand)),
            _ => Ok(op.immediate),
        }
    }

    /// Writes the low bytes of `value` to an integer operand: a general register or memory.
    #[inline]
    pub(crate) fn set(&mut self, op: &Op, operand: usize, value: u64) -> Step {
        let number = op.register(operand);
        match op.operands[operand].kind {
            Kind::Gpr => self.regs.set_gpr(number, op.size(operand), value),
            Kind::HighByte => self.regs.gpr[number] = self.regs.gpr[number] & !0xff00 | (value & 0xff) << 8,
            _ => self.store_operand(op, op.size(operand), value)?,
        }
        Ok(())
    }

    #[inline(never)]
    fn load_operand(&mut self, op: &Op, size: u8) -> Step<u64> {
        self.load_integer(op, self.address(op), size)
    }

    #[inline(never)]
    fn store_operand(&mut self, op: &Op, size: u8, value: u64) -> Step {
        self.store_integer(op, self.address(op), size, value)
    }
}
