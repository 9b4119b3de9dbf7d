//! Rates and levels against time.

use super::PlotOptions;
use crate::chart::lanes::{self, Lane, Look, Series};
use crate::chart::largest;
use crate::data::{Data, Samples, part_name};
use crate::scene::{Paint, Scene};
use crate::slots::{FAMILIES, PREFIX, family_of};
use crate::text::ratio;

/// The height of one lane among many, and of one that stands alone.
pub(crate) const LANE_HEIGHT: f64 = 90.0;
pub(crate) const LONE_HEIGHT: f64 = 190.0;
/// The series of a lane that get a colour of their own.
const COLOURS: usize = 7;
const HOT_BLOCKS: usize = 4;

/// A lane without series is left out.
type Source = fn(&Samples) -> Lane;

pub(crate) fn all(scene: &mut Scene, data: &Data, options: &PlotOptions) {
    one(
        scene,
        data,
        options,
        &[ipc, slots, misses, bandwidth, gpu_ipc, gpu_misses, gpu_bandwidth, power, temperature, clock],
    );
}

pub(crate) fn one(scene: &mut Scene, data: &Data, options: &PlotOptions, sources: &[Source]) {
    let folded = options.during_kernels.then(|| data.samples.during_kernels());
    let samples = folded.as_ref().unwrap_or(&data.samples);
    let lanes: Vec<Lane> =
        sources.iter().map(|source| source(samples)).filter(|lane| !lane.series.is_empty()).collect();
    let height = (LONE_HEIGHT / lanes.len() as f64).max(LANE_HEIGHT);
    lanes::draw(scene, &samples.axis, &samples.edges, &lanes, height);
}

/// A lane of the series that are not always zero, coloured in order.
fn lane(
    title: &str,
    unit: &'static str,
    look: Look,
    series: impl IntoIterator<Item = (String, Vec<f64>)>,
) -> Lane {
    let shown =
        series.into_iter().filter(|(_, values)| values.iter().any(|&value| value > 0.0)).take(COLOURS + 1);
    let series =
        shown.zip(0..).map(|((name, values), colour)| Series { name, paint: Paint::Series(colour), values });
    Lane { title: title.into(), unit, look, series: series.collect() }
}

pub(crate) fn quotients(above: &[f64], below: &[f64], scale: f64) -> Vec<f64> {
    above.iter().zip(below).map(|(&above, &below)| scale * ratio(above, below)).collect()
}

fn per(samples: &Samples, above: &str, below: &str, scale: f64) -> Vec<f64> {
    quotients(&samples.column(above), &samples.column(below), scale)
}

pub(crate) fn ipc(samples: &Samples) -> Lane {
    let ipc = per(samples, "cpu.instructions", "cpu.cycles", 1.0);
    lane("Instructions per cycle of a busy core", "IPC", Look::Lines, [(String::new(), ipc)])
}

pub(crate) fn gpu_ipc(samples: &Samples) -> Lane {
    let ipc = per(samples, "gpu.instructions", "gpu.cycles", 1.0);
    lane("Wavefront instructions per GPU cycle", "IPC", Look::Lines, [(String::new(), ipc)])
}

fn slots(samples: &Samples) -> Lane {
    let causes = samples.matching(PREFIX, "");
    let sum = |wanted: &dyn Fn(&str) -> bool| {
        samples.sum(causes.iter().filter(|cause| wanted(cause)).map(|cause| format!("{PREFIX}{cause}")))
    };
    let total = sum(&|_| true);
    let series = FAMILIES.iter().enumerate().map(|(index, family)| {
        let values = quotients(&sum(&|cause| family_of(cause) == index), &total, 100.0);
        Series { name: family.name.into(), paint: family.paint, values }
    });
    let series = series.filter(|series| largest(series.values.iter().copied()) > 0.0).collect();
    Lane { title: "Dispatch slots".into(), unit: "Slots (%)", look: Look::Stacked, series }
}

/// Each cache's misses per thousand of `cycles`. Per instruction, a stall would make a spike that dwarfs all else.
fn cache_misses(samples: &Samples, prefix: &str, cycles: &str) -> Vec<(String, Vec<f64>)> {
    let caches = samples.matching(prefix, ".misses").into_iter().filter(|name| !name.contains("tlb"));
    caches
        .map(|name| (part_name(name), per(samples, &format!("{prefix}{name}.misses"), cycles, 1e3)))
        .collect()
}

