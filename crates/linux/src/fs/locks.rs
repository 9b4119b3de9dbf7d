//! Advisory file locks. They hold among guests only, so that none can block a host process or be blocked by one.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Class, FileId};
use crate::Kernel;
use crate::abi::sign_extend;
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::task::Pid;

const WHOLE_FILE: Range<u64> = 0..u64::MAX;
const READ_LOCK: u64 = 0;
const WRITE_LOCK: u64 = 1;
const UNLOCK: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Process(Pid),
    Description(FileId),
    /// `flock` locks, which never conflict with the other two kinds.
    Flock(FileId),
}

#[derive(Clone, Debug)]
pub(super) struct Lock {
    pub(super) owner: Owner,
    pub(super) taker: Pid,
    pub(super) bytes: Range<u64>,
    pub(super) exclusive: bool,
}

impl Lock {
    fn conflicts_with(&self, other: &Lock) -> bool {
        let same_family = matches!(self.owner, Owner::Flock(_)) == matches!(other.owner, Owner::Flock(_));
        let overlap = self.bytes.start < other.bytes.end && other.bytes.start < self.bytes.end;
        same_family && overlap && self.owner != other.owner && (self.exclusive || other.exclusive)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LockCall {
    Test,
    Try,
    Wait,
}

/// The locks on each inode.
#[derive(Debug, Default)]
pub(crate) struct Locks(pub(super) BTreeMap<u64, Vec<Lock>>);

impl Locks {
    pub(crate) fn holders(&self, inode: u64) -> impl Iterator<Item = Pid> {
        self.0.get(&inode).into_iter().flatten().map(|lock| lock.taker)
    }

    fn conflict(&self, inode: u64, wanted: &Lock) -> Option<&Lock> {
        self.0.get(&inode)?.iter().find(|held| held.conflicts_with(wanted))
    }

    /// Cuts `bytes` out of an owner's locks, and tells whether it had any there.
    fn cut(&mut self, inode: u64, owner: Owner, bytes: &Range<u64>) -> bool {
        let Some(locks) = self.0.get_mut(&inode) else { return false };
        let touches = |lock: &mut Lock| {
            lock.owner == owner && lock.bytes.start < bytes.end && bytes.start < lock.bytes.end
        };
        let touched: Vec<Lock> = locks.extract_if(.., touches).collect();
        for lock in &touched {
            let rests = [lock.bytes.start..bytes.start, bytes.end..lock.bytes.end];
            locks.extend(
                rests.into_iter().filter(|rest| !rest.is_empty()).map(|bytes| Lock { bytes, ..lock.clone() }),
            );
        }
        !touched.is_empty()
    }
}

impl Kernel {
    pub(crate) fn sys_flock(&mut self, fd: i32, operation: u32) -> Answer {
        const SHARED: u32 = 1;
        const EXCLUSIVE: u32 = 2;
        const NO_WAIT: u32 = 4;
        const RELEASE: u32 = 8;
        let (file, kind) = (self.file_of(fd)?, operation & !NO_WAIT);
        require(matches!(kind, SHARED | EXCLUSIVE | RELEASE), EINVAL)?;
        let lock = Lock {
            owner: Owner::Flock(file),
            taker: self.pid(),
            bytes: WHOLE_FILE,
            exclusive: kind == EXCLUSIVE,
        };
        self.unlock(file, lock.owner, &WHOLE_FILE);
        if kind == RELEASE { Ok(0) } else { self.take_lock(file, lock, operation & NO_WAIT == 0) }
    }

    /// The lock commands of `fcntl`, on the `struct flock` at `address`.
    pub(super) fn lock_range(
        &mut self,
        file: FileId,
        call: LockCall,
        by_description: bool,
        address: u64,
        offset_width: usize,
    ) -> Answer {
        let widths = [self.long(), offset_width, offset_width, 4];
        let [head, start, length, _] = self.read_fields(address, widths)?;
        let [start, length] =
            [start, length].map(|offset| if offset_width == 4 { sign_extend(offset) } else { offset });
        let (kind, whence) = (head & 0xffff, head >> 16 & 0xffff);
        require(kind <= UNLOCK, EINVAL)?;
        let bytes = self.locked_bytes(file, whence, start as i64, length as i64)?;
        let owner = if by_description { Owner::Description(file) } else { Owner::Process(self.pid()) };
        let lock = Lock { owner, taker: self.pid(), bytes, exclusive: kind == WRITE_LOCK };
        if call == LockCall::Test {
            let answer = match self.locks.conflict(self.files[file].inode, &lock) {
                Some(Lock { owner, bytes, exclusive, .. }) => {
                    let length = if bytes.end == WHOLE_FILE.end { 0 } else { bytes.end - bytes.start };
                    let pid = if let Owner::Process(pid) = owner { *pid } else { u32::MAX };
                    vec![(*exclusive).into(), bytes.start, length, pid.into()]
                }
                None => vec![head & !0xffff | UNLOCK],
            };
            return self.write_fields(address, &widths, &answer).map(|()| 0);
        }
        if kind == UNLOCK {
            self.unlock(file, owner, &lock.bytes);
            return Ok(0);
        }
        require(
            if kind == READ_LOCK { self.files[file].readable() } else { self.files[file].writable() },
            EBADF,
        )?;
        self.take_lock(file, lock, call == LockCall::Wait)
    }

    fn locked_bytes(&self, file: FileId, whence: u64, start: i64, length: i64) -> Answer<Range<u64>> {
        let base = match (whence, self.files[file].host(Class::Regular)) {
            (0, _) | (1 | 2, None) => 0,
            (1, Some(host)) => rustix::fs::tell(&host.fd)?,
            (2, Some(host)) => rustix::fs::fstat(&host.fd)?.st_size as u64,
            _ => return fail(EINVAL),
        };
        let start = base.checked_add_signed(start).ok_or(EINVAL)?;
        let other_end =
            if length == 0 { WHOLE_FILE.end } else { start.checked_add_signed(length).ok_or(EINVAL)? };
        Ok(start.min(other_end)..start.max(other_end))
    }

    fn take_lock(&mut self, file: FileId, lock: Lock, wait: bool) -> Answer {
        let inode = self.files[file].inode;
        if self.locks.conflict(inode, &lock).is_some() {
            return if wait {
                self.block(&[WaitKey::Lock(inode)], OnSignal::Restartable)
            } else {
                fail(EAGAIN)
            };
        }
        self.unlock(file, lock.owner, &lock.bytes);
        self.locks.0.entry(inode).or_default().push(lock);
        Ok(0)
    }

    fn unlock(&mut self, file: FileId, owner: Owner, bytes: &Range<u64>) {
        let inode = self.files[file].inode;
        if self.locks.cut(inode, owner, bytes) {
            self.wake_all(WaitKey::Lock(inode));
        }
    }

    /// Closing any descriptor of a file drops all the process's locks on it.
    pub(super) fn release_process_locks(&mut self, pid: Pid, file: FileId) {
        self.unlock(file, Owner::Process(pid), &WHOLE_FILE);
    }

    pub(super) fn release_file_locks(&mut self, file: FileId) {
        self.unlock(file, Owner::Description(file), &WHOLE_FILE);
        self.unlock(file, Owner::Flock(file), &WHOLE_FILE);
    }
}
