//! Who ran when: threads, phases, entry points and kernels, in the trace format that Perfetto opens.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::json;

/// Each group keeps its first spans, up to this many.
const MOST_SPANS: usize = 50_000;
/// A thread that is back on its cpu within this many seconds has not left.
const SAME_INSTANT: f64 = 1e-12;
/// The same in a sampled run, whose cpus wait for one another at the end of a window.
const SAME_SAMPLED_INSTANT: f64 = 2e-6;

/// A group of rows. Perfetto shows it as a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Group {
    Cpus = 1,
    Phases,
    Entries,
    Kernels,
}

struct Span {
    row: usize,
    name: String,
    seconds: Range<f64>,
}

#[derive(Default)]
pub(crate) struct Timeline {
    groups: BTreeMap<Group, Vec<Span>>,
    /// For each cpu, its latest span.
    latest: BTreeMap<usize, usize>,
    /// For each row of kernels, when its latest ended.
    kernel_rows: Vec<f64>,
    is_sampled: bool,
}

impl Timeline {
    pub(crate) fn add(&mut self, group: Group, row: usize, name: &str, seconds: Range<f64>) {
        let spans = self.groups.entry(group).or_default();
        if spans.len() < MOST_SPANS {
            spans.push(Span { row, name: name.into(), seconds });
        }
    }

    pub(crate) fn allow_for_sampling(&mut self) {
        self.is_sampled = true;
    }

    /// Adds a stretch in which a thread ran, or lengthens its last.
    pub(crate) fn add_run(&mut self, cpu: usize, thread: &str, seconds: Range<f64>) {
        let instant = if self.is_sampled { SAME_SAMPLED_INSTANT } else { SAME_INSTANT };
        let spans = self.groups.entry(Group::Cpus).or_default();
        match self.latest.get(&cpu).and_then(|&latest| spans.get_mut(latest)) {
            Some(span) if span.name == thread && seconds.start - span.seconds.end < instant => {
                span.seconds.end = seconds.end
            }
            _ => {
                self.latest.insert(cpu, spans.len());
                self.add(Group::Cpus, cpu, thread, seconds);
            }
        }
    }

    /// Kernels that overlap get rows of their own.
    pub(crate) fn add_kernel(&mut self, name: &str, seconds: Range<f64>) {
        let rows = &mut self.kernel_rows;
        let row = rows.iter().position(|&end| end <= seconds.start).unwrap_or(rows.len());
        rows.resize(rows.len().max(row + 1), 0.0);
        rows[row] = seconds.end;
        self.add(Group::Kernels, row, name, seconds);
    }

    pub(crate) fn to_json(&self) -> String {
        // Times are rounded before a duration is taken, or neighbours would seem to overlap.
        let nanos = |seconds: f64| (seconds * 1e9).round();
        let mut events = Vec::new();
        for (&group, spans) in &self.groups {
            let (title, row_title) = match group {
                Group::Cpus => ("Threads on cpus", "cpu"),
                Group::Phases => ("Phases and regions", "row"),
                Group::Entries => ("Entry points", "thread"),
                Group::Kernels => ("GPU kernels", "row"),
            };
            let cut =
                if spans.len() == MOST_SPANS { format!(" (the first {MOST_SPANS})") } else { String::new() };
            let pid = group as u32;
            events.push(json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": format!("{title}{cut}")}}).to_string());
            // Perfetto takes a thread's number to be unique, and zero to be the idle task.
            let tid = |row: usize| (pid as usize) << 24 | row;
            for row in spans.iter().map(|span| span.row).collect::<BTreeSet<_>>() {
                let name = json!({"name": format!("{row_title} {row}")});
                events.push(
                    json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid(row), "args": name})
                        .to_string(),
                );
            }
            for Span { row, name, seconds } in spans {
                let (start, end, name, tid) =
                    (nanos(seconds.start), nanos(seconds.end), json!(name), tid(*row));
                let (ts, dur) = (start / 1e3, (end - start) / 1e3);
                events.push(format!(
                    r#"{{"ph":"X","name":{name},"pid":{pid},"tid":{tid},"ts":{ts},"dur":{dur}}}"#
                ));
            }
        }
        format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}
