//! `ergscope m2s`: runs Multi2Sim's command lines. A link named `m2s` does the same.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use ergscope_m2s::{Host, Plot};
use ergscope_machine::Machine;
use ergscope_report::{FIGURES, Format, PlotError};
use ergscope_results::{Destination, Folder, Results, Writer};
use ergscope_sim::{MapOptions, Observations};

use super::disasm;
use crate::interrupt::Interrupt;
use crate::{observations, terminal};

const LINK_NAME: &str = "m2s";

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    /// Multi2Sim's flags, then the program and its arguments. `ergscope m2s --help` lists the flags
    #[arg(value_name = "ARGUMENTS", trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

impl Args {
    /// The process's own arguments, if it was started under Multi2Sim's name.
    pub(crate) fn of_link() -> Option<Args> {
        let mut words = env::args_os();
        let is_link = Path::new(&words.next()?).file_name()? == LINK_NAME;
        is_link.then(|| Args { arguments: words.collect() })
    }
}

struct Terminal(Interrupt);

/// Multi2Sim's scripts expect the status 1 of any error.
pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let result = ergscope_m2s::execute(&args.arguments, &mut Terminal(Interrupt::catch()?));
    result.as_ref().err().inspect(|error| terminal::complain(&error.to_string()));
    Ok(if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Host for Terminal {
    fn print(&mut self, text: &str) {
        let _ = io::stdout().write_all(text.as_bytes());
    }

    fn tell(&mut self, text: &str) {
        terminal::tell(text);
    }

    fn warn(&mut self, warning: &str) {
        terminal::warn(warning);
    }

    fn is_interrupted(&self) -> bool {
        self.0.signal().is_some()
    }

    fn disassemble(&mut self, file: &Path) -> Result<(), String> {
        match disasm::run(disasm::Args::of(file)) {
            Err(error) if !crate::is_closed_pipe(&error) => Err(format!("{error:#}")),
            _ => Ok(()),
        }
    }

    fn draw(
        &mut self,
        machine: &Machine,
        observed: &Observations,
        plots: &[Plot],
    ) -> Vec<Result<Vec<u8>, String>> {
        draw(machine, observed, plots).unwrap_or_else(|error| vec![Err(format!("{error:#}")); plots.len()])
    }
}

/// Figures are drawn from a results folder, so this makes one for the while.
fn draw(
    machine: &Machine,
    observed: &Observations,
    plots: &[Plot],
) -> anyhow::Result<Vec<Result<Vec<u8>, String>>> {
    let scratch = tempfile::tempdir()?;
    let destination = Destination::Folder { path: scratch.path().into(), force: false };
    let mut writer = Writer::new(destination, machine.to_toml())?;
    observations::write(observed, machine, MapOptions::default(), &mut writer);
    let results = Results { run: Default::default(), stats: Default::default() };
    let folder = Folder::new(writer.finish(&results)?, results);
    let draw = |plot: &Plot| {
        let figure = FIGURES.iter().find(|figure| figure.name == plot.figure).expect("a plot names a figure");
        figure.plot(&folder, &plot.options, Format::Eps).map_err(|error| match error {
            PlotError::Unsuited(_) => "the run had nothing to show in it".into(),
            other => other.to_string(),
        })
    };
    Ok(plots.iter().map(draw).collect())
}
