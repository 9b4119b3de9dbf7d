//! A stretch of detailed simulation that is measured, and the models that come of it.

use ergscope_engine::Snapshot;
use ergscope_profile::Digest;

use super::confidence::Sample;
use super::model::{Lane, Model};
use super::places::{CorePlaces, Owner, Places};
use super::roster::{Crew, Seen};
use super::schedule::Ages;
use super::{Books, Setting};

/// The instructions of a window, on each core that needs one.
const LENGTH: u64 = 10_000;
/// Fewer than this are too few to trust, and enough for a loop that spins.
const SHORTEST: u64 = 2_000;
/// A window ends after this many for each busy core, however slow the one that it waits for.
const LONGEST: u64 = 20 * LENGTH;
/// A core's hardware threads are one crew if each ran for this share of its cycles.
const LEAST_PRESENCE: f64 = 0.95;

pub(super) struct Window {
    /// The cores that need it, each with the instructions that it had committed at the start.
    wanted: Vec<(usize, u64)>,
    /// The instructions that had been executed then.
    executed: u64,
    /// Where the stretch in progress began, unless the cores are frozen, and what those before it counted.
    began: Option<Snapshot>,
    counted: Snapshot,
}

/// What a window found on one core.
struct Finding {
    core: usize,
    crew: Crew,
    /// Its share of the shared counts, and of each of its programs' counts.
    shares: Vec<(Owner, f64)>,
    joules: f64,
}

fn committed(core: usize, setting: &Setting) -> u64 {
    let threads = setting.detailed.cpus_of(core).len();
    (0..threads).map(|thread| setting.detailed.cores[core].totals(thread).instructions).sum()
}

/// The crew that a core has had throughout the window, if any.
fn crew_seen(core: usize, setting: &Setting) -> Option<Crew> {
    let roster = setting.software.roster.as_ref()?;
    let member = |cpu| match roster.seen(cpu) {
        Seen::Nobody => Some(None),
        Seen::Only(member) => Some(Some(member)),
        Seen::Several => None,
    };
    setting.detailed.cpus_of(core).map(member).collect()
}

impl Window {
    pub(super) fn begin(snapshot: Snapshot, wanted: Vec<usize>, setting: &mut Setting) -> Window {
        let wanted = wanted.into_iter().map(|core| (core, committed(core, setting))).collect();
        let software = &mut *setting.software;
        software.roster.iter_mut().for_each(|roster| roster.begin_window());
        software.profiler.begin_window();
        software.maps.begin_window();
        Window {
            wanted,
            executed: software.executed,
            counted: snapshot.since(&snapshot),
            began: Some(snapshot),
        }
    }

    /// Whether it needs a snapshot.
    pub(super) fn is_due(&self, setting: &Setting) -> bool {
        setting.is_frozen == self.began.is_some() || setting.detailed.has_gpu_work() || self.is_over(setting)
    }

    /// A window that is too short for a core that needs it goes on, across sleeps if need be.
    pub(super) fn is_over(&self, setting: &Setting) -> bool {
        let (busy, executed) = (&setting.detailed.busy, setting.software.executed - self.executed);
        let is_done = |&(core, before): &(usize, u64)| {
            let Some(crew) = crew_seen(core, setting).filter(|_| busy.contains(&core)) else { return true };
            let works = crew.iter().flatten().any(|member| !member.spins);
            committed(core, setting) - before >= if works { LENGTH } else { SHORTEST }
        };
        executed >= LENGTH && (executed >= LONGEST * busy.len() as u64 || self.wanted.iter().all(is_done))
    }

    /// Whether a GPU has come into it.
    pub(super) fn is_spoiled(&self, snapshot: &Snapshot, setting: &Setting) -> bool {
        setting.detailed.has_gpu_work() || snapshot.counts().len() != self.counted.counts().len()
    }

    /// The cores have frozen or thawed. What they count while frozen is left out.
    pub(super) fn follow_freeze(&mut self, snapshot: Snapshot) {
        match self.began.take() {
            Some(began) => self.counted.extend(&snapshot.since(&began)),
            None => self.began = Some(snapshot),
        }
    }

    /// Ends it, and returns each cpu's digest.
    pub(super) fn abandon(&self, setting: &mut Setting) -> Vec<Digest> {
        setting.software.maps.end_window(setting.software.executed - self.executed);
        setting.software.profiler.end_window()
    }

    /// Ends it, and gives a model to each crew that needs one or, if it came `on_schedule`, that it has seen.
    pub(super) fn finish(
        mut self,
        snapshot: &Snapshot,
        on_schedule: bool,
        books: &mut Books,
        setting: &mut Setting,
    ) {
        self.follow_freeze(snapshot.clone());
        let mut digests = self.abandon(setting);
        let counts = self.counted.counts();
        let cycles: u64 = books.places.cores.iter().map(|core| counts[core.cycles]).sum();
        let instructions: u64 = books.places.cores.iter().map(|core| instructions_of(core, counts)).sum();
        books.counters.windows += 1;
        books.schedule.observe(&self.counted, instructions.max(1) as f64, cycles.max(1) as f64);
        let cores = books.places.cores.iter().zip(&setting.detailed.cores);
        let awake =
            cores.map(|(places, core)| core.clock().time(counts[places.cycles])).max().unwrap_or_default();
        let joules_per_cycle =
            books.confidence.joules_awake(&self.counted, awake.seconds()) / cycles.max(1) as f64;
        let shares = self.shares(&books.places, setting);
        for (core, shares) in shares.into_iter().enumerate() {
            let places = &books.places.cores[core];
            let Some(crew) = crew_seen(core, setting).filter(|crew| is_trusted(crew, places, counts)) else {
                continue;
            };
            if on_schedule || books.crews.needs_window(core, &crew) {
                let joules = joules_per_cycle * counts[places.cycles] as f64;
                self.make_model(Finding { core, crew, shares, joules }, &mut digests, books, setting);
            }
        }
    }

