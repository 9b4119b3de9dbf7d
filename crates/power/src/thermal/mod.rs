//! HotSpot's block model: a floorplan on a package becomes a network of resistors and capacitors.

mod die;
mod files;
mod floorplan;
mod network;
mod package;
mod solver;

pub use die::Die;
pub use files::{PackageFile, PowerTrace};
pub(crate) use floorplan::Tile;
pub use floorplan::{Block, Floorplan};
pub use package::{Layer, Package};

#[cfg(test)]
mod tests;
