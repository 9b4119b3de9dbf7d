//! The memory system's timing and refusals, seen from its ports.

mod bench;
mod caches;
mod coherence;
mod graphs;
mod paging;
mod presets;
mod warming;
