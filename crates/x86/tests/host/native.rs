//! Runs a case on the host processor.
//!
//! A trampoline loads every register and far-jumps to the instruction, which sets the word size.
//! Whatever happens next ends in a
//! signal, whose handler copies the registers out and resumes the trampoline's caller. This is sound
//! only because `case` keeps every access and jump within the low addresses, where nothing else lives.
#![allow(unsafe_code)]

use std::arch::{asm, naked_asm};
use std::mem::{offset_of, zeroed};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{ptr, slice};

use ergscope_x86::Bitness;
use libc::{c_int, c_void};

use crate::case::Case;
use crate::machine::*;

const SIGNALS: [c_int; 5] = [libc::SIGTRAP, libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const SIGNAL_STACK_BYTES: usize = 1 << 18;
const ARCH_SET_GS: c_int = 0x1001;
const MAPPINGS: [(u64, usize, c_int); 3] = [
    (CODE, PAGE, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC),
    (READ_ONLY, PAGE, libc::PROT_READ),
    (DATA, DATA_BYTES, libc::PROT_READ | libc::PROT_WRITE),
];
/// Where a signal context keeps each general register.
const GPR_PLACES: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, //
        REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

/// The mappings and the signal handlers belong to the process, so tests take turns.
static TURN: Mutex<()> = Mutex::new(());
/// The running case, for the signal handler.
static RUNNING: AtomicPtr<Frame> = AtomicPtr::new(ptr::null_mut());
/// A far pointer: `ENTRY`, and a selector above it.
static ENTRY_POINT: AtomicU64 = AtomicU64::new(0);

/// The registers going in, and then coming out.
#[repr(C, align(64))]
struct Frame {
    image: [u8; IMAGE_BYTES],
    gpr: [u64; 16],
    flags: u64,
    data_selector: u64,
    rip: u64,
    vector: u64,
    fault_address: u64,
    caller_stack: u64,
    caller_resume: u64,
}

#[unsafe(naked)]
unsafe extern "sysv64" fn trampoline(frame: *mut Frame) {
    naked_asm!(
        ".irp register, rbx, rbp, r12, r13, r14, r15", "push \\register", ".endr",
        "mov [rdi + {stack}], rsp",
        "lea rax, [rip + 2f]",
        "mov [rdi + {resume}], rax",
        "mov eax, [rdi + {data}]",
        "mov ds, eax",
        "mov es, eax",
        "mov eax, 7",
        "xor edx, edx",
        "xrstor64 [rdi]",
        "push qword ptr [rdi + {flags}]",
        "popfq",
        "lea r15, [rdi + {gpr}]",
        ".irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14",
        "mov \\register, [r15]",
        "lea r15, [r15 + 8]",
        ".endr",
        "mov r15, [r15]",
        // A far jump through `entry`, with an offset of 32 bits: vendors disagree on the form with 64.
        ".byte 0xff, 0x2d", ".long {entry} - . - 4",
        // Back from the signal handler: restore what the ABI promises to Rust.
        "2:",
        "fninit",
        "vzeroupper",
        "push 0x1f80",
        "ldmxcsr [rsp]",
        "pop rax",
        ".irp register, r15, r14, r13, r12, rbp, rbx", "pop \\register", ".endr",
        "ret",
        stack = const offset_of!(Frame, caller_stack),
        resume = const offset_of!(Frame, caller_resume),
        flags = const offset_of!(Frame, flags),
        gpr = const offset_of!(Frame, gpr),
        data = const offset_of!(Frame, data_selector),
        entry = sym ENTRY_POINT,
    )
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid context, whose float state is an XSAVE image on a host with AVX.
    // `RUNNING` is null or points to the frame of the suspended `run`.
    unsafe {
        let context = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext;
        let Some(frame) = RUNNING.swap(ptr::null_mut(), Ordering::SeqCst).as_mut() else {
            // A real crash: let it happen again, unhandled.
            libc::signal(signal, libc::SIG_DFL);
            return;
        };
        let saved = |place: c_int| context.gregs[place as usize] as u64;
        frame.gpr = GPR_PLACES.map(saved);
        (frame.rip, frame.flags, frame.vector) =
            (saved(libc::REG_RIP), saved(libc::REG_EFL), saved(libc::REG_TRAPNO));
        frame.fault_address = (*info).si_addr() as u64;
        frame.image = *context.fpregs.cast();
        context.gregs[libc::REG_RIP as usize] = frame.caller_resume as i64;
        context.gregs[libc::REG_RSP as usize] = frame.caller_stack as i64;
        context.gregs[libc::REG_CSGSFS as usize] = (USER_DATA << 48 | USER_CODE) as i64;
        context.gregs[libc::REG_EFL as usize] &= !USER_FLAGS as i64;
    }
}

/// Whether the kernel has a segment for 32-bit code, which it may have been built or booted without.
pub(crate) fn runs_32_bit_code() -> bool {
    let readable: u8;
    // SAFETY: `verr` only sets a flag.
    unsafe {
        asm!("verr {:x}", "setz {}", in(reg) USER_CODE_32, out(reg_byte) readable, options(nomem, nostack))
    };
    readable != 0
}

pub(crate) struct Native {
    old_actions: [libc::sigaction; SIGNALS.len()],
    old_stack: libc::stack_t,
    _signal_stack: Vec<u8>,
    _turn: MutexGuard<'static, ()>,
}

impl Native {
    pub(crate) fn new() -> Native {
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let mut signal_stack = vec![0u8; SIGNAL_STACK_BYTES];
        // SAFETY: the mappings replace nothing, nothing in the process uses GS, and the signal stack
        // lives until `drop` has put the old one back.
        unsafe {
            for (address, length, protection) in MAPPINGS {
                let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED_NOREPLACE;
                let mapped = libc::mmap(address as *mut c_void, length, protection, flags, -1, 0);
                assert_eq!(mapped as u64, address, "the low addresses must be free");
            }
            ptr::write_bytes(CODE as *mut u8, INT3, PAGE);
            assert_eq!(libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, GS_BASE), 0);
            let stack = libc::stack_t {
                ss_sp: signal_stack.as_mut_ptr().cast(),
                ss_flags: 0,
                ss_size: SIGNAL_STACK_BYTES,
            };
            let mut old_stack = zeroed();
            assert_eq!(libc::sigaltstack(&stack, &mut old_stack), 0);
            let handler = on_signal as *const () as usize;
            let action = libc::sigaction {
                sa_sigaction: handler,
                sa_flags: libc::SA_SIGINFO | libc::SA_ONSTACK,
                ..zeroed()
            };
            let old_actions = SIGNALS.map(|signal| {
                let mut old = zeroed();
                assert_eq!(libc::sigaction(signal, &action, &mut old), 0);
                old
            });
            Native { old_actions, old_stack, _signal_stack: signal_stack, _turn: turn }
        }
    }

    pub(crate) fn run(&mut self, case: &Case) -> Outcome {
        let start = &case.start;
        let mut frame = Frame {
            image: start.float.to_image(),
            gpr: start.gpr,
            flags: start.flags,
            data_selector: if case.bitness == Bitness::Bits32 { USER_DATA } else { 0 },
            rip: 0,
            vector: 0,
            fault_address: 0,
            caller_stack: 0,
            caller_resume: 0,
        };
        ENTRY_POINT.store(code_selector(case.bitness) << 32 | ENTRY, Ordering::SeqCst);
        // SAFETY: `self` owns the mappings, and the case touches nothing else (see the top of the file).
        let data = unsafe {
            *(ENTRY as *mut [u8; CODE_BYTES]) = case.code;
            slice::from_raw_parts_mut(DATA as *mut u8, DATA_BYTES).copy_from_slice(&start.data);
            RUNNING.store(&raw mut frame, Ordering::SeqCst);
            trampoline(&raw mut frame);
            slice::from_raw_parts(DATA as *const u8, DATA_BYTES).to_vec()
        };
        let ending = match frame.vector {
            0 => Ending::Divide,
            3 => Ending::Breakpoint,
            6 => Ending::Undefined,
            4 => Ending::Overflow,
            5 | 12 | 13 => Ending::Protection,
            14 => Ending::PageFault { page: frame.fault_address / PAGE as u64 },
            16 => Ending::X87Float,
            19 => Ending::SimdFloat,
            vector => panic!("{} raised exception {vector} on the host", case.instruction),
        };
        let float = FloatState::from_image(&frame.image);
        let gpr = if case.bitness == Bitness::Bits32 { narrowed(frame.gpr) } else { frame.gpr };
        Outcome {
            ending,
            machine: Machine { gpr, rip: frame.rip, flags: frame.flags & USER_FLAGS, float, data },
        }
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        // SAFETY: this undoes exactly what `new` did.
        unsafe {
            for (signal, action) in SIGNALS.into_iter().zip(&self.old_actions) {
                libc::sigaction(signal, action, ptr::null_mut());
            }
            libc::sigaltstack(&self.old_stack, ptr::null_mut());
            for (address, length, _) in MAPPINGS {
                libc::munmap(address as *mut c_void, length);
            }
        }
    }
}
