//! System V objects as a checkpoint holds them. A segment's bytes are saved with its file.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Body, Object, Segment, SystemV};
use crate::checkpoint::check;
use crate::fs::FileId;
use crate::mm::USER_END;
use crate::{Kernel, Pid};

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedSystemV {
    segments: Vec<SavedSegment>,
    next_id: i32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedSegment {
    id: i32,
    key: u32,
    mode: u32,
    file: FileId,
    bytes: u64,
    creator: Pid,
    last_user: Pid,
    /// Attached, detached and changed.
    times: [u64; 3],
}

impl SavedSystemV {
    pub(crate) fn of(SystemV { objects, next_id }: &SystemV) -> io::Result<SavedSystemV> {
        let refuse =
            |what| Err(io::Error::other(format!("the guest has a System V {what}, which is not saved")));
        let segment = |(&id, &Object { key, mode, changed, ref body })| match *body {
            Body::Segment(Segment { file, bytes, creator, last_user, attached, detached }) => {
                let times = [attached, detached, changed];
                Ok(SavedSegment { id, key, mode, file, bytes, creator, last_user, times })
            }
            Body::Semaphores(_) => refuse("semaphore set"),
            Body::Queue(_) => refuse("message queue"),
        };
        Ok(SavedSystemV {
            segments: objects.iter().map(segment).collect::<io::Result<_>>()?,
            next_id: *next_id,
        })
    }
}

impl Kernel {
    /// The files must be there.
    pub(crate) fn restore_system_v(&mut self, saved: &SavedSystemV) -> io::Result<()> {
        self.system_v.next_id = saved.next_id;
        for &SavedSegment { id, key, mode, file, bytes, creator, last_user, times } in &saved.segments {
            check(id < saved.next_id && (1..USER_END).contains(&bytes), "a shared memory segment")?;
            let (file, [attached, detached, changed]) = (self.hold_restored_file(file)?, times);
            let body = Body::Segment(Segment { file, bytes, creator, last_user, attached, detached });
            self.system_v.objects.insert(id, Object { key, mode, changed, body });
        }
        Ok(())
    }
}
