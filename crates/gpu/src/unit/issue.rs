//! A scheduler's turn, and the life of an instruction: fetch, issue, and for memory instructions, landing.

use ergscope_engine::Time;
use ergscope_gpu_isa::{AccessKind, DeviceMemory, Fault, Next, Operation, Space, Status, Unit, Whereabouts};
use ergscope_memory::Kind;

use super::port::Errand;
use super::scheduler::Candidate;
use super::{ComputeUnit, Outside};
use crate::agenda::NEVER;
use crate::counters::Stall;
use crate::families::{Family, Gate, PIPES};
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

impl<F: Family> ComputeUnit<F> {
    /// Issues what one scheduler can. Returns whether a work-group has finished.
    #[inline]
    pub(crate) fn turn(
        &mut self,
        pool: usize,
        data: &mut DeviceMemory,
        outside: &mut Outside,
    ) -> Result<bool, Fault> {
        let (cycle, mut issued, mut leaving) = (outside.cycle, 0, None);
        for place in self.schedulers[pool].order(self.scheduling) {
            let Some(candidate) = self.schedulers[pool].offer(place, cycle, self.port.is_blocked()) else {
                continue;
            };
            if candidate.pipe == EXIT {
                leaving = Some(usize::from(candidate.wavefront));
                continue;
            }
            if issued == 0 {
                self.schedulers[pool].lead_with(place);
            }
            self.issue(candidate, data, outside)?;
            issued += 1;
            if issued == self.family.width() {
                break;
            }
        }
        let finished = leaving.is_some_and(|id| self.retire(id, cycle));
        self.wake(pool, self.schedulers[pool].next_issue(self.port.is_blocked()), outside);
        Ok(finished)
    }

    /// Takes the memory system's news.
    pub(crate) fn deliver(&mut self, way: Way, token: Option<u32>, now: Time, outside: &mut Outside) {
        let was_blocked = self.port.is_blocked();
        self.port.deliver(way, token, now, outside.memory);
        self.take_landings(outside);
        if was_blocked && !self.port.is_blocked() {
            for pool in 0..self.schedulers.len() {
                self.wake(pool, self.schedulers[pool].next_issue(false), outside);
            }
        }
    }

    /// Executes a wavefront's next instruction. Its data moves now, and only its time is left to pass.
    #[inline]
    fn issue(
        &mut self,
        candidate: Candidate,
        data: &mut DeviceMemory,
        outside: &mut Outside,
    ) -> Result<(), Fault> {
        let (id, cycle) = (usize::from(candidate.wavefront), outside.cycle);
        let wavefront = &mut self.wavefronts[id];
        let (next, group) = (wavefront.next, &mut self.slots[wavefront.slot].group);
        group.locate(Whereabouts { unit: self.number as u32, cycle });
        let executed = group.step(wavefront.index, data, &mut self.counts, &mut self.access)?;
        wavefront.timeline.account(cycle, &mut self.stalls);
        wavefront.status = executed.status;
        if executed.status != Status::Ended {
            wavefront.next = group.peek(wavefront.index);
        }

        let (accepted, route) = self.route(&next, executed.accessed, outside);
        let wavefront = &mut self.wavefronts[id];
        let hold = self.family.issue(&mut wavefront.waits, &next, cycle, accepted);
        if F::HAS_SCOREBOARD && executed.status != Status::Ended {
            self.family
                .decode(&mut wavefront.waits, self.slots[wavefront.slot].group.dependences(wavefront.index));
        }
        wavefront.timeline.executes_until = hold.wavefront;
        self.schedulers[wavefront.scheduler].pipes[usize::from(candidate.pipe)] = hold.pipe;
        self.cycles.simd_cycles += if next.unit == Unit::Vector { hold.pipe - cycle } else { 0 };
        match route {
            Route::Nowhere => {}
            Route::EndsAt(end) => self.land(id, hold.ticket, end),
            Route::Cache(way) => {
                wavefront.in_flight += 1;
                let writes = self.access.kind != AccessKind::Load;
                outside.accesses.extend(self.blocks.iter().map(|&block| (block, writes)));
                let errand = Errand { wavefront: id as u16, way, ticket: hold.ticket, issued: cycle };
                self.port.send(errand, next.pc, self.port.kinds(&self.access), &self.blocks, outside.memory);
            }
        }

        if executed.status != Status::Ended {
            self.fetch(id, executed.jumped, outside);
        }
        if executed.status == Status::Ended
            || next.operation == Operation::Barrier && executed.status == Status::Ready
        {
            self.open_barrier(id, outside);
        }
        self.refresh(id, cycle);
        self.take_landings(outside);
        Ok(())
    }

