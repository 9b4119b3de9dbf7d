//! The files of a profile. docs/profiling.md describes them.

mod charm;
mod functions;
mod markers;
mod table;

use crate::books::Books;
use crate::symbols::{Samples, Symbols};
use crate::{Counter, Options};

/// A file for the results folder.
#[derive(Debug)]
pub struct File {
    /// Its path within the folder.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// What profiling a run gave.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// The files that apply to the run.
    pub files: Vec<File>,
    /// What the user should know of them.
    pub warnings: Vec<String>,
}

impl Profile {
    pub(crate) fn new(
        options: &Options,
        counters: Vec<Counter>,
        books: &Books,
        symbols: &Symbols,
        samples: &Samples,
        warning: Option<String>,
    ) -> Profile {
        let mut profile = Profile {
            files: Vec::new(),
            warnings: warning.into_iter().chain(warnings(options, books)).collect(),
        };
        if options.functions {
            let names = symbols.names();
            profile.add("functions.csv", functions::table(&books.calls, &names, &counters));
            profile.add("stacks.folded", functions::folded_stacks(&books.calls.tree, &names));
            let lines = symbols.hot_lines(samples);
            if !lines.is_empty() {
                profile.add("lines.csv", functions::lines(&lines, &names));
            }
        }
        if counters.contains(&Counter::Seconds) {
            profile.add("timeline.json", books.timeline.to_json());
        }
        if books.entries.any() || !books.phases.named.is_empty() {
            profile.add("phases.csv", markers::phases(&books.phases, &counters));
        }
        if books.entries.any() {
            profile.add("entries.csv", markers::entries(books, &counters));
        }
        if let Some(chip) = &books.entries.multiplexer {
            profile.add("multiplexing.csv", markers::multiplexing(&books.entries, &chip.settings.events));
        }
        if let Some(settings) = &options.charm {
            let events = options.multiplexing.as_ref().map_or(&counters, |multiplexing| &multiplexing.events);
            charm::add_files(&mut profile, settings, books, events);
        }
        profile
    }

    /// Adds a file.
    pub fn add(&mut self, name: &str, content: impl Into<Vec<u8>>) {
        self.files.push(File { name: name.into(), bytes: content.into() });
    }
}

fn warnings(options: &Options, books: &Books) -> impl Iterator<Item = String> {
    let nested = books.first_nested.map(|entry| {
        let name = &books.entries.names.all[entry as usize];
        format!("entry points do not nest: {name:?} began within another, and counts as part of that")
    });
    let unmarked = (options.charm.is_some() || options.multiplexing.is_some()) && !books.entries.any();
    let unmarked =
        unmarked.then(|| "the guest marked no entry point, so there is only an overview".to_owned());
    let untraced = (options.trace_off && books.phases.whole.cpus.is_empty())
        .then(|| "tracing was never turned on".to_owned());
    let others = [nested, unmarked, untraced, books.phases.names.overflow("phases")];
    others.into_iter().flatten().chain(books.entries.warnings())
}
