//! Puts a GPU's caches into a memory system: one of its own, or the CPU's.
//!
//! Each compute unit is two of that system's clients: one for its fetches and vector accesses, and one for its
//! scalar loads. They are neighbours, because caches are shared by runs of clients. The GPU's tables get a prefix there, which errors and statistics turn back into `gpu.mem`.

use ergscope_engine::{Bytes, ConfigError};
use ergscope_memory::{
    self as memory, CacheConfig, Client, Entry, Kind, MemorySystem, PageTable, Request, Serves, Side, Tier,
};

use crate::{Config, UnitEntry};

const PREFIX: &str = "gpu-";
/// A driver maps a discrete GPU's memory in large pieces.
const PAGE: Bytes = Bytes(2 << 20);

/// The address space of all buffers, which no process has.
pub(crate) const DEVICE_SPACE: u32 = (1 << 23) - 1;
/// The last account, so that the GPU's misses are charged to no program of any usual mix.
const ACCOUNT: u8 = u8::MAX;
/// The blocks that an integrated GPU's copy engine holds, and has on their way.
const COPY_BLOCKS: u32 = 64;

/// Buffers lie in frames of their own, apart from all that processes have.
pub(crate) struct DevicePages;

impl PageTable for DevicePages {
    fn frame(&self, _space: u32, address: u64) -> Option<u64> {
        Some(1 << 62 | address >> 12)
    }
}

/// A request for a part of a buffer.
#[inline]
pub(crate) fn request(kind: Kind, address: u64) -> Request {
    Request { kind, address, space: DEVICE_SPACE, pc: 0, account: ACCOUNT, origin: 0, token: 0 }
}

/// One of a compute unit's three ways into the memory system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Fetch,
    Vector,
    Scalar,
}

/// Where a GPU's units stand among a memory system's clients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clients {
    first: usize,
    units: usize,
    integrated: bool,
    has_blitter: bool,
}

impl Clients {
    /// `cores` is how many the CPU has.
    pub(crate) fn new(config: &Config, cores: usize) -> Clients {
        let integrated = config.is_integrated();
        let (first, has_blitter) = (if integrated { cores } else { 0 }, config.has_blitter());
        Clients { first, units: config.units as usize, integrated, has_blitter }
    }

    pub(crate) fn client(self, unit: usize, way: Way) -> (usize, Side) {
        match way {
            Way::Fetch => (self.first + 2 * unit, Side::Instruction),
            Way::Vector => (self.first + 2 * unit, Side::Data),
            Way::Scalar => (self.first + 2 * unit + 1, Side::Data),
        }
    }

    /// That of an integrated GPU's copy engine.
    pub(crate) fn blitter(self) -> Option<usize> {
        self.has_blitter.then_some(self.first + 2 * self.units)
    }

    pub(crate) fn unit(self, client: usize, side: Side) -> (usize, Way) {
        let way = match ((client - self.first) % 2, side) {
            (0, Side::Instruction) => Way::Fetch,
            (0, Side::Data) => Way::Vector,
            _ => Way::Scalar,
        };
        ((client - self.first) / 2, way)
    }

    /// Names a memory system, with the GPU's part of it under `gpu.mem`, `gpu.noc` and `gpu.dram`.
    pub(crate) fn names(self, memory: &MemorySystem) -> memory::Names {
        let rename = |component: String, unit: String| {
            if self.integrated && !component.contains(PREFIX) && !unit.starts_with(PREFIX) {
                return (component, unit);
            }
            let (first, rest) = unit.split_at(unit.find('.').unwrap_or(unit.len()));
            let unit = match first.strip_prefix("core").and_then(|number| number.parse().ok()) {
                Some(client) => format!("unit{}{rest}", self.unit(client, Side::Data).0),
                None => unit.replace(PREFIX, ""),
            };
            (format!("gpu.{}", component.replace(PREFIX, "")), unit)
        };
        memory.names(&rename)
    }
}

