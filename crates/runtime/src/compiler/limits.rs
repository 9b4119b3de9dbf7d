//! What a back end of LLVM cannot compile: how that shows, how to try again, and what to tell the user.

pub(super) struct Limit {
    /// What the back end's messages hold, if it has met this limit.
    symptoms: &'static [&'static str],
    /// Flags for another attempt, which leave the program's meaning as it is.
    pub(super) remedy: &'static [&'static str],
    /// For the log, if no remedy helps.
    pub(super) explanation: &'static str,
}

pub(super) const ROLLED: &[&str] = &["-O2", "-fno-unroll-loops"];

/// The first that matches explains a failure.
pub(super) const EVERGREEN: &[Limit] = &[
    Limit {
        symptoms: &["= Atomic"],
        remedy: &["-D__ERGSCOPE_RETURN_BUFFER"],
        explanation: "it has no 64-bit atomics, and gives a global atomic's result only to atomic_* and atom_*",
    },
    Limit {
        symptoms: &["unsupported call"],
        remedy: &["-O2", "-Dnoinline=", "-D__noinline__="],
        explanation: "it makes no calls, so every function must be defined here or in libclc, and not be recursive",
    },
    Limit {
        symptoms: &["no registers from class", "ran out of registers", "storeRegToStackSlot"],
        remedy: ROLLED,
        explanation: "it has no scratch memory, so a work-item's variables and private arrays must fit in 128 \
                      registers, with one element of an array in each",
    },
    Limit {
        symptoms: &["IRREDUCIBLE_CFG", "irreducible"],
        remedy: &[],
        explanation: "it needs structured control flow, and this kernel jumps into a loop",
    },
    Limit {
        symptoms: &["Cannot select"],
        remedy: &["-mllvm", "-amdgpu-load-store-vectorizer=0"],
        explanation: "it has no instructions for one of the kernel's operations, or has met a bug of its own",
    },
    Limit {
        symptoms: &["compiler crashed"],
        remedy: ROLLED,
        explanation: "it has met a bug of its own, as it does with printf",
    },
    Limit {
        symptoms: &["compiler was stopped"],
        remedy: &[],
        explanation: "it takes very long over large unrolled kernels",
    },
];

impl Limit {
    pub(super) fn shows_in(&self, log: &str) -> bool {
        self.symptoms.iter().any(|symptom| log.contains(symptom))
    }
}

/// A back end names its nodes by their addresses on the host, which differ from run to run.
pub(super) fn without_addresses(log: &str) -> String {
    const LEAST_DIGITS: usize = 7;
    let mut parts = log.split("0x");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
        text.extend(if part.len() - rest.len() >= LEAST_DIGITS { ["node", rest] } else { ["0x", part] });
    }
    text
}
