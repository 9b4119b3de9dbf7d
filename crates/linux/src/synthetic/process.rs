//! `/proc/PID` and `/proc/PID/task/TID`.

use std::ops::Range;

use ergscope_vm::{PAGE_SIZE, Protection, Region, SpaceId};

use super::{Entry, directory, lines, link};
use crate::Kernel;
use crate::abi::pack;
use crate::task::{Pid, State, Thread, Tid};
use crate::time::{Clock, TICK_NS};

#[rustfmt::skip]
const NAMES: [&str; 14] = [
    "auxv", "cmdline", "comm", "cwd", "environ", "exe", "fd", "maps", "mountinfo", "mounts", "root", "stat", "statm", "status",
];

impl Kernel {
    /// A process whose first thread has ended is shown through another; a zombie is not shown.
    pub(super) fn look_up_process(&mut self, id: Pid, path: &[&str]) -> Option<Entry> {
        let tid =
            if self.threads.get(id).is_some() { id } else { *self.processes.get(id)?.threads.first()? };
        let threads = &self.processes[self.threads[tid].pid].threads;
        match *path {
            [] => directory(NAMES.into_iter().chain(["task"])),
            ["task"] => directory(threads),
            ["task", other, ref rest @ ..] => {
                let other = *threads.get(&other.parse().ok()?)?;
                self.look_up_thread(other, rest, false)
            }
            _ => self.look_up_thread(tid, path, true),
        }
    }

    fn look_up_thread(&mut self, tid: Tid, path: &[&str], whole_process: bool) -> Option<Entry> {
        let thread = &self.threads[tid];
        let (process, layout) = (&self.processes[thread.pid], &self.spaces[thread.space].layout);
        match *path {
            [] => directory(NAMES),
            ["auxv"] => {
                let long = self.spaces[thread.space].code.bitness().bytes();
                Some(Entry::Text(pack(long.into(), &layout.auxiliary_vector)))
            }
            ["cmdline"] => self.memory_of(tid, layout.arguments.clone()),
            ["environ"] => self.memory_of(tid, layout.environment.clone()),
            ["comm"] => lines(String::from_utf8_lossy(&thread.name)),
            ["cwd"] => link(&process.heritage.cwd),
            ["exe"] => link(&layout.executable),
            ["root"] => link("/"),
            ["fd"] => directory(process.descriptors.0.keys()),
            ["fd", fd] => Some(Entry::Descriptor(process.descriptors.0.get(&fd.parse().ok()?)?.file)),
            ["maps"] => self.maps(SpaceId(thread.space)),
            ["mounts"] => lines("/dev/root / ext4 rw 0 0\nproc /proc proc ro 0 0\nsysfs /sys sysfs ro 0 0"),
            ["mountinfo"] => lines("1 1 0:2 / / rw - ext4 /dev/root rw\n2 1 0:1 / /proc ro - proc proc ro"),
            ["stat"] => lines(self.thread_stat(tid, whole_process)),
            ["statm"] => {
                let (size, resident) = (self.mapped_bytes(thread.space), self.resident_bytes(thread.space));
                lines(format!("{} {} 0 0 0 0 0", size / PAGE_SIZE, resident / PAGE_SIZE))
            }
            ["status"] => lines(self.thread_status(tid)),
            _ => None,
        }
    }

