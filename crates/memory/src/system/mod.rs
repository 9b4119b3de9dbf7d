//! The way in: each port's first-level TLB, the path of a hit, and the page walks that misses start.

mod blocks;
mod bypass;
mod clocks;
mod warming;

use std::sync::OnceLock;

pub use blocks::{Block, BlockState, Place};
use ergscope_engine::{ConfigError, Group, Recorder, Time};

use crate::coherence::Need;
use crate::graph::{self, Graph, NodeId};
use crate::paging::{self, Miss, Page, Paging, Tlb};
use crate::timing::{Access, Cause, Names, Requester, Timing};
use crate::{Client, Config, Kind, Level, LoggedMiss, PageTable, Port, Reply, Request, Response, Side};

/// Entries and ways of the table that stands in for a TLB where translation is free.
const FREE_TLB: (u32, u32) = (256, 4);
const MAX_WAITING_LINES: usize = 24;

pub(crate) type Rename<'a> = &'a dyn Fn(String, String) -> (String, String);

#[derive(Debug)]
struct Entrance {
    tlb: Tlb,
    /// Whether the TLB is part of the machine, so that its misses take time.
    has_tlb: bool,
    /// Where it is not, the page of the last access and its offset, which spare the host the table.
    last_page: (Page, u64),
    cache: NodeId,
    hit_time: Time,
    hit_cycles: u64,
}

impl Entrance {
    #[inline(always)]
    fn hit_by_shortcut(&mut self, page: Page) -> Option<u64> {
        if self.has_tlb {
            return self.tlb.hit_by_shortcut(page);
        }
        if self.last_page.0 != page {
            self.last_page = (page, self.tlb.hit_by_shortcut(page)?);
        }
        Some(self.last_page.1)
    }
}

/// The caches, TLBs, networks and memories of a machine.
///
/// Its owner calls [`advance`](MemorySystem::advance) when [`next_event`](MemorySystem::next_event) is due and
/// before making accesses at that time, and then takes the replies.
#[derive(Debug)]
pub struct MemorySystem {
    /// By port.
    entrances: Vec<Entrance>,
    /// The clients that come before any device.
    cores: usize,
    paging: Paging,
    pub(crate) timing: Timing,
    /// The accesses of a finished walk; kept for its storage.
    translated: Vec<Miss>,
    warnings: Vec<String>,
    /// Its parts' own names, once they have been recorded.
    names: OnceLock<Names>,
}

impl MemorySystem {
    /// An empty memory system for these cores.
    pub fn new(config: &Config, cores: &[Client]) -> Result<MemorySystem, ConfigError> {
        let mut graph = Graph::new(config, cores)?;
        let entrance = |(port, &cache): (usize, &NodeId)| {
            let client = &cores[port / 2];
            let tlb = paging::tlb_configs(config, client)[port % 2];
            let (entries, ways) = tlb.map_or(FREE_TLB, |tlb| (tlb.entries, tlb.ways()));
            let hit_time =
                graph.nodes[cache].lookup + client.clock.time(tlb.map_or(0, |tlb| tlb.latency.into()));
            let hit_cycles = client.clock.next_cycle(hit_time);
            Entrance {
                tlb: Tlb::new(entries, ways),
                has_tlb: tlb.is_some(),
                last_page: Default::default(),
                cache,
                hit_time,
                hit_cycles,
            }
        };
        Ok(MemorySystem {
            entrances: graph.first_levels.iter().enumerate().map(entrance).collect(),
            cores: cores.iter().take_while(|client| !client.is_device()).count(),
            paging: Paging::new(config, cores),
            warnings: std::mem::take(&mut graph.warnings),
            timing: Timing::new(graph, config.paging.page_size.0),
            translated: Vec::new(),
            names: OnceLock::new(),
        })
    }

    /// One of a core's two ports.
    pub fn port(&self, core: usize, side: Side) -> Port {
        Port::new(core, side)
    }

    /// The size of the blocks that an access must stay within.
    pub fn block_size(&self, port: Port) -> u64 {
        self.timing.hierarchy.caches[self.first_level(port)].tags.block_size()
    }

    /// The core's cycles from an access to its uncontended hit.
    pub fn hit_latency(&self, port: Port) -> u64 {
        self.entrances[port.index()].hit_cycles
    }

    /// An account's share of the misses of the caches named `l1d`, `l2` and `l3`.
    pub fn misses_of(&self, account: u8) -> [u64; 3] {
        ["l1d", "l2", "l3"].map(|name| {
            let caches = self.timing.hierarchy.nodes.iter().zip(&self.timing.controllers);
            let named = caches.filter(|(node, _)| node.name == name);
            named.filter_map(|(_, controller)| controller.misses_by_account.get(usize::from(account))).sum()
        })
    }

