//! Errors, and where a value was written.

use std::fmt::{self, Display};
use std::sync::Arc;

/// A file or setting that cannot be used. Its text names the place, the key and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    pub(crate) fn at(place: impl Display, cause: impl Display) -> Error {
        Error(printable(&format!("{place}: {cause}")))
    }

    pub(crate) fn at_key(origin: &Origin, key: &str, cause: impl Display) -> Error {
        if key.is_empty() { Error::at(origin, cause) } else { Error::at(origin, format!("{key}: {cause}")) }
    }
}

/// Where a value was written.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    /// In a preset, with the comment that gives its source.
    Preset {
        name: &'static str,
        source: String,
    },
    File {
        path: Arc<str>,
        line: usize,
    },
    /// In this argument of `--set`.
    Set(Arc<str>),
    /// By a program, from this source.
    Made(Arc<str>),
}

impl Origin {
    pub(crate) fn is_preset(&self) -> bool {
        matches!(self, Origin::Preset { .. })
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Origin::Preset { name, .. } => write!(f, "preset {name}"),
            Origin::File { path, line } => write!(f, "{path}:{line}"),
            Origin::Set(argument) => write!(f, "--set {argument}"),
            Origin::Made(source) => f.write_str(source),
        }
    }
}

/// Escapes control characters, so that quoted text stays on its line.
pub(crate) fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().collect() } else { c.to_string() }).collect()
}

/// The choice that takes the fewest edits to reach from `word`.
pub(crate) fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let likeness = |choice: &str| {
        let abbreviates = choice.starts_with(&word) || word.starts_with(choice);
        strsim::normalized_damerau_levenshtein(&word, choice) + if abbreviates { 0.4 } else { 0.0 }
    };
    choices.into_iter().min_by(|a, b| likeness(b).total_cmp(&likeness(a)))
}
