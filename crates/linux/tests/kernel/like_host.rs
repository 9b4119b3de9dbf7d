//! Programs that must print what they print on the host.

use std::path::Path;
use std::process::{Command, Stdio};

use ergscope_linux::{Core, Ending, Platform};

use crate::{PATH, build, launch, run_on};

/// What differs from a run on the host, with one cpu and with four.
fn differences(program: &Path, args: &[&str], core_counts: &[usize]) -> Vec<String> {
    let directory = tempfile::tempdir().unwrap();
    let mut command = Command::new(program);
    let host = command
        .args(args)
        .env_clear()
        .env("PATH", PATH)
        .current_dir(&directory)
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let expected = String::from_utf8(host.stdout).unwrap();
    assert!(host.status.success() && !expected.is_empty(), "{args:?} fails on the host: {expected}");
    let mut found = Vec::new();
    for &cores in core_counts {
        let platform = Platform { cores: vec![Core { threads: 1, mhz: 1000 }; cores], ..Platform::default() };
        let mut run = run_on(platform, launch(program, args));
        let warnings = run.kernel.take_warnings().into_iter().filter(|warning| !warning.contains("crashed"));
        let unequal = expected.lines().zip(run.output.lines()).filter(|(host, guest)| host != guest);
        found.extend(
            unequal
                .map(|(host, guest)| format!("{args:?} on {cores}: {guest:?}, not {host:?}"))
                .chain(warnings),
        );
        if run.ending != Ending::Exited(0) || run.output.lines().count() != expected.lines().count() {
            found.push(format!("{args:?} on {cores}: {:?} after {:?}", run.ending, run.output));
        }
    }
    found
}

fn check_cases(source: &str, flags: &[&str]) {
    let program = build(source, flags);
    let names = String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap();
    assert!(!names.is_empty());
    let found: Vec<String> = names.lines().flat_map(|name| differences(&program, &[name], &[1, 4])).collect();
    assert!(found.is_empty(), "{found:#?}");
}

fn check_script(script: &str) {
    assert_eq!(differences(Path::new("/bin/sh"), &["-ec", script], &[4]), [""; 0]);
}

#[test]
fn files_in_a_static_program() {
    check_cases("files.c", &["-static"]);
}

#[test]
fn signals_in_a_static_position_independent_program() {
    check_cases("signals.c", &["-static-pie", "-lm"]);
}

#[test]
fn threads_processes_and_channels_in_a_dynamic_program() {
    check_cases("tasks.c", &[]);
}

#[test]
fn sockets_terminals_and_system_v_ipc() {
    check_cases("ipc.c", &[]);
    check_cases("ipc.c", &["-m32", "-static"]);
}

#[test]
fn files_in_32_bit_programs_with_narrow_and_wide_offsets_and_times() {
    check_cases("files.c", &["-m32", "-static"]);
    check_cases("files.c", &["-m32", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64"]);
}

#[test]
fn signals_in_a_32_bit_program() {
    check_cases("signals.c", &["-m32", "-msse2", "-static-pie", "-lm"]);
}

#[test]
fn threads_processes_and_channels_in_a_32_bit_program() {
    check_cases("tasks.c", &["-m32"]);
}

#[test]
fn the_calls_of_old_32_bit_programs() {
    check_cases("i386.c", &["-m32", "-static", "-lm"]);
}

#[test]
fn cpp_threads_and_openmp() {
    assert_eq!(differences(&build("threads.cc", &["-fopenmp", "-no-pie"]), &[], &[4]), [""; 0]);
}

#[test]
fn a_pipeline_with_threads() {
    check_script("seq 3000 | xz -T3 -0 --block-size=4000 | xz -d | sort -r | head -3; (exit 4) || echo $?");
}

#[test]
fn make_and_gcc() {
    check_script(
        "echo 'int f(int x) { return x * x; }' >f.c; echo 'f.s: f.c; gcc -O2 -S f.c' >Makefile; make -r; make -r; cat f.s",
    );
}

#[test]
fn file_tools() {
    check_script(
        "mkdir -p a/b; echo x >a/b/c; ln -s b a/l; cp -a a z; tar cf t z; rm -r z; tar xf t; find z | sort; cat z/l/c",
    );
}
