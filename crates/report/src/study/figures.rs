//! The figures of a study.

use super::{Mean, Study};
use crate::PlotError;
use crate::chart::{dots, scatter};
use crate::figures::{PIXELS_PER_MM, check_width};
use crate::scene::{Format, Paint, Scene};
use crate::text::cut;

/// A larger study shows its fastest points, and its first programs.
const MAX_ROWS: usize = 48;
const MAX_PROGRAMS: usize = 64;
/// With more programs than colours, all dots have one.
const COLOURS: usize = 7;
const MAX_MARKS: usize = 1000;
const NAME_LENGTH: usize = 60;

impl Study {
    /// The name and the subject of each figure that [`Study::plot`] draws.
    pub const FIGURES: [(&str, &str); 2] = [
        ("speedup", "Of a sweep: each point's speed-ups, and their geometric mean"),
        ("front", "Of a sweep: time against energy, with the points that nothing beats on both"),
    ];

    /// One of its figures, as the content of a file.
    pub fn plot(&self, figure: &str, width_mm: f64, format: Format) -> Result<Vec<u8>, PlotError> {
        check_width(width_mm).map_err(PlotError::Unsuited)?;
        let mut scene = Scene::new((width_mm * PIXELS_PER_MM).round());
        match figure {
            "speedup" => speedups(&mut scene, self, &self.means()),
            "front" => front(&mut scene, self, &self.means()),
            _ => {
                return Err(PlotError::Unsuited(format!(
                    "a sweep has the figures speedup and front; for {figure}, name one of its runs"
                )));
            }
        }
        if scene.is_empty() {
            return Err(PlotError::Unsuited(format!(
                "{figure} needs a sweep with a timed run that succeeded at the baseline"
            )));
        }
        Ok(scene.render(format))
    }
}

pub(crate) fn speedups(scene: &mut Scene, study: &Study, means: &[Mean]) {
    if means.is_empty() {
        return;
    }
    let programs: Vec<_> =
        study.compared().take(MAX_PROGRAMS).map(|(name, trials)| (cut(name, NAME_LENGTH), trials)).collect();
    let is_coloured = programs.len() <= COLOURS;
    let key =
        |number: usize| (programs[number].0.as_str(), Paint::Series(if is_coloured { number } else { 0 }));
    let keys =
        if is_coloured { (0..programs.len()).map(key).collect() } else { vec![("programs", Paint::BLUE)] };

    let mut shown: Vec<(usize, Option<f64>)> = (0..study.points.len()).map(|point| (point, None)).collect();
    means.iter().for_each(|mean| shown[mean.point].1 = Some(1.0 / mean.time));
    let mut measure = format!("Speed-up, by {}", cut(&study.axes.join(", "), NAME_LENGTH));
    if shown.len() > MAX_ROWS {
        shown.sort_by(|a, b| b.1.unwrap_or(0.0).total_cmp(&a.1.unwrap_or(0.0)));
        shown.truncate(MAX_ROWS);
        measure = format!("Speed-up of the fastest {MAX_ROWS} points");
    }
    let row = |(point, bar): (usize, Option<f64>)| {
        let dot = |number: usize| {
            let trials = programs[number].1;
            Some((key(number), 1.0 / trials[point].against(&trials[study.baseline])?.0))
        };
        dots::Row { label: study.label(point), bar, dots: (0..programs.len()).filter_map(dot).collect() }
    };
    let rows: Vec<_> = shown.into_iter().map(row).collect();
    dots::draw(scene, measure.trim_end_matches(", by "), "geometric mean", &keys, &rows);
}

pub(crate) fn front(scene: &mut Scene, study: &Study, means: &[Mean]) {
    let mut means = means.to_vec();
    means.sort_by_key(|mean| !mean.is_on_front);
    let mark = |mean: &Mean| scatter::Mark {
        label: study.label(mean.point),
        at: (mean.time, mean.energy),
        is_on_front: mean.is_on_front,
    };
    let marks: Vec<_> = means.iter().take(MAX_MARKS).map(mark).collect();
    scatter::draw(scene, "Time, relative to the baseline", "Energy, relative to the baseline", &marks);
}
