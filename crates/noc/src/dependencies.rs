//! Whether routes can deadlock: they can if the graph of dependencies between channels has a cycle.

use crate::graph::{Graph, LinkId};
use crate::routes::{Lanes, Routes};

/// The longest cycle that a message spells out.
const NAMES_SHOWN: usize = 12;

/// Some virtual channels of a link, as some route uses them.
struct Usage {
    link: LinkId,
    lanes: Lanes,
    /// The usages that a packet here may ask for next.
    next: Vec<usize>,
    /// The last destination for which it was followed.
    followed_for: Option<usize>,
}

struct Dependencies<'a> {
    graph: &'a Graph,
    usages: Vec<Usage>,
    by_link: Vec<Vec<usize>>,
}

/// The links of a cycle in which each may wait for the next.
pub(crate) fn find_cycle(graph: &Graph, routes: &Routes) -> Option<Vec<LinkId>> {
    let mut dependencies =
        Dependencies { graph, usages: Vec::new(), by_link: vec![Vec::new(); graph.links.len()] };
    (0..graph.endpoints).for_each(|to| dependencies.follow_routes(routes, to));
    let waits: Vec<_> = dependencies.usages.iter().map(|usage| dependencies.waits_for(usage)).collect();
    Some(cycle_in(&waits)?.into_iter().map(|usage| dependencies.usages[usage].link).collect())
}

/// A cycle of links, by the nodes that it passes.
pub(crate) fn describe(graph: &Graph, cycle: &[LinkId]) -> String {
    let mut names: Vec<_> =
        cycle.iter().take(NAMES_SHOWN).map(|&link| graph.name(graph.links[link].from)).collect();
    if cycle.len() > NAMES_SHOWN {
        names.push("...");
    }
    names.push(names[0]);
    names.join(" -> ")
}

impl Dependencies<'_> {
    fn usage(&mut self, link: LinkId, lanes: Lanes) -> usize {
        self.by_link[link].iter().copied().find(|&usage| self.usages[usage].lanes == lanes).unwrap_or_else(
            || {
                self.by_link[link].push(self.usages.len());
                self.usages.push(Usage { link, lanes, next: Vec::new(), followed_for: None });
                self.usages.len() - 1
            },
        )
    }

    fn follow_routes(&mut self, routes: &Routes, to: usize) {
        let links = &self.graph.links;
        let first_steps =
            (0..self.graph.endpoints).map(|from| routes.step(from, to)).filter(|step| step.exists());
        let mut pending: Vec<_> = first_steps.map(|step| self.usage(step.links()[0], step.lanes)).collect();
        while let Some(usage) = pending.pop() {
            let Usage { link, lanes, ref mut followed_for, .. } = self.usages[usage];
            if followed_for.replace(to) == Some(to) || links[link].to == to {
                continue;
            }
            let step = routes.step(links[link].to, to);
            // An endpoint always takes what arrives, so the last link never holds a packet up for good.
            for next in step.links().into_iter().filter(|&next| links[next].to != to) {
                let next = self.usage(next, lanes.followed_by(&links[link], &links[next], step.lanes));
                if !self.usages[usage].next.contains(&next) {
                    self.usages[usage].next.push(next);
                }
                pending.push(next);
            }
        }
    }

    /// The usages that may occupy a channel which `usage` asks for.
    fn waits_for(&self, usage: &Usage) -> Vec<usize> {
        let mask = |usage: usize| self.usages[usage].lanes.mask(&self.graph.links[self.usages[usage].link]);
        let rivals = |&wanted: &usize| {
            self.by_link[self.usages[wanted].link]
                .iter()
                .copied()
                .filter(move |&other| mask(other) & mask(wanted) != 0)
        };
        usage.next.iter().flat_map(rivals).collect()
    }
}

/// A cycle of a graph, given as each vertex's successors.
pub(crate) fn cycle_in(successors: &[Vec<usize>]) -> Option<Vec<usize>> {
    let mut edges_tried = vec![0; successors.len()];
    let mut on_path = vec![false; successors.len()];
    for start in 0..successors.len() {
        let mut path = vec![start];
        while let Some(&vertex) = path.last() {
            let next = successors[vertex].get(edges_tried[vertex]);
            edges_tried[vertex] += 1;
            on_path[vertex] = next.is_some();
            match next {
                Some(&next) if on_path[next] => {
                    return Some(path.into_iter().skip_while(|&early| early != next).collect());
                }
                Some(&next) => path.push(next),
                None => path.truncate(path.len() - 1),
            }
        }
    }
    None
}
