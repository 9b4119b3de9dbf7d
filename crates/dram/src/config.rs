//! What users set.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::standard::{Geometry, GeometrySettings, Standard, Supply, SupplySettings, Timing, TimingSettings};

pub(crate) const MAX_BANKS_PER_CHANNEL: u64 = 256;
const MAX_QUEUE: u32 = 4096;

/// The order in which a controller serves requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheduler {
    /// First ready, first come: banks take turns, and within a bank row hits go first.
    FrFcfs,
    /// First come, first served: data moves in order of arrival, though banks open their rows ahead.
    Fcfs,
}

/// When a row is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PagePolicy {
    /// When another row of its bank is wanted.
    Open,
    /// After every access.
    Closed,
}

/// A part of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Field {
    /// The channel.
    Channel,
    /// The rank in its channel.
    Rank,
    /// The bank group in its rank.
    BankGroup,
    /// The bank in its group.
    Bank,
    /// The row in its bank.
    Row,
    /// The burst in its row.
    Column,
}

/// DRAM devices and their controllers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The data sheet to start from: ddr3-1600, ddr4-3200, ddr5-4800, gddr5 or hbm2.
    pub standard: Standard,
    /// The order of service: fr-fcfs or fcfs.
    pub scheduler: Scheduler,
    /// Whether a row stays open after an access: open or closed.
    pub page_policy: PagePolicy,
    /// Reads that may wait in a channel for room in their banks' queues.
    pub read_queue: u32,
    /// Writes that a channel buffers. A full buffer drains as a batch.
    pub write_buffer: u32,
    /// The buffer also drains when it holds more writes than this and the banks have nothing to do.
    pub idle_drain_above: u32,
    /// Requests in each bank's queue, among which the scheduler chooses.
    pub bank_queue: u32,
    /// Accesses to an open row after which younger hits no longer keep it open.
    pub row_hit_cap: u32,
    /// Whether ranks are refreshed.
    pub refresh: bool,
    /// The order of row, rank, bank, bank-group, channel and column in an address, highest first.
    /// The default depends on the standard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub address_map: Option<Vec<Field>>,
    /// Consecutive bytes that stay in one row, below every field of the map. The default is one burst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interleave: Option<Bytes>,
    /// Whether the row number permutes the banks, so that large strides spread over them.
    pub bank_hash: bool,
    /// How the devices are organised.
    pub geometry: GeometrySettings,
    /// The clock, and timings in its cycles.
    pub timing: TimingSettings,
    /// One device's supply, in volts and milliamperes.
    pub supply: SupplySettings,
}

impl Default for Config {
    fn default() -> Config {
        Config::of(Standard::default())
    }
}

impl Config {
    /// A standard as its data sheet gives it, behind the default controller.
    pub fn of(standard: Standard) -> Config {
        Config {
            standard,
            scheduler: Scheduler::FrFcfs,
            page_policy: PagePolicy::Open,
            read_queue: 32,
            write_buffer: 32,
            idle_drain_above: 8,
            bank_queue: 8,
            row_hit_cap: 4,
            refresh: true,
            address_map: None,
            interleave: None,
            bank_hash: false,
            geometry: GeometrySettings::default(),
            timing: TimingSettings::default(),
            supply: SupplySettings::default(),
        }
    }

    /// The standard's geometry, with the settings applied.
    pub fn geometry(&self) -> Geometry {
        self.geometry.over(self.standard)
    }

    /// The standard's timings, with the settings applied.
    pub fn timing(&self) -> Timing {
        self.timing.over(self.standard)
    }

    /// The standard's currents, with the settings applied.
    pub fn supply(&self) -> Supply {
        self.supply.over(self.standard)
    }

    pub(crate) fn fields(&self) -> &[Field] {
        use Field::*;
        self.address_map.as_deref().unwrap_or(match self.standard {
            Standard::Hbm2 => &[Row, Rank, BankGroup, Bank, Channel, Column],
            _ => &[Row, Channel, Rank, Bank, BankGroup, Column],
        })
    }

