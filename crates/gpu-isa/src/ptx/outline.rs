//! Outlines ops for a [`Listing`].

use super::flow::successors;
use super::op::{Action, Op, Slot, Special, StateSpace};
use crate::listing::{Listing, Outline, Reach};

pub(super) fn listing(ops: &[Op]) -> Listing {
    // Where a barrier can open without some warp, that warp never has shared memory to itself.
    let is_partial = |op: &Op| match op.action {
        Action::Barrier { waits, .. } => !waits || op.sources[1].low != Slot::ZERO,
        _ => false,
    };
    let shared_load = if ops.iter().any(is_partial) { Reach::Beyond } else { Reach::ReadsLocal };
    let outline = |(index, op): (usize, &Op)| {
        let stops = matches!(op.action, Action::Barrier { .. }) && op.guard.is_none();
        let successors = successors(ops, index).filter(|_| !stops).collect();
        let outline = Outline::new(op.summary, reach(&op.action, shared_load), successors);
        Outline { reads: op.reads.clone(), writes: op.writes.clone(), ..outline }
    };
    Listing::new(ops.iter().enumerate().map(outline).collect())
}

fn reach(action: &Action, shared_load: Reach) -> Reach {
    match action {
        Action::Special(Special::Unit | Special::Clock { .. } | Special::Launch(_)) => Reach::Beyond,
        Action::Rows(_)
        | Action::Lane(_)
        | Action::Unpack
        | Action::Special(_)
        | Action::AddressOf(_)
        | Action::Collective(_)
        | Action::MultiplyTiles { .. }
        | Action::Branch { .. }
        | Action::Nothing => Reach::Own,
        Action::Load(place) if place.space == StateSpace::Shared => shared_load,
        Action::Store(place) | Action::StoreTile(place, _) => match place.space {
            StateSpace::Shared | StateSpace::Generic => Reach::WritesLocal,
            StateSpace::Global | StateSpace::Local => Reach::Beyond,
        },
        // A path that spins on an atomic gives way to another.
        Action::Atomic(..) | Action::Call(_) | Action::Return => Reach::WritesLocal,
        Action::Load(_) | Action::LoadTile(..) | Action::Barrier { .. } | Action::Exit | Action::Trap => {
            Reach::Beyond
        }
    }
}
