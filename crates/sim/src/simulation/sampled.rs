//! The sampler's place in a run: it gets a snapshot between its stages, and the time until the next pause.

use ergscope_engine::Time;

use super::Simulation;
use crate::Mode;
use crate::sampling::{Roster, Sampler, Setting};
use crate::software::Pause;

impl Simulation {
    /// Makes the sampler of a sampled run, once the layout is known.
    pub(super) fn bind_sampler(&mut self) {
        if self.options.mode == Mode::Sampled {
            self.sampler = Some(Sampler::new(self.machine(), &self.layout));
            self.software.roster = Some(Roster::new(self.software.kernel.cpus()));
        }
    }

    /// Runs the measured phase for a while.
    pub(super) fn run_sampled(&mut self, until: Time) -> Pause {
        let is_due = self.with_sampler(until, |sampler, setting| sampler.is_due(setting));
        if is_due {
            let reads_energy = self.sampler.as_ref().is_some_and(Sampler::reads_energy);
            let snapshot = if reads_energy { self.snapshot() } else { self.counters() };
            self.with_sampler(until, |sampler, setting| sampler.next_stage(snapshot, setting));
        }
        let pause = self.with_sampler(until, |sampler, setting| sampler.run(setting));
        if pause == Pause::PhaseOver {
            self.stop_sampling();
        }
        pause
    }

    /// The run, a region of interest or one of the guest's phases has ended: no window stands for what follows.
    pub(super) fn stop_sampling(&mut self) {
        if self.sampler.is_some() {
            self.counters();
            self.with_sampler(Time::NEVER, Sampler::stop);
        }
    }

    fn with_sampler<T>(&mut self, until: Time, act: impl FnOnce(&mut Sampler, &mut Setting) -> T) -> T {
        let (Some(sampler), Some(detailed)) = (&mut self.sampler, &mut self.detailed) else {
            unreachable!("a sampled run has a sampler and hardware")
        };
        let is_frozen = self.power.as_ref().is_some_and(|power| power.order().frozen);
        let (software, tracing) = (&mut self.software, self.tracing.as_mut());
        act(sampler, &mut Setting { detailed, software, tracing, until, is_frozen })
    }
}
