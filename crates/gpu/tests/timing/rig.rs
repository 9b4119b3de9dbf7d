//! Builds kernels, and runs them on a GPU and its memory system.

use std::io::Write;
use std::process::{Command, Stdio};

use ergscope_engine::{Definition, Layout, Snapshot, Time};
use ergscope_gpu::{Config, Done, Gpu, Job, Untimed};
use ergscope_gpu_isa::{Argument, DeviceMemory, Fault, Grid, Launch, Module};
use ergscope_memory::MemorySystem;

const CLANG: &str = "clang-15 -x cl -cl-std=CL1.2 -O2 -target amdgcn-mesa-mesa3d -mcpu=tahiti -nogpulib \
    -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/tahiti-amdgcn-mesa-mesa3d.bc -c -o - -";
const CYPRESS_CLANG: &str = "clang-15 -x cl -cl-std=CL1.2 -O2 -target r600-- -mcpu=cypress -nogpulib \
    -fintegrated-as -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/cypress-r600--.bc -c -o - -";
const PTX_CLANG: &str = "clang-15 -x cl -cl-std=CL1.2 -O2 -target nvptx64--nvidiacl -march=sm_35 \
    -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/nvptx64--nvidiacl.bc -S -o - -";
const ASSEMBLER: &str = "llvm-mc-15 -triple=amdgcn-mesa-mesa3d -mcpu=tahiti -filetype=obj";
const BUFFER_BYTES: u64 = 16 << 20;

pub(crate) fn tahiti() -> Config {
    preset(include_str!("../../../machine/presets/tahiti/gpu.toml"))
}

pub(crate) fn cypress() -> Config {
    preset(include_str!("../../../machine/presets/cypress/gpu.toml"))
}

pub(crate) fn v100() -> Config {
    preset(include_str!("../../../machine/presets/v100/gpu.toml"))
}

fn preset(text: &str) -> Config {
    let mut preset: toml::Table = text.parse().unwrap();
    preset["gpu"].as_table_mut().unwrap().retain(|key, _| key != "extends" && key != "power");
    preset["gpu"].clone().try_into().unwrap()
}

pub(crate) fn tahiti_with(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = tahiti();
    change(&mut config);
    config
}

fn pipe(command: &str, input: &str) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let child = command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.expect("the packages in scripts/packages are installed");
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

/// The object of a kernel `k(data, p)`.
pub(crate) struct Kernel(Vec<u8>);

impl Kernel {
    /// With the work-item's global id in `i` and its local id in `l`.
    pub(crate) fn compile(body: &str) -> Kernel {
        Kernel::compile_with(CLANG, body)
    }

    pub(crate) fn compile_for_cypress(body: &str) -> Kernel {
        Kernel::compile_with(CYPRESS_CLANG, body)
    }

    pub(crate) fn compile_to_ptx(body: &str) -> Kernel {
        Kernel::compile_with(PTX_CLANG, body)
    }

    fn compile_with(clang: &str, body: &str) -> Kernel {
        let head = "__kernel void k(__global uint *data, ulong p)";
        Kernel(pipe(clang, &format!("{head} {{ uint i = get_global_id(0), l = get_local_id(0); {body} }}")))
    }

    /// Runs `body` `p` times, with `data` as the resource `s[8:11]` and four times the local id in `v0`.
    pub(crate) fn repeat(body: &str) -> Kernel {
        let source = format!(
            ".amdgpu_hsa_kernel k; k: .amd_kernel_code_t
             enable_sgpr_kernarg_segment_ptr = 1; user_sgpr_count = 2; kernarg_segment_byte_size = 16
             workitem_vgpr_count = 16; workgroup_group_segment_byte_size = 8192
             .end_amd_kernel_code_t
             s_load_dwordx2 s[8:9], s[0:1], 0; s_load_dword s4, s[0:1], 2; s_mov_b32 s10, -1; s_mov_b32 m0, -1
             v_lshlrev_b32 v0, 2, v0; s_waitcnt lgkmcnt(0)
             again:; {body}; s_sub_i32 s4, s4, 1; s_cmp_lg_u32 s4, 0; s_cbranch_scc1 again
             s_endpgm; .size k, .-k;"
        );
        Kernel(pipe(ASSEMBLER, &source.replace(';', "\n")))
    }

    /// Runs `body` `p` times. `%t` is the thread's number, and `%a`, `%b`, `%d` and `%q` start as zeros.
    pub(crate) fn repeat_ptx(body: &str) -> Kernel {
        let source = format!(
            ".version 7.0 .entry k(.param .u64 data, .param .u64 p) {{ .shared .b8 words[64];
             .reg .b32 %a, %b, %t, %n; .reg .b64 %d, %data; .reg .pred %q, %more;
             ld.param.u64 %data, [data]; ld.param.u32 %n, [p]; mov.u32 %t, %tid.x; ld.shared.u32 %a, [words];
             again: {body} sub.u32 %n, %n, 1; setp.ne.u32 %more, %n, 0; @%more bra again; }}"
        );
        Kernel(source.into())
    }

    pub(crate) fn run(&self, config: &Config, grid: Grid, p: u64) -> Statistics {
        Rig::new(config, self).run(grid, p)
    }

    /// The cycles that one more round of a [`Kernel::repeat`] takes, in one group of so many work-items.
    pub(crate) fn round(&self, config: &Config, items: u32) -> f64 {
        let cycles = |rounds| self.run(config, Grid::linear(1, items), rounds).get("cycles");
        (cycles(300) - cycles(100)) / 200.0
    }
}

