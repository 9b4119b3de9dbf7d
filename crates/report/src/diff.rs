//! What differs between two runs: settings first, then the statistics and functions that moved most.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_results::{Error, Folder, Results, Stats};

use crate::sampling;
use crate::style::{Ink, Style};
use crate::summary::ending_text;
use crate::text::{command_line, cut, grouped, ratio, significant, wrap};

const NAME_WIDTH: usize = 40;
const VALUE_WIDTH: usize = 14;
/// These are shown whether they moved or not.
const HEADLINE: [&str; 8] = [
    "time.seconds",
    "cpu.instructions",
    "cpu.cycles",
    "cpu.ipc",
    "gpu.cycles",
    "energy.total_j",
    "power.average_w",
    "thermal.peak_k",
];
/// A count that moves by this share of the run's instructions is as notable as its relative change alone says.
const NOTABLE_SHARE: f64 = 0.01;

/// Something's name, and its value in each run that has it.
type Change = (String, [Option<f64>; 2]);

/// Compares two runs, in lists of at most `rows`.
pub fn diff(folders: [&Folder; 2], rows: usize, style: Style) -> Result<String, Error> {
    let results = folders.map(Folder::results);
    let stats = results.map(|results| &results.stats);
    let headline = HEADLINE.map(|name| (name.to_string(), stats.map(|stats| stats.get(name))));
    let mut report = Report { style, rows, lines: Vec::new() };
    for (label, folder) in ["A", "B"].into_iter().zip(folders) {
        report.lines.push(format!(
            "{} {}",
            style.paint(Ink::Bold, label),
            cut(&folder.path().to_string_lossy(), 200)
        ));
    }
    report.settings([settings(folders[0])?, settings(folders[1])?]);
    report.table(
        "Overall",
        headline.into_iter().filter(|(_, values)| values != &[None, None]).collect(),
        usize::MAX,
    );
    match moved_statistics(stats) {
        _ if stats[0] == stats[1] => {
            report.lines.extend([String::new(), "Every statistic is the same.".into()])
        }
        moved => report.table("Statistics that moved most", moved, rows),
    }
    let cost =
        if stats.iter().all(|stats| stats.get("cpu.cycles").is_some()) { "cycles" } else { "instructions" };
    report.costs(
        &format!("Functions, by own {cost}"),
        [functions(folders[0], cost)?, functions(folders[1], cost)?],
    );
    report.costs(&format!("Kernels, by {cost}"), results.map(|results| kernels(results, cost)));
    for (label, stats) in ["A", "B"].into_iter().zip(stats) {
        if let Some(notice) = sampling::notice(stats) {
            report.lines.push(String::new());
            report.lines.extend(wrap(&format!("{label}: {notice}"), NAME_WIDTH + 2 * VALUE_WIDTH));
        }
    }
    Ok(report.lines.join("\n") + "\n")
}

/// The machine's settings, and those of the run.
fn settings(folder: &Folder) -> Result<BTreeMap<String, String>, Error> {
    let (run, mut settings) = (&folder.results().run, folder.settings()?);
    for (index, program) in run.programs.iter().enumerate() {
        let name = if run.programs.len() > 1 { format!("(program {index})") } else { "(program)".into() };
        settings.insert(name, command_line(&program.command, 400));
    }
    let facts = [
        ("(mode)", format!("{:?}", run.mode).to_lowercase()),
        ("(skip)", run.skip.to_string()),
        ("(warmup)", run.warmup.to_string()),
        ("(version)", run.version.clone()),
        ("(ending)", ending_text(&run.ending).unwrap_or("success".into())),
    ];
    settings.extend(facts.map(|(name, value)| (name.into(), value)));
    Ok(settings)
}

fn functions(folder: &Folder, cost: &str) -> Result<BTreeMap<String, f64>, Error> {
    let (table, column) = (folder.table("functions.csv")?, format!("{cost}.self"));
    Ok(table.rows().map(|row| (row.text("function").into(), row.number(&column))).collect())
}

fn kernels(results: &Results, cost: &str) -> BTreeMap<String, f64> {
    let kernels = results.run.kernels.iter();
    kernels
        .map(|it| (it.name.clone(), if cost == "cycles" { it.cycles } else { it.instructions } as f64))
        .collect()
}

/// The totals that both runs have, by relative change. A small count weighs less, since 1 to 2 is no news.
fn moved_statistics(stats: [&Stats; 2]) -> Vec<Change> {
    let notable = NOTABLE_SHARE * stats[0].get("cpu.instructions").unwrap_or(0.0);
    let mut moved: Vec<(f64, Change)> = Vec::new();
    for (name, a) in stats[0].under("").filter(|(name, _)| !repeats_others(name) && !HEADLINE.contains(name))
    {
        let Some(b) = stats[1].get(name).filter(|&b| b != a) else { continue };
        let change = (b - a).abs();
        let is_count = a.fract() == 0.0 && b.fract() == 0.0;
        let weight = if is_count { change / (change + notable) } else { 0.5 };
        moved.push((weight * change / a.abs().max(b.abs()), (name.into(), [Some(a), Some(b)])));
    }
    moved.sort_by(|a, b| b.0.total_cmp(&a.0));
    moved.into_iter().map(|(_, change)| change).collect()
}

