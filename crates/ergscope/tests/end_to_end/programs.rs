//! Real programs give their native output, and give it again.

use crate::support::{MODES, Scratch, make_executable};

#[test]
fn everyday_programs_match_the_host_in_both_modes() {
    let scratch = Scratch::new();
    let commands: [&[&str]; 5] = [
        &["sha256sum", "input.txt"],
        &["gzip", "-9nc", "input.txt"],
        &["grep", "-cE", "9.*[47]$", "input.txt"],
        &["sh", "-c", "echo bye; exit 7"],
        &["sh", "-c", "sort -r input.txt | head -3; (exit 4); echo $?"],
    ];
    for mode in MODES {
        for command in commands {
            scratch.like_host(mode, command);
        }
    }
}

#[test]
fn a_script_runs_through_its_interpreter() {
    let scratch = Scratch::new();
    scratch.write("script", "#!/bin/sh\necho \"$1 and $2\"\n");
    make_executable(&scratch.path("script"));
    assert_eq!(scratch.run(MODES[0], &["./script", "a b", "--force"]).printed(), "a b and --force\n");
}

#[test]
fn threads_run_on_every_preset_and_may_outnumber_cores() {
    let scratch = Scratch::new();
    for preset in ergscope_machine::presets() {
        let run = scratch.like_host(&format!("--machine {}", preset.name), &["./guest", "threads"]);
        assert_eq!(run.results.run.warnings, [""; 0]);
        assert!((0.05..6.0).contains(&run.stat("cpu.ipc")), "{}", preset.name);
    }
    for machine in ["--set cpu.cores=1", "--set cpu.cores=1 --set cpu.threads=2", "--set mem.l3=none"] {
        scratch.like_host(machine, &["./guest", "threads"]);
    }
}

#[test]
fn a_guest_may_ask_for_8_gib_and_pays_for_what_it_touches() {
    let scratch = Scratch::new();
    for mode in MODES {
        let run = scratch.run(mode, &["./guest", "spread", "8"]);
        assert_eq!((run.printed().as_str(), run.results.run.warnings.len()), ("2048\n", 0));
        assert!(run.stat("os.peak_memory") < 16e6);
    }
}

#[test]
fn a_thousand_threads_spread_over_256_cores() {
    let run =
        Scratch::new().like_host("--mode functional --set cpu.cores=256", &["./guest", "gather", "1000"]);
    assert!((0..256).all(|core| run.stat(&format!("cpu.core{core}.instructions")) > 0.0));
}

#[test]
fn a_run_with_threads_clocks_and_random_bytes_repeats_exactly() {
    let scratch = Scratch::new();
    for mode in MODES {
        let [first, second] = [(); 2].map(|()| scratch.run(mode, &["./guest", "chance"]));
        assert!(first.output.status.success(), "{}", first.errors());
        assert_eq!(first.printed(), second.printed());
        assert!(first.results.stats == second.results.stats);
    }
    let printed = |options| scratch.run(options, &["./guest", "chance"]).printed();
    assert_ne!(printed("--mode functional"), printed("--mode functional --set os.seed=2"));
}

#[test]
fn a_crash_names_its_address_and_function_and_leaves_results() {
    let scratch = Scratch::new();
    for mode in MODES {
        let run = scratch.run(mode, &["./guest", "crash"]);
        assert_eq!(run.output.status.code(), Some(139));
        assert!(
            run.errors().contains("read_wild_pointer") && run.errors().contains("0x8"),
            "{}",
            run.errors()
        );
        assert!(run.stat("cpu.instructions") > 0.0);
    }
}

#[test]
fn a_deadlock_is_reported_and_leaves_results() {
    let scratch = Scratch::new();
    for mode in MODES {
        let run = scratch.run(mode, &["./guest", "deadlock"]);
        assert_eq!(run.output.status.code(), Some(125));
        assert!(run.errors().contains("futex"), "{}", run.errors());
    }
}
