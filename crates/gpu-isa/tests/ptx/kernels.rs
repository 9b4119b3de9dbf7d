use ergscope_gpu_isa::{Argument, Cause, Grid, Isa, Space};

use crate::common::Device;
use crate::{OPTIMISED, UNOPTIMISED, kernel};

fn device() -> Device {
    Device::of(Isa::Ptx, &OPTIMISED)
}

/// Checks a kernel's outputs for the inputs 0 to 63, optimised and not.
fn maps(kernel: &str, input: impl Fn(u32) -> u32, output: impl Fn(u32) -> u32) {
    for text in [&OPTIMISED, &UNOPTIMISED] {
        let found: Vec<u32> = Device::of(Isa::Ptx, text).map(kernel, &Vec::from_iter((0..64).map(&input)));
        assert_eq!(found, Vec::from_iter((0..64).map(&output)), "{kernel}");
    }
}

#[test]
fn lanes_that_leave_a_loop_at_different_times_meet_after_it() {
    let next = |&n: &u32| (n > 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
    maps("collatz", |n| n, |n| (std::iter::successors(Some(n), next).count() as u32 - 1) << 8 | 32);
}

#[test]
fn each_call_has_its_own_registers_and_frame() {
    let fibonacci = |n| (0..n).fold((0, 1), |(a, b), _| (b, a + b)).0;
    maps("recurse", |n| n % 11, |n| fibonacci(n % 11) << 8 | (n % 11).saturating_sub(1));
}

#[test]
fn lanes_may_call_different_functions() {
    maps("indirect", |n| n, |n| [2 * n, n * n, !n][n as usize % 3]);
}

#[test]
fn a_shuffle_scans_a_warp() {
    maps("scan", |n| n, |n| (n / 32 * 32..=n).sum());
}

#[test]
fn a_barrier_does_not_wait_for_threads_that_have_left() {
    let sum = (1..40).step_by(2).sum::<u32>() - 3;
    let output = |n| if n == 3 { 1 } else { u32::from(n < 40) * (sum << 8 | 30) };
    let found: Vec<u32> = device().map("leave_early", &Vec::from_iter(0..64u32));
    assert_eq!(found, Vec::from_iter((0..64).map(output)));
}

#[test]
fn generic_addresses_reach_every_space_and_both_modes_count_alike() {
    let mut device = device();
    let (input, output) = (device.buffer(&[10u32; 64]), device.buffer(&[0u32; 64]));
    let arguments = [Argument::Buffer(input), Argument::Buffer(output), Argument::Local(256)];
    let counts = device.run("spaces", Grid::linear(1, 64), &arguments).unwrap();
    let expected = |t: usize| [20, 30, 40, 10][t % 4] + [[1, -2, 3], [4, 0, 0]][t % 2][t % 3];
    assert_eq!(device.read::<i32>(output, 64), Vec::from_iter((0..64).map(expected)));
    let total = device.module.variable("total").unwrap();
    assert_eq!((device.read::<u32>(total.address, 1), total.size), (vec![7 + 64], 4));

    let (stepped, accesses) = device.step("spaces", Grid::linear(1, 64), &arguments);
    assert_eq!(stepped, counts);
    assert!(
        [Space::Global, Space::Local, Space::Scratch]
            .iter()
            .all(|&space| accesses.iter().any(|it| it.space == space))
    );
}

#[test]
fn printf_is_collected_and_an_assertion_names_its_line() {
    let mut device = device();
    device.map::<u32, u32>("talk", &[42; 64]);
    let [call] = &device.memory.take_printed().calls[..] else { panic!("one thread prints") };
    let string = |index: usize| call.string(bytemuck::pod_read_unaligned(&call.values[index]));
    assert_eq!((string(0), string(2)), (&b"%d%% %s %*.2f"[..], &b"of"[..]));
    assert_eq!([&call.values[1][..], &call.values[4]], [&42u32.to_le_bytes()[..], &1.5f64.to_le_bytes()]);

    let input = Argument::Buffer(device.buffer(&[0u32, 99]));
    let fault = device.run("talk", Grid::linear(1, 2), &[input.clone(), input]).unwrap_err();
    assert_eq!((fault.item[0], &*fault.instruction), (1, "talk.cu:12: talk: assert(x != 99)"));
}

#[test]
fn tensor_cores_multiply_matrices() {
    const HALVES: [u16; 5] = [0, 0x3c00, 0x4000, 0x4200, 0x4400];
    let (a, b) = (|index: usize| index * 7 % 5, |index: usize| index / 3 % 5);
    let mut device = device();
    let buffers = [
        device.buffer(&Vec::from_iter((0..512).map(|index| HALVES[a(index)]))),
        device.buffer(&Vec::from_iter((0..128).map(|index| HALVES[b(index)]))),
        device.buffer(&Vec::from_iter((0..256).map(|index| index as f32))),
    ];
    device.run("tensor", Grid::linear(1, 32), &buffers.map(Argument::Buffer)).unwrap();
    let sum =
        |at: usize| (at + (0..16).map(|k| a(at / 8 * 16 + k) * b(at % 8 * 16 + k)).sum::<usize>()) as f32;
    assert_eq!(device.read::<f32>(buffers[2], 256), Vec::from_iter((0..256).map(sum)));
}

#[test]
fn faults_name_their_cause_and_line() {
    for (body, cause) in [
        ("st.global.u32 [%at+4096], 1;", "outside every buffer"),
        ("ld.shared.u32 %r0, [%t];", "outside its local memory"),
        ("st.local.u32 [8], 1;", "outside its private memory"),
        ("trap;", "trapped"),
        ("bar.sync 1, 96;", "no barrier can complete"),
    ] {
        let mut device = Device::of(Isa::Ptx, kernel(body).as_bytes());
        let data = Argument::Buffer(device.buffer(&[0u8; 2048]));
        let fault = device.run("k", Grid::linear(1, 64), &[data]).unwrap_err().to_string();
        assert!(fault.contains(cause) && fault.contains("(PTX line 7)"), "{fault}");
    }
    let endless = b".version 7.0 .func f() { call f; } .entry k() { call f; }";
    assert_eq!(
        Device::of(Isa::Ptx, endless).run("k", Grid::linear(1, 1), &[]).unwrap_err().cause,
        Cause::Stack
    );
}

#[test]
fn registers_are_those_that_are_live_at_once() {
    let registers = |body: &str| {
        Device::of(Isa::Ptx, kernel(body).as_bytes()).module.kernels()[0].resources().vector_registers
    };
    let [loads, stores] = ["ld.global.u32 %vN, [%at];", "st.global.u32 [%at], %vN;"]
        .map(|line| Vec::from_iter((0..20).map(|index| line.replace('N', &index.to_string()))));
    let in_turn: String = loads.iter().zip(&stores).map(|(load, store)| format!("{load}{store}")).collect();
    let together = loads.concat() + &stores.concat();
    assert_eq!(
        registers(&format!(".reg .b32 %v<20>; {together}")),
        registers(&format!(".reg .b32 %v<20>; {in_turn}")) + 19
    );
}
