//! The fastest path: hot blocks as host code, on x86-64 hosts.
//!
//! Most instructions are copied, with their registers renamed and their memory operand looked up in the TLB.
//! Host code covers only the easy case. For anything else (a TLB miss, a zero divisor, an x87 instruction) it
//! takes an [`Exit`] before the instruction has changed anything, the instruction's [`Op`] runs, and host code
//! resumes behind it. So faults and stores to code have one home. Nothing here decodes a block either, so the
//! code cache, which a timing model may read later, holds the same blocks as without a JIT.
//!
//! `plan` decides what becomes of each instruction and `translate` writes it, by the conventions of `gate`.
//! `store` keeps and links the results. Only `host` is unsafe.

mod assembler;
mod gate;
mod host;
mod plan;
mod store;
mod translate;

use std::env;

pub(crate) use host::Features;
use store::Store;

use crate::code::{Block, BlockId};
use crate::cpu::Cpu;
use crate::op::Op;
use crate::run::settle;

/// The environment variable that turns translation off when it is `0`.
const SWITCH: &str = "ERGSCOPE_JIT";

/// What it costs to leave host code and enter it again, in instructions that the interpreter would run.
const EXIT_COST: i64 = 12;
/// The most that host code may save up against later exits.
const MAX_CREDIT: i64 = 4096;
/// Where exits cost more than host code gains, the interpreter runs this many instructions, and host code then
/// gets another try.
const REST: u32 = 8192;
/// A process that ends sooner than this would not repay any translation.
const FIRST_REST: u32 = 1_000_000;
const CREDIT_AFTER_REST: i64 = 32 * EXIT_COST;

/// The bits of MXCSR that mask exceptions. Host code must never raise one.
const EXCEPTION_MASKS: u32 = 0x1f80;

/// Why no code will be translated in this process, if that is so.
pub fn jit_obstacle() -> Option<&'static str> {
    if env::var_os(SWITCH).is_some_and(|value| value == "0") {
        Some("ERGSCOPE_JIT=0 turns it off")
    } else if host::features().is_none() {
        Some("it needs an x86-64 host with SSE4.2")
    } else if host::Executable::new(1).is_none() {
        Some("this host forbids executable memory")
    } else {
        None
    }
}

/// When and how to translate. Only tests depart from the default.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// How often a block is interpreted first.
    pub(crate) threshold: u16,
    pub(crate) exit_cost: i64,
    /// The bytes of host code at which all translations are dropped.
    pub(crate) capacity: u32,
    /// Those of the host's extensions that may be used.
    pub(crate) features: Features,
}

impl Default for Policy {
    fn default() -> Self {
        Policy { threshold: 48, exit_cost: EXIT_COST, capacity: 32 << 20, features: Features::all() }
    }
}

/// A decoded block.
pub(crate) struct Source<'a> {
    pub(crate) id: BlockId,
    pub(crate) block: &'a Block,
    pub(crate) ops: &'a [Op],
    /// The index of the first op among all those of the code cache.
    pub(crate) first_op: u32,
}

/// How to run a block.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Tier {
    /// In the interpreter, with the blocks chained to it.
    Interpreted,
    /// In the interpreter and alone, so that the next block is counted too.
    Counted,
    /// As host code, from this offset.
    Translated(u32),
}

/// Why host code returned.
#[derive(Clone, Copy)]
enum Exit {
    /// The block at `rip` has no translation, or took `refund` from a budget that did not cover it.
    Jump { rip: u64, refund: u8 },
    /// These ops are the interpreter's. Unless they end the block, host code resumes at an offset.
    Interpret { first: u32, count: u8, resume: u32 },
}

/// The translations of one code cache.
pub(crate) struct Jit {
    /// `None` if nothing is to be translated.
    policy: Option<Policy>,
    /// How often each block has been interpreted.
    heat: Vec<u16>,
    /// Made for the first hot block, which most short processes never have.
    store: Option<Box<Store>>,
    /// The instructions that host code has run, less the cost of its exits.
    credit: i64,
    /// The instructions that are left of a rest.
    rest: u32,
    /// Whether the current run has stops, and whether every translation was made in such a run.
    has_stops: bool,
    avoids_stops: bool,
}

impl Jit {
    pub(crate) fn new() -> Jit {
        let is_on = env::var_os(SWITCH).is_none_or(|value| value != "0");
        Jit { rest: FIRST_REST, ..Jit::with_policy(is_on.then(Policy::default)) }
    }

    pub(crate) fn with_policy(policy: Option<Policy>) -> Jit {
        Jit {
            policy,
            heat: Vec::new(),
            store: None,
            credit: MAX_CREDIT,
            rest: 0,
            has_stops: false,
            avoids_stops: true,
        }
    }

