//! Streams and events: what each command waits for, and what follows its end.

use ergscope_linux::LibraryCall;

use super::Api;
use super::error::{Error, Result, require};
use crate::driver::{Action, Callback, CommandId};

const DEFAULT: u64 = 0;
const LEGACY: u64 = 1;
const PER_THREAD: u64 = 2;
const NON_BLOCKING: u32 = 1;
const DISABLE_TIMING: u32 = 2;
/// With more commands than this, a call waits for the oldest, so that a program cannot run ahead without bound.
const MOST_PENDING: usize = 1024;

#[derive(Default)]
pub(super) struct Stream {
    last: Option<CommandId>,
    /// Whether it is free of the default stream. Otherwise each waits for the other's earlier work.
    non_blocking: bool,
}

pub(super) struct Event {
    timed: bool,
    /// Its latest record, and when that was reached.
    command: Option<CommandId>,
    nanos: Option<u64>,
}

/// What happens when a command ends.
pub(super) enum Sequel {
    Nothing,
    Kernel,
    Record(u64),
    Call(Callback),
    Free(u64),
    Reset,
}

impl Api<'_> {
    /// The key of a stream that exists.
    fn stream(&mut self, call: &LibraryCall, handle: u64) -> Result<u64> {
        self.check_device()?;
        let key = match handle {
            DEFAULT | LEGACY => DEFAULT,
            PER_THREAD => {
                let fresh = self.new_id();
                *self.context.thread(call).stream.get_or_insert(fresh)
            }
            _ => {
                return self.context.streams.get(&handle).map(|_| handle).ok_or(Error::InvalidResourceHandle);
            }
        };
        self.context.streams.entry(key).or_default();
        Ok(key)
    }

    /// What the next command of a stream must wait for.
    fn leaders(&self, key: u64) -> Vec<CommandId> {
        let blocking = !self.context.streams[&key].non_blocking;
        let leads = |&(&other, stream): &(&u64, &Stream)| {
            other == key || (blocking && !stream.non_blocking && (key == DEFAULT || other == DEFAULT))
        };
        let last = self.context.streams.iter().filter(leads).filter_map(|(_, stream)| stream.last);
        let left_behind = self.context.left_behind.iter().copied().filter(|_| key == DEFAULT);
        last.chain(left_behind).filter(|&command| self.driver.commands.is_live(command)).collect()
    }

    fn submit(&mut self, action: Action, after: &[CommandId], sequel: Sequel) -> CommandId {
        self.reconcile();
        let command = self.new_id();
        self.driver.commands.submit(command, self.guest.caller, action, after, &[]);
        self.context.sequels.insert(command, sequel);
        command
    }

    fn append(&mut self, key: u64, command: CommandId) {
        self.context.streams.entry(key).or_default().last = Some(command);
    }

    pub(super) fn enqueue(
        &mut self,
        call: &LibraryCall,
        stream: u64,
        action: Action,
        sequel: Sequel,
    ) -> Result<CommandId> {
        let key = self.stream(call, stream)?;
        let command = self.submit(action, &self.leaders(key), sequel);
        self.append(key, command);
        if self.context.sequels.len() > MOST_PENDING {
            self.driver.calls.wait_for(self.context.sequels.keys().next().copied(), false);
        }
        Ok(command)
    }

    /// Waits for all the program's work, which `sequel` follows.
    pub(super) fn synchronize_device(&mut self, sequel: Sequel) -> Result {
        let all: Vec<CommandId> = self.context.sequels.keys().copied().collect();
        let command = self.submit(Action::Nothing, &all, sequel);
        self.driver.calls.wait_for([command], false);
        Ok(())
    }

    pub(super) fn command_ended(&mut self, command: CommandId) {
        self.reconcile();
        match self.context.sequels.remove(&command) {
            None | Some(Sequel::Nothing) => {}
            Some(Sequel::Kernel) => self.kernel_ended(),
            Some(Sequel::Record(event)) => {
                let event =
                    self.context.events.get_mut(&event).filter(|event| event.command == Some(command));
                event.into_iter().for_each(|event| event.nanos = Some(self.driver.now));
            }
            Some(Sequel::Call(callback)) => self.driver.calls.post(self.guest.caller, callback),
            Some(Sequel::Free(address)) => self.release(address),
            Some(Sequel::Reset) => self.reset(),
        }
    }

    pub(super) fn create_stream(&mut self, out: u64, flags: u32) -> Result {
        self.check_device()?;
        require(flags <= NON_BLOCKING, Error::InvalidValue)?;
        let handle = self.new_id();
        self.give_words(out, &[handle])?;
        self.context.streams.insert(handle, Stream { last: None, non_blocking: flags == NON_BLOCKING });
        Ok(())
    }

    /// Its work goes on, and the default stream must still wait for that.
    pub(super) fn destroy_stream(&mut self, call: &LibraryCall, handle: u64) -> Result {
        require(handle > PER_THREAD, Error::InvalidResourceHandle)?;
        let key = self.stream(call, handle)?;
        let last = self
            .context
            .streams
            .remove(&key)
            .filter(|stream| !stream.non_blocking)
            .and_then(|stream| stream.last);
        self.context.left_behind.extend(last);
        self.context.left_behind.retain(|&command| self.driver.commands.is_live(command));
        Ok(())
    }

    pub(super) fn query_stream(&mut self, call: &LibraryCall, handle: u64) -> Result {
        let key = self.stream(call, handle)?;
        require(self.unfinished(key).is_empty(), Error::NotReady)
    }

    pub(super) fn synchronize_stream(&mut self, call: &LibraryCall, handle: u64) -> Result {
        let key = self.stream(call, handle)?;
        self.driver.calls.wait_for(self.unfinished(key), false);
        Ok(())
    }

    /// A stream's last command, if that has not ended. The default stream stands for all that it would wait for.
    fn unfinished(&self, key: u64) -> Vec<CommandId> {
        let own = self.context.streams[&key].last;
        self.leaders(key).into_iter().filter(|&command| key == DEFAULT || Some(command) == own).collect()
    }

    pub(super) fn wait_for_event(&mut self, call: &LibraryCall, stream: u64, event: u64) -> Result {
        let key = self.stream(call, stream)?;
        let mut after = self.leaders(key);
        after.extend(self.pending(event)?);
        let command = self.submit(Action::Nothing, &after, Sequel::Nothing);
        self.append(key, command);
        Ok(())
    }

    /// Has the program's `function` called in a stream's order. The stream goes on when it has returned.
    pub(super) fn call_back(
        &mut self,
        call: &LibraryCall,
        stream: u64,
        function: u64,
        arguments: [u64; 3],
    ) -> Result {
        require(function != 0, Error::InvalidValue)?;
        let (key, running) = (self.stream(call, stream)?, self.new_id());
        self.driver.calls.expect_callbacks(call);
        self.enqueue(
            call,
            key,
            Action::Nothing,
            Sequel::Call(Callback { function, arguments, keeps: Some(running) }),
        )?;
        self.driver.commands.open(running, self.guest.caller);
        self.context.sequels.insert(running, Sequel::Nothing);
        self.append(key, running);
        Ok(())
    }

    pub(super) fn create_event(&mut self, out: u64, flags: u32) -> Result {
        self.check_device()?;
        let handle = self.new_id();
        self.give_words(out, &[handle])?;
        self.context
            .events
            .insert(handle, Event { timed: flags & DISABLE_TIMING == 0, command: None, nanos: None });
        Ok(())
    }

    pub(super) fn destroy_event(&mut self, event: u64) -> Result {
        self.context.events.remove(&event).map(drop).ok_or(Error::InvalidResourceHandle)
    }

    fn event(&self, handle: u64) -> Result<&Event> {
        self.check_device()?;
        self.context.events.get(&handle).ok_or(Error::InvalidResourceHandle)
    }

    /// An event's record, if that has not been reached.
    pub(super) fn pending(&self, event: u64) -> Result<Option<CommandId>> {
        Ok(self.event(event)?.command.filter(|&command| self.driver.commands.is_live(command)))
    }

    pub(super) fn record_event(&mut self, call: &LibraryCall, event: u64, stream: u64) -> Result {
        let timed = self.event(event)?.timed;
        let command = Some(self.enqueue(call, stream, Action::Nothing, Sequel::Record(event))?);
        self.context.events.insert(event, Event { timed, command, nanos: None });
        Ok(())
    }

    pub(super) fn synchronize_event(&mut self, event: u64) -> Result {
        self.pending(event).map(|command| self.driver.calls.wait_for(command, false))
    }

    pub(super) fn elapsed_time(&mut self, out: u64, start: u64, end: u64) -> Result {
        let nanos = |handle| {
            let event = self.event(handle)?;
            require(event.timed && event.command.is_some(), Error::InvalidResourceHandle)?;
            event.nanos.ok_or(Error::NotReady)
        };
        let milliseconds = (nanos(end)? as f64 - nanos(start)? as f64) / 1e6;
        self.give(out, &(milliseconds as f32).to_le_bytes())
    }
}
