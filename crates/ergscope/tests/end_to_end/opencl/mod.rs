//! OpenCL programs. Where the specification fixes the output, PoCL on the host is the oracle.

use std::fs;
use std::path::Path;

use crate::support::{MODES, Run, Scratch, make_executable, text};

const FUNCTIONAL: &str = "--mode functional";
const STORE: &str = "kernel void k(global int *a) { a[0] = 5; }";

pub(crate) fn build(scratch: &Scratch, source: &str, program: &str) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let output =
        scratch.command("gcc").arg(source).args(["-pthread", "-lOpenCL", "-ldl", "-o", program]).output();
    let output = output.unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

/// A folder that holds `./host`.
fn with_host() -> Scratch {
    let scratch = Scratch::new();
    build(&scratch, "tests/end_to_end/opencl/host.c", "host");
    scratch
}

#[track_caller]
fn succeeds(scratch: &Scratch, options: &str, command: &[&str]) -> Run {
    let run = scratch.run(options, command);
    assert!(run.output.status.success(), "{}{}", run.printed(), run.errors());
    run
}

#[track_caller]
fn like_pocl(scratch: &Scratch, part: &str, modes: &[&str]) {
    let native =
        scratch.command("./host").arg(part).env("POCL_CACHE_DIR", scratch.path("pocl")).output().unwrap();
    assert!(native.status.success(), "PoCL: {}", text(&native.stderr));
    for mode in modes {
        assert_eq!(succeeds(scratch, mode, &["./host", part]).printed(), text(&native.stdout), "{mode}");
    }
}

/// What `host` and the simulator print for a source, with some of the simulator's variables set.
fn attempt(scratch: &Scratch, variables: &[(&str, &str)], source: &str) -> String {
    let mut command = scratch.ergscope("run --mode functional --force --out attempt -- ./host");
    let output = command.arg(source).envs(variables.iter().copied()).output().unwrap();
    text(&output.stdout) + &text(&output.stderr)
}

#[track_caller]
fn says(output: &str, words: &[&str]) {
    // The summary wraps its lines.
    let output = output.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.iter().all(|word| output.contains(word)), "wanted {words:?} in: {output}");
}

#[test]
fn buffers_hold_what_they_do_on_pocl() {
    like_pocl(&with_host(), "buffers", &MODES);
}

#[test]
fn every_kind_of_argument_and_range_arrives() {
    like_pocl(&with_host(), "arguments", &[FUNCTIONAL]);
}

#[test]
fn programs_build_from_sources_binaries_and_parts() {
    let scratch = with_host();
    fs::create_dir(scratch.path("include")).unwrap();
    scratch.write("include/seven.h", "#define SEVEN 7\n");
    let printed = succeeds(&scratch, FUNCTIONAL, &["./host", "programs"]).printed();
    assert_eq!(printed, "options: 42\nrebuilt: 49\nbinary: 49\nlinked: 42\n");
}

#[test]
fn events_order_queues_threads_and_callbacks() {
    like_pocl(&with_host(), "events", &MODES);
}

#[test]
fn kernels_print_as_the_c_library_does() {
    let printed = succeeds(&with_host(), FUNCTIONAL, &["sh", "-c", "./host printing | cat"]).printed();
    let lines: Vec<&str> = printed.lines().collect();
    assert_eq!(lines[3..6], lines[..3]);
    assert_eq!(lines[6..], ["1,-2,3 0.5,2.0 0xfa,0x1,0x2,0x3", "plain", "0;1;2;"]);
}

#[test]
fn bad_handles_and_sizes_give_the_specified_errors() {
    let run = succeeds(&with_host(), FUNCTIONAL, &["./host", "errors"]);
    assert_eq!(run.printed(), "the queue goes on: 0 1 0 1\n");
    says(&run.errors(), &["memory at 0x8"]);
}

#[test]
fn a_program_that_ends_gives_back_the_memory() {
    succeeds(&with_host(), FUNCTIONAL, &["sh", "-c", "./host hoard && ./host hoard"]);
}

#[test]
fn a_wrong_source_fails_with_a_log() {
    let scratch = with_host();
    says(
        &attempt(&scratch, &[], "kernel void k() { nonsense; }"),
        &["status -11", ":1:19: error", "nonsense"],
    );
    says(
        &attempt(&scratch, &[], "int f(); kernel void k(global int *a) { *a = f(); }"),
        &["status -11", "not defined: f"],
    );
    says(&attempt(&scratch, &[], "#pragma clang __debug crash\n"), &["status -11", "the compiler crashed"]);
}

