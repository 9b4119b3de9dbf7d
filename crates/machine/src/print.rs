//! Writes a machine as TOML. Each key's meaning comes from its doc comment, and its source from the tree.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::Machine;
use crate::document::{NONE, Node};
use crate::error::{Origin, printable};
use crate::kinds::{ID, KINDS};
use crate::layers::EXTENDS;
use crate::presets::{self, Preset, presets};

const LINE_WIDTH: usize = 110;
/// TOML cannot break a row, and a long one still reads better than a table for each.
const LONGEST_ROW: usize = 3 * LINE_WIDTH;

pub(crate) fn machine(machine: &Machine) -> String {
    let mut printer = Printer { text: String::new(), tree: &machine.tree, unset_notes: BTreeSet::new() };
    printer.comment("A complete machine for `ergscope run --machine`. Above each key is its meaning, and beside it its source.");
    printer.line(&format!("{EXTENDS} = \"{NONE}\""));
    printer.line(&format!("name = {}", inline(&machine.name.as_str().into())));
    printer.preambles("cpu", |preset| preset.cpu);
    printer.section(&["cpu"], &machine.cpu);
    printer.section(&["cpu", ID], &machine.id);
    for (name, kind) in &machine.kinds {
        let mut table = Map::from_iter([(EXTENDS.into(), NONE.into())]);
        table.extend(table_of(kind));
        // The keys mean what they mean in [cpu].
        printer.table(&["cpu", KINDS, name], &table, &Json::Null);
    }
    printer.preambles("mem", |preset| preset.mem);
    printer.section(&["mem"], &machine.mem);
    if let (Some(gpu), Some(power)) = (&machine.gpu, &machine.gpu_power) {
        printer.preambles("gpu", |preset| preset.gpu);
        printer.section(&["gpu"], gpu);
        printer.preamble(presets::GPU_POWER);
        printer.section(&["gpu", "power"], power);
    }
    printer.section(&["os"], &machine.os);
    printer.preamble(presets::POWER);
    printer.section(&["power"], &machine.power);
    printer.section(&["thermal"], &machine.thermal);
    printer.text
}

fn table_of(config: &impl Serialize) -> Map<String, Json> {
    match serde_json::to_value(config) {
        Ok(Json::Object(table)) => table,
        _ => unreachable!("a Config is a struct"),
    }
}

struct Printer<'a> {
    text: String,
    tree: &'a Node,
    /// A key that is not set is explained only the first time.
    unset_notes: BTreeSet<String>,
}

