//! Multi2Sim's command lines and files.

use std::collections::BTreeMap;

use crate::support::{ERGSCOPE, Scratch, text};

const X86: &str = "[General]\nCores = 2\nFrequency = 2000\n[Pipeline]\nOccupancyStats = True\n";
const DETAILED: &str = "--x86-sim detailed";

/// A report's values, by section and key.
struct Report(BTreeMap<(String, String), String>);

impl Report {
    fn new(text: &str) -> Report {
        let (mut values, mut section) = (BTreeMap::new(), "");
        for line in text.lines() {
            if let Some(name) = line.strip_prefix("[ ") {
                section = name.trim_end_matches(" ]");
            } else if let Some((key, value)) = line.split_once('=') {
                values.insert((section.into(), key.trim().into()), value.trim().into());
            }
        }
        Report(values)
    }

    #[track_caller]
    fn text(&self, section: &str, key: &str) -> &str {
        &self.0[&(section.into(), key.into())]
    }

    #[track_caller]
    fn get(&self, section: &str, key: &str) -> f64 {
        self.text(section, key).parse().unwrap()
    }

    fn sum(&self, section: &str, start: &str) -> f64 {
        let own = self.0.iter().filter(|((own, key), _)| own == section && key.starts_with(start));
        own.map(|(_, value)| value.parse::<f64>().unwrap()).sum()
    }
}

/// The summary of a run that succeeds.
#[track_caller]
fn m2s(scratch: &Scratch, arguments: &str) -> Report {
    let output = scratch.ergscope(&format!("m2s {arguments}")).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", text(&output.stderr));
    Report::new(&text(&output.stderr))
}

#[test]
fn a_link_runs_a_guest_and_drops_its_status() {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(ERGSCOPE, scratch.path("m2s")).unwrap();
    let output = scratch.command("./m2s").args(["sh", "-c", "echo --help; exit 7"]).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(0), "--help\n"));
    assert_eq!(Report::new(&text(&output.stderr)).text("General", "SimEnd"), "ContextsFinished");
    let refused = scratch.command("./m2s").args(["--arm-disasm", "guest"]).output().unwrap();
    assert_eq!(refused.status.code(), Some(1));
    assert!(text(&refused.stderr).contains("--arm-disasm is not supported"));
}

#[test]
fn the_reports_add_up_and_the_emitted_machine_gives_the_same_run() {
    let scratch = Scratch::new();
    scratch.write("x86.ini", X86);
    let files = "--x86-config x86.ini --x86-report x86.txt --mem-report mem.txt --emit-machine same.toml";
    let summary = m2s(&scratch, &format!("{DETAILED} {files} --x86-max-inst 40K /bin/true"));
    assert_eq!(summary.text("General", "SimEnd"), "x86MaxInst");
    let [x86, mem] = ["x86.txt", "mem.txt"].map(|name| Report::new(&scratch.read(name)));
    let (cycles, committed) = (x86.get("Global", "Cycles"), summary.get("x86", "CommittedMicroInstructions"));
    assert_eq!(x86.sum("Global", "Commit.Uop."), committed);
    assert_eq!(x86.get("c0t0", "Commit.Total") + x86.get("c1t0", "Commit.Total"), committed);
    assert_eq!(x86.sum("c0", "Dispatch.Stall."), 4.0 * cycles);
    assert!(x86.get("c0t0", "ROB.Occupancy") > 1.0 && x86.get("c0", "fu.IntAdd.Accesses") > 1000.0);
    let l1 = |key| mem.get("x86-l1-0", key);
    assert_eq!(l1("Accesses"), l1("Reads") + l1("Writes"));
    assert_eq!(l1("Misses"), l1("ReadMisses") + l1("WriteMisses"));

    let run = scratch.run("--machine same.toml --inherit-env --max-instructions 40k", &["/bin/true"]);
    assert_eq!(run.stat("cpu.instructions"), summary.get("x86", "CommittedInstructions"));
    assert_eq!(run.stat("cpu.cycles"), cycles);
    assert_eq!(run.stat("mem.x86_l2.misses"), mem.get("x86-l2", "Misses"));
    assert_eq!(
        run.stat("noc.x86_net_l2_mm.delivered"),
        mem.get("Network.x86-net-l2-mm.General", "Transfers")
    );
}

