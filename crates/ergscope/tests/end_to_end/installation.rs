//! The files that go with the command, each read by the tool that it is for, and `doctor`.

use std::fs;

use crate::support::{Scratch, make_executable, text};

/// Prints each file's name, and then the key of each fault.
const VALIDATOR: &str = r#"
import json, sys, tomllib, jsonschema
schema = json.load(open("schema.json"))
jsonschema.Draft7Validator.check_schema(schema)
for name in sys.argv[1:]:
    for error in jsonschema.Draft7Validator(schema).iter_errors(tomllib.load(open(name, "rb"))):
        print(f"{name}: {'.'.join(map(str, error.path))}: {error.message}")
"#;

/// What an independent validator finds wrong with some machine files, which are named by their index.
fn faults(scratch: &Scratch, files: &[String]) -> String {
    scratch.write("schema.json", scratch.prints("generate schema"));
    let mut python = scratch.command("python3");
    python.args(["-c", VALIDATOR]);
    for (index, file) in files.iter().enumerate() {
        scratch.write(&format!("{index}.toml"), file);
        python.arg(format!("{index}.toml"));
    }
    let output = python.output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

#[test]
fn the_schema_accepts_every_preset_and_what_users_write() {
    let scratch = Scratch::new();
    let manual = include_str!("../../../../docs/machines.md").split("```").skip(1).step_by(2);
    let mut files = Vec::from_iter(manual.filter_map(|block| block.strip_prefix("toml")).map(String::from));
    files.extend(
        [
            "",
            include_str!("../../../../examples/machines/two-memories.toml"),
            "extends = 'v100'\ngpu = 'none'",
            "extends = 'big-little'\ncpu.kinds.little = 'none'\nmem.kinds.little = 'none'",
            "[gpu]\nextends = 'h100'\nunits = 8\nmem.l2.size = 4194304",
            "mem.l1d.prefetch = 'none'\ncpu.branch.predictor = 'perfect'\ncpu.units.alu.ports.0 = 'alu4'",
        ]
        .map(String::from),
    );
    for file in &files {
        scratch.write("own.toml", file);
        scratch.prints("machines own.toml");
    }
    for preset in ergscope_machine::presets() {
        files.push(scratch.prints(&format!("machines {}", preset.name)));
    }
    assert_eq!(faults(&scratch, &files), "");
}

#[test]
fn the_schema_refuses_what_the_simulator_refuses() {
    let scratch = Scratch::new();
    let cases = [
        ("extend = 'zen3'", "'extend'"),
        ("cpu.rob_entrys = 1", "'rob_entrys'"),
        ("cpu.kinds.small.core = 1", "'core'"),
        ("mem.l3.sise = '1MiB'", "'sise'"),
        ("mem.networks.complex.topolgy = 'mesh'", "'topolgy'"),
        ("gpu.power.volt = 1", "'volt'"),
        ("cpu.cores = 'many'", "cpu.cores"),
        ("cpu.branch.predictor = 'psychic'", "cpu.branch.predictor"),
        ("mem.l3 = 'off'", "mem.l3"),
        ("os = 'none'", "os"),
    ];
    let faults = faults(&scratch, &cases.map(|(file, _)| file.to_string()));
    for (index, (file, culprit)) in cases.iter().enumerate() {
        scratch.refuses(&format!("machines {index}.toml"), &[]);
        let mut own = faults.lines().filter_map(|line| line.strip_prefix(&format!("{index}.toml")));
        assert!(own.any(|fault| fault.contains(culprit)), "{file}: {faults}");
    }
}

#[test]
fn bash_completes_commands_flags_and_choices() {
    let scratch = Scratch::new();
    scratch.write("script", scratch.prints("generate completions bash"));
    let complete = r#". ./script; COMP_WORDS=(ergscope "$@") COMP_CWORD=$#
        _ergscope ergscope "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in
        [("doc", "doctor"), ("run --max-i", "--max-instructions"), ("run --mode f", "functional")]
    {
        let output = scratch.command("bash").args(["-c", complete, "bash"]).args(typed.split(' ')).output();
        assert_eq!(text(&output.unwrap().stdout).trim(), offered);
    }
    for shell in ["zsh", "fish", "elvish", "PowerShell"] {
        assert!(scratch.prints(&format!("generate completions {shell}")).contains("max-instructions"));
    }
}

#[test]
fn every_command_has_a_man_page_that_groff_sets() {
    let scratch = Scratch::new();
    scratch.prints("generate man new/man1");
    let set = |name: &str| {
        let mut groff = scratch.command("groff");
        let output =
            groff.args(["-man", "-Tascii", "-P-cbou", &format!("new/man1/{name}.1")]).output().unwrap();
        assert!(output.status.success(), "{name}: {}", text(&output.stderr));
        text(&output.stdout)
    };
    assert!(set("ergscope").contains("ERGSCOPE_LIBCLC"));
    assert!(set("ergscope-run").contains("--max-instructions"));
    assert!(set("ergscope-cc").lines().any(|line| line.trim() == "The flags are nvcc's:"));
    let help = scratch.prints("--help");
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let names = Vec::from_iter(listed.map_while(|line| line.split_whitespace().next()));
    assert!(names.contains(&"doctor"), "{help}");
    for name in names.into_iter().filter(|&name| name != "help") {
        assert!(scratch.path(&format!("new/man1/ergscope-{name}.1")).exists(), "{name}");
    }
    scratch.refuses("generate man input.txt", &["input.txt"]);
}

#[test]
fn the_printed_header_is_the_one_in_the_checkout() {
    assert_eq!(Scratch::new().prints("generate header"), include_str!("../../../../include/ergscope.h"));
}

#[test]
fn the_doctor_finds_what_is_there_and_names_the_packages_of_the_rest() {
    let scratch = Scratch::new();
    let examine = |variables: &[(&str, &str)]| {
        let output = scratch.ergscope("doctor").envs(variables.iter().copied()).output().unwrap();
        assert!(output.status.success(), "{}", text(&output.stderr));
        text(&output.stdout)
    };
    let count = |report: &str, state: &str, part: &str| {
        report
            .lines()
            .filter(|line| line.strip_prefix(state).is_some_and(|rest| rest.trim().starts_with(part)))
            .count()
    };
    let path = |name: &str| scratch.path(name).to_str().unwrap().to_string();

    let whole = examine(&[("HOME", &path("home"))]);
    for (part, rows) in [("OpenCL", 4), ("CUDA", 1), ("32-bit", 1), ("C compiler", 1), ("Kernel cache", 1)] {
        assert_eq!(count(&whole, "ok", part), rows, "{whole}");
    }
    assert!(!scratch.path("home").exists());

    fs::create_dir(scratch.path("bin")).unwrap();
    scratch.write("bin/sbatch", "");
    make_executable(&scratch.path("bin/sbatch"));
    let bare = examine(&[("PATH", &path("bin")), ("HOME", &path("input.txt")), ("ERGSCOPE_JIT", "0")]);
    for (part, rows) in [("OpenCL for", 3), ("CUDA", 1), ("Slurm", 1), ("JIT", 1), ("Kernel cache", 1)] {
        assert_eq!(count(&bare, "missing", part), rows, "{bare}");
    }
    for advice in
        ["apt install clang-15", "squeue is not on PATH: `apt install slurm-client`", "ERGSCOPE_JIT=0"]
    {
        assert!(bare.contains(advice), "{bare}");
    }
    assert!(examine(&[("ERGSCOPE_LIBCLC", &path("bin"))]).contains("libclc-15"));
}
