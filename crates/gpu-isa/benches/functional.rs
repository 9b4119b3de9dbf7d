//! Wavefront instructions a second, with no timing model: `cargo bench -p ergscope-gpu-isa`.

#[path = "../tests/common/mod.rs"]
mod common;

use std::time::Duration;

use common::Device;
use ergscope_gpu_isa::{Argument, Grid};
use rustix::time::{ClockId, clock_gettime};

const ITEMS: usize = 1 << 18;

fn processor_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().expect("it is not negative")
}

fn main() {
    let mut device = Device::compile(include_str!("functional.cl"));
    let inputs: Vec<f32> = (0..ITEMS).map(|index| 1.0 + index as f32 / 1024.0).collect();
    let buffers = [device.buffer(&inputs), device.buffer(&inputs)].map(Argument::Buffer);
    for kernel in ["stream", "tiles", "hash", "forces", "doubles"] {
        let (start, mut instructions) = (processor_time(), 0);
        while instructions < 10_000_000 {
            instructions +=
                device.run(kernel, Grid::linear(ITEMS as u32 / 256, 256), &buffers).unwrap().total();
        }
        let rate = instructions as f64 / (processor_time() - start).as_secs_f64();
        println!("{kernel:8} {:5.1} M instructions/s", rate / 1e6);
    }
}
