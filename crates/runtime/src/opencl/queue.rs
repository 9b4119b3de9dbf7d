//! Command queues, and what is common to all that is put in them.

use std::collections::BTreeSet;

use super::Api;
use super::context::Context;
use super::error::Error::*;
use super::error::{Result, require};
use super::event::{CommandType, Event};
use super::objects::{DEVICE, Handle};
use super::platform::check_device;
use super::query::{Query, uint, ulong};
use crate::driver::Action;
use crate::guest::{Argument, Arguments};

const OUT_OF_ORDER: u64 = 1;
const PROFILING: u64 = 2;
pub(super) const PROPERTIES: u64 = OUT_OF_ORDER | PROFILING;

pub(super) struct Queue {
    pub(super) context: Handle,
    properties: u64,
    /// The commands that no later one waits for. When they have ended, all have.
    pub(super) frontier: BTreeSet<Handle>,
    /// The last command that all later ones wait for.
    barrier: Option<Handle>,
}

/// The last three arguments of a `clEnqueue…`: a wait list, and where the new event goes.
#[derive(Clone, Copy, Default)]
pub(super) struct Order {
    count: u32,
    list: u64,
    event: u64,
}

impl Argument for Order {
    fn take(arguments: &mut Arguments) -> Order {
        Order { count: arguments.take(), list: arguments.take(), event: arguments.take() }
    }
}

/// A command whose own arguments have been checked.
pub(super) struct Command {
    pub(super) kind: CommandType,
    pub(super) action: Action,
    /// The buffers and the program that must outlive it.
    pub(super) uses: Vec<Handle>,
    pub(super) blocking: bool,
}

impl Api<'_> {
    pub(super) fn create_queue(
        &mut self,
        context: Handle,
        device: Handle,
        properties: u64,
    ) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        check_device(device)?;
        require(properties & !PROPERTIES == 0, InvalidValue)?;
        self.create(Queue { context, properties, frontier: BTreeSet::new(), barrier: None }, Some(context))
    }

    /// From OpenCL 2.0. Programs that were built with newer headers often call it without asking the version.
    pub(super) fn create_queue_from_list(
        &mut self,
        context: Handle,
        device: Handle,
        list: u64,
    ) -> Result<Handle> {
        const QUEUE_PROPERTIES: u64 = 0x1093;
        let mut item = |index| self.guest.element(list, index, 8);
        if list == 0 || item(0)? == 0 {
            return self.create_queue(context, device, 0);
        }
        let [QUEUE_PROPERTIES, properties, 0] = [item(0)?, item(1)?, item(2)?] else {
            return Err(InvalidValue);
        };
        self.create_queue(context, device, properties)
    }

    pub(super) fn queue_info(&mut self, handle: Handle, query: Query) -> Result {
        let queue = self.objects.get::<Queue>(handle)?;
        let value = match query.name {
            0x1090 => self.word(queue.context),
            0x1091 => self.word(DEVICE),
            0x1092 => uint(self.objects.references(handle)),
            0x1093 => ulong(queue.properties),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }

    /// Commands go to the device as soon as they are ready, so there is nothing to do.
    pub(super) fn flush(&mut self, queue: Handle) -> Result {
        self.objects.get::<Queue>(queue).map(drop)
    }

    pub(super) fn finish(&mut self, queue: Handle) -> Result {
        let commands = self.objects.get::<Queue>(queue)?.frontier.iter().copied();
        self.driver.calls.wait_for(commands, false);
        Ok(())
    }

    pub(super) fn enqueue_marker(&mut self, queue: Handle, order: Order) -> Result {
        self.enqueue_empty(queue, CommandType::Marker, order)
    }

    pub(super) fn enqueue_barrier(&mut self, queue: Handle, order: Order) -> Result {
        self.enqueue_empty(queue, CommandType::Barrier, order)
    }

    pub(super) fn enqueue_plain_marker(&mut self, queue: Handle, event: u64) -> Result {
        self.objects.get::<Queue>(queue)?;
        require(event != 0, InvalidValue)?;
        self.enqueue_marker(queue, Order { event, ..Order::default() })
    }

    pub(super) fn enqueue_plain_barrier(&mut self, queue: Handle) -> Result {
        self.enqueue_barrier(queue, Order::default())
    }

    pub(super) fn enqueue_wait(&mut self, queue: Handle, count: u32, list: u64) -> Result {
        self.objects.get::<Queue>(queue)?;
        self.read_events(count, list)?;
        self.enqueue_barrier(queue, Order { count, list, event: 0 })
    }

    fn enqueue_empty(&mut self, queue: Handle, kind: CommandType, order: Order) -> Result {
        self.enqueue(
            queue,
            Command { kind, action: Action::Nothing, uses: Vec::new(), blocking: false },
            order,
        )
    }

    fn wait_list(&mut self, context: Handle, Order { count, list, .. }: Order) -> Result<Vec<Handle>> {
        require((count == 0) == (list == 0), InvalidEventWaitList)?;
        let events = self.guest.words(list, count).map_err(|_| InvalidEventWaitList)?;
        for &event in &events {
            let event = self.objects.get::<Event>(event).map_err(|_| InvalidEventWaitList)?;
            require(event.context == context, InvalidContext)?;
        }
        Ok(events)
    }

    pub(super) fn enqueue(&mut self, queue: Handle, command: Command, order: Order) -> Result {
        let Command { kind, action, uses, blocking } = command;
        let &Queue { context, properties, .. } = self.objects.get(queue)?;
        let mut needs = self.wait_list(context, order)?;
        let doomed = self.any_failed(&needs);
        require(!(doomed && blocking), ExecStatusErrorForEventsInWaitList)?;
        self.guest.give(order.event, &self.word(0u32))?;
        let waits_for_all = matches!(kind, CommandType::Marker | CommandType::Barrier) && needs.is_empty();
        for &object in &uses {
            needs.extend(self.upload_once(object)?);
        }
        let event = self.create_event(context, Some(queue), kind, uses)?;
        self.objects.get_mut::<Event>(event)?.profiled = properties & PROFILING != 0;

        let queue = self.objects.get_mut::<Queue>(queue)?;
        let mut after = Vec::from_iter(queue.barrier);
        if properties & OUT_OF_ORDER == 0 || waits_for_all {
            after.extend(std::mem::take(&mut queue.frontier));
        }
        queue.frontier.insert(event);
        if kind == CommandType::Barrier {
            queue.barrier = Some(event);
        }
        self.driver.commands.submit(event, self.guest.caller, action, &after, &needs);
        if doomed {
            self.driver.commands.doom(event);
        }
        if blocking {
            self.driver.calls.wait_for([event], true);
        }
        if order.event == 0 {
            self.release::<Event>(event)
        } else {
            Ok(self.guest.write(order.event, &self.word(event))?)
        }
    }
}
