//! Decoded code, kept in step with the memory that it came from.

mod block;
mod recent;

use ergscope_vm::{PAGE_SIZE, Space};
use rustc_hash::FxHashMap;

#[cfg(test)]
pub(crate) use block::translate;
pub use block::{Block, is_implemented};
pub(crate) use recent::{Entry, Recent};

use crate::cpu::Cpu;
use crate::cpuid::Vendor;
use crate::jit::{Jit, Source, Tier};
use crate::op::Op;
use crate::registers::Bitness;
use crate::threaded::{self, Exit, Node, Runner};
use crate::trap::Trap;

/// The cache starts afresh when it has decoded this many instructions, which take about 100 MB.
const MAX_INSTRUCTIONS: usize = 1 << 19;

/// Names a block of one [`CodeCache`], for as long as its [`generation`](CodeCache::generation) lasts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// A small number, for tables with an entry for each block.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The decoded code of one address space.
pub struct CodeCache {
    bitness: Bitness,
    /// Includes dropped blocks, so that a trace can still name one that overwrote itself.
    blocks: Vec<Block>,
    by_start: FxHashMap<u64, BlockId>,
    by_page: FxHashMap<u64, Vec<BlockId>>,
    recent: Box<Recent>,
    /// The ops and the threaded code of all blocks.
    ops: Vec<Op>,
    nodes: Vec<Node>,
    generation: u64,
    pub(crate) jit: Jit,
}

impl CodeCache {
    /// An empty cache for code of one word size.
    pub fn new(bitness: Bitness) -> Self {
        Self {
            bitness,
            blocks: Vec::new(),
            by_start: FxHashMap::default(),
            by_page: FxHashMap::default(),
            recent: Recent::new(),
            ops: Vec::new(),
            nodes: vec![Node::NOWHERE],
            generation: 0,
            jit: Jit::new(),
        }
    }

    /// The word size of the code.
    #[inline]
    pub fn bitness(&self) -> Bitness {
        self.bitness
    }

    /// A block of the current generation.
    #[inline]
    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }

    /// The block that starts at `address`, if it has been decoded.
    #[inline]
    pub fn peek(&self, address: u64) -> Option<BlockId> {
        self.recent.get(address).map(|entry| entry.block).or_else(|| self.by_start.get(&address).copied())
    }

    /// Where the blocks start, in the order in which they were decoded.
    pub(crate) fn starts(&self) -> impl Iterator<Item = u64> {
        let is_current = |(id, block): &(u32, &Block)| self.by_start.get(&block.start) == Some(&BlockId(*id));
        (0..).zip(&self.blocks).filter(is_current).map(|(_, block)| block.start)
    }

    /// Grows when a run finds the cache full and empties it. Block ids then start again.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    #[inline]
    pub(crate) fn ops(&self, id: BlockId) -> &[Op] {
        let block = self.block(id);
        &self.ops[block.first_op as usize..][..block.instructions.len()]
    }

    #[inline(always)]
    pub(crate) fn runner<'run, 'memory>(&'run self, cpu: Cpu<'run, 'memory>) -> Runner<'run, 'memory> {
        Runner {
            cpu,
            nodes: &self.nodes,
            ops: &self.ops,
            recent: &self.recent,
            budget: 0,
            exit: Exit::Paused,
        }
    }

    /// Says how to run a block, and translates it if it has become hot.
    #[inline]
    pub(crate) fn tier(&mut self, id: BlockId, mxcsr: u32) -> Tier {
        let block = &self.blocks[id.index()];
        let ops = &self.ops[block.first_op as usize..][..block.instructions.len()];
        self.jit.tier(&Source { id, block, ops, first_op: block.first_op }, mxcsr)
    }

    /// Runs host code from `entry`, and returns how many instructions finished.
    pub(crate) fn run_translated(&mut self, cpu: &mut Cpu, entry: u32, budget: u64) -> u64 {
        self.jit.run(cpu, &self.ops, entry, budget)
    }

    pub(crate) fn link(&mut self, exit: u32, target: Entry) {
        self.nodes[exit as usize].link_to(target.first_node);
    }

    /// The block that starts at `start`, decoded now if need be.
    #[inline(always)]
    pub(crate) fn find(&mut self, start: u64, space: &mut Space, vendor: Vendor) -> Result<Entry, Trap> {
        match self.recent.get(start) {
            Some(entry) if !space.has_stale_code() => Ok(entry),
            _ => self.find_slowly(start, space, vendor),
        }
    }

    #[inline(never)]
    fn find_slowly(&mut self, start: u64, space: &mut Space, vendor: Vendor) -> Result<Entry, Trap> {
        while let Some(address) = space.pop_stale_code() {
            self.drop_page(address / PAGE_SIZE);
        }
        let block = match self.by_start.get(&start) {
            Some(&block) => block,
            None => self.decode(start, space, vendor)?,
        };
        let entry = Entry { start, block, first_node: self.block(block).first_node };
        self.recent.insert(entry);
        Ok(entry)
    }

    fn decode(&mut self, start: u64, space: &mut Space, vendor: Vendor) -> Result<BlockId, Trap> {
        if self.ops.len() >= MAX_INSTRUCTIONS {
            *self = Self { generation: self.generation + 1, ..Self::new(self.bitness) };
        }
        let mut block = Block::decode(start, space, self.bitness, vendor, &mut self.ops)?;
        block.first_node = self.nodes.len() as u32;
        let ops = &self.ops[block.first_op as usize..];
        threaded::compile(&block.instructions, ops, block.first_op, self.bitness, &mut self.nodes);

        let id = BlockId(self.blocks.len() as u32);
        space.watch_code(block.start..block.end);
        for page in block.start / PAGE_SIZE..block.end.div_ceil(PAGE_SIZE) {
            self.by_page.entry(page).or_default().push(id);
        }
        self.by_start.insert(start, id);
        self.blocks.push(block);
        Ok(id)
    }

    fn drop_page(&mut self, page: u64) {
        for id in self.by_page.remove(&page).unwrap_or_default() {
            let Block { start, first_node, .. } = *self.block(id);
            // A block in two pages may have been dropped and replaced already.
            if self.by_start.get(&start) == Some(&id) {
                self.by_start.remove(&start);
                self.recent.remove(start);
                self.nodes[first_node as usize] = Node::NOWHERE;
                self.jit.forget(id, start);
            }
        }
    }
}
