//! A scheduler's turn, and the life of an instruction: fetch, issue, and for memory instructions, landing.

use ergscope_engine::Time;
use ergscope_gpu_isa::{
    AccessKind, DeviceMemory, Fault, Listing, Next, Operation, Space, Status, Unit, Whereabouts, prefetch,
};
use ergscope_memory::Kind;

use super::port::Errand;
use super::scheduler::Candidate;
use super::wavefront::{MAX_AHEAD, Record};
use super::{ComputeUnit, Outside, Touched};
use crate::agenda::NEVER;
use crate::counters::Stall;
use crate::families::{Family, Gate, Hold, PIPES};
use crate::hierarchy::Way;

/// The pipe, never busy, through which ended wavefronts leave.
const EXIT: u8 = PIPES as u8 - 1;

/// Where an instruction goes once it has executed.
#[derive(Clone, Copy)]
enum Route {
    /// It is no memory instruction.
    Nowhere,
    /// It ends in this cycle.
    EndsAt(u64),
    /// Its blocks go to a cache.
    Cache(Way),
}

/// An instruction that has executed and is issuing.
struct Issuing {
    status: Status,
    jumped: bool,
    route: Route,
    hold: Hold,
}

impl<F: Family> ComputeUnit<F> {
    /// Asks the host for a scheduler whose turn is near.
    #[inline]
    pub(crate) fn prefetch_scheduler(&self, pool: usize) {
        prefetch(&self.schedulers[pool]);
    }

    /// Finds the wavefront that a scheduler is about to issue, and asks the host for its state.
    #[inline(always)]
    pub(crate) fn foresee(&mut self, pool: usize, cycle: u64) -> Option<u16> {
        let id = self.schedulers[pool].foresee(self.scheduling, cycle, self.blocked)?;
        prefetch(&self.wavefronts[usize::from(id)]);
        prefetch(&self.stalls);
        prefetch(&self.local);
        prefetch(&self.family);
        Some(id)
    }

    /// Asks the host for what the instruction of a foreseen wavefront did or needs.
    #[inline]
    pub(crate) fn prefetch_instruction(&self, id: usize) {
        let wavefront = &self.wavefronts[id];
        let (counts, operation) = (&self.counts, wavefront.next.operation as usize);
        for count in [&counts.instructions[operation], &counts.lanes[operation], &counts.vector_reads] {
            prefetch(count);
        }
        match wavefront.ahead.clone().next() {
            Some(first) => prefetch(&wavefront.early[usize::from(first)]),
            None => self.slots[usize::from(wavefront.slot)].group.prefetch(wavefront.index.into()),
        }
    }

    /// Issues what one scheduler can, once it has [foreseen](Self::foresee) that.
    /// Returns whether a work-group has finished.
    #[inline(always)]
    pub(crate) fn turn(
        &mut self,
        pool: usize,
        listing: &Listing,
        data: &mut DeviceMemory,
        outside: &mut Outside,
    ) -> Result<bool, Fault> {
        let (cycle, mut issued, mut leaving, mut next_issue) = (outside.cycle, 0, None, None);
        for place in self.schedulers[pool].order(self.scheduling) {
            let Some(candidate) = self.schedulers[pool].offer(place, cycle, self.blocked) else {
                continue;
            };
            if candidate.pipe == EXIT {
                leaving = Some(usize::from(candidate.wavefront));
                continue;
            }
            if issued == 0 {
                self.schedulers[pool].lead_with(place);
            }
            self.issue(candidate, listing, data, outside)?;
            issued += 1;
            let next = *next_issue.insert(self.schedulers[pool].next_issue(self.blocked));
            if next > cycle || issued == self.family.width() {
                break;
            }
        }
        let finished = leaving.is_some_and(|id| self.retire(id, cycle));
        let known = next_issue.filter(|_| leaving.is_none());
        self.wake(pool, known.unwrap_or_else(|| self.schedulers[pool].next_issue(self.blocked)), outside);
        Ok(finished)
    }