    /// Each core's share of the counts that no core owns. It answers for the shared ones by the misses that leave
    /// it, and for those of a program by its time in that.
    fn shares(&self, places: &Places, setting: &Setting) -> Vec<Vec<(Owner, f64)>> {
        let counts = self.counted.counts();
        let claims_of = |core: &CorePlaces| {
            let misses = core.traffic.as_ref().map_or(0.0, |misses| misses.read(&self.counted));
            // Where nothing has missed, instructions decide.
            let mut claims = vec![(Owner::Shared, misses + instructions_of(core, counts) as f64 * 1e-9)];
            for (cpu, &cycles) in core.cpus.clone().zip(&core.thread_cycles) {
                let program = setting.detailed.cpus[cpu].last_program;
                claims
                    .extend((counts[cycles] > 0).then_some((Owner::Program(program), counts[cycles] as f64)));
            }
            claims
        };
        let claims: Vec<Vec<_>> = places.cores.iter().map(claims_of).collect();
        let total = |owner| {
            claims.iter().flatten().filter(|claim| claim.0 == owner).map(|claim| claim.1).sum::<f64>()
        };
        let share =
            |&(owner, claim): &(Owner, f64)| (owner, if claim > 0.0 { claim / total(owner) } else { 0.0 });
        claims.iter().map(|claims| claims.iter().map(share).collect()).collect()
    }

    fn make_model(&self, finding: Finding, digests: &mut [Digest], books: &mut Books, setting: &mut Setting) {
        let (counts, Finding { core, crew, .. }) = (self.counted.counts(), &finding);
        let places = &books.places.cores[*core];
        let (instructions, cycles) = (instructions_of(places, counts), running_cycles(places, counts));
        let lane = |((cpu, &place), member): ((usize, &usize), &Option<_>)| Lane {
            ipc: member.map_or(0.0, |_| counts[place].max(1) as f64 / cycles),
            digest: std::mem::take(&mut digests[cpu]),
            skipped: 0,
        };
        let lanes = places.cpus.clone().zip(&places.instructions).zip(crew).map(lane).collect();
        let rates = rates(&finding, &books.places, counts);

        let youngest = books.crews.youngest(crew).map(|age| age + instructions);
        let (record, forgotten) = books.crews.enrol(*core, crew);
        let sample =
            Sample::new([cycles, finding.joules].map(|cost| cost / instructions as f64), record.last_sample);
        (record.age, record.last_sample) = (record.age + instructions, Some(sample));
        let cycles_so_far = books.confidence.totals()[0] / setting.detailed.busy.len().max(1) as f64;
        let plan = books.schedule.plan(sample, Ages { crew: record.age, youngest }, cycles_so_far);
        let spent = plan.and_then(|plan| record.offer(Model::new(*core, rates, lanes, plan, sample)));
        forgotten.into_iter().chain(spent).for_each(|model| books.retire(model, setting.software));
    }
}

fn instructions_of(core: &CorePlaces, counts: &[u64]) -> u64 {
    core.instructions.iter().map(|&place| counts[place]).sum()
}

/// A freeze may leave a cycle or so in a window.
fn running_cycles(core: &CorePlaces, counts: &[u64]) -> f64 {
    counts[core.cycles].saturating_sub(counts[core.frozen_cycles]).max(1) as f64
}

fn is_trusted(crew: &Crew, core: &CorePlaces, counts: &[u64]) -> bool {
    let mut presences = crew.iter().zip(&core.thread_cycles).filter(|(member, _)| member.is_some());
    crew.iter().any(Option::is_some)
        && instructions_of(core, counts) >= SHORTEST
        && presences.all(|(_, &place)| counts[place] as f64 >= LEAST_PRESENCE * counts[core.cycles] as f64)
}

/// What a core counts in each cycle that is not frozen.
fn rates(finding: &Finding, places: &Places, counts: &[u64]) -> Vec<(usize, f64)> {
    let core = &places.cores[finding.core];
    let cycles = running_cycles(core, counts);
    // A slot is counted when its fate is known, so those of a window are not quite its cycles' worth.
    let slots: u64 =
        core.slots.iter().filter(|&&slot| slot != core.frozen_slots).map(|&slot| counts[slot]).sum();
    let divisor = |place: usize| match place {
        _ if place == core.frozen_cycles || place == core.frozen_slots => f64::INFINITY,
        _ if core.slots.contains(&place) => slots.max(1) as f64 / f64::from(core.width),
        _ if places.counts_frozen[place] => counts[core.cycles] as f64,
        _ => cycles,
    };
    let share =
        |owner| finding.shares.iter().filter(|share| share.0 == owner).map(|share| share.1).sum::<f64>();
    let own = core.own.iter().filter(|&&place| counts[place] > 0).map(|&place| (place, 1.0));
    let others = places.others.iter().filter(|&&(place, _)| counts[place] > 0);
    let shares = own.chain(others.map(|&(place, owner)| (place, share(owner))));
    shares.map(|(place, share)| (place, share * counts[place] as f64 / divisor(place))).collect()
}
