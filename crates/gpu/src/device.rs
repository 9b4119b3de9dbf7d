//! A whole GPU in time: its queue of kernels, its chip and its copy engines.

use std::collections::VecDeque;

use ergscope_engine::{Clock, Definition, Group, Recorder, Snapshot, Time};
use ergscope_gpu_isa::{DeviceMemory, Fault};
use ergscope_memory::{MemorySystem, Names, PageTable, Reply};

use crate::agenda::NEVER;
use crate::blitter::Blitter;
use crate::chip::AnyChip;
use crate::copies::CopyEngines;
use crate::counters::{Copies, Launches};
use crate::hierarchy::Clients;
use crate::job::{Accepted, LaunchMeter};
use crate::sampling::{Hardware, Sampler};
use crate::{Config, Done, Job, TooLarge, families};

/// A timed GPU. It is a client of the memory system that [`Config::memory_system`] builds, whose owner keeps
/// the two in one order of time: it [delivers](Gpu::deliver) the replies of a moment before it
/// [advances](Gpu::advance) the GPU to that moment.
pub struct Gpu {
    config: Config,
    clock: Clock,
    /// Of the parts of its memory system.
    names: Names,
    chip: Box<dyn AnyChip>,
    sampler: Option<Box<Sampler>>,
    /// The chip's next cycle, as a time.
    wake: Time,
    waiting: VecDeque<Accepted>,
    /// When the kernel in flight began.
    started: Option<Time>,
    /// The time of the kernels that have ended.
    kernel_time: Time,
    engines: CopyEngines,
    /// Takes their place in an integrated GPU.
    blitter: Option<Blitter>,
    done: VecDeque<Done>,
    meter: LaunchMeter,
    launches: Launches,
    copies: Copies,
}

impl Gpu {
    /// An idle GPU beside a CPU of so many `cores`. The configuration must have passed [`Config::check`].
    pub fn new(config: &Config, cores: usize, memory: &MemorySystem) -> Gpu {
        let clients = Clients::new(config, cores);
        let mut gpu = Gpu {
            config: config.clone(),
            clock: config.clock(),
            names: clients.names(memory),
            chip: families::chip(config, clients, memory),
            sampler: None,
            wake: Time::NEVER,
            waiting: VecDeque::new(),
            started: None,
            kernel_time: Time::ZERO,
            engines: CopyEngines::default(),
            blitter: clients.blitter().map(|client| Blitter::new(&config.copies, client, memory)),
            done: VecDeque::new(),
            meter: LaunchMeter::default(),
            launches: Launches::default(),
            copies: Copies::default(),
        };
        gpu.meter = LaunchMeter::new(|recorder| gpu.record(recorder, memory, Time::ZERO));
        gpu
    }

    /// A GPU that times only some work-groups, and estimates the others. While their time passes its memory system
    /// stands still, so the owner must go by [`Gpu::memory_time`] and [`Gpu::memory_event`]. An integrated GPU
    /// cannot stop the CPU's, and times every group.
    pub fn sampled(config: &Config, cores: usize, memory: &MemorySystem) -> Gpu {
        let mut gpu = Gpu::new(config, cores, memory);
        if !config.is_integrated() {
            gpu.sampler = Some(Box::new(Sampler::new(config, gpu.names.clone(), &*gpu.chip, memory)));
            gpu.meter = LaunchMeter::new(|recorder| gpu.record(recorder, memory, Time::ZERO));
        }
        gpu
    }

    /// The time to advance its memory system to, at `now`.
    #[inline]
    pub fn memory_time(&self, now: Time) -> Time {
        self.sampler.as_ref().map_or(now, |sampler| sampler.hardware_time(now))
    }

    /// When its memory system is next due.
    #[inline]
    pub fn memory_event(&self, memory: &MemorySystem) -> Time {
        self.when(memory.next_event())
    }

    #[inline]
    fn when(&self, memory_time: Time) -> Time {
        self.sampler.as_ref().map_or(memory_time, |sampler| sampler.when(memory_time))
    }

    /// Takes a job, which will come back from [`Gpu::pop_done`] with its token.
    pub fn submit(
        &mut self,
        token: u64,
        job: Job,
        now: Time,
        memory: &mut MemorySystem,
    ) -> Result<(), TooLarge> {
        match job {
            Job::Kernel(launch) => {
                self.waiting.push_back(Accepted::new(&self.config, token, launch)?);
                self.start_next(now, memory);
            }
            Job::Copy(transfer) => {
                self.copies.add(transfer);
                match &mut self.blitter {
                    Some(blitter) => blitter.push(token, transfer, now),
                    None => self.engines.push(&self.config.copies, token, transfer, now),
                }
            }
        }
        Ok(())
    }

