//! Makes the instances that each core needs, and joins them.

use std::collections::BTreeMap;
use std::ops::Range;

use ergscope_engine::{Bytes, Clock, ConfigError, Time};

use super::selector::Flaw;
use super::tables::{Table, Tables};
use super::{Edge, Graph, Node, NodeId, Selector, Spec};
use crate::config::{CacheConfig, Config, Inclusion};
use crate::port::{Client, Side};

const MAX_DEPTH: usize = 16;
const MAX_NODES: usize = 1 << 14;
const MAX_EDGES: usize = 1 << 18;
const MAX_CONTROLLERS: usize = 256;
/// A line costs the host 16 bytes once it is used.
const MAX_LINES: u64 = 1 << 27;

/// One cache or memory, with all its banks.
struct Instance {
    table: usize,
    banks: Range<NodeId>,
    lowers: Vec<usize>,
    first_core: usize,
    cores: usize,
}

struct Builder<'a, 't> {
    tables: &'t Tables<'a>,
    physical_memory: u64,
    graph: Graph<'a>,
    instances: Vec<Instance>,
    /// For each table, its latest instance and the last core that joined it.
    latest: Vec<Option<(usize, usize)>>,
    /// For a table over some tables, the lower banks that each of its banks uses.
    wirings: BTreeMap<(usize, Vec<usize>), Vec<Vec<usize>>>,
    lines: u64,
    edges: usize,
    controllers: usize,
}

/// The graph without its networks and times, and the table of each node.
pub(super) fn expand<'a, 't>(
    config: &'a Config,
    tables: &'t Tables<'a>,
    clients: &[Client],
) -> Result<(Graph<'a>, Vec<&'t Table<'a>>), ConfigError> {
    let mut builder = Builder {
        tables,
        physical_memory: config.paging.physical_memory.0,
        graph: Graph {
            nodes: vec![],
            specs: vec![],
            first_levels: vec![],
            networks: vec![],
            warnings: vec![],
        },
        instances: Vec::new(),
        latest: vec![None; tables.0.len()],
        wirings: BTreeMap::new(),
        lines: 0,
        edges: 0,
        controllers: 0,
    };
    for (core, client) in clients.iter().enumerate() {
        for side in [Side::Instruction, Side::Data] {
            let table = tables.first_level(&config.entries, core, &client.kind, side)?;
            let instance = builder.instance_for(table, core, client, &mut Vec::new())?;
            builder.graph.first_levels.push(builder.instances[instance].banks.start);
        }
    }
    builder.name_units();
    builder.warn_of_unused(config, clients)?;
    let node_tables =
        builder.instances.iter().flat_map(|each| each.banks.clone().map(|_| &tables.0[each.table]));
    Ok((builder.graph, node_tables.collect()))
}

impl Builder<'_, '_> {
    /// The instance of a table that a core uses. Cores must come in order; `above` is the way here.
    fn instance_for(
        &mut self,
        index: usize,
        core: usize,
        client: &Client,
        above: &mut Vec<usize>,
    ) -> Result<usize, ConfigError> {
        let latest = self.latest[index];
        if let Some((instance, _)) = latest.filter(|&(_, last_core)| last_core == core) {
            return Ok(instance);
        }
        let table = &self.tables.0[index];
        above.push(index);
        let mut lowers = Vec::new();
        for lower in self.tables.below(table, &client.kind)? {
            self.check_descent(above, lower)?;
            lowers.push(self.instance_for(lower, core, client, above)?);
        }
        above.pop();
        let instance = match latest.filter(|&(open, _)| self.instances[open].cores < table.shared_by()) {
            Some((open, _)) if self.instances[open].lowers == lowers => open,
            open => {
                let narrower = |&lower: &usize| {
                    self.tables.0[self.instances[lower].table].shared_by() < table.shared_by()
                };
                if open.is_some() && lowers.iter().any(narrower) {
                    let cause = "a cache is shared only by cores that share the caches below it too";
                    self.graph.warnings.push(format!("mem.{}", table.error("shared_by", cause)));
                }
                self.add_instance(index, lowers, core, client)?
            }
        };
        self.instances[instance].cores += 1;
        self.latest[index] = Some((instance, core));
        Ok(instance)
    }

