//! Address spaces, and the calls that change them.

mod calls;
pub(crate) mod saved;

use std::ops::Range;
use std::path::PathBuf;

use ergscope_vm::{ADDRESS_LIMIT, Access, MapError, PAGE_SIZE, SpaceId};
use ergscope_x86::{Bitness, CodeCache};

pub(crate) use self::calls::{FIXED, FIXED_NO_REPLACE};
use crate::Kernel;
use crate::errno::*;
use crate::task::Resource;

/// The number of a [`SpaceId`].
pub(crate) type SpaceIndex = u32;

/// The lowest address that can be mapped, so that null pointers always fault.
pub(crate) const USER_START: u64 = 0x1_0000;
/// The end of user space, and the top of the first stack.
pub(crate) const USER_END: u64 = ADDRESS_LIMIT - PAGE_SIZE;
/// The same for a 32-bit program on a 64-bit kernel.
const I386_USER_END: u64 = (1 << 32) - 2 * PAGE_SIZE;

/// What the kernel keeps beside an address space's pages.
pub(crate) struct AddressSpace {
    pub(crate) code: CodeCache,
    /// The threads that run in it.
    pub(crate) users: u32,
    pub(crate) layout: Layout,
}

/// Where the loader put things.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) executable: PathBuf,
    /// From the first break to the current one.
    pub(crate) heap: Range<u64>,
    /// `mmap` takes the highest free addresses below this.
    pub(crate) mapping_top: u64,
    pub(crate) stack_start: u64,
    pub(crate) arguments: Range<u64>,
    pub(crate) environment: Range<u64>,
    pub(crate) auxiliary_vector: Vec<u64>,
}

impl From<MapError> for Errno {
    fn from(error: MapError) -> Errno {
        match error {
            MapError::BadRange => EINVAL,
            MapError::Unmapped | MapError::Occupied | MapError::TooManyRegions => ENOMEM,
            MapError::ReadOnlyFile => EACCES,
            MapError::Host(error) => error.into(),
        }
    }
}

impl Kernel {
    pub(crate) fn space(&self) -> &AddressSpace {
        &self.spaces[self.thread().space]
    }

    /// The word size of the current thread's program.
    pub(crate) fn bitness(&self) -> Bitness {
        self.space().code.bitness()
    }

    pub(crate) fn is_i386(&self) -> bool {
        self.bitness() == Bitness::Bits32
    }

    /// Gives the current thread's space, in which nothing has run yet, its word size.
    pub(crate) fn set_bitness(&mut self, bitness: Bitness) {
        if bitness != self.bitness() {
            let space = self.thread().space;
            self.spaces[space].code = CodeCache::new(bitness);
        }
    }

    pub(crate) fn user_end(&self) -> u64 {
        if self.is_i386() { I386_USER_END } else { USER_END }
    }

    pub(crate) fn layout_mut(&mut self) -> &mut Layout {
        let space = self.thread().space;
        &mut self.spaces[space].layout
    }

    pub(crate) fn create_space(&mut self) -> SpaceIndex {
        let id = self.memory.create_space();
        self.adopt_space(id, Bitness::Bits64, Layout::default())
    }

    pub(crate) fn fork_space(&mut self) -> SpaceIndex {
        let id = self.memory.fork_space(SpaceId(self.thread().space));
        self.adopt_space(id, self.bitness(), self.space().layout.clone())
    }

    fn adopt_space(&mut self, id: SpaceId, bitness: Bitness, layout: Layout) -> SpaceIndex {
        self.spaces.put(id.0, AddressSpace { code: CodeCache::new(bitness), users: 1, layout });
        id.0
    }

    pub(crate) fn share_space(&mut self) -> SpaceIndex {
        let space = self.thread().space;
        self.spaces[space].users += 1;
        space
    }

    pub(crate) fn release_space(&mut self, space: SpaceIndex) {
        self.spaces[space].users -= 1;
        if self.spaces[space].users == 0 {
            self.counters.page_faults += self.memory.page_faults(SpaceId(space));
            self.memory.drop_space(SpaceId(space));
            self.spaces.take(space);
        }
    }

    pub(crate) fn apply_stack_limit(&mut self) {
        let limit = self.limit(Resource::Stack);
        self.user().set_stack_limit(limit);
    }

    /// The frame behind an address, if it lies in a shared mapping.
    pub(crate) fn shared_frame(&mut self, address: u64) -> Answer<Option<u64>> {
        self.user().probe(address, 1, Access::Read).map_err(|fault| self.refuse_access(fault))?;
        let shared = self.user().region_at(address).is_some_and(|region| region.shared);
        Ok(self.memory.frame_of(SpaceId(self.thread().space), address).filter(|_| shared))
    }

    pub(crate) fn resident_bytes(&self, space: SpaceIndex) -> u64 {
        self.memory.resident(SpaceId(space))
    }

    pub(crate) fn mapped_bytes(&self, space: SpaceIndex) -> u64 {
        self.memory.regions(SpaceId(space)).map(|region| region.end - region.start).sum()
    }

    pub(crate) fn free_memory(&self) -> u64 {
        self.memory.limit() - self.memory.used()
    }

    pub(crate) fn give_up_for_memory(&mut self) {
        self.give_up(format!("the guest reached its memory limit of {}", self.describe_memory_limit()));
    }

    fn describe_memory_limit(&self) -> String {
        format!("{} (os.memory_limit)", ergscope_engine::Bytes(self.memory.limit()))
    }
}
