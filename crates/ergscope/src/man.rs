//! Man pages, made from the same definitions as `--help`.

use std::fs;
use std::path::Path;

use anyhow::Context;
use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use ergscope_results::write_whole;

const STATUSES: [(&str, &str); 2] = [
    ("125", "The simulator could not go on, and has said why."),
    ("other", "From `ergscope run`, the status of the simulated program."),
];

const VARIABLES: [(&str, &str); 6] = [
    ("ERGSCOPE_CLANG", "The clang that compiles GPU code."),
    ("ERGSCOPE_CLANG_SECONDS", "How long clang may take over an OpenCL program."),
    ("ERGSCOPE_LIBCLC", "The folder of libclc."),
    ("ERGSCOPE_JIT", "0 turns off the translation of guest code to host code."),
    ("NO_COLOR", "Turns colour off."),
    ("XDG_CACHE_HOME", "Compiled kernels are kept under it, or else under ~/.cache."),
];

/// Writes a page for the command, and one for each subcommand.
pub(crate) fn write_pages(command: Command, folder: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let source = format!("{} {}", command.get_name(), command.get_version().unwrap_or_default());
    write_tree(&command, true, &source, folder)
}

fn write_tree(command: &Command, is_root: bool, source: &str, folder: &Path) -> anyhow::Result<()> {
    let man = Man::new(command.clone().after_help(None::<&str>)).source(source);
    let mut page = Vec::new();
    man.render(&mut page)?;
    closing_sections(command, is_root).to_writer(&mut page)?;
    write_whole(&folder.join(man.get_filename()), &page)?;
    let mut shown = command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    shown.try_for_each(|subcommand| write_tree(subcommand, false, source, folder))
}

fn closing_sections(command: &Command, is_root: bool) -> Roff {
    let mut roff = Roff::new();
    // These are laid out by hand, and clap_mangen would run their lines together.
    if let Some(notes) = command.get_after_help() {
        roff.control("SH", ["NOTES"]).control("nf", []);
        for line in notes.to_string().lines() {
            roff.text([roman(line)]);
        }
        roff.control("fi", []);
    }
    if is_root {
        list(&mut roff, "EXIT STATUS", &STATUSES);
        list(&mut roff, "ENVIRONMENT", &VARIABLES);
    } else {
        roff.control("SH", ["SEE ALSO"]).text([bold("ergscope"), roman("(1)")]);
    }
    roff
}

fn list(roff: &mut Roff, heading: &str, entries: &[(&str, &str)]) {
    roff.control("SH", [heading]);
    for &(term, meaning) in entries {
        roff.control("TP", []).text([bold(term)]).text([roman(meaning)]);
    }
}
