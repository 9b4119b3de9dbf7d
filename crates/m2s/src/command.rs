//! What a command line does, from its files to its reports.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use ergscope_linux::Launch;
use ergscope_machine::Machine;
use ergscope_report::PlotOptions;
use ergscope_sim::Observations;

use crate::alone::{self, Checks};
use crate::error::{Error, Warnings, unknown};
use crate::files::gpu::Family;
use crate::files::{Labels, context, dram, network};
use crate::flags::Flags;
use crate::ini::MAX_CYCLE;
use crate::output;
use crate::reports::{self, summary};
use crate::run::{self, Outcome};
use crate::setup::Setup;

/// Names the kernels that stand in for a guest's OpenCL source.
const KERNELS_VARIABLE: &str = "M2S_OPENCL_BINARY";

/// What a run needs from the program around it.
pub trait Host {
    /// Prints to standard output.
    fn print(&mut self, text: &str);
    /// Prints to standard error.
    fn tell(&mut self, text: &str);
    /// Shows a warning.
    fn warn(&mut self, warning: &str);
    /// Whether the user has asked for the results so far.
    fn is_interrupted(&self) -> bool;
    /// Lists a file's machine code.
    fn disassemble(&mut self, file: &Path) -> Result<(), String>;
    /// Draws each figure of a run as PostScript, or says why it cannot.
    fn draw(
        &mut self,
        machine: &Machine,
        observations: &Observations,
        plots: &[Plot],
    ) -> Vec<Result<Vec<u8>, String>>;
}

/// A figure that a flag or a file asks for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Plot {
    /// Its name among [`ergscope_report::FIGURES`].
    pub figure: &'static str,
    /// How to draw it.
    pub options: PlotOptions,
    file: PathBuf,
}

struct Command<'a> {
    flags: Flags,
    host: &'a mut dyn Host,
    warnings: Warnings,
}

/// Does what Multi2Sim would with these arguments. Whatever status a guest exits with is a success.
pub fn execute(arguments: &[OsString], host: &mut dyn Host) -> Result<(), Error> {
    let mut command = Command { flags: Flags::parse(arguments)?, host, warnings: Warnings::default() };
    let result = command.execute();
    command.show_warnings();
    result
}

