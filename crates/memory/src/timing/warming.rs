//! Accesses that take no time. They leave tags, states and prefetchers as timed ones would, one after another.

use ergscope_engine::Time;

use super::{Cause, Timing};
use crate::coherence::{Demand, Need, Source};
use crate::graph::NodeId;

impl Timing {
    /// Whether no request is in flight.
    pub(crate) fn is_quiet(&self) -> bool {
        self.transactions.in_use() == 0
    }

    /// An access at a first level. A `pc` of `None` is a page walk's, which that cache's prefetchers do not see.
    #[inline(never)]
    pub(crate) fn warm(&mut self, cache: NodeId, address: u64, need: Need, pc: Option<u64>) {
        let cause = Cause { pc: pc.unwrap_or(0), ..Cause::default() };
        let found = self.hierarchy.caches[cache].tags.find(address);
        self.is_warming = true;
        let trains = match found.filter(|&line| self.hierarchy.perform(cache, line, address, need)) {
            Some(line) => {
                let tags = &mut self.hierarchy.caches[cache].tags;
                tags.touch(line);
                tags.set_shortcut(address, Some(line));
                tags.use_prefetched(line)
            }
            None => {
                self.serve_at_once(cache, Demand { address, need, speculative: false }, cause);
                pc.is_some() && need != Need::Flush
            }
        };
        if trains {
            self.train(cache, address, cause, Time::ZERO);
        }
        self.is_warming = false;
    }

    /// Takes a request to its home, and trains the prefetchers that it passes.
    pub(super) fn serve_at_once(&mut self, cache: NodeId, demand: Demand, cause: Cause) {
        let (id, address) = (self.begin(cache, demand, cause, false), demand.address);
        let transaction = &mut self.transactions[id];
        let grant = loop {
            transaction.path.push(self.hierarchy.edge(transaction.node(), address).to);
            if let Some(grant) = self.hierarchy.try_serve(&transaction.path, demand, &mut transaction.probes)
            {
                break grant;
            }
        };
        self.hierarchy.write_backs.clear();
        self.hierarchy.recalls.clear();
        if !demand.speculative {
            self.hierarchy.caches[cache].tags.set_shortcut(address, grant.line);
        }
        if grant.source == Source::Home && !grant.used_prefetch {
            transaction.path.pop();
        }
        while let Some(node) = self.transactions[id].path.pop() {
            if node != cache && demand.need != Need::Flush && !self.hierarchy.nodes[node].is_memory() {
                self.train(node, address, cause, Time::ZERO);
            }
        }
        self.transactions.free(id);
    }
}
