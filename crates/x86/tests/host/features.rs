//! Which encodings the simulated processor advertises, and which the host has.

use ergscope_x86::{Bitness, Cpuid, Description, Vendor};
use iced_x86::CpuidFeature::{self, *};
use iced_x86::{Code, DecoderOptions, EncodingKind};

/// What every x86-64 processor has. The control-flow markers run as no-ops.
const BASELINE: &[CpuidFeature] =
    &[INTEL8086, INTEL186, INTEL286, INTEL386, INTEL486, X64, CPUID, MULTIBYTENOP, PAUSE, CET_IBT];

/// The instructions that a name in /proc/cpuinfo promises.
fn promised_by(name: &str) -> &'static [CpuidFeature] {
    match name {
        "fpu" => &[FPU, FPU287, FPU387],
        "tsc" => &[TSC],
        "cx8" => &[CX8],
        "cmov" => &[CMOV],
        "clflush" => &[CLFSH],
        "mmx" => &[MMX],
        "fxsr" => &[FXSR],
        "sse" => &[SSE],
        "sse2" => &[SSE2],
        "syscall" => &[SYSCALL],
        "rdtscp" => &[RDTSCP],
        "pni" => &[SSE3],
        "pclmulqdq" => &[PCLMULQDQ],
        "ssse3" => &[SSSE3],
        "fma" => &[FMA],
        "cx16" => &[CMPXCHG16B],
        "sse4_1" => &[SSE4_1],
        "sse4_2" => &[SSE4_2],
        "movbe" => &[MOVBE],
        "popcnt" => &[POPCNT],
        "aes" => &[AES],
        "xsave" => &[XSAVE],
        "avx" => &[AVX],
        "f16c" => &[F16C],
        "rdrand" => &[RDRAND],
        "abm" => &[LZCNT],
        "3dnowprefetch" => &[PREFETCHW],
        "fsgsbase" => &[FSGSBASE],
        "bmi1" => &[BMI1],
        "avx2" => &[AVX2],
        "bmi2" => &[BMI2],
        "rdseed" => &[RDSEED],
        "adx" => &[ADX],
        "clflushopt" => &[CLFLUSHOPT],
        "clwb" => &[CLWB],
        "sha_ni" => &[SHA],
        "xsaveopt" => &[XSAVEOPT],
        "xsavec" => &[XSAVEC],
        "rdpid" => &[RDPID],
        "vaes" => &[VAES],
        "vpclmulqdq" => &[VPCLMULQDQ],
        "ht" | "nx" | "mmxext" | "lm" | "constant_tsc" | "osxsave" | "lahf_lm" | "cmp_legacy" | "topoext" => {
            &[]
        }
        "erms" | "fsrm" => &[],
        _ => panic!("CPUID advertises {name}: list the instructions that it promises here"),
    }
}

fn advertised_names() -> Vec<&'static str> {
    let names = |vendor| Cpuid::new(&Description { vendor, ..Description::default() }).feature_names();
    [names(Vendor::Amd), names(Vendor::Intel)].concat()
}

fn features_of(names: impl IntoIterator<Item = &'static str>) -> Vec<CpuidFeature> {
    names.into_iter().flat_map(promised_by).chain(BASELINE).copied().collect()
}

fn needs_only(code: Code, features: &[CpuidFeature]) -> bool {
    code.cpuid_features().iter().all(|feature| features.contains(feature))
}

/// Whether a program may use an encoding on the processors of both vendors.
/// Those that start with `wait` decode as two instructions.
fn is_for_users(code: Code, bitness: Bitness) -> bool {
    let info = code.op_code();
    let in_mode = match bitness {
        Bitness::Bits64 => info.mode64() && info.intel_decoder64() && info.amd_decoder64(),
        Bitness::Bits32 => info.mode32() && info.intel_decoder32() && info.amd_decoder32(),
    };
    let decodes = in_mode && info.decoder_option() == DecoderOptions::NONE;
    let encoded = matches!(code.encoding(), EncodingKind::Legacy | EncodingKind::VEX) && !info.fwait();
    info.is_instruction() && info.cpl3() && !info.is_privileged() && decodes && encoded
}

pub(crate) fn advertised_encodings(bitness: Bitness) -> Vec<Code> {
    let features = features_of(advertised_names());
    Code::values().filter(|&code| is_for_users(code, bitness) && needs_only(code, &features)).collect()
}

pub(crate) struct Host {
    pub(crate) vendor: Vendor,
    names: Vec<&'static str>,
    features: Vec<CpuidFeature>,
}

impl Host {
    pub(crate) fn detect() -> Host {
        let text = std::fs::read_to_string("/proc/cpuinfo").expect("/proc/cpuinfo describes the host");
        let flags = text.lines().find(|line| line.starts_with("flags")).unwrap_or_default();
        let mut names = advertised_names();
        names.retain(|name| flags.split_whitespace().any(|flag| flag == *name));
        let vendor = if text.contains(Vendor::Intel.name()) { Vendor::Intel } else { Vendor::Amd };
        Host { vendor, features: features_of(names.clone()), names }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.names.contains(&name)
    }

    pub(crate) fn runs(&self, code: Code) -> bool {
        needs_only(code, &self.features)
    }
}
