//! What a checkpoint holds of the markers that came before it.

use ergscope_linux::Tid;
use serde::{Deserialize, Serialize};

use super::phases::Span;
use super::{Phase, RegionWatch};
use crate::Region;
use crate::books::Books;

/// The region of interest and the phase that are open, and whether tracing is on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMarkers {
    region_depth: u64,
    /// The function that was the region, and the threads in it, each with the stack pointer of its outermost call.
    function: Option<String>,
    callers: Vec<(Tid, u64)>,
    /// Absent unless the guest has set it.
    tracing: Option<bool>,
    phase: Option<SavedPhase>,
    /// Whether the guest has marked a phase or an entry point.
    used: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedPhase {
    name: String,
    depth: u32,
    implied: bool,
}

impl SavedMarkers {
    pub(crate) fn of(watch: &RegionWatch, books: &Books, used: bool) -> SavedMarkers {
        let RegionWatch { region, depth, callers, ever_entered: _ } = watch;
        let phase = |&Span { phase, depth, implied, counted: _ }| SavedPhase {
            name: books.phases.names.all[phase as usize].clone(),
            depth,
            implied,
        };
        SavedMarkers {
            region_depth: *depth,
            function: if let Region::Function(name) = region { Some(name.clone()) } else { None },
            callers: callers.clone().into_iter().collect(),
            tracing: books.guest_sets_tracing.then_some(books.tracing),
            phase: books.phases.open.as_ref().map(phase),
            used,
        }
    }

    /// Returns whether the guest has used markers.
    pub(crate) fn restore(&self, watch: &mut RegionWatch, books: &mut Books) -> bool {
        watch.depth = self.region_depth;
        if matches!(&watch.region, Region::Function(name) if self.function.as_ref() == Some(name)) {
            watch.callers = self.callers.iter().copied().collect();
        }
        watch.ever_entered |= watch.is_inside();
        (books.tracing, books.guest_sets_tracing) =
            (self.tracing.unwrap_or(books.tracing), self.tracing.is_some());
        if let Some(SavedPhase { ref name, depth, implied }) = self.phase {
            let phase = books.phases.names.id(name);
            books.phases.open = Some(Span { phase, depth, implied, counted: Phase::default() });
        }
        self.used
    }
}
