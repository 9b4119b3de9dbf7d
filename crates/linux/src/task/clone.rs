//! New threads and processes.

use super::{LAUNCHER, PID_MAX, Pid, Process, Thread, Tid};
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::signal::Signal;
use crate::{Kernel, abi};

/// Each address space has its own TLB and decoded code, which cost the host up to a few MiB.
const MOST_ADDRESS_SPACES: usize = 1024;

const EXIT_SIGNAL: u64 = 0xff;
const VM: u64 = 0x100;
const FS: u64 = 0x200;
const FILES: u64 = 0x400;
const SIGHAND: u64 = 0x800;
const PIDFD: u64 = 0x1000;
const VFORK: u64 = 0x4000;
const PARENT: u64 = 0x8000;
const THREAD: u64 = 0x1_0000;
const SETTLS: u64 = 0x8_0000;
const PARENT_SETTID: u64 = 0x10_0000;
const CHILD_CLEARTID: u64 = 0x20_0000;
const CHILD_SETTID: u64 = 0x100_0000;
const NAMESPACES: u64 = 0x7e02_0000;
const CLEAR_SIGHAND: u64 = 1 << 32;

/// The arguments of `clone`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CloneArgs {
    pub(crate) flags: u64,
    pub(crate) stack: u64,
    pub(crate) parent_tid: u64,
    pub(crate) child_tid: u64,
    pub(crate) tls: u64,
}

impl Kernel {
    pub(crate) fn sys_fork(&mut self) -> Answer {
        self.sys_clone(CloneArgs { flags: Signal::CHLD.number(), ..CloneArgs::default() })
    }

    pub(crate) fn sys_vfork(&mut self) -> Answer {
        self.sys_clone(CloneArgs { flags: VM | VFORK | Signal::CHLD.number(), ..CloneArgs::default() })
    }

    pub(crate) fn sys_clone3(&mut self, address: u64, size: u64) -> Answer {
        require(size >= 64, EINVAL)?;
        let [flags, _pidfd, child_tid, parent_tid, signal, stack, stack_size, tls] =
            self.read_words(address)?;
        require(signal <= EXIT_SIGNAL && flags & EXIT_SIGNAL == 0, EINVAL)?;
        let stack = stack.wrapping_add(stack_size);
        self.sys_clone(CloneArgs { flags: flags | signal, stack, parent_tid, child_tid, tls })
    }

    pub(crate) fn sys_clone(&mut self, args: CloneArgs) -> Answer {
        let child = match self.call().child {
            Some(child) => child,
            None => self.start_child(args)?,
        };
        self.call_mut().child = Some(child);
        if self.processes.get(child).is_some_and(|process| process.holds_parent) {
            return self.block(&[WaitKey::Vfork(child)], OnSignal::Wait);
        }
        Ok(child.into())
    }

    fn start_child(&mut self, args: CloneArgs) -> Answer<Tid> {
        let has = |flag| args.flags & flag != 0;
        self.check_clone_flags(args.flags)?;
        if !has(THREAD) && self.spaces.len() >= MOST_ADDRESS_SPACES {
            self.give_up(format!("the guest reached the limit of {MOST_ADDRESS_SPACES} live processes"));
            return fail(EAGAIN);
        }
        let mut registers = self.thread().registers.clone();
        if has(SETTLS) && self.is_i386() {
            self.read_thread_segment(args.tls)?.install(&mut registers)?;
        } else if has(SETTLS) {
            registers.fs_base = args.tls;
        }
        let tid = self.new_id()?;
        let pid = if has(THREAD) { self.pid() } else { tid };
        let space = if has(VM) { self.share_space() } else { self.fork_space() };

        let parent = self.thread();
        let mut child = Thread::new(pid, space, registers, parent.affinity.clone());
        (child.name, child.mask) = (parent.name.clone(), parent.mask);
        child.registers.gpr[abi::RAX] = 0;
        if !has(VM) || has(VFORK) {
            child.alt_stack = parent.alt_stack;
        }
        if args.stack != 0 {
            child.registers.gpr[abi::RSP] = abi::truncate(self.bitness(), args.stack);
        }
        if has(CHILD_CLEARTID) {
            child.clear_tid = args.child_tid;
        }
        // Linux ignores bad addresses here too.
        if has(PARENT_SETTID) {
            let _ = self.write_u32(args.parent_tid, tid);
        }
        if has(CHILD_SETTID) {
            let _ = self.write_to_space(space, args.child_tid, &tid.to_le_bytes());
        }

        if has(THREAD) {
            self.process_mut().threads.insert(tid);
        } else {
            self.fork_process(pid, args.flags);
        }
        self.start_thread(tid, child);
        Ok(tid)
    }

    /// A child shares descriptors, directory and handlers with its parent if and only if it is a thread.
    fn check_clone_flags(&mut self, flags: u64) -> Answer<()> {
        const AS_THREAD: u64 = THREAD | SIGHAND | FILES | FS;
        require(flags & NAMESPACES == 0, EPERM)?;
        require(flags & PIDFD == 0, EINVAL)?;
        if flags & AS_THREAD != 0 && flags & (AS_THREAD | VM) != AS_THREAD | VM {
            self.warn(format!(
                "clone with flags {flags:#x}, between a thread and a process, is not simulated"
            ));
            return fail(EINVAL);
        }
        Ok(())
    }

    fn fork_process(&mut self, pid: Pid, flags: u64) {
        let parent = if flags & PARENT != 0 { self.process().parent } else { self.pid() };
        let descriptors = self.copy_descriptors();
        let mut process = Process::new(pid, parent, self.process().heritage.clone(), descriptors, self.now);
        process.exit_signal = Signal::new(flags & EXIT_SIGNAL);
        process.holds_parent = flags & VFORK != 0;
        if flags & CLEAR_SIGHAND != 0 {
            process.heritage.actions.reset_handlers();
        }
        if let Some(parent) = self.processes.get_mut(parent) {
            parent.children.insert(pid);
        }
        self.processes.put(pid, process);
        self.counters.processes += 1;
    }

    pub(crate) fn start_thread(&mut self, tid: Tid, thread: Thread) {
        self.threads.put(tid, thread);
        self.counters.threads += 1;
        self.make_ready(tid);
    }

    /// An unused id. At the limit the run ends, since a fork bomb would retry for ever after an errno.
    pub(crate) fn new_id(&mut self) -> Answer<Tid> {
        let limit = self.platform.max_threads;
        if self.threads.len() + self.zombies >= limit {
            self.give_up(format!(
                "the guest reached the limit of {limit} threads and processes at one time (os.max_threads)"
            ));
            return fail(EAGAIN);
        }
        loop {
            self.last_id = if self.last_id + 1 < PID_MAX { self.last_id + 1 } else { LAUNCHER + 1 };
            if self.threads.get(self.last_id).is_none() && self.processes.get(self.last_id).is_none() {
                return Ok(self.last_id);
            }
        }
    }
}
