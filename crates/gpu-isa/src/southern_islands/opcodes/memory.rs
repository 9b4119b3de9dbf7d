//! SMRD, DS, MUBUF and MTBUF: loads, stores and atomics.

use super::super::data_share::Shape::{One, Two, TwoFar};
use super::super::data_share::{self as local, extend_sign};
use super::super::opcode::{Format, Opcode, Type};
use super::super::{buffer, scalar_unit};
use crate::activity::{Operation, Rate};
use crate::atomic::Atomic;

pub(super) const TABLES: &[&[Opcode]] =
    &[SCALAR, LOCAL, LOCAL_ATOMICS, LOCAL_ATOMICS_WITHIN, BUFFER, BUFFER_ATOMICS];

const SCALAR: &[Opcode] = opcodes! { |state, it, around|
    Smrd 0 s_load_dword ScalarLoad (B64, B32) -> B32 = scalar_unit::load(state, it, around)?;
    Smrd 1 s_load_dwordx2 ScalarLoad (B64, B32) -> B64 = scalar_unit::load(state, it, around)?;
    Smrd 2 s_load_dwordx4 ScalarLoad (B64, B32) -> B128 = scalar_unit::load(state, it, around)?;
    Smrd 3 s_load_dwordx8 ScalarLoad (B64, B32) -> B256 = scalar_unit::load(state, it, around)?;
    Smrd 4 s_load_dwordx16 ScalarLoad (B64, B32) -> B512 = scalar_unit::load(state, it, around)?;
    Smrd 8 s_buffer_load_dword ScalarLoad (B128, B32) -> B32 = scalar_unit::load(state, it, around)?;
    Smrd 9 s_buffer_load_dwordx2 ScalarLoad (B128, B32) -> B64 = scalar_unit::load(state, it, around)?;
    Smrd 10 s_buffer_load_dwordx4 ScalarLoad (B128, B32) -> B128 = scalar_unit::load(state, it, around)?;
    Smrd 11 s_buffer_load_dwordx8 ScalarLoad (B128, B32) -> B256 = scalar_unit::load(state, it, around)?;
    Smrd 12 s_buffer_load_dwordx16 ScalarLoad (B128, B32) -> B512 = scalar_unit::load(state, it, around)?;
    Smrd 30 s_memtime ScalarControl () -> B64 = state.set_pair(it.result.register(), state.executed);
    Smrd 31 s_dcache_inv ScalarControl () -> Nothing = ();
};

