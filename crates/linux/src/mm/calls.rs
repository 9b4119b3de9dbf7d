//! `mmap` and its relatives.

use std::ops::Range;
use std::os::fd::AsFd;

use ergscope_vm::{Backing, Inheritance, MapError, PAGE_SIZE, Protection, SpaceId};

use super::{USER_END, USER_START};
use crate::Kernel;
use crate::errno::*;
use crate::fs::{Class, Device, FileId, Kind};
use crate::task::Resource;

const SHARED: u64 = 1;
const TYPE: u64 = 3;
pub(crate) const FIXED: u64 = 0x10;
const ANONYMOUS: u64 = 0x20;
const LOW_2_GIB: u64 = 0x40;
const GROWS_DOWN: u64 = 0x100;
const NO_RESERVE: u64 = 0x4000;
const HUGE_TLB: u64 = 0x4_0000;
pub(crate) const FIXED_NO_REPLACE: u64 = 0x10_0000;

fn whole_pages(length: u64) -> Answer {
    Ok(length.checked_next_multiple_of(PAGE_SIZE).filter(|&length| length <= USER_END).ok_or(ENOMEM)?)
}

fn page_range(address: u64, length: u64) -> Answer<Range<u64>> {
    require(address.is_multiple_of(PAGE_SIZE), EINVAL)?;
    let end = address.checked_add(whole_pages(length)?).filter(|&end| end <= USER_END);
    Ok(address..end.ok_or(ENOMEM)?)
}

impl Kernel {
    pub(crate) fn sys_mmap(&mut self, [hint, length, protection, flags, fd, offset]: [u64; 6]) -> Answer {
        require(length > 0 && flags & TYPE != 0 && offset.is_multiple_of(PAGE_SIZE), EINVAL)?;
        require(flags & HUGE_TLB == 0, ENOMEM)?;
        let (length, protection) = (whole_pages(length)?, Protection::from_bits_truncate(protection as u8));
        let file = if flags & ANONYMOUS == 0 { Some(self.file_of(fd as i32)?) } else { None };
        let file = file.filter(|&file| !matches!(self.files[file].kind, Kind::Device(Device::Zero)));
        let commits = file.is_none() && protection.contains(Protection::WRITE) && flags & NO_RESERVE == 0;
        self.check_growth(length, commits)?;
        let range = self.place_mapping(hint, length, flags)?;
        match file {
            Some(file) => self.map_file(range.clone(), protection, flags & SHARED != 0, file, offset)?,
            None if flags & SHARED != 0 => {
                self.user().map(range.clone(), protection, Backing::SharedAnonymous)?
            }
            None if flags & GROWS_DOWN != 0 => self.user().map(range.clone(), protection, Backing::Stack)?,
            None => self.user().map(range.clone(), protection, Backing::Anonymous)?,
        }
        Ok(range.start)
    }

    /// Like Linux's heuristic overcommit, this refuses only a single request that could never fit.
    pub(crate) fn check_commitment(&mut self, length: u64) -> Answer<()> {
        if length > self.memory.limit() {
            self.warn(format!(
                "the guest was refused more memory than its limit of {}",
                self.describe_memory_limit()
            ));
            return fail(ENOMEM);
        }
        Ok(())
    }

    fn check_growth(&mut self, length: u64, commits: bool) -> Answer<()> {
        self.check_commitment(if commits { length } else { 0 })?;
        let limit = self.limit(Resource::AddressSpace);
        require(limit == u64::MAX || self.mapped_bytes(self.thread().space) + length <= limit, ENOMEM)
    }

    pub(crate) fn place_mapping(&mut self, hint: u64, length: u64, flags: u64) -> Answer<Range<u64>> {
        if flags & (FIXED | FIXED_NO_REPLACE) != 0 {
            let range = page_range(hint, length)?;
            require(range.end <= self.user_end(), ENOMEM)?;
            require(hint >= USER_START, EPERM)?;
            require(flags & FIXED_NO_REPLACE == 0 || self.user().is_free(range.clone()), EEXIST)?;
            return Ok(range);
        }
        let top = self.space().layout.mapping_top;
        if let Ok(range) = page_range(hint & !(PAGE_SIZE - 1), length)
            && range.start >= USER_START
            && range.end <= top
            && self.user().is_free(range.clone())
        {
            return Ok(range);
        }
        let within = if flags & LOW_2_GIB != 0 { 1 << 30..2 << 30 } else { USER_START..top };
        let start = self.user().find_free(length, within).ok_or(ENOMEM)?;
        Ok(start..start + length)
    }

    pub(crate) fn map_file(
        &mut self,
        range: Range<u64>,
        protection: Protection,
        shared: bool,
        file: FileId,
        offset: u64,
    ) -> Answer<()> {
        let open = &self.files[file];
        require(open.readable(), EACCES)?;
        let Kind::Host(host) = &open.kind else { return fail(ENODEV) };
        require(host.class == Class::Regular, ENODEV)?;
        let backing = Backing::File {
            file: host.fd.as_fd(),
            offset,
            shared,
            writable: open.writable() && !open.appends(),
        };
        let mut space = self.memory.space(SpaceId(self.threads[self.current].space));
        Ok(space.map_named(range, protection, backing, &open.path.to_string_lossy())?)
    }

