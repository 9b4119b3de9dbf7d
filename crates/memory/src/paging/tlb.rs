//! A set-associative LRU table of translations.

use crate::graph::modulo;
use crate::replacement::lowest;

const SHORTCUTS: usize = 1024;
const SPACE_SHIFT: u32 = 40;

/// A page of an address space. Zero is no page.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Page(u64);

impl Page {
    /// Addresses beyond 52 bits, which no program can map, and spaces beyond 24 bits may be confused.
    #[inline(always)]
    pub(crate) fn new(space: u32, number: u64) -> Page {
        Page(Page::tag(space) | number)
    }

    #[inline(always)]
    fn tag(space: u32) -> u64 {
        (u64::from(space) + 1) << SPACE_SHIFT
    }

    fn number(self) -> u64 {
        self.0 & ((1 << SPACE_SHIFT) - 1)
    }
}

ergscope_engine::counters! {
    pub(crate) struct TlbCounters {
        /// Lookups.
        accesses: "accesses",
        /// Lookups that found the page.
        hits: "accesses",
        /// Lookups of mapped pages that did not.
        misses: "accesses",
    }
    ratios {
        /// The share of lookups that missed.
        miss_rate: "fraction" = misses / accesses,
    }
}

#[derive(Debug)]
pub(crate) struct Tlb {
    /// Each entry's page, and what is added to a virtual address in it to make a physical one.
    /// Empty until the first insertion, so that an idle core costs nothing.
    entries: Vec<[u64; 2]>,
    /// When each entry was last used, in lookups. Zero if it is empty.
    used: Vec<u64>,
    /// The entry in which a page was last found. This saves the host a search, and stands for no hardware.
    shortcuts: Box<[u16; SHORTCUTS]>,
    sets: u64,
    ways: usize,
    /// Hits and insertions so far.
    uses: u64,
    insertions: u64,
    misses: u64,
}

impl Tlb {
    pub(crate) fn new(entries: u32, ways: u32) -> Tlb {
        Tlb {
            entries: Vec::new(),
            used: Vec::new(),
            shortcuts: Box::new([0; SHORTCUTS]),
            sets: entries.checked_div(ways).unwrap_or(1).into(),
            ways: ways as usize,
            uses: 0,
            insertions: 0,
            misses: 0,
        }
    }

    /// Does a hit, if a shortcut leads to the page, and returns its offset.
    #[inline(always)]
    pub(crate) fn hit_by_shortcut(&mut self, page: Page) -> Option<u64> {
        let (entry, offset) = self.shortcut(page)?;
        self.touch(entry);
        Some(offset)
    }

    /// The page's entry and offset, if a shortcut leads to it.
    #[inline(always)]
    pub(crate) fn shortcut(&self, page: Page) -> Option<(usize, u64)> {
        let entry = usize::from(self.shortcuts[page.0 as usize % SHORTCUTS]);
        let &[held, offset] = self.entries.get(entry)?;
        (held == page.0).then_some((entry, offset))
    }

    /// Does a hit of an entry.
    #[inline(always)]
    pub(crate) fn touch(&mut self, entry: usize) {
        self.uses += 1;
        self.used[entry] = self.uses;
    }

    fn set(&self, page: Page) -> std::ops::Range<usize> {
        let first = modulo(page.number(), self.sets) as usize * self.ways;
        first..first + self.ways
    }

    /// Does a hit, and returns the page's offset. The caller counts a miss.
    #[inline]
    pub(crate) fn find(&mut self, page: Page) -> Option<u64> {
        let set = self.set(page);
        let way = self.entries.get(set.clone())?.iter().position(|&[held, _]| held == page.0)?;
        self.shortcuts[page.0 as usize % SHORTCUTS] = (set.start + way) as u16;
        self.hit_by_shortcut(page)
    }

    pub(crate) fn count_miss(&mut self) {
        self.misses += 1;
    }

    /// The page must be absent.
    pub(crate) fn insert(&mut self, page: Page, offset: u64) {
        let set = self.set(page);
        if set.is_empty() {
            return;
        }
        if self.entries.is_empty() {
            let entries = self.sets as usize * self.ways;
            (self.entries, self.used) = (vec![[0; 2]; entries], vec![0; entries]);
        }
        let entry = set.start + lowest(&self.used[set]);
        self.uses += 1;
        self.insertions += 1;
        (self.entries[entry], self.used[entry]) = ([page.0, offset], self.uses);
        self.shortcuts[page.0 as usize % SHORTCUTS] = entry as u16;
    }

    /// Inserts a page that may be present.
    pub(crate) fn refill(&mut self, page: Page, offset: u64) {
        if self.entries.get(self.set(page)).into_iter().flatten().all(|&[held, _]| held != page.0) {
            self.insert(page, offset);
        }
    }

    pub(crate) fn flush(&mut self, space: u32) {
        for (entry, used) in self.entries.iter_mut().zip(&mut self.used) {
            if entry[0] >> SPACE_SHIFT == Page::tag(space) >> SPACE_SHIFT {
                (*entry, *used) = ([0; 2], 0);
            }
        }
    }

    pub(crate) fn counters(&self) -> TlbCounters {
        let hits = self.uses - self.insertions;
        TlbCounters { accesses: hits + self.misses, hits, misses: self.misses }
    }
}
