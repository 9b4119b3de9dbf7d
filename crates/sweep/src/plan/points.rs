//! The axes of a plan, and the machine at each of their combinations.

use ergscope_engine::ConfigError;
use ergscope_machine::{DEFAULT_PRESET, Machine};
use toml::{Table, Value};

use super::{MAX_POINTS, PlanFile, text};
use crate::digest::Input;

/// The two axes that are not settings.
const MACHINE: &str = "machine";
const GPU: &str = "gpu";

/// One combination.
#[derive(Debug)]
pub(crate) struct Point {
    /// Its value on each axis.
    pub(crate) values: Vec<String>,
    /// The machine as a complete file, without its name or comments: equal machines give equal text.
    pub(crate) machine: String,
    pub(crate) name: String,
    /// The files that the machine names.
    pub(crate) files: Vec<Input>,
    pub(crate) warnings: Vec<String>,
}

/// One value for the machine, the GPU or a setting.
#[derive(Clone)]
struct Choice {
    /// Where the plan gives it.
    key: String,
    name: String,
    value: String,
}

pub(super) struct Grid {
    fixed: Vec<Choice>,
    /// None is empty.
    axes: Vec<Vec<Choice>>,
}

/// A table's values by their dotted paths, whether or not the plan puts those in quotes.
fn flattened(table: &Table) -> Vec<(String, &Value)> {
    let entries = table.iter().map(|(key, value)| (key.trim().to_ascii_lowercase().replace('-', "_"), value));
    let mut flat = Vec::new();
    for (key, value) in entries {
        match value {
            Value::Table(inner) => flat
                .extend(flattened(inner).into_iter().map(|(rest, value)| (format!("{key}.{rest}"), value))),
            value => flat.push((key, value)),
        }
    }
    flat
}

/// Whether two values differ only in case and spacing.
fn are_alike(a: &str, b: &str) -> bool {
    a.replace(' ', "").eq_ignore_ascii_case(&b.replace(' ', ""))
}

fn axis(name: &str, values: &Value) -> Result<Vec<Choice>, ConfigError> {
    let refuse = |cause: String| Err(ConfigError::new(format!("axes.{name}"), cause));
    let values = match values.as_array() {
        Some(values) if (1..=MAX_POINTS).contains(&values.len()) => values,
        _ => return refuse(format!("expected a list in [brackets] of 1 to {MAX_POINTS} values")),
    };
    let choice = |(index, value)| Choice {
        key: format!("axes.{name}.{index}"),
        name: name.into(),
        value: text(value),
    };
    let choices: Vec<Choice> = values.iter().enumerate().map(choice).collect();
    let mut seen = std::collections::BTreeSet::new();
    match choices.iter().find(|choice| !seen.insert(&choice.value)) {
        Some(again) => refuse(format!("{} is given twice", again.value)),
        None => Ok(choices),
    }
}

impl Grid {
    pub(super) fn new(file: &PlanFile) -> Result<Grid, ConfigError> {
        let bases = [(MACHINE, &file.machine), (GPU, &file.gpu)];
        let base = |(name, value): (&str, &Option<String>)| {
            Some(Choice { key: name.into(), name: name.into(), value: value.clone()? })
        };
        let mut fixed: Vec<Choice> = bases.into_iter().filter_map(base).collect();
        let setting = |(name, value)| Choice { key: format!("set.{name}"), name, value: text(value) };
        fixed.extend(flattened(&file.set).into_iter().map(setting));

        let mut grid = Grid { fixed, axes: Vec::new() };
        for (name, values) in flattened(&file.axes) {
            if grid
                .fixed
                .iter()
                .chain(grid.axes.iter().map(|axis| &axis[0]))
                .any(|choice| choice.name == name)
            {
                return Err(ConfigError::new(format!("axes.{name}"), "the plan already gives this a value"));
            }
            grid.axes.push(axis(&name, values)?);
            if grid.size() > MAX_POINTS {
                return Err(ConfigError::new(
                    "axes",
                    format!("they span more points than the limit of {MAX_POINTS}"),
                ));
            }
        }
        Ok(grid)
    }

