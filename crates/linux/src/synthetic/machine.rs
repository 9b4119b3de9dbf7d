//! The top of `/proc`: the machine as a whole.

use super::{Entry, directory, in_tree, lines, link};
use crate::Kernel;
use crate::task::{PID_MAX, RELEASE, State};
use crate::time::{Clock, SECOND, TICK_NS};

#[rustfmt::skip]
const NAMES: [&str; 11] =
    ["cpuinfo", "filesystems", "loadavg", "meminfo", "mounts", "self", "stat", "sys", "thread-self", "uptime", "version"];

impl Kernel {
    pub(super) fn look_up_proc(&mut self, path: &[&str]) -> Option<Entry> {
        match *path {
            [] => directory(
                NAMES
                    .map(String::from)
                    .into_iter()
                    .chain(self.processes.iter().map(|(pid, _)| pid.to_string())),
            ),
            ["self"] => link(self.pid().to_string()),
            ["thread-self"] => link(format!("{}/task/{}", self.pid(), self.current)),
            ["mounts"] => link("self/mounts"),
            ["cpuinfo"] => lines(self.cpuinfo()),
            ["filesystems"] => lines("nodev\tproc\nnodev\tsysfs\n\text4"),
            ["loadavg"] => lines(format!(
                "0.00 0.00 0.00 {}/{} {}",
                self.runnable_threads(),
                self.threads.len(),
                self.last_id
            )),
            ["meminfo"] => lines(self.meminfo()),
            ["stat"] => lines(self.machine_stat()),
            ["uptime"] => {
                lines(format!("{:.2} 0.00", self.read_clock(Clock::Monotonic) as f64 / SECOND as f64))
            }
            ["version"] => lines(format!("Linux version {RELEASE} (ergscope) #1 SMP")),
            ["sys", ref rest @ ..] => in_tree(&self.sysctls(), rest),
            [id, ref rest @ ..] => self.look_up_process(id.parse().ok()?, rest),
        }
    }

    fn runnable_threads(&self) -> usize {
        self.threads
            .iter()
            .filter(|(_, thread)| matches!(thread.state, State::Running(_) | State::Ready(_)))
            .count()
    }

    fn cpuinfo(&self) -> String {
        let platform = &self.platform;
        let (flags, last_cache) = (self.cpuid.feature_names().join(" "), platform.caches.last());
        let describe = |(cpu, core): (usize, usize)| {
            let fields = [
                ("processor\t", cpu.to_string()),
                ("vendor_id\t", platform.vendor.clone()),
                ("cpu family\t", platform.family.to_string()),
                ("model\t\t", platform.model.to_string()),
                ("model name\t", platform.brand.clone()),
                ("stepping\t", "0".into()),
                ("cpu MHz\t\t", format!("{}.000", platform.cores[core].mhz)),
                ("cache size\t", format!("{} KB", last_cache.map_or(0, |cache| cache.size >> 10))),
                ("physical id\t", "0".into()),
                ("siblings\t", self.cpus().to_string()),
                ("core id\t\t", core.to_string()),
                ("cpu cores\t", platform.cores.len().to_string()),
                ("apicid\t\t", cpu.to_string()),
                ("fpu\t\t", "yes".into()),
                ("flags\t\t", flags.clone()),
                ("bogomips\t", format!("{}.00", 2 * platform.cores[core].mhz)),
                ("clflush size\t", "64".into()),
                ("address sizes\t", "48 bits physical, 48 bits virtual".into()),
            ];
            fields.map(|(name, value)| format!("{name}: {value}\n")).concat()
        };
        platform.core_of_each_cpu().into_iter().enumerate().map(describe).collect::<Vec<_>>().join("\n")
    }

    fn meminfo(&self) -> String {
        let free = self.free_memory();
        let sizes = [("MemTotal", self.platform.memory_limit), ("MemFree", free), ("MemAvailable", free)];
        let unused = ["Buffers", "Cached", "SwapCached", "SwapTotal", "SwapFree", "Shmem", "SReclaimable"]
            .map(|name| (name, 0));
        let line = |(name, bytes): (&str, u64)| format!("{:<16}{:>8} kB", format!("{name}:"), bytes >> 10);
        sizes.into_iter().chain(unused).map(line).collect::<Vec<_>>().join("\n")
    }

    fn machine_stat(&self) -> String {
        let uptime = self.read_clock(Clock::Monotonic);
        let ticks: Vec<u64> = self.sched.cpus.iter().map(|cpu| cpu.busy_ns / TICK_NS).collect();
        let line = |name: String, busy: u64, cpus: usize| {
            format!(
                "cpu{name} {busy} 0 0 {} 0 0 0 0 0 0\n",
                (uptime / TICK_NS * cpus as u64).saturating_sub(busy)
            )
        };
        let each: String =
            ticks.iter().enumerate().map(|(cpu, &busy)| line(cpu.to_string(), busy, 1)).collect();
        format!(
            "{}{each}ctxt {}\nbtime {}\nprocesses {}\nprocs_running {}\nprocs_blocked 0",
            line(" ".into(), ticks.iter().sum(), ticks.len()),
            self.counters.context_switches,
            (self.read_clock(Clock::Real) - uptime) / SECOND,
            self.counters.threads,
            self.runnable_threads(),
        )
    }

    fn sysctls(&self) -> [(&'static str, String); 10] {
        [
            ("fs/pipe-max-size", "1048576".into()),
            ("kernel/hostname", "ergscope".into()),
            ("kernel/ngroups_max", "65536".into()),
            ("kernel/osrelease", RELEASE.into()),
            ("kernel/ostype", "Linux".into()),
            ("kernel/pid_max", PID_MAX.to_string()),
            ("kernel/randomize_va_space", "0".into()),
            ("kernel/threads-max", self.platform.max_threads.to_string()),
            ("vm/max_map_count", ergscope_vm::MAX_REGIONS.to_string()),
            ("vm/overcommit_memory", "0".into()),
        ]
    }
}
