//! Mix files: several programs at once, each on its own cores.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{self, Path, PathBuf};

use ergscope_engine::ConfigError;
use ergscope_linux::{Kernel, Launch, Platform};
use ergscope_machine::{Document, Machine};
use serde::Deserialize;

use crate::guest::GuestArgs;

const MAX_PROGRAMS: usize = 256;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MixFile {
    #[serde(default)]
    program: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    command: Vec<String>,
    cores: Option<Cores>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    cwd: Option<PathBuf>,
    stdin: Option<PathBuf>,
    stdout: Option<PathBuf>,
    stderr: Option<PathBuf>,
}

/// A bare number is refused, since it could be a core or a count.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected the cores' numbers, as a list such as [0, 1] or as text such as \"0-3,8\""
)]
enum Cores {
    List(Vec<usize>),
    Ranges(String),
}

/// A program to start, and the cores that it is pinned to; none means any.
pub(crate) struct Member {
    pub(crate) launch: Launch,
    pub(crate) cores: Vec<usize>,
}

/// Reads a mix file and checks that each program can start, before any output file is touched.
pub(crate) fn read(
    path: &Path,
    machine: &Machine,
    guest: &GuestArgs,
) -> Result<Vec<Member>, ergscope_machine::Error> {
    let document = Document::open(path)?;
    members(document.read()?, machine, guest).map_err(|error| document.locate(&error))
}

fn members(file: MixFile, machine: &Machine, guest: &GuestArgs) -> Result<Vec<Member>, ConfigError> {
    if !(1..=MAX_PROGRAMS).contains(&file.program.len()) {
        let cause = format!("a mix has 1 to {MAX_PROGRAMS} [[program]] tables, each with its command");
        return Err(ConfigError::new("program", cause));
    }
    let member = |(index, entry): (usize, Entry)| {
        entry.into_member(machine, guest).map_err(|error| error.within(&format!("program.{index}")))
    };
    let members: Vec<Member> = file.program.into_iter().enumerate().map(member).collect::<Result<_, _>>()?;
    check_outputs(&members)?;
    Ok(members)
}

impl Entry {
    fn into_member(self, machine: &Machine, guest: &GuestArgs) -> Result<Member, ConfigError> {
        if self.command.is_empty() || self.command.iter().any(|word| word.contains('\0')) {
            return Err(ConfigError::new(
                "command",
                "expected a program and its arguments, with no NUL in them",
            ));
        }
        let is_bad = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        if let Some((name, _)) = self.env.iter().find(is_bad) {
            return Err(ConfigError::new(
                "env",
                format!("{name:?} cannot be set: it is empty, or holds = or NUL"),
            ));
        }
        let cores = self.cores.map(|cores| cores.numbers(machine.cores())).transpose();
        let cores = cores.map_err(|cause| ConfigError::new("cores", cause))?;
        let command: Vec<OsString> = self.command.iter().map(OsString::from).collect();
        let variables: Vec<_> = self.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let common = guest.launch(&command, &variables);
        let launch = Launch {
            cwd: self.cwd.or(common.cwd),
            stdin: self.stdin.or(common.stdin),
            stdout: self.stdout,
            stderr: self.stderr,
            affinity: cores
                .as_ref()
                .map(|cores| cores.iter().flat_map(|&core| machine.cpus_of(core)).collect()),
            ..common
        };
        check_loads(&launch)?;
        Ok(Member { launch, cores: cores.unwrap_or_default() })
    }
}

impl Cores {
    /// The cores in order, on a machine of `count`.
    fn numbers(self, count: usize) -> Result<Vec<usize>, String> {
        let ranges = match self {
            Cores::List(cores) => cores.into_iter().map(|core| (core, core)).collect(),
            Cores::Ranges(text) => {
                let ranges = text.split([',', ';']).map(range).collect::<Option<Vec<_>>>();
                ranges
                    .ok_or_else(|| format!("expected numbers and ranges such as \"0-3,8\", not {text:?}"))?
            }
        };
        match ranges.iter().map(|&(_, last)| last).max() {
            None => Err("name at least one core, or leave the key out to allow all".into()),
            Some(last) if last >= count => {
                Err(format!("there is no core {last}; the machine has 0 to {}", count - 1))
            }
            Some(_) => {
                Ok(BTreeSet::from_iter(ranges.into_iter().flat_map(|(a, b)| a..=b)).into_iter().collect())
            }
        }
    }
}

fn range(text: &str) -> Option<(usize, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some((first.trim().parse().ok()?, last.trim().parse().ok()?)).filter(|(first, last)| first <= last)
}

/// Loads the program into a kernel of its own, with no streams.
pub(crate) fn check_loads(launch: &Launch) -> Result<(), ConfigError> {
    for (key, path) in [("cwd", &launch.cwd), ("stdin", &launch.stdin)] {
        if let Some(path) = path {
            fs::metadata(path)
                .map_err(|error| ConfigError::new(key, format!("{}: {error}", path.display())))?;
        }
    }
    let trial = Launch { stdin: None, stdout: None, stderr: None, affinity: None, ..launch.clone() };
    let loaded = Kernel::new(Platform::default()).and_then(|mut kernel| kernel.spawn(&trial));
    loaded.map(drop).map_err(|error| ConfigError::new("command", error.to_string()))
}

/// Refuses an output file that cannot be made, or that would overwrite an input or another output.
fn check_outputs(members: &[Member]) -> Result<(), ConfigError> {
    let identity = |path: &Path| path.canonicalize().or_else(|_| path::absolute(path)).unwrap_or_default();
    let mut used: BTreeSet<PathBuf> =
        members.iter().filter_map(|member| member.launch.stdin.as_deref()).map(identity).collect();
    for (index, Member { launch, .. }) in members.iter().enumerate() {
        let outputs = [("stdout", &launch.stdout), ("stderr", &launch.stderr)];
        for (key, path) in outputs.into_iter().filter_map(|(key, path)| Some((key, path.as_ref()?))) {
            let is_device = path.exists() && !path.is_file();
            let cause = match identity(path) {
                file if file.is_dir() => "is a folder",
                file if !file.parent().is_some_and(Path::is_dir) => "is in a folder that does not exist",
                file if !is_device && !used.insert(file.clone()) => {
                    "is already an input or an output of this mix"
                }
                _ => continue,
            };
            return Err(ConfigError::new(
                format!("program.{index}.{key}"),
                format!("{} {cause}", path.display()),
            ));
        }
    }
    Ok(())
}
