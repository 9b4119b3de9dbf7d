//! Timelines with a few hundred points, however short or long the run.
//!
//! A stretch lasts a fixed share of the time so far or, while a kernel is in flight, of the kernels' time so
//! far. So a kernel of microseconds has as many points as the milliseconds around it. Old stretches are joined.

use ergscope_engine::{Layout, Reader, Snapshot, Time};

use super::Moment;

/// The stretches that each of the two clocks is divided into.
const STRETCHES: u64 = 128;
/// With this many stretches, neighbours are joined until fewer than three times [`STRETCHES`] are left.
const MAX_STRETCHES: usize = 4 * STRETCHES as usize;
/// A snapshot costs host time for each statistic, so the shortest stretch grows with their number.
const FEMTOSECONDS_PER_STATISTIC: u64 = 250_000;
/// A GPU costs more host time than a core for the same simulated time, so its stretches may be so much shorter.
const GPU_DIVISOR: u64 = 20;
/// So many starts and ends of kernels also end a stretch.
const MAX_EDGES: u32 = 1000;
const MAX_LEVELS: usize = 300;
const MSHRS: &str = "mean_mshr_occupancy";

/// Some statistics, for each of a run's stretches of time.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Samples {
    /// The length of each stretch, in seconds.
    pub seconds: Vec<f64>,
    /// Each statistic that was not always zero, with its value for each stretch: a count, or a mean over time.
    pub columns: Vec<(String, Vec<f64>)>,
}

enum Source {
    Count(Reader),
    /// A sum over cycles, and those cycles.
    Mean(Reader, Reader),
    Level,
}

struct Stretch {
    seconds: f64,
    /// Its length on the hardware's clock and on the kernels'.
    lengths: [Time; 2],
    /// By column. Columns that came later are missing.
    values: Vec<f64>,
}

pub(super) struct Sampler {
    columns: Vec<(String, Source)>,
    shortest: Time,
    stretches: Vec<Stretch>,
    /// The sum of their lengths.
    elapsed: [Time; 2],
    /// The start of the stretch in progress.
    began: (Snapshot, Moment),
    edges: u32,
}

/// How to sample a statistic, if a figure needs it.
fn source(layout: &Layout, name: &str) -> Option<Source> {
    let parts: Vec<&str> = name.split('.').collect();
    let is_count = match parts[..] {
        ["thermal", .., "end_k"] => return Some(Source::Level),
        [.., unit, MSHRS] if !unit.starts_with("bank") => {
            let reader = |last| layout.reader(&name.replace(MSHRS, last));
            return Some(Source::Mean(reader("mshr_occupancy")?, reader("cycles")?));
        }
        ["cpu" | "gpu", "instructions" | "cycles" | "frozen_cycles"] => true,
        ["cpu", core, "instructions" | "cycles"] => core.starts_with("core"),
        ["cpu", "slots", _] | ["cpu", "branch", "mispredicts"] | ["gpu", _, "wavefront_cycles"] => true,
        ["mem", _, "misses"] | ["gpu", "mem", _, "misses"] => true,
        ["dram" | "noc", "bytes"] | ["gpu", "dram" | "noc", "bytes"] => true,
        ["energy", "parts", ..] | ["dvfs", "megacycles"] => true,
        _ => false,
    };
    is_count.then(|| layout.reader(name).map(Source::Count))?
}

impl Sampler {
    pub(super) fn new(layout: &Layout, snapshot: Snapshot, at: Moment) -> Sampler {
        let (columns, stretches) = (Vec::new(), Vec::new());
        let mut sampler = Sampler {
            columns,
            shortest: Time::ZERO,
            stretches,
            elapsed: [Time::ZERO; 2],
            began: (snapshot, at),
            edges: 0,
        };
        sampler.bind(layout);
        sampler
    }

