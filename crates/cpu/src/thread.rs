//! One hardware thread's state, and what it shares with the others. The stages are in `frontend` and `backend`.

use ergscope_engine::{Clock, Time};
use ergscope_memory::{Kind, MemorySystem, Port, Request, Side};

use crate::backend::{
    Binder, LoadStoreUnit, PendingSquash, RenameTable, Resources, Structure, Units, Wheel, Window,
};
use crate::branch::BranchUnit;
use crate::counters::SLOTS;
use crate::frontend::{FrontEnd, Path, UopCache};
use crate::probe::{Origin, Probe};
use crate::tally::Tally;
use crate::{Config, Guest, Source};

/// What a core's threads share.
pub(crate) struct Shared {
    pub(crate) config: Config,
    pub(crate) core: usize,
    pub(crate) units: Units,
    pub(crate) binder: Binder,
    pub(crate) branches: BranchUnit,
    pub(crate) uop_cache: Option<UopCache>,
    pub(crate) code: CachePort,
    pub(crate) data: CachePort,
    pub(crate) slots: [u64; SLOTS.len()],
}

impl Shared {
    pub(crate) fn new(config: &Config, core: usize, memory: &MemorySystem) -> Shared {
        let clock = Clock::from_mhz(config.frequency_mhz);
        let [code, data] = [Side::Instruction, Side::Data]
            .map(|side| CachePort::new(memory, memory.port(core, side), clock));
        Shared {
            config: config.clone(),
            core,
            units: Units::new(config, data.hit_latency),
            binder: Binder::new(),
            branches: BranchUnit::new(&config.branch),
            uop_cache: UopCache::new(&config.uop_cache),
            code,
            data,
            slots: [0; SLOTS.len()],
        }
    }
}

/// A first-level cache as the core sees it.
pub(crate) struct CachePort {
    pub(crate) port: Port,
    pub(crate) block_size: u64,
    pub(crate) hit_latency: u64,
    clock: Clock,
    /// The latency on that clock.
    hit_time: Time,
}

impl CachePort {
    fn new(memory: &MemorySystem, port: Port, clock: Clock) -> CachePort {
        let (block_size, hit_latency) = (memory.block_size(port), memory.hit_latency(port).max(1));
        CachePort { port, block_size, hit_latency, clock, hit_time: clock.time(hit_latency) }
    }

    pub(crate) fn set_clock(&mut self, clock: Clock) {
        (self.clock, self.hit_time) = (clock, clock.time(self.hit_latency));
    }

    /// Whether an access touches two blocks.
    #[inline(always)]
    pub(crate) fn splits(&self, address: u64, size: u8) -> bool {
        address ^ address.wrapping_add(u64::from(size) - 1) >= self.block_size
    }

    /// An access's duration in cycles, at least one. A plain hit needs no division.
    #[inline(always)]
    pub(crate) fn cycles(&self, duration: Time) -> u64 {
        if duration == self.hit_time { self.hit_latency } else { self.clock.next_cycle(duration).max(1) }
    }
}

/// The cycle being simulated, and all that a stage may touch besides its own thread.
pub(crate) struct Cycle<'a> {
    pub(crate) number: u64,
    pub(crate) time: Time,
    pub(crate) shared: &'a mut Shared,
    pub(crate) memory: &'a mut MemorySystem,
    pub(crate) source: &'a mut dyn Source,
    /// Whether a stage has more to do in the next cycle. If not, the core sleeps until a timer or a reply.
    pub(crate) moved: bool,
    /// The ports that have yet to issue, a bit for each.
    pub(crate) free_ports: u32,
}

pub(crate) struct Thread {
    /// Its number among all of the machine's hardware threads, and within its core.
    pub(crate) id: usize,
    index: u32,
    pub(crate) running: bool,
    pub(crate) guest: Guest,
    /// The version of the guest's mappings that the TLBs reflect.
    pub(crate) mappings: u64,
    pub(crate) front: FrontEnd,
    pub(crate) window: Window,
    pub(crate) table: RenameTable,
    pub(crate) wheel: Wheel,
    pub(crate) lsu: LoadStoreUnit,
    pub(crate) squash: PendingSquash,
    /// The entries that it holds.
    pub(crate) held: Resources,
    /// The structure that last stopped dispatch.
    pub(crate) blocked_by: Structure,
    /// The first cycle in which micro-ops may dispatch again after an ordering violation.
    pub(crate) replay_at: u64,
    /// On an in-order core, the oldest micro-op that may not have issued.
    pub(crate) next_in_order: u64,
    /// Whether a load has missed since switch-on-event fetch last looked.
    pub(crate) missed_recently: bool,
    pub(crate) counts: Tally,
    pub(crate) probe: Probe,
}

impl Thread {
    pub(crate) fn new(config: &Config, id: usize, index: u32) -> Thread {
        let window = Window::new(config);
        Thread {
            id,
            index,
            running: false,
            guest: Guest::default(),
            mappings: u64::MAX,
            front: FrontEnd::new(config),
            wheel: Wheel::new(window.slots()),
            window,
            table: RenameTable::new(),
            lsu: LoadStoreUnit::new(&config.lsq),
            squash: PendingSquash::default(),
            held: Resources::NONE,
            blocked_by: Structure::Rob,
            replay_at: 0,
            next_in_order: 0,
            missed_recently: false,
            counts: Tally::new(),
            probe: Probe::new(),
        }
    }

    #[inline]
    pub(crate) fn request(
        &self,
        kind: Kind,
        address: u64,
        pc: u64,
        sequence: u64,
        waiter: Waiter,
    ) -> Request {
        let Guest { space, account } = self.guest;
        let origin = Origin { thread: self.id, sequence }.packed();
        Request { kind, address, space, pc, account, origin, token: waiter.token(self.index) }
    }

    /// Whether it has stopped fetching and everything that it fetched is in memory or registers.
    #[inline]
    pub(crate) fn has_drained(&self) -> bool {
        self.front.path == Path::Stopped
            && self.running
            && self.window.is_empty()
            && self.lsu.stores.has_drained()
    }

    /// The first cycle after `cycle` in which a timer lets it move.
    #[inline(always)]
    pub(crate) fn next_activity(&self, cycle: u64, config: &Config) -> u64 {
        let future = |at: u64| if at > cycle { at } else { u64::MAX };
        let issue = self.wheel.next_after(cycle).unwrap_or(u64::MAX);
        let commit = self.next_commit(config.commit_latency).map_or(u64::MAX, |at| at.max(cycle + 1));
        issue.min(commit).min(future(self.front.resume_at)).min(future(self.replay_at))
    }
}

/// Who waits for a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Waiter {
    Nobody,
    /// A place in the table of missed loads.
    Load(u16),
    /// A place in the store queue.
    Store(u16),
    /// The number of a fetch request.
    Fetch(u16),
}

impl Waiter {
    #[inline]
    fn token(self, thread: u32) -> u32 {
        let (kind, number) = match self {
            Waiter::Nobody => (0, 0),
            Waiter::Load(place) => (1, place),
            Waiter::Store(place) => (2, place),
            Waiter::Fetch(number) => (3, number),
        };
        thread << 18 | kind << 16 | u32::from(number)
    }

    /// The thread's index in its core, and the waiter, that a token names.
    pub(crate) fn of(token: u32) -> (usize, Waiter) {
        let number = token as u16;
        let waiters = [Waiter::Nobody, Waiter::Load(number), Waiter::Store(number), Waiter::Fetch(number)];
        (token as usize >> 18, waiters[token as usize >> 16 & 3])
    }
}
