//! Machine files as users write them, and the errors that they get.

use std::fs;
use std::path::Path;

use ergscope_engine::{Bytes, Random};
use ergscope_machine::{Machine, presets};

/// Loads the first of some files. An error comes without the scratch folder's name.
fn load_files(files: &[(&str, &[u8])], settings: &[&str]) -> Result<Machine, String> {
    let scratch = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = scratch.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let settings: Vec<String> = settings.iter().map(|setting| setting.to_string()).collect();
    Machine::load(scratch.path().join(files[0].0).to_str().unwrap(), &settings)
        .map_err(|error| error.to_string().replace(&format!("{}/", scratch.path().display()), ""))
}

fn load(text: &str) -> Result<Machine, String> {
    load_files(&[("m.toml", text.as_bytes())], &[])
}

fn set(settings: &[&str]) -> Result<Machine, String> {
    load_files(&[("m.toml", b"")], settings)
}

#[track_caller]
fn assert_refused(loaded: Result<Machine, String>, start: &str, cause: &str) {
    let Err(message) = loaded else { panic!("accepted, instead of: {start} {cause}") };
    assert!(message.starts_with(start) && message.contains(cause), "wanted {start} … {cause}, got {message}");
}

#[test]
fn every_preset_is_sound_and_reads_back_from_its_text() {
    for preset in presets() {
        let machine = Machine::preset(preset.name).unwrap();
        assert_eq!(machine.name, preset.name);
        assert_eq!(machine.warnings(), [""; 0]);
        assert_eq!(load(&machine.to_toml()).unwrap(), machine);
    }
}

#[test]
fn printed_text_gives_each_meaning_and_source() {
    let text = set(&["cpu.rob_entries=100"]).unwrap().to_toml();
    assert!(
        text.contains(
            "# Slots in the reorder buffer.\nrob_entries = 100  # from --set cpu.rob_entries=100\n"
        )
    );
    assert!(text.contains("# Cores of this kind.\ncores = 8  # one core complex\n"), "{text}");
    assert!(text.contains("# From the preset zen3:\n# AMD Zen 3") && text.contains("srrip"), "{text}");
}

#[test]
fn a_machine_without_any_one_setting_reads_back_without_it() {
    let text = Machine::preset("zen3").unwrap().to_toml();
    let (mut table, mut dropped) = ("", 0);
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with(['#', ' ', ']'])) {
        let first = line.split(' ').next().unwrap();
        table = if line.starts_with('[') { first.trim_matches(['[', ']']) } else { table };
        let path = if line.starts_with('[') { table.to_string() } else { format!("{table}.{first}") };
        if let Ok(machine) = Machine::load("zen3", &[format!("{path}=none")]) {
            assert_eq!(load(&machine.to_toml()).unwrap(), machine, "{path}");
            dropped += 1;
        }
    }
    assert!(dropped > 5);
}

/// Each file there is a run's machine.toml, less its comments. A key that is added later needs a default.
#[test]
fn the_machine_files_of_earlier_results_still_read() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released")).unwrap();
    let machines = files.map(|file| Machine::load(file.unwrap().path().to_str().unwrap(), &[]).unwrap());
    assert!(machines.count() > 0);
}

#[test]
fn layers_merge_key_by_key() {
    let files: [(&str, &[u8]); 3] = [
        ("top.toml", b"extends = 'sub/middle.toml'\n[cpu]\ncores = 2\nrob_entries = 70"),
        ("sub/middle.toml", b"extends = 'base.toml'\ncpu.cores = 3\nmem.l2.size = '1MiB'"),
        ("sub/base.toml", b"extends = 'skylake'\nname = 'base'"),
    ];
    let mut expected = Machine::preset("skylake").unwrap();
    (expected.name, expected.cpu.cores, expected.cpu.rob_entries) = ("top".into(), 2, 90);
    expected.mem.l2.as_mut().unwrap().size = Bytes(1 << 20);
    assert_eq!(load_files(&files, &["cpu.rob_entries=80", "cpu.rob_entries=90"]).unwrap(), expected);
}

#[test]
fn a_file_without_extends_starts_from_zen3() {
    assert_eq!(load("name = 'zen3'").unwrap(), Machine::preset("zen3").unwrap());
}

#[test]
fn none_drops_an_inherited_table() {
    assert_eq!(load("[mem]\nl3 = 'none'").unwrap().mem.l3, None);
    assert_eq!(
        load("extends = 'big-little'\ncpu.kinds.little = 'none'\nmem.kinds.little = 'none'").unwrap().cores(),
        4
    );
    assert_refused(set(&["cpu.lsq=none"]), "--set cpu.lsq=none: cpu.lsq:", "required");
}

