//! What is added to the hardware's counters for the work that it did not do.
//!
//! During a gap the counters are held: what warming does to them is dropped, and only estimates move them.

use super::places::{CorePlaces, Places};

pub(super) struct Estimates {
    /// By place: what a snapshot shows less what the hardware has counted, modulo 2^64.
    offsets: Vec<u64>,
    /// During a gap, what a snapshot is to show.
    held: Option<Vec<u64>>,
    /// Estimates that are not shown yet. Fractions wait here for the next gap.
    owed: Vec<f64>,
}

impl Estimates {
    pub(super) fn new(places: &Places) -> Estimates {
        let size = places.counts_frozen.len();
        Estimates { offsets: vec![0; size], held: None, owed: vec![0.0; size] }
    }

    /// A gap starts from this snapshot.
    pub(super) fn hold(&mut self, shown: &ergscope_engine::Snapshot) {
        self.held = Some(shown.counts().into());
    }

    /// The gap has ended, and a snapshot has been taken since.
    pub(super) fn release(&mut self) {
        self.held = None;
    }

    #[inline]
    pub(super) fn add(&mut self, place: usize, amount: f64) {
        self.owed[place] += amount;
    }

    /// Turns the hardware's counts into those that are shown.
    pub(super) fn apply(&mut self, places: &Places, counts: &mut [u64]) {
        if let Some(held) = &mut self.held {
            places.cores.iter().for_each(|core| pay_slots(core, &mut self.owed, held));
            for &place in &places.estimated {
                held[place] += take_whole(&mut self.owed[place], u64::MAX);
            }
            for &place in places.estimated.iter().chain(places.cores.iter().flat_map(|core| &core.slots)) {
                self.offsets[place] = held[place].wrapping_sub(counts[place]);
            }
            for (sum, parts) in &places.sums {
                self.offsets[*sum] =
                    parts.iter().fold(0, |sum: u64, &part| sum.wrapping_add(self.offsets[part]));
            }
        }
        counts.iter_mut().zip(&self.offsets).for_each(|(count, &offset)| *count = count.wrapping_add(offset));
    }
}

fn take_whole(owed: &mut f64, most: u64) -> u64 {
    let whole = (*owed as u64).min(most);
    *owed -= whole as f64;
    whole
}

/// Shows exactly as many more slots as the core's new whole cycles have.
fn pay_slots(core: &CorePlaces, owed: &mut [f64], held: &mut [u64]) {
    let mut left = owed[core.cycles] as u64 * u64::from(core.width);
    for &slot in &core.slots {
        let paid = take_whole(&mut owed[slot], left);
        (held[slot], left) = (held[slot] + paid, left - paid);
    }
    if let Some(&neediest) = core.slots.iter().max_by(|&&a, &&b| owed[a].total_cmp(&owed[b])) {
        held[neediest] += left;
        owed[neediest] -= left as f64;
    }
}