pub(crate) fn misses(samples: &Samples) -> Lane {
    let mut series = cache_misses(samples, "mem.", "cpu.cycles");
    series.push(("branches".into(), per(samples, "cpu.branch.mispredicts", "cpu.cycles", 1e3)));
    lane("Misses", "per k cycles", Look::Lines, series)
}

pub(crate) fn gpu_misses(samples: &Samples) -> Lane {
    let series = cache_misses(samples, "gpu.mem.", "gpu.cycles");
    lane("GPU misses", "per k cycles", Look::Lines, series)
}

fn traffic(samples: &Samples, title: &str, prefix: &str) -> Lane {
    let rate = |part| quotients(&samples.column(&format!("{prefix}{part}.bytes")), &samples.seconds, 1e-9);
    lane(
        title,
        "Traffic (GB/s)",
        Look::Lines,
        [("DRAM".into(), rate("dram")), ("networks".into(), rate("noc"))],
    )
}

pub(crate) fn bandwidth(samples: &Samples) -> Lane {
    traffic(samples, "Bandwidth", "")
}

pub(crate) fn gpu_bandwidth(samples: &Samples) -> Lane {
    traffic(samples, "GPU bandwidth", "gpu.")
}

/// The parts that took the most energy, and the rest together.
pub(crate) fn power(samples: &Samples) -> Lane {
    let columns = samples.matching("energy.parts.", "");
    let part_of = |column: &'_ str| column.split('.').next().unwrap_or_default().to_string();
    let joules = |parts: &[String]| {
        let own = columns.iter().filter(|column| parts.contains(&part_of(column)));
        samples.sum(own.map(|column| format!("energy.parts.{column}")))
    };
    let mut parts: Vec<String> = columns.iter().map(|column| part_of(column)).collect();
    parts.dedup();
    parts.sort_by_cached_key(|part| {
        std::cmp::Reverse(joules(std::slice::from_ref(part)).iter().sum::<f64>().to_bits())
    });
    let (largest, rest) = parts.split_at(parts.len().min(COLOURS));
    let groups =
        largest.chunks(1).map(|part| (part[0].replace('_', " "), part)).chain([("the rest".into(), rest)]);
    let watts = groups.map(|(name, parts)| (name, quotients(&joules(parts), &samples.seconds, 1.0)));
    lane("Power by part", "Power (W)", Look::Stacked, watts)
}

/// The hottest block of each die, and a few more.
pub(crate) fn temperature(samples: &Samples) -> Lane {
    let kelvins = |block: &str| samples.column(&format!("thermal.{block}.end_k"));
    let mut blocks = samples.matching("thermal.", ".end_k");
    blocks.sort_by_cached_key(|block| std::cmp::Reverse(largest(kelvins(block)).to_bits()));
    let hottest = |die, count| blocks.iter().filter(move |block| block.starts_with(die)).take(count);
    let each = if hottest("gpu.", 1).count() == 0 { HOT_BLOCKS } else { HOT_BLOCKS / 2 };
    let named = |block: &&str| {
        (block.trim_start_matches("cpu.").replacen("gpu.", "GPU ", 1).replace("gpu_", ""), kelvins(block))
    };
    let mut series: Vec<_> = hottest("cpu.", each).chain(hottest("gpu.", each)).map(named).collect();
    if series.is_empty() {
        series.push((String::new(), samples.column("thermal.end_k")));
    }
    // A GPU that joins during a run has no temperature before that.
    for (_, values) in &mut series {
        let first = values.iter().copied().find(|&value| value > 0.0).unwrap_or(0.0);
        values.iter_mut().take_while(|value| **value == 0.0).for_each(|value| *value = first);
    }
    lane("Temperature of the hottest blocks", "Temperature (K)", Look::Levels(1.0), series)
}

pub(crate) fn clock(samples: &Samples) -> Lane {
    let clock = quotients(&samples.column("dvfs.megacycles"), &samples.seconds, 1e-3);
    if !samples.has("cpu.frozen_cycles") {
        return lane("Clock", "Clock (GHz)", Look::Levels(1.0), [(String::new(), clock)]);
    }
    let frozen = per(samples, "cpu.frozen_cycles", "cpu.cycles", 1.0);
    let net = clock.iter().zip(frozen).map(|(clock, frozen)| clock * (1.0 - frozen)).collect();
    lane(
        "Clock",
        "Clock (GHz)",
        Look::Lines,
        [("as set".into(), clock), ("less the frozen cycles".into(), net)],
    )
}
