//! Counts floating-point operations as benchmarks do: one for each lane that adds, subtracts, multiplies,
//! divides or takes a square root, and two for a fused multiply-add.

use iced_x86::{Instruction, Mnemonic};

use super::{Class, MicroOp};

/// The operations of an instruction that cracks into `uops`.
pub(super) fn flops(instruction: &Instruction, uops: &[MicroOp]) -> u16 {
    use Class::*;
    use Mnemonic::{Fadd, Faddp, Fiadd, Fisub, Fisubr, Fsub, Fsubp, Fsubr, Fsubrp};
    let x87_adds = matches!(
        instruction.mnemonic(),
        Fadd | Faddp | Fiadd | Fsub | Fsubp | Fsubr | Fsubrp | Fisub | Fisubr
    );
    let count = |uop: &MicroOp| match uop.class {
        Fma => Some(2 * lanes(instruction)),
        FloatAdd | FloatMultiply | FloatDivide32 | FloatDivide64 | FloatSqrt32 | FloatSqrt64 => {
            Some(lanes(instruction))
        }
        X87Multiply | X87Divide => Some(1),
        _ => None,
    };
    uops.iter().find_map(count).unwrap_or(x87_adds.into())
}

/// iced gives the type of an instruction's memory operand even in its register form.
fn lanes(instruction: &Instruction) -> u16 {
    instruction.memory_size().element_count() as u16
}

#[cfg(test)]
mod tests {
    use iced_x86::{Decoder, DecoderOptions};

    use crate::uop::Cracked;

    #[test]
    fn each_lane_of_arithmetic_counts_and_a_fused_multiply_add_twice() {
        let cases: [(&[u8], u64); 7] = [
            (&[0xf2, 0x0f, 0x58, 0xc1], 1),        // addsd %xmm1, %xmm0
            (&[0x0f, 0x59, 0x07], 4),              // mulps (%rdi), %xmm0
            (&[0xc5, 0xfd, 0x5e, 0xc1], 4),        // vdivpd %ymm1, %ymm0, %ymm0
            (&[0xc4, 0xe2, 0x75, 0xb8, 0xc2], 16), // vfmadd231ps %ymm2, %ymm1, %ymm0
            (&[0xde, 0xc1], 1),                    // faddp
            (&[0x0f, 0x28, 0xc1], 0),              // movaps %xmm1, %xmm0
            (&[0x66, 0x0f, 0x2f, 0xc1], 0),        // comisd %xmm1, %xmm0
        ];
        for (bytes, flops) in cases {
            let instruction = Decoder::new(64, bytes, DecoderOptions::NONE).decode();
            assert_eq!(Cracked::new(&[instruction]).flops(1), flops, "{bytes:x?}");
        }
    }
}
