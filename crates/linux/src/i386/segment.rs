//! `set_thread_area`: the segments through which a 32-bit thread finds its own variables.
//!
//! Only a segment's base is kept. Its limit and rights are taken to allow everything.

use ergscope_x86::Registers;

use crate::Kernel;
use crate::errno::*;

/// The entry number that asks the kernel to choose.
const ANY_ENTRY: u64 = u32::MAX as u64;
const WHOLE_SPACE: u64 = 0xf_ffff;
/// Flags of a `user_desc`: 32-bit, with a limit in pages, and usable.
const FLAT: u64 = 0x51;
/// Flags of a `user_desc`: read-only, and not present.
const EMPTY: u64 = 0x28;

/// A `struct user_desc`.
pub(crate) struct ThreadSegment {
    entry: u64,
    /// Absent to clear the entry.
    base: Option<u32>,
}

fn slot(registers: &mut Registers, entry: u64) -> Answer<&mut Option<u32>> {
    let index = (entry as usize).wrapping_sub(Registers::FIRST_THREAD_SEGMENT);
    Ok(registers.thread_segments.get_mut(index).ok_or(EINVAL)?)
}

impl ThreadSegment {
    pub(crate) fn install(&self, registers: &mut Registers) -> Answer<()> {
        *slot(registers, self.entry)? = self.base;
        registers.reload_segments();
        Ok(())
    }
}

impl Kernel {
    pub(crate) fn read_thread_segment(&mut self, address: u64) -> Answer<ThreadSegment> {
        let [entry, base, limit, flags] = self.read_longs(address)?;
        let is_empty = base == 0 && limit == 0 && matches!(flags & 0x7f, 0 | EMPTY);
        Ok(ThreadSegment { entry, base: (!is_empty).then_some(base as u32) })
    }

    pub(super) fn sys_set_thread_area(&mut self, address: u64) -> Answer {
        let mut segment = self.read_thread_segment(address)?;
        if segment.entry == ANY_ENTRY {
            let free = self.thread().registers.thread_segments.iter().position(Option::is_none);
            segment.entry = (Registers::FIRST_THREAD_SEGMENT + free.ok_or(ESRCH)?) as u64;
            self.write_longs(address, &[segment.entry])?;
        }
        segment.install(&mut self.thread_mut().registers).map(|()| 0)
    }

    pub(super) fn sys_get_thread_area(&mut self, address: u64) -> Answer {
        let [entry] = self.read_longs(address)?;
        let fields = match *slot(&mut self.thread_mut().registers, entry)? {
            Some(base) => [entry, base.into(), WHOLE_SPACE, FLAT],
            None => [entry, 0, 0, EMPTY],
        };
        self.write_longs(address, &fields).map(|()| 0)
    }
}
