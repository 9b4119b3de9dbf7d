//! Accel-Sim's traces of NVIDIA's machine code, SASS, as kernels that compute nothing.
//!
//! A trace lists what each warp executed, block after block. `stream` reads a block when a work-group starts, so
//! only resident blocks are in memory. A trace has no predicate registers, so nothing waits for those.

mod line;
mod opcodes;
mod stream;
mod warp;

use std::io::BufRead;
use std::sync::{Arc, Mutex};

use thiserror::Error;

use self::stream::Stream;
use self::warp::Warp;
use crate::family::{Parameters, Program, Wavefront};
use crate::launch::{Argument, Grid, Launch, LaunchError};
use crate::memory::DeviceMemory;
use crate::module::{Isa, Kernel, Resources};

/// What is wrong with a trace, and where.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{0}")]
pub struct TraceError(String);

struct Traced {
    stream: Mutex<Stream>,
    group_size: [u32; 3],
    shared_bytes: u32,
}

impl std::fmt::Debug for Traced {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a traced kernel")
    }
}

impl Launch {
    /// Reads the header of a `.traceg` file, which messages call `file`. The rest is read as the kernel runs, and a
    /// bad line there is a [`Fault`](crate::Fault) with [`Cause::Trace`](crate::Cause::Trace).
    pub fn of_trace(
        file: &str,
        text: Box<dyn BufRead + Send>,
        memory: &mut DeviceMemory,
    ) -> Result<Launch, TraceError> {
        let stream = Stream::open(file, text).map_err(TraceError)?;
        let header = stream.header.clone();
        let traced = Traced {
            stream: Mutex::new(stream),
            group_size: header.group_size,
            shared_bytes: header.shared_bytes,
        };
        let resources = Resources {
            vector_registers: header.registers,
            scalar_registers: 0,
            local_bytes: header.shared_bytes,
            scratch_bytes: 0,
        };
        let kernel = Kernel { name: header.name.into(), isa: Isa::Ptx, resources, program: Arc::new(traced) };
        let grid =
            Grid { dimensions: 3, groups: header.groups, group_size: header.group_size, offset: [0; 3] };
        Launch::new(&kernel, grid, &[], memory).map_err(|error| TraceError(format!("{file}: {error}")))
    }
}

impl Program for Traced {
    fn lay_out(&self, _: &Grid, _: &[Argument]) -> Result<Parameters, LaunchError> {
        Ok(Parameters { bytes: Vec::new(), local_bytes: self.shared_bytes })
    }

    fn wavefront(self: Arc<Self>, _: u64, number: u64) -> Box<dyn Wavefront> {
        Box::new(Warp::new(self, number))
    }
}
