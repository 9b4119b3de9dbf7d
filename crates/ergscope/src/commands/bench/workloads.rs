//! What `bench` times.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

const SOURCE: &str = include_str!("../../../workloads/bench.c");
const GPU_SOURCE: &str = include_str!("../../../workloads/bench-gpu.c");
const NAMES: [&str; 4] = ["sort", "text", "matrix", "scatter"];
/// Those that need no C library.
const FREESTANDING: [&str; 2] = ["matrix", "scatter"];
const FLAGS_32: &str = "-O2 -m32 -march=i686 -static -nostdlib -ffreestanding -fno-pie -no-pie -fno-stack-protector -fcf-protection=none";

pub(super) enum Workload {
    /// It runs as `program name ROUNDS`.
    BuiltIn {
        program: PathBuf,
        name: &'static str,
    },
    Command(Vec<OsString>),
    Trace(PathBuf),
}

impl Workload {
    pub(super) fn name(&self) -> String {
        match self {
            Workload::BuiltIn { name, .. } => (*name).into(),
            Workload::Command(command) => command[0].to_string_lossy().into(),
            Workload::Trace(_) => "trace".into(),
        }
    }

    /// Its command line. Only a built-in workload has rounds, and a trace has no command.
    pub(super) fn command(&self, rounds: u64) -> Vec<OsString> {
        match self {
            Workload::BuiltIn { program, name } => {
                vec![program.into(), name.into(), rounds.to_string().into()]
            }
            Workload::Command(command) => command.clone(),
            Workload::Trace(_) => Vec::new(),
        }
    }

    /// A form of it that Multi2Sim can run, which is 32-bit and has no modern C library.
    pub(super) fn for_multi2sim(&self) -> anyhow::Result<Option<Workload>> {
        Ok(match self {
            Workload::BuiltIn { program, name } if FREESTANDING.contains(name) => {
                let path = program.with_file_name("bench32");
                let program = if path.exists() { path } else { build(SOURCE, FLAGS_32, path)? };
                Some(Workload::BuiltIn { program, name })
            }
            Workload::Command(command) => Some(Workload::Command(command.clone())),
            _ => None,
        })
    }
}

pub(super) fn built_in(folder: &Path) -> anyhow::Result<Vec<Workload>> {
    let program = build(SOURCE, "-O3 -march=x86-64-v3", folder.join("bench"))?;
    Ok(NAMES.map(|name| Workload::BuiltIn { program: program.clone(), name }).into())
}

/// A program that multiplies two matrices under OpenCL, given the length of their sides.
pub(super) fn gpu_program(folder: &Path) -> anyhow::Result<PathBuf> {
    build(GPU_SOURCE, "-O2 -ldl", folder.join("bench-gpu"))
}

fn build(text: &str, flags: &str, program: PathBuf) -> anyhow::Result<PathBuf> {
    let source = program.with_extension("c");
    fs::write(&source, text)?;
    let built = Command::new("cc").arg(&source).args(flags.split(' ')).arg("-o").arg(&program).output();
    let built =
        built.context("cannot run cc to build the workloads; install a C compiler, or name a program")?;
    ensure!(
        built.status.success(),
        "cc could not build the workloads:\n{}",
        String::from_utf8_lossy(&built.stderr)
    );
    Ok(program)
}
