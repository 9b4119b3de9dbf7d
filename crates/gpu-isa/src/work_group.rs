//! A work-group: its wavefronts, its local memory and its barrier.

use std::array;

use crate::access::Access;
use crate::activity::{Counts, Dependences, Next};
use crate::family::{HOT_LINES, Surroundings, Wavefront};
use crate::fault::{Cause, Fault, Trap};
use crate::host_cache::prefetch_lines;
use crate::lanes::lanes_in;
use crate::launch::{Grid, Launch};
use crate::listing::{Early, Listing, Reach};
use crate::memory::DeviceMemory;
use crate::module::{Isa, Kernel};
use crate::ptx::Barriers;

/// The longest that one wavefront runs before the next has a turn, for it may spin on what the next will write.
const TURN: u64 = 4096;

/// Whether a wavefront can execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It can.
    Ready,
    /// It waits for the rest of its work-group.
    AtBarrier,
    /// It has ended.
    Ended,
}

/// What one instruction did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executed {
    /// The lanes that were active as it began, a bit each.
    pub active: u64,
    /// Whether it went elsewhere than to the next instruction.
    pub jumped: bool,
    /// Whether it filled in the [`Access`].
    pub accessed: bool,
    /// The wavefront's state now. `Ready` after a barrier means that it came last, and all are free again.
    pub status: Status,
}

/// Where and when a work-group runs, for kernels that ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Whereabouts {
    /// The compute unit's number.
    pub unit: u32,
    /// The GPU's clock.
    pub cycle: u64,
}

/// The state of one work-group. Start it again for each group of the launch that it is to run.
#[derive(Debug)]
#[repr(C, align(64))]
pub struct WorkGroup {
    // What every step needs fills the first of the host's cache lines.
    wavefronts: Box<[Box<dyn Wavefront>]>,
    local: Box<[u8]>,
    whereabouts: Option<Whereabouts>,
    catches_faults: bool,
    /// The wavefronts that may write local memory before they come to a barrier, a bit each.
    writers: u32,

    /// The traps that wavefronts have met while running ahead, which their next steps raise.
    early_traps: Vec<(usize, Trap)>,
    kernel: Kernel,
    grid: Grid,
    id: [u32; 3],
    /// The local id of each work-item.
    items: Vec<[u32; 3]>,
    statuses: Vec<Status>,
    /// The wavefront that `run` is at, and what is left of its turn.
    turn: (usize, u64),
    /// NVIDIA's barriers. The others have one, which needs no state.
    barriers: Option<Box<Barriers>>,
}

impl WorkGroup {
    /// A work-group of `launch`, yet to be started. Those that are resident together need different `slot`s,
    /// which set the addresses of their scratch memory.
    pub fn new(launch: &Launch, slot: u16) -> WorkGroup {
        let (kernel, grid) = (launch.kernel().clone(), *launch.grid());
        let count = u64::from(launch.group_wavefronts());
        let numbers = (0..count).map(|index| u64::from(slot) * count + index);
        WorkGroup {
            wavefronts: numbers
                .map(|number| kernel.program.clone().wavefront(launch.parameters, number))
                .collect(),
            statuses: vec![Status::Ended; count as usize],
            items: (0..launch.group_items()).map(|item| coordinates(item.into(), grid.group_size)).collect(),
            local: vec![0; launch.local_bytes() as usize].into(),
            writers: 0,
            early_traps: Vec::new(),
            id: [0; 3],
            turn: (0, TURN),
            barriers: (kernel.isa == Isa::Ptx).then(Box::default),
            whereabouts: None,
            catches_faults: launch.catches_faults,
            kernel,
            grid,
        }
    }

    /// Becomes group number `index` of the launch, counting along x first, with registers and memory cleared.
    pub fn start(&mut self, index: u64) {
        self.id = coordinates(index, self.grid.groups);
        let shares = self.items.chunks(self.kernel.isa.wavefront_size() as usize);
        for (wavefront, items) in self.wavefronts.iter_mut().zip(shares) {
            wavefront.start(self.id, items);
        }
        self.statuses.fill(Status::Ready);
        self.local.fill(0);
        self.writers = self.everyone();
        self.early_traps.clear();
        if let Some(barriers) = &mut self.barriers {
            **barriers = Barriers::default();
        }
        self.turn = (0, TURN);
    }

    /// Whether a wavefront can execute.
    #[inline]
    pub fn status(&self, wavefront: usize) -> Status {
        self.statuses[wavefront]
    }

