//! results.csv, runs.csv and the page, made from what a sweep's folder holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ergscope_report::{Study, Trial};
use ergscope_results::{Cell, PAGE_FILE, Results, Stats, write_whole};
use serde::{Deserialize, Serialize};

use crate::error::About;
use crate::outcome::Outcome;
use crate::store::{RUNS, Store, read_json, write_json};
use crate::{Error, Plan, Status};

const LAYOUT_FILE: &str = "sweep.json";
const RESULTS_FILE: &str = "results.csv";
const RUNS_FILE: &str = "runs.csv";
/// The version of sweep.json. It grows only when an older reader would misread the file.
const FORMAT: u64 = 1;

/// The shape of the latest plan that ran in a folder.
#[derive(Serialize, Deserialize)]
pub(crate) struct Layout {
    format: u64,
    title: String,
    programs: Vec<String>,
    axes: Vec<String>,
    /// Each point's value on each axis.
    points: Vec<Vec<String>>,
    baseline: usize,
    /// Each program's run at each point.
    keys: Vec<String>,
}

impl Layout {
    pub(crate) fn of(plan: &Plan, keys: Vec<String>) -> Layout {
        Layout {
            format: FORMAT,
            title: plan.title.clone(),
            programs: plan.programs.iter().map(|(name, _)| name.clone()).collect(),
            axes: plan.axes.clone(),
            points: plan.points.iter().map(|point| point.values.clone()).collect(),
            baseline: plan.baseline,
            keys,
        }
    }

    pub(crate) fn write(&self, store: &Store) -> Result<(), Error> {
        write_json(&store.root().join(LAYOUT_FILE), self)
    }

    fn read(folder: &Path) -> Result<Layout, Error> {
        if !is_sweep(folder) {
            return Err(Error::at(folder, format!("this is not a sweep's folder: it has no {LAYOUT_FILE}")));
        }
        let path = folder.join(LAYOUT_FILE);
        let layout: Layout = read_json(&path)?;
        if layout.format != FORMAT {
            return Err(Error::at(
                &path,
                format!("this release reads format {FORMAT}, not format {}", layout.format),
            ));
        }
        let is_whole = layout.keys.len() == layout.programs.len() * layout.points.len()
            && layout.baseline < layout.points.len()
            && layout.points.iter().all(|point| point.len() == layout.axes.len());
        if is_whole { Ok(layout) } else { Err(Error::at(&path, "the file is damaged; run the sweep again")) }
    }

    /// The study, and the name of every statistic that a run has.
    fn study(&self, store: &Store) -> (Study, BTreeSet<String>) {
        let mut names = BTreeSet::new();
        let mut study = Study::new(&self.title, self.axes.clone(), self.points.clone(), self.baseline);
        for (program, keys) in self.programs.iter().zip(self.keys.chunks(self.points.len())) {
            let trial = |key: &String| {
                let (outcome, stats) = result(store, key);
                names.extend(stats.values().map(|(name, _)| name.to_string()));
                let folder =
                    if outcome.status == Status::Pending { String::new() } else { format!("{RUNS}/{key}") };
                Trial::new(outcome.status.name(), &outcome.message, &folder, &stats)
            };
            study.add(program, keys.iter().map(trial).collect());
        }
        (study, names)
    }

    /// Writes a table whose rows start with the program, the point and the status. It may be too long for memory.
    fn write_table(
        &self,
        store: &Store,
        name: &str,
        columns: Vec<String>,
        cells: impl Fn(&str) -> (Status, Vec<Cell>),
    ) -> Result<(), Error> {
        let path = store.root().join(name);
        let file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(store.root());
        let mut table = csv::Writer::from_writer(file.about(&path)?);
        let header = [&["program".into()], &self.axes[..], &["status".into()], &columns].concat();
        table.write_record(header.into_iter().map(|name| Cell::Text(name).written())).about(&path)?;
        let places =
            self.programs.iter().flat_map(|program| self.points.iter().map(move |point| (program, point)));
        for ((program, point), key) in places.zip(&self.keys) {
            let (status, cells) = cells(key);
            let mut row = vec![Cell::from(program.as_str()).written()];
            row.extend(point.iter().map(|value| axis_cell(value)));
            row.push(status.name().into());
            row.extend(cells.into_iter().map(Cell::written));
            table.write_record(row).about(&path)?;
        }
        table
            .into_inner()
            .map_err(|failure| failure.into_error())
            .about(&path)?
            .persist(&path)
            .map(drop)
            .about(&path)
    }
}

/// A negative number is no formula.
fn axis_cell(value: &str) -> String {
    if value.parse().is_ok_and(f64::is_finite) { value.into() } else { Cell::from(value).written() }
}

fn outcome_of(store: &Store, key: &str) -> Outcome {
    store.outcome(key).unwrap_or(Outcome::passing(Status::Pending, String::new()))
}

/// Only a run that is ok has statistics, so that a partial one never passes for a fast one.
fn result(store: &Store, key: &str) -> (Outcome, Stats) {
    let outcome = outcome_of(store, key);
    match (outcome.status == Status::Ok).then(|| Results::read(&store.run(key))) {
        Some(Ok(results)) => (outcome, results.stats),
        Some(Err(error)) => (Outcome::passing(Status::Lost, error.to_string()), Stats::default()),
        None => (outcome, Stats::default()),
    }
}

/// Whether a sweep wrote this folder.
pub fn is_sweep(folder: &Path) -> bool {
    folder.join(LAYOUT_FILE).is_file()
}

/// What a sweep has found so far.
pub fn study(folder: &Path) -> Result<Study, Error> {
    Ok(Layout::read(folder)?.study(&Store::at(folder)?).0)
}

/// Writes the tables and the page of what a sweep has found so far, and returns that.
pub fn collect(folder: &Path) -> Result<Study, Error> {
    let (layout, store) = (Layout::read(folder)?, Store::at(folder)?);
    let (study, names) = layout.study(&store);
    // A setting and a statistic may share a name.
    let column =
        |name: &String| if layout.axes.contains(name) { format!("stats.{name}") } else { name.clone() };
    layout.write_table(&store, RESULTS_FILE, names.iter().map(column).collect(), |key| {
        let (outcome, stats) = result(&store, key);
        let values: BTreeMap<_, _> = stats.values().collect();
        let cell = |name: &String| values.get(name.as_str()).map_or("".into(), |&value| Cell::Number(value));
        (outcome.status, names.iter().map(cell).collect())
    })?;
    layout.write_table(&store, RUNS_FILE, vec!["folder".into(), "message".into()], |key| {
        let outcome = outcome_of(&store, key);
        (outcome.status, vec![Cell::Text(format!("{RUNS}/{key}")), Cell::Text(outcome.message)])
    })?;
    write_whole(&store.root().join(PAGE_FILE), study.page().as_bytes())?;
    Ok(study)
}
