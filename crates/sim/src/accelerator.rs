//! Joins the guests' GPU libraries to the machine's GPU, and runs its work where there is no timing.

use ergscope_engine::{Recorder, Value};
use ergscope_gpu::{self as gpu, Done, Job, Needs, Occupancy, Untimed};
use ergscope_gpu_isa::{DeviceMemory, Grid};
use ergscope_linux::{Kernel, LibraryCall};
use ergscope_machine::Machine;
use ergscope_runtime::{DeviceInfo, Direction, Runtime, UnitInfo, WorkKind, is_cuda};

use crate::gpu_trace::GpuTrace;

/// The GPU that a machine without one gets when a program opens OpenCL, or CUDA.
const OPENCL_GPU: &str = "tahiti";
const CUDA_GPU: &str = "v100";
/// The wavefront instructions of one untimed turn.
const TURN: u64 = 100_000;

/// A kernel launch that has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launched {
    /// The kernel's name.
    pub kernel: String,
    /// Its work-items.
    pub grid: Grid,
    /// What each work-group needed.
    pub needs: Needs,
    /// What a compute unit held.
    pub occupancy: Occupancy,
    /// When it began and ended, in nanoseconds since the measurement began.
    pub nanos: [u64; 2],
    /// In the order of [`Simulation::launch_definitions`](crate::Simulation::launch_definitions).
    pub statistics: Vec<Value>,
}

pub(crate) struct Accelerator {
    /// The machine, with the GPU that a program has made it take.
    pub(crate) machine: Machine,
    /// Made at a guest's first call, so that a run without a GPU pays nothing.
    runtime: Option<Runtime>,
    /// Gives the GPU its work in a replay, in place of the runtime.
    pub(crate) trace: Option<GpuTrace>,
    /// `None` until the machine's GPU has been built.
    pub(crate) untimed: Option<Untimed>,
    /// When its kernel in flight began.
    untimed_since: u64,
    pub(crate) launched: Vec<Launched>,
    /// Whether the GPU is timed though the cores are not.
    pub(crate) is_timed_alone: bool,
    /// The joules and the seconds of the launches before those.
    pub(crate) charged: [f64; 2],
}

impl Accelerator {
    pub(crate) fn new(machine: &Machine) -> Accelerator {
        Accelerator {
            machine: machine.clone(),
            runtime: None,
            trace: None,
            untimed: None,
            untimed_since: 0,
            launched: Vec::new(),
            is_timed_alone: false,
            charged: [0.0; 2],
        }
    }

    /// Answers the call of the thread on `cpu`.
    pub(crate) fn call(&mut self, kernel: &mut Kernel, cpu: usize, call: &LibraryCall, now: u64) {
        if self.machine.gpu.is_none() {
            let preset = if is_cuda(call) { CUDA_GPU } else { OPENCL_GPU };
            self.machine = self.machine.with_gpu(preset).expect("a discrete GPU's preset fits any machine");
        }
        let config = self.machine.gpu.as_ref().expect("the machine has a GPU now");
        self.runtime.get_or_insert_with(|| Runtime::new(device_info(config))).call(kernel, cpu, call, now);
    }

    /// Whether a guest has called OpenCL or CUDA.
    pub(crate) fn is_open(&self) -> bool {
        self.runtime.is_some()
    }

    /// Whether the machine has a GPU that is yet to be built. Until then, its work waits.
    #[inline]
    pub(crate) fn is_unbuilt(&self) -> bool {
        self.machine.gpu.is_some() && self.untimed.is_none()
    }

    /// The next piece of work that is ready, and its token.
    pub(crate) fn take_job(&mut self) -> Option<(u64, Job)> {
        if let Some(trace) = &mut self.trace {
            return trace.take_job().map(|job| (0, job));
        }
        let work = self.runtime.as_mut().filter(|_| self.untimed.is_some())?.take_work()?;
        let job = match work.kind {
            WorkKind::Kernel(launch) => Job::Kernel(launch),
            WorkKind::Copy { bytes, direction, from, to, space } => {
                let direction = match direction {
                    Direction::ToDevice => gpu::Direction::ToDevice,
                    Direction::FromDevice => gpu::Direction::FromDevice,
                    Direction::OnDevice => gpu::Direction::OnDevice,
                };
                Job::Copy(gpu::Transfer { bytes, direction, from, to, space: space.0 })
            }
        };
        Some((work.token, job))
    }

    /// The memory that kernels work on, once a program has asked for the GPU.
    pub(crate) fn device_memory(&mut self) -> Option<&mut DeviceMemory> {
        memory_of(&mut self.runtime, &mut self.trace)
    }