    fn check_descent(&self, above: &[usize], lower: usize) -> Result<(), ConfigError> {
        let tables = &self.tables.0;
        let upper = &tables[above[above.len() - 1]];
        if let Some(start) = above.iter().position(|&table| table == lower) {
            let names: Vec<&str> =
                above[start..].iter().chain([&lower]).map(|&table| tables[table].name).collect();
            return Err(upper.error(
                "below",
                format!("this makes a cycle, which reaches no memory: {}", names.join(" -> ")),
            ));
        }
        if above.len() > MAX_DEPTH {
            return Err(upper.error("below", format!("there may be {MAX_DEPTH} levels of caches")));
        }
        let cache = upper.cache().expect("only caches have tables below them");
        check_pair(upper, cache, &tables[lower])
    }

    fn add_instance(
        &mut self,
        index: usize,
        lowers: Vec<usize>,
        core: usize,
        client: &Client,
    ) -> Result<usize, ConfigError> {
        let table = &self.tables.0[index];
        let first = self.graph.nodes.len();
        let banks = first..first + table.selectors().count();
        for selector in table.selectors() {
            self.graph.specs.push(table.spec);
            self.graph.nodes.push(Node {
                name: table.name.into(),
                unit: String::new(),
                selector,
                clock: table
                    .cache()
                    .and_then(|cache| cache.frequency_mhz)
                    .map_or(client.clock, Clock::from_mhz),
                banks: banks.clone(),
                cores: 0,
                is_devices: client.is_device(),
                uppers: Vec::new(),
                lowers: Vec::new(),
                lower_stripes: None,
                lookup: Time::ZERO,
            });
        }
        match table.spec {
            Spec::Cache(cache) => {
                self.lines += cache.size.0 / cache.block_size.0;
                self.join(index, banks.clone(), &lowers)?;
            }
            Spec::Memory(_) => self.controllers += banks.len(),
        }
        self.check_totals(table)?;
        self.instances.push(Instance { table: index, banks, lowers, first_core: core, cores: 0 });
        Ok(self.instances.len() - 1)
    }

    fn check_totals(&self, table: &Table) -> Result<(), ConfigError> {
        for (setting, what, count, most) in [
            ("size", "cache lines", self.lines as usize, MAX_LINES as usize),
            ("banks", "banks", self.graph.nodes.len(), MAX_NODES),
            ("banks", "memory controllers", self.controllers, MAX_CONTROLLERS),
            ("below", "connections between banks", self.edges, MAX_EDGES),
        ] {
            if count > most {
                return Err(table.error(setting, format!("the machine may have {most} {what} in all")));
            }
        }
        Ok(())
    }

    /// Adds an edge from each bank to each lower bank that gets some of its addresses.
    fn join(&mut self, index: usize, banks: Range<NodeId>, lowers: &[usize]) -> Result<(), ConfigError> {
        let targets: Vec<NodeId> =
            lowers.iter().flat_map(|&lower| self.instances[lower].banks.clone()).collect();
        let key = (index, lowers.iter().map(|&lower| self.instances[lower].table).collect::<Vec<_>>());
        if !self.wirings.contains_key(&key) {
            let wiring = self.wiring(&self.tables.0[index], &key.1)?;
            self.wirings.insert(key.clone(), wiring);
        }
        let nodes = &mut self.graph.nodes;
        for (bank, used) in banks.zip(&self.wirings[&key]) {
            for to in used.iter().map(|&target| targets[target]) {
                let slot = nodes[to].uppers.len();
                nodes[to].uppers.push(bank);
                nodes[bank].lowers.push(Edge { to, slot, lookup: Time::ZERO, crossing: None });
            }
            if lowers.len() == 1 && used.len() == targets.len() {
                nodes[bank].lower_stripes = Some(nodes[targets[0]].selector);
            }
            self.edges += used.len();
        }
        Ok(())
    }

