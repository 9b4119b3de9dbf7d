//! Command-line choices that are spelt as in machine files.

use serde::de::DeserializeOwned;
use serde::de::value::{Error, StringDeserializer};

/// Reads the name of an enum's variant, in any case.
pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    T::deserialize(StringDeserializer::new(text.trim().to_ascii_lowercase().replace('_', "-")))
}
