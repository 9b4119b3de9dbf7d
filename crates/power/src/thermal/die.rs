//! A die in its package, with the temperature of every node.

use std::fmt::Write;

use super::network::{LUMPING, Network, TRAPEZOIDS};
use super::solver::Solver;
use super::{Floorplan, Package, files};
use crate::Error;

/// Beyond this ratio of time constants, a long step would take minutes.
const MAX_STIFFNESS: f64 = 1e11;
const LAYER_PREFIXES: [&str; 4] = ["", "iface_", "hsp_", "hsink_"];

/// A floorplan on a package, and how hot it is.
#[derive(Clone, Debug)]
pub struct Die {
    floorplan: Floorplan,
    solver: Solver,
    ambient_k: f64,
    /// The heat capacity of a square metre of silicon.
    capacity_per_m2: f64,
    /// Each node's kelvin above ambient. The blocks come first.
    rise: Vec<f64>,
}

impl Die {
    /// A die at the temperature of the air.
    pub fn new(floorplan: Floorplan, package: &Package, ambient_k: f64) -> Result<Die, Error> {
        let [width, height] = floorplan.size();
        if width.max(height) >= package.spreader_side_m {
            let side = package.spreader_side_m;
            return Err(Error::new(format!(
                "a die of {width:.4} m by {height:.4} m does not fit on a heat spreader of {side} m"
            )));
        }
        let solver = Solver::new(Network::new(&floorplan, package));
        if solver.stiffness() > MAX_STIFFNESS {
            return Err(Error::new(format!(
                "the longest time constant is over {MAX_STIFFNESS:e} times the shortest; merge the thinnest blocks"
            )));
        }
        Ok(Die {
            rise: vec![0.0; 4 * floorplan.blocks.len() + TRAPEZOIDS],
            capacity_per_m2: LUMPING * package.die.heat_capacity * package.die.thickness_m,
            floorplan,
            solver,
            ambient_k,
        })
    }

    /// Its floorplan.
    pub fn floorplan(&self) -> &Floorplan {
        &self.floorplan
    }

    /// Each block's temperature in kelvin.
    pub fn temperatures(&self) -> impl Iterator<Item = f64> {
        self.rise[..self.floorplan.blocks.len()].iter().map(|rise| rise + self.ambient_k)
    }

    pub(crate) fn hottest(&self) -> f64 {
        self.temperatures().fold(0.0, f64::max)
    }

    /// The kelvin a second that silicon gains at this power density, before any heat has left it.
    pub(crate) fn heating_rate(&self, watts_per_m2: f64) -> f64 {
        watts_per_m2 / self.capacity_per_m2
    }

    /// Lets `seconds` pass with these watts in the blocks.
    pub fn advance(&mut self, watts: &[f64], seconds: f64) {
        let watts = self.for_every_node(watts);
        self.solver.advance(&mut self.rise, &watts, seconds);
    }

    /// Goes to the steady state of these watts in the blocks.
    pub fn settle(&mut self, watts: &[f64]) {
        let watts = self.for_every_node(watts);
        self.solver.settle(&mut self.rise, &watts);
    }

    fn for_every_node(&self, watts: &[f64]) -> Vec<f64> {
        assert_eq!(watts.len(), self.floorplan.blocks.len());
        watts.iter().copied().chain(std::iter::repeat(0.0)).take(self.rise.len()).collect()
    }

    /// Puts every node at one temperature.
    pub fn fill(&mut self, kelvin: f64) {
        self.rise.fill(kelvin - self.ambient_k);
    }

    /// Every node's temperature, as HotSpot's `.steady` file with so many decimals.
    pub fn to_steady(&self, decimals: usize) -> String {
        let mut text = String::new();
        for (name, rise) in self.node_names().iter().zip(&self.rise) {
            let _ = writeln!(text, "{name}\t{:.decimals$}", rise + self.ambient_k);
        }
        text
    }

    /// Takes every node's temperature from a `.steady` file.
    pub fn restore(&mut self, steady: &str) -> Result<(), Error> {
        let kelvin = files::read_steady(steady, &self.node_names())?;
        self.rise = kelvin.iter().map(|kelvin| kelvin - self.ambient_k).collect();
        Ok(())
    }

    fn node_names(&self) -> Vec<String> {
        let layer = |prefix| self.floorplan.blocks.iter().map(move |block| format!("{prefix}{}", block.name));
        let trapezoids = (0..TRAPEZOIDS).map(|index| format!("inode_{index}"));
        LAYER_PREFIXES.into_iter().flat_map(layer).chain(trapezoids).collect()
    }
}
