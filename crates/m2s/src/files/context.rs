//! The context file: the programs to run.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use ergscope_linux::Launch;

use crate::error::{Error, Warnings, unknown};
use crate::ini::{Ini, Key, Schema, Values};

const SECTION: &str = "Context";

fn keys() -> Vec<Key> {
    vec![
        Key::free_text("Exe").required(),
        Key::free_text("Args"),
        Key::free_text("Env"),
        Key::free_text("Cwd"),
        Key::free_text("Stdin"),
        Key::free_text("Stdout"),
    ]
}

pub(crate) fn schema() -> Schema {
    Schema(vec![("Context 0", keys())])
}

pub(crate) fn read(path: &Path, warnings: &mut Warnings) -> Result<Vec<Launch>, Error> {
    let mut contexts = BTreeMap::new();
    for section in Ini::open(path)?.sections {
        let number =
            section.name.split_at_checked(SECTION.len()).filter(|name| name.0.eq_ignore_ascii_case(SECTION));
        let Some(number) = number.and_then(|(_, number)| number.trim().parse::<usize>().ok()) else {
            return Err(Error::at(&section.place, unknown("section", &section.name, ["Context 0"])));
        };
        if contexts.insert(number, section.read(&keys(), warnings)?).is_some() {
            return Err(Error::at(&section.place, format!("context {number} is repeated")));
        }
    }
    let run: Vec<Values> = (0..).map_while(|number| contexts.remove(&number)).collect();
    if let Some(later) = contexts.values().next() {
        let cause = format!("[Context {}] is missing, so this and all later ones are left out", run.len());
        warnings.at(&later.place, cause);
    }
    run.iter().map(context).collect()
}

fn context(values: &Values) -> Result<Launch, Error> {
    let cwd = values.optional_text("Cwd").map(PathBuf::from);
    let file = |key| values.optional_text(key).map(|file| cwd.clone().unwrap_or_default().join(file));
    let args = values.text("Args").split_whitespace().map(OsString::from).collect();
    let mut launch = launch(values.text("Exe").as_ref(), args, cwd.as_deref());
    (launch.stdin, launch.stdout) = (file("Stdin"), file("Stdout"));
    for item in variables(values.text("Env")).map_err(|cause| values.error("Env", cause))? {
        let halves = item.split_once('=');
        let (name, value) =
            halves.ok_or_else(|| values.error("Env", format!("write NAME=VALUE, not {item:?}")))?;
        set_variable(&mut launch, name, value.as_ref());
    }
    Ok(launch)
}

/// A program with the host's whole environment. A bare name means a file of the working directory, if there is one.
pub(crate) fn launch(program: &OsStr, args: Vec<OsString>, cwd: Option<&Path>) -> Launch {
    let is_bare = !program.as_encoded_bytes().contains(&b'/');
    let is_here = is_bare && cwd.unwrap_or(Path::new("")).join(program).is_file();
    Launch {
        program: if is_here { Path::new(".").join(program).into() } else { program.into() },
        args,
        env: env::vars_os().collect::<BTreeMap<_, _>>().into_iter().collect(),
        cwd: cwd.map(Path::to_path_buf),
        ..Launch::default()
    }
}

pub(crate) fn set_variable(launch: &mut Launch, name: &str, value: &OsStr) {
    launch.env.retain(|(other, _)| other != name);
    launch.env.push((name.into(), value.into()));
}

/// One bare item, or several that are each in quotes.
fn variables(mut text: &str) -> Result<Vec<&str>, &'static str> {
    let mut items = Vec::new();
    while let Some(first) = text.chars().next() {
        let (item, rest) = match first {
            '"' | '\'' => text[1..].split_once(first).ok_or("a quote is not closed")?,
            _ => (text, ""),
        };
        items.push(item);
        text = rest.trim_start();
    }
    Ok(items)
}
