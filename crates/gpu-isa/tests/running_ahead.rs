//! Running ahead changes nothing that can be seen, even where wavefronts race.

mod common;

use std::collections::VecDeque;

use common::{Device, compile, pipe, random, value};
use ergscope_gpu_isa::Argument::Buffer;
use ergscope_gpu_isa::{Access, Counts, Early, Grid, Isa, Next, Status, WorkGroup};

const SOURCE: &str = include_str!("kernels/races.cl");
const ITEMS: usize = 256;

fn object(isa: Isa) -> Vec<u8> {
    let clang = |target: &str, library: &str| {
        let flags = "-x cl -cl-std=CL1.2 -O2 -nogpulib -S -Xclang -mlink-builtin-bitcode -Xclang";
        pipe(&format!("clang-15 {flags} /usr/lib/clc/{library}.bc {target} -o - -"), SOURCE.as_bytes())
    };
    match isa {
        Isa::SouthernIslands => compile(SOURCE, ""),
        Isa::Ptx => clang("-target nvptx64--nvidiacl", "nvptx64--nvidiacl"),
        Isa::Evergreen => {
            let ir = clang("-target r600-- -mcpu=cypress -emit-llvm", "cypress-r600--");
            pipe("llc-15 -mcpu=cypress -filetype=obj", &ir)
        }
    }
}

/// What a timing model sees as an instruction issues: whether it jumped and accessed, the next, and the counts.
type Issue = (bool, bool, Next, Counts);

/// Issues wavefronts in a seeded order. Returns the issues, the output, and how many local reads ran ahead.
fn issue_all(device: &mut Device, kernel: &str, seed: u64, ahead: usize) -> (Vec<Issue>, Vec<u32>, usize) {
    let inputs: Vec<u32> = (0..ITEMS as u32).map(|item| item.wrapping_mul(2_654_435_761) >> 7).collect();
    let [input, output] = [(); 2].map(|()| device.buffer(&inputs));
    let launch =
        device.launch(kernel, Grid::linear(1, ITEMS as u32), &[Buffer(input), Buffer(output), value(3u32)]);
    let (mut group, listing) = (WorkGroup::new(&launch, 0), launch.kernel().listing());
    let mut queues = vec![VecDeque::<Early>::new(); launch.group_wavefronts() as usize];
    let (mut counts, mut uncounted, mut access) = (Counts::default(), Counts::default(), Access::default());
    let (mut issues, mut early_reads, mut random) = (Vec::new(), 0, random(seed));
    group.start(0);
    while !group.ended() {
        let wavefront = random() as usize % queues.len();
        if let Some(early) = queues[wavefront].pop_front() {
            listing.count(early, &mut counts);
            issues.push((early.jumped, early.accessed, *listing.after(early).unwrap().0, counts.clone()));
            early_reads += usize::from(early.accessed);
        } else if group.status(wavefront) == Status::Ready {
            let executed = group.step(wavefront, &mut device.memory, &mut counts, &mut access).unwrap();
            issues.push((executed.jumped, executed.accessed, group.peek(wavefront), counts.clone()));
            let around = (&mut device.memory, &mut uncounted, &mut access);
            group.run_ahead(wavefront, listing, ahead, around, |early, _| queues[wavefront].push_back(early));
        }
    }
    (issues, device.read(output, ITEMS), early_reads)
}

#[test]
fn racing_wavefronts_issue_and_compute_the_same_whether_or_not_they_run_ahead() {
    for isa in [Isa::SouthernIslands, Isa::Evergreen, Isa::Ptx] {
        let (mut device, mut early_reads) = (Device::of(isa, &object(isa)), 0);
        for kernel in ["races", "flag"] {
            let mut outputs = Vec::new();
            for seed in 0..6 {
                let [stepped, ahead] = [0, 32].map(|ahead| issue_all(&mut device, kernel, seed, ahead));
                assert!(stepped.0 == ahead.0 && stepped.1 == ahead.1, "{isa:?} {kernel} {seed}");
                early_reads += ahead.2;
                outputs.push(ahead.1);
            }
            assert!(outputs.iter().any(|output| *output != outputs[0]), "{isa:?} {kernel} has no race");
        }
        assert!(early_reads > 0, "{isa:?}");
    }
}
