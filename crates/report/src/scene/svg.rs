//! SVG, as a file or as part of the page.

use std::fmt::Write;

use super::{Anchor, Cells, DASHES, Paint, Pen, Point, Rect, Role, Scene, Shape, Text, short};
use crate::markup::Markup;

const FONTS: &str = "'Noto Sans', 'Helvetica Neue', Helvetica, Arial, sans-serif";
/// Zooming magnifies horizontal positions, so they keep more decimals.
const DECIMALS: (i32, i32) = (4, 1);

#[derive(Clone, Copy, PartialEq)]
enum Target {
    File,
    /// Colours follow the theme, and groups tell the script their roles.
    Page,
}

pub(super) fn file(scene: &Scene) -> String {
    let (width, height) = (number(scene.width), number(scene.height));
    let attributes = [
        ("xmlns", "http://www.w3.org/2000/svg"),
        ("width", &width),
        ("height", &height),
        ("viewBox", &format!("0 0 {width} {height}")),
        ("font-family", FONTS),
        ("stroke-linejoin", "round"),
    ];
    let mut svg = Markup::default();
    svg.element("svg", &attributes, |svg| {
        svg.void("rect", &[("width", &width), ("height", &height), ("fill", &Paint::Paper.hex())]);
        Target::File.shapes(&scene.shapes, svg);
    });
    svg.finish() + "\n"
}

impl Scene {
    /// Adds the picture to a page. `label` is for screen readers.
    pub(crate) fn embed(&self, label: &str, page: &mut Markup) {
        let view = format!("0 0 {} {}", number(self.width), number(self.height));
        let attributes = [
            ("class", "scene"),
            ("viewBox", &view),
            ("width", &number(self.width)),
            ("role", "img"),
            ("aria-label", label),
        ];
        page.element("svg", &attributes, |svg| Target::Page.shapes(&self.shapes, svg));
    }
}

impl Target {
    fn colour(self, paint: Paint) -> String {
        if self == Target::Page { paint.css() } else { paint.hex() }
    }

    fn shapes(self, shapes: &[Shape], svg: &mut Markup) {
        for shape in shapes {
            match shape {
                Shape::Polygon(points, paint) => {
                    svg.void("path", &[("d", &path(points)), ("fill", &self.colour(*paint))])
                }
                Shape::Line(points, pen) => self.line(points, *pen, svg),
                Shape::Cells(cells) => self.cells(cells, svg),
                Shape::Text(text) => self.text(text, svg),
                Shape::Group(role, shapes) if self == Target::Page => self.group(role, shapes, svg),
                Shape::Group(_, shapes) => self.shapes(shapes, svg),
            }
        }
    }

    fn line(self, points: &[Point], pen: Pen, svg: &mut Markup) {
        let dashes = if pen.dashed { format!("{} {}", DASHES[0], DASHES[1]) } else { String::new() };
        let attributes = [
            ("d", &*path(points)),
            ("fill", "none"),
            ("stroke", &self.colour(pen.paint)),
            ("stroke-width", &number(pen.width)),
            ("stroke-dasharray", &dashes),
        ];
        svg.void("path", &attributes);
    }

    /// A run of cells is a stroke one cell wide, which takes fewer bytes than a rectangle.
    fn cells(self, cells: &Cells, svg: &mut Markup) {
        let Rect { x, y, width, height } = cells.area;
        let (across, down) = (width / cells.columns() as f64, height / cells.rows.len() as f64);
        let transform =
            format!("matrix({} 0 0 {} {} {})", short(across, 6), short(down, 6), number(x), number(y));
        svg.element("g", &[("transform", &transform), ("shape-rendering", "crispEdges")], |svg| {
            for (paint, runs) in cells.runs() {
                let (mut path, mut pen) = (String::from("M0 .5"), (0, 0));
                for run in runs {
                    let _ = write!(
                        path,
                        "m{} {}h{}",
                        run.column as i64 - pen.0 as i64,
                        run.row - pen.1,
                        run.length
                    );
                    pen = (run.column + run.length, run.row);
                }
                svg.void("path", &[("d", &path), ("stroke", &self.colour(paint))]);
            }
        });
    }

    fn text(self, text: &Text, svg: &mut Markup) {
        let (x, y) = (number(text.at.0), number(text.at.1));
        let anchor = match text.anchor {
            Anchor::Start => "",
            Anchor::Middle => "middle",
            Anchor::End => "end",
        };
        let turn = if text.upright { format!("rotate(-90 {x} {y})") } else { String::new() };
        let attributes = [
            ("x", x.as_str()),
            ("y", &number(text.at.1 + text.drop())),
            ("font-size", &number(text.size)),
            ("font-weight", if text.bold { "bold" } else { "" }),
            ("text-anchor", anchor),
            ("transform", &turn),
            ("fill", &self.colour(text.paint)),
        ];
        svg.leaf("text", &attributes, &text.content);
    }

    fn group(self, role: &Role, shapes: &[Shape], svg: &mut Markup) {
        let inside = |svg: &mut Markup| self.shapes(shapes, svg);
        let numbers = |area: &Rect| [area.x, area.y, area.width, area.height].map(number);
        match role {
            Role::Pane { area, axis, readout } => {
                let place = numbers(area);
                let [x, y, width, height] = place.each_ref().map(String::as_str);
                let frame = [("x", x), ("y", y), ("width", width), ("height", height)];
                let view = place.join(" ");
                let zooming = [
                    ("class", "pane"),
                    ("viewBox", &view),
                    ("preserveAspectRatio", "none"),
                    ("data-axis", axis),
                    ("data-readout", readout),
                ];
                svg.element("svg", &[&frame[..], &zooming].concat(), inside);
                svg.void("rect", &[&frame[..], &[("class", "grip")]].concat());
            }
            Role::Ticks { area, axis, end } => {
                let (area, end) = (numbers(area).join(" "), end.to_string());
                svg.element(
                    "g",
                    &[("class", "ticks"), ("data-axis", axis), ("data-area", &area), ("data-end", &end)],
                    inside,
                );
            }
            Role::Tip(tip) => svg.element("g", &[("data-tip", tip)], inside),
        }
    }
}

fn number(value: f64) -> String {
    short(value, 2).to_string()
}

fn path(points: &[Point]) -> String {
    let (mut path, mut last) = (String::new(), None);
    for point in points {
        let (x, y) = (short(point.0, DECIMALS.0), short(point.1, DECIMALS.1));
        let _ = match last.replace((x, y)) {
            None => write!(path, "M{x} {y}"),
            Some(last) if last == (x, y) => Ok(()),
            Some(last) if last.1 == y => write!(path, "H{x}"),
            Some(last) if last.0 == x => write!(path, "V{y}"),
            Some(_) => write!(path, "L{x} {y}"),
        };
    }
    path
}
