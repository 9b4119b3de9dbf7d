//! A fitted model: watts are a constant plus a coefficient for each count's rate.

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;
use serde::{Deserialize, Serialize};

use super::Table;
use super::columns::{self, ACTIVE_UNITS, COUNTS, DURATIONS, DUTY, IDLE_UNITS, SECONDS, VOLTAGE};
use super::least_squares::Equations;
use crate::Error;

const MAX_TERMS: usize = 1000;
/// Up to this many rows, each is left out in turn. More are dealt into ten folds.
const LEAVE_ONE_OUT_ROWS: usize = 200;
const FOLDS: usize = 10;

/// A linear power model, as its TOML file holds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// The column that counts are divided by.
    pub(crate) per: String,
    /// The compute units of the card, if a term needs them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) units: Option<u32>,
    pub(crate) constant_w: f64,
    /// Watts for each count per `per`, or for each unit of a column that is a level already.
    pub(crate) coefficients: BTreeMap<String, f64>,
}

/// What to fit.
pub struct FitOptions<'a> {
    /// The column of measured watts.
    pub watts: &'a str,
    /// The card's compute units, to turn idle ones into active ones.
    pub units: u32,
    /// Whether to use a column that is named like one of our statistics. It must be a count.
    pub wanted: &'a dyn Fn(&str) -> bool,
}

/// A model, and how well it does. Errors are mean absolute fractions of the measured watts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fit {
    /// The model, fitted to every row.
    pub model: Model,
    /// The number of rows.
    pub rows: usize,
    /// The number of parts into which they were dealt, to be left out in turn.
    pub folds: usize,
    /// The error on rows that were left out.
    pub cross_validated_error: f64,
    /// The error on the rows that it was fitted to.
    pub training_error: f64,
    /// The columns of numbers that it did not consider.
    pub ignored: Vec<String>,
}

impl Model {
    /// Minimises the squares of the relative errors, with no coefficient below zero.
    pub fn fit(table: &Table, options: &FitOptions) -> Result<Fit, Error> {
        let per = DURATIONS.into_iter().find(|name| table.has(name)).expect("a header names a duration");
        let terms = terms_of(table, per, options)?;
        let units = terms.iter().any(|term| term == ACTIVE_UNITS).then_some(options.units);
        let mut model = Model { per: per.into(), units, constant_w: 0.0, coefficients: BTreeMap::new() };
        let (rows, scales) = model.relative_rows(table, &terms, options.watts)?;
        if rows.len() < 2 {
            return Err(Error::new("a fit needs at least two rows"));
        }
        let mut equations = Equations::new(scales.len());
        rows.iter().for_each(|row| equations.add(row, 1.0));
        let solution = equations.solve();
        let mut watts = solution.iter().zip(&scales).map(|(x, scale)| x / scale);
        model.constant_w = watts.next().expect("the constant comes first");
        model.coefficients = terms.iter().cloned().zip(watts).filter(|&(_, watts)| watts > 0.0).collect();

        let folds = if rows.len() <= LEAVE_ONE_OUT_ROWS { rows.len() } else { FOLDS };
        let labels = table.labels();
        let mut used = terms.iter().map(String::as_str).collect::<Vec<_>>();
        used.extend(labels.iter().map(|(name, _)| name).chain(&[
            "",
            per,
            options.watts,
            IDLE_UNITS,
            VOLTAGE,
        ]));
        let is_ignored = |name: &&String| !used.iter().any(|used| columns::same(used, name));
        Ok(Fit {
            model,
            rows: rows.len(),
            folds,
            cross_validated_error: cross_validate(&equations, &rows, folds),
            training_error: rows.iter().map(|row| error_of(row, &solution)).sum::<f64>() / rows.len() as f64,
            ignored: table.header.iter().filter(is_ignored).cloned().collect(),
        })
    }

    /// The watts of each row.
    pub fn predict(&self, table: &Table) -> Result<Vec<f64>, Error> {
        let mut watts = vec![self.constant_w; table.numbers(&self.per)?.len()];
        for (term, coefficient) in &self.coefficients {
            watts
                .iter_mut()
                .zip(self.rates(table, term)?)
                .for_each(|(watts, rate)| *watts += coefficient * rate);
        }
        Ok(watts
            .iter()
            .zip(voltage_squared(table, watts.len())?)
            .map(|(watts, squared)| watts * squared)
            .collect())
    }