impl Printer<'_> {
    /// The opening comment of each preset file that a section draws on. It explains the sources.
    fn preambles(&mut self, section: &str, file_of: fn(&Preset) -> &'static str) {
        let mut used = BTreeSet::new();
        let Some(section) = self.tree.child(section) else { return };
        section.walk("", &mut |_, node| {
            if let Origin::Preset { name, .. } = node.origin {
                used.insert(name);
            }
        });
        for preset in presets().iter().filter(|preset| used.contains(preset.name)) {
            self.line(&format!("\n# From the preset {}:", preset.name));
            file_of(preset).lines().take_while(|line| line.starts_with('#')).for_each(|line| self.line(line));
        }
    }

    fn preamble(&mut self, file: &str) {
        self.line("");
        file.lines().take_while(|line| line.starts_with('#')).for_each(|line| self.line(line));
    }

    fn section<C: Serialize + JsonSchema>(&mut self, path: &[&str], config: &C) {
        let generator =
            SchemaSettings::default().with(|settings| settings.inline_subschemas = true).into_generator();
        self.table(path, &table_of(config), generator.into_root_schema_for::<C>().as_value());
    }

    fn table(&mut self, path: &[&str], table: &Map<String, Json>, schema: &Json) {
        self.line("");
        self.comment(&meaning(schema));
        self.sourced(
            &format!("[{}]", path.iter().map(|key| quoted_key(key)).collect::<Vec<_>>().join(".")),
            path,
        );
        // Many small tables of one shape read best as rows.
        let row_schema = part(schema, "additionalProperties");
        let as_rows = (row_schema.is_object() || schema.is_null()) && table.values().all(is_row);
        if as_rows {
            for (key, property) in properties(row_schema) {
                self.comment(&format!("{key}: {}", meaning(property)));
            }
        }
        let (lines, tables): (Vec<_>, Vec<_>) =
            table.iter().partition(|(_, value)| as_rows || !value.is_object());
        for (key, value) in lines {
            if !as_rows {
                self.comment(&meaning(schema_of(schema, key)));
            }
            self.sourced(&format!("{} = {}", quoted_key(key), value_text(value)), &[path, &[key]].concat());
        }
        for (key, property) in properties(schema).filter(|(key, _)| !table.contains_key(*key)) {
            let note = format!("{key} (not set): {}", meaning(property));
            if self.unset_notes.insert(note.clone()) {
                self.comment(&note);
            }
        }
        for (key, value) in tables {
            let inner = value.as_object().expect("it was sorted among the tables");
            self.table(&[path, &[key]].concat(), inner, schema_of(schema, key));
        }
    }

    /// Writes a line with its source beside it, or above it if they do not fit.
    fn sourced(&mut self, line: &str, path: &[&str]) {
        let node = path.iter().try_fold(self.tree, |node, key| node.child(key));
        let is_header = line.starts_with('[');
        let change = node.filter(|_| !is_header).and_then(|node| node.last_change(""));
        let source = match (change, node.map(|node| &node.origin)) {
            (Some((_, origin)), _) => format!("from {origin}"),
            (None, Some(Origin::Preset { source, .. })) => source.clone(),
            (None, None) if !is_header => "the default".into(),
            (None, _) => String::new(),
        };
        let beside = format!("{line}  # {}", printable(&source));
        if source.is_empty() {
            self.line(line);
        } else if beside.len() <= LINE_WIDTH {
            self.line(&beside);
        } else {
            self.comment(&format!("Source: {source}"));
            self.line(line);
        }
    }

    fn comment(&mut self, text: &str) {
        let mut line = String::new();
        for word in text.split_whitespace() {
            if !line.is_empty() && line.len() + word.len() + 2 > LINE_WIDTH {
                self.line(&format!("#{}", std::mem::take(&mut line)));
            }
            line = format!("{line} {}", printable(word));
        }
        if !line.is_empty() {
            self.line(&format!("#{line}"));
        }
    }

    fn line(&mut self, line: &str) {
        self.text.push_str(line);
        self.text.push('\n');
    }
}

/// A keyword of a schema. That of an optional setting may stand in its first alternative.
fn part<'a>(schema: &'a Json, keyword: &str) -> &'a Json {
    schema.get(keyword).unwrap_or(&schema["anyOf"][0][keyword])
}

fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    part(schema, "properties").as_object().into_iter().flatten()
}

fn is_row(value: &Json) -> bool {
    value.as_object().is_some_and(|row| !row.values().any(Json::is_object))
        && inline(value).len() < LONGEST_ROW
}

fn schema_of<'a>(table: &'a Json, key: &str) -> &'a Json {
    part(table, "properties").get(key).unwrap_or(part(table, "additionalProperties"))
}

/// A setting's doc comment, and its choices if it is an enum.
fn meaning(schema: &Json) -> String {
    let list = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let mut choices = list(part(schema, "enum"));
    for choice in list(part(schema, "oneOf")) {
        choices.push(choice["const"].clone());
        choices.extend(list(&choice["enum"]));
    }
    let choices: Vec<&str> = choices.iter().filter_map(Json::as_str).collect();
    let description = part(schema, "description").as_str().unwrap_or_default();
    if choices.iter().all(|choice| description.contains(choice)) {
        description.into()
    } else {
        format!("{description} One of: {}.", choices.join(", "))
    }
}

/// A value on one line, or a long list with an element to a line.
fn value_text(value: &Json) -> String {
    match (inline(value), value) {
        (text, Json::Array(items)) if text.len() > LINE_WIDTH * 2 / 3 => {
            format!("[\n{}]", items.iter().map(|item| format!("    {},\n", inline(item))).collect::<String>())
        }
        (text, _) => text,
    }
}

fn inline(value: &Json) -> String {
    match value {
        Json::Null => format!("\"{NONE}\""),
        // JSON's escapes are TOML's too, but JSON leaves DEL as it is.
        Json::Bool(_) | Json::Number(_) | Json::String(_) => value.to_string().replace('\x7f', "\\u007f"),
        Json::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Json::Object(table) => {
            let entries = table.iter().map(|(key, value)| format!("{} = {}", quoted_key(key), inline(value)));
            format!("{{ {} }}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

fn quoted_key(key: &str) -> String {
    let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare { key.into() } else { inline(&key.into()) }
}
