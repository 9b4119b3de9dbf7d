//! What a thread did in one window of a sampled run, to be charged again for the work that the window stands for.

use ergscope_cpu::Reading;
use rustc_hash::FxHashMap;

use crate::books::Books;
use crate::calls::NodeId;
use crate::counts::COUNTERS;
use crate::markers::Usage;
use crate::steps::Slots;
use crate::symbols::{SampleKey, Samples};
use crate::{Counter, Counts};

/// The costs of one window of a sampled run, by chain of calls and by instruction.
#[derive(Debug, Default)]
pub struct Digest {
    items: Vec<Item>,
    by_node: FxHashMap<NodeId, usize>,
    pub(crate) samples: Vec<(SampleKey, u64)>,
}

/// Work that a thread did without timing, and the time that it is thought to have taken.
#[derive(Clone, Copy, Debug, Default)]
pub struct Skipped {
    /// Its instructions.
    pub instructions: u64,
    /// The thread's share of its core's cycles, frozen ones included.
    pub cycles: f64,
    /// Its share of the frozen ones.
    pub frozen_cycles: f64,
    /// Its time on a hardware thread.
    pub seconds: f64,
    /// The dispatch slots in one cycle.
    pub width: u32,
}

#[derive(Debug, Default)]
struct Item {
    node: NodeId,
    /// Both leave out the time in which the core was frozen.
    cost: Counts,
    slots: [f64; Reading::CAUSES],
    calls: f64,
}

/// Scales a series of numbers to whole ones, whose sum is the scaled sum.
#[derive(Clone, Copy)]
struct Scale {
    factor: f64,
    owed: f64,
}

impl Scale {
    /// From a series that sums to `seen`.
    fn new(wanted: f64, seen: f64) -> Scale {
        Scale { factor: if seen > 0.0 { wanted / seen } else { 0.0 }, owed: 0.0 }
    }

    fn next(&mut self, number: f64) -> f64 {
        self.owed += number * self.factor;
        let whole = self.owed.round().max(0.0);
        self.owed -= whole;
        whole
    }
}

fn frozen_cause() -> usize {
    Reading::causes().iter().position(|&cause| cause == "frozen").expect("a slot can be frozen")
}

impl Digest {
    fn item(&mut self, node: NodeId) -> &mut Item {
        let place = *self.by_node.entry(node).or_insert_with(|| {
            self.items.push(Item { node, ..Item::default() });
            self.items.len() - 1
        });
        &mut self.items[place]
    }

    pub(crate) fn add_step(&mut self, node: NodeId, mut cost: Counts, slots: &Slots) {
        let mut slots = slots.map(|slots| slots as i64 as f64);
        let (all, frozen) = (slots.iter().sum::<f64>(), std::mem::take(&mut slots[frozen_cause()]));
        if frozen > 0.0 {
            [Counter::Cycles, Counter::Seconds].into_iter().for_each(|time| cost[time] *= 1.0 - frozen / all);
        }
        let item = self.item(node);
        item.cost += &cost;
        item.slots.iter_mut().zip(slots).for_each(|(sum, slots)| *sum += slots);
    }

    pub(crate) fn add_call(&mut self, node: NodeId) {
        self.item(node).calls += 1.0;
    }

    /// A window may be too short for any step to end in it. All its time then goes to `node`.
    pub(crate) fn fill_in(&mut self, node: NodeId) {
        let seen = self.total();
        if seen[Counter::Instructions] == 0.0 || seen[Counter::Cycles] == 0.0 {
            let item = self.item(node);
            [Counter::Instructions, Counter::Cycles]
                .into_iter()
                .for_each(|counter| item.cost[counter] += 1.0);
            item.slots[0] += 1.0;
        }
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.items.iter().for_each(|item| total += &item.cost);
        total
    }

    /// Charges `skipped` in the window's proportions. Time goes by cycles, and all else by instructions.
    pub(crate) fn extrapolate(&self, cpu: usize, skipped: Skipped, books: &mut Books, samples: &mut Samples) {
        let (seen, width) = (self.total(), f64::from(skipped.width));
        let by_instructions = Scale::new(skipped.instructions as f64, seen[Counter::Instructions]);
        let mut scales = [by_instructions; COUNTERS];
        scales[Counter::Cycles as usize] = Scale::new(skipped.cycles, seen[Counter::Cycles]);
        let seen_slots = self.items.iter().flat_map(|item| item.slots).sum();
        let mut slot_scales =
            [Scale::new((skipped.cycles - skipped.frozen_cycles) * width, seen_slots); Reading::CAUSES];
        let mut frozen = Scale::new(skipped.frozen_cycles * width, seen[Counter::Cycles]);
        let mut usage = Usage::default();
        for item in &self.items {
            let mut cost = Counts(std::array::from_fn(|counter| scales[counter].next(item.cost.0[counter])));
            cost[Counter::Seconds] = skipped.seconds * item.cost[Counter::Cycles] / seen[Counter::Cycles];
            let mut slots: Slots =
                std::array::from_fn(|cause| slot_scales[cause].next(item.slots[cause]) as u64);
            slots[frozen_cause()] = frozen.next(item.cost[Counter::Cycles]) as u64;
            books.calls.charge_chain(item.node, &cost, &slots, item.calls * by_instructions.factor);
            usage.counts += &cost;
        }
        if books.tracing {
            books.phases.charge(cpu, &usage);
        }
        let mut by_cycles = Scale::new(skipped.cycles, seen[Counter::Cycles]);
        self.samples.iter().for_each(|&(key, cycles)| samples.add(key, by_cycles.next(cycles as f64) as u64));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;
    use crate::calls::Tree;
    use crate::symbols::FunctionId;

    #[test]
    fn skipped_work_is_shared_as_in_the_window_and_counts_for_the_callers_too() {
        let mut books = Books::new(&Options::default(), 1, true);
        let [main, leaf] = [4, 5].map(FunctionId::of);
        let outer = books.calls.tree.child(Tree::ROOT, main);
        let inner = books.calls.tree.child(outer, leaf);
        let mut digest = Digest::default();
        for (node, instructions, cycles) in [(outer, 10.0, 30.0), (inner, 20.0, 10.0)] {
            let mut cost = Counts::default();
            (cost[Counter::Instructions], cost[Counter::Cycles]) = (instructions, cycles);
            digest.add_step(node, cost, &Slots::default());
        }
        digest.add_call(inner);
        let skipped = Skipped { instructions: 100, cycles: 400.0, ..Skipped::default() };
        digest.extrapolate(0, skipped, &mut books, &mut Samples::default());
        let figures = [main, leaf].map(|function| {
            let account = books.calls.account(function);
            [
                account.own[Counter::Instructions],
                account.own[Counter::Cycles],
                account.total[Counter::Cycles],
                account.count(),
            ]
        });
        assert_eq!(figures, [[33.0, 300.0, 400.0, 0.0], [67.0, 100.0, 100.0, 3.0]]);
    }
}