    pub(super) fn size(&self) -> usize {
        self.axes.iter().map(Vec::len).product()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.axes.iter().map(|axis| axis[0].name.clone()).collect()
    }

    /// The number of the point that has these values, and the first of each other axis.
    pub(super) fn baseline(&self, table: &Table) -> Result<usize, ConfigError> {
        let mut places = vec![0; self.axes.len()];
        for (name, value) in flattened(table) {
            let refuse = |cause: String| ConfigError::new(format!("baseline.{name}"), cause);
            let axis = self.axes.iter().position(|axis| axis[0].name == name);
            let axis = axis.ok_or_else(|| {
                refuse(format!("there is no such axis; the axes are: {}", self.names().join(", ")))
            })?;
            let place = self.axes[axis].iter().position(|choice| are_alike(&choice.value, &text(value)));
            places[axis] = place
                .ok_or_else(|| refuse(format!("{} is not among the values of this axis", text(value))))?;
        }
        Ok(self.axes.iter().zip(places).fold(0, |number, (axis, place)| number * axis.len() + place))
    }

    /// Every combination. The last axis changes fastest.
    pub(super) fn points(&self) -> Result<Vec<Point>, ConfigError> {
        let mut combinations = vec![Vec::new()];
        for axis in &self.axes {
            let extend = |start: Vec<Choice>| {
                axis.iter().map(move |choice| [&start[..], std::slice::from_ref(choice)].concat())
            };
            combinations = combinations.into_iter().flat_map(extend).collect();
        }
        combinations.iter().map(|chosen| self.point(chosen)).collect()
    }

    fn point(&self, chosen: &[Choice]) -> Result<Point, ConfigError> {
        let choices = [&self.fixed, chosen].concat();
        let machine = load(&choices).map_err(|error| blame(&choices, chosen, &error.to_string()))?;
        let mut table: Table = machine.to_toml().parse().expect("a machine is printed as TOML");
        table.insert("name".into(), "point".into());
        let changes: Vec<String> =
            choices.iter().filter(|choice| choice.name != MACHINE).map(Choice::setting).collect();
        let paths = flattened(&table)
            .into_iter()
            .filter_map(|(_, value)| value.as_str().filter(|text| text.starts_with('/')));
        Ok(Point {
            values: chosen.iter().map(|choice| choice.value.clone()).collect(),
            files: paths.map(Input::of_simulator).collect(),
            machine: table.to_string(),
            name: if changes.is_empty() {
                machine.name.clone()
            } else {
                format!("{} with {}", machine.name, changes.join(", "))
            },
            warnings: machine.warnings().into(),
        })
    }
}

impl Choice {
    fn setting(&self) -> String {
        format!("{}={}", self.name, self.value)
    }
}

fn load(choices: &[Choice]) -> Result<Machine, ergscope_machine::Error> {
    let base = |name| choices.iter().find(|choice| choice.name == name).map(|choice| choice.value.as_str());
    let settings = choices.iter().filter(|choice| ![MACHINE, GPU].contains(&choice.name.as_str()));
    let settings: Vec<String> = settings.map(Choice::setting).collect();
    let machine = Machine::load_with_gpu(base(MACHINE).unwrap_or(DEFAULT_PRESET), base(GPU), &settings)?;
    // These read the files that the machine names.
    machine.processor_hardware()?;
    machine.gpu_hardware()?;
    Ok(machine)
}

/// Moves a machine's complaint to the line of the plan that caused it.
fn blame(choices: &[Choice], chosen: &[Choice], message: &str) -> ConfigError {
    let point: Vec<String> = chosen.iter().map(Choice::setting).collect();
    let at = if point.is_empty() { String::new() } else { format!(" (at {})", point.join(", ")) };
    let by_setting = |choice: &'_ Choice| {
        Some((choice.key.clone(), message.strip_prefix(&format!("--set {}: ", choice.setting()))?))
    };
    let by_name = || choices.iter().find(|choice| message.starts_with(&choice.value)).or(choices.first());
    let (key, cause) = choices
        .iter()
        .find_map(by_setting)
        .unwrap_or((by_name().map_or(MACHINE, |choice| &choice.key).into(), message));
    ConfigError::new(key, format!("{cause}{at}"))
}
