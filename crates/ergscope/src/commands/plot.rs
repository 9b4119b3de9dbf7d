//! `ergscope plot`: draws one figure of an earlier run.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser};
use ergscope_report::{FIGURES, Format, PlotOptions, Study};
use ergscope_results::{Folder, write_whole};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A results folder, or a sweep's
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// What to draw
    #[arg(value_parser = figures(), ignore_case = true)]
    figure: String,
    /// The file to write. Its ending chooses the format: .svg, .png, .pdf or .eps
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    /// The figure's width in millimetres. Text keeps its size, 9 points
    #[arg(long, value_name = "MM", default_value_t = PlotOptions::default().width_mm)]
    width: f64,
    /// Show only this cache (l2, l1d.core3, gpu.l2), this side of a memory map (cpu, gpu) or this kernel
    #[arg(long, value_name = "NAME")]
    only: Option<String>,
    /// Draw a memory map as a 3D surface
    #[arg(long, visible_alias = "3d")]
    surface: bool,
    /// Leave out of a timeline the time in which no GPU kernel was in flight
    #[arg(long)]
    during_kernels: bool,
}

fn figures() -> PossibleValuesParser {
    let all = FIGURES.iter().map(|figure| (figure.name, figure.subject)).chain(Study::FIGURES);
    PossibleValuesParser::new(all.map(|(name, subject)| PossibleValue::new(name).help(subject)))
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let name = args.figure.to_ascii_lowercase();
    let format = args.out.extension().and_then(|extension| Format::of_extension(extension.to_str()?));
    let format = format
        .with_context(|| format!("{}: the name must end in .svg, .png, .pdf or .eps", args.out.display()))?;
    let mut options = PlotOptions::default();
    (options.width_mm, options.only) = (args.width, args.only);
    (options.surface, options.during_kernels) = (args.surface, args.during_kernels);
    let content = match FIGURES.iter().find(|figure| figure.name == name) {
        Some(figure) if !ergscope_sweep::is_sweep(&args.folder) => {
            figure.plot(&Folder::open(&args.folder)?, &options, format)?
        }
        _ => {
            let study = ergscope_sweep::study(&args.folder)?;
            ensure!(
                options.only.is_none() && !options.surface && !options.during_kernels,
                "a sweep's figures take only --width"
            );
            study.plot(&name, options.width_mm, format)?
        }
    };
    write_whole(&args.out, &content)?;
    Ok(ExitCode::SUCCESS)
}
