//! Reads a tree into `Config` structs through serde, so that every error carries its key and its place.

use std::fmt::Display;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Unexpected, Visitor};

use super::tree::{NONE, Node, Value, join, same_word};
use crate::Error;
use crate::error::nearest;

/// A serde deserializer for one node.
struct Reader<'a> {
    root: &'a Node,
    node: &'a Node,
    path: String,
    /// Keys of this table that the caller reads itself.
    other_keys: &'static [&'static str],
}

/// An error on its way out. The innermost node that it passes gives it a place.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Unplaced(String),
    #[error("{0}")]
    Placed(Error),
}

impl Node {
    /// Reads the value at `path`.
    pub(crate) fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.read_beside(path, &[])
    }

    /// Reads the table at `path`, but for `other_keys`, which the caller reads itself.
    pub(crate) fn read_beside<T: DeserializeOwned>(
        &self,
        path: &str,
        other_keys: &'static [&'static str],
    ) -> Result<T, Error> {
        let node =
            self.find(path).ok_or_else(|| Error::at_key(&self.origin, path, "this table is missing"))?;
        let reader = Reader { root: self, node, path: path.into(), other_keys };
        T::deserialize(&reader).map_err(|failure| reader.place(failure))
    }
}

impl<'a> Reader<'a> {
    fn child(&self, key: &str, node: &'a Node) -> Reader<'a> {
        Reader { root: self.root, node, path: join(&self.path, key), other_keys: &[] }
    }

    fn place(&self, failure: Failure) -> Error {
        match failure {
            Failure::Unplaced(cause) => Error::at_key(&self.node.origin, &self.path, cause),
            Failure::Placed(error) => error,
        }
    }

    fn give<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Failure> {
        seed.deserialize(self).map_err(|failure| Failure::Placed(self.place(failure)))
    }

    fn mismatch(&self, expected: &str) -> Failure {
        let found = match &self.node.value {
            Value::Text(text) => format!("{text:?}"),
            Value::Integer(integer) => integer.to_string(),
            Value::Float(float) => float.to_string(),
            Value::Boolean(truth) => truth.to_string(),
            Value::Array(_) => "a list".into(),
            Value::Table(_) => "a table".into(),
            Value::Dropped => format!("{NONE:?}"),
        };
        Failure::Unplaced(format!("expected {expected}, not {found}"))
    }

    /// This table's entries, each under the name of its field.
    fn fields(&self, fields: &'static [&'static str]) -> Result<Vec<(&'a str, Reader<'a>)>, Failure> {
        if self.node.is_none() {
            return Err(Failure::Unplaced("this table is required, so it cannot be left out".into()));
        }
        let Value::Table(entries) = &self.node.value else {
            let hint = match self.node.value {
                Value::Boolean(false) => format!("; an optional table is left out with \"{NONE}\""),
                _ => String::new(),
            };
            let mismatch = self.mismatch(&format!("a table (with {})", fields.join(", ")));
            return Err(Failure::Unplaced(format!("{mismatch}{hint}")));
        };
        let own =
            entries.iter().filter(|(key, _)| !self.other_keys.iter().any(|other| same_word(other, key)));
        own.map(|(key, node)| match fields.iter().find(|field| same_word(field, key)) {
            Some(&field) => Ok((field, self.child(field, node))),
            None => Err(self.unknown_key(key, node, fields)),
        })
        .collect()
    }

    fn unknown_key(&self, key: &str, node: &Node, fields: &[&str]) -> Failure {
        let valid = || fields.iter().chain(self.other_keys).copied();
        let near = self.misplaced(key).or_else(|| Some(join(&self.path, nearest(key, valid())?)));
        let advice = near.map_or(String::new(), |near| format!("; the nearest valid key is {near}"));
        Failure::Placed(Error::at_key(&node.origin, &join(&self.path, key), format!("unknown key{advice}")))
    }

    /// Where a key belongs that lacks its table's header, such as `l2` for `mem.l2`.
    fn misplaced(&self, key: &str) -> Option<String> {
        let mut places = Vec::new();
        self.root.walk("", &mut |path, node| {
            if node.origin.is_preset() && path.rsplit('.').next().is_some_and(|last| same_word(last, key)) {
                places.push(path.to_string());
            }
        });
        if places.len() == 1 { places.pop() } else { None }
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty => $visit:ident,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
            let integer = match self.node.value {
                Value::Integer(integer) => integer,
                Value::Float(float) if float.fract() == 0.0 => float as i128,
                Value::Text(ref text) if let Ok(integer) = text.trim().parse() => integer,
                _ => return Err(self.mismatch("a whole number")),
            };
            match <$type>::try_from(integer) {
                Ok(integer) => visitor.$visit(integer),
                Err(_) if integer < 0 => Err(self.mismatch(&format!("at least {}", <$type>::MIN))),
                Err(_) => Err(Failure::Unplaced(format!("{integer} is far too large"))),
            }
        }
    )+};
}

