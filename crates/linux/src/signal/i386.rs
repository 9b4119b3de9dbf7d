//! The two signal frames of 32-bit programs, and the calls from before there were 64 signals.

use ergscope_x86::{Bitness, Registers};

use super::frame::{Delivery, Exception, Frame, extended_state};
use super::{Action, SignalSet};
use crate::Kernel;
use crate::abi::*;
use crate::errno::*;
use crate::sched::OnSignal;

const LONG: usize = 4;

// `sigcontext` starts with GS, FS, ES and DS, and the general registers follow.
const SAVED_SELECTORS: [usize; 4] = [5, 4, 0, 3];
const SAVED: [usize; 8] = [RDI, RSI, RBP, RSP, RBX, RDX, RCX, RAX];
// Places in `sigcontext`, in `long`s.
const REGISTERS: usize = SAVED_SELECTORS.len();
const EIP: usize = 14;
const FLAGS: usize = 16;
const FLOAT_STATE: usize = 19;
const LOW_MASK: usize = 20;
const CONTEXT_LONGS: usize = 22;
const CODE_SELECTOR: u64 = 0x23;
const STACK_SELECTOR: u64 = 0x2b;

/// The image of `fnsave` and the status word again come before the XSAVE image.
const OLD_FLOAT_BYTES: usize = Registers::X87_BYTES + 4;
/// Where the float state was before it grew. The plain frame keeps the room.
const UNUSED_BYTES: usize = OLD_FLOAT_BYTES + 512;
/// The size of the plain frame from its `sigcontext` to the upper half of its mask.
const TO_HIGH_MASK: usize = LONG * CONTEXT_LONGS + UNUSED_BYTES;
/// The real-time frame has a return address, three arguments and a `siginfo_t` before its `ucontext`.
const TO_INFO: usize = 4 * LONG;
const TO_USER_CONTEXT: usize = TO_INFO + 128;
/// `ucontext` has flags, a link and a stack before its `sigcontext`.
const TO_CONTEXT: usize = 5 * LONG;
/// The float state is an XSAVE image.
const CONTEXT_FLAGS: u64 = 1;

/// `pop %eax; mov $119, %eax; int $0x80`, and `mov $173, %eax; int $0x80`. Debuggers know frames by these.
const PLAIN_RETURN: [u8; 8] = [0x58, 0xb8, 119, 0, 0, 0, 0xcd, 0x80];
const REAL_TIME_RETURN: [u8; 8] = [0xb8, 173, 0, 0, 0, 0xcd, 0x80, 0];

/// The signals that the old calls know.
const OLD_SIGNALS: u64 = u32::MAX as u64;

impl Delivery<'_> {
    /// The real-time frame if the handler wants a `siginfo_t`, and otherwise the plain one, below `top`.
    pub(super) fn i386_frame(&self, top: u64) -> Frame {
        let old_state = self.registers.save_x87();
        let extended = extended_state(self.registers, OLD_FLOAT_BYTES);
        let float_address =
            (top.wrapping_sub(extended.len() as u64) & !63).wrapping_sub(OLD_FLOAT_BYTES as u64);
        let float_state = [&old_state[..], &old_state[4..6], &[0; 2], &extended].concat();

        let (real_time, signal) = (self.action.has(Action::WITH_INFO), self.info.signal.number());
        let context = self.i386_context(float_address);
        let (head_longs, body) = if real_time {
            let head = [&[CONTEXT_FLAGS, 0][..], &self.alt_stack.words(self.registers.gpr[RSP])].concat();
            let (info, mask) = (bytes_of(&self.info.words(Bitness::Bits32)), bytes_of(&[self.mask.0]));
            (4, [info, pack(LONG, &head), context, mask, REAL_TIME_RETURN.into()].concat())
        } else {
            (
                2,
                [context, vec![0; UNUSED_BYTES], pack(LONG, &[self.mask.0 >> 32]), PLAIN_RETURN.into()]
                    .concat(),
            )
        };
        // As after a call, the stack is 16-byte aligned above the return address.
        let size = LONG * head_longs + body.len();
        let bottom = (float_address.wrapping_sub((size - LONG) as u64) & !15).wrapping_sub(LONG as u64);
        let at = |offset: usize| bottom.wrapping_add(offset as u64);
        let restorer = if self.action.has(Action::HAS_RESTORER) {
            self.action.restorer
        } else {
            at(size - PLAIN_RETURN.len())
        };
        let [info, user_context] = if real_time { [at(TO_INFO), at(TO_USER_CONTEXT)] } else { [0; 2] };
        let bytes = [pack(LONG, &[restorer, signal, info, user_context][..head_longs]), body].concat();
        let arguments = vec![(RAX, signal), (RDX, info), (RCX, user_context)];
        Frame { bottom, bytes, float_address, float_state, arguments }
    }

    fn i386_context(&self, float_address: u64) -> Vec<u8> {
        let (registers, Exception { vector, error_code, address }) = (self.registers, self.exception);
        let longs = [
            &SAVED_SELECTORS.map(|segment| registers.selectors[segment].into())[..],
            &SAVED.map(|register| registers.gpr[register]),
            &[vector, error_code, registers.rip, CODE_SELECTOR, registers.rflags()],
            &[registers.gpr[RSP], STACK_SELECTOR, float_address, self.mask.0, address],
        ];
        pack(LONG, &longs.concat())
    }
}

