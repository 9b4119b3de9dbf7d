//! The subcommands beside `run`.

use crate::support::{Scratch, text};

#[test]
fn machines_lists_the_presets() {
    let listing = Scratch::new().prints("machines");
    let names: Vec<_> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    let gpus = ["cypress", "tahiti", "gtx480", "v100", "h100"];
    assert_eq!(names, [["zen3", "skylake", "little", "big-little", "apu"], gpus].concat());
}

#[test]
fn counters_filters_by_name_then_by_unit_then_by_meaning() {
    let scratch = Scratch::new();
    let names = |pattern: &str| -> Vec<String> {
        let listing = scratch.prints(&format!("counters {pattern}"));
        listing.lines().map(|line| line.split(' ').next().unwrap().into()).collect()
    };
    assert_eq!(names("CPU.IPC"), ["cpu.ipc"]);
    assert!(names("mem.*.misses").contains(&"mem.l2.misses".into()));
    assert!(names("core3").iter().all(|name| name.contains("core3")));
    assert!(names("simulated*time").contains(&"time.seconds".into()));
    assert_eq!(names("gpu.vliw.bundles_of_5"), ["gpu.vliw.bundles_of_5"]);
}

/// The address of each instruction in a listing.
fn addresses(listing: &str) -> Vec<u64> {
    listing
        .lines()
        .filter(|line| line.starts_with(' '))
        .filter_map(|line| u64::from_str_radix(line.split_once(':')?.0.trim(), 16).ok())
        .collect()
}

#[test]
fn disasm_finds_the_instructions_that_objdump_finds() {
    let scratch = Scratch::new();
    for (ours, theirs) in
        [("/bin/true", "-d /bin/true"), ("guest --function main", "--disassemble=main guest")]
    {
        let oracle = scratch.command("objdump").args(["-w", "-z"]).args(theirs.split(' ')).output().unwrap();
        let expected = addresses(&text(&oracle.stdout));
        assert!(
            expected.len() > 50 && addresses(&scratch.prints(&format!("disasm {ours}"))) == expected,
            "{ours}"
        );
    }
}

#[test]
fn disasm_names_functions_and_imports() {
    let scratch = Scratch::new();
    assert!(scratch.prints("disasm guest -f main").contains("<read_wild_pointer>"));
    assert!(scratch.prints("disasm guest -f read_wild_pointer").contains("mov (%rdi),%eax"));
    assert!(scratch.prints("disasm guest -f read_wild_pointer --intel").contains("mov eax,[rdi]"));
    assert!(scratch.prints("disasm /bin/true").contains("<exit@plt>"));
    scratch.refuses("disasm guest -f absent", &["absent"]);
    scratch.refuses("disasm input.txt", &["input.txt", "not an ELF file"]);
}

/// The cells of the row of `bench`'s tables that starts with `name`. Each is a rate, or absent.
fn rates(tables: &str, name: &str) -> Vec<Option<f64>> {
    let row =
        tables.lines().find_map(|row| row.strip_prefix(name)).unwrap_or_else(|| panic!("{name}: {tables}"));
    row.split_whitespace().map(|cell| (cell != "-").then(|| cell.parse().unwrap())).collect()
}

#[test]
fn bench_times_a_command_in_both_modes_and_under_cachegrind() {
    let scratch = Scratch::new();
    let table = scratch.prints("bench -- sha256sum input.txt");
    assert!(table.contains("Cachegrind"), "{table}");
    assert!(matches!(rates(&table, "sha256sum")[..], [Some(_), Some(_), Some(_)]), "{table}");
    scratch.refuses("bench -- false", &["status 1"]);
    scratch.refuses("bench --peer absent", &["absent", "no such file"]);
    scratch.write("champsim", "");
    scratch.refuses("bench --peer champsim", &["--trace"]);
}

#[test]
fn bench_times_the_gpu_and_gives_multi2sim_the_workloads_that_it_can_run() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_ergscope"), scratch.path("m2s")).unwrap();
    let tables = scratch.prints("bench --instructions 20k --gpu cypress --peer m2s");
    assert!(matches!(rates(&tables, "sort")[..], [Some(_), Some(_), Some(_), None]), "{tables}");
    assert!(matches!(rates(&tables, "scatter")[..], [Some(_), Some(_), Some(_), Some(_)]), "{tables}");
    assert!(matches!(rates(&tables, "cypress")[..], [Some(_), Some(_)]), "{tables}");
}
