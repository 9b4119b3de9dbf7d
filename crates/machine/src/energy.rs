//! The machine as the power model sees it: the sizes of its parts, its caches, and the files that it names.

use std::convert::Infallible;
use std::path::Path;

use ergscope_cpu::config::{Predictor, UopCacheKind};
use ergscope_engine::Bytes;
use ergscope_memory::{CacheConfig, Client, Inclusion, MemoryConfig};
use ergscope_power::{Cache, ChipConfig, Floorplan, Hardware, Model, Sizes};
use serde::Serialize;
use serde_json::Value as Json;

use crate::document::{Node, Value, parse_preset};
use crate::error::Origin;
use crate::{DEFAULT_PRESET, Document, Error, Machine, presets, read_with};

pub(crate) const POWER: &str = "power";
/// The settings that name files.
const FILES: [&str; 6] = [
    "power.cpu.model",
    "gpu.power.model",
    "thermal.floorplan",
    "thermal.start_file",
    "thermal.gpu_floorplan",
    "thermal.gpu_start_file",
];

/// Reads a model that `ergscope power fit` wrote.
pub fn read_model(path: &Path) -> Result<Model, Error> {
    let document = Document::open(path)?;
    let model: Model = document.read()?;
    model.validate().map_err(|error| document.locate(&error))?;
    Ok(model)
}

/// Gives a machine that extends nothing the tables that it leaves out, and makes the paths of its files absolute.
pub(crate) fn complete(tree: &mut Node) -> Result<(), Error> {
    if tree.child(POWER).is_none() || tree.child("thermal").is_none() {
        let mut defaults = parse_preset(DEFAULT_PRESET, presets::POWER)?;
        tree.entries().iter().for_each(|(key, _)| drop(defaults.remove(key)));
        tree.merge(defaults, "")?;
    }
    if tree.child("gpu").is_some_and(|gpu| !gpu.is_none() && gpu.child(POWER).is_none()) {
        tree.merge(parse_preset(DEFAULT_PRESET, presets::GPU_POWER)?, "")?;
    }
    for key in FILES {
        let node = key.split('.').try_fold(&mut *tree, |node, key| node.child_mut(key));
        let Some(Node { value: Value::Text(file), origin }) = node.filter(|node| !node.is_none()) else {
            continue;
        };
        let beside = if let Origin::File { path, .. } = origin { Path::new(&**path).parent() } else { None };
        let path = std::path::absolute(beside.unwrap_or(Path::new("")).join(&*file));
        *file = path.map_err(|error| Error::at_key(origin, key, error))?.to_string_lossy().into();
    }
    Ok(())
}

impl Machine {
    /// The processor, for the power model. This reads the files that the machine names.
    pub fn processor_hardware(&self) -> Result<Hardware, Error> {
        let (clients, mut units) = (self.clients(), Vec::new());
        for (_, kind) in self.core_kinds() {
            let sizes = self.core_sizes(&kind, &clients[units.len()]);
            (0..kind.cores).for_each(|_| units.push((format!("core{}", units.len()), sizes.clone())));
        }
        let caches = self.mem.cache_instances(&clients).into_iter().map(|cache| Cache {
            statistics: format!("mem.{}.{}", cache.name, cache.unit).trim_end_matches('.').into(),
            name: cache.name,
            owner: cache.owner,
            copies: 1,
            size: cache.size,
            ways: cache.ways,
            block: cache.block,
        });
        let flits = self.mem.networks.values().map(|network| network.flit_bytes);
        let mut sizes = fabric_sizes(flits, self.mem.main.iter().chain(self.mem.memories.values()));
        sizes.insert("cores".into(), units.len() as f64);
        let hardware = bare(&self.power.cpu, self.cpu.frequency_mhz, units, sizes, caches.collect());
        with_files(hardware, &self.thermal.floorplan, &self.thermal.start_file)
    }

    /// The GPU likewise, if there is one.
    pub fn gpu_hardware(&self) -> Result<Option<Hardware>, Error> {
        let (Some(gpu), Some(config)) = (&self.gpu, &self.gpu_power) else { return Ok(None) };
        let mut sizes =
            fabric_sizes(gpu.mem.networks.values().map(|network| network.flit_bytes), gpu.mem.main.iter());
        sizes.extend(sizes_of(gpu));
        sizes.insert("boards".into(), f64::from(u8::from(!gpu.is_integrated())));
        sizes.insert("schedulers".into(), f64::from(gpu.units * gpu.unit.schedulers));
        let units = (0..gpu.units).map(|unit| (format!("unit{unit}"), sizes.clone())).collect();
        let mut caches = Vec::new();
        let mem = &gpu.mem;
        let first_levels = [("l1i", &mem.l1i), ("constant", &mem.constant), ("l1d", &mem.l1d)];
        for (name, cache) in first_levels.into_iter().take(if mem.entries.is_empty() { 3 } else { 1 }) {
            let sharers = match cache.shared_by {
                Some(0) => gpu.units,
                sharers => sharers.unwrap_or(1),
            };
            caches.push(gpu_cache(name, cache, gpu.units.div_ceil(sharers)));
        }
        let copies = |cache: &CacheConfig| {
            gpu.units.div_ceil(cache.shared_by.filter(|&sharers| sharers > 0).unwrap_or(gpu.units))
        };
        let bytes = |cache: &CacheConfig| cache.size.0 * u64::from(copies(cache));
        caches.push(gpu_cache("l2", &mem.l2, copies(&mem.l2)));
        if let Some(l3) = &mem.l3 {
            // One that includes the L2s and is just as large stands for their far parts, and has no arrays of its own.
            let is_far_part = l3.inclusion == Inclusion::Inclusive && bytes(l3) == bytes(&mem.l2);
            caches.push(gpu_cache("l3", l3, if is_far_part { 0 } else { copies(l3) }));
        }
        caches.extend(self.entered_caches(gpu));
        let hardware = bare(config, gpu.frequency_mhz, units, sizes, caches);
        with_files(hardware, &self.thermal.gpu_floorplan, &self.thermal.gpu_start_file).map(Some)
    }

