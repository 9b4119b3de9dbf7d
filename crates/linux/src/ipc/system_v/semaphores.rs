//! Sets of semaphores. A waiter tries again when it next runs, so it can miss a value that lasted only a moment.

use std::collections::BTreeMap;

use super::{Body, NO_WAIT, REMOVE, SET, STATUS};
use crate::Kernel;
use crate::errno::*;
use crate::sched::WaitKey;
use crate::task::{Pid, Tid};

const LARGEST_SET: u32 = 32_000;
const LARGEST_VALUE: i32 = 32_767;
const MOST_OPERATIONS: u32 = 500;
const UNDO: u32 = 0x1000;

const GET_PID: u32 = 11;
const GET_VALUE: u32 = 12;
const GET_ALL: u32 = 13;
const COUNT_TAKERS: u32 = 14;
const COUNT_ZERO_WAITERS: u32 = 15;
const SET_VALUE: u32 = 16;
const SET_ALL: u32 = 17;

#[derive(Debug, Default)]
pub(super) struct Semaphores {
    members: Vec<Semaphore>,
    /// What a process's end adds to a member.
    undo: BTreeMap<(Pid, usize), i32>,
    /// The operation that held each thread up last.
    obstacles: BTreeMap<Tid, Operation>,
    operated: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Semaphore {
    value: i32,
    last_user: Pid,
}

/// A `sembuf`. A change of 0 waits for the value to be 0.
#[derive(Clone, Copy, Debug)]
struct Operation {
    member: usize,
    change: i32,
    options: u32,
}

impl Semaphores {
    /// Carries out all the operations, or none and gives the one that has to wait.
    fn operate(&mut self, operations: &[Operation], pid: Pid) -> Answer<Option<Operation>> {
        require(operations.iter().all(|operation| operation.member < self.members.len()), EFBIG)?;
        let mut values = BTreeMap::new();
        for &operation in operations {
            let value = values.entry(operation.member).or_insert(self.members[operation.member].value);
            *value += operation.change;
            if *value < 0 || operation.change == 0 && *value != 0 {
                return Ok(Some(operation));
            }
            require(*value <= LARGEST_VALUE, ERANGE)?;
        }
        for (member, value) in values {
            self.members[member] = Semaphore { value, last_user: pid };
        }
        for operation in operations.iter().filter(|operation| operation.options & UNDO != 0) {
            let debt = self.undo.entry((pid, operation.member)).or_default();
            *debt = debt.saturating_sub(operation.change);
        }
        Ok(None)
    }

    /// Tells whether the process had left anything to undo.
    fn undo_for(&mut self, pid: Pid) -> bool {
        let debts: Vec<_> = self.undo.extract_if((pid, 0)..(pid + 1, 0), |_, _| true).collect();
        for &((_, member), debt) in &debts {
            let value = self.members[member].value.saturating_add(debt).clamp(0, LARGEST_VALUE);
            self.members[member] = Semaphore { value, last_user: pid };
        }
        !debts.is_empty()
    }
}

impl Kernel {
    fn semaphores(&mut self, id: i32) -> Answer<&mut Semaphores> {
        if let Body::Semaphores(set) = &mut self.object(id)?.body { Ok(set) } else { fail(EINVAL) }
    }

    pub(crate) fn sys_semget(&mut self, key: u32, count: u32, options: u32) -> Answer {
        require(count <= LARGEST_SET, EINVAL)?;
        if let Some(id) = self.find_object(key, options, |body| matches!(body, Body::Semaphores(_)))? {
            return require(count as usize <= self.semaphores(id)?.members.len(), EINVAL).map(|()| id as u64);
        }
        require(count > 0, EINVAL)?;
        let set = Semaphores { members: vec![Semaphore::default(); count as usize], ..Semaphores::default() };
        Ok(self.add_object(key, options, Body::Semaphores(set)))
    }

