//! Predictors of a conditional branch's direction. Each predicts and then learns, in one call.

mod bimodal;
mod combined;
mod quick;
mod tage;
mod two_level;

use self::bimodal::Bimodal;
use self::combined::Combined;
pub(super) use self::quick::Quick;
pub(crate) use self::tage::MAX_TAGE_TABLES;
use self::tage::Tage;
use self::two_level::TwoLevel;
use super::history::PathHistory;
use crate::config::{BranchConfig, Predictor};

pub(super) enum Direction {
    Fixed(bool),
    Bimodal(Bimodal),
    TwoLevel(TwoLevel),
    Combined(Combined),
    Tage(Tage),
}

impl Direction {
    /// `None` for the perfect predictor, which needs no tables.
    pub(super) fn new(config: &BranchConfig) -> Option<Direction> {
        Some(match config.predictor {
            Predictor::Perfect => return None,
            Predictor::Taken => Direction::Fixed(true),
            Predictor::NotTaken => Direction::Fixed(false),
            Predictor::Bimodal => Direction::Bimodal(Bimodal::new(config.bimodal_entries)),
            Predictor::TwoLevel => Direction::TwoLevel(TwoLevel::new(config)),
            Predictor::Combined => Direction::Combined(Combined::new(config)),
            Predictor::Tage => Direction::Tage(Tage::new(config)),
        })
    }

    /// Whether the branch was predicted taken, before the predictor learnt `taken`.
    #[inline]
    pub(super) fn predict(&mut self, address: u64, history: &PathHistory, taken: bool) -> bool {
        match self {
            Direction::Fixed(taken) => *taken,
            Direction::Bimodal(bimodal) => bimodal.predict(address, taken),
            Direction::TwoLevel(two_level) => two_level.predict(address, taken),
            Direction::Combined(combined) => combined.predict(address, taken),
            Direction::Tage(tage) => tage.predict(address, history, taken),
        }
    }
}

/// A saturating counter of `BITS` bits, which starts weakly true.
#[derive(Clone, Copy, Default)]
struct Saturating<const BITS: u32>(i8);

impl<const BITS: u32> Saturating<BITS> {
    fn weak(value: bool) -> Self {
        Saturating(i8::from(value) - 1)
    }

    #[inline]
    fn value(self) -> bool {
        self.0 >= 0
    }

    #[inline]
    fn is_weak(self) -> bool {
        matches!(self.0, -1 | 0)
    }

    #[inline]
    fn train(&mut self, value: bool) {
        let limit = 1 << (BITS - 1);
        self.0 = (self.0 + 2 * i8::from(value) - 1).clamp(-limit, limit - 1);
    }
}