const LOCAL: &[Opcode] = opcodes! { |state, it, around|
    Ds 13 ds_write_b32 LocalStore (B32, B32) -> Nothing = local::write(state, it, around, One(4))?;
    Ds 14 ds_write2_b32 LocalStore (B32, B32, B32) -> Nothing = local::write(state, it, around, Two(4))?;
    Ds 15 ds_write2st64_b32 LocalStore (B32, B32, B32) -> Nothing = local::write(state, it, around, TwoFar(4))?;
    Ds 30 ds_write_b8 LocalStore (B32, B32) -> Nothing = local::write(state, it, around, One(1))?;
    Ds 31 ds_write_b16 LocalStore (B32, B32) -> Nothing = local::write(state, it, around, One(2))?;
    Ds 45 ds_wrxchg_rtn_b32 LocalAtomic (B32, B32) -> B32 = local::atomic(state, it, around, Atomic::Swap, One(4))?;
    Ds 46 ds_wrxchg2_rtn_b32 LocalAtomic (B32, B32, B32) -> B64 = local::atomic(state, it, around, Atomic::Swap, Two(4))?;
    Ds 47 ds_wrxchg2st64_rtn_b32 LocalAtomic (B32, B32, B32) -> B64 = local::atomic(state, it, around, Atomic::Swap, TwoFar(4))?;
    Ds 53 ds_swizzle_b32 Shuffle (B32) -> B32 = local::swizzle(state, it);
    Ds 54 ds_read_b32 LocalLoad (B32) -> B32 = local::read(state, it, around, One(4))?;
    Ds 55 ds_read2_b32 LocalLoad (B32) -> B64 = local::read(state, it, around, Two(4))?;
    Ds 56 ds_read2st64_b32 LocalLoad (B32) -> B64 = local::read(state, it, around, TwoFar(4))?;
    Ds 57 ds_read_i8 LocalLoad (B32) -> B32 = { local::read(state, it, around, One(1))?; extend_sign(state, it.result, 1) };
    Ds 58 ds_read_u8 LocalLoad (B32) -> B32 = local::read(state, it, around, One(1))?;
    Ds 59 ds_read_i16 LocalLoad (B32) -> B32 = { local::read(state, it, around, One(2))?; extend_sign(state, it.result, 2) };
    Ds 60 ds_read_u16 LocalLoad (B32) -> B32 = local::read(state, it, around, One(2))?;
    Ds 61 ds_consume LocalAtomic () -> B32 = local::count_lanes(state, it, around, Atomic::Subtract)?;
    Ds 62 ds_append LocalAtomic () -> B32 = local::count_lanes(state, it, around, Atomic::Add)?;
    Ds 77 ds_write_b64 LocalStore (B32, B64) -> Nothing = local::write(state, it, around, One(8))?;
    Ds 78 ds_write2_b64 LocalStore (B32, B64, B64) -> Nothing = local::write(state, it, around, Two(8))?;
    Ds 79 ds_write2st64_b64 LocalStore (B32, B64, B64) -> Nothing = local::write(state, it, around, TwoFar(8))?;
    Ds 109 ds_wrxchg_rtn_b64 LocalAtomic (B32, B64) -> B64 = local::atomic(state, it, around, Atomic::Swap, One(8))?;
    Ds 110 ds_wrxchg2_rtn_b64 LocalAtomic (B32, B64, B64) -> B128 = local::atomic(state, it, around, Atomic::Swap, Two(8))?;
    Ds 111 ds_wrxchg2st64_rtn_b64 LocalAtomic (B32, B64, B64) -> B128 = local::atomic(state, it, around, Atomic::Swap, TwoFar(8))?;
    Ds 118 ds_read_b64 LocalLoad (B32) -> B64 = local::read(state, it, around, One(8))?;
    Ds 119 ds_read2_b64 LocalLoad (B32) -> B128 = local::read(state, it, around, Two(8))?;
    Ds 120 ds_read2st64_b64 LocalLoad (B32) -> B128 = local::read(state, it, around, TwoFar(8))?;
};

/// Each row makes four opcodes: of 32 and 64 bits, with and without a result. Its brackets hold the data of each size.
macro_rules! local_atomics {
    ($($number:literal $name:literal $letter:literal $atomic:ident [$($narrow:ident)*] [$($wide:ident)*];)*) => {
        &[$(
            local_atomics!(@ $number, concat!($name, "_", $letter, 32), $atomic, 4, (B32 $(, $narrow)*) -> Nothing),
            local_atomics!(@ $number + 32, concat!($name, "_rtn_", $letter, 32), $atomic, 4, (B32 $(, $narrow)*) -> B32),
            local_atomics!(@ $number + 64, concat!($name, "_", $letter, 64), $atomic, 8, (B32 $(, $wide)*) -> Nothing),
            local_atomics!(@ $number + 96, concat!($name, "_rtn_", $letter, 64), $atomic, 8, (B32 $(, $wide)*) -> B64),
        )*]
    };
    (@ $number:expr, $name:expr, $atomic:ident, $size:literal, $sources:tt -> $result:ident) => {
        opcode!(Ds, $number, $name, LocalAtomic, Full, $sources -> $result,
            |state, it, around| local::atomic(state, it, around, Atomic::$atomic, One($size))?)
    };
}

