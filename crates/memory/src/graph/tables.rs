//! The machine file's cache and memory tables in one list, with the short form's defaults filled in.

use ergscope_engine::{Bytes, ConfigError};

use super::Selector;
use crate::config::{CacheConfig, Config, Entry, MAIN, MemoryConfig, SHORT_FORM, Serves, Stripe};
use crate::port::Side;

/// The index of `l2` in [`SHORT_FORM`], and of `l3`.
const L2: usize = 2;
const L3: usize = 3;
const MEMORY_INTERLEAVE: Bytes = Bytes(4096);

/// The settings of a node.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spec<'a> {
    Cache(&'a CacheConfig),
    Memory(&'a MemoryConfig),
}

impl<'a> Spec<'a> {
    pub(crate) fn cache(self) -> Option<&'a CacheConfig> {
        match self {
            Spec::Cache(cache) => Some(cache),
            Spec::Memory(_) => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Table<'a> {
    /// Its path in the file, for errors.
    pub(super) key: String,
    pub(super) name: &'a str,
    pub(super) spec: Spec<'a>,
    /// The one kind of core that it is for.
    kind: Option<&'a str>,
    /// Its place in the short form.
    level: Option<usize>,
    /// Whether `mem.entries` names it.
    is_entry: bool,
}

impl<'a> Table<'a> {
    pub(super) fn error(&self, setting: &str, cause: impl Into<String>) -> ConfigError {
        ConfigError::new(setting, cause).within(&self.key)
    }

    pub(super) fn cache(&self) -> Option<&'a CacheConfig> {
        self.spec.cache()
    }

    pub(super) fn network(&self) -> Option<&'a str> {
        match self.spec {
            Spec::Cache(cache) => cache.network.as_deref(),
            Spec::Memory(memory) => memory.network.as_deref(),
        }
    }

    pub(super) fn serves(&self) -> Option<Serves> {
        match self.level {
            Some(0) => Some(Serves::Instructions),
            Some(1) => Some(Serves::Data),
            _ => self.cache()?.serves.or(self.is_entry.then_some(Serves::Both)),
        }
    }

    /// The most cores that share one instance.
    pub(super) fn shared_by(&self) -> usize {
        let private = self.serves().is_some() || self.level == Some(L2);
        match self.cache().map(|cache| cache.shared_by) {
            Some(None) if private => 1,
            Some(Some(cores @ 1..)) => cores as usize,
            _ => usize::MAX,
        }
    }

    /// The setting to blame for the addresses that it serves.
    pub(super) fn placement_setting(&self) -> &'static str {
        match self.spec {
            Spec::Cache(CacheConfig { stripe: Some(_), .. })
            | Spec::Memory(MemoryConfig { stripe: Some(_), .. }) => "stripe",
            _ => "range",
        }
    }

    /// The setting that makes it cut blocks of this size in two, if any does.
    pub(super) fn setting_that_cuts(&self, block: u64) -> Option<&'static str> {
        let setting = self.selectors().find_map(|bank| bank.cuts(block))?;
        Some(if setting == "interleave" && self.placement_setting() == "stripe" {
            "stripe.size"
        } else {
            setting
        })
    }

    /// What each bank serves.
    pub(super) fn selectors(&self) -> impl Iterator<Item = Selector> + use<> {
        let (count, size, range, stripe) = match self.spec {
            Spec::Cache(c) => (c.banks, c.interleave.unwrap_or(c.block_size), c.range, c.stripe),
            Spec::Memory(m) => (m.banks, m.interleave.unwrap_or(MEMORY_INTERLEAVE), m.range, m.stripe),
        };
        (0..count).map(move |index| Selector::new(range, stripe.or(Some(Stripe { size, count, index }))))
    }
}

pub(super) struct Tables<'a>(pub(super) Vec<Table<'a>>);

