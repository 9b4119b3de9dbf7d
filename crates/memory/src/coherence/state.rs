//! The NMOESI states, and what requests ask for.

use crate::Kind;

/// What a cache may do with a block. A cache's rights cover the caches above it, so it may hold a block
/// `EXCLUSIVE` while one of them has it `MODIFIED`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct State(pub(super) u8);

pub(super) const VALID: u8 = 1;
pub(super) const SOLE: u8 = 2;
pub(super) const DIRTY: u8 = 4;
const UNOWNED: u8 = 8;
pub(super) const STATE_BITS: u8 = VALID | SOLE | DIRTY | UNOWNED;

/// Invalid is the absence of a line.
impl State {
    /// Clean, and others may have it.
    pub(crate) const SHARED: State = State(VALID);
    /// Clean, and no other has it.
    pub(crate) const EXCLUSIVE: State = State(VALID | SOLE);
    /// Dirty, and others may have it: this cache answers for the data.
    pub(crate) const OWNED: State = State(VALID | DIRTY);
    /// Dirty, and no other has it.
    pub(crate) const MODIFIED: State = State(VALID | SOLE | DIRTY);
    /// Written without invalidating the others.
    pub(crate) const NON_COHERENT: State = State(VALID | DIRTY | UNOWNED);

    pub(crate) fn is_sole(self) -> bool {
        self.0 & SOLE != 0
    }

    pub(crate) fn is_dirty(self) -> bool {
        self.0 & DIRTY != 0
    }

    /// Whether a read by another cache has to ask this one.
    pub(super) fn answers_reads(self) -> bool {
        matches!(self, State::MODIFIED | State::OWNED | State::EXCLUSIVE)
    }

    /// After it gains the sole right to the block, or the duty to write it back.
    pub(super) fn gaining(self, sole: bool, dirty: bool) -> State {
        match (sole || self.is_sole(), dirty || self.is_dirty()) {
            (true, true) => State::MODIFIED,
            (true, false) => State::EXCLUSIVE,
            (false, true) if self != State::NON_COHERENT => State::OWNED,
            (false, _) => self,
        }
    }

    /// After another cache reads the block.
    pub(super) fn after_remote_read(self) -> State {
        State(self.0 & !SOLE)
    }

    /// After the cache's own client has made an access, or `None` if that has to ask the level below first.
    pub(crate) fn after(self, need: Need) -> Option<State> {
        match need {
            Need::Fetch | Need::Read => Some(self),
            Need::Own => self.is_sole().then_some(self),
            Need::Write => self.is_sole().then_some(State::MODIFIED),
            Need::WriteNonCoherent if self == State::MODIFIED => Some(self),
            Need::WriteNonCoherent => Some(State::NON_COHERENT),
            Need::Flush => None,
        }
    }
}

/// What a request wants done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Need {
    /// A copy that will not be written.
    Fetch,
    /// A copy, the sole one if nobody else has any.
    #[default]
    Read,
    /// The sole copy.
    Own,
    /// The sole copy, written.
    Write,
    /// A copy, written.
    WriteNonCoherent,
    /// No copy anywhere.
    Flush,
}

impl Need {
    #[inline]
    pub(crate) fn of(kind: Kind) -> Need {
        match kind {
            Kind::Fetch | Kind::Refetch => Need::Fetch,
            Kind::Load | Kind::Prefetch => Need::Read,
            Kind::Store | Kind::Atomic => Need::Write,
            Kind::PrefetchWrite => Need::Own,
            Kind::NonCoherentStore | Kind::WriteThrough => Need::WriteNonCoherent,
            Kind::Flush => Need::Flush,
        }
    }

    pub(crate) fn invalidates(self) -> bool {
        matches!(self, Need::Own | Need::Write | Need::Flush)
    }

    pub(crate) fn only_reads(self) -> bool {
        matches!(self, Need::Fetch | Need::Read)
    }

    /// Whether an access that waited for a request with this need is done when that request is.
    pub(crate) fn covers(self, waiter: Need) -> bool {
        match self {
            Need::Flush => waiter == Need::Flush,
            Need::Write => waiter != Need::Flush,
            _ => waiter == self || waiter.only_reads(),
        }
    }
}
