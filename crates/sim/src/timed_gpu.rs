//! The GPU's place in detailed mode's order of time.

use ergscope_engine::{ConfigError, Recorder, Time};
use ergscope_gpu::{Config, Gpu};
use ergscope_machine::Machine;
use ergscope_memory::MemorySystem;

use crate::Mode;
use crate::software::{Pages, Software};
use crate::timeline::Timeline;

/// Each call takes the CPU's memory system, `host`, which only an integrated GPU uses.
pub(crate) struct TimedGpu {
    pub(crate) gpu: Gpu,
    /// `None` if it is integrated.
    own: Option<MemorySystem>,
    pub(crate) units: usize,
}

impl TimedGpu {
    pub(crate) fn new(
        config: &Config,
        machine: &Machine,
        host: &MemorySystem,
        mode: Mode,
    ) -> Result<TimedGpu, ConfigError> {
        let own = (!config.is_integrated()).then(|| config.memory_system(&machine.mem, &[])).transpose()?;
        let build = if mode == Mode::Sampled { Gpu::sampled } else { Gpu::new };
        let gpu = build(config, machine.cores(), own.as_ref().unwrap_or(host));
        Ok(TimedGpu { gpu, own, units: config.units as usize })
    }

    pub(crate) fn is_integrated(&self) -> bool {
        self.own.is_none()
    }

    #[inline]
    pub(crate) fn next_event(&self) -> Time {
        self.gpu.next_event().min(self.own.as_ref().map_or(Time::NEVER, |own| self.gpu.memory_event(own)))
    }

    /// Does what is due by now, once `host` has. Returns whether a job has ended, which may have woken a thread.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        timeline: &Timeline,
        host: &mut MemorySystem,
        software: &mut Software,
    ) -> bool {
        let now = timeline.now;
        if let Some(own) = &mut self.own {
            own.advance(self.gpu.memory_time(now));
            while let Some(reply) = own.pop_reply() {
                self.gpu.deliver(reply, now, own);
            }
        }
        let Some(data) = software.accelerator.device_memory().filter(|_| self.gpu.next_event() <= now) else {
            return false;
        };
        if let Err(fault) =
            self.gpu.advance(now, self.own.as_mut().unwrap_or(host), data, &Pages(&software.kernel))
        {
            software.kernel.give_up(fault.to_string());
        }
        software.maps.count_gpu(&mut self.gpu, data);
        let mut any = false;
        while let Some(done) = self.gpu.pop_done() {
            let nanos = [timeline.guest() - (now.nanos() - done.started.nanos()), timeline.guest()];
            software.accelerator.finish(&mut software.kernel, done, nanos);
            any = true;
        }
        any
    }

    /// Starts the work that the runtime has ready.
    pub(crate) fn take_jobs(&mut self, now: Time, host: &mut MemorySystem, software: &mut Software) {
        while let Some((token, job)) = software.accelerator.take_job() {
            if let Err(error) = self.gpu.submit(token, job, now, self.own.as_mut().unwrap_or(host)) {
                software.kernel.give_up(error.to_string());
            }
        }
    }

    /// Records the GPU and the memory system that it uses.
    pub(crate) fn record(&self, recorder: &mut Recorder, host: &MemorySystem, now: Time) {
        self.gpu.record(recorder, self.own.as_ref().unwrap_or(host), now);
    }

    pub(crate) fn describe_waiting(&self) -> String {
        self.own.as_ref().map(MemorySystem::describe_waiting).unwrap_or_default()
    }
}