    /// Logs misses from now on. The caller must keep taking them.
    pub fn log_misses(&mut self) {
        self.timing.log.start(self.timing.hierarchy.nodes.iter().map(|node| node.name.as_str()));
    }

    /// The misses logged since the last call.
    pub fn take_misses(&mut self) -> impl Iterator<Item = LoggedMiss> {
        self.timing.log.misses.drain(..)
    }

    pub(crate) fn first_level(&self, port: Port) -> NodeId {
        self.entrances[port.index()].cache
    }

    /// Makes a load or a store if it is a hit that changes no state, and returns how long it takes. Otherwise it
    /// does nothing. This only spares the caller most [`Request`]s.
    #[inline(always)]
    pub fn try_hit(&mut self, port: Port, space: u32, address: u64, write: bool, now: Time) -> Option<Time> {
        let entrance = &mut self.entrances[port.index()];
        let (entry, offset) = entrance.tlb.shortcut(Page::new(space, address >> self.paging.page_shift))?;
        let (cache, address) = (entrance.cache, address.wrapping_add(offset));
        if !self.timing.hierarchy.caches[cache].tags.hit_by_shortcut(address, write) {
            return None;
        }
        entrance.tlb.touch(entry);
        let controller = &mut self.timing.controllers[cache];
        controller.count_hit(write);
        self.timing.hierarchy.audit.performed(
            cache,
            address,
            Need::of(if write { Kind::Store } else { Kind::Load }),
        );
        Some(Time(controller.ports.book(now).0 - now.0 + entrance.hit_time.0))
    }

    /// Makes an access. Prefetches always give [`Response::Hit`].
    #[inline(always)]
    pub fn access(&mut self, port: Port, request: Request, now: Time, pages: &dyn PageTable) -> Response {
        let entrance = &mut self.entrances[port.index()];
        let page = Page::new(request.space, request.address >> self.paging.page_shift);
        let Some(offset) = entrance.hit_by_shortcut(page) else {
            return self.translate_and_access(port, request, page, now, pages);
        };
        let (cache, address) = (entrance.cache, request.address.wrapping_add(offset));
        let controller = &mut self.timing.controllers[cache];
        let at = Time(controller.ports.book(now).0.wrapping_add(entrance.hit_time.0));
        let write = matches!(request.kind, Kind::Store | Kind::Atomic);
        let plain = write || matches!(request.kind, Kind::Load | Kind::Fetch);
        if plain && self.timing.hierarchy.caches[cache].tags.hit_by_shortcut(address, write) {
            controller.count_hit(write);
            self.timing.hierarchy.audit.performed(cache, address, Need::of(request.kind));
            return Response::Hit(at);
        }
        self.timing.access(cache, physical(port, request, offset), now, at)
    }

    #[inline(never)]
    fn translate_and_access(
        &mut self,
        port: Port,
        request: Request,
        page: Page,
        now: Time,
        pages: &dyn PageTable,
    ) -> Response {
        let entrance = &mut self.entrances[port.index()];
        let cache = entrance.cache;
        let mut at = self.timing.controllers[cache].ports.book(now) + entrance.hit_time;
        if let Some(offset) = entrance.tlb.find(page) {
            return self.timing.access(cache, physical(port, request, offset), now, at);
        }
        let (found, delay) =
            if entrance.has_tlb { self.paging.look_up(port, page) } else { (None, Time::ZERO) };
        let identity = || pages.frame(request.space, request.address);
        let Some(offset) = found.or_else(|| Some(self.paging.offset_of(page, request.address, identity()?)))
        else {
            return Response::Hit(at);
        };
        entrance.tlb.count_miss();
        if entrance.has_tlb {
            self.timing.log.note([Level::Itlb, Level::Dtlb][port.side() as usize], request.origin);
        }
        at += delay;
        if found.is_some() || !entrance.has_tlb {
            entrance.tlb.insert(page, offset);
            return self.timing.access(cache, physical(port, request, offset), now, at);
        }
        if let Some(walk) = self.paging.wait_for_walk(Miss { port, request, page, offset }, now + delay) {
            self.read_table(walk, now, delay);
        }
        if request.kind.is_prefetch() { Response::Hit(at) } else { Response::Pending }
    }

    /// A walk's reads take no port of the data cache, and are not among its accesses.
    fn read_table(&mut self, walk: u32, now: Time, delay: Time) {
        let (Miss { port, request, .. }, address) = self.paging.next_read(walk);
        let cause = Cause { pc: 0, account: request.account, origin: request.origin };
        let Entrance { cache, hit_time, .. } = self.entrances[Port::new(port.core(), Side::Data).index()];
        let access =
            Access { address, cause, kind: Kind::Load, requester: Requester::Walk(walk), fresh: false };
        self.timing.submit(cache, access, now, now + delay + hit_time);
    }

