//! The INI dialect. This file has its syntax, and `keys` gives values their types and defaults.

mod keys;
mod settings;

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::path::Path;

pub(crate) use keys::{Key, Values};
pub(crate) use settings::{Schema, Settings};

use crate::error::{Error, Place, Warnings, unknown};

const MAX_FILE_MIB: usize = 16;
const MAX_SECTIONS: usize = 50_000;
/// Simulated time spans this many cycles of any clock.
pub(crate) const MAX_CYCLE: u64 = 10_000_000_000;
const COMMENT: [char; 2] = [';', '#'];

/// A file's sections, in order.
#[derive(Debug)]
pub(crate) struct Ini {
    pub(crate) place: Place,
    pub(crate) sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    /// Its words, with one blank between them.
    pub(crate) name: String,
    pub(crate) place: Place,
    pub(crate) entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// Without blanks.
    pub(crate) key: String,
    /// All that follows the `=`.
    rest: String,
    pub(crate) place: Place,
}

impl Ini {
    pub(crate) fn open(path: &Path) -> Result<Ini, Error> {
        let text = ergscope_machine::read_with(path, |text| Ok::<_, Infallible>(text.to_string()));
        Ini::parse(&path.display().to_string(), &text.map_err(Error::new)?)
    }

    pub(crate) fn parse(file: &str, text: &str) -> Result<Ini, Error> {
        let mut ini = Ini { place: Place { file: file.into(), line: 0 }, sections: Vec::new() };
        if text.len() > MAX_FILE_MIB << 20 {
            return Err(Error::at(file, format!("the file is over the limit of {MAX_FILE_MIB} MiB")));
        }
        // The line of each section, and of each key of the last one.
        let (mut sections, mut keys) = (BTreeMap::new(), BTreeMap::new());
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')))
        {
            let place = Place { line: number, ..ini.place.clone() };
            // Files that were joined may have a byte-order mark on any line, and old ones end in Ctrl-Z.
            let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\x1a');
            if line.is_empty() || line.starts_with(COMMENT) {
                continue;
            }
            let (name, earlier) = if line.starts_with('[') {
                keys.clear();
                (ini.add_section(line, &place)?, &mut sections)
            } else {
                (ini.add_entry(line, &place)?, &mut keys)
            };
            if let Some(first) = earlier.insert(name.to_lowercase(), number) {
                return Err(Error::at(place, format!("{name} is repeated; it was given in line {first}")));
            }
        }
        Ok(ini)
    }

    fn add_section(&mut self, line: &str, place: &Place) -> Result<String, Error> {
        let (name, rest) =
            line[1..].split_once(']').ok_or_else(|| Error::at(place, "the section has no ]"))?;
        if !rest.is_empty() && !rest.trim_start().starts_with(COMMENT) {
            return Err(Error::at(place, "only a comment may follow a section's name"));
        }
        if self.sections.len() == MAX_SECTIONS {
            return Err(Error::at(place, format!("a file may have {MAX_SECTIONS} sections")));
        }
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        self.sections.push(Section { name: name.clone(), place: place.clone(), entries: Vec::new() });
        Ok(format!("[{name}]"))
    }

    fn add_entry(&mut self, line: &str, place: &Place) -> Result<String, Error> {
        let halves = line.split_once('=').filter(|(key, _)| !key.is_empty() && !key.contains(COMMENT));
        let (key, rest) = halves.ok_or_else(|| Error::at(place, "write KEY = VALUE, or [SECTION]"))?;
        let key: String = key.split_whitespace().collect();
        let section = self.sections.last_mut();
        let section = section.ok_or_else(|| Error::at(place, format!("{key} stands before any section")))?;
        section.entries.push(Entry { key: key.clone(), rest: rest.into(), place: place.clone() });
        Ok(key)
    }

    pub(crate) fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name.eq_ignore_ascii_case(name))
    }

    /// A section that may be left out.
    pub(crate) fn read(&self, name: &str, keys: &[Key], warnings: &mut Warnings) -> Result<Values, Error> {
        let absent = Section { name: name.into(), place: self.place.clone(), entries: Vec::new() };
        self.section(name).unwrap_or(&absent).read(keys, warnings)
    }
}

impl Section {
    /// The entries `STEM[0]`, `STEM[1]` and so on, up to the first that is missing.
    pub(crate) fn numbered(&self, stem: &str, warnings: &mut Warnings) -> Result<Vec<Entry>, Error> {
        let mut entries = BTreeMap::new();
        for entry in &self.entries {
            let number = entry.key.split_once('[').filter(|(name, _)| name.eq_ignore_ascii_case(stem));
            let number = number.and_then(|(_, rest)| rest.strip_suffix(']')?.parse::<usize>().ok());
            let refuse = || Error::at(&entry.place, unknown("key", &entry.key, [&*format!("{stem}[0]")]));
            entries.insert(number.ok_or_else(refuse)?, entry.clone());
        }
        let run: Vec<Entry> = (0..).map_while(|number| entries.remove(&number)).collect();
        if let Some(later) = entries.values().next() {
            let cause = format!("{stem}[{}] is missing, so this and all later ones are left out", run.len());
            warnings.at(&later.place, cause);
        }
        Ok(run)
    }
}

