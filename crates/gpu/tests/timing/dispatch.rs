//! Kernels, work-groups and copies.

use ergscope_engine::Time;
use ergscope_gpu::{Direction, Job, Transfer};
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, Rig, tahiti, tahiti_with};

#[test]
fn a_unit_holds_no_more_groups_than_its_local_memory_allows() {
    let kernel = Kernel::repeat("v_sqrt_f32 v1, v2");
    let config = tahiti_with(|gpu| (gpu.units, gpu.launch_cycles) = (1, 0));
    let counted = kernel.run(&config, Grid::linear(400, 64), 20);
    assert!((7.8..=8.0).contains(&(counted.get("wavefront_cycles") / counted.get("cycles"))));
    assert_eq!([counted.get("groups_mapped"), counted.get("groups_finished")], [400.0; 2]);
}

#[test]
fn twice_the_units_take_half_the_time() {
    let kernel = Kernel::repeat("v_sqrt_f32 v1, v2");
    let cycles = |units| {
        let config = tahiti_with(|gpu| (gpu.units, gpu.launch_cycles) = (units, 0));
        kernel.run(&config, Grid::linear(64, 256), 100).get("cycles")
    };
    assert!((1.9..=2.0).contains(&(cycles(2) / cycles(4))));
}

#[test]
fn a_kernel_that_does_not_fit_is_refused_with_the_cause() {
    let mut rig = Rig::new(&tahiti_with(|gpu| gpu.local.size.0 = 4096), &Kernel::repeat("s_nop 0"));
    let job = rig.job(Grid::linear(1, 64), 1);
    let error = rig.gpu.submit(0, job, Time::ZERO, &mut rig.memory).unwrap_err();
    assert!(error.to_string().contains("for want of local-memory"), "{error}");
}

#[test]
fn kernels_take_turns_while_copies_go_on_beside_them() {
    let mut rig = Rig::new(&tahiti(), &Kernel::repeat("s_nop 0"));
    let copy = |direction| Job::Copy(Transfer { bytes: 12_000, direction, from: Some(0), to: 0, space: 0 });
    let kernels = [(); 2].map(|()| rig.job(Grid::linear(1, 64), 1000));
    for (token, job) in (0..).zip(kernels.into_iter().chain([Direction::ToDevice; 2].map(copy))) {
        rig.submit(token, job);
    }
    let [first_copy, second_copy, first, second] = [(); 4].map(|()| rig.next_done().unwrap());
    assert_eq!([first_copy.ended, second_copy.ended], [6000, 12_000].map(Time::from_nanos));
    assert_eq!((first.token, first.started, second.started), (0, Time::ZERO, first.ended));
    assert!(!rig.gpu.is_busy());
}

#[test]
fn a_group_may_wait_for_a_later_one_in_both_modes() {
    let kernel =
        Kernel::compile("if (i == 0) while (atomic_add(data, 0) == 0); if (i == 640) atomic_add(data, 1);");
    for run in [Rig::run, Rig::run_untimed] {
        assert_eq!(
            run(&mut Rig::new(&tahiti(), &kernel), Grid::linear(11, 64), 0).get("groups_finished"),
            11.0
        );
    }
}

#[test]
fn a_wild_store_stops_the_gpu() {
    let mut rig = Rig::new(&tahiti(), &Kernel::compile("data[i + p] = 1;"));
    let job = rig.job(Grid::linear(1, 64), 1 << 30);
    rig.submit(0, job);
    assert_eq!(rig.next_done().unwrap_err().kernel, "k");
}