impl Kernel {
    pub(crate) fn sys_i386_sigreturn(&mut self, real_time: bool) -> Answer {
        let top = self.thread().registers.gpr[RSP];
        let popped = if real_time { self.pop_real_time_frame(top) } else { self.pop_plain_frame(top) };
        self.leave_handler(popped)
    }

    /// The return address and the signal's number have been popped.
    fn pop_plain_frame(&mut self, top: u64) -> Answer<()> {
        let context: [u64; CONTEXT_LONGS] = self.read_longs(top)?;
        let high_mask = self.read_u32(top + TO_HIGH_MASK as u64)?;
        self.restore_i386_context(&context, pair(context[LOW_MASK] as u32, high_mask))
    }

    /// The return address has been popped.
    fn pop_real_time_frame(&mut self, top: u64) -> Answer<()> {
        let user_context = top + (TO_USER_CONTEXT - LONG) as u64;
        let [_, _, alt_stack @ ..] = self.read_longs::<5>(user_context)?;
        let context = self.read_longs(user_context + TO_CONTEXT as u64)?;
        let [mask] = self.read_words(user_context + (TO_CONTEXT + LONG * CONTEXT_LONGS) as u64)?;
        self.restore_i386_context(&context, mask)?;
        // Linux ignores a stack that it cannot set here too.
        let _ = self.set_alt_stack(alt_stack);
        Ok(())
    }

    fn restore_i386_context(&mut self, context: &[u64; CONTEXT_LONGS], mask: u64) -> Answer<()> {
        match context[FLOAT_STATE] {
            0 => self.restore_extended_state(0)?,
            address => {
                // Handlers edit the old image, so it prevails.
                let old_state =
                    self.read_bytes(address, Registers::X87_BYTES)?.try_into().or(fail(EFAULT))?;
                self.restore_extended_state(address + OLD_FLOAT_BYTES as u64)?;
                self.thread_mut().registers.restore_x87(&old_state);
            }
        }
        self.set_mask(SignalSet::blockable(mask));
        let registers = &mut self.thread_mut().registers;
        for (&segment, &selector) in SAVED_SELECTORS.iter().zip(context) {
            registers.selectors[segment] = selector as u16;
        }
        for (&register, &value) in SAVED.iter().zip(&context[REGISTERS..]) {
            registers.gpr[register] = value;
        }
        registers.reload_segments();
        registers.rip = context[EIP];
        registers.set_rflags(context[FLAGS]);
        Ok(())
    }

    pub(crate) fn sys_signal(&mut self, signal: u64, handler: u64) -> Answer {
        let action = [handler, Action::RESET_HANDLER | Action::NO_DEFER, 0, 0];
        self.swap_action(signal, Some(action)).map(|[previous, ..]| previous)
    }

    pub(crate) fn sys_old_sigaction(&mut self, signal: u64, new: u64, old: u64) -> Answer {
        let new = (new != 0).then(|| self.read_longs(new)).transpose()?;
        let new = new.map(|[handler, mask, flags, restorer]| [handler, flags, restorer, mask]);
        let [handler, flags, restorer, mask] = self.swap_action(signal, new)?;
        if old != 0 {
            self.write_longs(old, &[handler, mask, flags, restorer])?;
        }
        Ok(0)
    }

    pub(crate) fn sys_old_sigprocmask(&mut self, how: u32, new: u64, old: u64) -> Answer {
        let previous = self.thread().mask.0;
        if new != 0 {
            let [set] = self.read_longs(new)?;
            let masks = [previous | set, previous & !set, previous & !OLD_SIGNALS | set];
            self.set_mask(SignalSet::blockable(*masks.get(how as usize).ok_or(EINVAL)?));
        }
        if old != 0 {
            self.write_longs(old, &[previous])?;
        }
        Ok(0)
    }

    pub(crate) fn sys_old_sigpending(&mut self, address: u64) -> Answer {
        self.write_longs(address, &[self.pending_signals().0 & self.thread().mask.0]).map(|()| 0)
    }

    pub(crate) fn sys_old_sigsuspend(&mut self, mask: u64) -> Answer {
        if self.thread().saved_mask.is_none() {
            self.thread_mut().saved_mask = Some(self.thread().mask);
            self.set_mask(SignalSet::blockable(mask));
        }
        self.block(&[], OnSignal::Fail)
    }
}
