//! What the counters add up to.

use ergscope_engine::Random;
use ergscope_gpu::{Scheduling, Stores};
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, Rig, tahiti, tahiti_with};

const MIXED: &str = "__local uint tile[512]; uint sum = 0;
    for (uint k = 0; k < p; k++) {
        tile[l * 2] = data[i * 5 + k];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l & 1) sum += tile[(l * 8 + k) & 511] * sum + k;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    data[1000000 + i] = sum;";

#[test]
fn both_modes_count_the_same_instructions_on_every_repeat() {
    let (kernel, grid) = (Kernel::compile(MIXED), Grid::linear(40, 200));
    let (timed, untimed) =
        (kernel.run(&tahiti(), grid, 3), Rig::new(&tahiti(), &kernel).run_untimed(grid, 3));
    assert_eq!(timed, kernel.run(&tahiti(), grid, 3));
    for (name, value) in untimed.under("") {
        assert_eq!(timed.get(&name["gpu.".len()..]), value, "{name}");
    }
    let classes: f64 = timed.under("classes.").iter().map(|(_, count)| count).sum();
    assert!(classes > 0.0 && classes == timed.get("instructions"));
}

#[test]
fn stalls_add_up_in_every_interval_on_any_machine() {
    let (kernel, mut random) = (Kernel::compile(MIXED), Random::new(4));
    for _ in 0..12 {
        let mut pick = |limit| 1 + random.below(limit) as u32;
        let config = tahiti_with(|gpu| {
            (gpu.units, gpu.unit.schedulers, gpu.launch_cycles) = (pick(6), pick(5), pick(3) - 1);
            gpu.unit.wavefronts = gpu.unit.schedulers * (3 + pick(8));
            gpu.unit.scheduling =
                [Scheduling::RoundRobin, Scheduling::GreedyThenOldest][pick(2) as usize - 1];
            gpu.mem.stores = [Stores::WriteThrough, Stores::Coherent][pick(2) as usize - 1];
            (gpu.mem.l1d.mshrs, gpu.mem.write_buffer, gpu.mem.coalesce_lanes) =
                (pick(20), pick(8), 1 << pick(6));
            gpu.southern_islands.as_mut().unwrap().simd_lanes = 2 << pick(5);
        });
        let mut rig = Rig::new(&config, &kernel);
        for token in 0..2 {
            let job = rig.job(Grid::linear(pick(20), pick(256)), 2);
            rig.submit(token, job);
        }
        let (layout, mut last) = (rig.layout(), rig.snapshot());
        let stalls: Vec<_> = layout.definitions().filter(|it| it.name.starts_with("gpu.stalls.")).collect();
        while rig.gpu.is_busy() {
            for _ in 0..pick(200) {
                if rig.gpu.is_busy() {
                    rig.step().unwrap();
                }
            }
            let interval = rig.snapshot().since(&last);
            let value = |name: &str| layout.value(name, &interval).unwrap().as_f64();
            assert_eq!(stalls.iter().map(|it| value(&it.name)).sum::<f64>(), value("gpu.wavefront_cycles"));
            let unit_cycles = value("gpu.active_cycles") + value("gpu.idle_unit_cycles");
            assert_eq!(unit_cycles, value("gpu.cycles") * f64::from(config.units));
            last = rig.snapshot();
        }
    }
}

#[test]
fn every_statistic_is_the_gpus_and_units_have_their_own() {
    let layout = Rig::new(&tahiti(), &Kernel::repeat("s_nop 0")).layout();
    let names: Vec<String> = layout.definitions().map(|definition| definition.name).collect();
    assert!(names.iter().all(|name| name.starts_with("gpu.") && !name.contains("gpu-")));
    for name in ["unit31.stalls.barrier", "mem.l1d.unit31.hits", "mem.constant.group7.hits", "dram.activates"]
    {
        assert!(names.contains(&format!("gpu.{name}")), "{name}");
    }
}
