//! The time between two windows, in which threads run untimed, each at the pace of its model.
//!
//! Busy cores take turns that cover the same stretch of simulated time. So a thread hears of another's doings up
//! to a turn early or late, and turns shorten while threads often wait for one another.

use ergscope_engine::Time;
use ergscope_linux::Idle;
use ergscope_x86::Trap;

use super::roster::Crew;
use super::untimed::{self, Stint};
use super::{Books, Setting};
use crate::software::Pause;

/// The cycles in a turn, when several threads run. Threads that need shorter turns than these run in detail.
pub(super) const LONGEST_TURN: f64 = 2_000.0;
const SHORTEST_TURN: f64 = 250.0;
/// The cycles in the turn of a thread that is alone, and has never been seen to spin.
const LONE_TURN: f64 = 20_000.0;
/// Turns grow by the first factor in each round, and shrink by the second when every thread has begun or ceased to
/// wait. They settle where that takes about 30 rounds.
const TURN_GROWTH: f64 = 1.01;
const TURN_DECAY: f64 = 0.75;
/// The instructions, or the rounds, after which the caller gets control back.
const CHUNK: u64 = 2_000_000;
const MOST_ROUNDS: u32 = 10_000;

/// Why [`Gap::run`] returned. All but a pause end the gap.
pub(super) enum Stop {
    Pause(Pause),
    /// A model has stood for all that it may.
    WindowDue,
    /// There is a crew without a model, or a call to the GPU's runtime.
    Interrupted,
    /// The threads wait for one another too often.
    Entangled,
}

pub(super) struct Gap {
    /// When the next round starts.
    now: Time,
    /// By core: the time up to which it has run.
    clocks: Vec<Time>,
    /// By cpu: the fraction of an instruction that it has had time for and not run.
    credits: Vec<f64>,
    /// The cores that have a thread, and the cpus that may have been given one.
    busy: Vec<usize>,
    woken: Vec<usize>,
    /// The crew of the core whose turn it is.
    crew: Crew,
    /// In the round in progress: whether it warms, whether one thread has the machine to itself, and the times that
    /// a thread has begun or ceased to wait.
    is_warming: bool,
    is_alone: bool,
    handovers: u32,
    is_interrupted: bool,
}

impl Gap {
    /// A gap from `now`, when every cpu has drained.
    pub(super) fn new(now: Time, setting: &Setting) -> Gap {
        let (cores, cpus) = (setting.detailed.cores.len(), setting.detailed.cpus.len());
        Gap {
            now,
            clocks: vec![now; cores],
            credits: vec![0.0; cpus],
            busy: Vec::new(),
            woken: (0..cpus).rev().collect(),
            crew: Crew::new(),
            is_warming: false,
            is_alone: true,
            handovers: 0,
            is_interrupted: false,
        }
    }

    /// Runs for a while, and brings the estimates up to date.
    pub(super) fn run(&mut self, books: &mut Books, setting: &mut Setting) -> Stop {
        let before = setting.software.executed;
        let mut stop = None;
        for _ in 0..MOST_ROUNDS {
            let executed = setting.software.executed;
            stop = self.round(books, setting);
            let skipped = setting.software.executed - executed;
            books.counters.skipped_instructions += skipped;
            books.counters.warmed_instructions += if self.is_warming { skipped } else { 0 };
            setting.tracing.iter_mut().for_each(|tracing| tracing.committed += skipped);
            let timeline = &mut setting.detailed.timeline;
            timeline.now = timeline.now.max(self.now);
            if stop.is_some() || timeline.now >= setting.until || setting.software.executed - before >= CHUNK
            {
                break;
            }
        }
        // Only write-backs can be left, and they answer nobody.
        setting.detailed.memory.advance(setting.detailed.timeline.now);
        books.crews.models().for_each(|model| model.flush(&books.places, &mut books.estimates));
        setting.software.maps.extrapolate(setting.software.executed - before);
        stop.unwrap_or(Stop::Pause(Pause::Yield))
    }

