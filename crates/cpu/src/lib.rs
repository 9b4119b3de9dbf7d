//! A cycle-level out-of-order core.

pub mod config;

pub use config::Config;

mod branch {
    pub(crate) const MAX_HISTORY: u32 = 1000;
    pub(crate) const MAX_TAGE_TABLES: usize = 16;
}

mod backend {
    pub(crate) const MAX_PORTS: usize = 32;
}