impl<'a> Tables<'a> {
    pub(super) fn of(config: &'a Config) -> Result<Tables<'a>, ConfigError> {
        let mut tables = Vec::new();
        let kinds = config.kinds.iter().map(|(name, kind)| (Some(name.as_str()), kind.short_form()));
        for (kind, caches) in [(None, config.short_form())].into_iter().chain(kinds) {
            for (level, cache) in caches.into_iter().enumerate() {
                let name = SHORT_FORM[level];
                let key = kind.map_or(name.into(), |kind| format!("kinds.{kind}.{name}"));
                tables.extend(cache.map(|cache| Table {
                    key,
                    name,
                    spec: Spec::Cache(cache),
                    kind,
                    level: Some(level),
                    is_entry: false,
                }));
            }
        }
        let is_entry =
            |name| config.entries.iter().any(|entry| entry.instructions == name || entry.data == name);
        let named =
            |key, name, spec| Table { key, name, spec, kind: None, level: None, is_entry: is_entry(name) };
        tables.extend(config.main.iter().map(|main| named(MAIN.into(), MAIN, Spec::Memory(main))));
        for (name, cache) in &config.caches {
            tables.push(named(format!("caches.{name}"), name, Spec::Cache(cache)));
        }
        for (name, memory) in &config.memories {
            tables.push(named(format!("memories.{name}"), name, Spec::Memory(memory)));
        }
        tables.iter().try_for_each(|table| check_table(table, config))?;
        Ok(Tables(tables))
    }

    /// The table that `name` means to a core of this kind.
    fn find(&self, name: &str, kind: &str) -> Option<usize> {
        let find = |kind| self.0.iter().position(|table| table.name == name && table.kind == kind);
        find(Some(kind)).or_else(|| find(None))
    }

    /// Where a core's accesses enter.
    pub(super) fn first_level(
        &self,
        entries: &[Entry],
        core: usize,
        kind: &str,
        side: Side,
    ) -> Result<usize, ConfigError> {
        if let Some(entry) = entries.iter().find(|entry| entry.core as usize == core) {
            let name = if side == Side::Data { &entry.data } else { &entry.instructions };
            return Ok(self.find(name, kind).expect("the entries were checked"));
        }
        let (name, wanted, what) = match side {
            Side::Instruction => (SHORT_FORM[0], Serves::Instructions, "instructions"),
            Side::Data => (SHORT_FORM[1], Serves::Data, "data"),
        };
        let mut named = (0..self.0.len()).filter(|&table| {
            self.0[table].cache().is_some_and(|cache| {
                (cache.serves == Some(wanted) || cache.serves == Some(Serves::Both))
                    && (cache.cores.is_empty() || cache.cores.contains(&(core as u32)))
            })
        });
        match (named.next(), named.next()) {
            (Some(first), Some(second)) => {
                let cause = format!("{} serves the {what} of core {core} already", self.0[first].name);
                Err(self.0[second].error("serves", cause))
            }
            (first, _) => first.or_else(|| self.find(name, kind)).ok_or_else(|| {
                ConfigError::new(
                    name,
                    format!(
                        "core {core} has no cache for {what}: give this table, or a cache that `serves` them"
                    ),
                )
            }),
        }
    }

    /// The tables that serve a table's misses.
    pub(super) fn below(&self, table: &Table, kind: &str) -> Result<Vec<usize>, ConfigError> {
        let Some(cache) = table.cache() else { return Ok(Vec::new()) };
        if cache.below.is_empty() {
            let further =
                table.level.map(|level| SHORT_FORM[(level + 1).clamp(L2, L3 + 1)..].iter().chain([&MAIN]));
            let next = further.into_iter().flatten().find_map(|name| self.find(name, kind));
            let cause = format!("{} reaches no memory: name a cache or a memory here", table.name);
            return next.map(|next| vec![next]).ok_or_else(|| table.error("below", cause));
        }
        if let Some(twice) =
            cache.below.iter().enumerate().find(|(at, name)| cache.below[..*at].contains(name))
        {
            return Err(table.error("below", format!("{} is named twice", twice.1)));
        }
        let unknown = |name| table.error("below", format!("there is no cache or memory named {name:?}"));
        cache.below.iter().map(|name| self.find(name, kind).ok_or_else(|| unknown(name))).collect()
    }
}

fn check_table(table: &Table, config: &Config) -> Result<(), ConfigError> {
    if let Some(network) = table.network().filter(|&name| !config.networks.contains_key(name)) {
        return Err(table.error("network", format!("there is no table mem.networks.{network}")));
    }
    let Some(cache) = table.cache() else { return Ok(()) };
    if table.level.is_some() && cache.serves.is_some() {
        return Err(table.error("serves", "this is for the tables in mem.caches"));
    }
    let placed = [
        ("banks", cache.banks > 1),
        ("range", cache.range.is_some()),
        ("stripe", cache.stripe.is_some()),
        ("network", cache.network.is_some()),
    ];
    match placed.into_iter().find(|&(_, given)| given && table.serves().is_some()) {
        Some((setting, _)) => {
            Err(table.error(setting, "a first level is wired to its cores, and serves all their addresses"))
        }
        None => Ok(()),
    }
}
