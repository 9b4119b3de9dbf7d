//! The reconvergence stack: branches, calls and exits.

use super::Step;
use super::memory::MAX_STACK_BYTES;
use crate::fault::{Cause, Trap};
use crate::lanes::lanes_in;
use crate::ptx::entry::Function;
use crate::ptx::op::{Action, Call, Collective, FIRST_FUNCTION, Op};

/// The most paths that may wait, and so the deepest recursion.
const MAX_PATHS: usize = 1 << 14;
/// The most registers in all of a thread's calls.
const MAX_ROWS: u32 = 1 << 17;
/// The exchanges that change nothing, after which a path is taken to spin on a lock.
const PATIENCE: u32 = 16;
/// The `join` of a function's first path, which only a return ends.
const NEVER: u32 = u32::MAX;

/// Lanes that execute together.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Path {
    pub(super) pc: u32,
    pub(super) lanes: u32,
    /// Where it ends, for the path below it waits there.
    join: u32,
    function: u32,
    /// Where its function's registers and frame start.
    pub(super) rows: u32,
    pub(super) frame: u32,
}

#[derive(Debug, Default)]
pub(super) struct Paths {
    pub(super) current: Path,
    waiting: Vec<Path>,
    /// Exchanges in a row that have changed nothing in memory.
    spins: u32,
}

impl Paths {
    pub(super) fn start(&mut self, kernel: &Function, index: usize, lanes: u32) {
        self.waiting.clear();
        self.spins = 0;
        self.current = Path {
            pc: kernel.start.unwrap_or(0),
            lanes,
            join: NEVER,
            function: index as u32,
            rows: 0,
            frame: 0,
        };
    }

    pub(super) fn any_wait(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Drops the paths that have ended, and tells whether any is left.
    #[inline(always)]
    pub(super) fn settle(&mut self) -> bool {
        while self.current.pc == self.current.join || self.current.lanes == 0 {
            let Some(path) = self.waiting.pop() else {
                (self.current.pc, self.current.join) = (0, NEVER);
                return false;
            };
            self.current = path;
        }
        true
    }

    /// Lanes must come to a barrier or a shuffle together even where the compiler has put their join beyond it.
    /// So a path that reaches one takes in its siblings that are there, and lets the others run first.
    #[inline(always)]
    pub(super) fn gather(&mut self, ops: &[Op]) {
        let gathers = |path: &Path| {
            matches!(
                ops[path.pc as usize].action,
                Action::Barrier { .. } | Action::Collective(Collective::Shuffle(_))
            )
        };
        let mut index = self.waiting.len();
        while self.current.join != NEVER && gathers(&self.current) && index > 0 {
            index -= 1;
            let other = &mut self.waiting[index];
            if other.join != self.current.join {
                break;
            } else if other.pc == self.current.pc {
                self.current.lanes |= self.waiting.remove(index).lanes;
            } else if other.lanes != 0 && !gathers(other) {
                std::mem::swap(other, &mut self.current);
            }
        }
    }

    /// Notes an atomic exchange. A path that spins on a lock gives way, as on Volta, for its holder may be a lane that
    /// waits. If that waits at their join, they will meet at the next join instead.
    pub(super) fn note_exchange(&mut self, changed: bool, functions: &[Function]) {
        self.spins = if changed { 0 } else { self.spins.saturating_add(1) };
        if self.spins < PATIENCE || self.current.join == NEVER {
            return;
        }
        let Some(mut other) = self.waiting.pop() else { return };
        if other.join == NEVER {
            other.join = functions[other.function as usize].end;
            self.waiting.push(Path { pc: other.join, join: NEVER, ..other });
        }
        self.waiting.push(Path { join: other.join, ..self.current });
        (self.current, self.spins) = (Path { lanes: other.lanes & !self.current.lanes, ..other }, 0);
    }

    pub(super) fn remove(&mut self, lanes: u32) {
        self.waiting.iter_mut().chain([&mut self.current]).for_each(|path| path.lanes &= !lanes);
    }

    /// Sends `lanes` to `target`. Any others go on from where the current path is, until all meet at `join`.
    fn split(&mut self, lanes: u32, target: u32, join: u32) {
        let whole = self.current;
        if lanes == whole.lanes {
            self.current.pc = target;
            return;
        }
        if whole.join != join {
            self.waiting.push(Path { pc: join, ..whole });
        }
        if target != join {
            self.waiting.push(Path { pc: target, lanes, join, ..whole });
        }
        self.current = Path { lanes: whole.lanes & !lanes, join, ..whole };
    }
}

impl Step<'_, '_> {
    /// The first lane's first source, and the lanes that share it.
    fn first_choice(&self) -> (u64, u32) {
        let input = self.input(0);
        let choice = input.bits(self.first_lane());
        (choice, lanes_in(self.lanes.into()).map(|lane| u32::from(input.bits(lane) == choice) << lane).sum())
    }