    /// Tells the runtime that a job has just ended. `nanos` are its start and its end on the guest's clock.
    pub(crate) fn finish(&mut self, kernel: &mut Kernel, done: Done, nanos: [u64; 2]) {
        let launch = done.kernel.map(|gpu::KernelRun { launch, needs, occupancy, statistics }| {
            let (kernel, grid) = (launch.kernel().name().into(), *launch.grid());
            self.launched.push(Launched { kernel, grid, needs, occupancy, nanos, statistics });
            launch
        });
        if let Some(trace) = &mut self.trace {
            return trace.finished(launch);
        }
        let runtime = self.runtime.as_mut().expect("jobs come from the runtime");
        runtime.finished(kernel, done.token, nanos[0], nanos[1], launch);
    }

    /// Whether a kernel is running without timing.
    #[inline]
    pub(crate) fn is_busy_untimed(&self) -> bool {
        self.untimed.as_ref().is_some_and(Untimed::is_busy)
    }

    /// Ends the untimed jobs that are done at `now`, and starts those that are ready if it `may_start` any.
    pub(crate) fn exchange_untimed(&mut self, kernel: &mut Kernel, now: u64, may_start: bool) {
        loop {
            if let Some(done) = self.untimed.as_mut().and_then(Untimed::pop_done) {
                let started =
                    if done.kernel.is_some() { std::mem::replace(&mut self.untimed_since, now) } else { now };
                self.finish(kernel, done, [started, now]);
            } else if may_start
                && !self.is_timed_alone
                && let Some((token, job)) = self.take_job()
                && let Some(gpu) = &mut self.untimed
            {
                if !gpu.is_busy() {
                    self.untimed_since = now;
                }
                gpu.submit(token, job).unwrap_or_else(|error| kernel.give_up(error.to_string()));
            } else {
                return;
            }
        }
    }

    /// Gives the untimed kernel a turn. Returns the cycles that this stands for: one for an instruction of each unit.
    pub(crate) fn run_untimed(&mut self, kernel: &mut Kernel) -> u64 {
        let (Some(gpu), Some(memory), Some(config)) =
            (&mut self.untimed, memory_of(&mut self.runtime, &mut self.trace), &self.machine.gpu)
        else {
            return 0;
        };
        let executed = gpu.run(memory, TURN).map_err(|fault| kernel.give_up(fault.to_string()));
        executed.unwrap_or(0).div_ceil(config.units.into())
    }

    pub(crate) fn record_untimed(&self, recorder: &mut Recorder) {
        self.untimed.iter().for_each(|gpu| gpu.record(recorder));
    }
}

fn memory_of<'a>(
    runtime: &'a mut Option<Runtime>,
    trace: &'a mut Option<GpuTrace>,
) -> Option<&'a mut DeviceMemory> {
    runtime.as_mut().map(Runtime::device_memory).or(trace.as_mut().map(|trace| &mut trace.memory))
}

fn device_info(config: &gpu::Config) -> DeviceInfo {
    let (memory_clock_khz, memory_bus_bits) = config.mem.main.as_ref().map_or((0, 0), |main| {
        let (geometry, timing) = (main.dram.geometry(), main.dram.timing());
        let transfers_per_ns = geometry.burst_length as f64 / (timing.t_burst as f64 * timing.t_ck_ns);
        ((transfers_per_ns * 5e5).round() as u32, (geometry.channels * geometry.bus_bits) as u32 * main.banks)
    });
    DeviceInfo {
        name: config.name.clone(),
        isa: config.isa(),
        units: config.units,
        clock_mhz: config.frequency_mhz.round() as u32,
        memory_bytes: config.mem.size.0.min(DeviceMemory::MAX_CAPACITY),
        local_bytes: config.local.size.0 as u32,
        cache_bytes: config.mem.l2.size.0,
        cache_line_bytes: config.mem.l2.block_size.0 as u32,
        shares_host_memory: config.is_integrated(),
        memory_clock_khz,
        memory_bus_bits,
        compute_capability: config.nvidia.as_ref().map_or([0; 2], |nvidia| nvidia.compute_capability),
        unit: unit_info(config.clone()),
    }
}

fn unit_info(config: gpu::Config) -> UnitInfo {
    UnitInfo {
        registers: config.unit.vector_registers,
        wavefronts: config.unit.wavefronts,
        groups: config.unit.groups,
        resident_groups: Box::new(move |work_items, kernel| {
            let (registers, scalar_registers) = (kernel.vector_registers, kernel.scalar_registers);
            Occupancy::of(
                &config,
                Needs { work_items, registers, scalar_registers, local_bytes: kernel.local_bytes }
                    .on(&config),
            )
            .groups
        }),
    }
}
