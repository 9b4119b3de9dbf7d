//! A miss, from the cache that sends it down to its home and back.

use ergscope_engine::Time;
use ergscope_noc::Class;
use smallvec::SmallVec;

use super::links::Direction;
use super::{Cause, Event, Timing, Waiter};
use crate::coherence::{Demand, Grant, Line, Need, Probe, Source};
use crate::graph::{Node, NodeId};

pub(super) type TransactionId = u32;

/// A request in flight, or the snoops of an inclusive cache's eviction.
#[derive(Debug, Default)]
#[repr(align(64))]
pub(super) struct Transaction {
    pub(super) demand: Demand,
    pub(super) cause: Cause,
    /// Whether the requester has the block, so that replies carry no data.
    pub(super) upgrade: bool,
    /// The nodes from the requester to where the request or its reply is now.
    pub(super) path: SmallVec<[NodeId; 4]>,
    /// When it took the MSHR in each of them.
    mshr_times: SmallVec<[Time; 3]>,
    /// When its lookup in the last node ends, and whether that node has counted it.
    looked_up: Time,
    counted: bool,
    /// Its place in the order in which requests were served, or `NOT_SERVED`.
    pub(super) order: u64,
    line: Option<Line>,
    pub(super) probes: Vec<Probe>,
    /// Probes or DRAM bursts that the reply waits for.
    pub(super) outstanding: u32,
    /// Who waits for the reply to land, and in which cache.
    pub(super) waiters: SmallVec<[(NodeId, Waiter); 2]>,
}

const NOT_SERVED: u64 = u64::MAX;

impl Transaction {
    #[inline(always)]
    pub(super) fn node(&self) -> NodeId {
        self.path[self.path.len() - 1]
    }

    pub(super) fn describe(&self, nodes: &[Node]) -> String {
        let what = match (self.order, self.outstanding) {
            (NOT_SERVED, _) => "the request is bound for, or queued at,",
            (_, 0) => "the reply is bound for",
            _ => "the reply waits for snoops or DRAM at",
        };
        format!("{what} {}", nodes[self.node()].label())
    }
}

impl Timing {
    /// A new request from `cache`, which must have a free MSHR.
    #[inline(always)]
    pub(super) fn begin(
        &mut self,
        cache: NodeId,
        demand: Demand,
        cause: Cause,
        upgrade: bool,
    ) -> TransactionId {
        let id = self.transactions.take();
        let transaction = &mut self.transactions[id];
        (transaction.demand, transaction.cause, transaction.upgrade) = (demand, cause, upgrade);
        transaction.order = NOT_SERVED;
        transaction.probes.clear();
        transaction.path.push(cache);
        self.hierarchy.caches[cache].tags.set_shortcut(demand.address, None);
        id
    }

    /// The request takes an MSHR in the last cache of its path, and leaves for the node below at `at`.
    pub(super) fn descend(&mut self, id: TransactionId, at: Time) {
        let transaction = &mut self.transactions[id];
        let (cache, address) = (transaction.node(), transaction.demand.address);
        self.controllers[cache].take_mshr(self.hierarchy.block(cache, address).start, id);
        let edge = self.hierarchy.edge(cache, address);
        transaction.mshr_times.push(at);
        transaction.path.push(edge.to);
        transaction.counted = false;
        match edge.crossing {
            // A wire delays nothing, so the lookup needs no event: it is done now, and stamped `at`.
            None => self.receive_request(id, at),
            crossing => self.send(crossing, Direction::Down, Class::Request, 0, Event::Request(id), at),
        }
    }

    #[inline(always)]
    pub(super) fn receive_request(&mut self, id: TransactionId, at: Time) {
        let transaction = &mut self.transactions[id];
        let edge =
            self.hierarchy.edge(transaction.path[transaction.path.len() - 2], transaction.demand.address);
        if self.hierarchy.nodes[edge.to].is_memory() {
            return self.events.schedule(at + edge.lookup, Event::ReadMemory(id));
        }
        transaction.looked_up = self.controllers[edge.to].ports.book(at) + edge.lookup;
        self.look_up_request(id);
    }

