//! Learns a linear power model from counters and measured watts.

mod columns;
mod least_squares;
mod model;
mod table;

pub use model::{Fit, FitOptions, Model};
pub use table::Table;

#[cfg(test)]
mod tests;
