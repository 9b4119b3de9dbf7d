//! Replays ChampSim's traces, one on each core, in place of programs and their kernel.
//!
//! `record` reads a trace. A [`Player`] cuts it into blocks, whose micro-ops `blocks` keeps.

mod blocks;
mod record;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::path::PathBuf;

use ergscope_machine::Machine;
use ergscope_x86::uop::{Branch, BranchKind, Cracked};
use ergscope_x86::{Access, Trace};
pub use record::TraceFormat;

use self::blocks::{Blocks, follows};
use self::record::{Records, Shape};
use crate::Ending;

/// A block ends once it has this many micro-ops, so that a core can take it whole.
const BLOCK_UOPS: u32 = 40;
/// The calls that are remembered, to learn their lengths from their returns.
const DEEPEST_CALLS: usize = 256;
const PAGE_SHIFT: u32 = 12;
/// The place of a trace's number in those of its frames, above any page's number.
const SPACE_SHIFT: u32 = 40;

/// The traces of a replay.
pub(crate) struct Traces {
    pub(crate) players: Vec<Player>,
    /// The trace that each cpu replays, which is also its address space.
    of_cpu: Vec<Option<usize>>,
}

pub(crate) struct Player {
    pub(crate) cpu: usize,
    name: String,
    records: Records,
    blocks: Blocks,
    /// The instructions of the block that is being read.
    shapes: Vec<Shape>,
    /// The blocks that ended in calls which have not returned.
    calls: VecDeque<u64>,
}

/// Traces share no memory.
pub(crate) fn frame(space: u32, address: u64) -> u64 {
    u64::from(space) << SPACE_SHIFT | address >> PAGE_SHIFT
}

impl Traces {
    pub(crate) fn open(machine: &Machine, paths: &[PathBuf], format: TraceFormat) -> Result<Traces, String> {
        let (traces, cores) = (paths.len(), machine.cores());
        if traces > cores {
            return Err(format!("{traces} traces need a core each, and the machine has {cores} (cpu.cores)"));
        }
        let (mut players, mut of_cpu) = (Vec::new(), vec![None; machine.cpus_of(cores - 1).end]);
        for (core, path) in paths.iter().enumerate() {
            let (name, cpu) = (path.display().to_string(), machine.cpus_of(core).start);
            let input = ergscope_pack::open_trace(path).map_err(|error| format!("{name}: {error}"))?;
            let player = Player::new(cpu, name, Records::new(input, format));
            if !player.has_more() {
                return Err(player
                    .failure()
                    .unwrap_or_else(|| format!("{}: the trace is empty", player.name)));
            }
            of_cpu[cpu] = Some(core);
            players.push(player);
        }
        Ok(Traces { players, of_cpu })
    }

    /// The trace on a cpu, unless it has ended.
    pub(crate) fn running(&self, cpu: usize) -> Option<usize> {
        self.of_cpu[cpu].filter(|&trace| self.players[trace].has_more())
    }

    #[inline]
    pub(crate) fn player(&mut self, cpu: usize) -> Option<&mut Player> {
        Some(&mut self.players[self.of_cpu[cpu]?])
    }

    #[inline]
    pub(crate) fn peek(&self, cpu: usize, address: u64) -> Option<&Cracked> {
        self.players[self.of_cpu[cpu]?].blocks.get(address)
    }

    /// A replay is over when every trace has ended, or one has turned out bad.
    pub(crate) fn ending(&self) -> Option<Ending> {
        let failure = self.players.iter().find_map(Player::failure).map(Ending::Failed);
        failure.or_else(|| (!self.players.iter().any(Player::has_more)).then_some(Ending::Exited(0)))
    }
}

impl Player {
    fn new(cpu: usize, name: String, records: Records) -> Player {
        Player { cpu, name, records, blocks: Blocks::new(), shapes: Vec::new(), calls: VecDeque::new() }
    }