    /// The caches of `[mem]` that a GPU's entries lead to, and that no core reaches.
    fn entered_caches(&self, gpu: &ergscope_gpu::Config) -> Vec<Cache> {
        let mut ahead =
            Vec::from_iter(gpu.mem.entries.iter().flat_map(|entry| [&entry.vector, &entry.scalar]));
        let mut seen =
            Vec::from_iter(self.mem.cache_instances(&self.clients()).into_iter().map(|cache| cache.name));
        let mut caches = Vec::new();
        while let Some(name) = ahead.pop() {
            if let Some(cache) = self.mem.caches.get(name).filter(|_| !seen.contains(name)) {
                seen.push(name.clone());
                ahead.extend(&cache.below);
                caches.push(Cache { statistics: format!("mem.{name}"), ..gpu_cache(name, cache, 1) });
            }
        }
        caches
    }

    /// Every number of a core's table, and those that follow from several.
    fn core_sizes(&self, core: &ergscope_cpu::Config, client: &Client) -> Sizes {
        let branch = &core.branch;
        let predictor = match branch.predictor {
            Predictor::Tage => branch.bimodal_entries + branch.tage_tables * branch.tage_entries,
            Predictor::Bimodal => branch.bimodal_entries,
            Predictor::TwoLevel => branch.two_level_entries,
            Predictor::Combined => branch.bimodal_entries + branch.two_level_entries + branch.choice_entries,
            _ => 0,
        };
        let mut sizes = sizes_of(core);
        let btb: f64 =
            ["branch.btb1.entries", "branch.btb2.entries"].iter().filter_map(|name| sizes.get(*name)).sum();
        let [itlb, dtlb, l2tlb, l2itlb] = self.mem.tlb_entries(client);
        let derived = [
            ("predictor_entries", predictor),
            ("btb_entries", btb as u32),
            (
                "uop_cache_entries",
                if core.uop_cache.kind == UopCacheKind::None { 0 } else { core.uop_cache.entries },
            ),
            ("renamed_registers", core.int_registers + core.vector_registers),
            ("itlb_entries", itlb),
            ("dtlb_entries", dtlb),
            ("l2tlb_entries", l2tlb),
            ("l2itlb_entries", l2itlb),
        ];
        sizes.extend(derived.map(|(name, size)| (name.into(), f64::from(size))));
        sizes
    }
}

fn bare(
    config: &ChipConfig,
    mhz: f64,
    units: Vec<(String, Sizes)>,
    sizes: Sizes,
    caches: Vec<Cache>,
) -> Hardware {
    Hardware { config: config.clone(), mhz, units, sizes, caches, model: None, floorplan: None, saved: None }
}

fn with_files(
    hardware: Hardware,
    floorplan: &Option<String>,
    saved: &Option<String>,
) -> Result<Hardware, Error> {
    let as_it_is = |text: &str| Ok::<_, Infallible>(text.to_string());
    Ok(Hardware {
        model: hardware.config.model.as_ref().map(|path| read_model(path.as_ref())).transpose()?,
        floorplan: floorplan
            .as_ref()
            .map(|path| read_with(path.as_ref(), Floorplan::from_flp))
            .transpose()?,
        saved: saved.as_ref().map(|path| read_with(path.as_ref(), as_it_is)).transpose()?,
        ..hardware
    })
}

fn gpu_cache(name: &str, cache: &CacheConfig, copies: u32) -> Cache {
    let (size, block) = (cache.size.0, cache.block_size.0);
    Cache {
        name: name.into(),
        statistics: format!("gpu.mem.{name}"),
        owner: None,
        copies,
        size,
        ways: cache.ways,
        block,
    }
}

fn fabric_sizes<'a>(
    flit_bytes: impl Iterator<Item = u32>,
    memories: impl Iterator<Item = &'a MemoryConfig>,
) -> Sizes {
    Sizes::from([
        ("flit_bytes".into(), f64::from(flit_bytes.max().unwrap_or(0))),
        ("dram_memories".into(), memories.filter(|memory| memory.fixed_latency_ns.is_none()).count() as f64),
    ])
}

/// Every number and size in a table, and the length of every list, by its dotted path.
fn sizes_of(config: &impl Serialize) -> Sizes {
    let mut sizes = Sizes::new();
    let mut ahead = vec![(String::new(), serde_json::to_value(config).expect("a Config is plain data"))];
    while let Some((path, value)) = ahead.pop() {
        let size = match value {
            Json::Object(table) => {
                ahead.extend(table.into_iter().map(|(key, value)| (format!("{path}.{key}"), value)));
                None
            }
            Json::Array(items) => Some(items.len() as f64),
            Json::String(text) => text.parse::<Bytes>().ok().map(|bytes| bytes.0 as f64),
            number => number.as_f64(),
        };
        sizes.extend(size.map(|size| (path[1..].into(), size)));
    }
    sizes
}
