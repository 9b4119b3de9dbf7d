//! The tags of one bank of a cache. There is no data: execution has that.

use std::ops::Range;

use std::ops::RangeBounds;

use super::state::{DIRTY, SOLE, STATE_BITS, State, VALID};
use crate::config::{CacheConfig, MAX_SECTORS};
use crate::graph::{Selector, modulo};
use crate::replacement::{AnyPolicy, Policy, Replacement};

/// A line's word is its block number above this many bits of flags. An empty line is zero, so that the
/// host provides a large cache's pages only when they are used.
const FLAG_BITS: u32 = 8;
const FLAGS: u64 = (1 << FLAG_BITS) - 1;
/// A prefetch brought the block, and nobody has asked for it yet.
const UNUSED_PREFETCH: u64 = 1 << 7;
const SHORTCUTS: usize = 2048;
const NO_LINE: u32 = u32::MAX;

/// A place in the array.
pub(crate) type Line = usize;

/// A block that has left its line.
#[derive(Clone, Copy, Debug)]
pub(super) struct Departed {
    pub(super) address: u64,
    pub(super) state: State,
    pub(super) unused_prefetch: bool,
}

#[derive(Debug)]
pub(crate) struct Tags {
    /// Both are empty until the first insertion, so that an idle cache costs nothing.
    words: Vec<u64>,
    ranks: Vec<u64>,
    empty_lines: usize,
    /// For first levels, the line in which a block was last found. This saves the host a
    /// search, and stands for no hardware.
    shortcuts: Vec<u32>,
    policy: AnyPolicy,
    selector: Selector,
    block_shift: u32,
    sets: u64,
    /// Set in the usual case, in which the set is just the low bits of the block number.
    set_mask: Option<u64>,
    ways: usize,
    /// Blocks that share a tag. They lie in the same way of neighbouring sets.
    sectors: usize,
}

impl Tags {
    /// A memory has no `config`, and holds no lines.
    pub(super) fn new(config: Option<&CacheConfig>, selector: Selector, seed: u64) -> Tags {
        let (sets, ways) = config.map_or((1, 0), |config| (config.sets(), config.ways as usize));
        Tags {
            words: Vec::new(),
            ranks: Vec::new(),
            empty_lines: sets as usize * ways,
            shortcuts: Vec::new(),
            policy: AnyPolicy::new(config.map_or(Replacement::Lru, |config| config.replacement), seed),
            selector,
            block_shift: config.map_or(0, |config| config.block_size.0.trailing_zeros()),
            sets,
            set_mask: (sets.is_power_of_two() && !selector.is_striped()).then(|| sets - 1),
            ways,
            sectors: config.map_or(1, |config| config.sectors as usize),
        }
    }

    #[inline]
    pub(crate) fn block_size(&self) -> u64 {
        1 << self.block_shift
    }

    /// Does a hit, if a shortcut leads to the block and its state needs no change.
    #[inline(always)]
    pub(crate) fn hit_by_shortcut(&mut self, address: u64, write: bool) -> bool {
        let block = address >> self.block_shift;
        let Some(line) = self.shortcuts.get(block as usize % SHORTCUTS).map(|&line| line as usize) else {
            return false;
        };
        let needed = u64::from(if write { VALID | SOLE | DIRTY } else { VALID });
        if self.words.get(line).is_none_or(|word| word & (!FLAGS | needed) != block << FLAG_BITS | needed) {
            return false;
        }
        self.policy.touch(&mut self.ranks[line]);
        true
    }

    /// Only for a block that has landed, and whose use no prefetcher needs to see.
    #[inline]
    pub(crate) fn set_shortcut(&mut self, address: u64, line: Option<Line>) {
        if let Some(shortcut) = self.shortcuts.get_mut((address >> self.block_shift) as usize % SHORTCUTS) {
            *shortcut = line.map_or(NO_LINE, |line| line as u32);
        }
    }

    #[inline(always)]
    fn first_of_set(&self, address: u64) -> Line {
        let set = match self.set_mask {
            Some(mask) => (address >> self.block_shift) & mask,
            None => modulo(self.selector.local(address) >> self.block_shift, self.sets),
        };
        set as usize * self.ways
    }

    #[inline(always)]
    pub(crate) fn find(&self, address: u64) -> Option<Line> {
        let first = self.first_of_set(address);
        let wanted = (address >> self.block_shift) << FLAG_BITS | u64::from(VALID);
        let matches = |word: &u64| word & (!FLAGS | u64::from(VALID)) == wanted;
        // Groups of a fixed length let the compiler unroll the search.
        let (groups, rest) = self.words.get(first..first + self.ways)?.as_chunks::<8>();
        let mut line = first;
        for group in groups {
            if let Some(way) = group.iter().position(matches) {
                return Some(line + way);
            }
            line += group.len();
        }
        rest.iter().position(matches).map(|way| line + way)
    }

    #[inline]
    pub(crate) fn state(&self, line: Line) -> State {
        State(self.words[line] as u8 & STATE_BITS)
    }

    #[inline]
    pub(crate) fn set_state(&mut self, line: Line, state: State) {
        self.words[line] = self.words[line] & !u64::from(STATE_BITS) | u64::from(state.0);
    }

    #[inline]
    pub(crate) fn touch(&mut self, line: Line) {
        self.policy.touch(&mut self.ranks[line]);
    }

