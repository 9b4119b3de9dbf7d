//! Launches, memory, divergence, barriers and faults, on compiled kernels.

mod common;

use std::sync::LazyLock;

use common::{Device, compile, value};
use ergscope_gpu_isa::Argument::{self, Buffer, Local};
use ergscope_gpu_isa::{AccessKind, Cause, Counts, Grid, Launch, LaunchError, Operation, Space, WorkGroup};

fn device() -> Device {
    static OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| compile(include_str!("kernels/memory.cl"), ""));
    Device::load(&OBJECT)
}

#[test]
fn arguments_of_every_kind_arrive() {
    let mut device = device();
    let out = device.buffer(&[0; 6]);
    let item = Argument::Value { bytes: [9u64.to_le_bytes(), 77f64.to_le_bytes()].concat(), alignment: 8 };
    let arguments =
        [value(-3i8), Buffer(out), value(-301i16), item, value([1f32, 2.0, 55.0, 0.0]), Local(4), Local(4)];
    device.run("arguments", Grid::linear(1, 1), &arguments).unwrap();
    assert_eq!(device.read::<i32>(out, 6), [-3, -301, 9, 77, 55, 123]);
}

#[test]
fn every_item_of_a_ragged_three_dimensional_grid_knows_its_id() {
    let mut device = device();
    let grid = Grid { dimensions: 3, groups: [2, 3, 2], group_size: [7, 5, 3], offset: [10, 20, 30] };
    let ids = (30..36).flat_map(|z| {
        (20..35).flat_map(move |y| (10..24).map(move |x| 3_000_000 + z * 10_000 + y * 100 + x))
    });
    let expected: Vec<u32> = ids.collect();
    let out = device.buffer(&vec![0; expected.len()]);
    device.run("ids", grid, &[Buffer(out)]).unwrap();
    assert_eq!(device.read::<u32>(out, expected.len()), expected);
}

#[test]
fn stepping_running_and_running_in_slices_agree() {
    let mut device = device();
    let inputs: Vec<u32> = (0..1024).map(|index| index * index).collect();
    let sums: Vec<u32> = inputs.chunks(256).map(|group| group.iter().sum()).collect();
    let (grid, input) = (Grid::linear(4, 256), Buffer(device.buffer(&inputs)));
    let outputs = [(); 3].map(|()| device.buffer(&[0; 4]));
    let counts = device.run("reduce", grid, &[input.clone(), Buffer(outputs[0])]).unwrap();
    assert_eq!(counts.instructions[Operation::Barrier as usize], 4 * 4 * 8);
    assert_eq!(counts.lanes[Operation::GlobalLoad as usize], 1024);
    assert_eq!(device.step("reduce", grid, &[input.clone(), Buffer(outputs[1])]).0, counts);

    let launch = device.launch("reduce", grid, &[input, Buffer(outputs[2])]);
    let (mut group, mut sliced, mut executed) = (WorkGroup::new(&launch, 0), Counts::default(), 0);
    for index in 0..launch.groups() {
        group.start(index);
        while !group.ended() {
            executed += group.run(&mut device.memory, &mut sliced, 7).unwrap();
        }
    }
    assert_eq!((executed, &sliced), (counts.total(), &counts));
    assert!(outputs.iter().all(|&out| device.read::<u32>(out, 4) == sums));
}

#[test]
fn lanes_leave_a_loop_at_different_times() {
    let inputs: Vec<u32> = (1..=128).collect();
    let chain = |start| {
        std::iter::successors(Some(start), |&n: &u32| (n != 1).then_some([n / 2, 3 * n + 1][n as usize % 2]))
    };
    let expected: Vec<u32> = inputs.iter().map(|&start| chain(start).count() as u32 - 1).collect();
    assert_eq!(device().map::<_, u32>("collatz", &inputs), expected);
}

#[test]
fn calls_reach_private_arrays_and_constant_tables() {
    let inputs: Vec<u32> = (0..128).map(|index| index * 37).collect();
    let expected = inputs.iter().map(|&n| n as usize).map(|n| {
        [2, 3, 5, 7, 11, 13, 17, 19][(n % 100 + n) % 8] * (n % 100) as i32
            + i32::from([b"wave", b"lane"][n & 1][n >> 1 & 3])
    });
    assert_eq!(device().map::<_, i32>("calls", &inputs), expected.collect::<Vec<_>>());
}

#[test]
fn narrow_loads_extend_their_signs() {
    let inputs: Vec<i8> = (0..64).map(|index| (index * 4 - 128) as i8).collect();
    let expected =
        (0..64).map(|lane| i16::from(inputs[63 - lane]) / 3 + i16::from(inputs[lane ^ 1]) * 100 / 7);
    assert_eq!(device().map::<_, i16>("narrow", &inputs), expected.collect::<Vec<_>>());
}

