//! Command lines without a guest: what files become, and the components that run alone.

mod alone;
mod coherence;
mod dialect;
mod machines;
mod samples;

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use ergscope_m2s::{Host, Plot};
use ergscope_machine::Machine;
use ergscope_sim::Observations;

/// A folder, and what the last command said.
struct Desk {
    folder: tempfile::TempDir,
    said: String,
    warnings: Vec<String>,
}

impl Desk {
    fn with(files: &[(&str, &str)]) -> Desk {
        let desk = Desk { folder: tempfile::tempdir().unwrap(), said: String::new(), warnings: Vec::new() };
        files.iter().for_each(|(name, text)| desk.write(name, text));
        desk
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// A word that starts with `@` is a file of the folder.
    fn run(&mut self, arguments: &str) -> Result<(), String> {
        (self.said, self.warnings) = Default::default();
        let word = |word: &str| {
            word.strip_prefix('@').map_or(word.into(), |name| self.folder.path().join(name).into())
        };
        let arguments: Vec<OsString> = arguments.split_whitespace().map(word).collect();
        ergscope_m2s::execute(&arguments, self).map_err(|error| error.to_string())
    }

    /// The machine that `--emit-machine` writes, as the TOML reader finds it.
    #[track_caller]
    fn machine(&mut self, arguments: &str) -> Machine {
        self.run(&format!("{arguments} --emit-machine @machine.toml")).unwrap();
        self.load("machine.toml")
    }

    #[track_caller]
    fn load(&self, name: &str) -> Machine {
        Machine::load(self.folder.path().join(name).to_str().unwrap(), &[]).unwrap()
    }

    #[track_caller]
    fn refuses(&mut self, arguments: &str, words: &[&str]) {
        let error = self.run(arguments).unwrap_err();
        assert!(words.iter().all(|word| error.contains(word)), "wanted {words:?} in: {error}");
    }

    /// The first value of a key in a report, from a section on.
    #[track_caller]
    fn value(&self, report: &str, section: &str, key: &str) -> f64 {
        let report = self.read(report);
        let mut lines = report.lines().skip_while(|line| !line.contains(section));
        lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(" = ")).unwrap().parse().unwrap()
    }
}

impl Host for Desk {
    fn print(&mut self, text: &str) {
        self.said += text;
    }

    fn tell(&mut self, text: &str) {
        self.said += text;
    }

    fn warn(&mut self, warning: &str) {
        self.warnings.push(warning.into());
    }

    fn is_interrupted(&self) -> bool {
        false
    }

    fn disassemble(&mut self, _file: &Path) -> Result<(), String> {
        unreachable!("no test here lists code")
    }

    fn draw(&mut self, _: &Machine, _: &Observations, _: &[Plot]) -> Vec<Result<Vec<u8>, String>> {
        unreachable!("no test here has a guest")
    }
}
