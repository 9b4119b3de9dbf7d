//! Random machines, with caches so small that everything conflicts.

use ergscope_engine::{Bytes, Clock, Random};
use ergscope_noc::{Model, Topology};

use super::ledger::GRAIN;
use crate::*;

pub(super) fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

fn cache(random: &mut Random, level: u32, block: u64, banks: u32) -> CacheConfig {
    let (ways, sets) = (pick(random, &[1, 2, 3, 4]), pick(random, &[1, 2, 3, 4]) << level.min(2));
    let sectors = pick(random, &[1, 1, 1, 2, 4]);
    let line = block * u64::from(sectors);
    let size = Bytes(line * u64::from(ways * sets * banks));
    let policies = [Replacement::Lru, Replacement::Fifo, Replacement::Random, Replacement::Srrip];
    let prefetch = PrefetchConfig {
        next_line: random.chance(0.2).then(NextLineConfig::default),
        stride: random.chance(0.2).then(StrideConfig::default),
        stream: random.chance(0.2).then(StreamConfig::default),
        ghb: random.chance(0.2).then(GhbConfig::default),
    };
    CacheConfig {
        block_size: Bytes(block),
        banks,
        mshrs: pick(random, &[1, 2, 8]),
        ports: pick(random, &[1, 2]),
        fill_bytes: pick(random, &[8, 64]),
        sectors,
        interleave: (sectors > 1 && banks > 1).then_some(Bytes(line)),
        replacement: if sectors > 1 { Replacement::Lru } else { pick(random, &policies) },
        prefetch: Some(prefetch),
        ..CacheConfig::new(size, ways, 2 + 15 * level)
    }
}

/// Adds a network, or none, and returns its name.
fn network(random: &mut Random, config: &mut Config) -> Option<String> {
    if random.chance(0.5) {
        return None;
    }
    let name = format!("net{}", random.below(2));
    let topologies = [Topology::Crossbar, Topology::Bus, Topology::Ring, Topology::Mesh, Topology::Torus];
    let model = if random.chance(0.2) { Model::Flit } else { Model::Reservation };
    let network = ergscope_noc::Config { topology: pick(random, &topologies), model, ..Default::default() };
    config.networks.insert(name.clone(), network);
    Some(name)
}

fn lower_cache(random: &mut Random, config: &mut Config, level: u32, blocks_above: &[u64]) -> CacheConfig {
    let widest = *blocks_above.iter().max().unwrap();
    let block = widest << pick(random, &[0, 0, 1]);
    let banks = pick(random, &[1, 1, 2, 3]);
    let may_be_victim = blocks_above.iter().all(|&above| above == block);
    let inclusions = [Inclusion::Inclusive, Inclusion::NonInclusive, Inclusion::Victim, Inclusion::Victim];
    CacheConfig {
        inclusion: pick(random, &inclusions[..if may_be_victim { 4 } else { 2 }]),
        shared_by: Some(pick(random, &[1, 2, 0]) * level),
        network: network(random, config),
        ..cache(random, level, block, banks)
    }
}

pub(super) fn machine(random: &mut Random) -> (Config, Vec<Client>) {
    let mut config = Config::default();
    let uniform = random.chance(0.5);
    let mut blocks = [(); 3].map(|()| GRAIN << if uniform { 1 } else { random.below(3) }).to_vec();
    config.l1i = Some(cache(random, 0, blocks[0], 1));
    config.l1d =
        Some(CacheConfig { shared_by: Some(pick(random, &[1, 1, 2])), ..cache(random, 0, blocks[1], 1) });
    let mut other = KindConfig { l1d: Some(cache(random, 0, blocks[2], 1)), ..KindConfig::default() };
    if random.chance(0.8) {
        let [base, own] = [(); 2].map(|()| lower_cache(random, &mut config, 1, &blocks));
        blocks = vec![base.block_size.0, own.block_size.0];
        (config.l2, other.l2) = (Some(base), random.chance(0.5).then_some(own));
    }
    config.kinds.insert("other".into(), other);
    if random.chance(0.7) {
        let mut l3 = lower_cache(random, &mut config, 2, &blocks);
        if random.chance(0.4) {
            split_level_below(random, &mut config, &mut l3);
        }
        config.l3 = Some(l3);
    }
    let mut main = if random.chance(0.3) { MemoryConfig::default() } else { MemoryConfig::fixed(20.0) };
    if random.chance(0.5) {
        (main.dram.read_queue, main.dram.write_buffer, main.dram.bank_queue) = (1, 1, 1);
    }
    let (banks, network) = (pick(random, &[1, 2, 3]), network(random, &mut config));
    config.main = Some(MemoryConfig { banks, network, interleave: Some(Bytes(512)), ..main });
    if random.chance(0.4) {
        let tlb = |entries| Some(TlbConfig { entries, ways: None, latency: 1 });
        (config.itlb, config.dtlb, config.l2tlb) = (tlb(1), tlb(1), tlb(2).filter(|_| random.chance(0.5)));
        config.paging.walkers = pick(random, &[1, 2]);
        config.paging.walk_cache_entries = pick(random, &[0, 4]);
    }
    let cores = pick(random, &[1, 2, 3, 4, 4, 6, 8, 70]);
    let client = |core| Client {
        clock: Clock::from_mhz(if core < cores * 2 / 3 { 2000.0 } else { 1300.0 }),
        kind: if core < cores * 2 / 3 { String::new() } else { "other".into() },
    };
    (config, (0..cores).map(client).collect())
}

/// Puts two named caches below `upper`, each for its own range of addresses.
fn split_level_below(random: &mut Random, config: &mut Config, upper: &mut CacheConfig) {
    let middle = Bytes(4096);
    let ranges =
        [AddressRange { start: Bytes(0), end: Some(middle) }, AddressRange { start: middle, end: None }];
    for (name, range) in ["low", "high"].into_iter().zip(ranges) {
        let cache = lower_cache(random, config, 3, &[upper.block_size.0]);
        config
            .caches
            .insert(name.into(), CacheConfig { range: Some(range), below: vec!["main".into()], ..cache });
        upper.below.push(name.into());
    }
}
