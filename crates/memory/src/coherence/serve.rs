//! The step in which a request's home answers it.

use super::audit::REPLY;
use super::directory::{Among, Extent};
use super::snoop::{Action, Probe, Snoop};
use super::{Hierarchy, Line, Need, State};
use crate::config::Inclusion;
use crate::graph::NodeId;

/// A request, as the protocol sees it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    pub(crate) address: u64,
    pub(crate) need: Need,
    /// Whether it is a prefetch that nobody waits for.
    pub(crate) speculative: bool,
}

/// Where a request's data came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Home,
    /// Another cache above the home.
    Peer,
    /// The requester had it, or wanted none.
    Nowhere,
}

/// A home's answer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grant {
    pub(crate) source: Source,
    /// Where the first cache of the path now has the block.
    pub(crate) line: Option<Line>,
    /// Whether that cache had it already.
    pub(crate) upgrade: bool,
    /// Whether this was the first use of a block that the home had prefetched.
    pub(crate) used_prefetch: bool,
}

/// What travels up with the data.
#[derive(Clone, Copy)]
struct Rights {
    sole: bool,
    dirty: bool,
}

impl Hierarchy {
    /// Serves a request that has come down `path`, if the last node can be its home. Adds its snoops to `probes`.
    #[inline(always)]
    pub(crate) fn try_serve(
        &mut self,
        path: &[NodeId],
        demand: Demand,
        probes: &mut Vec<Probe>,
    ) -> Option<Grant> {
        let home = path[path.len() - 1];
        if demand.need == Need::Flush {
            return self.nodes[home].is_memory().then(|| self.flush(path, demand.address, probes));
        }
        let tags = &mut self.caches[home].tags;
        let Some(line) = tags.find(demand.address) else {
            return self.try_serve_without_line(path, demand, probes);
        };
        let sole = tags.state(line).is_sole();
        if demand.need.invalidates() && !sole {
            return None;
        }
        tags.touch(line);
        let used_prefetch = tags.use_prefetched(line);
        self.audit.copied(home, REPLY, self.block(home, demand.address));
        if let &[requester, _] = path
            && self.is_private_hit(requester, home, demand.address)
        {
            return Some(Grant { used_prefetch, ..self.hand_over(requester, demand, sole) });
        }
        Some(Grant { used_prefetch, ..self.hand_up(path, demand, Some(line), sole, false, probes) })
    }

    /// Whether the home keeps its copy and has nobody to snoop, as in most hits of a second level.
    #[inline(always)]
    fn is_private_hit(&self, requester: NodeId, home: NodeId, address: u64) -> bool {
        let home = &self.caches[home];
        home.inclusion != Inclusion::Victim
            && home.directory.knows_only(address, self.edge(requester, address).slot)
    }

    /// What [`Hierarchy::hand_up`] comes to in that case.
    #[inline(always)]
    fn hand_over(&mut self, requester: NodeId, demand: Demand, sole: bool) -> Grant {
        let upgrade = self.is_upgrade(requester, demand);
        let mut rights = Rights { sole: sole && demand.need != Need::Fetch, dirty: false };
        let line = self.receive(requester, demand, true, true, &mut rights);
        self.conclude(requester, demand, Grant { source: Source::Home, line, upgrade, used_prefetch: false })
    }

    #[inline(always)]
    fn is_upgrade(&self, requester: NodeId, demand: Demand) -> bool {
        demand.need.invalidates() && self.caches[requester].tags.find(demand.address).is_some()
    }

    /// A first level's access takes effect in the same step as its request.
    #[inline(always)]
    fn conclude(&mut self, requester: NodeId, demand: Demand, grant: Grant) -> Grant {
        self.counters.upgrades += u64::from(grant.upgrade);
        if let Some(line) = grant.line.filter(|_| self.nodes[requester].uppers.is_empty()) {
            self.perform(requester, line, demand.address, demand.need);
        }
        grant
    }

    /// A memory is always a home. A cache without the block is one if its directory knows of a copy above
    /// and, for a write, there is none elsewhere.
    fn try_serve_without_line(
        &mut self,
        path: &[NodeId],
        demand: Demand,
        probes: &mut Vec<Probe>,
    ) -> Option<Grant> {
        let &[.., upper, home] = path else { unreachable!("a path has two ends") };
        if self.caches[home].inclusion == Inclusion::Inclusive {
            return None;
        }
        let (span, is_memory) = (self.block(upper, demand.address), self.nodes[home].is_memory());
        let held = self.requester_holds(path, demand);
        if is_memory {
            self.audit.copied(home, REPLY, span);
        } else {
            let slot = self.edge(upper, span.start).slot;
            let has_data = held || self.has_copy_above(home, Some(slot), span, Extent::Whole);
            if !has_data || (demand.need.invalidates() && self.has_copy_beside(home, span)) {
                return None;
            }
        }
        let sole = is_memory || demand.need.invalidates();
        let grant = self.hand_up(path, demand, None, sole, !held, probes);
        Some(if held { Grant { source: Source::Nowhere, ..grant } } else { grant })
    }

