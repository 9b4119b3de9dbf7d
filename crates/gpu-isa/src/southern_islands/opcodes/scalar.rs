//! SOP2, SOPK, SOP1, SOPC and SOPP: scalar arithmetic and control.

use super::super::arithmetic::{found, ones, quad_mask, signed_field, unsigned_field, whole_quads};
use super::super::opcode::{Format, Opcode, Type};
use super::super::scalar_unit::{self as unit, Value, branch_if, save_exec};
use super::super::state::Mode;
use crate::activity::{Operation, Rate};
use crate::fault::Cause;
use crate::work_group::Status;

pub(super) const TABLES: &[&[Opcode]] = &[SOP2, SOPK, SOP1, SOPC, CONTROL];

/// Opcodes whose result is a formula. A second formula, which sees the result under the table's name for it, sets `scc`.
macro_rules! formulas {
    ($format:ident |$state:ident, $value:ident|
     $($number:literal $name:ident ($($source:ident: $kind:ident $(@ $origin:ident)?),*) -> $result:ident
       = $formula:expr $(, scc = $scc:expr)?;)*) => {
        &[$(Opcode {
            format: Format::$format,
            number: $number,
            name: stringify!($name),
            operation: Operation::Scalar,
            rate: Rate::Full,
            sources: &[$((<$kind as Value>::TYPE, origin!($($origin)?))),*],
            result: <$result as Value>::TYPE,
            flags: false,
            execute: |$state, instruction, _| {
                let [$($source,)* ..] = [0, 1, 2];
                $(let $source = <$kind as Value>::read($state, instruction, $source);)*
                let $value: $result = $formula;
                $($state.scc = $scc;)?
                $value.write($state, instruction.result.register());
                Ok(())
            },
        }),*]
    };
}

const SOP2: &[Opcode] = formulas! { Sop2 |state, d|
    0 s_add_u32 (a: u32, b: u32) -> u32 = a.wrapping_add(b), scc = d < a;
    1 s_sub_u32 (a: u32, b: u32) -> u32 = a.wrapping_sub(b), scc = a < b;
    2 s_add_i32 (a: i32, b: i32) -> i32 = a.wrapping_add(b), scc = a.checked_add(b).is_none();
    3 s_sub_i32 (a: i32, b: i32) -> i32 = a.wrapping_sub(b), scc = a.checked_sub(b).is_none();
    4 s_addc_u32 (a: u32, b: u32) -> u32 = a.carrying_add(b, state.scc).0, scc = a.carrying_add(b, state.scc).1;
    5 s_subb_u32 (a: u32, b: u32) -> u32 = a.borrowing_sub(b, state.scc).0, scc = a.borrowing_sub(b, state.scc).1;
    6 s_min_i32 (a: i32, b: i32) -> i32 = a.min(b), scc = a < b;
    7 s_min_u32 (a: u32, b: u32) -> u32 = a.min(b), scc = a < b;
    8 s_max_i32 (a: i32, b: i32) -> i32 = a.max(b), scc = a > b;
    9 s_max_u32 (a: u32, b: u32) -> u32 = a.max(b), scc = a > b;
    10 s_cselect_b32 (a: u32, b: u32) -> u32 = if state.scc { a } else { b };
    11 s_cselect_b64 (a: u64, b: u64) -> u64 = if state.scc { a } else { b };
    14 s_and_b32 (a: u32, b: u32) -> u32 = a & b, scc = d != 0;
    15 s_and_b64 (a: u64, b: u64) -> u64 = a & b, scc = d != 0;
    16 s_or_b32 (a: u32, b: u32) -> u32 = a | b, scc = d != 0;
    17 s_or_b64 (a: u64, b: u64) -> u64 = a | b, scc = d != 0;
    18 s_xor_b32 (a: u32, b: u32) -> u32 = a ^ b, scc = d != 0;
    19 s_xor_b64 (a: u64, b: u64) -> u64 = a ^ b, scc = d != 0;
    20 s_andn2_b32 (a: u32, b: u32) -> u32 = a & !b, scc = d != 0;
    21 s_andn2_b64 (a: u64, b: u64) -> u64 = a & !b, scc = d != 0;
    22 s_orn2_b32 (a: u32, b: u32) -> u32 = a | !b, scc = d != 0;
    23 s_orn2_b64 (a: u64, b: u64) -> u64 = a | !b, scc = d != 0;
    24 s_nand_b32 (a: u32, b: u32) -> u32 = !(a & b), scc = d != 0;
    25 s_nand_b64 (a: u64, b: u64) -> u64 = !(a & b), scc = d != 0;
    26 s_nor_b32 (a: u32, b: u32) -> u32 = !(a | b), scc = d != 0;
    27 s_nor_b64 (a: u64, b: u64) -> u64 = !(a | b), scc = d != 0;
    28 s_xnor_b32 (a: u32, b: u32) -> u32 = !(a ^ b), scc = d != 0;
    29 s_xnor_b64 (a: u64, b: u64) -> u64 = !(a ^ b), scc = d != 0;
    30 s_lshl_b32 (a: u32, b: u32) -> u32 = a.wrapping_shl(b), scc = d != 0;
    31 s_lshl_b64 (a: u64, b: u32) -> u64 = a.wrapping_shl(b), scc = d != 0;
    32 s_lshr_b32 (a: u32, b: u32) -> u32 = a.wrapping_shr(b), scc = d != 0;
    33 s_lshr_b64 (a: u64, b: u32) -> u64 = a.wrapping_shr(b), scc = d != 0;
    34 s_ashr_i32 (a: i32, b: u32) -> i32 = a.wrapping_shr(b), scc = d != 0;
    35 s_ashr_i64 (a: i64, b: u32) -> i64 = a.wrapping_shr(b), scc = d != 0;
    36 s_bfm_b32 (a: u32, b: u32) -> u32 = (ones(a % 32) as u32).wrapping_shl(b);
    37 s_bfm_b64 (a: u32, b: u32) -> u64 = ones(a % 64).wrapping_shl(b);
    38 s_mul_i32 (a: i32, b: i32) -> i32 = a.wrapping_mul(b);
    39 s_bfe_u32 (a: u32, b: u32) -> u32 = unsigned_field(a.into(), b, 32) as u32, scc = d != 0;
    40 s_bfe_i32 (a: i32, b: u32) -> i32 = signed_field(a.into(), b, 32) as i32, scc = d != 0;
    41 s_bfe_u64 (a: u64, b: u32) -> u64 = unsigned_field(a, b, 64), scc = d != 0;
    42 s_bfe_i64 (a: i64, b: u32) -> i64 = signed_field(a, b, 64), scc = d != 0;
    44 s_absdiff_i32 (a: i32, b: i32) -> i32 = a.wrapping_sub(b).wrapping_abs(), scc = d != 0;
};

