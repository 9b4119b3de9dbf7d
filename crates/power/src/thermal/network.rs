//! Builds the network: each block in four layers, and twelve trapezoids where the package overhangs the die.

use super::{Block, Floorplan, Layer, Package};

pub(super) const TRAPEZOIDS: usize = 12;
/// Edges that are closer than this touch.
const TOUCHING_M: f64 = 1e-6;
/// HotSpot's correction for lumping a layer's heat capacity into one node.
pub(super) const LUMPING: f64 = 0.333;
const SPREADER: usize = 2;
const SINK: usize = 3;

/// Nodes are numbered as in HotSpot's files: layer by layer, then the trapezoids.
#[derive(Clone, Debug)]
pub(super) struct Network {
    /// In J/K.
    pub(super) capacity: Vec<f64>,
    /// Each node's conductance to the air, in W/K.
    pub(super) to_air: Vec<f64>,
    /// Pairs of nodes, and the conductance between them.
    pub(super) links: Vec<(usize, usize, f64)>,
}

impl Network {
    pub(super) fn new(floorplan: &Floorplan, package: &Package) -> Network {
        let count = floorplan.blocks.len();
        let nodes = 4 * count + TRAPEZOIDS;
        let mut network = Network { capacity: vec![0.0; nodes], to_air: vec![0.0; nodes], links: Vec::new() };
        for (index, block) in floorplan.blocks.iter().enumerate() {
            network.stack(package, &[0, 1, 2, 3].map(|layer| layer * count + index), block.area());
            for (other, neighbour) in floorplan.blocks.iter().enumerate().take(index) {
                let Some(shape) = shape_factor(block, neighbour) else { continue };
                for (layer, material) in package.layers().iter().enumerate() {
                    network.links.push((
                        layer * count + index,
                        layer * count + other,
                        sheet(material) * shape,
                    ));
                }
            }
        }
        // West, east, north and south: the axis across that side, and which end of it.
        for (side, (axis, end)) in [(0, 0), (0, 1), (1, 1), (1, 0)].into_iter().enumerate() {
            network.overhang(floorplan, package, 4 * count + side, axis, end);
        }
        network
    }

    /// Joins nodes that lie one above the other, the last of them in the sink.
    fn stack(&mut self, package: &Package, nodes: &[usize], area: f64) {
        let layers = package.layers();
        let share_of_sink = area / (package.sink_side_m * package.sink_side_m);
        for (depth, (&node, layer)) in nodes.iter().zip(&layers[layers.len() - nodes.len()..]).enumerate() {
            self.capacity[node] = LUMPING * layer.heat_capacity * layer.thickness_m * area;
            let resistance = layer.thickness_m / (layer.conductivity * area);
            if let Some(&below) = nodes.get(depth + 1) {
                self.links.push((node, below, 1.0 / resistance));
            } else {
                self.capacity[node] += LUMPING * package.convection_j_per_k * share_of_sink;
                self.to_air[node] = 1.0 / (resistance + package.convection_k_per_w / share_of_sink);
            }
        }
    }

    /// Adds the three trapezoids of one side. `first` is the spreader's.
    fn overhang(&mut self, floorplan: &Floorplan, package: &Package, first: usize, axis: usize, end: usize) {
        let (inner, outer) = (first + 4, first + 8);
        let (spreader, sink) = (package.spreader_side_m, package.sink_side_m);
        let size = floorplan.size();
        let (overhang, length) = (spreader - size[axis], size[1 - axis]);
        self.stack(package, &[first, inner], (spreader + length) * overhang / 4.0);
        self.stack(package, &[outer], (sink * sink - spreader * spreader) / 4.0);
        let squares = overhang / (3.0 * spreader + length) + (sink - spreader) / (sink + 3.0 * spreader);
        self.links.push((inner, outer, sheet(&package.sink) / squares));

        let edge = floorplan.bounds(axis)[end];
        let border: Vec<(usize, f64)> = (floorplan.blocks.iter().enumerate())
            .filter(|(_, block)| ([block.origin[axis], block.end(axis)][end] - edge).abs() < TOUCHING_M)
            .map(|(index, block)| (index, 2.0 * block.size[1 - axis] / block.size[axis]))
            .collect();
        // The border's blocks share the way from the die's edge to the trapezoid's middle.
        let sharing =
            1.0 + overhang / (spreader + 3.0 * length) * border.iter().map(|&(_, shape)| shape).sum::<f64>();
        for (layer, trapezoid) in [(SPREADER, first), (SINK, inner)] {
            for &(index, shape) in &border {
                let conductance = sheet(&package.layers()[layer]) * shape / sharing;
                self.links.push((layer * floorplan.blocks.len() + index, trapezoid, conductance));
            }
        }
    }
}

/// The sideways conductance of a square of a layer.
fn sheet(layer: &Layer) -> f64 {
    layer.conductivity * layer.thickness_m
}

/// The common edge of two blocks over the distance between their middles, if they touch.
fn shape_factor(a: &Block, b: &Block) -> Option<f64> {
    let touches =
        |&axis: &usize| a.overlap(b, axis).abs() < TOUCHING_M && a.overlap(b, 1 - axis) >= TOUCHING_M;
    [0, 1].into_iter().find(touches).map(|axis| 2.0 * a.overlap(b, 1 - axis) / (a.size[axis] + b.size[axis]))
}