    /// Takes the memory system's news.
    pub(crate) fn deliver(&mut self, way: Way, token: Option<u32>, now: Time, outside: &mut Outside) {
        self.port.deliver(way, token, now, outside.memory);
        let was_blocked = std::mem::replace(&mut self.blocked, self.port.is_blocked());
        while let Some((errand, end)) = self.port.pop_landed() {
            self.take_landing(errand, end, outside);
        }
        if was_blocked && !self.blocked {
            for pool in 0..self.schedulers.len() {
                self.wake(pool, self.schedulers[pool].next_issue(false), outside);
            }
        }
    }

    /// Issues a wavefront's next instruction. Its data moves now, and only its time is left to pass.
    #[inline(always)]
    fn issue(
        &mut self,
        candidate: Candidate,
        listing: &Listing,
        data: &mut DeviceMemory,
        outside: &mut Outside,
    ) -> Result<(), Fault> {
        let (id, cycle) = (usize::from(candidate.wavefront), outside.cycle);
        let wavefront = &mut self.wavefronts[id];
        let (slot, pool, next) =
            (usize::from(wavefront.slot), usize::from(wavefront.scheduler), wavefront.next);
        let Issuing { status, jumped, route, hold } = match wavefront.ahead.next() {
            Some(index) if !self.slots[slot].group.is_abandoned(data) => {
                self.replay(id, index.into(), listing, outside)
            }
            _ => self.execute(id, listing, data, outside)?,
        };
        let (wavefront, goes_on) = (&mut self.wavefronts[id], status != Status::Ended);
        wavefront.timeline.account(cycle, &mut self.stalls);
        (wavefront.status, wavefront.timeline.executes_until) = (status, hold.wavefront);
        self.schedulers[pool].hold_pipe(candidate.pipe, hold.pipe);
        self.cycles.simd_cycles += if next.unit == Unit::Vector { hold.pipe - cycle } else { 0 };
        let mut hit = None;
        match route {
            Route::Nowhere => {}
            Route::EndsAt(end) => self.land(id, hold.ticket, end),
            Route::Cache(way) => {
                let errand = Errand { wavefront: id as u16, way, ticket: hold.ticket, issued: cycle };
                hit = self.send(errand, next.pc, outside).map(|end| (errand, end));
            }
        }

        let fetch_hit = goes_on && self.fetch(id, jumped, outside);
        if !goes_on || next.operation == Operation::Barrier && status == Status::Ready {
            self.open_barrier(slot, outside);
        }
        let ready = self.refresh(id, cycle);
        if fetch_hit {
            self.wake(pool, ready, outside);
        }
        if let Some((errand, end)) = hit {
            self.take_landing(errand, end, outside);
        }
        Ok(())
    }

    /// Executes a wavefront's next instruction, and moves it on to the one after.
    #[inline(never)]
    fn execute(
        &mut self,
        id: usize,
        listing: &Listing,
        data: &mut DeviceMemory,
        outside: &mut Outside,
    ) -> Result<Issuing, Fault> {
        let wavefront = &self.wavefronts[id];
        let (slot, index, next) = (usize::from(wavefront.slot), usize::from(wavefront.index), wavefront.next);
        let group = &mut self.slots[slot].group;
        group.locate(Whereabouts { unit: self.number as u32, cycle: outside.cycle });
        let executed = group.step(index, data, &mut self.counts, &mut outside.touched.access)?;
        let (accepted, route) = self.route(&next, executed.accessed, outside);
        let (wavefront, group) = (&mut self.wavefronts[id], &mut self.slots[slot].group);
        let hold = self.family.issue(&mut wavefront.waits, &next, outside.cycle, accepted);
        wavefront.ahead = 0..0;
        if executed.status != Status::Ended {
            wavefront.next = group.peek(index);
            if F::HAS_SCOREBOARD {
                self.family.decode(&mut wavefront.waits, group.dependences(index));
            }
            let Touched { early_access, uncounted, .. } = outside.touched;
            group.run_ahead(index, listing, MAX_AHEAD, (data, uncounted, early_access), |early, access| {
                let turns = if early.accessed { self.local.turns(access) } else { Default::default() };
                wavefront.early[usize::from(wavefront.ahead.end)] = Record(early, turns);
                wavefront.ahead.end += 1;
            });
        }
        Ok(Issuing { status: executed.status, jumped: executed.jumped, route, hold })
    }

