//! Events. Every command has one, whose handle is the command's id.

use ergscope_linux::LibraryCall;

use super::context::Context;
use super::error::Error::*;
use super::error::{Result, require};
use super::objects::Handle;
use super::query::{Query, uint, ulong};
use super::queue::Queue;
use super::{Api, Notify};
use crate::driver::{Callback, Change, Progress};

/// An event's status only falls. Below these, it is an error code.
const SUBMITTED: i32 = 2;
const RUNNING: i32 = 1;
const COMPLETE: i32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CommandType {
    Kernel = 0x11f0,
    Task = 0x11f1,
    Read = 0x11f3,
    Write = 0x11f4,
    Copy = 0x11f5,
    Map = 0x11fb,
    Unmap = 0x11fd,
    Marker = 0x11fe,
    ReadRectangle = 0x1201,
    WriteRectangle = 0x1202,
    CopyRectangle = 0x1203,
    User = 0x1204,
    Barrier = 0x1205,
    Migrate = 0x1206,
    Fill = 0x1207,
}

pub(super) struct Event {
    pub(super) context: Handle,
    pub(super) profiled: bool,
    queue: Option<Handle>,
    kind: CommandType,
    status: i32,
    /// When it was queued, submitted, started and ended.
    times: [u64; 4],
    /// What it holds until it ends.
    uses: Vec<Handle>,
    /// Each with the status that sets it off.
    callbacks: Vec<(i32, Notify)>,
}

impl Api<'_> {
    /// An event that holds itself and `uses` until its command ends.
    pub(super) fn create_event(
        &mut self,
        context: Handle,
        queue: Option<Handle>,
        kind: CommandType,
        uses: Vec<Handle>,
    ) -> Result<Handle> {
        self.objects.have_room()?;
        uses.iter().for_each(|&object| self.objects.hold(object));
        let (times, callbacks) = ([self.driver.now; 4], Vec::new());
        let event =
            Event { context, profiled: false, queue, kind, status: SUBMITTED, times, uses, callbacks };
        let handle = self.create(event, queue.or(Some(context)))?;
        self.objects.hold(handle);
        Ok(handle)
    }

    pub(super) fn create_user_event(&mut self, context: Handle) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        let event = self.create_event(context, None, CommandType::User, Vec::new())?;
        self.driver.commands.open(event, self.guest.caller);
        Ok(event)
    }

    pub(super) fn set_user_event_status(&mut self, handle: Handle, status: i32) -> Result {
        let event = self.objects.get_mut::<Event>(handle)?;
        require(event.kind == CommandType::User, InvalidEvent)?;
        require(status <= COMPLETE, InvalidValue)?;
        require(event.status > COMPLETE, InvalidOperation)?;
        event.status = status;
        let now = self.driver.now;
        self.driver
            .commands
            .end(handle, if status < COMPLETE { Progress::Failed } else { Progress::Ended(now..now) });
        Ok(())
    }

    pub(super) fn set_event_callback(
        &mut self,
        call: &LibraryCall,
        handle: Handle,
        status: i32,
        notify: Notify,
    ) -> Result {
        let event = self.objects.get_mut::<Event>(handle)?;
        require(notify.function != 0 && (COMPLETE..=SUBMITTED).contains(&status), InvalidValue)?;
        event.callbacks.push((status, notify));
        if event.status > status {
            self.driver.calls.expect_callbacks(call);
        }
        self.set_off_callbacks(handle)
    }

    fn set_off_callbacks(&mut self, handle: Handle) -> Result {
        let event = self.objects.get_mut::<Event>(handle)?;
        let reached = event.status;
        let mut due: Vec<_> = event.callbacks.extract_if(.., |(status, _)| reached <= *status).collect();
        due.sort_by_key(|&(status, _)| -status);
        for (status, Notify { function, data }) in due {
            self.objects.hold(handle);
            let status = if reached < COMPLETE { reached } else { status };
            let callback =
                Callback { function, arguments: [handle, status as u64, data], keeps: Some(handle) };
            self.driver.calls.post(self.guest.caller, callback);
        }
        Ok(())
    }

    /// Follows a command's progress.
    pub(super) fn update_event(&mut self, Change { command, progress }: Change) -> Result {
        let event = self.objects.get_mut::<Event>(command)?;
        match progress {
            Progress::Started => {
                event.status = RUNNING;
                event.times[1] = self.driver.now;
                return self.set_off_callbacks(command);
            }
            Progress::Ended(time) => {
                let submitted = if event.status == RUNNING { event.times[1] } else { time.start };
                let started = time.start.max(submitted);
                event.times = [event.times[0], submitted, started, time.end.max(started)];
                event.status = COMPLETE;
            }
            Progress::Failed if event.status < COMPLETE => {}
            Progress::Failed => event.status = ExecStatusErrorForEventsInWaitList as i32,
        }
        let uses = std::mem::take(&mut event.uses);
        if let Some(queue) = event.queue {
            self.objects.get_mut::<Queue>(queue)?.frontier.remove(&command);
        }
        self.set_off_callbacks(command)?;
        uses.into_iter().chain([command]).for_each(|object| self.let_go(object));
        Ok(())
    }

    /// A list of one or more events, all of one context.
    pub(super) fn read_events(&mut self, count: u32, list: u64) -> Result<Vec<Handle>> {
        require(count > 0 && list != 0, InvalidValue)?;
        let events = self.guest.words(list, count)?;
        let context = |&event| self.objects.get::<Event>(event).map(|event| event.context);
        let contexts = events.iter().map(context).collect::<Result<Vec<_>>>()?;
        require(contexts.iter().all(|&context| context == contexts[0]), InvalidContext).map(|()| events)
    }

    pub(super) fn any_failed(&self, events: &[Handle]) -> bool {
        events
            .iter()
            .any(|&event| self.objects.get::<Event>(event).is_ok_and(|event| event.status < COMPLETE))
    }

    pub(super) fn wait_for_events(&mut self, count: u32, list: u64) -> Result {
        let events = self.read_events(count, list)?;
        let live = events.iter().copied().filter(|&event| self.driver.commands.is_live(event));
        self.driver.calls.wait_for(live, true);
        require(!self.any_failed(&events), ExecStatusErrorForEventsInWaitList)
    }

    pub(super) fn event_info(&mut self, handle: Handle, query: Query) -> Result {
        let event = self.objects.get::<Event>(handle)?;
        let value = match query.name {
            0x11d0 => self.word(event.queue.unwrap_or(0)),
            0x11d1 => uint(event.kind as u32),
            0x11d2 => uint(self.objects.references(handle)),
            0x11d3 => uint(event.status as u32),
            0x11d4 => self.word(event.context),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }

    pub(super) fn profiling_info(&mut self, handle: Handle, query: Query) -> Result {
        const FIRST_TIME: u32 = 0x1280;
        let event = self.objects.get::<Event>(handle)?;
        let &time = event.times.get(query.name.wrapping_sub(FIRST_TIME) as usize).ok_or(InvalidValue)?;
        require(event.profiled && event.status == COMPLETE, ProfilingInfoNotAvailable)?;
        self.answer(query, ulong(time))
    }
}
