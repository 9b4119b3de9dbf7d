//! The files of a results folder, in the shapes that the page and the figures need.

mod accesses;
mod kernels;
mod samples;
mod stacks;

pub(crate) use accesses::Accesses;
use ergscope_results::{Error, Folder, Row, Run, Stats, Table};
pub(crate) use kernels::{Kernel, stall_name};
pub(crate) use samples::Samples;
pub(crate) use stacks::Frame;

/// The rows of functions.csv that are read, which are the costliest.
const FUNCTIONS: usize = 2000;

/// A run. Whatever it did not write is empty.
pub(crate) struct Data<'a> {
    pub(crate) run: &'a Run,
    pub(crate) stats: &'a Stats,
    pub(crate) samples: Samples,
    /// Those of the CPU, and of the GPU.
    pub(crate) accesses: Vec<Accesses>,
    pub(crate) kernels: Vec<Kernel<'a>>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) functions: Table,
    pub(crate) hierarchy: Table,
    pub(crate) floorplan: Table,
}

impl Data<'_> {
    pub(crate) fn read(folder: &Folder) -> Result<Data<'_>, Error> {
        Ok(Data {
            run: &folder.results().run,
            stats: &folder.results().stats,
            samples: Samples::of(&folder.table("samples.csv")?),
            accesses: Accesses::of(&folder.table("accesses.csv")?),
            kernels: kernels::read(folder)?,
            frames: stacks::frames(&folder.text("stacks.folded")?.unwrap_or_default()),
            functions: folder.head("functions.csv", FUNCTIONS)?,
            hierarchy: folder.table("hierarchy.csv")?,
            floorplan: folder.table("floorplan.csv")?,
        })
    }

    /// A statistic, which is zero if the run lacks it.
    pub(crate) fn stat(&self, name: &str) -> f64 {
        self.stats.get(name).unwrap_or(0.0)
    }

    pub(crate) fn is_timed(&self) -> bool {
        self.stat("time.seconds") > 0.0
    }

    /// What functions are ranked by.
    pub(crate) fn cost(&self) -> &'static str {
        if self.is_timed() { "cycles" } else { "instructions" }
    }

    /// The caches among the rows of hierarchy.csv, each once.
    pub(crate) fn caches(&self) -> Vec<Row<'_>> {
        let mut caches: Vec<Row> = self.hierarchy.rows().filter(|row| row.text("kind") == "cache").collect();
        caches.sort_by_key(|row| row.text("name"));
        caches.dedup_by_key(|row| row.text("name"));
        caches
    }
}

/// A cache or memory as people call it: `gpu.mem.l1d` is `GPU L1D`.
pub(crate) fn part_name(name: &str) -> String {
    let (chip, name) = name.strip_prefix("gpu.").map_or(("", name), |name| ("GPU ", name));
    let name = name.trim_start_matches("mem.");
    let is_level = name.len() <= 3 && name.starts_with('l');
    format!("{chip}{}", if is_level { name.to_uppercase() } else { name.into() })
}
