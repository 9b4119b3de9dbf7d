//! The simulated machine, as far as software can see it.

use ergscope_x86 as x86;

use crate::task::PID_MAX;

const MOST_CPUS: usize = 4096;
const VENDORS: [x86::Vendor; 2] = [x86::Vendor::Amd, x86::Vendor::Intel];

/// All that CPUID, `/proc` and `/sys` tell the guest, and the kernel's own settings.
#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    /// The cores. Cpus (hardware threads) are numbered core by core.
    pub cores: Vec<Core>,
    /// The caches on the first core's path to memory.
    pub caches: Vec<Cache>,
    /// CPUID's vendor: `AuthenticAMD` or `GenuineIntel`.
    pub vendor: String,
    /// CPUID's family, as `/proc/cpuinfo` shows it.
    pub family: u32,
    /// CPUID's model, as `/proc/cpuinfo` shows it.
    pub model: u32,
    /// The processor's name.
    pub brand: String,
    /// The most bytes that all guests together may have touched.
    pub memory_limit: u64,
    /// How long a thread runs while another waits for its cpu, in nanoseconds.
    pub quantum_ns: u64,
    /// The most threads at one time, unreaped processes included.
    pub max_threads: usize,
    /// The seed of the guest's random bytes.
    pub seed: u64,
}

/// One core.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Core {
    /// Its hardware threads.
    pub threads: usize,
    /// Its clock.
    pub mhz: u64,
}

/// One cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// 1 for the nearest.
    pub level: u32,
    /// What it holds.
    pub kind: CacheKind,
    /// Its capacity in bytes.
    pub size: u64,
    /// Its associativity.
    pub ways: u32,
    /// Its block size in bytes.
    pub block: u32,
    /// How many neighbouring cores share one such cache.
    pub cores: usize,
}

/// What a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheKind {
    /// Data only.
    Data,
    /// Instructions only.
    Instruction,
    /// Both.
    Unified,
}

impl Platform {
    /// The number of hardware threads.
    pub fn cpus(&self) -> usize {
        self.cores.iter().map(|core| core.threads).sum()
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let most_threads = PID_MAX as usize / 2;
        if !(1..=MOST_CPUS).contains(&self.cpus()) || self.cores.iter().any(|core| core.threads == 0) {
            Err(format!("a machine has 1 to {MOST_CPUS} hardware threads, and each core at least one"))
        } else if !(1..=most_threads).contains(&self.max_threads) {
            Err(format!("os.max_threads must be from 1 to {most_threads}"))
        } else if self.quantum_ns == 0 {
            Err("the scheduler's quantum must be above zero".into())
        } else if self.caches.iter().any(|cache| cache.ways == 0 || cache.block == 0 || cache.cores == 0) {
            Err("a cache needs ways, a block size and a core".into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn cpuid(&self) -> x86::Cpuid {
        let cache = |cache: &Cache| x86::Cache {
            level: cache.level,
            kind: match cache.kind {
                CacheKind::Data => x86::CacheKind::Data,
                CacheKind::Instruction => x86::CacheKind::Instruction,
                CacheKind::Unified => x86::CacheKind::Unified,
            },
            size: cache.size,
            ways: cache.ways,
            block: cache.block,
            shared_by: self.cpus_of(0..cache.cores).len() as u32,
        };
        x86::Cpuid::new(&x86::Description {
            vendor: VENDORS.into_iter().find(|vendor| vendor.name() == self.vendor).unwrap_or(VENDORS[0]),
            family: self.family,
            model: self.model,
            stepping: 0,
            brand: self.brand.clone(),
            cores: self.cores.len() as u32,
            threads_per_core: self.cores[0].threads as u32,
            caches: self.caches.iter().map(cache).collect(),
        })
    }

    /// The cpus of a run of cores.
    pub(crate) fn cpus_of(&self, cores: std::ops::Range<usize>) -> std::ops::Range<usize> {
        let before = |end| self.cores.iter().take(end).map(|core| core.threads).sum();
        before(cores.start)..before(cores.end)
    }

    /// The core of each cpu.
    pub(crate) fn core_of_each_cpu(&self) -> Vec<usize> {
        self.cores.iter().enumerate().flat_map(|(index, core)| vec![index; core.threads]).collect()
    }
}

impl Default for Platform {
    /// A small generic machine, for tests and examples.
    fn default() -> Platform {
        let cache = |level, kind, kib: u64, ways, cores| Cache {
            level,
            kind,
            size: kib << 10,
            ways,
            block: 64,
            cores,
        };
        Platform {
            cores: vec![Core { threads: 1, mhz: 3000 }; 4],
            caches: vec![
                cache(1, CacheKind::Data, 32, 8, 1),
                cache(1, CacheKind::Instruction, 32, 8, 1),
                cache(2, CacheKind::Unified, 512, 8, 1),
                cache(3, CacheKind::Unified, 32 << 10, 16, 4),
            ],
            vendor: "AuthenticAMD".into(),
            family: 25,
            model: 1,
            brand: "Ergscope simulated processor".into(),
            memory_limit: 16 << 30,
            quantum_ns: 1_000_000,
            max_threads: 4096,
            seed: 0,
        }
    }
}
