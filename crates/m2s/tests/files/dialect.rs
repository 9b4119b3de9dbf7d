//! Files as editors and Windows save them, and files that are broken.

use ergscope_engine::Random;

use crate::Desk;
use crate::samples::{COMMANDS, DRAM, FILES, MACHINE, MEMORY, NETWORK, ROUTES, X86};

/// Changes a file's text. `#` starts a comment in both INI and TOML.
type Habit = fn(&str) -> String;

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

const HABITS: [Habit; 7] = [
    |text| format!("\u{feff}{text}"),
    |text| text.replace('\n', "\r\n"),
    |text| text.trim_end().into(),
    |text| each_line(text, |line| format!(" \t{line}  \n")),
    |text| text.replace(" = ", "="),
    |text| each_line(text, |line| format!("{line} # a note, with = and [é]")),
    |text| {
        let upper = |(key, value): (&str, &str)| {
            format!("{} = {value}", key.replace("latency", "LATENCY").replace("Latency", "LATENCY"))
        };
        each_line(text, |line| line.split_once(" = ").map_or(line.into(), upper))
    },
];

#[test]
fn both_readers_find_one_machine_however_its_files_are_saved() {
    let mut desk = Desk::with(&FILES);
    let clean = desk.machine(MACHINE);
    let toml = desk.read("machine.toml");
    for habit in HABITS {
        FILES.iter().for_each(|(name, text)| desk.write(name, habit(text)));
        desk.write("saved.toml", habit(&toml));
        assert_eq!(desk.machine(MACHINE), clean);
        assert_eq!(desk.load("saved.toml"), clean);
    }
}

#[test]
fn ini_files_may_have_any_case_and_encoding() {
    let mut desk = Desk::with(&FILES);
    let clean = desk.machine(MACHINE);
    fn wide(text: &str) -> impl Iterator<Item = u16> {
        [0xfeff].into_iter().chain(text.encode_utf16())
    }
    let habits: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.to_uppercase().into(),
        |text| text.replace('[', "[  ").replace(']', " ]; a note").replace('\n', "\r").into(),
        |text| each_line(text, |line| format!("{line};a note")).into(),
        |text| [b"; Latin-1: \xe9\n", text.as_bytes()].concat(),
        |text| wide(text).flat_map(u16::to_le_bytes).collect(),
        |text| wide(text).flat_map(u16::to_be_bytes).collect(),
    ];
    for habit in habits {
        FILES.iter().for_each(|(name, text)| desk.write(name, habit(text)));
        assert_eq!(desk.machine(MACHINE), clean);
    }
}

/// Drops a line, or replaces a word by another of the file or by an awkward one.
fn damage(text: &str, random: &mut Random) -> String {
    const AWKWARD: [&str; 14] =
        ["0", "1", "2", "3", "64", "4096", "4g", "0xFFFFFFFFFFFFFFFF", "-1", "", "é", "None", "[", "="];
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut lines: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
    let mut below = |bound: usize| random.below(bound as u64) as usize;
    let line = below(lines.len());
    let word = lines[line].len() - 1 - below(lines[line].len()).min(below(lines[line].len()));
    match below(5) {
        0 => lines[line].clear(),
        1 => lines[line][word] = words[below(words.len())],
        _ => lines[line][word] = AWKWARD[below(AWKWARD.len())],
    }
    lines.iter().map(|line| line.join(" ") + "\n").collect()
}

#[test]
fn damaged_files_are_run_or_refused_and_never_panic() {
    let (mut desk, mut random) = (Desk::with(&FILES), Random::new(9));
    let (scripted, routed) = ([MEMORY, COMMANDS].concat(), [NETWORK, ROUTES].concat());
    let cases = [
        ("x86.ini", X86, MACHINE, 40),
        ("net.ini", &routed, "--net-config @net.ini --net-sim star --net-report @out", 200),
        ("net.ini", NETWORK, MACHINE, 40),
        ("mem.ini", &scripted, &format!("{MACHINE} --mem-report @out"), 150),
        ("dram.ini", DRAM, "--dram-config @dram.ini --dram-sim main --dram-report @out", 150),
    ];
    for (name, text, arguments, count) in cases {
        let mut refused = 0;
        for _ in 0..count {
            desk.write(name, damage(text, &mut random));
            refused += usize::from(desk.run(arguments).is_err());
        }
        assert!((1..count).contains(&refused), "{name}: {refused}");
        desk.write(name, text);
    }
}
