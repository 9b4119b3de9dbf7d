//! When each core next has work. Cores are large, so a search through them would miss the host's caches.

use ergscope_cpu::Core;
use ergscope_engine::Time;

pub(crate) struct Agenda {
    /// By core, as last noted.
    wakes: Vec<Time>,
    /// No core wakes before this.
    quiet_until: Time,
}

impl Agenda {
    pub(crate) fn new(cores: usize) -> Agenda {
        Agenda { wakes: vec![Time::NEVER; cores], quiet_until: Time::NEVER }
    }

    /// Must follow whatever may have changed a core's wake.
    #[inline]
    pub(crate) fn note(&mut self, index: usize, core: &Core) {
        self.wakes[index] = core.wake();
        self.quiet_until = self.quiet_until.min(self.wakes[index]);
    }

    #[inline]
    pub(crate) fn wake(&self, core: usize) -> Time {
        self.wakes[core]
    }

    /// Whether it is known, without a search, that no core wakes before `time`.
    #[inline]
    pub(crate) fn is_quiet_until(&self, time: Time) -> bool {
        time <= self.quiet_until
    }

    /// The two earliest wakes of the `busy` cores, which are equal if two share the first.
    #[inline]
    pub(crate) fn earliest(&mut self, busy: &[usize]) -> (Time, Time) {
        let (first, second) = busy.iter().fold((Time::NEVER, Time::NEVER), |(first, second), &core| {
            (first.min(self.wakes[core]), second.min(first.max(self.wakes[core])))
        });
        self.quiet_until = first;
        (first, second)
    }
}
