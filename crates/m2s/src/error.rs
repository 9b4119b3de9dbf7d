//! Errors and warnings, and the places that they name.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::sync::Arc;

/// Why a run cannot start or go on. Its text names the flag, or the file and the line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn new(cause: impl Display) -> Error {
        Error(cause.to_string())
    }

    pub(crate) fn at(place: impl Display, cause: impl Display) -> Error {
        Error(format!("{place}: {cause}"))
    }
}

/// A line of a file. Line 0 is the file as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) file: Arc<str>,
    pub(crate) line: usize,
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

/// Warnings that have yet to be shown.
#[derive(Debug, Default)]
pub(crate) struct Warnings {
    pending: Vec<String>,
    /// Each file's topics so far.
    seen: BTreeSet<(Arc<str>, String)>,
}

impl Warnings {
    pub(crate) fn add(&mut self, warning: impl Display) {
        self.pending.push(warning.to_string());
    }

    /// A cause is given once for a file, at its first place.
    pub(crate) fn at(&mut self, place: &Place, cause: impl Display) {
        self.about(&cause.to_string(), place, cause);
    }

    /// So is a topic, however its cause is worded.
    pub(crate) fn about(&mut self, topic: &str, place: &Place, cause: impl Display) {
        if self.seen.insert((place.file.clone(), topic.into())) {
            self.add(format!("{place}: {cause}"));
        }
    }

    pub(crate) fn take(&mut self) -> Vec<String> {
        std::mem::take(&mut self.pending)
    }
}

/// Says that `word` is no `kind`, and which of `choices` takes the fewest edits to reach.
pub(crate) fn unknown<'a>(kind: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const COMPARED_CHARACTERS: usize = 80;
    let word: String = word.chars().take(COMPARED_CHARACTERS).collect();
    let likeness =
        |choice: &str| strsim::normalized_damerau_levenshtein(&word.to_lowercase(), &choice.to_lowercase());
    match choices.into_iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a))) {
        Some(nearest) => format!("unknown {kind} {word}; the nearest is {nearest}"),
        None => format!("unknown {kind} {word}"),
    }
}
