//! Follows a hardware thread from function to function, as its blocks execute.

use ergscope_linux::Kernel;
use ergscope_vm::{Region, Space};
use ergscope_x86::gpr::RSP;
use ergscope_x86::uop::{Branch, BranchKind};

use crate::symbols::{FunctionId, Place, Symbols};

const CACHED_PLACES: usize = 2048;

/// How control reached a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Call,
    Return,
    /// A jump from elsewhere to its first instruction.
    TailCall,
    /// A jump into its middle: `longjmp`, an exception, or code that functions share.
    Jump,
}

/// Control has come to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Transfer {
    pub(crate) way: Way,
    pub(crate) function: FunctionId,
    /// The stack pointer on arrival.
    pub(crate) stack: u64,
}

#[derive(Clone, Copy, Default)]
struct Cached {
    address: u64,
    epoch: u64,
    place: Place,
}

#[derive(Default)]
pub(crate) struct Follower {
    /// Where the thread is.
    place: Place,
    /// The places of recent targets. It is empty until the first lookup.
    cache: Vec<Cached>,
    /// Grows when cached places may be stale, which they may if `mappings` has changed.
    epoch: u64,
    mappings: [u64; 3],
}

impl Follower {
    /// Whether a block that ended in `branch` may have changed the function or the depth of calls.
    #[inline(always)]
    pub(crate) fn way_out(&self, branch: Option<Branch>, next: u64) -> Option<Way> {
        match branch.map(|branch| (branch.kind, branch.fall_through)) {
            // A call to the next instruction only reads the program counter.
            Some((BranchKind::Call, after)) if after == next => None,
            Some((BranchKind::Call | BranchKind::IndirectCall, _)) => Some(Way::Call),
            Some((BranchKind::Return, _)) => Some(Way::Return),
            _ => (!self.place.holds(next)).then_some(Way::Jump),
        }
    }

    /// Notes where the thread now is. A linker's stub gives `None`: it counts as part of its caller, and its
    /// jump is then the call.
    #[inline]
    pub(crate) fn arrive(
        &mut self,
        way: Way,
        cpu: usize,
        kernel: &Kernel,
        symbols: &mut Symbols,
    ) -> Option<Transfer> {
        let registers = kernel.registers(cpu);
        self.place = self.locate(registers.rip, || kernel.region_at(cpu, registers.rip), symbols);
        let way = if way == Way::Jump && self.place.starts_at(registers.rip) { Way::TailCall } else { way };
        Some(Transfer { way, function: self.place.function?, stack: registers.gpr[RSP] })
    }

    /// Notes that the thread has come to `address`, and says whether the wanted function starts there.
    pub(crate) fn meets_wanted(&mut self, address: u64, space: &Space, symbols: &mut Symbols) -> bool {
        if !self.place.holds(address) {
            self.place = self.locate(address, || space.region_at(address), symbols);
        }
        self.place.starts_at(address)
            && self.place.function.is_some_and(|function| symbols.is_wanted(function))
    }

    /// Forgets the cached places if code may have been unmapped, or the cpu runs another thread or program.
    pub(crate) fn check_mappings(&mut self, cpu: usize, kernel: &Kernel) {
        let (Some(thread), Some(space)) = (kernel.running(cpu), kernel.space_of(cpu)) else { return };
        let mappings = [thread.into(), space.0.into(), kernel.memory().shootdowns(space)];
        self.epoch += u64::from(std::mem::replace(&mut self.mappings, mappings) != mappings);
    }

    #[inline(always)]
    fn locate<'a>(
        &mut self,
        address: u64,
        region: impl FnOnce() -> Option<&'a Region>,
        symbols: &mut Symbols,
    ) -> Place {
        let slot = (address ^ address >> 11) as usize % CACHED_PLACES;
        match self.cache.get(slot) {
            Some(cached) if cached.address == address && cached.epoch == self.epoch => cached.place,
            _ => self.locate_slowly(slot, address, symbols.locate(region(), address)),
        }
    }

    #[inline(never)]
    fn locate_slowly(&mut self, slot: usize, address: u64, place: Place) -> Place {
        self.cache.resize(CACHED_PLACES, Cached::default());
        // What is not mapped yet may soon be.
        let epoch = if place.holds(address) { self.epoch } else { 0 };
        self.cache[slot] = Cached { address, epoch, place };
        place
    }
}