#[derive(Debug, PartialEq)]
pub(crate) struct Statistics(Vec<(String, f64)>);

impl Statistics {
    fn of(definitions: Vec<Definition>, done: Done) -> Statistics {
        let values = done.kernel.unwrap().statistics;
        Statistics(definitions.into_iter().zip(values).map(|(it, value)| (it.name, value.as_f64())).collect())
    }

    /// The statistic `gpu.NAME`.
    #[track_caller]
    pub(crate) fn get(&self, name: &str) -> f64 {
        self.0.iter().find(|(own, _)| own.strip_prefix("gpu.") == Some(name)).expect(name).1
    }

    pub(crate) fn under(&self, prefix: &str) -> Vec<(String, f64)> {
        self.0.iter().filter(|(name, _)| name.starts_with(&format!("gpu.{prefix}"))).cloned().collect()
    }
}

pub(crate) struct Rig {
    config: Config,
    pub(crate) gpu: Gpu,
    pub(crate) memory: MemorySystem,
    data: DeviceMemory,
    module: Module,
    buffer: u64,
    pub(crate) now: Time,
}

impl Rig {
    pub(crate) fn new(config: &Config, kernel: &Kernel) -> Rig {
        let host = ergscope_memory::Config::default();
        assert_eq!(config.check(&host, &[]), Ok(Vec::new()));
        let (memory, mut data) = (config.memory_system(&host, &[]).unwrap(), DeviceMemory::new(1 << 30));
        let module = Module::load(config.isa(), &kernel.0, &mut data).unwrap();
        let (gpu, buffer) = (Gpu::new(config, 0, &memory), data.allocate(BUFFER_BYTES).unwrap());
        Rig { config: config.clone(), gpu, memory, data, module, buffer, now: Time::ZERO }
    }

    pub(crate) fn sampled(config: &Config, kernel: &Kernel) -> Rig {
        let rig = Rig::new(config, kernel);
        Rig { gpu: Gpu::sampled(config, 0, &rig.memory), ..rig }
    }

    pub(crate) fn job(&mut self, grid: Grid, p: u64) -> Job {
        let arguments =
            [Argument::Buffer(self.buffer), Argument::Value { bytes: p.to_le_bytes().into(), alignment: 8 }];
        Job::Kernel(Launch::new(&self.module.kernels()[0], grid, &arguments, &mut self.data).unwrap())
    }

    pub(crate) fn submit(&mut self, token: u64, job: Job) {
        self.gpu.submit(token, job, self.now, &mut self.memory).unwrap();
    }

    /// Moves to the next event, and returns a job if one has ended.
    pub(crate) fn step(&mut self) -> Result<Option<Done>, Fault> {
        self.now = self.gpu.memory_event(&self.memory).min(self.gpu.next_event());
        assert!(self.now < Time::from_nanos(10_000_000), "the GPU has stalled");
        self.memory.advance(self.gpu.memory_time(self.now));
        while let Some(reply) = self.memory.pop_reply() {
            self.gpu.deliver(reply, self.now, &mut self.memory);
        }
        self.gpu.advance(self.now, &mut self.memory, &mut self.data, &ergscope_memory::FlatPages)?;
        Ok(self.gpu.pop_done())
    }

    pub(crate) fn next_done(&mut self) -> Result<Done, Fault> {
        loop {
            if let Some(done) = self.step()? {
                return Ok(done);
            }
        }
    }

    pub(crate) fn run(&mut self, grid: Grid, p: u64) -> Statistics {
        let job = self.job(grid, p);
        self.submit(0, job);
        Statistics::of(self.gpu.launch_definitions(), self.next_done().unwrap())
    }

    pub(crate) fn run_untimed(&mut self, grid: Grid, p: u64) -> Statistics {
        let mut gpu = Untimed::new(&self.config);
        gpu.submit(0, self.job(grid, p)).unwrap();
        assert!(gpu.run(&mut self.data, 10_000_000).unwrap() > 0);
        Statistics::of(gpu.launch_definitions(), gpu.pop_done().unwrap())
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout::of(|recorder| self.gpu.record(recorder, &self.memory, self.now))
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot::take(|recorder| self.gpu.record(recorder, &self.memory, self.now))
    }

    pub(crate) fn buffer(&self) -> &[u8] {
        self.data.bytes(self.buffer, BUFFER_BYTES as usize).unwrap()
    }

    pub(crate) fn word(&self, index: u64) -> u32 {
        u32::from_le_bytes(self.data.bytes(self.buffer + 4 * index, 4).unwrap().try_into().unwrap())
    }
}
