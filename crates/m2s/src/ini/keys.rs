//! The keys that a section may have, and the values that it then has.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use super::{Entry, Section, choose, integer};
use crate::error::{Error, Place, Warnings, unknown};

const FLAGS: [&str; 6] = ["False", "True", "f", "t", "Off", "On"];

#[derive(Clone, Debug)]
enum Kind {
    Number(RangeInclusive<u64>),
    PowerOfTwo(RangeInclusive<u64>),
    /// A number that is cut to the most that the model has.
    Capacity(RangeInclusive<u64>),
    Choice(&'static [&'static str]),
    Flag,
    Text,
    FreeText,
}

/// What the model makes of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Use {
    Full,
    /// It always behaves as with the default.
    DefaultOnly,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Value {
    Absent,
    Number(u64),
    Text(String),
}

/// One key of a section.
#[derive(Clone, Debug)]
pub(crate) struct Key {
    name: String,
    /// Its names in other versions.
    aliases: Vec<String>,
    kind: Kind,
    default: Value,
    is_required: bool,
    usage: Use,
}

impl Key {
    fn new(name: &str, kind: Kind, default: Value) -> Key {
        Key { name: name.into(), aliases: Vec::new(), kind, default, is_required: false, usage: Use::Full }
    }

    pub(crate) fn number(name: &str, default: u64, limits: RangeInclusive<u64>) -> Key {
        Key::new(name, Kind::Number(limits), Value::Number(default))
    }

    pub(crate) fn power_of_two(name: &str, default: u64, limits: RangeInclusive<u64>) -> Key {
        Key::new(name, Kind::PowerOfTwo(limits), Value::Number(default))
    }

    /// A number for which users write huge values to mean "no limit".
    pub(crate) fn capacity(name: &str, default: u64, limits: RangeInclusive<u64>) -> Key {
        Key::new(name, Kind::Capacity(limits), Value::Number(default))
    }

    /// The first choice is the default.
    pub(crate) fn choice(name: &str, choices: &'static [&'static str]) -> Key {
        Key::new(name, Kind::Choice(choices), Value::Text(choices[0].into()))
    }

    pub(crate) fn flag(name: &str, default: bool) -> Key {
        Key::new(name, Kind::Flag, Value::Text(FLAGS[usize::from(default)].into()))
    }

    pub(crate) fn text(name: &str) -> Key {
        Key::new(name, Kind::Text, Value::Absent)
    }

    /// Text that may hold the marks of a comment, such as a program's arguments.
    pub(crate) fn free_text(name: &str) -> Key {
        Key::new(name, Kind::FreeText, Value::Absent)
    }

    /// A number that the model has no use for.
    pub(crate) fn unused(name: &str, default: u64) -> Key {
        Key::number(name, default, 0..=u32::MAX.into()).without_effect()
    }

    /// A number that the model always has at its default.
    pub(crate) fn fixed(name: &str, default: u64) -> Key {
        Key::unused(name, default).default_only()
    }

    pub(crate) fn without_effect(self) -> Key {
        Key { usage: Use::None, ..self }
    }

    pub(crate) fn default_only(self) -> Key {
        Key { usage: Use::DefaultOnly, ..self }
    }

    pub(crate) fn optional(self) -> Key {
        Key { default: Value::Absent, ..self }
    }

    pub(crate) fn required(self) -> Key {
        Key { is_required: true, ..self.optional() }
    }

    pub(crate) fn alias(mut self, name: &str) -> Key {
        self.aliases.push(name.into());
        self
    }

    fn is_named(&self, name: &str) -> bool {
        self.aliases.iter().chain([&self.name]).any(|own| own.eq_ignore_ascii_case(name))
    }

    fn parse(&self, entry: &Entry, warnings: &mut Warnings) -> Result<Value, String> {
        let text = if matches!(self.kind, Kind::FreeText) { entry.free_text() } else { entry.value() };
        let within = |value: u64, limits: &RangeInclusive<u64>| match limits.contains(&value) {
            true => Ok(Value::Number(value)),
            false => Err(format!("must be from {} to {}, not {value}", limits.start(), limits.end())),
        };
        match &self.kind {
            Kind::Number(limits) => within(integer(text)?, limits),
            Kind::PowerOfTwo(limits) => match integer(text)? {
                value if value.is_power_of_two() => within(value, limits),
                value => Err(format!("must be a power of two, not {value}")),
            },
            Kind::Capacity(limits) => {
                let (value, most) = (integer(text)?, *limits.end());
                if value > most {
                    warnings.at(&entry.place, format!("{} is cut to {most}, the model's limit", self.name));
                }
                within(value.min(most), limits)
            }
            Kind::Choice(choices) => Ok(Value::Text(choices[choose(text, choices)?].into())),
            Kind::Flag => Ok(Value::Text(FLAGS[choose(text, &FLAGS)? % 2].into())),
            Kind::Text | Kind::FreeText if text.is_empty() => Ok(Value::Absent),
            Kind::Text | Kind::FreeText => Ok(Value::Text(text.into())),
        }
    }

    /// Why a value has no effect, if it has none.
    fn why_unused(&self, value: &Value) -> Option<String> {
        match self.usage {
            Use::None => Some("the model has no use for it".into()),
            Use::DefaultOnly if *value != self.default => {
                Some(format!("the model behaves as with {}", self.default))
            }
            _ => None,
        }
    }
}

