//! Changing an address space: what `mmap`, `munmap`, `mprotect`, `mremap`, `madvise` and `msync` need.
//!
//! Every range is page-aligned, not empty and below [`ADDRESS_LIMIT`], or the call is refused.

use std::ops::Range;
use std::os::fd::BorrowedFd;

use crate::regions::{Inheritance, Protection, Region};
use crate::{ADDRESS_LIMIT, MAX_REGIONS, MapError, PAGE_SHIFT, PAGE_SIZE, Space, pages_of};

/// File offsets are signed on the host, and a mapping may later grow over all of user space.
const OFFSET_LIMIT: u64 = i64::MAX as u64 - ADDRESS_LIMIT;

/// What a new region shows.
#[derive(Clone, Copy, Debug)]
pub enum Backing<'a> {
    /// Private zeros.
    Anonymous,
    /// Private zeros, in a region that grows when the guest touches the addresses below it.
    Stack,
    /// Zeros that forked spaces share.
    SharedAnonymous,
    /// A host file, which is read as it is touched.
    File {
        /// Open for reading. It may be closed afterwards.
        file: BorrowedFd<'a>,
        /// Where the region starts in the file; page-aligned.
        offset: u64,
        /// Whether stores reach the file.
        shared: bool,
        /// Whether `file` is open for writing too (and not for appending).
        writable: bool,
    },
}

fn check(range: &Range<u64>) -> Result<(), MapError> {
    let aligned = (range.start | range.end).is_multiple_of(PAGE_SIZE);
    if aligned && range.start < range.end && range.end <= ADDRESS_LIMIT {
        Ok(())
    } else {
        Err(MapError::BadRange)
    }
}

fn range_at(start: u64, length: u64) -> Result<Range<u64>, MapError> {
    let range = start..start.saturating_add(length);
    check(&range).map(|()| range)
}

