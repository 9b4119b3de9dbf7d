//! Selectors, descriptor queries and far transfers, with the flat segments that Linux gives a program.
//!
//! A far transfer must stay in the program's own code segment: changing the word size is not supported.
//! `op.extra` holds the size of a pushed selector, or of a far pointer's offset.

use iced_x86::{Instruction, MemorySize, Mnemonic, OpKind};

use super::stack::{moved, peek, pop, push};
use crate::cpu::{Cpu, Step};
use crate::flags::{NT, ZF};
use crate::op::{Handler, Kind, Op};
use crate::registers::gpr::RSP;
use crate::registers::{Bitness, Registers, Slot, mask};
use crate::trap::{Trap, is_canonical};

const ES: usize = 0;
const CS: usize = 1;
const SS: usize = 2;
const DS: usize = 3;
const FS: usize = 4;
const GS: usize = 5;

/// The low bits of a selector: the requested privilege level.
const PRIVILEGE: u16 = 3;
const USER_DATA_SELECTOR: u16 = 0x2b;
/// The bit of a selector that names the local descriptor table, which is empty.
const LOCAL_TABLE: u16 = 4;
/// The bits of `lar`'s result that tell a writable data segment, and their value if so.
const WRITABLE_DATA: (u32, u32) = (0xa00, 0x200);

// What Linux answers in place of the processor's tables and control register.
const GLOBAL_TABLE: u64 = 0xffff_ffff_fffe_0000;
const INTERRUPT_TABLE: u64 = 0xffff_ffff_ffff_0000;
const TASK_SELECTOR: u64 = 0x40;
const CONTROL_REGISTER: u64 = 0x8005_0033;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let (first, second) = (instruction.op0_register(), instruction.op1_register());
    let handler: Handler = match instruction.mnemonic() {
        Mov if second.is_segment_register() => |cpu, op| cpu.set(op, 0, selector(cpu, op, 1)),
        Mov if first.is_segment_register() => write_selector,
        Push if first.is_segment_register() => |cpu, op| push(cpu, op, op.extra as u8, selector(cpu, op, 0)),
        Pop if first.is_segment_register() => pop_selector,
        Les => |cpu, op| load_pointer(cpu, op, ES),
        Lss => |cpu, op| load_pointer(cpu, op, SS),
        Lds => |cpu, op| load_pointer(cpu, op, DS),
        Lfs => |cpu, op| load_pointer(cpu, op, FS),
        Lgs => |cpu, op| load_pointer(cpu, op, GS),
        Rdfsbase => |cpu, op| cpu.set(op, 0, cpu.regs.fs_base),
        Rdgsbase => |cpu, op| cpu.set(op, 0, cpu.regs.gs_base),
        Wrfsbase => |cpu, op| write_base(cpu, op, FS),
        Wrgsbase => |cpu, op| write_base(cpu, op, GS),
        Lar => |cpu, op| describe(cpu, op, |descriptor| descriptor.rights),
        Lsl => |cpu, op| describe(cpu, op, |descriptor| descriptor.limit),
        Verr => |cpu, op| verify(cpu, op, (0, 0)),
        Verw => |cpu, op| verify(cpu, op, WRITABLE_DATA),
        Sgdt => |cpu, op| store_table(cpu, op, GLOBAL_TABLE),
        Sidt => |cpu, op| store_table(cpu, op, INTERRUPT_TABLE),
        Sldt => |cpu, op| cpu.set(op, 0, 0),
        Str => |cpu, op| cpu.set(op, 0, TASK_SELECTOR),
        Smsw => |cpu, op| cpu.set(op, 0, CONTROL_REGISTER),
        Jmp if instruction.is_jmp_far_indirect() => jump_far,
        Call if instruction.is_call_far_indirect() => call_far,
        Jmp if instruction.is_jmp_far() => return Some(with_far_target(instruction, jump_far)),
        Call if instruction.is_call_far() => return Some(with_far_target(instruction, call_far)),
        Arpl => adjust_privilege,
        Retf => return_far,
        Iret | Iretd | Iretq => return_from_interrupt,
        _ => return None,
    };
    Some(Op::new(instruction, handler).with_extra(item_size(instruction)))
}

/// A far pointer that is part of the instruction becomes the immediate, with the selector above the offset.
fn with_far_target(instruction: &Instruction, handler: Handler) -> Op {
    let (size, offset) = match instruction.op0_kind() {
        OpKind::FarBranch16 => (2, instruction.far_branch16().into()),
        _ => (4, instruction.far_branch32()),
    };
    let mut op = Op::new(instruction, handler).with_extra(size);
    op.operands[0].kind = Kind::Immediate;
    op.immediate = u64::from(instruction.far_branch_selector()) << 32 | u64::from(offset);
    op
}

