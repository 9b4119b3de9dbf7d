//! Measures the rate at which a full chip works on a launch.

use super::window::Window;
use crate::chip::Progress;

/// The shortest window. It spans a few refreshes of a DRAM.
const WINDOW_CYCLES: u64 = 8000;
/// A window this long needs no second opinion, unless it is a launch's first.
const LONG_CYCLES: u64 = 100_000;
/// Two windows whose rates are this near confirm each other.
const SAME_RATE: f64 = 0.02;
/// Two whose rates or work are further apart than this belong to different phases of the launch.
const SAME_PHASE: f64 = 0.15;

/// A stretch in which work-groups are timed. Its windows begin and end at whole waves.
pub(super) struct Timing {
    /// It looks again once this many groups have been mapped.
    pub(super) next_wave: u64,
    open: Option<Opened>,
    /// The windows so far of the present phase, summed.
    phase: Option<Window>,
    /// The windows that have ended, if the stretch began with its launch.
    since_launch: Option<u64>,
}

struct Opened {
    mapped: u64,
    cycle: u64,
    counts: Vec<u64>,
}

impl Timing {
    /// The first wave only fills the chip with the groups that are to be measured.
    pub(super) fn new(progress: Progress) -> Timing {
        let since_launch = (progress.mapped == 0).then_some(0);
        Timing { next_wave: progress.mapped + progress.wave, open: None, phase: None, since_launch }
    }

    /// A wave has been mapped. Returns whether a window begins or ends here. It must outlast the groups that it began
    /// with, or else the long ones among them would be missing from it.
    pub(super) fn is_at_edge(&mut self, progress: Progress, oldest: u64, cycle: u64) -> bool {
        let Progress { mapped, groups, wave } = progress;
        // A long second wave is enough once half of it has ended. If what is left then is whole waves, none of them
        // needs to be timed for the end of the launch.
        let early = (groups % wave >= wave.div_ceil(2)).then_some(2 * wave + groups % wave);
        self.next_wave = match early {
            Some(early) if mapped == 2 * wave => early,
            Some(early) if mapped == early => 3 * wave,
            _ => mapped + wave,
        };
        self.open.as_ref().is_none_or(|open| match cycle - open.cycle {
            cycles if Some(mapped) == early => cycles >= LONG_CYCLES,
            cycles => cycles >= WINDOW_CYCLES && oldest + wave / 2 >= open.mapped,
        })
    }

    /// Begins a window, and returns the counts at which the last one began.
    pub(super) fn open(&mut self, mapped: u64, cycle: u64, counts: Vec<u64>) -> Option<Vec<u64>> {
        self.open.replace(Opened { mapped, cycle, counts }).map(|last| last.counts)
    }

    /// Takes a window that has ended. Returns the windows to go by, once they can be trusted.
    pub(super) fn close(&mut self, mut window: Window, wave: u64) -> Option<Window> {
        window.work.groups = window.work.groups.max(wave as f64);
        // A launch's first groups start in step and with cold caches, so their window counts only if it is confirmed.
        let (is_first, follows_first) = (self.since_launch == Some(0), self.since_launch == Some(1));
        self.since_launch = self.since_launch.map(|windows| windows + 1);
        let mut is_confirmed = false;
        if let Some(phase) = self.phase.take() {
            let (rate, work) = (window.rate_gap(&phase), &window.work);
            let is_alike =
                rate.max(work.length_gap(&phase.work)).max(work.mix_gap(&phase.work)) <= SAME_PHASE;
            is_confirmed = is_alike && rate <= SAME_RATE;
            if is_confirmed || is_alike && !follows_first {
                window.add(&phase);
            }
        }
        if is_confirmed || window.cycles >= LONG_CYCLES && !is_first {
            return Some(window);
        }
        self.phase = Some(window);
        None
    }
}
