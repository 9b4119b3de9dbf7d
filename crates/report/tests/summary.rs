//! The summary of results that are made up to show one thing each.

use ergscope_report::{Style, summary};
use ergscope_results::{Ending, Mode, Program, Results, Run, Value};

const TIMED: &[(&str, f64)] = &[
    ("time.seconds", 0.00125),
    ("cpu.instructions", 8e6),
    ("cpu.cycles", 5e6),
    ("cpu.slots.used", 9e6),
    ("cpu.slots.wrong_path", 9e6),
    ("cpu.slots.recovery", 3e6),
    ("cpu.slots.icache", 3e6),
    ("cpu.slots.memory", 4.5e6),
    ("cpu.slots.iq", 1.5e6),
    ("cpu.branch.total", 1e6),
    ("cpu.branch.mispredicts", 1e5),
    ("mem.l1d.accesses", 2e6),
    ("mem.l1d.misses", 5e4),
    ("mem.l1d.core0.accesses", 2e6),
    ("mem.l1d.core0.misses", 5e4),
];

/// Results of `gzip -9`. A later statistic replaces an earlier one of its name.
fn results(stats: &[&[(&str, f64)]]) -> Results {
    let run = Run {
        machine: "zen3".into(),
        programs: vec![Program { command: vec!["gzip".into(), "-9".into()], cores: vec![] }],
        ending: Ending::Exited { status: 0 },
        ..Run::default()
    };
    Results {
        run,
        stats: stats.concat().iter().map(|&(name, value)| (name.into(), Value::Real(value))).collect(),
    }
}

/// The plain summary with every run of spaces and line breaks as one space.
fn words(results: &Results) -> String {
    summary(results, Style::Plain).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_summary_gives_time_ipc_slots_misses_and_the_bottleneck() {
    let text = words(&results(&[TIMED]));
    for part in [
        "gzip -9 on zen3",
        "Instructions 8,000,000",
        "1.25 ms 5,000,000 cycles",
        "IPC 1.60 instructions per cycle, with 6 dispatch slots",
        "useful work 30.0% ▚ mispredicts 40.0% ▒ front end 10.0% ▓ memory 15.0% ░ execution 5.0%",
        "Branch predictor 1.00 M 100 k 10.0% 12.50 L1 data cache 2.00 M 50.0 k 2.5% 6.25 Largest",
        "mispredicts, with 40% of the slots. Once in 80 instructions",
    ] {
        assert!(text.contains(part), "{part} is not in: {text}");
    }
}

#[test]
fn the_bottleneck_follows_the_slots() {
    for (cause, verdict) in [
        ("cpu.slots.memory", "2.5% of data accesses missed"),
        ("cpu.slots.lsq", "store queue was full"),
        ("cpu.slots.unheard_of", "See cpu.slots.unheard_of"),
        ("cpu.slots.used", "No bottleneck stands out"),
    ] {
        assert!(words(&results(&[TIMED, &[(cause, 1e9)]])).contains(verdict), "{cause}");
    }
}

#[test]
fn functional_mode_shows_counts_and_no_time() {
    let mut results = results(&[&[("cpu.instructions", 1234.0)]]);
    results.run.mode = Mode::Functional;
    let text = words(&results);
    assert!(
        text.contains("Instructions 1,234") && !text.contains("IPC") && !text.contains("slots"),
        "{text}"
    );
}

#[test]
fn few_busy_cores_get_a_row_each_and_many_get_two() {
    let with_cores = |count: usize| {
        let names: Vec<String> = (0..count).map(|core| format!("cpu.core{core}.instructions")).collect();
        let stats: Vec<_> =
            names.iter().zip(1..).map(|(name, count)| (name.as_str(), f64::from(count))).collect();
        words(&results(&[TIMED, &stats]))
    };
    assert_eq!([1, 3, 64].map(|count| with_cores(count).matches("Core ").count()), [0, 3, 2]);
    assert!(with_cores(64).contains("Core 63, the most of 64 busy"));
}

#[test]
fn guest_text_brings_no_control_codes_and_no_long_lines() {
    let noisy = "\x1b[2J\x07\r\u{9b}31m \u{202e}".repeat(30);
    let mut results = results(&[TIMED, &[("mix.program0.ipc", 1.0)]]);
    results.run.machine = noisy.clone();
    results.run.settings = vec![noisy.clone()];
    results.run.ending = Ending::Killed { signal: 11, description: noisy.clone() };
    for count in [1, 40] {
        results.run.programs = vec![Program { command: vec![noisy.clone()], cores: vec![] }; count];
        for line in summary(&results, Style::Plain).split('\n') {
            assert!(line.chars().count() <= 80 && !line.contains(char::is_control), "{line:?}");
        }
    }
}

#[test]
fn senseless_statistics_still_give_a_summary() {
    for value in [0.0, -1.0, 1e308] {
        let stats: Vec<_> = TIMED.iter().map(|&(name, _)| (name, value)).collect();
        assert!(words(&results(&[&stats])).contains("Instructions"));
    }
}
