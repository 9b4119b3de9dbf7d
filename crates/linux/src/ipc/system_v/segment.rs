//! Shared memory. A segment is a file without a name, and attaching maps it.

use ergscope_vm::{PAGE_SIZE, Protection, Region, SpaceId};

use super::{Body, Object, PRIVATE, REMOVE, SET, STATUS};
use crate::Kernel;
use crate::errno::*;
use crate::fs::FileId;
use crate::mm::{FIXED, FIXED_NO_REPLACE, SpaceIndex};
use crate::task::Pid;

/// In the mode of a segment that lasts only until it is detached.
const DOOMED: u32 = 0o1000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    /// With a reference.
    pub(super) file: FileId,
    pub(super) bytes: u64,
    pub(super) creator: Pid,
    pub(super) last_user: Pid,
    pub(super) attached: u64,
    pub(super) detached: u64,
}

impl Kernel {
    fn segment(&mut self, id: i32) -> Answer<&mut Segment> {
        if let Body::Segment(segment) = &mut self.object(id)?.body { Ok(segment) } else { fail(EINVAL) }
    }

    fn segments(&self) -> impl Iterator<Item = (i32, &Object, &Segment)> {
        self.system_v.objects.iter().filter_map(|(&id, object)| match &object.body {
            Body::Segment(segment) => Some((id, object, segment)),
            _ => None,
        })
    }

    fn regions_of_segment(&self, segment: &Segment, space: SpaceIndex) -> impl Iterator<Item = &Region> {
        let file = self.files[segment.file].host_id();
        self.memory.regions(SpaceId(space)).filter(move |region| file.is_some() && region.file == file)
    }

    /// Counted when asked for, so that `fork`, `exec`, `exit` and `munmap` need not know of segments.
    fn attachments(&self, segment: &Segment) -> u64 {
        self.spaces.iter().map(|(space, _)| self.regions_of_segment(segment, space).count() as u64).sum()
    }

    fn remove_doomed_segments(&mut self) {
        let unused = self
            .segments()
            .filter(|(_, object, segment)| object.mode & DOOMED != 0 && self.attachments(segment) == 0);
        for id in unused.map(|(id, ..)| id).collect::<Vec<_>>() {
            self.remove_object(id);
        }
    }

    pub(crate) fn sys_shmget(&mut self, key: u32, bytes: u64, options: u32) -> Answer {
        const HUGE_TLB: u32 = 0o4000;
        self.remove_doomed_segments();
        if let Some(id) = self.find_object(key, options, |body| matches!(body, Body::Segment(_)))? {
            return require(bytes <= self.segment(id)?.bytes, EINVAL).map(|()| id as u64);
        }
        require(bytes > 0, EINVAL)?;
        require(options & HUGE_TLB == 0, ENOMEM)?;
        self.check_commitment(bytes)?;
        let name = format!("/SYSV{key:08x} (deleted)");
        let file = self.create_memory_file(name, bytes.next_multiple_of(PAGE_SIZE), 0)?;
        self.hold_file(file);
        let segment = Segment { file, bytes, creator: self.pid(), last_user: 0, attached: 0, detached: 0 };
        Ok(self.add_object(key, options, Body::Segment(segment)))
    }

    pub(crate) fn sys_shmat(&mut self, id: i32, address: u64, options: u32) -> Answer {
        const READ_ONLY: u32 = 0o1_0000;
        const ROUND: u32 = 0o2_0000;
        const REMAP: u32 = 0o4_0000;
        const EXECUTE: u32 = 0o10_0000;
        self.remove_doomed_segments();
        let Segment { file, bytes, .. } = *self.segment(id)?;
        let address = if options & ROUND != 0 { address & !(PAGE_SIZE - 1) } else { address };
        let placement = match (address, options & REMAP != 0) {
            (0, true) => return fail(EINVAL),
            (0, false) => 0,
            (_, true) => FIXED,
            (_, false) => FIXED_NO_REPLACE,
        };
        let mut protection = Protection::READ;
        protection.set(Protection::WRITE, options & READ_ONLY == 0);
        protection.set(Protection::EXECUTE, options & EXECUTE != 0);
        let range = match self.place_mapping(address, bytes.next_multiple_of(PAGE_SIZE), placement) {
            Err(Stop::Error(EEXIST)) => return fail(EINVAL),
            range => range?,
        };
        self.map_file(range.clone(), protection, true, file, 0)?;
        let (pid, now) = (self.pid(), self.date());
        let segment = self.segment(id)?;
        (segment.last_user, segment.attached) = (pid, now);
        Ok(range.start)
    }

    pub(crate) fn sys_shmdt(&mut self, address: u64) -> Answer {
        let (space, pid, now) = (self.thread().space, self.pid(), self.date());
        // `mprotect` may have cut the attachment into several regions.
        let attachment = self.segments().find_map(|(id, _, segment)| {
            let regions = self.regions_of_segment(segment, space);
            let pieces = regions.filter(|region| region.start.wrapping_sub(region.offset) == address);
            let pieces: Vec<_> = pieces.map(|region| region.start..region.end).collect();
            (!pieces.is_empty()).then_some((id, pieces))
        });
        let (id, pieces) = attachment.ok_or(EINVAL)?;
        pieces.into_iter().try_for_each(|piece| self.user().unmap(piece))?;
        let segment = self.segment(id)?;
        (segment.last_user, segment.detached) = (pid, now);
        self.remove_doomed_segments();
        Ok(0)
    }

    pub(crate) fn sys_shmctl(&mut self, id: i32, command: u32, address: u64) -> Answer {
        const LOCK: u32 = 11;
        const UNLOCK: u32 = 12;
        self.remove_doomed_segments();
        let segment = *self.segment(id)?;
        match command {
            REMOVE => {
                let object = self.object(id)?;
                (object.key, object.mode) = (PRIVATE, object.mode | DOOMED);
                self.remove_doomed_segments();
                Ok(0)
            }
            SET => self.set_object_mode(id, address),
            STATUS => {
                let Segment { bytes, creator, last_user, attached, detached, .. } = segment;
                let (changed, users, long) =
                    (self.object(id)?.changed, self.attachments(&segment), self.long());
                let fields = [bytes, attached, detached, changed, creator.into(), last_user.into(), users];
                self.write_object_status(id, address, &[long, 8, 8, 8, 4, 4, long], &fields)
            }
            LOCK | UNLOCK => Ok(0),
            _ => fail(EINVAL),
        }
    }
}