#[test]
fn a_compiler_that_hangs_is_stopped() {
    let scratch = with_host();
    scratch.write("slow-clang", "#!/bin/sh\nexec sleep 60\n");
    make_executable(&scratch.path("slow-clang"));
    let variables = [("ERGSCOPE_CLANG", "./slow-clang"), ("ERGSCOPE_CLANG_SECONDS", "1")];
    says(&attempt(&scratch, &variables, STORE), &["status -11", "stopped after 1 s"]);
}

#[test]
fn a_missing_tool_is_named() {
    let scratch = with_host();
    says(&attempt(&scratch, &[("PATH", "/nowhere")], STORE), &["status -3", "apt install clang-15"]);
    says(&attempt(&scratch, &[("ERGSCOPE_LIBCLC", "/nowhere")], STORE), &["status -3", "libclc-15"]);
}

#[test]
fn a_wrong_kernel_stops_the_run() {
    let scratch = with_host();
    let wild = "kernel void k(global int *a) { a[get_global_id(0) == 70 ? 256 : 0] = 1; }";
    says(&attempt(&scratch, &[], wild), &["kernel `k`, work-item (70, 0, 0)", "0x", "outside every buffer"]);
    let stuck = "kernel void k(global int *a) { if (get_global_id(0) < 64) { barrier(1); a[0] = 1; } }";
    says(&attempt(&scratch, &[], stuck), &["a barrier cannot complete"]);
    says(&scratch.run(FUNCTIONAL, &["./host", "wait_for_ever"]).errors(), &["deadlock", "user event"]);
}

#[test]
fn the_cache_follows_includes_survives_damage_and_changes_no_statistic() {
    let scratch = with_host();
    let cache = scratch.path("cache");
    let entries = || fs::read_dir(cache.join("ergscope/kernels")).unwrap().map(|entry| entry.unwrap().path());
    let run = |value: u32| {
        scratch.write("value.h", format!("#warning mind\n#define VALUE {value}\n"));
        let source = "#include \"value.h\"\nkernel void k(global int *a) { a[0] = VALUE; }";
        let output = attempt(&scratch, &[("XDG_CACHE_HOME", cache.to_str().unwrap())], source);
        says(&output, &["warning: mind", &format!("result: {value}")]);
        scratch.read("attempt/intervals.csv")
    };
    let cold = run(1);
    assert_eq!((run(1), entries().count()), (cold.clone(), 1));
    entries().for_each(|entry| fs::write(&entry, &fs::read(&entry).unwrap()[..500]).unwrap());
    assert_eq!(run(1), cold);
    run(2);
    assert_eq!(entries().count(), 2);
}

#[test]
fn the_examples_work() {
    let scratch = Scratch::new();
    scratch.write("transpose.cl", include_str!("../../../../../examples/opencl/transpose.cl"));
    for example in ["saxpy", "transpose"] {
        build(&scratch, &format!("../../examples/opencl/{example}.c"), example);
        assert!(succeeds(&scratch, FUNCTIONAL, &[&format!("./{example}")]).printed().starts_with("0 "));
    }
}

/// What `host` prints for a source on Evergreen.
fn attempt_on_cypress(scratch: &Scratch, source: &str) -> String {
    succeeds(scratch, "--gpu cypress", &["./host", source]).printed()
}

#[test]
fn evergreen_tries_again_where_llvm_cannot_compile() {
    let scratch = with_host();
    let tickets = "kernel void k(global int *a) { if (atomic_add(a + 3, 2) == 103) *a = 55; }";
    says(&attempt_on_cypress(&scratch, tickets), &["status 0", "result: 55"]);
    let call = "__attribute__((noinline)) int f(int x) { return x + 70; } kernel void k(global int *a) { *a = f(a[7]); }";
    says(&attempt_on_cypress(&scratch, call), &["status 0", "result: 77"]);
}

#[test]
fn evergreens_log_names_the_limit_and_repeats_exactly() {
    let scratch = with_host();
    let recursion = "int f(int n) { return n < 2 ? n : f(n - 1) ^ f(n / 3) * n; } kernel void k(global int *a) { *a = f(*a); }";
    says(&attempt_on_cypress(&scratch, recursion), &["status -11", "makes no calls"]);
    let atomic = "kernel void k(global int *a) { a[1] = __sync_fetch_and_add(a, 5); }";
    let log = attempt_on_cypress(&scratch, atomic);
    says(&log, &["status -11", "Cannot select", "a global atomic's result"]);
    assert_eq!(attempt_on_cypress(&scratch, atomic), log);
}
