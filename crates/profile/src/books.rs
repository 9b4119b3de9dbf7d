//! Charges each committed step to its thread's function, entry point and phase.

use std::ops::Range;

use ergscope_linux::Tid;

use crate::calls::{Calls, NodeId, Stack, Tree};
use crate::follower::{Transfer, Way};
use crate::markers::{Entries, MachineMarker, Phases, ThreadMarker, Usage};
use crate::steps::{Event, Slots};
use crate::symbols::FunctionId;
use crate::timeline::{Group, Timeline};
use crate::{Counter, Counts, Digest, Options};

/// What is open on one of the guest's threads.
#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) id: Tid,
    pub(crate) stack: Stack,
    /// Its address space and its next instruction, when it last left a cpu.
    pub(crate) left_at: Option<(u32, u64)>,
    /// The time at the end of its last step that was charged.
    pub(crate) clock: f64,
    /// Whether it has run unseen since then, in a sampled run.
    pub(crate) is_lost: bool,
    entry: Option<OpenEntry>,
    /// Begin markers that were refused because an entry point was open, and whose ends are to come.
    nested: u32,
    /// If it has said that it is idle: its seconds when its idle time was last added up.
    idle_since: Option<f64>,
    /// What it has done since it came to its cpu, but for the counts, which its totals then give.
    spinning: f64,
    arrived_with: Counts,
}

struct OpenEntry {
    entry: u32,
    /// The thread's totals at the start, and the time.
    start: Counts,
    since: f64,
    /// Its instructions that a sampled run has skipped.
    skipped: u64,
}

impl Thread {
    pub(crate) fn new(id: Tid) -> Thread {
        Thread { id, ..Thread::default() }
    }

    /// It has run without timing. Returns the seconds of that in which it said that it was idle.
    pub(crate) fn skip(&mut self, instructions: u64, seconds: &Range<f64>) -> f64 {
        self.clock = seconds.end;
        self.entry.iter_mut().for_each(|entry| entry.skipped += instructions);
        self.idle_since.map_or(0.0, |_| seconds.end - seconds.start)
    }

    fn add_up_spinning(&mut self) {
        let seconds = self.stack.totals[Counter::Seconds];
        if let Some(since) = &mut self.idle_since {
            self.spinning += seconds - std::mem::replace(since, seconds);
        }
    }
}

pub(crate) struct Books {
    pub(crate) calls: Calls,
    pub(crate) entries: Entries,
    pub(crate) phases: Phases,
    pub(crate) timeline: Timeline,
    pub(crate) tracing: bool,
    /// Whether the guest has turned it on or off.
    pub(crate) guest_sets_tracing: bool,
    /// What flame graphs show.
    weight: Counter,
    /// The first entry point that began within another.
    pub(crate) first_nested: Option<u32>,
    /// One for each cpu during a window of a sampled run, and otherwise none.
    pub(crate) digests: Vec<Digest>,
}

impl Books {
    pub(crate) fn new(options: &Options, cpus: usize, timed: bool) -> Books {
        Books {
            calls: Calls::default(),
            entries: Entries::new(options.multiplexing.clone(), cpus),
            phases: Phases::default(),
            timeline: Timeline::default(),
            tracing: !options.trace_off,
            guest_sets_tracing: false,
            weight: if timed { Counter::Cycles } else { Counter::Instructions },
            first_nested: None,
            digests: Vec::new(),
        }
    }

    /// Charges a step that ran on `cpu`, and follows the event that ended it.
    #[inline(always)]
    pub(crate) fn charge(
        &mut self,
        cpu: usize,
        thread: &mut Thread,
        cost: &Counts,
        slots: &Slots,
        event: Event,
    ) {
        thread.clock += cost[Counter::Seconds];
        let node = (!self.digests.is_empty()).then(|| thread.stack.node());
        if self.tracing {
            thread.stack.charge(cost, slots, cost[self.weight], &mut self.calls);
        } else {
            self.charge_untraced(*cost, *slots);
        }
        match event {
            Event::Nothing => {}
            Event::Transfer(transfer) => thread.stack.transfer(transfer, self.tracing, &mut self.calls),
            Event::Marker(marker) => self.follow_marker(cpu, thread, marker),
        }
        if let Some(node) = node {
            let is_call = matches!(event, Event::Transfer(Transfer { way: Way::Call | Way::TailCall, .. }));
            self.digest(cpu, node, *cost, *slots, is_call.then(|| thread.stack.node()));
        }
    }

