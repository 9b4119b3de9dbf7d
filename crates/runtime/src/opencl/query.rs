//! The way in which every `clGet…Info` answers.

use super::Api;
use super::error::{Error, Result, require};
use crate::guest::{Argument, Arguments};

/// The last four arguments of a query.
#[derive(Clone, Copy)]
pub(super) struct Query {
    pub(super) name: u32,
    pub(super) room: u64,
    pub(super) value: u64,
    pub(super) size: u64,
}

impl Argument for Query {
    fn take(arguments: &mut Arguments) -> Query {
        Query {
            name: arguments.take(),
            room: arguments.take(),
            value: arguments.take(),
            size: arguments.take(),
        }
    }
}

/// A `cl_uint`, an enumeration or a `cl_bool`.
pub(super) fn uint(value: impl Into<u32>) -> Vec<u8> {
    value.into().to_le_bytes().into()
}

/// A `cl_ulong` or a bit field.
pub(super) fn ulong(value: impl Into<u64>) -> Vec<u8> {
    value.into().to_le_bytes().into()
}

pub(super) fn text(value: impl AsRef<[u8]>) -> Vec<u8> {
    [value.as_ref(), b"\0"].concat()
}

impl Api<'_> {
    /// A `size_t`, a handle or a pointer.
    pub(super) fn word(&self, value: impl Into<u64>) -> Vec<u8> {
        self.words(&[value.into()])
    }

    pub(super) fn words(&self, values: &[u64]) -> Vec<u8> {
        let size = self.guest.word_bytes() as usize;
        values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect()
    }

    pub(super) fn answer(&mut self, query: Query, value: Vec<u8>) -> Result {
        require(query.value == 0 || query.room >= value.len() as u64, Error::InvalidValue)?;
        self.guest.give(query.value, &value)?;
        Ok(self.guest.give(query.size, &self.word(value.len() as u64))?)
    }
}