#[test]
fn a_kind_starts_from_the_first_or_from_a_preset() {
    let text = "[cpu]\ncores = 1\nthreads = 2\nrob_entries = 99\n\
                [cpu.kinds.slow]\ncores = 2\nfrequency_mhz = 1000\n\
                [cpu.kinds.tiny]\nextends = 'little'\ncores = 3";
    let machine = load(text).unwrap();
    let little = Machine::preset("little").unwrap().cpu.rob_entries;
    let kinds = machine.core_kinds();
    let kinds: Vec<_> =
        kinds.iter().map(|(name, kind)| (name.as_str(), kind.cores, kind.rob_entries)).collect();
    assert_eq!(kinds, [("", 1, 99), ("slow", 2, 99), ("tiny", 3, little)]);
    assert_eq!([0, 2, 3, 5].map(|core| machine.cpus_of(core)), [0..2, 4..6, 6..7, 8..9]);
    assert_eq!(load(&machine.to_toml()).unwrap(), machine);
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let clean = load(
        "extends = 'little'\n[cpu]\nrob_entries = 40\nfrequency_mhz = 1000\nin_order = false\nbranch.predictor = 'not-taken'",
    );
    let typed = "\u{feff}Extends = \"Little\"\r\n\r\n [ CPU ]\r\n\tROB-Entries=40.0 # why\r\ncores = '4'\r\nfrequency_mhz = '1e3'\r\n\
                 in_order = 'False'\r\n\
                 Branch.Predictor = ' NOT_TAKEN '\r\n";
    assert_eq!(load(typed).unwrap(), clean.unwrap());
}

#[test]
fn a_setting_needs_no_quotes() {
    let bare =
        set(&["mem.l2.size=1 MiB", " cpu.branch.predictor = bimodal", "name=7", "cpu.units.alu.ports.0=own"]);
    let file = load(
        "name = '7'\nmem.l2.size = 1048576\ncpu.branch.predictor = 'bimodal'\ncpu.units.alu.ports.0 = 'own'",
    );
    assert_eq!(bare.as_ref().unwrap().cpu.units["alu"].ports[0], "own");
    assert_eq!(bare.unwrap(), file.unwrap());
}

#[test]
fn an_error_in_a_file_names_the_line_the_key_and_the_cause() {
    for (text, start, cause) in [
        ("[cpu]\n\ncores = \"many\"", "m.toml:3: cpu.cores:", "expected a whole number, not \"many\""),
        ("[cpu]\nrob_entrys = 9", "m.toml:2: cpu.rob_entrys:", "nearest valid key is cpu.rob_entries"),
        ("extend = 'little'", "m.toml:1: extend:", "nearest valid key is extends"),
        ("\n[l2]\nways = 4", "m.toml:2: l2:", "nearest valid key is mem.l2"),
        ("cpu.cores = -1", "m.toml:1: cpu.cores:", "at least 0"),
        ("cpu.cores = 1e30", "m.toml:1: cpu.cores:", "too large"),
        ("cpu.frequency_mhz = nan", "m.toml:1:", "finite"),
        ("cpu.branch.predictor = 'tagge'", "m.toml:1: cpu.branch.predictor:", "the nearest is tage"),
        ("[mem.l2]\nsize = 1MiB", "m.toml:2:", "go in quotes"),
        ("[mem.l2]\nsize = 'big'", "m.toml:2: mem.l2.size:", "not a size"),
        ("[mem.l2]\nsize = '1PiB'", "m.toml:2: mem.l2.size:", "1PiB"),
        ("[mem.l2]\n\nways = 0", "m.toml:3: mem.l2.ways:", "0"),
        ("[cpu.uop_cache]\nways = 7", "m.toml:2: cpu.uop_cache.entries:", "after setting cpu.uop_cache.ways"),
        ("mem.l3 = false", "m.toml:1: mem.l3:", "left out with \"none\""),
        ("\n[mem.caches.l4]\nways = 4", "m.toml:2: mem.caches.l4:", "size is missing"),
        ("name =\u{a0}'a'", "m.toml:1:", "no-break space"),
        ("name = ''", "m.toml:1: name:", "empty"),
        ("; note", "m.toml:1:", "a comment starts with #"),
        ("[cpu]\ncores = 1\ncores = 2", "m.toml:3:", "duplicate"),
        ("[cpu]\ncores = 1\nCores = 2", "m.toml:3:", "twice"),
        ("cpu = 3", "m.toml:1: cpu:", "expected a table"),
        ("cpu.id.vendor = 'AMD'", "m.toml:1: cpu.id.vendor:", "12 ASCII"),
        ("os.quantum_us = 0", "m.toml:1: os.quantum_us:", "from 1"),
        ("[cpu.kinds.a]\nthreads = 1", "m.toml:1: cpu.kinds.a:", "cores is missing"),
        ("[cpu.kinds.a]\ncores = 250", "m.toml:2: cpu.kinds.a.cores:", "258 cores"),
        ("[cpu.kinds.a]\nextends = 'tiny'", "m.toml:2: cpu.kinds.a.extends:", "little"),
        ("[cpu.kinds.'a.b']\ncores = 1", "m.toml:1: cpu.kinds.a.b:", "letters"),
        ("\nextends = 'zen4'", "m.toml:2: extends: zen4:", "the presets are zen3"),
        ("extends = './m.toml'", "m.toml:1: extends:", "cycle"),
        ("extends = 'none'", "m.toml:1:", "missing"),
    ] {
        assert_refused(load(text), start, cause);
    }
}

