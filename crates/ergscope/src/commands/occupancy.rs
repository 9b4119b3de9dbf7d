//! `ergscope occupancy`: how much of a kernel a compute unit holds, and what limits that.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use ergscope_gpu::{Axis, Config, Needs, Occupancy, Rule};
use ergscope_machine::{DEFAULT_PRESET, Machine};
use ergscope_report::printable;
use ergscope_runtime::{KernelResources, kernel_resources};
use serde_json::{Map, Value, json};

use crate::choice;

/// The work-items of a group, where neither the kernel nor the user says.
const USUAL_ITEMS: u32 = 256;
const BAR_WIDTH: u32 = 40;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An OpenCL source file, whose kernels are compiled to find their needs
    #[arg(value_name = "FILE.cl", required_unless_present = "registers")]
    file: Option<PathBuf>,
    /// Only this kernel of the file
    #[arg(long, value_name = "NAME", requires = "file")]
    kernel: Option<String>,
    /// The file's build options, such as "-D TILE=16"
    #[arg(long, value_name = "OPTIONS", requires = "file", allow_hyphen_values = true)]
    build_options: Option<String>,
    /// A preset or a machine file with a GPU
    #[arg(long, value_name = "NAME|FILE.toml", default_value = "tahiti")]
    gpu: String,
    /// Change one setting, such as gpu.local.size=32KiB; repeatable
    #[arg(long = "set", value_name = "PATH=VALUE")]
    settings: Vec<String>,
    /// Work-items in a group [default: what the kernel requires, or 256]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    work_items: Option<u32>,
    /// Vector registers for each work-item [default: the kernel's]
    #[arg(long, value_name = "N")]
    registers: Option<u32>,
    /// Scalar registers for each wavefront [default: the kernel's, or 0]
    #[arg(long, value_name = "N")]
    scalar_registers: Option<u32>,
    /// Bytes of local memory for each group, on top of what the kernel declares
    #[arg(long, value_name = "BYTES", default_value = "0", value_parser = bytes)]
    local_bytes: u32,
    /// hardware, or multi2sim, which offers each wavefront pool the whole unit's registers and local memory
    #[arg(long, value_parser = choice::parse::<Rule>)]
    rule: Option<Rule>,
    /// Draw the curves against work-items, registers and local memory. JSON always has them
    #[arg(long)]
    curves: bool,
    /// Print one JSON object. Several kernels are a list under "kernels"
    #[arg(long)]
    json: bool,
}

