//! The compute units, and the dispatcher that deals a kernel's work-groups to them.

use ergscope_engine::{Clock, Group, Recorder, Time};
use ergscope_gpu_isa::{DeviceMemory, Fault, Listing, WorkGroup};
use ergscope_memory::{MemorySystem, Reply};

use crate::Config;
use crate::agenda::{Agenda, NEVER};
use crate::counters::{self, Cycles};
use crate::families::Family;
use crate::hierarchy::Clients;
use crate::job::Accepted;
use crate::unit::{ComputeUnit, Outside, Skipped, Touched};

/// The turns whose data the host is asked for together.
const BATCH: usize = 16;

/// A chip of any family. It is called once a cycle, so that nothing is dispatched dynamically for an instruction.
pub(crate) trait AnyChip {
    /// Takes a kernel, whose launch begins in `cycle`. There must be no other.
    fn start(&mut self, kernel: Accepted, cycle: u64, memory: &mut MemorySystem);

    /// The next cycle in which it has something to do.
    fn next_cycle(&self) -> u64;

    /// The blocks that its last cycle asked for, each with whether it writes them.
    fn accesses(&mut self) -> &mut Vec<(u64, bool)>;

    /// Runs that cycle, and hands the kernel back if it has ended.
    fn run_cycle(
        &mut self,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
    ) -> Result<Option<Accepted>, Fault>;

    fn deliver(&mut self, reply: Reply, now: Time, memory: &mut MemorySystem);

    fn record(&self, recorder: &mut Recorder, cycle: u64);

    /// How far the kernel in flight has come.
    fn progress(&self) -> Progress;

    /// The lowest number of a group that has not ended.
    fn oldest_group(&self) -> u64;

    /// Executes the next group without time. If it outlasts `patience` instructions, a unit will go on with it, and
    /// no other may be skipped before.
    fn skip_group(
        &mut self,
        patience: u64,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
    ) -> Result<Skipped, Fault>;

    /// Hands the kernel back in `cycle`, if all its groups have ended.
    fn finish(&mut self, cycle: u64) -> Option<Accepted>;
}

/// A launch's work-groups.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) mapped: u64,
    pub(crate) groups: u64,
    /// As many as the chip holds.
    pub(crate) wave: u64,
}

/// The kernel in flight.
struct Dispatch {
    kernel: Accepted,
    started: u64,
    mapped: u64,
    resident: u64,
    /// The unit to try first, and the first cycle in which a group may go.
    unit: usize,
    cycle: u64,
    /// The storage of skipped groups, or the next group if it has begun there.
    spare: Option<WorkGroup>,
    begun: Option<WorkGroup>,
}

pub(crate) struct Chip<F: Family> {
    clock: Clock,
    clients: Clients,
    launch_cycles: u64,
    dispatch_cycles: u64,
    /// Of each unit.
    schedulers: usize,
    places: u64,
    units: Vec<ComputeUnit<F>>,
    agenda: Agenda,
    /// The schedulers of the cycle in hand; kept for its storage.
    due: Vec<u32>,
    accesses: Vec<(u64, bool)>,
    touched: Touched,
    dispatch: Option<Dispatch>,
    /// The cycles of the kernels that have ended.
    cycles: u64,
}

impl Dispatch {
    /// When the next work-group goes to one of so many units.
    #[inline]
    fn next_cycle(&self, units: usize) -> u64 {
        let has_room = self.resident < u64::from(self.kernel.occupancy.groups) * units as u64;
        if has_room && self.mapped < self.kernel.launch.groups() { self.cycle } else { NEVER }
    }
}

impl<F: Family> Chip<F> {
    pub(crate) fn new(config: &Config, family: F, clients: Clients, memory: &MemorySystem) -> Self {
        let (units, schedulers) = (config.units as usize, config.unit.schedulers as usize);
        Chip {
            clock: config.clock(),
            clients,
            launch_cycles: config.launch_cycles.into(),
            dispatch_cycles: config.dispatch_cycles.into(),
            schedulers,
            places: config.unit.wavefronts.into(),
            units: (0..units)
                .map(|unit| ComputeUnit::new(config, family.clone(), unit, clients, memory))
                .collect(),
            agenda: Agenda::new(units * schedulers, family.period()),
            due: Vec::new(),
            accesses: Vec::new(),
            touched: Touched::default(),
            dispatch: None,
            cycles: 0,
        }
    }
}

/// A scheduler whose turn it is, and the wavefront that is to go first.
#[derive(Clone, Copy, Default)]
struct Turn {
    unit: u16,
    pool: u16,
    foreseen: Option<u16>,
}

/// Gives a batch of schedulers their turns, and returns how many work-groups finish. The host would wait for memory
/// several times in each, so it is asked for all the schedulers, then their wavefronts, and then their instructions.
#[inline(always)]
fn take_turns<F: Family>(
    units: &mut [ComputeUnit<F>],
    batch: &[u32],
    pools: u32,
    listing: &Listing,
    data: &mut DeviceMemory,
    outside: &mut Outside,
) -> Result<u64, Fault> {
    let turns = &mut [Turn::default(); BATCH][..batch.len()];
    for (turn, scheduler) in turns.iter_mut().zip(batch) {
        (turn.unit, turn.pool) = ((scheduler / pools) as u16, (scheduler % pools) as u16);
        units[usize::from(turn.unit)].prefetch_scheduler(turn.pool.into());
    }
    for turn in turns.iter_mut() {
        turn.foreseen = units[usize::from(turn.unit)].foresee(turn.pool.into(), outside.cycle);
    }
    for turn in turns.iter() {
        if let Some(wavefront) = turn.foreseen {
            units[usize::from(turn.unit)].prefetch_instruction(wavefront.into());
        }
    }
    let mut finished = 0;
    for turn in turns.iter() {
        finished +=
            u64::from(units[usize::from(turn.unit)].turn(turn.pool.into(), listing, data, outside)?);
    }
    Ok(finished)
}

