//! What is known of a kernel's instructions whichever wavefront executes them, and which may be executed early.
//!
//! A timed wavefront issues only now and then, and each time the host would have to fetch its registers again. So it
//! [runs ahead](crate::WorkGroup::run_ahead) through instructions whose results cannot depend on when they execute,
//! and timing replays them from the listing. That changes no result and no statistic, even of a kernel with races.

use crate::activity::{Counts, Dependences, Next, Operation};

/// The place of a wavefront that is at no listed instruction.
pub(crate) const UNLISTED: u32 = u32::MAX;

/// What an instruction has to do with other wavefronts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Nothing: it works on its own wavefront's registers.
    Own,
    /// It reads local memory, which is as good as its own while no other wavefront can write there.
    ReadsLocal,
    /// It may write local memory, or jump to code that is not known.
    WritesLocal,
    /// Anything else, such as global memory, the clock, a barrier or the end.
    Beyond,
}

/// What an instruction set tells of one instruction.
#[derive(Debug)]
pub(crate) struct Outline {
    pub(crate) next: Next,
    pub(crate) reach: Reach,
    /// The places that can come next. A barrier has none, for the search for writes stops there.
    pub(crate) successors: Vec<usize>,
    pub(crate) reads: Vec<u16>,
    pub(crate) writes: Vec<u16>,
    /// The operation of each slot, if it is a bundle.
    pub(crate) slots: Vec<Operation>,
}

impl Outline {
    pub(crate) fn new(next: Next, reach: Reach, successors: Vec<usize>) -> Outline {
        Outline { next, reach, successors, reads: Vec::new(), writes: Vec::new(), slots: Vec::new() }
    }
}

/// An instruction that has been executed ahead of its issue, and has yet to be counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Early {
    pub(crate) place: u32,
    pub(crate) following: u32,
    /// How many lanes were active.
    pub(crate) lanes: u8,
    /// Whether it went elsewhere than to the next instruction.
    pub jumped: bool,
    /// Whether it read local memory.
    pub accessed: bool,
}

/// A kernel's instructions, by place.
#[derive(Debug, Default)]
pub struct Listing {
    outlines: Vec<Outline>,
    /// Whether a wavefront there may write local memory before it comes to a barrier.
    leads_to_write: Vec<bool>,
}

impl Listing {
    /// That of code which never runs ahead.
    pub(crate) const EMPTY: &Listing = &Listing { outlines: Vec::new(), leads_to_write: Vec::new() };

    pub(crate) fn new(outlines: Vec<Outline>) -> Listing {
        let mut predecessors = vec![Vec::new(); outlines.len()];
        for (place, outline) in outlines.iter().enumerate() {
            for &successor in outline.successors.iter().filter(|&&successor| successor < outlines.len()) {
                predecessors[successor].push(place);
            }
        }
        let mut leads_to_write = vec![false; outlines.len()];
        let mut pending: Vec<usize> =
            (0..outlines.len()).filter(|&place| outlines[place].reach == Reach::WritesLocal).collect();
        while let Some(place) = pending.pop() {
            if !std::mem::replace(&mut leads_to_write[place], true) {
                pending.extend(&predecessors[place]);
            }
        }
        Listing { outlines, leads_to_write }
    }

    #[inline]
    pub(crate) fn reach(&self, place: u32) -> Reach {
        self.outlines.get(place as usize).map_or(Reach::Beyond, |outline| outline.reach)
    }

    #[inline]
    pub(crate) fn leads_to_write(&self, place: u32) -> bool {
        self.leads_to_write.get(place as usize).copied().unwrap_or(true)
    }

    /// Counts an instruction as a step would have.
    #[inline(always)]
    pub fn count(&self, early: Early, counts: &mut Counts) {
        let (outline, lanes) = (&self.outlines[early.place as usize], u64::from(early.lanes));
        if outline.slots.is_empty() {
            return counts.add_lanes(&outline.next, lanes);
        }
        counts.add_lanes(&outline.next, 0);
        counts.bundles[outline.slots.len() - 1] += 1;
        for &operation in &outline.slots {
            counts.lanes[operation as usize] += lanes;
        }
    }

    /// The instruction that came next, with its registers. If it is not listed, the wavefront is still there.
    #[inline]
    pub fn after(&self, early: Early) -> Option<(&Next, Dependences<'_>)> {
        let Outline { next, reads, writes, .. } = self.outlines.get(early.following as usize)?;
        Some((next, Dependences { reads, writes }))
    }
}