    /// Does the same for an instruction that has been executed early.
    #[inline(always)]
    fn replay(&mut self, id: usize, index: usize, listing: &Listing, outside: &mut Outside) -> Issuing {
        let (next, Record(early, turns)) = (self.wavefronts[id].next, self.wavefronts[id].early[index]);
        listing.count(early, &mut self.counts);
        let (accepted, route) = if early.accessed {
            let booking = self.local.access(turns, AccessKind::Load, outside.cycle);
            (booking.accepted, Route::EndsAt(booking.done))
        } else {
            self.route(&next, false, outside)
        };
        let wavefront = &mut self.wavefronts[id];
        let hold = self.family.issue(&mut wavefront.waits, &next, outside.cycle, accepted);
        let (following, dependences) = match listing.after(early) {
            Some((&following, dependences)) => (following, dependences),
            None => (
                self.slots[usize::from(wavefront.slot)].group.peek(wavefront.index.into()),
                Default::default(),
            ),
        };
        wavefront.next = following;
        self.family.decode(&mut wavefront.waits, dependences);
        Issuing { status: Status::Ready, jumped: early.jumped, route, hold }
    }

    /// Sends the blocks of the instruction in hand to their cache. Returns when it ends, if they all hit at once.
    fn send(&mut self, errand: Errand, pc: u64, outside: &mut Outside) -> Option<u64> {
        let Touched { access, blocks, .. } = outside.touched;
        self.wavefronts[usize::from(errand.wavefront)].in_flight += 1;
        outside.accesses.extend(blocks.iter().map(|&block| (block, access.kind != AccessKind::Load)));
        let end = self.port.send(errand, pc, self.port.kinds(access), blocks.iter().copied(), outside.memory);
        self.blocked = self.port.is_blocked();
        end
    }

    /// Books the unit that a memory instruction shares with other schedulers, and returns when that takes it.
    #[inline(always)]
    fn route(&mut self, next: &Next, accessed: bool, outside: &mut Outside) -> (u64, Route) {
        let (cycle, Touched { access, blocks, .. }) = (outside.cycle, &mut *outside.touched);
        match (next.unit, accessed.then_some(access.space)) {
            (Unit::Vector | Unit::Scalar | Unit::Branch | Unit::Internal, None) => (cycle, Route::Nowhere),
            (_, Some(Space::Local)) => {
                let booking = self.local.access(self.local.turns(access), access.kind, cycle);
                (booking.accepted, Route::EndsAt(booking.done))
            }
            (_, Some(Space::Scalar)) => {
                self.coalescer.split(access, self.port.block_size(Way::Scalar), blocks);
                self.traffic.scalar_transactions += blocks.len() as u64;
                (cycle, Route::Cache(Way::Scalar))
            }
            (_, Some(Space::Global | Space::Scratch)) => {
                self.coalescer.split(access, self.port.block_size(Way::Vector), blocks);
                self.traffic.lane_accesses += u64::from(access.lanes.count_ones() * access.pieces());
                self.traffic.transactions += blocks.len() as u64;
                (
                    self.coalescer.book(access, blocks.len(), self.wavefront_size, cycle),
                    Route::Cache(Way::Vector),
                )
            }
            (Unit::Local, None) => {
                let booking = self.local.shuffle(self.wavefront_size, cycle);
                (booking.accepted, Route::EndsAt(booking.done))
            }
            (Unit::VectorMemory | Unit::ScalarMemory, None) => {
                if next.operation == Operation::Invalidate {
                    self.port.invalidate(Way::Vector, outside.memory);
                }
                (cycle, Route::EndsAt(cycle))
            }
        }
    }

