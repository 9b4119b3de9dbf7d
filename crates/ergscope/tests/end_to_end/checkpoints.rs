//! Checkpoints: a restored run goes on as if it had never stopped.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::profile::{built, cells, table};
use crate::support::{ERGSCOPE, MODES, Scratch, text};

/// What stateful.c prints on Linux.
const REPORT: &str = "registers 1235\npiped 70000\nzombie 7\nstopped 8\nwaiter 6\nwriter 70\nspinner 9\nthread 1\n\
                      signalfd 12\npending 12\nepoll 77\ntimer 1\nalarm 1\nfile 22\nmapping 23\nlock 11\n\
                      message 65285\npassed 41\nzeros 0\ntext 1\nentries 1\nearly 31\nlate 32\nsegment 33\n";

fn in_tests(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

fn stateful() -> Scratch {
    let scratch = Scratch::new();
    let mut gcc = scratch.command("gcc");
    gcc.args(["-O1", "-static", "-nostdlib", "-fno-stack-protector", "-o", "stateful"]);
    assert!(gcc.arg(in_tests("end_to_end/stateful.c")).status().unwrap().success());
    scratch
}

/// Runs a line in which `erg` is the simulator, and gives what it printed and what it complained of.
fn shell(scratch: &Scratch, line: &str) -> (String, String) {
    let output =
        scratch.command("sh").args(["-c", &format!("erg() {{ \"$0\" \"$@\"; }}; {line}"), ERGSCOPE]).output();
    let output = output.unwrap();
    (text(&output.stdout), text(&output.stderr))
}

/// Saves `command` to the file `saved`, half-way through its instructions.
fn save_half_way(scratch: &Scratch, before: &str, command: &str) -> String {
    shell(scratch, &format!("{before} erg run --mode functional --force -o whole {command}"));
    let half = ergscope_results::Results::read(&scratch.path("whole")).unwrap().stats.get("cpu.instructions");
    let (printed, errors) = shell(
        scratch,
        &format!("{before} erg checkpoint --at {} -o saved {command}", half.unwrap() as u64 / 2),
    );
    assert!(errors.contains("Saved saved"), "{errors}");
    printed
}

const RESTORE: &str = "erg run --mode functional --force -o restored --restore saved";
/// Copies its input line by line, slowly.
const COPY: &str = "while read line; do echo $line; done";

#[test]
fn a_restored_run_gives_the_statistics_of_one_that_skips_as_far() {
    let scratch = stateful();
    assert_eq!(text(&scratch.command("./stateful").output().unwrap().stdout), REPORT);
    for (at, machine) in
        [(400, "--set cpu.cores=2"), (60_000, "--set cpu.cores=1"), (200_000, "--set cpu.cores=4")]
    {
        let before = scratch.prints(&format!("checkpoint {machine} --at {at} --out saved -- ./stateful"));
        for mode in MODES {
            let restored = scratch.run(&format!("{machine} {mode} --restore saved"), &[]);
            let skipped = scratch.run(&format!("{machine} {mode} --skip {at}"), &["./stateful"]);
            assert_eq!(before.clone() + &restored.printed(), REPORT, "{at}: {}", restored.errors());
            assert_eq!(restored.results.stats, skipped.results.stats, "{at} {mode}");
            assert_eq!(restored.results.run.programs, skipped.results.run.programs);
        }
    }
}

#[test]
fn a_checkpoint_goes_on_with_fewer_or_more_cores_and_can_be_saved_again() {
    let scratch = stateful();
    scratch.prints("checkpoint --set cpu.cores=2 --at 30k --out first -- ./stateful");
    scratch.prints("checkpoint --at 30k --out second --restore first");
    for options in ["--set cpu.cores=1 --set cpu.frequency_mhz=800", "--set cpu.threads=2 --mode sampled"] {
        for saved in ["first", "second"] {
            let run = scratch.run(&format!("{options} --restore {saved}"), &[]);
            assert_eq!(
                (run.printed(), run.output.status.code()),
                (REPORT.into(), Some(3)),
                "{}",
                run.errors()
            );
        }
    }
    scratch.refuses("run --set os.max_threads=2 --restore first", &["first", "os.max_threads"]);
}

#[test]
fn a_32_bit_program_goes_on_from_a_packed_checkpoint() {
    let scratch = Scratch::new();
    let mut gcc = scratch.command("gcc");
    gcc.args(["-m32", "-w", "-O1", "-pthread", "-o", "guest32"]).arg(in_tests("end_to_end/guest.c"));
    assert!(gcc.status().unwrap().success());
    let native = text(&scratch.command("./guest32").arg("threads").output().unwrap().stdout);
    let before = save_half_way(&scratch, "", "-- ./guest32 threads");
    assert_eq!(before + &shell(&scratch, &format!("erg pack saved >&2; {RESTORE}")).0, native);
}

#[test]
fn the_region_of_interest_and_the_names_of_functions_carry_over() {
    let scratch = built("gcc", "marked.c");
    for region in ["--roi", "--roi-function spin"] {
        scratch.prints(&format!("checkpoint {region} --out saved -- ./program"));
        let restored = scratch.run(&format!("{region} --restore saved"), &[]);
        let direct = scratch.run(region, &["./program"]);
        assert_eq!(restored.stat("cpu.instructions"), direct.stat("cpu.instructions"));
        let spin = |run| cells(&table(run, "functions.csv"), &["spin"], ["instructions.self"]);
        assert_eq!(spin(&restored), spin(&direct));
    }
    scratch
        .refuses("checkpoint --roi --out never -- ./guest sum 9", &["never called", "never was not written"]);
}

#[test]
fn standard_input_goes_on_where_it_was_and_must_be_the_same() {
    let scratch = Scratch::new();
    let (input, command) = (scratch.read("input.txt"), format!("-- sh -c '{COPY}'"));
    let before = save_half_way(&scratch, "cat input.txt |", &command);
    assert_eq!(before + &shell(&scratch, &format!("cat input.txt | {RESTORE}")).0, input);
    assert!(shell(&scratch, &format!("tac input.txt | {RESTORE}")).1.contains("bytes from a pipe"));

    let before = save_half_way(&scratch, "", &format!("--stdin input.txt {command}"));
    assert_eq!(before.clone() + &shell(&scratch, RESTORE).0, input);
    scratch.write("copy.txt", &input);
    scratch.write("input.txt", input.replace("of 399", "of 398"));
    scratch.refuses("run --restore saved", &["saved: ", "input.txt has changed"]);
    assert_eq!(before + &shell(&scratch, &format!("{RESTORE} --stdin copy.txt")).0, input);
}

#[test]
fn files_that_the_guest_wrote_are_put_back_for_each_of_many_runs() {
    let scratch = Scratch::new();
    let script = format!(
        "mkdir -p made; echo early >made/note; {COPY} <input.txt >output.txt; cat made/note; rm -r made"
    );
    save_half_way(&scratch, "", &format!("-- sh -c '{script}'"));
    let input = scratch.read("input.txt");
    for _ in 0..2 {
        assert_eq!(shell(&scratch, RESTORE).0, "early\n");
        assert_eq!(scratch.read("output.txt"), input);
    }
    let start = |_| {
        scratch
            .ergscope("run --mode functional --restore saved")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
    };
    for mut run in [(); 3].map(start).map(Result::unwrap) {
        assert_ne!(run.wait().unwrap().code(), Some(125));
    }
    assert_eq!(scratch.read("output.txt"), input);

    let (kept, errors) =
        shell(&scratch, &format!("echo mine >output.txt; {RESTORE} >/dev/null; cat output.txt.~*~"));
    assert!(
        kept == "mine\n" && errors.contains("output.txt, which the guest had written, has changed"),
        "{errors}"
    );

    let moved =
        shell(&scratch, &format!("mkdir moved; mv input.txt moved; {RESTORE}; {RESTORE} --cwd moved"));
    assert!(moved.0 == "early\n" && moved.1.contains("input.txt, which cannot be read"), "{moved:?}");
    assert_eq!(scratch.read("moved/output.txt"), input);
}

#[test]
fn what_cannot_be_saved_or_restored_is_named() {
    let scratch = Scratch::new();
    scratch.refuses(
        "checkpoint --at 1G --out saved -- ./guest sum 9",
        &["saved was not written", "exited with status 0"],
    );
    scratch
        .refuses("checkpoint --at 9 --out missing/saved -- ./guest spin", &["missing/saved", "cannot write"]);
    let (_, errors) = shell(&scratch, "echo | erg checkpoint --at 9 -o saved -- ./guest spin /dev/fd/5 5<&0");
    assert!(errors.contains("whose other end is the host's") && !scratch.path("saved").exists(), "{errors}");
    for (call, name) in [
        ("semget(0, 1, 0600)", "System V semaphore set"),
        ("msgget(0, 0600)", "System V message queue"),
        ("inotify_init()", "inotify"),
        ("posix_openpt(2)", "pseudo-terminal"),
    ] {
        scratch.write(
            "holder.c",
            format!("int {}(); int main() {{ {call}; for (;;); }}", call.split('(').next().unwrap()),
        );
        let (_, errors) =
            shell(&scratch, "gcc -std=c99 holder.c -o holder; erg checkpoint --at 500k -o saved -- ./holder");
        assert!(errors.contains(name) && !scratch.path("saved").exists(), "{errors}");
    }
    scratch.write("gpu.c", "int clGetPlatformIDs(int, void *, int *);\nint main() { int n; for (;;) clGetPlatformIDs(0, 0, &n); }");
    let (_, errors) =
        shell(&scratch, "gcc gpu.c -lOpenCL -o gpu; erg checkpoint --at 500k -o saved -- ./gpu");
    assert!(errors.contains("a GPU context cannot be saved"), "{errors}");

    scratch.prints("checkpoint --at 999 --out saved -- ./guest sum 9");
    let whole = fs::read(scratch.path("saved")).unwrap();
    let changed = |place: usize| [&whole[..place], &[whole[place] ^ 2], &whole[place + 1..]].concat();
    for (bytes, why) in [
        (whole[..whole.len() / 2].to_vec(), "cut short"),
        (changed(100), "damaged"),
        (changed(8), "format 3"),
        (b"#!/bin/sh\n".to_vec(), "not a checkpoint"),
    ] {
        scratch.write("bad", bytes);
        scratch.refuses("run --restore bad", &["bad: ", why]);
    }
}

#[test]
fn a_checkpoint_of_format_1_opens() {
    let scratch = Scratch::new();
    fs::copy(in_tests("fixtures/format-1.checkpoint"), scratch.path("saved")).unwrap();
    // The program in it has no named socket or segment.
    let report = REPORT.split_once("early").unwrap().0;
    for mode in MODES {
        let run = scratch.run(&format!("{mode} --restore saved"), &[]);
        assert_eq!((run.printed(), run.output.status.code()), (report.into(), Some(3)), "{}", run.errors());
    }
}

#[test]
fn a_results_folder_of_format_1_opens() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(in_tests("fixtures/format-1-results"), scratch.path("old")).unwrap();
    assert!(scratch.prints("report old").contains("stateful on zen3 with cpu.cores=1"));
    scratch.prints("plot old slots --out slots.svg");
    let again = scratch.run("--machine old/machine.toml", &["./guest", "sum", "9"]);
    assert!(scratch.prints(&format!("diff old {}", again.folder.display())).contains("cpu.instructions"));
}
