use ergscope_memory::{Kind, MemorySystem, Side};

use crate::bench::*;

const L4: &str = "l3.below = ['l4']\n[caches.l4]\nsize = '1MiB'\nways = 8\nlatency = 80\n";

#[test]
fn a_bad_graph_is_refused_at_the_setting_to_blame() {
    let two_memories = |range: &str| {
        format!("l3.below = ['main', 'far']\nmain.range.end = '1GiB'\nmemories.far.range.start = '{range}'")
    };
    let unrouted =
        "l3.network = 'n'\n[networks.n]\ntopology = 'custom'\nlinks = [{ from = 'l2.core0', to = 'l3' }]";
    let cases = [
        ("main = 'none'", "l3.below", "reaches no memory"),
        (L4, "caches.l4.below", "reaches no memory"),
        (&format!("{L4}below = ['l3']"), "caches.l4.below", "l3 -> l4 -> l3"),
        ("l2.below = ['l9']", "l2.below", "l9"),
        ("l2.below = ['l2']", "l2.below", "cycle"),
        ("l1i.below = ['l1d']", "l1i.below", "first level"),
        (&two_memories("512MiB"), "memories.far.range", "0x20000000"),
        (&two_memories("2GiB"), "l3.below", "0x40000000"),
        ("main.stripe = { size = 64, count = 2, index = 0 }", "l3.below", "0x40"),
        ("main.stripe = { size = 32, count = 2, index = 0 }", "main.stripe.size", "cuts"),
        (unrouted, "l3.network", "no route from l2.core1 to l3"),
        ("l3.network = 'ring'", "l3.network", "networks.ring"),
        ("l1d = 'none'", "l1d", "no cache for data"),
        ("l1d.banks = 2", "l1d.banks", "first level"),
        ("l2.size = 0", "l2.size", "from 256B"),
        ("l2.size = '1PiB'", "l2.size", "4GiB"),
        ("l2.size = '4GiB'", "l2.size", "lines in all"),
        ("l2.ways = 0", "l2.ways", "from 1"),
        ("l2.block_size = 32", "l2.block_size", "at least"),
        ("l3.block_size = 128\nl3.inclusion = 'victim'", "l3.block_size", "victim"),
        ("l2.prefetch.ghb.degree = 0", "l2.prefetch.ghb.degree", "from 1"),
        ("dtlb = { entries = 10, ways = 4 }", "dtlb.entries", "multiple"),
        ("paging.page_size = '8KiB'", "paging.page_size", "2MiB"),
        ("caches.l2 = { size = 64, ways = 1, latency = 1 }", "caches.l2", "taken"),
    ];
    for (changes, key, cause) in cases {
        let error = refusal(changes);
        assert!(error.key == key && error.cause.contains(cause), "{changes}: {error}");
    }
}

#[test]
fn a_setting_without_its_effect_gets_a_warning() {
    for (changes, key) in [
        ("l2.latency = 3", "mem.l2.latency"),
        ("l2.ways = 3", "mem.l2.size"),
        ("l2.below = ['main']", "mem.l3"),
        ("l2.shared_by = 2\nl3.shared_by = 1", "mem.l2.shared_by"),
        ("l1d.inclusion = 'victim'", "mem.l1d.inclusion"),
        ("networks.spare = {}", "mem.networks.spare"),
        ("kinds.tiny = {}", "mem.kinds.tiny"),
    ] {
        let warnings = config(changes).check(&cores(2)).unwrap();
        assert!(
            !warnings.is_empty() && warnings.iter().all(|warning| warning.starts_with(key)),
            "{changes}: {warnings:?}"
        );
    }
}

#[test]
fn a_named_cache_with_larger_blocks_joins_the_short_form() {
    let mut bench = Bench::new(1, &format!("{L4}block_size = 256\nbelow = ['main']"));
    assert_eq!([0, 3, 4].map(|block| bench.load(block * BLOCK)), [240, 80, 240]);
}

#[test]
fn addresses_go_to_the_memory_that_serves_them() {
    let ranges = "main.range.end = 4096\nmemories.far = { fixed_latency_ns = 100, range.start = 4096 }";
    let stripe = |index| format!("stripe = {{ size = '4KiB', count = 2, index = {index} }}");
    let stripes = format!("main.{}\nmemories.far = {{ fixed_latency_ns = 100, {} }}", stripe(0), stripe(1));
    for (changes, cycles) in [(ranges, [200, 360, 360]), (&stripes, [200, 360, 200])] {
        let mut bench = Bench::new(1, &format!("l3.below = ['main', 'far']\n{changes}"));
        assert_eq!([0, 1, 2].map(|page| bench.load(page * PAGE)), cycles);
    }
}

#[test]
fn banks_use_all_their_sets() {
    let mut bench = Bench::new(1, "l3 = { size = '24KiB', banks = 3, interleave = 256 }");
    (0..2).for_each(|_| assert!(bench.sweep(0, 6 * PAGE) > 0));
    assert_eq!(
        bench.counts("mem.l3", ["misses", "bank0.hits", "bank1.hits", "bank2.hits"]),
        [384, 128, 128, 128]
    );
}

#[test]
fn one_named_cache_can_serve_both_sides_of_chosen_cores() {
    let unified = "caches.near = { size = '2KiB', ways = 2, latency = 2, serves = 'both', cores = [1], below = ['l3'] }";
    let mut bench = Bench::new(2, unified);
    bench.access(1, Kind::Fetch, 0);
    assert_eq!([bench.access(1, Kind::Load, 0), bench.load(0), bench.load(0)], [2, 40, 4]);
    assert!(bench.system.graphviz().contains("\"near.core1\" -> \"l3\""));
}

#[test]
fn a_kind_of_core_has_its_own_caches_in_its_own_clock() {
    let mut clients = cores(2);
    clients[1].kind = "little".into();
    clients[1].clock = ergscope_engine::Clock::from_mhz(MHZ / 2.0);
    let config = config("kinds.little.l1d = { size = '1KiB', ways = 1, latency = 3, block_size = 32 }");
    let mut bench = Bench::new(2, "");
    bench.system = MemorySystem::new(&config, &clients).unwrap();
    let port = bench.system.port(1, Side::Data);
    assert_eq!((bench.system.hit_latency(port), bench.system.block_size(port)), (3, 32));
    assert_eq!([0, 0, 32].map(|address| bench.access(1, Kind::Load, address)), [200, 6, 24]);
}

#[test]
fn each_complex_gets_its_own_network_and_is_described() {
    let changes = "l3 = { shared_by = 4, banks = 4, network = 'ring' }\nnetworks.ring = { topology = 'ring', router_latency = 0 }";
    let mut bench = Bench::new(10, changes);
    bench.access(9, Kind::Load, 0);
    assert_eq!(bench.counts("noc.ring", ["group0.messages", "group2.messages"]), [0, 2]);
    let caches = config(changes).describe_caches(&cores(10));
    let described: Vec<_> =
        caches.iter().map(|cache| (cache.level, cache.size >> 10, cache.shared_by)).collect();
    assert_eq!(described, [(1, 1, 1), (1, 1, 1), (2, 4, 1), (3, 16, 4)]);
}
