//! `inotify`. It reports what guests do, so that a run repeats whatever host processes do.
//!
//! A watch is on a path, and follows renames. It misses what happens through another hard link.

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;

use super::{CWD, FileId, Kind, NO_FOLLOW, Place};
use crate::Kernel;
use crate::abi::pack;
use crate::errno::*;
use crate::sched::WaitKey;

pub(super) const ACCESSED: u32 = 0x1;
pub(super) const MODIFIED: u32 = 0x2;
pub(super) const ATTRIBUTES: u32 = 0x4;
pub(super) const CLOSED_WRITABLE: u32 = 0x8;
pub(super) const CLOSED_UNWRITABLE: u32 = 0x10;
pub(super) const OPENED: u32 = 0x20;
const MOVED_FROM: u32 = 0x40;
const MOVED_TO: u32 = 0x80;
pub(super) const CREATED: u32 = 0x100;
const DELETED: u32 = 0x200;
const SELF_DELETED: u32 = 0x400;
const SELF_MOVED: u32 = 0x800;
const EVENTS: u32 = 0xfff;
const OVERFLOWED: u32 = 0x4000;
const IGNORED: u32 = 0x8000;
const IS_DIRECTORY: u32 = 1 << 30;

const ONLY_DIRECTORY: u32 = 1 << 24;
const DONT_FOLLOW: u32 = 1 << 25;
const ONLY_NEW: u32 = 1 << 28;
const ADD_TO_MASK: u32 = 1 << 29;
const ONE_SHOT: u32 = 1 << 31;

const MOST_EVENTS: usize = 16_384;
const HEADER_BYTES: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Inotify {
    watches: BTreeMap<PathBuf, Watch>,
    last_number: u32,
    /// Each is an `inotify_event`.
    events: VecDeque<Vec<u8>>,
    /// For edge-triggered polling.
    pub(crate) arrivals: u64,
}

#[derive(Clone, Copy, Debug)]
struct Watch {
    number: u32,
    mask: u32,
}

/// The files that are inotify instances, and the number that paired the last rename's events.
#[derive(Debug, Default)]
pub(crate) struct Observers {
    pub(super) files: Vec<FileId>,
    last_cookie: u32,
}

impl Inotify {
    pub(crate) fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub(super) fn bytes_ready(&self) -> usize {
        self.events.iter().map(Vec::len).sum()
    }

    fn add(&mut self, number: u32, event: u32, cookie: u32, name: &[u8]) {
        let (number, event, cookie, name) = if self.events.len() < MOST_EVENTS {
            (number, event, cookie, name)
        } else {
            (!0, OVERFLOWED, 0, &[][..])
        };
        let padded = if name.is_empty() { 0 } else { (name.len() + 1).next_multiple_of(HEADER_BYTES) };
        let mut record = pack(4, &[number, event, cookie, padded as u32].map(u64::from));
        record.extend(name);
        record.resize(HEADER_BYTES + padded, 0);
        if self.events.back() != Some(&record) {
            self.events.push_back(record);
            self.arrivals += 1;
        }
    }

    fn report(&mut self, watched: &Path, event: u32, cookie: u32, name: &[u8]) {
        let Some(&Watch { number, mask }) = self.watches.get(watched) else { return };
        let is_wanted = mask & event & EVENTS != 0;
        if is_wanted {
            self.add(number, event, cookie, name);
        }
        if event == SELF_DELETED || is_wanted && mask & ONE_SHOT != 0 {
            self.watches.remove(watched);
            self.add(number, IGNORED, 0, &[]);
        }
    }

    fn report_to_parent(&mut self, path: &Path, event: u32, cookie: u32) {
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            self.report(parent, event, cookie, name.as_bytes());
        }
    }
}

fn directory_flag(is_directory: bool) -> u32 {
    if is_directory { IS_DIRECTORY } else { 0 }
}

