//! The frame that a handler runs on, and the return through it.

use ergscope_x86::{Bitness, Registers};

use super::{Action, AltStack, Info, Signal, SignalSet};
use crate::Kernel;
use crate::abi::*;
use crate::errno::*;

/// The order of the general registers in `sigcontext`.
const SAVED: [usize; 16] = [R8, R9, R10, R11, R12, R13, R14, R15, RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP];

// Places in `ucontext`, in words.
const STACK: usize = 2;
const REGISTERS: usize = 5;
const RIP: usize = REGISTERS + 16;
const FLAGS: usize = RIP + 1;
const FLOAT_STATE: usize = RIP + 7;
const MASK: usize = REGISTERS + 32;
const CONTEXT_WORDS: usize = MASK + 1;

/// The extended state is an XSAVE image, and `ss` is saved and restored.
const CONTEXT_FLAGS: u64 = 7;
/// cs, gs, fs and ss.
const SELECTORS: u64 = 0x2b << 48 | 0x33;
const RED_ZONE: u64 = 128;
const TRAP_AND_DIRECTION_FLAGS: u64 = 1 << 8 | 1 << 10;

const FXSAVE_BYTES: usize = 512;
/// Where the kernel notes in an FXSAVE image that an XSAVE image follows, and the marks before and after that.
const SOFTWARE_BYTES: usize = 464;
const FIRST_MAGIC: u32 = 0x4650_5853;
const SECOND_MAGIC: u32 = 0x4650_5845;
const X87_SSE_AVX: u64 = 7;

/// What the processor reported, for a signal that comes from a fault.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Exception {
    pub(super) vector: u64,
    pub(super) error_code: u64,
    pub(super) address: u64,
}

/// The XSAVE image of a frame, where `preceding` bytes of older state lie before it.
pub(super) fn extended_state(registers: &Registers, preceding: usize) -> Vec<u8> {
    let mut image = registers.save_extended().to_vec();
    let size = image.len() as u32;
    let note = bytes_of(&[pair(FIRST_MAGIC, preceding as u32 + size + 4), X87_SSE_AVX, size.into()]);
    image[SOFTWARE_BYTES..][..note.len()].copy_from_slice(&note);
    image.extend(SECOND_MAGIC.to_le_bytes());
    image
}

/// What a handler finds on its stack and in its registers.
pub(super) struct Frame {
    /// The handler's stack pointer, where `bytes` go.
    pub(super) bottom: u64,
    pub(super) bytes: Vec<u8>,
    pub(super) float_address: u64,
    pub(super) float_state: Vec<u8>,
    /// Registers, with their values.
    pub(super) arguments: Vec<(usize, u64)>,
}

/// What goes into a frame.
pub(super) struct Delivery<'a> {
    pub(super) action: Action,
    pub(super) info: &'a Info,
    pub(super) exception: Exception,
    /// The mask to go back to.
    pub(super) mask: SignalSet,
    pub(super) registers: &'a Registers,
    pub(super) alt_stack: AltStack,
}

impl Delivery<'_> {
    /// The frame of a 64-bit program, below `top`.
    fn frame(&self, top: u64) -> Frame {
        let Delivery { action, info, exception, mask, registers, alt_stack } = *self;
        let float_state = extended_state(registers, 0);
        let float_address = top.wrapping_sub(float_state.len() as u64) & !63;
        let mut context = [0; CONTEXT_WORDS];
        context[0] = CONTEXT_FLAGS;
        context[STACK..REGISTERS].copy_from_slice(&alt_stack.words(registers.gpr[RSP]));
        context[REGISTERS..RIP].copy_from_slice(&SAVED.map(|register| registers.gpr[register]));
        let Exception { vector, error_code, address } = exception;
        let rest = [
            registers.rip,
            registers.rflags(),
            SELECTORS,
            error_code,
            vector,
            mask.0,
            address,
            float_address,
        ];
        context[RIP..=FLOAT_STATE].copy_from_slice(&rest);
        context[MASK] = mask.0;
        let bytes = bytes_of(&[&[action.restorer][..], &context, &info.words(Bitness::Bits64)].concat());
        // As after a call, the stack is 16-byte aligned above the return address.
        let bottom = (float_address.wrapping_sub(bytes.len() as u64) & !15).wrapping_sub(8);
        let context_address = bottom.wrapping_add(8);
        let info_address = context_address.wrapping_add(8 * CONTEXT_WORDS as u64);
        let arguments =
            vec![(RAX, 0), (RDI, info.signal.number()), (RSI, info_address), (RDX, context_address)];
        Frame { bottom, bytes, float_address, float_state, arguments }
    }
}