    /// Asks for a wavefront's next instruction, unless it has it. Straight-line code is asked for a hit's time ahead.
    /// Returns whether it asked, and hit.
    #[inline]
    pub(super) fn fetch(&mut self, id: usize, jumped: bool, outside: &mut Outside) -> bool {
        let wavefront = &mut self.wavefronts[id];
        let last = wavefront.next.pc.saturating_add(u64::from(wavefront.next.size.max(1)) - 1);
        if !jumped && last < wavefront.fetched_to {
            return false;
        }
        let address = last & !(self.fetch_bytes - 1);
        wavefront.fetched_to = address.saturating_add(self.fetch_bytes);
        self.cycles.fetches += 1;
        let ahead = if jumped { 0 } else { self.fetch_ahead };
        let errand = Errand { wavefront: id as u16, way: Way::Fetch, ticket: ahead, issued: outside.cycle };
        let (block, fetched_to) = (self.port.block_size(Way::Fetch), wavefront.fetched_to);
        let next = move |at: &u64| at.checked_add(block).filter(|&next| next < fetched_to);
        let blocks = std::iter::successors(Some(address), next);
        let end = self.port.send(errand, address, &[Kind::Fetch], blocks, outside.memory);
        wavefront.fetched = end.map_or(NEVER, |end| end.saturating_sub(ahead.into()));
        end.is_some()
    }

    /// Frees the wavefronts of a group whose barrier has opened, now that one has come there or has ended.
    fn open_barrier(&mut self, slot: usize, outside: &mut Outside) {
        let first = slot * self.group_wavefronts;
        for id in first..first + self.group_wavefronts {
            if self.wavefronts[id].status == Status::AtBarrier
                && self.slots[slot].group.status(id - first) == Status::Ready
            {
                self.wavefronts[id].status = Status::Ready;
                self.refresh_and_wake(id, outside);
            }
        }
    }

    fn take_landing(&mut self, errand: Errand, end: u64, outside: &mut Outside) {
        let id = usize::from(errand.wavefront);
        if errand.way == Way::Fetch {
            self.wavefronts[id].fetched = end.saturating_sub(errand.ticket.into());
        } else {
            self.wavefronts[id].in_flight -= 1;
            self.traffic.instructions += 1;
            self.traffic.in_flight_cycles += end - errand.issued;
            self.land(id, errand.ticket, end);
        }
        self.refresh_and_wake(id, outside);
    }

    #[inline]
    fn land(&mut self, id: usize, ticket: u32, end: u64) {
        let wavefront = &mut self.wavefronts[id];
        wavefront.drained = wavefront.drained.max(end);
        self.family.land(&mut wavefront.waits, ticket, end);
    }

    pub(super) fn refresh_and_wake(&mut self, id: usize, outside: &mut Outside) {
        self.wavefronts[id].timeline.account(outside.cycle, &mut self.stalls);
        let ready = self.refresh(id, outside.cycle);
        self.wake(self.wavefronts[id].scheduler.into(), ready, outside);
    }

    /// Works out when a wavefront is ready, and what it waits for until then, and tells its scheduler.
    #[inline(always)]
    pub(super) fn refresh(&mut self, id: usize, cycle: u64) -> u64 {
        let wavefront = &mut self.wavefronts[id];
        let Gate { pipe, opens, cause } = match wavefront.status {
            Status::Ready => match self.family.gate(&wavefront.waits, &wavefront.next) {
                gate if gate.opens >= wavefront.fetched => gate,
                gate => Gate { opens: wavefront.fetched, cause: Stall::Fetch, ..gate },
            },
            Status::AtBarrier => Gate { pipe: 0, opens: NEVER, cause: Stall::Barrier },
            Status::Ended => {
                let opens = if wavefront.in_flight > 0 { NEVER } else { wavefront.drained };
                Gate { pipe: EXIT, opens, cause: Stall::GlobalMemory }
            }
        };
        let timeline = &mut wavefront.timeline;
        (timeline.waits_until, timeline.cause) = (opens, cause);
        timeline.queue = Stall::queueing_for(wavefront.next.unit);
        let ready = opens.max(timeline.executes_until).max(cycle);
        let global = wavefront.next.unit == Unit::VectorMemory;
        let candidate = Candidate { wavefront: id as u16, pipe, global, ready };
        self.schedulers[usize::from(wavefront.scheduler)].update(wavefront.place.into(), candidate);
        ready
    }

    #[inline]
    pub(super) fn wake(&self, pool: usize, cycle: u64, outside: &mut Outside) {
        outside.agenda.wake(self.number * self.schedulers.len() + pool, cycle);
    }
}