impl<'de> de::Deserializer<'de> for &Reader<'_> {
    type Error = Failure;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match &self.node.value {
            Value::Text(text) => visitor.visit_str(text),
            Value::Dropped => visitor.visit_str(NONE),
            Value::Integer(..0) => self.deserialize_i64(visitor),
            Value::Integer(_) => self.deserialize_u64(visitor),
            Value::Float(float) => visitor.visit_f64(*float),
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Array(items) => visitor.visit_seq(Items { array: self, items: items.iter().enumerate() }),
            Value::Table(entries) => {
                let entries = entries.iter().map(|(key, node)| (key.as_str(), self.child(key, node)));
                visitor.visit_map(Entries::new(entries.collect()))
            }
        }
    }

    integers! {
        deserialize_u8: u8 => visit_u8,
        deserialize_u16: u16 => visit_u16,
        deserialize_u32: u32 => visit_u32,
        deserialize_u64: u64 => visit_u64,
        deserialize_i32: i32 => visit_i32,
        deserialize_i64: i64 => visit_i64,
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.node.value {
            Value::Integer(_) | Value::Float(_) => self.deserialize_any(visitor),
            Value::Text(ref text) if let Ok(float @ f64::MIN..=f64::MAX) = text.trim().parse() => {
                visitor.visit_f64(float)
            }
            _ => Err(self.mismatch("a number")),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match &self.node.value {
            Value::Boolean(truth) => visitor.visit_bool(*truth),
            Value::Text(text) if let Ok(truth) = text.to_lowercase().parse() => visitor.visit_bool(truth),
            _ => Err(self.mismatch("true or false")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match &self.node.value {
            Value::Text(text) => visitor.visit_str(text),
            Value::Integer(integer) => visitor.visit_string(integer.to_string()),
            _ => Err(self.mismatch("text in quotes")),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        if self.node.is_none() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Failure> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        match self.node.value {
            Value::Array(_) => self.deserialize_any(visitor),
            _ => Err(self.mismatch("a list in [brackets]")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Failure> {
        match &self.node.value {
            Value::Array(items) if items.len() == length => self.deserialize_any(visitor),
            _ => Err(Failure::Unplaced(format!("expected a list of {length} values"))),
        }
    }

    /// A table of names that the user chose. An inherited table in it is dropped like an optional one.
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Failure> {
        let Value::Table(entries) = &self.node.value else { return Err(self.mismatch("a table")) };
        let kept = entries.iter().filter(|(_, node)| !matches!(node.value, Value::Dropped));
        visitor
            .visit_map(Entries::new(kept.map(|(key, node)| (key.as_str(), self.child(key, node))).collect()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        visitor.visit_map(Entries::new(self.fields(fields)?))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Failure> {
        let Value::Text(text) = &self.node.value else {
            return Err(self.mismatch(&format!("one of {}", variants.join(", "))));
        };
        match variants.iter().find(|variant| same_word(variant, text)) {
            Some(variant) => visitor.visit_enum(variant.into_deserializer()),
            None => Err(de::Error::unknown_variant(text, variants)),
        }
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i128 u128 f32 char str bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}

struct Items<'a> {
    array: &'a Reader<'a>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Node>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Failure;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        self.items
            .next()
            .map(|(index, node)| self.array.child(&index.to_string(), node).give(seed))
            .transpose()
    }
}

struct Entries<'a> {
    entries: std::vec::IntoIter<(&'a str, Reader<'a>)>,
    value: Option<Reader<'a>>,
}

impl<'a> Entries<'a> {
    fn new(entries: Vec<(&'a str, Reader<'a>)>) -> Entries<'a> {
        Entries { entries: entries.into_iter(), value: None }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Failure;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Failure> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        let key = seed
            .deserialize(key.into_deserializer())
            .map_err(|failure| Failure::Placed(value.place(failure)));
        self.value = Some(value);
        key.map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Failure> {
        self.value.take().expect("serde asks for the key first").give(seed)
    }
}

impl de::Error for Failure {
    fn custom<T: Display>(cause: T) -> Failure {
        Failure::Unplaced(cause.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn de::Expected) -> Failure {
        match found {
            Unexpected::Map => Failure::custom(format!("expected {expected}, not a table")),
            Unexpected::Seq => Failure::custom(format!("expected {expected}, not a list")),
            _ => Failure::custom(format!("expected {expected}, not the {found}")),
        }
    }

    fn invalid_value(found: Unexpected, expected: &dyn de::Expected) -> Failure {
        Failure::invalid_type(found, expected)
    }

    fn unknown_variant(variant: &str, variants: &'static [&'static str]) -> Failure {
        let near = nearest(variant, variants.iter().copied()).unwrap_or_default();
        Failure::custom(format!("{variant:?} is not one of {}; the nearest is {near}", variants.join(", ")))
    }

    fn missing_field(field: &'static str) -> Failure {
        Failure::custom(format!("the key {field} is missing"))
    }
}
