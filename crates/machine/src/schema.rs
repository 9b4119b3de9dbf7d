//! The JSON Schema of machine files, for editors.
//!
//! The derived schemas describe a whole machine. A file holds only changes to one, so `loosen` makes every key
//! optional, and admits the other forms that `document` reads.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value as Json, json};

use crate::document::NONE;
use crate::energy::POWER;
use crate::kinds::{ID, KINDS};
use crate::layers::EXTENDS;
use crate::{OsConfig, ProcessorId, presets};

/// A JSON Schema (draft 7) that checks a machine file's keys, types and choices.
pub fn json_schema() -> String {
    let mut kind = of::<ergscope_cpu::Config>();
    kind["properties"][EXTENDS] =
        extends("The preset whose core this kind starts from. The default is [cpu].");
    let mut cpu = of::<ergscope_cpu::Config>();
    cpu["properties"][ID] = of::<ProcessorId>();
    cpu["properties"][KINDS] = json!({
        "description": "Further kinds of core, by name.",
        "type": ["object", "null"],
        "additionalProperties": kind,
    });
    let mut gpu = of::<Option<ergscope_gpu::Config>>();
    gpu["properties"][EXTENDS] = extends("The preset or file whose GPU this one starts from.");
    gpu["properties"][POWER] = of::<ergscope_power::ChipConfig>();
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An Ergscope machine",
        "type": "object",
        "properties": {
            EXTENDS: extends("The preset or file that this file changes, or \"none\" if it is complete."),
            "name": { "description": "What the summary calls the machine.", "type": "string" },
            "cpu": cpu,
            "mem": of::<ergscope_memory::Config>(),
            "gpu": gpu,
            "os": of::<OsConfig>(),
            POWER: of::<ergscope_power::Config>(),
            "thermal": of::<ergscope_power::ThermalConfig>(),
        },
    });
    loosen(&mut schema);
    format!("{schema:#}\n")
}

fn of<C: JsonSchema>() -> Json {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<C>();
    schema.remove("title");
    schema.to_value()
}

fn extends(description: &str) -> Json {
    let names = Vec::from_iter(presets().iter().map(|preset| preset.name).chain([NONE]));
    json!({ "description": description, "type": "string", "examples": names })
}

fn loosen(schema: &mut Json) {
    let Some(keywords) = schema.as_object_mut() else { return };
    // A key that is left out keeps its inherited value, whatever its default. Formats are Rust's types.
    for keyword in ["required", "default", "format"] {
        keywords.shift_remove(keyword);
    }
    if keywords.contains_key("properties") {
        keywords.entry("additionalProperties").or_insert(false.into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(properties)) => properties.values_mut().for_each(loosen),
            ("anyOf" | "oneOf" | "allOf" | "items", Json::Array(parts)) => parts.iter_mut().for_each(loosen),
            ("items", item) => loosen(item),
            // In a table of names that the user chose, an inherited table can be dropped.
            ("additionalProperties", entry) => {
                if entry["type"] == "object" {
                    entry["type"] = json!(["object", "null"]);
                }
                loosen(entry);
            }
            _ => {}
        }
    }
    admit_indices(schema);
    spell_none(schema);
}

/// A table whose keys are numbers changes those elements of a list.
fn admit_indices(schema: &mut Json) {
    let Some(item) = schema.get("items").cloned() else { return };
    schema["patternProperties"] = json!({ "^[0-9]+$": if item.is_object() { item } else { true.into() } });
    schema["additionalProperties"] = false.into();
    schema["type"] = Json::from_iter(types(schema).into_iter().chain(["object".into()]));
}

/// TOML has no null, so files write `"none"`.
fn spell_none(schema: &mut Json) {
    let mut types = types(schema);
    let Some(null) = types.iter().position(|name| name == "null") else { return };
    types.remove(null);
    if let Some(Json::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null() && choice != NONE);
        choices.push(NONE.into());
    }
    if !types.iter().any(|name| name == "string") {
        types.push("string".into());
        // A pattern binds only text, so errors inside a table still name their own key.
        schema["pattern"] = format!("^{NONE}$").into();
    }
    schema["type"] = types.into();
}

fn types(schema: &Json) -> Vec<Json> {
    match &schema["type"] {
        Json::Array(types) => types.clone(),
        one => vec![one.clone()],
    }
}
