//! The `[Commands]` of a memory file: set blocks, make accesses, and check the states that they leave.
//!
//! The model's directories follow from the caches' tags. So owners and sharers are never set, only compared.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_engine::{Clock, Time};
use ergscope_memory::{self as memory, Block, BlockState, Client, Kind, MemorySystem, Place, Side};

use super::Checks;
use crate::counts::Counts;
use crate::error::{Error, Warnings};
use crate::files::memory::{Hierarchy, Module, Scope};
use crate::ini::{self, choose, integer};
use crate::translate;

const COMMANDS: [&str; 8] =
    ["SetBlock", "SetOwner", "SetSharers", "Access", "CheckBlock", "CheckOwner", "CheckSharers", "CheckLink"];
const LETTERS: [&str; 6] = ["N", "M", "O", "E", "S", "I"];
const STATES: [BlockState; 5] = [
    BlockState::NonCoherent,
    BlockState::Modified,
    BlockState::Owned,
    BlockState::Exclusive,
    BlockState::Shared,
];
const ACCESSES: [&str; 4] = ["Load", "Store", "NCStore", "Prefetch"];
const KINDS: [Kind; 4] = [Kind::Load, Kind::Store, Kind::NonCoherentStore, Kind::Prefetch];

/// A module, a set and a way. An empty set fills its last way first.
type Line = (usize, u64, u64);

enum Command {
    Block(Line, Option<Block>),
    /// The owner, or the sharers, of a sub-block.
    Holders {
        line: Line,
        sub_block: u64,
        only_owner: bool,
        modules: BTreeSet<usize>,
    },
    Access {
        module: usize,
        cycle: u64,
        kind: Kind,
        address: u64,
    },
    Link {
        module: usize,
        is_high: bool,
        is_input: bool,
        bytes: u64,
    },
}

struct Bench<'a> {
    hierarchy: &'a Hierarchy,
    scope: &'a Scope,
    /// The caches with none above them. Each has a client.
    first_levels: Vec<usize>,
    memory: MemorySystem,
    clock: Clock,
    now: Time,
    /// The addresses in the memories' directories, which the model itself keeps in no set or way.
    directories: BTreeMap<Line, u64>,
}

pub(crate) fn run(
    hierarchy: &Hierarchy,
    scope: &Scope,
    warnings: &mut Warnings,
) -> Result<(Counts, Checks), Error> {
    let mut bench = Bench::new(hierarchy, scope, warnings)?;
    let (mut settings, mut accesses, mut expectations) = (Vec::new(), Vec::new(), Vec::new());
    for entry in &hierarchy.commands {
        match bench.parse(entry.value()).map_err(|cause| entry.error(cause))? {
            (name, command) if name.starts_with("Check") => expectations.push((command, entry)),
            (_, Command::Block(line, block)) => bench.set(line, block).map_err(|cause| entry.error(cause))?,
            (_, Command::Access { module, cycle, kind, address }) => {
                accesses.push((cycle, module, kind, address, entry))
            }
            (_, command) => settings.push((command, entry)),
        }
    }
    for (command, entry) in settings {
        if let Some(found) = bench.check(&command).map_err(|cause| entry.error(cause))? {
            warnings.at(
                &entry.place,
                format!("{} has no effect: the blocks that are set give {found}", entry.key),
            );
        }
    }
    accesses.sort_by_key(|access| access.0);
    for (cycle, module, kind, address, entry) in accesses {
        bench.access(cycle, module, kind, address).map_err(|cause| entry.error(cause))?;
    }
    bench.run_until(Time::NEVER);
    let mut checks = Checks::default();
    for (command, entry) in expectations {
        checks.add(entry.value(), bench.check(&command).map_err(|cause| entry.error(cause))?);
    }
    Ok((bench.counts(), checks))
}

