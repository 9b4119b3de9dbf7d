//! The observer's place in a detailed run.

use ergscope_engine::{Snapshot, Time};

use super::{Phase, Simulation};
use crate::observe::{Moment, Observations, Observer};

impl Simulation {
    fn moment(&self) -> Option<Moment> {
        let detailed = self.detailed.as_ref()?;
        let (now, gpu) = (detailed.timeline.now, detailed.gpu.as_ref().map(|timed| &timed.gpu));
        let kernel_time = gpu.map_or(Time::ZERO, |gpu| gpu.kernel_time(now));
        Some(Moment { now, kernel_time, in_kernel: detailed.is_in_kernel() })
    }

    pub(super) fn is_counting(&self) -> bool {
        matches!(self.phase, Phase::Measure(_)) && self.software.profiler.is_inside()
    }

    /// When the observer wants the run to pause.
    pub(super) fn next_observation(&self) -> Time {
        let observing = self.observer.as_ref().zip(self.moment());
        observing.map_or(Time::NEVER, |(observer, at)| observer.deadline(at, &self.software.maps))
    }

    /// Called at every pause.
    pub(super) fn observe(&mut self) {
        let (Some(at), is_counting) = (self.moment(), self.is_counting()) else { return };
        let maps = &mut self.software.maps;
        if !self.observer.as_mut().map_or(is_counting, |observer| observer.advance(at, is_counting, maps)) {
            return;
        }
        let snapshot = self.snapshot();
        match &mut self.observer {
            Some(observer) => observer.sample(&self.layout, snapshot, at, is_counting),
            None => self.observer = Some(Observer::new(&self.layout, snapshot, at, &mut self.software.maps)),
        }
    }

    /// The GPU has joined between two snapshots.
    pub(super) fn observe_gpu(&mut self, snapshots: [Snapshot; 2]) {
        if let (Some(at), Some(observer)) = (self.moment(), &mut self.observer) {
            observer.grow(&self.layout, snapshots, at);
        }
    }

    pub(super) fn finish_observing(&mut self) -> Observations {
        let (Some(at), Some(observer)) = (self.moment(), self.observer.take()) else {
            return Observations::default();
        };
        let snapshot = self.snapshot();
        observer.finish(&self.layout, snapshot, at, &mut self.software.maps)
    }
}