const SOPK: &[Opcode] = formulas! { Sopk |state, d|
    0 s_movk_i32 (k: i32 @ Immediate) -> i32 = k;
    2 s_cmovk_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> i32 = if state.scc { k } else { a };
    3 s_cmpk_eq_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a == k;
    4 s_cmpk_lg_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a != k;
    5 s_cmpk_gt_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a > k;
    6 s_cmpk_ge_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a >= k;
    7 s_cmpk_lt_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a < k;
    8 s_cmpk_le_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> bool = a <= k;
    9 s_cmpk_eq_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a == k;
    10 s_cmpk_lg_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a != k;
    11 s_cmpk_gt_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a > k;
    12 s_cmpk_ge_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a >= k;
    13 s_cmpk_lt_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a < k;
    14 s_cmpk_le_u32 (a: u32 @ Destination, k: u32 @ Immediate) -> bool = a <= k;
    15 s_addk_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> i32 = a.wrapping_add(k), scc = a.checked_add(k).is_none();
    16 s_mulk_i32 (a: i32 @ Destination, k: i32 @ Immediate) -> i32 = a.wrapping_mul(k);
};

const SOP1: &[Opcode] = formulas! { Sop1 |state, d|
    3 s_mov_b32 (a: u32) -> u32 = a;
    4 s_mov_b64 (a: u64) -> u64 = a;
    5 s_cmov_b32 (a: u32, old: u32 @ Destination) -> u32 = if state.scc { a } else { old };
    6 s_cmov_b64 (a: u64, old: u64 @ Destination) -> u64 = if state.scc { a } else { old };
    7 s_not_b32 (a: u32) -> u32 = !a, scc = d != 0;
    8 s_not_b64 (a: u64) -> u64 = !a, scc = d != 0;
    9 s_wqm_b32 (a: u32) -> u32 = whole_quads(a.into()) as u32, scc = d != 0;
    10 s_wqm_b64 (a: u64) -> u64 = whole_quads(a), scc = d != 0;
    11 s_brev_b32 (a: u32) -> u32 = a.reverse_bits();
    12 s_brev_b64 (a: u64) -> u64 = a.reverse_bits();
    13 s_bcnt0_i32_b32 (a: u32) -> u32 = a.count_zeros(), scc = d != 0;
    14 s_bcnt0_i32_b64 (a: u64) -> u32 = a.count_zeros(), scc = d != 0;
    15 s_bcnt1_i32_b32 (a: u32) -> u32 = a.count_ones(), scc = d != 0;
    16 s_bcnt1_i32_b64 (a: u64) -> u32 = a.count_ones(), scc = d != 0;
    17 s_ff0_i32_b32 (a: u32) -> u32 = found(a.trailing_ones(), 32);
    18 s_ff0_i32_b64 (a: u64) -> u32 = found(a.trailing_ones(), 64);
    19 s_ff1_i32_b32 (a: u32) -> u32 = found(a.trailing_zeros(), 32);
    20 s_ff1_i32_b64 (a: u64) -> u32 = found(a.trailing_zeros(), 64);
    21 s_flbit_i32_b32 (a: u32) -> u32 = found(a.leading_zeros(), 32);
    22 s_flbit_i32_b64 (a: u64) -> u32 = found(a.leading_zeros(), 64);
    23 s_flbit_i32 (a: i32) -> u32 = found((a ^ a >> 31).leading_zeros(), 32);
    24 s_flbit_i32_i64 (a: i64) -> u32 = found((a ^ a >> 63).leading_zeros(), 64);
    25 s_sext_i32_i8 (a: i32) -> i32 = (a as i8).into();
    26 s_sext_i32_i16 (a: i32) -> i32 = (a as i16).into();
    27 s_bitset0_b32 (a: u32, old: u32 @ Destination) -> u32 = old & !(1 << (a % 32));
    28 s_bitset0_b64 (a: u32, old: u64 @ Destination) -> u64 = old & !(1 << (a % 64));
    29 s_bitset1_b32 (a: u32, old: u32 @ Destination) -> u32 = old | 1 << (a % 32);
    30 s_bitset1_b64 (a: u32, old: u64 @ Destination) -> u64 = old | 1 << (a % 64);
    31 s_getpc_b64 () -> u64 = state.pc;
    36 s_and_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| a & exec);
    37 s_or_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| a | exec);
    38 s_xor_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| a ^ exec);
    39 s_andn2_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| a & !exec);
    40 s_orn2_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| a | !exec);
    41 s_nand_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| !(a & exec));
    42 s_nor_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| !(a | exec));
    43 s_xnor_saveexec_b64 (a: u64) -> u64 = save_exec(state, |exec| !(a ^ exec));
    44 s_quadmask_b32 (a: u32) -> u32 = quad_mask(a.into()) as u32, scc = d != 0;
    45 s_quadmask_b64 (a: u64) -> u64 = quad_mask(a), scc = d != 0;
    52 s_abs_i32 (a: i32) -> i32 = a.wrapping_abs(), scc = d != 0;
};