    /// The request waits for its block, is served, or goes further down.
    fn look_up_request(&mut self, id: TransactionId) {
        let transaction = &mut self.transactions[id];
        let (cache, cause, at) = (transaction.node(), transaction.cause, transaction.looked_up.max(self.now));
        let Demand { address, need, .. } = transaction.demand;
        let fresh = !std::mem::replace(&mut transaction.counted, true);
        if let Some(other) = self.controllers[cache].fetching(self.hierarchy.block(cache, address).start) {
            if fresh {
                self.controllers[cache].count_miss(!need.only_reads(), cause.account);
                self.controllers[cache].count_non_coherent(need, false);
                self.log.note_cache(cache, cause.origin);
            }
            return self.merge(cache, other, Waiter::Request(id), fresh.then_some(cause), at);
        }
        let grant = self.try_serve(id);
        let hit = grant.is_some_and(|grant| grant.source == Source::Home);
        let used_prefetch = grant.is_some_and(|grant| grant.used_prefetch);
        let controller = &mut self.controllers[cache];
        controller.counters.useful_prefetches += u64::from(used_prefetch);
        if fresh {
            controller.count_non_coherent(need, hit);
        }
        match (fresh, hit) {
            (true, true) => controller.count_hit(!need.only_reads()),
            (true, false) => {
                controller.count_miss(!need.only_reads(), cause.account);
                self.log.note_cache(cache, cause.origin);
            }
            (false, _) => {}
        }
        match grant {
            Some(_) => self.ascend(id, at),
            None if controller.has_free_mshr() => self.descend(id, at),
            None => self.stall(cache, Waiter::Request(id)),
        }
        if fresh && (!hit || used_prefetch) && need != Need::Flush {
            self.train(cache, address, cause, at);
        }
    }

    /// Changes all states at once, if the request has reached its home, and sends off what that evicts.
    #[inline(always)]
    pub(super) fn try_serve(&mut self, id: TransactionId) -> Option<Grant> {
        let transaction = &mut self.transactions[id];
        let grant =
            self.hierarchy.try_serve(&transaction.path, transaction.demand, &mut transaction.probes)?;
        self.served += 1;
        (transaction.order, transaction.line) = (self.served, grant.line);
        // The requester may have lost its copy while the request was on its way.
        transaction.upgrade &= grant.upgrade;
        if !self.hierarchy.write_backs.is_empty() {
            self.send_write_backs();
        }
        if !self.hierarchy.recalls.is_empty() {
            self.send_recalls();
        }
        Some(grant)
    }

    /// Lets a miss wait for a block that is on its way. `cause` is given if the cache has not seen the miss before.
    pub(super) fn merge(
        &mut self,
        cache: NodeId,
        id: TransactionId,
        waiter: Waiter,
        cause: Option<Cause>,
        at: Time,
    ) {
        let transaction = &mut self.transactions[id];
        transaction.waiters.push((cache, waiter));
        let counters = &mut self.controllers[cache].counters;
        counters.merges += u64::from(cause.is_some());
        if transaction.path[0] != cache || !std::mem::take(&mut transaction.demand.speculative) {
            return;
        }
        counters.useful_prefetches += 1;
        counters.late_prefetches += 1;
        let (address, tags) = (transaction.demand.address, &mut self.hierarchy.caches[cache].tags);
        if let Some(line) = tags.find(address) {
            tags.use_prefetched(line);
        }
        if let Some(cause) = cause {
            self.train(cache, address, cause, at);
        }
    }

    pub(super) fn stall(&mut self, cache: NodeId, waiter: Waiter) {
        let controller = &mut self.controllers[cache];
        controller.counters.mshr_full += 1;
        controller.stalled.push_back(waiter);
    }

    /// The data is at the last node of the path at `at`. It goes up once that node's snoops are answered.
    #[inline(always)]
    pub(super) fn ascend(&mut self, id: TransactionId, at: Time) {
        if self.transactions[id].probes.is_empty() || !self.send_first_probes(id, at) {
            self.send_reply(id, at);
        }
    }

