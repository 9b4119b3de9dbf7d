//! Named points against two ratios, with a staircase through those on the front.

use super::{Axis, LINE, MARGIN, OVERHANG, heading};
use crate::scene::{Anchor, Paint, Pen, Rect, Role, SMALL_TEXT_SIZE, Scene, Text, fit, text_width};
use crate::text::{printable, times};

const ASPECT: f64 = 0.5;
const MAX_HEIGHT: f64 = 400.0;
const RADIUS: f64 = 4.5;
const LABEL_HEIGHT: f64 = 13.0;
const MAX_LABEL_WIDTH: f64 = 190.0;
const FRONT: Paint = Paint::BLUE;
const BEHIND: Paint = Paint::GREY;
const BASELINE: Paint = Paint::ORANGE;

pub(crate) struct Mark {
    pub(crate) label: String,
    pub(crate) at: (f64, f64),
    pub(crate) is_on_front: bool,
}

/// The baseline is at 1 on both axes. Lower is better on both.
pub(crate) fn draw(scene: &mut Scene, across: &str, up: &str, marks: &[Mark]) {
    if marks.is_empty() {
        return;
    }
    let left = MARGIN + Axis::WIDTH;
    heading(scene, left, "", &[("on the front", FRONT), ("beaten on both", BEHIND), ("baseline", BASELINE)]);
    let height = (ASPECT * scene.width).min(MAX_HEIGHT);
    let top = scene.grow(LINE / 2.0 + height + Axis::HEIGHT) + LINE / 2.0;
    let area = Rect::new(left, top, scene.width - left - OVERHANG, height);
    let x_axis = Axis::around_one(across, marks.iter().map(|mark| mark.at.0));
    let y_axis = Axis::around_one(up, marks.iter().map(|mark| mark.at.1));
    y_axis.draw_beside(scene, area);
    x_axis.draw_below(scene, area);
    let place = |(x, y)| area.at(x_axis.fraction(x), y_axis.fraction(y));

    let (mut front, behind): (Vec<&Mark>, Vec<&Mark>) = marks.iter().partition(|mark| mark.is_on_front);
    front.sort_by(|a, b| a.at.0.total_cmp(&b.at.0));
    for pair in front.windows(2) {
        let (from, to) = (place(pair[0].at), place(pair[1].at));
        scene.line(vec![from, (to.0, from.1), to], Pen::new(FRONT, 1.2));
    }
    scene.dot(place((1.0, 1.0)), RADIUS + 3.0, BASELINE);
    for mark in behind.iter().chain(&front) {
        let tip = format!("{}: {}, {}", mark.label, times(mark.at.0), times(mark.at.1));
        let paint = if mark.is_on_front { FRONT } else { BEHIND };
        scene.group(Role::Tip(tip), |scene| scene.dot(place(mark.at), RADIUS, paint));
    }
    let dot = |mark: &Mark| {
        Rect::new(place(mark.at).0 - RADIUS, place(mark.at).1 - RADIUS, 2.0 * RADIUS, 2.0 * RADIUS)
    };
    let mut taken: Vec<Rect> = marks.iter().map(dot).collect();
    for mark in front.iter().chain(&behind) {
        label(scene, mark, place(mark.at), area, &mut taken);
    }
}

/// Names a point on the first side that is free. A crowded one has only its tip.
fn label(scene: &mut Scene, mark: &Mark, (x, y): (f64, f64), area: Rect, taken: &mut Vec<Rect>) {
    let text = fit(&printable(&mark.label), SMALL_TEXT_SIZE, false, MAX_LABEL_WIDTH);
    let (width, gap) = (text_width(&text, SMALL_TEXT_SIZE, false), RADIUS + 2.0);
    let (before, after, above, below) =
        (x - gap - width, x + gap, y - gap - LABEL_HEIGHT + 3.0, y + gap - 3.0);
    let level = y - LABEL_HEIGHT / 2.0;
    let sides = [
        (after + 2.0, level),
        (before - 2.0, level),
        (after, above),
        (before, below),
        (before, above),
        (after, below),
    ];
    let overlap =
        |a: &Rect, b: &Rect| a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom();
    let is_free = |room: &Rect| {
        let is_inside = room.x >= area.x && room.right() <= area.right() && room.bottom() <= area.bottom();
        is_inside && !taken.iter().any(|other| overlap(room, other))
    };
    if let Some(room) = sides.into_iter().map(|(x, y)| Rect::new(x, y, width, LABEL_HEIGHT)).find(is_free) {
        let paint = if mark.is_on_front { Paint::Ink } else { Paint::Muted };
        scene.text(Text::new(room.at(0.0, 0.5), Anchor::Start, &text).small().painted(paint));
        taken.push(room);
    }
}