    /// Whether any job has yet to end.
    #[inline]
    pub fn is_busy(&self) -> bool {
        self.started.is_some()
            || self.engines.next_event() != Time::NEVER
            || self.blitter.as_ref().is_some_and(Blitter::is_busy)
    }

    /// Whether a kernel is in flight.
    #[inline]
    pub fn has_kernel(&self) -> bool {
        self.started.is_some()
    }

    /// The time so far with a kernel in flight.
    pub fn kernel_time(&self, now: Time) -> Time {
        self.kernel_time + (now - self.started.unwrap_or(now))
    }

    /// The blocks that instructions asked for in its last cycle, each with whether they write it.
    #[inline]
    pub fn take_accesses(&mut self) -> impl Iterator<Item = (u64, bool)> {
        self.chip.accesses().drain(..)
    }

    /// When to call [`Gpu::advance`] next.
    #[inline]
    pub fn next_event(&self) -> Time {
        self.wake.min(self.blitter.as_ref().map_or_else(|| self.engines.next_event(), Blitter::next_event))
    }

    /// Does what is due at `now`, which is no later than [`Gpu::next_event`]. After a fault it cannot go on.
    /// `host` maps the addresses of programs, for copies.
    pub fn advance(
        &mut self,
        now: Time,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
        host: &dyn PageTable,
    ) -> Result<(), Fault> {
        if let Some(copy) = self.blitter.as_mut().and_then(|blitter| blitter.advance(now, memory, host)) {
            self.done.push_back(copy);
        }
        while let Some(copy) = self.engines.pop_done(now) {
            self.done.push_back(copy);
        }
        if self.wake <= now {
            let ended = match &mut self.sampler {
                Some(sampler) => {
                    sampler.advance(now, &mut Hardware { chip: &mut *self.chip, memory, data })?
                }
                None => self.chip.run_cycle(memory, data)?,
            };
            if let Some(kernel) = ended {
                let started = self.started.take().expect("a kernel was in flight");
                self.kernel_time += now - started;
                let statistics = self.meter.statistics(&self.snapshot(memory, now));
                self.done.push_back(kernel.done(started, now, statistics));
                self.start_next(now, memory);
            }
            self.note_wake();
        }
        Ok(())
    }

    /// Takes a reply for one of its clients.
    pub fn deliver(&mut self, reply: Reply, now: Time, memory: &mut MemorySystem) {
        if let Some(blitter) = self.blitter.as_mut().filter(|blitter| blitter.is_client(reply.core)) {
            return blitter.deliver(reply.token, now);
        }
        self.chip.deliver(reply, self.memory_time(now), memory);
        self.note_wake();
    }

    /// The next job that has ended.
    #[inline]
    pub fn pop_done(&mut self) -> Option<Done> {
        self.done.pop_front()
    }

    /// The statistics of each launch.
    pub fn launch_definitions(&self) -> Vec<Definition> {
        self.meter.definitions()
    }

    /// Records its counters and those of the whole memory system, the CPU's part included if it is integrated.
    pub fn record(&self, recorder: &mut Recorder, memory: &MemorySystem, now: Time) {
        recorder.record(Group::new("gpu"), &self.launches);
        recorder.record(Group::new("gpu").part("copies"), &self.copies);
        if let Some(sampler) = &self.sampler {
            return sampler.record(recorder, &*self.chip, memory, now);
        }
        self.chip.record(recorder, self.clock.next_cycle(now));
        memory.record_named(recorder, now, &self.names);
    }

    fn start_next(&mut self, now: Time, memory: &mut MemorySystem) {
        if self.started.is_none()
            && let Some(kernel) = self.waiting.pop_front()
        {
            self.meter.start = self.snapshot(memory, now);
            self.launches.launches += 1;
            self.started = Some(now);
            self.sampler.iter_mut().for_each(|sampler| sampler.start(&kernel.launch));
            self.chip.start(kernel, self.clock.next_cycle(self.memory_time(now)), memory);
            self.note_wake();
        }
    }

    fn snapshot(&self, memory: &MemorySystem, now: Time) -> Snapshot {
        Snapshot::take(|recorder| self.record(recorder, memory, now))
    }

    fn note_wake(&mut self) {
        self.wake = self.when(match self.chip.next_cycle() {
            NEVER => Time::NEVER,
            cycle => self.clock.time(cycle),
        });
    }
}
