//! What a detailed run records against time for its figures, in bounded memory. None of it changes the run.

mod access_map;
mod sampler;

use access_map::AccessCounter;
pub use access_map::{AccessMap, MapOptions, MappedRegion};
use ergscope_engine::{Clock, Layout, Snapshot, Time};
use ergscope_gpu::Gpu;
use ergscope_gpu_isa::DeviceMemory;
use ergscope_linux::Kernel;
use ergscope_machine::Machine;
use ergscope_x86::Trace;
use sampler::Sampler;
pub use sampler::Samples;

/// What a run recorded against time. Functional mode records nothing.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Observations {
    /// Some statistics, for each of a few hundred stretches of time.
    pub samples: Samples,
    /// The loads and stores of the cores, against time.
    pub cpu_accesses: AccessMap,
    /// Those of the GPU after coalescing, against the time in which a kernel was in flight.
    pub gpu_accesses: AccessMap,
}

/// A moment on the two clocks that observations follow.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moment {
    pub(crate) now: Time,
    /// The time so far in which a kernel was in flight, and whether one is now.
    pub(crate) kernel_time: Time,
    pub(crate) in_kernel: bool,
}

/// The two maps of accesses.
pub(crate) struct Maps {
    cpu: AccessCounter,
    gpu: AccessCounter,
}

/// Tells the sampler and the maps of the passing of time, while the statistics are being counted.
pub(crate) struct Observer {
    sampler: Sampler,
    is_counting: bool,
}

impl Maps {
    pub(crate) fn new(options: MapOptions, machine: &Machine) -> Maps {
        let counter = || AccessCounter::new(options, Clock::from_mhz(machine.cpu.frequency_mhz));
        Maps { cpu: counter(), gpu: counter() }
    }

    /// Measures the GPU's periods in its own cycles, once the machine has one.
    pub(crate) fn follow_gpu(&mut self, machine: &Machine) {
        self.gpu.clock =
            machine.gpu.as_ref().map_or(self.gpu.clock, |gpu| Clock::from_mhz(gpu.frequency_mhz));
    }

    /// Counts the accesses of a block that has just run on `cpu`.
    #[inline(always)]
    pub(crate) fn count_block(&mut self, trace: &Trace, kernel: &Kernel, cpu: usize) {
        for access in &trace.accesses {
            let name =
                || Some(kernel.memory().region_at(kernel.space_of(cpu)?, access.address)?.name.clone());
            self.cpu.count(access.address, access.write, name);
        }
    }

    /// A sampled run starts a window, whose accesses will stand for those that it skips next.
    pub(crate) fn begin_window(&mut self) {
        self.cpu.begin_window();
    }

    pub(crate) fn end_window(&mut self, instructions: u64) {
        self.cpu.end_window(instructions);
    }

    pub(crate) fn extrapolate(&mut self, instructions: u64) {
        self.cpu.extrapolate(instructions);
    }

    /// Counts the accesses of the GPU's last cycle.
    #[inline]
    pub(crate) fn count_gpu(&mut self, gpu: &mut Gpu, memory: &DeviceMemory) {
        for (address, write) in gpu.take_accesses() {
            let name = || {
                memory
                    .buffer_of(address)
                    .map_or("outside buffers".into(), |start| format!("buffer {start:#x}").into())
            };
            self.gpu.count(address, write, || Some(name()));
        }
    }
}

impl Moment {
    /// When the kernels' time will reach `kernel_time`, unless the kernel in flight ends first.
    fn when(self, kernel_time: Time) -> Time {
        if self.in_kernel { self.now + (kernel_time - self.kernel_time) } else { Time::NEVER }
    }
}

impl Observer {
    /// Starts observing. The maps forget what they have counted so far.
    pub(crate) fn new(layout: &Layout, snapshot: Snapshot, at: Moment, maps: &mut Maps) -> Observer {
        maps.cpu.restart(at.now);
        maps.gpu.restart(at.kernel_time);
        Observer { sampler: Sampler::new(layout, snapshot, at), is_counting: true }
    }

    /// When the simulation should pause for it.
    pub(crate) fn deadline(&self, at: Moment, maps: &Maps) -> Time {
        self.sampler.deadline(at).min(maps.cpu.deadline()).min(at.when(maps.gpu.deadline()))
    }

    /// Follows the clocks, and returns whether [`Observer::sample`] must be called.
    pub(crate) fn advance(&mut self, at: Moment, is_counting: bool, maps: &mut Maps) -> bool {
        maps.cpu.advance(at.now);
        maps.gpu.advance(at.kernel_time);
        is_counting != self.is_counting || (is_counting && self.sampler.is_due(at))
    }

    /// Ends a stretch of time, which is left out if the statistics were not being counted.
    pub(crate) fn sample(&mut self, layout: &Layout, snapshot: Snapshot, at: Moment, is_counting: bool) {
        if std::mem::replace(&mut self.is_counting, is_counting) {
            self.sampler.record(layout, &snapshot, at);
        }
        self.sampler.begin(snapshot, at);
    }

    /// The machine has gained a GPU between two snapshots.
    pub(crate) fn grow(&mut self, layout: &Layout, [before, after]: [Snapshot; 2], at: Moment) {
        self.sample(layout, before, at, self.is_counting);
        self.sampler.bind(layout);
        self.sampler.begin(after, at);
    }

    pub(crate) fn finish(
        mut self,
        layout: &Layout,
        snapshot: Snapshot,
        at: Moment,
        maps: &mut Maps,
    ) -> Observations {
        self.sample(layout, snapshot, at, false);
        Observations {
            samples: self.sampler.finish(),
            cpu_accesses: maps.cpu.finish(),
            gpu_accesses: maps.gpu.finish(),
        }
    }
}
