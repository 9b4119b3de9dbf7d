//! Multi2Sim's command line and files, translated to and from Ergscope's one machine.
//!
//! `flags` and `ini` read the words, and `files` knows what each kind of file describes. `translate` turns that
//! into the models' settings, which `setup` joins into a machine. `run` simulates it, or `alone` one component, and
//! `reports` turns the statistics back into INI. `command` takes a command line through all of that.

mod alone;
mod command;
mod counts;
mod error;
mod files;
mod flags;
mod ini;
mod output;
mod reports;
mod run;
mod setup;
mod translate;

pub use command::{Host, Plot, execute};
pub use error::Error;
