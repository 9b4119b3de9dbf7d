//! The programs of a plan, as arguments for the simulator.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ergscope_engine::ConfigError;
use ergscope_machine::Document;
use serde::Deserialize;
use toml::{Table, Value};

use super::{Check, PLAN_KEYS, parse_duration, text};
use crate::Error;
use crate::digest::Input;
use crate::job::Work;

/// The user's variables that `ergscope run` gives a guest.
const PASSED_ON: [&str; 4] = ["PATH", "HOME", "LANG", "LD_LIBRARY_PATH"];
/// Given as `options`, these would escape the checks or the key.
const RESERVED: [&str; 13] = [
    "--",
    "--machine",
    "--gpu",
    "--set",
    "--out",
    "--force",
    "--list-inputs",
    "--mix",
    "--restore",
    "--cwd",
    "--stdin",
    "--env",
    "--inherit-env",
];

/// What the top level gives every program, unless the program's own table says otherwise.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Common {
    mode: Option<Value>,
    skip: Option<Value>,
    warmup: Option<Value>,
    max_instructions: Option<Value>,
    timeout: Option<Value>,
    env: BTreeMap<String, String>,
    options: Vec<String>,
}

pub(super) const COMMON_KEYS: &[&str] =
    &["mode", "skip", "warmup", "max_instructions", "timeout", "env", "options"];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: Vec<String>,
    restore: Option<String>,
    replay: Vec<String>,
    cwd: Option<String>,
    stdin: Option<String>,
    inputs: Vec<String>,
    status: u8,
}

const ENTRY_KEYS: &[&str] = &["command", "restore", "replay", "cwd", "stdin", "inputs", "status"];

struct Program<'a> {
    /// Where its table is.
    key: String,
    entry: Entry,
    own: Common,
    shared: &'a Common,
}

pub(super) fn read(
    document: &Document,
    programs: &Table,
    check: Check,
) -> Result<Vec<(String, Work)>, Error> {
    let shared: Common = document.read_at("", PLAN_KEYS)?;
    let read_one = |(name, value): (&String, &Value)| {
        let key = format!("programs.{name}");
        let (entry, own) = match value {
            Value::Table(_) => (document.read_at(&key, COMMON_KEYS)?, document.read_at(&key, ENTRY_KEYS)?),
            _ => (Entry { command: document.read_at(&key, &[])?, ..Entry::default() }, Common::default()),
        };
        let work = Program { key, entry, own, shared: &shared }.work(check);
        Ok((name.clone(), work.map_err(|error| document.locate(&error))?))
    };
    programs.iter().map(read_one).collect()
}

