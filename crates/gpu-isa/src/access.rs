//! What a memory instruction touched, for coalescing and bank conflicts.

use crate::activity::Operation;
use crate::lanes::{LANES, Lanes, lanes_in};

/// Where an access goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Buffers, with an address for each lane.
    Global,
    /// Buffers, through the constant cache. AMD's have one address for the wavefront, given as lane 0.
    Scalar,
    /// Work-items' private memory. Its device addresses lie above every buffer.
    Scratch,
    /// The work-group's local memory. Addresses are offsets into it.
    Local,
}

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// Reads.
    Load,
    /// Writes.
    Store,
    /// Reads and writes in one step.
    Atomic,
}

impl AccessKind {
    pub(crate) fn in_local_memory(self) -> Operation {
        match self {
            AccessKind::Load => Operation::LocalLoad,
            AccessKind::Store => Operation::LocalStore,
            AccessKind::Atomic => Operation::LocalAtomic,
        }
    }
}

/// The memory that one instruction touched. Keep one, and pass it to every step.
#[derive(Clone, Debug)]
pub struct Access {
    /// Where it goes.
    pub space: Space,
    /// What it does.
    pub kind: AccessKind,
    /// The lanes that take part, a bit each.
    pub lanes: u64,
    /// Bytes in each piece.
    pub size: u32,
    /// Whether it must miss the first cache, so as to see other compute units' stores.
    pub coherent: bool,
    /// Pieces for each lane, `stride` bytes apart.
    pub(crate) count: u32,
    pub(crate) stride: i64,
    pub(crate) addresses: Lanes<u64>,
}

impl Default for Access {
    fn default() -> Self {
        Access {
            space: Space::Global,
            kind: AccessKind::Load,
            lanes: 0,
            size: 0,
            coherent: false,
            count: 1,
            stride: 0,
            addresses: Lanes([0; LANES]),
        }
    }
}

impl Access {
    /// How many separate pieces each lane touches: mostly one, and two for `ds_read2` and its like.
    #[inline]
    pub fn pieces(&self) -> u32 {
        self.count
    }

    /// Each lane that takes part, lowest first, with the address of its piece number `piece`.
    pub fn addresses(&self, piece: u32) -> impl Iterator<Item = (usize, u64)> + '_ {
        let offset = self.stride * i64::from(piece);
        lanes_in(self.lanes).map(move |lane| (lane, self.addresses[lane].wrapping_add_signed(offset)))
    }

    /// Where each lane's first piece lies. Those of lanes that take no part mean nothing.
    #[inline]
    pub fn first_addresses(&self) -> &[u64] {
        &self.addresses[..]
    }

    /// Describes an access of one piece a lane. The caller fills in the addresses.
    pub(crate) fn begin(&mut self, space: Space, kind: AccessKind, lanes: u64, size: u32) {
        (self.space, self.kind, self.lanes, self.size) = (space, kind, lanes, size);
        (self.coherent, self.count, self.stride) = (false, 1, 0);
    }

    /// How many registers each lane's data fills.
    pub(crate) fn words(&self) -> usize {
        (self.size.div_ceil(4) * self.count) as usize
    }

    /// How far from a lane's address the data of its register number `word` lies.
    pub(crate) fn offset_of(&self, word: usize) -> i64 {
        if word == 0 {
            return 0;
        }
        let (word, per_piece) = (word as u32, self.size.div_ceil(4));
        i64::from(word / per_piece) * self.stride + i64::from(word % per_piece * 4)
    }
}
