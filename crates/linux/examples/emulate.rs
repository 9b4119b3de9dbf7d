//! Runs a program on the emulator alone, with no timing model: `emulate PROGRAM [ARGS…]`.

use std::process::ExitCode;

use ergscope_linux::{Ending, Kernel, Launch, LoadError, Platform, RoundRobin};

fn main() -> ExitCode {
    let mut args = std::env::args_os().skip(1);
    let kept = ["PATH", "HOME", "LANG", "LD_LIBRARY_PATH"];
    let launch = Launch {
        program: args.next().unwrap_or_default(),
        args: args.collect(),
        env: std::env::vars_os().filter(|(name, _)| kept.iter().any(|kept| name == kept)).collect(),
        ..Launch::default()
    };
    let (status, message) = match emulate(&launch) {
        Ok(Ending::Exited(status)) => return status.into(),
        Ok(Ending::Killed { signal, description }) => (128 + signal, description),
        Ok(Ending::Failed(reason)) => (125, reason),
        Err(error) => (125, error.to_string()),
    };
    eprintln!("{message}");
    status.into()
}

fn emulate(launch: &Launch) -> Result<Ending, LoadError> {
    let mut kernel = Kernel::new(Platform::default())?;
    kernel.spawn(launch)?;
    let mut driver = RoundRobin::default();
    let ending = driver.run(&mut kernel);
    kernel.take_warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    eprintln!("{} instructions", driver.instructions);
    Ok(ending)
}
