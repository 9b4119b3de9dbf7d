//! Tests of a whole memory.

mod checker;
mod random;
mod timing;

use ergscope_engine::{Layout, Snapshot, Time};

use crate::queues::Burst;
use crate::spacing::Command;
use crate::{Config, Dram, Request};

/// A command as it went over the bus.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Issued {
    pub(crate) cycle: u64,
    pub(crate) command: Command,
    pub(crate) bank: usize,
    pub(crate) burst: Option<Burst>,
}

/// A request's cycle, its address and whether it is a write.
type Arrival = (u64, u64, bool);

/// A memory after it has served some requests.
struct Run {
    dram: Dram,
    /// The cycle in which each request was done.
    done: Vec<u64>,
    end: Time,
}

impl Run {
    /// Logs every command, which also makes the channels simulate each refresh.
    fn logged(config: &Config, arrivals: &[Arrival]) -> Run {
        Run::new(config, arrivals, true)
    }

    fn new(config: &Config, arrivals: &[Arrival], logged: bool) -> Run {
        config.validate().unwrap();
        let (mut dram, clock) = (Dram::new(config), config.timing().clock());
        dram.channels.iter_mut().for_each(|channel| channel.log = logged.then(Vec::new));
        let mut done = vec![None; arrivals.len()];
        let mut advance = |dram: &mut Dram, now: Time| {
            assert_ne!(now, Time::NEVER, "a request waits for nothing");
            dram.advance(now);
            while let Some(one) = dram.pop_done() {
                assert_eq!(done[one.token as usize].replace(clock.cycle_at(one.at)), None, "done twice");
            }
            now
        };
        let mut now = Time::ZERO;
        for (token, &(cycle, address, write)) in (0..).zip(arrivals) {
            now = advance(&mut dram, now.max(clock.time(cycle)));
            while !dram.can_accept(address, write) {
                let next = dram.next_event();
                now = advance(&mut dram, next);
            }
            dram.push(Request { address, write, token }, now);
        }
        while dram.next_event() != Time::NEVER {
            let next = dram.next_event();
            now = advance(&mut dram, next);
        }
        Run {
            dram,
            done: done.into_iter().map(|cycle| cycle.expect("a request was lost")).collect(),
            end: now,
        }
    }

    fn snapshot(&self, now: Time) -> Snapshot {
        Snapshot::take(|recorder| self.dram.record(recorder, "", "", now))
    }

    fn statistic_at(&self, name: &str, now: Time) -> f64 {
        let layout = Layout::of(|recorder| self.dram.record(recorder, "", "", now));
        layout.value(name, &self.snapshot(now)).unwrap().as_f64()
    }

    fn statistic(&self, name: &str) -> f64 {
        self.statistic_at(name, self.end)
    }

    fn log(&self, channel: usize) -> &[Issued] {
        self.dram.channels[channel].log.as_deref().unwrap()
    }
}
