//! The class of each instruction's main micro-op.

use iced_x86::{ConditionCode, CpuidFeature, Instruction, Mnemonic, OpKind};

use super::Class;

/// Vector instructions by how their names start, without the `v` of a VEX form. The first match wins.
const VECTOR_PREFIXES: &[(Class, &[&str])] = &[
    (Class::Fma, &["fmadd", "fmsub", "fnmadd", "fnmsub"]),
    (Class::FloatAdd, &["add", "sub", "hadd", "hsub"]),
    (Class::FloatMultiply, &["mul", "rcp", "rsqrt", "dpp"]),
    (Class::FloatDivide32, &["divps", "divss"]),
    (Class::FloatDivide64, &["div"]),
    (Class::FloatSqrt32, &["sqrtps", "sqrtss"]),
    (Class::FloatSqrt64, &["sqrt"]),
    (Class::FloatCompare, &["cmp", "min", "max", "comis", "ucomis"]),
    (Class::FloatConvert, &["cvt", "round"]),
    (Class::Aes, &["aes"]),
    (Class::Clmul, &["pclmul"]),
    (Class::Sha, &["sha256rnds"]),
    // Four rounds of SHA-1 take as long as these compares do.
    (Class::VectorString, &["pcmpestr", "pcmpistr", "sha1rnds"]),
    (Class::VectorMultiply, &["pmul", "pmadd", "psadbw", "mpsadbw", "phminposuw", "sha"]),
    (Class::Shuffle, &["permil", "pslldq", "psrldq"]),
    (Class::Permute, &["perm", "extractf", "extracti", "insertf", "inserti", "broadcast", "pbroadcast"]),
    (Class::VectorShift, &["psll", "psrl", "psra"]),
    // These too can use only two of the vector pipes.
    (
        Class::VectorShift,
        &["padds", "paddus", "psubs", "psubus", "pavg", "pabs", "psign", "blendv", "pblendv"],
    ),
    (
        Class::Shuffle,
        &["shuf", "pshuf", "unpck", "punpck", "pack", "palignr", "insertps", "pinsr", "phadd", "phsub"],
    ),
    (Class::Shuffle, &["pmovsx", "pmovzx", "movh", "movl", "movddup", "movshdup", "movsldup"]),
];

/// Vector instructions that, with a memory operand, are just a load or a store.
const VECTOR_TRANSFERS: &[&str] = &[
    "movap",
    "movup",
    "movdq",
    "movnt",
    "movss",
    "movsd",
    "movd",
    "movq",
    "lddqu",
    "broadcast",
    "pbroadcastd",
    "pbroadcastq",
];

/// The class of the micro-op that does an instruction's work.
pub(super) fn class_of(instruction: &Instruction) -> Class {
    if is_x87(instruction) {
        x87_class(instruction.mnemonic())
    } else if has_vector_operand(instruction) {
        let name = legacy_name(instruction);
        let is_widening = name.starts_with("pmovsx") || name.starts_with("pmovzx");
        if is_widening && instruction.op0_register().is_ymm() && instruction.op1_kind() == OpKind::Register {
            return Class::Permute;
        }
        let row = VECTOR_PREFIXES
            .iter()
            .find(|(_, prefixes)| prefixes.iter().any(|prefix| name.starts_with(prefix)));
        row.map_or(Class::VectorAlu, |&(class, _)| class)
    } else {
        integer_class(instruction)
    }
}

/// Whether the instruction only copies, so that its memory form needs no unit besides the load or store.
pub(super) fn is_transfer(instruction: &Instruction) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Mov | Movzx | Movsx | Movsxd | Movnti | Push | Pop | Fld | Fst | Fstp => true,
        _ if has_vector_operand(instruction) => {
            let name = legacy_name(instruction);
            VECTOR_TRANSFERS.iter().any(|prefix| name.starts_with(prefix))
        }
        _ => false,
    }
}

pub(super) fn is_x87(instruction: &Instruction) -> bool {
    use CpuidFeature::{FPU, FPU287, FPU387};
    instruction.cpuid_features().iter().any(|feature| matches!(feature, FPU | FPU287 | FPU387))
}

fn has_vector_operand(instruction: &Instruction) -> bool {
    let registers = (0..instruction.op_count()).map(|operand| instruction.op_register(operand));
    registers.into_iter().any(|register| register.is_vector_register() || register.is_mm())
}

fn legacy_name(instruction: &Instruction) -> String {
    let name = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase();
    name.strip_prefix('v').map_or_else(|| name.clone(), str::to_owned)
}

fn integer_class(instruction: &Instruction) -> Class {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shlx | Shrx | Sarx | Rorx => Class::Shift,
        Bt | Bts | Btr | Btc | Bextr | Bzhi => Class::Shift,
        Adc | Sbb | Adcx | Adox => Class::Carry,
        Popcnt | Lzcnt => Class::BitCount,
        Tzcnt => Class::TrailingZeros,
        Bsf | Bsr => Class::BitScan,
        Pdep | Pext | Crc32 | Shld | Shrd => Class::BitField,
        Mul | Imul | Mulx => Class::Multiply,
        Div | Idiv if operand_size(instruction) == 8 => Class::Divide64,
        Div | Idiv => Class::Divide32,
        Cpuid | Xgetbv | Syscall | Sysenter | Int | Int1 | Int3 | Rdtsc | Rdtscp | Rdrand | Rdseed => {
            Class::Microcode
        }
        // Loads are ordered anyway; that `lfence` also stops speculation is left out.
        Lfence | Enter | Popf | Popfd | Popfq | Vzeroall | Ldmxcsr | Vldmxcsr | Stmxcsr | Vstmxcsr => {
            Class::Microcode
        }
        Aaa | Aas | Aam | Aad | Daa | Das | Pusha | Pushad | Popa | Popad | Bound | Arpl => Class::Microcode,
        _ if instruction.is_save_restore_instruction() => Class::Microcode,
        _ if instruction.condition_code() != ConditionCode::None => Class::Conditional,
        _ => Class::Alu,
    }
}

fn x87_class(mnemonic: Mnemonic) -> Class {
    use Mnemonic::*;
    match mnemonic {
        Fld | Fst | Fstp | Fldz | Fld1 | Fabs | Fchs | Ffree | Ffreep | Fnstsw | Fnstcw => Class::VectorAlu,
        Fmul | Fmulp | Fimul => Class::X87Multiply,
        Fdiv | Fdivp | Fdivr | Fdivrp | Fidiv | Fidivr | Fsqrt => Class::X87Divide,
        Fsin | Fcos | Fsincos | Fptan | Fpatan | F2xm1 | Fyl2x | Fyl2xp1 | Fprem | Fprem1 => {
            Class::X87Complex
        }
        Fbld | Fbstp | Fldenv | Fnstenv | Fnsave | Frstor | Fninit => Class::X87Complex,
        _ => Class::X87Add,
    }
}

fn operand_size(instruction: &Instruction) -> usize {
    match instruction.op0_kind() {
        OpKind::Register => instruction.op0_register().size(),
        _ => instruction.memory_size().size(),
    }
}
