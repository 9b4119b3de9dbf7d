//! Descriptor tables, and the life of open files.

use std::collections::BTreeMap;

use super::{FileId, Kind, OpenFile, flags, inotify};
use crate::Kernel;
use crate::errno::*;
use crate::task::{Pid, Resource};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub(crate) file: FileId,
    pub(crate) close_on_exec: bool,
}

/// A process's descriptors, by number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Descriptors(pub(crate) BTreeMap<i32, Descriptor>);

impl Descriptors {
    pub(crate) fn files(&self) -> impl Iterator<Item = FileId> {
        self.0.values().map(|descriptor| descriptor.file)
    }

    fn lowest_free(&self, from: i32) -> i32 {
        from + self.0.range(from..).zip(from..).take_while(|&((&used, _), next)| used == next).count() as i32
    }
}

impl Kernel {
    pub(crate) fn file_of(&self, fd: i32) -> Answer<FileId> {
        Ok(self.process().descriptors.0.get(&fd).ok_or(EBADF)?.file)
    }

    pub(super) fn descriptor_mut(&mut self, fd: i32) -> Answer<&mut Descriptor> {
        Ok(self.process_mut().descriptors.0.get_mut(&fd).ok_or(EBADF)?)
    }

    /// Gives a file the lowest free descriptor. If there is none, a file that nothing else holds is closed.
    pub(crate) fn install(&mut self, file: FileId, lowest: i32, close_on_exec: bool) -> Answer {
        let fd = self.process().descriptors.lowest_free(lowest);
        if fd as u64 >= self.limit(Resource::OpenFiles) {
            self.hold_file(file);
            self.release_file(file);
            return fail(EMFILE);
        }
        Ok(self.install_at(fd, file, close_on_exec))
    }

    pub(super) fn install_at(&mut self, fd: i32, file: FileId, close_on_exec: bool) -> u64 {
        self.hold_file(file);
        if let Some(old) = self.process_mut().descriptors.0.insert(fd, Descriptor { file, close_on_exec }) {
            self.close(self.pid(), old.file);
        }
        fd as u64
    }

    /// Opens an eventfd or the like, whose `flags` may ask for close-on-exec and non-blocking.
    pub(crate) fn install_anonymous(&mut self, kind: Kind, name: &str, flags: u32) -> Answer {
        require(flags & !(flags::CLOSE_ON_EXEC | flags::NON_BLOCKING) == 0, EINVAL)?;
        let (path, inode) = (format!("anon_inode:{name}").into(), self.inodes.fresh_number());
        let file = self.files.add(OpenFile::new(kind, flags | flags::READ_WRITE, path, inode));
        self.install(file, 0, flags & flags::CLOSE_ON_EXEC != 0)
    }

    pub(crate) fn copy_descriptors(&mut self) -> Descriptors {
        let copy = self.process().descriptors.clone();
        copy.files().for_each(|file| self.hold_file(file));
        copy
    }

    pub(crate) fn close_descriptors(&mut self, pid: Pid, chosen: impl Fn(&Descriptor) -> bool) {
        let table = &mut self.processes[pid].descriptors.0;
        for (_, descriptor) in table.extract_if(.., |_, descriptor| chosen(descriptor)).collect::<Vec<_>>() {
            self.close(pid, descriptor.file);
        }
    }

    fn close(&mut self, pid: Pid, file: FileId) {
        self.release_process_locks(pid, file);
        self.release_file(file);
    }

    pub(crate) fn hold_file(&mut self, file: FileId) {
        self.files[file].references += 1;
    }

    pub(crate) fn release_file(&mut self, file: FileId) {
        // A socket can hold files in flight, and those others: a list keeps the host's stack flat.
        let mut released = vec![file];
        while let Some(file) = released.pop() {
            self.files[file].references -= 1;
            if self.files[file].references > 0 {
                continue;
            }
            self.release_file_locks(file);
            self.leave_epoll_sets(file);
            let closed = self.files.remove(file);
            if closed.host_fd().is_some() && closed.flags & flags::PATH == 0 {
                let event =
                    if closed.writable() { inotify::CLOSED_WRITABLE } else { inotify::CLOSED_UNWRITABLE };
                self.notify(&closed.path, event);
            }
            match closed.kind {
                Kind::Inotify(_) => self.observers.files.retain(|&observer| observer != file),
                Kind::Endpoint(endpoint) => released.extend(self.close_endpoint(endpoint)),
                Kind::Pty(end) => self.close_pty(end),
                Kind::Timer(timer) => self.timers.cancel(timer.wake_up),
                _ => {}
            }
        }
    }

    pub(crate) fn sys_close(&mut self, fd: i32) -> Answer {
        let descriptor = self.process_mut().descriptors.0.remove(&fd).ok_or(EBADF)?;
        self.close(self.pid(), descriptor.file);
        Ok(0)
    }

    pub(crate) fn sys_close_range(&mut self, first: u32, last: u32, options: u32) -> Answer {
        const ONLY_ON_EXEC: u32 = 4;
        require(first <= last, EINVAL)?;
        let open = self.process().descriptors.0.keys().copied();
        for fd in open.filter(|&fd| (first..=last).contains(&(fd as u32))).collect::<Vec<_>>() {
            if options & ONLY_ON_EXEC != 0 {
                self.descriptor_mut(fd)?.close_on_exec = true;
            } else {
                self.sys_close(fd)?;
            }
        }
        Ok(0)
    }

    pub(crate) fn sys_dup(&mut self, fd: i32, lowest: i32, close_on_exec: bool) -> Answer {
        let file = self.file_of(fd)?;
        require(lowest == 0 || (lowest as u64) < self.limit(Resource::OpenFiles), EINVAL)?;
        self.install(file, lowest, close_on_exec)
    }

    pub(crate) fn sys_dup3(&mut self, fd: i32, new: i32, options: u32) -> Answer {
        require(fd != new && options & !flags::CLOSE_ON_EXEC == 0, EINVAL)?;
        require((new as u64) < self.limit(Resource::OpenFiles), EBADF)?;
        Ok(self.install_at(new, self.file_of(fd)?, options != 0))
    }
}