    /// Prepares for a run. Host code would not notice a stop, so a run that has any keeps only the translations
    /// of blocks that have passed them.
    #[inline]
    pub(crate) fn expect_stops(&mut self, has_stops: bool) {
        self.has_stops = has_stops;
        if has_stops && !self.avoids_stops {
            (self.store, self.avoids_stops) = (None, true);
        }
    }

    /// Counts an execution of a block, and translates the block if that makes it hot.
    #[inline]
    pub(crate) fn tier(&mut self, source: &Source, mxcsr: u32) -> Tier {
        let Some(policy) = self.policy.filter(|_| self.rest == 0 && masks_exceptions(mxcsr)) else {
            return Tier::Interpreted;
        };
        if let Some(entry) = self.store.as_mut().and_then(|store| store.entry(source)) {
            return Tier::Translated(entry);
        }
        let index = source.id.index();
        if index >= self.heat.len() {
            self.heat.resize(index + 1, 0);
        }
        if self.heat[index] < policy.threshold {
            self.heat[index] += 1;
            return Tier::Counted;
        }
        self.heat[index] = 0;
        self.translate(source, policy).map_or(Tier::Counted, Tier::Translated)
    }

    #[cold]
    fn translate(&mut self, source: &Source, policy: Policy) -> Option<u32> {
        if self.store.as_ref().is_none_or(|store| store.is_full()) {
            self.store = Store::new(policy).map(Box::new);
            self.policy = self.store.is_some().then_some(policy);
        }
        self.avoids_stops &= self.has_stops;
        self.store.as_mut()?.add(source)
    }

    /// Drops the translation of a block whose bytes have changed.
    pub(crate) fn forget(&mut self, id: BlockId, start: u64) {
        if let Some(store) = &mut self.store {
            store.remove(id, start);
        }
    }

    /// Notes that the interpreter has run some instructions.
    #[inline]
    pub(crate) fn interpreted(&mut self, instructions: u32) {
        self.rest = self.rest.saturating_sub(instructions);
    }

    /// Runs host code from `entry` for at most `budget` instructions, and returns how many finished.
    pub(crate) fn run(&mut self, cpu: &mut Cpu, ops: &[Op], mut entry: u32, budget: u64) -> u64 {
        let (Some(store), Some(policy)) = (&self.store, &self.policy) else { return 0 };
        // A block pays for all its instructions on entry.
        let mut left = budget;
        loop {
            // With no allowance, host code finishes its block and starts no other.
            let allowance = if self.credit < 0 { 0 } else { left };
            let (exit, unused) = store.enter(cpu.regs, cpu.space, entry, allowance);
            let mut paid = allowance.wrapping_sub(unused);
            let mut unfinished = 0;
            let resume = match exit {
                Exit::Jump { rip, refund } => {
                    (cpu.regs.rip, paid) = (rip, paid - u64::from(refund));
                    None
                }
                Exit::Interpret { first, count, resume } => {
                    let stop = interpret(cpu, &ops[first as usize..], count);
                    unfinished = stop.unwrap_or(0);
                    stop.is_none().then_some(resume)
                }
            };
            left = left - paid + u64::from(unfinished);
            self.credit = (self.credit.saturating_add_unsigned(paid) - policy.exit_cost).min(MAX_CREDIT);
            let Some(resume) = resume else { break };
            entry = resume;
        }
        if self.credit < 0 {
            (self.credit, self.rest) = (CREDIT_AFTER_REST, REST);
        }
        budget - left
    }

    /// How many blocks have host code.
    #[cfg(test)]
    pub(crate) fn translations(&self) -> usize {
        self.store.as_ref().map_or(0, |store| store.translations())
    }
}

fn masks_exceptions(mxcsr: u32) -> bool {
    mxcsr & EXCEPTION_MASKS == EXCEPTION_MASKS
}

/// Executes `count` ops, or the rest of their block if they unmask an exception. If host code cannot resume
/// behind them, returns how many of the block's instructions are left unfinished.
fn interpret(cpu: &mut Cpu, ops: &[Op], count: u8) -> Option<u8> {
    for (done, op) in (1..).zip(ops) {
        cpu.regs.rip = op.next;
        if (op.handler)(cpu, op).is_err() || cpu.space.has_stale_code() {
            return Some(op.following + u8::from(!settle(cpu, op)));
        }
        if op.following == 0 {
            break;
        }
        if done == count && masks_exceptions(cpu.regs.mxcsr) {
            return None;
        }
    }
    Some(0)
}
