//! The widths and outlines of Noto Sans. Other sans-serif fonts, which an SVG viewer may use, are narrower.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId, OutlineBuilder};

use super::flatten::Segment;
use super::{Anchor, Point, Text};

/// The regular face and the bold one.
static FACES: LazyLock<[Face; 2]> = LazyLock::new(|| {
    [notosans::REGULAR_TTF, notosans::BOLD_TTF]
        .map(|file| Face::parse(file, 0).expect("the font is built in"))
});

/// A character's glyph, which is a box if the font lacks it, and its advance at a size of one.
fn glyph(face: &Face, character: char) -> (GlyphId, f64) {
    let glyph = face.glyph_index(character).unwrap_or_default();
    (glyph, f64::from(face.glyph_hor_advance(glyph).unwrap_or(0)) / f64::from(face.units_per_em()))
}

pub(crate) fn text_width(text: &str, size: f64, bold: bool) -> f64 {
    text.chars().map(|character| glyph(&FACES[usize::from(bold)], character).1).sum::<f64>() * size
}

/// As much of a text as fits into `width`, with an ellipsis if that is not all.
pub(crate) fn fit(text: &str, size: f64, bold: bool, width: f64) -> String {
    let face = &FACES[usize::from(bold)];
    let ellipsis = glyph(face, '…').1 * size;
    let (mut used, mut kept) = (0.0, 0);
    for (place, character) in text.char_indices() {
        used += glyph(face, character).1 * size;
        if used > width + 0.01 {
            return if kept == 0 { String::new() } else { format!("{}…", &text[..kept]) };
        }
        if used + ellipsis <= width {
            kept = place + character.len_utf8();
        }
    }
    text.into()
}

pub(super) fn outline(text: &Text) -> Vec<Segment> {
    let face = &FACES[usize::from(text.bold)];
    let before = match text.anchor {
        Anchor::Start => 0.0,
        Anchor::Middle => 0.5,
        Anchor::End => 1.0,
    };
    let mut tracer = Tracer {
        text,
        along: -before * text_width(&text.content, text.size, text.bold),
        scale: text.size / f64::from(face.units_per_em()),
        last: (0.0, 0.0),
        segments: Vec::new(),
    };
    for character in text.content.chars() {
        let (glyph, advance) = glyph(face, character);
        face.outline_glyph(glyph, &mut tracer);
        tracer.along += advance * text.size;
    }
    tracer.segments
}

/// Moves a glyph's outline from the font's coordinates to the scene's.
struct Tracer<'a> {
    text: &'a Text,
    /// From the text's position to the glyph's.
    along: f64,
    scale: f64,
    last: (f32, f32),
    segments: Vec<Segment>,
}

impl Tracer<'_> {
    fn place(&mut self, x: f32, y: f32) -> Point {
        self.last = (x, y);
        let (along, down) =
            (self.along + f64::from(x) * self.scale, self.text.drop() - f64::from(y) * self.scale);
        let (x, y) = self.text.at;
        if self.text.upright { (x + down, y - along) } else { (x + along, y + down) }
    }
}

impl OutlineBuilder for Tracer<'_> {
    fn move_to(&mut self, x: f32, y: f32) {
        let point = self.place(x, y);
        self.segments.push(Segment::Move(point));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let point = self.place(x, y);
        self.segments.push(Segment::Line(point));
    }

    /// PDF and PostScript have only cubic curves.
    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let towards = |from: f32, control: f32| from + (control - from) * 2.0 / 3.0;
        self.curve_to(
            towards(self.last.0, x1),
            towards(self.last.1, y1),
            towards(x, x1),
            towards(y, y1),
            x,
            y,
        );
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let points = [self.place(x1, y1), self.place(x2, y2), self.place(x, y)];
        self.segments.push(Segment::Curve(points));
    }

    /// Filling closes an outline in every format.
    fn close(&mut self) {}
}