const SOPC: &[Opcode] = formulas! { Sopc |state, d|
    0 s_cmp_eq_i32 (a: i32, b: i32) -> bool = a == b;
    1 s_cmp_lg_i32 (a: i32, b: i32) -> bool = a != b;
    2 s_cmp_gt_i32 (a: i32, b: i32) -> bool = a > b;
    3 s_cmp_ge_i32 (a: i32, b: i32) -> bool = a >= b;
    4 s_cmp_lt_i32 (a: i32, b: i32) -> bool = a < b;
    5 s_cmp_le_i32 (a: i32, b: i32) -> bool = a <= b;
    6 s_cmp_eq_u32 (a: u32, b: u32) -> bool = a == b;
    7 s_cmp_lg_u32 (a: u32, b: u32) -> bool = a != b;
    8 s_cmp_gt_u32 (a: u32, b: u32) -> bool = a > b;
    9 s_cmp_ge_u32 (a: u32, b: u32) -> bool = a >= b;
    10 s_cmp_lt_u32 (a: u32, b: u32) -> bool = a < b;
    11 s_cmp_le_u32 (a: u32, b: u32) -> bool = a <= b;
    12 s_bitcmp0_b32 (a: u32, b: u32) -> bool = a.wrapping_shr(b) & 1 == 0;
    13 s_bitcmp1_b32 (a: u32, b: u32) -> bool = a.wrapping_shr(b) & 1 == 1;
    14 s_bitcmp0_b64 (a: u64, b: u32) -> bool = a.wrapping_shr(b) & 1 == 0;
    15 s_bitcmp1_b64 (a: u64, b: u32) -> bool = a.wrapping_shr(b) & 1 == 1;
};