fn bytes(text: &str) -> Result<u32, String> {
    u32::try_from(text.parse::<ergscope_engine::Bytes>()?.0).map_err(|_| "must be under 4 GiB".into())
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let machine = Machine::load_with_gpu(DEFAULT_PRESET, Some(&args.gpu), &args.settings)?;
    let mut config = machine.gpu.context("the settings leave no GPU")?;
    config.occupancy = args.rule.unwrap_or(config.occupancy);
    let kernels = match &args.file {
        Some(file) => {
            let fitted = |needs: Needs| if args.registers.is_some() { needs } else { needs.on(&config) };
            args.kernels_of(file, &config)?
                .iter()
                .map(|it| (it.name.clone(), fitted(args.needs(Some(it)))))
                .collect()
        }
        None => vec![(String::new(), args.needs(None))],
    };
    let text = if args.json {
        let objects: Vec<Value> = kernels.iter().map(|(name, needs)| object(&config, name, *needs)).collect();
        format!("{}\n", if let [only] = &objects[..] { only.clone() } else { json!({ "kernels": objects }) })
    } else {
        let describe = |(name, needs): &(String, Needs)| describe(&config, name, *needs, args.curves);
        kernels.iter().map(describe).collect::<Vec<_>>().join("\n")
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn kernels_of(&self, file: &Path, config: &Config) -> anyhow::Result<Vec<KernelResources>> {
        let mut kernels =
            kernel_resources(config.isa(), file, self.build_options.as_deref().unwrap_or_default())?;
        let names = kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>().join(", ");
        kernels.retain(|kernel| self.kernel.as_ref().is_none_or(|wanted| *wanted == kernel.name));
        match &self.kernel {
            _ if names.is_empty() => bail!("{}: the file holds no kernel", file.display()),
            Some(name) if kernels.is_empty() => {
                bail!("{}: no kernel is named {name}; it has {names}", file.display())
            }
            _ => Ok(kernels),
        }
    }

    fn needs(&self, kernel: Option<&KernelResources>) -> Needs {
        let required = kernel.and_then(|kernel| kernel.group_size?.into_iter().reduce(u32::saturating_mul));
        let own = kernel.map(|kernel| kernel.resources);
        Needs {
            work_items: self.work_items.or(required).unwrap_or(USUAL_ITEMS),
            registers: self.registers.or(own.map(|own| own.vector_registers)).unwrap_or(0),
            scalar_registers: self.scalar_registers.or(own.map(|own| own.scalar_registers)).unwrap_or(0),
            local_bytes: self.local_bytes.saturating_add(own.map_or(0, |own| own.local_bytes)),
        }
    }
}

fn object(config: &Config, kernel: &str, needs: Needs) -> Value {
    let held = Occupancy::of(config, needs);
    let curve = |axis: Axis| {
        let points = Occupancy::curve(config, needs, axis).into_iter();
        (axis.name().into(), points.map(|(value, held)| json!([value, held.wavefronts])).collect())
    };
    json!({
        "gpu": config.name,
        "kernel": Some(kernel).filter(|name| !name.is_empty()),
        "work_items": needs.work_items,
        "registers": needs.registers,
        "scalar_registers": needs.scalar_registers,
        "local_bytes": needs.local_bytes,
        "groups_per_unit": held.groups,
        "wavefronts_per_unit": held.wavefronts,
        "max_wavefronts_per_unit": config.unit.wavefronts,
        "limited_by": held.limited_by.name(),
        "curves": Axis::ALL.into_iter().map(curve).collect::<Map<_, _>>(),
    })
}

fn describe(config: &Config, kernel: &str, needs: Needs, with_curves: bool) -> String {
    let Needs { work_items, registers, scalar_registers, local_bytes } = needs;
    let Occupancy { groups, wavefronts, limited_by } = Occupancy::of(config, needs);
    let (most, limit) = (config.unit.wavefronts, limited_by.name().replace("-memory", " memory"));
    let mut text = format!(
        "{} on {}\n",
        if kernel.is_empty() { "A kernel".into() } else { printable(kernel) },
        config.name
    );
    text += &format!("  A work-group    {work_items} work-items, {registers} registers, ");
    text += &format!("{scalar_registers} scalar registers, {local_bytes} local bytes\n");
    text += &match groups {
        0 => format!("  A compute unit  holds none, for want of {limit}\n"),
        _ => format!(
            "  A compute unit  {groups} work-groups, {wavefronts} of {most} wavefronts ({}%)\n  Limited by      {limit}\n",
            100 * wavefronts / most
        ),
    };
    for (axis, own) in Axis::ALL.into_iter().zip([work_items, registers, local_bytes]).filter(|_| with_curves)
    {
        text += &draw(config, needs, axis, own);
    }
    text
}

/// A bar for each step of a curve, with a mark on the one that holds the kernel's `own` value.
fn draw(config: &Config, needs: Needs, axis: Axis, own: u32) -> String {
    let mut text = format!("\n  {:>17}  wavefronts\n", format!("{} up to", axis.name().replace('_', " ")));
    let mut unmarked = true;
    for step in Occupancy::curve(config, needs, axis).chunk_by(|a, b| a.1.wavefronts == b.1.wavefronts) {
        let (last, Occupancy { wavefronts, .. }) = step[step.len() - 1];
        let bar = "█".repeat((wavefronts * BAR_WIDTH).div_ceil(config.unit.wavefronts) as usize);
        let mark = if own <= last && std::mem::take(&mut unmarked) { " ◀" } else { "" };
        text += format!("  {last:>17}  {wavefronts:>3} {bar}{mark}").trim_end();
        text.push('\n');
    }
    text
}
