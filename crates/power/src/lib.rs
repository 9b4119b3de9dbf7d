//! Energy, temperature and their feedback on the clock. This crate reads only counters.
//!
//! `energy` prices each part of a machine and keeps its account, `thermal` spreads the heat, and `governor`
//! answers it. [`Power::step`] joins them and is the place to start reading. `fit` learns a model from measurements.

mod config;
mod energy;
mod error;
mod fit;
mod governor;
mod run;
mod thermal;

pub use config::{ChipConfig, Config, ThermalConfig};
pub use energy::{Cache, Hardware, Sizes};
pub use error::Error;
pub use fit::{Fit, FitOptions, Model, Table};
pub use governor::Order;
pub use run::{DieReport, Instant, Power};
pub use thermal::{Block, Die, Floorplan, Layer, Package, PackageFile, PowerTrace};
