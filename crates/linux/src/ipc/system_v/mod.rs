//! System V IPC. Its objects belong to the simulated machine: they start absent, and end with the run.
//! All guests are one user, so an object's mode is kept but refuses nobody.

mod queue;
pub(crate) mod saved;
mod segment;
mod semaphores;

use std::collections::BTreeMap;

use self::queue::Queue;
use self::segment::Segment;
use self::semaphores::Semaphores;
use crate::Kernel;
use crate::abi::pack;
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::time::{Clock, SECOND};

const MOST_OBJECTS: usize = 4096;
/// The key of an object that only its id leads to.
const PRIVATE: u32 = 0;

const PERMISSIONS: u32 = 0o777;
const CREATE: u32 = 0o1000;
const EXCLUSIVE: u32 = 0o2000;
const NO_WAIT: u32 = 0o4000;

/// The commands that the three `ctl` calls share.
const REMOVE: u32 = 0;
const SET: u32 = 1;
const STATUS: u32 = 2;

/// Every object, by its id. No id is used twice.
#[derive(Debug, Default)]
pub(crate) struct SystemV {
    objects: BTreeMap<i32, Object>,
    next_id: i32,
}

#[derive(Debug)]
struct Object {
    key: u32,
    mode: u32,
    /// Like all times here, in seconds since 1970, or 0 for never.
    changed: u64,
    body: Body,
}

#[derive(Debug)]
enum Body {
    Segment(Segment),
    Semaphores(Semaphores),
    Queue(Queue),
}

impl Kernel {
    fn date(&self) -> u64 {
        self.read_clock(Clock::Real) / SECOND
    }

    /// The object that a `get` call finds, or `None` if the call is to make one. Each kind has keys of its own.
    fn find_object(&self, key: u32, options: u32, is_of_kind: fn(&Body) -> bool) -> Answer<Option<i32>> {
        let SystemV { objects, next_id } = &self.system_v;
        let found = objects.iter().find(|(_, object)| object.key == key && is_of_kind(&object.body));
        if let Some((&id, _)) = found.filter(|_| key != PRIVATE) {
            return require(options & (CREATE | EXCLUSIVE) != CREATE | EXCLUSIVE, EEXIST).map(|()| Some(id));
        }
        require(key == PRIVATE || options & CREATE != 0, ENOENT)?;
        require(objects.len() < MOST_OBJECTS && *next_id < i32::MAX, ENOSPC).map(|()| None)
    }

    fn add_object(&mut self, key: u32, options: u32, body: Body) -> u64 {
        let (id, changed) = (self.system_v.next_id, self.date());
        self.system_v.objects.insert(id, Object { key, mode: options & PERMISSIONS, changed, body });
        self.system_v.next_id += 1;
        id as u64
    }

    /// A call that slept learns that the object was removed meanwhile.
    fn object(&mut self, id: i32) -> Answer<&mut Object> {
        let absence = if self.call().slept { EIDRM } else { EINVAL };
        Ok(self.system_v.objects.get_mut(&id).ok_or(absence)?)
    }

    fn remove_object(&mut self, id: i32) -> u64 {
        if let Some(Object { body: Body::Segment(segment), .. }) = self.system_v.objects.remove(&id) {
            self.release_file(segment.file);
        }
        self.wake_all(WaitKey::SystemV(id));
        0
    }

    fn await_object<T>(&mut self, id: i32) -> Answer<T> {
        self.block(&[WaitKey::SystemV(id)], OnSignal::Fail)
    }

    /// The size of the `ipc_perm` that starts each object's status.
    fn permissions_size(&self) -> usize {
        28usize.next_multiple_of(self.long()) + 2 * self.long()
    }

    /// Writes an object's `ipc_perm`, and then fields of these widths.
    fn write_object_status(&mut self, id: i32, address: u64, widths: &[usize], fields: &[u64]) -> Answer {
        let (uid, gid) = (self.credentials.uid, self.credentials.gid);
        let &mut Object { key, mode, .. } = self.object(id)?;
        let mut bytes = pack(4, &[key, uid, gid, uid, gid, mode].map(u64::from));
        bytes.resize(self.permissions_size(), 0);
        self.write_bytes(address, &bytes)?;
        self.write_fields(address + bytes.len() as u64, widths, fields).map(|()| 0)
    }

    fn set_object_mode(&mut self, id: i32, address: u64) -> Answer {
        let ([.., mode], now) = (self.read_fields(address, [4; 6])?, self.date());
        let object = self.object(id)?;
        (object.mode, object.changed) = (object.mode & !PERMISSIONS | mode as u32 & PERMISSIONS, now);
        Ok(0)
    }
}
