//! Where host code keeps the guest's state, and the gate that moves it there and back.
//!
//! Every register has one home, so host code may be left or entered between any two instructions. Ten general
//! registers live in the host's, and six in the gate's stack frame. Vector registers and MXCSR are the host's
//! own. The status flags are in the host's flags, or *saved* in AX as `lahf` and `seto al` leave them.

use std::mem::offset_of;

use super::assembler::*;
use crate::flags::{Flags, OF};
use crate::registers::{Registers, gpr};

/// Two registers that hold nothing between instructions. They need no REX prefix, which AH cannot go with.
pub(super) const ADDRESS: Reg = RDI;
pub(super) const TEMPORARY: Reg = RSI;
/// The instructions that may still start.
pub(super) const BUDGET: Reg = Reg(14);
pub(super) const TLB: Reg = Reg(15);
pub(super) const GUEST_RAX: Reg = Reg(8);
pub(super) const GUEST_RSP: Reg = Reg(9);

// The lower half of the frame. The upper half is for R8 to R15.
pub(super) const FS_BASE: Place = at(RSP, 0);
pub(super) const GS_BASE: Place = at(RSP, 8);
pub(super) const JUMPS: Place = at(RSP, 16);
/// Holds a value within one instruction.
pub(super) const SPARE: Place = at(RSP, 24);
const REGISTERS: Place = at(RSP, 32);
const CONTEXT: Place = at(RSP, 40);
const HOST_MXCSR: Place = at(RSP, 48);
const FRAME_BYTES: i32 = 128;

const CALLEE_SAVED: [Reg; 6] = [RBX, RBP, Reg(12), Reg(13), Reg(14), Reg(15)];

/// `lahf; seto al`.
pub(super) const SAVE_FLAGS: &[u8] = &[0x9f, 0x0f, 0x90, 0xc0];
/// `cmp al, -127`, which overflows if AL is 1, and `sahf`.
pub(super) const RESTORE_FLAGS: &[u8] = &[0x3c, 0x81, 0x9e];
const VZEROUPPER: &[u8] = &[0xc5, 0xf8, 0x77];
const RET: &[u8] = &[0xc3];

/// Where a general register of the guest lives. RCX and RDX, which instructions imply, are themselves.
pub(super) fn home(number: usize) -> Place {
    Place::Register(match number {
        gpr::RCX | gpr::RDX | gpr::RBX | gpr::RBP => Reg(number as u8),
        gpr::RAX => GUEST_RAX,
        gpr::RSP => GUEST_RSP,
        gpr::RSI => Reg(10),
        gpr::RDI => Reg(11),
        gpr::R8 => Reg(12),
        gpr::R12 => Reg(13),
        _ => return at(RSP, 8 * number as i32),
    })
}

/// Bits of RFLAGS in the saved form.
pub(super) const fn saved(flags: u64) -> u32 {
    (flags as u32 & 0xff) << 8 | (flags & OF != 0) as u32
}

pub(super) fn flags_of_saved(saved: u32) -> Flags {
    Flags::from_bits(u64::from(saved >> 8 & 0xff) | if saved & 1 != 0 { OF } else { 0 })
}

/// What passes through the gate beside the registers.
#[repr(C)]
pub(super) struct Context {
    /// The host address at which to start.
    pub(super) target: u64,
    pub(super) budget: u64,
    /// In the saved form.
    pub(super) flags: u32,
}

/// An entry of the direct-mapped table in which returns and indirect jumps look for their targets.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Jump {
    pub(super) guest: u64,
    pub(super) host: u64,
}

impl Jump {
    pub(super) const INDEX_BITS: u32 = 14;
    /// 2³² over the golden ratio.
    pub(super) const HASH_FACTOR: u32 = 0x9e37_79b1;

    pub(super) fn index(guest: u64) -> usize {
        ((guest as u32).wrapping_mul(Self::HASH_FACTOR) >> (u32::BITS - Self::INDEX_BITS)) as usize
    }

    /// An entry whose address belongs in another slot.
    pub(super) fn empty(index: usize) -> Jump {
        Jump { guest: (index == Self::index(0)).into(), host: 0 }
    }
}

fn register_at(number: usize) -> i32 {
    (offset_of!(Registers, gpr) + 8 * number) as i32
}

fn move_vectors(code: &mut Assembler, has_avx: bool, stores: bool) {
    for number in 0..16 {
        let displacement = offset_of!(Registers, ymm) as i32 + 32 * i32::from(number);
        code.move_vector(has_avx, stores, number, ADDRESS, displacement);
    }
}

/// The way in: a function of the registers, the context, the TLB and the jump table.
pub(super) fn add_entrance(code: &mut Assembler, has_avx: bool) {
    let (registers, context, tlb, jumps) = (RDI, RSI, RDX, RCX);
    CALLEE_SAVED.iter().for_each(|&register| code.push(register));
    code.alu_constant(Alu::Subtract, 8, RSP, FRAME_BYTES);
    code.store(8, REGISTERS, registers);
    code.store(8, CONTEXT, context);
    code.store(8, JUMPS, jumps);
    code.load(8, TLB, tlb);
    code.store_mxcsr(HOST_MXCSR);
    code.load_mxcsr(at(registers, offset_of!(Registers, mxcsr) as i32));
    move_vectors(code, has_avx, false);

    let bases = [(FS_BASE, offset_of!(Registers, fs_base)), (GS_BASE, offset_of!(Registers, gs_base))];
    let bases = bases.map(|(home, offset)| (home, offset as i32));
    for (home, offset) in (0..16).map(|number| (home(number), register_at(number))).chain(bases) {
        if let Place::Register(register) = home {
            code.load(8, register, at(registers, offset));
        } else {
            code.load(8, RAX, at(registers, offset));
            code.store(8, home, RAX);
        }
    }
    code.load(8, BUDGET, at(context, offset_of!(Context, budget) as i32));
    // The flags go to both places, so that the target may expect them in either.
    code.load(4, RAX, at(context, offset_of!(Context, flags) as i32));
    code.raw(RESTORE_FLAGS);
    code.jump_through(at(context, offset_of!(Context, target) as i32));
}

/// The way out. It expects the flags saved, and the exit's number in `TEMPORARY`.
pub(super) fn add_way_out(code: &mut Assembler, has_avx: bool) {
    code.load(8, ADDRESS, CONTEXT);
    code.store(4, at(ADDRESS, offset_of!(Context, flags) as i32), RAX);
    code.store(8, at(ADDRESS, offset_of!(Context, budget) as i32), BUDGET);
    code.load(8, ADDRESS, REGISTERS);
    for number in 0..16 {
        let register = if let Place::Register(register) = home(number) {
            register
        } else {
            code.load(8, RAX, home(number));
            RAX
        };
        code.store(8, at(ADDRESS, register_at(number)), register);
    }
    move_vectors(code, has_avx, true);
    if has_avx {
        code.raw(VZEROUPPER);
    }
    code.store_mxcsr(at(ADDRESS, offset_of!(Registers, mxcsr) as i32));
    code.load_mxcsr(HOST_MXCSR);
    code.load(4, RAX, TEMPORARY);
    code.alu_constant(Alu::Add, 8, RSP, FRAME_BYTES);
    CALLEE_SAVED.iter().rev().for_each(|&register| code.pop(register));
    code.raw(RET);
}
