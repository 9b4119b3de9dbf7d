//! Who runs on each cpu, and whether they work or spin.
//!
//! A spinning thread executes as many instructions as it has time for. So its pace while it spins says nothing
//! of its work, and the two are measured apart.

use ergscope_linux::{Kernel, Tid};
use ergscope_x86::gpr::RAX;
use ergscope_x86::uop::Class;
use ergscope_x86::{Bitness, Gprs, Trace, Trap};

use super::Setting;

/// The blocks that one verdict is about. A loop that waits has fewer.
const FRAME_BLOCKS: u32 = 8;

/// A thread in one of its two states. Its space changes when it runs another program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Member {
    pub(super) thread: Tid,
    pub(super) space: u32,
    pub(super) spins: bool,
}

/// What each of a core's hardware threads runs. They share the core, so they are measured together.
pub(super) type Crew = Vec<Option<Member>>;

/// What a cpu has run in a window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Seen {
    #[default]
    Nobody,
    Only(Member),
    Several,
}

/// A few blocks in a row.
#[derive(Default)]
struct Frame {
    blocks: u32,
    /// The next instruction and the registers after the first block, unless something has been stored since.
    anchor: Option<(u64, Gprs)>,
    spins: bool,
}

#[derive(Default)]
struct Cpu {
    frame: Frame,
    /// The thread of the last frame, if that spun.
    spinner: Option<Tid>,
    seen: Seen,
}

pub(crate) struct Roster {
    cpus: Vec<Cpu>,
}

impl Roster {
    pub(crate) fn new(cpus: usize) -> Roster {
        Roster { cpus: (0..cpus).map(|_| Cpu::default()).collect() }
    }

    /// Follows a block that has just run. Returns whether it ended a frame.
    ///
    /// A frame spins if it pauses or yields, or comes back to the same registers without storing anything.
    #[inline(never)]
    pub(crate) fn block(&mut self, cpu: usize, kernel: &Kernel, trace: &Trace, trap: Option<Trap>) -> bool {
        let (frame, registers) = (&mut self.cpus[cpu].frame, kernel.registers(cpu));
        let code = kernel.code(cpu);
        let sched_yield = if code.bitness() == Bitness::Bits64 { 24 } else { 158 };
        frame.spins |= trap == Some(Trap::Syscall) && registers.gpr[RAX] == sched_yield;
        frame.spins |=
            code.block(trace.block).cracked().uops(false).iter().any(|op| op.class == Class::Pause);
        if frame.blocks == 0 {
            frame.anchor = Some((trace.next, registers.gpr.clone()));
        } else if let Some((next, gprs)) = &frame.anchor {
            if trace.accesses.iter().any(|access| access.write) {
                frame.anchor = None;
            } else {
                frame.spins |= *next == trace.next && *gprs == registers.gpr;
            }
        }
        frame.blocks += 1;
        let is_over = frame.blocks == FRAME_BLOCKS;
        if is_over {
            self.end_frame(cpu, kernel);
        }
        is_over
    }

    fn end_frame(&mut self, cpu: usize, kernel: &Kernel) {
        let state = &mut self.cpus[cpu];
        state.frame.blocks = 0;
        state.spinner = kernel.running(cpu).filter(|_| state.frame.spins);
        state.frame.spins = false;
        let Some(member) = self.member(cpu, kernel) else { return };
        let seen = &mut self.cpus[cpu].seen;
        *seen = if [Seen::Nobody, Seen::Only(member)].contains(seen) {
            Seen::Only(member)
        } else {
            Seen::Several
        };
    }

    pub(super) fn member(&self, cpu: usize, kernel: &Kernel) -> Option<Member> {
        let (thread, space) = (kernel.running(cpu)?, kernel.space_of(cpu)?.0);
        Some(Member { thread, space, spins: self.cpus[cpu].spinner == Some(thread) })
    }

    pub(super) fn begin_window(&mut self) {
        self.cpus.iter_mut().for_each(|cpu| cpu.seen = Seen::Nobody);
    }

    pub(super) fn seen(&self, cpu: usize) -> Seen {
        self.cpus[cpu].seen
    }
}

/// The crew that a core has now.
pub(super) fn crew_on(core: usize, setting: &Setting) -> Crew {
    let software = &setting.software;
    setting
        .detailed
        .cpus_of(core)
        .map(|cpu| software.roster.as_ref()?.member(cpu, &software.kernel))
        .collect()
}
