//! Asks the host's caches for the record of the next event while one is handled. This only saves time: a large GPU has
//! megabytes of requests on their way, and each has been forgotten by the time that it moves again.

use super::{Event, Timing};

/// With fewer requests than this, the host keeps them all at hand.
const CROWD: usize = 512;
const LINE_BYTES: usize = 64;

impl Timing {
    #[inline]
    pub(super) fn look_ahead(&self) {
        if self.transactions.capacity() < CROWD {
            return;
        }
        let Some((event, after)) = self.events.upcoming() else { return };
        after.inspect(|entry| prefetch(*entry));
        match event {
            Event::Request(id) | Event::ReadMemory(id) | Event::Reply(id) | Event::Fill(id) => {
                prefetch(&self.transactions[id])
            }
            Event::Send(id) => prefetch(&self.parcels[id]),
            _ => {}
        }
    }
}

#[inline(always)]
#[cfg_attr(target_arch = "x86_64", allow(unsafe_code))]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for offset in (0..size_of::<T>()).step_by(LINE_BYTES) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: Every x86-64 has the instruction, and it has no effect but on speed.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(offset)) };
    }
}
