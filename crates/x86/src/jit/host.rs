//! The host: its extensions, executable memory, and the call into it. This is all of the JIT's unsafe code.
//!
//! The call is sound because only `store` writes executable memory, with code that keeps to these rules:
//! - It copies only instructions that `plan` lists. Each touches memory through at most one explicit operand
//!   of a known size, and leaves the host's stack pointer, segments and control flags alone. So there is no
//!   string instruction, gather, `popf`, or bit test with its offset in a register.
//! - That operand is replaced by a host address from a TLB hit for all its bytes, which lie in one guest frame.
//!   Other accesses go to the gate's frame, the TLB, the jump table and the guest's registers.
//! - It never raises an exception: divisors and alignment are checked first, and float exceptions are masked.
//! - It jumps only to the entries of blocks, to exits and to the gate. A guest's address is never a host's.
//! - The gate restores what the calling convention asks for, and MXCSR.
#![allow(unsafe_code)]

use ergscope_vm::RawTlb;
use iced_x86::CpuidFeature;
use memmap2::{MmapMut, MmapOptions};

use super::gate::{Context, Jump};
use crate::registers::Registers;

bitflags::bitflags! {
    /// Extensions beyond SSE4.2 and POPCNT, without which nothing is translated.
    #[derive(Clone, Copy)]
    pub(crate) struct Features: u16 {
        const AVX = 1;
        const AVX2 = 1 << 1;
        const FMA = 1 << 2;
        const F16C = 1 << 3;
        const BMI1 = 1 << 4;
        const BMI2 = 1 << 5;
        const LZCNT = 1 << 6;
        const MOVBE = 1 << 7;
        const ADX = 1 << 8;
        const AES = 1 << 9;
        const PCLMULQDQ = 1 << 10;
        const SHA = 1 << 11;
    }
}

impl Features {
    pub(super) fn covers(self, feature: CpuidFeature) -> bool {
        use CpuidFeature::*;
        self.contains(match feature {
            INTEL8086 | INTEL186 | INTEL286 | INTEL386 | INTEL486 | X64 | CMOV | POPCNT => Self::empty(),
            SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 => Self::empty(),
            AVX => Self::AVX,
            AVX2 => Self::AVX | Self::AVX2,
            FMA => Self::AVX | Self::FMA,
            F16C => Self::AVX | Self::F16C,
            BMI1 => Self::BMI1,
            BMI2 => Self::BMI2,
            LZCNT => Self::LZCNT,
            MOVBE => Self::MOVBE,
            ADX => Self::ADX,
            AES => Self::AES,
            PCLMULQDQ => Self::PCLMULQDQ,
            SHA => Self::SHA,
            _ => return false,
        })
    }
}

/// Memory that may be written and executed. It starts with the gate.
pub(super) struct Executable(MmapMut);

impl Executable {
    /// `None` if the host refuses.
    pub(super) fn new(bytes: usize) -> Option<Executable> {
        let mut map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon().ok()?;
        platform::allow_execution(&mut map).then_some(Executable(map))
    }

    pub(super) fn write(&mut self, offset: u32, bytes: &[u8]) {
        self.0[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    pub(super) fn address(&self, offset: u32) -> u64 {
        self.0.as_ptr().expose_provenance() as u64 + u64::from(offset)
    }

    /// Runs code from `context.target` until it takes an exit, and returns the exit's number.
    #[inline]
    pub(super) fn enter(
        &self,
        regs: &mut Registers,
        context: &mut Context,
        tlb: RawTlb,
        jumps: &[Jump],
    ) -> u32 {
        type Gate = extern "C" fn(&mut Registers, &mut Context, *const u8, *const Jump) -> u32;
        // SAFETY: the memory starts with a function of this type, which keeps to the rules above. The borrows
        // last for the call, and that of the TLB stands for the guest's frames.
        let gate = unsafe { std::mem::transmute::<*const u8, Gate>(self.0.as_ptr()) };
        gate(regs, context, tlb.as_ptr(), jumps.as_ptr())
    }
}

pub(super) use platform::features;

#[cfg(all(target_arch = "x86_64", unix))]
mod platform {
    use super::Features;
    use crate::flags::AF;

    /// `None` if the host cannot run translations.
    pub(crate) fn features() -> Option<Features> {
        let detected = [
            (Features::AVX, is_x86_feature_detected!("avx")),
            (Features::AVX2, is_x86_feature_detected!("avx2")),
            (Features::FMA, is_x86_feature_detected!("fma")),
            (Features::F16C, is_x86_feature_detected!("f16c")),
            (Features::BMI1, is_x86_feature_detected!("bmi1")),
            (Features::BMI2, is_x86_feature_detected!("bmi2")),
            (Features::LZCNT, is_x86_feature_detected!("lzcnt")),
            (Features::MOVBE, is_x86_feature_detected!("movbe")),
            (Features::ADX, is_x86_feature_detected!("adx")),
            (Features::AES, is_x86_feature_detected!("aes")),
            (Features::PCLMULQDQ, is_x86_feature_detected!("pclmulqdq")),
            (Features::SHA, is_x86_feature_detected!("sha")),
        ];
        let is_recent = is_x86_feature_detected!("sse4.2") && is_x86_feature_detected!("popcnt");
        let present = detected.into_iter().filter(|&(_, is_present)| is_present);
        (is_recent && logic_clears_adjust_flag()).then(|| present.map(|(feature, _)| feature).collect())
    }

    /// The one undefined flag that host code relies on, since logic is too common to correct.
    fn logic_clears_adjust_flag() -> bool {
        macro_rules! flags_after {
            ($logic:literal) => {{
                let mut flags = u64::MAX;
                // SAFETY: this changes only RAX and the flags. Whatever has SSE4.2 has `lahf` and `sahf`.
                unsafe { std::arch::asm!("sahf", $logic, "lahf", inout("rax") flags, options(nomem, nostack)) };
                flags >> 8
            }};
        }
        let tested = flags_after!("test al, 0x1f") | flags_after!("and al, 0x1f");
        (tested | flags_after!("or al, 0x1f") | flags_after!("xor al, 0x0f")) & AF == 0
    }

    pub(super) fn allow_execution(memory: &mut [u8]) -> bool {
        let protection = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        // SAFETY: the memory is a whole mapping of ours, and stays readable and writable.
        unsafe { libc::mprotect(memory.as_mut_ptr().cast(), memory.len(), protection) == 0 }
    }
}

#[cfg(not(all(target_arch = "x86_64", unix)))]
mod platform {
    pub(crate) fn features() -> Option<super::Features> {
        None
    }

    pub(super) fn allow_execution(_: &mut [u8]) -> bool {
        false
    }
}
