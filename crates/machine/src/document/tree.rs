//! The tree of values: finding, merging and blaming.

use ergscope_engine::ConfigError;

use crate::Error;
use crate::error::Origin;

/// The value that leaves out an optional setting or table.
pub(crate) const NONE: &str = "none";

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) value: Value,
    pub(crate) origin: Origin,
}

#[derive(Clone, Debug)]
pub(crate) enum Value {
    Text(String),
    Integer(i128),
    Float(f64),
    Boolean(bool),
    Array(Vec<Node>),
    /// Keys in the order of their first appearance.
    Table(Vec<(String, Node)>),
    /// An inherited table that a later file set to `"none"`.
    Dropped,
}

/// A key or an enum value without its case, and with `-` and `_` alike.
pub(super) fn canonical(word: &str) -> String {
    word.trim().to_ascii_lowercase().replace('-', "_")
}

pub(super) fn same_word(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    a.trim().bytes().map(fold).eq(b.trim().bytes().map(fold))
}

pub(super) fn join(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_string() } else { format!("{path}.{key}") }
}

impl Node {
    pub(crate) fn empty_table(origin: Origin) -> Node {
        Node { value: Value::Table(Vec::new()), origin }
    }

    pub(crate) fn is_none(&self) -> bool {
        match &self.value {
            Value::Text(text) => same_word(text, NONE),
            value => matches!(value, Value::Dropped),
        }
    }

    /// A table's entries. Other values have none.
    pub(crate) fn entries(&self) -> &[(String, Node)] {
        match &self.value {
            Value::Table(entries) => entries,
            _ => &[],
        }
    }

    /// A table's entry by its key, or an array's by its index.
    pub(crate) fn child(&self, key: &str) -> Option<&Node> {
        match &self.value {
            Value::Array(items) => items.get(key.parse::<usize>().ok()?),
            _ => self.entries().iter().find(|(own, _)| same_word(own, key)).map(|(_, node)| node),
        }
    }

    pub(crate) fn child_mut(&mut self, key: &str) -> Option<&mut Node> {
        match &mut self.value {
            Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
            Value::Table(entries) => {
                entries.iter_mut().find(|(own, _)| same_word(own, key)).map(|(_, node)| node)
            }
            _ => None,
        }
    }

    /// The node at a dotted path. A key in quotes may hold dots of its own.
    pub(crate) fn find(&self, path: &str) -> Option<&Node> {
        if let Some(whole) = self.child(path).filter(|_| !path.is_empty()) {
            return Some(whole);
        }
        let path = path.trim_start_matches('.');
        let mut ends = path.match_indices('.').map(|(end, _)| end).chain([path.len()]);
        if path.is_empty() {
            Some(self)
        } else {
            ends.find_map(|end| self.child(&path[..end])?.find(&path[end..]))
        }
    }

    pub(crate) fn remove(&mut self, key: &str) -> Option<Node> {
        let Value::Table(entries) = &mut self.value else { return None };
        let index = entries.iter().position(|(own, _)| same_word(own, key))?;
        Some(entries.remove(index).1)
    }

    /// Lays `change` over this node. Tables merge key by key, and any other value replaces.
    /// A table whose keys are all numbers changes those elements of an array.
    pub(crate) fn merge(&mut self, change: Node, path: &str) -> Result<(), Error> {
        let is_index = |(key, _): &(String, Node)| key.parse::<usize>().is_ok();
        let drops = change.is_none();
        let changes = match (&self.value, change.value) {
            (Value::Table(_), Value::Table(changes)) => changes,
            (Value::Array(_), Value::Table(changes)) if changes.iter().all(is_index) => changes,
            (old, value) => {
                let was_table = matches!(old, Value::Table(_) | Value::Dropped);
                let value = if drops && was_table { Value::Dropped } else { value };
                *self = Node { value, origin: change.origin };
                return Ok(());
            }
        };
        if !change.origin.is_preset() && path.is_empty() {
            self.origin = change.origin;
        }
        for (key, node) in changes {
            let path = join(path, &key);
            if let Some(old) = self.child_mut(&key) {
                old.merge(node, &path)?;
            } else if let Value::Table(entries) = &mut self.value {
                entries.push((key, node));
            } else {
                return Err(Error::at_key(
                    &node.origin,
                    &path,
                    "the list has no such element; they count from 0",
                ));
            }
        }
        Ok(())
    }

    /// Calls `visit` for this node and all below it, each with its dotted path.
    pub(crate) fn walk<'a>(&'a self, path: &str, visit: &mut dyn FnMut(&str, &'a Node)) {
        visit(path, self);
        if let Value::Array(items) = &self.value {
            for (index, item) in items.iter().enumerate() {
                item.walk(&join(path, &index.to_string()), visit);
            }
        }
        for (key, node) in self.entries() {
            node.walk(&join(path, key), visit);
        }
    }

    /// Places an error at the line that set its key. Presets are sound, so when the key comes from one,
    /// the place is the user's setting that lies nearest to it.
    pub(crate) fn locate(&self, error: &ConfigError) -> Error {
        let key = error.key.trim_matches('.');
        let mut path = key;
        loop {
            match self.find(path) {
                Some(node) if !node.origin.is_preset() && (path == key || !path.is_empty()) => {
                    return Error::at_key(&node.origin, key, &error.cause);
                }
                Some(node) if let Some((changed, origin)) = node.last_change(path) => {
                    return Error::at_key(origin, key, format!("{} (after setting {changed})", error.cause));
                }
                _ if path.is_empty() => return Error::at_key(&self.origin, key, &error.cause),
                _ => path = path.rsplit_once('.').map_or("", |(parent, _)| parent),
            }
        }
    }

    /// The last value at or below this node that the user set, with its path from `path`.
    pub(crate) fn last_change(&self, path: &str) -> Option<(String, &Origin)> {
        let mut last = None;
        self.walk(path, &mut |path, node| {
            if !node.origin.is_preset() && !matches!(node.value, Value::Table(_)) {
                last = Some((path.to_string(), &node.origin));
            }
        });
        last
    }
}