impl<F: Family> AnyChip for Chip<F> {
    fn start(&mut self, kernel: Accepted, cycle: u64, memory: &mut MemorySystem) {
        self.units.iter_mut().for_each(|unit| unit.clear(memory));
        let first = cycle + self.launch_cycles;
        self.dispatch = Some(Dispatch {
            kernel,
            started: cycle,
            mapped: 0,
            resident: 0,
            unit: 0,
            cycle: first,
            spare: None,
            begun: None,
        });
    }

    fn next_cycle(&self) -> u64 {
        let dispatch = self.dispatch.as_ref().map_or(NEVER, |dispatch| dispatch.next_cycle(self.units.len()));
        dispatch.min(self.agenda.next_cycle())
    }

    fn run_cycle(
        &mut self,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
    ) -> Result<Option<Accepted>, Fault> {
        let cycle = self.next_cycle();
        self.agenda.take(cycle, &mut self.due);
        self.accesses.clear();
        let Some(dispatch) = &mut self.dispatch else { return Ok(None) };
        let (outside, units) = (
            &mut Outside {
                cycle,
                memory,
                agenda: &mut self.agenda,
                accesses: &mut self.accesses,
                touched: &mut self.touched,
            },
            self.units.len(),
        );
        if dispatch.next_cycle(units) == cycle {
            let capacity = dispatch.kernel.occupancy.groups;
            let mut in_turn = (dispatch.unit..units).chain(0..dispatch.unit);
            let unit = in_turn.find(|&unit| self.units[unit].resident_groups() < capacity.into());
            let unit = unit.expect("a unit has room");
            self.units[unit].map(
                &dispatch.kernel.launch,
                dispatch.mapped,
                dispatch.begun.take(),
                capacity as usize,
                outside,
            );
            (dispatch.mapped, dispatch.resident) = (dispatch.mapped + 1, dispatch.resident + 1);
            (dispatch.unit, dispatch.cycle) = ((unit + 1) % units, cycle + self.dispatch_cycles);
        }
        let listing = dispatch.kernel.launch.kernel().listing();
        for batch in self.due.chunks(BATCH) {
            let finished =
                take_turns(&mut self.units, batch, self.schedulers as u32, listing, data, outside)?;
            if finished > 0 {
                dispatch.resident -= finished;
                dispatch.cycle = dispatch.cycle.max(cycle + 1);
            }
        }
        Ok(self.finish(cycle))
    }

    #[inline]
    fn finish(&mut self, cycle: u64) -> Option<Accepted> {
        let dispatch =
            self.dispatch.take_if(|it| it.resident == 0 && it.mapped == it.kernel.launch.groups())?;
        self.cycles += cycle - dispatch.started;
        self.agenda.clear();
        Some(dispatch.kernel)
    }

    fn progress(&self) -> Progress {
        let Some(Dispatch { kernel, mapped, .. }) = &self.dispatch else { return Progress::default() };
        let wave = u64::from(kernel.occupancy.groups) * self.units.len() as u64;
        Progress { mapped: *mapped, groups: kernel.launch.groups(), wave }
    }

    fn oldest_group(&self) -> u64 {
        self.units.iter().filter_map(ComputeUnit::oldest_group).min().unwrap_or(self.progress().mapped)
    }

    fn skip_group(
        &mut self,
        patience: u64,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
    ) -> Result<Skipped, Fault> {
        let (wave, units) = (self.progress().wave, self.units.len() as u64);
        let dispatch = self.dispatch.as_mut().expect("a kernel is in flight");
        let launch = &dispatch.kernel.launch;
        let mut group = dispatch.spare.take().unwrap_or_else(|| WorkGroup::new(launch, wave as u16));
        group.start(dispatch.mapped);
        let unit = &mut self.units[(dispatch.mapped % units) as usize];
        let skipped = unit.skip(
            &mut group,
            launch.group_wavefronts() as usize,
            patience,
            &mut self.touched,
            memory,
            data,
        )?;
        dispatch.mapped += u64::from(skipped.ended);
        *if skipped.ended { &mut dispatch.spare } else { &mut dispatch.begun } = Some(group);
        Ok(skipped)
    }

    fn deliver(&mut self, reply: Reply, now: Time, memory: &mut MemorySystem) {
        let ((unit, way), cycle) = (self.clients.unit(reply.core, reply.side), self.clock.next_cycle(now));
        self.agenda.skip_to(cycle);
        self.units[unit].deliver(
            way,
            reply.token,
            now,
            &mut Outside {
                cycle,
                memory,
                agenda: &mut self.agenda,
                accesses: &mut self.accesses,
                touched: &mut self.touched,
            },
        );
    }

    fn accesses(&mut self) -> &mut Vec<(u64, bool)> {
        &mut self.accesses
    }

    fn record(&self, recorder: &mut Recorder, cycle: u64) {
        let cycles = self.cycles + self.dispatch.as_ref().map_or(0, |dispatch| cycle - dispatch.started);
        let unit_cycles = cycles * self.units.len() as u64;
        let active: u64 = self.units.iter().map(|unit| unit.cycles_at(cycle).active_cycles).sum();
        let totals = Cycles {
            cycles,
            idle_unit_cycles: unit_cycles - active,
            scheduler_cycles: unit_cycles * self.schedulers as u64,
            place_cycles: unit_cycles * self.places,
        };
        recorder.record(Group::new("gpu"), &totals);
        counters::record_operations(recorder, self.units.iter().map(|unit| &unit.counts));
        self.units.iter().for_each(|unit| unit.record(recorder, cycle));
    }
}
