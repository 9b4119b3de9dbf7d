//! The memory file: caches and memories, the networks between them, and where each processor enters.

use std::ops::Range;

use ergscope_engine::Bytes;
use ergscope_memory::{AddressRange, Stripe};

use super::network::{self, Network, network_keys};
use super::{Labels, frequency};
use crate::error::{Error, Place, Warnings, unknown};
use crate::ini::{self, Ini, Key, Schema, Section, Values, integer};

/// Addresses have 32 bits.
pub(crate) const ADDRESSES: u64 = 1 << 32;
const MAX_MODULES: usize = 1000;
const MAX_LATENCY: u64 = 9000;
const KINDS: [&str; 6] = ["General", "CacheGeometry", "Module", "Network", "Entry", "Commands"];

/// The modules and networks of one or more memory files, and of the network file.
#[derive(Debug, Default)]
pub(crate) struct Hierarchy {
    pub(crate) modules: Vec<Module>,
    /// Those of the network file come first.
    pub(crate) networks: Vec<Network>,
    pub(crate) custom_networks: usize,
    pub(crate) entries: Vec<Entry>,
    pub(crate) commands: Vec<ini::Entry>,
    pub(crate) labels: Labels,
}

#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) place: Place,
    pub(crate) frequency_mhz: u32,
    pub(crate) is_cache: bool,
    /// The section of a cache's geometry, or a memory's own.
    pub(crate) values: Values,
    pub(crate) range: Option<AddressRange>,
    pub(crate) stripe: Option<Stripe>,
    pub(crate) lowers: Vec<usize>,
    pub(crate) high: Option<Attachment>,
    pub(crate) low: Option<Attachment>,
    pub(crate) records_mshrs: bool,
}

/// An end node of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attachment {
    pub(crate) network: usize,
    pub(crate) node: usize,
}

/// Where a hardware thread or a compute unit enters.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    /// As `Arch` names it, or `GPU` for whichever there is.
    pub(crate) architecture: String,
    /// A core or a compute unit.
    pub(crate) unit: u32,
    pub(crate) thread: u32,
    pub(crate) data: usize,
    /// The module of a thread's instructions, or of a compute unit's constants.
    pub(crate) second: usize,
    pub(crate) place: Place,
}

/// One file's share of a [`Hierarchy`]. Its names mean nothing outside it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(crate) modules: Range<usize>,
    pub(crate) networks: Range<usize>,
}

fn general_keys() -> Vec<Key> {
    vec![frequency(1000), Key::fixed("PageSize", 4096), Key::flag("PeerTransfers", true).default_only()]
}

fn block_keys() -> Vec<Key> {
    vec![
        Key::power_of_two("BlockSize", 0, 4..=4096).required(),
        Key::number("Latency", 0, 0..=MAX_LATENCY).required(),
        Key::number("DirectoryLatency", 1, 0..=1000),
    ]
}

fn geometry_keys() -> Vec<Key> {
    let shape = vec![
        Key::power_of_two("Sets", 0, 1..=1 << 24).required(),
        Key::power_of_two("Assoc", 0, 1..=1024).required(),
    ];
    let rest = vec![
        Key::choice("Policy", &["LRU", "FIFO", "Random"]),
        Key::choice("WritePolicy", &["WriteBack", "WriteThrough"]).default_only(),
        Key::capacity("MSHR", 16, 1..=4096),
        Key::capacity("Ports", 2, 1..=64),
        Key::flag("EnablePrefetcher", false),
        Key::choice("PrefetcherType", &["GHB_PC_CS", "GHB_PC_DC"]),
        Key::capacity("PrefetcherGHBSize", 256, 1..=4096),
        Key::capacity("PrefetcherITSize", 64, 1..=4096),
        Key::capacity("PrefetcherLookupDepth", 2, 1..=16),
    ];
    [shape, block_keys(), rest].concat()
}

fn module_keys(is_cache: bool) -> Vec<Key> {
    let kind = vec![Key::choice("Type", &["Cache", "MainMemory"]).required()];
    let own = match is_cache {
        true => vec![
            Key::text("Geometry").required(),
            Key::text("LowNetwork").required(),
            Key::text("LowNetworkNode"),
            Key::text("LowModules").required(),
            Key::flag("RecordMSHR", false),
        ],
        false => {
            let directory = vec![
                Key::unused("Ports", 2),
                Key::unused("DirectorySize", 1024),
                Key::unused("DirectoryAssoc", 8),
            ];
            [block_keys(), directory].concat()
        }
    };
    [kind, own, ["HighNetwork", "HighNetworkNode", "AddressRange"].map(Key::text).into()].concat()
}

