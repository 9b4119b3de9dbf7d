//! The presets' power model, driven by made-up counters.

use ergscope_engine::{Counter, Group, Layout, Recorder, Snapshot, Time};
use ergscope_machine::Machine;
use ergscope_power::{Cache, Hardware, Instant, Power};

/// A machine that reads one cache at a steady rate, unless it is frozen.
struct Bench {
    power: Power,
    layout: Layout,
    at: Instant,
    reads: u64,
}

impl Bench {
    fn new(settings: &[String], change: impl FnOnce(&mut Hardware)) -> Result<Bench, String> {
        let machine = Machine::load("zen3", settings).unwrap();
        let mut hardware = machine.processor_hardware().unwrap();
        change(&mut hardware);
        let power = Power::new(&machine.power, &machine.thermal, hardware, None)
            .map_err(|error| error.to_string())?;
        let mut bench = Bench { power, layout: Layout::default(), at: Instant::default(), reads: 0 };
        bench.layout = Layout::of(|recorder| bench.record(recorder));
        bench.power.bind(&bench.layout, &bench.snapshot());
        Ok(bench)
    }

    fn with(settings: &[&str]) -> Result<Bench, String> {
        let all = ["cpu.cores=1"].iter().chain(settings);
        Bench::new(&all.map(|setting| setting.to_string()).collect::<Vec<_>>(), |_| {})
    }

    fn record(&self, recorder: &mut Recorder) {
        let counter = |name| Counter { name, unit: "", meaning: "" };
        recorder.record_table(Group::new("mem.l1d").unit("core0"), &[counter("read_hits")], &[self.reads]);
        recorder.record_scaled(
            Group::new("time"),
            counter("seconds"),
            self.at.now.nanos() + self.at.skipped_ns,
            1e-9,
        );
        self.power.record(recorder);
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::take(|recorder| self.record(recorder))
    }

    /// Returns the share of the time that it was frozen.
    fn run(&mut self, millis: u64, reads_per_ns: f64) -> Result<f64, String> {
        let (end, mut frozen) = (self.at.now + Time::from_nanos(millis * 1_000_000), 0);
        while self.at.now < end {
            let (order, nanos) = (self.power.order(), (self.power.due() - self.at.now).nanos());
            if order.frozen {
                frozen += nanos;
            } else {
                self.reads += (nanos as f64 * reads_per_ns * order.frequency) as u64;
            }
            self.at.now = self.power.due();
            self.power.step(&self.snapshot(), self.at)?;
        }
        Ok(frozen as f64 / (millis as f64 * 1e6))
    }

    fn get(&mut self, name: &str) -> f64 {
        self.power.read(&self.snapshot(), self.at);
        self.layout.value(name, &self.snapshot()).unwrap().as_f64()
    }

    fn die_watts(&mut self) -> f64 {
        // The made-up machine has no DRAM counters, so all its energy is the die's.
        self.get("power.average_w")
    }
}

#[test]
fn caches_are_within_a_mean_15_percent_of_cacti() {
    let mut errors = Vec::new();
    for row in include_str!("cacti.txt").lines().filter(|row| !row.starts_with('#')) {
        let words: Vec<&str> = row.split(' ').collect();
        let number = |column: usize| words[column].parse::<f64>().unwrap();
        let voltage =
            [(22.0, 0.8), (32.0, 0.9), (45.0, 1.0)].iter().find(|node| node.0 == number(2)).unwrap().1;
        let settings = [
            "cpu.cores=1".into(),
            "thermal.start=ambient".into(),
            format!("thermal.ambient_k={}", words[4]),
            format!("power.cpu.node_nm={}", words[2]),
            format!("power.cpu.voltage={voltage}"),
            format!("power.sram.parallel_up_to={}", if words[3] == "parallel" { "1GiB" } else { "0" }),
        ];
        let (size, ways) = (number(0) as u64 * 1024, number(1) as u32);
        let resize = |cache: &Cache| Cache { size, ways, ..cache.clone() };
        let mut bench =
            Bench::new(&settings, |hardware| hardware.caches = hardware.caches.iter().map(resize).collect())
                .unwrap();
        (bench.reads, bench.at.now) = (1_000_000, Time::from_nanos(100_000));
        let read_pj = bench.get("energy.parts.l1d.dynamic_j") * 1e6;
        let leakage_mw = bench.get("energy.parts.l1d.static_j") * 1e7;
        errors.push([read_pj / number(5), leakage_mw / number(6)].map(|ratio| (ratio - 1.0).abs()));
    }
    let [read, leakage] =
        [0, 1].map(|which| errors.iter().map(|error| error[which]).sum::<f64>() / errors.len() as f64);
    println!("{} caches: read energy {:.1}%, leakage {:.1}%", errors.len(), 100.0 * read, 100.0 * leakage);
    assert!(read < 0.15 && leakage < 0.15);
}

