//! Flag control, hints, and the instructions that ask the processor or the kernel for something.

use iced_x86::{Instruction, Mnemonic};

use super::nothing;
use crate::cpu::{Cpu, Step};
use crate::cpuid::ENABLED_STATE;
use crate::flags::{DF, Flags, OF};
use crate::marker;
use crate::op::{Handler, Op};
use crate::registers::Bitness;
use crate::registers::gpr::{R11, RAX, RBX, RCX, RDX};
use crate::trap::Trap;

const DEBUG_VECTOR: u8 = 1;
const BREAKPOINT_VECTOR: u8 = 3;
const OVERFLOW_VECTOR: u8 = 4;
const SYSTEM_CALL_VECTOR: u8 = 0x80;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    if let Some(code) = marker::code_of(instruction) {
        let raise: Handler = |cpu, op| cpu.raise(Trap::Marker(op.extra as u8));
        return Some(Op::new(instruction, raise).with_extra(code.into()));
    }
    let handler: Handler = match instruction.mnemonic() {
        // Threads take turns between instructions, so memory is always in order.
        Lfence | Sfence | Mfence => nothing,
        Nop | Reservednop | Pause | Endbr32 | Endbr64 | Rdsspd | Rdsspq | Cldemote => nothing,
        Prefetch | Prefetchw | Prefetchwt1 | Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 => prefetch,
        Prefetchit0 | Prefetchit1 => nothing,
        Clflush | Clflushopt | Clwb => |cpu, op| cpu.load_integer(op, cpu.address(op), 1).map(drop),
        Clc => |cpu, _| set_carry(cpu, false),
        Stc => |cpu, _| set_carry(cpu, true),
        Cmc => |cpu, _| set_carry(cpu, !cpu.regs.flags.carry),
        Cld => |cpu, _| set_direction(cpu, 0),
        Std => |cpu, _| set_direction(cpu, DF),
        Lahf => load_flags,
        Sahf => store_flags,
        Cpuid => identify,
        Xgetbv => read_enabled_state,
        Rdpid => |cpu, op| cpu.set(op, 0, cpu.regs.processor.into()),
        Rdtsc => |cpu, _| cpu.raise(Trap::ReadTimestamp),
        Rdtscp => read_timestamp_and_processor,
        Rdrand | Rdseed => read_random,
        Syscall => system_call,
        Int => interrupt,
        Int1 => |cpu, _| cpu.raise(Trap::Interrupt(DEBUG_VECTOR)),
        Int3 => |cpu, _| cpu.raise(Trap::Interrupt(BREAKPOINT_VECTOR)),
        Into => interrupt_on_overflow,
        Ud0 | Ud1 | Ud2 => undefined,
        Hlt | Cli | Sti | In | Out | Insb | Insw | Insd | Outsb | Outsw | Outsd | Mov | Clts | Invd
        | Wbinvd | Wbnoinvd | Invlpg | Invpcid | Lgdt | Lidt | Lldt | Ltr | Lmsw | Rdmsr | Wrmsr | Rdpmc
        | Swapgs | Sysret | Sysretq | Xsetbv => |cpu, _| cpu.raise(Trap::Protection),
        _ => return None,
    };
    Some(Op::new(instruction, handler))
}

pub(crate) fn undefined(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.raise(Trap::Undefined)
}

fn prefetch(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.record(op, cpu.address(op), 1, false);
    Ok(())
}

fn set_carry(cpu: &mut Cpu, carry: bool) -> Step {
    cpu.regs.flags.carry = carry;
    Ok(())
}

fn set_direction(cpu: &mut Cpu, direction: u64) -> Step {
    cpu.regs.control_flags = cpu.regs.control_flags & !DF | direction;
    Ok(())
}

fn load_flags(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.gpr[RAX] = cpu.regs.gpr[RAX] & !0xff00 | (cpu.regs.rflags() & 0xff) << 8;
    Ok(())
}

fn store_flags(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.flags = Flags::from_bits(cpu.regs.flags.bits() & OF | cpu.regs.gpr[RAX] >> 8 & 0xff);
    Ok(())
}

fn identify(cpu: &mut Cpu, _: &Op) -> Step {
    let answer = cpu.cpuid.query(cpu.regs.gpr[RAX] as u32, cpu.regs.gpr[RCX] as u32, cpu.regs.processor);
    for (register, value) in [RAX, RBX, RCX, RDX].into_iter().zip(answer) {
        cpu.regs.gpr[register] = value.into();
    }
    Ok(())
}

/// Register 1 tells which state is in use, and may overstate it.
fn read_enabled_state(cpu: &mut Cpu, _: &Op) -> Step {
    if cpu.regs.gpr[RCX] as u32 > 1 {
        return cpu.raise(Trap::Protection);
    }
    cpu.regs.gpr[RAX] = ENABLED_STATE.into();
    cpu.regs.gpr[RDX] = 0;
    Ok(())
}

fn read_timestamp_and_processor(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.gpr[RCX] = cpu.regs.processor.into();
    cpu.raise(Trap::ReadTimestamp)
}

fn read_random(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.raise(Trap::ReadRandom { register: op.operands[0].number, size: op.size(0) })
}

fn system_call(cpu: &mut Cpu, op: &Op) -> Step {
    if cpu.bitness != Bitness::Bits64 {
        return cpu.raise(Trap::Undefined);
    }
    cpu.regs.gpr[RCX] = op.next;
    cpu.regs.gpr[R11] = cpu.regs.rflags();
    cpu.raise(Trap::Syscall)
}

/// Linux opens three gates to user code.
fn interrupt(cpu: &mut Cpu, op: &Op) -> Step {
    match op.immediate as u8 {
        vector @ (BREAKPOINT_VECTOR | OVERFLOW_VECTOR | SYSTEM_CALL_VECTOR) => {
            cpu.raise(Trap::Interrupt(vector))
        }
        _ => cpu.raise(Trap::Protection),
    }
}

fn interrupt_on_overflow(cpu: &mut Cpu, _: &Op) -> Step {
    if cpu.regs.flags.overflow { cpu.raise(Trap::Interrupt(OVERFLOW_VECTOR)) } else { Ok(()) }
}
