//! `ergscope thermal`: runs the thermal model on HotSpot's files.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use ergscope_machine::read_with;
use ergscope_power::{Die, Floorplan, PackageFile, PowerTrace};
use ergscope_report::printable;

use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The blocks of the die
    #[arg(long, value_name = "FILE.flp")]
    floorplan: PathBuf,
    /// HotSpot's configuration: the package, the air and the length of an interval
    #[arg(long, value_name = "FILE.config")]
    package: PathBuf,
    /// Each block's watts in each interval
    #[arg(long, value_name = "FILE.ptrace")]
    power: PathBuf,
    /// Print the steady state of the mean power, in place of each interval's temperatures
    #[arg(long, conflicts_with_all = ["init", "step"])]
    steady: bool,
    /// Start from these temperatures [default: the package's init_temp]
    #[arg(long, value_name = "FILE.steady")]
    init: Option<PathBuf>,
    /// The length of an interval [default: the package's sampling_intvl]
    #[arg(long, value_name = "SECONDS")]
    step: Option<f64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let floorplan = read_with(&args.floorplan, Floorplan::from_flp)?;
    let settings = read_with(&args.package, PackageFile::parse)?;
    let trace = read_with(&args.power, |text| PowerTrace::parse(text, &floorplan))?;
    if !settings.ignored.is_empty() {
        terminal::warn(&printable(&format!("these keys have no effect: {}", settings.ignored.join(", "))));
    }
    let step = args.step.unwrap_or(settings.step_seconds);
    ensure!(step > 0.0 && step.is_finite(), "--step must be a number of seconds above zero");
    let mut die = Die::new(floorplan, &settings.package, settings.ambient_k)
        .with_context(|| args.floorplan.display().to_string())?;
    let in_columns = |die: &Die| {
        let kelvin: Vec<f64> = die.temperatures().collect();
        trace.columns.iter().map(|&block| kelvin[block]).collect::<Vec<f64>>()
    };
    let mut rows = Vec::new();
    if args.steady {
        die.settle(&trace.mean());
        rows.push(in_columns(&die));
    } else {
        match &args.init {
            Some(path) => read_with(path, |text| die.restore(text))?,
            None => die.fill(settings.initial_k),
        }
        for watts in &trace.rows {
            die.advance(watts, step);
            rows.push(in_columns(&die));
        }
    }

    let names: Vec<&str> =
        trace.columns.iter().map(|&block| die.floorplan().blocks()[block].name.as_str()).collect();
    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let peak = rows.iter().flatten().copied().fold(0.0, f64::max);
        writeln!(out, "{}", serde_json::json!({ "peak_k": peak, "blocks": names, "kelvin": rows }))?;
    } else if args.steady {
        write!(out, "{}", die.to_steady(2))?;
    } else {
        writeln!(out, "{}", names.join("\t"))?;
        for row in rows {
            writeln!(
                out,
                "{}",
                row.iter().map(|kelvin| format!("{kelvin:.2}")).collect::<Vec<_>>().join("\t")
            )?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
