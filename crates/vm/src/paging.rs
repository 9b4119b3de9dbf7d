//! Page faults, and keeping page tables, objects and TLBs in step.

use std::io;
use std::ops::Range;

use crate::frames::Frame;
use crate::memory::{AddressSpace, SpaceId, State};
use crate::objects::{ALL_INDICES, ObjectId};
use crate::regions::Region;
use crate::tlb::Tlb;
use crate::{Access, Cause, PAGE_SHIFT, PAGE_SIZE, pages_of};

/// A stack does not grow closer than this to the region below it.
const STACK_GUARD: u64 = 1 << 20;

pub(crate) struct Pager<'a> {
    pub(crate) state: &'a mut State,
    pub(crate) tlbs: &'a [Box<Tlb>],
}

impl AddressSpace {
    /// Reports the watched pages of a range as stale.
    pub(crate) fn retire_code(&mut self, pages: Range<u64>) {
        while let Some((&page, _)) = self.watched.range(pages.clone()).next() {
            self.watched.remove(&page);
            self.stale_code.push(page << PAGE_SHIFT);
        }
    }
}

impl Pager<'_> {
    /// Makes a page ready for an access to some of its bytes, and enters it in the TLB.
    pub(crate) fn translate(
        &mut self,
        id: SpaceId,
        page: u64,
        bytes: Range<usize>,
        access: Access,
    ) -> Result<Frame, Cause> {
        let Some(region) = self.state.spaces[id.index()].regions.at(page << PAGE_SHIFT) else {
            self.grow_stack(id, page << PAGE_SHIFT).ok_or(Cause::Unmapped)?;
            return self.translate(id, page, bytes, access);
        };
        if !region.protection.allows(access) {
            return Err(Cause::Protected);
        }
        let source = region.object.map(|object| (object, region.index_of(page)));
        let shared = source.filter(|_| region.shared);
        let mut frame = self.make_resident(id, page, source)?;
        if access == Access::Write {
            match shared {
                Some((object, index)) => drop(self.state.objects.get(object).dirty.insert(index)),
                None => frame = self.make_private(id, page, frame)?,
            }
            if !self.spares_code(id, page, shared, bytes) {
                if let Some((object, index)) = shared {
                    self.retire_shared_code(object, index);
                }
                self.state.spaces[id.index()].retire_code(page..page + 1);
                self.tlbs[id.index()].write.fill(page, &self.state.frames, frame);
            }
        }
        self.tlbs[id.index()].read.fill(page, &self.state.frames, frame);
        Ok(frame)
    }

    /// Whether a page holds watched code, none of which a store to `bytes` changes.
    fn spares_code(
        &mut self,
        id: SpaceId,
        page: u64,
        shared: Option<(ObjectId, u64)>,
        bytes: Range<usize>,
    ) -> bool {
        let marks = match shared {
            Some((object, index)) => self.state.objects.get(object).watched.get(&index),
            None => self.state.spaces[id.index()].watched.get(&page),
        };
        marks.is_some_and(|marks| marks.all_clear(bytes))
    }

    fn grow_stack(&mut self, id: SpaceId, address: u64) -> Option<()> {
        let space = &mut self.state.spaces[id.index()];
        let stack = space.regions.above(address).filter(|region| region.grows_down)?;
        let below = space.regions.overlapping(address.saturating_sub(STACK_GUARD)..address).next();
        let crowded = below.is_some_and(|region| !region.grows_down && !region.protection.is_empty());
        if stack.end - address > space.stack_limit || crowded {
            return None;
        }
        let growth = stack.over(address..stack.start);
        space.regions.insert(growth, &mut self.state.objects);
        Some(())
    }

    fn make_resident(
        &mut self,
        id: SpaceId,
        page: u64,
        source: Option<(ObjectId, u64)>,
    ) -> Result<Frame, Cause> {
        let State { frames, objects, spaces } = &mut *self.state;
        let space = &mut spaces[id.index()];
        if let Some(frame) = space.pages.get(page) {
            return Ok(frame);
        }
        let frame = match source {
            Some((object, index)) => {
                objects.get(object).frame(index, frames).inspect(|&frame| frames.hold(frame))?
            }
            // Even a read gets a frame of its own: one shared zero page would always hit in the caches.
            None => frames.allocate().ok_or(Cause::OutOfMemory)?,
        };
        space.pages.set(page, frame);
        space.page_faults += 1;
        Ok(frame)
    }

    /// Copy on write. The page cache counts as a holder, so a file's frame is always copied.
    fn make_private(&mut self, id: SpaceId, page: u64, frame: Frame) -> Result<Frame, Cause> {
        let State { frames, spaces, .. } = &mut *self.state;
        if frames.has_one_holder(frame) {
            return Ok(frame);
        }
        let copy = frames.duplicate(frame).ok_or(Cause::OutOfMemory)?;
        frames.release(frame);
        let space = &mut spaces[id.index()];
        space.pages.set(page, copy);
        space.shootdowns += 1;
        space.page_faults += 1;
        Ok(copy)
    }

    /// Sends stores to a page, through any mapping, down the slow path.
    pub(crate) fn watch(&mut self, id: SpaceId, page: u64, bytes: Range<usize>) {
        let space = &mut self.state.spaces[id.index()];
        space.watched.entry(page).or_default().mark(bytes.clone());
        self.tlbs[id.index()].write.revoke(page..page + 1);
        if let Some(region @ &Region { object: Some(object), .. }) = space.regions.at(page << PAGE_SHIFT) {
            let index = region.index_of(page);
            let cache = self.state.objects.get(object);
            let may_be_writable = cache.dirty.contains(&index) && !cache.watched.contains_key(&index);
            cache.watched.entry(index).or_default().mark(bytes);
            if may_be_writable {
                self.revoke_writes(object, index..index + 1);
            }
        }
    }

    /// Everywhere that pages of an object are mapped. It scans all regions, so keep it off common paths.
    fn mappings(&self, object: ObjectId, indices: Range<u64>) -> Vec<(SpaceId, Range<u64>)> {
        let mut found = Vec::new();
        for (id, space) in (0..).map(SpaceId).zip(&self.state.spaces) {
            let regions = space.regions.iter().filter(|region| region.object == Some(object));
            found.extend(regions.map(|region| (id, region.pages_showing(&indices))));
        }
        found
    }

    fn revoke_writes(&mut self, object: ObjectId, indices: Range<u64>) {
        for (id, pages) in self.mappings(object, indices) {
            self.tlbs[id.index()].write.revoke(pages);
        }
    }

    fn retire_shared_code(&mut self, object: ObjectId, index: u64) {
        if self.state.objects.get(object).watched.remove(&index).is_some() {
            for (id, pages) in self.mappings(object, index..index + 1) {
                self.state.spaces[id.index()].retire_code(pages);
            }
        }
    }

    /// Takes pages out of a page table. The caller inherits the holds on their frames.
    pub(crate) fn detach(&mut self, id: SpaceId, pages: Range<u64>) -> Vec<(u64, Frame)> {
        let space = &mut self.state.spaces[id.index()];
        space.retire_code(pages.clone());
        let taken = space.pages.take(pages.clone());
        if !taken.is_empty() {
            space.shootdowns += 1;
            self.tlbs[id.index()].revoke(pages);
        }
        taken
    }

    /// Makes pages non-resident.
    pub(crate) fn evict(&mut self, id: SpaceId, pages: Range<u64>) {
        // The free list is a stack: in this order, the next run of pages gets the frames in their old order.
        for (_, frame) in self.detach(id, pages).into_iter().rev() {
            self.state.frames.release(frame);
        }
    }

    pub(crate) fn unmap(&mut self, id: SpaceId, range: Range<u64>) {
        self.clear(id, range);
        self.state.objects.collect(&mut self.state.frames);
    }

    /// Unmaps, but keeps the objects, which the caller may be about to map again.
    pub(crate) fn clear(&mut self, id: SpaceId, range: Range<u64>) {
        self.evict(id, pages_of(&range));
        for piece in self.state.spaces[id.index()].regions.remove(range, &mut self.state.objects) {
            if let Some((object, indices)) = piece.shared_pages() {
                self.write_back_or_warn(object, indices);
            }
        }
    }

    pub(crate) fn write_back(&mut self, object: ObjectId, indices: Range<u64>) -> io::Result<()> {
        let cache = self.state.objects.get(object);
        if !cache.is_file() || cache.dirty.range(indices.clone()).next().is_none() {
            return Ok(());
        }
        self.revoke_writes(object, indices.clone());
        self.state.objects.get(object).write_back(indices, &self.state.frames)
    }

    pub(crate) fn write_back_or_warn(&mut self, object: ObjectId, indices: Range<u64>) {
        if let Err(error) = self.write_back(object, indices) {
            self.state.objects.warnings.push(format!("stores to a mapped file were lost: {error}"));
        }
    }

    /// Drops pages from an object and from every space that maps them.
    pub(crate) fn drop_pages(&mut self, object: ObjectId, indices: Range<u64>) {
        for (id, pages) in self.mappings(object, indices.clone()) {
            self.evict(id, pages);
        }
        self.state.objects.get(object).drop_pages(indices, &mut self.state.frames);
    }

    /// Adopts the host file's size. Pages past a new end go, and the last page's tail is read again.
    pub(crate) fn follow_size(&mut self, object: ObjectId) {
        let cache = self.state.objects.get(object);
        let size = cache.host_size();
        let old_size = std::mem::replace(&mut cache.size, size);
        if size < old_size {
            self.drop_pages(object, size.div_ceil(PAGE_SIZE)..ALL_INDICES.end);
        }
        if size != old_size {
            let end = size.min(old_size);
            self.read_again(object, end..end.next_multiple_of(PAGE_SIZE));
        }
    }

    /// Refreshes the cached copy of some bytes of a file.
    pub(crate) fn read_again(&mut self, object: ObjectId, bytes: Range<u64>) {
        let end = bytes.end.min(self.state.objects.get(object).size.next_multiple_of(PAGE_SIZE));
        if bytes.start >= end {
            return;
        }
        for index in pages_of(&(bytes.start..end)) {
            let cache = self.state.objects.get(object);
            let Some(frame) = cache.pages.get(index) else { continue };
            let base = index * PAGE_SIZE;
            let part = bytes.start.max(base) - base..end.min(base + PAGE_SIZE) - base;
            let buffer = &mut self.state.frames.bytes_mut(frame)[part.start as usize..part.end as usize];
            if let Err(error) = cache.read(base + part.start, buffer) {
                self.state.objects.warnings.push(format!("a mapped file could not be read again: {error}"));
            }
            self.retire_shared_code(object, index);
        }
    }
}
