//! Which instructions become host code, and how.
//!
//! An instruction is copied only if every host computes the interpreter's result. Flags that the manuals leave
//! undefined are made the interpreter's, unless they are overwritten before anything can see them.

use iced_x86::{Code, CodeSize, Instruction, Mnemonic, OpKind};

use super::assembler::Shift;
use super::host::Features;
use crate::flags::{AF, CF, OF, PF, SF, ZF};
use crate::op::{Kind, Op};
use crate::registers::gpr::RSP;
use crate::trap::is_canonical;
use crate::{marker, simd};

pub(super) const STATUS: u64 = CF | PF | AF | ZF | SF | OF;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Action {
    Nothing,
    Interpret,
    Copy,
    /// A shift or rotation whose last one-bit step is made apart, since only that defines OF.
    CopyInTwoSteps,
    /// The same by CL, which may be zero.
    ShiftByCl(Shift),
    LoadAddress,
    /// `xchg` with memory, which would lock the host's bus.
    Exchange,
    Divide,
    /// `bsf` or `bsr`.
    Scan,
    /// A push of a constant or of memory.
    Push,
    /// Neighbours that push or pop registers share one lookup.
    PushRegister,
    PopRegister,
    Leave,
    Jump,
    Branch,
    Call,
    Return,
}

impl Action {
    /// Whether a run of instructions with this action is translated as one.
    pub(super) fn joins(self) -> bool {
        matches!(self, Action::Interpret | Action::PushRegister | Action::PopRegister)
    }
}

/// What an instruction does to the status flags.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    None,
    /// The host sets them all.
    Overwrites,
    /// The host sets some and keeps the others.
    Updates,
    /// Only the `computed` ones are the host's. The rest are `kept`, `set` or else cleared.
    Merges {
        computed: u64,
        kept: u64,
        set: u64,
    },
    /// CF is the host's, and the others are those of a test of the result.
    TestsResult,
}

const fn only(computed: u64) -> Effect {
    Effect::Merges { computed, kept: STATUS & !computed, set: 0 }
}

const SHIFTED: Effect = Effect::Merges { computed: STATUS & !AF, kept: 0, set: AF };

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) action: Action,
    pub(super) effect: Effect,
}

/// Plans a block. It goes backwards, since what an instruction must do depends on those after it.
pub(super) fn plan(instructions: &[Instruction], ops: &[Op], features: Features) -> Vec<Plan> {
    let mut plans = Vec::with_capacity(ops.len());
    let mut flags_are_live = true;
    for (instruction, op) in instructions.iter().zip(ops).rev() {
        let (action, effect) =
            choose(instruction, op, features, flags_are_live).unwrap_or((Action::Interpret, Effect::None));
        // Flags that nothing will see may be whatever the host makes them.
        let effect = if flags_are_live || effect == Effect::None { effect } else { Effect::Overwrites };
        let keeps_some = match (action, effect) {
            (Action::ShiftByCl(_), _) | (_, Effect::None | Effect::Updates) => true,
            (_, Effect::Merges { kept, .. }) => kept != 0,
            (_, Effect::Overwrites | Effect::TestsResult) => false,
        };
        let reads = instruction.rflags_read() != 0;
        flags_are_live = may_exit(action, instruction) || reads || flags_are_live && keeps_some;
        plans.push(Plan { action, effect });
    }
    plans.reverse();
    plans
}

/// Whether the interpreter, or a signal handler, may get to see the state before an instruction.
fn may_exit(action: Action, instruction: &Instruction) -> bool {
    match action {
        Action::Nothing | Action::LoadAddress => false,
        Action::Copy | Action::CopyInTwoSteps | Action::ShiftByCl(_) => memory_operand(instruction).is_some(),
        _ => true,
    }
}

pub(super) fn memory_operand(instruction: &Instruction) -> Option<u32> {
    (0..instruction.op_count()).find(|&operand| instruction.op_kind(operand) == OpKind::Memory)
}

