//! The `ergscope` command. Each subcommand is one file under `commands/`.

mod choice;
mod commands;
mod count;
mod dies;
mod drive;
mod elf;
mod guest;
mod interrupt;
mod launches;
mod machine_args;
mod man;
mod mix;
mod observations;
mod profile_args;
mod progress;
mod start;
mod stopwatch;
mod sweep_progress;
mod terminal;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// It asks for huge pages, which make a large GPU a tenth faster to simulate.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status when the simulator itself cannot go on. Other values belong to the guest.
const FAILED: u8 = 125;
/// A shell reports a death by signal N as this plus N.
const SIGNALLED: u8 = 128;

/// A cycle-level simulator that runs unmodified Linux programs on a machine that you describe.
#[derive(Parser)]
#[command(version, after_help = "Start with: ergscope run -- sha256sum README.md")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let linked = commands::m2s::Args::of_link().map(|args| Cli { command: commands::Command::M2s(args) });
    let cli = match linked.map_or_else(Cli::try_parse, Ok) {
        Ok(cli) => cli,
        Err(usage) => {
            let _ = usage.print();
            return ExitCode::from(if usage.use_stderr() { FAILED } else { 0 });
        }
    };
    match cli.command.run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => {
            ExitCode::from(SIGNALLED + signal_hook::consts::SIGPIPE as u8)
        }
        Err(error) => {
            terminal::complain(&format!("{error:#}"));
            ExitCode::from(FAILED)
        }
    }
}

/// Whether the reader went away, as `head` does. That needs no message.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