    #[inline(always)]
    pub(super) fn send_reply(&mut self, id: TransactionId, at: Time) {
        let transaction = &mut self.transactions[id];
        transaction.path.pop();
        let (cache, Demand { address, need, .. }) = (transaction.node(), transaction.demand);
        let crossing = self.hierarchy.edge(cache, address).crossing;
        if transaction.upgrade || need == Need::Flush {
            return self.send(crossing, Direction::Up, Class::Reply, 0, Event::Fill(id), at);
        }
        let data = self.hierarchy.caches[cache].tags.block_size() as u32;
        self.send(crossing, Direction::Up, Class::Reply, data, Event::Reply(id), at);
    }

    /// The wanted word comes first, so a block delays only those behind it.
    #[inline]
    pub(super) fn receive_reply(&mut self, id: TransactionId) {
        let controller = &mut self.controllers[self.transactions[id].node()];
        let start = controller.fill_free.max(self.now);
        controller.fill_free = start + controller.fill_time;
        if start > self.now { self.events.schedule(start, Event::Fill(id)) } else { self.fill(id) }
    }

    /// The cycles until `now` of the MSHRs that a cache still holds. A fill adds them to its counter.
    pub(super) fn held_cycles(&self, cache: NodeId, now: Time) -> u64 {
        // No fill comes before the next event, so the sum of the two never decreases.
        let (now, clock) = (now.min(self.next_event()), self.hierarchy.nodes[cache].clock);
        let held = |(_, id): (u64, TransactionId)| {
            let transaction = &self.transactions[id];
            let (_, &since) =
                transaction.path.iter().zip(&transaction.mshr_times).find(|step| *step.0 == cache)?;
            Some(clock.cycle_at(now - since))
        };
        self.controllers[cache].in_flight().filter_map(held).sum()
    }

    /// The reply lands in the last cache of its path.
    pub(super) fn fill(&mut self, id: TransactionId) {
        let transaction = &mut self.transactions[id];
        let (cache, is_requester) = (transaction.node(), transaction.path.len() == 1);
        let speculative = is_requester && transaction.demand.speculative;
        let since = transaction.mshr_times.pop().expect("a request holds an MSHR in each cache on its way");
        let cycles = self.hierarchy.nodes[cache].clock.next_cycle(self.now - since);
        let controller = &mut self.controllers[cache];
        controller.free_mshr(self.hierarchy.block(cache, transaction.demand.address).start);
        controller.counters.mshr_occupancy += cycles;
        if !speculative {
            controller.counters.fills += 1;
            controller.counters.miss_cycles += cycles;
        }
        if is_requester && !speculative {
            self.hierarchy.caches[cache].tags.set_shortcut(transaction.demand.address, transaction.line);
        }
        self.wake(cache, id);
        if is_requester {
            self.transactions[id].path.clear();
            self.transactions.free(id);
        } else {
            self.ascend(id, self.now);
        }
    }

    /// Gives the freed MSHR to the longest waiter, then resumes those who waited for the block.
    #[inline(always)]
    fn wake(&mut self, cache: NodeId, landed: TransactionId) {
        while self.controllers[cache].has_free_mshr()
            && let Some(waiter) = self.controllers[cache].stalled.pop_front()
        {
            match waiter {
                Waiter::Access(access) => self.submit(cache, access, self.now, self.now),
                other => self.resume(cache, other, landed),
            }
        }
        // Those who wait in the caches above stay on the list.
        let (mut next, mut kept) = (0, 0);
        while let Some(&(place, waiter)) = self.transactions[landed].waiters.get(next) {
            next += 1;
            if place == cache {
                self.resume(cache, waiter, landed);
            } else {
                self.transactions[landed].waiters[kept] = (place, waiter);
                kept += 1;
            }
        }
        self.transactions[landed].waiters.truncate(kept);
        if self.controllers[cache].has_free_mshr() {
            while let Some(port) = self.controllers[cache].refused.pop() {
                self.reply(port, None);
            }
        }
    }

    #[inline(always)]
    fn resume(&mut self, cache: NodeId, waiter: Waiter, landed: TransactionId) {
        match waiter {
            Waiter::Access(access) => self.resume_access(cache, access, landed),
            Waiter::Request(id) => self.look_up_request(id),
            Waiter::Probe(id, probe) => self.look_up_probe(id, probe as usize),
        }
    }
}
