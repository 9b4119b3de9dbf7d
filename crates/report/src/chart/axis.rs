//! Scales, with ticks at round numbers.

use super::LINE;
use crate::scene::{Anchor, Paint, Pen, Rect, Role, Scene, Text};

/// The room for each tick, along a horizontal axis and along a vertical one.
const TICK_ROOM: (f64, f64) = (80.0, 30.0);
const LEAST_STEPS: f64 = 4.0;
const TICK_LENGTH: f64 = 4.0;
const RULE: Pen = Pen::new(Paint::Muted, 0.8);
const GRID: Pen = Pen::new(Paint::Grid, 0.8);

#[derive(Clone, Debug)]
pub(crate) struct Axis {
    /// What it measures, with the unit.
    pub(crate) label: String,
    low: f64,
    high: f64,
    /// The value that a tick shows as 1.
    unit: f64,
    /// The name that it shares with the axes that zoom with it in the page. Empty if it does not zoom.
    pub(crate) zoom: &'static str,
}

impl Axis {
    /// The room that a horizontal axis takes below its plot.
    pub(crate) const HEIGHT: f64 = 2.0 * LINE + 6.0;
    /// The room that a vertical axis takes beside its plot.
    pub(crate) const WIDTH: f64 = 60.0;

    /// From `low` to `high` exactly.
    pub(crate) fn new(label: &str, low: f64, high: f64) -> Axis {
        let is_sound = high > low && (high - low).is_normal();
        let (low, high) = if is_sound { (low, high) } else { (0.0, 1.0) };
        Axis { label: label.into(), low, high, unit: 1.0, zoom: "" }
    }

    /// From zero to `end`, shown in the largest of `units` that `end` has a few of.
    fn in_units(name: &str, end: f64, units: &[(f64, &str)], zoom: &'static str) -> Axis {
        let (unit, suffix) = *units.iter().rfind(|(unit, _)| end >= 2.0 * unit).unwrap_or(&units[0]);
        Axis { unit, zoom, ..Axis::new(&format!("{name}{suffix}"), 0.0, end) }
    }

    pub(crate) fn time(seconds: f64) -> Axis {
        let units = [(1e-9, " (ns)"), (1e-6, " (µs)"), (1e-3, " (ms)"), (1.0, " (s)")];
        Axis::in_units("Time", seconds, &units, "time")
    }

    /// The time in which a kernel was in flight.
    pub(crate) fn gpu_time(cycles: f64) -> Axis {
        let units = [(1.0, ""), (1e3, " (thousands)"), (1e6, " (millions)"), (1e9, " (billions)")];
        Axis::in_units("GPU cycles", cycles, &units, "gpu")
    }

    /// For ratios: it holds them and 1, with a little room at each end.
    pub(crate) fn around_one(label: &str, ratios: impl Iterator<Item = f64>) -> Axis {
        let (low, high) = ratios.fold((1.0, 1.0), |(low, high), ratio| (ratio.min(low), ratio.max(high)));
        let room = ((high - low) * 0.08).max(0.001);
        Axis::new(label, (low - room).max(0.0), high + room)
    }

    /// Widened to round numbers.
    pub(crate) fn rounded(self) -> Axis {
        let step = round_step((self.high - self.low) / LEAST_STEPS);
        Axis::new(
            &self.label,
            (self.low / step + 1e-9).floor() * step,
            (self.high / step - 1e-9).ceil() * step,
        )
    }

    /// How far along it a value lies, from 0 to 1.
    pub(crate) fn fraction(&self, value: f64) -> f64 {
        let fraction = (value - self.low) / (self.high - self.low);
        if fraction.is_nan() { 0.0 } else { fraction.clamp(0.0, 1.0) }
    }

    /// Each tick's fraction and text, for about `count` steps.
    pub(crate) fn ticks(&self, count: f64) -> Vec<(f64, String)> {
        let (low, high) = (self.low / self.unit, self.high / self.unit);
        let step = round_step((high - low) / count.max(2.0));
        let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
        let first = (low / step - 1e-9).ceil() + 0.0;
        let values = (0..=2 * count as u32 + 4).map(|index| (first + f64::from(index)) * step);
        let tick = |value: f64| (self.fraction(value * self.unit), format!("{value:.decimals$}"));
        values.take_while(|&value| value <= high + step * 1e-9).map(tick).collect()
    }

    fn ticks_beside(&self, area: Rect) -> Vec<(f64, String)> {
        self.ticks((area.height / TICK_ROOM.1).max(LEAST_STEPS))
    }

    /// Draws it under a plot.
    pub(crate) fn draw_below(&self, scene: &mut Scene, area: Rect) {
        let draw_ticks = |scene: &mut Scene| {
            for (fraction, text) in self.ticks((area.width / TICK_ROOM.0).max(LEAST_STEPS)) {
                let (x, y) = area.at(fraction, 0.0);
                scene.line(vec![(x, y), (x, y + TICK_LENGTH)], RULE);
                scene.text(Text::new((x, y + 13.0), Anchor::Middle, &text).small());
            }
        };
        scene.line(vec![area.at(0.0, 0.0), area.at(1.0, 0.0)], RULE);
        if self.zoom.is_empty() {
            draw_ticks(scene);
        } else {
            scene.group(Role::Ticks { area, axis: self.zoom, end: self.high / self.unit }, draw_ticks);
        }
        scene.text(Text::new(
            (area.at(0.5, 0.0).0, area.bottom() + 12.0 + LINE),
            Anchor::Middle,
            &self.label,
        ));
    }

    /// Draws it to the left of a plot, with grid lines across the plot.
    pub(crate) fn draw_beside(&self, scene: &mut Scene, area: Rect) {
        self.draw_grid(scene, area);
        for (fraction, text) in self.ticks_beside(area) {
            scene.text(Text::new((area.x - 6.0, area.at(0.0, fraction).1), Anchor::End, &text).small());
        }
        let middle = (area.x - Axis::WIDTH + 10.0, area.at(0.0, 0.5).1);
        scene.text(Text::new(middle, Anchor::Middle, &self.label).upright());
    }

    pub(crate) fn draw_grid(&self, scene: &mut Scene, area: Rect) {
        for (fraction, _) in self.ticks_beside(area) {
            scene.line(vec![area.at(0.0, fraction), area.at(1.0, fraction)], GRID);
        }
    }
}

/// The least of 1, 2 and 5 times a power of ten that is at least `step`.
fn round_step(step: f64) -> f64 {
    let power = 10f64.powf(step.log10().floor());
    [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= step * (1.0 - 1e-9)).unwrap_or(10.0) * power
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: &Axis) -> Vec<String> {
        axis.ticks(4.0).into_iter().map(|tick| tick.1).collect()
    }

    #[test]
    fn ticks_stand_at_round_numbers_of_a_fitting_unit() {
        let axis = Axis::time(0.00745);
        assert_eq!(
            (axis.label.as_str(), labels(&axis)),
            ("Time (ms)", ["0", "2", "4", "6"].map(String::from).into())
        );
        assert!((axis.ticks(4.0)[3].0 - 6.0 / 7.45).abs() < 1e-12);
        assert_eq!(
            labels(&Axis::new("", 318.13, 318.42).rounded()),
            ["318.1", "318.2", "318.3", "318.4", "318.5"]
        );
    }

    #[test]
    fn an_empty_or_senseless_range_still_has_ticks() {
        for high in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e308] {
            assert!((2..9).contains(&labels(&Axis::new("", 0.0, high).rounded()).len()), "{high}");
        }
    }
}
