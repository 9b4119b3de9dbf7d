//! Instructions in the form that warps execute.

use std::cmp::Ordering;

use multiversion::multiversion;

use super::barrier::Reduction;
use super::types::Type;
use crate::activity::Next;
use crate::atomic::Atomic;
use crate::float::Round;

pub(super) const WARP: usize = 32;

/// A 32-bit register of every lane. A predicate is 0 or 1; above a narrower value lies anything.
pub(super) type Row = [u32; WARP];

/// Where 32 bits of an operand lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    Register(u32),
    /// An index into the module's constants.
    Constant(u32),
}

/// An operand. The halves of a 64-bit register are independent registers, and a narrow one's high half is zero.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    pub(super) low: Slot,
    pub(super) high: Slot,
}

impl Slot {
    pub(super) const ZERO: Slot = Slot::Constant(0);
}

impl Value {
    pub(super) const ZERO: Value = Value { low: Slot::ZERO, high: Slot::ZERO };
}

/// An operand's rows.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub(super) low: &'a Row,
    pub(super) high: &'a Row,
}

impl Input<'_> {
    #[inline(always)]
    pub(super) fn bits(self, lane: usize) -> u64 {
        u64::from(self.high[lane]) << 32 | u64::from(self.low[lane])
    }
}

/// What arithmetic takes from registers and gives to them.
pub(super) trait Word: Sized {
    const WIDE: bool = size_of::<Self>() == 8;
    fn read(bits: u64) -> Self;
    fn written(self) -> u64;
}

macro_rules! words {
    ($($word:ty, |$bits:ident| $read:expr, |$value:ident| $written:expr;)*) => {$(
        impl Word for $word {
            #[inline(always)]
            fn read($bits: u64) -> Self {
                $read
            }
            #[inline(always)]
            fn written(self) -> u64 {
                let $value = self;
                $written
            }
        }
    )*};
}

// Arithmetic gives one NaN, since hosts differ in how they pass payloads on.
words! {
    bool, |bits| bits as u32 != 0, |value| value.into();
    u32, |bits| bits as u32, |value| value.into();
    i32, |bits| bits as i32, |value| value as u64;
    u64, |bits| bits, |value| value;
    i64, |bits| bits as i64, |value| value as u64;
    f32, |bits| f32::from_bits(bits as u32), |value| if value.is_nan() { 0x7fff_ffff } else { value.to_bits() }.into();
    f64, |bits| f64::from_bits(bits), |value| if value.is_nan() { u64::MAX >> 1 } else { value.to_bits() };
}

#[inline(always)]
fn put<W: Word>([low, high]: &mut [Row; 2], lane: usize, value: W) {
    let bits = value.written();
    low[lane] = bits as u32;
    if W::WIDE {
        high[lane] = (bits >> 32) as u32;
    }
}

/// Sets every lane of `result`, with the host's widest vectors.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(super) fn put_each<W: Word>(result: &mut [Row; 2], value: impl Fn(usize) -> W) {
    for lane in 0..WARP {
        put(result, lane, value(lane));
    }
}

/// An [`Action::Rows`] from what one lane does.
macro_rules! rows {
    (|$($name:ident: $word:ty),*| $result:expr) => {
        $crate::ptx::op::Action::Rows(|&[$($name,)* ..], result| {
            $crate::ptx::op::put_each(result, move |lane| {
                $(let $name = <$word as $crate::ptx::op::Word>::read($name.bits(lane));)*
                $result
            })
        })
    };
}
pub(super) use rows;

/// The outcomes for which a comparison holds, a bit each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Condition(pub(super) u8);

impl Condition {
    pub(super) const LESS: u8 = 1;
    pub(super) const EQUAL: u8 = 2;
    pub(super) const GREATER: u8 = 4;
    pub(super) const UNORDERED: u8 = 8;

    pub(super) fn holds(self, order: Option<Ordering>) -> bool {
        let outcome = match order {
            Some(Ordering::Less) => Self::LESS,
            Some(Ordering::Equal) => Self::EQUAL,
            Some(Ordering::Greater) => Self::GREATER,
            None => Self::UNORDERED,
        };
        self.0 & outcome != 0
    }
}

/// An instruction's modifiers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mode {
    /// The type of its sources.
    pub(super) source: Type,
    pub(super) result: Type,
    pub(super) round: Round,
    /// Whether denormals count as zero.
    pub(super) flush: bool,
    pub(super) saturate: bool,
    pub(super) condition: Condition,
    /// Joins a comparison with a predicate.
    pub(super) join: fn(bool, bool) -> bool,
    /// Whether its predicate source has a `!`.
    pub(super) negated: bool,
}

impl Mode {
    pub(super) fn of(ty: Type) -> Mode {
        Mode {
            source: ty,
            result: ty,
            round: Round::NearestTiesToEven,
            flush: false,
            saturate: false,
            condition: Condition(0),
            join: |holds, _| holds,
            negated: false,
        }
    }
}

/// Where an address points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StateSpace {
    Generic,
    /// Global and constant memory, and a kernel's parameters.
    Global,
    Shared,
    /// A thread's stack, which holds the parameters of functions too.
    Local,
}

