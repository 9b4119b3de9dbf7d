//! samples.csv: some statistics for each of a few hundred stretches of time.

use std::collections::BTreeMap;

use ergscope_results::Table;

use crate::chart::Axis;
use crate::text::ratio;

pub(crate) struct Samples {
    pub(crate) axis: Axis,
    /// Where on the axis each stretch starts, and where the last one ends.
    pub(crate) edges: Vec<f64>,
    pub(crate) seconds: Vec<f64>,
    columns: BTreeMap<String, Vec<f64>>,
}

impl Samples {
    pub(super) fn of(table: &Table) -> Samples {
        let seconds: Vec<f64> = table.rows().map(|row| row.number("end_s") - row.number("start_s")).collect();
        let column = |name: &String| (name.clone(), table.rows().map(|row| row.number(name)).collect());
        let edges = edges(&seconds);
        Samples {
            axis: Axis::time(edges[seconds.len()]),
            edges,
            seconds,
            columns: table.header().iter().map(column).collect(),
        }
    }

    /// Only the stretches with a kernel in flight, end to end along an axis of GPU cycles.
    pub(crate) fn during_kernels(&self) -> Samples {
        let cycles = self.column("gpu.cycles");
        let kept = |values: &[f64]| {
            values.iter().zip(&cycles).filter(|pair| *pair.1 > 0.0).map(|pair| *pair.0).collect()
        };
        let lengths: Vec<f64> = kept(&cycles);
        let edges = edges(&lengths);
        let columns = self.columns.iter().map(|(name, values)| (name.clone(), kept(values))).collect();
        Samples { axis: Axis::gpu_time(edges[lengths.len()]), edges, seconds: kept(&self.seconds), columns }
    }

    /// Whether a statistic was ever other than zero.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.columns.get(name).is_some_and(|values| values.iter().any(|&value| value != 0.0))
    }

    /// The statistics that start and end so and were not always zero, each by what stands between.
    pub(crate) fn matching<'a>(&'a self, prefix: &str, suffix: &str) -> Vec<&'a str> {
        let between =
            |name: &'a String| name.strip_prefix(prefix)?.strip_suffix(suffix).filter(|_| self.has(name));
        self.columns.keys().filter_map(between).collect()
    }

    pub(crate) fn column(&self, name: &str) -> Vec<f64> {
        self.columns.get(name).cloned().unwrap_or_else(|| vec![0.0; self.seconds.len()])
    }

    /// The sum of some statistics in each stretch.
    pub(crate) fn sum(&self, names: impl IntoIterator<Item = String>) -> Vec<f64> {
        let mut sums = vec![0.0; self.seconds.len()];
        for values in names.into_iter().filter_map(|name| self.columns.get(&name)) {
            sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        }
        sums
    }

    /// Divides counts among stretches of equal length along the axis.
    pub(crate) fn spread(&self, counts: &[f64], stretches: usize) -> Vec<f64> {
        let mut spread = vec![0.0; stretches];
        for (span, count) in self.edges.windows(2).zip(counts) {
            let [start, end] = [span[0], span[1]].map(|edge| self.axis.fraction(edge) * stretches as f64);
            for (place, sum) in spread.iter_mut().enumerate().take(end.ceil() as usize).skip(start as usize) {
                *sum += count * ratio(end.min(place as f64 + 1.0) - start.max(place as f64), end - start);
            }
        }
        spread
    }
}

fn edges(lengths: &[f64]) -> Vec<f64> {
    let mut edges = vec![0.0];
    lengths.iter().for_each(|length| edges.push(edges[edges.len() - 1] + length));
    edges
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(rows: &[[f64; 3]]) -> Samples {
        let mut table = Table::new(["start_s", "end_s", "gpu.cycles"].map(String::from).into());
        rows.iter().for_each(|row| table.push(row.map(Into::into).into()));
        Samples::of(&table)
    }

    #[test]
    fn spreading_divides_each_count_by_overlap() {
        let samples = samples(&[[0.0, 3.0, 0.0], [3.0, 4.0, 0.0]]);
        assert_eq!(samples.spread(&[30.0, 7.0], 2), [20.0, 17.0]);
    }

    #[test]
    fn the_time_between_kernels_folds_away() {
        let folded =
            samples(&[[0.0, 1.0, 0.0], [1.0, 2.0, 50.0], [2.0, 9.0, 0.0], [9.0, 9.5, 25.0]]).during_kernels();
        assert_eq!((folded.edges, folded.seconds), (vec![0.0, 50.0, 75.0], vec![1.0, 0.5]));
    }
}
