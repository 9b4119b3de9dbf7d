//! A compute unit: its resident work-groups, and what their wavefronts share.

mod coalescer;
mod issue;
mod local;
mod port;
mod scheduler;
mod skip;
mod wavefront;

use coalescer::Coalescer;
use ergscope_engine::{Group, Recorder};
use ergscope_gpu_isa::{Access, Counts, Launch, Status, WorkGroup};
use ergscope_memory::MemorySystem;
use local::LocalMemory;
use port::MemoryPort;
use scheduler::Scheduler;
pub(crate) use skip::Skipped;
use wavefront::{MAX_AHEAD, Timeline, Wavefront};

use crate::agenda::Agenda;
use crate::counters::{self, Groups, MemoryCounters, STALLS, Stalls, UnitCycles};
use crate::families::Family;
use crate::hierarchy::{Clients, Way};
use crate::{Config, Scheduling};

/// What a compute unit reaches outside itself, and the present.
pub(crate) struct Outside<'a> {
    pub(crate) cycle: u64,
    pub(crate) memory: &'a mut MemorySystem,
    pub(crate) agenda: &'a mut Agenda,
    /// The blocks asked for in this cycle, each with whether it is written.
    pub(crate) accesses: &'a mut Vec<(u64, bool)>,
    pub(crate) touched: &'a mut Touched,
}

/// What the instruction in hand touched, and the blocks that this makes. All units take turns with one.
#[derive(Default)]
pub(crate) struct Touched {
    access: Access,
    blocks: Vec<u64>,
    /// For the instructions that run ahead of it, which count only when they issue.
    early_access: Access,
    uncounted: Counts,
}

/// A place for a work-group, whose storage serves one group of a launch after another.
struct Slot {
    group: WorkGroup,
    /// Its number in the launch.
    index: u64,
    /// Its wavefronts that have not left.
    resident: usize,
}

/// What every instruction needs comes first, up to `counts`.
#[repr(C, align(64))]
pub(crate) struct ComputeUnit<F: Family> {
    number: usize,
    scheduling: Scheduling,
    /// Whether its port is blocked, as of the last change.
    blocked: bool,
    schedulers: Vec<Scheduler>,
    /// Those of the first slot, then those of the next.
    wavefronts: Vec<Wavefront<F::Waits>>,
    slots: Vec<Slot>,
    stalls: Stalls,
    cycles: UnitCycles,
    local: LocalMemory,
    family: F,
    pub(crate) counts: Counts,

    name: String,
    wavefront_size: u32,
    group_wavefronts: usize,
    fetch_bytes: u64,
    /// The instruction cache's latency, which fetching ahead hides.
    fetch_ahead: u32,
    coalescer: Coalescer,
    port: MemoryPort,
    groups: Groups,
    /// The cycle up to which `cycles` counts residence.
    counted: u64,
    traffic: MemoryCounters,
}

impl<F: Family> ComputeUnit<F> {
    pub(crate) fn new(
        config: &Config,
        family: F,
        number: usize,
        clients: Clients,
        memory: &MemorySystem,
    ) -> Self {
        let port = MemoryPort::new(config, number, clients, memory);
        ComputeUnit {
            number,
            name: format!("unit{number}"),
            family,
            scheduling: config.unit.scheduling,
            wavefront_size: config.isa().wavefront_size(),
            fetch_bytes: config.unit.fetch_bytes.into(),
            fetch_ahead: port.hit_latency(Way::Fetch, memory) as u32,
            blocked: false,
            slots: Vec::new(),
            wavefronts: Vec::new(),
            group_wavefronts: 0,
            schedulers: (0..config.unit.schedulers).map(|_| Scheduler::default()).collect(),
            local: LocalMemory::new(&config.local),
            coalescer: Coalescer::new(config.mem.coalesce_lanes, config.mem.l1d.ports),
            port,
            counts: Counts::default(),
            groups: Groups::default(),
            cycles: UnitCycles::default(),
            counted: 0,
            stalls: Stalls::default(),
            traffic: MemoryCounters::default(),
        }
    }

    pub(crate) fn resident_groups(&self) -> u64 {
        self.groups.groups_mapped - self.groups.groups_finished
    }

    /// Forgets the last launch, which has ended, and the data that its first-level caches may hold stale.
    pub(crate) fn clear(&mut self, memory: &mut MemorySystem) {
        if !self.slots.is_empty() {
            self.port.invalidate(Way::Vector, memory);
            self.port.invalidate(Way::Scalar, memory);
        }
        self.slots.clear();
        self.wavefronts.clear();
    }

    /// The lowest number of a resident group.
    pub(crate) fn oldest_group(&self) -> Option<u64> {
        self.slots.iter().filter(|slot| slot.resident > 0).map(|slot| slot.index).min()
    }

