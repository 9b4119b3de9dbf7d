//! `ergscope noc`: a network on its own, under synthetic traffic.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail, ensure};
use ergscope_machine::Document;
use ergscope_noc::{Config, MAX_NODES, Measurement, Model, Network, Pattern, Routing, Topology, Traffic};
use serde_json::{Map, Value, json};

use super::dram::json_entry;
use crate::{choice, count};

const MAX_RATES: usize = 1000;
const LONGEST_WARMUP: u64 = 3000;

#[derive(Clone, Copy, clap::ValueEnum)]
enum PatternName {
    Uniform,
    Transpose,
    BitComplement,
    #[value(alias = "hotspot")]
    HotSpot,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    /// mesh:8x8, torus:4x4, ring:8, crossbar:16, bus:4, or a TOML file that describes a network
    #[arg(long, default_value = "mesh:8x8")]
    topology: String,
    /// Who sends to whom
    #[arg(long, value_enum, ignore_case = true, default_value = "uniform")]
    traffic: PatternName,
    /// The endpoint that hot-spot traffic favours, counted from 0 [default: 0]
    #[arg(long, value_name = "ENDPOINT")]
    hot_spot: Option<usize>,
    /// The share of hot-spot traffic that goes to it [default: 0.1]
    #[arg(long, value_name = "FRACTION")]
    hot_share: Option<f64>,
    /// Flits in a packet
    #[arg(long, value_name = "N", default_value_t = 5)]
    packet_flits: u16,
    /// Flits that each endpoint offers per cycle: one rate, or FIRST:LAST:STEP
    #[arg(long, default_value = "0.1")]
    rate: String,
    /// Cycles to simulate, warm-up included. The measured packets then get time to arrive
    #[arg(long, value_name = "N", default_value = "12000", value_parser = count::parse_positive)]
    cycles: u64,
    /// Cycles that are not measured [default: a quarter, at most 3000]
    #[arg(long, value_name = "N", value_parser = count::parse)]
    warmup: Option<u64>,
    /// The seed of the traffic
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// flit or reservation [default: flit]
    #[arg(long, value_parser = choice::parse::<Model>)]
    model: Option<Model>,
    /// shortest-path, dimension-order or given [default: dimension-order on a ring, mesh or torus]
    #[arg(long, value_parser = choice::parse::<Routing>)]
    routing: Option<Routing>,
    /// Virtual channels on a link [default: 4]
    #[arg(long, value_name = "N")]
    virtual_channels: Option<u32>,
    /// Flits that a virtual channel buffers [default: 8]
    #[arg(long, value_name = "N")]
    buffer_flits: Option<u32>,
    /// Cycles to cross a router [default: 4]
    #[arg(long, value_name = "N")]
    router_latency: Option<u32>,
    /// Cycles to cross a link [default: 1]
    #[arg(long, value_name = "N")]
    link_latency: Option<u32>,
    /// Print the topology for Graphviz, and simulate nothing
    #[arg(long, conflicts_with = "json")]
    graphviz: bool,
    /// Print one JSON object: every statistic or, over a range, an array for each main figure
    #[arg(long)]
    json: bool,
}

/// What a network file holds.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    endpoints: Vec<String>,
    network: Config,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let network = build(&args)?;
    network.warnings().iter().for_each(|warning| warn(warning));
    if args.graphviz {
        write!(io::stdout(), "{}", network.graphviz())?;
        return Ok(ExitCode::SUCCESS);
    }
    let rates = parse_rates(&args.rate).with_context(|| format!("--rate {}", args.rate))?;
    let mut points = Vec::new();
    for rate in rates {
        let measurement = traffic(&args, rate)?.measure(network.clone())?;
        if points.is_empty() && measurement.pairs_without_route > 0 {
            warn(&format!(
                "{} pairs of endpoints have no route, and are left out",
                measurement.pairs_without_route
            ));
        }
        if !args.json {
            print_row(rate, &measurement, points.is_empty())?;
        }
        points.push(to_json(rate, measurement, !args.rate.contains(':')));
    }
    if args.json {
        let report = if args.rate.contains(':') { columns(&points) } else { points.remove(0) };
        writeln!(io::stdout(), "{:#}", Value::Object(report))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn warn(warning: &str) {
    let _ = writeln!(io::stderr(), "ergscope: warning: {warning}");
}

fn build(args: &Args) -> anyhow::Result<Network> {
    if let Some(Description { endpoints, network }) = parse_shape(&args.topology)? {
        return Ok(Network::new(&with_flags(network, &Value::Null, args), &endpoints)?);
    }
    let path = Path::new(&args.topology);
    ensure!(path.exists(), "--topology {} is neither a shape such as mesh:8x8 nor a file", args.topology);
    let document = Document::open(path)?;
    let Description { endpoints, network } = document.read()?;
    let config = with_flags(network, &document.read()?, args);
    Network::new(&config, &endpoints).map_err(|error| {
        document.locate(&if error.key == "endpoints" { error } else { error.within("network") }).into()
    })
}

/// Applies the flags, and the two defaults that differ from a machine's unless `file` states them.
fn with_flags(config: Config, file: &Value, args: &Args) -> Config {
    let stated = |key| member(file, "network").and_then(|network| member(network, key)).is_some();
    Config {
        model: args.model.unwrap_or(if stated("model") { config.model } else { Model::Flit }),
        routing: args.routing.or(config.routing),
        virtual_channels: args.virtual_channels.unwrap_or(config.virtual_channels),
        buffer_flits: args.buffer_flits.unwrap_or(config.buffer_flits),
        router_latency: args.router_latency.unwrap_or(config.router_latency),
        link_latency: args.link_latency.unwrap_or(config.link_latency),
        itemize_up_to: if stated("itemize_up_to") { config.itemize_up_to } else { u32::MAX },
        ..config
    }
}

/// Keys may be written in any case, and with hyphens.
fn member<'a>(table: &'a Value, key: &str) -> Option<&'a Value> {
    let mut members = table.as_object()?.iter();
    members.find(|(name, _)| name.replace('-', "_").eq_ignore_ascii_case(key)).map(|(_, value)| value)
}

