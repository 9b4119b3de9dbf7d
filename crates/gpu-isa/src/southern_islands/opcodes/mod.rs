//! The opcode tables. A row gives a number, a name, the operands and the meaning.
//!
//! A source that is not in the next source field says after `@` where it is.

/// A source's [`Origin`](super::opcode::Origin).
macro_rules! origin {
    () => {
        $crate::southern_islands::opcode::Origin::Field
    };
    ($origin:ident) => {
        $crate::southern_islands::opcode::Origin::$origin
    };
}

/// One opcode with a hand-written meaning, which sees the wavefront's state under the names that it chooses.
macro_rules! opcode {
    ($format:ident, $number:expr, $name:expr, $operation:ident, $rate:ident,
     ($($source:ident $(@ $origin:ident)?),*) -> $result:ident,
     |$state:ident, $instruction:ident, $around:ident| $meaning:expr) => {
        Opcode {
            format: Format::$format,
            number: $number,
            name: $name,
            operation: Operation::$operation,
            rate: Rate::$rate,
            sources: &[$((Type::$source, origin!($($origin)?))),*],
            result: Type::$result,
            flags: false,
            #[allow(unused_variables)]
            execute: |$state, $instruction, $around| {
                let () = $meaning;
                Ok(())
            },
        }
    };
}

/// A table of such opcodes.
macro_rules! opcodes {
    (|$state:ident, $instruction:ident, $around:ident|
     $($format:ident $number:literal $name:ident $operation:ident $sources:tt -> $result:ident = $meaning:expr;)*) => {
        &[$(opcode!($format, $number, stringify!($name), $operation, Full, $sources -> $result,
            |$state, $instruction, $around| $meaning)),*]
    };
}

mod compare;
mod memory;
mod scalar;
mod vector;

use std::sync::LazyLock;

use super::opcode::{Format, Opcode, Type};
use crate::activity::{Operation, Rate};
use crate::fault::Cause;

/// Stands for every word that is no instruction.
pub(super) static UNKNOWN: Opcode = opcode!(Sopp, 0, "", Control, Full, () -> Nothing, |state, instruction, around| Err(Cause::UnknownInstruction)?);

pub(super) fn all() -> impl Iterator<Item = &'static Opcode> {
    [scalar::TABLES, vector::TABLES, compare::TABLES, memory::TABLES].into_iter().flatten().copied().flatten()
}

pub(super) fn find(format: Format, number: u32) -> Option<&'static Opcode> {
    const NUMBERS: usize = 512;
    const FORMATS: usize = Format::Mtbuf as usize + 1;
    static INDEX: LazyLock<Vec<Option<&Opcode>>> = LazyLock::new(|| {
        let mut index = vec![None; FORMATS * NUMBERS];
        all().for_each(|opcode| {
            index[opcode.format as usize * NUMBERS + usize::from(opcode.number)] = Some(opcode)
        });
        index
    });
    INDEX[format as usize * NUMBERS + number as usize]
}
