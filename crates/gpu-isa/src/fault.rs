//! Why a kernel cannot go on.

use std::fmt;

use thiserror::Error;

use crate::access::{AccessKind, Space};

/// A kernel did something that stops the run.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub struct Fault {
    /// The kernel's name.
    pub kernel: String,
    /// The global id of the work-item at fault, or of the first in its wavefront.
    pub item: [u64; 3],
    /// The instruction, disassembled.
    pub instruction: String,
    /// What went wrong.
    pub cause: Cause,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Fault { kernel, item: [x, y, z], instruction, cause } = self;
        match cause {
            Cause::Trace => out.write_str(instruction),
            _ => write!(out, "kernel `{kernel}`, work-item ({x}, {y}, {z}): {cause}, at `{instruction}`"),
        }
    }
}

/// What a kernel did wrong.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub enum Cause {
    /// It touched memory that is not there.
    #[error("{} {address:#x} is outside {}", kind_text(*kind), space_text(*space))]
    Outside {
        /// Where it looked.
        space: Space,
        /// What it tried.
        kind: AccessKind,
        /// The first address that it missed.
        address: u64,
    },
    /// Some wavefronts wait at a barrier, and the others have ended.
    #[error("a barrier cannot complete, because {ended} of the work-group's wavefronts ended without it")]
    Barrier {
        /// How many have ended.
        ended: usize,
    },
    /// It reached something that is no compute instruction.
    #[error("the instruction is unknown")]
    UnknownInstruction,
    /// It jumped to this address, outside its code.
    #[error("there is no code at {0:#x}")]
    NoCode(u64),
    /// It named a register that it has not been given.
    #[error("a register is beyond those that the kernel asked for")]
    Register,
    /// Its control flow pushed and popped lane masks out of step.
    #[error("the stack of lane masks is empty or full")]
    MaskStack,
    /// It trapped, or halted to wait for a debugger.
    #[error("the kernel trapped or halted")]
    Trap,
    /// An `assert` was false. The fault's instruction is its text.
    #[error("an assertion failed")]
    Assertion,
    /// Its calls nest too deep.
    #[error("the stack overflowed")]
    Stack,
    /// All of a work-group's wavefronts wait, at barriers that need more of them.
    #[error("no barrier can complete, for each lacks work-items that wait at another or have ended")]
    Deadlock,
    /// Its trace has a bad line. The fault's instruction says where, and why.
    #[error("its trace cannot be read")]
    Trace,
}

fn kind_text(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "a load from",
        AccessKind::Store => "a store to",
        AccessKind::Atomic => "an atomic on",
    }
}

fn space_text(space: Space) -> &'static str {
    match space {
        Space::Global | Space::Scalar => "every buffer",
        Space::Scratch => "its private memory",
        Space::Local => "its local memory",
    }
}

/// A fault as a wavefront knows it. The work-group adds the names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trap {
    pub(crate) lane: usize,
    pub(crate) cause: Cause,
}

impl From<Cause> for Trap {
    fn from(cause: Cause) -> Trap {
        Trap { lane: 0, cause }
    }
}
