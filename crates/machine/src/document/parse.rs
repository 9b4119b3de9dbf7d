//! Turns files, presets and `--set` arguments into trees.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use super::tree::{Node, Value, canonical};
use crate::Error;
use crate::error::Origin;
use crate::text_file::read_text;

const MAX_FILE_MIB: u64 = 8;
const MAX_NESTING: usize = 16;
const MAX_TABLE_KEYS: usize = 4096;
/// How much of a bad line a message quotes.
const QUOTED_CHARACTERS: usize = 60;

pub(crate) fn parse_file(path: &Path) -> Result<Node, Error> {
    let text = read_text(path, MAX_FILE_MIB)?.replace("\r\n", "\n").replace('\r', "\n");
    let text = Text::new(text.trim_start_matches('\u{feff}'));
    let path: Arc<str> = path.display().to_string().into();
    text.parse(&|span| Origin::File { path: path.clone(), line: text.line_of(span.start) + 1 })
}

pub(crate) fn parse_preset(name: &'static str, text: &str) -> Result<Node, Error> {
    let text = Text::new(text);
    text.parse(&|span| Origin::Preset { name, source: text.comments_on(span) })
}

pub(crate) fn parse_made(source: &str, text: &str) -> Result<Node, Error> {
    let source: Arc<str> = source.into();
    Text::new(text).parse(&|_| Origin::Made(source.clone()))
}

/// Reads `PATH=VALUE` as nested tables. A value that is not TOML is a bare word.
pub(crate) fn parse_setting(argument: &str) -> Result<Node, Error> {
    let origin = Origin::Set(argument.into());
    let malformed = || Error::at(&origin, "write PATH=VALUE, such as mem.l2.size=1MiB");
    let (path, text) = argument.split_once('=').ok_or_else(malformed)?;
    let (keys, text): (Vec<&str>, _) = (path.split('.').map(str::trim).collect(), text.trim());
    if text.is_empty() || keys.contains(&"") || keys.len() > MAX_NESTING {
        return Err(malformed());
    }
    let value = match DeValue::parse(text) {
        Ok(value) => convert(value.get_ref(), origin.clone(), &|_| origin.clone(), keys.len())?,
        Err(error) if text.starts_with(['[', '{', '"', '\'']) => {
            return Err(Error::at(origin, error.message()));
        }
        Err(_) => Node { value: Value::Text(text.into()), origin: origin.clone() },
    };
    Ok(keys.iter().rfold(value, |inner, key| Node {
        value: Value::Table(vec![(key.to_string(), inner)]),
        origin: origin.clone(),
    }))
}

type OriginOf<'a> = &'a dyn Fn(Range<usize>) -> Origin;

/// TOML text, and where its lines start.
struct Text<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

impl<'a> Text<'a> {
    fn new(text: &'a str) -> Text<'a> {
        let later = text.match_indices('\n').map(|(end, _)| end + 1);
        Text { text, line_starts: std::iter::once(0).chain(later).collect() }
    }

    /// The line that holds a byte, counting from 0.
    fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }

    fn rest_of_line(&self, offset: usize) -> &'a str {
        self.text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or("").trim()
    }

    /// The comment lines just above a value, and the comment that follows it.
    fn comments_on(&self, span: Range<usize>) -> String {
        let above = self.line_starts[..self.line_of(span.start)].iter().rev();
        let mut comments: Vec<&str> =
            above.map_while(|&start| self.rest_of_line(start).strip_prefix('#')).collect();
        comments.reverse();
        let after = self.rest_of_line(span.end).trim_start_matches([']', ',', ' ']);
        comments.extend(after.strip_prefix('#'));
        comments.iter().map(|comment| comment.trim()).collect::<Vec<_>>().join(" ")
    }

    fn parse(&self, origin_of: OriginOf) -> Result<Node, Error> {
        let table = DeTable::parse(self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let line = self.rest_of_line(self.line_starts[self.line_of(span.start)]);
            let quoted: String = line.chars().take(QUOTED_CHARACTERS).collect();
            Error::at(origin_of(span), format!("{}, in `{quoted}`{}", error.message(), syntax_hint(line)))
        })?;
        convert(&DeValue::Table(table.into_inner()), origin_of(0..0), origin_of, 0)
    }
}

/// Advice for the habits that people bring from INI files, shells and word processors.
fn syntax_hint(line: &str) -> &'static str {
    let value = line.split_once('=').map_or("", |(_, value)| value.split('#').next().unwrap_or("").trim());
    let is_bare_word = value.contains(char::is_alphabetic)
        && value.chars().all(|c| c.is_alphanumeric() || " .-_".contains(c));
    if line.starts_with(';') || line.starts_with("//") {
        "; a comment starts with #"
    } else if line.contains('\u{a0}') {
        "; the line holds a no-break space"
    } else if value.contains(['“', '”', '‘', '’']) {
        "; use straight quotes"
    } else if value.contains(';') && !value.contains(['"', '\'']) {
        "; a line needs no semicolon, and a comment starts with #"
    } else if is_bare_word {
        "; words and sizes go in quotes, such as \"512KiB\", and true and false are in lower case"
    } else {
        ""
    }
}

fn convert(value: &DeValue, origin: Origin, origin_of: OriginOf, depth: usize) -> Result<Node, Error> {
    if depth > MAX_NESTING {
        return Err(Error::at(
            origin,
            format!("tables and lists nest deeper than the limit of {MAX_NESTING}"),
        ));
    }
    let value = match value {
        DeValue::String(text) => Value::Text(intact(text, &origin)?),
        DeValue::Datetime(date) => Value::Text(date.to_string()),
        DeValue::Boolean(truth) => Value::Boolean(*truth),
        DeValue::Integer(integer) => i128::from_str_radix(integer.as_str(), integer.radix())
            .map(Value::Integer)
            .map_err(|_| Error::at(&origin, "the number is too large"))?,
        DeValue::Float(float) => match float.as_str().parse() {
            Ok(float) if f64::is_finite(float) => Value::Float(float),
            _ => return Err(Error::at(&origin, format!("{float} is not a finite number"))),
        },
        DeValue::Array(items) => Value::Array(
            items
                .iter()
                .map(|item| convert(item.get_ref(), origin_of(item.span()), origin_of, depth + 1))
                .collect::<Result<_, _>>()?,
        ),
        DeValue::Table(table) if table.len() > MAX_TABLE_KEYS => {
            return Err(Error::at(
                origin,
                format!("the table has more keys than the limit of {MAX_TABLE_KEYS}"),
            ));
        }
        DeValue::Table(table) => convert_table(table, origin_of, depth)?,
    };
    Ok(Node { value, origin })
}

/// Only a comment may hold bytes that could not be decoded.
fn intact(text: &str, origin: &Origin) -> Result<String, Error> {
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::at(origin, "this text is not UTF-8; save the file as UTF-8"));
    }
    Ok(text.into())
}

fn convert_table(table: &DeTable, origin_of: OriginOf, depth: usize) -> Result<Value, Error> {
    let mut seen = BTreeSet::new();
    let mut entries = Vec::new();
    for (key, value) in table {
        let origin = origin_of(key.span().start..value.span().end.max(key.span().end));
        let key = intact(key.get_ref(), &origin)?;
        if !seen.insert(canonical(&key)) {
            return Err(Error::at(
                origin,
                format!("{key} is given twice; the case of a key does not matter"),
            ));
        }
        entries.push((key, convert(value.get_ref(), origin, origin_of, depth + 1)?));
    }
    Ok(Value::Table(entries))
}
