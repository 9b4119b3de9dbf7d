//! Keeps translations in executable memory, and links them to each other.
//!
//! The memory holds the gate, then the blocks in the order in which they became hot, and far behind them a stub
//! for each exit. Nothing is reused: a full store is replaced.

use std::ops::RangeInclusive;

use ergscope_vm::{PAGE_SIZE, Space};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, JUMP_BYTES, distance};
use super::gate::{self, Context, Jump, TEMPORARY};
use super::host::{self, Executable, Features};
use super::translate::{Link, STUB_BYTES, Translation, translate};
use super::{Exit, Policy, Source};
use crate::code::{Block, BlockId};
use crate::registers::Registers;

/// More than the code, or the stubs, of any block.
const BLOCK_ROOM: u32 = 8192;

/// A guest address to which translations jump.
#[derive(Default)]
struct Target {
    entry: Option<u32>,
    /// With the blocks that they are in.
    links: Vec<(BlockId, Link)>,
}

/// The jump that ends the newest block.
struct Tail {
    link: Link,
    pages: RangeInclusive<u64>,
}

pub(super) struct Store {
    memory: Executable,
    features: Features,
    capacity: u32,
    way_out: u32,
    /// Where the next block goes.
    end: u32,
    first_stub: u32,
    exits: Vec<Exit>,
    /// Where each block's code starts.
    entries: Vec<Option<u32>>,
    targets: FxHashMap<u64, Target>,
    jumps: Box<[Jump]>,
    tail: Option<Tail>,
}

fn pages_of(block: &Block) -> RangeInclusive<u64> {
    block.start / PAGE_SIZE..=(block.end - 1) / PAGE_SIZE
}

impl Store {
    /// `None` if the host cannot or will not run translations.
    pub(super) fn new(policy: Policy) -> Option<Store> {
        let features = host::features()? & policy.features;
        let mut memory = Executable::new(policy.capacity as usize)?;
        let mut code = Assembler::new(0);
        gate::add_entrance(&mut code, features.contains(Features::AVX));
        let way_out = code.here();
        gate::add_way_out(&mut code, features.contains(Features::AVX));
        memory.write(0, &code.bytes);
        Some(Store {
            memory,
            features,
            capacity: policy.capacity,
            way_out,
            end: code.here(),
            first_stub: policy.capacity / 4 * 3,
            exits: Vec::new(),
            entries: Vec::new(),
            targets: FxHashMap::default(),
            jumps: (0..1 << Jump::INDEX_BITS).map(Jump::empty).collect(),
            tail: None,
        })
    }

    fn next_stub(&self) -> u32 {
        self.first_stub + self.exits.len() as u32 * STUB_BYTES
    }

    pub(super) fn is_full(&self) -> bool {
        self.end + BLOCK_ROOM > self.first_stub || self.next_stub() + BLOCK_ROOM > self.capacity
    }

    #[cfg(test)]
    pub(super) fn translations(&self) -> usize {
        self.entries.iter().flatten().count()
    }

    /// Where a block's code starts. Whoever asks may have missed it in the jump table, so it is entered there.
    #[inline]
    pub(super) fn entry(&mut self, source: &Source) -> Option<u32> {
        let (entry, guest) = ((*self.entries.get(source.id.index())?)?, source.block.start);
        self.jumps[Jump::index(guest)] = Jump { guest, host: self.memory.address(entry) };
        Some(entry)
    }

    /// Translates a block, and returns where its code starts. The store must not be full.
    pub(super) fn add(&mut self, source: &Source) -> Option<u32> {
        let (start, pages) = (source.block.start, pages_of(source.block));
        // A block tends to become hot right after the one before it, and then takes the place of the jump
        // between them. That cannot be undone, so the earlier block must go whenever this one does.
        let replaced = self.tail.take().filter(|tail| {
            tail.link.target == start
                && tail.pages.contains(pages.start())
                && tail.pages.contains(pages.end())
        });
        let entry = self.end - if replaced.is_some() { JUMP_BYTES } else { 0 };
        let Translation { code, exits, links } = translate(source, self.features, entry, self.next_stub())?;
        assert!(entry + code.len() as u32 <= self.first_stub, "a block's code fits its room");
        if let Some(Tail { link: replaced, .. }) = replaced {
            self.targets.entry(start).or_default().links.retain(|(_, link)| link.site != replaced.site);
        }
        self.memory.write(entry, &code);
        self.end = entry + code.len() as u32;
        self.add_stubs(exits);

        if source.id.index() >= self.entries.len() {
            self.entries.resize(source.id.index() + 1, None);
        }
        self.entries[source.id.index()] = Some(entry);
        self.redirect(start, Some(entry));
        self.tail = links.last().filter(|link| link.site + 4 == self.end).map(|&link| Tail { link, pages });
        for link in links {
            let target = self.targets.entry(link.target).or_default();
            target.links.push((source.id, link));
            self.memory.write(link.site, &distance(link.site, target.entry.unwrap_or(link.stub)));
        }
        self.entry(source)
    }

    fn add_stubs(&mut self, exits: Vec<Exit>) {
        let first = self.next_stub();
        let mut code = Assembler::new(first);
        for exit in exits {
            code.constant(TEMPORARY, self.exits.len() as u64);
            code.jump(None, self.way_out);
            self.exits.push(exit);
        }
        assert_eq!(code.here(), self.next_stub());
        self.memory.write(first, &code.bytes);
    }

    /// Makes a block's code unreachable.
    pub(super) fn remove(&mut self, id: BlockId, start: u64) {
        if self.entries.get_mut(id.index()).and_then(Option::take).is_some() {
            self.redirect(start, None);
            self.jumps[Jump::index(start)] = Jump::empty(Jump::index(start));
        }
    }

    /// Sends the jumps to a guest address to `entry`, or else to their exits.
    fn redirect(&mut self, address: u64, entry: Option<u32>) {
        let target = self.targets.entry(address).or_default();
        target.entry = entry;
        target.links.retain(|(owner, _)| self.entries[owner.index()].is_some());
        for (_, link) in &target.links {
            self.memory.write(link.site, &distance(link.site, entry.unwrap_or(link.stub)));
        }
    }

    /// Runs code from `offset` up to an exit, and returns that with what is left of the budget.
    #[inline]
    pub(super) fn enter(
        &self,
        regs: &mut Registers,
        space: &mut Space,
        offset: u32,
        budget: u64,
    ) -> (Exit, u64) {
        let flags = gate::saved(regs.flags.bits());
        let mut context = Context { target: self.memory.address(offset), budget, flags };
        let exit = self.memory.enter(regs, &mut context, space.raw_tlb(), &self.jumps);
        regs.flags = gate::flags_of_saved(context.flags);
        (self.exits[exit as usize], context.budget)
    }
}
