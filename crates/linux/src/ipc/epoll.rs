//! `epoll`. A wait looks at every file of the set, so nothing has to be kept up to date between waits.

use std::collections::BTreeMap;

use super::poll::{IN, OUT, Readiness};
use crate::Kernel;
use crate::errno::*;
use crate::fs::{Class, FileId, Kind, flags};
use crate::sched::WaitKey;

const ADD: u32 = 1;
const DELETE: u32 = 2;
const MODIFY: u32 = 3;
const ONE_SHOT: u32 = 1 << 30;
const EDGE_TRIGGERED: u32 = 1 << 31;
const DEEPEST_NESTING: usize = 4;

/// A descriptor, and the file that it had when it was added.
type Member = (i32, FileId);

#[derive(Debug, Default)]
pub(crate) struct Epoll {
    pub(super) interests: BTreeMap<Member, Interest>,
    pub(super) reports: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Interest {
    pub(super) events: u32,
    pub(super) data: u64,
    /// The file's edges at its last report.
    pub(super) reported: Option<[u64; 2]>,
    /// Files that were reported longest ago go first, so that none starves.
    pub(super) turn: u64,
}

impl Interest {
    fn is_due(&self, ready: Readiness) -> bool {
        let Some([input, output]) = self.reported else { return ready.events != 0 };
        let new_input = input != ready.edges[0] && ready.events & !OUT != 0;
        let new_output = output != ready.edges[1] && ready.events & !IN != 0;
        self.events & ONE_SHOT == 0
            && if self.events & EDGE_TRIGGERED != 0 { new_input || new_output } else { ready.events != 0 }
    }
}

impl Kernel {
    pub(crate) fn sys_epoll_create(&mut self, options: u32) -> Answer {
        require(options & !flags::CLOSE_ON_EXEC == 0, EINVAL)?;
        self.install_anonymous(Kind::Epoll(Epoll::default()), "[eventpoll]", options)
    }

    fn epoll_mut(&mut self, file: FileId) -> Answer<&mut Epoll> {
        if let Kind::Epoll(epoll) = &mut self.files[file].kind { Ok(epoll) } else { fail(EINVAL) }
    }

    fn interests(&self, file: FileId) -> impl Iterator<Item = (&Member, &Interest)> {
        let epoll = if let Kind::Epoll(epoll) = &self.files[file].kind { Some(epoll) } else { None };
        epoll.into_iter().flat_map(|epoll| &epoll.interests)
    }

    pub(crate) fn sys_epoll_ctl(&mut self, epoll_fd: i32, operation: u32, fd: i32, event: u64) -> Answer {
        let (set, file) = (self.file_of(epoll_fd)?, self.file_of(fd)?);
        let never_waits = match &self.files[file].kind {
            Kind::Host(host) => host.class == Class::Regular,
            kind => matches!(kind, Kind::Directory(_) | Kind::Text { .. } | Kind::Device(_)),
        };
        require(!never_waits, EPERM)?;
        require(set != file && matches!(operation, ADD | DELETE | MODIFY), EINVAL)?;
        let present = self.epoll_mut(set)?.interests.contains_key(&(fd, file));
        require(present != (operation == ADD), if present { EEXIST } else { ENOENT })?;
        if operation == DELETE {
            self.epoll_mut(set)?.interests.remove(&(fd, file));
            let watchers = &mut self.files[file].watchers;
            watchers.swap_remove(
                watchers.iter().position(|&watcher| watcher == set).expect("a member knows its set"),
            );
            return Ok(0);
        }
        // `struct epoll_event` is packed.
        let (events, [data]) = (self.read_u32(event)?, self.read_words(event.wrapping_add(4))?);
        if operation == ADD {
            let depth = self.levels_above(set) + self.levels_below(file, set).ok_or(ELOOP)?;
            require(depth <= DEEPEST_NESTING, ELOOP)?;
            self.files[file].watchers.push(set);
        }
        self.epoll_mut(set)?.interests.insert((fd, file), Interest { events, data, reported: None, turn: 0 });
        self.wake_all(WaitKey::File(set));
        Ok(0)
    }

    fn levels_above(&self, file: FileId) -> usize {
        self.files[file].watchers.iter().map(|&set| 1 + self.levels_above(set)).max().unwrap_or(0)
    }

    /// `None` if `outer` is among them, which would make a loop.
    fn levels_below(&self, file: FileId, outer: FileId) -> Option<usize> {
        let deeper = |most: usize, (&(_, inner), _)| Some(most.max(1 + self.levels_below(inner, outer)?));
        self.interests(file).try_fold(0, deeper).filter(|_| file != outer)
    }

    /// The members that have something to report, in the order of their turns.
    pub(super) fn ready_in_epoll(&self, set: FileId, keys: &mut Vec<WaitKey>) -> Vec<(Member, Readiness)> {
        keys.push(WaitKey::File(set));
        let mut due = Vec::new();
        for (&member, interest) in self.interests(set) {
            let ready = self.readiness(member.1, interest.events, keys);
            if interest.is_due(ready) {
                due.push((interest.turn, member, ready));
            }
        }
        due.sort_by_key(|&(turn, ..)| turn);
        due.into_iter().map(|(_, member, ready)| (member, ready)).collect()
    }

    pub(crate) fn sys_epoll_wait(
        &mut self,
        fd: i32,
        address: u64,
        most: i32,
        timeout: Option<u64>,
        mask: (u64, u64),
    ) -> Answer {
        let set = self.file_of(fd)?;
        self.epoll_mut(set)?;
        require(most > 0, EINVAL)?;
        self.mask_during_call(mask.0, mask.1)?;
        let mut keys = Vec::new();
        let mut due = self.ready_in_epoll(set, &mut keys);
        due.truncate(most as usize);
        self.wait_unless(!due.is_empty(), timeout, &keys)?;

        let (epoll, mut bytes) = (self.epoll_mut(set)?, Vec::new());
        for (member, ready) in &due {
            epoll.reports += 1;
            let interest = epoll.interests.get_mut(member).expect("it was just seen");
            (interest.reported, interest.turn) = (Some(ready.edges), epoll.reports);
            bytes.extend(ready.events.to_le_bytes().into_iter().chain(interest.data.to_le_bytes()));
        }
        self.write_bytes(address, &bytes).map(|()| due.len() as u64)
    }

    /// Cuts all ties between a file that is being closed and epoll sets, as a member and as a set.
    pub(crate) fn leave_epoll_sets(&mut self, file: FileId) {
        for set in std::mem::take(&mut self.files[file].watchers) {
            if let Ok(epoll) = self.epoll_mut(set) {
                epoll.interests.retain(|&(_, member), _| member != file);
            }
        }
        for (_, member) in self.interests(file).map(|(&member, _)| member).collect::<Vec<_>>() {
            self.files[member].watchers.retain(|&set| set != file);
        }
    }
}
