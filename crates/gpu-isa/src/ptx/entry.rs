//! A module's code, and each kernel's way into it.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::execute::Warp;
use super::op::{Op, Row, Span};
use crate::family::{Parameters, Program, Wavefront};
use crate::launch::{Argument, Grid, LaunchError};
use crate::listing::Listing;
use crate::module::{Isa, Kernel, Resources};

/// The most shared memory that any chip gives a block.
pub(super) const MAX_SHARED_BYTES: u32 = 228 << 10;
const SHARED_ALIGNMENT: u64 = 128;
/// Registers that hold no value of the program's, such as the stack pointer.
const RESERVED_REGISTERS: u32 = 2;

/// The indices of the words that follow a launch's parameters.
pub(super) struct Header;

impl Header {
    pub(super) const GROUP_SIZE: usize = 0;
    pub(super) const GROUPS: usize = 3;
    /// `%envreg0` to `%envreg6`: the halves of OpenCL's three global offsets, then the count of dimensions.
    pub(super) const ENVIRONMENT: usize = 6;
    pub(super) const DYNAMIC_SHARED: usize = 13;
    pub(super) const TOTAL_SHARED: usize = 14;
}

/// A function that the driver provides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Service {
    Print,
    AssertFail,
    Allocate,
    Free,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Function {
    pub(super) name: String,
    pub(super) is_kernel: bool,
    /// Its first op, if it has a body.
    pub(super) start: Option<u32>,
    /// Its last op.
    pub(super) end: u32,
    pub(super) service: Option<Service>,
    pub(super) parameters: Vec<Span>,
    pub(super) returns: Vec<Span>,
    pub(super) frame_bytes: u32,
    pub(super) frame_alignment: u32,
    pub(super) rows: u32,
    pub(super) registers: u32,
    /// Its `.maxnreg`.
    pub(super) register_limit: Option<u32>,
    pub(super) callees: BTreeSet<usize>,
    pub(super) calls_indirectly: bool,
    pub(super) address_taken: bool,
    /// The shared variables that it names.
    pub(super) shared: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SharedVariable {
    /// An `extern` array has none: it lies after the others.
    pub(super) size: Option<u32>,
    pub(super) alignment: u32,
}

#[derive(Debug, Default)]
pub(super) struct Code {
    pub(super) text: String,
    pub(super) ops: Vec<Op>,
    pub(super) constants: Vec<Row>,
    pub(super) functions: Vec<Function>,
    pub(super) shared: Vec<SharedVariable>,
    pub(super) listing: OnceLock<Listing>,
}

impl Code {
    /// The functions that a kernel can run, itself included.
    pub(super) fn reachable(&self, kernel: usize) -> impl Iterator<Item = &Function> + Clone {
        let (mut found, mut pending, mut indirect) = (BTreeSet::new(), vec![kernel], false);
        while let Some(index) = pending.pop() {
            let function = &self.functions[index];
            if found.insert(index) {
                pending.extend(&function.callees);
            }
            if function.calls_indirectly && !std::mem::replace(&mut indirect, true) {
                pending
                    .extend((0..self.functions.len()).filter(|&other| self.functions[other].address_taken));
            }
        }
        Vec::from_iter(found).into_iter().map(|index| &self.functions[index])
    }

    /// An op's text and line, for messages.
    pub(super) fn describe(&self, op: &Op) -> String {
        let (before, rest) = self.text.split_at(op.position as usize);
        let words: Vec<&str> = rest.split(';').next().unwrap_or("").split_whitespace().take(40).collect();
        format!("{} (PTX line {})", words.join(" "), before.matches('\n').count() + 1)
    }
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) code: Arc<Code>,
    pub(super) function: usize,
    /// The offset of each of the module's shared variables.
    pub(super) shared: Vec<u32>,
    static_shared: u32,
    /// Where the [`Header`] lies among the parameters.
    pub(super) header: u32,
    /// A thread's stack, if no function recurses.
    pub(super) stack_bytes: u32,
}

