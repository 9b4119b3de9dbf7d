//! From the files' contents to the models' settings.

pub(crate) mod core;
pub(crate) mod gpu;
pub(crate) mod memory;
pub(crate) mod network;
