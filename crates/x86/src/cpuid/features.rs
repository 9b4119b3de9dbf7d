//! The feature bits. Each must be implemented, which the comparison with the host checks.

use super::{Answer, Vendor};

pub(super) struct Feature {
    /// As in /proc/cpuinfo.
    pub(super) name: &'static str,
    place: Place,
    bit: u32,
    only: Option<Vendor>,
}

/// A leaf, its subleaf if it has any, and the index of a register in the answer.
type Place = (u32, Option<u32>, usize);

const BASIC_ECX: Place = (1, None, 2);
const BASIC_EDX: Place = (1, None, 3);
const STRUCTURED_EBX: Place = (7, Some(0), 1);
const STRUCTURED_ECX: Place = (7, Some(0), 2);
const STRUCTURED_EDX: Place = (7, Some(0), 3);
const STATE_EAX: Place = (0xd, Some(1), 0);
const EXTENDED_ECX: Place = (0x8000_0001, None, 2);
const EXTENDED_EDX: Place = (0x8000_0001, None, 3);
const POWER_EDX: Place = (0x8000_0007, None, 3);

const fn both(name: &'static str, place: Place, bit: u32) -> Feature {
    Feature { name, place, bit, only: None }
}

const fn amd(name: &'static str, place: Place, bit: u32) -> Feature {
    Feature { name, place, bit, only: Some(Vendor::Amd) }
}

static FEATURES: &[Feature] = &[
    both("fpu", BASIC_EDX, 0),
    both("tsc", BASIC_EDX, 4),
    both("cx8", BASIC_EDX, 8),
    both("cmov", BASIC_EDX, 15),
    both("clflush", BASIC_EDX, 19),
    both("mmx", BASIC_EDX, 23),
    both("fxsr", BASIC_EDX, 24),
    both("sse", BASIC_EDX, 25),
    both("sse2", BASIC_EDX, 26),
    both("ht", BASIC_EDX, 28),
    both("syscall", EXTENDED_EDX, 11),
    both("nx", EXTENDED_EDX, 20),
    amd("mmxext", EXTENDED_EDX, 22),
    both("rdtscp", EXTENDED_EDX, 27),
    both("lm", EXTENDED_EDX, 29),
    both("constant_tsc", POWER_EDX, 8),
    both("pni", BASIC_ECX, 0),
    both("pclmulqdq", BASIC_ECX, 1),
    both("ssse3", BASIC_ECX, 9),
    both("fma", BASIC_ECX, 12),
    both("cx16", BASIC_ECX, 13),
    both("sse4_1", BASIC_ECX, 19),
    both("sse4_2", BASIC_ECX, 20),
    both("movbe", BASIC_ECX, 22),
    both("popcnt", BASIC_ECX, 23),
    both("aes", BASIC_ECX, 25),
    both("xsave", BASIC_ECX, 26),
    both("osxsave", BASIC_ECX, 27),
    both("avx", BASIC_ECX, 28),
    both("f16c", BASIC_ECX, 29),
    both("rdrand", BASIC_ECX, 30),
    both("lahf_lm", EXTENDED_ECX, 0),
    amd("cmp_legacy", EXTENDED_ECX, 1),
    both("abm", EXTENDED_ECX, 5),
    both("3dnowprefetch", EXTENDED_ECX, 8),
    amd("topoext", EXTENDED_ECX, 22),
    both("fsgsbase", STRUCTURED_EBX, 0),
    both("bmi1", STRUCTURED_EBX, 3),
    both("avx2", STRUCTURED_EBX, 5),
    both("bmi2", STRUCTURED_EBX, 8),
    both("erms", STRUCTURED_EBX, 9),
    both("rdseed", STRUCTURED_EBX, 18),
    both("adx", STRUCTURED_EBX, 19),
    both("clflushopt", STRUCTURED_EBX, 23),
    amd("clwb", STRUCTURED_EBX, 24),
    amd("sha_ni", STRUCTURED_EBX, 29),
    both("xsaveopt", STATE_EAX, 0),
    both("xsavec", STATE_EAX, 1),
    amd("rdpid", STRUCTURED_ECX, 22),
    amd("fsrm", STRUCTURED_EDX, 4),
];

pub(super) fn of(vendor: Vendor) -> impl Iterator<Item = &'static Feature> {
    FEATURES.iter().filter(move |feature| feature.only.is_none_or(|only| only == vendor))
}

/// Adds the feature bits of one leaf to its answer.
pub(super) fn advertise(vendor: Vendor, leaf: u32, subleaf: u32, answer: &mut Answer) {
    for feature in of(vendor) {
        let (its_leaf, its_subleaf, register) = feature.place;
        if its_leaf == leaf && its_subleaf.is_none_or(|its_subleaf| its_subleaf == subleaf) {
            answer[register] |= 1 << feature.bit;
        }
    }
}
