//! A window of instructions in the Kanata format, version 4, which the Konata viewer opens.
//!
//! It is made by looking at the pipeline after every cycle, so the stages themselves do nothing for it.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Range;

use ergscope_cpu::{InFlight, Stage};
use ergscope_linux::Kernel;
use ergscope_x86::{Syntax, disassemble};

const LONGEST_INSTRUCTION: u64 = 15;

/// A micro-op that is in the trace and still in flight.
struct Traced {
    id: u64,
    op: InFlight,
}

/// A pipeline trace in the making. It has a row for each micro-op.
pub struct PipelineTrace {
    /// The counted instructions to show.
    window: Range<u64>,
    /// Those that have been fetched on the correct path.
    shown: u64,
    text: String,
    cycle: Option<u64>,
    /// For each cpu, oldest first.
    in_flight: Vec<VecDeque<Traced>>,
    rows: u64,
    committed: u64,
}

impl PipelineTrace {
    /// The most instructions in a trace.
    pub const MOST_INSTRUCTIONS: u64 = 100_000;
    /// It also ends at this many micro-ops, which one long `rep` instruction can have.
    const MOST_ROWS: u64 = 1_000_000;

    /// A trace of this window of instructions, on a machine of `cpus` hardware threads.
    pub fn new(window: Range<u64>, cpus: usize) -> PipelineTrace {
        let in_flight = (0..cpus).map(|_| VecDeque::new()).collect();
        PipelineTrace {
            window,
            shown: 0,
            text: "Kanata\t0004\n".into(),
            cycle: None,
            in_flight,
            rows: 0,
            committed: 0,
        }
    }

    /// The instructions from `executed` counted ones to the window: zero within it, and `None` once it is over.
    pub fn distance(&self, executed: u64) -> Option<u64> {
        let is_over = !self.has_room() && self.in_flight.iter().all(VecDeque::is_empty);
        (!is_over).then_some(self.window.start.saturating_sub(executed))
    }

    fn has_room(&self) -> bool {
        self.shown < self.window.end - self.window.start && self.rows < Self::MOST_ROWS
    }

    /// Takes note of what a cpu has in flight after `cycle`.
    pub fn observe(&mut self, cycle: u64, cpu: usize, kernel: &mut Kernel, ops: &[InFlight]) {
        if ops.is_empty() && self.in_flight[cpu].is_empty() {
            return;
        }
        self.move_to(cycle);
        let mut traced = std::mem::take(&mut self.in_flight[cpu]);
        let first = ops.first().map_or(0, |op| op.sequence);
        traced.retain_mut(|row| {
            let place = row.op.sequence.checked_sub(first);
            match place
                .and_then(|place| ops.get(place as usize))
                .filter(|op| op.wrong_path == row.op.wrong_path)
            {
                Some(op) => self.advance(row, op.stage),
                None => return self.retire(row),
            }
            true
        });
        let newest = traced.back().map(|row| row.op.sequence);
        for op in ops.iter().filter(|op| Some(op.sequence) > newest) {
            if self.has_room() {
                traced.push_back(self.add_row(cpu, kernel, op));
            }
        }
        self.in_flight[cpu] = traced;
    }

    fn move_to(&mut self, cycle: u64) {
        match self.cycle.replace(cycle) {
            None => self.line(format_args!("C=\t{cycle}")),
            Some(last) if last < cycle => self.line(format_args!("C\t{}", cycle - last)),
            Some(_) => {}
        }
    }

    fn add_row(&mut self, cpu: usize, kernel: &mut Kernel, op: &InFlight) -> Traced {
        let bytes = kernel.read_while(cpu, op.address, LONGEST_INSTRUCTION, |_| true);
        let assembly = disassemble(&bytes, op.address, kernel.code(cpu).bitness(), Syntax::Att).next();
        let (id, assembly) = (self.rows, assembly.map(|line| line.text).unwrap_or_default());
        let fused = if op.retires > 1 { ", fused with the next" } else { "" };
        self.line(format_args!("I\t{id}\t{}\t{cpu}", op.sequence));
        self.line(format_args!("L\t{id}\t0\t{:x}: {assembly} [{}{fused}]", op.address, op.class.name()));
        self.line(format_args!("S\t{id}\t0\t{}", name(op.stage)));
        self.rows += 1;
        self.shown += if op.wrong_path { 0 } else { op.retires.into() };
        Traced { id, op: *op }
    }

    fn advance(&mut self, row: &mut Traced, stage: Stage) {
        if row.op.stage != stage {
            self.line(format_args!(
                "E\t{0}\t0\t{1}\nS\t{0}\t0\t{2}",
                row.id,
                name(row.op.stage),
                name(stage)
            ));
            row.op.stage = stage;
        }
    }

    /// Returns whether the row is still in flight, which it is not.
    fn retire(&mut self, Traced { id, op }: &Traced) -> bool {
        let (number, flushed) = (self.committed, u8::from(op.wrong_path));
        self.line(format_args!("E\t{id}\t0\t{}\nR\t{id}\t{number}\t{flushed}", name(op.stage)));
        self.committed += u64::from(!op.wrong_path);
        false
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        writeln!(self.text, "{line}").expect("a string takes every write");
    }

    /// The file, or `None` if the run ended before the window.
    pub fn finish(self) -> Option<String> {
        (self.rows > 0).then_some(self.text)
    }
}

fn name(stage: Stage) -> &'static str {
    match stage {
        Stage::Fetched => "F",
        Stage::Dispatched => "Ds",
        Stage::Issued => "X",
        Stage::Missed => "Miss",
        Stage::Done => "Cm",
    }
}
