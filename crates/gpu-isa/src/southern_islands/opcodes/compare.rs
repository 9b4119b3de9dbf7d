//! VOPC: comparisons. The `v_cmps` opcodes differ only in raising exceptions, which are not modelled.

use super::super::opcode::{Format, Opcode, Type};
use super::super::vector_unit::{classify, compare};
use crate::activity::{Operation, Rate};

/// One opcode for each condition, numbered from `first` up.
macro_rules! comparisons {
    ($first:literal $prefix:ident float $($rest:tt)*) => {
        comparisons!($first $prefix [0 f 1 lt 2 eq 3 le 4 gt 5 lg 6 ge 7 o 8 u 9 nge 10 nlg 11 ngt 12 nle 13 neq 14 nlt 15 tru] $($rest)*)
    };
    ($first:literal $prefix:ident integer $($rest:tt)*) => {
        comparisons!($first $prefix [0 f 1 lt 2 eq 3 le 4 gt 5 ne 6 ge 7 t] $($rest)*)
    };
    ($first:literal $prefix:ident [$($number:literal $condition:ident)*] $lane:ident $kind:ident $operation:ident $rate:ident) => {
        &[$(opcode!(Vopc, $first + $number,
            concat!(stringify!($prefix), "_", stringify!($condition), "_", stringify!($lane)), $operation, $rate,
            ($kind, $kind) -> Mask, |state, it, around| compare::<$lane>(state, it))),*]
    };
}

pub(super) const TABLES: &[&[Opcode]] = &[
    comparisons!(0x00 v_cmp float f32 F32 FloatAdd Full),
    comparisons!(0x10 v_cmpx float f32 F32 FloatAdd Full),
    comparisons!(0x20 v_cmp float f64 F64 DoubleAdd Double),
    comparisons!(0x30 v_cmpx float f64 F64 DoubleAdd Double),
    comparisons!(0x40 v_cmps float f32 F32 FloatAdd Full),
    comparisons!(0x50 v_cmpsx float f32 F32 FloatAdd Full),
    comparisons!(0x60 v_cmps float f64 F64 DoubleAdd Double),
    comparisons!(0x70 v_cmpsx float f64 F64 DoubleAdd Double),
    comparisons!(0x80 v_cmp integer i32 I32 IntegerAdd Full),
    comparisons!(0x90 v_cmpx integer i32 I32 IntegerAdd Full),
    comparisons!(0xa0 v_cmp integer i64 I64 IntegerAdd Double),
    comparisons!(0xb0 v_cmpx integer i64 I64 IntegerAdd Double),
    comparisons!(0xc0 v_cmp integer u32 B32 IntegerAdd Full),
    comparisons!(0xd0 v_cmpx integer u32 B32 IntegerAdd Full),
    comparisons!(0xe0 v_cmp integer u64 B64 IntegerAdd Double),
    comparisons!(0xf0 v_cmpx integer u64 B64 IntegerAdd Double),
    &[
        opcode!(Vopc, 0x88, "v_cmp_class_f32", FloatAdd, Full, (F32, B32) -> Mask, |state, it, around| classify::<f32>(state, it)),
        opcode!(Vopc, 0x98, "v_cmpx_class_f32", FloatAdd, Full, (F32, B32) -> Mask, |state, it, around| classify::<f32>(state, it)),
        opcode!(Vopc, 0xa8, "v_cmp_class_f64", DoubleAdd, Double, (F64, B32) -> Mask, |state, it, around| classify::<f64>(state, it)),
        opcode!(Vopc, 0xb8, "v_cmpx_class_f64", DoubleAdd, Double, (F64, B32) -> Mask, |state, it, around| classify::<f64>(state, it)),
    ],
];
