//! What a request waits for, on DDR4-3200: CL = tRCD = tRP = 22, and a burst takes 4 cycles.

use ergscope_engine::Time;

use super::Run;
use crate::spacing::Command;
use crate::{Config, PagePolicy, Scheduler, Standard};

const NEXT_GROUP: u64 = 1 << 13;
const NEXT_ROW: u64 = 1 << 18;
const HIT: u64 = 1 + 22 + 4;
const READ: bool = false;
const WRITE: bool = true;

#[test]
fn a_closed_bank_adds_trcd_and_a_conflict_adds_trp_too() {
    let run = Run::logged(&Config::default(), &[(0, 0, READ), (1000, 64, READ), (2000, NEXT_ROW, READ)]);
    assert_eq!(run.done, [HIT + 22, 1000 + HIT, 2000 + HIT + 44]);
    assert_eq!(["row_hits", "activates", "precharges"].map(|name| run.statistic(name)), [1.0, 2.0, 1.0]);
}

#[test]
fn under_a_closed_page_every_read_activates_and_none_conflicts() {
    let config = Config { page_policy: PagePolicy::Closed, ..Config::default() };
    let run = Run::logged(&config, &[(0, 0, READ), (1000, 64, READ), (2000, NEXT_ROW, READ)]);
    assert_eq!(run.done, [HIT + 22, 1000 + HIT + 22, 2000 + HIT + 22]);
}

#[test]
fn a_row_hit_overtakes_an_older_conflict_unless_the_scheduler_is_fcfs() {
    let arrivals = [(0, 0, READ), (1, NEXT_ROW, READ), (2, 64, READ), (3, NEXT_GROUP, READ)];
    let first_ready = Run::logged(&Config::default(), &arrivals).done;
    assert!(first_ready[2] < first_ready[1] && first_ready[3] < first_ready[1]);
    assert!(
        Run::logged(&Config { scheduler: Scheduler::Fcfs, ..Config::default() }, &arrivals).done.is_sorted()
    );
}

#[test]
fn writes_wait_in_the_buffer_until_there_are_enough_for_a_batch() {
    let writes: Vec<_> = (0..9).map(|index| (index * 100, index * 64, WRITE)).collect();
    let few = Run::logged(&Config::default(), &writes[..8]);
    assert_eq!((few.done[7], few.statistic("writes")), (701, 0.0));
    let enough = Run::logged(&Config::default(), &writes);
    assert_eq!((enough.statistic("writes"), enough.statistic("write_drains")), (9.0, 1.0));
}

#[test]
fn a_buffered_write_answers_a_read_and_two_reads_of_a_burst_share_a_command() {
    let run = Run::logged(&Config::default(), &[(0, 0, WRITE), (5, 8, READ), (10, 64, READ), (12, 72, READ)]);
    assert_eq!(run.done, [1, 6, 10 + HIT + 22, 10 + HIT + 22]);
    assert_eq!((run.statistic("reads"), run.statistic("merged")), (1.0, 2.0));
}

#[test]
fn a_write_never_overtakes_a_read_of_its_burst() {
    let config = Config { write_buffer: 1, ..Config::of(Standard::Gddr5) };
    let run = Run::logged(&config, &[(0, 0, READ), (0, 0, WRITE)]);
    let commands: Vec<_> = run.log(0).iter().map(|issued| issued.command).collect();
    assert_eq!(commands, [Command::Activate, Command::Read, Command::Write]);
}

#[test]
fn a_read_waits_for_a_refresh_that_has_begun() {
    let arrival = [(6240 + 10, 0, READ)];
    assert_eq!(Run::logged(&Config::default(), &arrival).done, [6240 + 560 + 22 + 26]);
    assert_eq!(
        Run::logged(&Config { refresh: false, ..Config::default() }, &arrival).done,
        [6250 + HIT + 22]
    );
}

#[test]
fn an_idle_memory_has_no_events_yet_refreshes_for_hours() {
    let run = Run::new(&Config::of(Standard::Hbm2), &[(0, 0, READ)], false);
    assert_eq!(run.dram.next_event(), Time::NEVER);
    let cycles = 3 * 3600 * 1_000_000_000;
    assert_eq!(run.statistic_at("refreshes", Time::from_nanos(cycles)), (8 * (cycles / 3900)) as f64);
}

#[test]
fn energy_is_voltage_times_current_times_time() {
    let run = Run::logged(&Config::default(), &[(0, 0, READ)]);
    let rank = 8.0 * 1.2 * 0.63;
    let activate = rank * (57.0 * 74.0 - 52.0 * 52.0 - 37.0 * 22.0);
    let read = rank * (168.0 - 52.0) * 4.0;
    let standby = rank * (37.0 * 49.0 + 37.0 + 52.0 * 48.0);
    assert!((run.statistic("energy.total_pj") - (activate + read + standby)).abs() < 5.0);
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    type Spoil = fn(&mut Config);
    let cases: [(&str, Spoil); 6] = [
        ("timing.t_refi", |config| config.timing.t_refi = Some(600)),
        ("timing.t_ck_ns", |config| config.timing.t_ck_ns = Some(f64::NAN)),
        ("geometry.row_bytes", |config| config.geometry.row_bytes = Some(32)),
        ("supply.idd0", |config| config.supply.idd0 = Some(1.0)),
        ("address_map", |config| config.address_map = Some(vec![crate::Field::Row; 6])),
        ("bank_queue", |config| config.bank_queue = 0),
    ];
    for (key, spoil) in cases {
        let mut config = Config::default();
        spoil(&mut config);
        assert_eq!(config.validate().unwrap_err().key, key);
    }
}
