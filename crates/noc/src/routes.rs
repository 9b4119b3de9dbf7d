//! The routing table: at each node, the link towards each endpoint.

use std::collections::VecDeque;

use ergscope_engine::{ConfigError, Random};

use crate::config::{Config, Route, Routing};
use crate::graph::{Graph, Grid, Heading, Link, LinkId, NodeId};

/// Which of a link's virtual channels a packet may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lanes {
    Any,
    /// On a ring, packets that cross the dateline keep to one half, and the others to the other.
    Half {
        upper: bool,
    },
    Only(u8),
}

impl Lanes {
    /// A bit for each of these among the virtual channels of one class.
    #[inline]
    pub(crate) fn mask(self, link: &Link) -> u64 {
        let (all, lower) = ((1 << link.virtual_channels) - 1, (1 << (link.virtual_channels / 2)) - 1);
        match self {
            Lanes::Half { upper } if lower != 0 => {
                if upper {
                    all - lower
                } else {
                    lower
                }
            }
            Lanes::Any | Lanes::Half { .. } => all,
            Lanes::Only(channel) => 1 << channel,
        }
    }

    /// The lanes on link `next` of a packet that used these on link `previous`: it keeps its half along a ring.
    #[inline]
    pub(crate) fn followed_by(self, previous: &Link, next: &Link, lanes: Lanes) -> Lanes {
        let straight_on = matches!(lanes, Lanes::Half { .. }) && previous.heading == next.heading;
        if straight_on { self } else { lanes }
    }
}

/// The way out of a node, towards an endpoint.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    /// Equally good links. They differ only halfway round a ring.
    links: [u16; 2],
    pub(crate) lanes: Lanes,
}

impl Step {
    const NONE: Step = Step { links: [u16::MAX; 2], lanes: Lanes::Any };

    fn over(link: LinkId) -> Step {
        Step { links: [link as u16; 2], lanes: Lanes::Any }
    }

    pub(crate) fn exists(self) -> bool {
        self.links != Step::NONE.links
    }

    pub(crate) fn links(self) -> [LinkId; 2] {
        self.links.map(usize::from)
    }

    #[inline]
    pub(crate) fn pick(self, random: &mut Random) -> LinkId {
        let [first, second] = self.links();
        if first == second || random.below(2) == 0 { first } else { second }
    }
}

/// Every step in the table leads to its endpoint in the end.
#[derive(Clone, Debug)]
pub(crate) struct Routes {
    nodes: usize,
    steps: Vec<Step>,
}

impl Routes {
    pub(crate) fn new(config: &Config, graph: &Graph) -> Result<Routes, ConfigError> {
        let nodes = graph.nodes.len();
        let mut routes = Routes { nodes, steps: vec![Step::NONE; nodes * graph.endpoints] };
        if config.routing() == Routing::Given {
            for (index, route) in config.routes.iter().enumerate() {
                routes.add_given(graph, route).map_err(|error| error.within(&format!("routes.{index}")))?;
            }
        }
        let inputs = graph.inputs();
        for (to, steps) in routes.steps.chunks_mut(nodes).enumerate() {
            match (config.routing(), graph.grid) {
                (Routing::Given, _) => complete_given(graph, &inputs[to], to, steps),
                (Routing::DimensionOrder, Some(grid)) => dimension_order(graph, grid, inputs[to][0], steps),
                _ => shortest_paths(graph, &inputs, to, steps),
            }
        }
        routes.check_given(graph, &config.routes)?;
        Ok(routes)
    }

    #[inline]
    pub(crate) fn step(&self, at: NodeId, to: NodeId) -> Step {
        self.steps[to * self.nodes + at]
    }

    /// Each node's step towards an endpoint.
    #[inline]
    pub(crate) fn towards(&self, to: NodeId) -> &[Step] {
        &self.steps[to * self.nodes..][..self.nodes]
    }

