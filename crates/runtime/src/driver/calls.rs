//! Calls that have not returned: they run the program's callbacks, or wait for commands.
//!
//! A callback that a call brings about runs on the calling thread. One that the GPU brings about runs on a thread
//! that the library starts in the program, as in a real driver.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ergscope_linux::{Caller, Kernel, LibraryCall, LibraryReply, Tid};

use super::CommandId;
use crate::guest::Guest;
use crate::stub;

/// A function of the program's to call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Callback {
    pub(crate) function: u64,
    pub(crate) arguments: [u64; 3],
    /// An object that is kept until the function has returned.
    pub(crate) keeps: Option<u64>,
}

/// How a call tells that a command for which it waited has failed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Failure {
    pub(crate) code: i32,
    /// Where the code goes, for a call that returns a pointer.
    pub(crate) address: Option<u64>,
}

struct Call {
    thread: Tid,
    caller: Caller,
    result: u64,
    failure: Option<Failure>,
    strict: bool,
    failed: bool,
    /// Whether it waits at all, and for what still.
    blocks: bool,
    awaited: BTreeSet<CommandId>,
    callbacks: VecDeque<Callback>,
    /// The callback that the thread is in.
    running: Option<Callback>,
    asleep: bool,
}

/// A program's callback thread.
#[derive(Default)]
struct Server {
    /// Its endless call, once it has come that far.
    token: Option<u64>,
    backlog: VecDeque<Callback>,
}

#[derive(Default)]
pub(crate) struct Calls {
    calls: BTreeMap<u64, Call>,
    last_token: u64,
    /// The call that the runtime is answering.
    current: Option<u64>,
    servers: BTreeMap<Caller, Server>,
    /// What kernels have printed, for each program's next call to write.
    output: BTreeMap<Caller, Vec<u8>>,
    /// The programs that must flush their C streams first.
    unflushed: BTreeSet<Caller>,
}

impl Calls {
    pub(crate) fn begin(&mut self, call: &LibraryCall) {
        self.last_token += 1;
        self.current = Some(self.last_token);
        let call = Call {
            thread: call.thread,
            caller: call.caller,
            result: 0,
            failure: None,
            strict: false,
            failed: false,
            blocks: false,
            awaited: BTreeSet::new(),
            callbacks: VecDeque::new(),
            running: None,
            asleep: false,
        };
        self.calls.insert(self.last_token, call);
    }

    pub(crate) fn serve(&mut self, call: &LibraryCall) {
        self.begin(call);
        self.servers.entry(call.caller).or_default().token = self.current;
    }

    /// Takes up a call again. Returns the object that its last callback kept.
    pub(crate) fn resume(&mut self, request: &LibraryCall) -> Option<u64> {
        let token = request.arguments[0];
        let call = self.calls.get_mut(&token).filter(|call| call.thread == request.thread)?;
        self.current = Some(token);
        call.asleep = false;
        call.running.take()?.keeps
    }

    fn current(&mut self) -> Option<&mut Call> {
        self.calls.get_mut(&self.current?)
    }

    /// Sets what the current call will return.
    pub(crate) fn conclude(&mut self, result: u64, failure: Failure) {
        if let Some(call) = self.current() {
            (call.result, call.failure) = (result, Some(failure));
        }
    }

    /// Has the current call wait for commands that have not ended, and for the callbacks of those that have.
    /// A `strict` call fails if one of them does.
    pub(crate) fn wait_for(&mut self, commands: impl IntoIterator<Item = CommandId>, strict: bool) {
        if let Some(call) = self.current() {
            (call.blocks, call.strict) = (true, strict);
            call.awaited.extend(commands);
        }
    }

    /// Has a program's waiting calls return `code`.
    pub(crate) fn fail_waits(&mut self, caller: Caller, code: i32) {
        for call in self.calls.values_mut().filter(|call| call.caller == caller && call.blocks) {
            (call.failed, call.failure) = (true, Some(Failure { code, address: None }));
        }
    }

    pub(super) fn command_ended(&mut self, command: CommandId, failed: bool) {
        for call in self.calls.values_mut() {
            call.failed |= call.awaited.remove(&command) && failed && call.strict;
        }
    }