    /// Gives each busy core a turn.
    fn round(&mut self, books: &mut Books, setting: &mut Setting) -> Option<Stop> {
        setting.software.kernel.advance(setting.detailed.timeline.guest());
        self.follow_kernel(self.now, setting);
        if !setting.software.may_run() {
            return Some(Stop::Pause(Pause::PhaseOver));
        }
        let Setting { detailed, software, .. } = &*setting;
        let threads_on =
            |core| detailed.cpus_of(core).filter(|&cpu| software.kernel.running(cpu).is_some()).count();
        self.busy.retain(|&core| threads_on(core) > 0);
        let threads: usize = self.busy.iter().map(|&core| threads_on(core)).sum();
        if threads == 0 {
            return Some(self.idle(setting));
        }
        (self.is_alone, self.handovers) = (threads == 1, 0);
        let end = match self.plan_round(books, setting) {
            Ok(end) => end,
            Err(stop) => return Some(stop),
        };
        // A core that is woken meanwhile goes to the back, and has its turn too.
        let mut turn = 0;
        while let Some(&core) = self.busy.get(turn) {
            while self.turn(core, end, books, setting) && !self.is_alone {}
            turn += 1;
            if self.is_alone {
                break;
            }
        }
        self.now = self.busy.iter().map(|&core| self.clocks[core]).fold(self.now, Time::max);
        if !self.is_alone && !setting.is_frozen {
            let change = TURN_GROWTH * libm::pow(TURN_DECAY, f64::from(self.handovers) / threads as f64);
            books.schedule.turn = (books.schedule.turn * change).min(LONGEST_TURN);
        }
        if books.schedule.turn < SHORTEST_TURN {
            books.schedule.turn = 1.5 * SHORTEST_TURN;
            return Some(Stop::Entangled);
        }
        self.is_interrupted.then_some(Stop::Interrupted)
    }

    /// Decides whether the round warms, and returns when it ends.
    fn plan_round(&mut self, books: &mut Books, setting: &mut Setting) -> Result<Time, Stop> {
        let mut cycles = match self.is_alone {
            true if !books.crews.has_spinners => LONE_TURN,
            true => LONGEST_TURN,
            false => books.schedule.turn,
        };
        self.is_warming = books.schedule.meets_new_pages();
        for turn in 0..self.busy.len() {
            let core = self.busy[turn];
            self.read_crew(core, setting);
            let record = books.crews.find(core, &self.crew).ok_or(Stop::Interrupted)?;
            let (left, model) =
                (record.left().min(setting.room()), record.last_model().ok_or(Stop::Interrupted)?);
            if left == 0 {
                return Err(Stop::WindowDue);
            }
            let until_left = if left > model.plan.warming { model.plan.warming } else { 0 };
            self.is_warming |= until_left == 0;
            if self.is_alone {
                cycles = cycles.min(((left - until_left) as f64 / model.ipc()).ceil());
            }
        }
        let Setting { detailed, software, until, is_frozen, .. } = &*setting;
        let timer =
            software.kernel.next_deadline().map_or(Time::NEVER, |guest| detailed.timeline.when(guest));
        let clock = detailed.cores[self.busy[0]].clock();
        let turn = if *is_frozen { Time::NEVER } else { self.now + clock.time(cycles as u64) };
        Ok(turn.min(timer).min(*until).max(self.now))
    }

    fn read_crew(&mut self, core: usize, setting: &Setting) {
        let software = &setting.software;
        self.crew.clear();
        let cpus = setting.detailed.cpus_of(core);
        self.crew.extend(cpus.map(|cpu| software.roster.as_ref()?.member(cpu, &software.kernel)));
    }

    /// Runs a core until `end`, or until its crew may have changed. Returns whether it can go on.
    fn turn(&mut self, core: usize, end: Time, books: &mut Books, setting: &mut Setting) -> bool {
        self.read_crew(core, setting);
        let start = self.clocks[core];
        if start >= end || self.crew.iter().all(Option::is_none) || !setting.software.may_run() {
            return false;
        }
        if let Some(spent) = books.crews.find(core, &self.crew).and_then(|record| record.move_on()) {
            books.retire(spent, setting.software);
        }
        let found = books.crews.find(core, &self.crew);
        let Some((model, age)) = found.and_then(|record| Some((record.model.as_mut()?, &mut record.age)))
        else {
            self.is_interrupted = true;
            return false;
        };
        let period = setting.detailed.cores[core].clock().period().0 as f64;
        let (cycles, places) = ((end - start).0 as f64 / period, &books.places.cores[core]);
        let mut longest = 0.0f64;
        for ((cpu, lane), &place) in places.cpus.clone().zip(&mut model.lanes).zip(&places.instructions) {
            let Some(program) = setting.software.kernel.program_of(cpu).filter(|_| lane.ipc > 0.0) else {
                continue;
            };
            let ipc = if setting.is_frozen { 0.0 } else { lane.ipc };
            let (stint, taken) = self.run_thread(cpu, cycles, ipc, setting);
            (lane.skipped, *age, longest) =
                (lane.skipped + stint.instructions, *age + stint.instructions, longest.max(taken));
            books.schedule.follow_page_faults(stint.page_faults, stint.instructions);
            books.estimates.add(place, stint.instructions as f64);
            setting.software.programs.charge_instructions(program, stint.instructions);
            self.conclude(cpu, &stint, start..start + Time((taken * period).round() as u64), setting);
        }
        self.clocks[core] =
            if longest == cycles { end } else { start + Time((longest * period).round() as u64) };
        model.spend(longest, (self.clocks[core] - start).seconds(), setting.is_frozen);
        self.follow_kernel(self.clocks[core], setting);
        !self.is_interrupted
    }