fn choose(instruction: &Instruction, op: &Op, features: Features, live: bool) -> Option<(Action, Effect)> {
    // The host has no 16-bit addresses.
    if op.address.size < 4 {
        return None;
    }
    if let Some(action) = hint(instruction).or_else(|| stack_or_control(instruction, op)) {
        return Some((action, Effect::None));
    }
    let is_present = instruction.cpuid_features().iter().all(|&feature| features.covers(feature));
    if !is_present || !host_form(instruction.code()).op_code().mode64() || !has_plain_operands(instruction) {
        return None;
    }
    integer(instruction, op, live).or_else(|| Some((Action::Copy, vector(instruction, op)?)))
}

fn hint(instruction: &Instruction) -> Option<Action> {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Nop if marker::code_of(instruction).is_some() => None,
        Nop | Endbr32 | Endbr64 | Pause | Lfence | Sfence | Mfence => Some(Action::Nothing),
        Prefetchw | Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 => Some(Action::Nothing),
        _ => None,
    }
}

/// Only the forms that move a whole word.
fn stack_or_control(instruction: &Instruction, op: &Op) -> Option<Action> {
    use Code::*;
    let is_direct = matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64)
        && is_canonical(op.immediate);
    Some(match instruction.code() {
        Push_r64 | Push_r32 if op.register(0) != RSP => Action::PushRegister,
        Pop_r64 | Pop_r32 if op.register(0) != RSP => Action::PopRegister,
        Push_r64 | Push_rm64 | Pushq_imm8 | Pushq_imm32 => Action::Push,
        Push_r32 | Push_rm32 | Pushd_imm8 | Pushd_imm32 => Action::Push,
        Leaveq | Leaved => Action::Leave,
        Jmp_rm64 | Jmp_rm32 => Action::Jump,
        Call_rm64 | Call_rm32 => Action::Call,
        Retnq | Retnd | Retnq_imm16 | Retnd_imm16 => Action::Return,
        _ if !is_direct => return None,
        _ if instruction.is_jmp_short_or_near() => Action::Jump,
        _ if instruction.is_call_near() => Action::Call,
        _ if instruction.is_jcc_short_or_near() => Action::Branch,
        _ => return None,
    })
}

/// The encoding in which an instruction is copied: one that 64-bit code has, with a ModRM byte for its memory
/// operand and no hint to bypass the host's caches.
pub(super) fn host_form(code: Code) -> Code {
    use Code::*;
    match code {
        Inc_r32 => Inc_rm32,
        Dec_r32 => Dec_rm32,
        Mov_AL_moffs8 => Mov_r8_rm8,
        Mov_AX_moffs16 => Mov_r16_rm16,
        Mov_EAX_moffs32 => Mov_r32_rm32,
        Mov_RAX_moffs64 => Mov_r64_rm64,
        Mov_moffs8_AL => Mov_rm8_r8,
        Mov_moffs16_AX => Mov_rm16_r16,
        Mov_moffs32_EAX | Movnti_m32_r32 => Mov_rm32_r32,
        Mov_moffs64_RAX | Movnti_m64_r64 => Mov_rm64_r64,
        Movntps_m128_xmm | Movntpd_m128_xmm | Movntdq_m128_xmm => Movaps_xmmm128_xmm,
        VEX_Vmovntps_m128_xmm | VEX_Vmovntpd_m128_xmm | VEX_Vmovntdq_m128_xmm => VEX_Vmovaps_xmmm128_xmm,
        VEX_Vmovntps_m256_ymm | VEX_Vmovntpd_m256_ymm | VEX_Vmovntdq_m256_ymm => VEX_Vmovaps_ymmm256_ymm,
        _ => code,
    }
}

/// Whether every operand is a general or vector register, an immediate, or memory at one explicit address.
fn has_plain_operands(instruction: &Instruction) -> bool {
    (0..instruction.op_count()).all(|operand| match instruction.op_kind(operand) {
        OpKind::Register => {
            let register = instruction.op_register(operand);
            register.is_gpr() || register.is_xmm() || register.is_ymm()
        }
        OpKind::Memory => !instruction.is_vsib(),
        _ => instruction.try_immediate(operand).is_ok(),
    })
}