    /// Books the unit that a memory instruction shares with other schedulers, and returns when that takes it.
    #[inline]
    fn route(&mut self, next: &Next, accessed: bool, outside: &mut Outside) -> (u64, Route) {
        let (cycle, access) = (outside.cycle, &self.access);
        match (next.unit, accessed.then_some(access.space)) {
            (Unit::Vector | Unit::Scalar | Unit::Branch | Unit::Internal, None) => (cycle, Route::Nowhere),
            (_, Some(Space::Local)) => {
                let booking = self.local.access(access, cycle);
                (booking.accepted, Route::EndsAt(booking.done))
            }
            (_, Some(Space::Scalar)) => {
                self.coalescer.split(access, self.port.block_size(Way::Scalar), &mut self.blocks);
                self.traffic.scalar_transactions += self.blocks.len() as u64;
                (cycle, Route::Cache(Way::Scalar))
            }
            (_, Some(Space::Global | Space::Scratch)) => {
                self.coalescer.split(access, self.port.block_size(Way::Vector), &mut self.blocks);
                self.traffic.lane_accesses += u64::from(access.lanes.count_ones() * access.pieces());
                self.traffic.transactions += self.blocks.len() as u64;
                (
                    self.coalescer.book(access, self.blocks.len(), self.wavefront_size, cycle),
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
    #[inline]
    pub(super) fn fetch(&mut self, id: usize, jumped: bool, outside: &mut Outside) {
        let wavefront = &mut self.wavefronts[id];
        let last = wavefront.next.pc.saturating_add(u64::from(wavefront.next.size.max(1)) - 1);
        if !jumped && last < wavefront.fetched_to {
            return;
        }
        let address = last & !(self.fetch_bytes - 1);
        (wavefront.fetched_to, wavefront.fetched) = (address.saturating_add(self.fetch_bytes), NEVER);
        self.cycles.fetches += 1;
        let ahead = if jumped { 0 } else { self.fetch_ahead };
        let errand = Errand { wavefront: id as u16, way: Way::Fetch, ticket: ahead, issued: outside.cycle };
        self.blocks.clear();
        self.blocks
            .extend((address..wavefront.fetched_to).step_by(self.port.block_size(Way::Fetch) as usize));
        self.port.send(errand, address, &[Kind::Fetch], &self.blocks, outside.memory);
    }

    /// Frees those of `last`'s group whose barrier has opened, now that it has come there or has ended.
    fn open_barrier(&mut self, last: usize, outside: &mut Outside) {
        let slot = self.wavefronts[last].slot;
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

    #[inline]
    pub(super) fn take_landings(&mut self, outside: &mut Outside) {
        while let Some((errand, end)) = self.port.pop_landed() {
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
    }

    #[inline]
    fn land(&mut self, id: usize, ticket: u32, end: u64) {
        let wavefront = &mut self.wavefronts[id];
        wavefront.drained = wavefront.drained.max(end);
        self.family.land(&mut wavefront.waits, ticket, end);
    }

    fn refresh_and_wake(&mut self, id: usize, outside: &mut Outside) {
        self.wavefronts[id].timeline.account(outside.cycle, &mut self.stalls);
        let ready = self.refresh(id, outside.cycle);
        self.wake(self.wavefronts[id].scheduler, ready, outside);
    }

    /// Works out when a wavefront is ready, and what it waits for until then, and tells its scheduler.
    #[inline]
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
        self.schedulers[wavefront.scheduler].update(Candidate { wavefront: id as u16, pipe, global, ready });
        ready
    }

    #[inline]
    fn wake(&self, pool: usize, cycle: u64, outside: &mut Outside) {
        outside.agenda.wake(self.number * self.schedulers.len() + pool, cycle);
    }
}
