//! What a channel counts, and the energy that follows from it.

use crate::config::Config;

ergscope_engine::counters! {
    /// What a DRAM channel counts.
    pub(crate) struct Counters {
        /// Cycles of the DRAM clock, summed over channels.
        cycles: "cycles",
        /// Reads that reached the controller.
        read_requests: "requests",
        /// Writes that reached the controller.
        write_requests: "requests",
        /// Requests that needed no command, because one for the same burst was waiting.
        merged: "requests",
        /// Reads whose data was returned.
        reads_answered: "requests",
        /// Time from a read's arrival to its data, summed over reads.
        read_time_ns: "ns",
        /// Activate commands.
        activates: "commands",
        /// Precharges, automatic ones included.
        precharges: "commands",
        /// Read commands.
        reads: "commands",
        /// Write commands.
        writes: "commands",
        /// Refresh commands, each for all banks of a rank.
        refreshes: "commands",
        /// Read and write commands.
        accesses: "commands",
        /// Read and write commands that found their row opened for an earlier one.
        row_hits: "commands",
        /// Batches in which buffered writes were drained.
        write_drains: "batches",
        /// Bytes that crossed the data bus.
        bytes: "bytes",
        /// Cycles in which the data bus was busy.
        bus_busy_cycles: "cycles",
        /// Cycles in which a rank had a bank open, summed over ranks.
        active_cycles: "cycles",
    }
    ratios {
        /// The share of read and write commands that were row hits.
        row_hit_rate: "fraction" = row_hits / accesses,
        /// Mean time from a read's arrival to its data.
        read_latency_ns: "ns" = read_time_ns / reads_answered,
        /// The share of cycles in which the data bus was busy.
        bus_utilization: "fraction" = bus_busy_cycles / cycles,
    }
}

ergscope_engine::counters! {
    /// The energy of a channel's devices, from their IDD currents.
    pub(crate) struct Energy {
        /// Energy of activates and precharges, above standby.
        activate_pj: "pJ",
        /// Energy of reads, above standby.
        read_pj: "pJ",
        /// Energy of writes, above standby.
        write_pj: "pJ",
        /// Energy of refreshes, above standby.
        refresh_pj: "pJ",
        /// Standby energy.
        standby_pj: "pJ",
        /// The part of the standby energy that is due to open rows.
        open_rows_pj: "pJ",
        /// All the energy of the DRAM devices.
        total_pj: "pJ",
    }
}

impl Energy {
    pub(crate) fn of(counters: &Counters, config: &Config) -> Energy {
        let (geometry, t, s) = (config.geometry(), config.timing(), config.supply());
        // Volts times milliamperes times nanoseconds are picojoules.
        let scale = s.vdd * t.t_ck_ns * (geometry.bus_bits / geometry.device_bits) as f64;
        let energy =
            |count: u64, cycles: u64, current: f64| (count as f64 * cycles as f64 * current * scale) as u64;
        let activate_pj = energy(counters.activates, t.t_ras, s.idd0 - s.idd3n).saturating_add(energy(
            counters.activates,
            t.t_rp,
            s.idd0 - s.idd2n,
        ));
        let read_pj = energy(counters.reads, t.t_burst, s.idd4r - s.idd3n);
        let write_pj = energy(counters.writes, t.t_burst, s.idd4w - s.idd3n);
        let refresh_pj = energy(counters.refreshes, t.t_rfc, s.idd5 - s.idd3n);
        let open_rows_pj = energy(counters.active_cycles, 1, s.idd3n - s.idd2n);
        let standby_pj = energy(counters.cycles, geometry.ranks, s.idd2n).saturating_add(open_rows_pj);
        let total_pj =
            [activate_pj, read_pj, write_pj, refresh_pj].into_iter().fold(standby_pj, u64::saturating_add);
        Energy { activate_pj, read_pj, write_pj, refresh_pj, standby_pj, open_rows_pj, total_pj }
    }
}
