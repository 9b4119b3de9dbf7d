//! Each option of `run` has its effect.

use std::fs;

use ergscope_results::{Ending, Results};

use crate::support::{MODES, Scratch, text};

const SUM: &[&str] = &["./guest", "sum", "20000"];

#[test]
fn skip_and_warmup_are_not_counted_and_the_limit_is_exact() {
    let scratch = Scratch::new();
    for mode in MODES {
        let whole = scratch.run(mode, SUM).stat("cpu.instructions");
        let rest = scratch.like_host(&format!("{mode} --skip 30k --warmup 2e4"), SUM);
        assert_eq!(rest.stat("cpu.instructions"), whole - 50_000.0, "{mode}");
        let part = scratch.run(&format!("{mode} --skip 30k --warmup 2e4 --max-instructions 12345"), SUM);
        assert_eq!(part.stat("cpu.instructions"), 12345.0, "{mode}");
        assert_eq!((part.output.status.code(), part.results.run.ending), (Some(0), Ending::InstructionLimit));
    }
}

#[test]
fn skipping_past_the_end_says_so() {
    let run = Scratch::new().like_host("--skip 1G", SUM);
    assert_eq!(run.stat("cpu.instructions"), 0.0);
    assert!(run.errors().contains("ended before"), "{}", run.errors());
}

#[test]
fn the_guest_gets_few_variables_unless_asked() {
    let scratch = Scratch::new();
    let variables = |options: &str| {
        let mut command = scratch.ergscope(&format!("run --mode functional {options} -- env"));
        text(&command.env("PRIVATE", "1").output().unwrap().stdout)
    };
    assert_eq!(variables("--env A=b=c --env LANG=POSIX"), "A=b=c\nLANG=POSIX\nPATH=/usr/bin:/bin\n");
    assert!(variables("--inherit-env").contains("PRIVATE=1\n"));
}

#[test]
fn cwd_and_stdin_reach_the_guest() {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("sub")).unwrap();
    scratch.write("sub/inner.txt", "inner\n");
    let run = scratch.run("--mode functional --cwd sub --stdin input.txt", &["cat", "inner.txt", "-"]);
    assert_eq!(run.printed(), format!("inner\n{}", scratch.read("input.txt")));
}

#[test]
fn each_run_gets_a_new_folder_by_default() {
    let scratch = Scratch::new();
    for folder in ["ergscope-out/guest-1", "ergscope-out/guest-2"] {
        let output = scratch.ergscope("run --mode functional ./guest sum 1").output().unwrap();
        assert!(text(&output.stderr).contains(folder));
        assert_eq!(
            Results::read(&scratch.path(folder)).unwrap().run.programs[0].command,
            ["./guest", "sum", "1"]
        );
    }
}

#[test]
fn the_machine_file_of_a_run_gives_the_same_run() {
    let scratch = Scratch::new();
    let first = scratch.run("--machine big-little --set cpu.rob_entries=24 --set mem.l2.size=256KiB", SUM);
    let second = scratch.run("--machine out0/machine.toml", SUM);
    assert!(first.results.stats == second.results.stats);
    assert_ne!(first.stat("cpu.cycles"), scratch.run("--machine big-little", SUM).stat("cpu.cycles"));
}