    /// Refuses settings that cannot be simulated.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("read_queue", self.read_queue, 1..=MAX_QUEUE)?;
        ConfigError::check_range("write_buffer", self.write_buffer, 1..=MAX_QUEUE)?;
        ConfigError::check_range("idle_drain_above", self.idle_drain_above, 0..=MAX_QUEUE)?;
        ConfigError::check_range("bank_queue", self.bank_queue, 1..=256)?;
        ConfigError::check_range("row_hit_cap", self.row_hit_cap, 1..=1 << 20)?;
        check_geometry(&self.geometry()).map_err(|error| error.within("geometry"))?;
        self.check_timing().map_err(|error| error.within("timing"))?;
        check_supply(&self.supply()).map_err(|error| error.within("supply"))?;
        self.check_address_map()
    }

    fn check_timing(&self) -> Result<(), ConfigError> {
        let t = self.timing();
        t.check_limits()?;
        let closing = t.t_ras.max(t.cwl + t.t_burst + t.t_wr).max(t.t_rtp) + t.t_rp;
        let geometry = self.geometry();
        let activate_gap = t.t_rrd_l.max(t.t_rrd_s).max(t.t_faw.div_ceil(4)).max(t.t_32aw.div_ceil(32));
        let opening =
            geometry.banks_per_rank() * activate_gap + t.t_faw.max(t.t_32aw) + t.t_rcd.max(t.t_rcd_wr);
        let least = closing + geometry.banks_per_channel() * t.t_ppd.max(1) + t.t_rfc + opening;
        if self.refresh && t.t_refi < least {
            let cause =
                format!("must be at least {least} with these timings, or refreshes leave no time for work");
            return Err(ConfigError::new("t_refi", cause));
        }
        Ok(())
    }

    fn check_address_map(&self) -> Result<(), ConfigError> {
        let fields = self.fields();
        if fields.len() != 6 || (1..fields.len()).any(|index| fields[..index].contains(&fields[index])) {
            let cause = "must name each of row, rank, bank, bank-group, channel and column once";
            return Err(ConfigError::new("address_map", cause));
        }
        let geometry = self.geometry();
        let limits = geometry.request_bytes()..=geometry.row_bytes;
        self.interleave.map_or(Ok(()), |bytes| ConfigError::check_power_of_two("interleave", bytes.0, limits))
    }
}

fn check_geometry(geometry: &Geometry) -> Result<(), ConfigError> {
    geometry.check_limits()?;
    ConfigError::check_power_of_two("bus_bits", geometry.bus_bits, 8..=1024)?;
    ConfigError::check_power_of_two("device_bits", geometry.device_bits, 4..=geometry.bus_bits)?;
    ConfigError::check_power_of_two("burst_length", geometry.burst_length, 1..=64)?;
    ConfigError::check_power_of_two("row_bytes", geometry.row_bytes, geometry.request_bytes()..=1 << 20)?;
    let banks = geometry.banks_per_channel();
    if banks > MAX_BANKS_PER_CHANNEL {
        let cause =
            format!("a channel may have {MAX_BANKS_PER_CHANNEL} banks over all its ranks, not {banks}");
        return Err(ConfigError::new("ranks", cause));
    }
    Ok(())
}

/// An operation's energy is what it draws above standby, which must not be negative.
fn check_supply(supply: &Supply) -> Result<(), ConfigError> {
    supply.check_limits()?;
    ConfigError::check_range("idd2n", supply.idd2n, 0.0..=supply.idd3n)?;
    let standby = supply.idd3n;
    let working =
        [("idd0", supply.idd0), ("idd4r", supply.idd4r), ("idd4w", supply.idd4w), ("idd5", supply.idd5)];
    match working.into_iter().find(|&(_, current)| current < standby) {
        Some((key, _)) => {
            Err(ConfigError::new(key, format!("must be at least the standby current, {standby}")))
        }
        None => Ok(()),
    }
}