impl<'a> Bench<'a> {
    fn new(hierarchy: &'a Hierarchy, scope: &'a Scope, warnings: &mut Warnings) -> Result<Bench<'a>, Error> {
        let is_first =
            |&module: &usize| hierarchy.modules[module].is_cache && hierarchy.uppers(module).next().is_none();
        let first_levels: Vec<usize> = (0..hierarchy.modules.len()).filter(is_first).collect();
        let mut config = translate::memory::describe(hierarchy, &first_levels, warnings);
        for (core, &module) in (0..).zip(&first_levels) {
            let label = &hierarchy.modules[module].label;
            config.entries.push(memory::Entry { core, instructions: label.clone(), data: label.clone() });
        }
        let clock = Clock::from_mhz(hierarchy.modules[0].frequency_mhz.into());
        let memory = MemorySystem::new(&config, &vec![Client::device(clock); first_levels.len()]);
        let memory = memory.map_err(|error| translate::memory::locate(hierarchy, &error))?;
        Ok(Bench {
            hierarchy,
            scope,
            first_levels,
            memory,
            clock,
            now: Time::ZERO,
            directories: BTreeMap::new(),
        })
    }

    fn parse(&self, text: &str) -> Result<(&'static str, Command), String> {
        let words: Vec<&str> = text.split_whitespace().collect();
        let [name, module, rest @ ..] = &words[..] else {
            return Err("write COMMAND MODULE ARGUMENTS".into());
        };
        let (name, module) = (COMMANDS[choose(name, &COMMANDS)?], self.hierarchy.module(module, self.scope)?);
        // The versions differ in the ways of a memory's directory, and the model's has no limit.
        let is_memory = !self.hierarchy.modules[module].is_cache;
        let line = |set, way| {
            let ((sets, ways), set, way) =
                (self.hierarchy.modules[module].shape(), integer(set)?, integer(way)?);
            (set < sets && (way < ways || is_memory))
                .then_some((module, set, way))
                .ok_or(format!("there are {sets} sets of {ways} ways"))
        };
        let command = match (name.trim_start_matches("Set").trim_start_matches("Check"), rest) {
            ("Block", [set, way, tag, state]) => {
                let address = integer(tag)?;
                if !address.is_multiple_of(self.hierarchy.modules[module].block_size()) {
                    return Err(format!("{tag} is not the first address of a block"));
                }
                let state = STATES.get(choose(state, &LETTERS)?);
                Command::Block(line(set, way)?, state.map(|&state| Block { address, state }))
            }
            (kind @ ("Owner" | "Sharers"), [set, way, sub_block, names @ ..]) if !names.is_empty() => {
                let names = names.iter().filter(|name| !name.eq_ignore_ascii_case("None"));
                let modules =
                    names.map(|name| self.hierarchy.module(name, self.scope)).collect::<Result<_, _>>()?;
                Command::Holders {
                    line: line(set, way)?,
                    sub_block: integer(sub_block)?,
                    only_owner: kind == "Owner",
                    modules,
                }
            }
            ("Access", [cycle, kind, address]) => {
                let kind = KINDS[choose(kind, &ACCESSES)?];
                Command::Access { module, cycle: ini::cycle(cycle)?, kind, address: integer(address)? }
            }
            ("Link", [side, way, bytes]) => {
                let (is_high, is_input) =
                    (choose(side, &["Low", "High"])? == 1, choose(way, &["Out", "In"])? == 1);
                Command::Link { module, is_high, is_input, bytes: integer(bytes)? }
            }
            _ => return Err(format!("these are not the arguments of {name}")),
        };
        Ok((name, command))
    }

    /// The model fills a set's first way first.
    fn place(&self, (module, set, way): Line) -> Place<'a> {
        let module = &self.hierarchy.modules[module];
        Place { cache: &module.label, set, way: module.shape().1 - 1 - way }
    }

    fn set(&mut self, line: Line, block: Option<Block>) -> Result<(), String> {
        if self.hierarchy.modules[line.0].is_cache {
            return self.memory.set_block_at(self.place(line), block);
        }
        self.directories.remove(&line);
        self.directories.extend(block.map(|block| (line, block.address)));
        Ok(())
    }

    /// A memory has the rights to every block, and does not know which of them have been written.
    fn block(&self, line: Line) -> Result<Option<Block>, String> {
        if self.hierarchy.modules[line.0].is_cache {
            return self.memory.block_at(self.place(line));
        }
        Ok(self.directories.get(&line).map(|&address| Block { address, state: BlockState::Exclusive }))
    }

    fn access(&mut self, cycle: u64, module: usize, kind: Kind, address: u64) -> Result<(), String> {
        let client = self.first_levels.iter().position(|&first| first == module);
        let port = self.memory.port(client.ok_or("an access needs a cache with none above it")?, Side::Data);
        self.run_until(self.clock.time(cycle));
        self.now = self.clock.time(cycle);
        self.memory.access_physical(port, kind, address, self.now)?;
        let reached = translate::memory::reached(self.hierarchy, &[module]);
        for (index, memory) in self.hierarchy.modules.iter().enumerate().filter(|(index, _)| reached[*index])
        {
            let Some(set) = directory_set(memory, address) else { continue };
            let block = address - address % memory.block_size();
            let mut lines = (0..memory.shape().1).rev().map(|way| (index, set, way));
            let is_known =
                self.directories.range((index, set, 0)..(index, set + 1, 0)).any(|(_, &own)| own == block);
            if let Some(free) = lines.find(|line| !self.directories.contains_key(line)).filter(|_| !is_known)
            {
                self.directories.insert(free, block);
            }
        }
        Ok(())
    }

    fn run_until(&mut self, end: Time) {
        while self.memory.next_event() <= end && self.memory.next_event() != Time::NEVER {
            self.now = self.now.max(self.memory.next_event());
            self.memory.advance(self.now);
            while self.memory.pop_reply().is_some() {}
        }
    }

    fn counts(&self) -> Counts {
        Counts::of(|recorder| self.memory.record(recorder, self.now))
    }

    /// What there is instead of what a command says, if they differ.
    fn check(&self, command: &Command) -> Result<Option<String>, String> {
        let modules = &self.hierarchy.modules;
        Ok(match *command {
            Command::Block(line, mut expected) => {
                if let Some(block) = expected.as_mut().filter(|block| block.state == BlockState::Modified) {
                    block.state = if modules[line.0].is_cache { block.state } else { BlockState::Exclusive };
                }
                let found = self.block(line)?;
                let state = STATES.iter().position(|&state| found.is_some_and(|block| block.state == state));
                let address = found.map_or(0, |block| block.address);
                (found != expected)
                    .then(|| format!("{address:#x} {}", LETTERS[state.unwrap_or(STATES.len())]))
            }
            Command::Holders { line, sub_block, only_owner, modules: ref expected } => {
                let found = self.holders(line, sub_block, only_owner)?;
                let names: Vec<&str> = found.iter().map(|&module| modules[module].name.as_str()).collect();
                (found != *expected).then(|| if names.is_empty() { "None".into() } else { names.join(" ") })
            }
            Command::Link { module, is_high, is_input, bytes } => {
                let side = if is_high { modules[module].high } else { modules[module].low };
                let network = &self.hierarchy.networks[side.ok_or("the module has no such network")?.network];
                let way = if is_input { "received" } else { "sent" };
                let found = self
                    .counts()
                    .get(&format!("noc.endpoint.{}.{}.{way}_bytes", network.label, modules[module].label));
                (found != bytes).then(|| format!("{found} bytes"))
            }
            Command::Access { .. } => None,
        })
    }

    /// A sub-block is as large as the smallest block above.
    fn holders(&self, line: Line, sub_block: u64, only_owner: bool) -> Result<BTreeSet<usize>, String> {
        let (modules, uppers) = (&self.hierarchy.modules, || self.hierarchy.uppers(line.0));
        let module = &modules[line.0];
        let size = uppers().map(|upper| modules[upper].block_size()).min().unwrap_or(module.block_size());
        let sub_blocks = (module.block_size() / size).max(1);
        if sub_block >= sub_blocks {
            return Err(format!("a block has {sub_blocks} sub-blocks"));
        }
        let Some(block) = self.block(line)? else { return Ok(BTreeSet::new()) };
        let mut copies =
            self.memory.copies_above(&module.label, block.address.saturating_add(sub_block * size))?;
        copies.retain(|(_, state)| {
            !only_owner || !matches!(state, BlockState::Shared | BlockState::NonCoherent)
        });
        Ok(uppers().filter(|&upper| copies.iter().any(|(label, _)| *label == modules[upper].label)).collect())
    }
}

/// The set of an address in the directory of a memory that serves it.
fn directory_set(module: &Module, address: u64) -> Option<u64> {
    let in_range = module
        .range
        .is_none_or(|range| address >= range.start.0 && range.end.is_none_or(|end| address < end.0));
    let in_stripe = module
        .stripe
        .is_none_or(|stripe| address / stripe.size.0 % u64::from(stripe.count) == u64::from(stripe.index));
    let turns = module.stripe.map_or(1, |stripe| u64::from(stripe.count));
    (!module.is_cache && in_range && in_stripe)
        .then(|| address / module.block_size() / turns % module.shape().0)
}
