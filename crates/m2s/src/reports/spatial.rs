//! The spatial reports: a line for each interval of each compute unit that had work.

use std::path::PathBuf;

use crate::error::Error;
use crate::files::gpu::Family;
use crate::ini::Settings;

const EVERGREEN_FILE: &str = "report-cu-spatial";
const ACTIVE: &str = "active_cycles";
const MEMORY: (&str, &str) = ("MemAcc", "memory.transactions");
const MAPPED: (&str, &str) = ("MappedWGs", "groups_mapped");

pub(crate) struct Spatial {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    interval: u64,
    /// The GPU's cycle in which the current interval ends.
    pub(crate) boundary: u64,
    /// Each label, and its statistic.
    columns: &'static [(&'static str, &'static str)],
    /// For each unit in turn: its active cycles, and then the columns.
    pub(crate) statistics: Vec<String>,
    last: Vec<u64>,
}

impl Spatial {
    /// The report that a GPU's file asks for, if any.
    pub(crate) fn of(family: Family, file: &Settings) -> Result<Option<Spatial>, Error> {
        let values = &file[family.spatial_section()];
        let default = (family == Family::Evergreen).then_some(EVERGREEN_FILE);
        let (interval, path) =
            match (values.optional_number("Interval"), values.optional_text("File").or(default)) {
                (Some(interval), Some(path)) => (interval, path.into()),
                _ if values.place.line == 0 => return Ok(None),
                _ => return Err(Error::at(&values.place, "a spatial report needs Interval and File")),
            };
        let columns: &[(&str, &str)] = match family {
            Family::SouthernIslands => &[
                MEMORY,
                MAPPED,
                ("UnmappedWGs", "groups_finished"),
                ("ALUIssued", "classes.vector"),
                ("LDSIssued", "classes.local"),
            ],
            Family::Evergreen => &[
                ("CFInst", "cf_engine.instructions"),
                MEMORY,
                ("TEXInstn", "tex_engine.instructions"),
                ("ALUInstn", "alu_engine.instructions"),
            ],
            Family::Fermi => &[MEMORY, MAPPED],
        };
        let names = || [ACTIVE].into_iter().chain(columns.iter().map(|column| column.1));
        let units = 0..file["Device"].count(family.units_key());
        let statistics: Vec<String> =
            units.flat_map(|unit| names().map(move |name| format!("gpu.unit{unit}.{name}"))).collect();
        let last = vec![0; statistics.len()];
        Ok(Some(Spatial {
            path,
            text: String::new(),
            interval,
            boundary: interval,
            columns,
            statistics,
            last,
        }))
    }

    /// Ends an interval, given the values of its `statistics` and the GPU's cycles so far.
    pub(crate) fn close_interval(&mut self, values: Vec<u64>, cycles: u64) {
        let gains: Vec<u64> =
            values.iter().zip(&self.last).map(|(now, before)| now.saturating_sub(*before)).collect();
        for (unit, gains) in gains.chunks(1 + self.columns.len()).enumerate() {
            if gains.iter().any(|&gain| gain > 0) {
                let cells =
                    self.columns.iter().zip(&gains[1..]).map(|((label, _), gain)| format!("{label},{gain},"));
                self.text += &format!("CU,{unit},{}Cycles,{}\n", cells.collect::<String>(), self.boundary);
            }
        }
        self.last = values;
        self.boundary = (cycles / self.interval + 1).saturating_mul(self.interval);
    }
}
