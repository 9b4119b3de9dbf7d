//! The DRAM report: the system, and each controller.

use super::Report;
use crate::counts::{Counts, Part};
use crate::files::dram::System;

const KEYS: [(&str, &str); 8] = [
    ("Reads", "read_requests"),
    ("Writes", "write_requests"),
    ("ReadsAnswered", "reads_answered"),
    ("ReadCommands", "reads"),
    ("WriteCommands", "writes"),
    ("Activates", "activates"),
    ("Precharges", "precharges"),
    ("Bytes", "bytes"),
];

/// The controllers' statistics stand under `dram.controllerN`. `read_cycles` has each one's latencies, summed.
pub(crate) fn write(system: &System, cycles: u64, counts: &Counts, read_cycles: &[u64]) -> String {
    let mut report = Report::default();
    report.section(format!("DRAMsystem.{}", system.name));
    report.put("Frequency", system.frequency_mhz);
    report.put("Cycles", cycles);
    report.put("Requests", system.requests.len());
    statistics(&mut report, &counts.of_part("dram"), read_cycles.iter().sum());
    for (index, (name, _)) in system.controllers.iter().enumerate() {
        report.section(format!("DRAMsystem.{}.Controller.{name}", system.name));
        statistics(&mut report, &counts.of_part(format!("dram.controller{index}")), read_cycles[index]);
    }
    report.0
}

fn statistics(report: &mut Report, counts: &Part, read_cycles: u64) {
    KEYS.into_iter().for_each(|(key, name)| report.put(key, counts.get(name)));
    let (accesses, hits) = (counts.get("accesses"), counts.get("row_hits"));
    report.put("RowHits", hits);
    report.put("RowMisses", accesses - hits);
    report.put_ratio("RowHitRatio", hits, accesses);
    report.put_ratio("AverageReadLatency", read_cycles, counts.get("reads_answered"));
    report.put_ratio("BusUtilization", counts.get("bus_busy_cycles"), counts.get("cycles"));
}
