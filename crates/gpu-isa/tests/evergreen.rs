//! Evergreen: compiled kernels against values computed here, listings against LLVM's, and damaged objects.

mod common;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use common::{Device, pipe, random, value};
use ergscope_gpu_isa::Argument::{Buffer, Local};
use ergscope_gpu_isa::{Counts, DeviceMemory, Grid, Isa, Launch, LaunchError, Module, Operation, WorkGroup};

static IR: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let clang = "clang-15 -x cl -cl-std=CL1.2 -O2 -target r600-- -mcpu=cypress -nogpulib -S -emit-llvm \
        -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/cypress-r600--.bc -o - -";
    pipe(clang, include_bytes!("kernels/evergreen.cl"))
});
static OBJECT: LazyLock<Vec<u8>> = LazyLock::new(|| pipe("llc-15 -mcpu=cypress -filetype=obj", &IR));

fn device() -> Device {
    Device::of(Isa::Evergreen, &OBJECT)
}

fn branches(n: u32) -> u32 {
    let mut sum = 0u32;
    for i in 0..n % 7 {
        if n >> i & 1 == 1 {
            if n % 5 == i {
                continue;
            }
            for j in (i..n % 11).take_while(|j| !(n + j).is_multiple_of(13)) {
                sum = if j & 1 == 1 { sum.wrapping_add(j) } else { sum.wrapping_mul(3).wrapping_add(1) };
                if sum % 17 == 3 {
                    return sum;
                }
            }
        } else if n.is_multiple_of(3) {
            sum ^= n;
            if i == 4 {
                break;
            }
        } else {
            sum = sum.wrapping_add(1000);
        }
        sum = sum.wrapping_add(7);
    }
    sum.wrapping_add(1 << 20)
}

#[test]
fn lanes_part_and_meet_in_nested_loops_and_branches() {
    // In the last wavefronts, all lanes or all but one go the same way.
    let inputs: Vec<u32> = (0..4096).chain((0..4096).map(|index| index / 64 * 5 + index % 64 / 63)).collect();
    assert_eq!(
        device().map::<_, u32>("branches", &inputs),
        inputs.iter().map(|&n| branches(n)).collect::<Vec<_>>()
    );
}

#[test]
fn lanes_leave_a_loop_at_different_times() {
    let inputs: Vec<u32> = (1..=128).collect();
    let next = |&n: &u32| (n != 1).then_some([n / 2, 3 * n + 1][n as usize % 2]);
    let expected = inputs.iter().map(|&start| std::iter::successors(Some(start), next).count() as u32 - 1);
    assert_eq!(device().map::<_, u32>("collatz", &inputs), expected.collect::<Vec<_>>());
}

#[test]
fn each_lane_indexes_its_own_registers_and_the_tables() {
    let inputs: Vec<u32> = (0..256).map(|index| index * 37).collect();
    let expected = inputs.iter().map(|&n| {
        let mut cells: [u32; 9] = std::array::from_fn(|index| index as u32 * n);
        for rest in std::iter::successors(Some(n as usize), |&rest| (rest > 0).then_some(rest / 3)) {
            cells[rest % 9] += [2, 3, 5, 7, 11, 13, 17, 19][rest % 8] * (rest as u32 & 1);
        }
        cells.iter().fold(0u32, |sum, &cell| sum.wrapping_mul(31).wrapping_add(cell))
    });
    assert_eq!(device().map::<_, u32>("arrays", &inputs), expected.collect::<Vec<_>>());
}

#[test]
fn integers_are_exact() {
    let mut random = random(1);
    let mut operand = || (random() as u32) >> (random() % 4 * 10);
    let inputs: Vec<[u32; 2]> = (0..2048).map(|_| [operand(), operand()]).collect();
    for ([a, b], got) in
        inputs.iter().map(|&[a, b]| [a, b | 1]).zip(device().map::<_, [u32; 8]>("integers", &inputs))
    {
        let product = u64::from(a) * u64::from(b);
        let expected = [
            a / b,
            (a as i32 % (b >> 1 | 1) as i32) as u32,
            (product >> 32) as u32,
            a.rotate_left(b),
            a.leading_zeros() + b.count_ones(),
            ((a << 9) as i32 >> 20) as u32,
            (product.wrapping_add(u64::from(b) << 31) >> 29) as u32,
            a & b | !a & 0x123_4567,
        ];
        assert_eq!(got, expected, "{a} and {b}");
    }
}