#[test]
fn a_larger_structure_or_an_older_node_has_more_area() {
    let area = |settings, name| Bench::with(settings).unwrap().get(name);
    assert_eq!(area(&["cpu.rob_entries=512"], "area.parts.rob.mm2"), 2.0 * area(&[], "area.parts.rob.mm2"));
    assert!(area(&["power.cpu.node_nm=22"], "area.cpu.mm2") > 2.0 * area(&[], "area.cpu.mm2"));
}

#[test]
fn the_throttle_holds_a_limit_that_the_load_would_pass() {
    let mut free = Bench::with(&[]).unwrap();
    assert_eq!(free.run(20, 30.0), Ok(0.0));
    let limit = (free.get("thermal.start_k") + free.get("thermal.peak_k")) / 2.0;
    assert!(free.get("thermal.peak_k") > limit + 2.0);
    let mut held = Bench::with(&[&format!("thermal.throttle_k={limit}")]).unwrap();
    assert!(held.run(20, 30.0).unwrap() > 0.1);
    assert!(held.get("thermal.peak_k") < limit + 0.5);
}

#[test]
fn a_cap_is_kept_by_a_lower_clock_and_then_by_freezing() {
    let mut free = Bench::with(&[]).unwrap();
    let idle = free.get("power.peak_w");
    free.run(1, 30.0).unwrap();
    for (share, freezes) in [(0.6, false), (0.05, true)] {
        let cap = idle + share * (free.die_watts() - idle);
        let mut held =
            Bench::with(&["power.dvfs.governor=power-cap", &format!("power.dvfs.cap_w={cap}")]).unwrap();
        assert_eq!(held.run(100, 30.0).unwrap() > 0.0, freezes);
        assert!((held.die_watts() / cap - 1.0).abs() < 0.03, "{} W under {cap} W", held.die_watts());
    }
}

#[test]
fn turbo_climbs_while_it_is_cool_and_thermal_steps_down_when_it_is_hot() {
    let mean_mhz = |settings| {
        let mut bench = Bench::with(settings).unwrap();
        bench.run(20, 30.0).unwrap();
        bench.get("dvfs.mean_mhz").round()
    };
    assert!(mean_mhz(&["power.dvfs.governor=turbo", "power.dvfs.target_k=440"]) > 4000.0);
    assert_eq!(mean_mhz(&["power.dvfs.governor=thermal", "power.dvfs.target_k=440"]), 3200.0);
    assert!(mean_mhz(&["power.dvfs.governor=thermal", "power.dvfs.target_k=323"]) < 2900.0);
}

#[test]
fn a_sleep_of_hours_costs_idle_power_and_cools_the_die() {
    let mut bench = Bench::with(&["thermal.start=workload"]).unwrap();
    let (idle_k, idle_w) = (bench.get("thermal.end_k"), bench.get("power.peak_w"));
    bench.run(2, 30.0).unwrap();
    let steady_k = bench.get("thermal.end_k");
    bench.run(50, 30.0).unwrap();
    assert!(steady_k > idle_k + 5.0 && (bench.get("thermal.end_k") - steady_k).abs() < 0.01);
    bench.at = Instant { now: bench.power.due(), skipped_ns: 36_000 * 1_000_000_000 };
    bench.power.step(&bench.snapshot(), bench.at).unwrap();
    assert!((bench.get("thermal.end_k") - idle_k).abs() < 0.01);
    assert!((bench.die_watts() / idle_w - 1.0).abs() < 0.001);
}

#[test]
fn limits_below_idle_and_runaway_end_in_a_message() {
    let error = |settings| Bench::with(settings).err().unwrap();
    assert!(error(&["thermal.throttle_k=300"]).starts_with("thermal.throttle_k: the idle processor is at"));
    assert!(error(&["power.dvfs.governor=turbo", "power.dvfs.cap_w=0.1"]).contains("idle processor draws"));
    assert!(error(&["thermal.package.convection_k_per_w=500"]).contains("thermal runaway"));
    assert!(Bench::with(&[]).unwrap().run(100, 3000.0).unwrap_err().starts_with("thermal runaway"));
}
