//! A scene as outlines to fill or stroke, which is all that the PDF, EPS and PNG writers know.

use super::{Cells, Paint, Pen, Point, Rect, Scene, Shape, font};

/// Cells overlap by this much, or viewers that smooth edges would show the paper between them.
const CELL_OVERLAP: f64 = 0.3;

#[derive(Clone, Copy, Debug)]
pub(super) enum Segment {
    Move(Point),
    Line(Point),
    Curve([Point; 3]),
}

pub(super) struct Mark {
    pub(super) segments: Vec<Segment>,
    pub(super) paint: Paint,
    /// A mark without a pen is filled.
    pub(super) pen: Option<Pen>,
}

/// The marks from back to front, starting with the paper.
pub(super) fn marks(scene: &Scene) -> Vec<Mark> {
    let paper = Rect::new(0.0, 0.0, scene.width, scene.height);
    let mut marks = vec![Mark { segments: joined(&paper.corners()), paint: Paint::Paper, pen: None }];
    add(&scene.shapes, &mut marks);
    marks.retain(|mark| mark.segments.len() > 1);
    marks
}

fn add(shapes: &[Shape], marks: &mut Vec<Mark>) {
    for shape in shapes {
        match shape {
            Shape::Polygon(points, paint) => {
                marks.push(Mark { segments: joined(points), paint: *paint, pen: None })
            }
            Shape::Line(points, pen) => {
                marks.push(Mark { segments: joined(points), paint: pen.paint, pen: Some(*pen) })
            }
            Shape::Text(text) => {
                marks.push(Mark { segments: font::outline(text), paint: text.paint, pen: None })
            }
            Shape::Cells(cells) => add_cells(cells, marks),
            Shape::Group(_, shapes) => add(shapes, marks),
        }
    }
}

fn add_cells(cells: &Cells, marks: &mut Vec<Mark>) {
    let area = cells.area;
    let (width, height) = (area.width / cells.columns() as f64, area.height / cells.rows.len() as f64);
    for (paint, runs) in cells.runs() {
        let rects = runs.iter().map(|run| {
            let (x, y) = (area.x + run.column as f64 * width, area.y + run.row as f64 * height);
            Rect::new(x, y, run.length as f64 * width + CELL_OVERLAP, height + CELL_OVERLAP)
        });
        marks.push(Mark {
            segments: rects.flat_map(|rect| joined(&rect.corners())).collect(),
            paint,
            pen: None,
        });
    }
}

fn joined(points: &[Point]) -> Vec<Segment> {
    let segment = |(index, &(x, y)): (usize, &Point)| {
        let point = (super::short(x, 3), super::short(y, 3));
        if index == 0 { Segment::Move(point) } else { Segment::Line(point) }
    };
    points.iter().enumerate().map(segment).collect()
}