/// Hints, and messages to parts of the chip that are not modelled, mean nothing: `()`.
const CONTROL: &[Opcode] = opcodes! { |state, it, around|
    Sop2 43 s_cbranch_g_fork Branch (B64, B64) -> Nothing = unit::fork(state, it);
    Sopk 17 s_cbranch_i_fork Branch (B64 @ Destination, I32 @ Immediate) -> Nothing = unit::fork(state, it);
    Sopk 18 s_getreg_b32 Scalar (HardwareBits @ Immediate) -> B32 = unit::get_hardware_bits(state, it);
    Sopk 19 s_setreg_b32 Scalar (HardwareBits @ Immediate, B32 @ Destination) -> Nothing = unit::set_hardware_bits(state, it);
    Sopk 21 s_setreg_imm32_b32 Scalar (HardwareBits @ Immediate, B32 @ Literal) -> Nothing = unit::set_hardware_bits(state, it);
    Sop1 32 s_setpc_b64 Branch (B64) -> Nothing = state.pc = state.double_word(it, 0);
    Sop1 33 s_swappc_b64 Branch (B64) -> B64 = unit::call(state, it);
    Sop1 46 s_movrels_b32 Scalar (B32) -> B32 = unit::move_from_relative(state, it)?;
    Sop1 47 s_movrels_b64 Scalar (B64) -> B64 = unit::move_from_relative(state, it)?;
    Sop1 48 s_movreld_b32 Scalar (B32) -> B32 = unit::move_to_relative(state, it)?;
    Sop1 49 s_movreld_b64 Scalar (B64) -> B64 = unit::move_to_relative(state, it)?;
    Sop1 50 s_cbranch_join Branch (B32) -> Nothing = unit::join(state, it);
    Sopc 16 s_setvskip Scalar (B32, B32) -> Nothing
        = state.mode.set(Mode::SKIPS_VECTORS, 1, state.word(it, 0).wrapping_shr(state.word(it, 1)));
    Sopp 0 s_nop Control (B32 @ Immediate) -> Nothing = ();
    Sopp 1 s_endpgm Control () -> Nothing = state.status = Status::Ended;
    Sopp 2 s_branch Branch (I32 @ Immediate) -> Nothing = branch_if(true, state, it);
    Sopp 4 s_cbranch_scc0 Branch (I32 @ Immediate) -> Nothing = branch_if(!state.scc, state, it);
    Sopp 5 s_cbranch_scc1 Branch (I32 @ Immediate) -> Nothing = branch_if(state.scc, state, it);
    Sopp 6 s_cbranch_vccz Branch (I32 @ Immediate) -> Nothing = branch_if(state.vcc() == 0, state, it);
    Sopp 7 s_cbranch_vccnz Branch (I32 @ Immediate) -> Nothing = branch_if(state.vcc() != 0, state, it);
    Sopp 8 s_cbranch_execz Branch (I32 @ Immediate) -> Nothing = branch_if(state.exec() == 0, state, it);
    Sopp 9 s_cbranch_execnz Branch (I32 @ Immediate) -> Nothing = branch_if(state.exec() != 0, state, it);
    Sopp 10 s_barrier Barrier () -> Nothing = state.status = Status::AtBarrier;
    Sopp 12 s_waitcnt Wait (Counters @ Immediate) -> Nothing = ();
    Sopp 13 s_sethalt Control (B32 @ Immediate) -> Nothing = if it.immediate & 1 == 1 { Err(Cause::Trap)? };
    Sopp 14 s_sleep Control (B32 @ Immediate) -> Nothing = ();
    Sopp 15 s_setprio Control (B32 @ Immediate) -> Nothing = ();
    Sopp 16 s_sendmsg Control (B32 @ Immediate) -> Nothing = ();
    Sopp 17 s_sendmsghalt Control (B32 @ Immediate) -> Nothing = Err(Cause::Trap)?;
    Sopp 18 s_trap Control (B32 @ Immediate) -> Nothing = Err(Cause::Trap)?;
    Sopp 19 s_icache_inv Control () -> Nothing = ();
    Sopp 20 s_incperflevel Control (B32 @ Immediate) -> Nothing = ();
    Sopp 21 s_decperflevel Control (B32 @ Immediate) -> Nothing = ();
    Sopp 22 s_ttracedata Control () -> Nothing = ();
};
