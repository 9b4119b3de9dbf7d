//! Runs assembly on one core with a small memory system, and no operating system.

use std::collections::BTreeMap;
use std::process::Command;

use ergscope_cpu::{Config, Core, Entrance, Executed, Guest, Source};
use ergscope_engine::{Clock, Layout, Snapshot, Time};
use ergscope_memory::{Client, MemorySystem, PageTable};
use ergscope_vm::{Backing, Memory, Protection, SpaceId};
use ergscope_x86::uop::Cracked;
use ergscope_x86::{Bitness, CodeCache, Cpuid, Registers, Trace, Trap, gpr};

const CODE: u64 = 0x10_0000;
/// Each thread has this much code space and this much data. RDI and RSP point into the data.
const SPAN: u64 = 0x400_0000;
const ITERATIONS: u64 = 1000;

pub(crate) fn zen3() -> Config {
    preset(include_str!("../../../machine/presets/zen3/cpu.toml"))
}

pub(crate) fn little() -> Config {
    preset(include_str!("../../../machine/presets/little/cpu.toml"))
}

fn preset(text: &str) -> Config {
    let mut cpu = text.parse::<toml::Table>().unwrap().remove("cpu").unwrap();
    cpu.as_table_mut().unwrap().remove("id");
    cpu.try_into().unwrap()
}

/// The zen3 core with a change.
pub(crate) fn zen3_with(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = zen3();
    change(&mut config);
    config
}

#[track_caller]
pub(crate) fn assert_near(got: f64, want: f64) {
    assert!((got - want).abs() <= 0.02 * want + 0.01, "{got} is not {want}");
}

/// The statistics of a core, without `cpu.`, for each iteration of a loop.
pub(crate) struct Run(BTreeMap<String, f64>);

impl Run {
    pub(crate) fn each(&self, name: &str) -> f64 {
        *self.0.get(name).unwrap_or_else(|| panic!("no statistic {name}"))
    }

    pub(crate) fn sum(&self, prefix: &str) -> f64 {
        self.0.iter().filter(|(name, _)| name.starts_with(prefix)).map(|(_, value)| value).sum()
    }
}

/// The cycles that one iteration of a warm loop takes. R15 counts down, and R14 starts as a random seed.
pub(crate) fn cycles(config: &Config, body: &str) -> f64 {
    steady(config, &[body]).each("cycles")
}

/// The statistics of warm loops, one on each thread: a long run less a short one.
pub(crate) fn steady(config: &Config, bodies: &[&str]) -> Run {
    let programs: Vec<_> = bodies.iter().map(|body| assemble(body)).collect();
    let (short, long) = (run(config, &programs, ITERATIONS), run(config, &programs, 3 * ITERATIONS));
    Run(long
        .0
        .into_iter()
        .map(|(name, long)| (name.clone(), (3.0 * long - short.each(&name)) / 2.0))
        .collect())
}

pub(crate) fn assemble(body: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let source = format!(".intel_syntax noprefix\ntop:\n{body}\ndec r15\njnz top\nsyscall\n");
    std::fs::write(folder.path().join("loop.s"), source).unwrap();
    let steps: [&[&str]; 2] =
        [&["as", "loop.s", "-o", "loop.o"], &["objcopy", "-O", "binary", "-j", ".text", "loop.o", "loop"]];
    for step in steps {
        assert!(
            Command::new(step[0]).args(&step[1..]).current_dir(&folder).status().unwrap().success(),
            "{body}"
        );
    }
    std::fs::read(folder.path().join("loop")).unwrap()
}

/// Runs each program on its own thread of one core, from cold.
pub(crate) fn run(config: &Config, programs: &[Vec<u8>], iterations: u64) -> Run {
    config.validate().unwrap();
    let client = Client { clock: Clock::from_mhz(config.frequency_mhz), kind: String::new() };
    let mut memory = MemorySystem::new(&ergscope_memory::Config::small(), &[client]).unwrap();
    let mut core = Core::new(config, 0, 0, &memory);
    let mut source = Bare::new(programs, iterations);
    (0..programs.len()).for_each(|thread| core.start(thread, Guest::default(), Entrance::Resume, Time::ZERO));
    while core.is_running() {
        let event = memory.next_event();
        assert!(event.min(core.wake()) < Time::from_nanos(100_000_000), "{}", core.describe_waiting());
        if event <= core.wake() {
            memory.advance(event);
            while let Some(reply) = memory.pop_reply() {
                core.deliver(reply, event, &mut memory, &mut source);
            }
        } else {
            let now = core.run(Time::from_nanos(100_000_000), &mut memory, &mut source);
            while let Some(thread) = core.drained() {
                core.stop(thread, now);
            }
        }
    }
    let layout = Layout::of(|recorder| core.record(recorder));
    let counts = Snapshot::take(|recorder| core.record(recorder));
    let stats = layout.definitions().zip(layout.values(&counts));
    let run = Run(stats
        .map(|(it, value)| (it.name["cpu.".len()..].into(), value.as_f64() / iterations as f64))
        .collect());
    assert_eq!((run.each("instructions") * iterations as f64).round() as u64, source.executed);
    run
}

/// Threads that run until their first system call.
struct Bare {
    memory: Memory,
    space: SpaceId,
    code: CodeCache,
    cpuid: Cpuid,
    threads: Vec<Option<Registers>>,
    trace: Trace,
    executed: u64,
}

impl Bare {
    fn new(programs: &[Vec<u8>], iterations: u64) -> Bare {
        let mut memory = Memory::new(1 << 30).unwrap();
        let space = memory.create_space();
        let load = |(thread, program): (u64, &Vec<u8>)| {
            let start = CODE + 2 * SPAN * thread;
            memory.space(space).map(start..start + 2 * SPAN, Protection::all(), Backing::Anonymous).unwrap();
            memory.space(space).write(start, program).unwrap();
            let mut registers = Registers::new(Bitness::Bits64);
            registers.rip = start;
            let values = [
                (gpr::RDI, start + SPAN),
                (gpr::RSP, start + SPAN - 64),
                (gpr::R14, 0x9e37_79b9),
                (gpr::R15, iterations),
            ];
            values.into_iter().for_each(|(register, value)| registers.gpr[register] = value);
            Some(registers)
        };
        let threads = (0..).zip(programs).map(load).collect();
        let cpuid = Cpuid::default();
        Bare {
            memory,
            space,
            code: CodeCache::new(Bitness::Bits64),
            cpuid,
            threads,
            trace: Trace::default(),
            executed: 0,
        }
    }
}

impl Source for Bare {
    fn execute(&mut self, thread: usize) -> Option<Executed<'_>> {
        let (registers, space) = (self.threads[thread].as_mut()?, &mut self.memory.space(self.space));
        let outcome =
            ergscope_x86::run_block(registers, space, &mut self.code, &self.cpuid, u64::MAX, &mut self.trace);
        self.executed += outcome.instructions;
        if let Some(trap) = outcome.trap {
            assert_eq!(trap, Trap::Syscall);
            self.threads[thread] = None;
        }
        Some(Executed {
            code: self.code.block(self.trace.block).cracked(),
            trace: &self.trace,
            mappings: 0,
            marked: false,
        })
    }

    fn peek(&self, _thread: usize, address: u64) -> Option<&Cracked> {
        self.code.peek(address).map(|block| self.code.block(block).cracked())
    }
}

impl PageTable for Bare {
    fn frame(&self, _space: u32, address: u64) -> Option<u64> {
        self.memory.frame_of(self.space, address)
    }
}
