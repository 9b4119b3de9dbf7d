//! The DRAM file: systems of controllers, and the requests to give them.

use std::path::Path;

use ergscope_dram::{Config, GeometrySettings, PagePolicy, Standard, TimingSettings};

use super::frequency;
use crate::error::{Error, Place, Warnings, unknown};
use crate::ini::{self, Entry, Ini, Key, Schema, Section, Values, choose, integer};

const MAX_TIMING: u64 = 10_000;

pub(crate) struct System {
    pub(crate) name: String,
    pub(crate) frequency_mhz: u32,
    /// In the order of their addresses.
    pub(crate) controllers: Vec<(String, Config)>,
    /// In order of time.
    pub(crate) requests: Vec<Request>,
}

pub(crate) struct Request {
    pub(crate) cycle: u64,
    pub(crate) is_write: bool,
    pub(crate) address: u64,
    pub(crate) place: Place,
}

fn system_keys() -> Vec<Key> {
    vec![Key::number("NumLogicalChannels", 0, 1..=256).optional()]
}

fn controller_keys() -> Vec<Key> {
    let timing = |name, default| Key::number(name, default, 1..=MAX_TIMING);
    vec![
        Key::number("NumPhysicalChannels", 1, 1..=256),
        Key::number("NumRanks", 8, 1..=16),
        Key::power_of_two("NumDevicesPerRank", 1, 1..=256),
        Key::number("NumBanksPerDevice", 1, 1..=64),
        Key::number("NumRowsPerBank", 8192, 1..=1 << 24),
        Key::power_of_two("NumColumnPerRow", 1024, 1..=1 << 20).alias("NumColumnsPerRow"),
        Key::power_of_two("NumBitsPerColumn", 16, 4..=1024),
        Key::capacity("RequestQueueDepth", 32, 1..=4096),
        Key::choice("RowBufferPolicy", &["OpenPage", "ClosePage", "hybird", "Hybrid"]),
        Key::choice("SchedulingPolicy", &["RankBank", "BankRank"]).without_effect(),
        timing("tCAS", 24),
        timing("tRCD", 10),
        timing("tRP", 10),
        timing("tRAS", 24),
        timing("tCWL", 9),
        timing("tCCD", 4),
    ]
}

pub(crate) fn schema() -> Schema {
    Schema(vec![
        ("General", vec![frequency(1000)]),
        ("DRAMsystem.NAME", system_keys()),
        ("DRAMsystem.NAME.Controller.CONTROLLER", controller_keys()),
        ("DRAMsystem.NAME.Requests", vec![Key::text("Request[0]")]),
    ])
}

pub(crate) fn read(path: &Path, warnings: &mut Warnings) -> Result<Vec<System>, Error> {
    let ini = Ini::open(path)?;
    let frequency_mhz = ini.read("General", &[frequency(1000)], warnings)?.count("Frequency");
    let (mut heads, mut parts) = (Vec::new(), Vec::new());
    for section in ini.sections.iter().filter(|section| !section.name.eq_ignore_ascii_case("General")) {
        let words: Vec<&str> = section.name.split('.').map(str::trim).collect();
        let is = |index: usize, word: &str| words[index].eq_ignore_ascii_case(word);
        match words[..] {
            [_, name] if is(0, "DRAMsystem") => heads.push((name, section)),
            [_, system, _] if is(0, "DRAMsystem") && is(2, "Requests") => parts.push((system, None, section)),
            [_, system, _, name] if is(0, "DRAMsystem") && is(2, "Controller") => {
                parts.push((system, Some(name), section))
            }
            _ => {
                let forms = schema().0.into_iter().map(|section| section.0);
                return Err(Error::at(&section.place, unknown("section", &section.name, forms)));
            }
        }
    }
    if let Some(orphan) =
        parts.iter().find(|part| !heads.iter().any(|head| head.0.eq_ignore_ascii_case(part.0)))
    {
        return Err(Error::at(&orphan.2.place, unknown("system", orphan.0, heads.iter().map(|head| head.0))));
    }
    let system = |(name, head): (&str, &Section)| {
        let own = parts.iter().filter(|part| part.0.eq_ignore_ascii_case(name)).map(|part| (part.1, part.2));
        system(name, head, own, frequency_mhz, warnings)
    };
    heads.into_iter().map(system).collect()
}