fn item_size(instruction: &Instruction) -> u32 {
    let popped = instruction.stack_pointer_increment().unsigned_abs();
    match (instruction.mnemonic(), instruction.memory_size()) {
        (Mnemonic::Retf, _) => (popped - instruction.try_immediate(0).unwrap_or(0) as u32) / 2,
        (Mnemonic::Iret, _) | (_, MemorySize::SegPtr16) => 2,
        (Mnemonic::Iretd, _) | (_, MemorySize::SegPtr32) => 4,
        (Mnemonic::Iretq, _) | (_, MemorySize::SegPtr64) => 8,
        _ => popped,
    }
}

struct Descriptor {
    /// As `lar` gives them.
    rights: u32,
    limit: u32,
}

/// The entries of Linux's table that user code may see.
fn descriptor(cpu: &Cpu, selector: u16) -> Option<Descriptor> {
    let (rights, limit) = match selector | PRIVILEGE {
        0x23 => (0x00cf_fb00, u32::MAX),
        USER_DATA_SELECTOR => (0x00cf_f300, u32::MAX),
        0x33 => (0x00af_fb00, u32::MAX),
        // Its limit is the processor's number, for `getcpu`.
        0x7b => (0x0040_f500, cpu.regs.processor),
        _ if cpu.regs.thread_segment(selector).is_some() => (0x00df_f300, u32::MAX),
        _ => return None,
    };
    Some(Descriptor { rights, limit })
}

fn describe(cpu: &mut Cpu, op: &Op, field: fn(Descriptor) -> u32) -> Step {
    let selector = cpu.get(op, 1)? as u16;
    let value = descriptor(cpu, selector).map(field);
    cpu.regs.flags.set(ZF, value.is_some());
    value.map_or(Ok(()), |value| cpu.set(op, 0, value.into()))
}

fn verify(cpu: &mut Cpu, op: &Op, (bits, wanted): (u32, u32)) -> Step {
    let selector = cpu.get(op, 0)? as u16;
    let allowed = descriptor(cpu, selector).is_some_and(|descriptor| descriptor.rights & bits == wanted);
    cpu.regs.flags.set(ZF, allowed);
    Ok(())
}

/// A limit of zero, and then the base.
fn store_table(cpu: &mut Cpu, op: &Op, base: u64) -> Step {
    cpu.store_bytes(op, cpu.address(op), &(u128::from(base) << 16).to_le_bytes()[..op.size(0).into()])
}

fn selector(cpu: &Cpu, op: &Op, operand: usize) -> u64 {
    cpu.regs.selectors[op.register(operand)].into()
}

fn write_selector(cpu: &mut Cpu, op: &Op) -> Step {
    let selector = cpu.get(op, 1)? as u16;
    load_selector(cpu, op.register(0), selector)
}

fn pop_selector(cpu: &mut Cpu, op: &Op) -> Step {
    let selector = peek(cpu, op, op.extra as u8)? as u16;
    load_selector(cpu, op.register(0), selector)?;
    pop(cpu, op, op.extra as u8).map(drop)
}

impl Registers {
    /// The entry of Linux's descriptor table that holds the first of [`Registers::thread_segments`].
    pub const FIRST_THREAD_SEGMENT: usize = 12;

    /// The base of the thread's own segment that a selector names.
    fn thread_segment(&self, selector: u16) -> Option<u32> {
        let index = usize::from(selector >> 3).checked_sub(Self::FIRST_THREAD_SEGMENT)?;
        self.thread_segments.get(index)?.filter(|_| selector & LOCAL_TABLE == 0)
    }

    /// Gives FS and GS of a 32-bit thread the bases that their selectors now stand for.
    pub fn reload_segments(&mut self) {
        [self.fs_base, self.gs_base] =
            [FS, GS].map(|segment| self.thread_segment(self.selectors[segment]).unwrap_or(0).into());
    }
}

/// In 64-bit code, a null selector keeps the base that the kernel gave FS or GS.
fn load_selector(cpu: &mut Cpu, segment: usize, selector: u16) -> Step {
    let is_null = selector <= PRIVILEGE;
    let allowed = match segment {
        SS => selector == USER_DATA_SELECTOR,
        _ => is_null || descriptor(cpu, selector).is_some(),
    };
    if !allowed {
        return cpu.raise(Trap::Protection);
    }
    cpu.regs.selectors[segment] = selector;
    if !is_null || cpu.bitness == Bitness::Bits32 {
        set_base(cpu, segment, cpu.regs.thread_segment(selector).unwrap_or(0).into());
    }
    Ok(())
}

