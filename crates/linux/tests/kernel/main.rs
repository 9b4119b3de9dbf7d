//! The kernel as guests see it. Wherever the host's Linux gives the same answer, it is the oracle.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod endings;
mod like_host;
mod machine;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use ergscope_engine::{Layout, Snapshot};
use ergscope_linux::{Ending, Kernel, Launch, Platform, RoundRobin};

const PATH: &str = "/usr/bin:/bin";

/// Compiles a file of `tests/guests`.
fn build(source: &str, flags: &[&str]) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!(
        "{}{}",
        source.replace('.', "-"),
        flags.concat()
    ));
    let compiler = if source.ends_with(".cc") { "g++" } else { "gcc" };
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/guests").join(source);
    let status =
        Command::new(compiler).args(["-w", "-pthread", "-o"]).args([&program, &source]).args(flags).status();
    assert!(status.unwrap().success(), "{} does not compile", source.display());
    program
}

fn launch(program: impl AsRef<Path>, args: &[&str]) -> Launch {
    let (program, args) = (program.as_ref().into(), args.iter().map(Into::into).collect());
    Launch {
        program,
        args,
        env: vec![("PATH".into(), PATH.into())],
        stdin: Some("/dev/null".into()),
        ..Launch::default()
    }
}

/// One case of `machine.c`.
fn case(name: &str) -> Launch {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    launch(PROGRAM.get_or_init(|| build("machine.c", &[])), &[name])
}

struct Run {
    ending: Ending,
    /// Standard output and standard error.
    output: String,
    kernel: Kernel,
    driver: RoundRobin,
}

impl Run {
    fn snapshot(&self) -> Snapshot {
        Snapshot::take(|recorder| self.kernel.record(recorder))
    }

    fn count(&self, name: &str) -> u64 {
        Layout::of(|recorder| self.kernel.record(recorder)).value(name, &self.snapshot()).unwrap().as_f64()
            as u64
    }
}

/// Runs a program in an empty directory, unless the launch names one.
fn run_on(platform: Platform, launch: Launch) -> Run {
    let (directory, output) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let (stream, cwd) =
        (Some(output.path().to_owned()), launch.cwd.clone().or(Some(directory.path().into())));
    let (mut kernel, mut driver) = (Kernel::new(platform).unwrap(), RoundRobin::default());
    kernel.spawn(&Launch { cwd, stdout: stream.clone(), stderr: stream, ..launch }).unwrap();
    let ending = driver.run(&mut kernel);
    Run { ending, output: std::fs::read_to_string(output).unwrap(), kernel, driver }
}

fn run(launch: Launch) -> Run {
    run_on(Platform::default(), launch)
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in {text:?}"));
}
