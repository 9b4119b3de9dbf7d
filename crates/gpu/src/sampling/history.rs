//! The launches that have been timed, and when a new one may take their timing.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use ergscope_gpu_isa::Launch;

use super::window::{Window, Work};

/// The kinds of launch that are remembered. Each holds a count for every counter.
const KINDS: usize = 128;
/// Launches are alike if their work, and then their cycles, are this near.
pub(super) const SAME_WORK: f64 = 0.01;
const SAME_CYCLES: f64 = 0.03;
/// So many in a row must be alike, and this many times more after each reuse that was wrong.
const PROOF: u64 = 2;
const DISTRUST: u64 = 4;
/// Once launches with this many different arguments are alike, the arguments are taken not to matter.
const VARIED_ARGUMENTS: usize = 3;
/// For each launch of a kind so far, this many may be reused before one is timed again.
const REUSES: u64 = 4;

/// What is known of a launch before it runs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Signature {
    /// Its kernel and grid.
    shape: u64,
    /// That of the launch before it, which decides what it finds in the caches.
    after: u64,
    arguments: u64,
}

impl Signature {
    pub(super) fn followed_by(self, launch: &Launch) -> Signature {
        let (mut hasher, grid, needs) = (DefaultHasher::new(), launch.grid(), launch.kernel().resources());
        (launch.kernel().name(), needs.vector_registers, launch.local_bytes()).hash(&mut hasher);
        (grid.groups, grid.group_size).hash(&mut hasher);
        Signature { shape: hasher.finish(), after: self.shape, arguments: launch.arguments_digest() }
    }
}

struct Kind {
    signature: Signature,
    /// The latest timed launches that were alike, summed; how many they are; and some of their arguments.
    timed: Arc<Window>,
    alike: u64,
    arguments: Vec<u64>,
    proof: u64,
    launches: u64,
    reuses_left: u64,
}

/// The most recently used kind comes last.
#[derive(Default)]
pub(super) struct History(VecDeque<Kind>);

pub(super) fn is_same_work(a: &Work, b: &Work) -> bool {
    a.length_gap(b) <= SAME_WORK && a.mix_gap(b) <= SAME_WORK
}

impl History {
    fn find(&mut self, signature: Signature) -> Option<&mut Kind> {
        let is_it =
            |Kind { signature: own, .. }: &Kind| (own.shape, own.after) == (signature.shape, signature.after);
        let kind = self.0.remove(self.0.iter().rposition(is_it)?)?;
        self.0.push_back(kind);
        self.0.back_mut()
    }

    /// The timing that a launch which is about to run may reuse.
    pub(super) fn model(&mut self, signature: Signature) -> Option<Arc<Window>> {
        let kind = self.find(signature)?;
        kind.launches += 1;
        let is_known =
            kind.arguments.len() == VARIED_ARGUMENTS || kind.arguments.contains(&signature.arguments);
        if !is_known || kind.alike < kind.proof {
            return None;
        }
        kind.reuses_left = kind.reuses_left.checked_sub(1)?;
        Some(kind.timed.clone())
    }

    /// A launch that was to reuse a timing has done other work.
    pub(super) fn distrust(&mut self, signature: Signature) {
        if let Some(kind) = self.find(signature) {
            (kind.alike, kind.proof) = (0, kind.proof.saturating_mul(DISTRUST));
        }
    }

    /// Takes a launch that was timed. Its `window` leaves out the `latency` of launching it.
    pub(super) fn learn(&mut self, signature: Signature, window: Window, latency: u64) {
        let Some(kind) = self.find(signature) else {
            if self.0.len() == KINDS {
                self.0.pop_front();
            }
            let (timed, arguments) = (Arc::new(window), vec![signature.arguments]);
            let kind =
                Kind { signature, timed, alike: 1, arguments, proof: PROOF, launches: 1, reuses_left: 0 };
            return self.0.push_back(kind);
        };
        let miss = (kind.timed.cycles_of(window.work.instructions()) - window.cycles as f64).abs();
        let is_on_time = miss <= SAME_CYCLES * (window.cycles + latency) as f64;
        if kind.alike > 0 && is_on_time && is_same_work(&window.work, &kind.timed.work) {
            Arc::make_mut(&mut kind.timed).add(&window);
            kind.alike += 1;
        } else {
            (kind.timed, kind.alike, kind.arguments) = (Arc::new(window), 1, Vec::new());
        }
        if kind.arguments.len() < VARIED_ARGUMENTS && !kind.arguments.contains(&signature.arguments) {
            kind.arguments.push(signature.arguments);
        }
        kind.reuses_left = REUSES * kind.launches;
    }
}
