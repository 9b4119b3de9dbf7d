//! For a caller that stops or samples a run by its statistics, and for runs that time only the GPU.

use ergscope_engine::{Time, Value};

use super::{Progress, Simulation};
use crate::software::Pause;

impl Simulation {
    /// In detailed mode, runs the cores without timing, and holds them while the GPU works. Time then passes only
    /// on the GPU, and the cores' own statistics stay at zero.
    pub fn with_untimed_cores(mut self) -> Simulation {
        self.software.accelerator.is_timed_alone = self.detailed.is_some();
        self
    }

    /// As [`Simulation::advance`], but the hardware's time does not pass `deadline` unless every thread sleeps.
    pub fn advance_until(&mut self, deadline: Time) -> Progress {
        self.deadline = deadline;
        let progress = self.advance();
        self.deadline = Time::NEVER;
        progress
    }

    /// The time for which the hardware has been simulated in detail.
    pub fn now(&self) -> Time {
        self.detailed.as_ref().map_or(Time::ZERO, |detailed| detailed.timeline.now)
    }

    /// Whether a timed GPU kernel is in flight.
    pub fn is_in_kernel(&self) -> bool {
        self.detailed.as_ref().is_some_and(|detailed| detailed.is_in_kernel())
    }

    /// These counts so far, warm-up included. One that the run lacks is zero.
    pub fn counts(&mut self, names: &[String]) -> Vec<u64> {
        let snapshot = self.counters();
        let count = |name: &String| match self.layout.value(name, &snapshot) {
            Some(Value::Count(count)) => count,
            _ => 0,
        };
        names.iter().map(count).collect()
    }

    /// Gives the GPU a turn if it has work, and otherwise the cores.
    pub(super) fn run_gpu_alone(&mut self, until: Time) -> Pause {
        let (Some(detailed), software) = (&mut self.detailed, &mut self.software) else {
            unreachable!("only a detailed run times the GPU")
        };
        if detailed.has_gpu_work() && software.kernel.ending().is_none() {
            let pause = detailed.run_gpu_alone(software, until);
            self.functional.resume(detailed.timeline.guest());
            return pause;
        }
        let pause = self.functional.run(software, u64::MAX);
        detailed.timeline.skip_to(self.functional.now());
        self.power.iter_mut().for_each(|power| power.skip_to(detailed.timeline.instant()));
        if let Some(gpu) = &mut detailed.gpu {
            gpu.take_jobs(detailed.timeline.now, &mut detailed.memory, software);
        }
        // Threads that wait for work which has only now started are not stuck.
        if detailed.has_gpu_work() && matches!(pause, Pause::Stuck(_)) { Pause::Yield } else { pause }
    }
}
