//! Each die's floorplan, coloured by the highest temperature of each block.

use std::collections::BTreeMap;

use ergscope_results::Row;

use crate::chart::heat::{BAR_ROOM, Scale};
use crate::chart::{Axis, MARGIN, heading, largest};
use crate::data::Data;
use crate::scene::{Anchor, Paint, Pen, Ramp, Rect, Role, SMALL_TEXT_SIZE, Scene, Text, text_width};
use crate::text::{cut, significant};

const MAX_HEIGHT: f64 = 420.0;
const LEAST_BAR_HEIGHT: f64 = 110.0;
/// The hottest blocks are drawn, if there are more.
const MAX_BLOCKS: usize = 4000;
/// So many of the hottest have edges, names and read-outs.
const DETAILED_BLOCKS: usize = 400;
const EDGE: Paint = Paint::Fixed([0x6b, 0x4a, 0x38]);
/// The colours span at least this many kelvins, so that an even die looks even.
const LEAST_SPAN: f64 = 1.0;

pub(crate) fn dies<'a>(data: &'a Data) -> Vec<&'a str> {
    let mut dies: Vec<&str> = data.floorplan.rows().map(|row| row.text("die")).collect();
    dies.dedup();
    dies.truncate(2);
    dies
}

pub(crate) fn draw(scene: &mut Scene, data: &Data) {
    dies(data).into_iter().for_each(|die| draw_die(scene, data, die));
}

pub(crate) fn draw_die(scene: &mut Scene, data: &Data, die: &str) {
    let mut blocks: Vec<Row> = data.floorplan.rows().filter(|row| row.text("die") == die).collect();
    let extent = |start: &str, length: &str| {
        let low = blocks.iter().map(|block| block.number(start)).fold(f64::MAX, f64::min);
        (
            low,
            (largest(blocks.iter().map(|block| block.number(start) + block.number(length) - low))).max(1e-6),
        )
    };
    let ((left, width), (bottom, height)) = (extent("x_mm", "width_mm"), extent("y_mm", "height_mm"));
    blocks.sort_by(|a, b| b.number("peak_k").total_cmp(&a.number("peak_k")));
    let (hot, cold) = (blocks[0].number("peak_k"), blocks[blocks.len() - 1].number("peak_k"));
    let scale = Scale::Linear(Axis::new("Peak temperature (K)", cold, hot.max(cold + LEAST_SPAN)));
    let title =
        format!("{} die: {} is hottest, at {hot:.1} K", die.to_uppercase(), cut(blocks[0].text("block"), 40));
    heading(scene, MARGIN, &title, &[]);

    let zoom = ((scene.width - Axis::WIDTH - BAR_ROOM) / width).min(MAX_HEIGHT / height);
    let room = (zoom * height).max(LEAST_BAR_HEIGHT);
    let top = scene.grow(room + Axis::HEIGHT + MARGIN) + MARGIN;
    let area = Rect::new(Axis::WIDTH, top + room - zoom * height, zoom * width, zoom * height);
    Axis::new("y (mm)", 0.0, height).draw_beside(scene, area);
    let mut units: BTreeMap<&str, Vec<Rect>> = BTreeMap::new();
    for (rank, &block) in blocks.iter().take(MAX_BLOCKS).enumerate() {
        let [x, y, width, height] =
            ["x_mm", "y_mm", "width_mm", "height_mm"].map(|column| zoom * block.number(column));
        let rect =
            Rect::new(area.x + x - zoom * left, area.bottom() - (y - zoom * bottom) - height, width, height);
        let paint = Ramp::Heat.paint(scale.fraction(block.number("peak_k")));
        if rank < DETAILED_BLOCKS {
            draw_block(scene, block, rect, paint)
        } else {
            scene.rect(rect, paint)
        }
        unit_of(block.text("block")).into_iter().for_each(|unit| units.entry(unit).or_default().push(rect));
    }
    units.iter().take(DETAILED_BLOCKS).for_each(|(name, rects)| draw_unit(scene, name, rects));
    Axis::new("x (mm)", 0.0, width).draw_below(scene, area);
    scale.draw(scene, Ramp::Heat, Rect::new(area.x, top, area.width, room));
}

fn draw_block(scene: &mut Scene, block: Row, rect: Rect, paint: Paint) {
    let name = cut(block.text("block"), 40);
    let tip = format!(
        "{name}: up to {:.2} K, {} W",
        block.number("peak_k"),
        significant(block.number("mean_w"), 3)
    );
    scene.group(Role::Tip(tip), |scene| {
        scene.rect(rect, paint);
        scene.outline(rect.corners(), Pen::new(EDGE, 0.2));
        let label = Text::new(rect.at(0.5, 0.5), Anchor::Middle, &name).small().painted(paint.contrast());
        let length = text_width(&name, SMALL_TEXT_SIZE, false) + 4.0;
        if rect.width >= length && rect.height >= SMALL_TEXT_SIZE + 1.0 {
            scene.text(label);
        } else if rect.height >= length && rect.width >= SMALL_TEXT_SIZE + 1.0 {
            scene.text(label.upright());
        }
    });
}

/// The core or compute unit that a block such as `core3_l1d` is part of.
fn unit_of(block: &str) -> Option<&str> {
    let (unit, _) = block.trim_start_matches("gpu_").split_once('_')?;
    (unit.starts_with("core") || unit.starts_with("unit")).then_some(unit)
}

/// Frames and names a unit, if its blocks make up a rectangle.
fn draw_unit(scene: &mut Scene, name: &str, blocks: &[Rect]) {
    let (x, y) = blocks.iter().fold((f64::MAX, f64::MAX), |(x, y), block| (x.min(block.x), y.min(block.y)));
    let (right, bottom) =
        (largest(blocks.iter().map(|it| it.right())), largest(blocks.iter().map(|it| it.bottom())));
    let frame = Rect::new(x, y, right - x, bottom - y);
    if blocks.iter().map(|block| block.width * block.height).sum::<f64>() < 0.98 * frame.width * frame.height
    {
        return;
    }
    scene.outline(frame.corners(), Pen::new(EDGE, 1.0));
    let width = text_width(name, SMALL_TEXT_SIZE, false) + 4.0;
    if frame.width > width && frame.height > 2.0 * SMALL_TEXT_SIZE {
        let plate = Rect::new(x + 0.5, y + 0.5, width, SMALL_TEXT_SIZE + 1.0);
        scene.rect(plate, Paint::Paper);
        scene.text(Text::new(plate.at(0.5, 0.5), Anchor::Middle, name).small().painted(Paint::Ink));
    }
}
