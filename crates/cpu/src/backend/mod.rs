//! The back end: one file for each stage, and one for each structure that the stages share.

mod binder;
mod bypass;
mod commit;
mod data_cache;
mod dispatch;
mod in_flight;
mod issue;
mod load_store;
mod rename;
mod resources;
mod squash;
mod store_queue;
mod store_sets;
mod units;
mod wheel;
mod window;

pub(crate) use binder::Binder;
pub use in_flight::{InFlight, Stage};
pub(crate) use load_store::LoadStoreUnit;
pub(crate) use rename::RenameTable;
pub(crate) use resources::{Capacity, Resources, Structure, Sums};
pub(crate) use squash::PendingSquash;
pub(crate) use units::{CLASSES, MAX_PORTS, Units};
pub(crate) use wheel::Wheel;
pub(crate) use window::{Entry, MAX_FEED, Marks, Window};
