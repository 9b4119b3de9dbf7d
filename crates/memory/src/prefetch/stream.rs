//! Streams: runs of nearby misses in one direction within a page, whichever instructions make them.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_DEGREE, Prefetcher, Trigger};

/// The longest step, in blocks, that continues a stream.
const NEAR: i64 = 2;
/// Steps in one direction before anything is fetched.
const CONFIRMATIONS: u8 = 2;

/// A stream prefetcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StreamConfig {
    /// Pages that it follows.
    pub streams: u32,
    /// Blocks that it runs ahead.
    pub distance: u32,
    /// The most blocks to fetch after each miss.
    pub degree: u32,
}

impl Default for StreamConfig {
    fn default() -> StreamConfig {
        StreamConfig { streams: 16, distance: 16, degree: 4 }
    }
}

impl StreamConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("streams", self.streams, 1..=256)?;
        ConfigError::check_range("distance", self.distance, 1..=MAX_DEGREE)?;
        ConfigError::check_range("degree", self.degree, 1..=MAX_DEGREE)
    }

    pub(super) fn build(&self) -> Box<dyn Prefetcher> {
        let streams = self.streams as usize;
        Box::new(Streamer {
            pages: vec![u64::MAX; streams],
            streams: vec![Stream::default(); streams],
            oldest: 0,
            distance: self.distance.into(),
            degree: self.degree.into(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Stream {
    last: i64,
    direction: i64,
    steps: u8,
    /// How far beyond `last` blocks have been asked for.
    ahead: i64,
}

#[derive(Debug)]
struct Streamer {
    pages: Vec<u64>,
    streams: Vec<Stream>,
    oldest: usize,
    distance: i64,
    degree: i64,
}

impl Prefetcher for Streamer {
    fn observe(&mut self, Trigger { block, page, .. }: Trigger, wanted: &mut Vec<i64>) {
        let Some(slot) = self.pages.iter().position(|&followed| followed == page) else {
            self.pages[self.oldest] = page;
            self.streams[self.oldest] = Stream { last: block, ..Stream::default() };
            self.oldest = if self.oldest + 1 < self.pages.len() { self.oldest + 1 } else { 0 };
            return;
        };
        let stream = &mut self.streams[slot];
        let step = block - stream.last;
        let (forward, running) = (step * stream.direction, stream.steps >= CONFIRMATIONS);
        if step == 0 || (running && (-self.distance..0).contains(&forward)) {
            // An out-of-order core visits a stream's blocks only roughly in order.
            return;
        }
        if !(1..=stream.ahead + NEAR).contains(&forward) {
            let steps = u8::from(step.abs() <= NEAR);
            *stream = Stream { last: block, direction: step.signum(), steps, ahead: 0 };
            return;
        }
        stream.last = block;
        stream.steps = stream.steps.saturating_add(1);
        if stream.steps >= CONFIRMATIONS {
            let covered = (stream.ahead - forward).max(0);
            stream.ahead = (covered + self.degree).min(self.distance);
            wanted.extend((covered + 1..=stream.ahead).map(|ahead| block + ahead * stream.direction));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::wanted_after;
    use super::*;

    #[test]
    fn a_stream_ramps_up_to_its_distance_in_either_direction() {
        let mut stream = StreamConfig { streams: 2, distance: 4, degree: 3 }.build();
        assert!(wanted_after(&mut *stream, &[10, 11]).is_empty());
        assert_eq!(wanted_after(&mut *stream, &[12]), [13, 14, 15]);
        assert_eq!(wanted_after(&mut *stream, &[13]), [16, 17]);
        assert_eq!(wanted_after(&mut *stream, &[14]), [18]);
        assert_eq!(wanted_after(&mut *stream, &[100, 99, 98]), [97, 96, 95]);
    }
}