fn integer(instruction: &Instruction, op: &Op, live: bool) -> Option<(Action, Effect)> {
    use Mnemonic::*;
    let is_wide = op.size(0) >= 4;
    let effect = match instruction.mnemonic() {
        Lea => return Some((Action::LoadAddress, Effect::None)),
        Xchg if op.is_memory(0) => {
            return (op.operands[1].kind == Kind::Gpr).then_some((Action::Exchange, Effect::None));
        }
        Div | Idiv if is_wide => {
            return Some((Action::Divide, Effect::Merges { computed: 0, kept: CF | OF, set: AF }));
        }
        Bsf | Bsr if is_wide => return Some((Action::Scan, only(ZF))),
        Shl => return shift(op, Shift::Left, live),
        Shr => return shift(op, Shift::Right, live),
        Sar => return shift(op, Shift::RightSigned, live),
        Rol => return shift(op, Shift::RotateLeft, live),
        Ror => return shift(op, Shift::RotateRight, live),

        Mov | Movzx | Movsx | Movbe | Movnti | Xchg | Not | Cbw | Cwde | Cdqe | Cwd | Cdq | Cqo => {
            Effect::None
        }
        Shlx | Shrx | Sarx | Rorx | Mulx | Pdep | Pext | Crc32 => Effect::None,
        Movsxd | Bswap if is_wide => Effect::None,
        Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns | Cmovp
        | Cmovnp | Cmovl | Cmovge | Cmovle | Cmovg => Effect::None,
        Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setp | Setnp | Setl
        | Setge | Setle | Setg => Effect::None,

        Add | Adc | Sub | Sbb | Cmp | Neg | And | Or | Xor | Test | Xadd | Popcnt => Effect::Overwrites,
        Cmpxchg if op.is_memory(0) => Effect::Overwrites,
        Shld | Shrd | Bextr if is_wide && !live => Effect::Overwrites,
        Inc | Dec | Adcx | Adox | Clc | Stc | Cmc => Effect::Updates,
        Mul | Imul => only(CF | OF),
        // An offset in a register may reach far beyond the operand.
        Bt | Bts | Btr | Btc if !op.is_memory(0) || op.operands[1].kind == Kind::Immediate => only(CF),
        Tzcnt | Lzcnt => Effect::Merges { computed: CF | ZF, kept: OF, set: 0 },
        Andn | Blsi | Blsr | Blsmsk | Bzhi => Effect::TestsResult,
        _ => return None,
    };
    Some((Action::Copy, effect))
}

/// The bits of a count that a shift heeds.
pub(super) fn count_mask(op: &Op) -> u8 {
    if op.size(0) == 8 { 63 } else { 31 }
}

fn shift(op: &Op, shift: Shift, live: bool) -> Option<(Action, Effect)> {
    let rotates = matches!(shift, Shift::RotateLeft | Shift::RotateRight);
    if op.operands[1].kind == Kind::Immediate {
        let action = if live { Action::CopyInTwoSteps } else { Action::Copy };
        let effect = if rotates { Effect::Updates } else { SHIFTED };
        (op.immediate as u8 & count_mask(op) != 0).then_some((action, effect))
    } else if live {
        let effect = if rotates { only(CF | OF) } else { SHIFTED };
        (op.operands[0].kind != Kind::HighByte).then_some((Action::ShiftByCl(shift), effect))
    } else {
        Some((Action::Copy, Effect::Overwrites))
    }
}

fn vector(instruction: &Instruction, op: &Op) -> Option<Effect> {
    use Mnemonic::*;
    match instruction.mnemonic() {
        // Vendors differ in their estimates, and in which NaN a dot product gives.
        Rcpps | Rcpss | Rsqrtps | Rsqrtss | Vrcpps | Vrcpss | Vrsqrtps | Vrsqrtss => None,
        Dpps | Dppd | Vdpps | Vdppd => None,
        // These belong to MMX, even with a source in memory.
        Cvtpi2ps | Cvtpi2pd => None,
        // In 32-bit code, they spare the upper eight registers.
        Vzeroupper | Vzeroall => (instruction.code_size() == CodeSize::Code64).then_some(Effect::None),
        Cvtss2si | Cvtsd2si | Cvttss2si | Cvttsd2si => Some(Effect::None),
        Vcvtss2si | Vcvtsd2si | Vcvttss2si | Vcvttsd2si => Some(Effect::None),
        _ if !op.operands.iter().any(|operand| operand.kind == Kind::Vector) => None,
        _ if simd::translate(instruction).is_none() => None,
        _ => Some(if instruction.rflags_modified() == 0 { Effect::None } else { Effect::Overwrites }),
    }
}