    fn wiring(&self, table: &Table, lowers: &[usize]) -> Result<Vec<Vec<usize>>, ConfigError> {
        let (owners, selectors): (Vec<&Table>, Vec<Selector>) = lowers
            .iter()
            .map(|&lower| &self.tables.0[lower])
            .flat_map(|lower| lower.selectors().map(move |selector| (lower, selector)))
            .unzip();
        let explain = |flaw| match flaw {
            Flaw::Gap { address } => {
                table.error("below", format!("nothing below {} serves address {address:#x}", table.name))
            }
            Flaw::Overlap { address, first, second } => {
                let (first, second) = (owners[first], owners[second]);
                let cause = format!(
                    "{} and {} overlap below {}: both serve address {address:#x}",
                    first.name, second.name, table.name
                );
                second.error(second.placement_setting(), cause)
            }
            Flaw::TooIntricate => table
                .error("below", "the interleavings here take too long to repeat: bring their sizes closer"),
        };
        let beyond = || table.error("range", "this lies beyond mem.paging.physical_memory");
        table
            .selectors()
            .map(|bank| bank.distribute(&selectors, self.physical_memory).map_err(explain))
            .map(|used| used.and_then(|used| if used.is_empty() { Err(beyond()) } else { Ok(used) }))
            .collect()
    }

    fn name_units(&mut self) {
        let name_of = |instance: &Instance| self.tables.0[instance.table].name;
        let mut counts = BTreeMap::new();
        self.instances.iter().for_each(|instance| *counts.entry(name_of(instance)).or_insert(0) += 1);
        let mut groups = BTreeMap::new();
        for instance in &self.instances {
            let unit = match self.tables.0[instance.table].shared_by() {
                1 => Some(format!("core{}", instance.first_core)),
                usize::MAX if counts[name_of(instance)] == 1 => None,
                _ => Some(format!(
                    "group{}",
                    groups.entry(name_of(instance)).and_modify(|n| *n += 1).or_insert(0)
                )),
            };
            for (bank, node) in self.graph.nodes[instance.banks.clone()].iter_mut().enumerate() {
                let bank = (instance.banks.len() > 1).then(|| format!("bank{bank}"));
                node.unit = unit.iter().chain(&bank).map(String::as_str).collect::<Vec<_>>().join(".");
                node.cores = instance.cores;
            }
        }
    }

    fn warn_of_unused(&mut self, config: &Config, clients: &[Client]) -> Result<(), ConfigError> {
        let mut warn = |key: &str, cause: &str| self.graph.warnings.push(format!("mem.{key}: {cause}"));
        for kind in config.kinds.keys().filter(|&kind| clients.iter().all(|client| &client.kind != kind)) {
            warn(&format!("kinds.{kind}"), "no core is of this kind");
        }
        for (table, latest) in self.tables.0.iter().zip(&self.latest) {
            if latest.is_none() && !table.key.starts_with("kinds.") {
                self.tables.below(table, "")?;
                warn(&table.key, "no core reaches this, so it has no effect");
            }
            let Some(cache) = table.cache() else { continue };
            let used = Bytes(cache.size.0 - cache.size.0 % cache.least_size());
            if used != cache.size {
                warn(
                    &format!("{}.size", table.key),
                    &format!("only {used} make whole sets, and the rest is not used"),
                );
            }
            if table.serves().is_some() && cache.inclusion != Inclusion::default() {
                warn(
                    &format!("{}.inclusion", table.key),
                    "a first level has no caches above it, so this has no effect",
                );
            }
        }
        Ok(())
    }
}

/// Refuses a cache and a table below it that cannot work together.
fn check_pair(upper: &Table, cache: &CacheConfig, lower: &Table) -> Result<(), ConfigError> {
    let (name, block) = (upper.name, cache.block_size);
    if lower.serves().is_some() {
        return Err(
            upper.error("below", format!("{} is a first level, which has no caches above it", lower.name))
        );
    }
    if let Some(below) = lower.cache() {
        if below.block_size < block {
            return Err(lower.error("block_size", format!("must be at least the {block} of {name} above it")));
        }
        if below.inclusion == Inclusion::Victim && below.block_size != block {
            let cause = format!("a victim cache must have the {block} blocks of {name} above it");
            return Err(lower.error("block_size", cause));
        }
    }
    match lower.setting_that_cuts(block.0) {
        Some(setting) => Err(lower.error(setting, format!("this cuts the {block} blocks of {name} in two"))),
        None => Ok(()),
    }
}
