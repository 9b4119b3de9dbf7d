//! The kind of work of each SASS opcode, from Kepler to Hopper. Hopper's warp-group and bulk-copy instructions are
//! left out.

use crate::activity::Operation::{self, *};
use crate::activity::Rate;

/// `opcode` has its modifiers. What has a generic address is listed as global.
pub(super) fn classify(opcode: &str) -> Option<(Operation, Rate)> {
    let name = opcode.split('.').next()?;
    let has = |modifier: &str| opcode.split('.').any(|word| word.starts_with(modifier));
    let operation = match name {
        "MOV" | "MOV32I" | "SEL" | "FSEL" | "S2R" | "CS2R" | "P2R" | "R2P" | "B2R" | "R2B" | "LEPC"
        | "MOVM" | "LDC" | "GETLMEMBASE" | "SETLMEMBASE" | "SETCTAID" | "RPCMOV" => Move,
        "IMAD" if has("MOV") => Move,
        "LOP" | "LOP3" | "LOP32I" | "PLOP3" | "PSET" | "PSETP" | "SHF" | "SHL" | "SHR" | "BFE" | "BFI"
        | "BMSK" | "PRMT" | "SGXT" | "VOTE" | "CSET" | "CSETP" | "QSPC" | "ELECT" => Logic,
        "IADD" | "IADD3" | "IADD32I" | "ISUB" | "IABS" | "IMNMX" | "ISCADD" | "ISCADD32I" | "ISET"
        | "ISETP" | "ICMP" | "ISAD" | "LEA" | "VABSDIFF" | "VABSDIFF4" | "VADD" | "VIADD" | "VIADDMNMX"
        | "VIMNMX" | "VIMNMX3" | "VMNMX" => IntegerAdd,
        "IMAD" | "IMAD32I" | "IMADSP" | "IMUL" | "IMUL32I" | "XMAD" | "IDP" | "IDP4A" | "VMAD" => Multiply32,
        "F2F" | "F2FP" | "F2I" | "F2IP" | "I2F" | "I2FP" | "I2I" | "I2IP" | "FRND" | "FLO" | "POPC"
        | "BREV" => Convert,
        "FADD" | "FADD32I" | "FCHK" | "FCMP" | "FMNMX" | "FSET" | "FSETP" | "FSWZ" | "FSWZADD" | "RRO"
        | "HADD2" | "HADD2_32I" | "HMNMX2" | "VHMNMX" | "HSET2" | "HSETP2" => FloatAdd,
        "FMUL" | "FMUL32I" | "HMUL2" | "HMUL2_32I" => FloatMultiply,
        "FFMA" | "FFMA32I" | "HFMA2" | "HFMA2_32I" => FloatMultiplyAdd,
        "DADD" | "DMNMX" | "DSET" | "DSETP" => DoubleAdd,
        "DMUL" => DoubleMultiply,
        "DFMA" => DoubleMultiplyAdd,
        "MUFU" if has("RCP") => FloatDivide,
        "MUFU" if has("RSQ") || has("SQRT") => SquareRoot,
        "MUFU" if has("SIN") || has("COS") => Sine,
        "MUFU" if has("LG2") => Logarithm,
        "MUFU" => Exponential,
        "HMMA" | "IMMA" | "BMMA" | "DMMA" if has("STEP") => return Some((Tensor, Rate::Full)),
        "HMMA" | "IMMA" | "BMMA" | "DMMA" if has("1688") || has("88") => return Some((Tensor, Rate::Double)),
        "HMMA" | "IMMA" | "BMMA" | "DMMA" => return Some((Tensor, Rate::Quarter)),
        "R2UR" | "S2UR" | "VOTEU" | "UBMSK" | "UBREV" | "UCLEA" | "UF2FP" | "UFLO" | "UIADD3" | "UIMAD"
        | "UISETP" | "ULDC" | "ULEA" | "ULEPC" | "ULOP" | "ULOP3" | "ULOP32I" | "UMOV" | "UP2UR"
        | "UPLOP3" | "UPOPC" | "UPRMT" | "UPSETP" | "UR2UP" | "USEL" | "USGXT" | "USHF" | "USHL" | "USHR" => {
            Scalar
        }
        "BRA" | "BRX" | "BRXU" | "JMP" | "JMX" | "JMXU" | "CALL" | "CAL" | "JCAL" | "RET" | "BRK"
        | "CONT" | "BSYNC" | "SYNC" => Branch,
        "LDS" | "LDSM" | "LDSLK" => LocalLoad,
        "STS" | "STSM" | "STSCUL" => LocalStore,
        "ATOMS" => LocalAtomic,
        "SHFL" | "MATCH" | "REDUX" => Shuffle,
        "LD" | "LDG" | "LDL" | "LDGSTS" | "SULD" | "TEX" | "TEXS" | "TLD" | "TLDS" | "TLD4" | "TLD4S"
        | "TMML" | "TXD" | "TXQ" => GlobalLoad,
        "ST" | "STG" | "STL" | "SUST" => GlobalStore,
        "ATOM" | "ATOMG" | "RED" | "REDG" | "SUATOM" | "SURED" => GlobalAtomic,
        "MEMBAR" | "FENCE" | "DEPBAR" => Wait,
        "BAR" if !has("ARV") => Barrier,
        "BAR" | "EXIT" | "NOP" | "BSSY" | "SSY" | "PBK" | "PCNT" | "PRET" | "PEXIT" | "BREAK" | "BMOV"
        | "BPT" | "KILL" | "RTT" | "YIELD" | "WARPSYNC" | "NANOSLEEP" | "CCTL" | "CCTLL" | "CCTLT"
        | "ERRBAR" | "CGAERRBAR" | "LDGDEPBAR" | "ARRIVES" | "TEXDEPBAR" | "PMTRIG" | "ENDCOLLECTIVE"
        | "ACQBULK" | "PREEXIT" | "USETMAXREG" => Control,
        _ => return None,
    };
    Some((operation, Rate::Full))
}

/// The bytes that each lane of a memory instruction moves.
pub(super) fn access_bytes(opcode: &str) -> u8 {
    let bytes = |modifier: &str| match modifier.trim_start_matches(['U', 'S', 'F', 'B']) {
        "8" => Some(1),
        "16" => Some(2),
        "32" => Some(4),
        "64" => Some(8),
        "128" => Some(16),
        _ => None,
    };
    opcode.split('.').find_map(bytes).unwrap_or(4)
}