    pub(crate) fn sys_semtimedop(&mut self, id: i32, address: u64, count: u32, timeout: u64) -> Answer {
        require(count > 0, EINVAL)?;
        require(count <= MOST_OPERATIONS, E2BIG)?;
        let read = |index: u64| {
            let [member, change, options] = self.read_fields(address.wrapping_add(6 * index), [2; 3])?;
            Ok(Operation { member: member as usize, change: (change as i16).into(), options: options as u32 })
        };
        let operations = (0..u64::from(count)).map(read).collect::<Answer<Vec<_>>>()?;
        let (timeout, tid, pid, now) = (self.read_timeout(timeout)?, self.current, self.pid(), self.date());
        let set = self.semaphores(id)?;
        if let Some(obstacle) = set.operate(&operations, pid)? {
            set.obstacles.insert(tid, obstacle);
            require(obstacle.options & NO_WAIT == 0 && !self.timed_out(timeout), EAGAIN)?;
            return self.await_object(id);
        }
        set.obstacles.remove(&tid);
        set.operated = now;
        self.wake_all(WaitKey::SystemV(id));
        Ok(0)
    }

    pub(crate) fn sys_semctl(&mut self, id: i32, member: u32, command: u32, argument: u64) -> Answer {
        let (set, member) = (self.semaphores(id)?, member as usize);
        let (chosen, count) = (set.members.get(member).copied().ok_or(EINVAL), set.members.len());
        match command {
            REMOVE => Ok(self.remove_object(id)),
            SET => self.set_object_mode(id, argument),
            STATUS => {
                let fields = [set.operated, 0, self.object(id)?.changed, 0, count as u64];
                self.write_object_status(id, argument, &[self.long(); 5], &fields)
            }
            GET_PID => Ok(chosen?.last_user.into()),
            GET_VALUE => Ok(chosen?.value as u64),
            GET_ALL => {
                let values = set.members.iter().flat_map(|member| (member.value as u16).to_le_bytes());
                let bytes: Vec<u8> = values.collect();
                self.write_bytes(argument, &bytes).map(|()| 0)
            }
            COUNT_TAKERS | COUNT_ZERO_WAITERS if chosen.is_ok() => {
                self.count_waiters(id, member, command == COUNT_ZERO_WAITERS)
            }
            SET_VALUE if chosen.is_ok() => self.set_semaphores(id, member, &[argument as i32]),
            SET_ALL => {
                let bytes = self.read_bytes(argument, 2 * count)?;
                let values: Vec<i32> =
                    bytes.as_chunks().0.iter().map(|&value| u16::from_le_bytes(value).into()).collect();
                self.set_semaphores(id, 0, &values)
            }
            _ => fail(EINVAL),
        }
    }

    fn count_waiters(&mut self, id: i32, member: usize, for_zero: bool) -> Answer {
        let waiters: Vec<Tid> = self.waiters.on(WaitKey::SystemV(id)).collect();
        let set = self.semaphores(id)?;
        let obstacles = waiters.iter().filter_map(|tid| set.obstacles.get(tid));
        let counted =
            obstacles.filter(|obstacle| (obstacle.member, obstacle.change == 0) == (member, for_zero));
        Ok(counted.count() as u64)
    }

    fn set_semaphores(&mut self, id: i32, first: usize, values: &[i32]) -> Answer {
        require(values.iter().all(|value| (0..=LARGEST_VALUE).contains(value)), ERANGE)?;
        let (last_user, now) = (self.pid(), self.date());
        let set = self.semaphores(id)?;
        for (member, &value) in set.members[first..].iter_mut().zip(values) {
            *member = Semaphore { value, last_user };
        }
        set.undo.retain(|(_, member), _| !(first..first + values.len()).contains(member));
        self.object(id)?.changed = now;
        self.wake_all(WaitKey::SystemV(id));
        Ok(0)
    }

    /// Takes back what a process that ends has done with `SEM_UNDO`.
    pub(crate) fn undo_semaphores(&mut self, pid: Pid) {
        let mut changed = Vec::new();
        for (&id, object) in &mut self.system_v.objects {
            if let Body::Semaphores(set) = &mut object.body
                && set.undo_for(pid)
            {
                changed.push(id);
            }
        }
        changed.into_iter().for_each(|id| self.wake_all(WaitKey::SystemV(id)));
    }
}
