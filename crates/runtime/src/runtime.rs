//! The way in, for a guest's calls and for the GPU's news.

use ergscope_gpu_isa::{DeviceMemory, Launch};
use ergscope_linux::{Kernel, LibraryCall};

use crate::cuda::{self, Cuda};
use crate::device::{DeviceInfo, Work};
use crate::driver::Driver;
use crate::guest::Guest;
use crate::multi2sim::Multi2Sim;
use crate::opencl::{self, Objects};
use crate::stub;

/// Has `kernel` serve the GPU libraries to guests that load them.
pub fn install(kernel: &mut Kernel) {
    opencl::install(kernel);
    cuda::install(kernel);
}

/// One GPU's driver, and all that guests have made with it. Times are the guests' nanoseconds.
pub struct Runtime {
    driver: Driver,
    opencl: Objects,
    cuda: Cuda,
    multi2sim: Multi2Sim,
}

impl Runtime {
    /// A runtime for `device`.
    pub fn new(device: DeviceInfo) -> Runtime {
        Runtime {
            driver: Driver::new(device),
            opencl: Objects::default(),
            cuda: Cuda::default(),
            multi2sim: Multi2Sim::default(),
        }
    }

    /// Answers the call of the thread on `cpu`, which must then enter the kernel with no trap.
    pub fn call(&mut self, kernel: &mut Kernel, cpu: usize, call: &LibraryCall, now: u64) {
        kernel.advance(now);
        self.driver.now = self.driver.now.max(now);
        if let Some(request) = call.driver_request() {
            self.multi2sim.call(&mut self.driver, Guest::new(kernel, call.caller), call.thread, request);
            self.settle(kernel);
            let reply = self.multi2sim.reply(&self.driver, call);
            return kernel.answer_library_call(cpu, reply);
        }
        match call.number {
            stub::RESUME => match self.driver.calls.resume(call) {
                Some(command) if cuda::owns(command) => self.driver.end_now(command),
                Some(event) => opencl::let_go(&mut self.opencl, &mut self.driver, kernel, event),
                None => {}
            },
            stub::SERVE => self.driver.calls.serve(call),
            _ => {
                self.driver.calls.begin(call);
                let guest = Guest::new(kernel, call.caller);
                if cuda::is_cuda(call) {
                    self.cuda.call(&mut self.driver, guest, call);
                } else {
                    opencl::call(&mut self.opencl, &mut self.driver, guest, call);
                }
            }
        }
        self.settle(kernel);
        let reply = self.driver.calls.reply(&mut Guest::new(kernel, call.caller), call);
        kernel.answer_library_call(cpu, reply);
        self.driver.calls.wake(kernel);
    }

    /// The next piece of work that is ready.
    pub fn take_work(&mut self) -> Option<Work> {
        self.driver.outbox.pop_front()
    }

    /// Hears that a piece of work has just ended, and takes back a kernel's launch. More work may follow.
    pub fn finished(
        &mut self,
        kernel: &mut Kernel,
        token: u64,
        started: u64,
        ended: u64,
        launch: Option<Launch>,
    ) {
        kernel.advance(ended);
        self.driver.finish(kernel, token, started..ended, launch);
        self.settle(kernel);
        self.driver.calls.wake(kernel);
    }

    /// The memory that kernels work on.
    pub fn device_memory(&mut self) -> &mut DeviceMemory {
        &mut self.driver.memory
    }

    /// Starts the commands that are ready, and tells their events.
    fn settle(&mut self, kernel: &mut Kernel) {
        while let Some(change) = self.driver.next_change(kernel) {
            if cuda::owns(change.command) {
                self.cuda.note(&mut self.driver, kernel, change);
            } else if !self.multi2sim.note(kernel, &change) {
                opencl::note(&mut self.opencl, &mut self.driver, kernel, change);
            }
        }
    }
}
