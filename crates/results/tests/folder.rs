//! The results folder, written and read back.

use std::fs;
use std::path::Path;

use ergscope_results::{Destination, Ending, Error, Results, Run, Value, Writer};

fn results(cycles: u64) -> Results {
    let stats =
        [("cpu.cycles".to_string(), Value::Count(cycles)), ("cpu.ipc".into(), Value::Real(0.1 + 0.2))];
    let run = Run { ending: Ending::Exited { status: 3 }, ..Run::default() };
    Results { run, stats: stats.into_iter().collect() }
}

fn writer(path: &Path, force: bool) -> Result<Writer, Error> {
    Writer::new(Destination::Folder { path: path.into(), force }, "name = \"m\"\n".into())
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn results_read_back_exactly() {
    let scratch = tempfile::tempdir().unwrap();
    let out = scratch.path().join("new/deeper");
    let mut writer = writer(&out, false).unwrap();
    writer.header(&["cpu.cycles".into(), "cpu.ipc".into()]).unwrap();
    writer.interval(&[Value::Count(u64::MAX), Value::Real(0.5)]).unwrap();
    writer.interval(&[Value::Count(0), Value::Real(2.0)]).unwrap();
    assert_eq!(writer.finish(&results(u64::MAX)).unwrap(), out);
    assert_eq!(Results::read(&out).unwrap(), results(u64::MAX));
    assert_eq!(names_in(&out), ["intervals.csv", "machine.toml", "stats.json"]);
    assert_eq!(
        fs::read_to_string(out.join("intervals.csv")).unwrap(),
        "interval,cpu.cycles,cpu.ipc\n0,18446744073709551615,0.5\n1,0,2.0\n"
    );
}

#[test]
fn a_run_that_never_finishes_changes_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let unfinished = writer(&scratch.path().join("out"), false).unwrap();
    assert!(names_in(scratch.path()).is_empty());
    drop(unfinished);
    writer(scratch.path(), false).unwrap().finish(&results(1)).unwrap();
    drop(writer(scratch.path(), true).unwrap());
    assert_eq!(Results::read(scratch.path()).unwrap(), results(1));
}

#[test]
fn force_replaces_only_the_files_of_a_run() {
    let scratch = tempfile::tempdir().unwrap();
    writer(scratch.path(), false).unwrap().finish(&results(1)).unwrap();
    fs::write(scratch.path().join("notes.txt"), "mine").unwrap();
    assert!(writer(scratch.path(), false).err().unwrap().to_string().contains("--force"));
    writer(scratch.path(), true).unwrap().finish(&results(2)).unwrap();
    assert_eq!(Results::read(scratch.path()).unwrap(), results(2));
    assert_eq!(fs::read_to_string(scratch.path().join("notes.txt")).unwrap(), "mine");
}

#[test]
fn two_runs_that_were_given_one_folder_both_keep_their_results() {
    let scratch = tempfile::tempdir().unwrap();
    let [first, second] = [(); 2].map(|()| writer(scratch.path(), false).unwrap());
    let folders = [first.finish(&results(1)).unwrap(), second.finish(&results(2)).unwrap()];
    assert_eq!(folders.map(|folder| Results::read(&folder).unwrap()), [results(1), results(2)]);
}

#[test]
fn a_file_in_the_way_is_refused_before_the_run() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("file"), "").unwrap();
    fs::create_dir(scratch.path().join("stats.json")).unwrap();
    for path in ["file", "file/below", ""] {
        assert!(writer(&scratch.path().join(path), true).is_err(), "{path}");
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_with_the_cause() {
    let scratch = tempfile::tempdir().unwrap();
    assert!(Results::read(scratch.path()).unwrap_err().to_string().contains("no stats.json"));
    for (text, cause) in [
        ("{\"format\": 1,\n\"run\": {", "line 2"),
        ("{\"format\": 2, \"other\": []}", "format 2"),
        ("{\"stats\": {}}", "`format`"),
        ("{\"format\": 1, \"run\": {}, \"stats\": {\"a\": \"b\"}}", "must be a number"),
    ] {
        fs::write(scratch.path().join("stats.json"), text).unwrap();
        let message = Results::read(scratch.path()).unwrap_err().to_string();
        assert!(message.contains("stats.json") && message.contains(cause), "{message}");
    }
}

#[test]
fn keys_that_a_later_release_adds_are_passed_over() {
    let scratch = tempfile::tempdir().unwrap();
    let text = "\u{feff}{\"format\": 1, \"run\": {\"new\": 1, \"ending\": {\"kind\": \"new\"}}, \"stats\": {\"a\": 2}}";
    fs::write(scratch.path().join("stats.json"), text).unwrap();
    assert_eq!(Results::read(scratch.path()).unwrap().stats.get("a"), Some(2.0));
}

#[test]
fn force_spares_a_machine_file_of_the_users_own() {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join("machine.toml"), "# mine").unwrap();
    assert!(writer(scratch.path(), true).err().unwrap().to_string().contains("no run wrote this file"));
}