    fn continue_walk(&mut self, walk: u32, now: Time) {
        if self.paging.step(walk) {
            return self.read_table(walk, now, Time::ZERO);
        }
        let next = self.paging.finish(walk, now, &mut self.translated);
        for Miss { port, request, page, offset } in self.translated.drain(..) {
            let entrance = &mut self.entrances[port.index()];
            entrance.tlb.refill(page, offset);
            let at = self.timing.controllers[entrance.cache].ports.book(now) + entrance.hit_time;
            self.timing.submit(entrance.cache, physical(port, request, offset), now, at);
        }
        if let Some(next) = next {
            self.read_table(next, now, Time::ZERO);
        }
    }

    /// Drops the clean blocks of a port's first-level cache, in no time.
    pub fn discard(&mut self, port: Port) {
        let cache = self.first_level(port);
        self.timing.hierarchy.caches[cache].tags.discard(..);
    }

    /// Makes a core forget the translations of an address space.
    pub fn flush_tlbs(&mut self, core: usize, space: u32) {
        for side in [Side::Instruction, Side::Data] {
            let entrance = &mut self.entrances[Port::new(core, side).index()];
            entrance.tlb.flush(space);
            entrance.last_page = Default::default();
        }
        self.paging.flush(core, space);
    }

    /// When to call [`MemorySystem::advance`] next.
    #[inline]
    pub fn next_event(&self) -> Time {
        self.timing.next_event()
    }

    /// Does all that is due at or before `now`.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        if self.next_event() <= now {
            self.run_events(now);
        }
    }

    #[inline(never)]
    fn run_events(&mut self, now: Time) {
        while let Some((walk, at)) = self.timing.advance(now) {
            self.continue_walk(walk, at);
        }
    }

    /// The next piece of news from the advances so far.
    #[inline]
    pub fn pop_reply(&mut self) -> Option<Reply> {
        self.timing.replies.pop_front()
    }

    /// Records the `mem`, `noc` and `dram` counters.
    pub fn record(&self, recorder: &mut Recorder, now: Time) {
        let names = self.names.get_or_init(|| self.names(&|component, unit| (component, unit)));
        self.record_named(recorder, now, names);
    }

    /// Records them with the component and the unit of each cache, memory and network changed by `rename`.
    pub fn record_as(&self, recorder: &mut Recorder, now: Time, rename: Rename) {
        self.record_named(recorder, now, &self.names(rename));
    }

    /// The names that `rename` gives, for a caller that records often.
    pub fn names(&self, rename: Rename) -> Names {
        self.timing.names(rename)
    }

    /// Records them under names that [`MemorySystem::names`] has made.
    pub fn record_named(&self, recorder: &mut Recorder, now: Time, names: &Names) {
        self.timing.record(recorder, now, names);
        for (core, entrances) in self.entrances.chunks(2).take(self.cores).enumerate() {
            let unit = recorder.name(|| format!("core{core}"));
            for (component, entrance) in ["mem.itlb", "mem.dtlb"].into_iter().zip(entrances) {
                if entrance.has_tlb {
                    recorder.record(Group::new(component).unit(&unit), &entrance.tlb.counters());
                }
            }
            self.paging.record(recorder, core, &unit);
        }
    }

    /// Who waits for what, a line each, for the report of a stall.
    pub fn describe_waiting(&self) -> String {
        let mut lines = self.timing.describe_waiting();
        lines.extend(self.paging.describe_waiting());
        if let Some(more @ 1..) = lines.len().checked_sub(MAX_WAITING_LINES) {
            lines.truncate(MAX_WAITING_LINES);
            lines.push(format!("and {more} more"));
        }
        lines.join("\n")
    }

    /// What is doubtful about the settings.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The hierarchy and then each network, as graphs in Graphviz's language.
    pub fn graphviz(&self) -> String {
        let first_levels: Vec<NodeId> = self.entrances.iter().map(|entrance| entrance.cache).collect();
        graph::graphviz(&self.timing.hierarchy.nodes, &first_levels, &self.timing.networks())
    }
}

#[inline(always)]
fn physical(port: Port, request: Request, offset: u64) -> Access {
    let Request { kind, address, pc, account, origin, token, .. } = request;
    Access {
        address: address.wrapping_add(offset),
        cause: Cause { pc, account, origin },
        kind,
        requester: Requester::Client { port, token },
        fresh: true,
    }
}