fn entry_keys() -> Vec<Key> {
    let number = |name| Key::number(name, 0, 0..=u32::MAX.into()).optional();
    let keys = [
        Key::choice("Arch", &["x86", "SouthernIslands", "Evergreen", "Fermi"]).optional(),
        Key::choice("Type", &["CPU", "GPU"]).optional(),
        number("Core"),
        number("Thread"),
        number("ComputeUnit").alias("SM"),
    ];
    keys.into_iter()
        .chain(["Module", "DataModule", "InstModule", "ConstantDataModule"].map(Key::text))
        .collect()
}

pub(crate) fn schema() -> Schema {
    Schema(vec![
        ("General", general_keys()),
        ("CacheGeometry NAME", geometry_keys()),
        ("Module CACHE", module_keys(true)),
        ("Module MEMORY", module_keys(false)),
        ("Network NAME", network_keys()),
        ("Entry NAME", entry_keys()),
        ("Commands", vec![Key::text("Command[0]")]),
    ])
}

/// The kind of a section, and its own name.
fn split_name(section: &Section) -> Result<(&'static str, &str), Error> {
    let (word, name) = section.name.split_once(' ').unwrap_or((&section.name, ""));
    let kind = KINDS.into_iter().find(|kind| kind.eq_ignore_ascii_case(word));
    let kind = kind.ok_or_else(|| Error::at(&section.place, unknown("section", word, KINDS)))?;
    match (matches!(kind, "General" | "Commands"), name.is_empty()) {
        (true, false) => Err(Error::at(&section.place, format!("[{kind}] takes no name"))),
        (false, true) => Err(Error::at(&section.place, format!("write [{kind} NAME]"))),
        _ => Ok((kind, name)),
    }
}

/// `BOUNDS LOW HIGH`, or `ADDR DIV SIZE MOD COUNT EQ INDEX`.
fn address_range(text: &str) -> Result<(Option<AddressRange>, Option<Stripe>), String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let are = |words: &[&str], expected: &str| words.join(" ").eq_ignore_ascii_case(expected);
    let small = |word| integer(word).map(|number| u32::try_from(number).unwrap_or(u32::MAX));
    match words[..] {
        [] => Ok((None, None)),
        [bounds, low, high] if are(&[bounds], "BOUNDS") => {
            let (start, end) = (Bytes(integer(low)?), integer(high)?.saturating_add(1));
            let range = AddressRange { start, end: (end < ADDRESSES).then_some(Bytes(end)) };
            Ok(((range != AddressRange::default()).then_some(range), None))
        }
        [addr, div, size, modulo, count, eq, index] if are(&[addr, div, modulo, eq], "ADDR DIV MOD EQ") => {
            Ok((
                None,
                Some(Stripe { size: Bytes(integer(size)?), count: small(count)?, index: small(index)? }),
            ))
        }
        _ => Err("write BOUNDS LOW HIGH, or ADDR DIV SIZE MOD COUNT EQ INDEX".into()),
    }
}

impl Module {
    pub(crate) fn block_size(&self) -> u64 {
        self.values.number("BlockSize")
    }

    /// Its sets and ways. A memory's are those of its directory.
    pub(crate) fn shape(&self) -> (u64, u64) {
        if self.is_cache {
            return (self.values.number("Sets"), self.values.number("Assoc"));
        }
        let ways = self.values.number("DirectoryAssoc").max(1);
        ((self.values.number("DirectorySize") / ways).max(1), ways)
    }
}

impl Hierarchy {
    /// Adds a file's contents.
    pub(crate) fn read(&mut self, ini: &Ini, warnings: &mut Warnings) -> Result<Scope, Error> {
        let frequency_mhz = ini.read("General", &general_keys(), warnings)?.count("Frequency");
        let sections = ini.sections.iter().map(|section| Ok((split_name(section)?, section)));
        let sections = sections.collect::<Result<Vec<_>, Error>>()?;
        let of_kind =
            |kind| sections.iter().filter(move |each| each.0.0 == kind).map(|each| (each.0.1, each.1));
        if let Some((_, section)) = of_kind("Module").nth(MAX_MODULES) {
            return Err(Error::at(&section.place, format!("there may be {MAX_MODULES} modules")));
        }
        let mut geometries = Vec::new();
        for (name, section) in of_kind("CacheGeometry") {
            geometries.push((name, section.read(&geometry_keys(), warnings)?));
        }
        let (first_network, first_module) = (self.networks.len(), self.modules.len());
        for (name, section) in of_kind("Network") {
            let values = section.read(&network_keys(), warnings)?;
            let mut network = Network::new(name, &values, frequency_mhz, &mut self.labels);
            network.add_hub(&mut self.labels);
            self.networks.push(network);
        }
        let modules = of_kind("Module")
            .map(|(name, section)| self.add_module(name, section, &geometries, frequency_mhz, warnings));
        let wirings = modules.collect::<Result<Vec<_>, _>>()?;
        let scope =
            Scope { modules: first_module..self.modules.len(), networks: first_network..self.networks.len() };
        for (module, values) in scope.modules.clone().zip(&wirings) {
            self.wire(module, values, &scope, warnings)?;
        }
        scope
            .modules
            .clone()
            .zip(&wirings)
            .try_for_each(|(module, values)| self.check_lowers(module, values))?;
        for (_, section) in of_kind("Entry") {
            self.entries.push(self.entry(&section.read(&entry_keys(), warnings)?, &scope)?);
        }
        for (_, section) in of_kind("Commands") {
            self.commands = section.numbered("Command", warnings)?;
        }
        Ok(scope)
    }