#[test]
fn floats_are_within_what_opencl_allows() {
    let mut random = random(2);
    let mut operand = || (random() % 20_000) as f32 / 1000.0 - 10.0005;
    let inputs: Vec<[f32; 2]> = (0..512).map(|_| [operand(), operand()]).collect();
    for (&[a, b], got) in inputs.iter().zip(device().map::<_, [f32; 8]>("floats", &inputs)) {
        let choice = if a < b { a.mul_add(a, 1.0) } else { 0.5 };
        let expected =
            [-a.abs() * b, a / b, a.abs().sqrt(), a.sin(), b.exp(), a.floor() + b.trunc(), a.max(b), choice];
        let close = |(got, expected): (&f32, f32)| (got - expected).abs() <= 2e-6 * expected.abs().max(1.0);
        assert!(got.iter().zip(expected).all(close), "{a} and {b}: {got:?}, not {expected:?}");
    }
}

#[test]
fn narrow_values_keep_their_signs_in_every_memory() {
    let inputs: Vec<i8> = (0..64).map(|index| (index * 4 - 128) as i8).collect();
    let expected =
        (0..64).map(|lane| i16::from(inputs[63 - lane]) / 3 + i16::from(inputs[lane ^ 1]) * 100 / 7);
    assert_eq!(device().map::<_, i16>("narrow", &inputs), expected.collect::<Vec<_>>());
}

#[test]
fn stepping_and_running_agree_through_barriers() {
    let mut device = device();
    let inputs: Vec<u32> = (0..1024).map(|index| index * index).collect();
    let sums: Vec<u32> = inputs.chunks(256).map(|group| group.iter().sum()).collect();
    let (grid, input) = (Grid::linear(4, 256), device.buffer(&inputs));
    let outputs = [(); 2].map(|()| device.buffer(&[0; 4]));
    let arguments = outputs.map(|out| [Buffer(input), Buffer(out), Local(1024)]);
    let counts = device.run("reduce", grid, &arguments[0]).unwrap();
    assert_eq!(counts.instructions[Operation::Barrier as usize], 4 * 4 * 8);
    assert_eq!(counts.lanes[Operation::GlobalLoad as usize], 1024);
    assert_eq!(counts.lanes[Operation::LocalStore as usize], 4 * (256 + 255));
    assert_eq!(device.step("reduce", grid, &arguments[1]).0, counts);
    assert!(outputs.iter().all(|&out| device.read::<u32>(out, 4) == sums));
}

#[test]
fn arguments_and_the_grid_arrive() {
    let mut device = device();
    let out = device.buffer(&[0; 8]);
    let grid = Grid { dimensions: 3, groups: [2, 1, 4], group_size: [3, 1, 1], offset: [0, 20, 0] };
    let mut arguments =
        [value(-3i8), Buffer(out), value(-301i16), value([1f32, 2.0, 55.0, 0.0]), value(9i64 << 32)];
    device.run("arguments", grid, &arguments).unwrap();
    assert_eq!(device.read::<i32>(out, 8), [-3, -301, 55, 9, 3, 20, 4, 6]);
    arguments[1] = Buffer(1 << 32);
    let launch =
        Launch::new(device.module.kernel("arguments").unwrap(), grid, &arguments, &mut device.memory);
    assert_eq!(launch.unwrap_err(), LaunchError::OutOfReach);
}

#[test]
fn atomics_lose_no_update() {
    let mut device = device();
    let buffers = [device.buffer(&[0; 5]), device.buffer(&[0; 300])];
    device.step("atomics", Grid::linear(3, 100), &buffers.map(Buffer));
    assert_eq!(device.read::<i32>(buffers[0], 5), [(0..300).sum(), -299, 300, 42, -3]);
    let mut tickets = device.read::<i32>(buffers[1], 100);
    tickets.sort();
    assert!(tickets.into_iter().eq(0..100));
}

