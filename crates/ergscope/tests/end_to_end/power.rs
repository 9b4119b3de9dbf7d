//! Energy and heat in real runs.

use crate::support::{Run, Scratch};

const PROGRAM: &[&str] = &["sha256sum", "input.txt"];

fn assert_near(got: f64, wanted: f64) {
    assert!((got / wanted - 1.0).abs() < 1e-9, "{got} is not {wanted}");
}

fn run(scratch: &Scratch, options: &str) -> Run {
    scratch.like_host(&format!("--set thermal.step_us=10 {options}"), PROGRAM)
}

#[test]
fn energies_add_up_and_do_not_depend_on_the_interval() {
    let scratch = Scratch::new();
    let [whole, cut] = ["", "--interval 7001"].map(|options| run(&scratch, options));
    let total = cut.stat("energy.total_j");
    assert_near(cut.results.stats.under("energy.parts.").map(|(_, joules)| joules).sum(), total);
    assert_near(cut.intervals("energy.total_j").iter().sum(), total);
    assert_near(cut.stat("power.average_w") * cut.stat("time.seconds"), total);
    assert!(cut.intervals("power.average_w").iter().all(|&watts| watts > 1.0));
    assert_eq!(
        cut.intervals("thermal.peak_k").into_iter().reduce(f64::max),
        Some(cut.stat("thermal.peak_k"))
    );
    for name in ["energy.total_j", "power.peak_w", "thermal.start_k", "thermal.peak_k"] {
        assert_eq!(whole.stat(name), cut.stat(name), "{name}");
    }
}

#[test]
fn every_part_of_every_preset_finds_its_counters() {
    let scratch = Scratch::new();
    for preset in ergscope_machine::presets() {
        let run = scratch.run(&format!("-m {} --max-instructions 1000", preset.name), PROGRAM);
        assert!(!run.errors().contains("the energy of"), "{}", run.errors());
    }
    let run = scratch.run("--set power.cpu.parts.rob.counters=cpu.@.robot --max-instructions 1000", PROGRAM);
    assert!(run.errors().contains("it reads cpu.core0.robot"));
}

#[test]
fn a_throttled_core_stands_still_and_its_slots_are_counted() {
    let scratch = Scratch::new();
    let free = run(&scratch, "");
    let limit = (free.stat("thermal.start_k") + free.stat("thermal.peak_k")) / 2.0;
    let held = run(&scratch, &format!("--set thermal.throttle_k={limit}"));
    let (cycles, frozen) = (held.stat("cpu.cycles"), held.stat("cpu.frozen_cycles"));
    assert!(free.stat("cpu.frozen_cycles") == 0.0 && frozen > 0.0);
    assert!(held.stat("thermal.peak_k") < limit + 0.25);
    assert_eq!(held.stat("cpu.slots.frozen"), 6.0 * frozen);
    assert_eq!(held.results.stats.under("cpu.slots.").map(|(_, slots)| slots).sum::<f64>(), 6.0 * cycles);
    assert!(((cycles - frozen) / free.stat("cpu.cycles") - 1.0).abs() < 0.05);
    assert!((cycles / 3.2e9 / held.stat("time.seconds") - 1.0).abs() < 0.01);
}

#[test]
fn a_lower_level_runs_as_a_machine_built_with_that_clock() {
    let scratch = Scratch::new();
    let shared = "--set mem.l3.frequency_mhz=3200";
    let governed = run(&scratch, &format!("{shared} --set power.dvfs.frequency=0.4"));
    let built = run(&scratch, &format!("{shared} --set cpu.frequency_mhz=1280"));
    assert!((governed.stat("time.seconds") / built.stat("time.seconds") - 1.0).abs() < 0.05);
    let voltage =
        (governed.stat("energy.parts.alu.dynamic_j") / built.stat("energy.parts.alu.dynamic_j")).sqrt();
    assert!((voltage - 0.72).abs() < 0.01);
}

#[test]
fn a_run_goes_on_from_the_floorplan_and_temperatures_of_another() {
    let scratch = Scratch::new();
    let first = run(&scratch, "");
    let files = format!(
        "--set thermal.floorplan={0}/cpu.flp --set thermal.start_file={0}/cpu-final.steady",
        first.folder.display()
    );
    let second = run(&scratch, &format!("--set thermal.start=saved {files}"));
    assert!(second.results.run.warnings.is_empty());
    assert!((second.stat("thermal.start_k") - first.stat("thermal.end_k")).abs() < 1e-3);
}

#[test]
fn a_fitted_model_sets_the_energy_of_a_run() {
    let scratch = Scratch::new();
    scratch.write(
        "m.csv",
        "\u{feff}cpu.instructions;cpu.ipc;time.seconds;W\r\n1e9;9;1;21\r\n4e9;2;1;24\r\n4e9;7;0,5;28\r\n",
    );
    assert!(scratch.prints("power fit m.csv --watts w --out m.toml").contains("error 0.0% on 3 rows"));
    assert_eq!(scratch.prints("power predict m.toml m.csv"), "watts\n21.0000\n24.0000\n28.0000\n");
    let run = run(&scratch, "--set power.cpu.model=m.toml");
    let wanted = 20.0 * run.stat("time.seconds") + 1e-9 * run.stat("cpu.instructions");
    assert!((run.stat("energy.total_j") / wanted - 1.0).abs() < 1e-4);
}

#[test]
fn thermal_reads_its_own_steady_state_and_stays_there() {
    let scratch = Scratch::new();
    scratch.write("a.flp", "hot .002 .004 0 0\ncold .004 .004 .002 0\n");
    scratch.write("a.config", "-ambient 300\n-sampling_intvl 0.01\n");
    scratch.write("a.ptrace", "cold hot\n1 10\n");
    let command = "thermal --floorplan a.flp --package a.config --power a.ptrace";
    let steady = scratch.prints(&format!("{command} --steady"));
    scratch.write("a.steady", &steady);
    let kelvin =
        |text: &str| text.split_whitespace().filter_map(|word| word.parse().ok()).collect::<Vec<f64>>();
    let (before, after) = (kelvin(&steady), kelvin(&scratch.prints(&format!("{command} --init a.steady"))));
    assert!(before[0] > before[1] + 5.0 && (after[1] - before[0]).abs() < 0.02);
    scratch.refuses(&format!("{command} --init a.flp"), &["a.flp", "line 1"]);
}
