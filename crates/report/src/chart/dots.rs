//! Ratios to a baseline: a bar from 1 for each row, with a dot for each of the ratios that it sums up.

use super::{Axis, Key, MARGIN, heading, largest};
use crate::scene::{Anchor, Paint, Pen, Rect, Role, SMALL_TEXT_SIZE, Scene, TEXT_SIZE, Text, text_width};
use crate::text::{printable, times};

const PITCH: f64 = 24.0;
const THICKNESS: f64 = 14.0;
const RADIUS: f64 = 3.5;
/// Labels take at most this share of the width.
const LABEL_SHARE: f64 = 0.42;
const BAR: Paint = Paint::Grid;

pub(crate) struct Row<'a> {
    pub(crate) label: String,
    pub(crate) bar: Option<f64>,
    pub(crate) dots: Vec<(Key<'a>, f64)>,
}

/// `bar_name` and `keys` make the legend.
pub(crate) fn draw(scene: &mut Scene, measure: &str, bar_name: &str, keys: &[Key], rows: &[Row]) {
    if rows.is_empty() {
        return;
    }
    heading(scene, MARGIN, "", &[&[(bar_name, BAR)], keys].concat());
    let label_width = largest(rows.iter().map(|row| text_width(&printable(&row.label), TEXT_SIZE, false)));
    let left = MARGIN + label_width.min(LABEL_SHARE * scene.width) + 16.0;
    let right = scene.width - MARGIN - text_width("00.000×", SMALL_TEXT_SIZE, false) - 10.0;
    let height = PITCH * rows.len() as f64 + 2.0;
    let area = Rect::new(left, scene.grow(height + Axis::HEIGHT), right - left, height);
    let axis = Axis::around_one(
        measure,
        rows.iter().flat_map(|row| row.dots.iter().map(|dot| dot.1).chain(row.bar)),
    );
    let x_of = |ratio| area.at(axis.fraction(ratio), 0.0).0;
    scene.line(vec![(x_of(1.0), area.y), (x_of(1.0), area.bottom())], Pen::new(Paint::Muted, 0.8).dashed());
    for (index, row) in rows.iter().enumerate() {
        let y = area.y + PITCH * (index as f64 + 0.5);
        scene.group(Role::Tip(row.label.clone()), |scene| {
            scene.text(Text::new((left - 16.0, y), Anchor::End, &row.label).within(left - 16.0 - MARGIN));
        });
        if let Some(ratio) = row.bar {
            let (from, to) = (x_of(ratio.min(1.0)), x_of(ratio.max(1.0)));
            let bar = Rect::new(from, y - THICKNESS / 2.0, to - from, THICKNESS);
            scene.rect(bar, BAR);
            scene.line(vec![(x_of(ratio), bar.y), (x_of(ratio), bar.bottom())], Pen::new(Paint::Ink, 1.5));
            scene.text(
                Text::new((scene.width - MARGIN, y), Anchor::End, &times(ratio)).small().painted(Paint::Ink),
            );
        }
        for &((name, paint), ratio) in &row.dots {
            scene.group(Role::Tip(format!("{name} {}", times(ratio))), |scene| {
                scene.dot((x_of(ratio), y), RADIUS, paint)
            });
        }
    }
    axis.draw_below(scene, area);
}
