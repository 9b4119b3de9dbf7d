//! What a compute unit holds.

use ergscope_gpu::{Axis, Limit, Needs, Occupancy, Rule};

use crate::rig::{tahiti, tahiti_with};

fn needs(work_items: u32, registers: u32, scalar_registers: u32, local_bytes: u32) -> Needs {
    Needs { work_items, registers, scalar_registers, local_bytes }
}

#[test]
fn the_scarcest_resource_sets_the_limit() {
    for (needs, wavefronts, limit) in [
        (needs(64, 24, 16, 0), 40, Limit::Wavefronts),
        (needs(64, 25, 16, 0), 36, Limit::Registers),
        (needs(64, 84, 16, 0), 12, Limit::Registers),
        (needs(64, 24, 100, 0), 16, Limit::ScalarRegisters),
        (needs(128, 8, 16, 0), 32, Limit::WorkGroups),
        (needs(256, 8, 16, 16385), 12, Limit::LocalMemory),
        (needs(256, 257, 16, 0), 0, Limit::Registers),
        (needs(u32::MAX, u32::MAX, u32::MAX, u32::MAX), 0, Limit::Wavefronts),
    ] {
        let found = Occupancy::of(&tahiti(), needs);
        assert_eq!((found.wavefronts, found.limited_by), (wavefronts, limit), "{needs:?}");
    }
}

#[test]
fn multi2sim_offers_each_pool_the_whole_unit() {
    let config = tahiti_with(|gpu| gpu.occupancy = Rule::Multi2sim);
    assert_eq!(Occupancy::of(&config, needs(64, 128, 0, 0)).wavefronts, 32);
    assert_eq!(Occupancy::of(&config, needs(64, 8, 0, 65536)).groups, 4);
    assert_eq!(Occupancy::of(&config, needs(256, 8, 0, 0)).wavefronts, 32);
}

#[test]
fn more_registers_or_local_memory_never_raise_occupancy() {
    for axis in [Axis::Registers, Axis::LocalBytes] {
        let curve = Occupancy::curve(&tahiti(), needs(256, 8, 16, 0), axis);
        assert!(curve.is_sorted_by(|a, b| a.1.wavefronts >= b.1.wavefronts));
        assert_eq!((curve[0].1.wavefronts, curve[curve.len() - 1].1.wavefronts), (40, 4));
    }
}
