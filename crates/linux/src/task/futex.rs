//! Futexes, and what a thread's end does to those that it holds.

use super::Tid;
use crate::Kernel;
use crate::errno::*;
use crate::mm::SpaceIndex;
use crate::sched::{OnSignal, WaitKey};
use crate::time::Clock;

const WAIT: u32 = 0;
const WAKE: u32 = 1;
const REQUEUE: u32 = 3;
const CMP_REQUEUE: u32 = 4;
const WAKE_OP: u32 = 5;
const LOCK_PI: u32 = 6;
const UNLOCK_PI: u32 = 7;
const TRYLOCK_PI: u32 = 8;
const WAIT_BITSET: u32 = 9;
const WAKE_BITSET: u32 = 10;
const WAIT_REQUEUE_PI: u32 = 11;
const CMP_REQUEUE_PI: u32 = 12;
const LOCK_PI2: u32 = 13;
const PRIVATE: u32 = 128;
const REALTIME: u32 = 256;

const ANY_BIT: u32 = u32::MAX;
const HAS_WAITERS: u32 = 0x8000_0000;
const OWNER_DIED: u32 = 0x4000_0000;
const OWNER: u32 = 0x3fff_ffff;
/// Linux walks no more of a robust list either, which ends a circular one.
const LONGEST_ROBUST_LIST: usize = 2048;

/// What identifies a futex word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum FutexKey {
    Private(SpaceIndex, u64),
    /// A place in a frame that several processes may map.
    Shared {
        frame: u64,
        offset: u64,
    },
}

impl Kernel {
    pub(crate) fn sys_futex(
        &mut self,
        [address, operation, value, timeout, other, third]: [u64; 6],
    ) -> Answer {
        let (operation, value, third) = (operation as u32, value as u32, third as u32);
        // Operations without a timeout pass a second count in its place.
        let second = timeout as u32;
        let private = operation & PRIVATE != 0;
        let clock = if operation & REALTIME != 0 { Clock::Real } else { Clock::Monotonic };
        let key = self.futex_key(address, private)?;
        match operation & !(PRIVATE | REALTIME) {
            WAIT => {
                let timeout = self.read_timeout(timeout)?;
                self.futex_wait(key, address, value, ANY_BIT, timeout)
            }
            WAIT_BITSET => {
                require(third != 0, EINVAL)?;
                let timeout = self.read_deadline(timeout, clock)?;
                self.futex_wait(key, address, value, third, timeout)
            }
            WAKE => Ok(self.futex_wake(key, value.max(1), ANY_BIT)),
            WAKE_BITSET => require(third != 0, EINVAL).map(|()| self.futex_wake(key, value.max(1), third)),
            command @ (REQUEUE | CMP_REQUEUE) => {
                require((value | second) as i32 >= 0, EINVAL)?;
                let target = self.futex_key(other, private)?;
                require(command == REQUEUE || self.read_u32(address)? == third, EAGAIN)?;
                Ok(self.futex_wake(key, value, ANY_BIT) + self.futex_requeue(key, target, second))
            }
            WAKE_OP => {
                let target = self.futex_key(other, private)?;
                let (new, wake_target) = wake_op(third, self.read_u32(other)?)?;
                self.write_u32(other, new)?;
                let woken = self.futex_wake(key, value.max(1), ANY_BIT);
                Ok(woken + if wake_target { self.futex_wake(target, second.max(1), ANY_BIT) } else { 0 })
            }
            command @ (LOCK_PI | LOCK_PI2) => {
                let timeout =
                    self.read_deadline(timeout, if command == LOCK_PI { Clock::Real } else { clock })?;
                self.futex_lock(key, address, timeout)
            }
            TRYLOCK_PI => require(self.futex_try_lock(key, address)?, EAGAIN).map(|()| 0),
            UNLOCK_PI => self.futex_unlock(key, address),
            WAIT_REQUEUE_PI => {
                let timeout = self.read_deadline(timeout, clock)?;
                self.futex_wait(key, address, value, ANY_BIT, timeout)?;
                let lock = self.futex_key(other, private)?;
                self.futex_lock(lock, other, timeout)
            }
            // The woken threads go on to queue for the lock themselves.
            CMP_REQUEUE_PI => {
                require(self.read_u32(address)? == third, EAGAIN)?;
                Ok(self.futex_wake(key, second.saturating_add(1), ANY_BIT))
            }
            _ => fail(ENOSYS),
        }
    }

    fn futex_key(&mut self, address: u64, private: bool) -> Answer<WaitKey> {
        // Multi2Sim allows misaligned words, and its OpenCL library has them: refused, its threads would spin.
        require(address.is_multiple_of(4) || self.is_i386(), EINVAL)?;
        let frame = if private { None } else { self.shared_frame(address)? };
        Ok(WaitKey::Futex(match frame {
            Some(frame) => FutexKey::Shared { frame, offset: address % ergscope_vm::PAGE_SIZE },
            None => FutexKey::Private(self.thread().space, address),
        }))
    }

    fn futex_wait(
        &mut self,
        key: WaitKey,
        address: u64,
        value: u32,
        bits: u32,
        timeout: Option<u64>,
    ) -> Answer {
        if self.call().woken {
            return Ok(0);
        }
        let timed_out = self.timed_out(timeout);
        require(timed_out && self.call().slept || self.read_u32(address)? == value, EAGAIN)?;
        require(!timed_out, ETIMEDOUT)?;
        self.call_mut().futex_bits = bits;
        self.counters.futex_waits += 1;
        self.block(&[key], if timeout.is_some() { OnSignal::Fail } else { OnSignal::Restartable })
    }

