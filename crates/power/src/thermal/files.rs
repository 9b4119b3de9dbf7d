//! HotSpot's files: floorplans, packages, power traces and temperatures. Names match in any case.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;

use super::{Block, Floorplan, Package};
use crate::Error;

const MAX_BLOCKS: usize = 8192;
const KELVIN: RangeInclusive<f64> = 1.0..=1e4;
/// Rounded coordinates let blocks overlap by this share of the smaller one's side.
const ALLOWED_OVERLAP: f64 = 0.1;
/// HotSpot's switches for what the block model leaves out.
const UNMODELLED: [&str; 7] = [
    "model_secondary",
    "package_model_used",
    "leakage_used",
    "block_omit_lateral",
    "dtm_used",
    "detailed_3d",
    "use_microfluidic_cooling",
];

/// The words of each line that has any, with the line's number.
fn lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let end = if text.contains('\n') { '\n' } else { '\r' };
    (1..).zip(text.split(end).map(words)).filter(|(_, words)| !words.is_empty())
}

fn words(line: &str) -> Vec<&str> {
    let words = line.split_whitespace().map(|word| word.trim_matches('"')).filter(|word| !word.is_empty());
    words.take_while(|word| !word.starts_with('#')).collect()
}

/// These files have no thousands separators, so a comma is a decimal one.
fn number(line: usize, what: &str, word: &str, limits: RangeInclusive<f64>) -> Result<f64, Error> {
    match word.replace(',', ".").parse() {
        Ok(value) if limits.contains(&value) => Ok(value),
        _ => {
            let (least, most) = limits.into_inner();
            Err(Error::at(line, format!("{what} must be a number from {least} to {most}, not {word:?}")))
        }
    }
}

/// Matches the names in a file with those that it must give, each once.
struct Roll<'a> {
    names: Vec<&'a str>,
    places: BTreeMap<String, usize>,
    seen: Vec<bool>,
}

impl<'a> Roll<'a> {
    fn new(names: impl Iterator<Item = &'a str>) -> Roll<'a> {
        let names: Vec<&str> = names.collect();
        let places = names.iter().enumerate().map(|(place, name)| (name.to_lowercase(), place)).collect();
        Roll { seen: vec![false; names.len()], names, places }
    }

    fn tick(&mut self, line: usize, name: &str) -> Result<usize, Error> {
        match self.places.get(&name.to_lowercase()) {
            None => Err(Error::at(line, format!("the floorplan has no block {name:?}"))),
            Some(&place) if std::mem::replace(&mut self.seen[place], true) => {
                Err(Error::at(line, format!("{name:?} is given twice")))
            }
            Some(&place) => Ok(place),
        }
    }

    fn finish(self) -> Result<(), Error> {
        let missing = self.names.iter().zip(self.seen).find(|(_, seen)| !seen);
        missing.map_or(Ok(()), |(name, _)| Err(Error::new(format!("nothing is given for {name:?}"))))
    }
}

impl Floorplan {
    /// Reads a `.flp` file.
    pub fn from_flp(text: &str) -> Result<Floorplan, Error> {
        let mut blocks: Vec<Block> = Vec::new();
        for (line, words) in lines(text) {
            // The two further columns, a block's own material, matter only to HotSpot's grid model.
            let (&[name, width, height, left, bottom] | &[name, width, height, left, bottom, _, _]) =
                &words[..]
            else {
                return Err(Error::at(
                    line,
                    "expected a name, width, height, left and bottom, with spaces between",
                ));
            };
            let side = |word| number(line, "a side in metres", word, 2e-6..=1.0);
            let edge = |word| number(line, "an edge in metres", word, -1.0..=1.0);
            let block = Block {
                name: name.into(),
                size: [side(width)?, side(height)?],
                origin: [edge(left)?, edge(bottom)?],
            };
            for other in &blocks {
                let overlaps = |axis| {
                    block.overlap(other, axis) > ALLOWED_OVERLAP * block.size[axis].min(other.size[axis])
                };
                if other.name.eq_ignore_ascii_case(name) {
                    return Err(Error::at(line, format!("{name:?} is given twice")));
                } else if overlaps(0) && overlaps(1) {
                    return Err(Error::at(line, format!("{name:?} overlaps {:?}", other.name)));
                }
            }
            if blocks.len() == MAX_BLOCKS {
                return Err(Error::at(line, format!("a floorplan may have {MAX_BLOCKS} blocks")));
            }
            blocks.push(block);
        }
        if blocks.is_empty() {
            Err(Error::new("the floorplan has no blocks"))
        } else {
            Ok(Floorplan { blocks })
        }
    }

    /// The floorplan as a `.flp` file.
    pub fn to_flp(&self) -> String {
        let mut text = String::from("# name, width, height, left and bottom, in metres\n");
        for Block { name, origin: [left, bottom], size: [width, height] } in &self.blocks {
            let _ = writeln!(text, "{name}\t{width:.9}\t{height:.9}\t{left:.9}\t{bottom:.9}");
        }
        text
    }
}

/// A `.ptrace` file.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PowerTrace {
    /// The block of each of the file's columns.
    pub columns: Vec<usize>,
    /// The watts of each interval, in the floorplan's order.
    pub rows: Vec<Vec<f64>>,
}

