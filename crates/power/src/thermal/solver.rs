//! Solves `C dT/dt = P - G T` for the rise `T` above ambient, in time that is linear in the number of nodes.
//!
//! A step applies the matrix exponential as a series of Chebyshev polynomials, so it is exact for any length
//! and needs no factorisation. Its cost grows with the square root of its length. All sums have a fixed order.

use super::network::Network;

/// The series is cut where its weights fall below `exp(-SERIES_DEPTH)`.
const SERIES_DEPTH: f64 = 21.0;
/// After this many of its longest time constants, the network is in its steady state to a part in 10^7.
const SETTLED: f64 = 16.0;
/// The residual of a steady state, as a share of the power.
const TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug)]
pub(super) struct Solver {
    capacity: Vec<f64>,
    /// `G`: its diagonal, and for each node the end of its run of neighbours.
    diagonal: Vec<f64>,
    ends: Vec<usize>,
    neighbours: Vec<(usize, f64)>,
    /// Bounds on the fastest rate of decay, and on the longest time constant.
    fastest_rate: f64,
    longest_seconds: f64,
}

impl Solver {
    pub(super) fn new(network: Network) -> Solver {
        let Network { capacity, to_air: mut diagonal, links } = network;
        let mut rows = vec![Vec::new(); capacity.len()];
        for (a, b, conductance) in links {
            for (node, other) in [(a, b), (b, a)] {
                diagonal[node] += conductance;
                rows[node].push((other, conductance));
            }
        }
        let ends = rows.iter().scan(0, |end, row| {
            *end += row.len();
            Some(*end)
        });
        // Gershgorin's bound.
        let fastest_rate = diagonal.iter().zip(&capacity).map(|(g, c)| 2.0 * g / c).fold(0.0, f64::max);
        let (ends, neighbours) = (ends.collect(), rows.concat());
        let mut solver = Solver { capacity, diagonal, ends, neighbours, fastest_rate, longest_seconds: 0.0 };
        // No entry of the inverse of G is negative, so the largest row sum of that times C bounds its spectrum.
        let mut row_sums = vec![0.0; rows.len()];
        solver.settle(&mut row_sums, &solver.capacity);
        solver.longest_seconds = row_sums.into_iter().fold(0.0, f64::max);
        solver
    }

    /// The longest time constant over the shortest.
    pub(super) fn stiffness(&self) -> f64 {
        self.fastest_rate * self.longest_seconds
    }

    /// Sets `flow` to the heat that leaves each node: `G rise`.
    fn outflow(&self, rise: &[f64], flow: &mut [f64]) {
        let mut start = 0;
        for (node, &end) in self.ends.iter().enumerate() {
            let inflow: f64 = self.neighbours[start..end].iter().map(|&(other, g)| g * rise[other]).sum();
            flow[node] = self.diagonal[node] * rise[node] - inflow;
            start = end;
        }
    }

    /// Moves `rise` on by `seconds` of constant power.
    pub(super) fn advance(&self, rise: &mut [f64], watts: &[f64], seconds: f64) {
        if seconds > SETTLED * self.longest_seconds {
            return self.settle(rise, watts);
        }
        // With M an Euler step of 2 / fastest_rate, term k + 1 is 2 M(term k) - term k - 1.
        let euler: Vec<f64> = self.capacity.iter().map(|c| 2.0 / (self.fastest_rate * c)).collect();
        let (mut term, mut before, mut flow) = (rise.to_vec(), rise.to_vec(), vec![0.0; rise.len()]);
        let weights = series_weights(seconds * self.fastest_rate / 2.0);
        rise.iter_mut().for_each(|rise| *rise *= weights[0]);
        for (k, weight) in weights.into_iter().enumerate().skip(1) {
            self.outflow(&term, &mut flow);
            for node in 0..rise.len() {
                let stepped = term[node] + euler[node] * (watts[node] - flow[node]);
                before[node] = if k == 1 { stepped } else { 2.0 * stepped - before[node] };
                rise[node] += weight * before[node];
            }
            std::mem::swap(&mut term, &mut before);
        }
    }

    /// Moves `rise` to the steady state, by conjugate gradients with the diagonal as preconditioner.
    pub(super) fn settle(&self, rise: &mut [f64], watts: &[f64]) {
        let nodes = rise.len();
        let norm = |vector: &[f64]| vector.iter().zip(&self.diagonal).map(|(x, g)| x * x / g).sum::<f64>();
        let goal = TOLERANCE * TOLERANCE * norm(watts);
        if goal == 0.0 {
            return rise.fill(0.0);
        }
        let (mut flow, mut direction) = (vec![0.0; nodes], vec![0.0; nodes]);
        self.outflow(rise, &mut flow);
        let mut residual: Vec<f64> = watts.iter().zip(&flow).map(|(watts, flow)| watts - flow).collect();
        let mut last = f64::INFINITY;
        // Exact arithmetic would need one round for each node at most.
        for _ in 0..50 * nodes {
            let error = norm(&residual);
            if error <= goal {
                break;
            }
            for node in 0..nodes {
                direction[node] = residual[node] / self.diagonal[node] + error / last * direction[node];
            }
            self.outflow(&direction, &mut flow);
            let length = error / direction.iter().zip(&flow).map(|(d, f)| d * f).sum::<f64>();
            for node in 0..nodes {
                rise[node] += length * direction[node];
                residual[node] -= length * flow[node];
            }
            last = error;
        }
    }
}

/// The weights in `exp(z (y - 1)) = sum of w[k] T_k(y)`. They are Bessel functions `I_k(z)`, whose ratios
/// follow from a backward recurrence, and they sum to one.
fn series_weights(z: f64) -> Vec<f64> {
    let terms = (2.0 * SERIES_DEPTH * z).sqrt() as usize + 8;
    let mut weights = vec![1.0; terms];
    let mut ratio = 0.0;
    for k in (1..terms).rev() {
        ratio = z / (2.0 * k as f64 + z * ratio);
        weights[k] = ratio;
    }
    weights[1] *= 2.0;
    for k in 2..terms {
        weights[k] *= weights[k - 1];
    }
    let sum: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / sum).collect()
}
