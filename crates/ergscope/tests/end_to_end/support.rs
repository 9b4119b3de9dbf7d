//! A scratch folder in which to run the command.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use ergscope_results::Results;
use tempfile::TempDir;

pub(crate) const ERGSCOPE: &str = env!("CARGO_BIN_EXE_ergscope");
pub(crate) const MODES: [&str; 2] = ["--mode functional", "--mode detailed"];

/// guest.c, built once.
static GUEST: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (fresh, program) = (folder.join(format!("guest-{}", std::process::id())), folder.join("guest"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/end_to_end/guest.c");
    assert!(
        Command::new("gcc")
            .args(["-O2", "-static", "-pthread", source, "-o"])
            .arg(&fresh)
            .status()
            .unwrap()
            .success()
    );
    fs::rename(fresh, &program).unwrap();
    program
});

/// A folder that holds `./guest` and input.txt.
pub(crate) struct Scratch {
    folder: TempDir,
    runs: Cell<u32>,
}

/// A simulation that wrote its results.
pub(crate) struct Run {
    pub(crate) output: Output,
    pub(crate) folder: PathBuf,
    pub(crate) results: Results,
}

impl Scratch {
    pub(crate) fn new() -> Scratch {
        let scratch = Scratch { folder: tempfile::tempdir().unwrap(), runs: Cell::new(0) };
        std::os::unix::fs::symlink(&*GUEST, scratch.path("guest")).unwrap();
        scratch.write(
            "input.txt",
            (0..400).map(|i| format!("line {} of {i}\n", i * 7919 % 1009)).collect::<String>(),
        );
        scratch
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A program that starts in this folder, with no input and a plain environment.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LANG", "C");
        command
    }

    /// The simulator, with arguments that hold no spaces.
    pub(crate) fn ergscope(&self, arguments: &str) -> Command {
        let mut command = self.command(ERGSCOPE);
        command.args(arguments.split_whitespace());
        command
    }

    /// What a subcommand prints when it succeeds.
    #[track_caller]
    pub(crate) fn prints(&self, arguments: &str) -> String {
        let output = self.ergscope(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", text(&output.stderr));
        text(&output.stdout)
    }

    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, words: &[&str]) {
        let output = self.ergscope(arguments).output().unwrap();
        let message = text(&output.stderr);
        assert_eq!(output.status.code(), Some(125), "{arguments}: {message}");
        assert!(
            words.iter().all(|word| message.contains(word)),
            "{arguments}: wanted {words:?} in: {message}"
        );
    }

    /// Simulates a command, or with none the mix that `options` names.
    #[track_caller]
    pub(crate) fn run(&self, options: &str, command: &[&str]) -> Run {
        let name = format!("out{}", self.runs.replace(self.runs.get() + 1));
        let output = self.ergscope(&format!("run --out {name} {options} --")).args(command).output().unwrap();
        let folder = self.path(&name);
        let Ok(results) = Results::read(&folder) else {
            panic!("{options} {command:?}: {}", text(&output.stderr))
        };
        Run { output, folder, results }
    }

    /// Simulates a command, and requires the output and the status of its native run.
    #[track_caller]
    pub(crate) fn like_host(&self, options: &str, command: &[&str]) -> Run {
        let native = self.command(command[0]).args(&command[1..]).output().unwrap();
        assert!(!native.stdout.is_empty(), "{command:?} prints nothing: {}", text(&native.stderr));
        let run = self.run(options, command);
        assert_eq!(run.output.status.code(), native.status.code(), "{options} {command:?}: {}", run.errors());
        assert!(run.output.stdout == native.stdout, "{options} {command:?} printed: {}", run.printed());
        run
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn stat(&self, name: &str) -> f64 {
        let Some(value) = self.results.stats.get(name) else { panic!("there is no statistic {name}") };
        value
    }

    pub(crate) fn printed(&self) -> String {
        text(&self.output.stdout)
    }

    pub(crate) fn errors(&self) -> String {
        text(&self.output.stderr)
    }

    /// A column of intervals.csv.
    pub(crate) fn intervals(&self, name: &str) -> Vec<f64> {
        let table = fs::read_to_string(self.folder.join("intervals.csv")).unwrap();
        let column = table.lines().next().unwrap().split(',').position(|header| header == name).unwrap();
        table.lines().skip(1).map(|row| row.split(',').nth(column).unwrap().parse().unwrap()).collect()
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

pub(crate) fn make_executable(path: &Path) {
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
}
