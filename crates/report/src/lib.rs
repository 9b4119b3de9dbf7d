//! The summary, the page and the figures of a run, made from its results folder alone.
//!
//! `data` reads the folder. `figures` turns that into the input of a `chart`, which draws on a `scene`.
//! A scene becomes a file, or a part of the `page`. `summary` and `diff` are for terminals.
//! A `study` is the runs of a sweep, with figures and a page of its own.

mod chart;
mod data;
mod diff;
mod figures;
mod markup;
mod page;
mod sampling;
mod scene;
mod slots;
mod study;
mod style;
mod summary;
mod text;

pub use diff::diff;
pub use figures::{FIGURES, Figure, PlotError, PlotOptions, plot_occupancy};
pub use page::page;
pub use scene::Format;
pub use study::{Study, Trial};
pub use style::Style;
pub use summary::summary;
pub use text::{printable, rounded};
