//! Programs that cannot start, crash, hang or meet a limit.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ergscope_engine::Random;
use ergscope_linux::{Ending, Kernel, Launch, Platform, RoundRobin};

use crate::{assert_mentions, build, case, launch, run, run_on};

fn refusal(launch: &Launch) -> String {
    Kernel::new(Platform::default()).unwrap().spawn(launch).unwrap_err().to_string()
}

fn write(path: &Path, bytes: &[u8], mode: u32) {
    std::fs::write(path, bytes).unwrap();
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
}

fn reason(ending: Ending) -> String {
    match ending {
        Ending::Failed(text) | Ending::Killed { description: text, .. } => text,
        Ending::Exited(status) => panic!("exited with {status}"),
    }
}

#[test]
fn a_program_that_cannot_start_is_refused_with_its_name_and_the_cause() {
    let (directory, good) = (tempfile::tempdir().unwrap(), std::fs::read("/bin/true").unwrap());
    let patched = |at: usize, byte: u8| [&good[..at], &[byte], &good[at + 1..]].concat();
    let loader = good.windows(8).position(|window| window == b"ld-linux").unwrap();
    let path = directory.path().join("culprit");
    for (bytes, mode, cause) in [
        (&good[..3000], 0o755, "cut short"),
        (&good[..30], 0o755, "cut short"),
        (&good, 0o644, "not executable"),
        (&patched(18, 183), 0o755, "AArch64"),
        (&patched(loader, b'X'), 0o755, "Xd-linux-x86-64.so.2: no such file"),
        (b"", 0o755, "empty"),
        (b"echo hello", 0o755, "#! line"),
        (b"#!/bin/sh\r\n", 0o755, "Windows line endings"),
        (format!("#!{}", path.display()).as_bytes(), 0o755, "nested too deeply"),
    ] {
        write(&path, bytes, mode);
        assert_mentions(&refusal(&launch(&path, &[])), &["culprit", cause]);
    }
    assert_mentions(&refusal(&launch("no-such-program", &[])), &["no-such-program", "PATH"]);
    assert_mentions(&refusal(&launch(&directory, &[])), &["is a directory"]);
    assert_mentions(
        &refusal(&Launch { cwd: Some(path), ..launch("true", &[]) }),
        &["culprit", "not a directory"],
    );
    assert_mentions(&refusal(&Launch { affinity: Some(vec![4]), ..launch("true", &[]) }), &["[4]", "0 to 3"]);
}

#[test]
fn damaged_headers_never_panic_the_loader() {
    let (directory, good) = (tempfile::tempdir().unwrap(), std::fs::read("/bin/true").unwrap());
    let (path, mut random) = (directory.path().join("damaged"), Random::new(1));
    let mut loads = |_: &u32| {
        let mut bytes = good.clone();
        let word = [0, u64::MAX, 1 << 63, 1 << 46, random.next_u64()][random.below(5) as usize];
        bytes[16 + 8 * random.below(90) as usize..][..8].copy_from_slice(&word.to_le_bytes());
        write(&path, &bytes, 0o755);
        Kernel::new(Platform::default()).unwrap().spawn(&launch(&path, &[])).is_ok()
    };
    assert!((1..200).contains(&(0..200).filter(&mut loads).count()));
}

#[test]
fn a_crash_names_the_address_and_the_function() {
    assert_mentions(
        &reason(run(case("null_pointer")).ending),
        &["SIGSEGV", "write address 0x8", "in null_pointer"],
    );
    assert_mentions(&reason(run(case("null_string")).ending), &["libc.so.6", "called from null_string"]);
    assert_mentions(
        &reason(run(launch(build("threads.cc", &[]), &["crash"])).ending),
        &["in shapes::area(int*)"],
    );
}

#[test]
fn a_deadlock_says_who_waits_on_what() {
    let parts = [
        "thread 1000 of process 1000",
        "the end of thread 1001",
        "(forgotten), held by thread 1000",
        "take_lock",
    ];
    assert_mentions(&reason(run(case("deadlock")).ending), &parts);
}

#[test]
fn a_fork_bomb_meets_the_thread_limit() {
    let run = run_on(Platform { max_threads: 50, ..Platform::default() }, case("fork_bomb"));
    assert_eq!(run.count("os.processes"), 50);
    assert_mentions(&reason(run.ending), &["50 threads", "os.max_threads"]);
    assert_mentions(&reason(crate::run(case("fork_bomb")).ending), &["1024 live processes"]);
}

#[test]
fn a_memory_hog_meets_the_memory_limit() {
    let run = run_on(Platform { memory_limit: 16 << 20, ..Platform::default() }, case("memory_hog"));
    assert_eq!(run.count("os.peak_memory"), 16 << 20);
    assert_mentions(&reason(run.ending), &["16MiB", "os.memory_limit"]);
}

#[test]
fn several_programs_end_with_the_first_failure_in_launch_order() {
    let mut kernel = Kernel::new(Platform::default()).unwrap();
    for script in ["exit 0", "sleep 1; exit 3", "exit 4"] {
        kernel.spawn(&launch("sh", &["-c", script])).unwrap();
    }
    assert_eq!(RoundRobin::default().run(&mut kernel), Ending::Exited(3));
}