fn set_base(cpu: &mut Cpu, segment: usize, base: u64) {
    let (register, copy) = match segment {
        FS => (&mut cpu.regs.fs_base, Slot::FsBase),
        GS => (&mut cpu.regs.gs_base, Slot::GsBase),
        _ => return,
    };
    *register = base;
    cpu.regs.gpr.set_slot(copy, base);
}

fn write_base(cpu: &mut Cpu, op: &Op, segment: usize) -> Step {
    let base = cpu.get(op, 0)?;
    if !is_canonical(base) {
        return cpu.raise(Trap::Protection);
    }
    set_base(cpu, segment, base);
    Ok(())
}

fn adjust_privilege(cpu: &mut Cpu, op: &Op) -> Step {
    let privilege = u64::from(PRIVILEGE);
    let (selector, wanted) = (cpu.get(op, 0)?, cpu.get(op, 1)? & privilege);
    let raises = selector & privilege < wanted;
    if raises && op.is_memory(0) {
        cpu.set(op, 0, selector & !privilege | wanted)?;
    } else if raises {
        cpu.regs.set_gpr(op.register(0), 2, selector & !privilege | wanted);
    }
    cpu.regs.flags.set(ZF, raises);
    Ok(())
}

/// The offset and the selector in the instruction, or in its memory operand.
fn far_pointer(cpu: &mut Cpu, op: &Op) -> Step<(u64, u16)> {
    if op.operands[0].kind == Kind::Immediate {
        return Ok((op.immediate & mask(4), (op.immediate >> 32) as u16));
    }
    let address = cpu.address(op);
    let offset = cpu.load_integer(op, address, op.extra as u8)?;
    Ok((offset, cpu.load_integer(op, address.wrapping_add(op.extra.into()), 2)? as u16))
}

fn load_pointer(cpu: &mut Cpu, op: &Op, segment: usize) -> Step {
    let (offset, selector) = far_pointer(cpu, op)?;
    load_selector(cpu, segment, selector)?;
    cpu.set(op, 0, offset)
}

fn check_target(cpu: &mut Cpu, offset: u64, selector: u16) -> Step {
    if selector == cpu.regs.selectors[CS] && is_canonical(offset) {
        Ok(())
    } else {
        cpu.raise(Trap::Protection)
    }
}

fn jump_far(cpu: &mut Cpu, op: &Op) -> Step {
    let (offset, selector) = far_pointer(cpu, op)?;
    check_target(cpu, offset, selector | PRIVILEGE)?;
    cpu.regs.rip = offset;
    Ok(())
}

fn call_far(cpu: &mut Cpu, op: &Op) -> Step {
    let (offset, selector) = far_pointer(cpu, op)?;
    check_target(cpu, offset, selector | PRIVILEGE)?;
    let (size, stack) = (op.extra as u8, cpu.regs.gpr[RSP]);
    push(cpu, op, size, cpu.regs.selectors[CS].into())?;
    push(cpu, op, size, op.next).inspect_err(|_| cpu.regs.gpr[RSP] = stack)?;
    cpu.regs.rip = offset;
    Ok(())
}

/// An item of the stack, counted from the top.
fn stacked(cpu: &mut Cpu, op: &Op, item: u32) -> Step<u64> {
    cpu.load_integer(op, moved(cpu, cpu.regs.gpr[RSP], (item * op.extra).into()), op.extra as u8)
}

fn return_far(cpu: &mut Cpu, op: &Op) -> Step {
    let (offset, selector) = (stacked(cpu, op, 0)?, stacked(cpu, op, 1)?);
    check_target(cpu, offset, selector as u16)?;
    cpu.regs.gpr[RSP] = moved(cpu, cpu.regs.gpr[RSP], i64::from(2 * op.extra) + op.immediate as i64);
    cpu.regs.rip = offset;
    Ok(())
}

/// Only 64-bit code pops the stack pointer too.
fn return_from_interrupt(cpu: &mut Cpu, op: &Op) -> Step {
    let (offset, selector, flags) = (stacked(cpu, op, 0)?, stacked(cpu, op, 1)?, stacked(cpu, op, 2)?);
    let (stack, stack_selector) = match cpu.bitness {
        Bitness::Bits64 => (stacked(cpu, op, 3)?, stacked(cpu, op, 4)? as u16),
        Bitness::Bits32 => (moved(cpu, cpu.regs.gpr[RSP], (3 * op.extra).into()), USER_DATA_SELECTOR),
    };
    check_target(cpu, offset, selector as u16)?;
    if stack_selector != USER_DATA_SELECTOR || cpu.regs.control_flags & NT != 0 {
        return cpu.raise(Trap::Protection);
    }
    cpu.regs.set_rflags(cpu.regs.rflags() & !mask(op.extra as u8) | flags);
    (cpu.regs.rip, cpu.regs.gpr[RSP]) = (offset, stack);
    Ok(())
}
