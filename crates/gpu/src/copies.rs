//! A discrete GPU's copy engines: one for each direction, working beside the kernels and each other.

use ergscope_engine::{EventQueue, Time};

use crate::{CopyConfig, Done, Transfer};

#[derive(Debug, Default)]
pub(crate) struct CopyEngines {
    /// By direction.
    free_at: [Time; 3],
    /// Each copy's token and start, by its end.
    endings: EventQueue<(u64, Time)>,
}

impl CopyEngines {
    pub(crate) fn push(&mut self, config: &CopyConfig, token: u64, transfer: Transfer, now: Time) {
        let free_at = &mut self.free_at[transfer.direction as usize];
        let started = now.max(*free_at);
        *free_at = started
            + Time::from_nanos_f64(config.latency_ns)
            + config.time_of(transfer.bytes, transfer.direction);
        self.endings.schedule(*free_at, (token, started));
    }

    #[inline]
    pub(crate) fn next_event(&self) -> Time {
        self.endings.next_time()
    }

    pub(crate) fn pop_done(&mut self, now: Time) -> Option<Done> {
        let (ended, (token, started)) = self.endings.pop_due(now)?;
        Some(Done { token, started, ended, kernel: None })
    }
}
