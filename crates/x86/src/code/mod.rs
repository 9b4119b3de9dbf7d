//! Decoded code, kept in step with the memory that it came from.

mod block;

use ergscope_vm::{PAGE_SIZE, Space};
use rustc_hash::FxHashMap;

pub use block::{Block, is_implemented};

use crate::cpuid::Vendor;
use crate::registers::Bitness;
use crate::trap::Trap;

/// The cache starts afresh when it has decoded this many instructions, which take about 100 MB.
const MAX_INSTRUCTIONS: usize = 1 << 19;
const RECENT_ENTRIES: usize = 1 << 14;

/// Names a block of one [`CodeCache`], for as long as its [`generation`](CodeCache::generation) lasts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlockId(u32);

impl BlockId {
    /// A small number, for tables with an entry for each block.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy)]
struct Recent {
    start: u64,
    block: BlockId,
}

impl Recent {
    /// An entry that no lookup at `index` matches.
    fn empty(index: usize) -> Recent {
        Recent { start: index as u64 ^ 1, block: BlockId(0) }
    }

    #[inline(always)]
    fn index(address: u64) -> usize {
        address as usize % RECENT_ENTRIES
    }
}

/// The decoded code of one address space.
pub struct CodeCache {
    bitness: Bitness,
    /// Includes dropped blocks, so that a trace can still name one that overwrote itself.
    blocks: Vec<Block>,
    by_start: FxHashMap<u64, BlockId>,
    by_page: FxHashMap<u64, Vec<BlockId>>,
    /// A direct-mapped cache of `by_start`.
    recent: Box<[Recent; RECENT_ENTRIES]>,
    instructions: usize,
    generation: u64,
}

impl CodeCache {
    /// An empty cache for code of one word size.
    pub fn new(bitness: Bitness) -> Self {
        let recent: Box<[Recent]> = (0..RECENT_ENTRIES).map(Recent::empty).collect();
        Self {
            bitness,
            blocks: Vec::new(),
            by_start: FxHashMap::default(),
            by_page: FxHashMap::default(),
            recent: recent.try_into().ok().expect("the length is right"),
            instructions: 0,
            generation: 0,
        }
    }

    /// The word size of the code.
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
        let recent = self.recent[Recent::index(address)];
        if recent.start == address { Some(recent.block) } else { self.by_start.get(&address).copied() }
    }

    /// Grows when a run finds the cache full and empties it. Block ids then start again.
    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// The block that starts at `address`, decoded now if need be.
    #[inline]
    pub(crate) fn find(&mut self, address: u64, space: &mut Space, vendor: Vendor) -> Result<BlockId, Trap> {
        if space.has_stale_code() {
            self.drop_stale(space);
        }
        let recent = self.recent[Recent::index(address)];
        if recent.start == address { Ok(recent.block) } else { self.find_slowly(address, space, vendor) }
    }

    #[inline(never)]
    fn find_slowly(&mut self, start: u64, space: &mut Space, vendor: Vendor) -> Result<BlockId, Trap> {
        let block = match self.by_start.get(&start) {
            Some(&block) => block,
            None => self.insert(Block::decode(start, space, self.bitness, vendor)?, space),
        };
        self.recent[Recent::index(start)] = Recent { start, block };
        Ok(block)
    }

    fn insert(&mut self, block: Block, space: &mut Space) -> BlockId {
        if self.instructions >= MAX_INSTRUCTIONS {
            *self = Self { generation: self.generation + 1, ..Self::new(self.bitness) };
        }
        let id = BlockId(self.blocks.len() as u32);
        for page in block.start / PAGE_SIZE..block.end.div_ceil(PAGE_SIZE) {
            let blocks = self.by_page.entry(page).or_default();
            if blocks.is_empty() {
                space.watch_code(page * PAGE_SIZE);
            }
            blocks.push(id);
        }
        self.by_start.insert(block.start, id);
        self.instructions += block.instructions.len();
        self.blocks.push(block);
        id
    }

    #[cold]
    fn drop_stale(&mut self, space: &mut Space) {
        while let Some(address) = space.pop_stale_code() {
            for id in self.by_page.remove(&(address / PAGE_SIZE)).unwrap_or_default() {
                let start = self.block(id).start;
                self.by_start.remove(&start);
                self.recent[Recent::index(start)] = Recent::empty(Recent::index(start));
            }
        }
    }
}
