//! The machines that files describe, and what is said of bad ones.

use ergscope_cpu::config::{Partition, Predictor};
use ergscope_engine::Bytes;
use ergscope_memory::Replacement;

use crate::Desk;
use crate::samples::{FILES, MACHINE, MEMORY, X86};

#[test]
fn files_give_their_values_to_the_machine() {
    let mut desk = Desk::with(&FILES);
    let machine = desk.machine(MACHINE);
    assert_eq!(desk.warnings, [""; 0]);
    let cpu = &machine.cpu;
    assert_eq!(
        (cpu.cores, cpu.frequency_mhz, cpu.rob_entries, cpu.smt.rob),
        (2, 2000.0, 96, Partition::Shared)
    );
    assert_eq!((cpu.branch.predictor, cpu.branch.bimodal_entries), (Predictor::Bimodal, 2048));
    assert_eq!([cpu.units["x87_add"].latency, cpu.units["float_compare"].latency], [7, 3]);
    let l2 = &machine.mem.caches["gpu_l2"];
    assert_eq!((l2.size, l2.latency, l2.replacement), (Bytes(2048), 10, Replacement::Fifo));
    assert_eq!(
        (machine.mem.entries[1].data.as_str(), machine.mem.entries[1].instructions.as_str()),
        ("right", "left")
    );
    assert_eq!(machine.mem.memories["odd"].fixed_latency_ns, Some(50.0));
}

#[test]
fn each_gpu_has_its_default_hierarchy() {
    let mut desk = Desk::with(&[]);
    for (prefix, units, l2, kib) in
        [("si", 32, "si_l2_5", 128), ("evg", 20, "evg_l2_3", 512), ("frm", 1, "frm_l2_5", 128)]
    {
        let machine = desk
            .machine(&format!("--{prefix}-sim detailed --{prefix}-report @gpu.txt --mem-report @mem.txt"));
        assert_eq!(desk.warnings, [""; 0]);
        assert_eq!(
            (machine.gpu.unwrap().mem.entries.len(), machine.mem.caches[l2].size),
            (units, Bytes(kib << 10))
        );
        assert_eq!(desk.value("gpu.txt", "[ Device ]", "Cycles"), 0.0);
        assert!(!desk.read("mem.txt").contains("x86"));
    }
}

#[test]
fn a_gpu_may_share_the_cores_caches_or_have_none() {
    let mut desk = Desk::with(&FILES);
    desk.write("si.ini", "[Device]\nNumComputeUnits = 2");
    let entry = |unit, module| {
        format!("[Entry u{unit}]\nArch = SouthernIslands\nComputeUnit = {unit}\nModule = {module}\n")
    };
    desk.write("mem.ini", [MEMORY, &entry(0, "right"), &entry(1, "gpu-l2")].concat());
    let machine = desk.machine(&format!("{MACHINE} --si-sim detailed --si-config @si.ini"));
    let entries = machine.gpu.unwrap().mem.entries;
    assert_eq!(
        (entries[0].vector.as_str(), &machine.mem.caches[&entries[1].vector].below[..]),
        ("right", &["gpu_l2".to_string()][..])
    );
    assert!(matches!(&desk.warnings[..], [only] if only.contains("no first level")));
}

#[test]
fn the_files_of_defaults_read_back_as_the_defaults() {
    let mut desk = Desk::with(&[]);
    desk.run("--frm-dump-default-config @frm.ini").unwrap();
    desk.run("--x86-help").unwrap();
    desk.write("x86.ini", &desk.said);
    let given = desk.machine("--frm-sim detailed --frm-config @frm.ini --x86-config @x86.ini");
    assert_eq!(desk.warnings, [""; 0]);
    assert_eq!(given, desk.machine("--frm-sim detailed"));
}

#[test]
fn a_key_without_use_gets_one_warning() {
    let mut desk = Desk::with(&FILES);
    desk.write("mem.ini", MEMORY.replace("Latency = 50", "Latency = 50\nDirectorySize = 4k"));
    desk.run(MACHINE).unwrap();
    assert!(
        matches!(&desk.warnings[..], [only] if only.contains("mem.ini:33: [Module even]: DirectorySize has no effect"))
    );
}

#[test]
fn a_mistake_is_refused_at_its_line() {
    let cases = [
        (
            "x86.ini",
            X86,
            "RobSize",
            "RobSise",
            "x86.ini:7: [Queues]: unknown key RobSise; the nearest is RobSize",
        ),
        ("x86.ini", X86, "[Queues]", "[Queue]", "x86.ini:5: unknown section Queue; the nearest is Queues"),
        ("x86.ini", X86, "2048", "2K", "x86.ini:13: Bimod.Size: must be a power of two, not 2000"),
        ("x86.ini", X86, "Cores = 2", "Cores = 3", "mem.ini: x86 core 2 has no [Entry]"),
        (
            "mem.ini",
            MEMORY,
            "Sets = 8",
            "Sest = 8",
            "mem.ini:7: [CacheGeometry large]: unknown key Sest; the nearest is Sets",
        ),
        ("mem.ini", MEMORY, "Sets = 8", "", "mem.ini:6: [CacheGeometry large] needs Sets"),
        (
            "mem.ini",
            MEMORY,
            "even odd",
            "even od",
            "mem.ini:28: LowModules: unknown module od; the nearest is odd",
        ),
        (
            "mem.ini",
            MEMORY,
            "even odd",
            "even",
            "mem.ini:22: gpu-l2: LowModules: nothing below gpu_l2 serves address 0x40",
        ),
        ("mem.ini", MEMORY, "Node = c", "Node = d", "mem.ini:36: odd: HighNetwork: there is no route"),
        (
            "mem.ini",
            MEMORY,
            "Node = c",
            "Node = b",
            "mem.ini:41: HighNetworkNode: even is attached there already",
        ),
    ];
    for (name, text, good, bad, message) in cases {
        let mut desk = Desk::with(&FILES);
        desk.write(name, text.replace(good, bad));
        desk.refuses(MACHINE, &[message]);
    }
}

#[test]
fn a_flag_that_cannot_be_honoured_is_refused_by_name() {
    let mut desk = Desk::with(&[]);
    for flag in ["--mips-disasm", "--visual", "--evg-faults", "--x86-debug-isa"] {
        desk.refuses(&format!("{flag} file"), &[flag, "is not supported"]);
    }
    desk.refuses("--x86-confg file", &["the nearest is --x86-config"]);
    desk.refuses("--x86-sim fast", &["--x86-sim", "functional, detailed"]);
    desk.refuses("--x86-report @x86.txt", &["--x86-report needs --x86-sim detailed"]);
    desk.refuses("--x86-sim detailed --x86-report @missing/x86.txt", &["there is no folder"]);
}
