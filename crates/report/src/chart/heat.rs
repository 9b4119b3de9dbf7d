//! Heat maps: rows against time, coloured by a value.

use std::ops::Range;

use super::{Axis, LINE, MARGIN, heading, largest};
use crate::scene::{
    Anchor, Cells, LEVELS, Paint, Pen, Ramp, Rect, Role, SMALL_TEXT_SIZE, Scene, Text, text_width,
};
use crate::text::{ratio, rounded};

/// A map with more rows or columns is drawn with neighbours averaged, which bounds the page's size.
const MAX_ROWS: usize = 200;
pub(crate) const MAX_COLUMNS: usize = 256;
/// The room of a colour bar, with its ticks and label.
pub(crate) const BAR_ROOM: f64 = 76.0;
const LABEL_SHARE: f64 = 0.26;
const LABEL_PITCH: f64 = 13.0;

/// How values turn into colours.
pub(crate) enum Scale {
    Linear(Axis),
    /// From one to ten to this power.
    Logarithmic(String, u32),
}

/// Rows that have one label.
pub(crate) struct Band {
    pub(crate) rows: Range<usize>,
    pub(crate) label: String,
    /// What the page shows under the pointer.
    pub(crate) detail: String,
}

pub(crate) struct Map {
    pub(crate) title: String,
    pub(crate) time: Axis,
    /// What the rows are.
    pub(crate) rows_label: &'static str,
    /// Rows of equal length, from the top, whose columns divide the time evenly. A zero is left blank.
    pub(crate) values: Vec<Vec<f64>>,
    pub(crate) bands: Vec<Band>,
    /// Whether lines divide the bands.
    pub(crate) ruled: bool,
    pub(crate) scale: Scale,
    pub(crate) ramp: Ramp,
}

impl Scale {
    pub(crate) fn logarithmic(label: String, high: f64) -> Scale {
        Scale::Logarithmic(label, high.log10().ceil().clamp(1.0, 20.0) as u32)
    }

    pub(crate) fn fraction(&self, value: f64) -> f64 {
        match self {
            Scale::Linear(axis) => axis.fraction(value),
            Scale::Logarithmic(_, powers) => (value.max(1.0).log10() / f64::from(*powers)).min(1.0),
        }
    }

    pub(crate) fn label(&self) -> &str {
        match self {
            Scale::Linear(axis) => &axis.label,
            Scale::Logarithmic(label, _) => label,
        }
    }

    pub(crate) fn ticks(&self) -> Vec<(f64, String)> {
        match *self {
            Scale::Linear(ref axis) => axis.ticks(5.0),
            Scale::Logarithmic(_, powers) => {
                let name =
                    |power: u32| rounded(10f64.powi(power as i32)).replace(".00", "").replace(".0", "");
                (0..=powers).map(|power| (f64::from(power) / f64::from(powers), name(power))).collect()
            }
        }
    }

    /// Draws a colour bar to the right of `area`.
    pub(crate) fn draw(&self, scene: &mut Scene, ramp: Ramp, area: Rect) {
        let bar = Rect::new(area.right() + 12.0, area.y, 10.0, area.height);
        scene.cells(Cells {
            area: bar,
            ramp,
            rows: (0..LEVELS).rev().map(|level| vec![Some(level)]).collect(),
        });
        for (fraction, text) in self.ticks() {
            scene.text(Text::new((bar.right() + 4.0, bar.at(0.0, fraction).1), Anchor::Start, &text).small());
        }
        let middle = (area.right() + BAR_ROOM - 8.0, area.at(0.0, 0.5).1);
        scene.text(Text::new(middle, Anchor::Middle, self.label()).small().painted(Paint::Ink).upright());
    }
}

