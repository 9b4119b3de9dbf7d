//! Further kinds of core: the `[cpu.kinds.NAME]` tables.

use crate::document::{Node, Value};
use crate::layers::{self, EXTENDS};
use crate::{Error, presets};

pub(crate) const KINDS: &str = "kinds";
/// The table of `[cpu]` that holds for every kind, since the guest sees one processor.
pub(crate) const ID: &str = "id";
const MAX_NAME_LENGTH: usize = 32;

/// Completes each kind's table from the core that it extends, and returns the kinds' names.
pub(crate) fn complete(tree: &mut Node) -> Result<Vec<String>, Error> {
    let Some(table) = tree.find("cpu.kinds").filter(|table| !table.is_none()) else { return Ok(Vec::new()) };
    let Value::Table(kinds) = table.value.clone() else {
        return Err(Error::at_key(&table.origin, "cpu.kinds", "expected tables such as [cpu.kinds.small]"));
    };
    let mut names = Vec::new();
    for (name, own) in kinds.into_iter().filter(|(_, kind)| !kind.is_none()) {
        let whole = complete_one(tree, &name, own)?;
        let kinds = tree.child_mut("cpu").and_then(|cpu| cpu.child_mut(KINDS));
        *kinds.and_then(|kinds| kinds.child_mut(&name)).expect("the kind was just read") = whole;
        names.push(name);
    }
    Ok(names)
}

fn complete_one(tree: &Node, name: &str, mut own: Node) -> Result<Node, Error> {
    let path = format!("cpu.kinds.{name}");
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=MAX_NAME_LENGTH).contains(&name.len()) || !name.chars().all(is_plain) {
        let cause = format!("a kind's name is 1 to {MAX_NAME_LENGTH} letters, digits, - and _");
        return Err(Error::at_key(&own.origin, &path, cause));
    }
    if let Some(id) = own.child(ID) {
        return Err(Error::at_key(
            &id.origin,
            &format!("{path}.{ID}"),
            "all kinds share cpu.id; set it there",
        ));
    }
    if !matches!(own.value, Value::Table(_)) {
        return Err(Error::at_key(&own.origin, &path, "expected a table that describes a kind of core"));
    }
    let mut whole = base_of(tree, &own, &format!("{path}.{EXTENDS}"))?;
    whole.origin = own.origin.clone();
    for key in [KINDS, ID, "cores"] {
        whole.remove(key);
    }
    own.remove(EXTENDS);
    whole.merge(own, &path)?;
    Ok(whole)
}

/// The `[cpu]` table that a kind starts from. `key` is the path of its `extends`.
fn base_of(tree: &Node, kind: &Node, key: &str) -> Result<Node, Error> {
    let cpu_of = |tree: &Node| tree.child("cpu").expect("the tree has a core").clone();
    match kind.child(EXTENDS) {
        None => Ok(cpu_of(tree)),
        Some(base) if base.is_none() => Ok(Node::empty_table(kind.origin.clone())),
        Some(base) => {
            let name: String = tree.read(key)?;
            let unknown = || format!("{name:?} is not a preset; the presets are {}", presets::names());
            let preset = presets::find(&name).ok_or_else(|| Error::at_key(&base.origin, key, unknown()))?;
            Ok(cpu_of(&layers::of_preset(preset)?))
        }
    }
}
