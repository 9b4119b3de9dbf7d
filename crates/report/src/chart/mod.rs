//! Kinds of chart. They know nothing of runs: each takes numbers and labels, and draws under what a scene has.

mod axis;
pub(crate) mod bars;
pub(crate) mod curves;
pub(crate) mod dots;
pub(crate) mod heat;
pub(crate) mod lanes;
pub(crate) mod scatter;
pub(crate) mod surface;

pub(crate) use axis::Axis;

use crate::scene::{Anchor, Paint, Rect, SMALL_TEXT_SIZE, Scene, TEXT_SIZE, Text, text_width};

/// The height of a line of text.
pub(crate) const LINE: f64 = 18.0;
/// The room at the edges of a scene.
pub(crate) const MARGIN: f64 = 4.0;
/// The room to the right of a plot, for half of its last tick's label.
const OVERHANG: f64 = 16.0;
const SWATCH: f64 = 9.0;

/// A name and its colour.
pub(crate) type Key<'a> = (&'a str, Paint);

/// A title at `left`, and a legend after it. They take as many lines as they need.
pub(crate) fn heading(scene: &mut Scene, left: f64, title: &str, keys: &[Key]) {
    if title.is_empty() && keys.is_empty() {
        return;
    }
    let right = scene.width - MARGIN;
    let (mut x, mut y) = (left, scene.grow(LINE + 4.0) + LINE / 2.0);
    if !title.is_empty() {
        scene.text(Text::new((x, y), Anchor::Start, title).bold().within(right - x));
        x += text_width(title, TEXT_SIZE, true) + 16.0;
    }
    for &(name, paint) in keys {
        let width = SWATCH + 4.0 + text_width(name, SMALL_TEXT_SIZE, false);
        if x + width > right && x > left {
            scene.grow(LINE - 2.0);
            (x, y) = (left, y + LINE - 2.0);
        }
        scene.rect(Rect::new(x, y - SWATCH / 2.0, SWATCH, SWATCH), paint);
        scene.text(
            Text::new((x + SWATCH + 4.0, y), Anchor::Start, name).small().within(right - x - SWATCH - 4.0),
        );
        x += width + 12.0;
    }
}

pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}