impl Space<'_> {
    /// Maps a range, in place of whatever was there.
    pub fn map(
        &mut self,
        range: Range<u64>,
        protection: Protection,
        backing: Backing,
    ) -> Result<(), MapError> {
        self.map_named(range, protection, backing, "")
    }

    /// As [`map`](Self::map), with a name for [`regions`](Self::regions).
    pub fn map_named(
        &mut self,
        range: Range<u64>,
        protection: Protection,
        backing: Backing,
        name: &str,
    ) -> Result<(), MapError> {
        check(&range)?;
        self.check_room()?;
        let mut region = Region {
            start: range.start,
            end: range.end,
            protection,
            shared: false,
            file: None,
            offset: 0,
            name: name.into(),
            object: None,
            may_write: true,
            grows_down: matches!(backing, Backing::Stack),
            inheritance: Inheritance::Copy,
        };
        self.attach(&mut region, backing)?;
        self.pager.clear(self.id, range);
        self.insert(region);
        Ok(())
    }

    fn attach(&mut self, region: &mut Region, backing: Backing) -> Result<(), MapError> {
        match backing {
            Backing::Anonymous | Backing::Stack => {}
            Backing::SharedAnonymous => {
                region.object = Some(self.pager.state.objects.create_anonymous());
                region.shared = true;
            }
            Backing::File { file, offset, shared, writable } => {
                if !offset.is_multiple_of(PAGE_SIZE) || offset > OFFSET_LIMIT {
                    return Err(MapError::BadRange);
                }
                region.may_write = writable || !shared;
                if region.protection.contains(Protection::WRITE) && !region.may_write {
                    return Err(MapError::ReadOnlyFile);
                }
                let (object, identity) = self.pager.state.objects.open(file, shared && writable)?;
                self.pager.follow_size(object);
                (region.object, region.file) = (Some(object), Some(identity));
                (region.offset, region.shared) = (offset, shared);
            }
        }
        Ok(())
    }

    /// Adds a region, then frees the objects that the change left without one.
    fn insert(&mut self, region: Region) {
        let state = &mut *self.pager.state;
        state.spaces[self.id.index()].regions.insert(region, &mut state.objects);
        state.objects.collect(&mut state.frames);
    }

    /// One change adds at most three regions: a move splits its source and its target.
    fn check_room(&self) -> Result<(), MapError> {
        if self.state().regions.len() + 3 <= MAX_REGIONS { Ok(()) } else { Err(MapError::TooManyRegions) }
    }

    fn check_mapped(&self, range: &Range<u64>) -> Result<(), MapError> {
        check(range)?;
        if self.is_mapped(range.clone()) { Ok(()) } else { Err(MapError::Unmapped) }
    }

    /// Unmaps whatever is in a range, and writes its shared file pages back.
    pub fn unmap(&mut self, range: Range<u64>) -> Result<(), MapError> {
        check(&range)?;
        if self
            .region_at(range.start)
            .is_some_and(|region| region.start < range.start && range.end < region.end)
        {
            self.check_room()?;
        }
        self.pager.unmap(self.id, range);
        Ok(())
    }

    /// Changes the protection of a mapped range.
    pub fn protect(&mut self, range: Range<u64>, protection: Protection) -> Result<(), MapError> {
        self.check_mapped(&range)?;
        let regions = || self.state().regions.overlapping(range.clone());
        if protection.contains(Protection::WRITE) && regions().any(|region| !region.may_write) {
            return Err(MapError::ReadOnlyFile);
        }
        if regions().all(|region| region.protection == protection) {
            return Ok(());
        }
        self.modify(range.clone(), |region| region.protection = protection)?;
        self.tlb.revoke(pages_of(&range));
        self.state_mut().retire_code(pages_of(&range));
        Ok(())
    }

    /// Chooses what forked spaces get of a mapped range.
    pub fn set_inheritance(&mut self, range: Range<u64>, inheritance: Inheritance) -> Result<(), MapError> {
        self.check_mapped(&range)?;
        self.modify(range, |region| region.inheritance = inheritance)
    }

    fn modify(&mut self, range: Range<u64>, change: impl Fn(&mut Region)) -> Result<(), MapError> {
        self.check_room()?;
        let state = &mut *self.pager.state;
        let regions = &mut state.spaces[self.id.index()].regions;
        for mut piece in regions.remove(range, &mut state.objects) {
            change(&mut piece);
            regions.insert(piece, &mut state.objects);
        }
        state.objects.collect(&mut state.frames);
        Ok(())
    }

    /// Resizes a range that lies in one region, and moves it with its contents if `to` starts
    /// elsewhere. A move replaces what was at `to`; growth in place needs free addresses.
    pub fn remap(&mut self, from: Range<u64>, to: Range<u64>) -> Result<(), MapError> {
        check(&from)?;
        check(&to)?;
        self.check_room()?;
        let source = self.region_at(from.start).filter(|region| from.end <= region.end);
        let source = source.ok_or(MapError::Unmapped)?.within(&from);
        if to.start == from.start {
            return self.resize(&source, to.end);
        }
        if to.start < from.end && from.start < to.end {
            return Err(MapError::BadRange);
        }
        let kept = range_at(from.start, (from.end - from.start).min(to.end - to.start))?;
        let moved = self.pager.detach(self.id, pages_of(&kept));
        self.pager.clear(self.id, from.clone());
        self.pager.clear(self.id, to.clone());
        for (page, frame) in moved {
            self.state_mut().pages.set(page - (from.start >> PAGE_SHIFT) + (to.start >> PAGE_SHIFT), frame);
        }
        self.insert(Region { start: to.start, end: to.end, ..source });
        Ok(())
    }

    fn resize(&mut self, region: &Region, end: u64) -> Result<(), MapError> {
        if end < region.end {
            self.pager.unmap(self.id, end..region.end);
        } else if end > region.end {
            if !self.is_free(region.end..end) {
                return Err(MapError::Occupied);
            }
            self.insert(region.over(region.end..end));
        }
        Ok(())
    }

    /// `MADV_DONTNEED`: private pages go back to zeros or to the file's contents. Shared ones keep theirs.
    /// The mapped parts are discarded even if the range has holes, which are then reported.
    pub fn discard(&mut self, range: Range<u64>) -> Result<(), MapError> {
        check(&range)?;
        self.pager.evict(self.id, pages_of(&range));
        self.check_mapped(&range)
    }

    /// Writes the shared file pages of a mapped range back.
    pub fn sync(&mut self, range: Range<u64>) -> Result<(), MapError> {
        self.check_mapped(&range)?;
        let regions = self.state().regions.overlapping(range.clone());
        let shared: Vec<_> = regions.filter_map(|region| region.within(&range).shared_pages()).collect();
        for (object, indices) in shared {
            self.pager.write_back(object, indices)?;
        }
        Ok(())
    }

    /// How far a [`Backing::Stack`] may grow; 8 MiB at first.
    pub fn set_stack_limit(&mut self, bytes: u64) {
        self.state_mut().stack_limit = bytes;
    }

    /// The highest start of `length` free bytes inside `within`. All three numbers are page-aligned.
    pub fn find_free(&self, length: u64, within: Range<u64>) -> Option<u64> {
        self.state().regions.find_free(length, within)
    }

    /// Whether no part of a range is mapped.
    pub fn is_free(&self, range: Range<u64>) -> bool {
        self.state().regions.is_free(range)
    }

    /// Whether all of a range is mapped.
    pub fn is_mapped(&self, range: Range<u64>) -> bool {
        self.state().regions.covers(range)
    }

    /// The region that holds an address.
    pub fn region_at(&self, address: u64) -> Option<&Region> {
        self.state().regions.at(address)
    }

    /// The regions, lowest first.
    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.state().regions.iter()
    }
}
