//! Follows `extends` and applies `--set`, to give one tree.

use std::path::{Path, PathBuf};

use crate::document::{Node, Value, parse_file, parse_preset, parse_setting};
use crate::error::Origin;
use crate::presets::{self, DEFAULT_PRESET, Preset};
use crate::{Error, gpus};

pub(crate) const EXTENDS: &str = "extends";
const MAX_CHAIN: usize = 32;

/// The tree of a preset or a file, with the GPU of another, and with the settings laid over it.
pub(crate) fn resolve(name: &str, gpu: Option<&str>, settings: &[String]) -> Result<Node, Error> {
    let mut tree = named(name, Path::new(""), &mut Vec::new(), &|cause| Error::at(name, cause))?;
    if let Some(gpu) = gpu {
        gpus::install(&mut tree, gpus::named(gpu)?);
    }
    for setting in settings {
        let mut change = parse_setting(setting)?;
        if change.child(EXTENDS).is_some() {
            return Err(Error::at(&change.origin, "choose the machine to start from with --machine"));
        }
        gpus::prepare(&mut tree, &mut change, Path::new(""), &mut Vec::new())?;
        tree.merge(change, "")?;
    }
    Ok(tree)
}

pub(crate) fn of_preset(preset: &Preset) -> Result<Node, Error> {
    let mut own = Node::empty_table(Origin::Preset { name: preset.name, source: String::new() });
    for text in [preset.cpu, preset.mem, preset.gpu, presets::OS] {
        own.merge(parse_preset(preset.name, text)?, "")?;
    }
    name_it(&mut own, preset.name);
    let mut tree = match own.remove(EXTENDS) {
        Some(base) => {
            of_preset(presets::find(&base.read::<String>("")?).expect("a preset extends a preset"))?
        }
        None => parse_preset(preset.name, presets::POWER)?,
    };
    gpus::prepare(&mut tree, &mut own, Path::new(""), &mut Vec::new())?;
    if tree.child(gpus::GPU).is_some_and(|gpu| gpu.entries().is_empty()) {
        tree.merge(parse_preset(preset.name, presets::GPU_POWER)?, "")?;
    }
    tree.merge(own, "")?;
    Ok(tree)
}

enum Source {
    Preset(&'static Preset),
    File(PathBuf),
}

/// A preset's name means the preset, even beside a file of that name.
fn find(name: &str, folder: &Path) -> Result<Source, String> {
    let path = folder.join(name);
    match presets::find(name) {
        Some(preset) => Ok(Source::Preset(preset)),
        None if path.is_dir() => {
            Err("this is a folder; name a machine file, such as a run's machine.toml".into())
        }
        None if path.try_exists().unwrap_or(true) => Ok(Source::File(path)),
        None => Err(format!("no such file or preset; the presets are {}", presets::names())),
    }
}

/// The tree of a preset, or of a file as seen from `folder`. `chain` holds the files that led here.
pub(crate) fn named(
    name: &str,
    folder: &Path,
    chain: &mut Vec<PathBuf>,
    refuse: &dyn Fn(String) -> Error,
) -> Result<Node, Error> {
    match find(name, folder).map_err(refuse)? {
        Source::Preset(preset) => of_preset(preset),
        Source::File(next) if chain.contains(&identity(&next)) => {
            Err(refuse("the files extend each other in a cycle".into()))
        }
        Source::File(_) if chain.len() == MAX_CHAIN => {
            Err(refuse(format!("the chain of files is longer than the limit of {MAX_CHAIN}")))
        }
        Source::File(next) => of_file(&next, chain),
    }
}

fn of_file(path: &Path, chain: &mut Vec<PathBuf>) -> Result<Node, Error> {
    let mut own = parse_file(path)?;
    name_it(&mut own, &path.file_stem().unwrap_or_default().to_string_lossy());
    chain.push(identity(path));
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut tree = match own.child(EXTENDS) {
        None => of_preset(presets::find(DEFAULT_PRESET).expect("the default is a preset"))?,
        Some(base) if base.is_none() => Node::empty_table(own.origin.clone()),
        Some(base) => {
            let name: String = own.read(EXTENDS)?;
            let refuse = |cause: String| Error::at_key(&base.origin, EXTENDS, format!("{name}: {cause}"));
            named(&name, folder, chain, &refuse)?
        }
    };
    if tree.entries().is_empty() && own.child(gpus::GPU).is_some() {
        // A file that extends nothing is complete, and so is its GPU.
        gpus::install(&mut tree, Node::empty_table(own.origin.clone()));
    }
    gpus::prepare(&mut tree, &mut own, folder, chain)?;
    chain.pop();
    own.remove(EXTENDS);
    tree.merge(own, "")?;
    Ok(tree)
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// Gives a layer that has no name its default one, so that a changed machine never passes for its base.
fn name_it(layer: &mut Node, name: &str) {
    let unnamed = layer.child("name").is_none();
    if unnamed && let Value::Table(entries) = &mut layer.value {
        let origin = Origin::Preset { name: DEFAULT_PRESET, source: String::new() };
        entries.push(("name".into(), Node { value: Value::Text(name.into()), origin }));
    }
}
