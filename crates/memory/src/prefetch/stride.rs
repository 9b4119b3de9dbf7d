//! A table of each instruction's last block and stride.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_DEGREE, MAX_ENTRIES, Prefetcher, Trigger, slot_of};

/// A stride prefetcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StrideConfig {
    /// Instructions that it follows.
    pub entries: u32,
    /// Strides that it runs ahead, once it has seen the same stride twice.
    pub distance: u32,
}

impl Default for StrideConfig {
    fn default() -> StrideConfig {
        StrideConfig { entries: 64, distance: 4 }
    }
}

impl StrideConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("entries", self.entries, 1..=MAX_ENTRIES)?;
        ConfigError::check_range("distance", self.distance, 1..=MAX_DEGREE)
    }

    pub(super) fn build(&self) -> Box<dyn Prefetcher> {
        Box::new(Stride {
            table: vec![Entry::default(); self.entries as usize],
            distance: self.distance.into(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    pc: u64,
    page: u64,
    block: i64,
    stride: i64,
    /// Whether the blocks up to `distance` strides ahead have been asked for.
    running: bool,
}

#[derive(Debug)]
struct Stride {
    table: Vec<Entry>,
    distance: i64,
}

impl Prefetcher for Stride {
    fn observe(&mut self, Trigger { pc, block, page, page_blocks }: Trigger, wanted: &mut Vec<i64>) {
        let slot = slot_of(pc, self.table.len());
        let last = self.table[slot];
        let same_page = last.page == page;
        // The next page's frame may lie anywhere, so across pages only the place within the page is compared.
        let (stride, running) = match block - last.block {
            _ if last.pc != pc => (0, false),
            0 => return,
            step if same_page => (step, step == last.stride),
            step => (last.stride, last.running && (step - last.stride) & (page_blocks - 1) == 0),
        };
        self.table[slot] = Entry { pc, page, block, stride, running };
        if running {
            let nearest = if last.running && same_page { self.distance } else { 1 };
            wanted.extend((nearest..=self.distance).map(|ahead| block + ahead * stride));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::wanted_after;
    use super::*;

    #[test]
    fn a_stride_seen_twice_is_followed_into_the_next_page() {
        let mut stride = StrideConfig { entries: 8, distance: 2 }.build();
        assert!(wanted_after(&mut *stride, &[50, 53]).is_empty());
        assert_eq!(wanted_after(&mut *stride, &[56]), [59, 62]);
        assert_eq!(wanted_after(&mut *stride, &[59]), [65]);
        assert_eq!(wanted_after(&mut *stride, &[62, 641]), [644, 647]);
        assert!(wanted_after(&mut *stride, &[1000]).is_empty());
    }
}
