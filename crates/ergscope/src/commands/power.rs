//! `ergscope power`: fits a power model to measurements, and applies it.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use ergscope_machine::{DEFAULT_PRESET, Machine, read_model, read_with};
use ergscope_power::{Fit, FitOptions, Model, Table};
use ergscope_report::printable;

use crate::terminal;

/// A warning names this many columns.
const NAMED_COLUMNS: usize = 8;

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Learn a model from counters and measured watts, and print its cross-validated error
    Fit(FitArgs),
    /// Print the watts that a model gives for each row of counters
    Predict(PredictArgs),
}

#[derive(clap::Args)]
pub(crate) struct FitArgs {
    /// A row for each measurement, with Ergscope's statistics or the columns of AccelWattch's hw_perf.csv
    csv: PathBuf,
    /// The column of measured watts
    #[arg(long, value_name = "COLUMN")]
    watts: String,
    /// Write the model here
    #[arg(short, long, value_name = "MODEL.toml")]
    out: PathBuf,
    /// The card that was measured, or its number of compute units, to turn idle units into active ones
    #[arg(long, value_name = "NAME|FILE.toml|UNITS", default_value = "v100", value_parser = units_of)]
    gpu: u32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(crate) struct PredictArgs {
    /// What `fit` wrote
    #[arg(value_name = "MODEL.toml")]
    model: PathBuf,
    /// The counters
    csv: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args {
        Args::Fit(args) => fit(args)?,
        Args::Predict(args) => predict(args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn units_of(gpu: &str) -> Result<u32, String> {
    gpu.parse().or_else(|_| {
        let machine =
            Machine::load_with_gpu(DEFAULT_PRESET, Some(gpu), &[]).map_err(|error| error.to_string())?;
        Ok(machine.gpu.map_or(0, |gpu| gpu.units))
    })
}

fn fit(args: FitArgs) -> anyhow::Result<()> {
    let is_input =
        args.out.canonicalize().is_ok_and(|out| args.csv.canonicalize().is_ok_and(|csv| csv == out));
    ensure!(!is_input, "--out names the measurements themselves");
    // A ratio is no count, and one unit's count is part of a total already.
    let definitions = ergscope_sim::definitions(&Machine::preset(DEFAULT_PRESET)?)?;
    let unwanted = definitions.iter().filter(|definition| definition.per_unit || !definition.adds_up);
    let unwanted: BTreeSet<&str> = unwanted.map(|definition| definition.name.as_str()).collect();
    let options =
        FitOptions { watts: &args.watts, units: args.gpu, wanted: &|name| !unwanted.contains(name) };
    let Fit { model, rows, folds, cross_validated_error, training_error, ignored, .. } =
        read_with(&args.csv, |text| Model::fit(&Table::parse(text)?, &options))?;
    if !ignored.is_empty() {
        let some = ignored[..ignored.len().min(NAMED_COLUMNS)].join(", ");
        let more = if ignored.len() > NAMED_COLUMNS {
            format!(" and {} more", ignored.len() - NAMED_COLUMNS)
        } else {
            String::new()
        };
        terminal::warn(&printable(&format!("left out, since they are not totals of activity: {some}{more}")));
    }
    let method = if folds == rows { "each left out in turn".into() } else { format!("in {folds} folds") };
    let verdict = format!(
        "Cross-validated error {:.1}% on {rows} rows, {method}; {:.1}% when fitted to all.",
        100.0 * cross_validated_error,
        100.0 * training_error
    );
    let text = format!(
        "# Watts are `constant_w`, plus each coefficient times its count over `per`.\n# {verdict}\n{}",
        toml::to_string(&model)?
    );
    replace(&args.out, &text).with_context(|| args.out.display().to_string())?;
    let json = serde_json::json!({ "cross_validated_error": cross_validated_error, "training_error": training_error, "rows": rows });
    Ok(writeln!(io::stdout(), "{}", if args.json { json.to_string() } else { verdict })?)
}

/// Writes a file whole or not at all.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, text);
    }
    let folder = path.parent().filter(|folder| folder != &Path::new("")).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn predict(args: PredictArgs) -> anyhow::Result<()> {
    let model = read_model(&args.model)?;
    let table = read_with(&args.csv, Table::parse)?;
    let watts = model.predict(&table).with_context(|| args.csv.display().to_string())?;
    if args.json {
        return Ok(writeln!(io::stdout(), "{}", serde_json::json!({ "watts": watts }))?);
    }
    let labels = table.labels();
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(labels.iter().map(|(name, _)| as_text(name)).chain(["watts".into()]))?;
    for (row, watts) in watts.iter().enumerate() {
        out.write_record(labels.iter().map(|(_, cells)| as_text(cells[row])).chain([format!("{watts:.4}")]))?;
    }
    Ok(io::stdout().write_all(&out.into_inner()?)?)
}

/// Keeps a spreadsheet from taking a label for a formula.
fn as_text(label: &str) -> String {
    if label.starts_with(['=', '+', '-', '@']) { format!("'{label}") } else { label.into() }
}