/// A regular topology with an endpoint for each router, or nothing if `text` names a file.
fn parse_shape(text: &str) -> anyhow::Result<Option<Description>> {
    let (kind, size) = text.split_once(':').unwrap_or((text, ""));
    let Ok(topology) = choice::parse::<Topology>(kind) else { return Ok(None) };
    let sizes: Result<Vec<u32>, _> =
        size.split(['x', 'X', '×']).map(|number| number.trim().parse()).collect();
    let (columns, rows, endpoints) = match (topology, sizes.as_deref()) {
        (Topology::Mesh | Topology::Torus, Ok(&[columns, rows])) => {
            (Some(columns), Some(rows), columns.saturating_mul(rows))
        }
        (Topology::Ring | Topology::Crossbar | Topology::Bus, Ok(&[endpoints])) => (None, None, endpoints),
        _ => {
            bail!("--topology {text}: write mesh:8x8, torus:4x4, ring:8, crossbar:16, bus:4 or a file's name")
        }
    };
    ensure!(
        (1..=MAX_NODES).contains(&(endpoints as usize)),
        "--topology {text}: a network has from 1 to {MAX_NODES} endpoints"
    );
    let endpoints = (0..endpoints).map(|index| format!("node{index}")).collect();
    Ok(Some(Description { endpoints, network: Config { topology, columns, rows, ..Config::default() } }))
}

fn parse_rates(text: &str) -> anyhow::Result<Vec<f64>> {
    let numbers: Result<Vec<f64>, _> = text.split(':').map(|number| number.trim().parse()).collect();
    match numbers.as_deref() {
        Ok(&[rate]) => Ok(vec![rate]),
        Ok(&[first, last, step]) if first <= last && last <= 1.0 && step > 0.0 => {
            // Rounding keeps 0.1 + 2 x 0.1 from overshooting 0.3.
            let rates = (0..=MAX_RATES).map(|index| ((first + index as f64 * step) * 1e12).round() / 1e12);
            let rates: Vec<_> = rates.take_while(|&rate| rate <= last).collect();
            ensure!((1..=MAX_RATES).contains(&rates.len()), "a range holds from 1 to {MAX_RATES} rates");
            Ok(rates)
        }
        _ => bail!("write a rate such as 0.2, or a rising range such as 0.05:0.4:0.05 that ends by 1"),
    }
}

fn traffic(args: &Args, rate: f64) -> anyhow::Result<Traffic> {
    let pattern = match args.traffic {
        PatternName::HotSpot => {
            Pattern::HotSpot { endpoint: args.hot_spot.unwrap_or(0), share: args.hot_share.unwrap_or(0.1) }
        }
        _ if args.hot_spot.is_some() || args.hot_share.is_some() => {
            bail!("--hot-spot and --hot-share need --traffic hot-spot")
        }
        PatternName::Uniform => Pattern::Uniform,
        PatternName::Transpose => Pattern::Transpose,
        PatternName::BitComplement => Pattern::BitComplement,
    };
    let warmup = args.warmup.unwrap_or(LONGEST_WARMUP.min(args.cycles / 4));
    ensure!(warmup < args.cycles, "--warmup must be less than --cycles");
    Ok(Traffic {
        pattern,
        packet_flits: args.packet_flits,
        rate,
        warmup,
        cycles: args.cycles - warmup,
        seed: args.seed,
    })
}

fn print_row(rate: f64, measurement: &Measurement, first: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if first {
        writeln!(out, "offered  accepted   latency  zero-load   packets  busiest link")?;
    }
    let links = measurement.statistics.iter().filter_map(|(name, value)| {
        Some((name.strip_prefix("noc.link.")?.strip_suffix(".utilization")?, value.as_f64()))
    });
    let busiest = links.max_by(|first, second| first.1.total_cmp(&second.1));
    let busiest = busiest.map_or("-".into(), |(name, share)| format!("{:3.0}% {name}", share * 100.0));
    let Measurement { accepted_rate, latency, zero_load_latency, packets, saturated, .. } = measurement;
    let latency = latency.map_or("-".into(), |cycles| format!("{cycles:.2}"));
    let note = if *saturated { "  (saturated)" } else { "" };
    writeln!(
        out,
        "{rate:7.3} {accepted_rate:9.3} {latency:>9} {zero_load_latency:10.2} {packets:9}  {busiest}{note}"
    )
}

fn to_json(rate: f64, measurement: Measurement, with_statistics: bool) -> Map<String, Value> {
    let figures = [
        ("offered_rate", json!(rate)),
        ("accepted_rate", json!(measurement.accepted_rate)),
        ("packet_latency_cycles", json!(measurement.latency)),
        ("zero_load_latency_cycles", json!(measurement.zero_load_latency)),
        ("packets", json!(measurement.packets)),
        ("saturated", json!(measurement.saturated)),
    ];
    let statistics =
        with_statistics.then(|| ("stats", measurement.statistics.into_iter().map(json_entry).collect()));
    figures.into_iter().chain(statistics).map(|(key, value)| (key.into(), value)).collect()
}

fn columns(points: &[Map<String, Value>]) -> Map<String, Value> {
    points[0]
        .keys()
        .map(|key| (key.clone(), points.iter().map(|point| point[key].clone()).collect()))
        .collect()
}
