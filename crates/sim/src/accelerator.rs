//! Joins the guests' GPU libraries to a GPU. Work takes no time here.

use ergscope_gpu_isa::{Counts, Fault, Isa, Launch, WorkGroup};
use ergscope_linux::{Kernel, LibraryCall};
use ergscope_runtime::{DeviceInfo, Runtime, WorkKind};

#[derive(Default)]
pub(crate) struct Accelerator {
    /// Made at a guest's first call, so that a run without a GPU pays nothing.
    runtime: Option<Runtime>,
}

impl Accelerator {
    /// Answers the call of the thread on `cpu`.
    pub(crate) fn call(&mut self, kernel: &mut Kernel, cpu: usize, call: &LibraryCall, now: u64) {
        let runtime = self.runtime.get_or_insert_with(|| Runtime::new(device_info()));
        runtime.call(kernel, cpu, call, now);
        while let Some(work) = runtime.take_work() {
            let launch = if let WorkKind::Kernel(launch) = work.kind { Some(launch) } else { None };
            if let Some(Err(fault)) = launch.as_ref().map(|launch| execute(launch, runtime)) {
                return kernel.give_up(fault.to_string());
            }
            runtime.finished(kernel, work.token, now, now, launch);
        }
    }
}

fn device_info() -> DeviceInfo {
    DeviceInfo {
        name: "tahiti".into(),
        isa: Isa::SouthernIslands,
        units: 32,
        clock_mhz: 925,
        memory_bytes: 3 << 30,
        local_bytes: 64 << 10,
        cache_bytes: 768 << 10,
        cache_line_bytes: 64,
        shares_host_memory: false,
    }
}

fn execute(launch: &Launch, runtime: &mut Runtime) -> Result<(), Fault> {
    let (mut group, mut counts) = (WorkGroup::new(launch, 0), Counts::default());
    for index in 0..launch.groups() {
        group.start(index);
        group.run(runtime.device_memory(), &mut counts, u64::MAX)?;
    }
    Ok(())
}
