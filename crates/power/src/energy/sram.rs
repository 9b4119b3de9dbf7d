//! A cache's energy, leakage and area, by two-term fits to CACTI.

use super::Cache;
use crate::config::SramConfig;

/// The node of the coefficients.
pub(super) const REFERENCE_NM: f64 = 32.0;
const REFERENCE_BLOCK: f64 = 64.0;

/// One cache at the reference node.
pub(super) struct Sram {
    pub(super) read_pj: f64,
    pub(super) write_pj: f64,
    pub(super) leakage_mw: f64,
    pub(super) mm2: f64,
}

impl Sram {
    pub(super) fn of(cache: &Cache, config: &SramConfig) -> Sram {
        let kib = cache.size as f64 / 1024.0;
        // Beyond the sixteen ways of the fit, only the tags are taken to be searched at once.
        let ways_read = if cache.size <= config.parallel_up_to.0 { cache.ways.min(16) } else { 1 };
        let width = f64::from(ways_read) * cache.block as f64 / REFERENCE_BLOCK;
        let [read_pj, write_pj] = [&config.read_pj, &config.write_pj]
            .map(|terms| libm::hypot(terms.size * kib.sqrt(), terms.way * width));
        let [leakage_mw, mm2] =
            [&config.leakage_mw, &config.mm2].map(|terms| terms.size * kib + terms.way * width);
        Sram { read_pj, write_pj, leakage_mw, mm2 }
    }
}
