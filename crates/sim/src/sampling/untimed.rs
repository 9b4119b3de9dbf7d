//! Runs one thread without timing: at full speed, or block by block to warm the machine.

use ergscope_cpu::Guest;
use ergscope_x86::Trap;

use super::Setting;
use crate::software::{Pages, Software};

#[derive(Default)]
pub(super) struct Stint {
    pub(super) instructions: u64,
    pub(super) trap: Option<Trap>,
    /// The pages that it touched for the first time.
    pub(super) page_faults: u64,
    /// Whether it ended because the thread was found to have begun or ceased to spin.
    pub(super) has_flipped: bool,
}

/// Runs the thread on `cpu` for up to `most` instructions. Its first few blocks show whether it spins.
pub(super) fn run(cpu: usize, most: u64, is_warming: bool, setting: &mut Setting) -> Stint {
    let software = &mut *setting.software;
    let most = most.min(software.limit - software.executed);
    let faults_before = page_faults(cpu, software);
    let mut stint = look(cpu, most, is_warming, setting);
    let software = &mut *setting.software;
    if stint.trap.is_none()
        && !stint.has_flipped
        && stint.instructions < most
        && !software.profiler.wants_drain()
    {
        let outcome = software.kernel.execute(cpu, most - stint.instructions);
        (stint.instructions, stint.trap) = (stint.instructions + outcome.instructions, outcome.trap);
    }
    software.executed += stint.instructions;
    Stint { page_faults: page_faults(cpu, software) - faults_before, ..stint }
}

fn page_faults(cpu: usize, software: &Software) -> u64 {
    software.kernel.space_of(cpu).map_or(0, |space| software.kernel.memory().page_faults(space))
}

/// Runs block by block, for as long as anyone needs to see them.
fn look(cpu: usize, most: u64, is_warming: bool, setting: &mut Setting) -> Stint {
    let Software { kernel, trace, profiler, roster: Some(roster), .. } = &mut *setting.software else {
        unreachable!("a sampled run has a roster")
    };
    let (detailed, mut stint) = (&mut *setting.detailed, Stint::default());
    let (Some(space), Some(program)) = (kernel.space_of(cpu), kernel.program_of(cpu)) else { return stint };
    let (guest, mappings) =
        (Guest { space: space.0, account: program as u8 }, kernel.memory().shootdowns(space));
    let (core, thread) = (&mut detailed.cores[detailed.cpus[cpu].core], detailed.cpus[cpu].thread);
    let mut warmer = is_warming.then(|| core.warmer(thread, guest, mappings, &mut detailed.memory));
    let (member, watches_calls) = (roster.member(cpu, kernel), profiler.watches_calls());
    if watches_calls {
        profiler.begin_watching(cpu, kernel);
    }
    // A spinner's first frame may hold the last pause of a wait that is over.
    let mut frames = if member.is_some_and(|member| member.spins) { 2 } else { 1 };
    while stint.instructions < most
        && stint.trap.is_none()
        && (frames > 0 || watches_calls || warmer.is_some())
    {
        let outcome = kernel.execute_block(cpu, most - stint.instructions, trace);
        (stint.instructions, stint.trap) = (stint.instructions + outcome.instructions, outcome.trap);
        if trace.executed == 0 {
            continue;
        }
        let code = kernel.code(cpu).block(trace.block).cracked();
        if let Some(warmer) = &mut warmer {
            warmer.block(code, trace, &Pages(kernel));
        }
        if watches_calls {
            profiler.watch_block(cpu, kernel, code, trace);
        }
        if frames > 0 && roster.block(cpu, kernel, trace, stint.trap) {
            (frames, stint.has_flipped) = (frames - 1, roster.member(cpu, kernel) != member);
        }
        if stint.has_flipped || watches_calls && profiler.wants_drain() {
            break;
        }
    }
    stint
}