impl Config {
    /// Refuses a GPU that cannot be built beside these cores, or returns the warnings of its memory system.
    /// Keys are full paths in the machine file.
    pub fn check(&self, host: &memory::Config, cores: &[Client]) -> Result<Vec<String>, ConfigError> {
        self.validate().map_err(|error| error.within("gpu"))?;
        let (config, clients) = self.hierarchy(host, cores)?;
        let warnings = config.check(&clients).map_err(|error| self.blame(error))?;
        Ok(warnings.iter().map(|warning| self.as_written(warning)).collect())
    }

    /// The memory system that the GPU uses. If it [is integrated](Config::is_integrated), `cores` are its first
    /// clients.
    pub fn memory_system(
        &self,
        host: &memory::Config,
        cores: &[Client],
    ) -> Result<MemorySystem, ConfigError> {
        let (config, clients) = self.hierarchy(host, cores)?;
        MemorySystem::new(&config, &clients).map_err(|error| self.blame(error))
    }

    /// The outline of the CPU's memory system and of the GPU's, named as their statistics are.
    pub fn outline(&self, host: &memory::Config, cores: &[Client]) -> Vec<Tier> {
        let Ok((config, clients)) = self.hierarchy(host, cores) else { return Vec::new() };
        let rename =
            |name: String| match name.contains(PREFIX) || (name.contains('.') && !self.is_integrated()) {
                true => format!("gpu.{}", name.replace(PREFIX, "")),
                false => name,
            };
        let renamed = config.outline(&clients).into_iter().map(|tier| Tier {
            instances: if tier.name == "gpu" { self.units as usize } else { tier.instances },
            name: rename(tier.name),
            below: rename(tier.below),
            network: rename(tier.network),
            ..tier
        });
        let apart = if self.is_integrated() { Vec::new() } else { host.outline(cores) };
        apart.into_iter().chain(renamed).collect()
    }

    /// Whether copies go through the caches beside `l2`, rather than taking a time of their own.
    fn has_blitter(&self) -> bool {
        self.is_integrated() && self.mem.entries.is_empty()
    }

    fn hierarchy(
        &self,
        host: &memory::Config,
        cores: &[Client],
    ) -> Result<(memory::Config, Vec<Client>), ConfigError> {
        let (mut config, mut clients) = match &self.mem.main {
            Some(main) => (self.own_memory(main), Vec::new()),
            None => (leave_room(host, cores.len())?, cores.to_vec()),
        };
        let (first, units, mem) = (clients.len() as u32, self.units, &self.mem);
        clients.extend(vec![Client::device(self.clock()); 2 * units as usize]);
        for (name, cache, serves, first) in [
            ("l1i", &mem.l1i, Serves::Instructions, first),
            ("l1d", &mem.l1d, Serves::Data, first),
            ("constant", &mem.constant, Serves::Both, first + 1),
        ] {
            let (serves, cores) = (Some(serves), (first..first + 2 * units).step_by(2).collect());
            let cache = CacheConfig { serves, cores, below: vec![prefixed("l2")], ..cache.clone() };
            config.caches.insert(prefixed(name), cache);
        }
        if !mem.entries.is_empty() {
            self.enter_at_named_caches(&mut config, first)?;
        }
        let mut l2 = lower_level(&mem.l2);
        if let Some(l3) = &mem.l3 {
            if self.is_integrated() {
                return Err(ConfigError::new("gpu.mem.l3", "only a GPU with its own memory has this cache"));
            }
            config
                .caches
                .insert(prefixed("l3"), CacheConfig { below: vec!["main".into()], ..lower_level(l3) });
            l2.below.push(prefixed("l3"));
        } else if l2.shared_by.is_some_and(|units| units != 0) {
            return Err(ConfigError::new(
                "gpu.mem.l2.shared_by",
                "without an l3, all compute units share this cache",
            ));
        }
        if l2.below.is_empty() {
            l2.below.push("main".into());
        }
        if self.has_blitter() {
            config.caches.insert(prefixed("copy"), copy_cache(&l2, clients.len() as u32));
            clients.push(Client::device(self.clock()));
        }
        config.caches.insert(prefixed("l2"), l2);
        config.networks.extend(mem.networks.iter().map(|(name, network)| (prefixed(name), network.clone())));
        Ok((config, clients))
    }