    /// Runs a thread for up to so many cycles, and returns those that it took.
    fn run_thread(&mut self, cpu: usize, cycles: f64, ipc: f64, setting: &mut Setting) -> (Stint, f64) {
        let credit = self.credits[cpu] + cycles * ipc;
        let most = credit as u64;
        let stint = untimed::run(cpu, most, self.is_warming, setting);
        if stint.instructions == most && stint.trap.is_none() {
            self.credits[cpu] = credit.fract();
            return (stint, cycles);
        }
        // The few blocks that showed a flip were of the new kind, and must not take a spinner's time.
        let ipc = if stint.has_flipped { ipc.max(1.0) } else { ipc };
        // Time must pass even if every instruction faults.
        let taken = (stint.instructions.max(1) as f64 / ipc).min(cycles);
        (stint, taken)
    }

    /// Tells the profiler of a stint, and takes its trap.
    fn conclude(&mut self, cpu: usize, stint: &Stint, time: std::ops::Range<Time>, setting: &mut Setting) {
        let Setting { detailed, software, .. } = setting;
        let [start, end] = [time.start, time.end].map(|time| detailed.timeline.at(time));
        software.profiler.skip(cpu, &software.kernel, stint.instructions, start.seconds()..end.seconds());
        match stint.trap {
            None => {}
            Some(Trap::Marker(code)) => software.profiler.skipped_marker(cpu, &mut software.kernel, code),
            Some(trap) => {
                self.is_interrupted |= trap == Trap::Syscall && software.kernel.library_call(cpu).is_some();
                let thread = software.kernel.running(cpu);
                software.enter(cpu, Some(trap), end.guest());
                software.profiler.left_kernel(&software.kernel);
                self.handovers += u32::from(software.kernel.running(cpu) != thread);
            }
        }
        self.handovers += u32::from(stint.has_flipped);
        software.heed_profiler();
    }

    /// Takes the cpus that want it through the kernel. An idle core that gets a thread starts at `now`.
    fn follow_kernel(&mut self, now: Time, setting: &mut Setting) {
        let Setting { detailed, software, .. } = setting;
        while software.may_run() {
            software.kernel.take_interrupted(&mut self.woken);
            let Some(cpu) = self.woken.pop() else { return };
            let core = detailed.cpus[cpu].core;
            let was_idle = detailed.cpus_of(core).all(|cpu| software.kernel.running(cpu).is_none());
            if software.kernel.wants_entry(cpu) {
                software.enter(cpu, None, detailed.timeline.at(now).guest());
                software.profiler.left_kernel(&software.kernel);
                software.heed_profiler();
            }
            if was_idle {
                self.clocks[core] = self.clocks[core].max(now);
            }
            if software.kernel.running(cpu).is_some() && !self.busy.contains(&core) {
                self.busy.push(core);
            }
        }
    }

    /// Every thread sleeps, which takes as long as it does in detailed mode.
    fn idle(&mut self, setting: &mut Setting) -> Stop {
        let timeline = &mut setting.detailed.timeline;
        match setting.software.kernel.idle(timeline.guest()) {
            Idle::Until(deadline) => {
                timeline.shorten_sleep(deadline);
                self.now = timeline.when(deadline);
            }
            Idle::Ready | Idle::Finished => {}
            Idle::Deadlock(report) => return Stop::Pause(Pause::Stuck(report)),
        }
        Stop::Pause(Pause::Yield)
    }
}
