//! Bad input gets a message that names the cause, and costs the user nothing.

use std::fs;

use crate::support::{Scratch, make_executable};

/// The offset of `e_machine` in an ELF file, and its value for 64-bit Arm.
const MACHINE_FIELD: usize = 18;
const AARCH64: u8 = 183;

#[test]
fn a_program_that_cannot_start_leaves_no_folder() {
    let scratch = Scratch::new();
    let mut program = fs::read(scratch.path("guest")).unwrap();
    scratch.write("cut", &program[..3000]);
    program[MACHINE_FIELD] = AARCH64;
    scratch.write("foreign", &program);
    for name in ["cut", "foreign"] {
        make_executable(&scratch.path(name));
        scratch.refuses(&format!("disasm {name}"), &[name]);
    }
    for name in ["no-such-program", "./cut", "./foreign", "./input.txt", "/usr"] {
        scratch.refuses(&format!("run -- {name}"), &[name.trim_start_matches("./")]);
    }
    scratch.refuses("run --stdin absent.txt -o new/out -- true", &["absent.txt"]);
    scratch.refuses("run --cwd absent -- true", &["absent"]);
    assert!(!scratch.path("ergscope-out").exists() && !scratch.path("new").exists());
}

#[test]
fn a_bad_machine_is_refused_with_its_place() {
    let scratch = Scratch::new();
    scratch.write("m.toml", "[cpu]\ncores = \"many\"\n");
    scratch.refuses("run --machine m.toml -- true", &["m.toml:2", "cpu.cores"]);
    scratch.refuses("run --machine zen4 -- true", &["zen4", "skylake"]);
    scratch.refuses("run --set cpu.rob_entrys=9 -- true", &["cpu.rob_entries"]);
    scratch.refuses("run --set mem.l2.size=1PiB -- true", &["mem.l2.size"]);
    scratch.refuses("run --set mem.l2.ways=0 -- true", &["mem.l2.ways"]);
    scratch.write("graph.toml", "[mem.l3]\n\nbelow = [\"nowhere\"]\n");
    scratch.refuses("machines graph.toml", &["graph.toml:3", "nowhere"]);
}

#[test]
fn bad_options_are_refused() {
    let scratch = Scratch::new();
    scratch.refuses("run", &["PROGRAM"]);
    scratch.refuses("run --skip lots -- true", &["--skip", "30M"]);
    scratch.refuses("run --interval 0 -- true", &["--interval"]);
    scratch.refuses("run --env NAME -- true", &["NAME=VALUE"]);
    scratch.refuses("run --mode exact -- true", &["functional"]);
    scratch.refuses("run --mix mix.toml -- true", &["--mix"]);
    scratch.refuses("report .", &["stats.json"]);
    scratch.refuses("counters zzz", &["zzz"]);
}

#[test]
fn a_folder_in_use_keeps_its_files() {
    let scratch = Scratch::new();
    scratch.run("--mode functional", &["true"]);
    scratch.write("out0/notes.txt", "mine");
    let earlier = scratch.read("out0/stats.json");
    scratch.refuses("run -o out0 -- true", &["out0", "--force"]);
    scratch.refuses("run -o out0 --force -- no-such-program", &["no-such-program"]);
    assert_eq!(scratch.read("out0/stats.json"), earlier);
    scratch.prints("run --mode functional -o out0 --force -- ./guest sum 1");
    assert_ne!(scratch.read("out0/stats.json"), earlier);
    assert_eq!(scratch.read("out0/notes.txt"), "mine");
}