    fn futex_wake(&mut self, key: WaitKey, count: u32, bits: u32) -> u64 {
        let matches =
            |&tid: &Tid| self.threads[tid].call.as_ref().is_some_and(|call| call.futex_bits & bits != 0);
        let chosen: Vec<Tid> = self.waiters.on(key).filter(matches).take(count as usize).collect();
        for &tid in &chosen {
            self.threads[tid].blocked_call().woken = true;
            self.wake(tid);
        }
        chosen.len() as u64
    }

    fn futex_requeue(&mut self, from: WaitKey, to: WaitKey, count: u32) -> u64 {
        let chosen: Vec<Tid> = self.waiters.on(from).take(count as usize).collect();
        chosen.iter().for_each(|&tid| self.requeue(tid, to));
        chosen.len() as u64
    }

    /// Takes a priority-inheriting lock if it is free. Threads have no priorities, so only ownership is kept.
    fn futex_try_lock(&mut self, key: WaitKey, address: u64) -> Answer<bool> {
        let word = self.read_u32(address)?;
        match word & OWNER {
            0 => {
                let waiters = if self.waiters.on(key).next().is_some() { HAS_WAITERS } else { 0 };
                self.write_u32(address, word & OWNER_DIED | waiters | self.current).map(|()| true)
            }
            // After a sleep, the last owner has handed it over.
            owner if owner == self.current => require(self.call().slept, EDEADLK).map(|()| true),
            owner => require(self.threads.get(owner).is_some(), ESRCH).map(|()| false),
        }
    }

    fn futex_lock(&mut self, key: WaitKey, address: u64, timeout: Option<u64>) -> Answer {
        if self.futex_try_lock(key, address)? {
            return Ok(0);
        }
        require(!self.timed_out(timeout), ETIMEDOUT)?;
        let word = self.read_u32(address)?;
        self.write_u32(address, word | HAS_WAITERS)?;
        self.call_mut().futex_bits = ANY_BIT;
        self.counters.futex_waits += 1;
        self.block(&[key], OnSignal::Restart)
    }

    fn futex_unlock(&mut self, key: WaitKey, address: u64) -> Answer {
        require(self.read_u32(address)? & OWNER == self.current, EPERM)?;
        let heir = self.waiters.on(key).next();
        self.write_u32(address, heir.map_or(0, |tid| tid | HAS_WAITERS))?;
        self.futex_wake(key, 1, ANY_BIT);
        Ok(0)
    }

    pub(crate) fn sys_set_tid_address(&mut self, address: u64) -> u64 {
        self.thread_mut().clear_tid = address;
        self.current.into()
    }

    pub(crate) fn sys_set_robust_list(&mut self, head: u64, size: u64) -> Answer {
        require(size == 3 * self.long() as u64, EINVAL)?;
        self.thread_mut().robust_list = head;
        Ok(0)
    }

    pub(crate) fn sys_get_robust_list(&mut self, tid: i32, head: u64, size: u64) -> Answer {
        let list = self.threads[self.thread_by_id(tid)?].robust_list;
        self.write_longs(head, &[list])?;
        self.write_longs(size, &[3 * self.long() as u64]).map(|()| 0)
    }

    /// Tells other threads that the current one leaves its address space. Bad addresses are ignored, as on Linux.
    pub(super) fn release_futexes(&mut self) {
        let head = std::mem::take(&mut self.thread_mut().robust_list);
        if head != 0 {
            let _ = self.walk_robust_list(head);
        }
        let address = std::mem::take(&mut self.thread_mut().clear_tid);
        if address != 0 && self.space().users > 1 {
            let _ = self.write_u32(address, 0).and_then(|()| self.wake_one(address));
        }
    }

    fn walk_robust_list(&mut self, head: u64) -> Answer<()> {
        // The lowest bit of a link marks a priority-inheriting lock.
        let [mut entry, offset, pending] = self.read_longs(head)?;
        for _ in 0..LONGEST_ROBUST_LIST {
            if entry & !1 == head {
                break;
            }
            let [next] = self.read_longs(entry & !1)?;
            if entry != pending {
                self.abandon_lock((entry & !1).wrapping_add(offset))?;
            }
            entry = next;
        }
        if pending == 0 { Ok(()) } else { self.abandon_lock((pending & !1).wrapping_add(offset)) }
    }

    fn abandon_lock(&mut self, address: u64) -> Answer<()> {
        // The offset from a link to its lock is signed.
        let address = crate::abi::truncate(self.bitness(), address);
        let word = self.read_u32(address)?;
        if word & OWNER == self.current {
            self.write_u32(address, word & HAS_WAITERS | OWNER_DIED)?;
        } else if word != 0 {
            return Ok(());
        }
        self.wake_one(address)
    }

    fn wake_one(&mut self, address: u64) -> Answer<()> {
        let key = self.futex_key(address, false)?;
        self.futex_wake(key, 1, ANY_BIT);
        Ok(())
    }
}

/// Decodes FUTEX_WAKE_OP: the word's new value, and whether its old one passes the test.
fn wake_op(encoded: u32, old: u32) -> Answer<(u32, bool)> {
    let signed_12_bits = |shift: u32| ((encoded >> shift << 20) as i32) >> 20;
    let (operand, limit) = (signed_12_bits(12) as u32, signed_12_bits(0));
    let operand = if encoded >> 31 != 0 { 1 << (operand & 31) } else { operand };
    let results = [operand, old.wrapping_add(operand), old | operand, old & !operand, old ^ operand];
    let old = old as i32;
    let tests = [old == limit, old != limit, old < limit, old <= limit, old > limit, old >= limit];
    let result = results.get((encoded >> 28 & 7) as usize).ok_or(ENOSYS)?;
    Ok((*result, *tests.get((encoded >> 24 & 15) as usize).ok_or(ENOSYS)?))
}
