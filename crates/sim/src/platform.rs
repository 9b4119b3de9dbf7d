//! The machine as its software sees it.

use ergscope_linux::{Cache, CacheKind, Core, Platform};
use ergscope_machine::Machine;
use ergscope_memory::{CacheDescription, Serves};

pub(crate) fn of(machine: &Machine) -> Platform {
    let core = |config: ergscope_cpu::Config| Core {
        threads: config.threads as usize,
        mhz: config.frequency_mhz as u64,
    };
    Platform {
        cores: cores_of(machine).map(core).collect(),
        caches: machine.mem.describe_caches(&machine.clients()).iter().map(cache).collect(),
        vendor: machine.id.vendor.to_string(),
        family: machine.id.family,
        model: machine.id.model,
        brand: machine.id.brand.clone(),
        memory_limit: machine.os.memory_limit.0,
        quantum_ns: machine.os.quantum_us * 1000,
        max_threads: machine.os.max_threads,
        seed: machine.os.seed,
    }
}

/// The settings of each core, in order.
pub(crate) fn cores_of(machine: &Machine) -> impl Iterator<Item = ergscope_cpu::Config> {
    machine.core_kinds().into_iter().flat_map(|(_, kind)| vec![kind.clone(); kind.cores as usize])
}

fn cache(cache: &CacheDescription) -> Cache {
    let kind = match cache.serves {
        Serves::Instructions => CacheKind::Instruction,
        Serves::Data => CacheKind::Data,
        Serves::Both => CacheKind::Unified,
    };
    let &CacheDescription { level, size, ways, block, shared_by, .. } = cache;
    Cache { level, kind, size, ways, block, cores: shared_by as usize }
}
