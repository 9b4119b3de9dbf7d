//! `ergscope sweep` on this machine.

use std::collections::BTreeMap;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::fs::{CWD, Mode, mkfifoat};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Scratch, text};

/// Notes each start in `started`, then waits for ever unless `go` exists.
pub(crate) const GATED: &str =
    r#"["sh", "-c", "[ -e go ] && gate=input.txt; echo >> started; read line < ${gate-gate}"]"#;

pub(crate) fn with_gate() -> Scratch {
    let scratch = Scratch::new();
    mkfifoat(CWD, scratch.path("gate"), Mode::RWXU).unwrap();
    scratch.write("started", "");
    scratch
}

pub(crate) fn starts(scratch: &Scratch) -> usize {
    scratch.read("started").lines().count()
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(240);
    while !condition() {
        assert!(Instant::now() < deadline, "the wait was in vain");
        thread::sleep(Duration::from_millis(100));
    }
}

pub(crate) fn table(scratch: &Scratch, name: &str) -> Vec<BTreeMap<String, String>> {
    csv::Reader::from_path(scratch.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
}

pub(crate) fn column(scratch: &Scratch, name: &str, column: &str) -> Vec<String> {
    table(scratch, name).iter().map(|row| row[column].clone()).collect()
}

/// Runs a sweep of plan.toml into `out`, requires its exit status, and returns what it told the user.
#[track_caller]
fn sweep(scratch: &Scratch, options: &str, status: i32) -> String {
    let output = scratch.ergscope(&format!("sweep plan.toml --out out {options}")).output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{}", text(&output.stderr));
    text(&output.stderr)
}

fn to_do(scratch: &Scratch) -> Vec<String> {
    let listed = scratch.prints("sweep plan.toml --out out --dry-run");
    listed.lines().filter_map(|line| Some(line.strip_prefix("run ")?.trim().into())).collect()
}

#[test]
fn a_row_is_the_run_at_its_point_and_a_wider_plan_runs_only_what_is_new() {
    let scratch = Scratch::new();
    let plan = |axes| {
        format!(
            "machine = \"little\"\nmax_instructions = \"20k\"\n[programs]\n\"=sum\" = [\"true\"]\n[axes]\n{axes}"
        )
    };
    scratch.write("plan.toml", plan("\"mem.l2.latency\" = [12, 40]"));
    assert_eq!(to_do(&scratch), ["=sum mem.l2.latency=12  (new)", "=sum mem.l2.latency=40  (new)"]);
    assert!(!scratch.path("out").exists());
    assert!(sweep(&scratch, "", 0).contains("[2/2] ok"));
    assert!(scratch.read("out/results.csv").starts_with("program,mem.l2.latency,status,"));
    let row = &table(&scratch, "out/results.csv")[1];
    assert_eq!([&row["program"], &row["mem.l2.latency"], &row["status"]], ["'=sum", "40", "ok"]);
    let output = fs::File::create(scratch.path("output")).unwrap();
    let mut alone =
        scratch.ergscope("run -o alone -m little --set mem.l2.latency=40 --max-instructions 20k -- true");
    assert!(alone.stdout(output.try_clone().unwrap()).stderr(output).status().unwrap().success());
    let alone = ergscope_results::Results::read(&scratch.path("alone")).unwrap();
    assert!(alone.stats.under("").all(|(name, value)| row[name].parse() == Ok(value)));

    let before = scratch.read("out/results.csv");
    scratch.prints("pack out plan.toml");
    assert!(sweep(&scratch, "", 0).contains("2 in all, 0 to do"));
    assert_eq!(scratch.read("out/results.csv"), before);
    assert!(scratch.prints("report out").contains("1.000×  baseline"));
    scratch.prints("plot out front --out front.pdf");
    scratch.refuses("plot out ipc --out ipc.pdf", &["speedup and front"]);

    // Another spelling, and an axis at the value that it had, make no new point.
    scratch.write("plan.toml", plan("Mem.L2.latency = [\"40\", 20, 12]\ncpu.threads = [1]"));
    assert_eq!(to_do(&scratch), ["=sum mem.l2.latency=20 cpu.threads=1  (new)"]);
}

#[test]
fn a_run_is_done_again_when_what_it_read_has_changed() {
    let scratch = Scratch::new();
    scratch.write("script", "read line < link; echo $line > output; read line < output\n");
    std::os::unix::fs::symlink("input.txt", scratch.path("link")).unwrap();
    scratch.write("plan.toml", "mode = \"functional\"\n[programs]\nscript = [\"sh\", \"script\"]\n");
    sweep(&scratch, "", 0);
    scratch.write("output", "not an input");
    scratch.write("input.txt", scratch.read("input.txt"));
    assert!(to_do(&scratch).is_empty());

    scratch.write("other.txt", "other\n");
    fs::remove_file(scratch.path("link")).unwrap();
    std::os::unix::fs::symlink("other.txt", scratch.path("link")).unwrap();
    assert_eq!(to_do(&scratch), ["script  (./link has changed)"]);
    sweep(&scratch, "", 0);
    assert_eq!((scratch.read("output"), to_do(&scratch)), ("other\n".into(), vec![]));

    let listed =
        |name| scratch.ergscope("sweep plan.toml -o out -n").env(name, "other").output().unwrap().stdout;
    assert!(listed("LANG").starts_with(b"run") && listed("EDITOR").starts_with(b"done"));
}

#[test]
fn a_failure_or_a_time_out_is_recorded_and_the_rest_go_on() {
    let scratch = with_gate();
    let plan = |timeout| {
        format!(
            "mode = \"functional\"\n[programs]\nfails = [\"false\"]\nhangs = {{ command = {GATED}, timeout = {timeout} }}\n\
             expected = {{ command = [\"false\"], status = 1 }}\n"
        )
    };
    scratch.write("plan.toml", plan("0.5"));
    sweep(&scratch, "--jobs 1", 1);
    assert_eq!(column(&scratch, "out/results.csv", "status"), ["failed", "timeout", "ok"]);
    assert!(
        column(&scratch, "out/results.csv", "cpu.instructions")
            .iter()
            .map(String::is_empty)
            .eq([true, true, false])
    );
    assert_eq!(column(&scratch, "out/runs.csv", "message")[0], "the guest exited with status 1");
    assert!(scratch.prints("sweep plan.toml -o out -n").starts_with("done  fails"));
    assert!(scratch.prints("sweep plan.toml -o out -n --retry").starts_with("run   fails"));
    scratch.write("plan.toml", plan("\"1h\""));
    assert_eq!(to_do(&scratch), ["hangs  (it has more time)"]);
}

/// Whether a process runs in the scratch folder.
fn is_busy(scratch: &Scratch) -> bool {
    let folder = scratch.path(".").canonicalize().unwrap();
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .any(|process| process.path().join("cwd").read_link().is_ok_and(|cwd| cwd == folder))
}

/// A sweep that ends with the test, whatever happens.
pub(crate) struct Background(pub(crate) Child);

impl Background {
    /// Sends it a signal, and returns its exit status.
    pub(crate) fn stop(mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.0), signal).unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn a_sweep_that_is_stopped_or_killed_leaves_nothing_running_and_resumes() {
    let scratch = with_gate();
    scratch.write(
        "plan.toml",
        format!("mode = \"functional\"\n[programs]\nquick = [\"true\"]\ngated = {GATED}\n"),
    );
    for (turn, signal, status) in [(1, Signal::INT, Some(130)), (2, Signal::KILL, None)] {
        let running = Background(
            scratch.ergscope("sweep plan.toml -o out -j 1").stderr(Stdio::null()).spawn().unwrap(),
        );
        wait_until(|| starts(&scratch) == turn);
        scratch.refuses("sweep plan.toml -o out", &["another sweep is running"]);
        assert_eq!(running.stop(signal), status);
        wait_until(|| !is_busy(&scratch));
        assert_eq!(column(&scratch, "out/results.csv", "status"), ["ok", "pending"]);
    }
    scratch.write("go", "");
    assert!(sweep(&scratch, "", 0).contains("2 in all, 1 to do"));
    assert!(!scratch.path("out/attempts").exists());
}

#[test]
fn a_program_can_start_from_a_checkpoint() {
    let scratch = Scratch::new();
    scratch.prints("checkpoint --at 1000 --out saved -- true");
    scratch.write(
        "plan.toml",
        "mode = \"functional\"\n[programs]\nwhole = [\"true\"]\nrest = { restore = \"saved\" }\n",
    );
    sweep(&scratch, "", 0);
    let counts: Vec<u64> = column(&scratch, "out/results.csv", "cpu.instructions")
        .iter()
        .map(|count| count.parse().unwrap())
        .collect();
    assert_eq!(counts[0] - counts[1], 1000);
    scratch.prints("pack saved");
    assert!(to_do(&scratch).is_empty());
}

#[test]
fn a_bad_plan_is_refused_at_its_line_before_anything_runs() {
    let scratch = Scratch::new();
    let good = "[programs]\nok = [\"true\"]\n";
    for (before, after, words) in [
        ("", "[axes]\n\"mem.l2.size\" = [\n\"1MiB\",\n\"big\"]", &["plan.toml:6", "mem.l2.size=big"][..]),
        ("", "[axes]\n\"cpu.rob_entires\" = [1]", &["plan.toml:4", "cpu.rob_entries"]),
        ("", "[axes]\ncpu.cores = []", &["plan.toml:4", "list"]),
        ("", "[axes]\ncpu.cores = [1, 1]", &["plan.toml:4", "twice"]),
        ("", "[axes]\ncpu.cores = [1]\n[baseline]\ncpu.cores = 2", &["plan.toml:6", "not among"]),
        ("", "[axes]\nmachine = [\"zen3\", \"zen9\"]", &["plan.toml:4", "zen9"]),
        ("", "gone = [\"./gone\"]", &["plan.toml:3", "./gone"]),
        ("", "empty = []", &["plan.toml:3", "command"]),
        ("", "text = \"gzip -c x\"", &["plan.toml:3", "list"]),
        ("", "[programs.b]\ncommand = [\"true\"]\nstdin = \"gone\"", &["plan.toml:5", "gone"]),
        ("", "[programs.b]\nrestore = \"input.txt\"", &["plan.toml:", "input.txt", "checkpoint"]),
        ("", "[programs.b]\ncomand = [\"true\"]", &["plan.toml:4", "programs.b.command"]),
        ("mode = \"quick\"\n", "", &["plan.toml:1", "quick", "functional"]),
        ("skip = -1\n", "", &["plan.toml:1", "whole number"]),
        ("timeout = \"soon\"\n", "", &["plan.toml:1", "90s"]),
        ("options = [\"--inherit-env\"]\n", "", &["plan.toml:1", "--inherit-env"]),
        ("mashine = \"zen3\"\n", "", &["plan.toml:1", "machine"]),
    ] {
        scratch.write("plan.toml", format!("{before}{good}{after}"));
        scratch.refuses("sweep plan.toml --out out", words);
    }
    scratch.write("plan.toml", good);
    scratch.refuses("sweep plan.toml --out .", &["holds files"]);
    scratch.refuses("sweep plan.toml --out out --detach", &["--executor slurm"]);
    scratch.refuses("sweep --out out --collect", &["not a sweep"]);
    assert!(!scratch.path("out").exists());
}
