//! Encapsulated PostScript.

use super::flatten::{Segment, marks};
use super::{DASHES, POINTS_PER_PIXEL, Point, Scene, short};

pub(super) fn file(scene: &Scene) -> String {
    let (width, height) =
        (short(scene.width * POINTS_PER_PIXEL, 2), short(scene.height * POINTS_PER_PIXEL, 2));
    let mut lines = vec![
        "%!PS-Adobe-3.0 EPSF-3.0".into(),
        format!("%%BoundingBox: 0 0 {} {}", width.ceil(), height.ceil()),
        format!("%%HiResBoundingBox: 0 0 {width} {height}"),
        "%%Creator: Ergscope\n%%LanguageLevel: 2\n%%EndComments".into(),
        "save 3 dict begin /m {moveto} bind def /l {lineto} bind def /c {curveto} bind def".into(),
        format!("0 {height} translate {POINTS_PER_PIXEL} -{POINTS_PER_PIXEL} scale 1 setlinejoin"),
    ];
    let point = |(x, y): Point| format!("{} {}", short(x, 2), short(y, 2));
    for mark in marks(scene) {
        let [red, green, blue] = mark.paint.rgb().map(|part| short(f64::from(part) / 255.0, 3));
        lines.push(format!("{red} {green} {blue} setrgbcolor"));
        lines.extend(mark.segments.iter().map(|&segment| match segment {
            Segment::Move(to) => format!("{} m", point(to)),
            Segment::Line(to) => format!("{} l", point(to)),
            Segment::Curve(points) => format!("{} c", points.map(point).join(" ")),
        }));
        lines.push(match mark.pen {
            Some(pen) => {
                let dashes = if pen.dashed { format!("{} {}", DASHES[0], DASHES[1]) } else { String::new() };
                format!("{} setlinewidth [{dashes}] 0 setdash stroke", pen.width)
            }
            None => "fill".into(),
        });
    }
    lines.join("\n") + "\nend restore showpage\n%%EOF\n"
}
