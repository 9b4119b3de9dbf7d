//! The machine that the flags' files describe together.

use ergscope_gpu::UnitEntry;
use ergscope_machine::Machine;

use crate::error::{Error, Warnings};
use crate::files::gpu::Family;
use crate::files::memory::{Entry, Hierarchy, Scope};
use crate::files::{default_hierarchies, network, x86};
use crate::flags::Flags;
use crate::ini::{Ini, Settings};
use crate::translate::{core, gpu, memory};

/// Its core has every setting that the x86 file does not give.
const BASE: &str = "little";
const NAME: &str = "m2s";
const SOURCE: &str = "Multi2Sim's files";
const MAX_QUANTUM_US: u64 = 10_000_000;

pub(crate) struct Setup {
    pub(crate) x86: Settings,
    pub(crate) gpu: Option<(Family, Settings)>,
    pub(crate) hierarchy: Hierarchy,
    /// The user's memory file, if there is one.
    pub(crate) given: Option<Scope>,
    /// What the memory report covers: that file, or the default hierarchies of the detailed architectures.
    pub(crate) reported: Vec<Scope>,
    pub(crate) machine: Machine,
}

/// The processors of one architecture.
struct Clients<'a> {
    names: &'a [&'a str],
    unit: &'a str,
    units: u32,
    is_detailed: bool,
    default_hierarchy: &'a dyn Fn() -> String,
}

impl Setup {
    pub(crate) fn read(flags: &Flags, warnings: &mut Warnings) -> Result<Setup, Error> {
        let x86 = x86::schema().read(flags.path("x86-config"), warnings)?;
        let read_gpu = |family: Family| {
            let file = family.schema().read(flags.path_for(family.prefix(), "config"), warnings);
            file.map(|file| (family, file))
        };
        let gpu = flags.family()?.map(read_gpu).transpose()?;
        let mut hierarchy = Hierarchy::default();
        if let Some(path) = flags.path("net-config") {
            hierarchy.networks = network::read(path, &mut hierarchy.labels, warnings)?;
            hierarchy.custom_networks = hierarchy.networks.len();
        }
        let given =
            flags.path("mem-config").map(|path| hierarchy.read(&Ini::open(path)?, warnings)).transpose()?;
        let machine = Machine::preset(BASE).map_err(Error::new)?;
        let mut setup =
            Setup { x86, gpu, hierarchy, reported: Vec::from_iter(given.clone()), given, machine };
        setup.build(flags, warnings)?;
        Ok(setup)
    }

    fn build(&mut self, flags: &Flags, warnings: &mut Warnings) -> Result<(), Error> {
        let mut cores = self.core_entries(flags, warnings)?;
        let mut units = self.unit_entries(flags, warnings)?;
        self.front_lower_modules(cores.iter_mut().chain(&mut units), warnings)?;
        let first_levels = modules_of(cores.iter().chain(&units));
        self.warn_of_unreached(&first_levels, warnings);

        let Setup { x86, hierarchy, machine, .. } = self;
        let label = |module: usize| hierarchy.modules[module].label.clone();
        machine.name = NAME.into();
        machine.mem = memory::describe(hierarchy, &first_levels, warnings);
        for Entry { unit, data, second, .. } in &cores {
            let entry =
                ergscope_memory::Entry { core: *unit, instructions: label(*second), data: label(*data) };
            machine.mem.entries.push(entry);
        }
        let mhz = x86["General"].count("Frequency");
        let hit_cycles = [cores[0].second, cores[0].data].map(|module| {
            let module = &hierarchy.modules[module];
            (memory::hit_cycles(module) * mhz).div_ceil(module.frequency_mhz)
        });
        core::describe(&mut machine.cpu, x86, hit_cycles, warnings);
        machine.os.quantum_us =
            (x86["General"].number("ContextQuantum") / u64::from(mhz)).clamp(1, MAX_QUANTUM_US);
        if let Some((family, file)) = &self.gpu {
            let entries = units
                .iter()
                .map(|entry| UnitEntry { vector: label(entry.data), scalar: label(entry.second) });
            let config = machine.gpu.insert(gpu::describe(*family, file, warnings)?);
            gpu::enter(config, &mut machine.mem, entries.collect());
        }
        let checked = match &machine.gpu {
            Some(gpu) => gpu.check(&machine.mem, &machine.clients()),
            None => machine.mem.check(&machine.clients()),
        };
        checked.map_err(|error| memory::locate(hierarchy, &error))?;
        *machine = machine.rebuilt(SOURCE).map_err(Error::new)?;
        machine.warnings().iter().for_each(|warning| warnings.add(warning));
        Ok(())
    }

    fn core_entries(&mut self, flags: &Flags, warnings: &mut Warnings) -> Result<Vec<Entry>, Error> {
        let (units, threads) = (self.x86["General"].count("Cores"), self.x86["General"].count("Threads"));
        let default_hierarchy = &|| default_hierarchies::x86(units, threads);
        let is_detailed = flags.is_detailed("x86");
        self.entries(
            Clients { names: &["x86"], unit: "core", units, is_detailed, default_hierarchy },
            threads,
            warnings,
        )
    }

