use ergscope_engine::Random;
use ergscope_memory::{Kind, Response};

use crate::bench::*;

/// Addresses this far apart share a set of the first level.
const L1_WAY: u64 = 512;

#[test]
fn a_hit_takes_the_stated_latency_in_every_level() {
    let network = "l3.network = 'bar'\nl3.banks = 4\nnetworks.bar.frequency_mhz = 3200";
    for changes in ["", "l3.inclusion = 'victim'", "l2.inclusion = 'inclusive'", network] {
        let mut bench = Bench::new(1, changes);
        assert_eq!([bench.load(0), bench.load(8)], [200, 4], "{changes}");
        bench.sweep(BLOCK, 2048);
        assert_eq!(bench.load(0), 12, "{changes}");
        bench.sweep(PAGE, 2 * PAGE);
        bench.wait(100);
        assert_eq!(bench.load(0), 40, "{changes}");
    }
}

#[test]
fn levels_can_be_left_out() {
    assert_eq!(Bench::new(1, "l2 = 'none'").load(0), 200);
    assert_eq!(Bench::new(1, "l3 = 'none'").load(0), 172);
    assert_eq!(Bench::new(1, "l2 = 'none'\nl3 = 'none'").load(0), 164);
}

#[test]
fn misses_to_one_block_share_an_mshr_and_others_wait_for_one() {
    let mut bench = Bench::new(1, "l1d.mshrs = 2");
    let responses = [0, 8, BLOCK, 2 * BLOCK].map(|address| bench.start(0, Kind::Load, address));
    assert_eq!(responses, [Response::Pending, Response::Pending, Response::Pending, Response::Full]);
    assert!(bench.system.describe_waiting().contains("l1d.core0 waits for block 0x40"));
    assert_eq!([(); 4].map(|()| bench.next_reply().token), [Some(0), Some(0), None, Some(0)]);
    assert_eq!(
        bench.counts("mem.l1d", ["accesses", "misses", "merges", "mshr_full", "fills"]),
        [3, 3, 1, 1, 2]
    );
    assert_eq!(bench.counts("mem.main", ["reads"]), [2]);
    assert_eq!(bench.stat("mem.l1d.core0.mean_miss_latency"), 196.5);
}

#[test]
fn accesses_beyond_the_ports_wait_for_the_next_cycle() {
    let mut bench = Bench::new(1, "l1d.ports = 3");
    bench.load(0);
    for cycles in [4, 4, 4, 5, 5, 5, 6] {
        let Response::Hit(at) = bench.start(0, Kind::Load, 0) else { panic!("a miss") };
        assert!(bench.time(cycles - 1) < at && at <= bench.time(cycles));
    }
}

#[test]
fn fills_come_no_faster_than_their_path() {
    for (fill_bytes, gap) in [(32, 2), (8, 8)] {
        let mut bench = Bench::new(1, &format!("l1d.fill_bytes = {fill_bytes}"));
        bench.sweep(0, PAGE);
        let start = bench.cycle;
        (0..8).for_each(|block| assert_eq!(bench.start(0, Kind::Load, block * BLOCK), Response::Pending));
        (0..8).for_each(|_| assert!(bench.next_reply().token.is_some()));
        assert_eq!(bench.cycle - start, 12 + 7 * gap);
    }
}

#[test]
fn lru_and_fifo_agree_with_a_list_for_each_set() {
    for (policy, size, ways) in [("lru", 1024, 2), ("lru", 2304, 12), ("fifo", 1920, 3)] {
        let mut bench =
            Bench::new(1, &format!("l1d = {{ size = {size}, ways = {ways}, replacement = '{policy}' }}"));
        let mut sets = vec![Vec::new(); size / ways / BLOCK as usize];
        let mut random = Random::new(7);
        for _ in 0..5000 {
            let block = random.below(PAGE / BLOCK);
            let index = block as usize % sets.len();
            let set: &mut Vec<u64> = &mut sets[index];
            let hit = set.contains(&block);
            if !hit || policy == "lru" {
                set.retain(|&other| other != block);
                set.insert(0, block);
                set.truncate(ways);
            }
            assert_eq!(bench.load(block * BLOCK) == 4, hit);
        }
    }
}

#[test]
fn srrip_keeps_a_reused_block_through_a_scan_and_random_keeps_part_of_a_loop() {
    for (policy, survives) in [("lru", false), ("srrip", true)] {
        let mut bench = Bench::new(1, &format!("l1d.replacement = '{policy}'"));
        let cycles = [0, 0, 1, 2, 0].map(|way| bench.load(way * L1_WAY));
        assert_eq!(cycles[4] == 4, survives);
    }
    for (policy, hits) in [("lru", 0..1), ("random", 50..150)] {
        let mut bench = Bench::new(1, &format!("l1d.replacement = '{policy}'"));
        assert!(hits.contains(&(0..300).filter(|turn| bench.load(turn % 3 * L1_WAY) == 4).count()));
    }
}