const LOCAL_ATOMICS: &[Opcode] = local_atomics! {
    0 "ds_add" "u" Add [B32] [B64];
    1 "ds_sub" "u" Subtract [B32] [B64];
    2 "ds_rsub" "u" SubtractFrom [B32] [B64];
    3 "ds_inc" "u" Increment [B32] [B64];
    4 "ds_dec" "u" Decrement [B32] [B64];
    5 "ds_min" "i" SignedMin [B32] [B64];
    6 "ds_max" "i" SignedMax [B32] [B64];
    7 "ds_min" "u" UnsignedMin [B32] [B64];
    8 "ds_max" "u" UnsignedMax [B32] [B64];
    9 "ds_and" "b" And [B32] [B64];
    10 "ds_or" "b" Or [B32] [B64];
    11 "ds_xor" "b" Xor [B32] [B64];
    12 "ds_mskor" "b" MaskOr [B32 B32] [B64 B64];
    16 "ds_cmpst" "b" CompareSwap [B32 B32] [B64 B64];
    17 "ds_cmpst" "f" FloatCompareSwap [B32 B32] [B64 B64];
    18 "ds_min" "f" FloatMin [B32] [B64];
    19 "ds_max" "f" FloatMax [B32] [B64];
};

/// Each row makes a 32-bit and a 64-bit opcode.
macro_rules! local_atomics_within {
    ($($number:literal $name:literal $atomic:ident;)*) => {
        &[$(
            opcode!(Ds, $number, concat!($name, 32), LocalAtomic, Full, (B32) -> Nothing,
                |state, it, around| local::atomic_within(state, it, around, Atomic::$atomic, 4)?),
            opcode!(Ds, $number + 64, concat!($name, 64), LocalAtomic, Full, (B32) -> Nothing,
                |state, it, around| local::atomic_within(state, it, around, Atomic::$atomic, 8)?),
        )*]
    };
}

const LOCAL_ATOMICS_WITHIN: &[Opcode] = local_atomics_within! {
    128 "ds_add_src2_u" Add;
    129 "ds_sub_src2_u" Subtract;
    130 "ds_rsub_src2_u" SubtractFrom;
    131 "ds_inc_src2_u" Increment;
    132 "ds_dec_src2_u" Decrement;
    133 "ds_min_src2_i" SignedMin;
    134 "ds_max_src2_i" SignedMax;
    135 "ds_min_src2_u" UnsignedMin;
    136 "ds_max_src2_u" UnsignedMax;
    137 "ds_and_src2_b" And;
    138 "ds_or_src2_b" Or;
    139 "ds_xor_src2_b" Xor;
    141 "ds_write_src2_b" Swap;
    146 "ds_min_src2_f" FloatMin;
    147 "ds_max_src2_f" FloatMax;
};