    pub(crate) fn sys_munmap(&mut self, address: u64, length: u64) -> Answer {
        let range = page_range(address, length).or(fail(EINVAL))?;
        self.user().unmap(range)?;
        Ok(0)
    }

    pub(crate) fn sys_mprotect(&mut self, address: u64, length: u64, protection: u64) -> Answer {
        const TO_REGION_START: u64 = 0x100_0000;
        require(protection & !(0xf | TO_REGION_START) == 0, EINVAL)?;
        let mut range = page_range(address, length)?;
        if protection & TO_REGION_START != 0 {
            range.start = self.user().region_at(address).ok_or(ENOMEM)?.start;
        }
        if !range.is_empty() {
            self.user().protect(range, Protection::from_bits_truncate(protection as u8))?;
        }
        Ok(0)
    }

    pub(crate) fn sys_mremap(&mut self, address: u64, old: u64, new: u64, flags: u64, target: u64) -> Answer {
        const MAY_MOVE: u64 = 1;
        const MOVE_TO_TARGET: u64 = 3;
        require(matches!(flags, 0 | MAY_MOVE | MOVE_TO_TARGET) && old > 0 && new > 0, EINVAL)?;
        let (from, new) = (page_range(address, old)?, whole_pages(new)?);
        let region =
            self.user().region_at(address).filter(|region| from.end <= region.end).ok_or(EFAULT)?.clone();
        self.check_growth(new.saturating_sub(from.end - from.start), region.file.is_none())?;
        let to = if flags == MOVE_TO_TARGET {
            self.place_mapping(target, new, FIXED)?
        } else {
            let in_place = require(address + new <= self.user_end(), ENOMEM).and(page_range(address, new));
            match in_place.map(|to| self.user().remap(from.clone(), to)) {
                Ok(Err(MapError::Occupied)) | Err(_) if flags == MAY_MOVE => self.place_mapping(0, new, 0)?,
                in_place => return Ok(in_place?.map(|()| address)?),
            }
        };
        self.user().remap(from, to.clone())?;
        Ok(to.start)
    }

    pub(crate) fn sys_brk(&mut self, new: u64) -> u64 {
        let heap = self.space().layout.heap.clone();
        if new >= heap.start && self.move_break(heap.end, new).is_ok() {
            self.layout_mut().heap.end = new;
        }
        self.space().layout.heap.end
    }

    fn move_break(&mut self, old: u64, new: u64) -> Answer<()> {
        let (old, new) = (whole_pages(old)?, whole_pages(new)?);
        if new < old {
            self.user().unmap(new..old)?;
        } else if new > old {
            self.check_growth(new - old, true)?;
            require(new <= self.user_end() && self.user().is_free(old..new + PAGE_SIZE), ENOMEM)?;
            self.user().map_named(
                old..new,
                Protection::READ | Protection::WRITE,
                Backing::Anonymous,
                "[heap]",
            )?;
        }
        Ok(())
    }

    pub(crate) fn sys_madvise(&mut self, address: u64, length: u64, advice: u32) -> Answer {
        const DONT_NEED: u32 = 4;
        const FREE: u32 = 8;
        const DONT_FORK: u32 = 10;
        const DO_FORK: u32 = 11;
        const WIPE_ON_FORK: u32 = 18;
        const KEEP_ON_FORK: u32 = 19;
        let range = page_range(address, length)?;
        let mut space = self.user();
        match advice {
            _ if range.is_empty() => {}
            DONT_NEED | FREE => space.discard(range)?,
            DONT_FORK => space.set_inheritance(range, Inheritance::Omit)?,
            WIPE_ON_FORK => space.set_inheritance(range, Inheritance::Wipe)?,
            DO_FORK | KEEP_ON_FORK => space.set_inheritance(range, Inheritance::Copy)?,
            // Hints about read-ahead, merging, huge pages, core dumps and paging.
            0..=3 | 12..=17 | 20..=23 => require(space.is_mapped(range), ENOMEM)?,
            _ => return fail(EINVAL),
        }
        Ok(0)
    }

    pub(crate) fn sys_msync(&mut self, address: u64, length: u64) -> Answer {
        let range = page_range(address, length)?;
        if !range.is_empty() {
            self.user().sync(range)?;
        }
        Ok(0)
    }

    /// Nothing is ever swapped out, so there is only the range to check.
    pub(crate) fn sys_mlock(&mut self, address: u64, length: u64) -> Answer {
        let range = page_range(address & !(PAGE_SIZE - 1), length.saturating_add(address % PAGE_SIZE))?;
        require(self.user().is_mapped(range), ENOMEM).map(|()| 0)
    }

    pub(crate) fn sys_mincore(&mut self, address: u64, length: u64, vector: u64) -> Answer {
        let (range, space) = (page_range(address, length)?, SpaceId(self.thread().space));
        require(self.user().is_mapped(range.clone()), ENOMEM)?;
        for (index, page) in (0..).zip(range.step_by(PAGE_SIZE as usize)) {
            self.write_bytes(
                vector.wrapping_add(index),
                &[self.memory.frame_of(space, page).is_some().into()],
            )?;
        }
        Ok(0)
    }
}
