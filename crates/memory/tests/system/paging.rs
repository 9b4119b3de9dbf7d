use ergscope_engine::Time;
use ergscope_memory::{Kind, PageTable, Request, Response, Side};

use crate::bench::*;

const TLBS: &str = "dtlb.entries = 2\nl2tlb = { entries = 8, ways = 4, latency = 7 }\nl1d.ways = 16\n";

#[test]
fn a_walk_reads_four_levels_through_the_caches_and_later_ones_skip_three() {
    let mut bench = Bench::new(1, TLBS);
    assert_eq!(bench.load(0), 7 + 4 * 200 + 200);
    assert_eq!(bench.load(PAGE), 7 + 4 + 200);
    assert_eq!(bench.counts("mem.walker", ["walks", "reads", "skipped_levels"]), [2, 5, 3]);
    assert_eq!(bench.counts("mem.l1d", ["accesses"]), [2]);
}

#[test]
fn a_second_level_hit_adds_its_latency() {
    let mut bench = Bench::new(1, TLBS);
    (0..3).for_each(|page| assert!(bench.load(page * PAGE) > 200));
    assert_eq!([bench.load(0), bench.load(0)], [4 + 7, 4]);
    assert_eq!(bench.counts("mem", ["dtlb.hits", "dtlb.misses", "l2tlb.hits", "l2tlb.misses"]), [1, 4, 1, 3]);
}

#[test]
fn a_huge_page_takes_one_walk_of_three_levels() {
    let mut bench = Bench::new(1, &format!("{TLBS}paging.page_size = '2MiB'"));
    (0..512).for_each(|page| assert!(bench.load(page * PAGE) >= 200));
    assert_eq!(bench.counts("mem.walker", ["walks", "reads"]), [1, 3]);
}

#[test]
fn walks_beyond_the_walkers_wait() {
    let cycles = [1, 4].map(|walkers| {
        let mut bench = Bench::new(1, &format!("{TLBS}paging.walkers = {walkers}"));
        (0..4).for_each(|table| assert_eq!(bench.start(0, Kind::Load, table << 39), Response::Pending));
        (0..4).for_each(|_| assert!(bench.next_reply().token.is_some()));
        assert_eq!(bench.counts("mem.walker", ["queued"]), [4 - walkers]);
        bench.cycle
    });
    assert!(cycles[0] > 2 * cycles[1]);
}

#[test]
fn a_flush_forgets_one_space() {
    let mut bench = Bench::new(1, TLBS);
    bench.load(0);
    bench.system.flush_tlbs(0, 1);
    assert_eq!(bench.load(0), 4);
    bench.system.flush_tlbs(0, 0);
    assert_eq!(bench.load(0), 7 + 4 * 4 + 4);
}

#[test]
fn random_frames_make_conflicts_that_sequential_ones_do_not() {
    let reads = |paging: &str| {
        let mut bench =
            Bench::new(1, &format!("l3 = {{ size = '256KiB', ways = 1 }}\npaging = {{ {paging} }}"));
        (0..2).for_each(|_| assert!(bench.sweep(1 << 30, 64 * PAGE) > 0));
        bench.stat("mem.main.reads")
    };
    assert_eq!(reads("frames = 'sequential'"), 4096.0);
    assert!(reads("frames = 'random'") > 5000.0);
    assert_ne!(reads("frames = 'random'"), reads("frames = 'random', seed = 9"));
}

#[test]
fn an_unmapped_address_takes_a_hit_s_time_and_leaves_no_trace() {
    struct Unmapped;
    impl PageTable for Unmapped {
        fn frame(&self, _: u32, _: u64) -> Option<u64> {
            None
        }
    }
    let mut bench = Bench::new(1, TLBS);
    for address in [0, 1 << 47, u64::MAX] {
        let request = Request { kind: Kind::Load, address, space: 0, account: 0, origin: 0, pc: 0, token: 0 };
        let response =
            bench.system.access(bench.system.port(0, Side::Data), request, bench.time(0), &Unmapped);
        assert_eq!(response, Response::Hit(bench.time(4)));
        bench.wait(1);
    }
    assert_eq!(bench.system.next_event(), Time::NEVER);
}