    /// Returns the values of the module's own section.
    fn add_module(
        &mut self,
        name: &str,
        section: &Section,
        geometries: &[(&str, Values)],
        frequency_mhz: u32,
        warnings: &mut Warnings,
    ) -> Result<Values, Error> {
        let has = |key: &str, value: &str| {
            let mut entries = section.entries.iter().filter(|entry| entry.key.eq_ignore_ascii_case(key));
            entries.any(|entry| entry.value().to_lowercase().starts_with(value))
        };
        // A module whose Type is misspelt is told of that, not of its other keys.
        let is_cache = has("Type", "cache") || (!has("Type", "main") && !has("BlockSize", ""));
        let own = section.read(&module_keys(is_cache), warnings)?;
        let values = if is_cache {
            let wanted = own.text("Geometry");
            let found = geometries.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            let refuse =
                || own.error("Geometry", unknown("geometry", wanted, geometries.iter().map(|each| each.0)));
            found.ok_or_else(refuse)?.1.clone()
        } else {
            own.clone()
        };
        let (range, stripe) =
            address_range(own.text("AddressRange")).map_err(|cause| own.error("AddressRange", cause))?;
        self.modules.push(Module {
            name: name.into(),
            label: self.labels.give(name),
            place: section.place.clone(),
            frequency_mhz,
            is_cache,
            values,
            range,
            stripe,
            lowers: Vec::new(),
            high: None,
            low: None,
            records_mshrs: is_cache && own.flag("RecordMSHR"),
        });
        Ok(own)
    }

    pub(crate) fn module(&self, name: &str, scope: &Scope) -> Result<usize, String> {
        let found =
            scope.modules.clone().find(|&module| self.modules[module].name.eq_ignore_ascii_case(name));
        let names = self.modules[scope.modules.clone()].iter().map(|module| module.name.as_str());
        found.ok_or_else(|| unknown("module", name, names))
    }

    /// The modules directly above one.
    pub(crate) fn uppers(&self, module: usize) -> impl Iterator<Item = usize> {
        (0..self.modules.len()).filter(move |&upper| self.modules[upper].lowers.contains(&module))
    }

    fn wire(
        &mut self,
        module: usize,
        values: &Values,
        scope: &Scope,
        warnings: &mut Warnings,
    ) -> Result<(), Error> {
        self.modules[module].high = self.attach(module, values, "HighNetwork", scope)?;
        if !self.modules[module].is_cache {
            return Ok(());
        }
        let low = self.attach(module, values, "LowNetwork", scope)?;
        if low
            .zip(self.modules[module].high)
            .is_some_and(|(low, high)| low.network == high.network && low != high)
        {
            let cause = "a module is one endpoint of a network, so its two nodes there become one with all their links";
            warnings.at(&values.place_of("LowNetworkNode"), cause);
        }
        let names = values.text("LowModules").split([' ', '\t', ',']).filter(|name| !name.is_empty());
        let lowers = names.map(|name| self.module(name, scope)).collect::<Result<_, _>>();
        self.modules[module].lowers = lowers.map_err(|cause| values.error("LowModules", cause))?;
        self.modules[module].low = low;
        Ok(())
    }