    fn unit_entries(&mut self, flags: &Flags, warnings: &mut Warnings) -> Result<Vec<Entry>, Error> {
        let Some((family, file)) = &self.gpu else { return Ok(Vec::new()) };
        let (family, units) = (*family, file["Device"].count(family.units_key()));
        let clients = Clients {
            names: &[family.name(), "GPU"],
            unit: "compute unit",
            units,
            is_detailed: flags.is_detailed(family.prefix()),
            default_hierarchy: &|| default_hierarchies::gpu(family, units),
        };
        self.entries(clients, 1, warnings)
    }

    /// An entry for each unit, in order. An architecture that is not detailed needs none in the user's file.
    fn entries(
        &mut self,
        clients: Clients,
        threads: u32,
        warnings: &mut Warnings,
    ) -> Result<Vec<Entry>, Error> {
        let is_own = |entry: &&Entry| clients.names.contains(&entry.architecture.as_str());
        let is_described = self.hierarchy.entries.iter().any(|entry| is_own(&entry))
            || clients.is_detailed && self.given.is_some();
        if !is_described {
            let ini = Ini::parse("the default hierarchy", &(clients.default_hierarchy)())?;
            let commands = std::mem::take(&mut self.hierarchy.commands);
            let scope = self.hierarchy.read(&ini, warnings)?;
            self.hierarchy.commands = commands;
            self.reported.extend(clients.is_detailed.then_some(scope));
        }
        let (name, unit) = (clients.names[0], clients.unit);
        let mut own: Vec<&Entry> = self.hierarchy.entries.iter().filter(is_own).collect();
        own.sort_by_key(|entry| (entry.unit, entry.thread));
        let mut chosen: Vec<Entry> = Vec::new();
        for (index, &entry) in own.iter().enumerate() {
            if index > 0 && (own[index - 1].unit, own[index - 1].thread) == (entry.unit, entry.thread) {
                return Err(Error::at(
                    &entry.place,
                    format!("line {} is this entry already", own[index - 1].place.line),
                ));
            } else if entry.unit >= clients.units || entry.thread >= threads {
                warnings.at(
                    &entry.place,
                    format!("entries for a {unit} or thread that the {name} file lacks are left out"),
                );
            } else if entry.unit as usize == chosen.len() {
                chosen.push(entry.clone());
            } else if chosen
                .get(entry.unit as usize)
                .is_some_and(|first| modules_of([first]) != modules_of([entry]))
            {
                warnings.at(
                    &entry.place,
                    "the threads of a core share its first levels: all use those of its first entry",
                );
            }
        }
        if chosen.len() < clients.units as usize {
            let file = self.hierarchy.modules.first().map_or("--mem-config", |module| &*module.place.file);
            return Err(Error::at(file, format!("{name} {unit} {} has no [Entry]", chosen.len())));
        }
        Ok(chosen)
    }

    /// A first level must be a cache with none above it.
    fn front_lower_modules<'a>(
        &mut self,
        entries: impl Iterator<Item = &'a mut Entry>,
        warnings: &mut Warnings,
    ) -> Result<(), Error> {
        let modules: Vec<&mut usize> =
            entries.flat_map(|entry| [&mut entry.data, &mut entry.second]).collect();
        let hierarchy = &mut self.hierarchy;
        let reached = memory::reached(hierarchy, &Vec::from_iter(modules.iter().map(|module| **module)));
        let mut fronts = vec![None; reached.len()];
        for module in modules {
            let lower = &hierarchy.modules[*module];
            let has_upper = hierarchy.uppers(*module).any(|upper| reached.get(upper) == Some(&true));
            if fronts[*module].is_none() && (has_upper || !lower.is_cache) {
                let cause = format!(
                    "an entry names {}, which is no first level: it gets one of a single block",
                    lower.name
                );
                warnings.at(&lower.place, cause);
                fronts[*module] = Some(hierarchy.add_front(*module)?);
            }
            *module = fronts[*module].unwrap_or(*module);
        }
        Ok(())
    }

    fn warn_of_unreached(&self, first_levels: &[usize], warnings: &mut Warnings) {
        let reached = memory::reached(&self.hierarchy, first_levels);
        let given = self.given.iter().flat_map(|scope| scope.modules.clone());
        let unreached: Vec<_> =
            given.filter(|&module| !reached[module]).map(|module| &self.hierarchy.modules[module]).collect();
        if let Some(first) = unreached.first() {
            let others = if unreached.len() > 1 {
                format!(", nor {} more modules", unreached.len() - 1)
            } else {
                String::new()
            };
            warnings.at(&first.place, format!("no entry in use leads to {}{others}", first.name));
        }
    }
}

fn modules_of<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<usize> {
    entries.into_iter().flat_map(|entry| [entry.data, entry.second]).collect()
}