/// Whether a statistic is of one core, bank, link or block, or is the power model's copy of a count.
fn repeats_others(name: &str) -> bool {
    const UNITS: [&str; 7] = ["core", "thread", "unit", "group", "bank", "channel", "rank"];
    let is_numbered = |part: &str| {
        let stem = part.trim_end_matches(|c: char| c.is_ascii_digit());
        stem.len() < part.len() && UNITS.contains(&stem)
    };
    let parts: Vec<&str> = name.trim_start_matches("gpu.").split('.').collect();
    parts.iter().any(|part| is_numbered(part))
        || matches!(parts[..], ["noc" | "thermal", _, _, _, ..] | ["activity", ..])
}

struct Report {
    style: Style,
    rows: usize,
    lines: Vec<String>,
}

impl Report {
    fn heading(&mut self, title: &str, last: &str) {
        let heading = format!("{title:<NAME_WIDTH$}{:>VALUE_WIDTH$}{:>VALUE_WIDTH$}{last:>10}", "A", "B");
        self.lines.extend([String::new(), self.style.paint(Ink::Faint, heading.trim_end())]);
    }

    /// Settings are never cut, and all are listed: the difference may lie in any of them.
    fn settings(&mut self, settings: [BTreeMap<String, String>; 2]) {
        let names: BTreeSet<&String> = settings.iter().flat_map(BTreeMap::keys).collect();
        let differing: Vec<_> =
            names.into_iter().filter(|&name| settings[0].get(name) != settings[1].get(name)).collect();
        if differing.is_empty() {
            return self.lines.extend([String::new(), "The settings are the same.".into()]);
        }
        self.heading("Settings that differ", "");
        for name in differing {
            let [a, b] =
                settings.each_ref().map(|settings| cut(settings.get(name).map_or("-", String::as_str), 400));
            let (name, width) = (cut(name, 400), VALUE_WIDTH - 2);
            self.lines.push(format!("{name:<NAME_WIDTH$}  {a:>width$}  {b:>width$}"));
        }
    }

    /// Lists the largest absolute changes. Whatever one run lacks cost it nothing.
    fn costs(&mut self, title: &str, costs: [BTreeMap<String, f64>; 2]) {
        if costs.iter().any(BTreeMap::is_empty) {
            return;
        }
        let names: BTreeSet<&String> = costs.iter().flat_map(BTreeMap::keys).collect();
        let change = |name: &String| (name.clone(), costs.each_ref().map(|costs| costs.get(name).copied()));
        let size = |(_, [a, b]): &Change| (b.unwrap_or(0.0) - a.unwrap_or(0.0)).abs();
        let mut changes: Vec<Change> =
            names.into_iter().map(change).filter(|change| size(change) > 0.0).collect();
        changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
        self.table(title, changes, self.rows);
    }

    fn table(&mut self, title: &str, changes: Vec<Change>, rows: usize) {
        if !changes.is_empty() {
            self.heading(title, "change");
        }
        for (name, values) in changes.into_iter().take(rows) {
            let [a, b] = values.map(|value| value.map_or("-".into(), shown));
            let change = self.style.paint(Ink::Bold, &format!("{:>10}", relative(values)));
            let name = cut(&name, NAME_WIDTH);
            self.lines.push(
                format!("{name:<NAME_WIDTH$}{a:>VALUE_WIDTH$}{b:>VALUE_WIDTH$}{change}").trim_end().into(),
            );
        }
    }
}

fn shown(value: f64) -> String {
    match value.abs() {
        size if size >= 1e10 || (size > 0.0 && size < 1e-4) => format!("{value:.3e}"),
        _ if value >= 0.0 && (value.fract() == 0.0 || value >= 1e4) => grouped(value.round()),
        _ => significant(value, 5),
    }
}

fn relative(values: [Option<f64>; 2]) -> String {
    match values {
        [Some(a), Some(b)] if a == b => "same".into(),
        [Some(0.0), Some(_)] => "from 0".into(),
        [Some(a), Some(b)] if ratio(b, a) >= 10.0 => format!("×{}", shown((b / a).round())),
        [Some(a), Some(b)] => format!("{:+.1}%", 100.0 * (b - a) / a.abs()),
        [Some(_), None] => "only A".into(),
        [None, _] => "only B".into(),
    }
}