    #[inline]
    pub(crate) fn has_more(&self) -> bool {
        self.records.end.is_none()
    }

    fn failure(&self) -> Option<String> {
        Some(format!("{}: {}", self.name, self.records.end.clone()?.err()?))
    }

    /// Passes over up to `most` records, and tells how many those were.
    pub(crate) fn skip(&mut self, most: u64) -> u64 {
        let mut skipped = 0;
        while skipped < most && self.has_more() {
            self.records.advance();
            skipped += 1;
        }
        skipped
    }

    /// Reads a block of at most `most` instructions, and describes its run in `trace`. There must be more records.
    /// Returns its address, for [`Traces::peek`].
    #[inline]
    pub(crate) fn read_block(&mut self, most: u64, trace: &mut Trace) -> u64 {
        let taken = self.gather(most, trace);
        let next = self.records.peek().map(|record| record.shape.address);
        let code = self.blocks.find(&self.shapes, next);
        let (start, branch) = (code.start(), code.branch());
        trace.next = match (branch, next) {
            (Some(branch), Some(next)) => {
                code.set_branch(learn(branch, taken, next));
                next
            }
            // Nothing tells where a trace's last branch goes, so it does as before.
            (Some(branch), None) if branch.kind == BranchKind::Conditional && !taken => branch.fall_through,
            (Some(branch), None) => branch.target,
            (None, next) => next.unwrap_or(code.end()),
        };
        match branch.map(|branch| branch.kind) {
            Some(BranchKind::Call | BranchKind::IndirectCall) => self.note_call(start),
            Some(BranchKind::Return) => self.note_return(trace.next),
            _ => {}
        }
        start
    }

    /// Reads up to a branch, or a gap between addresses. Returns the last record's `taken` flag.
    #[inline]
    fn gather(&mut self, most: u64, trace: &mut Trace) -> bool {
        self.shapes.clear();
        trace.accesses.clear();
        let (mut uops, mut taken) = (0, false);
        while let Some(record) = self.records.peek() {
            let Shape { address, loads, stores, .. } = record.shape;
            let is_full = uops >= BLOCK_UOPS || self.shapes.len() as u64 == most;
            if self
                .shapes
                .last()
                .is_some_and(|last| is_full || last.is_branch() || !follows(last.address, address))
            {
                break;
            }
            // A record has no sizes, so no access spans two lines.
            let instruction = self.shapes.len() as u8;
            let accesses = (0..loads + stores).zip(record.addresses);
            trace.accesses.extend(accesses.map(|(place, address)| Access {
                address,
                size: 1,
                instruction,
                write: place >= loads,
            }));
            uops += 1 + 2 * u32::from(loads + stores) + u32::from(stores);
            taken = record.taken;
            self.shapes.push(record.shape);
            self.records.advance();
        }
        trace.executed = self.shapes.len() as u32;
        taken
    }

    fn note_call(&mut self, block: u64) {
        if self.calls.len() == DEEPEST_CALLS {
            self.calls.pop_front();
        }
        self.calls.push_back(block);
    }

    /// A return shows where its call ends, which the return stack needs next time.
    fn note_return(&mut self, target: u64) {
        if let Some(code) = self.calls.pop_back().and_then(|block| self.blocks.get_mut(block))
            && let Some(call) = code.branch().filter(|call| follows(call.address, target))
        {
            code.set_branch(Branch { fall_through: target, ..call });
        }
    }
}

/// A branch that has just gone to `next`. A core takes a conditional one for taken unless it falls through.
#[inline]
fn learn(branch: Branch, taken: bool, next: u64) -> Branch {
    match branch.kind {
        BranchKind::Conditional if !taken => Branch {
            fall_through: next,
            target: if branch.target == next { 0 } else { branch.target },
            ..branch
        },
        BranchKind::Conditional if branch.fall_through == next => {
            Branch { target: next, fall_through: next + 1, ..branch }
        }
        _ => Branch { target: next, ..branch },
    }
}
