//! What comes with a signal: `siginfo_t`.

use ergscope_x86::Bitness;

use super::Signal;
use crate::abi::pair;
use crate::task::{Change, Pid};

/// Values of `si_code` that any signal can have.
pub(crate) mod code {
    pub(crate) const USER: i32 = 0;
    pub(crate) const KERNEL: i32 = 0x80;
    pub(crate) const TIMER: i32 = -2;
    pub(crate) const TKILL: i32 = -6;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Info {
    pub(crate) signal: Signal,
    pub(crate) code: i32,
    /// The union that follows `si_code`, as the guest sees it.
    pub(crate) fields: [u64; 4],
}

impl Info {
    pub(crate) fn from_kernel(signal: Signal) -> Info {
        Info { signal, code: code::KERNEL, fields: [0; 4] }
    }

    pub(crate) fn from_process(signal: Signal, code: i32, pid: Pid, uid: u32) -> Info {
        Info { signal, code, fields: [pair(pid, uid), 0, 0, 0] }
    }

    pub(crate) fn from_timer(signal: Signal, id: i32, overrun: u32, value: u64) -> Info {
        Info { signal, code: code::TIMER, fields: [pair(id as u32, overrun), value, 0, 0] }
    }

    pub(super) fn from_fault(signal: Signal, code: i32, address: u64) -> Info {
        Info { signal, code, fields: [address, 0, 0, 0] }
    }

    pub(crate) fn from_child(signal: Signal, pid: Pid, uid: u32, change: Change) -> Info {
        let (code, status) = match change {
            Change::Exited(status) => (1, status.into()),
            Change::Killed(signal) => (2, signal.number()),
            Change::Stopped(signal) => (5, signal.number()),
            Change::Continued => (6, Signal::CONT.number()),
        };
        Info { signal, code, fields: [pair(pid, uid), status, 0, 0] }
    }

    /// As a `siginfo_t`. In a 32-bit program the union starts earlier, and holds shorter pointers and `long`s.
    pub(crate) fn words(&self, bitness: Bitness) -> [u64; 16] {
        let (code, [first, second, third, fourth]) = (self.code as u32, self.fields);
        let rest = match bitness {
            Bitness::Bits64 => [code.into(), first, second, third, fourth],
            Bitness::Bits32 => [
                pair(code, first as u32),
                first >> 32 | second << 32,
                pair(third as u32, fourth as u32),
                0,
                0,
            ],
        };
        let mut words = [0; 16];
        words[0] = self.signal.number();
        words[1..6].copy_from_slice(&rest);
        words
    }

    /// As a `struct signalfd_siginfo`, which spells the union out.
    pub(crate) fn signalfd_words(&self) -> [u64; 16] {
        let [sender, value, ..] = self.fields;
        let (first, second) = (sender as u32, (sender >> 32) as u32);
        let mut words = [0; 16];
        words[0] = self.signal.number();
        if self.code == code::TIMER {
            words[1] = pair(self.code as u32, 0);
            (words[3], words[4]) = (first.into(), second.into());
        } else {
            (words[1], words[2]) = (pair(self.code as u32, first), second.into());
        }
        if self.code < 0 {
            (words[5], words[6]) = (pair(0, value as u32), value);
        } else {
            words[5] = pair(value as u32, 0);
        }
        words
    }
}
