//! Address translation below the first-level TLBs: second-level TLBs, page walks and physical frames.

mod frames;
mod tlb;
mod walk;

use ergscope_engine::{Clock, Group, Recorder, Time};
use frames::FrameAllocator;
pub(crate) use tlb::{Page, Tlb};
pub(crate) use walk::Miss;
use walk::{Walk, Walker};

use crate::config::{Config, TlbConfig};
use crate::slab::Slab;
use crate::{Client, Port, Side};

/// A core's `itlb`, `dtlb`, `l2tlb` and `l2itlb` settings.
pub(crate) fn tlb_configs<'a>(config: &'a Config, client: &Client) -> [Option<&'a TlbConfig>; 4] {
    let own = config.kinds.get(&client.kind).map(|kind| kind.tlbs()).unwrap_or_default();
    std::array::from_fn(|which| own[which].or(config.tlbs()[which]).filter(|_| !client.is_device()))
}

#[derive(Debug)]
struct SecondLevel {
    tlb: Tlb,
    latency: Time,
}

/// What one core has behind its first-level TLBs.
#[derive(Debug)]
struct Mmu {
    clock: Clock,
    unified: Option<SecondLevel>,
    instructions: Option<SecondLevel>,
    walker: Walker,
}

impl Mmu {
    fn second_level(&mut self, side: Side) -> Option<&mut SecondLevel> {
        self.instructions.as_mut().filter(|_| side == Side::Instruction).or(self.unified.as_mut())
    }
}

#[derive(Debug)]
pub(crate) struct Paging {
    pub(crate) page_shift: u32,
    mmus: Vec<Mmu>,
    frames: FrameAllocator,
    walks: Slab<Walk>,
}

impl Paging {
    pub(crate) fn new(config: &Config, clients: &[Client]) -> Paging {
        let mmu = |client: &Client| {
            let [_, _, unified, instructions] = tlb_configs(config, client);
            let build = |tlb: &TlbConfig| SecondLevel {
                tlb: Tlb::new(tlb.entries, tlb.ways()),
                latency: client.clock.time(tlb.latency.into()),
            };
            Mmu {
                clock: client.clock,
                unified: unified.map(build),
                instructions: instructions.map(build),
                walker: Walker::new(&config.paging),
            }
        };
        Paging {
            page_shift: config.paging.page_size.0.trailing_zeros(),
            mmus: clients.iter().map(mmu).collect(),
            frames: FrameAllocator::new(&config.paging),
            walks: Slab::default(),
        }
    }

    /// What makes the virtual addresses of a page physical.
    pub(crate) fn offset_of(&mut self, page: Page, address: u64, identity: u64) -> u64 {
        self.frames.page(page, identity).wrapping_sub(address >> self.page_shift << self.page_shift)
    }

    /// The page's offset if the second-level TLB has it, and the time of that lookup.
    pub(crate) fn look_up(&mut self, port: Port, page: Page) -> (Option<u64>, Time) {
        match self.mmus[port.core()].second_level(port.side()) {
            Some(second) => (second.tlb.find(page), second.latency),
            None => (None, Time::ZERO),
        }
    }

    /// Changes the latencies of a core's second-level TLBs, and returns the clock that it started with.
    pub(crate) fn stretch(&mut self, core: usize, stretch: &dyn Fn(Time) -> Time) -> Clock {
        let mmu = &mut self.mmus[core];
        for second in mmu.unified.iter_mut().chain(&mut mmu.instructions) {
            second.latency = stretch(second.latency);
        }
        mmu.clock
    }

    pub(crate) fn flush(&mut self, core: usize, space: u32) {
        let mmu = &mut self.mmus[core];
        mmu.unified.iter_mut().chain(&mut mmu.instructions).for_each(|second| second.tlb.flush(space));
        mmu.walker.cache.flush(space);
    }

    pub(crate) fn record(&self, recorder: &mut Recorder, core: usize, unit: &str) {
        let mmu = &self.mmus[core];
        for (component, second) in [("mem.l2tlb", &mmu.unified), ("mem.l2itlb", &mmu.instructions)] {
            if let Some(second) = second {
                recorder.record(Group::new(component).unit(unit), &second.tlb.counters());
            }
        }
        recorder.record(Group::new("mem.walker").unit(unit), &mmu.walker.counters);
    }
}
