//! A picture as a list of shapes, and the four formats that it is drawn to.
//!
//! Lengths are CSS pixels, 96 to the inch, from the top left corner. `svg` keeps text as text. For the other
//! formats, `flatten` turns everything into filled and stroked outlines, so that they need no font.

mod eps;
mod flatten;
mod font;
mod paint;
mod pdf;
mod png;
mod svg;

pub(crate) use font::{fit, text_width};
pub(crate) use paint::{LEVELS, Paint, Ramp};

pub(crate) type Point = (f64, f64);

/// The size of all text but small print.
pub(crate) const TEXT_SIZE: f64 = 12.0;
pub(crate) const SMALL_TEXT_SIZE: f64 = 11.0;
const POINTS_PER_PIXEL: f64 = 0.75;
/// The lengths of a dash, and of the gap after it.
const DASHES: [f32; 2] = [4.0, 3.0];

/// A file format for figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Scalable Vector Graphics, with text that can be edited.
    Svg,
    /// Pixels, 300 to the inch.
    Png,
    /// A PDF page of the figure's size.
    Pdf,
    /// Encapsulated PostScript.
    Eps,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rect {
    pub(crate) x: f64,
    pub(crate) y: f64,
    pub(crate) width: f64,
    pub(crate) height: f64,
}

/// Which part of a text stands at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

/// One line of text. Its position is halfway up its capitals.
#[derive(Clone, Debug)]
pub(crate) struct Text {
    at: Point,
    content: String,
    anchor: Anchor,
    size: f64,
    bold: bool,
    /// Whether it reads from bottom to top.
    upright: bool,
    paint: Paint,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Pen {
    pub(crate) paint: Paint,
    pub(crate) width: f64,
    pub(crate) dashed: bool,
}

/// A grid of coloured cells.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    pub(crate) area: Rect,
    pub(crate) ramp: Ramp,
    /// Rows of equal length, from the top. A cell is a level of the ramp, or empty.
    pub(crate) rows: Vec<Vec<Option<u8>>>,
}

