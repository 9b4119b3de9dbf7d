//! Files whose sections have fixed names.

use std::fmt::{self, Display};
use std::ops::Index;
use std::path::Path;

use super::{Ini, Key, Values};
use crate::error::{Error, Warnings, unknown};

/// The sections that a kind of file has, with their keys.
pub(crate) struct Schema(pub(crate) Vec<(&'static str, Vec<Key>)>);

/// The values of every section of a [`Schema`], by its name.
#[derive(Clone, Debug)]
pub(crate) struct Settings(Vec<(&'static str, Values)>);

impl Schema {
    pub(crate) fn without(mut self, name: &str) -> Schema {
        self.0.retain(|section| section.0 != name);
        self
    }

    /// With no file, every key has its default.
    pub(crate) fn read(&self, path: Option<&Path>, warnings: &mut Warnings) -> Result<Settings, Error> {
        let ini = path.map_or_else(|| Ini::parse("the defaults", ""), Ini::open)?;
        let names = || self.0.iter().map(|section| section.0);
        for section in &ini.sections {
            if !names().any(|name| name.eq_ignore_ascii_case(&section.name)) {
                return Err(Error::at(&section.place, unknown("section", &section.name, names())));
            }
        }
        let sections = self.0.iter().map(|(name, keys)| Ok((*name, ini.read(name, keys, warnings)?)));
        sections.collect::<Result<_, _>>().map(Settings)
    }
}

/// A file with every default.
impl Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|(name, keys)| {
            writeln!(f, "[ {name} ]")?;
            keys.iter().try_for_each(|key| writeln!(f, "{key}"))?;
            writeln!(f)
        })
    }
}

impl Settings {
    pub(crate) fn sections(&self) -> impl Iterator<Item = &(&'static str, Values)> {
        self.0.iter()
    }
}

impl Index<&str> for Settings {
    type Output = Values;

    fn index(&self, name: &str) -> &Values {
        &self.sections().find(|section| section.0 == name).expect("the section is declared").1
    }
}
