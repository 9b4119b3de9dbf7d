//! Which handler runs each instruction.

use iced_x86::{ConditionCode, Instruction, MemorySize, Mnemonic, OpKind};

use super::arithmetic::{add, divide, multiply, round_to_integral, scale, square_root, subtract};
use super::compute::{self, absolute, binary, negate, top_two, unary};
use super::transcendental::{Circular, arctangent, exp2_minus_one, logarithm, logarithm_one_plus};
use super::transfer::{self, load_constant, move_if};
use super::wide::Wide;
use super::xsave::{self, WIDE_POINTERS};
use super::{INTEGER, KEEPS_C1, POP, POP_TWICE, QUIET, REVERSED, TRUNCATE, control, convert, wait};
use crate::op::{Handler, Op};

pub(crate) fn translate(instruction: &Instruction) -> Option<Op> {
    Some(Op::new(instruction, handler(instruction)?).with_extra(options(instruction.mnemonic())))
}

fn handler(instruction: &Instruction) -> Option<Handler> {
    use Mnemonic::*;
    let register = instruction.op0_kind() == OpKind::Register;
    let ten_bytes = instruction.memory_size() == MemorySize::Float80;
    Some(match instruction.mnemonic() {
        Fld if register => transfer::load_register,
        Fld if ten_bytes => |cpu, op| transfer::load_ten_bytes(cpu, op, |value| value),
        Fld | Fild => transfer::load,
        Fbld => |cpu, op| transfer::load_ten_bytes(cpu, op, convert::from_decimal),
        Fldz => |cpu, op| load_constant(cpu, op, Wide::from(0)),
        Fld1 => |cpu, op| load_constant(cpu, op, Wide::ONE),
        Fldpi => |cpu, op| load_constant(cpu, op, Wide::PI),
        Fldl2e => |cpu, op| load_constant(cpu, op, Wide::LOG2_E),
        Fldl2t => |cpu, op| load_constant(cpu, op, Wide::LOG2_10),
        Fldlg2 => |cpu, op| load_constant(cpu, op, Wide::LOG10_2),
        Fldln2 => |cpu, op| load_constant(cpu, op, Wide::LN_2),
        Fst | Fstp if register => transfer::store_register,
        Fstpnce => transfer::store_register_unchecked,
        Fstp if ten_bytes => |cpu, op| transfer::store_ten_bytes(cpu, op, false),
        Fst | Fstp => transfer::store_float,
        Fist | Fistp | Fisttp => transfer::store_integer,
        Fbstp => |cpu, op| transfer::store_ten_bytes(cpu, op, true),
        Fxch => transfer::exchange,
        Fcmovb => |cpu, op| move_if(cpu, op, ConditionCode::b),
        Fcmove => |cpu, op| move_if(cpu, op, ConditionCode::e),
        Fcmovbe => |cpu, op| move_if(cpu, op, ConditionCode::be),
        Fcmovu => |cpu, op| move_if(cpu, op, ConditionCode::p),
        Fcmovnb => |cpu, op| move_if(cpu, op, ConditionCode::ae),
        Fcmovne => |cpu, op| move_if(cpu, op, ConditionCode::ne),
        Fcmovnbe => |cpu, op| move_if(cpu, op, ConditionCode::a),
        Fcmovnu => |cpu, op| move_if(cpu, op, ConditionCode::np),
        Ffree | Ffreep => transfer::free,
        Fincstp => |cpu, op| transfer::rotate(cpu, op, 1),
        Fdecstp => |cpu, op| transfer::rotate(cpu, op, 7),

        Fadd | Faddp | Fiadd => |cpu, op| binary(cpu, op, add),
        Fsub | Fsubp | Fisub | Fsubr | Fsubrp | Fisubr => |cpu, op| binary(cpu, op, subtract),
        Fmul | Fmulp | Fimul => |cpu, op| binary(cpu, op, multiply),
        Fdiv | Fdivp | Fidiv | Fdivr | Fdivrp | Fidivr => |cpu, op| binary(cpu, op, divide),
        Fchs => |cpu, op| unary(cpu, op, negate),
        Fabs => |cpu, op| unary(cpu, op, absolute),
        Fsqrt => |cpu, op| unary(cpu, op, square_root),
        Frndint => |cpu, op| unary(cpu, op, round_to_integral),
        Fscale => |cpu, op| top_two(cpu, op, scale),
        Fxtract => compute::extract,
        Fprem => |cpu, op| compute::remainder(cpu, op, false),
        Fprem1 => |cpu, op| compute::remainder(cpu, op, true),
        Fcom | Fcomp | Fcompp | Fucom | Fucomp | Fucompp | Ficom | Ficomp | Ftst => compute::compare,
        Fcomi | Fcomip | Fucomi | Fucomip => compute::compare_to_flags,
        Fxam => compute::examine,

        F2xm1 => |cpu, op| unary(cpu, op, exp2_minus_one),
        Fyl2x => |cpu, op| top_two(cpu, op, logarithm),
        Fyl2xp1 => |cpu, op| top_two(cpu, op, logarithm_one_plus),
        Fpatan => |cpu, op| top_two(cpu, op, arctangent),
        Fsin => |cpu, op| compute::sine_or_cosine(cpu, op, Circular::Sine),
        Fcos => |cpu, op| compute::sine_or_cosine(cpu, op, Circular::Cosine),
        Fsincos => compute::sine_and_cosine,
        Fptan => compute::tangent,

        Wait | Fnop => |cpu, _| wait(cpu),
        // These controlled the 8087 and the 287, and have done nothing since.
        Fneni | Fndisi | Fnsetpm => |_, _| Ok(()),
        Fninit => control::initialize,
        Fnclex => control::clear_exceptions,
        Fldcw => control::load_control,
        Fnstcw => control::store_control,
        Fnstsw => control::store_status,
        Fldenv => control::load_environment,
        Fnstenv => control::store_environment,
        Frstor => control::restore,
        Fnsave => control::save,

        Fxsave | Fxsave64 => xsave::fxsave,
        Fxrstor | Fxrstor64 => xsave::fxrstor,
        Xsave | Xsave64 | Xsaveopt | Xsaveopt64 => xsave::xsave,
        Xsavec | Xsavec64 => xsave::xsavec,
        Xrstor | Xrstor64 => xsave::xrstor,
        _ => return None,
    })
}