impl Entry {
    /// The value, up to any comment.
    pub(crate) fn value(&self) -> &str {
        self.rest.split(COMMENT).next().unwrap_or_default().trim()
    }

    /// A value in which `;` and `#` may be meant. They start a comment only between blanks and outside quotes.
    fn free_text(&self) -> &str {
        let mut quote = None;
        for (at, character) in self.rest.char_indices() {
            let stands_alone = || {
                self.rest[..at].ends_with(char::is_whitespace)
                    && self.rest[at + 1..].chars().next().is_none_or(char::is_whitespace)
            };
            match (character, quote) {
                ('"' | '\'', None) => quote = Some(character),
                (_, Some(open)) if character == open => quote = None,
                (';' | '#', None) if stands_alone() => return self.rest[..at].trim(),
                _ => {}
            }
        }
        self.rest.trim()
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at(&self.place, format!("{}: {cause}", self.key))
    }
}

/// Reads an integer: `0x` is hexadecimal, a leading 0 octal, `k m g` are powers of 1024 and `K M G` of 1000.
pub(crate) fn integer(text: &str) -> Result<u64, String> {
    const SUFFIXES: [(char, u64); 6] = [
        ('k', 1 << 10),
        ('m', 1 << 20),
        ('g', 1 << 30),
        ('K', 1_000),
        ('M', 1_000_000),
        ('G', 1_000_000_000),
    ];
    let unsigned = text.strip_prefix('+').unwrap_or(text);
    let suffixed = SUFFIXES.iter().find_map(|&(suffix, scale)| Some((unsigned.strip_suffix(suffix)?, scale)));
    let (digits, radix, scale) = match (unsigned.as_bytes(), suffixed) {
        ([b'0', b'x' | b'X', ..], _) => (&unsigned[2..], 16, 1),
        ([b'0', b'0'..=b'9', ..], _) => (unsigned, 8, 1),
        (_, Some((digits, scale))) => (digits.trim_end(), 10, scale),
        _ => (unsigned, 10, 1),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        let note = if radix == 8 { ": a leading 0 means octal" } else { "" };
        return Err(format!("{text:?} is not a whole number from 0 up{note}"));
    }
    let value = u64::from_str_radix(digits, radix).ok().and_then(|value| value.checked_mul(scale));
    value.ok_or_else(|| format!("{text} is too large"))
}

/// Reads a cycle of a script.
pub(crate) fn cycle(word: &str) -> Result<u64, String> {
    Some(integer(word)?).filter(|&cycle| cycle <= MAX_CYCLE).ok_or(format!("the last cycle is {MAX_CYCLE}"))
}

/// The place of `word` among `choices`, in any case.
pub(crate) fn choose(word: &str, choices: &[&str]) -> Result<usize, String> {
    let found = choices.iter().position(|choice| choice.eq_ignore_ascii_case(word));
    found.ok_or_else(|| format!("{word:?} is not one of {}", choices.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_have_bases_and_suffixes() {
        let good =
            [("12", 12), ("+7", 7), ("0", 0), ("010", 8), ("0x1F", 31), ("1k", 1024), ("2M", 2_000_000)];
        for (text, value) in good {
            assert_eq!(integer(text), Ok(value), "{text}");
        }
        for text in ["", "k", "08", "0x", "0x1k", "-1", "1.5", "1 2", "99999999999999g", "+-1", "é"] {
            assert!(integer(text).is_err(), "{text}");
        }
    }

    #[test]
    fn bad_syntax_is_refused_at_its_line() {
        for (text, words) in [
            ("[A]\n[ a ]", "f:2: [a] is repeated"),
            ("[A]\nx = 1\r\nX = 2", "f:3: X is repeated"),
            ("x = 1", "f:1: x stands before"),
            ("[A]\n\nx ; = 1", "f:3: write KEY = VALUE"),
            ("[A", "f:1: the section has no ]"),
        ] {
            let error = Ini::parse("f", text).unwrap_err().to_string();
            assert!(error.starts_with(words), "{error}");
        }
    }

    #[test]
    fn free_text_keeps_marks_that_are_meant() {
        let ini = Ini::parse("f", "[A]\nx = a;b #fff ' ; ' ; a comment").unwrap();
        let entry = &ini.sections[0].entries[0];
        assert_eq!((entry.value(), entry.free_text()), ("a", "a;b #fff ' ; '"));
    }
}