pub(super) fn kernel(code: &Arc<Code>, index: usize) -> Kernel {
    let (function, reachable) = (&code.functions[index], code.reachable(index));
    let used: BTreeSet<usize> =
        reachable.clone().flat_map(|function| function.shared.iter().copied()).collect();
    let (mut shared, mut end) = (vec![0; code.shared.len()], 0u32);
    let (fixed, dynamic): (Vec<usize>, _) =
        used.iter().partition(|&&variable| code.shared[variable].size.is_some());
    for &variable in &fixed {
        let SharedVariable { size, alignment } = code.shared[variable];
        shared[variable] = end.next_multiple_of(alignment);
        end = (shared[variable] + size.unwrap_or(0)).min(u32::MAX / 2);
    }
    let alignment = dynamic.iter().map(|&variable| code.shared[variable].alignment.max(16)).max();
    let static_shared = end.next_multiple_of(alignment.unwrap_or(1));
    dynamic.iter().for_each(|&variable| shared[variable] = static_shared);

    let estimate =
        reachable.clone().map(|function| function.registers).max().unwrap_or(0) + RESERVED_REGISTERS;
    let stack_bytes = reachable.fold(0u32, |sum, function| sum.saturating_add(function.frame_bytes));
    let header = function.parameters.last().map_or(0, |span| span.offset + span.size).next_multiple_of(4);
    Kernel {
        name: function.name.as_str().into(),
        isa: Isa::Ptx,
        resources: Resources {
            vector_registers: estimate.min(function.register_limit.unwrap_or(u32::MAX)).max(1),
            scalar_registers: 0,
            local_bytes: static_shared,
            scratch_bytes: stack_bytes,
        },
        program: Arc::new(Entry {
            code: code.clone(),
            function: index,
            shared,
            static_shared,
            header,
            stack_bytes,
        }),
    }
}

impl Program for Entry {
    fn lay_out(&self, grid: &Grid, arguments: &[Argument]) -> Result<Parameters, LaunchError> {
        let spans = &self.code.functions[self.function].parameters;
        let misfit = LaunchError::Arguments { expected: self.header };
        let dynamic = match arguments.get(spans.len()..) {
            Some([]) => 0,
            Some(&[Argument::Local(bytes)]) => bytes.min(u32::MAX.into()),
            _ => return Err(misfit),
        };
        let mut shared = u64::from(self.static_shared) + dynamic;
        let mut bytes = vec![0; self.header as usize];
        for (span, argument) in spans.iter().zip(arguments) {
            let value = match argument {
                Argument::Buffer(address) => &address.to_le_bytes()[..],
                Argument::Value { bytes, .. } => bytes,
                Argument::Local(size) => {
                    let offset = shared.next_multiple_of(SHARED_ALIGNMENT);
                    shared = offset + size.min(&u32::MAX.into());
                    &offset.to_le_bytes()
                }
            };
            if value.len() != span.size as usize {
                return Err(misfit);
            }
            bytes[span.offset as usize..][..value.len()].copy_from_slice(value);
        }
        if shared > MAX_SHARED_BYTES.into() {
            return Err(LaunchError::LocalMemory { wanted: shared, limit: MAX_SHARED_BYTES });
        }
        let offsets = grid.offset.into_iter().flat_map(|offset| [offset as u32, (offset >> 32) as u32]);
        let header = grid.group_size.into_iter().chain(grid.groups).chain(offsets);
        bytes.extend(
            header.chain([grid.dimensions, dynamic as u32, shared as u32]).flat_map(u32::to_le_bytes),
        );
        Ok(Parameters { bytes, local_bytes: shared.next_multiple_of(SHARED_ALIGNMENT) as u32 })
    }

    fn wavefront(self: Arc<Self>, parameters: u64, number: u64) -> Box<dyn Wavefront> {
        Box::new(Warp::new(self, parameters, number))
    }

    fn listing(&self) -> &Listing {
        self.code.listing.get_or_init(|| super::outline::listing(&self.code.ops))
    }

    fn parameter_sizes(&self) -> Vec<u32> {
        self.code.functions[self.function].parameters.iter().map(|span| span.size).collect()
    }
}
