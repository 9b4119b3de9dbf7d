//! Runs jobs without time, and counts the instructions that a timed GPU counts.

use std::collections::VecDeque;

use ergscope_engine::{Definition, Group, Recorder, Snapshot, Time};
use ergscope_gpu_isa::{Counts, DeviceMemory, Fault, WorkGroup};

use crate::counters::{self, Copies, Groups, Launches};
use crate::families::evergreen;
use crate::job::{Accepted, LaunchMeter};
use crate::{Config, Done, Job, TooLarge};

/// The instructions that a work-group runs before another has a turn, for it may be waiting for that one.
const TURN: u64 = 1 << 16;

/// A GPU without time. Its jobs start and end at time zero.
#[derive(Debug)]
pub struct Untimed {
    config: Config,
    /// The first is in flight, once it has `mapped` a work-group.
    kernels: VecDeque<Accepted>,
    mapped: u64,
    /// Its unfinished groups, in the order of their turns.
    resident: VecDeque<WorkGroup>,
    done: VecDeque<Done>,
    meter: LaunchMeter,
    counts: Counts,
    groups: Groups,
    launches: Launches,
    copies: Copies,
}

impl Untimed {
    /// An idle GPU. The configuration must have passed [`Config::validate`].
    pub fn new(config: &Config) -> Untimed {
        let mut gpu = Untimed {
            config: config.clone(),
            kernels: VecDeque::new(),
            mapped: 0,
            resident: VecDeque::new(),
            done: VecDeque::new(),
            meter: LaunchMeter::default(),
            counts: Counts::default(),
            groups: Groups::default(),
            launches: Launches::default(),
            copies: Copies::default(),
        };
        gpu.meter = LaunchMeter::new(|recorder| gpu.record(recorder));
        gpu
    }

    /// Takes a job, which will come back from [`Untimed::pop_done`] with its token.
    pub fn submit(&mut self, token: u64, job: Job) -> Result<(), TooLarge> {
        match job {
            Job::Kernel(launch) => self.kernels.push_back(Accepted::new(&self.config, token, launch)?),
            Job::Copy(transfer) => {
                self.copies.add(transfer);
                self.done.push_back(Done { token, started: Time::ZERO, ended: Time::ZERO, kernel: None });
            }
        }
        Ok(())
    }

    /// Whether any kernel has yet to end.
    pub fn is_busy(&self) -> bool {
        !self.kernels.is_empty()
    }

    /// Executes about `budget` instructions, or up to the end of a kernel, and returns how many.
    /// After a fault it cannot go on.
    pub fn run(&mut self, data: &mut DeviceMemory, budget: u64) -> Result<u64, Fault> {
        if self.is_busy() && self.mapped == 0 {
            self.meter.start = Snapshot::take(|recorder| self.record(recorder));
            self.launches.launches += 1;
            self.map(None);
        }
        let mut executed = 0;
        while executed < budget
            && let Some(mut group) = self.resident.pop_front()
        {
            executed += group.run(data, &mut self.counts, TURN)?;
            if group.ended() {
                self.groups.groups_finished += 1;
                self.map(Some(group));
            } else {
                self.resident.push_back(group);
                self.map(None);
            }
        }
        if self.resident.is_empty()
            && let Some(kernel) = self.kernels.pop_front()
        {
            let statistics = self.meter.statistics(&Snapshot::take(|recorder| self.record(recorder)));
            self.done.push_back(kernel.done(Time::ZERO, Time::ZERO, statistics));
            self.mapped = 0;
        }
        Ok(executed)
    }

    /// Starts the next work-group, in the storage of one that has ended, or else if the hardware would have room.
    fn map(&mut self, ended: Option<WorkGroup>) {
        let Accepted { launch, occupancy, .. } = &self.kernels[0];
        if self.mapped < launch.groups()
            && self.resident.len() < (occupancy.groups * self.config.units) as usize
        {
            let mut group = ended.unwrap_or_else(|| WorkGroup::new(launch, self.resident.len() as u16));
            group.start(self.mapped);
            self.resident.push_back(group);
            self.mapped += 1;
            self.groups.groups_mapped += 1;
        }
    }

    /// The next job that has ended.
    pub fn pop_done(&mut self) -> Option<Done> {
        self.done.pop_front()
    }

    /// The statistics of each launch.
    pub fn launch_definitions(&self) -> Vec<Definition> {
        self.meter.definitions()
    }

    /// Records its counters.
    pub fn record(&self, recorder: &mut Recorder) {
        let group = Group::new("gpu");
        recorder.record(group, &self.launches);
        recorder.record(group.part("copies"), &self.copies);
        recorder.record(group, &self.groups);
        counters::record_counts(recorder, group, &self.counts);
        if self.config.evergreen.is_some() {
            evergreen::record_untimed(recorder, group, &self.counts);
        }
        counters::record_operations(recorder, [&self.counts].into_iter());
    }
}
