//! The calls that set up signal handling and wait for signals.

use super::{Action, AltStack, Effect, Signal, SignalSet};
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::{Kernel, abi};

const SET_SIZE: u64 = 8;
pub(crate) const SMALLEST_ALT_STACK: u64 = 2048;

impl Kernel {
    pub(crate) fn sys_sigaction(&mut self, signal: u64, new: u64, old: u64, set_size: u64) -> Answer {
        require(set_size == SET_SIZE, EINVAL)?;
        let widths = [self.long(), self.long(), self.long(), SET_SIZE as usize];
        let new = (new != 0).then(|| self.read_fields(new, widths)).transpose()?;
        let previous = self.swap_action(signal, new)?;
        if old != 0 {
            self.write_fields(old, &widths, &previous)?;
        }
        Ok(0)
    }

    /// Returns a signal's handler, flags, restorer and mask, and sets them if there are new ones.
    pub(super) fn swap_action(&mut self, signal: u64, new: Option<[u64; 4]>) -> Answer<[u64; 4]> {
        let signal = Signal::new(signal).ok_or(EINVAL)?;
        let previous = self.process().heritage.actions.of(signal);
        if let Some([handler, flags, restorer, mask]) = new {
            require(!SignalSet::UNBLOCKABLE.contains(signal), EINVAL)?;
            let actions = &mut self.process_mut().heritage.actions;
            actions.set(signal, Action { handler, flags, restorer, mask: SignalSet::blockable(mask) });
            if actions.effect(signal) == Effect::Ignore {
                self.discard_signals(self.pid(), SignalSet::of(&[signal]));
            }
        }
        Ok([previous.handler, previous.flags, previous.restorer, previous.mask.0])
    }

    pub(crate) fn read_signal_set(&mut self, address: u64, size: u64) -> Answer<SignalSet> {
        require(size == SET_SIZE, EINVAL)?;
        self.read_words(address).map(|[bits]| SignalSet::blockable(bits))
    }

    pub(crate) fn sys_sigprocmask(&mut self, how: u32, new: u64, old: u64, set_size: u64) -> Answer {
        let previous = self.thread().mask;
        if new != 0 {
            let set = self.read_signal_set(new, set_size)?;
            let masks = [previous.0 | set.0, previous.0 & !set.0, set.0];
            self.set_mask(SignalSet(*masks.get(how as usize).ok_or(EINVAL)?));
        }
        if old != 0 {
            self.write_words(old, &[previous.0])?;
        }
        Ok(0)
    }

    /// Changes the current thread's mask. What it now blocks is left to other threads.
    pub(crate) fn set_mask(&mut self, mask: SignalSet) {
        let before = std::mem::replace(&mut self.thread_mut().mask, mask);
        if self.process().pending.set.0 & mask.0 & !before.0 != 0 {
            self.retarget_signals(self.pid());
        }
    }

    /// Uses the mask at `address`, if any, for the length of the current call.
    pub(crate) fn mask_during_call(&mut self, address: u64, size: u64) -> Answer<()> {
        if address != 0 && self.thread().saved_mask.is_none() {
            let mask = self.read_signal_set(address, size)?;
            self.thread_mut().saved_mask = Some(self.thread().mask);
            self.set_mask(mask);
        }
        Ok(())
    }

    pub(crate) fn sys_sigpending(&mut self, address: u64) -> Answer {
        self.write_words(address, &[self.pending_signals().0 & self.thread().mask.0]).map(|()| 0)
    }

    /// Serves `pause` too.
    pub(crate) fn sys_sigsuspend(&mut self, mask: u64, set_size: u64) -> Answer {
        self.mask_during_call(mask, set_size)?;
        self.block(&[], OnSignal::Fail)
    }

    pub(crate) fn sys_sigtimedwait(&mut self, set: u64, info: u64, timeout: u64, set_size: u64) -> Answer {
        let wanted = self.read_signal_set(set, set_size)?;
        let timeout = self.read_timeout(timeout)?;
        let Some(taken) = self.take_signal(wanted) else {
            require(!self.timed_out(timeout), EAGAIN)?;
            return self.block(&[WaitKey::Signal(self.pid())], OnSignal::Fail);
        };
        if info != 0 {
            self.write_words(info, &taken.words(self.bitness()))?;
        }
        Ok(taken.signal.number())
    }

    pub(crate) fn sys_sigaltstack(&mut self, new: u64, old: u64) -> Answer {
        let previous = self.thread().alt_stack.words(self.thread().registers.gpr[abi::RSP]);
        if new != 0 {
            let words = self.read_longs(new)?;
            self.set_alt_stack(words)?;
        }
        if old != 0 {
            self.write_longs(old, &previous)?;
        }
        Ok(0)
    }

    pub(super) fn set_alt_stack(&mut self, [base, flags, size]: [u64; 3]) -> Answer<()> {
        let thread = self.thread_mut();
        require(!thread.alt_stack.holds(thread.registers.gpr[abi::RSP]), EPERM)?;
        thread.alt_stack = match flags & (AltStack::AUTO_DISARM - 1) {
            AltStack::DISABLE => AltStack::default(),
            0 | AltStack::ON_STACK => {
                require(size >= SMALLEST_ALT_STACK, ENOMEM)?;
                AltStack { base, size, auto_disarm: flags & AltStack::AUTO_DISARM != 0 }
            }
            _ => return fail(EINVAL),
        };
        Ok(())
    }
}
