//! A seeded random tester: random accesses by every core of random machines.
//!
//! The ledger checks that each access sees the latest write. The tester checks that a sole copy has no rival,
//! that inclusive caches include, that every access completes, and that memory has every write in the end.

mod hierarchies;
mod ledger;

use std::collections::BTreeSet;

use ergscope_engine::{Layout, Random, Snapshot, Time};
use hierarchies::pick;
use ledger::GRAIN;
pub(crate) use ledger::Ledger;

use crate::coherence::Hierarchy;
use crate::graph::NodeId;
use crate::{Client, FlatPages, Inclusion, Kind, MemorySystem, Port, Request, Response, Side};

const MACHINES: u64 = 250;
const ACCESSES: u32 = 2000;
const PAGES: u64 = 3;
const PAGE: u64 = 4096;
/// The most accesses that a port has pending.
const WINDOW: usize = 4;

struct Tester {
    system: MemorySystem,
    random: Random,
    now: Time,
    /// By port: the tokens that await a reply, and whether it was told `Full`.
    pending: Vec<BTreeSet<u32>>,
    refused: Vec<bool>,
    next_token: u32,
}

impl Tester {
    fn try_access(&mut self, port: Port, kind: Kind, address: u64) -> bool {
        if self.refused[port.index()] || self.pending[port.index()].len() >= WINDOW {
            return false;
        }
        self.next_token += 1;
        let request = Request {
            kind,
            address,
            space: 0,
            account: 0,
            origin: 0,
            pc: self.random.below(3),
            token: self.next_token,
        };
        let response = self.system.access(port, request, self.now, &FlatPages);
        match response {
            Response::Hit(at) => assert!(at > self.now),
            _ if kind.is_prefetch() => panic!("a prefetch was answered {response:?}"),
            Response::Pending => assert!(self.pending[port.index()].insert(request.token)),
            Response::Full => self.refused[port.index()] = true,
        }
        response != Response::Full
    }

    fn advance_to(&mut self, time: Time) {
        assert!(time < Time::NEVER, "nothing will happen:\n{}", self.system.describe_waiting());
        self.now = self.now.max(time);
        self.system.advance(self.now);
        while let Some(reply) = self.system.pop_reply() {
            let port = Port::new(reply.core, reply.side).index();
            match reply.token {
                Some(token) => assert!(self.pending[port].remove(&token), "an access completed twice"),
                None => assert!(std::mem::take(&mut self.refused[port])),
            }
        }
    }

    fn access(&mut self, port: Port, kind: Kind, address: u64) {
        while !self.try_access(port, kind, address) {
            self.advance_to(self.system.next_event());
        }
    }

    fn drain(&mut self) {
        while !self.system.timing.is_drained()
            || self.refused.contains(&true)
            || self.pending.iter().any(|p| !p.is_empty())
        {
            self.advance_to(self.system.next_event());
        }
    }

    fn hierarchy(&mut self) -> &mut Hierarchy {
        &mut self.system.timing.hierarchy
    }
}

/// A node and those below it that serve an address.
fn way_down(hierarchy: &Hierarchy, node: NodeId, address: u64) -> Vec<NodeId> {
    let below =
        |&node: &NodeId| (!hierarchy.nodes[node].is_memory()).then(|| hierarchy.edge(node, address).to);
    std::iter::successors(Some(node), below).collect()
}

fn check_copies(hierarchy: &Hierarchy, address: u64) {
    let state = |node: NodeId| {
        let tags = &hierarchy.caches[node].tags;
        tags.find(address).map(|line| tags.state(line))
    };
    let holders: Vec<(NodeId, Vec<NodeId>)> = (0..hierarchy.nodes.len())
        .filter(|&node| state(node).is_some())
        .map(|node| (node, way_down(hierarchy, node, address)))
        .collect();
    for (holder, below) in &holders {
        assert!(hierarchy.nodes[*holder].selector.serves(address));
        for &lower in below.iter().filter(|&&lower| hierarchy.caches[lower].inclusion == Inclusion::Inclusive)
        {
            assert!(
                state(lower).is_some(),
                "{address:#x} is in node {holder} but not in inclusive node {lower}"
            );
        }
        let rival =
            holders.iter().find(|(other, its_way)| !below.contains(other) && !its_way.contains(holder));
        assert!(
            !state(*holder).unwrap().is_sole() || rival.is_none(),
            "{address:#x}: node {holder} has rival {rival:?}"
        );
    }
}

