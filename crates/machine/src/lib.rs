//! Machine files: their schema, presets and validation.
//!
//! A machine is a stack of layers: a preset, the files that extend it, then each `--set`. `layers` merges
//! them into one tree in which every value remembers its place, `machine` reads and checks that tree, and
//! `print` writes the result as one complete file.

mod document;
mod energy;
mod error;
mod gpus;
mod id;
mod kinds;
mod layers;
mod machine;
mod os;
mod parts;
mod presets;
mod print;
mod schema;
mod text_file;

pub use document::Document;
pub use energy::read_model;
pub use error::Error;
pub use id::ProcessorId;
pub use machine::Machine;
pub use os::OsConfig;
pub use presets::{DEFAULT_PRESET, Preset, presets};
pub use schema::json_schema;
pub use text_file::read_with;
