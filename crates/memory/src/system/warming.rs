//! Functional warming: accesses that change what the TLBs and caches hold, and take no time.

use super::MemorySystem;
use crate::coherence::Need;
use crate::paging::Page;
use crate::{Kind, PageTable, Port, Request, Side};

impl MemorySystem {
    /// Whether no request is in flight, so that [`MemorySystem::warm`] may be called.
    pub fn is_quiet(&self) -> bool {
        self.timing.is_quiet()
    }

    /// Makes a core's access at once. Some counters see it and others do not, so they mean nothing meanwhile.
    #[inline(always)]
    pub fn warm(&mut self, port: Port, request: Request, pages: &dyn PageTable) {
        let entrance = &mut self.entrances[port.index()];
        let page = Page::new(request.space, request.address >> self.paging.page_shift);
        let cache = entrance.cache;
        let Some(offset) =
            entrance.tlb.hit_by_shortcut(page).or_else(|| self.warm_tlbs(port, request, page, pages))
        else {
            return;
        };
        let (address, need) = (request.address.wrapping_add(offset), Need::of(request.kind));
        let tags = &mut self.timing.hierarchy.caches[cache].tags;
        if request.kind == Kind::Flush || !tags.hit_by_shortcut(address, !need.only_reads()) {
            self.timing.warm(cache, address, need, Some(request.pc));
        }
    }

    /// The page's offset, unless it is unmapped.
    #[inline(never)]
    fn warm_tlbs(&mut self, port: Port, request: Request, page: Page, pages: &dyn PageTable) -> Option<u64> {
        let entrance = &mut self.entrances[port.index()];
        if let Some(offset) = entrance.tlb.find(page) {
            return Some(offset);
        }
        let has_tlb = entrance.has_tlb;
        let found = if has_tlb { self.paging.look_up(port, page).0 } else { None };
        let identity = || pages.frame(request.space, request.address);
        let offset = found.or_else(|| Some(self.paging.offset_of(page, request.address, identity()?)))?;
        entrance.tlb.insert(page, offset);
        if has_tlb && found.is_none() {
            let cache = self.first_level(Port::new(port.core(), Side::Data));
            let read = |entry| self.timing.warm(cache, entry, Need::Read, None);
            self.paging.walk_at_once(port, request, page, offset, read);
        }
        Some(offset)
    }
}
