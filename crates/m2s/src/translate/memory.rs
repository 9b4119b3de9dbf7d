//! Modules and networks as a memory system.

use ergscope_engine::{Bytes, ConfigError};
use ergscope_memory::{
    CacheConfig, Config, Correlation, GhbConfig, Inclusion, MemoryConfig, PrefetchConfig, Replacement,
};

use super::network;
use crate::error::{Error, Warnings};
use crate::files::memory::{ADDRESSES, Hierarchy, Module};
use crate::ini::Values;

/// More than the model allows.
const MAX_LEVELS: usize = 20;

/// For each module, whether it is one of `first_levels` or lies below one.
pub(crate) fn reached(hierarchy: &Hierarchy, first_levels: &[usize]) -> Vec<bool> {
    let (mut reached, mut ahead) = (vec![false; hierarchy.modules.len()], first_levels.to_vec());
    while let Some(module) = ahead.pop() {
        if !std::mem::replace(&mut reached[module], true) {
            ahead.extend(&hierarchy.modules[module].lowers);
        }
    }
    reached
}

/// All that these caches reach. The caller says which client enters where.
pub(crate) fn describe(hierarchy: &Hierarchy, first_levels: &[usize], warnings: &mut Warnings) -> Config {
    let mut config = Config { additive_latencies: true, ..Config::default() };
    config.paging.physical_memory = Bytes(served_bytes(hierarchy, first_levels));
    let reached = reached(hierarchy, first_levels);
    let mut networks = vec![false; hierarchy.networks.len()];
    for (index, module) in hierarchy.modules.iter().enumerate().filter(|(index, _)| reached[*index]) {
        let is_first = first_levels.contains(&index);
        let high = module.high.filter(|_| !is_first);
        high.inspect(|high| networks[high.network] = true);
        let network = high.map(|high| hierarchy.networks[high.network].label.clone());
        if !module.is_cache {
            config.memories.insert(module.label.clone(), MemoryConfig { network, ..memory(module) });
            continue;
        }
        let below = module.lowers.iter().map(|&lower| hierarchy.modules[lower].label.clone()).collect();
        let mut cache = CacheConfig { network, below, ..cache(module) };
        if !is_first {
            (cache.inclusion, cache.range, cache.stripe) =
                (Inclusion::Inclusive, module.range, module.stripe);
        } else if module.range.is_some() || module.stripe.is_some() {
            warnings
                .at(&module.place, "a first level serves all addresses, so its AddressRange has no effect");
        }
        config.caches.insert(module.label.clone(), cache);
    }
    for (index, own) in hierarchy.networks.iter().enumerate().filter(|(index, _)| networks[*index]) {
        let is_on_it = |(module, each): (usize, &Module)| {
            let sides = [each.low, each.high.filter(|_| !first_levels.contains(&module))];
            (reached[module] && sides.iter().flatten().any(|side| side.network == index))
                .then(|| each.label.clone())
        };
        let labels: Vec<String> = hierarchy.modules.iter().enumerate().filter_map(is_on_it).collect();
        let in_use = |label: &str| labels.iter().any(|used| used == label);
        config.networks.insert(own.label.clone(), network::describe(own, &in_use, warnings));
    }
    config
}

/// The addresses from 0 that every first level finds a memory for. Pages get their frames among them.
fn served_bytes(hierarchy: &Hierarchy, first_levels: &[usize]) -> u64 {
    let mut ends = vec![ADDRESSES; hierarchy.modules.len()];
    for _ in 0..MAX_LEVELS {
        for (index, module) in hierarchy.modules.iter().enumerate() {
            let own = module.range.and_then(|range| range.end).filter(|_| !first_levels.contains(&index));
            let below = module.lowers.iter().map(|&lower| ends[lower]).max();
            ends[index] = below.unwrap_or(ADDRESSES).min(own.map_or(ADDRESSES, |end| end.0));
        }
    }
    first_levels.iter().map(|&module| ends[module]).min().unwrap_or(ADDRESSES)
}

/// The cycles of a hit: the directory's, and then the data's.
pub(crate) fn hit_cycles(module: &Module) -> u32 {
    (module.values.count("DirectoryLatency") + module.values.count("Latency")).max(1)
}

fn cache(module: &Module) -> CacheConfig {
    let (values, (sets, ways), block) = (&module.values, module.shape(), module.block_size());
    CacheConfig {
        mshrs: values.count("MSHR"),
        block_size: Bytes(block),
        ports: values.count("Ports"),
        fill_bytes: block as u32,
        replacement: match values.text("Policy") {
            "FIFO" => Replacement::Fifo,
            "Random" => Replacement::Random,
            _ => Replacement::Lru,
        },
        announces_evictions: true,
        shared_by: Some(0),
        frequency_mhz: Some(module.frequency_mhz.into()),
        prefetch: values.flag("EnablePrefetcher").then(|| prefetcher(values)),
        ..CacheConfig::new(Bytes(sets * ways * block), ways as u32, hit_cycles(module))
    }
}

fn prefetcher(values: &Values) -> PrefetchConfig {
    let is_delta = values.text("PrefetcherType") == "GHB_PC_DC";
    let ghb = GhbConfig {
        history: values.count("PrefetcherGHBSize"),
        entries: values.count("PrefetcherITSize"),
        correlation: if is_delta { Correlation::Delta } else { Correlation::ConstantStride },
        depth: values.count("PrefetcherLookupDepth"),
        degree: 1,
    };
    PrefetchConfig { ghb: Some(ghb), ..PrefetchConfig::default() }
}

fn memory(module: &Module) -> MemoryConfig {
    let nanos = |key| f64::from(module.values.count(key)) * 1e3 / f64::from(module.frequency_mhz);
    MemoryConfig {
        controller_ns: nanos("DirectoryLatency"),
        range: module.range,
        stripe: module.stripe,
        ..MemoryConfig::fixed(nanos("Latency"))
    }
}

/// Puts an error about a setting of the memory system at the section that it came from.
pub(crate) fn locate(hierarchy: &Hierarchy, error: &ConfigError) -> Error {
    let path: Vec<&str> = error.key.trim_start_matches("mem.").splitn(3, '.').collect();
    let &[table, label, setting] = &path[..] else {
        return Error::at("the memory file's address ranges", &error.cause);
    };
    let key = match setting.split('.').next().unwrap_or_default() {
        "below" => "LowModules",
        "range" | "stripe" | "interleave" => "AddressRange",
        "block_size" => "BlockSize",
        "network" => "HighNetwork",
        "fixed_latency_ns" | "controller_ns" => "Latency, in nanoseconds",
        other => other,
    };
    let modules = hierarchy.modules.iter().map(|module| (false, &module.label, &module.name, &module.place));
    let networks =
        hierarchy.networks.iter().map(|network| (true, &network.label, &network.name, &network.place));
    match modules.chain(networks).find(|part| (part.0, part.1.as_str()) == (table == "networks", label)) {
        Some((_, _, name, place)) => Error::at(place, format!("{name}: {key}: {}", error.cause)),
        None => Error::new(error),
    }
}