    /// Starts the calling program's callback thread, unless it has one.
    pub(crate) fn expect_callbacks(&mut self, call: &LibraryCall) {
        if let Entry::Vacant(place) = self.servers.entry(call.caller) {
            place.insert(Server::default());
            let function = stub::address_of(stub::START_THREAD, call);
            self.post(call.caller, Callback { function, arguments: [0; 3], keeps: None });
        }
    }

    pub(crate) fn post(&mut self, caller: Caller, callback: Callback) {
        if let Some(call) = self.current().filter(|call| call.caller == caller) {
            call.callbacks.push_back(callback);
        } else if let Some(server) = self.servers.get_mut(&caller) {
            server.backlog.push_back(callback);
        }
    }

    pub(super) fn flush_before_printing(&mut self, caller: Caller) {
        self.unflushed.insert(caller);
    }

    pub(super) fn print(&mut self, caller: Caller, text: Vec<u8>) {
        if !text.is_empty() {
            self.output.entry(caller).or_default().extend(text);
        }
    }

    /// What the thread of the current call does next.
    pub(crate) fn reply(&mut self, guest: &mut Guest, request: &LibraryCall) -> LibraryReply {
        let Some(token) = self.current.take() else { return LibraryReply::Return(u64::MAX) };
        let can_go_on = self.can_go_on(token);
        let call = self.calls.get_mut(&token).expect("the current call is listed");
        let server = self.servers.get_mut(&call.caller).filter(|server| server.token == Some(token));
        let serves = server.is_some();
        let output = if self.unflushed.remove(&call.caller) {
            Some(Callback {
                function: stub::address_of(stub::FLUSH, request),
                arguments: [0; 3],
                keeps: None,
            })
        } else {
            self.output.remove(&call.caller).and_then(|text| printing(&text, guest, request))
        };
        call.running = output.or_else(|| call.callbacks.pop_front()).or_else(|| server?.backlog.pop_front());
        if let Some(Callback { function, arguments, .. }) = call.running {
            return LibraryReply::Call { function, arguments, token };
        }
        if serves || !can_go_on {
            call.asleep = true;
            let what = if serves { "a GPU callback to run" } else { "a GPU command or a user event" };
            return LibraryReply::Wait { resume: stub::RESUME, token, what };
        }
        let result = match call.failure.filter(|_| call.failed) {
            None => call.result,
            Some(Failure { code, address: None }) => code as u64,
            Some(Failure { code, address: Some(address) }) => {
                let _ = guest.give(address, &code.to_le_bytes());
                0
            }
        };
        self.calls.remove(&token);
        LibraryReply::Return(result)
    }

    /// Programs count on a command's callbacks having run when a wait for it returns.
    fn can_go_on(&self, token: u64) -> bool {
        let call = &self.calls[&token];
        let Some(server) = self.servers.get(&call.caller) else { return call.awaited.is_empty() };
        let serving = server.token.and_then(|token| self.calls.get(&token));
        if server.token == Some(token) {
            return !server.backlog.is_empty();
        }
        let idle = server.backlog.is_empty() && serving.is_none_or(|serving| serving.running.is_none());
        let is_callback = serving.is_some_and(|serving| serving.thread == call.thread);
        call.awaited.is_empty() && (idle || is_callback || !call.blocks)
    }

    /// Wakes the threads whose wait is over.
    pub(crate) fn wake(&mut self, kernel: &mut Kernel) {
        let due = self.calls.iter().filter(|&(&token, call)| call.asleep && self.can_go_on(token));
        for token in due.map(|(&token, _)| token).collect::<Vec<_>>() {
            self.calls.entry(token).and_modify(|call| {
                call.asleep = false;
                kernel.wake_from_library(call.thread);
            });
        }
    }

    /// Forgets a program that has ended.
    pub(crate) fn forget(&mut self, caller: Caller) {
        self.calls.retain(|_, call| call.caller != caller);
        self.servers.remove(&caller);
        self.output.remove(&caller);
    }
}

/// The program writes the text itself, so that it goes wherever its standard output does.
fn printing(text: &[u8], guest: &mut Guest, request: &LibraryCall) -> Option<Callback> {
    let address = guest.map(text.len() as u64)?;
    guest.write(address, text).ok()?;
    let function = stub::address_of(stub::PRINT, request);
    Some(Callback { function, arguments: [address, text.len() as u64, 0], keeps: None })
}
