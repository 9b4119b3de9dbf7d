//! Which thread runs where: a run queue for each cpu, wait queues and timers.

mod cpu_set;
mod deadlock;
mod placement;
pub(crate) mod saved;
mod timers;
mod waiting;

use std::collections::VecDeque;

pub(crate) use cpu_set::CpuSet;
pub(crate) use placement::Scheduler;
pub(crate) use timers::{Event, TimerKey, Timers};
pub(crate) use waiting::{OnSignal, WaitKey, Waiters};

use crate::Kernel;
use crate::task::{State, Tid};

/// One hardware thread.
#[derive(Debug, Default)]
pub(crate) struct Cpu {
    pub(crate) running: Option<Tid>,
    pub(crate) wants_entry: bool,
    /// The thread that last ran user code here.
    pub(crate) last_thread: Option<Tid>,
    /// The time up to which the running thread's CPU time is counted.
    pub(crate) charged_until: u64,
    /// The CPU time of all threads here.
    pub(crate) busy_ns: u64,
    queue: VecDeque<Tid>,
    core: usize,
    /// When the running thread must give way to a waiting one.
    slice_end: u64,
    /// Set only while a thread waits in `queue`, so that a lone thread causes no events.
    quantum_timer: Option<TimerKey>,
    /// The running thread is to move to an idle core.
    evict: bool,
}

impl Cpu {
    fn load(&self) -> usize {
        usize::from(self.running.is_some()) + self.queue.len()
    }
}

impl Kernel {
    /// Asks `cpu` to enter the kernel soon.
    pub(crate) fn interrupt(&mut self, cpu: usize) {
        if !std::mem::replace(&mut self.sched.cpus[cpu].wants_entry, true) {
            self.sched.interrupted.push(cpu);
        }
    }

    /// Puts a thread that is on no cpu into the best run queue.
    pub(crate) fn make_ready(&mut self, tid: Tid) {
        let thread = &self.threads[tid];
        let cpu = self.sched.place(&thread.affinity, thread.last_cpu);
        self.threads[tid].state = State::Ready(cpu);
        self.sched.cpus[cpu].queue.push_back(tid);
        self.sched.update_load(cpu);
        if self.sched.cpus[cpu].running.is_none() {
            self.interrupt(cpu);
        } else {
            self.arm_quantum(cpu);
        }
    }

    /// Starts the next thread on a free cpu, taking one from a crowded cpu if it has none.
    pub(crate) fn dispatch(&mut self, cpu: usize) -> Option<Tid> {
        let Some(tid) = self.sched.cpus[cpu].queue.pop_front().or_else(|| self.steal_for(cpu)) else {
            self.plan_balancing();
            return None;
        };
        let slot = &mut self.sched.cpus[cpu];
        slot.running = Some(tid);
        slot.charged_until = self.now;
        slot.slice_end = self.now.saturating_add(self.platform.quantum_ns);
        self.sched.update_load(cpu);
        self.threads[tid].state = State::Running(cpu);
        self.arm_quantum(cpu);
        self.resume_cpu_timers(self.threads[tid].pid);
        Some(tid)
    }

    /// Takes the current thread off its cpu.
    pub(crate) fn vacate(&mut self) {
        let slot = &mut self.sched.cpus[self.cpu];
        slot.running = None;
        slot.evict = false;
        self.timers.cancel(slot.quantum_timer.take());
        self.sched.update_load(self.cpu);
    }

    /// Whether the current thread has to leave its cpu although it could go on.
    pub(crate) fn must_give_way(&self) -> bool {
        let slot = &self.sched.cpus[self.cpu];
        let quantum_over = !slot.queue.is_empty() && self.now >= slot.slice_end;
        quantum_over || slot.evict || !self.thread().affinity.contains(self.cpu)
    }

    pub(crate) fn sys_sched_yield(&mut self) -> u64 {
        self.sched.cpus[self.cpu].slice_end = self.now;
        0
    }

    /// Moves a thread off a cpu that its new affinity excludes.
    pub(crate) fn set_affinity(&mut self, tid: Tid, affinity: CpuSet) {
        match self.threads[tid].state {
            State::Running(cpu) if !affinity.contains(cpu) => self.interrupt(cpu),
            State::Ready(cpu) if !affinity.contains(cpu) => {
                self.sched.cpus[cpu].queue.retain(|&queued| queued != tid);
                self.sched.update_load(cpu);
                self.threads[tid].affinity = affinity;
                return self.make_ready(tid);
            }
            _ => {}
        }
        self.threads[tid].affinity = affinity;
    }

    fn arm_quantum(&mut self, cpu: usize) {
        let slot = &mut self.sched.cpus[cpu];
        if slot.quantum_timer.is_none() && !slot.queue.is_empty() {
            slot.quantum_timer = Some(self.timers.set(slot.slice_end.max(self.now), Event::QuantumOver(cpu)));
        }
    }

    fn quantum_over(&mut self, cpu: usize) {
        self.sched.cpus[cpu].quantum_timer = None;
        if !self.sched.cpus[cpu].queue.is_empty() {
            self.interrupt(cpu);
        }
    }

    fn steal_for(&mut self, thief: usize) -> Option<Tid> {
        let (victim, place) = self.sched.crowded.iter().find_map(|victim| {
            let queue = &self.sched.cpus[victim].queue;
            Some((victim, queue.iter().rposition(|&tid| self.threads[tid].affinity.contains(thief))?))
        })?;
        let tid = self.sched.cpus[victim].queue.remove(place);
        self.sched.update_load(victim);
        tid
    }

    /// SMT siblings that share a core while another core idles are parted after a quantum.
    fn plan_balancing(&mut self) {
        if !self.sched.balancing && self.sched.is_unbalanced() {
            self.sched.balancing = true;
            self.timers.set(self.now.saturating_add(self.platform.quantum_ns), Event::Balance);
        }
    }

    fn balance(&mut self) {
        self.sched.balancing = false;
        let movable = self.sched.cpus_sharing_a_core().find(|&cpu| {
            let running = self.sched.cpus[cpu].running;
            running.is_some_and(|tid| self.sched.has_idle_core_in(&self.threads[tid].affinity))
        });
        if let Some(cpu) = movable {
            self.sched.cpus[cpu].evict = true;
            self.interrupt(cpu);
            self.plan_balancing();
        }
    }
}