#[test]
fn a_run_fast_forwards_stops_at_its_cycle_and_plots() {
    let scratch = Scratch::new();
    scratch.write("x86.ini", "[General]\nFastForward = 20K\n");
    let network = "[Network n]\nDefaultInputBufferSize=72\nDefaultOutputBufferSize=72\nDefaultBandwidth=8";
    let cache = "[Module l1]\nType=Cache\nGeometry=g\nLowNetwork=n\nLowModules=mm\nRecordMSHR=True";
    let memory = "[Module mm]\nType=MainMemory\nBlockSize=64\nLatency=20\nHighNetwork=n";
    let rest = "[CacheGeometry g]\nSets=8\nAssoc=2\nBlockSize=64\nLatency=1\n[Entry e]\nType=CPU\nCore=0\nThread=0\nModule=l1";
    scratch.write("mem.ini", [network, cache, memory, rest].join("\n"));
    let flags = "--x86-config x86.ini --mem-config mem.ini --x86-max-cycles 9000 --mem-snapshot 1000 4096";
    let summary = m2s(&scratch, &format!("{DETAILED} {flags} /bin/true"));
    assert_eq!(summary.text("General", "SimEnd"), "x86MaxCycles");
    assert_eq!(
        [summary.get("x86", "Cycles"), summary.get("x86", "FastForwardInstructions")],
        [9000.0, 20_000.0]
    );
    for plot in ["l1_mshr_record.eps", "1000_4096_2D_loads.ps", "1000_4096_3D_stores.ps"] {
        assert!(scratch.read(plot).starts_with("%!PS"));
    }
}

#[test]
fn contexts_run_side_by_side_and_a_checkpoint_goes_on() {
    let scratch = Scratch::new();
    std::fs::create_dir(scratch.path("in")).unwrap();
    let first =
        "[Context 0]\nExe = printenv\nArgs = A B\nEnv = 'A=1 ; 2' \"B=3\"\nCwd = in\nStdout = out.txt";
    scratch.write("ctx.ini", format!("{first}\n[Context 1]\nExe = wc\nArgs = -l ; lines\nStdin = input.txt"));
    assert_eq!(scratch.prints("m2s --ctx-config ctx.ini"), "400\n");
    assert_eq!(scratch.read("in/out.txt"), "1 ; 2\n3\n");
    assert_eq!(scratch.prints("m2s --x86-max-inst 50K --x86-save-checkpoint saved wc -l input.txt"), "");
    assert_eq!(scratch.prints("m2s --x86-load-checkpoint saved"), "400 input.txt\n");
}

#[test]
#[cfg(feature = "slow-tests")]
fn a_gpu_is_timed_while_the_cores_are_not() {
    let scratch = Scratch::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/opencl/saxpy.c");
    assert!(
        scratch.command("gcc").args(["-O2", source, "-o", "saxpy", "-lOpenCL"]).status().unwrap().success()
    );
    scratch.write(
        "si.ini",
        "[Device]\nNumComputeUnits = 2\n[SISpatialReport]\nInterval = 5000\nFile = spatial.txt",
    );
    let flags = "--si-sim detailed --si-config si.ini --si-report si.txt --mem-report mem.txt --si-calc plot";
    let summary = m2s(&scratch, &format!("{flags} saxpy"));
    let [report, mem] = ["si.txt", "mem.txt"].map(|name| Report::new(&scratch.read(name)));
    let units = |key| report.get("ComputeUnit 0", key) + report.get("ComputeUnit 1", key);
    assert_eq!(units("Instructions"), summary.get("SouthernIslands", "Instructions"));
    assert_eq!(mem.get("si-vector-l1-0", "NCWrites") + mem.get("si-vector-l1-1", "NCWrites"), 4096.0);
    let spatial = scratch.read("spatial.txt");
    let issued = spatial.lines().map(|line| line.split(',').nth(9).unwrap().parse::<f64>().unwrap());
    assert_eq!(issued.sum::<f64>(), units("SIMDInstructions"));
    assert!(scratch.read("plot.0.registers.eps").starts_with("%!PS"));

    scratch.write("evg.ini", "[Device]\nNumComputeUnits = 2");
    let summary = m2s(&scratch, "--evg-sim detailed --evg-config evg.ini --evg-max-cycles 3000 saxpy");
    assert_eq!(
        (summary.text("General", "SimEnd"), summary.get("Evergreen", "Cycles")),
        ("EvergreenMaxCycles", 3000.0)
    );
}
