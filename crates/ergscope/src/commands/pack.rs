//! `ergscope pack` and `ergscope unpack`: compress the files of a tree in place, and the reverse.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ergscope_pack::{Codec, Summary};
use ergscope_report::{printable, rounded};

use crate::interrupt::Interrupt;
use crate::{FAILED, SIGNALLED, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How to compress. Files in another codec are converted. FuseCompress reads all but zstd
    #[arg(short, long, value_parser = codecs(), ignore_case = true, default_value = Codec::default().name())]
    codec: Codec,
    #[command(flatten)]
    tree: Tree,
}

#[derive(clap::Args)]
pub(crate) struct Tree {
    /// Files, and folders with all that is in them. Symbolic links are not followed
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Work on N files at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn codecs() -> impl TypedValueParser<Value = Codec> {
    PossibleValuesParser::new(Codec::ALL.map(Codec::name)).map(|name| {
        Codec::ALL
            .into_iter()
            .find(|codec| codec.name().eq_ignore_ascii_case(&name))
            .expect("clap has checked the name")
    })
}

pub(crate) fn pack(Args { codec, tree }: Args) -> anyhow::Result<ExitCode> {
    let interrupt = catch_signals()?;
    let summary = ergscope_pack::pack(&tree.paths, codec, tree.jobs(), &|| interrupt.signal().is_some());
    Ok(conclude("Packed", &summary, summary.failures.is_empty(), &interrupt))
}

pub(crate) fn unpack(tree: Tree) -> anyhow::Result<ExitCode> {
    let interrupt = catch_signals()?;
    let summary = ergscope_pack::unpack(&tree.paths, tree.jobs(), &|| interrupt.signal().is_some());
    // Other programs cannot read a file that stays packed, so that is a failure too.
    Ok(conclude(
        "Unpacked",
        &summary,
        summary.failures.is_empty() && summary.left_alone.is_empty(),
        &interrupt,
    ))
}

impl Tree {
    fn jobs(&self) -> usize {
        self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

/// With SIGXFSZ caught, a write past `ulimit -f` fails like any other.
fn catch_signals() -> anyhow::Result<Interrupt> {
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
    Ok(Interrupt::catch()?)
}

fn conclude(verb: &str, summary: &Summary, succeeded: bool, interrupt: &Interrupt) -> ExitCode {
    for remark in summary.ignored.iter().chain(&summary.left_alone) {
        terminal::warn(&format!("{}, so it is left alone", printable(&remark.to_string())));
    }
    summary.failures.iter().for_each(|failure| terminal::complain(&printable(&failure.to_string())));
    let others = [
        (summary.skipped as usize, "needed no change"),
        (summary.left_alone.len(), "left alone"),
        (summary.failures.len(), "failed"),
    ];
    let others =
        others.iter().filter(|(count, _)| *count > 0).map(|(count, fate)| format!("; {count} {fate}"));
    terminal::tell(&format!(
        "{verb} {} file{}, from {} to {} bytes{}\n",
        summary.rewritten,
        if summary.rewritten == 1 { "" } else { "s" },
        rounded(summary.bytes_before as f64),
        rounded(summary.bytes_after as f64),
        others.collect::<String>()
    ));
    match interrupt.signal() {
        Some(signal) => ExitCode::from(SIGNALLED + signal.as_raw() as u8),
        None => ExitCode::from(if succeeded { 0 } else { FAILED }),
    }
}
