//! Seeded random traffic, on every standard and under every policy.

use ergscope_engine::{Random, Time};

use super::checker::Checker;
use super::{Arrival, Run};
use crate::{Config, PagePolicy, Scheduler, Standard, TimingSettings};

/// Bursts and pauses of reads and writes, which repeat an address, follow it, or fall anywhere.
fn traffic(seed: u64, count: usize) -> Vec<Arrival> {
    let mut random = Random::new(seed);
    let (mut cycle, mut address) = (0, 0);
    let mut arrival = || {
        cycle += if random.chance(0.003) { random.below(40_000) } else { random.below(3) };
        address = match random.below(8) {
            0 => address,
            1..=3 => address + 128,
            4 => address ^ 1 << 20,
            _ => random.below(1 << 21),
        };
        (cycle, address, random.chance(0.35))
    };
    (0..count).map(|_| arrival()).collect()
}

fn configs() -> Vec<Config> {
    let mut configs = Vec::new();
    for standard in Standard::ALL {
        for scheduler in [Scheduler::FrFcfs, Scheduler::Fcfs] {
            for page_policy in [PagePolicy::Open, PagePolicy::Closed] {
                configs.push(Config { scheduler, page_policy, ..Config::of(standard) });
            }
        }
    }
    configs
}

fn check(config: &Config, run: &Run) {
    for channel in 0..run.dram.channels.len() {
        Checker::new(config).check(run.log(channel)).unwrap_or_else(|error| panic!("{error} in {config:?}"));
    }
    assert_eq!(run.statistic("reads_answered"), run.statistic("read_requests"));
}

#[test]
fn no_command_breaks_a_timing() {
    for (seed, config) in (0..).zip(configs()) {
        check(&config, &Run::logged(&config, &traffic(seed, 3000)));
    }
}

#[test]
fn odd_settings_serve_every_request_within_their_timings() {
    let mut random = Random::new(5);
    let mut tried = 0;
    for (seed, mut config) in (0..200).zip(configs().into_iter().cycle()) {
        let mut upto = |most: u64| 1 + random.below(most);
        (config.read_queue, config.write_buffer, config.bank_queue) =
            (upto(4) as u32, upto(12) as u32, upto(3) as u32);
        let (geometry, timing) = (&mut config.geometry, &mut config.timing);
        (geometry.ranks, geometry.bank_groups, geometry.banks_per_group) =
            (Some(upto(5)), Some(upto(3)), Some(upto(3)));
        (timing.cl, timing.cwl, timing.t_ras, timing.t_rcd) =
            (Some(upto(50)), Some(upto(50)), Some(upto(50)), Some(upto(90)));
        (timing.t_rfc, timing.t_refi, timing.t_rrd_l) = (Some(upto(200)), Some(upto(900)), Some(upto(40)));
        if config.validate().is_ok() {
            tried += 1;
            check(&config, &Run::logged(&config, &traffic(seed, 300)));
        }
    }
    assert!(tried > 40, "only {tried} were valid");
}

#[test]
fn the_checker_notices_each_timing_that_is_one_cycle_longer() {
    type Lengthen = fn(&mut TimingSettings);
    let cases: [(Standard, &str, Lengthen); 13] = [
        (Standard::Ddr4_3200, "tRCD", |t| t.t_rcd = Some(23)),
        (Standard::Ddr4_3200, "tRAS", |t| t.t_ras = Some(53)),
        (Standard::Ddr4_3200, "tRRD", |t| t.t_rrd_l = Some(9)),
        (Standard::Ddr4_3200, "tFAW", |t| t.t_faw = Some(35)),
        (Standard::Ddr4_3200, "tCCD", |t| t.t_ccd_l = Some(9)),
        (Standard::Ddr4_3200, "tWTR", |t| t.t_wtr_l = Some(13)),
        (Standard::Ddr4_3200, "tWR", |t| t.t_wr = Some(25)),
        (Standard::Ddr4_3200, "tRTP", |t| t.t_rtp = Some(13)),
        (Standard::Ddr4_3200, "tRTRS", |t| t.t_rtrs = Some(2)),
        (Standard::Ddr4_3200, "tRFC", |t| t.t_rfc = Some(561)),
        (Standard::Gddr5, "tRCDWR", |t| t.t_rcd_wr = Some(21)),
        (Standard::Gddr5, "tPPD", |t| t.t_ppd = Some(6)),
        (Standard::Gddr5, "t32AW", |t| t.t_32aw = Some(361)),
    ];
    for (standard, rule, lengthen) in cases {
        let mut config = Config::of(standard);
        let run = Run::logged(&config, &traffic(1, 3000));
        lengthen(&mut config.timing);
        let error = Checker::new(&config).check(run.log(0)).expect_err(rule);
        assert!(error.contains(rule), "{rule}: {error}");
    }
}

#[test]
fn skipping_idle_refreshes_changes_nothing() {
    for (seed, config) in (0..).zip(configs()) {
        let arrivals: Vec<_> =
            traffic(seed, 1500).into_iter().map(|(cycle, a, w)| (cycle * 20, a, w)).collect();
        let [stepped, skipped] = [true, false].map(|logged| Run::new(&config, &arrivals, logged));
        assert_eq!(stepped.done, skipped.done);
        let later = stepped.end + Time::from_nanos(100_000);
        assert_eq!(stepped.snapshot(later), skipped.snapshot(later));
    }
}