    fn memory_of(&mut self, tid: Tid, range: Range<u64>) -> Option<Entry> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.memory.space(SpaceId(self.threads[tid].space)).read(range.start, &mut bytes).ok()?;
        Some(Entry::Text(bytes))
    }

    fn maps(&mut self, space: SpaceId) -> Option<Entry> {
        const NAME_COLUMN: usize = 73;
        let line = |region: &Region| {
            let rights = [(Protection::READ, 'r'), (Protection::WRITE, 'w'), (Protection::EXECUTE, 'x')];
            let rights =
                rights.map(|(right, letter)| if region.protection.contains(right) { letter } else { '-' });
            let (rights, sharing) = (String::from_iter(rights), if region.shared { 's' } else { 'p' });
            let (device, inode) = region.file.map_or((0, 0), |file| self.inodes.identity(file));
            let Region { start, end, offset, name, .. } = region;
            let head =
                format!("{start:08x}-{end:08x} {rights}{sharing} {offset:08x} 00:{device:02x} {inode} ");
            if name.is_empty() { head } else { format!("{head:NAME_COLUMN$}{name}") }
        };
        lines(self.memory.regions(space).map(line).collect::<Vec<_>>().join("\n"))
    }

    /// The 52 fields that proc(5) numbers; those that mean nothing here are zero.
    fn thread_stat(&self, tid: Tid, whole_process: bool) -> String {
        let thread = &self.threads[tid];
        let (process, layout) = (&self.processes[thread.pid], &self.spaces[thread.space].layout);
        let usage = if whole_process { self.process_usage(thread.pid) } else { self.thread_usage(tid) };
        let started = self.read_clock(Clock::Monotonic) - (self.now - process.started_at);
        let known = [
            (4, process.parent.into()),
            (5, process.heritage.group.into()),
            (6, process.heritage.session.into()),
            (10, self.memory.page_faults(SpaceId(thread.space))),
            (14, usage.cpu_ns / TICK_NS),
            (16, process.children_usage.cpu_ns / TICK_NS),
            (18, (20 + process.heritage.nice) as u64),
            (20, process.threads.len() as u64),
            (22, started / TICK_NS),
            (23, self.mapped_bytes(thread.space)),
            (24, self.resident_bytes(thread.space) / PAGE_SIZE),
            (28, layout.stack_start),
            (39, thread.last_cpu.unwrap_or(0) as u64),
            (47, layout.heap.start),
            (48, layout.arguments.start),
            (49, layout.arguments.end),
            (50, layout.environment.start),
            (51, layout.environment.end),
        ];
        let field = |number| known.iter().find(|(known, _)| *known == number).map_or(0, |&(_, value)| value);
        let fields: String = (4..=52).map(|number| format!(" {}", field(number))).collect();
        let id = if whole_process { thread.pid } else { tid };
        format!("{id} ({}) {}{fields}", String::from_utf8_lossy(&thread.name), &state(thread)[..1])
    }

    fn thread_status(&self, tid: Tid) -> String {
        let thread = &self.threads[tid];
        let process = &self.processes[thread.pid];
        let kib = |bytes: u64| format!("{:>8} kB", bytes >> 10);
        let (size, resident) = (kib(self.mapped_bytes(thread.space)), kib(self.resident_bytes(thread.space)));
        let fields = [
            ("Name", String::from_utf8_lossy(&thread.name).into_owned()),
            ("Umask", format!("{:04o}", process.heritage.umask)),
            ("State", state(thread).into()),
            ("Tgid", thread.pid.to_string()),
            ("Pid", tid.to_string()),
            ("PPid", process.parent.to_string()),
            ("TracerPid", "0".into()),
            ("Uid", format!("{0}\t{0}\t{0}\t{0}", self.credentials.uid)),
            ("Gid", format!("{0}\t{0}\t{0}\t{0}", self.credentials.gid)),
            ("VmPeak", size.clone()),
            ("VmSize", size),
            ("VmHWM", resident.clone()),
            ("VmRSS", resident),
            ("Threads", process.threads.len().to_string()),
            ("SigPnd", format!("{:016x}", thread.pending.set.0)),
            ("ShdPnd", format!("{:016x}", process.pending.set.0)),
            ("SigBlk", format!("{:016x}", thread.mask.0)),
            ("Cpus_allowed", thread.affinity.mask()),
            ("Cpus_allowed_list", thread.affinity.list()),
            ("Mems_allowed_list", "0".into()),
            ("voluntary_ctxt_switches", thread.usage.voluntary_switches.to_string()),
            ("nonvoluntary_ctxt_switches", thread.usage.forced_switches.to_string()),
        ];
        fields.map(|(name, value)| format!("{name}:\t{value}")).join("\n")
    }
}

fn state(thread: &Thread) -> &'static str {
    match thread.state {
        State::Running(_) | State::Ready(_) => "R (running)",
        State::Waiting => "S (sleeping)",
        State::Stopped => "T (stopped)",
    }
}
