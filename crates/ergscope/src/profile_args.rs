//! The options of `ergscope run` for profiles, markers and pipeline traces.

use anyhow::{bail, ensure};
use clap::builder::NonEmptyStringValueParser;
use ergscope_profile::{self as profile, Charm, Counter, Multiplexing, Options, PipelineTrace, Region};

use crate::count;

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub(crate) struct ProfileArgs {
    /// Count only between ergscope_roi_begin() and ergscope_roi_end(), and run the rest fast
    #[arg(long)]
    roi: bool,
    /// Count only within the calls of this function, and run the rest fast
    #[arg(long, value_name = "NAME", conflicts_with = "roi", value_parser = NonEmptyStringValueParser::new())]
    roi_function: Option<String>,
    /// Count for each function in functional mode too
    #[arg(long, overrides_with = "no_profile")]
    profile: bool,
    /// Do not count for each function, which is a little faster
    #[arg(long)]
    no_profile: bool,
    /// Charge no function, entry point or phase until ergscope_trace_on()
    #[arg(long)]
    trace_off: bool,
    /// Measure these events of entry points as a chip with few counters would, and write the error
    #[arg(long, value_name = "EVENT,...", value_delimiter = ',')]
    multiplex: Vec<Counter>,
    /// The counters of that chip
    #[arg(long, value_name = "N", default_value = "2", requires = "multiplex", value_parser = count::parse_positive)]
    multiplex_counters: u64,
    /// When its counters move on to other events
    #[arg(
        long,
        value_name = "WHEN",
        value_enum,
        ignore_case = true,
        default_value = "round-robin",
        requires = "multiplex"
    )]
    multiplex_switch: Switch,
    /// Also write the .count and .sts files of Charm++'s counter tracing
    #[arg(long)]
    charm: bool,
    /// What their names start with [default: the program's name]
    #[arg(long, value_name = "STEM", requires = "charm")]
    charm_name: Option<String>,
    /// Write them for each phase as well
    #[arg(long, requires = "charm")]
    charm_by_phase: bool,
    /// Write N instructions to pipeline.kanata, for the Konata viewer [default: 10000]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10000", value_parser = count::parse_positive)]
    trace_pipeline: Option<u64>,
    /// Start that trace after N counted instructions
    #[arg(long, value_name = "N", default_value = "0", requires = "trace_pipeline", value_parser = count::parse)]
    trace_pipeline_after: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Switch {
    /// To the next event after each call
    RoundRobin,
    /// To any event after each call
    Random,
    /// To the next event after each phase
    Phase,
}

impl ProfileArgs {
    /// The options for a run of `program` on `machine`, which is `timed` unless it is functional.
    pub(crate) fn options(&self, timed: bool, program: &str, machine: &str) -> anyhow::Result<Options> {
        let (after, most) = (self.trace_pipeline_after, PipelineTrace::MOST_INSTRUCTIONS);
        ensure!(
            timed || self.trace_pipeline.is_none(),
            "--trace-pipeline needs detailed mode: functional mode has no pipeline"
        );
        ensure!(self.trace_pipeline <= Some(most), "--trace-pipeline takes at most {most} instructions");
        let plain = |c: char| if c.is_alphanumeric() || "+-._".contains(c) { c } else { '_' };
        let stem = self.charm_name.as_deref().unwrap_or(program).chars().map(plain).take(60).collect();
        Ok(Options {
            functions: self.profile || timed && !self.no_profile,
            region: match &self.roi_function {
                Some(name) => Region::Function(name.clone()),
                None if self.roi => Region::Marked,
                None => Region::Whole,
            },
            trace_off: self.trace_off,
            multiplexing: self.multiplexing(timed)?,
            charm: self.charm.then(|| Charm { stem, machine: machine.into(), by_phase: self.charm_by_phase }),
            pipeline: self.trace_pipeline.map(|length| after..after.saturating_add(length)),
        })
    }

    fn multiplexing(&self, timed: bool) -> anyhow::Result<Option<Multiplexing>> {
        for (place, event) in self.multiplex.iter().enumerate() {
            if self.multiplex[..place].contains(event) {
                bail!("--multiplex names {} twice", event.name());
            }
            ensure!(
                timed || !event.needs_timing(),
                "--multiplex: functional mode does not count {}",
                event.name()
            );
        }
        let switch = match self.multiplex_switch {
            Switch::RoundRobin => profile::Switch::RoundRobin,
            Switch::Random => profile::Switch::Random,
            Switch::Phase => profile::Switch::Phase,
        };
        let (events, counters) = (self.multiplex.clone(), self.multiplex_counters as usize);
        Ok((!events.is_empty()).then_some(Multiplexing { events, counters, switch }))
    }
}