    /// Notes a step of the chain `node`, which may have ended in a call that makes the chain `called`.
    #[inline(never)]
    fn digest(&mut self, cpu: usize, node: NodeId, cost: Counts, slots: Slots, called: Option<NodeId>) {
        let node =
            if self.tracing { node } else { self.calls.tree.child(Tree::ROOT, FunctionId::TRACING_OFF) };
        self.digests[cpu].add_step(node, cost, &slots);
        called.filter(|_| self.tracing).into_iter().for_each(|node| self.digests[cpu].add_call(node));
    }

    #[cold]
    fn charge_untraced(&mut self, cost: Counts, slots: Slots) {
        let account = self.calls.account(FunctionId::TRACING_OFF);
        account.charge(&cost, &slots);
        account.total += &cost;
        let node = self.calls.tree.child(Tree::ROOT, FunctionId::TRACING_OFF);
        self.calls.tree.nodes[node as usize].weight += cost[self.weight];
    }

    #[inline(never)]
    pub(crate) fn follow_marker(&mut self, cpu: usize, thread: &mut Thread, marker: ThreadMarker) {
        thread.add_up_spinning();
        match marker {
            ThreadMarker::IdleBegin => thread.idle_since = Some(thread.stack.totals[Counter::Seconds]),
            ThreadMarker::IdleEnd => thread.idle_since = None,
            ThreadMarker::EntryBegin(entry) if thread.entry.is_some() => {
                thread.nested = thread.nested.saturating_add(1);
                self.first_nested.get_or_insert(entry);
            }
            ThreadMarker::EntryBegin(entry) => {
                let open = OpenEntry { entry, start: thread.stack.totals, since: thread.clock, skipped: 0 };
                thread.entry = self.tracing.then_some(open);
            }
            ThreadMarker::EntryEnd if thread.nested > 0 => thread.nested -= 1,
            ThreadMarker::EntryEnd => {
                let Some(OpenEntry { entry, start, since, skipped }) = thread.entry.take() else { return };
                let timed = &thread.stack.totals - &start;
                let cost = self.entries.estimate(entry, timed, skipped, &thread.stack.totals);
                self.entries.record(entry, cpu, self.phases.current(), self.phases.spans, &cost);
                let name = &self.entries.names.all[entry as usize];
                self.timeline.add(Group::Entries, thread.id as usize, name, since..thread.clock);
            }
        }
    }

    /// A thread leaves its cpu, with all its steps charged.
    pub(crate) fn depart(&mut self, cpu: usize, thread: &mut Thread) {
        thread.add_up_spinning();
        let counts = &thread.stack.totals - &thread.arrived_with;
        let usage = Usage { counts, spinning: std::mem::take(&mut thread.spinning) };
        thread.arrived_with = thread.stack.totals;
        if self.tracing {
            self.phases.charge(cpu, &usage);
        }
    }

    /// Follows a marker at `now`, when every cpu has drained. `recording` says whether the run is being counted.
    pub(crate) fn follow_machine_marker(&mut self, marker: MachineMarker, now: f64, recording: bool) {
        let tracing = if let MachineMarker::Tracing(on) = marker { on } else { self.tracing };
        self.guest_sets_tracing |= matches!(marker, MachineMarker::Tracing(_));
        self.phases.pass(now, recording && tracing, &mut self.timeline);
        match marker {
            MachineMarker::PhaseBegin(name) => self.phases.begin(name.as_deref(), &mut self.entries),
            MachineMarker::PhaseEnd => self.phases.end(&mut self.entries),
            MachineMarker::Tracing(on) => self.phases.follow_tracing(on, &mut self.entries),
        }
        self.tracing = tracing;
    }
}
