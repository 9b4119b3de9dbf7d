//! What every component's `Config` uses: sizes, and errors that name a setting.

use std::borrow::Cow;
use std::fmt::{self, Display};
use std::ops::RangeInclusive;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A setting that cannot be simulated as given.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct ConfigError {
    /// The setting's dotted path. An element of an array is its index: `links.3.from`.
    pub key: String,
    /// What is wrong with it.
    pub cause: String,
}

impl ConfigError {
    /// An error about `key`.
    pub fn new(key: impl Into<String>, cause: impl Into<String>) -> ConfigError {
        ConfigError { key: key.into(), cause: cause.into() }
    }

    /// The same error, seen from the table that holds `table`.
    pub fn within(self, table: &str) -> ConfigError {
        ConfigError { key: format!("{table}.{}", self.key), cause: self.cause }
    }

    /// Requires a setting to lie within limits.
    pub fn check_range<T: PartialOrd + Display>(
        key: &str,
        value: T,
        limits: RangeInclusive<T>,
    ) -> Result<(), ConfigError> {
        if limits.contains(&value) {
            return Ok(());
        }
        Err(ConfigError::new(
            key,
            format!("must be from {} to {}, not {value}", limits.start(), limits.end()),
        ))
    }

    /// Requires a setting to be a power of two within limits.
    pub fn check_power_of_two(key: &str, value: u64, limits: RangeInclusive<u64>) -> Result<(), ConfigError> {
        ConfigError::check_range(key, value, limits)?;
        if value.is_power_of_two() {
            return Ok(());
        }
        Err(ConfigError::new(key, format!("must be a power of two, not {value}")))
    }
}

/// A size, written as a number of bytes or as text such as `"512KiB"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

const PREFIXES: [char; 6] = ['K', 'M', 'G', 'T', 'P', 'E'];

impl FromStr for Bytes {
    type Err = String;

    /// `KB` and `K` mean `KiB`, as they do on data sheets.
    fn from_str(text: &str) -> Result<Bytes, String> {
        let bad = || format!("{text:?} is not a size: write a number of bytes, or a size such as \"512KiB\"");
        let upper = text.trim().replace('_', "").to_ascii_uppercase();
        let (number, unit) =
            upper.split_at(upper.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(upper.len()));
        let shift = match PREFIXES.iter().position(|&prefix| unit.starts_with(prefix)) {
            Some(index) if matches!(&unit[1..], "" | "B" | "IB") => 10 * (index + 1),
            None if matches!(unit, "" | "B") => 0,
            _ => return Err(bad()),
        };
        let number = number.trim();
        if let Ok(whole) = number.parse::<u64>() {
            return whole.checked_mul(1 << shift).map(Bytes).ok_or_else(|| format!("{text:?} is too large"));
        }
        let bytes = number.parse::<f64>().map_err(|_| bad())? * (1u64 << shift) as f64;
        let whole = (0.0..u64::MAX as f64).contains(&bytes) && bytes.fract() == 0.0;
        if whole { Ok(Bytes(bytes as u64)) } else { Err(bad()) }
    }
}

impl Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0.trailing_zeros() as usize / 10 {
            steps if steps == 0 || self.0 == 0 => write!(f, "{}B", self.0),
            steps => write!(f, "{}{}iB", self.0 >> (10 * steps), PREFIXES[steps - 1]),
        }
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 < 1024 { serializer.serialize_u64(self.0) } else { serializer.collect_str(self) }
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        deserializer.deserialize_any(BytesVisitor)
    }
}

struct BytesVisitor;

impl de::Visitor<'_> for BytesVisitor {
    type Value = Bytes;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number of bytes, or a size such as \"512KiB\"")
    }

    fn visit_u64<E: de::Error>(self, bytes: u64) -> Result<Bytes, E> {
        Ok(Bytes(bytes))
    }

    fn visit_i64<E: de::Error>(self, bytes: i64) -> Result<Bytes, E> {
        u64::try_from(bytes).map(Bytes).map_err(|_| E::invalid_value(de::Unexpected::Signed(bytes), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Bytes, E> {
        text.parse().map_err(E::custom)
    }
}

impl JsonSchema for Bytes {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["integer", "string"] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Random;

    #[test]
    fn sizes_read_as_people_write_them() {
        for text in ["1536KiB", "1.5MiB", " 1536 kb ", "1536k", "1_572_864", "1572864B"] {
            assert_eq!(text.parse(), Ok(Bytes(1536 << 10)), "{text}");
        }
        for text in ["", "KiB", "-1KiB", "0.3B", "12 parsecs", "99EiB", "1Kié"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_printed_size_reads_back() {
        let mut random = Random::new(2);
        for _ in 0..1000 {
            let size = Bytes(random.below(2000) << random.below(63));
            assert_eq!(size.to_string().parse(), Ok(size));
        }
    }
}
