//! What a guest starts with: its environment, its working directory and its input.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use ergscope_linux::{Launch, Surroundings};

/// The user's variables that a guest gets. Any other would make results differ between users.
const PASSED_ON: [&str; 4] = ["PATH", "HOME", "LANG", "LD_LIBRARY_PATH"];

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The guest")]
pub(crate) struct GuestArgs {
    /// Set a variable; repeatable. The guest also gets your PATH, HOME, LANG and LD_LIBRARY_PATH
    #[arg(long, value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(variable))]
    env: Vec<(OsString, OsString)>,
    /// Give the guest your whole environment
    #[arg(long)]
    inherit_env: bool,
    /// Start the guest in this folder
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Read the guest's standard input from this file
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
}

impl GuestArgs {
    /// Where the guests of a checkpoint go on.
    pub(crate) fn surroundings(&self) -> Surroundings {
        Surroundings { cwd: self.cwd.clone(), stdin: self.stdin.clone(), ..Surroundings::default() }
    }

    /// How to start `command`, which is not empty. `variables` are set last.
    pub(crate) fn launch(&self, command: &[OsString], variables: &[(OsString, OsString)]) -> Launch {
        let is_passed_on =
            |name: &OsString| self.inherit_env || PASSED_ON.iter().any(|passed| name == passed);
        let mut env: BTreeMap<_, _> = env::vars_os().filter(|(name, _)| is_passed_on(name)).collect();
        env.extend(self.env.iter().chain(variables).cloned());
        Launch {
            program: command[0].clone(),
            args: command[1..].to_vec(),
            env: env.into_iter().collect(),
            cwd: self.cwd.clone(),
            stdin: self.stdin.clone(),
            ..Launch::default()
        }
    }
}

fn variable(text: OsString) -> Result<(OsString, OsString), &'static str> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    match (parts.next(), parts.next()) {
        (Some(name), Some(value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("write NAME=VALUE"),
    }
}
