//! The copy engines: one for each direction, working beside the kernels and each other.

use ergscope_engine::{EventQueue, Time};

use crate::{CopyConfig, Direction, Done};

#[derive(Debug, Default)]
pub(crate) struct CopyEngines {
    /// By direction.
    free_at: [Time; 3],
    /// Each copy's token and start, by its end.
    endings: EventQueue<(u64, Time)>,
}

impl CopyEngines {
    pub(crate) fn push(
        &mut self,
        config: &CopyConfig,
        token: u64,
        bytes: u64,
        direction: Direction,
        now: Time,
    ) {
        let bytes_per_ns =
            if direction == Direction::OnDevice { config.device_gb_s } else { config.host_gb_s };
        let free_at = &mut self.free_at[direction as usize];
        let started = now.max(*free_at);
        *free_at = started + Time::from_nanos_f64(config.latency_ns + bytes as f64 / bytes_per_ns);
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