/// Generic addresses reach shared and local memory through windows above every buffer.
pub(super) const SHARED_WINDOW: u64 = 1 << 47;
pub(super) const LOCAL_WINDOW: u64 = SHARED_WINDOW + WINDOW_BYTES;
pub(super) const WINDOW_BYTES: u64 = 1 << 32;
/// The hardware interleaves its lanes' local memory by words, so that like offsets coalesce.
pub(crate) const INTERLEAVE: u64 = 4 * WARP as u64;
/// A function's address is this plus its index.
pub(super) const FIRST_FUNCTION: u64 = LOCAL_WINDOW + WINDOW_BYTES;
/// The address of the first op, for instruction caches.
pub(crate) const FIRST_OP: u64 = 1 << 45;
/// As on Fermi. Later chips have 16, but need fewer instructions than PTX does.
pub(super) const OP_BYTES: u8 = 8;

impl StateSpace {
    pub(super) fn window(self) -> u64 {
        match self {
            StateSpace::Generic | StateSpace::Global => 0,
            StateSpace::Shared => SHARED_WINDOW,
            StateSpace::Local => LOCAL_WINDOW,
        }
    }
}

/// The part of an address that is known only as a kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Zero,
    Frame,
    Parameters,
    /// The module's shared variable of that index, which each kernel places for itself.
    Shared(usize),
}

/// What is added to an op's first source to make its address.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) space: StateSpace,
    pub(super) origin: Origin,
    pub(super) offset: u64,
    /// Whether the access must miss the L1.
    pub(super) coherent: bool,
}

/// Bytes of a stack frame, or of a kernel's parameters.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) offset: u32,
    pub(super) size: u32,
}

#[derive(Clone, Debug)]
pub(super) struct Call {
    /// The function's index; without one, the first source is its address.
    pub(super) callee: Option<usize>,
    pub(super) arguments: Vec<Span>,
    pub(super) returns: Vec<Span>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Special {
    Thread(usize),
    Group(usize),
    /// A word of the [`Header`](super::entry::Header).
    Launch(usize),
    Lane,
    /// The mask of the lanes whose number compares so with this one's.
    LaneMask(Condition),
    Warp,
    Unit,
    Clock {
        shift: u32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Collective {
    /// Gives the lane to read, and whether it is in range, from the lane's own number and two operands.
    Shuffle(fn(i32, i32, i32) -> (i32, bool)),
    /// Gives the result from the lanes that vote yes and those that vote at all.
    Vote(fn(u32, u32) -> u32),
    MatchAny,
    MatchAll,
    Reduce(fn(i128, i128) -> i128),
    ActiveMask,
}

/// A matrix in memory.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tile {
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) row_major: bool,
}

/// An op's one or two results, from its sources.
pub(super) type LaneFunction = fn(&Mode, [u64; 4]) -> u128;

#[derive(Clone, Debug)]
pub(super) enum Action {
    /// Common arithmetic, on all lanes at once.
    Rows(fn(&[Input; 3], &mut [Row; 2])),
    /// Other arithmetic, on each active lane.
    Lane(LaneFunction),
    /// Splits a register into the results.
    Unpack,
    Special(Special),
    AddressOf(Place),
    Load(Place),
    Store(Place),
    /// Without an operation, it adds reals.
    Atomic(Place, Option<Atomic>),
    Collective(Collective),
    LoadTile(Place, Tile),
    StoreTile(Place, Tile),
    MultiplyTiles {
        rows: usize,
        columns: usize,
    },
    /// Goes to the one target, or to the one that the source picks. Lanes that part meet again at `join`.
    Branch {
        targets: Vec<u32>,
        join: u32,
    },
    Call(Call),
    Return,
    Exit,
    Barrier {
        waits: bool,
        reduction: Option<Reduction>,
    },
    Nothing,
    Trap,
}

#[derive(Clone, Debug)]
pub(super) struct Op {
    pub(super) action: Action,
    /// A predicate, and the value that it must have.
    pub(super) guard: Option<(Slot, bool)>,
    pub(super) sources: Vec<Value>,
    pub(super) results: Vec<Value>,
    pub(super) mode: Mode,
    pub(super) summary: Next,
    /// The registers in the above, for a scoreboard.
    pub(super) reads: Vec<u16>,
    pub(super) writes: Vec<u16>,
    /// Where its text starts.
    pub(super) position: u32,
}

fn registers(slots: impl Iterator<Item = Slot>) -> impl Iterator<Item = usize> {
    slots.filter_map(|slot| if let Slot::Register(register) = slot { Some(register as usize) } else { None })
}

impl Op {
    pub(super) fn registers_read(&self) -> impl Iterator<Item = usize> {
        let sources = self.sources.iter().flat_map(|value| [value.low, value.high]);
        registers(sources.chain(self.guard.map(|(slot, _)| slot)))
    }

    pub(super) fn registers_written(&self) -> impl Iterator<Item = usize> {
        registers(self.results.iter().flat_map(|value| [value.low, value.high]))
    }
}