    pub(super) fn mark_prefetched(&mut self, line: Line) {
        self.words[line] |= UNUSED_PREFETCH;
    }

    /// Whether this is the first use of a prefetched block.
    #[inline]
    pub(crate) fn use_prefetched(&mut self, line: Line) -> bool {
        let first_use = self.words[line] & UNUSED_PREFETCH != 0;
        self.words[line] &= !UNUSED_PREFETCH;
        first_use
    }

    /// Puts a block that is absent into an empty line of its set, or else into the policy's victim.
    #[inline(always)]
    pub(super) fn insert(&mut self, address: u64, state: State) -> (Line, Option<Departed>) {
        let first = self.first_of_set(address);
        let set = first..first + self.ways;
        let empty = if self.empty_lines > 0 { self.empty_way(set.clone()) } else { None };
        let line = first + empty.unwrap_or_else(|| self.policy.victim(&mut self.ranks[set]));
        let evicted = empty.is_none().then(|| self.remove(line));
        self.words[line] = (address >> self.block_shift) << FLAG_BITS | u64::from(state.0);
        self.policy.insert(&mut self.ranks[line]);
        self.empty_lines -= 1;
        (line, evicted)
    }

    #[inline]
    pub(super) fn is_sectored(&self) -> bool {
        self.sectors > 1
    }

    /// Puts a block that is absent beside those with its tag, or else into the least recently used way, all of whose
    /// sectors leave.
    pub(super) fn insert_sector(
        &mut self,
        address: u64,
        state: State,
    ) -> (Line, [Option<Departed>; MAX_SECTORS]) {
        self.provide_lines();
        let (block, shift) = (address >> self.block_shift, FLAG_BITS + self.sectors.trailing_zeros());
        let sector = block as usize % self.sectors;
        let (first, ways, sectors) =
            (self.first_of_set(address) - sector * self.ways, self.ways, self.sectors);
        let lines = move |way: usize| (0..sectors).map(move |sector| first + sector * ways + way);
        let mut evicted = [None; MAX_SECTORS];
        let has_tag = |&word: &u64| word != 0 && word >> shift == block << FLAG_BITS >> shift;
        let way = match self.words[first..][..sectors * ways].iter().position(has_tag) {
            Some(place) => place % ways,
            None => {
                let last_use = |&way: &usize| {
                    lines(way).filter(|&line| self.words[line] != 0).map(|line| self.ranks[line]).max()
                };
                let way = (0..ways).min_by_key(last_use).expect("a cache has a way");
                for (line, evicted) in lines(way).zip(&mut evicted) {
                    *evicted = (self.words[line] != 0).then(|| self.remove(line));
                }
                way
            }
        };
        let line = first + sector * ways + way;
        self.words[line] = block << FLAG_BITS | u64::from(state.0);
        self.policy.insert(&mut self.ranks[line]);
        (line, evicted)
    }

    #[inline(never)]
    fn empty_way(&mut self, set: Range<Line>) -> Option<usize> {
        self.provide_lines();
        self.words[set].iter().position(|&word| word == 0)
    }

    fn provide_lines(&mut self) {
        if self.words.is_empty() {
            (self.words, self.ranks) = (vec![0; self.empty_lines], vec![0; self.empty_lines]);
            self.shortcuts = vec![NO_LINE; SHORTCUTS];
        }
    }

    /// The line of a set and a way, if there is one.
    pub(crate) fn line_at(&self, set: u64, way: u64) -> Option<Line> {
        (set < self.sets && way < self.ways as u64).then(|| set as usize * self.ways + way as usize)
    }

    /// The address and the state of a line's block.
    pub(crate) fn content(&self, line: Line) -> Option<(u64, State)> {
        let word = self.words.get(line).filter(|&&word| word != 0)?;
        Some((word >> FLAG_BITS << self.block_shift, self.state(line)))
    }

    /// Replaces a line's block, and leaves its rank alone.
    pub(crate) fn overwrite(&mut self, line: Line, block: Option<(u64, State)>) -> Result<(), &'static str> {
        self.provide_lines();
        if self.words[line] != 0 {
            self.remove(line);
        }
        let Some((address, state)) = block else { return Ok(()) };
        if self.first_of_set(address) != line - line % self.ways {
            return Err("this address belongs to another set");
        }
        if self.find(address).is_some() {
            return Err("another way holds this block already");
        }
        self.words[line] = (address >> self.block_shift) << FLAG_BITS | u64::from(state.0);
        self.empty_lines -= 1;
        Ok(())
    }

    /// Empties those of `lines` that are clean. Nobody needs to be told: directories read the tags.
    pub(crate) fn discard(&mut self, lines: impl RangeBounds<Line>) {
        let words = &mut self.words[(lines.start_bound().cloned(), lines.end_bound().cloned())];
        words.iter_mut().for_each(|word| *word = if *word & u64::from(DIRTY) == 0 { 0 } else { *word });
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, line: Line) -> Departed {
        let state = self.state(line);
        let word = std::mem::take(&mut self.words[line]);
        self.empty_lines += 1;
        Departed {
            address: (word >> FLAG_BITS) << self.block_shift,
            state,
            unused_prefetch: word & UNUSED_PREFETCH != 0,
        }
    }
}
