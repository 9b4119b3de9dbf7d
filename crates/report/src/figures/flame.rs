//! The flame graph, with callers above their callees.

use std::collections::BTreeMap;

use crate::chart::{Axis, Key, MARGIN, heading};
use crate::data::{Data, Frame};
use crate::scene::{Anchor, Paint, Pen, Rect, Scene, Text};

const ROW: f64 = 17.0;
const LEAST_LABELLED: f64 = 24.0;
/// The files with the most cost each get one of these.
const PAINTS: [Paint; 5] = [Paint::SKY, Paint::ORANGE, Paint::PURPLE, Paint::YELLOW, Paint::GREEN];
const OTHERS: Key = ("other files", Paint::GREY);

/// Colours for frames, by the file that their code is in.
pub(crate) struct Colours<'a> {
    pub(crate) keys: Vec<Key<'a>>,
    modules: BTreeMap<&'a str, &'a str>,
}

impl<'a> Colours<'a> {
    pub(crate) fn of(data: &'a Data) -> Colours<'a> {
        let modules: BTreeMap<_, _> =
            data.functions.rows().map(|row| (row.text("function"), row.text("module"))).collect();
        let mut names = Vec::new();
        for name in data.functions.rows().map(|row| row.text("module")).filter(|name| !name.is_empty()) {
            if names.len() < PAINTS.len() && !names.contains(&name) {
                names.push(name);
            }
        }
        let mut colours = Colours { keys: names.into_iter().zip(PAINTS).collect(), modules };
        let used: Vec<Paint> = data.frames.iter().map(|frame| colours.paint(frame)).collect();
        colours.keys.push(OTHERS);
        colours.keys.retain(|key| used.contains(&key.1));
        colours
    }

    pub(crate) fn paint(&self, frame: &Frame) -> Paint {
        let module = self.modules.get(frame.name.as_str());
        self.keys.iter().find(|key| Some(&key.0) == module).unwrap_or(&OTHERS).1
    }
}

pub(crate) fn draw(scene: &mut Scene, data: &Data) {
    let width = scene.width - 6.0 * MARGIN;
    let frames = || data.frames.iter().filter(|frame| frame.share * width >= 1.0);
    let Some(deepest) = frames().map(|frame| frame.depth).max() else { return };
    let colours = Colours::of(data);
    heading(scene, 3.0 * MARGIN, "", &colours.keys);
    let height = ROW * (deepest + 1) as f64 + MARGIN;
    let area = Rect::new(3.0 * MARGIN, scene.grow(height + Axis::HEIGHT), width, height);
    for frame in frames() {
        let rect = Rect::new(
            area.at(frame.start, 0.0).0,
            area.y + ROW * frame.depth as f64,
            frame.share * width,
            ROW,
        );
        let paint = colours.paint(frame);
        scene.rect(rect, paint);
        scene.outline(rect.corners(), Pen::new(Paint::Paper, 0.7));
        if rect.width >= LEAST_LABELLED {
            let label = Text::new((rect.x + 3.0, rect.y + ROW / 2.0), Anchor::Start, &frame.name);
            scene.text(label.small().painted(paint.contrast()).within(rect.width - 6.0));
        }
    }
    Axis::new(&format!("Share of {} (%)", data.cost()), 0.0, 100.0).draw_below(scene, area);
}