    /// Whether every wavefront has ended.
    pub fn ended(&self) -> bool {
        self.statuses.iter().all(|&status| status == Status::Ended)
    }

    /// A wavefront's next instruction. If there is none, it looks like a no-op, and stepping it faults.
    #[inline]
    pub fn peek(&self, wavefront: usize) -> Next {
        self.wavefronts[wavefront].peek()
    }

    /// The registers of a wavefront's next instruction.
    #[inline]
    pub fn dependences(&self, wavefront: usize) -> Dependences<'_> {
        self.wavefronts[wavefront].dependences()
    }

    /// Tells the host that a wavefront is about to step. This only saves time.
    #[inline]
    pub fn prefetch(&self, wavefront: usize) {
        prefetch_lines(&*self.wavefronts[wavefront], HOT_LINES);
    }

    /// Whether its launch has faulted, so that each wavefront's next step is its last.
    #[inline]
    pub fn is_abandoned(&self, memory: &DeviceMemory) -> bool {
        memory.fault.is_some() && self.catches_faults
    }

    /// Sets what the next [`step`](Self::step) sees of the unit and the clock.
    #[inline]
    pub fn locate(&mut self, whereabouts: Whereabouts) {
        self.whereabouts = Some(whereabouts);
    }

    /// Executes the next instruction of a wavefront that is [`Status::Ready`].
    #[inline]
    pub fn step(
        &mut self,
        wavefront: usize,
        memory: &mut DeviceMemory,
        counts: &mut Counts,
        access: &mut Access,
    ) -> Result<Executed, Fault> {
        debug_assert_eq!(self.statuses[wavefront], Status::Ready);
        if self.is_abandoned(memory) {
            return Ok(self.abandon(wavefront));
        }
        if let Some(&(_, trap)) = self.early_traps.iter().find(|&&(trapped, _)| trapped == wavefront) {
            return self.catch(wavefront, trap, memory);
        }
        self.writers |= 1 << wavefront;
        let mut around =
            Surroundings { memory, local: &mut self.local, access, counts, whereabouts: self.whereabouts };
        let mut executed = match self.wavefronts[wavefront].step(&mut around) {
            Ok(executed) => executed,
            Err(trap) => return self.catch(wavefront, trap, memory),
        };
        if executed.status != Status::Ready {
            self.stop(wavefront, executed.status)?;
            executed.status = self.statuses[wavefront];
        }
        Ok(executed)
    }

    /// Goes on after a step, through up to `most` instructions whose results cannot depend on when they execute.
    /// Each is handed to `keep`, with its access, and must have issued before the wavefront steps again.
    /// `uncounted` takes their counts meanwhile, and means nothing.
    #[inline]
    pub fn run_ahead(
        &mut self,
        wavefront: usize,
        listing: &Listing,
        most: usize,
        (memory, uncounted, access): (&mut DeviceMemory, &mut Counts, &mut Access),
        mut keep: impl FnMut(Early, &Access),
    ) {
        // Those at a barrier stay there until this one comes too.
        let is_ready = |other: usize| self.statuses[other] == Status::Ready;
        let may_read = !lanes_in((self.writers & !(1 << wavefront)).into()).any(is_ready);
        let most = if is_ready(wavefront) { most } else { 0 };
        let mut around =
            Surroundings { memory, local: &mut self.local, access, counts: uncounted, whereabouts: None };
        let wave = &mut *self.wavefronts[wavefront];
        let mut place = wave.place();
        for _ in 0..most {
            match listing.reach(place) {
                Reach::Own => {}
                Reach::ReadsLocal if may_read => {}
                _ => break,
            }
            let (lanes, jumped, accessed) = match wave.step(&mut around) {
                Ok(Executed { active, jumped, accessed, .. }) => {
                    (active.count_ones() as u8, jumped, accessed)
                }
                Err(trap) => return self.early_traps.push((wavefront, trap)),
            };
            let following = wave.place();
            keep(Early { place, following, lanes, jumped, accessed }, around.access);
            place = following;
        }
        if !listing.leads_to_write(place) && !wave.has_other_paths() {
            self.writers &= !(1 << wavefront);
        }
    }

    /// Executes until the group ends or `budget` instructions are done, and returns how many were.
    pub fn run(&mut self, memory: &mut DeviceMemory, counts: &mut Counts, budget: u64) -> Result<u64, Fault> {
        let mut access = Access::default();
        let mut done = 0;
        self.writers = self.everyone();
        while done < budget && !self.ended() {
            let (wavefront, turn) = self.turn;
            if turn == 0 || self.statuses[wavefront] != Status::Ready {
                self.turn = ((wavefront + 1) % self.wavefronts.len(), TURN);
                continue;
            }
            if self.is_abandoned(memory) {
                self.statuses.fill(Status::Ended);
                return Ok(done.max(1));
            }
            let allowed = turn.min(budget - done);
            let mut left = allowed;
            let mut around = Surroundings {
                memory,
                local: &mut self.local,
                access: &mut access,
                counts,
                whereabouts: None,
            };
            let status = self.wavefronts[wavefront].run(&mut around, &mut left);
            done += allowed - left;
            self.turn.1 -= allowed - left;
            match status {
                Ok(status) => self.stop(wavefront, status)?,
                Err(trap) => self.catch(wavefront, trap, memory).map(drop)?,
            }
        }
        Ok(done)
    }

    /// A bit for each wavefront.
    fn everyone(&self) -> u32 {
        u32::MAX >> (u32::BITS as usize - self.wavefronts.len())
    }

    /// Keeps a fault for the program to be told, if the launch asks for that and a real GPU would report it.
    #[cold]
    fn catch(&mut self, wavefront: usize, trap: Trap, memory: &mut DeviceMemory) -> Result<Executed, Fault> {
        let fault = self.fault(wavefront, trap);
        let reported =
            matches!(fault.cause, Cause::Outside { .. } | Cause::Stack | Cause::Assertion | Cause::Trap);
        if !(self.catches_faults && reported) {
            return Err(fault);
        }
        memory.fault = Some(fault);
        Ok(self.abandon(wavefront))
    }

    /// Ends a wavefront of a launch that has faulted, and frees those that wait for it.
    #[cold]
    fn abandon(&mut self, wavefront: usize) -> Executed {
        self.statuses
            .iter_mut()
            .filter(|status| **status == Status::AtBarrier)
            .for_each(|status| *status = Status::Ready);
        self.statuses[wavefront] = Status::Ended;
        Executed { active: 0, jumped: false, accessed: false, status: Status::Ended }
    }

    /// Notes a wavefront's status, and opens the barrier if it was the last to come.
    fn stop(&mut self, wavefront: usize, status: Status) -> Result<(), Fault> {
        self.statuses[wavefront] = status;
        if let Some(barriers) = self.barriers.as_mut().filter(|_| status != Status::Ready) {
            barriers.note(wavefront, &mut self.wavefronts, &mut self.statuses);
        }
        if self.statuses.contains(&Status::Ready) {
            return Ok(());
        }
        let Some(waiter) = self.statuses.iter().position(|&status| status == Status::AtBarrier) else {
            return Ok(());
        };
        if self.barriers.is_some() {
            self.statuses.fill(Status::Ended);
            return Err(self.fault(waiter, Cause::Deadlock.into()));
        }
        // The hardware would let the waiters through, but OpenCL and CUDA call such a kernel wrong.
        let ended = self.statuses.iter().filter(|&&status| status == Status::Ended).count();
        if ended > 0 {
            self.statuses.fill(Status::Ended);
            return Err(self.fault(waiter, Cause::Barrier { ended }.into()));
        }
        self.statuses.fill(Status::Ready);
        // The oldest goes first, as on the hardware. Kernels with a race, such as AMD's DwtHaar1D, count on it.
        self.turn = (0, TURN);
        Ok(())
    }

    #[cold]
    fn fault(&self, wavefront: usize, trap: Trap) -> Fault {
        let Grid { group_size, offset, .. } = self.grid;
        let item = wavefront * self.kernel.isa.wavefront_size() as usize + trap.lane;
        let local = coordinates(item as u64, group_size);
        let global =
            |axis: usize| u64::from(self.id[axis]) * u64::from(group_size[axis]) + u64::from(local[axis]);
        Fault {
            kernel: self.kernel.name().to_owned(),
            item: array::from_fn(|axis| offset[axis].wrapping_add(global(axis))),
            instruction: self.wavefronts[wavefront].last_instruction(),
            cause: trap.cause,
        }
    }
}

fn coordinates(index: u64, sizes: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = sizes.map(u64::from);
    [index % width, index / width % height, index / width / height].map(|coordinate| coordinate as u32)
}
