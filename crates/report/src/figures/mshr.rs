//! The MSHRs in use in each cache. The GPU's caches stand on an axis of their own.

use ergscope_results::Row;

use super::PlotOptions;
use super::timelines::{LANE_HEIGHT, LONE_HEIGHT};
use crate::chart::lanes::{self, Lane, Look, Series};
use crate::data::{Data, Samples, part_name};
use crate::scene::{Paint, Scene};

const STATISTIC: &str = ".mean_mshr_occupancy";
/// The caches of each processor that are drawn, unless one is asked for.
const MAX_LANES: usize = 6;

pub(crate) fn draw(scene: &mut Scene, data: &Data, options: &PlotOptions) {
    let only = options.only.as_deref().map(|only| only.to_lowercase().replace("mem.", ""));
    for (prefix, samples) in [("mem.", &data.samples), ("gpu.", &data.samples.during_kernels())] {
        let caches = data.caches().into_iter().filter(|cache| cache.text("name").starts_with(prefix));
        let lanes: Vec<Lane> =
            caches.filter_map(|cache| lane(samples, cache, only.as_deref())).take(MAX_LANES).collect();
        let height = if only.is_some() { LONE_HEIGHT } else { 0.8 * LANE_HEIGHT };
        lanes::draw(scene, &samples.axis, &samples.edges, &lanes, height);
    }
}

/// Of several instances, it shows the busiest, and the mean of those that were used.
fn lane(samples: &Samples, cache: Row, only: Option<&str>) -> Option<Lane> {
    let name = cache.text("name");
    let column = |unit: &str| format!("{name}{unit}{STATISTIC}");
    let mut units = samples.matching(name, STATISTIC);
    units.retain(|unit| unit.is_empty() || unit.starts_with('.'));
    if units.len() > 1 {
        units.retain(|unit| !unit.is_empty());
    }
    let short = name.to_lowercase().replace("mem.", "");
    units.retain(|unit| only.is_none_or(|only| only == short || only == format!("{short}{unit}")));

    let load = |unit: &str| {
        samples.column(&column(unit)).iter().zip(&samples.seconds).map(|(a, b)| a * b).sum::<f64>()
    };
    let busiest = units.iter().max_by(|a, b| load(a).total_cmp(&load(b)))?;
    let label = busiest.trim_start_matches('.');
    let mut series =
        vec![Series { name: label.into(), paint: Paint::BLUE, values: samples.column(&column(busiest)) }];
    if units.len() > 1 {
        series[0].name = format!("{label}, the busiest");
        let means = samples
            .sum(units.iter().map(|unit| column(unit)))
            .into_iter()
            .map(|sum| sum / units.len() as f64);
        series.push(Series {
            name: format!("mean of {}", units.len()),
            paint: Paint::ORANGE,
            values: means.collect(),
        });
    }
    let banks = if cache.number("banks") > 1.0 { " in a bank" } else { "" };
    let title = format!("{}: in use, of {}{banks}", part_name(name), cache.number("mshrs"));
    Some(Lane { title, unit: "MSHRs", look: Look::Lines, series })
}