    /// Whether the first cache that will keep the reply's data has it already.
    fn requester_holds(&self, path: &[NodeId], demand: Demand) -> bool {
        for &node in path.iter().rev().skip(1) {
            let cache = &self.caches[node];
            let holds = demand.need.invalidates() && cache.tags.find(demand.address).is_some();
            if holds || cache.inclusion != Inclusion::Victim {
                return holds;
            }
        }
        false
    }

    /// Passes the block from the home to the start of the path, snooping the other branches at each level.
    #[inline(never)]
    fn hand_up(
        &mut self,
        path: &[NodeId],
        demand: Demand,
        mut line: Option<Line>,
        sole: bool,
        mut wants_data: bool,
        probes: &mut Vec<Probe>,
    ) -> Grant {
        let Demand { address, need, .. } = demand;
        let action = if need.invalidates() { Action::Invalidate } else { Action::Share };
        let mut rights = Rights { sole, dirty: false };
        let (mut source, mut transferred) = (Source::Home, false);
        let upgrade = self.is_upgrade(path[0], demand);
        for level in (0..path.len() - 1).rev() {
            let (upper, node) = (path[level], path[level + 1]);
            let keeps = level == 0 || self.caches[upper].inclusion != Inclusion::Victim;
            let slot = self.edge(upper, address).slot;
            let mut snoop = Snoop::new(action, node, self.block(upper, address), REPLY, probes);
            snoop.wants_data = wants_data;
            let only_copies = need == Need::Fetch && self.nodes[upper].uppers.is_empty();
            if only_copies && !wants_data {
                snoop.among = Among::Owners;
            }
            if !self.caches[node].directory.knows_only(address, slot) {
                self.snoop_above(node, Some(slot), snoop.span, &mut snoop);
                let directory = &mut self.caches[node].directory;
                if only_copies { directory.note_reader(address, slot) } else { directory.note(address, slot) }
            }
            if wants_data && !snoop.wants_data {
                source = Source::Peer;
            }
            transferred |= snoop.got_data;
            wants_data = false;
            let alone = need.invalidates() || !snoop.found_copy;
            rights = Rights { sole: rights.sole && alone, dirty: rights.dirty || snoop.took_dirty };
            if let Some(line) = line
                && self.caches[node].inclusion == Inclusion::Victim
                && alone
                && keeps
                && need != Need::Fetch
            {
                rights.dirty |= self.caches[node].tags.remove(line).state.is_dirty();
            }
            rights.sole &= level > 0 || need != Need::Fetch;
            line = self.receive(upper, demand, keeps, level == 0, &mut rights);
        }
        self.counters.cache_to_cache += u64::from(transferred && !upgrade);
        self.conclude(path[0], demand, Grant { source, line, upgrade, used_prefetch: false })
    }

    /// The block reaches one cache on its way up. A victim cache lets it pass.
    #[inline(always)]
    fn receive(
        &mut self,
        cache: NodeId,
        demand: Demand,
        keeps: bool,
        is_requester: bool,
        rights: &mut Rights,
    ) -> Option<Line> {
        let block = self.block(cache, demand.address);
        let tags = &mut self.caches[cache].tags;
        let line = match tags.find(block.start) {
            Some(line) => {
                let state = tags.state(line).gaining(rights.sole, rights.dirty);
                tags.set_state(line, state);
                tags.touch(line);
                rights.sole = state.is_sole();
                self.audit.copied(cache, REPLY, block);
                line
            }
            None if keeps => {
                let line = self.insert(cache, block, State::SHARED.gaining(rights.sole, rights.dirty), REPLY);
                if is_requester && demand.speculative {
                    self.caches[cache].tags.mark_prefetched(line);
                }
                line
            }
            None => return None,
        };
        rights.dirty = false;
        Some(line)
    }

    fn flush(&mut self, path: &[NodeId], address: u64, probes: &mut Vec<Probe>) -> Grant {
        let &[.., upper, memory] = path else { unreachable!("a path has two ends") };
        let mut snoop = Snoop::new(Action::Flush, memory, self.block(upper, address), memory, probes);
        self.snoop_above(memory, None, snoop.span, &mut snoop);
        if snoop.took_dirty {
            self.send_down(memory, snoop.span, true);
        }
        Grant { source: Source::Nowhere, line: None, upgrade: false, used_prefetch: false }
    }
}