#[test]
fn an_error_in_a_setting_names_it() {
    for (setting, cause) in [
        ("cpu.rob_entrys=9", "cpu.rob_entries"),
        ("rob_entries=9", "cpu.rob_entries"),
        ("mem.l2.size=0", "mem.l2.size"),
        ("cpu.cores", "PATH=VALUE"),
        ("cpu..cores=1", "PATH=VALUE"),
        ("cpu.cores.x=1", "not a table"),
        ("cpu.units.alu.ports.9=a", "no such element"),
        ("cpu.units.alu.ports=[a]", "quoted"),
        ("extends=little", "--machine"),
    ] {
        assert_refused(set(&[setting]), &format!("--set {setting}: "), cause);
    }
}

#[test]
fn utf16_any_line_ending_and_comments_in_a_code_page_read_as_utf8_does() {
    let text = "\u{feff}[cpu]\r\ncores = 3 # caf\u{e9}\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [&little[..], &big, b"[cpu]\r\ncores = 3 # caf\xe9\r\n", b"[cpu]\rcores = 3\r"] {
        assert_eq!(load_files(&[("m.toml", bytes)], &[]).unwrap(), load(text).unwrap());
    }
    assert_refused(load_files(&[("m.toml", &little[2..])], &[]), "m.toml:", "UTF-8");
    assert_refused(load_files(&[("m.toml", b"\nextends = \"caf\xe9\"")], &[]), "m.toml:2:", "UTF-8");
    assert_refused(load_files(&[("m.toml", b"\n[cpu.kinds.\"caf\xe9\"]")], &[]), "m.toml:2:", "UTF-8");
}

#[test]
fn size_nesting_and_chains_have_limits() {
    assert_refused(load(&"#".repeat(9 << 20)), "m.toml:", "limit of 8 MiB");
    assert_refused(load(&format!("a = {}{}", "[".repeat(40), "]".repeat(40))), "m.toml:1:", "limit of 16");
    assert_refused(load(&format!("a = {}", "[".repeat(100_000))), "m.toml:1:", "");
    assert_refused(load(&format!("{}a = 1", "a.".repeat(100_000))), "m.toml:1:", "");
    let chain: Vec<_> =
        (0..40).map(|n| (format!("{n}.toml"), format!("extends = '{}.toml'", n + 1))).collect();
    let chain: Vec<_> = chain.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    assert_refused(load_files(&chain, &[]), "31.toml:1:", "limit of 32");
}

#[test]
fn any_wrong_value_is_refused_with_its_place_or_reads_back() {
    const VALUES: [&str; 10] = ["0", "1", "3", "-1", "4294967295", "1e18", "'x'", "'none'", "[]", "{}"];
    let text = Machine::preset("big-little").unwrap().to_toml();
    let lines: Vec<&str> = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
    let mut random = Random::new(3);
    for _ in 0..300 {
        let index = random.below(lines.len() as u64) as usize;
        let Some((key, _)) = lines[index].split_once(" = ") else { continue };
        let changed = format!("{key} = {}", VALUES[random.below(VALUES.len() as u64) as usize]);
        match load(&[&lines[..index], &[changed.as_str()], &lines[index + 1..]].concat().join("\n")) {
            Ok(machine) => assert_eq!(load(&machine.to_toml()).unwrap(), machine, "{changed}"),
            Err(message) => assert!(message.starts_with("m.toml:"), "{changed}: {message}"),
        }
    }
}