#[test]
fn atomics_lose_no_update() {
    let mut device = device();
    let buffers = [device.buffer(&[0; 4]), device.buffer(&[0u64]), device.buffer(&[0; 300])];
    device.step("atomics", Grid::linear(3, 100), &buffers.map(Buffer));
    let squares = (0..300).fold(0, |bits, index| bits ^ (index * index));
    assert_eq!(device.read::<i32>(buffers[0], 4), [(0..300).sum(), -299, squares, 600]);
    assert_eq!(device.read::<u64>(buffers[1], 1), [300 * 0xffff_ffff]);
    let mut tickets = device.read::<i32>(buffers[2], 100);
    tickets.sort();
    assert!(tickets.into_iter().eq(0..100));
}

#[test]
fn one_load_reaches_two_buffers() {
    let mut device = device();
    let buffers = [[4; 64], [9; 64], [0; 64]].map(|values| device.buffer(&values));
    device.run("either", Grid::linear(1, 64), &buffers.map(Buffer)).unwrap();
    assert_eq!(device.read::<i32>(buffers[2], 64), [4, 9].repeat(32));
}

#[test]
fn a_wavefront_that_spins_lets_the_others_run() {
    let mut device = device();
    let out = device.buffer(&[0]);
    device.run("spin", Grid::linear(1, 256), &[Buffer(out)]).unwrap();
    assert_eq!(device.read::<i32>(out, 1), [7]);
}

#[test]
fn accesses_give_each_lane_its_address() {
    let mut device = device();
    let buffers = [device.buffer(&[1; 64]), device.buffer(&[0; 64])];
    let (_, accesses) = device.step("calls", Grid::linear(1, 64), &buffers.map(Buffer));
    let store_in = |space| {
        accesses.iter().find(|access| access.space == space && access.kind == AccessKind::Store).unwrap()
    };
    let (global, scratch) = (store_in(Space::Global), store_in(Space::Scratch));
    assert_eq!((global.size, global.pieces()), (4, 1));
    assert!(global.addresses(0).eq((0..64).map(|lane| (lane, buffers[1] + 4 * lane as u64))));
    let (_, first) = scratch.addresses(0).next().unwrap();
    assert!(
        scratch.addresses(0).eq((0..64).map(|lane| (lane, first + 4 * lane as u64))),
        "scratch coalesces"
    );
}

#[test]
fn a_store_past_a_buffer_names_the_kernel_the_item_and_the_address() {
    let mut device = device();
    let out = device.buffer(&[0; 201]);
    let fault =
        device.run("store_at", Grid::linear(2, 128), &[Buffer(out), value(0)]).unwrap_err().to_string();
    let expected = format!(
        "kernel `store_at`, work-item (201, 0, 0): a store to {:#x} is outside every buffer",
        out + 804
    );
    assert!(fault.starts_with(&expected) && fault.contains("buffer_store_dword"), "{fault}");
    assert!(device.run("store_at", Grid::linear(1, 1), &[Buffer(0), value(0)]).is_err());
}

#[test]
fn stores_past_local_and_private_memory_fault() {
    let mut device = device();
    let mut cause =
        |kernel, arguments: &[Argument]| device.run(kernel, Grid::linear(1, 1), arguments).unwrap_err().cause;
    assert_eq!(
        cause("store_locally", &[Local(256), value(64)]),
        Cause::Outside { space: Space::Local, kind: AccessKind::Store, address: 256 }
    );
    assert!(matches!(cause("store_privately", &[value(99)]), Cause::Outside { space: Space::Scratch, .. }));
}

#[test]
fn a_barrier_that_some_wavefronts_skip_is_reported() {
    let fault = device().run("split_barrier", Grid::linear(1, 192), &[]).unwrap_err();
    assert_eq!((fault.cause, fault.item), (Cause::Barrier { ended: 1 }, [64, 0, 0]));
}

#[test]
fn launches_that_cannot_work_are_refused() {
    let mut device = device();
    let kernel = device.module.kernel("store_locally").unwrap();
    let mut error =
        |grid, arguments: &[Argument]| Launch::new(kernel, grid, arguments, &mut device.memory).unwrap_err();
    let (good, one) = ([Local(4), value(0)], Grid::linear(1, 1));
    assert_eq!(error(Grid::linear(1, 0), &good), LaunchError::GroupSize);
    assert_eq!(error(Grid::linear(1, 1025), &good), LaunchError::GroupSize);
    assert_eq!(error(Grid::linear(0, 1), &good), LaunchError::GridSize);
    assert_eq!(error(Grid::linear(1 << 31, 2), &good), LaunchError::GridSize);
    assert!(matches!(error(one, &good[..1]), LaunchError::Arguments { .. }));
    assert!(matches!(error(one, &[Local(u64::MAX), value(0)]), LaunchError::LocalMemory { .. }));
}