impl Program<'_> {
    fn work(&self, check: Check) -> Result<Work, ConfigError> {
        let Entry { command, restore, replay, .. } = &self.entry;
        if [!command.is_empty(), restore.is_some(), !replay.is_empty()].iter().filter(|&&given| given).count()
            != 1
        {
            return Err(ConfigError::new(
                &self.key,
                "give either a command, a checkpoint to restore, or traces to replay",
            ));
        }
        let options = self.options()?;
        let mut words = vec![if replay.is_empty() { "run" } else { "replay" }.to_string()];
        words.extend(options.iter().map(|(_, word)| word.clone()));
        if restore.is_none() {
            words.push("--".into());
            words.extend(command.iter().chain(replay).cloned());
        }
        if words.iter().any(|word| word.contains('\0')) {
            return Err(ConfigError::new(&self.key, "an argument cannot hold a NUL"));
        }
        let inputs = self.inputs()?;
        check(&words).map_err(|cause| {
            let is_named = |word: &str| {
                word.starts_with("--") && word.split('=').next().is_some_and(|flag| cause.contains(flag))
            };
            ConfigError::new(
                options.iter().find(|(_, word)| is_named(word)).map_or(&self.key, |(key, _)| key),
                &cause,
            )
        })?;
        let timeout = self.chosen("timeout", |common| &common.timeout);
        let timeout =
            timeout.map(|(key, text)| parse_duration(&text).map_err(|cause| ConfigError::new(key, cause)));
        Ok(Work {
            words,
            environment: self.environment()?,
            inputs,
            status: self.entry.status,
            timeout: timeout.transpose()?.map(|limit| limit.as_secs_f64()),
        })
    }

    fn own_key(&self, name: &str) -> String {
        format!("{}.{name}", self.key)
    }

    /// The program's own value or else the plan's, after the key that gives it.
    fn chosen(&self, name: &str, field: fn(&Common) -> &Option<Value>) -> Option<(String, String)> {
        let own = field(&self.own).as_ref().map(|value| (self.own_key(name), text(value)));
        own.or_else(|| Some((name.into(), text(field(self.shared).as_ref()?))))
    }

    fn variables(&self) -> BTreeMap<&String, &String> {
        self.shared.env.iter().chain(&self.own.env).collect()
    }

    /// Each option, after the key that gives it.
    fn options(&self) -> Result<Vec<(String, String)>, ConfigError> {
        let of_entry = |name, value: &Option<String>| Some((self.own_key(name), value.clone()?));
        let valued = [
            ("mode", self.chosen("mode", |common| &common.mode)),
            ("skip", self.chosen("skip", |common| &common.skip)),
            ("warmup", self.chosen("warmup", |common| &common.warmup)),
            ("max-instructions", self.chosen("max_instructions", |common| &common.max_instructions)),
            ("restore", of_entry("restore", &self.entry.restore)),
            ("cwd", of_entry("cwd", &self.entry.cwd)),
            ("stdin", of_entry("stdin", &self.entry.stdin)),
        ];
        let mut options: Vec<_> = valued
            .into_iter()
            .filter_map(|(flag, given)| given.map(|(key, value)| (key, format!("--{flag}={value}"))))
            .collect();
        // Only a guest that starts can be given variables.
        if !self.entry.command.is_empty() {
            options.extend(
                self.variables().iter().map(|(name, value)| ("env".into(), format!("--env={name}={value}"))),
            );
        } else if !self.own.env.is_empty() {
            return Err(ConfigError::new(self.own_key("env"), "only a command has an environment"));
        }
        for (key, words) in
            [("options".into(), &self.shared.options), (self.own_key("options"), &self.own.options)]
        {
            let is_reserved = |word: &&String| RESERVED.contains(&word.split('=').next().unwrap_or_default());
            if let Some(word) = words.iter().find(is_reserved) {
                return Err(ConfigError::new(
                    key,
                    format!("{word} cannot be an option of a sweep, which has keys for what it may set"),
                ));
            }
            options.extend(words.iter().map(|word| (key.clone(), word.clone())));
        }
        Ok(options)
    }

    fn environment(&self) -> Result<BTreeMap<String, Option<String>>, ConfigError> {
        let variable = |name: &str| match env::var(name) {
            Err(env::VarError::NotUnicode(_)) => {
                Err(ConfigError::new(&self.key, format!("your {name} is not UTF-8")))
            }
            value => Ok((name.into(), value.ok())),
        };
        PASSED_ON.into_iter().map(variable).collect()
    }

    fn inputs(&self) -> Result<Vec<Input>, ConfigError> {
        let Entry { command, restore, replay, stdin, inputs, .. } = &self.entry;
        let mut found: Vec<Input> =
            command.first().and_then(|name| self.executable(name)).map(Input::of_guest).into_iter().collect();
        let named = [
            ("stdin", stdin.as_slice(), false),
            ("inputs", inputs, false),
            ("restore", restore.as_slice(), true),
            ("replay", replay, true),
        ];
        for (key, paths, unpacked) in named {
            for path in paths.iter().map(Path::new) {
                // The list of an Accel-Sim trace stands for the kernels beside it.
                let is_list =
                    key == "replay" && path.extension().is_some_and(|ending| ending == "g") && path.exists();
                let root = if is_list { Path::new(".").join(path).with_file_name("") } else { path.into() };
                let files = files_under(&root).map_err(|cause| {
                    ConfigError::new(self.own_key(key), format!("{}: {cause}", path.display()))
                })?;
                let is_wanted = |file: &PathBuf| {
                    !is_list || file.ends_with(path) || file.to_string_lossy().contains(".trace")
                };
                found.extend(files.into_iter().filter(is_wanted).map(|path| Input { path, unpacked }));
            }
        }
        Ok(found)
    }

    /// The file that a command's first word stands for.
    fn executable(&self, name: &str) -> Option<PathBuf> {
        let cwd = Path::new(self.entry.cwd.as_deref().unwrap_or_default());
        if name.contains('/') {
            return Some(cwd.join(name));
        }
        let given = self.own.env.get("PATH").or(self.shared.env.get("PATH"));
        let search = given.map(|path| path.into()).or_else(|| env::var_os("PATH"))?;
        env::split_paths(&search).map(|folder| cwd.join(folder).join(name)).find(|path| path.is_file())
    }
}

/// A file, or the files of a folder in order. Within a folder, links to folders are not followed.
fn files_under(path: &Path) -> std::io::Result<Vec<PathBuf>> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        let is_repeatable = metadata.is_file() || path == Path::new("/dev/null");
        return if is_repeatable {
            Ok(vec![path.into()])
        } else {
            Err(std::io::Error::other("every run reads this, so it must be a regular file"))
        };
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        files.extend(if entry.file_type()?.is_dir() {
            files_under(&entry.path())?
        } else {
            vec![entry.path()]
        });
    }
    files.sort();
    Ok(files)
}
