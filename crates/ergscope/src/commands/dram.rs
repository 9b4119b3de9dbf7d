//! `ergscope dram`: a memory on its own, fed from a trace.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use ergscope_dram::{Config, Field, PagePolicy, Player, Scheduler, Standard};
use ergscope_engine::Value;
use ergscope_pack::Reader;
use serde_json::{Map, json};

use crate::choice;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A DRAMsim3 trace, with lines such as `0x1F40 READ 12`, or - for standard input
    trace: PathBuf,
    /// ddr3-1600, ddr4-3200, ddr5-4800, gddr5 or hbm2
    #[arg(long, default_value = "ddr4-3200", value_parser = choice::parse::<Standard>)]
    device: Standard,
    /// fr-fcfs or fcfs
    #[arg(long, default_value = "fr-fcfs", value_parser = choice::parse::<Scheduler>)]
    scheduler: Scheduler,
    /// open or closed
    #[arg(long, default_value = "open", value_name = "POLICY", value_parser = choice::parse::<PagePolicy>)]
    page_policy: PagePolicy,
    /// The fields of an address, highest first, such as row,rank,bank,column,bank-group,channel
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', value_parser = choice::parse::<Field>)]
    address_map: Option<Vec<Field>>,
    /// Never refresh
    #[arg(long)]
    no_refresh: bool,
    /// Change any setting, such as timing.cl=20 or geometry.channels=2; repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
    /// Print one JSON object, with every statistic
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut config = Config {
        scheduler: args.scheduler,
        page_policy: args.page_policy,
        address_map: args.address_map,
        refresh: !args.no_refresh,
        ..Config::of(args.device)
    };
    for setting in &args.set {
        config = with_setting(&config, setting).with_context(|| format!("--set {setting}"))?;
    }
    config.validate()?;
    let player = play(&config, &args.trace)?;
    let statistics: Map<_, _> = player.statistics().into_iter().map(json_entry).collect();
    let number = |name: &str| statistics[name].as_f64().unwrap_or_default();
    let requests = (number("read_requests") + number("write_requests")) as u64;
    ensure!(requests > 0, "{} holds no requests", args.trace.display());

    let (seconds, cycles) = (player.end().seconds(), config.timing().clock().cycle_at(player.end()));
    let bandwidth = requests as f64 * config.geometry().request_bytes() as f64 / seconds / 1e9;
    let energy = number("energy.total_pj") / 1e12;
    let mut out = io::stdout().lock();
    if args.json {
        let report = json!({
            "requests": requests,
            "cycles": cycles,
            "seconds": seconds,
            "bandwidth_gb_s": bandwidth,
            "read_latency_ns": number("read_latency_ns"),
            "row_hit_rate": number("row_hit_rate"),
            "energy_j": energy,
            "stats": statistics,
        });
        writeln!(out, "{report:#}")?;
        return Ok(ExitCode::SUCCESS);
    }
    let commands = ["activates", "precharges", "reads", "writes", "refreshes"];
    let commands = commands.map(|name| format!("{} {name}", number(name))).join(", ");
    writeln!(
        out,
        "requests      {requests} ({} reads, {} writes)",
        number("read_requests"),
        number("write_requests")
    )?;
    writeln!(out, "time          {:.3} us ({cycles} cycles)", seconds * 1e6)?;
    writeln!(
        out,
        "bandwidth     {bandwidth:.3} GB/s (data bus {:.1}% busy)",
        number("bus_utilization") * 100.0
    )?;
    writeln!(out, "read latency  {:.2} ns", number("read_latency_ns"))?;
    writeln!(out, "row hits      {:.1}%", number("row_hit_rate") * 100.0)?;
    writeln!(out, "commands      {commands}")?;
    writeln!(out, "energy        {:.3} uJ ({:.3} W)", energy * 1e6, energy / seconds)?;
    Ok(ExitCode::SUCCESS)
}

/// A statistic as a member of a JSON object.
pub(super) fn json_entry((name, value): (String, Value)) -> (String, serde_json::Value) {
    match value {
        Value::Count(count) => (name, count.into()),
        Value::Real(real) => (name, real.into()),
    }
}

fn play(config: &Config, path: &Path) -> anyhow::Result<Player> {
    let input = if path == "-" { Reader::new(io::stdin()) } else { ergscope_pack::open(path) };
    let trace =
        input.and_then(Reader::decompressed).with_context(|| format!("cannot open {}", path.display()))?;
    let played = Player::play(config, trace);
    played.map_err(|error| anyhow!("{}:{}: {}", path.display(), error.line, error.cause))
}

fn with_setting(config: &Config, setting: &str) -> anyhow::Result<Config> {
    let (path, text) = setting.split_once('=').context("write PATH=VALUE")?;
    let mut tree = serde_json::to_value(config)?;
    let mut place = &mut tree;
    for key in path.trim().to_ascii_lowercase().split('.') {
        place = place.as_object_mut().context("there is no such setting")?.entry(key).or_insert(json!({}));
    }
    *place = serde_json::from_str(text).unwrap_or_else(|_| text.trim().to_ascii_lowercase().into());
    Ok(serde_json::from_value(tree)?)
}
