//! Step curves side by side, on one vertical axis, each with one point marked.

use super::{Axis, MARGIN, OVERHANG, largest};
use crate::scene::{Anchor, Paint, Pen, Point, Rect, Scene, Text};

const HEIGHT: f64 = 140.0;
const GAP: f64 = 26.0;
/// In a narrower scene the curves stand one under another.
const LEAST_WIDTH: f64 = 140.0;

pub(crate) struct Curve {
    pub(crate) label: &'static str,
    /// In order. A point's height holds from the point before it.
    pub(crate) points: Vec<Point>,
    pub(crate) marked: Point,
    pub(crate) note: String,
}

pub(crate) fn draw(scene: &mut Scene, measure: &str, curves: &[Curve]) {
    let top = largest(curves.iter().flat_map(|curve| &curve.points).map(|point| point.1));
    let up = Axis::new(measure, 0.0, top).rounded();
    let room = scene.width - Axis::WIDTH - OVERHANG + GAP;
    let across = if room / curves.len() as f64 - GAP >= LEAST_WIDTH { curves.len().max(1) } else { 1 };
    for row in curves.chunks(across) {
        let y = scene.grow(2.0 * MARGIN + HEIGHT + Axis::HEIGHT) + 2.0 * MARGIN;
        for (index, curve) in row.iter().enumerate() {
            let pitch = room / across as f64;
            let area = Rect::new(Axis::WIDTH + pitch * index as f64, y, pitch - GAP, HEIGHT);
            if index == 0 {
                up.draw_beside(scene, area)
            } else {
                up.draw_grid(scene, area)
            }
            curve.draw(scene, area, &up);
        }
    }
}

impl Curve {
    fn draw(&self, scene: &mut Scene, area: Rect, up: &Axis) {
        let axis =
            Axis::new(self.label, 0.0, largest(self.points.iter().map(|point| point.0)).max(self.marked.0));
        let place = |(x, y): Point| area.at(axis.fraction(x), up.fraction(y));
        let mut line = Vec::new();
        let mut from = 0.0;
        for level in self.points.chunk_by(|a, b| a.1 == b.1) {
            let (to, height) = level[level.len() - 1];
            line.extend([place((from, height)), place((to, height))]);
            from = to;
        }
        axis.draw_below(scene, area);
        scene.line(line, Pen::new(Paint::BLUE, 1.6));
        let (x, y) = place(self.marked);
        scene.line(vec![(x, area.bottom()), (x, y)], Pen::new(Paint::RED, 1.0).dashed());
        scene.dot((x, y), 5.5, Paint::Paper);
        scene.dot((x, y), 4.0, Paint::RED);
        let (anchor, offset) =
            if x < area.at(0.6, 0.0).0 { (Anchor::Start, 5.0) } else { (Anchor::End, -5.0) };
        scene.text(
            Text::new((x + offset, area.bottom() - 9.0), anchor, &self.note).small().painted(Paint::RED),
        );
    }
}
