//! Non-negative least squares, by Lawson and Hanson's active set on the normal equations.

/// Added to the diagonal, so that equal columns share their weight and nothing is singular.
const RIDGE: f64 = 1e-9;

/// The sums of products that `A x = 1` needs. Rows can be added and taken away.
#[derive(Clone)]
pub(super) struct Equations {
    gram: Vec<Vec<f64>>,
    right: Vec<f64>,
}

impl Equations {
    pub(super) fn new(unknowns: usize) -> Equations {
        Equations { gram: vec![vec![0.0; unknowns]; unknowns], right: vec![0.0; unknowns] }
    }

    /// A `weight` of -1 takes a row away.
    pub(super) fn add(&mut self, row: &[f64], weight: f64) {
        for (i, &a) in row.iter().enumerate().filter(|&(_, &a)| a != 0.0) {
            self.right[i] += weight * a;
            self.gram[i].iter_mut().zip(row).for_each(|(sum, b)| *sum += weight * a * b);
        }
    }

    /// The best `x >= 0`. No entry of a row should be far above one.
    pub(super) fn solve(&self) -> Vec<f64> {
        let unknowns = self.right.len();
        let (mut x, mut free) = (vec![0.0; unknowns], Vec::new());
        for _ in 0..3 * unknowns {
            let slope =
                |i: usize| self.right[i] - free.iter().map(|&j: &usize| self.gram[i][j] * x[j]).sum::<f64>();
            let held = (0..unknowns).filter(|i| !free.contains(i)).map(|i| (i, slope(i)));
            match held.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((steepest, slope)) if slope > RIDGE => free.push(steepest),
                _ => break,
            }
            // Move towards the best point, and hold each unknown that reaches zero on the way.
            loop {
                let best = self.solve_for(&free);
                let blocked = free.iter().zip(&best).filter(|&(_, &best)| best < 0.0);
                let stop =
                    blocked.map(|(&i, best)| (i, x[i] / (x[i] - best))).min_by(|a, b| a.1.total_cmp(&b.1));
                let share = stop.map_or(1.0, |(_, share)| share);
                free.iter().zip(&best).for_each(|(&i, best)| x[i] = (x[i] + share * (best - x[i])).max(0.0));
                let Some((stopped, _)) = stop else { break };
                x[stopped] = 0.0;
                free.retain(|&i| i != stopped);
            }
        }
        x
    }

    /// Solves for the unknowns `free` alone, by Gaussian elimination: the matrix is positive definite.
    fn solve_for(&self, free: &[usize]) -> Vec<f64> {
        let size = free.len();
        let row = |&i: &usize| -> Vec<f64> {
            let entry =
                |&j: &usize| self.gram[i][j] + if i == j { RIDGE * (1.0 + self.gram[i][i]) } else { 0.0 };
            free.iter().map(entry).chain([self.right[i]]).collect()
        };
        let mut rows: Vec<Vec<f64>> = free.iter().map(row).collect();
        for pivot in 0..size {
            let above = rows[pivot].clone();
            for (_, row) in rows.iter_mut().enumerate().filter(|&(index, _)| index != pivot) {
                let factor = row[pivot] / above[pivot];
                row.iter_mut().zip(&above).skip(pivot).for_each(|(entry, above)| *entry -= factor * above);
            }
        }
        rows.iter().enumerate().map(|(i, row)| row[size] / row[i]).collect()
    }
}