/// The rows show only the data. Every access also has an address, a resource and an offset.
const BUFFER: &[Opcode] = opcodes! { |state, it, around|
    Mubuf 0 buffer_load_format_x GlobalLoad () -> B32 = buffer::load_formatted(state, it, around)?;
    Mubuf 1 buffer_load_format_xy GlobalLoad () -> B64 = buffer::load_formatted(state, it, around)?;
    Mubuf 2 buffer_load_format_xyz GlobalLoad () -> B96 = buffer::load_formatted(state, it, around)?;
    Mubuf 3 buffer_load_format_xyzw GlobalLoad () -> B128 = buffer::load_formatted(state, it, around)?;
    Mubuf 4 buffer_store_format_x GlobalStore (B32) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mubuf 5 buffer_store_format_xy GlobalStore (B64) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mubuf 6 buffer_store_format_xyz GlobalStore (B96) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mubuf 7 buffer_store_format_xyzw GlobalStore (B128) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mubuf 8 buffer_load_ubyte GlobalLoad () -> B32 = buffer::load(state, it, around, 1)?;
    Mubuf 9 buffer_load_sbyte GlobalLoad () -> B32 = { buffer::load(state, it, around, 1)?; extend_sign(state, it.result, 1) };
    Mubuf 10 buffer_load_ushort GlobalLoad () -> B32 = buffer::load(state, it, around, 2)?;
    Mubuf 11 buffer_load_sshort GlobalLoad () -> B32 = { buffer::load(state, it, around, 2)?; extend_sign(state, it.result, 2) };
    Mubuf 12 buffer_load_dword GlobalLoad () -> B32 = buffer::load(state, it, around, 4)?;
    Mubuf 13 buffer_load_dwordx2 GlobalLoad () -> B64 = buffer::load(state, it, around, 8)?;
    Mubuf 14 buffer_load_dwordx4 GlobalLoad () -> B128 = buffer::load(state, it, around, 16)?;
    Mubuf 15 buffer_load_dwordx3 GlobalLoad () -> B96 = buffer::load(state, it, around, 12)?;
    Mubuf 24 buffer_store_byte GlobalStore (B32) -> Nothing = buffer::store(state, it, around, 1)?;
    Mubuf 26 buffer_store_short GlobalStore (B32) -> Nothing = buffer::store(state, it, around, 2)?;
    Mubuf 28 buffer_store_dword GlobalStore (B32) -> Nothing = buffer::store(state, it, around, 4)?;
    Mubuf 29 buffer_store_dwordx2 GlobalStore (B64) -> Nothing = buffer::store(state, it, around, 8)?;
    Mubuf 30 buffer_store_dwordx4 GlobalStore (B128) -> Nothing = buffer::store(state, it, around, 16)?;
    Mubuf 31 buffer_store_dwordx3 GlobalStore (B96) -> Nothing = buffer::store(state, it, around, 12)?;
    Mubuf 112 buffer_wbinvl1_sc Invalidate () -> Nothing = ();
    Mubuf 113 buffer_wbinvl1 Invalidate () -> Nothing = ();
    Mtbuf 0 tbuffer_load_format_x GlobalLoad () -> B32 = buffer::load_formatted(state, it, around)?;
    Mtbuf 1 tbuffer_load_format_xy GlobalLoad () -> B64 = buffer::load_formatted(state, it, around)?;
    Mtbuf 2 tbuffer_load_format_xyz GlobalLoad () -> B96 = buffer::load_formatted(state, it, around)?;
    Mtbuf 3 tbuffer_load_format_xyzw GlobalLoad () -> B128 = buffer::load_formatted(state, it, around)?;
    Mtbuf 4 tbuffer_store_format_x GlobalStore (B32) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mtbuf 5 tbuffer_store_format_xy GlobalStore (B64) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mtbuf 6 tbuffer_store_format_xyz GlobalStore (B96) -> Nothing = buffer::store_formatted(state, it, around)?;
    Mtbuf 7 tbuffer_store_format_xyzw GlobalStore (B128) -> Nothing = buffer::store_formatted(state, it, around)?;
};

/// Each row makes a 32-bit and a 64-bit opcode, with the data of each.
macro_rules! buffer_atomics {
    ($($number:literal $name:ident $atomic:ident $narrow:ident $wide:ident;)*) => {
        &[$(
            opcode!(Mubuf, $number, stringify!($name), GlobalAtomic, Full, ($narrow) -> B32,
                |state, it, around| buffer::atomic(state, it, around, Atomic::$atomic)?),
            opcode!(Mubuf, $number + 32, concat!(stringify!($name), "_x2"), GlobalAtomic, Full, ($wide) -> B64,
                |state, it, around| buffer::atomic(state, it, around, Atomic::$atomic)?),
        )*]
    };
}

const BUFFER_ATOMICS: &[Opcode] = buffer_atomics! {
    48 buffer_atomic_swap Swap B32 B64;
    49 buffer_atomic_cmpswap CompareSwap B64 B128;
    50 buffer_atomic_add Add B32 B64;
    51 buffer_atomic_sub Subtract B32 B64;
    52 buffer_atomic_rsub SubtractFrom B32 B64;
    53 buffer_atomic_smin SignedMin B32 B64;
    54 buffer_atomic_umin UnsignedMin B32 B64;
    55 buffer_atomic_smax SignedMax B32 B64;
    56 buffer_atomic_umax UnsignedMax B32 B64;
    57 buffer_atomic_and And B32 B64;
    58 buffer_atomic_or Or B32 B64;
    59 buffer_atomic_xor Xor B32 B64;
    60 buffer_atomic_inc Increment B32 B64;
    61 buffer_atomic_dec Decrement B32 B64;
    62 buffer_atomic_fcmpswap FloatCompareSwap B64 B128;
    63 buffer_atomic_fmin FloatMin B32 B64;
    64 buffer_atomic_fmax FloatMax B32 B64;
};