    /// Finds its statistics in a layout, which has all that the last one had.
    pub(super) fn bind(&mut self, layout: &Layout) {
        let (mut statistics, mut levels) = (0, 0);
        let known = self.columns.len();
        for definition in layout.definitions() {
            statistics += 1;
            let Some(source) = source(layout, &definition.name) else { continue };
            // The GPU's blocks come after the processor's, of which there may be thousands.
            if matches!(source, Source::Level) && definition.name.starts_with("thermal.cpu.") {
                levels += 1;
                if levels > MAX_LEVELS {
                    continue;
                }
            }
            match self.columns[..known].iter_mut().find(|column| column.0 == definition.name) {
                Some(column) => column.1 = source,
                None => self.columns.push((definition.name, source)),
            }
        }
        self.shortest = Time(statistics * FEMTOSECONDS_PER_STATISTIC);
    }

    /// When the stretch in progress ends, on each clock.
    fn ends(&self) -> [Time; 2] {
        let (began, [run, kernels]) = (self.began.1, self.elapsed.map(|elapsed| elapsed.0 / STRETCHES));
        [
            began.now + Time(run).max(self.shortest),
            began.kernel_time + Time(kernels.max(self.shortest.0 / GPU_DIVISOR)),
        ]
    }

    pub(super) fn deadline(&self, at: Moment) -> Time {
        let [run, kernels] = self.ends();
        run.min(at.when(kernels))
    }

    pub(super) fn is_due(&self, at: Moment) -> bool {
        let [run, kernels] = self.ends();
        at.now >= run
            || at.kernel_time >= kernels
            || (at.in_kernel != self.began.1.in_kernel && self.edges < MAX_EDGES)
    }

    pub(super) fn begin(&mut self, snapshot: Snapshot, at: Moment) {
        self.edges = self.edges.saturating_add(u32::from(at.in_kernel != self.began.1.in_kernel));
        self.began = (snapshot, at);
    }

    /// Records the stretch in progress.
    pub(super) fn record(&mut self, layout: &Layout, snapshot: &Snapshot, at: Moment) {
        let (counted, began) = (snapshot.since(&self.began.0), self.began.1);
        let level = |name: &str| layout.value(name, &counted).map_or(0.0, |value| value.as_f64());
        let value = |(name, source): &(String, Source)| match source {
            Source::Count(count) => count.read(&counted),
            Source::Mean(sum, cycles) => sum.read(&counted) / cycles.read(&counted).max(1.0),
            Source::Level => level(name),
        };
        let lengths = [at.now - began.now, at.kernel_time - began.kernel_time];
        let stretch = Stretch {
            seconds: level("time.seconds"),
            lengths,
            values: self.columns.iter().map(value).collect(),
        };
        self.elapsed = [0, 1].map(|clock| self.elapsed[clock] + lengths[clock]);
        match self.stretches.last_mut() {
            // What is counted in no time has no rate of its own.
            Some(last) if stretch.seconds == 0.0 || last.seconds == 0.0 => last.join(stretch, &self.columns),
            _ => self.stretches.push(stretch),
        }
        if self.stretches.len() >= MAX_STRETCHES {
            self.join_stretches(STRETCHES * 2 / 3);
        }
    }

    /// Afterwards any two neighbours together last more than one of so many parts, on one clock or the other.
    fn join_stretches(&mut self, parts: u64) {
        let limits = self.elapsed.map(|elapsed| Time(elapsed.0 / parts));
        let fits = |a: &Stretch, b: &Stretch| {
            (0..2).all(|clock| a.lengths[clock] + b.lengths[clock] <= limits[clock])
        };
        for stretch in std::mem::take(&mut self.stretches) {
            match self.stretches.last_mut() {
                Some(last) if fits(last, &stretch) => last.join(stretch, &self.columns),
                _ => self.stretches.push(stretch),
            }
        }
    }

