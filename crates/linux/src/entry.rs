//! Into the kernel at a trap, and back out to whichever thread should run.

use ergscope_x86::Trap;

use crate::errno::Stop;
use crate::sched::OnSignal;
use crate::task::{Call, State};
use crate::{Kernel, abi};

impl Kernel {
    /// Handles a cpu's trap, if any, delivers signals and schedules. No other call changes what runs on a cpu.
    pub fn enter(&mut self, cpu: usize, trap: Option<Trap>, now: u64) {
        self.advance(now);
        self.cpu = cpu;
        // Set for the duration, so that what this entry does to its own cpu is not reported as an interrupt.
        self.sched.cpus[cpu].wants_entry = true;
        if let Some(tid) = self.running(cpu) {
            self.current = tid;
            let since = std::mem::replace(&mut self.sched.cpus[cpu].charged_until, self.now);
            self.threads[tid].usage.cpu_ns += self.now - since;
            self.sched.cpus[cpu].busy_ns += self.now - since;
            if let Some(trap) = trap.filter(|_| !self.thread().doomed) {
                self.take_trap(trap);
            }
        }
        while let Some(tid) = self.running(cpu).or_else(|| self.dispatch(cpu)) {
            self.current = tid;
            if !self.finish_kernel_work() {
                continue;
            }
            if !self.must_give_way() {
                self.return_to_user();
                break;
            }
            self.preempt();
        }
        self.sched.cpus[cpu].wants_entry = false;
    }

    fn take_trap(&mut self, trap: Trap) {
        let bitness = self.bitness();
        match trap {
            _ if trap == abi::call_trap(bitness) => {
                let registers = &self.thread().registers.gpr;
                let (number, args) =
                    (registers[abi::RAX], abi::arguments(bitness).map(|register| registers[register]));
                self.thread_mut().call = Some(Call { number, args, ..Call::default() });
                self.counters.system_calls += 1;
            }
            Trap::ReadTimestamp => {
                let ticks = self.timestamp_counter();
                trap.complete(&mut self.thread_mut().registers, ticks);
            }
            Trap::ReadRandom { .. } => {
                let bits = self.random.next_u64();
                trap.complete(&mut self.thread_mut().registers, bits);
            }
            Trap::Marker(_) => {}
            _ => self.take_fault(trap),
        }
    }

    /// The counter is invariant: it ticks at the first core's frequency on every core.
    pub(crate) fn timestamp_counter(&self) -> u64 {
        let ticks = u128::from(self.now) * u128::from(self.platform.cores[0].mhz) / 1000;
        (ticks as u64).wrapping_add(self.timestamp_offset)
    }

    /// Runs the current thread's call and delivers its signals. Tells whether the thread is still on its cpu.
    fn finish_kernel_work(&mut self) -> bool {
        loop {
            if self.thread().doomed {
                self.end_thread();
                return false;
            }
            if self.process().stopped {
                self.vacate();
                self.thread_mut().state = State::Stopped;
                return false;
            }
            if self.thread().call.is_some() {
                if self.attempt_call() {
                    continue;
                }
                if self.call().on_signal == OnSignal::Wait || !self.has_deliverable_signal() {
                    self.sleep();
                    return false;
                }
            }
            if !self.has_deliverable_signal() {
                return true;
            }
            self.deliver_signal();
        }
    }

    /// Tells whether the call finished.
    fn attempt_call(&mut self) -> bool {
        let (number, args, bitness) = (self.call().number, self.call().args, self.bitness());
        let answer =
            if self.is_i386() { self.i386_call(number, args) } else { self.system_call(number, args) };
        let result = match answer {
            Ok(value) => Some(value),
            Err(Stop::Error(errno)) => Some(abi::error_result(errno)),
            Err(Stop::NoReturn) => None,
            Err(Stop::Block) => return false,
        };
        let thread = self.thread_mut();
        thread.call = None;
        if let Some(result) = result {
            thread.registers.gpr[abi::RAX] = abi::truncate(bitness, result);
        }
        if let Some(mask) = thread.saved_mask.take() {
            self.set_mask(mask);
        }
        true
    }

    /// Takes the current thread out of a blocked call, if it is in one.
    pub(crate) fn abandon_call(&mut self) -> Option<Call> {
        let call = self.thread_mut().call.take()?;
        if let Some(file) = call.opening {
            self.release_file(file);
        }
        Some(call)
    }

    fn preempt(&mut self) {
        self.counters.preemptions += 1;
        self.thread_mut().usage.forced_switches += 1;
        self.vacate();
        self.make_ready(self.current);
    }

    fn return_to_user(&mut self) {
        let (cpu, tid) = (self.cpu, self.current);
        let previous = self.sched.cpus[cpu].last_thread.replace(tid);
        self.counters.context_switches += u64::from(previous.is_some_and(|previous| previous != tid));
        let thread = &mut self.threads[tid];
        self.counters.migrations += u64::from(thread.last_cpu.replace(cpu).is_some_and(|last| last != cpu));
        thread.registers.processor = cpu as u32;
    }
}
