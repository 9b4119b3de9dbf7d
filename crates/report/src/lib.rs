//! Summaries of a run, made from its results alone.

mod slots;
mod style;
mod summary;
mod text;

pub use style::Style;
pub use summary::summary;
pub use text::{printable, rounded};