    /// The links of one route between two endpoints.
    pub(crate) fn path<'a>(
        &'a self,
        graph: &'a Graph,
        from: NodeId,
        to: NodeId,
    ) -> impl Iterator<Item = &'a Link> {
        let leave = move |at| {
            Some(self.step(at, to)).filter(|step| step.exists()).map(|step| &graph.links[step.links()[0]])
        };
        std::iter::successors(leave(from), move |link| if link.to == to { None } else { leave(link.to) })
    }

    fn add_given(&mut self, graph: &Graph, route: &Route) -> Result<(), ConfigError> {
        let (at, to) = (graph.find(&route.at, "at")?, graph.find_endpoint(&route.to, "to")?);
        let next = graph.find(&route.next, "next")?;
        let Some(link) = graph.link_between(at, next) else {
            return Err(ConfigError::new(
                "next",
                format!("no link leads from {:?} to {:?}", route.at, route.next),
            ));
        };
        if graph.is_endpoint(next) && next != to {
            return Err(ConfigError::new(
                "next",
                format!("{:?} is an endpoint, and passes nothing on", route.next),
            ));
        }
        if self.step(at, to).exists() {
            return Err(ConfigError::new(
                "at",
                format!("{:?} has a route to {:?} already", route.at, route.to),
            ));
        }
        let mut step = Step::over(link);
        if let Some(channel) = route.virtual_channel {
            ConfigError::check_range("virtual_channel", channel, 0..=graph.links[link].virtual_channels - 1)?;
            step.lanes = Lanes::Only(channel as u8);
        }
        self.steps[to * self.nodes + at] = step;
        Ok(())
    }

    fn check_given(&self, graph: &Graph, given: &[Route]) -> Result<(), ConfigError> {
        for (index, route) in given.iter().enumerate() {
            if !self.step(graph.find(&route.at, "at")?, graph.find(&route.to, "to")?).exists() {
                let cause =
                    format!("from {:?} the routes to {:?} loop or stop short of it", route.next, route.to);
                return Err(ConfigError::new(format!("routes.{index}.next"), cause));
            }
        }
        Ok(())
    }
}

/// Searches backwards from `to`. Of equally short routes, a node takes its first link.
fn shortest_paths(graph: &Graph, inputs: &[Vec<LinkId>], to: NodeId, steps: &mut [Step]) {
    let mut distances = vec![usize::MAX; graph.nodes.len()];
    let mut frontier = VecDeque::from([(to, 0)]);
    while let Some((node, distance)) = frontier.pop_front() {
        for &link in &inputs[node] {
            let from = graph.links[link].from;
            if distances[from] == usize::MAX && !graph.is_endpoint(from) {
                frontier.push_back((from, distance + 1));
            }
            if (distance + 1, link) < (distances[from], steps[from].links()[0]) {
                (distances[from], steps[from]) = (distance + 1, Step::over(link));
            }
        }
    }
}

fn dimension_order(graph: &Graph, grid: Grid, last_link: LinkId, steps: &mut [Step]) {
    let goal = grid.coordinates(graph.links[last_link].from - graph.endpoints);
    for (node, step) in steps.iter_mut().enumerate() {
        let outputs = &graph.nodes[node].outputs;
        if graph.is_endpoint(node) {
            *step = Step::over(outputs[0]);
            continue;
        }
        let here = grid.coordinates(node - graph.endpoints);
        let Some(axis) = (0..2).find(|&axis| here[axis] != goal[axis]) else {
            *step = Step::over(last_link);
            continue;
        };
        let link = |forward| {
            let heading = Some(Heading { axis: axis as u8, forward });
            *outputs.iter().find(|&&link| graph.links[link].heading == heading).expect("the grid goes on")
                as u16
        };
        let (size, behind) = (grid.size[axis], here[axis] > goal[axis]);
        let ahead = (goal[axis] + size - here[axis]) % size;
        *step = match grid.wraps(axis) {
            true => Step {
                links: [2 * ahead <= size, 2 * ahead < size].map(link),
                lanes: Lanes::Half { upper: behind },
            },
            false => Step { links: [link(!behind); 2], lanes: Lanes::Any },
        };
    }
}

/// Adds the steps that need no saying, then drops those that never reach `to`.
fn complete_given(graph: &Graph, last_links: &[LinkId], to: NodeId, steps: &mut [Step]) {
    let only_links = graph.nodes.iter().filter(|node| node.outputs.len() == 1).map(|node| &node.outputs[0]);
    for &link in last_links.iter().chain(only_links) {
        let step = &mut steps[graph.links[link].from];
        if !step.exists() {
            *step = Step::over(link);
        }
    }
    let mut feeders = vec![Vec::new(); steps.len()];
    for (node, step) in steps.iter().enumerate().filter(|(_, step)| step.exists()) {
        feeders[graph.links[step.links()[0]].to].push(node);
    }
    let (mut reaches, mut frontier) = (vec![false; steps.len()], vec![to]);
    while let Some(node) = frontier.pop() {
        feeders[node].iter().for_each(|&feeder| reaches[feeder] = true);
        frontier.extend(feeders[node].iter().filter(|&&feeder| !graph.is_endpoint(feeder)));
    }
    steps.iter_mut().zip(reaches).filter(|(_, reaches)| !reaches).for_each(|(step, _)| *step = Step::NONE);
}
