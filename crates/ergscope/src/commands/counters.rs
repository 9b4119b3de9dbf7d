//! `ergscope counters`: every statistic, with its unit and meaning.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::bail;
use ergscope_engine::Definition;

use crate::machine_args::{GPU_FAMILIES, MachineArgs};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show only names that contain this, where * matches anything; failing that, meanings
    pattern: Option<String>,
    /// Also show the statistics of single cores, caches, channels and links
    #[arg(long)]
    per_unit: bool,
    #[command(flatten)]
    machine: MachineArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let definitions = definitions(&args.machine)?;
    let pattern = args.pattern.unwrap_or_default().to_lowercase();
    // A total stands for its units, unless the pattern names a unit.
    let searches = [(false, args.per_unit), (false, true), (true, args.per_unit)];
    let found = searches.into_iter().map(|(in_meaning, per_unit)| {
        let candidates = definitions.iter().filter(|definition| per_unit || !definition.per_unit);
        candidates
            .filter(|it| matches(&pattern, if in_meaning { it.meaning } else { &it.name }))
            .collect::<Vec<_>>()
    });
    let Some(found) = found.into_iter().find(|found| !found.is_empty()) else {
        bail!("no statistic matches {pattern:?}; `ergscope counters` lists them all");
    };
    let name_width = found.iter().map(|definition| definition.name.len()).max().unwrap_or(0);
    let unit_width = found.iter().map(|definition| definition.unit.len()).max().unwrap_or(0);
    let mut out = BufWriter::new(io::stdout().lock());
    for it in found {
        writeln!(out, "{:name_width$}  {:unit_width$}  {}", it.name, it.unit, it.meaning)?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// In order of name. A machine without a GPU gets one once a program asks, so it has the totals of every family.
fn definitions(args: &MachineArgs) -> anyhow::Result<Vec<Definition>> {
    let machine = args.load()?;
    let mut all = Vec::new();
    for gpu in GPU_FAMILIES.into_iter().filter(|_| machine.gpu.is_none()) {
        let of_gpu = ergscope_sim::definitions(&machine.with_gpu(gpu)?)?;
        all.extend(of_gpu.into_iter().filter(|definition| !definition.per_unit));
    }
    all.extend(ergscope_sim::definitions(&machine)?);
    let by_name: BTreeMap<_, _> =
        all.into_iter().map(|definition| (definition.name.clone(), definition)).collect();
    Ok(by_name.into_values().collect())
}

/// Whether `text` holds the pieces between the pattern's stars, in order.
fn matches(pattern: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    pattern.split('*').try_fold(text.as_str(), |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
}
