use ergscope_memory::{Kind, Response};

use crate::bench::*;

const INCLUSIONS: [&str; 3] = ["inclusive", "non-inclusive", "victim"];

fn machine(cores: usize, inclusion: &str) -> Bench {
    Bench::new(
        cores,
        &format!("l3.inclusion = '{inclusion}'\nl3.network = 'bar'\nnetworks.bar.frequency_mhz = 3200"),
    )
}

#[test]
fn a_block_read_alone_is_written_without_asking() {
    for inclusion in INCLUSIONS {
        let mut bench = machine(2, inclusion);
        bench.load(0);
        assert_eq!(bench.access(0, Kind::Store, 0), 4);
    }
}

#[test]
fn a_modified_block_comes_from_its_owner_and_not_from_memory() {
    let mut wired = Bench::new(2, "");
    wired.access(1, Kind::Store, 0);
    assert_eq!(wired.load(0), 40 + 12, "the way to the home, and the owner's two lookups");
    for inclusion in INCLUSIONS {
        let mut bench = machine(2, inclusion);
        bench.access(1, Kind::Store, 0);
        assert!((53..80).contains(&bench.load(0)));
        assert_eq!(bench.access(1, Kind::Load, 0), 4);
        assert_eq!(bench.counts("mem", ["cache_to_cache", "main.reads", "main.writes"]), [1, 1, 0]);
        assert_eq!(
            bench.counts("noc", ["messages"]),
            [6],
            "two requests, two replies, a snoop and its answer"
        );
    }
}

#[test]
fn a_write_invalidates_every_sharer_without_reading_memory() {
    for inclusion in INCLUSIONS {
        let mut bench = machine(4, inclusion);
        (0..4).for_each(|core| assert!(bench.access(core, Kind::Load, 0) >= 40));
        assert!((52..90).contains(&bench.access(0, Kind::Store, 0)));
        assert_eq!(bench.counts("mem", ["invalidations", "upgrades", "main.requests"]), [6, 1, 1]);
        assert!(bench.access(3, Kind::Load, 0) > 40);
    }
}

#[test]
fn separate_last_levels_meet_at_the_memory() {
    let mut bench = Bench::new(2, "l3.shared_by = 1\nmain.controller_ns = 10");
    assert_eq!(bench.access(1, Kind::Store, 0), 232);
    assert_eq!(bench.access(0, Kind::Store, 0), 40 + 32 + 40);
    assert_eq!(bench.counts("mem.main", ["requests", "reads", "writes"]), [2, 1, 0]);
}

#[test]
fn contended_atomics_take_turns_a_transfer_apart() {
    for inclusion in INCLUSIONS {
        let mut bench = machine(8, inclusion);
        (0..8).for_each(|core| assert_eq!(bench.start(core, Kind::Atomic, 0), Response::Pending));
        let mut turns = [0; 8];
        for _ in 0..800 {
            let (before, core) = (bench.cycle, bench.next_reply().core);
            assert!(bench.cycle - before >= 20);
            turns[core] += 1;
            assert_eq!(bench.start(core, Kind::Atomic, 0), Response::Pending);
        }
        assert_eq!(turns, [100; 8]);
    }
}

#[test]
fn non_coherent_stores_leave_other_copies_and_are_written_back() {
    let mut bench = Bench::new(2, "l2 = 'none'");
    bench.access(0, Kind::NonCoherentStore, 0);
    bench.access(1, Kind::NonCoherentStore, 8);
    assert_eq!([0, 1].map(|core| bench.access(core, Kind::NonCoherentStore, 0)), [4, 4]);
    assert_eq!(bench.counts("mem", ["invalidations"]), [0]);
    bench.sweep(PAGE, 1024);
    assert_eq!(bench.counts("mem.l1d.core0", ["write_backs"]), [1]);
}

#[test]
fn a_flush_writes_a_dirty_block_to_memory_and_leaves_no_copy() {
    let mut bench = Bench::new(2, "");
    bench.access(1, Kind::Store, 0);
    bench.access(0, Kind::Flush, 0);
    assert_eq!(bench.counts("mem.main", ["writes"]), [1]);
    assert_eq!(bench.access(1, Kind::Load, 0), 200);
}

#[test]
fn writing_code_takes_it_out_of_the_instruction_cache() {
    let mut bench = Bench::new(1, "");
    bench.access(0, Kind::Fetch, 0);
    bench.access(0, Kind::Store, 0);
    assert_eq!(bench.access(0, Kind::Fetch, 0), 12 + 4);
}
