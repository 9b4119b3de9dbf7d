//! A plan file: its programs, and the machines that its axes span. Reading one checks all of it.

mod points;
mod programs;

use std::path::Path;
use std::time::Duration;

use ergscope_engine::ConfigError;
use ergscope_machine::Document;
use serde::Deserialize;
use toml::{Table, Value};

use crate::job::Work;
use crate::{Cluster, Error};
use points::Point;

const MAX_POINTS: usize = 10_000;
const MAX_RUNS: usize = 100_000;

/// Says why the simulator would refuse these arguments, which start with its subcommand.
pub type Check<'a> = &'a dyn Fn(&[String]) -> Result<(), String>;

/// Every program and every point of a sweep.
#[derive(Debug)]
pub struct Plan {
    /// Its `[slurm]` table.
    pub cluster: Cluster,
    pub(crate) title: String,
    pub(crate) programs: Vec<(String, Work)>,
    pub(crate) axes: Vec<String>,
    pub(crate) points: Vec<Point>,
    pub(crate) baseline: usize,
}

/// The top level, but for the keys that a program may have too.
#[derive(Deserialize)]
struct PlanFile {
    machine: Option<String>,
    gpu: Option<String>,
    #[serde(default)]
    set: Table,
    programs: Table,
    #[serde(default)]
    axes: Table,
    #[serde(default)]
    baseline: Table,
    #[serde(default)]
    slurm: Cluster,
}

const PLAN_KEYS: &[&str] = &["machine", "gpu", "set", "programs", "axes", "baseline", "slurm"];

impl Plan {
    /// Reads a plan, and checks that every machine is valid and that every program can start.
    pub fn read(path: &Path, check: Check) -> Result<Plan, Error> {
        let document = Document::open(path)?;
        let file: PlanFile = document.read_at("", programs::COMMON_KEYS)?;
        let located = |error| Error::from(document.locate(&error));
        let grid = points::Grid::new(&file).map_err(located)?;
        if !(1..=MAX_RUNS).contains(&(grid.size() * file.programs.len())) {
            let cause = format!(
                "a sweep needs a program, such as gzip = [\"gzip\", \"-c\", \"input.txt\"], and has at most {MAX_RUNS} runs"
            );
            return Err(located(ConfigError::new("programs", cause)));
        }
        Ok(Plan {
            title: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            programs: programs::read(&document, &file.programs, check)?,
            axes: grid.names(),
            baseline: grid.baseline(&file.baseline).map_err(located)?,
            points: grid.points().map_err(located)?,
            cluster: file.slurm,
        })
    }

    /// Gives every run this time limit, in place of the file's.
    pub fn set_timeout(&mut self, limit: Duration) {
        self.programs.iter_mut().for_each(|(_, work)| work.timeout = Some(limit.as_secs_f64()));
    }

    /// What is allowed but doubtful about its machines, each said once.
    pub fn warnings(&self) -> Vec<&str> {
        let all = self.points.iter().flat_map(|point| &point.warnings).map(String::as_str);
        std::collections::BTreeSet::from_iter(all).into_iter().collect()
    }

    pub(crate) fn describe(&self, point: &Point) -> String {
        let settings = self.axes.iter().zip(&point.values).map(|(axis, value)| format!("{axis}={value}"));
        settings.collect::<Vec<_>>().join(" ")
    }
}

/// A value as it is written on the command line.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(float) => float.to_string(),
        other => other.to_string(),
    }
}

/// Reads a time such as `90`, `90s`, `1.5 min`, `2h` or `1d`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let plain = text.trim().to_ascii_lowercase();
    let (number, unit) = plain.split_at(plain.find(char::is_alphabetic).unwrap_or(plain.len()));
    let scale = match unit.trim_end_matches('s') {
        "" | "sec" | "second" => Some(1.0),
        "m" | "min" | "minute" if unit != "ms" => Some(60.0),
        "h" | "hour" => Some(3600.0),
        "d" | "day" => Some(86400.0),
        _ => None,
    };
    let seconds = scale.zip(number.trim().parse::<f64>().ok()).map(|(scale, number)| scale * number);
    let time =
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|time| !time.is_zero());
    time.ok_or_else(|| "write a time above zero, such as 90s, 10m, 2h or 1d".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_as_people_write_them() {
        for text in ["5400", "5400s", "90m", " 90 Minutes", "1.5h", "0.0625d"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        for text in ["", "0", "-1", "h", "1:30", "5ms", "1h30m", "inf", "1e99"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
