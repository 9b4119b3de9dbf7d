//! Quantities against time, one lane under another on one axis.

use super::{Axis, Key, OVERHANG, heading, largest};
use crate::scene::{Paint, Pen, Point, Rect, Role, Scene, short};
use crate::text::significant;

const GAP: f64 = 12.0;

/// A value for each stretch of time.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) paint: Paint,
    pub(crate) values: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Look {
    /// Lines above zero.
    Lines,
    /// Lines on an axis that need not reach zero, and spans at least this much.
    Levels(f64),
    /// Areas on top of one another.
    Stacked,
}

#[derive(Clone, Debug)]
pub(crate) struct Lane {
    pub(crate) title: String,
    /// The label of its axis: a unit, or a quantity with its unit in brackets.
    pub(crate) unit: &'static str,
    pub(crate) look: Look,
    pub(crate) series: Vec<Series>,
}

/// Draws lanes of this height. Each value holds from one of `edges` to the next.
pub(crate) fn draw(scene: &mut Scene, time: &Axis, edges: &[f64], lanes: &[Lane], height: f64) {
    let edges: Vec<f64> = edges.iter().map(|&edge| time.fraction(edge)).collect();
    let mut last = None;
    for lane in lanes {
        let keys: Vec<Key> = lane.series.iter().map(|series| (series.name.as_str(), series.paint)).collect();
        heading(
            scene,
            Axis::WIDTH,
            &lane.title,
            if keys.iter().all(|key| key.0.is_empty()) { &[] } else { &keys },
        );
        let area =
            Rect::new(Axis::WIDTH, scene.grow(height + GAP), scene.width - Axis::WIDTH - OVERHANG, height);
        let heights = lane.heights();
        let axis = lane.axis(&heights);
        axis.draw_beside(scene, area);
        // A line along the pane's edge would lose half its width.
        let pane = Rect::new(area.x, area.y - 2.0, area.width, area.height + 4.0);
        scene.group(Role::Pane { area: pane, axis: time.zoom, readout: lane.readout(&edges) }, |scene| {
            for (series, heights) in lane.series.iter().zip(&heights).rev() {
                let mut points = steps(area, &edges, heights.iter().map(|&height| axis.fraction(height)));
                if lane.look == Look::Stacked {
                    points.extend([area.at(edges[edges.len() - 1], 0.0), area.at(edges[0], 0.0)]);
                    scene.polygon(points, series.paint);
                } else {
                    scene.line(points, Pen::new(series.paint, 1.3));
                }
            }
        });
        last = Some(area);
    }
    if let Some(area) = last {
        time.draw_below(scene, area);
        scene.grow(Axis::HEIGHT - GAP);
    }
}

fn steps(area: Rect, edges: &[f64], heights: impl Iterator<Item = f64>) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for (span, height) in edges.windows(2).zip(heights) {
        let (start, end) = (area.at(span[0], height), area.at(span[1], height));
        match points.last_mut() {
            Some(last) if short(last.1, 1) == short(end.1, 1) => last.0 = end.0,
            _ => points.extend([start, end]),
        }
    }
    points
}

impl Lane {
    /// Where the top of each series lies.
    fn heights(&self) -> Vec<Vec<f64>> {
        let mut heights: Vec<Vec<f64>> = Vec::new();
        for series in &self.series {
            let top = match heights.last().filter(|_| self.look == Look::Stacked) {
                Some(below) => below.iter().zip(&series.values).map(|(below, value)| below + value).collect(),
                None => series.values.clone(),
            };
            heights.push(top);
        }
        heights
    }

    fn axis(&self, heights: &[Vec<f64>]) -> Axis {
        let high = largest(heights.iter().flatten().copied());
        let Look::Levels(least_span) = self.look else { return Axis::new(self.unit, 0.0, high).rounded() };
        let low = heights.iter().flatten().copied().fold(high, f64::min);
        let padding = (least_span - (high - low)).max(0.0) / 2.0;
        Axis::new(self.unit, (low - padding).max(0.0), high + padding).rounded()
    }

    /// The `Readout` of page.js.
    fn readout(&self, edges: &[f64]) -> String {
        let series = self.series.iter().map(|series| {
            let digits = if matches!(self.look, Look::Levels(_)) { 5 } else { 3 };
            let values: Vec<String> = series.values.iter().map(|&value| significant(value, digits)).collect();
            let name = if series.name.is_empty() { &self.title } else { &series.name };
            (name, series.paint.css(), values.join(" "))
        });
        let unit = self.unit.rsplit('(').next().unwrap_or_default().trim_end_matches(')');
        let edges: Vec<f64> = edges.iter().map(|&edge| short(edge, 7)).collect();
        serde_json::json!({ "unit": unit, "edges": edges, "series": series.collect::<Vec<_>>() }).to_string()
    }
}
