//! Warming leaves what timed accesses would.

use ergscope_engine::Random;
use ergscope_memory::*;

use crate::bench::{BLOCK, Bench};

/// Makes the same accesses with timing and by warming, and requires the same latencies of those that follow.
fn compare(changes: &str) {
    let [mut timed, mut warmed] = [(); 2].map(|()| Bench::new(2, changes));
    let mut random = Random::new(8);
    let mut next = || {
        let kind = [Kind::Load, Kind::Load, Kind::Store, Kind::Fetch][random.below(4) as usize];
        (random.below(2) as usize, kind, random.below(400) * BLOCK)
    };
    for _ in 0..3000 {
        let (core, kind, address) = next();
        timed.access(core, kind, address);
        timed.wait(1000);
        let port = warmed.system.port(core, if kind == Kind::Fetch { Side::Instruction } else { Side::Data });
        let request = Request { kind, address, space: 0, account: 0, origin: 0, pc: 1, token: 0 };
        warmed.system.warm(port, request, &FlatPages);
        assert!(warmed.system.is_quiet() && warmed.system.pop_reply().is_none());
    }
    for step in 0..300 {
        let (core, kind, address) = next();
        assert_eq!(
            warmed.access(core, kind, address),
            timed.access(core, kind, address),
            "{changes}: {step}"
        );
        [&mut timed, &mut warmed].into_iter().for_each(|bench| bench.wait(1000));
    }
}

#[test]
fn warmed_caches_hold_the_same_blocks_in_the_same_states() {
    ["", "l2.inclusion = 'inclusive'\nl3.inclusion = 'victim'"].into_iter().for_each(compare);
}

#[test]
fn warmed_tlbs_hold_the_same_pages() {
    compare("dtlb = { entries = 2, latency = 0 }\nl2tlb = { entries = 4, latency = 7 }");
}

#[test]
fn warming_prefetches() {
    let mut bench = Bench::new(1, "l1d.prefetch.next_line.degree = 1");
    let request = Request { kind: Kind::Load, address: 0, space: 0, account: 0, origin: 0, pc: 1, token: 0 };
    bench.system.warm(bench.system.port(0, Side::Data), request, &FlatPages);
    assert_eq!(bench.load(BLOCK), 4);
}
