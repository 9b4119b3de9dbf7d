//! What the handlers in `alu` compute. Each is a type, so that it is inlined into them.

use crate::flags::Flags;
use crate::integer::{arithmetic, shifts};
use crate::registers::{mask, signed};

pub(super) trait Operation {
    /// Whether the result is kept, and not only the flags.
    const WRITES: bool;

    /// Bits of the operands above `size` are ignored, and those of the result mean nothing.
    fn apply(a: u64, b: u64, size: u8, flags: &mut Flags) -> u64;
}

macro_rules! operations {
    ($($name:ident, $writes:literal: |$a:pat_param, $b:pat_param, $size:pat_param, $flags:pat_param| $body:expr;)+) => {$(
        pub(super) struct $name;

        impl Operation for $name {
            const WRITES: bool = $writes;

            #[inline(always)]
            fn apply($a: u64, $b: u64, $size: u8, $flags: &mut Flags) -> u64 {
                $body
            }
        }
    )+};
}

operations! {
    Add, true: |a, b, size, flags| take(arithmetic::add(a, b, size), flags);
    Subtract, true: |a, b, size, flags| take(arithmetic::subtract(a, b, size), flags);
    Compare, false: |a, b, size, flags| take(arithmetic::subtract(a, b, size), flags);
    And, true: |a, b, size, flags| take(arithmetic::logic(a & b, size), flags);
    Test, false: |a, b, size, flags| take(arithmetic::logic(a & b, size), flags);
    Or, true: |a, b, size, flags| take(arithmetic::logic(a | b, size), flags);
    Xor, true: |a, b, size, flags| take(arithmetic::logic(a ^ b, size), flags);
    AndNot, true: |a, b, size, flags| take(arithmetic::logic(!a & b, size), flags);
    Increment, true: |a, _, size, flags| take(arithmetic::keep(flags.carry, arithmetic::add(a, 1, size)), flags);
    Decrement, true: |a, _, size, flags| {
        take(arithmetic::keep(flags.carry, arithmetic::subtract(a, 1, size)), flags)
    };
    AddWithCarry, true: |a, b, size, flags| take(arithmetic::add_with_carry(a, b, flags.carry, size), flags);
    SubtractWithBorrow, true: |a, b, size, flags| {
        take(arithmetic::subtract_with_borrow(a, b, flags.carry, size), flags)
    };
    AddThroughCarry, true: |a, b, size, flags| add_through(a, b, size, &mut flags.carry);
    AddThroughOverflow, true: |a, b, size, flags| add_through(a, b, size, &mut flags.overflow);
    Multiply, true: |a, b, size, flags| multiply(a, b, size, flags);
    ShiftLeft, true: |a, b, size, flags| shift(shifts::left, a, b, size, flags);
    ShiftRight, true: |a, b, size, flags| shift(shifts::right, a, b, size, flags);
    ShiftRightSigned, true: |a, b, size, flags| shift(shifts::right_signed, a, b, size, flags);
    RotateLeft, true: |a, b, size, flags| shift(shifts::rotate_left, a, b, size, flags);
    RotateRight, true: |a, b, size, flags| shift(shifts::rotate_right, a, b, size, flags);
    TestBit, false: |a, b, size, flags| {
        flags.carry = a >> (b % (8 * u64::from(size))) & 1 != 0;
        a
    };
    SwapBytes, true: |a, _, size, _| a.swap_bytes() >> (64 - 8 * size);
}

#[inline(always)]
fn take((result, new): (u64, Flags), flags: &mut Flags) -> u64 {
    *flags = new;
    result
}

#[inline(always)]
fn add_through(a: u64, b: u64, size: u8, flag: &mut bool) -> u64 {
    let (sum, flags) = arithmetic::add_with_carry(a, b, *flag, size);
    *flag = flags.carry;
    sum
}

#[inline(always)]
fn multiply(a: u64, b: u64, size: u8, flags: &mut Flags) -> u64 {
    let (product, overflow) = signed(a, size).overflowing_mul(signed(b, size));
    flags.carry = overflow || product != signed(product as u64, size);
    flags.overflow = flags.carry;
    product as u64
}

#[inline(always)]
fn shift(
    shift: impl Fn(u64, u32, u8, &mut Flags) -> u64,
    a: u64,
    b: u64,
    size: u8,
    flags: &mut Flags,
) -> u64 {
    match b as u32 % if size == 8 { 64 } else { 32 } {
        0 => a,
        count => shift(a & mask(size), count, size, flags),
    }
}
