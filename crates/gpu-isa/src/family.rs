//! What an instruction set provides. Everything else is shared.

use std::fmt::Debug;
use std::sync::Arc;

use crate::access::Access;
use crate::activity::{Counts, Dependences, Next};
use crate::fault::Trap;
use crate::launch::{Argument, Grid, LaunchError};
use crate::listing::{Listing, UNLISTED};
use crate::memory::DeviceMemory;
use crate::ptx::Arrival;
use crate::work_group::{Executed, Status, Whereabouts};

/// A kernel's code, with its calling convention.
pub(crate) trait Program: Debug + Send + Sync {
    /// Lays the arguments out as the kernel expects them.
    fn lay_out(&self, grid: &Grid, arguments: &[Argument]) -> Result<Parameters, LaunchError>;

    /// Completes the parameters, now that they lie at `address`. Returns the program to run, if that depends on them.
    fn bind(
        &self,
        _arguments: &[Argument],
        _address: u64,
        _memory: &mut DeviceMemory,
    ) -> Option<Arc<dyn Program>> {
        None
    }

    /// A wavefront that is yet to be started. `parameters` is their address, and `number` tells its scratch memory
    /// from that of other wavefronts.
    fn wavefront(self: Arc<Self>, parameters: u64, number: u64) -> Box<dyn Wavefront>;

    fn listing(&self) -> &Listing {
        Listing::EMPTY
    }

    /// The size of each parameter, if the compiler's object tells.
    fn parameter_sizes(&self) -> Vec<u32> {
        Vec::new()
    }
}

/// What a launch hands to its kernel.
pub(crate) struct Parameters {
    pub(crate) bytes: Vec<u8>,
    /// Local memory for each work-group, with that of the arguments.
    pub(crate) local_bytes: u32,
}

/// What a wavefront reaches beyond its own registers.
pub(crate) struct Surroundings<'a> {
    pub(crate) memory: &'a mut DeviceMemory,
    pub(crate) local: &'a mut [u8],
    pub(crate) access: &'a mut Access,
    pub(crate) counts: &'a mut Counts,
    pub(crate) whereabouts: Option<Whereabouts>,
}

/// The host's cache lines, at the start of a wavefront, that hold what every instruction needs.
pub(crate) const HOT_LINES: usize = 2;

pub(crate) trait Wavefront: Debug + Send {
    /// Starts afresh in work-group `group`, with a lane for each local id in `items`.
    fn start(&mut self, group: [u32; 3], items: &[[u32; 3]]);

    fn peek(&self) -> Next;

    fn dependences(&self) -> Dependences<'_> {
        Dependences::default()
    }

    /// Where its next instruction stands in the [`Listing`].
    fn place(&self) -> u32 {
        UNLISTED
    }

    /// Whether it has lanes that wait to go on from other places.
    fn has_other_paths(&self) -> bool {
        false
    }

    /// Executes one instruction.
    fn step(&mut self, around: &mut Surroundings) -> Result<Executed, Trap>;

    /// Executes until a barrier, the end, or `budget` runs out; takes what it executed off `budget`.
    fn run(&mut self, around: &mut Surroundings, budget: &mut u64) -> Result<Status, Trap>;

    /// What it asked of the barrier that it has come to.
    fn arrival(&self) -> Arrival {
        Arrival::default()
    }

    /// Takes the result of a barrier that reduces.
    fn receive(&mut self, _value: u32) {}

    /// The text of the last instruction that it executed, or tried to.
    fn last_instruction(&self) -> String;
}