impl PowerTrace {
    /// Reads the trace of a floorplan's blocks.
    pub fn parse(text: &str, floorplan: &Floorplan) -> Result<PowerTrace, Error> {
        let mut lines = lines(text);
        let (line, names) = lines.next().ok_or(Error::new("the trace is empty"))?;
        let mut roll = Roll::new(floorplan.blocks.iter().map(|block| block.name.as_str()));
        let columns = names.iter().map(|name| roll.tick(line, name)).collect::<Result<Vec<_>, _>>()?;
        roll.finish()?;
        let mut rows = Vec::new();
        for (line, words) in lines {
            if words.len() != columns.len() {
                return Err(Error::at(line, format!("{} values for {} blocks", words.len(), columns.len())));
            }
            let mut row = vec![0.0; columns.len()];
            for (&block, word) in columns.iter().zip(words) {
                row[block] = number(line, "a power in watts", word, 0.0..=1e6)?;
            }
            rows.push(row);
        }
        if rows.is_empty() {
            Err(Error::new("the trace has names but no watts"))
        } else {
            Ok(PowerTrace { columns, rows })
        }
    }

    /// Each block's mean watts.
    pub fn mean(&self) -> Vec<f64> {
        let mean =
            |block: usize| self.rows.iter().map(|row| row[block]).sum::<f64>() / self.rows.len() as f64;
        (0..self.columns.len()).map(mean).collect()
    }
}

/// The kelvin of each of the nodes `names` in a `.steady` file.
pub(super) fn read_steady(text: &str, names: &[String]) -> Result<Vec<f64>, Error> {
    let mut roll = Roll::new(names.iter().map(String::as_str));
    let mut kelvin = vec![0.0; names.len()];
    for (line, words) in lines(text) {
        let &[name, value] = &words[..] else {
            return Err(Error::at(line, "expected a name and a temperature"));
        };
        kelvin[roll.tick(line, name)?] = number(line, "a temperature in kelvin", value, KELVIN)?;
    }
    roll.finish().map(|()| kelvin)
}

/// HotSpot's configuration file. What it leaves out has HotSpot's default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackageFile {
    /// The package.
    pub package: Package,
    /// The temperature of the air.
    pub ambient_k: f64,
    /// The temperature of every node at the start.
    pub initial_k: f64,
    /// The length of a trace's intervals.
    pub step_seconds: f64,
    /// The keys that have no effect here.
    pub ignored: Vec<String>,
}

impl PackageFile {
    /// Reads lines of the form `-key value`.
    pub fn parse(text: &str) -> Result<PackageFile, Error> {
        let mut file = PackageFile {
            package: Package::HOTSPOT,
            ambient_k: 318.15,
            initial_k: 333.15,
            step_seconds: 3.333e-6,
            ignored: Vec::new(),
        };
        for (line, words) in lines(text) {
            let &[key, value] = &words[..] else { return Err(Error::at(line, "expected -key value")) };
            file.set(line, &key.trim_start_matches('-').to_lowercase(), value)?;
        }
        file.package.validate().map_err(|error| Error::new(error.to_string()))?;
        Ok(file)
    }

    fn set(&mut self, line: usize, key: &str, value: &str) -> Result<(), Error> {
        let (setting, limits) = match key {
            "ambient" => (Some(&mut self.ambient_k), KELVIN),
            "init_temp" => (Some(&mut self.initial_k), KELVIN),
            "sampling_intvl" => (Some(&mut self.step_seconds), 1e-12..=1e9),
            "model_type" if value.eq_ignore_ascii_case("block") => return Ok(()),
            _ if key == "model_type" || UNMODELLED.contains(&key) && !matches!(value, "0" | "off") => {
                return Err(Error::at(
                    line,
                    format!("-{key} {value}: only the plain block model is implemented"),
                ));
            }
            _ => (setting_of(&mut self.package, key), 0.0..=1e9),
        };
        match setting {
            Some(setting) => *setting = number(line, key, value, limits)?,
            None => self.ignored.push(key.into()),
        }
        Ok(())
    }
}

fn setting_of<'a>(package: &'a mut Package, key: &str) -> Option<&'a mut f64> {
    let (quantity, layer) = match key.split_once('_')? {
        ("s", "spreader") => return Some(&mut package.spreader_side_m),
        ("s", "sink") => return Some(&mut package.sink_side_m),
        ("r", "convec") => return Some(&mut package.convection_k_per_w),
        ("c", "convec") => return Some(&mut package.convection_j_per_k),
        (quantity, "chip") => (quantity, &mut package.die),
        (quantity, "interface") => (quantity, &mut package.interface),
        (quantity, "spreader") => (quantity, &mut package.spreader),
        (quantity, "sink") => (quantity, &mut package.sink),
        _ => return None,
    };
    match quantity {
        "t" => Some(&mut layer.thickness_m),
        "k" => Some(&mut layer.conductivity),
        "p" => Some(&mut layer.heat_capacity),
        _ => None,
    }
}
