//! What clients say to the memory system, and what they hear back.

use ergscope_engine::{Clock, Time};

/// A core, or anything else that has a first-level cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Client {
    /// Its clock, which its caches and TLBs follow.
    pub clock: Clock,
    /// Its kind, as `mem.kinds` names it. The base kind is the empty string.
    pub kind: String,
}

/// A kind that no core can have.
const DEVICE: &str = "(device)";

impl Client {
    /// A client that is no core, such as a GPU's compute unit. It has no TLBs, and translates in no time.
    pub fn device(clock: Clock) -> Client {
        Client { clock, kind: DEVICE.into() }
    }

    pub(crate) fn is_device(&self) -> bool {
        self.kind == DEVICE
    }
}

/// One of a core's two ways into the memory system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Fetches.
    Instruction,
    /// Everything else.
    Data,
}

/// A core and a side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port(u32);

impl Port {
    pub(crate) fn new(core: usize, side: Side) -> Port {
        Port(2 * core as u32 + side as u32)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn core(self) -> usize {
        self.index() / 2
    }

    pub(crate) fn side(self) -> Side {
        [Side::Instruction, Side::Data][self.index() % 2]
    }
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Reads instructions.
    Fetch,
    /// Reads data.
    Load,
    /// Writes data, once every other copy is gone.
    Store,
    /// Reads and writes in one step: it needs no `Store` after it.
    Atomic,
    /// Asks for a block, and waits for nothing.
    Prefetch,
    /// Asks for a block and the right to write it, and waits for nothing.
    PrefetchWrite,
    /// Takes a block out of every cache, and writes it to memory if it is dirty.
    Flush,
    /// Writes data and leaves other copies alone, as a GPU does.
    NonCoherentStore,
    /// Writes data into the level below the first, which fetches nothing for it. It is always
    /// [`Response::Pending`], so its client limits how many are in flight.
    WriteThrough,
    /// Drops the first level's clean copy, and then reads as `Fetch` does.
    Refetch,
}

impl Kind {
    pub(crate) fn is_prefetch(self) -> bool {
        matches!(self, Kind::Prefetch | Kind::PrefetchWrite)
    }
}

/// An access within one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// What it does.
    pub kind: Kind,
    /// Its virtual address.
    pub address: u64,
    /// Its address space.
    pub space: u32,
    /// The instruction's address, for prefetchers.
    pub pc: u64,
    /// Whom its misses are charged to, for [`MemorySystem::misses_of`](crate::MemorySystem::misses_of).
    pub account: u8,
    /// Names it in the [log of misses](crate::MemorySystem::log_misses). Zero keeps it out of the log.
    pub origin: u64,
    /// Comes back in the [`Reply`], if the access is [`Response::Pending`].
    pub token: u32,
}

/// The immediate answer to a [`Request`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// It is done at this time, which need not be a clock edge.
    Hit(Time),
    /// A [`Reply`] with its token will say when it is done.
    Pending,
    /// It was not taken. A [`Reply`] without a token will say when to try again.
    Full,
}

/// News for a port, true at the time of the advance that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply {
    /// The port's core.
    pub core: usize,
    /// The port's side.
    pub side: Side,
    /// The access that is done, or `None` if the port said [`Response::Full`] and now has room.
    pub token: Option<u32>,
}

/// Says which pages are the same memory. It is asked only on a TLB miss.
pub trait PageTable {
    /// A number that identifies the 4 KiB frame behind an address. An access to an address that has none
    /// takes the time of a hit and leaves no trace.
    fn frame(&self, space: u32, address: u64) -> Option<u64>;
}

/// A page table in which every address is mapped, and is the same memory in every space.
#[derive(Clone, Copy, Debug)]
pub struct FlatPages;

impl PageTable for FlatPages {
    fn frame(&self, _space: u32, address: u64) -> Option<u64> {
        Some(address >> 12)
    }
}

/// A cache as CPUID and /sys describe it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheDescription {
    /// Its level, from 1.
    pub level: u32,
    /// What it holds.
    pub serves: crate::Serves,
    /// Its capacity in bytes.
    pub size: u64,
    /// Blocks in a set.
    pub ways: u32,
    /// Bytes in a block.
    pub block: u32,
    /// Cores that share it.
    pub shared_by: u32,
}

/// One cache of a machine, with all its banks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CacheInstance {
    /// Its table's name, such as `l2`.
    pub name: String,
    /// Which instance it is among the statistics, such as `core3`. Empty if it is the only one.
    pub unit: String,
    /// Its capacity in bytes.
    pub size: u64,
    /// Its associativity.
    pub ways: u32,
    /// The bytes of a block.
    pub block: u64,
    /// The core that uses it, if only one does.
    pub owner: Option<usize>,
}