fn options(mnemonic: Mnemonic) -> u32 {
    use Mnemonic::*;
    match mnemonic {
        Faddp | Fsubp | Fmulp | Fdivp | Fcomp | Fyl2x | Fyl2xp1 | Fpatan => POP,
        Fstp | Fstpnce | Fistp | Fbstp | Ffreep => POP,
        Fisttp => POP | TRUNCATE,
        Fsubr | Fdivr => REVERSED,
        Fsubrp | Fdivrp => REVERSED | POP,
        Fild | Fiadd | Fisub | Fimul | Fidiv | Ficom => INTEGER,
        Fisubr | Fidivr => INTEGER | REVERSED,
        Ficomp => INTEGER | POP,
        Fcompp => POP | POP_TWICE,
        Fucom => QUIET,
        Fucomp => QUIET | POP,
        Fcmovb | Fcmove | Fcmovbe | Fcmovu | Fcmovnb | Fcmovne | Fcmovnbe | Fcmovnu | Fcomi => KEEPS_C1,
        Fcomip => KEEPS_C1 | POP,
        Fucomi => KEEPS_C1 | QUIET,
        Fucomip => KEEPS_C1 | QUIET | POP,
        Fucompp => QUIET | POP | POP_TWICE,
        Fxsave64 | Fxrstor64 | Xsave64 | Xsaveopt64 | Xsavec64 | Xrstor64 => WIDE_POINTERS,
        _ => 0,
    }
}
