//! A DRAM system under the requests of its file.

use std::collections::VecDeque;

use ergscope_dram::{Dram, Request};
use ergscope_engine::{Clock, Time};

use crate::counts::Counts;
use crate::error::{Error, Warnings};
use crate::files::dram::System;
use crate::reports;

/// The token of a write. That of a read is the cycle in which it was due.
const WRITE: u64 = u64::MAX;

struct Controller {
    dram: Dram,
    /// Requests that it has yet to take, with the times from which it may.
    waiting: VecDeque<(Time, Request)>,
    unanswered: usize,
    /// From each read's cycle in the file to its data, summed.
    read_cycles: u64,
}

/// Runs for `limit` cycles, or until every request is answered. Returns the report.
pub(crate) fn run(system: &System, limit: Option<u64>, warnings: &mut Warnings) -> Result<String, Error> {
    let clock = Clock::from_mhz(system.frequency_mhz.into());
    let mut controllers = deal_requests(system, clock)?;
    let end = limit.map_or(Time::NEVER, |cycles| clock.time(cycles));
    let last =
        controllers.iter_mut().map(|controller| controller.run(clock, end)).max().unwrap_or(Time::ZERO);
    let end = if limit.is_some() { end } else { last };
    if let unanswered @ 1.. = controllers.iter().map(|controller| controller.unanswered).sum() {
        warnings.add(format!("--dram-max-cycles ended the run with {unanswered} requests unanswered"));
    }
    let counts = Counts::of(|recorder| {
        for (index, controller) in controllers.iter().enumerate() {
            controller.dram.record(recorder, "dram", &format!("controller{index}."), end);
        }
    });
    let read_cycles: Vec<u64> = controllers.iter().map(|controller| controller.read_cycles).collect();
    Ok(reports::dram::write(system, clock.cycle_at(end), &counts, &read_cycles))
}

/// The controllers have consecutive ranges of addresses.
fn deal_requests(system: &System, clock: Clock) -> Result<Vec<Controller>, Error> {
    let new = |config| Controller {
        dram: Dram::new(config),
        waiting: VecDeque::new(),
        unanswered: 0,
        read_cycles: 0,
    };
    let mut controllers: Vec<Controller> = system.controllers.iter().map(|(_, config)| new(config)).collect();
    for request in &system.requests {
        let mut address = request.address;
        let serves = |controller: &&mut Controller| {
            address.checked_sub(controller.dram.capacity()).map(|beyond| address = beyond).is_none()
        };
        let beyond =
            || Error::at(&request.place, format!("{:#x} lies beyond the last controller", request.address));
        let controller = controllers.iter_mut().find(serves).ok_or_else(beyond)?;
        let token = if request.is_write { WRITE } else { request.cycle };
        controller
            .waiting
            .push_back((clock.time(request.cycle), Request { address, write: request.is_write, token }));
        controller.unanswered += 1;
    }
    Ok(controllers)
}

impl Controller {
    /// Returns when it had nothing more to do, if that is before `end`.
    fn run(&mut self, clock: Clock, end: Time) -> Time {
        let mut now = Time::ZERO;
        loop {
            self.dram.advance(now);
            let has_turn = |dram: &Dram, due: Time, next: Request| {
                due <= now && dram.can_accept(next.address, next.write)
            };
            while let Some((_, request)) =
                self.waiting.pop_front_if(|next| has_turn(&self.dram, next.0, next.1))
            {
                self.dram.push(request, now);
            }
            while let Some(done) = self.dram.pop_done() {
                self.unanswered -= 1;
                self.read_cycles += clock.next_cycle(done.at).saturating_sub(done.token);
            }
            let due = self.waiting.front().map(|next| next.0).filter(|&due| due > now);
            match self.dram.next_event().min(due.unwrap_or(Time::NEVER)) {
                next if next < end => now = now.max(next),
                _ => return now,
            }
        }
    }
}