impl Command<'_> {
    fn execute(&mut self) -> Result<(), Error> {
        let flags = &self.flags;
        let version = flags.has("version").then(|| format!("{}\n", summary::banner().trim()));
        if let Some(text) = flags.help().or(version) {
            self.host.print(&text);
            return Ok(());
        }
        if let Some(file) =
            ["x86", "si", "evg"].into_iter().find_map(|prefix| flags.path_for(prefix, "disasm"))
        {
            return self.host.disassemble(file).map_err(Error::new);
        }
        for family in Family::ALL {
            if let Some(path) = flags.path_for(family.prefix(), "dump-default-config") {
                return output::write(path, family.schema().without(family.spatial_section()).to_string());
            }
        }
        flags.check()?;
        flags.outputs().try_for_each(output::check)?;
        self.host.tell(&summary::banner());
        match (flags.text("net-sim"), flags.text("dram-sim")) {
            (Some(_), Some(_)) => Err(Error::new("a run is either --net-sim or --dram-sim")),
            (Some(name), None) => self.run_network(&name),
            (None, Some(name)) => self.run_dram(&name),
            (None, None) => self.run_machine(),
        }
    }

    fn show_warnings(&mut self) {
        self.warnings.take().iter().for_each(|warning| self.host.warn(warning));
    }

    /// Writes the file that a flag names, if it is given.
    fn write(&self, flag: &str, content: impl FnOnce() -> String) -> Result<(), Error> {
        self.flags.path(flag).map_or(Ok(()), |path| output::write(path, content()))
    }

    fn conclude(&mut self, checks: Checks) -> Result<(), Error> {
        self.show_warnings();
        checks.text.lines().for_each(|line| self.host.tell(&format!("{line}\n")));
        match checks.failures {
            0 => Ok(()),
            failures => Err(Error::new(format!("{failures} of the checks did not pass"))),
        }
    }

    fn run_network(&mut self, name: &str) -> Result<(), Error> {
        let path = self.flags.path("net-config").expect("the flags were checked");
        let networks = network::read(path, &mut Labels::default(), &mut self.warnings)?;
        let chosen = network::find(&networks, name).map_err(|cause| Error::at("--net-sim", cause))?;
        let is_interrupted = || self.host.is_interrupted();
        let (counts, checks) =
            alone::network::run(&networks[chosen], &self.flags, &is_interrupted, &mut self.warnings)?;
        self.write("net-report", || reports::network::write(&networks[chosen..=chosen], &counts))?;
        self.write("net-visual", || reports::network::draw(&networks[chosen..=chosen], &counts))?;
        self.conclude(checks)
    }

    fn run_dram(&mut self, name: &str) -> Result<(), Error> {
        let systems =
            dram::read(self.flags.path("dram-config").expect("the flags were checked"), &mut self.warnings)?;
        let names = systems.iter().map(|system| system.name.as_str());
        let system = systems.iter().find(|system| system.name.eq_ignore_ascii_case(name));
        let system = system.ok_or_else(|| Error::at("--dram-sim", unknown("system", name, names)))?;
        let limit = self.flags.limit("dram-max-cycles").map(|cycles| cycles.min(MAX_CYCLE));
        let report = alone::dram::run(system, limit, &mut self.warnings)?;
        self.write("dram-report", || report)
    }

    fn run_machine(&mut self) -> Result<(), Error> {
        let setup = Setup::read(&self.flags, &mut self.warnings)?;
        let launches = self.launches()?;
        self.write("emit-machine", || setup.machine.to_toml())?;
        let (mut outcome, mut checks) = (Outcome::default(), Checks::default());
        if let Some(scope) = setup.given.as_ref().filter(|_| !setup.hierarchy.commands.is_empty()) {
            (outcome.counts, checks) = alone::coherence::run(&setup.hierarchy, scope, &mut self.warnings)?;
        }
        let verdict = self.conclude(checks);
        let has_guests = verdict.is_ok() && (!launches.is_empty() || self.flags.has("x86-load-checkpoint"));
        if has_guests {
            outcome = run::simulate(&self.flags, &setup, &launches, self.host)?;
            self.host.tell(&summary::write(&self.flags, &setup, &outcome));
        }
        self.report(&setup, &outcome)?;
        if has_guests {
            self.plot(&setup, &outcome)?;
        }
        outcome.failure.map_or(verdict, |failure| Err(Error::new(failure)))
    }

    /// The program of the command line comes first.
    fn launches(&mut self) -> Result<Vec<Launch>, Error> {
        let own = self
            .flags
            .command
            .split_first()
            .map(|(program, args)| context::launch(program, args.into(), None));
        let listed =
            self.flags.path("ctx-config").map(|path| context::read(path, &mut self.warnings)).transpose()?;
        let mut launches: Vec<Launch> = own.into_iter().chain(listed.into_iter().flatten()).collect();
        if let Some(file) = self.flags.path("opencl-binary") {
            let path = file
                .metadata()
                .and_then(|_| path::absolute(file))
                .map_err(|error| Error::at(file.display(), error))?;
            launches
                .iter_mut()
                .for_each(|launch| context::set_variable(launch, KERNELS_VARIABLE, path.as_ref()));
        }
        Ok(launches)
    }

    fn report(&self, setup: &Setup, outcome: &Outcome) -> Result<(), Error> {
        let (hierarchy, counts) = (&setup.hierarchy, &outcome.counts);
        let (custom, all) = (&hierarchy.networks[..hierarchy.custom_networks], &setup.reported);
        self.write("x86-report", || reports::x86::write(&setup.x86, outcome))?;
        if let Some((family, file)) = &setup.gpu {
            self.write(&format!("{}-report", family.prefix()), || {
                reports::gpu::write(*family, file, counts)
            })?;
        }
        self.write("mem-report", || reports::memory::write(hierarchy, all, counts))?;
        self.write("net-report", || reports::network::write(custom, counts))?;
        self.write("net-visual", || {
            let internal = all.iter().map(|scope| &hierarchy.networks[scope.networks.clone()]);
            [custom]
                .into_iter()
                .chain(internal)
                .map(|networks| reports::network::draw(networks, counts))
                .collect()
        })
    }

    fn plot(&mut self, setup: &Setup, outcome: &Outcome) -> Result<(), Error> {
        let mut plots = Vec::new();
        let mut add = |figure, file: String, surface, only| {
            let mut options = PlotOptions::default();
            (options.surface, options.only) = (surface, only);
            plots.push(Plot { figure, options, file: file.into() });
        };
        if let [period, region] = self.flags.counts("mem-snapshot")[..] {
            for (figure, kind) in [("memory-loads", "loads"), ("memory-stores", "stores")] {
                [2, 3].into_iter().for_each(|axes| {
                    add(figure, format!("{period}_{region}_{axes}D_{kind}.ps"), axes == 3, None)
                });
            }
            let maps = [&outcome.observations.cpu_accesses, &outcome.observations.gpu_accesses];
            for map in maps.into_iter().filter(|map| !map.regions.is_empty()) {
                if let used @ (cycles, bytes) = (map.period_cycles, map.region_bytes)
                    && used != (period, region)
                {
                    self.warnings.add(format!(
                        "--mem-snapshot gave too many cells, so each has {cycles} cycles and {bytes} bytes"
                    ));
                }
            }
        }
        for module in setup.hierarchy.modules.iter().filter(|module| module.records_mshrs) {
            add(
                "mshr",
                format!("{}_mshr_record.eps", module.name.replace('/', "_")),
                false,
                Some(module.label.clone()),
            );
        }
        if plots.is_empty() {
            return Ok(());
        }
        for (plot, drawn) in plots.iter().zip(self.host.draw(&setup.machine, &outcome.observations, &plots)) {
            match drawn {
                Ok(content) => output::write(&plot.file, content)?,
                Err(cause) => self.warnings.add(format!("there is no {}: {cause}", plot.file.display())),
            }
        }
        Ok(())
    }
}
