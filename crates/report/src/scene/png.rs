//! Pixels, fine enough for print.

use tiny_skia::{FillRule, LineJoin, Paint, Path, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use super::flatten::{Segment, marks};
use super::{DASHES, Scene};

const SCALE: f64 = 300.0 / 96.0;

pub(super) fn file(scene: &Scene) -> Vec<u8> {
    let [width, height] = [scene.width, scene.height].map(|length| ((length * SCALE) as u32).max(1));
    let mut pixels = Pixmap::new(width, height).expect("a figure's size is limited");
    let transform = Transform::from_scale(SCALE as f32, SCALE as f32);
    for mark in marks(scene) {
        let Some(path) = path(&mark.segments) else { continue };
        let ([red, green, blue], mut paint) = (mark.paint.rgb(), Paint::default());
        paint.set_color_rgba8(red, green, blue, u8::MAX);
        match mark.pen {
            Some(pen) => {
                let dash = StrokeDash::new(DASHES.into(), 0.0).filter(|_| pen.dashed);
                let stroke =
                    Stroke { width: pen.width as f32, line_join: LineJoin::Round, dash, ..Stroke::default() };
                pixels.stroke_path(&path, &paint, &stroke, transform, None);
            }
            None => pixels.fill_path(&path, &paint, FillRule::Winding, transform, None),
        }
    }
    pixels.encode_png().expect("writing to memory cannot fail")
}

fn path(segments: &[Segment]) -> Option<Path> {
    let mut path = PathBuilder::new();
    for &segment in segments {
        match segment {
            Segment::Move((x, y)) => path.move_to(x as f32, y as f32),
            Segment::Line((x, y)) => path.line_to(x as f32, y as f32),
            Segment::Curve(points) => {
                let [(x1, y1), (x2, y2), (x, y)] = points.map(|(x, y)| (x as f32, y as f32));
                path.cubic_to(x1, y1, x2, y2, x, y);
            }
        }
    }
    path.finish()
}
