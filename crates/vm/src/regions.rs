//! The mapped ranges of one address space.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::objects::{FileId, ObjectId, Objects};
use crate::{Access, PAGE_SHIFT};

bitflags::bitflags! {
    /// What a region allows. The bits are Linux's `PROT_` values.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Protection: u8 {
        /// Loads.
        const READ = 1;
        /// Stores.
        const WRITE = 2;
        /// Instruction fetches.
        const EXECUTE = 4;
    }
}

impl Protection {
    /// As in x86 page tables, any access at all implies reading.
    pub(crate) fn allows(self, access: Access) -> bool {
        match access {
            Access::Read => !self.is_empty(),
            Access::Write => self.contains(Protection::WRITE),
            Access::Execute => self.contains(Protection::EXECUTE),
        }
    }
}

/// What a forked child gets of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inheritance {
    /// The region and its contents.
    Copy,
    /// The region, as if never touched.
    Wipe,
    /// Nothing.
    Omit,
}

/// A run of pages that are mapped alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first address.
    pub start: u64,
    /// The address after the last.
    pub end: u64,
    /// What it allows.
    pub protection: Protection,
    /// Whether stores reach the file and the other spaces that map it.
    pub shared: bool,
    /// The mapped file, if any.
    pub file: Option<FileId>,
    /// Where `start` lies in the file or shared memory.
    pub offset: u64,
    /// A path, `[heap]` and so on; may be empty.
    pub name: Arc<str>,
    pub(crate) object: Option<ObjectId>,
    pub(crate) may_write: bool,
    pub(crate) grows_down: bool,
    pub(crate) inheritance: Inheritance,
}

impl Region {
    /// The same mapping over other addresses, each of which keeps its place in the object.
    pub(crate) fn over(&self, range: Range<u64>) -> Region {
        let shift = if self.object.is_some() { range.start.wrapping_sub(self.start) } else { 0 };
        Region { start: range.start, end: range.end, offset: self.offset.wrapping_add(shift), ..self.clone() }
    }

    /// The page of the object that one of the region's pages shows.
    pub(crate) fn index_of(&self, page: u64) -> u64 {
        (self.offset >> PAGE_SHIFT) + page - (self.start >> PAGE_SHIFT)
    }

    /// The pages that show these pages of the object.
    pub(crate) fn pages_showing(&self, indices: &Range<u64>) -> Range<u64> {
        let first = self.offset >> PAGE_SHIFT;
        let count = (self.end - self.start) >> PAGE_SHIFT;
        let page = |index: u64| (self.start >> PAGE_SHIFT) + index.saturating_sub(first).min(count);
        page(indices.start)..page(indices.end)
    }

    /// The object that the region's stores reach, and which pages of it.
    pub(crate) fn shared_pages(&self) -> Option<(ObjectId, Range<u64>)> {
        let indices = self.index_of(self.start >> PAGE_SHIFT)..self.index_of(self.end >> PAGE_SHIFT);
        self.object.filter(|_| self.shared).map(|object| (object, indices))
    }

    /// The part of the region inside a range.
    pub(crate) fn within(&self, range: &Range<u64>) -> Region {
        self.over(self.start.max(range.start)..self.end.min(range.end))
    }

    fn continues_into(&self, next: &Region) -> bool {
        self.end == next.start && self.over(next.start..next.end) == *next
    }
}

/// Regions by their start. They never overlap, and neighbours that are alike are one region.
/// Every region that comes or goes is counted in its object.
#[derive(Clone, Default)]
pub(crate) struct Regions(BTreeMap<u64, Region>);

impl Regions {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Region> {
        self.0.values()
    }

    pub(crate) fn at(&self, address: u64) -> Option<&Region> {
        self.0.range(..=address).next_back().map(|(_, region)| region).filter(|region| address < region.end)
    }

    pub(crate) fn above(&self, address: u64) -> Option<&Region> {
        self.0.range(address..).next().map(|(_, region)| region)
    }

    /// The regions that a range touches, highest first.
    pub(crate) fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Region> {
        let below_end = self.0.range(..range.end).rev().map(|(_, region)| region);
        below_end.take_while(move |region| region.end > range.start && range.start < range.end)
    }

    pub(crate) fn is_free(&self, range: Range<u64>) -> bool {
        self.overlapping(range).next().is_none()
    }

    pub(crate) fn covers(&self, range: Range<u64>) -> bool {
        let overlap = |region: &Region| region.end.min(range.end) - region.start.max(range.start);
        self.overlapping(range.clone()).map(overlap).sum::<u64>() == range.end.saturating_sub(range.start)
    }

    /// The highest start inside `within` that has `length` free bytes after it.
    pub(crate) fn find_free(&self, length: u64, within: Range<u64>) -> Option<u64> {
        let mut top = within.end;
        for region in self.overlapping(within.clone()) {
            if top.saturating_sub(region.end) >= length {
                break;
            }
            top = region.start;
        }
        top.checked_sub(length).filter(|&start| start >= within.start)
    }

    /// Adds a region over free addresses.
    pub(crate) fn insert(&mut self, mut region: Region, objects: &mut Objects) {
        objects.hold(region.object);
        if let Some(next) = self.0.get(&region.end).filter(|next| region.continues_into(next)) {
            let next_start = std::mem::replace(&mut region.end, next.end);
            self.0.remove(&next_start);
            objects.release(region.object);
        }
        match self.0.range_mut(..region.start).next_back() {
            Some((_, previous)) if previous.continues_into(&region) => {
                previous.end = region.end;
                objects.release(region.object);
            }
            _ => drop(self.0.insert(region.start, region)),
        }
    }

    /// Cuts a range out, and returns the pieces that were in it.
    pub(crate) fn remove(&mut self, range: Range<u64>, objects: &mut Objects) -> Vec<Region> {
        let touched: Vec<Region> = self.overlapping(range.clone()).cloned().collect();
        for region in &touched {
            self.0.remove(&region.start);
            for rest in [region.start..range.start, range.end..region.end] {
                if !rest.is_empty() {
                    objects.hold(region.object);
                    self.0.insert(rest.start, region.over(rest));
                }
            }
            objects.release(region.object);
        }
        touched.iter().map(|region| region.within(&range)).collect()
    }
}