#[test]
fn bytes_are_stored_up_to_a_buffers_end_and_no_further() {
    let mut device = device();
    let out = device.buffer(&[9u8; 5]);
    device.run("bytes", Grid::linear(1, 5), &[Buffer(out)]).unwrap();
    assert_eq!(device.read::<u8>(out, 5), [0, 1, 2, 3, 4]);
    let fault = device.run("bytes", Grid::linear(1, 6), &[Buffer(out)]).unwrap_err().to_string();
    let expected =
        format!("work-item (5, 0, 0): a store to {:#x} is outside every buffer, at `MEM_RAT MSKOR", out + 5);
    assert!(fault.contains(&expected), "{fault}");
}

/// An instruction's words, without bank swizzles or literals' second form as floats.
fn tokens(text: &str) -> Vec<String> {
    let words = text.split("BS:").next().unwrap().split([' ', '\t', ',']).filter(|word| !word.is_empty());
    let literal = |word: &str| Some((word.split_once('(')?.0.parse::<i64>().ok()? as u32).to_string());
    words.map(|word| literal(word).unwrap_or(word.into())).collect()
}

#[test]
fn every_word_is_listed_as_llvm_lists_it() {
    let (listing, mut ours, mut function) =
        (Isa::Evergreen.disassemble(&OBJECT).unwrap(), BTreeMap::new(), "");
    for line in listing.lines() {
        match line.trim_start().split_once(' ') {
            Some((word, text)) => _ = ours.insert((function, word.parse::<usize>().unwrap()), tokens(text)),
            None => function = line.trim_end_matches(':'),
        }
    }
    let theirs = String::from_utf8(pipe("llc-15 -mcpu=cypress -show-mc-encoding", &IR)).unwrap();
    let (mut word, mut compared) = (0, 0);
    for line in theirs.lines() {
        if let Some((_, name)) = line.split_once("Begin function ") {
            (function, word) = (name, 0);
        }
        let Some((text, bytes)) = line.split_once("; encoding: ").filter(|(_, bytes)| *bytes != "[]") else {
            continue;
        };
        // We list no padding. LLVM lists a table's address by name, and both compare-and-stores alike.
        if text.trim() != "PAD" && !text.contains("LDS_CMPST") && !bytes.contains('A') {
            assert_eq!(ours.get(&(function, word)), Some(&tokens(text)), "word {word} of {function}");
            compared += 1;
        }
        word += bytes.split(',').count() / 8;
    }
    assert!(compared > 500, "{compared}");
}

#[test]
fn damaged_objects_are_refused_or_run_without_a_panic() {
    let (mut random, mut outcomes) = (random(3), [0; 3]);
    for _ in 0..400 {
        let mut object = OBJECT.clone();
        for _ in 0..1 + random() % 40 {
            let at = random() as usize % object.len();
            object[at] ^= 1 << (random() % 8);
        }
        let mut memory = DeviceMemory::new(1 << 24);
        let listed = Isa::Evergreen.disassemble(&object);
        let Ok(module) = Module::load(Isa::Evergreen, &object, &mut memory) else {
            assert_eq!(memory.used(), 0);
            outcomes[0] += 1;
            continue;
        };
        assert!(listed.is_ok());
        let buffer = Buffer(memory.allocate(4096).unwrap());
        for kernel in module.kernels() {
            let arguments = [buffer.clone(), buffer.clone(), Local(512)];
            let Ok(launch) = Launch::new(kernel, Grid::linear(1, 70), &arguments, &mut memory) else {
                continue;
            };
            let mut group = WorkGroup::new(&launch, 0);
            group.start(0);
            outcomes[1 + usize::from(group.run(&mut memory, &mut Counts::default(), 500).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 20), "refused, faulted and ran: {outcomes:?}");
}
