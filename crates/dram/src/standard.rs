//! The data sheets: one row for each parameter, one column for each standard.
//!
//! DDR4, GDDR5 and HBM2 are the parts that DRAMsim3 ships. DDR3 (4 Gb, x8) and DDR5 (16 Gb, x8) have the
//! commonly published timings of their speed bins, and estimated currents.

use ergscope_engine::{Clock, ConfigError, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A kind of DRAM, at one speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Standard {
    /// DDR3 at 1600 MT/s.
    #[serde(rename = "ddr3-1600")]
    Ddr3_1600,
    /// DDR4 at 3200 MT/s.
    #[default]
    #[serde(rename = "ddr4-3200")]
    Ddr4_3200,
    /// DDR5 at 4800 MT/s. A channel is one of a module's two 32-bit halves.
    #[serde(rename = "ddr5-4800")]
    Ddr5_4800,
    /// GDDR5 at 6 GT/s.
    #[serde(rename = "gddr5")]
    Gddr5,
    /// One stack of HBM2 at 2 GT/s.
    #[serde(rename = "hbm2")]
    Hbm2,
}

impl Standard {
    /// Every standard, in the order of the tables' columns.
    pub const ALL: [Standard; 5] =
        [Standard::Ddr3_1600, Standard::Ddr4_3200, Standard::Ddr5_4800, Standard::Gddr5, Standard::Hbm2];

    /// Whether a row command and a column command may go in the same cycle.
    pub(crate) fn has_two_command_buses(self) -> bool {
        self == Standard::Hbm2
    }
}

/// Declares a table, and a struct of optional settings that replace its values.
macro_rules! data_sheet {
    (
        $(#[$about:meta])* $table:ident,
        $(#[$about_settings:meta])* $settings:ident,
        $($(#[$meaning:meta])+ $name:ident: $type:ty = $values:expr, $limits:expr;)+
    ) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub struct $table {
            $($(#[$meaning])+ pub $name: $type,)+
        }

        $(#[$about_settings])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $settings {
            $(
                $(#[$meaning])+
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )+
        }

        impl $settings {
            pub(crate) fn over(&self, standard: Standard) -> $table {
                $table { $($name: self.$name.unwrap_or($values[standard as usize]),)+ }
            }
        }

        impl $table {
            pub(crate) fn check_limits(&self) -> Result<(), ConfigError> {
                $(ConfigError::check_range(stringify!($name), self.$name, $limits)?;)+
                Ok(())
            }
        }
    };
}

data_sheet! {
    /// How the devices are organised.
    Geometry,
    /// How the devices are organised. What is left out comes from the standard.
    GeometrySettings,
    //                         DDR3   DDR4   DDR5  GDDR5   HBM2
    /// Channels, each with its own controller and buses.
    channels:        u64 = [     1,     1,     2,     1,     8], 1..=256;
    /// Ranks in a channel.
    ranks:           u64 = [     2,     2,     1,     1,     1], 1..=16;
    /// Bank groups in a rank.
    bank_groups:     u64 = [     1,     4,     8,     1,     4], 1..=16;
    /// Banks in a group.
    banks_per_group: u64 = [     8,     4,     4,    16,     4], 1..=64;
    /// Rows in a bank.
    rows:            u64 = [ 65536, 65536, 65536, 16384, 32768], 1..=1 << 24;
    /// Bytes in a row, over all the devices of a rank.
    row_bytes:       u64 = [  8192,  8192,  4096, 16384,  2048], 8..=1 << 20;
    /// The width of a channel's data bus.
    bus_bits:        u64 = [    64,    64,    32,   128,   128], 8..=1024;
    /// The width of one device.
    device_bits:     u64 = [     8,     8,     8,    32,   128], 4..=1024;
    /// Transfers in a burst. One burst serves one request.
    burst_length:    u64 = [     8,     8,    16,     8,     4], 1..=64;
}

const LONGEST: u64 = 10_000;

data_sheet! {
    /// The clock, and timings in its cycles.
    Timing,
    /// The clock, and timings in its cycles. What is left out comes from the standard.
    TimingSettings,
    //                    DDR3   DDR4   DDR5  GDDR5   HBM2
    /// The period of the command clock, in nanoseconds.
    t_ck_ns:    f64 = [  1.25,  0.63, 0.416, 0.667,   1.0], 0.01..=100.0;
    /// The time for which a burst holds the data bus.
    t_burst:    u64 = [     4,     4,     8,     2,     2], 1..=LONGEST;
    /// Read to first data.
    cl:         u64 = [    11,    22,    40,    24,    14], 1..=LONGEST;
    /// Write to first data.
    cwl:        u64 = [     8,    16,    38,     7,     4], 1..=LONGEST;
    /// Activate to read.
    t_rcd:      u64 = [    11,    22,    39,    24,    14], 1..=LONGEST;
    /// Activate to write.
    t_rcd_wr:   u64 = [    11,    22,    39,    20,    14], 1..=LONGEST;
    /// Precharge to activate.
    t_rp:       u64 = [    11,    22,    39,    24,    14], 1..=LONGEST;
    /// Activate to precharge. tRC is tRAS + tRP.
    t_ras:      u64 = [    28,    52,    77,    56,    34], 1..=LONGEST;
    /// Column command to column command, in another bank group.
    t_ccd_s:    u64 = [     4,     4,     8,     2,     1], 1..=LONGEST;
    /// Read to read, in the same bank group.
    t_ccd_l:    u64 = [     4,     8,    12,     2,     2], 1..=LONGEST;
    /// Write to write, in the same bank group.
    t_ccd_l_wr: u64 = [     4,     8,    48,     2,     2], 1..=LONGEST;
    /// Activate to activate, in another bank group.
    t_rrd_s:    u64 = [     5,     4,     8,    10,     4], 1..=LONGEST;
    /// Activate to activate, in the same bank group.
    t_rrd_l:    u64 = [     5,     8,    12,    10,     6], 1..=LONGEST;
    /// End of write data to read, in another bank group.
    t_wtr_s:    u64 = [     6,     4,     6,    10,     6], 0..=LONGEST;
    /// End of write data to read, in the same bank group.
    t_wtr_l:    u64 = [     6,    12,    24,    10,     8], 0..=LONGEST;
    /// The window in which a rank takes at most four activates.
    t_faw:      u64 = [    24,    34,    32,    40,    30], 0..=LONGEST;
    /// The window in which a rank takes at most 32 activates.
    t_32aw:     u64 = [     0,     0,     0,   360,     0], 0..=LONGEST;
    /// Precharge to precharge, in the same rank.
    t_ppd:      u64 = [     0,     0,     2,     5,     0], 0..=LONGEST;
    /// End of write data to precharge.
    t_wr:       u64 = [    12,    24,    72,    24,    16], 0..=LONGEST;
    /// Read to precharge.
    t_rtp:      u64 = [     6,    12,    18,     5,     5], 1..=LONGEST;
    /// The gap on the data bus when its driver changes.
    t_rtrs:     u64 = [     1,     1,     2,     1,     2], 0..=LONGEST;
    /// Refresh to activate.
    t_rfc:      u64 = [   208,   560,   709,    74,   260], 1..=LONGEST;
    /// The interval between a rank's refreshes.
    t_refi:     u64 = [  6240, 12480,  9375,  3800,  3900], 1..=10_000_000;
}

data_sheet! {
    /// One device's supply.
    Supply,
    /// One device's supply, in volts and milliamperes. What is left out comes from the standard.
    SupplySettings,
    //               DDR3   DDR4   DDR5  GDDR5   HBM2
    /// The supply voltage.
    vdd:   f64 = [  1.35,   1.2,   1.1,   1.5,   1.2], 0.0..=5.0;
    /// The current while one bank activates and precharges as fast as it may.
    idd0:  f64 = [  55.0,  57.0,  75.0,  71.0,  65.0], 0.0..=1e4;
    /// The current on standby, with every bank closed.
    idd2n: f64 = [  32.0,  37.0,  50.0,  60.0,  40.0], 0.0..=1e4;
    /// The current on standby, with a bank open.
    idd3n: f64 = [  38.0,  52.0,  65.0,  61.0,  55.0], 0.0..=1e4;
    /// The current during reads.
    idd4r: f64 = [ 157.0, 168.0, 230.0, 248.0, 390.0], 0.0..=1e4;
    /// The current during writes.
    idd4w: f64 = [ 125.0, 150.0, 240.0, 231.0, 500.0], 0.0..=1e4;
    /// The current during a refresh of all banks.
    idd5:  f64 = [ 235.0, 250.0, 280.0, 286.0, 250.0], 0.0..=1e4;
}

impl Timing {
    /// The command clock.
    pub fn clock(&self) -> Clock {
        Clock::from_period(Time::from_nanos_f64(self.t_ck_ns))
    }
}

impl Geometry {
    /// The bytes of one burst.
    pub fn request_bytes(&self) -> u64 {
        self.bus_bits / 8 * self.burst_length
    }

    /// The bytes of all channels.
    pub fn capacity(&self) -> u64 {
        self.channels * self.banks_per_channel() * self.rows * self.row_bytes
    }

    pub(crate) fn banks_per_rank(&self) -> u64 {
        self.bank_groups * self.banks_per_group
    }

    pub(crate) fn banks_per_channel(&self) -> u64 {
        self.ranks * self.banks_per_rank()
    }
}