/// A line of a file that a user can start from.
impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let values = match &self.kind {
            _ if self.usage == Use::None => "no effect".into(),
            _ if self.usage == Use::DefaultOnly => "other values have no effect".into(),
            Kind::Number(limits) | Kind::Capacity(limits) => {
                format!("{} to {}", limits.start(), limits.end())
            }
            Kind::PowerOfTwo(limits) => format!("a power of two, {} to {}", limits.start(), limits.end()),
            Kind::Choice(choices) => choices.join(", "),
            Kind::Flag => "True, False".into(),
            Kind::Text | Kind::FreeText => "text".into(),
        };
        match (&self.default, self.is_required) {
            (Value::Absent, true) => write!(f, "; {} = (required: {values})", self.name),
            (Value::Absent, false) => write!(f, "; {} = ({values})", self.name),
            (default, _) if self.usage == Use::None => write!(f, "; {} = {default} ({values})", self.name),
            (default, _) => write!(f, "{} = {default} ; {values}", self.name),
        }
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Absent => Ok(()),
            Value::Number(number) => number.fmt(f),
            Value::Text(text) => text.fmt(f),
        }
    }
}

/// A section's checked values, with the defaults of those that it leaves out. Asking for a key that the
/// section cannot have is a mistake in the caller, and panics.
#[derive(Clone, Debug)]
pub(crate) struct Values {
    pub(crate) place: Place,
    /// Each key's name and value, and its line if it was given.
    values: Vec<(String, Value, Option<usize>)>,
}

impl Section {
    pub(crate) fn read(&self, keys: &[Key], warnings: &mut Warnings) -> Result<Values, Error> {
        let mut values: Vec<_> =
            keys.iter().map(|key| (key.name.clone(), key.default.clone(), None)).collect();
        for entry in &self.entries {
            let Some(index) = keys.iter().position(|key| key.is_named(&entry.key)) else {
                let cause = unknown("key", &entry.key, keys.iter().map(|key| key.name.as_str()));
                return Err(Error::at(&entry.place, format!("[{}]: {cause}", self.name)));
            };
            let (name, value, line) = &mut values[index];
            if let Some(first) = line.replace(entry.place.line) {
                return Err(entry.error(format!("this is {name}, which line {first} gives already")));
            }
            *value = keys[index].parse(entry, warnings).map_err(|cause| entry.error(cause))?;
            if let Some(why) = keys[index].why_unused(value) {
                warnings.about(name, &entry.place, format!("[{}]: {name} has no effect: {why}", self.name));
            }
        }
        match keys.iter().zip(&values).find(|(key, value)| key.is_required && value.1 == Value::Absent) {
            Some((key, _)) => Err(Error::at(&self.place, format!("[{}] needs {}", self.name, key.name))),
            None => Ok(Values { place: self.place.clone(), values }),
        }
    }
}

impl Values {
    fn find(&self, name: &str) -> &(String, Value, Option<usize>) {
        self.values.iter().find(|value| value.0 == name).unwrap_or_else(|| panic!("{name} is not declared"))
    }

    pub(crate) fn optional_number(&self, name: &str) -> Option<u64> {
        if let Value::Number(number) = self.find(name).1 { Some(number) } else { None }
    }

    pub(crate) fn number(&self, name: &str) -> u64 {
        self.optional_number(name).expect("the key is required or has a default")
    }

    /// A number whose limits fit 32 bits.
    pub(crate) fn count(&self, name: &str) -> u32 {
        self.number(name) as u32
    }

    /// Text, or a choice as it is declared.
    pub(crate) fn optional_text(&self, name: &str) -> Option<&str> {
        if let Value::Text(text) = &self.find(name).1 { Some(text) } else { None }
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.optional_text(name).unwrap_or_default()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.text(name) == FLAGS[1]
    }

    /// The key's line, or else the section's.
    pub(crate) fn place_of(&self, name: &str) -> Place {
        Place { line: self.find(name).2.unwrap_or(self.place.line), ..self.place.clone() }
    }

    pub(crate) fn error(&self, name: &str, cause: impl Display) -> Error {
        Error::at(self.place_of(name), format!("{name}: {cause}"))
    }

    /// Every key with its value, in the order of declaration.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&str, String)> {
        self.values.iter().map(|(name, value, _)| (name.as_str(), value.to_string()))
    }
}
