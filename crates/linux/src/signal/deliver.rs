//! Delivering signals, on a thread's way back to user code.

use super::frame::Exception;
use super::{Action, Effect, Info, Signal, SignalSet};
use crate::errno::EINTR;
use crate::sched::OnSignal;
use crate::task::Change;
use crate::time::timespec;
use crate::{Kernel, abi};

impl Kernel {
    /// What is pending for the current thread or its process.
    pub(crate) fn pending_signals(&self) -> SignalSet {
        SignalSet(self.thread().pending.set.0 | self.process().pending.set.0)
    }

    pub(crate) fn has_deliverable_signal(&self) -> bool {
        self.pending_signals().0 & !self.thread().mask.0 != 0
    }

    pub(crate) fn take_signal(&mut self, wanted: SignalSet) -> Option<Info> {
        let mut info =
            self.thread_mut().pending.take(wanted).or_else(|| self.process_mut().pending.take(wanted))?;
        self.note_timer_signal_taken(&mut info);
        self.counters.signals += 1;
        Some(info)
    }

    /// Delivers one signal that the current thread does not block.
    pub(crate) fn deliver_signal(&mut self) {
        let Some(info) = self.take_signal(self.thread().mask.complement()) else { return };
        let signal = info.signal;
        match self.process().heritage.actions.effect(signal) {
            Effect::Ignore => {}
            Effect::Stop => self.stop_process(self.pid(), signal),
            Effect::Handle => self.run_handler(info, Exception::default()),
            Effect::Kill if signal == Signal::ABRT || SignalSet::FAULTS.contains(signal) => {
                self.crash(signal, "raised by the program")
            }
            Effect::Kill => self.doom_process(self.pid(), Change::Killed(signal)),
        }
    }

    /// Delivers a fault's signal, which kills if it is blocked or ignored.
    pub(super) fn force_signal(
        &mut self,
        info: Info,
        exception: Exception,
        cause: impl FnOnce(&mut Kernel) -> String,
    ) {
        self.counters.signals += 1;
        let handled = self.process().heritage.actions.effect(info.signal) == Effect::Handle;
        if handled && !self.thread().mask.contains(info.signal) {
            self.run_handler(info, exception);
        } else {
            let cause = cause(self);
            self.crash(info.signal, &cause);
        }
    }

    /// Kills the current process, noting where it was.
    pub(super) fn crash(&mut self, signal: Signal, cause: &str) {
        let rip = self.thread().registers.rip;
        let description = format!("{signal}: {cause}, at {rip:#x} in {}", self.describe_callers());
        self.process_mut().crash.get_or_insert(description);
        self.doom_process(self.pid(), Change::Killed(signal));
    }

    fn run_handler(&mut self, info: Info, exception: Exception) {
        let action = self.process().heritage.actions.of(info.signal);
        self.interrupt_call(action.has(Action::RESTART));
        let mask = self.thread().mask;
        let mask_afterwards = self.thread_mut().saved_mask.take().unwrap_or(mask);
        if self.push_signal_frame(action, &info, exception, mask_afterwards).is_err() {
            return self.crash(Signal::SEGV, &format!("no room on the stack to handle {}", info.signal));
        }
        let own = if action.has(Action::NO_DEFER) { SignalSet::EMPTY } else { SignalSet::of(&[info.signal]) };
        self.set_mask(SignalSet(mask.0 | action.mask.0 | own.0));
        if action.has(Action::RESET_HANDLER) {
            self.process_mut()
                .heritage
                .actions
                .set(info.signal, Action { handler: Action::DEFAULT, ..action });
        }
    }

    /// Ends a blocked call so that a handler can run. Signals without handlers leave the call as it is.
    fn interrupt_call(&mut self, handler_restarts: bool) {
        if let Some(call) = self.thread().call.as_ref().filter(|call| call.remainder != 0) {
            let left = call.deadline.unwrap_or(0).saturating_sub(self.now);
            let _ = self.write_times(call.remainder, &timespec(left));
        }
        let Some(call) = self.abandon_call() else { return };
        let interrupted = abi::truncate(self.bitness(), abi::error_result(EINTR));
        let restarts = call.on_signal == OnSignal::Restart
            || call.on_signal == OnSignal::Restartable && handler_restarts;
        let registers = &mut self.thread_mut().registers;
        registers.gpr[abi::RAX] = if call.progress > 0 {
            call.progress
        } else if restarts {
            registers.rip = registers.rip.wrapping_sub(abi::SYSCALL_LENGTH);
            call.number
        } else {
            interrupted
        };
    }
}