impl Kernel {
    /// Saves the thread's state on a stack and points the registers at the handler.
    pub(super) fn push_signal_frame(
        &mut self,
        action: Action,
        info: &Info,
        exception: Exception,
        mask: SignalSet,
    ) -> Answer<()> {
        let (registers, alt_stack) = (&self.thread().registers, self.thread().alt_stack);
        let old_top = registers.gpr[RSP];
        let switches = action.has(Action::ON_STACK) && alt_stack.size != 0 && !alt_stack.holds(old_top);
        let top = if switches {
            alt_stack.base.wrapping_add(alt_stack.size)
        } else {
            old_top.wrapping_sub(if self.is_i386() { 0 } else { RED_ZONE })
        };
        let delivery = Delivery { action, info, exception, mask, registers, alt_stack };
        let frame = if self.is_i386() { delivery.i386_frame(top) } else { delivery.frame(top) };
        require(!(switches || alt_stack.holds(old_top)) || frame.bottom > alt_stack.base, EFAULT)?;
        self.write_bytes(frame.float_address, &frame.float_state)?;
        self.write_bytes(frame.bottom, &frame.bytes)?;

        let thread = self.thread_mut();
        if alt_stack.auto_disarm {
            thread.alt_stack = AltStack::default();
        }
        let registers = &mut thread.registers;
        registers.rip = action.handler;
        registers.gpr[RSP] = frame.bottom;
        frame.arguments.into_iter().for_each(|(register, value)| registers.gpr[register] = value);
        registers.set_rflags(registers.rflags() & !TRAP_AND_DIRECTION_FLAGS);
        registers.reset_extended();
        Ok(())
    }

    pub(crate) fn sys_sigreturn(&mut self) -> Answer {
        let popped = self.pop_signal_frame();
        self.leave_handler(popped)
    }

    pub(super) fn leave_handler(&mut self, popped: Answer<()>) -> Answer {
        if popped.is_err() {
            self.crash(Signal::SEGV, "a handler returned through a damaged signal frame");
        }
        Err(Stop::NoReturn)
    }

    fn pop_signal_frame(&mut self) -> Answer<()> {
        let context: [u64; CONTEXT_WORDS] = self.read_words(self.thread().registers.gpr[RSP])?;
        self.restore_extended_state(context[FLOAT_STATE])?;
        // Linux ignores a stack that it cannot set here too.
        let _ = self.set_alt_stack([context[STACK], context[STACK + 1], context[STACK + 2]]);
        self.set_mask(SignalSet::blockable(context[MASK]));
        let registers = &mut self.thread_mut().registers;
        SAVED
            .iter()
            .zip(&context[REGISTERS..])
            .for_each(|(&register, &value)| registers.gpr[register] = value);
        registers.rip = context[RIP];
        registers.set_rflags(context[FLAGS]);
        Ok(())
    }

    pub(super) fn restore_extended_state(&mut self, address: u64) -> Answer<()> {
        if address == 0 {
            self.thread_mut().registers.reset_extended();
            return Ok(());
        }
        let whole = self.read_u32(address.wrapping_add(SOFTWARE_BYTES as u64))? == FIRST_MAGIC;
        let image = self.read_bytes(address, if whole { Registers::EXTENDED_BYTES } else { FXSAVE_BYTES })?;
        require(self.thread_mut().registers.restore_extended(&image), EINVAL)
    }
}