/// What the page's script does with a group of shapes. Files ignore it.
#[derive(Clone, Debug)]
pub(crate) enum Role {
    /// It stretches when `axis` is zoomed. `readout` is JSON: the values to show under the pointer.
    Pane { area: Rect, axis: &'static str, readout: String },
    /// The ticks under `area`, from zero to `end`, which are drawn again when `axis` is zoomed.
    Ticks { area: Rect, axis: &'static str, end: f64 },
    /// It shows this text under the pointer.
    Tip(String),
}

#[derive(Clone, Debug)]
enum Shape {
    Polygon(Vec<Point>, Paint),
    Line(Vec<Point>, Pen),
    Cells(Cells),
    Text(Text),
    Group(Role, Vec<Shape>),
}

/// A picture. Its width is given, and charts add to its height as they are drawn one under another.
#[derive(Clone, Debug)]
pub(crate) struct Scene {
    pub(crate) width: f64,
    pub(crate) height: f64,
    shapes: Vec<Shape>,
}

impl Scene {
    pub(crate) fn new(width: f64) -> Scene {
        Scene { width, height: 0.0, shapes: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    /// Adds to the height, and returns where the new room starts.
    pub(crate) fn grow(&mut self, height: f64) -> f64 {
        self.height += height;
        self.height - height
    }

    pub(crate) fn polygon(&mut self, points: Vec<Point>, paint: Paint) {
        self.shapes.push(Shape::Polygon(points, paint));
    }

    pub(crate) fn rect(&mut self, rect: Rect, paint: Paint) {
        self.polygon(rect.corners(), paint);
    }

    pub(crate) fn dot(&mut self, (x, y): Point, radius: f64, paint: Paint) {
        const SIDES: u32 = 24;
        let angles = (0..SIDES).map(|side| std::f64::consts::TAU * f64::from(side) / f64::from(SIDES));
        self.polygon(
            angles.map(|angle| (x + radius * angle.cos(), y + radius * angle.sin())).collect(),
            paint,
        );
    }

    pub(crate) fn line(&mut self, points: Vec<Point>, pen: Pen) {
        self.shapes.push(Shape::Line(points, pen));
    }

    /// The edge of a polygon.
    pub(crate) fn outline(&mut self, mut points: Vec<Point>, pen: Pen) {
        points.extend_from_within(..2);
        self.line(points, pen);
    }

    pub(crate) fn cells(&mut self, cells: Cells) {
        self.shapes.push(Shape::Cells(cells));
    }

    pub(crate) fn text(&mut self, text: Text) {
        self.shapes.push(Shape::Text(text));
    }

    /// Gives a role to whatever `draw` adds.
    pub(crate) fn group(&mut self, role: Role, draw: impl FnOnce(&mut Scene)) {
        let first = self.shapes.len();
        draw(self);
        let shapes = self.shapes.split_off(first);
        self.shapes.push(Shape::Group(role, shapes));
    }

    /// The picture as a file, in the light colours.
    pub(crate) fn render(&self, format: Format) -> Vec<u8> {
        match format {
            Format::Svg => svg::file(self).into_bytes(),
            Format::Png => png::file(self),
            Format::Pdf => pdf::file(self),
            Format::Eps => eps::file(self).into_bytes(),
        }
    }
}

impl Format {
    /// The format that a file name's extension stands for, in any case.
    pub fn of_extension(extension: &str) -> Option<Format> {
        let formats =
            [("svg", Format::Svg), ("png", Format::Png), ("pdf", Format::Pdf), ("eps", Format::Eps)];
        formats.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(extension)).map(|(_, format)| format)
    }
}

impl Rect {
    pub(crate) fn new(x: f64, y: f64, width: f64, height: f64) -> Rect {
        Rect { x, y, width, height }
    }

    pub(crate) fn right(self) -> f64 {
        self.x + self.width
    }

    pub(crate) fn bottom(self) -> f64 {
        self.y + self.height
    }

    /// The point at these fractions of the way to the right, and of the way up.
    pub(crate) fn at(self, across: f64, up: f64) -> Point {
        (self.x + across * self.width, self.bottom() - up * self.height)
    }

    pub(crate) fn corners(self) -> Vec<Point> {
        vec![(self.x, self.y), (self.right(), self.y), (self.right(), self.bottom()), (self.x, self.bottom())]
    }
}

impl Text {
    pub(crate) fn new(at: Point, anchor: Anchor, content: &str) -> Text {
        let content = crate::text::printable(content);
        Text { at, content, anchor, size: TEXT_SIZE, bold: false, upright: false, paint: Paint::Ink }
    }

    /// Small print, for ticks and notes.
    pub(crate) fn small(self) -> Text {
        Text { size: SMALL_TEXT_SIZE, paint: Paint::Muted, ..self }
    }

    pub(crate) fn bold(self) -> Text {
        Text { bold: true, ..self }
    }

    pub(crate) fn upright(self) -> Text {
        Text { upright: true, ..self }
    }

    pub(crate) fn painted(self, paint: Paint) -> Text {
        Text { paint, ..self }
    }

    /// Cut to at most this width.
    pub(crate) fn within(self, width: f64) -> Text {
        Text { content: fit(&self.content, self.size, self.bold, width), ..self }
    }

    /// How far its baseline lies below its position.
    fn drop(&self) -> f64 {
        0.36 * self.size
    }
}

impl Pen {
    pub(crate) const fn new(paint: Paint, width: f64) -> Pen {
        Pen { paint, width, dashed: false }
    }

    pub(crate) const fn dashed(self) -> Pen {
        Pen { dashed: true, ..self }
    }
}

/// Neighbouring cells of one level.
struct Run {
    row: usize,
    column: usize,
    length: usize,
}

impl Cells {
    fn columns(&self) -> usize {
        self.rows.first().map_or(0, Vec::len)
    }

    /// The paint and the runs of each level that occurs.
    fn runs(&self) -> impl Iterator<Item = (Paint, Vec<Run>)> {
        let mut levels: Vec<Vec<Run>> = (0..LEVELS).map(|_| Vec::new()).collect();
        for (row, cells) in self.rows.iter().enumerate() {
            let mut column = 0;
            for run in cells.chunk_by(|a, b| a == b) {
                if let Some(level) = run[0] {
                    levels[usize::from(level)].push(Run { row, column, length: run.len() });
                }
                column += run.len();
            }
        }
        (0..).map(|level| Paint::Level(self.ramp, level)).zip(levels).filter(|(_, runs)| !runs.is_empty())
    }
}

/// A number as short as it can be written, to so many decimals.
pub(crate) fn short(value: f64, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    let rounded = (value * scale).round() / scale;
    // Adding zero turns minus zero into zero.
    if rounded.is_finite() { rounded + 0.0 } else { 0.0 }
}
