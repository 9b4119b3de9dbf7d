//! Executes waves without time, for as long as they are like the work that was timed.

use std::sync::Arc;

use ergscope_gpu_isa::Fault;

use super::Hardware;
use super::history::{self, SAME_WORK};
use super::window::{Window, Work};
use crate::chip::Progress;

/// How far a wave may be from its model, beyond what chance explains: in the length of its groups, and in its mix.
const SAME_LENGTH: f64 = 0.15;
const SAME_MIX: f64 = 0.04;
/// How far the DRAM's time may drift: as a share of a wave's, and in cycles, for write-backs come in bursts.
const SAME_DRAM: f64 = 0.05;
const BURST_CYCLES: f64 = 300.0;
/// Chance explains this many standard errors.
const CHANCE: f64 = 3.0;
/// A wave is broken off at this multiple of the expected instructions.
const WAVE_BUDGET: f64 = 1.5;

/// What a model stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Every wave, until this many groups have been mapped.
    Waves { until: u64 },
    /// A whole launch, whose waves may differ.
    Launch,
}

pub(super) struct Skipping {
    pub(super) model: Arc<Window>,
    pub(super) scope: Scope,
    /// All that has been skipped so far.
    work: Option<Work>,
    /// Without time, groups run one after another and miss at other rates, so waves are compared with each other.
    dram: Drift,
}

/// How far the latest values of a series are from the mean of those before them.
#[derive(Default)]
struct Drift {
    sum: f64,
    count: f64,
    excess: f64,
}

impl Drift {
    /// A lone outlier fades by this factor with each value, while a lasting change builds up.
    const FADING: f64 = 0.75;

    fn after(&mut self, value: f64) -> f64 {
        if self.count > 0.0 {
            self.excess = Drift::FADING * self.excess + value - self.sum / self.count;
        }
        (self.sum, self.count) = (self.sum + value, self.count + 1.0);
        self.excess.abs()
    }
}

/// What came of a wave.
#[derive(Default)]
pub(super) struct Wave {
    pub(super) groups: u64,
    instructions: f64,
    /// The squares of each group's instructions, summed.
    squares: f64,
    dram_blocks: u64,
    /// Whether it ended in a group that the chip is to finish, because that was too long or was waiting.
    pub(super) handed_over: bool,
}

impl Wave {
    /// The standard error of the length of its groups, as a fraction.
    fn noise(&self) -> f64 {
        let spread = self.squares / self.instructions.max(1.0).powi(2) - 1.0 / self.groups.max(1) as f64;
        spread.max(0.0).sqrt()
    }
}

impl Skipping {
    pub(super) fn new(model: Arc<Window>, scope: Scope) -> Skipping {
        Skipping { model, scope, work: None, dram: Drift::default() }
    }

    /// Only whole waves are skipped within a launch, so that its last, partial wave keeps its size.
    pub(super) fn has_wave(&self, Progress { mapped, groups, wave }: Progress) -> bool {
        match self.scope {
            Scope::Waves { until } => mapped + wave <= until,
            Scope::Launch => mapped < groups,
        }
    }

    /// Executes a wave. No group gets more than `patience` times the instructions of a mean one.
    pub(super) fn run(&self, hardware: &mut Hardware, patience: f64) -> Result<Wave, Fault> {
        let (progress, mean) = (hardware.chip.progress(), self.model.work.group_instructions());
        let budget = match self.scope {
            Scope::Waves { .. } => WAVE_BUDGET * mean * progress.wave as f64,
            Scope::Launch => {
                (1.0 + SAME_WORK) * mean * progress.groups as f64
                    - self.work.map_or(0.0, |work| work.instructions())
            }
        };
        let mut wave = Wave::default();
        while wave.groups < progress.wave.min(progress.groups - progress.mapped) && !wave.handed_over {
            let allowed = (patience * mean).min(budget - wave.instructions).ceil() as u64;
            let group = hardware.chip.skip_group(allowed, hardware.memory, hardware.data)?;
            wave.instructions += group.instructions as f64;
            wave.squares += (group.instructions as f64).powi(2);
            wave.dram_blocks += group.dram_blocks;
            (wave.groups, wave.handed_over) = (wave.groups + u64::from(group.ended), !group.ended);
        }
        Ok(wave)
    }

    /// Whether the model holds for a wave that did `work`. A block keeps the DRAM for `block_cycles`.
    pub(super) fn holds(&mut self, wave: &Wave, work: Work, progress: Progress, block_cycles: f64) -> bool {
        self.work.iter_mut().for_each(|sum| sum.add(&work));
        let (all, model) = (*self.work.get_or_insert(work), &self.model.work);
        if wave.handed_over {
            return false;
        } else if self.scope == Scope::Launch {
            let expected = model.requests / model.groups * progress.groups as f64;
            return match self.has_wave(progress) {
                true => all.requests <= (1.0 + SAME_WORK) * expected,
                false => history::is_same_work(&all, model),
            };
        }
        let (chance, dram_cycles) = (CHANCE * wave.noise(), wave.dram_blocks as f64 * block_cycles);
        let dram_gap = self.dram.after(dram_cycles) - BURST_CYCLES;
        work.length_gap(model) <= SAME_LENGTH + chance
            && work.mix_gap(model) <= SAME_MIX + chance
            && dram_gap <= (SAME_DRAM + chance) * self.model.cycles_of(wave.instructions).max(dram_cycles)
    }
}
