//! The way to global memory.

use ergscope_gpu::Stores;
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, Rig, tahiti, tahiti_with};

const LOAD: &str = "buffer_load_dword v1, v0, s[8:11], 0 offen";
const WAIT: &str = "s_waitcnt vmcnt(0)";

fn round(body: &str) -> f64 {
    Kernel::repeat(body).round(&tahiti(), 16)
}

#[test]
fn a_hit_takes_the_stated_latency_and_a_coherent_load_that_of_the_second_level() {
    let idle = round("s_nop 0");
    // The wait takes a turn of its own, and turns are four cycles apart.
    assert_eq!(round(&format!("{LOAD}; {WAIT}")) - idle, 116.0);
    assert_eq!(round(&format!("{LOAD} glc; {WAIT}")) - idle, 192.0);
    assert_eq!(round(&format!("buffer_wbinvl1; {LOAD}; {WAIT}")) - idle, 196.0);
}

#[test]
fn a_wait_leaves_the_latest_instructions_in_flight() {
    let both = format!("{LOAD}; {LOAD} offset:64 glc");
    assert!(round(&format!("{both}; s_waitcnt vmcnt(1)")) < round(&format!("{both}; {WAIT}")));
    assert_eq!(round(&format!("{LOAD}; {LOAD}; {WAIT}")) - round(&format!("{LOAD}; {WAIT}")), 4.0);
}

#[test]
fn neighbouring_lanes_share_a_request() {
    let kernel = Kernel::compile("if (data[i * p] == 1) data[0] = 2;");
    for (stride, requests) in [(0, 4.0), (1, 4.0), (2, 8.0), (16, 64.0), (33, 64.0)] {
        let counted = kernel.run(&tahiti(), Grid::linear(1, 64), stride);
        assert_eq!(
            (counted.get("memory.transactions"), counted.get("memory.lane_accesses")),
            (requests, 64.0)
        );
    }
}

#[test]
fn streams_come_near_the_bandwidth_of_the_dram_and_stores_fetch_nothing() {
    const BYTES: f64 = (8 << 20) as f64;
    let run = |body| Kernel::compile(body).run(&tahiti(), Grid::linear(2048, 256), 0);
    let reading = run("uint4 x = ((__global uint4 *)data)[i]; if (x.x + x.y + x.z + x.w == 1) data[0] = 2;");
    let writing = run("((__global uint4 *)data)[i] = i;");
    for counted in [&reading, &writing] {
        let gb_s = BYTES / (counted.get("cycles") - 2000.0) * 0.925;
        assert!((170.0..300.0).contains(&gb_s), "{gb_s}");
    }
    assert!(writing.get("mem.main.reads") < 100.0 && reading.get("mem.main.reads") >= BYTES / 64.0);
}

#[test]
fn each_kernel_starts_with_empty_first_levels_unless_they_are_coherent() {
    let kernel = Kernel::compile("if (data[i] == 1) data[0] = 2;");
    for (stores, misses) in [(Stores::WriteThrough, 4.0), (Stores::Coherent, 0.0)] {
        let mut rig = Rig::new(&tahiti_with(|gpu| gpu.mem.stores = stores), &kernel);
        let [_, second] = [(); 2].map(|()| rig.run(Grid::linear(1, 64), 0));
        assert_eq!(second.get("mem.l1d.misses"), misses);
    }
}

#[test]
fn contended_atomics_all_count_however_few_requests_fit() {
    let kernel = Kernel::compile(
        "atomic_add(data + (i & 3) * 64, data[1000 + i * 17] + 1); data[100000 + i * 9] = i;",
    );
    for stores in [Stores::WriteThrough, Stores::Coherent] {
        let config = tahiti_with(|gpu| {
            (gpu.mem.stores, gpu.mem.write_buffer) = (stores, 1);
            for cache in [&mut gpu.mem.l1i, &mut gpu.mem.constant, &mut gpu.mem.l1d, &mut gpu.mem.l2] {
                cache.mshrs = 1;
            }
        });
        let mut rig = Rig::new(&config, &kernel);
        let counted = rig.run(Grid::linear(16, 256), 0);
        assert_eq!([0, 64, 128, 192].map(|index| rig.word(index)), [1024; 4]);
        assert!(counted.get("stalls.memory_busy") > 0.0);
    }
}

#[test]
fn lower_levels_are_shared_by_so_many_units_with_their_constant_caches() {
    let mut config = crate::rig::v100();
    config.mem.l3 = Some(config.mem.l2.clone());
    config.units = 40;
    (config.mem.l2.shared_by, config.mem.l3.as_mut().unwrap().shared_by) = (Some(10), Some(20));
    let tiers = config.outline(&Default::default(), &[]);
    let instances = |name| tiers.iter().find(|tier| tier.name == name).unwrap().instances;
    assert_eq!(["gpu.mem.constant", "gpu.mem.l2", "gpu.mem.l3"].map(instances), [40, 4, 2]);
}
