//! Trains a cache's prefetchers, and sends what they and software ask for.

use ergscope_engine::Time;

use super::{Cause, Timing};
use crate::coherence::{Demand, Need};
use crate::graph::NodeId;
use crate::prefetch::Trigger;

impl Timing {
    #[inline]
    pub(super) fn train(&mut self, cache: NodeId, address: u64, cause: Cause, at: Time) {
        let banks = self.hierarchy.nodes[cache].banks.clone();
        let controller = &mut self.controllers[banks.start];
        let shift = self.hierarchy.caches[cache].tags.block_size().trailing_zeros();
        let (page, page_blocks) = (address >> self.page_shift, 1 << (self.page_shift - shift));
        let trigger = Trigger { pc: cause.pc, block: (address >> shift) as i64, page, page_blocks };
        for prefetcher in &mut controller.prefetchers {
            prefetcher.observe(trigger, &mut controller.wanted);
        }
        if controller.wanted.is_empty() {
            return;
        }
        let mut wanted = std::mem::take(&mut controller.wanted);
        for address in wanted.drain(..).map(|block| (block as u64) << shift) {
            let bank = banks.clone().find(|&bank| self.hierarchy.nodes[bank].selector.serves(address));
            if let Some(bank) = bank.filter(|_| address >> self.page_shift == trigger.page) {
                self.prefetch(bank, address, Need::Read, cause, at);
            }
        }
        self.controllers[banks.start].wanted = wanted;
    }

    pub(super) fn prefetch(&mut self, cache: NodeId, address: u64, need: Need, cause: Cause, at: Time) {
        let tags = &self.hierarchy.caches[cache].tags;
        let line = tags.find(address);
        let controller = &mut self.controllers[cache];
        if line.is_some_and(|line| tags.state(line).after(need).is_some())
            || controller.fetching(self.hierarchy.block(cache, address).start).is_some()
        {
            return;
        }
        if self.is_warming {
            return self.serve_at_once(cache, Demand { address, need, speculative: true }, cause);
        }
        if !controller.has_spare_mshr() {
            controller.counters.dropped_prefetches += 1;
            return;
        }
        controller.counters.prefetches += 1;
        let id = self.begin(cache, Demand { address, need, speculative: true }, cause, line.is_some());
        self.descend(id, at);
    }
}