/// Of the `parts`, those with a name are controllers.
fn system<'a>(
    name: &str,
    head: &Section,
    parts: impl Iterator<Item = (Option<&'a str>, &'a Section)>,
    frequency_mhz: u32,
    warnings: &mut Warnings,
) -> Result<System, Error> {
    let mut system =
        System { name: name.into(), frequency_mhz, controllers: Vec::new(), requests: Vec::new() };
    let mut inherited: Vec<Entry> = Vec::new();
    for (name, section) in parts {
        let Some(name) = name else {
            for entry in section.numbered("Request", warnings)? {
                system.requests.push(request(&entry).map_err(|cause| entry.error(cause))?);
            }
            continue;
        };
        inherited.retain(|old| !section.entries.iter().any(|new| new.key.eq_ignore_ascii_case(&old.key)));
        inherited.extend(section.entries.iter().cloned());
        let values =
            Section { entries: inherited.clone(), ..section.clone() }.read(&controller_keys(), warnings)?;
        system.controllers.push((name.into(), controller(&values, frequency_mhz, warnings)?));
    }
    system.requests.sort_by_key(|request| request.cycle);
    let (values, count) = (head.read(&system_keys(), warnings)?, system.controllers.len() as u64);
    if count == 0 || values.optional_number("NumLogicalChannels").is_some_and(|channels| channels != count) {
        return Err(
            values.error("NumLogicalChannels", format!("there are {count} controller sections; each is one"))
        );
    }
    Ok(system)
}

/// The timings that the file has no key for put no limit on the commands.
fn controller(values: &Values, frequency_mhz: u32, warnings: &mut Warnings) -> Result<Config, Error> {
    let number = |key| Some(values.number(key));
    let bus_bits = values.number("NumDevicesPerRank") * values.number("NumBitsPerColumn");
    let geometry = GeometrySettings {
        channels: number("NumPhysicalChannels"),
        ranks: number("NumRanks"),
        bank_groups: Some(1),
        banks_per_group: number("NumBanksPerDevice"),
        rows: number("NumRowsPerBank"),
        row_bytes: Some(values.number("NumColumnPerRow") * bus_bits / 8),
        bus_bits: Some(bus_bits),
        device_bits: number("NumBitsPerColumn"),
        ..GeometrySettings::default()
    };
    let (rcd, ccd) = (number("tRCD"), number("tCCD"));
    let mut timing =
        TimingSettings { t_ck_ns: Some(1e3 / f64::from(frequency_mhz)), ..TimingSettings::default() };
    (timing.cl, timing.cwl, timing.t_rp, timing.t_ras) =
        (number("tCAS"), number("tCWL"), number("tRP"), number("tRAS"));
    (timing.t_rcd, timing.t_rcd_wr) = (rcd, rcd);
    (timing.t_burst, timing.t_ccd_s, timing.t_ccd_l, timing.t_ccd_l_wr) = (ccd, ccd, ccd, ccd);
    (timing.t_rrd_s, timing.t_rrd_l, timing.t_rtp) = (Some(1), Some(1), Some(1));
    (timing.t_wtr_s, timing.t_wtr_l, timing.t_faw, timing.t_wr) = (Some(0), Some(0), Some(0), Some(0));
    let policy = values.text("RowBufferPolicy");
    if !policy.ends_with("Page") {
        warnings.at(
            &values.place_of("RowBufferPolicy"),
            "RowBufferPolicy: the model has no hybrid, and keeps rows open",
        );
    }
    let config = Config {
        page_policy: if policy == "ClosePage" { PagePolicy::Closed } else { PagePolicy::Open },
        read_queue: values.count("RequestQueueDepth"),
        write_buffer: values.count("RequestQueueDepth"),
        idle_drain_above: 0,
        refresh: false,
        geometry,
        timing,
        ..Config::of(Standard::Ddr3_1600)
    };
    config.validate().map_err(|error| Error::at(&values.place, error))?;
    Ok(config)
}

fn request(entry: &Entry) -> Result<Request, String> {
    let words: Vec<&str> = entry.value().split_whitespace().collect();
    let [cycle, kind, address] = words[..] else { return Err("write CYCLE READ|WRITE 0xADDRESS".into()) };
    Ok(Request {
        cycle: ini::cycle(cycle)?,
        is_write: choose(kind, &["READ", "WRITE"])? == 1,
        address: integer(address)?,
        place: entry.place.clone(),
    })
}
