//! A PDF of one page, which is as large as the scene.

use pdf_writer::types::LineJoinStyle;
use pdf_writer::{Content, Finish, Pdf, Rect, Ref};

use super::flatten::{Mark, Segment, marks};
use super::{DASHES, POINTS_PER_PIXEL, Point, Scene, short};

pub(super) fn file(scene: &Scene) -> Vec<u8> {
    let scale = POINTS_PER_PIXEL as f32;
    let (width, height) = (scene.width as f32 * scale, scene.height as f32 * scale);
    let mut content = Content::new();
    content.transform([scale, 0.0, 0.0, -scale, 0.0, height]).set_line_join(LineJoinStyle::RoundJoin);
    marks(scene).iter().for_each(|mark| draw(mark, &mut content));

    let [catalog, tree, page, stream] = [1, 2, 3, 4].map(Ref::new);
    let mut pdf = Pdf::new();
    // Publishers' tools often refuse later versions, and nothing here needs one.
    pdf.set_version(1, 4);
    pdf.catalog(catalog).pages(tree);
    pdf.pages(tree).kids([page]).count(1);
    let mut page = pdf.page(page);
    page.parent(tree).media_box(Rect::new(0.0, 0.0, width, height)).contents(stream).resources();
    page.finish();
    pdf.stream(stream, &content.finish());
    pdf.finish()
}

fn draw(mark: &Mark, content: &mut Content) {
    let [red, green, blue] = mark.paint.rgb().map(|part| f32::from(part) / 255.0);
    match mark.pen {
        Some(pen) => {
            let dashes = DASHES.into_iter().filter(|_| pen.dashed);
            content
                .set_stroke_rgb(red, green, blue)
                .set_line_width(pen.width as f32)
                .set_dash_pattern(dashes, 0.0)
        }
        None => content.set_fill_rgb(red, green, blue),
    };
    let narrow = |(x, y): Point| [x, y].map(|value| short(value, 2) as f32);
    for &segment in &mark.segments {
        match segment {
            Segment::Move(to) => content.move_to(narrow(to)[0], narrow(to)[1]),
            Segment::Line(to) => content.line_to(narrow(to)[0], narrow(to)[1]),
            Segment::Curve(points) => {
                let [[x1, y1], [x2, y2], [x, y]] = points.map(narrow);
                content.cubic_to(x1, y1, x2, y2, x, y)
            }
        };
    }
    if mark.pen.is_some() {
        content.stroke()
    } else {
        content.fill_nonzero()
    };
}