#[test]
fn a_victim_cache_adds_its_capacity_to_the_level_above() {
    for (inclusion, fits) in [("victim", true), ("non-inclusive", false), ("inclusive", false)] {
        let mut bench = Bench::new(1, &format!("l3.inclusion = '{inclusion}'"));
        (0..3).for_each(|_| assert!(bench.sweep(0, 5 * PAGE) > 0));
        assert_eq!(bench.counts("mem.main", ["reads"]) == [5 * PAGE / BLOCK], fits, "{inclusion}");
    }
}

#[test]
fn only_an_inclusive_cache_takes_back_what_it_evicts() {
    for (inclusion, cycles, writes) in [("inclusive", 200, 1), ("non-inclusive", 4, 0)] {
        let mut bench = Bench::new(2, &format!("l3.inclusion = '{inclusion}'"));
        bench.access(1, Kind::Store, 0);
        bench.sweep(PAGE, 4 * PAGE);
        assert_eq!(bench.access(1, Kind::Load, 0), cycles);
        assert_eq!(bench.counts("mem", ["main.writes", "l1d.recalls"]), [writes; 2]);
    }
}

#[test]
fn dirty_blocks_reach_dram_once() {
    let mut config = config("l3.inclusion = 'victim'\nl2.inclusion = 'inclusive'");
    config.main = Some(Default::default());
    let mut bench = Bench::new(1, "");
    bench.system = ergscope_memory::MemorySystem::new(&config, &cores(1)).unwrap();
    (0..PAGE / BLOCK).for_each(|block| assert!(bench.access(0, Kind::Store, block * BLOCK) > 80));
    bench.sweep(PAGE, 8 * PAGE);
    assert_eq!(bench.counts("mem", ["l2.write_backs", "l3.write_backs", "main.writes"]), [64; 3]);
    assert_eq!(bench.counts("dram", ["reads"]), [9 * 64]);
    assert!(bench.stat("dram.writes") > 32.0);
}

#[test]
fn prefetches_are_counted_as_useful_late_or_useless() {
    let mut bench = Bench::new(1, "l1d.prefetch.next_line = {}");
    bench.load(0);
    bench.wait(300);
    assert_eq!([bench.load(BLOCK), bench.load(2 * BLOCK)], [4, 196]);
    bench.wait(300);
    for way in 1..=2 {
        bench.start(0, Kind::Prefetch, 3 * BLOCK + way * L1_WAY);
    }
    bench.wait(300);
    let names = ["prefetches", "useful_prefetches", "late_prefetches", "useless_prefetches"];
    assert_eq!(bench.counts("mem.l1d", names), [5, 2, 1, 1]);
}

#[test]
fn every_prefetcher_speeds_up_a_sweep_in_every_level() {
    let plain = Bench::new(1, "").sweep(0, 16 * PAGE);
    for level in ["l1d", "l2", "l3"] {
        for prefetcher in ["next_line", "stride", "stream", "ghb"] {
            let mut bench = Bench::new(
                1,
                &format!("l1d.size = 4096\nl3.banks = 2\n{level}.prefetch.{prefetcher} = {{}}"),
            );
            assert!(bench.sweep(0, 16 * PAGE) < plain * 2 / 3, "{level} {prefetcher}");
            assert!(bench.stat(&format!("mem.{level}.prefetch_accuracy")) > 0.95);
        }
    }
}

#[test]
fn a_random_chase_sets_off_few_prefetches() {
    let mut bench = Bench::new(1, "l1d.prefetch.stride = {}\nl2.prefetch.stream = {}");
    let mut random = Random::new(3);
    (0..5000).for_each(|_| assert!(bench.load(random.below(3000) * BLOCK) >= 4));
    assert!(bench.stat("mem.l1d.prefetches") + bench.stat("mem.l2.prefetches") < 100.0);
}

#[test]
fn misses_are_charged_to_the_account_that_made_them() {
    let mut bench = Bench::new(2, "l3.inclusion = 'inclusive'");
    bench.sweep(0, 3 * BLOCK);
    bench.access(1, Kind::Load, 0);
    assert_eq!([0, 1, 2].map(|account| bench.system.misses_of(account)), [[3, 3, 3], [1, 1, 0], [0; 3]]);
}

#[test]
fn requests_wait_outside_a_full_dram_queue() {
    for (read_queue, some_wait) in [(1, true), (32, false)] {
        let mut config = config("");
        config.main = Some(Default::default());
        let dram = &mut config.main.as_mut().unwrap().dram;
        (dram.read_queue, dram.bank_queue) = (read_queue, 1);
        let mut bench = Bench::new(1, "");
        bench.system = ergscope_memory::MemorySystem::new(&config, &cores(1)).unwrap();
        (0..16).for_each(|block| assert_eq!(bench.start(0, Kind::Load, block * BLOCK), Response::Pending));
        (0..16).for_each(|_| assert!(bench.next_reply().token.is_some()));
        assert_eq!(bench.stat("mem.main.queue_full") > 0.0, some_wait);
    }
}
