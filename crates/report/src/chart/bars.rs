//! Horizontal bars, each of one or several parts.

use super::{Axis, Key, MARGIN, heading, largest};
use crate::scene::{Anchor, Paint, Rect, Role, SMALL_TEXT_SIZE, Scene, TEXT_SIZE, Text, text_width};
use crate::text::{cut, printable};

const PITCH: f64 = 21.0;
const THICKNESS: f64 = 14.0;
/// Labels take at most this share of the width.
const LABEL_SHARE: f64 = 0.42;
const TIP_LENGTH: usize = 200;

pub(crate) struct Bar<'a> {
    pub(crate) label: String,
    /// Each in per cent.
    pub(crate) parts: Vec<(Key<'a>, f64)>,
}

/// Draws bars of percentages, with a legend of the parts that have names.
pub(crate) fn draw(scene: &mut Scene, title: &str, measure: &str, bars: &[Bar]) {
    if bars.is_empty() {
        return;
    }
    let mut keys: Vec<Key> = Vec::new();
    for &(key, _) in bars.iter().flat_map(|bar| &bar.parts) {
        if !key.0.is_empty() && !keys.contains(&key) {
            keys.push(key);
        }
    }
    heading(scene, MARGIN, title, &keys);
    let label_width = largest(bars.iter().map(|bar| text_width(&printable(&bar.label), TEXT_SIZE, false)));
    let left = MARGIN + label_width.min(LABEL_SHARE * scene.width) + 8.0;
    let right = scene.width - MARGIN - text_width("100.0%", SMALL_TEXT_SIZE, false) - 4.0;
    let height = PITCH * bars.len() as f64 + 2.0;
    let area = Rect::new(left, scene.grow(height + Axis::HEIGHT), right - left, height);
    let axis = Axis::new(measure, 0.0, largest(bars.iter().map(Bar::total)));
    for (index, bar) in bars.iter().enumerate() {
        let y = area.y + PITCH * (index as f64 + 0.5);
        scene.group(Role::Tip(cut(&bar.label, TIP_LENGTH)), |scene| {
            scene.text(Text::new((left - 8.0, y), Anchor::End, &bar.label).within(left - 8.0 - MARGIN));
        });
        let end = bar.draw(scene, y, |value| area.at(axis.fraction(value), 0.0).0);
        let total = Text::new((end + 4.0, y), Anchor::Start, &format!("{:.1}%", bar.total()));
        scene.text(total.small().painted(Paint::Ink));
    }
    axis.draw_below(scene, area);
}

impl Bar<'_> {
    fn total(&self) -> f64 {
        self.parts.iter().map(|part| part.1).sum()
    }

    /// Returns where it ends.
    fn draw(&self, scene: &mut Scene, y: f64, x_of: impl Fn(f64) -> f64) -> f64 {
        let mut sum = 0.0;
        for &((name, paint), value) in self.parts.iter().filter(|part| part.1 > 0.0) {
            let rect = Rect::new(x_of(sum), y - THICKNESS / 2.0, x_of(sum + value) - x_of(sum), THICKNESS);
            let tip = format!("{name} {value:.1}%");
            scene.group(Role::Tip(tip.trim().into()), |scene| scene.rect(rect, paint));
            sum += value;
        }
        x_of(sum)
    }
}
