//! Where a `[gpu]` table starts from.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::document::{Node, Value};
use crate::layers::{self, EXTENDS};

pub(crate) const GPU: &str = "gpu";
/// The start of a `[gpu]` table that inherits none and extends none.
const DEFAULT_GPU: &str = "tahiti";

/// Prepares `tree` for a layer's `[gpu]`: that changes the GPU that its `extends` names, or else the one that
/// `tree` has, or else the default. Files are found from `folder`, and `chain` holds those that led here.
pub(crate) fn prepare(
    tree: &mut Node,
    layer: &mut Node,
    folder: &Path,
    chain: &mut Vec<PathBuf>,
) -> Result<(), Error> {
    let Some(own) = layer.child_mut(GPU).filter(|own| matches!(own.value, Value::Table(_))) else {
        return Ok(());
    };
    let base = match own.remove(EXTENDS) {
        Some(base) if base.is_none() => Node::empty_table(own.origin.clone()),
        Some(base) => {
            let name: String = base.read("")?;
            let refuse = |cause| Error::at_key(&base.origin, "gpu.extends", format!("{name}: {cause}"));
            of_machine(layers::named(&name, folder, chain, &refuse)?).map_err(refuse)?
        }
        None if tree.child(GPU).is_some_and(|gpu| !gpu.is_none()) => return Ok(()),
        None => named(DEFAULT_GPU)?,
    };
    install(tree, base);
    Ok(())
}

/// The `[gpu]` table of a preset or a file.
pub(crate) fn named(name: &str) -> Result<Node, Error> {
    let refuse = |cause| Error::at(name, cause);
    of_machine(layers::named(name, Path::new(""), &mut Vec::new(), &refuse)?).map_err(refuse)
}

/// Replaces a machine's GPU.
pub(crate) fn install(tree: &mut Node, gpu: Node) {
    tree.remove(GPU);
    if let Value::Table(entries) = &mut tree.value {
        entries.push((GPU.into(), gpu));
    }
}

fn of_machine(mut tree: Node) -> Result<Node, String> {
    tree.remove(GPU).filter(|gpu| !gpu.is_none()).ok_or_else(|| {
        let presets = crate::presets().iter().filter(|preset| !preset.gpu.is_empty());
        let names: Vec<_> = presets.map(|preset| preset.name).collect();
        format!("this has no [gpu] table; the presets with one are {}", names.join(", "))
    })
}
