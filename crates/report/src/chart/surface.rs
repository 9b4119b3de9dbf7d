//! A heat map as a landscape, whose height is the value.

use super::heat::{Map, shrunk};
use super::{LINE, MARGIN, heading};
use crate::scene::{Anchor, Paint, Pen, Point, Rect, Scene, Text};

/// The most points of the mesh, along each side.
const MESH: usize = 56;
const LEFT: f64 = 58.0;
/// The shares of the width for the labels of the rows, and for the slant of their axis.
const LABEL_SHARE: f64 = 0.19;
const SLANT_SHARE: f64 = 0.22;
/// The depth of the floor and the height of the walls on the paper, as shares of the width.
const DEPTH_SHARE: f64 = 0.33;
const WALL_SHARE: f64 = 0.22;
const RULE: Pen = Pen::new(Paint::Muted, 0.8);

/// An oblique view: time runs to the right, and rows away and to the right.
struct View {
    origin: Point,
    across: f64,
    away: Point,
    up: f64,
}

impl View {
    /// Each coordinate runs from 0 to 1.
    fn place(&self, time: f64, depth: f64, height: f64) -> Point {
        let (x, y) = self.origin;
        (x + time * self.across + depth * self.away.0, y - depth * self.away.1 - height * self.up)
    }
}

pub(crate) fn draw(scene: &mut Scene, map: &Map) {
    heading(scene, MARGIN, &map.title, &[]);
    let width = scene.width;
    let (away, up) = ((SLANT_SHARE * width, DEPTH_SHARE * width), WALL_SHARE * width);
    let origin = (LEFT, scene.grow(away.1 + up + 3.0 * LINE) + away.1 + up + LINE / 2.0);
    let view = View { origin, across: width * (1.0 - LABEL_SHARE - SLANT_SHARE) - LEFT, away, up };
    draw_walls(scene, &view, map);
    draw_mesh(scene, &view, map);

    let floor = Rect::new(origin.0, origin.1, view.across, 0.0);
    map.time.draw_below(scene, floor);
    scene.line(vec![view.place(1.0, 0.0, 0.0), view.place(1.0, 1.0, 0.0)], RULE);
    for (rise, label) in map.labels(|row| (1.0 - row / map.values.len() as f64) * away.1) {
        let (x, y) = view.place(1.0, rise / away.1, 0.0);
        scene.line(vec![(x, y), (x + 6.0, y)], RULE);
        scene.text(Text::new((x + 10.0, y), Anchor::Start, label).small().within(width - MARGIN - x - 10.0));
    }
    scene.text(Text::new((width - MARGIN, origin.1 + 12.0 + LINE), Anchor::End, map.rows_label));
}

fn draw_walls(scene: &mut Scene, view: &View, map: &Map) {
    let floor = [(0.0, 0.0), (0.0, 1.0), (1.0, 1.0), (1.0, 0.0)];
    scene.polygon(floor.map(|(time, depth)| view.place(time, depth, 0.0)).into(), Paint::Panel);
    for (height, text) in map.scale.ticks() {
        let wall: Vec<Point> =
            floor[..3].iter().map(|&(time, depth)| view.place(time, depth, height)).collect();
        scene.text(Text::new((wall[0].0 - 6.0, wall[0].1), Anchor::End, &text).small());
        scene.line(wall, Pen::new(Paint::Grid, 0.8));
    }
    scene.line(vec![view.place(0.0, 0.0, 0.0), view.place(0.0, 0.0, 1.0)], RULE);
    scene.text(Text::new((MARGIN + 6.0, view.origin.1), Anchor::Start, map.scale.label()).upright());
}

/// Paints from the back and from the left, so that nearer faces hide farther ones.
fn draw_mesh(scene: &mut Scene, view: &View, map: &Map) {
    let grid = shrunk(&map.values, MESH, MESH);
    let (rows, columns) = (grid.len(), grid.first().map_or(0, Vec::len));
    // A grid of one row or column is drawn as two.
    let (last_row, last_column) = (rows.max(2) - 1, columns.max(2) - 1);
    let height =
        |(row, column): (usize, usize)| map.scale.fraction(grid[row.min(rows - 1)][column.min(columns - 1)]);
    let place = |(row, column): (usize, usize)| {
        view.place(
            column as f64 / last_column as f64,
            1.0 - row as f64 / last_row as f64,
            height((row, column)),
        )
    };
    for (row, column) in (0..last_row).flat_map(|row| (0..last_column).map(move |column| (row, column))) {
        let corners = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column)];
        let mean = corners.map(height).iter().sum::<f64>() / 4.0;
        let (fill, edge) = match mean > 0.0 {
            true => (map.ramp.paint(mean), Paint::Fixed([0x20, 0x24, 0x38])),
            false => (Paint::Panel, Paint::Grid),
        };
        scene.polygon(corners.map(place).into(), fill);
        scene.outline(corners.map(place).into(), Pen::new(edge, 0.2));
    }
}