    /// Replaces the units' first levels for data by caches of the machine. `first` is the first unit's client.
    fn enter_at_named_caches(&self, config: &mut memory::Config, first: u32) -> Result<(), ConfigError> {
        let refuse = |cause: String| Err(ConfigError::new("gpu.mem.entries", cause));
        if !self.is_integrated() {
            return refuse("these need a GPU that shares the CPU's memory system: drop gpu.mem.main".into());
        }
        if self.mem.entries.len() != self.units as usize {
            return refuse(format!("there must be one for each of the {} compute units", self.units));
        }
        config.caches.retain(|name, _| *name != prefixed("l1d") && *name != prefixed("constant"));
        for (core, UnitEntry { vector, scalar }) in (first..).step_by(2).zip(self.mem.entries.iter().cloned())
        {
            if let Some(name) = [&vector, &scalar].into_iter().find(|&name| !config.caches.contains_key(name))
            {
                return refuse(format!("there is no table mem.caches.{name}"));
            }
            config.entries.push(Entry { core, instructions: prefixed("l1i"), data: vector });
            config.entries.push(Entry { core: core + 1, instructions: scalar.clone(), data: scalar });
        }
        Ok(())
    }

    fn own_memory(&self, main: &memory::MemoryConfig) -> memory::Config {
        memory::Config {
            main: Some(memory::MemoryConfig {
                network: main.network.as_deref().map(prefixed),
                ..main.clone()
            }),
            paging: memory::PagingConfig {
                page_size: PAGE,
                physical_memory: self.mem.size,
                ..Default::default()
            },
            ..memory::Config::default()
        }
    }

    fn blame(&self, error: ConfigError) -> ConfigError {
        // The copy engine's buffer takes its settings from `l2`.
        let key = error.key.replace(&prefixed("copy"), &prefixed("l2"));
        ConfigError::new(self.as_written(&format!("mem.{key}")), error.cause.replace(PREFIX, ""))
    }

    /// Text that starts with a key of the memory system, as the machine file spells it.
    fn as_written(&self, text: &str) -> String {
        let key = text.split(':').next().unwrap_or_default();
        if self.is_integrated() && !key.contains(PREFIX) {
            return text.into();
        }
        format!("gpu.{}", text.replace("mem.caches.", "mem.").replace(PREFIX, ""))
    }
}

/// A cache below the first levels, which both clients of each unit use.
fn lower_level(cache: &CacheConfig) -> CacheConfig {
    CacheConfig {
        network: cache.network.as_deref().map(prefixed),
        shared_by: cache.shared_by.map(|units| units.saturating_mul(2)),
        ..cache.clone()
    }
}

/// The buffer of the copy engine, which stands beside `l2`.
fn copy_cache(l2: &CacheConfig, client: u32) -> CacheConfig {
    CacheConfig {
        mshrs: COPY_BLOCKS,
        block_size: l2.block_size,
        shared_by: Some(0),
        serves: Some(Serves::Both),
        cores: vec![client],
        below: l2.below.clone(),
        ..CacheConfig::new(Bytes(l2.block_size.0.saturating_mul(COPY_BLOCKS.into())), 4, 1)
    }
}

fn prefixed(name: &str) -> String {
    format!("{PREFIX}{name}")
}

/// The CPU's settings, such that further clients can join without using its first levels.
fn leave_room(host: &memory::Config, cores: usize) -> Result<memory::Config, ConfigError> {
    let mut names = host.caches.keys().chain(host.memories.keys()).chain(host.networks.keys());
    if let Some(name) = names.find(|name| name.contains(PREFIX)) {
        return Err(ConfigError::new(
            "mem",
            format!("{name}: names with {PREFIX} are kept for the GPU's tables"),
        ));
    }
    let mut config = host.clone();
    for cache in config.caches.values_mut().filter(|cache| cache.serves.is_some() && cache.cores.is_empty()) {
        cache.cores = (0..cores as u32).collect();
    }
    Ok(config)
}