    /// Checks a model that was read from a file.
    pub fn validate(&self) -> Result<(), ConfigError> {
        if !DURATIONS.contains(&self.per.as_str()) {
            return Err(ConfigError::new("per", format!("must be one of {}", DURATIONS.join(", "))));
        }
        ConfigError::check_range("constant_w", self.constant_w, 0.0..=1e6)?;
        for (term, &watts) in &self.coefficients {
            ConfigError::check_range(term, watts, 0.0..=1e15)
                .map_err(|error| error.within("coefficients"))?;
        }
        if self.units.is_none() && self.coefficients.contains_key(ACTIVE_UNITS) {
            return Err(ConfigError::new("units", format!("must be given, for {ACTIVE_UNITS}")));
        }
        Ok(())
    }

    /// Whether its coefficients are joules, rather than watts for a count per cycle.
    pub(crate) fn is_per_second(&self) -> bool {
        self.per == SECONDS
    }

    /// What a term's coefficient multiplies, in each row.
    fn rates(&self, table: &Table, term: &str) -> Result<Vec<f64>, Error> {
        match term {
            DUTY => table.numbers(DUTY),
            ACTIVE_UNITS => {
                let (units, idle) = (f64::from(self.units.unwrap_or(0)), table.numbers(IDLE_UNITS)?);
                match idle.iter().position(|&idle| idle > units) {
                    Some(row) => Err(Error::at(
                        table.line(row),
                        format!("{} idle units, on a GPU of {units}", idle[row]),
                    )),
                    None => Ok(idle.iter().map(|idle| units - idle).collect()),
                }
            }
            _ => Ok(table
                .numbers(term)?
                .iter()
                .zip(positive(table, &self.per)?)
                .map(|(count, per)| count / per)
                .collect()),
        }
    }

    /// Each row's constant and rates over its watts, with each column scaled to at most one; and those scales.
    fn relative_rows(
        &self,
        table: &Table,
        terms: &[String],
        watts: &str,
    ) -> Result<(Vec<Vec<f64>>, Vec<f64>), Error> {
        let watts = positive(table, watts)?;
        let weights: Vec<f64> =
            voltage_squared(table, watts.len())?.iter().zip(&watts).map(|(v, w)| v / w).collect();
        let (mut rows, mut scales) = (vec![Vec::new(); watts.len()], Vec::new());
        let constant = std::iter::once(Ok(vec![1.0; watts.len()]));
        for column in constant.chain(terms.iter().map(|term| self.rates(table, term))) {
            let column: Vec<f64> = column?.iter().zip(&weights).map(|(rate, weight)| rate * weight).collect();
            let scale = column.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            rows.iter_mut().zip(column).for_each(|(row, value)| row.push(value / scale));
            scales.push(scale);
        }
        Ok((rows, scales))
    }
}

/// The terms that a table offers, in an order that does not depend on that of its columns.
fn terms_of(table: &Table, per: &str, options: &FitOptions) -> Result<Vec<String>, Error> {
    let foreign = COUNTS.into_iter().chain([DUTY]).filter(|name| table.has(name));
    let mut terms: Vec<String> =
        foreign.chain(table.has(IDLE_UNITS).then_some(ACTIVE_UNITS)).map(String::from).collect();
    let own = table.header.iter().map(|name| name.to_lowercase().replace(' ', "_"));
    terms.extend(own.filter(|name| columns::is_activity(name) && name != per && (options.wanted)(name)));
    terms.retain(|term| !columns::same(term, options.watts));
    terms.sort();
    match terms.len() {
        0 => Err(Error::new("no column is a count of `ergscope counters` or of AccelWattch's hw_perf.csv")),
        1..=MAX_TERMS => Ok(terms),
        count => Err(Error::new(format!("{count} columns are counts, and a fit may have {MAX_TERMS}"))),
    }
}

fn positive(table: &Table, name: &str) -> Result<Vec<f64>, Error> {
    let values = table.numbers(name)?;
    match values.iter().position(|&value| value < 1e-15) {
        Some(row) => Err(Error::at(table.line(row), format!("{name} must be above zero"))),
        None => Ok(values),
    }
}

fn voltage_squared(table: &Table, rows: usize) -> Result<Vec<f64>, Error> {
    let volts = if table.has(VOLTAGE) { positive(table, VOLTAGE)? } else { vec![1.0; rows] };
    Ok(volts.iter().map(|volts| volts * volts).collect())
}

fn error_of(row: &[f64], solution: &[f64]) -> f64 {
    (row.iter().zip(solution).map(|(a, x)| a * x).sum::<f64>() - 1.0).abs()
}

fn cross_validate(all: &Equations, rows: &[Vec<f64>], folds: usize) -> f64 {
    let errors = (0..folds).map(|fold| {
        let left_out = rows.iter().skip(fold).step_by(folds);
        let mut rest = all.clone();
        left_out.clone().for_each(|row| rest.add(row, -1.0));
        let solution = rest.solve();
        left_out.map(|row| error_of(row, &solution)).sum::<f64>()
    });
    errors.sum::<f64>() / rows.len() as f64
}
