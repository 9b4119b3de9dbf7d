//! What a GPU is given, and what it hands back.

use ergscope_engine::{Definition, Layout, Recorder, Snapshot, Time, Value};
use ergscope_gpu_isa::Launch;

use crate::{Config, Limit, Needs, Occupancy};

/// Work for a GPU.
#[derive(Debug)]
pub enum Job {
    /// A kernel. Kernels run one at a time, in order of arrival.
    Kernel(Launch),
    /// The time of a copy, whose data the caller moves.
    Copy(Transfer),
}

/// A copy or a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// Its length.
    pub bytes: u64,
    /// Which of its ends are buffers.
    pub direction: Direction,
    /// The address of its source. A fill has none.
    pub from: Option<u64>,
    /// The address of its target.
    pub to: u64,
    /// The address space of the end that is no buffer.
    pub space: u32,
}

/// Where a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the host to a buffer.
    ToDevice,
    /// From a buffer to the host.
    FromDevice,
    /// Between buffers, or a fill.
    OnDevice,
}

/// A job that has ended.
#[derive(Debug)]
pub struct Done {
    /// What its giver calls it.
    pub token: u64,
    /// When its turn came.
    pub started: Time,
    /// When it ended.
    pub ended: Time,
    /// What a kernel did.
    pub kernel: Option<KernelRun>,
}

/// What one launch did.
#[derive(Debug)]
pub struct KernelRun {
    /// The launch, for its owner to release.
    pub launch: Launch,
    /// What each work-group needed.
    pub needs: Needs,
    /// What a compute unit held.
    pub occupancy: Occupancy,
    /// The GPU's statistics from its start to its end, in the order of the GPU's `launch_definitions`.
    pub statistics: Vec<Value>,
}

/// A kernel of which not one work-group fits into a compute unit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "kernel {kernel} does not fit into a compute unit, for want of {}: a work-group has {} work-items of {} \
     registers, and {} bytes of local memory",
    .limit.name(), .needs.work_items, .needs.registers, .needs.local_bytes
)]
pub struct TooLarge {
    kernel: String,
    needs: Needs,
    limit: Limit,
}

/// A kernel that has been accepted.
#[derive(Debug)]
pub(crate) struct Accepted {
    token: u64,
    pub(crate) launch: Launch,
    needs: Needs,
    pub(crate) occupancy: Occupancy,
}

impl Accepted {
    pub(crate) fn new(config: &Config, token: u64, launch: Launch) -> Result<Accepted, TooLarge> {
        let needs = Needs::of(&launch).on(config);
        let occupancy = Occupancy::of(config, needs);
        if occupancy.groups == 0 {
            return Err(TooLarge {
                kernel: launch.kernel().name().into(),
                needs,
                limit: occupancy.limited_by,
            });
        }
        Ok(Accepted { token, launch, needs, occupancy })
    }

    pub(crate) fn done(self, started: Time, ended: Time, statistics: Vec<Value>) -> Done {
        let Accepted { token, launch, needs, occupancy } = self;
        let run = KernelRun { needs, launch, occupancy, statistics };
        Done { token, started, ended, kernel: Some(run) }
    }
}

/// Takes each launch's statistics as the difference of two snapshots.
#[derive(Debug, Default)]
pub(crate) struct LaunchMeter {
    layout: Layout,
    definitions: Vec<Definition>,
    pub(crate) start: Snapshot,
}

impl LaunchMeter {
    /// A launch gets the GPU's totals, and those of a DRAM that it shares. Copies beside it are not its own.
    pub(crate) fn new(record: impl FnOnce(&mut Recorder)) -> LaunchMeter {
        let layout = Layout::of(record);
        let wanted = |Definition { name, per_unit, .. }: &Definition| {
            !per_unit
                && (name.starts_with("gpu.") || name.starts_with("dram."))
                && !name.starts_with("gpu.copies.")
        };
        LaunchMeter {
            definitions: layout.definitions().filter(wanted).collect(),
            layout,
            start: Snapshot::default(),
        }
    }

    pub(crate) fn definitions(&self) -> Vec<Definition> {
        self.definitions.clone()
    }

    pub(crate) fn statistics(&self, end: &Snapshot) -> Vec<Value> {
        let counted = end.since(&self.start);
        self.definitions.iter().filter_map(|it| self.layout.value(&it.name, &counted)).collect()
    }
}