    /// Puts a module on the network that `key` names.
    fn attach(
        &mut self,
        module: usize,
        values: &Values,
        key: &str,
        scope: &Scope,
    ) -> Result<Option<Attachment>, Error> {
        let Some(name) = values.optional_text(key) else { return Ok(None) };
        let node_key = format!("{key}Node");
        let Module { name: module_name, label, .. } = &self.modules[module];
        let internal = network::find(&self.networks[scope.networks.clone()], name);
        let custom = network::find(&self.networks[..self.custom_networks], name);
        match (internal, custom, values.optional_text(&node_key)) {
            (Ok(network), _, None) => {
                let network = scope.networks.start + network;
                Ok(Some(Attachment {
                    network,
                    node: self.networks[network].attach_to_hub(module_name, label),
                }))
            }
            (_, Ok(network), Some(node)) => {
                let node =
                    self.networks[network].end_node(node).map_err(|cause| values.error(&node_key, cause))?;
                let attachment = Some(Attachment { network, node });
                let is_rival =
                    |other: &&Module| other.label != *label && [other.high, other.low].contains(&attachment);
                if let Some(rival) = self.modules.iter().find(is_rival) {
                    return Err(values.error(&node_key, format!("{} is attached there already", rival.name)));
                }
                self.networks[network].nodes[node].label = label.clone();
                Ok(attachment)
            }
            (Ok(_), Err(_), Some(_)) => {
                Err(values.error(&node_key, "only a network of the network file has nodes to choose"))
            }
            (Err(_), Ok(_), None) => {
                Err(values.error(key, format!("a network of the network file needs {node_key} too")))
            }
            (Err(_), Err(_), _) => {
                let cause =
                    unknown("network", name, self.networks.iter().map(|network| network.name.as_str()));
                let hint = if self.custom_networks == 0 { "; is --net-config missing?" } else { "" };
                Err(values.error(key, cause + hint))
            }
        }
    }

    fn check_lowers(&self, module: usize, values: &Values) -> Result<(), Error> {
        let module = &self.modules[module];
        let network = |attachment: Option<Attachment>| attachment.map(|attachment| attachment.network);
        let mut lowers = module.lowers.iter().map(|&lower| &self.modules[lower]);
        match lowers.find(|lower| network(lower.high) != network(module.low)) {
            Some(lower) => {
                let cause = format!("the HighNetwork of {} is not {}", lower.name, values.text("LowNetwork"));
                Err(values.error("LowModules", cause))
            }
            None => Ok(()),
        }
    }

    fn entry(&self, values: &Values, scope: &Scope) -> Result<Entry, Error> {
        let needs = |what: &str| Error::at(&values.place, format!("this entry needs {what}"));
        let architecture = match (values.optional_text("Arch"), values.optional_text("Type")) {
            (Some(architecture), _) => architecture,
            (None, Some("CPU")) => "x86",
            (None, kind) => kind.ok_or_else(|| needs("Arch"))?,
        };
        let number = |key| values.optional_number(key).map(|number| number as u32).ok_or_else(|| needs(key));
        let (unit, thread, second) = match architecture {
            "x86" => (number("Core")?, number("Thread")?, "InstModule"),
            _ => (number("ComputeUnit")?, 0, "ConstantDataModule"),
        };
        let module = |key: &str| {
            let key = if values.optional_text(key).is_some() { key } else { "Module" };
            let name = values
                .optional_text(key)
                .ok_or_else(|| needs(&format!("Module, or DataModule and {second}")))?;
            self.module(name, scope).map_err(|cause| values.error(key, cause))
        };
        let (data, second) = (module("DataModule")?, module(second)?);
        Ok(Entry {
            architecture: architecture.into(),
            unit,
            thread,
            data,
            second,
            place: values.place.clone(),
        })
    }

    /// Adds a cache of one block above a module that cannot be a first level itself.
    pub(crate) fn add_front(&mut self, module: usize) -> Result<usize, Error> {
        let lower = self.modules[module].clone();
        let text = format!("[front]\nSets=1\nAssoc=1\nBlockSize={}\nLatency=0", lower.block_size());
        let values = Ini::parse(&lower.place.file, &text)?.read(
            "front",
            &geometry_keys(),
            &mut Warnings::default(),
        )?;
        let name = format!("{}-front", lower.name);
        let label = self.labels.give(&name);
        let low = match lower.high {
            Some(Attachment { network, .. }) if network < self.custom_networks => {
                return Err(Error::at(
                    &lower.place,
                    "an entry names this module, which has a custom network above it",
                ));
            }
            high => high.map(|high| Attachment {
                node: self.networks[high.network].attach_to_hub(&name, &label),
                ..high
            }),
        };
        let front = Module { name, label, is_cache: true, values, lowers: vec![module], low, ..lower };
        self.modules.push(Module { range: None, stripe: None, high: None, records_mshrs: false, ..front });
        Ok(self.modules.len() - 1)
    }
}
