//! All frames and all address spaces.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use crate::frames::Frames;
use crate::marks::Marks;
use crate::objects::{ALL_INDICES, FileId, Objects};
use crate::page_table::PageTable;
use crate::paging::Pager;
use crate::regions::{Inheritance, Region, Regions};
use crate::space::Space;
use crate::tlb::Tlb;
use crate::{ADDRESS_LIMIT, PAGE_SHIFT, PAGE_SIZE, pages_of};

const DEFAULT_STACK_LIMIT: u64 = 8 << 20;

/// Names an address space. A dropped space's number is used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SpaceId(pub u32);

impl SpaceId {
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The state of one address space.
#[derive(Clone, Default)]
pub(crate) struct AddressSpace {
    pub(crate) regions: Regions,
    pub(crate) pages: PageTable,
    /// Pages whose code has been decoded.
    pub(crate) watched: BTreeMap<u64, Marks>,
    /// Watched pages that have changed since.
    pub(crate) stale_code: Vec<u64>,
    pub(crate) stack_limit: u64,
    pub(crate) shootdowns: u64,
    pub(crate) page_faults: u64,
}

/// Everything but the TLBs, which only cache it.
pub(crate) struct State {
    pub(crate) frames: Frames,
    pub(crate) objects: Objects,
    pub(crate) spaces: Vec<AddressSpace>,
}

/// The guest's memory. Dropping it writes shared file mappings back.
pub struct Memory {
    pub(crate) state: State,
    pub(crate) tlbs: Vec<Box<Tlb>>,
    pub(crate) dropped: Vec<SpaceId>,
}

impl Memory {
    /// A memory of `limit` bytes, from 4 KiB to 1 TiB. The host pays only for what the guest touches.
    pub fn new(limit: u64) -> io::Result<Memory> {
        let state = State { frames: Frames::new(limit)?, objects: Objects::default(), spaces: Vec::new() };
        Ok(Memory { state, tlbs: Vec::new(), dropped: Vec::new() })
    }

    /// A new, empty address space.
    pub fn create_space(&mut self) -> SpaceId {
        let id = self.dropped.pop().unwrap_or_else(|| {
            self.state.spaces.push(AddressSpace::default());
            self.tlbs.push(Tlb::new());
            SpaceId(self.tlbs.len() as u32 - 1)
        });
        self.state.spaces[id.index()].stack_limit = DEFAULT_STACK_LIMIT;
        id
    }

    /// A copy of a space. Private pages are copied when either side first writes them.
    /// The child watches the same code, so a copy of the parent's decoded blocks is valid in it.
    pub fn fork_space(&mut self, parent: SpaceId) -> SpaceId {
        let id = self.create_space();
        let State { frames, objects, spaces } = &mut self.state;
        let shootdowns = spaces[id.index()].shootdowns;
        let child = AddressSpace { shootdowns, page_faults: 0, ..spaces[parent.index()].clone() };
        child.pages.frames().for_each(|frame| frames.hold(frame));
        child.regions.iter().for_each(|region| objects.hold(region.object));
        let withheld: Vec<Region> =
            child.regions.iter().filter(|region| region.inheritance != Inheritance::Copy).cloned().collect();
        spaces[id.index()] = child;
        self.tlbs[parent.index()].write.clear();
        for region in withheld {
            match region.inheritance {
                Inheritance::Omit => self.pager().unmap(id, region.start..region.end),
                _ => self.pager().evict(id, pages_of(&(region.start..region.end))),
            }
        }
        id
    }

    /// Unmaps everything in a space, and frees its number.
    pub fn drop_space(&mut self, id: SpaceId) {
        assert!(!self.dropped.contains(&id), "{id:?} was dropped twice");
        self.pager().unmap(id, 0..ADDRESS_LIMIT);
        let space = &mut self.state.spaces[id.index()];
        // The count lives on, so that the number's next owner inherits no translation.
        *space = AddressSpace { shootdowns: space.shootdowns + 1, ..AddressSpace::default() };
        self.dropped.push(id);
    }

    /// A view through which to use a space.
    #[inline]
    pub fn space(&mut self, id: SpaceId) -> Space<'_> {
        Space { tlb: &self.tlbs[id.index()], id, pager: Pager { state: &mut self.state, tlbs: &self.tlbs } }
    }

    fn pager(&mut self) -> Pager<'_> {
        Pager { state: &mut self.state, tlbs: &self.tlbs }
    }

    /// The number of the frame that holds an address, if its page is resident.
    pub fn frame_of(&self, space: SpaceId, address: u64) -> Option<u64> {
        let page = address >> PAGE_SHIFT;
        let cached = self.tlbs.get(space.index())?.read.frame(page, &self.state.frames);
        cached.or_else(|| self.state.spaces[space.index()].pages.get(page)).map(u64::from)
    }

    /// Grows whenever a resident page of the space changes its frame or loses it.
    #[inline]
    pub fn shootdowns(&self, space: SpaceId) -> u64 {
        self.state.spaces[space.index()].shootdowns
    }

    /// How often the space has made a page resident or copied one.
    pub fn page_faults(&self, space: SpaceId) -> u64 {
        self.state.spaces[space.index()].page_faults
    }

    /// The bytes of a space that have frames.
    pub fn resident(&self, space: SpaceId) -> u64 {
        self.state.spaces[space.index()].pages.resident() * PAGE_SIZE
    }

    /// A space's regions, lowest first.
    pub fn regions(&self, space: SpaceId) -> impl Iterator<Item = &Region> {
        self.state.spaces[space.index()].regions.iter()
    }

    /// The region of a space that holds an address.
    pub fn region_at(&self, space: SpaceId, address: u64) -> Option<&Region> {
        self.state.spaces[space.index()].regions.at(address)
    }

    /// The bytes of all frames.
    pub fn limit(&self) -> u64 {
        self.state.frames.limit()
    }

    /// The bytes of the frames in use.
    pub fn used(&self) -> u64 {
        self.state.frames.used()
    }

    /// The most bytes that were ever in use.
    pub fn peak(&self) -> u64 {
        self.state.frames.peak()
    }

    /// Call before the host reads, writes or resizes a file: it writes the mapped stores to these
    /// bytes back. It is cheap if the file is not mapped.
    pub fn flush_file(&mut self, file: FileId, bytes: Range<u64>) -> io::Result<()> {
        match self.state.objects.of_file(file) {
            Some(object) if !bytes.is_empty() => self.pager().write_back(object, pages_of(&bytes)),
            _ => Ok(()),
        }
    }

    /// Call after the host wrote these bytes of a file or changed its size (for which an empty range
    /// will do): the mappings then show the change. It is cheap if the file is not mapped.
    pub fn file_changed(&mut self, file: FileId, bytes: Range<u64>) {
        if let Some(object) = self.state.objects.of_file(file) {
            self.pager().follow_size(object);
            self.pager().read_again(object, bytes);
        }
    }

    /// Writes every shared file mapping back.
    pub fn flush_files(&mut self) {
        for object in self.state.objects.files() {
            self.pager().write_back_or_warn(object, ALL_INDICES);
        }
    }

    /// Write-backs that failed with no caller to tell.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.state.objects.warnings)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.flush_files();
    }
}
