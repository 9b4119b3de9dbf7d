//! Caches, coherence, prefetchers and TLBs, in front of networks and DRAM.
//!
//! `config` is what users write, and `graph` expands it into nodes and edges. `coherence` decides what each
//! cache holds, and knows no time. `timing` decides when: it moves requests, snoops and replies over the edges.
//! `paging` translates addresses, and [`MemorySystem`] is the way in.

mod coherence;
mod config;
mod graph;
mod miss_log;
mod paging;
mod port;
mod prefetch;
mod replacement;
mod slab;
mod system;
#[cfg(test)]
mod tester;
mod timing;

pub use config::{
    AddressRange, CacheConfig, Config, Entry, Frames, Inclusion, KindConfig, MemoryConfig, PagingConfig,
    Serves, Stripe, TlbConfig,
};
pub use graph::Tier;
pub use miss_log::{Level, LoggedMiss};
pub use port::{
    CacheDescription, CacheInstance, Client, FlatPages, Kind, PageTable, Port, Reply, Request, Response, Side,
};
pub use prefetch::{Correlation, GhbConfig, NextLineConfig, PrefetchConfig, StreamConfig, StrideConfig};
pub use replacement::Replacement;
pub use system::{Block, BlockState, MemorySystem, Place};
pub use timing::Names;