fn is_directory(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

impl Kernel {
    fn inotify(&mut self, file: FileId) -> Answer<&mut Inotify> {
        if let Kind::Inotify(inotify) = &mut self.files[file].kind { Ok(inotify) } else { fail(EINVAL) }
    }

    pub(crate) fn sys_inotify_init(&mut self, options: u32) -> Answer {
        let fd = self.install_anonymous(Kind::Inotify(Inotify::default()), "inotify", options)?;
        self.observers.files.push(self.file_of(fd as i32)?);
        Ok(fd)
    }

    pub(crate) fn sys_inotify_add_watch(&mut self, fd: i32, path: u64, mask: u32) -> Answer {
        let file = self.file_of(fd)?;
        require(mask != 0, EINVAL)?;
        let node = self.locate(Place::At(CWD, path, if mask & DONT_FOLLOW != 0 { NO_FOLLOW } else { 0 }))?;
        require(self.status(&node)?.kind == FileType::Directory || mask & ONLY_DIRECTORY == 0, ENOTDIR)?;
        let path = self.path_of(&node);
        let Inotify { watches, last_number, .. } = self.inotify(file)?;
        require(mask & ONLY_NEW == 0 || !watches.contains_key(&path), EEXIST)?;
        let watch = watches.entry(path).or_insert_with(|| {
            *last_number = last_number.wrapping_add(1);
            Watch { number: *last_number, mask }
        });
        watch.mask = if mask & ADD_TO_MASK != 0 { watch.mask | mask } else { mask };
        Ok(watch.number.into())
    }

    pub(crate) fn sys_inotify_rm_watch(&mut self, fd: i32, number: u32) -> Answer {
        let file = self.file_of(fd)?;
        let inotify = self.inotify(file)?;
        inotify.watches.extract_if(.., |_, watch| watch.number == number).next().ok_or(EINVAL)?;
        inotify.add(number, IGNORED, 0, &[]);
        self.wake_all(WaitKey::File(file));
        Ok(0)
    }

    /// As many whole events as fit.
    pub(super) fn read_inotify(&mut self, file: FileId, most: usize) -> Answer<Vec<u8>> {
        let (events, mut bytes) = (&mut self.inotify(file)?.events, Vec::new());
        if events.is_empty() {
            return self.wait_on(file, WaitKey::File(file));
        }
        while events.front().is_some_and(|event| bytes.len() + event.len() <= most) {
            bytes.extend(events.pop_front().unwrap_or_default());
        }
        require(!bytes.is_empty(), EINVAL).map(|()| bytes)
    }

    fn tell_observers(&mut self, tell: impl Fn(&mut Inotify)) {
        for file in self.observers.files.clone() {
            let Ok(inotify) = self.inotify(file) else { continue };
            let before = inotify.arrivals;
            tell(inotify);
            if inotify.arrivals != before {
                self.wake_all(WaitKey::File(file));
            }
        }
    }

    /// Reports an event to the watches on a path and on its directory.
    pub(super) fn notify(&mut self, path: &Path, event: u32) {
        self.tell_observers(|inotify| {
            let event = event | directory_flag(is_directory(path));
            inotify.report_to_parent(path, event, 0);
            if event & CREATED == 0 {
                inotify.report(path, event, 0, &[]);
            }
        });
    }

    pub(super) fn notify_of_file(&mut self, file: FileId, event: u32) {
        if !self.observers.files.is_empty() {
            self.notify(&self.files[file].path.clone(), event);
        }
    }

    pub(super) fn notify_of_removal(&mut self, path: &Path, was_directory: bool) {
        self.tell_observers(|inotify| {
            if !was_directory {
                inotify.report(path, ATTRIBUTES, 0, &[]);
            }
            inotify.report(path, SELF_DELETED, 0, &[]);
            inotify.report_to_parent(path, DELETED | directory_flag(was_directory), 0);
        });
    }

    pub(super) fn notify_of_rename(&mut self, from: &Path, to: &Path) {
        self.observers.last_cookie = self.observers.last_cookie.wrapping_add(1);
        let cookie = self.observers.last_cookie;
        self.tell_observers(|inotify| {
            let flag = directory_flag(is_directory(to));
            inotify.report_to_parent(from, MOVED_FROM | flag, cookie);
            inotify.report_to_parent(to, MOVED_TO | flag, cookie);
            inotify.report(to, ATTRIBUTES | flag, 0, &[]);
            inotify.report(from, SELF_MOVED, 0, &[]);
            inotify.report(to, SELF_DELETED, 0, &[]);
            let moved: Vec<_> = inotify.watches.extract_if(.., |path, _| path.starts_with(from)).collect();
            for (path, watch) in moved {
                inotify.watches.insert(to.join(path.strip_prefix(from).unwrap_or(&path)), watch);
            }
        });
    }
}