/// Returns the statistics at the end.
fn exercise(seed: u64) -> (Layout, Snapshot) {
    let mut random = Random::new(seed);
    let (config, clients): (_, Vec<Client>) = hierarchies::machine(&mut random);
    let system = MemorySystem::new(&config, &clients).unwrap();
    let ports = 2 * clients.len();
    let mut tester = Tester {
        system,
        random,
        now: Time::ZERO,
        pending: vec![BTreeSet::new(); ports],
        refused: vec![false; ports],
        next_token: 0,
    };
    // Touching the pages in order makes physical addresses equal virtual ones.
    (0..PAGES).for_each(|page| tester.access(Port::new(0, Side::Data), Kind::Load, page * PAGE));
    let grains = pick(&mut tester.random, &[2, 16, 64]);
    let addresses: Vec<u64> = (0..PAGES * grains).map(|n| n / grains * PAGE + n % grains * GRAIN).collect();
    let non_coherent = |address: u64| address / PAGE == PAGES - 1;
    tester.hierarchy().audit.ledger.non_coherent = (0..PAGE).map(|byte| (PAGES - 1) * PAGE + byte).collect();
    for _ in 0..ACCESSES {
        use Kind::*;
        let random = &mut tester.random;
        let address = pick(random, &addresses);
        let rare = pick(random, &[Prefetch, PrefetchWrite, Atomic, Flush]);
        let store = if non_coherent(address) && random.chance(0.5) { NonCoherentStore } else { Store };
        let kind = pick(random, &[Fetch, Load, Load, Load, Load, store, store, rare]);
        let side = if kind == Fetch { Side::Instruction } else { Side::Data };
        let port = Port::new(random.below(clients.len() as u64) as usize, side);
        let (pause, other) = (Time::from_nanos(random.below(4)), pick(random, &addresses));
        tester.access(port, kind, address);
        tester.advance_to(tester.now + pause);
        [address, other].into_iter().for_each(|address| check_copies(tester.hierarchy(), address));
    }
    tester.drain();
    check_memory_after_flushing(&mut tester, &addresses);
    let record = |recorder: &mut ergscope_engine::Recorder| tester.system.record(recorder, tester.now);
    (Layout::of(record), Snapshot::take(record))
}

fn check_memory_after_flushing(tester: &mut Tester, addresses: &[u64]) {
    let port = Port::new(0, Side::Data);
    addresses.iter().for_each(|&address| tester.access(port, Kind::Flush, address));
    tester.drain();
    let cache = tester.system.first_level(port);
    let hierarchy = tester.hierarchy();
    let ledger = &hierarchy.audit.ledger;
    assert!(ledger.checked_reads > u64::from(ACCESSES) / 20);
    for &address in addresses {
        let stored = ledger.version(*way_down(hierarchy, cache, address).last().unwrap(), address);
        let latest = ledger.latest.get(&address).copied().unwrap_or(0);
        assert!(
            stored == latest || ledger.non_coherent.contains(&address),
            "a write to {address:#x} was lost"
        );
    }
}

#[test]
fn random_hierarchies_stay_coherent_and_complete_every_access() {
    let watched = [
        "mem.invalidations",
        "mem.upgrades",
        "mem.cache_to_cache",
        "mem.l1d.recalls",
        "mem.l2.mshr_full",
        "mem.walker.queued",
    ];
    let mut machines_with = watched.map(|_| 0);
    for seed in 0..MACHINES {
        println!("seed {seed}");
        let (layout, snapshot) = exercise(seed);
        for (name, machines) in watched.iter().zip(&mut machines_with) {
            *machines += u64::from(layout.value(name, &snapshot).is_some_and(|value| value.as_f64() > 0.0));
        }
    }
    assert!(machines_with.iter().all(|&machines| machines > MACHINES / 10), "{watched:?}: {machines_with:?}");
}

#[test]
fn a_run_repeats_exactly() {
    assert_eq!(exercise(MACHINES).1, exercise(MACHINES).1);
}