    pub(super) fn finish(mut self) -> Samples {
        // The earliest stretches are the shortest, and would make the start of a timeline look noisier.
        self.join_stretches(2 * STRETCHES);
        let values = |column: usize| self.stretches.iter().map(|stretch| stretch.value(column)).collect();
        let columns = self.columns.into_iter().zip(0..).map(|((name, _), column)| (name, values(column)));
        let mut columns: Vec<(String, Vec<f64>)> = columns.collect();
        columns.retain(|(_, values)| values.iter().any(|&value| value != 0.0));
        columns.sort_by(|a, b| a.0.cmp(&b.0));
        Samples { seconds: self.stretches.iter().map(|stretch| stretch.seconds).collect(), columns }
    }
}

impl Stretch {
    fn value(&self, column: usize) -> f64 {
        self.values.get(column).copied().unwrap_or(0.0)
    }

    /// Extends it by the one that follows.
    fn join(&mut self, mut next: Stretch, columns: &[(String, Source)]) {
        let own_share = self.seconds / (self.seconds + next.seconds).max(f64::MIN_POSITIVE);
        for ((later, &earlier), (_, source)) in next.values.iter_mut().zip(&self.values).zip(columns) {
            *later +=
                if matches!(source, Source::Count(_)) { earlier } else { (earlier - *later) * own_share };
        }
        let lengths = [0, 1].map(|clock| self.lengths[clock] + next.lengths[clock]);
        *self = Stretch { seconds: self.seconds + next.seconds, lengths, values: next.values };
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::{Counter, Group, Recorder};

    use super::*;

    /// A machine that commits an instruction every nanosecond, and runs a kernel during `kernel`.
    fn sampled(nanos: u64, kernel: std::ops::Range<u64>) -> Samples {
        let kernel_nanos = |now: u64| now.clamp(kernel.start, kernel.end) - kernel.start;
        let record = |recorder: &mut Recorder, now: u64| {
            let counter = |name| Counter { name, unit: "", meaning: "" };
            recorder.record_scaled(Group::new("time"), counter("seconds"), now, 1e-9);
            recorder.record_table(Group::new("cpu"), &[counter("instructions")], &[now]);
            recorder.record_table(Group::new("gpu"), &[counter("cycles")], &[kernel_nanos(now)]);
        };
        let moment = |now: u64| Moment {
            now: Time::from_nanos(now),
            kernel_time: Time::from_nanos(kernel_nanos(now)),
            in_kernel: kernel.contains(&now),
        };
        let (layout, mut now) = (Layout::of(|recorder| record(recorder, 0)), 0);
        let mut sampler = Sampler::new(&layout, Snapshot::take(|recorder| record(recorder, 0)), moment(0));
        while now < nanos {
            let edge = [kernel.start, kernel.end, nanos].into_iter().find(|&edge| edge > now).unwrap();
            now = edge.min(sampler.deadline(moment(now)).nanos() + 1);
            assert!(now == nanos || sampler.is_due(moment(now)));
            let snapshot = Snapshot::take(|recorder| record(recorder, now));
            sampler.record(&layout, &snapshot, moment(now));
            sampler.begin(snapshot, moment(now));
        }
        sampler.finish()
    }

    #[test]
    fn a_run_of_any_length_has_some_hundred_stretches_that_add_up() {
        for nanos in [2_000, 5_000_000, 3_600_000_000_000] {
            let samples = sampled(nanos, 0..0);
            assert!((STRETCHES as usize / 2..MAX_STRETCHES).contains(&samples.seconds.len()), "{nanos}");
            assert_eq!((samples.columns.len(), samples.columns[0].1.iter().sum()), (1, nanos as f64));
        }
    }

    #[test]
    fn a_short_kernel_in_a_long_run_keeps_its_detail() {
        let cycles = &sampled(10_000_000_000, 1_000_000..1_020_000).columns[1].1;
        assert_eq!(cycles.iter().sum::<f64>(), 20_000.0);
        assert!(cycles.iter().all(|&cycles| cycles <= 20_000.0 / 80.0));
    }
}
