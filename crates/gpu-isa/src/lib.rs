//! Loads, executes and disassembles GPU kernels. Nothing here knows of time.
//!
//! A [`Module`] puts a compiler's object into [`DeviceMemory`] and lists its [`Kernel`]s. A [`Launch`] gives a
//! kernel its grid and arguments, and a [`WorkGroup`] executes one group of that launch: either
//! [an instruction at a time](WorkGroup::step) under a timing model, or [flat out](WorkGroup::run). A kernel's
//! [`Listing`] lets a timing model execute some instructions before it issues them.
//!
//! Each instruction set is one private module that implements the traits in `family`.

mod access;
mod activity;
mod atomic;
mod evergreen;
mod family;
mod fault;
mod float;
mod host_cache;
mod image;
mod lanes;
mod launch;
mod listing;
mod memory;
mod module;
mod printed;
mod ptx;
mod sass;
mod southern_islands;
mod transfer;
mod work_group;

pub use access::{Access, AccessKind, Space};
pub use activity::{Counts, Dependences, Next, Operation, Rate, RegisterTraffic, Unit, Wait};
pub use fault::{Cause, Fault};
#[doc(hidden)]
pub use host_cache::prefetch;
pub use image::LoadError;
pub use launch::{Argument, Grid, Launch, LaunchError};
pub use listing::{Early, Listing};
pub use memory::{DeviceMemory, OutOfMemory};
pub use module::{Isa, Kernel, Module, Resources, Variable};
pub use printed::{Printed, Printout};
pub use sass::TraceError;
pub use southern_islands::{CatalystKernel, CatalystParameter, CatalystPassing, is_catalyst};
pub use work_group::{Executed, Status, Whereabouts, WorkGroup};
