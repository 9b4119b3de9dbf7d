//! The driver for programs that are linked statically with Multi2Sim's OpenCL library, of version 4.2 or 5.0.
//!
//! That library runs in the guest, with its queues and events, and asks only for memory, copies and launches. It
//! checks no result, so a request that fails ends the run.

mod session;

use std::collections::BTreeMap;

use ergscope_gpu_isa::Isa;
use ergscope_linux::{Caller, DriverRequest, Kernel, LibraryCall, LibraryReply, Tid};

use self::session::{Outcome, Session};
use crate::driver::{Change, CommandId, Driver, Progress};
use crate::guest::Guest;

/// Between the ids of a 32-bit program's OpenCL events and those of a 64-bit one's.
const FIRST_COMMAND: CommandId = 1 << 40;

/// What a thread's request has come to.
enum Answer {
    Ready(u64),
    /// The thread sleeps, and repeats its request when the command has ended.
    After(CommandId),
}

#[derive(Default)]
pub(crate) struct Multi2Sim {
    sessions: BTreeMap<Caller, Session>,
    answers: BTreeMap<Tid, Answer>,
    /// The thread that waits for each command.
    waiting: BTreeMap<CommandId, Tid>,
    commands: u64,
}

impl Multi2Sim {
    pub(crate) fn call(
        &mut self,
        driver: &mut Driver,
        mut guest: Guest,
        thread: Tid,
        request: DriverRequest,
    ) {
        if self.answers.contains_key(&thread) {
            return;
        }
        if !self.sessions.contains_key(&guest.caller) {
            self.clear_away(driver, guest.kernel);
        }
        let session = self.sessions.entry(guest.caller).or_default();
        let outcome = match driver.device.isa {
            Isa::SouthernIslands => session.serve(driver, &mut guest, thread, request),
            _ => Err(format!("it needs a Southern Islands GPU, and {} is none", driver.device.name)),
        };
        let answer = match outcome {
            Ok(Outcome::Value(value)) => Answer::Ready(value),
            Ok(Outcome::Command(action)) => {
                self.commands += 1;
                let id = FIRST_COMMAND + self.commands;
                driver.commands.submit(id, guest.caller, action, &[], &[]);
                self.waiting.insert(id, thread);
                Answer::After(id)
            }
            Err(why) => {
                give_up(guest.kernel, &why);
                Answer::Ready(u64::MAX)
            }
        };
        self.answers.insert(thread, answer);
    }

    /// What the thread of a call does next.
    pub(crate) fn reply(&mut self, driver: &Driver, call: &LibraryCall) -> LibraryReply {
        match self.answers.remove(&call.thread) {
            Some(Answer::Ready(value)) => LibraryReply::Return(value),
            Some(Answer::After(id)) if driver.commands.is_live(id) => {
                self.answers.insert(call.thread, Answer::After(id));
                LibraryReply::Wait { resume: call.number, token: call.arguments[0], what: "a GPU command" }
            }
            _ => LibraryReply::Return(0),
        }
    }

    /// Hears of a command's progress, and tells whether it is one of this driver's.
    pub(crate) fn note(&mut self, kernel: &mut Kernel, change: &Change) -> bool {
        let Some(&thread) = self.waiting.get(&change.command) else { return false };
        if change.progress == Progress::Failed {
            give_up(kernel, "a copy or a launch was outside its memory");
        }
        if change.progress != Progress::Started {
            self.waiting.remove(&change.command);
            kernel.wake_from_library(thread);
        }
        true
    }

    /// Frees what programs that have ended left behind, unless the GPU may still be using it.
    fn clear_away(&mut self, driver: &mut Driver, kernel: &mut Kernel) {
        let idle = self.waiting.is_empty();
        for (_, session) in
            self.sessions.extract_if(.., |&caller, _| idle && kernel.caller_memory(caller).is_none())
        {
            session.close(&mut driver.memory);
        }
    }
}

fn give_up(kernel: &mut Kernel, why: &str) {
    kernel.give_up(format!("a request of the program's Multi2Sim OpenCL library failed: {why}"));
}
