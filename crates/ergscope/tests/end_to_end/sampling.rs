//! Sampled mode, against detailed mode.

use crate::support::Scratch;

#[test]
fn a_short_run_is_timed_whole_and_not_marked() {
    let scratch = Scratch::new();
    let [detailed, sampled] =
        ["detailed", "sampled"].map(|mode| scratch.run(&format!("--mode {mode}"), &["./guest", "threads"]));
    for name in ["cpu.instructions", "cpu.cycles", "time.seconds", "energy.total_j"] {
        assert_eq!(sampled.stat(name), detailed.stat(name), "{name}");
    }
    assert_eq!(sampled.stat("sampling.cpi_error"), 0.0);
    assert!(!sampled.errors().contains('≈'), "{}", sampled.errors());
}

#[cfg(feature = "slow-tests")]
mod long {
    use crate::profile::{built, cells, table};
    use crate::support::Run;

    #[track_caller]
    fn assert_near(name: &str, got: f64, wanted: f64, share: f64) {
        assert!((got - wanted).abs() <= share * wanted, "{name}: {got} is not within {share} of {wanted}");
    }

    #[track_caller]
    fn assert_adds_up(run: &Run) {
        assert!(run.stat("sampling.skipped_instructions") > 0.3 * run.stat("cpu.instructions"));
        let slots: f64 = run.results.stats.under("cpu.slots.").map(|(_, slots)| slots).sum();
        assert_eq!(slots, 6.0 * run.stat("cpu.cycles"));
        for level in ["l1i", "l1d", "l2", "l3", "dtlb"] {
            let [hits, misses, all] =
                ["hits", "misses", "accesses"].map(|name| run.stat(&format!("mem.{level}.{name}")));
            assert_eq!(hits + misses, all, "{level}");
        }
        let parts: f64 = run.results.stats.under("energy.parts.").map(|(_, joules)| joules).sum();
        assert_near("parts", parts, run.stat("energy.total_j"), 1e-9);
        for name in ["cpu.instructions", "cpu.cycles", "mem.l1d.misses"] {
            assert_eq!(run.intervals(name).iter().sum::<f64>(), run.stat(name), "{name}");
        }
        let functions = table(run, "functions.csv");
        for (column, name) in [("instructions.self", "cpu.instructions"), ("cycles.self", "cpu.cycles")] {
            assert_near(column, functions.rows().map(|row| row.number(column)).sum(), run.stat(name), 1e-4);
        }
    }

    #[test]
    fn phases_sleeps_functions_and_entry_points_are_estimated_and_a_run_repeats() {
        let scratch = built("gcc", "long.c");
        // Rounds are alike, but for the first.
        let [one, detailed] = ["1", "4"].map(|rounds| scratch.run("--roi", &["./program", "phases", rounds]));
        let [sampled, again] = [(); 2].map(|()| {
            scratch.like_host("--mode sampled --roi --interval 300000", &["./program", "phases", "40"])
        });
        assert!(sampled.results.stats == again.results.stats);
        assert_adds_up(&sampled);
        for name in ["cpu.cycles", "time.seconds", "energy.total_j"] {
            assert_near(
                name,
                sampled.stat(name),
                one.stat(name) + 13.0 * (detailed.stat(name) - one.stat(name)),
                0.04,
            );
        }
        assert!((0.0001..0.1).contains(&sampled.stat("sampling.cpi_error")));
        assert!(sampled.errors().contains("95%"), "{}", sampled.errors());
        for function in ["first_half", "second_half", "phases"] {
            let [[got], [wanted]] = [&sampled, &detailed]
                .map(|run| cells(&table(run, "functions.csv"), &[function], ["instructions.total"]));
            assert_near(function, got, 10.0 * wanted, 0.1);
        }
        let [got, wanted] = [&sampled, &detailed].map(|run| {
            cells(
                &table(run, "entries.csv"),
                &["(whole run)", "all", "first"],
                ["calls", "instructions.total", "cycles.total"],
            )
        });
        assert_eq!([got[0], got[1]], [10.0 * wanted[0], 10.0 * wanted[1]]);
        assert_near("entry", got[2], 10.0 * wanted[2], 0.05);
    }

    #[test]
    fn spinning_is_not_taken_for_work() {
        let scratch = built("gcc", "long.c");
        let [short, long] =
            ["3", "6"].map(|rounds| scratch.run("", &["./program", "spin", rounds]).stat("time.seconds"));
        let sampled = scratch.like_host("--mode sampled", &["./program", "spin", "30"]);
        assert_adds_up(&sampled);
        assert_near("time", sampled.stat("time.seconds"), short + 9.0 * (long - short), 0.03);
    }

    #[test]
    fn throttling_freezes_skipped_time_too_and_the_limit_is_exact() {
        let scratch = crate::support::Scratch::new();
        let options = "--skip 1M --max-instructions 20M --set thermal.throttle_k=322";
        let [detailed, sampled] = ["detailed", "sampled"]
            .map(|mode| scratch.run(&format!("{options} --mode {mode}"), &["./guest", "sum", "100000000"]));
        assert_eq!(sampled.stat("cpu.instructions"), 20e6);
        assert_adds_up(&sampled);
        assert!(detailed.stat("cpu.frozen_cycles") > 0.1 * detailed.stat("cpu.cycles"));
        for name in ["cpu.frozen_cycles", "time.seconds", "energy.total_j"] {
            assert_near(name, sampled.stat(name), detailed.stat(name), 0.05);
        }
        assert!(sampled.stat("thermal.peak_k") < 322.5);
    }
}