impl Map {
    pub(crate) fn draw(&self, scene: &mut Scene, height: f64) {
        let widest = largest(self.bands.iter().map(|band| text_width(&band.label, SMALL_TEXT_SIZE, false)));
        let label_width = widest.min(LABEL_SHARE * scene.width);
        let left = MARGIN + LINE + label_width + 10.0;
        heading(scene, MARGIN, &self.title, &[]);
        let area = Rect::new(
            left,
            scene.grow(height + Axis::HEIGHT + 4.0) + 4.0,
            scene.width - left - BAR_ROOM,
            height,
        );
        scene.rect(area, Paint::Panel);
        let level = |&value: &f64| (value > 0.0).then(|| Ramp::level(self.scale.fraction(value)));
        let rows = shrunk(&self.values, MAX_ROWS, MAX_COLUMNS)
            .iter()
            .map(|row| row.iter().map(level).collect())
            .collect();
        scene.group(Role::Pane { area, axis: self.time.zoom, readout: self.readout() }, |scene| {
            scene.cells(Cells { area, ramp: self.ramp, rows });
        });
        let y_of = |row: f64| area.y + area.height * row / self.values.len() as f64;
        for band in self.bands.iter().filter(|band| self.ruled && band.rows.start > 0) {
            let y = y_of(band.rows.start as f64);
            scene.line(vec![(area.x - 4.0, y), (area.right(), y)], Pen::new(Paint::Muted, 0.4));
        }
        for (y, label) in self.labels(y_of) {
            scene.text(Text::new((area.x - 6.0, y), Anchor::End, label).small().within(label_width));
        }
        scene.text(Text::new((MARGIN + 6.0, area.at(0.0, 0.5).1), Anchor::Middle, self.rows_label).upright());
        self.time.draw_below(scene, area);
        self.scale.draw(scene, self.ramp, area);
    }

    /// The labels that have room, with their places. Ruled bands come first if they are tall or busy.
    pub(super) fn labels(&self, place_of: impl Fn(f64) -> f64) -> Vec<(f64, &str)> {
        let mut bands: Vec<&Band> = self.bands.iter().collect();
        let sum = |rows: &[Vec<f64>]| rows.iter().flatten().sum::<f64>();
        let total = sum(&self.values);
        let weight = |rows: Range<usize>| {
            ratio(rows.len() as f64, self.values.len() as f64) + ratio(sum(&self.values[rows]), total)
        };
        if self.ruled {
            bands.sort_by_cached_key(|band| std::cmp::Reverse(weight(band.rows.clone()).to_bits()));
        }
        let mut labels: Vec<(f64, &str)> = Vec::new();
        for band in bands {
            let place = place_of((band.rows.start + band.rows.end) as f64 / 2.0);
            if labels.iter().all(|other| (other.0 - place).abs() >= LABEL_PITCH) {
                labels.push((place, &band.label));
            }
        }
        labels
    }

    /// The `Readout` of page.js.
    fn readout(&self) -> String {
        let band = |band: &Band| (band.rows.end as f32 / self.values.len() as f32, band.detail.clone());
        let bands: Vec<_> = self.bands.iter().map(band).collect();
        format!("{{\"bands\":{}}}", serde_json::to_string(&bands).expect("bands are plain data"))
    }
}

/// A grid of at most so many rows and columns, each cell the mean of those that it covers.
pub(super) fn shrunk(values: &[Vec<f64>], rows: usize, columns: usize) -> Vec<Vec<f64>> {
    let spans = |length: usize, most: usize| {
        let count = length.min(most);
        (0..count).map(move |index| index * length / count..(index + 1) * length / count)
    };
    let mean = |rows: &[Vec<f64>], columns: Range<usize>| {
        rows.iter().flat_map(|row| &row[columns.clone()]).sum::<f64>() / (rows.len() * columns.len()) as f64
    };
    let row = |rows: &[Vec<f64>]| spans(rows[0].len(), columns).map(|span| mean(rows, span)).collect();
    spans(values.len(), rows).map(|span| row(&values[span])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_takes_means_and_leaves_a_small_grid_alone() {
        let values = vec![vec![1.0, 3.0, 0.0, 0.0], vec![5.0, 7.0, 0.0, 8.0]];
        assert_eq!(shrunk(&values, 1, 2), [[4.0, 2.0]]);
        assert_eq!(shrunk(&values, 9, 9), values);
    }
}