    pub(super) fn branch(&mut self, targets: &[u32], join: u32) -> Result<(), Trap> {
        let (mut target, mut lanes) = (targets[0], self.lanes);
        if !self.op.sources.is_empty() {
            let (choice, alike) = self.first_choice();
            target = *targets.get(choice as u32 as usize).ok_or(self.trap(Cause::NoCode(choice)))?;
            lanes = alike;
        }
        if lanes != self.lanes {
            // The others branch again.
            self.state.paths.current.pc -= 1;
        }
        self.state.paths.split(lanes, target, join);
        Ok(())
    }

    pub(super) fn call(&mut self, call: &Call) -> Result<(), Trap> {
        let functions = &self.entry.code.functions;
        let (address, alike) = call
            .callee
            .map_or_else(|| self.first_choice(), |index| (FIRST_FUNCTION + index as u64, self.lanes));
        let index = address.wrapping_sub(FIRST_FUNCTION) as usize;
        let callable =
            |function: &&Function| !function.is_kernel && (call.callee.is_some() || function.address_taken);
        let callee = functions.get(index).filter(callable).ok_or(self.trap(Cause::NoCode(address)))?;
        if alike != self.lanes {
            // Lanes with other callees have their turn later.
            let (paths, after) = (&mut self.state.paths, self.state.last_pc + 1);
            let whole = paths.current;
            paths
                .waiting
                .extend([whole, Path { pc: after - 1, lanes: self.lanes & !alike, join: after, ..whole }]);
            paths.current = Path { lanes: alike, join: after, ..whole };
            self.lanes = alike;
        }
        let pc = match (callee.start, callee.service) {
            (Some(start), _) => start,
            (None, Some(service)) => return self.serve(service, call),
            (None, None) => return Err(self.trap(Cause::NoCode(address))),
        };
        let caller = self.state.paths.current;
        let outer = &functions[caller.function as usize];
        let frame = (caller.frame + outer.frame_bytes).next_multiple_of(callee.frame_alignment.max(1));
        let rows = caller.rows + outer.rows;
        if frame + callee.frame_bytes > MAX_STACK_BYTES
            || rows > MAX_ROWS
            || self.state.paths.waiting.len() > MAX_PATHS
        {
            return Err(self.trap(Cause::Stack));
        }
        self.state.registers.reserve(rows + callee.rows);
        self.state.stack.reserve(frame + callee.frame_bytes);
        self.state.stack.pass(self.lanes, (caller.frame, &call.arguments), (frame, &callee.parameters));
        self.state.paths.waiting.push(caller);
        self.state.paths.current =
            Path { pc, lanes: self.lanes, join: NEVER, function: index as u32, rows, frame };
        Ok(())
    }

    /// Returns from a function. Its lanes have met at its last op, so the path below is the caller's.
    pub(super) fn leave(&mut self) -> Result<(), Trap> {
        let (code, callee) = (&self.entry.code, self.state.paths.current);
        let caller = self.state.paths.waiting.pop().filter(|_| callee.join == NEVER);
        let caller = caller.ok_or(self.trap(Cause::Stack))?;
        if let Action::Call(call) = &code.ops[caller.pc as usize - 1].action {
            let returns = &code.functions[callee.function as usize].returns;
            self.state.stack.pass(self.lanes, (callee.frame, returns), (caller.frame, &call.returns));
        }
        self.state.paths.current = caller;
        Ok(())
    }
}
