//! Caches, coherence, prefetchers and TLBs, in front of networks and DRAM.
#![allow(dead_code)]

mod config;
mod port;
mod prefetch;
mod replacement;
mod system;

pub use config::{
    AddressRange, CacheConfig, Config, Frames, Inclusion, KindConfig, MemoryConfig, PagingConfig, Serves,
    Stripe, TlbConfig,
};
pub use port::{CacheDescription, Client, FlatPages, Kind, PageTable, Port, Reply, Request, Response, Side};
pub use prefetch::{Correlation, GhbConfig, NextLineConfig, PrefetchConfig, StreamConfig, StrideConfig};
pub use replacement::Replacement;
pub use system::MemorySystem;