    /// Starts group `index` of a launch of which a unit holds `capacity` groups, or goes on with it if it has `begun`.
    pub(crate) fn map(
        &mut self,
        launch: &Launch,
        index: u64,
        begun: Option<WorkGroup>,
        capacity: usize,
        outside: &mut Outside,
    ) {
        self.count_residence(outside.cycle);
        self.groups.groups_mapped += 1;
        let slot = self.slots.iter().position(|slot| slot.resident == 0).unwrap_or(self.slots.len());
        if slot == self.slots.len() {
            let group = WorkGroup::new(launch, (self.number * capacity + slot) as u16);
            self.slots.push(Slot { group, index, resident: 0 });
        }
        self.group_wavefronts = launch.group_wavefronts() as usize;
        match begun {
            Some(group) => self.slots[slot].group = group,
            None => self.slots[slot].group.start(index),
        }
        self.slots[slot].index = index;
        self.slots[slot].resident = self.group_wavefronts;
        for index in 0..self.group_wavefronts {
            self.add_wavefront(slot, index, outside);
        }
    }

    /// A new wavefront joins the emptiest pool.
    fn add_wavefront(&mut self, slot: usize, index: usize, outside: &mut Outside) {
        let pools = 0..self.schedulers.len();
        let scheduler = pools.min_by_key(|&pool| self.schedulers[pool].len()).expect("there is a pool");
        let status = self.slots[slot].group.status(index);
        let mut wavefront = Wavefront {
            slot: slot as u8,
            index: index as u8,
            scheduler: scheduler as u8,
            place: self.schedulers[scheduler].len() as u8,
            status,
            next: self.slots[slot].group.peek(index),
            ahead: 0..0,
            early: [Default::default(); MAX_AHEAD],
            fetched_to: 0,
            fetched: 0,
            in_flight: 0,
            drained: 0,
            waits: F::Waits::default(),
            timeline: Timeline::starting(outside.cycle),
        };
        if F::HAS_SCOREBOARD && status != Status::Ended {
            self.family.decode(&mut wavefront.waits, self.slots[slot].group.dependences(index));
        }
        let id = slot * self.group_wavefronts + index;
        match self.wavefronts.get_mut(id) {
            Some(old) => *old = wavefront,
            None => self.wavefronts.push(wavefront),
        }
        self.schedulers[scheduler].add(id as u16);
        if status == Status::Ended {
            return self.refresh_and_wake(id, outside);
        }
        let hit = self.fetch(id, true, outside);
        let ready = self.refresh(id, outside.cycle);
        if hit {
            self.wake(scheduler, ready, outside);
        }
    }

    /// A wavefront that has ended, and has nothing in flight, leaves. Returns whether it was its group's last.
    fn retire(&mut self, id: usize, cycle: u64) -> bool {
        self.count_residence(cycle);
        let wavefront = &mut self.wavefronts[id];
        wavefront.timeline.account(cycle, &mut self.stalls);
        wavefront.timeline = Timeline::starting(u64::MAX);
        let slot = &mut self.slots[usize::from(wavefront.slot)];
        for later in self.schedulers[usize::from(wavefront.scheduler)].remove(wavefront.place.into()) {
            self.wavefronts[later].place -= 1;
        }
        slot.resident -= 1;
        self.groups.groups_finished += u64::from(slot.resident == 0);
        slot.resident == 0
    }

    fn count_residence(&mut self, cycle: u64) {
        (self.cycles, self.counted) = (self.cycles_at(cycle), cycle);
    }

    pub(crate) fn cycles_at(&self, cycle: u64) -> UnitCycles {
        let resident: usize = self.schedulers.iter().map(Scheduler::len).sum();
        let (mut cycles, passed) = (self.cycles, cycle.saturating_sub(self.counted));
        cycles.active_cycles += if resident > 0 { passed } else { 0 };
        cycles.wavefront_cycles += resident as u64 * passed;
        cycles
    }

    pub(crate) fn record(&self, recorder: &mut Recorder, cycle: u64) {
        let group = Group::new("gpu").unit(&self.name);
        let mut stalls = self.stalls;
        self.wavefronts.iter().for_each(|wavefront| { wavefront.timeline }.account(cycle, &mut stalls));
        counters::record_counts(recorder, group, &self.counts);
        self.family.record(recorder, group, &self.counts);
        recorder.record(group, &self.groups);
        recorder.record(group, &self.cycles_at(cycle));
        recorder.record_table(group.part("stalls"), STALLS, &stalls);
        recorder.record(group.part("local"), &self.local.counters);
        recorder.record(group.part("memory"), &self.traffic);
    }
}
