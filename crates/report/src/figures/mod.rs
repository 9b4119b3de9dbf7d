//! The figures of a run. Each draws nothing if the run lacks its data. The page shows the same figures.

pub(crate) mod accesses;
pub(crate) mod flame;
pub(crate) mod floorplan;
pub(crate) mod kernels;
pub(crate) mod machine;
pub(crate) mod mshr;
pub(crate) mod slots;
pub(crate) mod timelines;
pub(crate) mod units;

use std::ops::RangeInclusive;

use ergscope_results::Folder;

use crate::chart::curves::{self, Curve};
use crate::chart::{LINE, MARGIN};
use crate::data::Data;
use crate::sampling;
use crate::scene::{Anchor, Format, Scene, Text};

pub(crate) const PIXELS_PER_MM: f64 = 96.0 / 25.4;
const TIMED: &str = "a run in detailed mode";
const PROFILED: &str = "a run with a profile of its functions";
const KERNELS: &str = "a run in detailed mode that launches a GPU kernel";

/// A figure that `ergscope plot` can draw.
#[derive(Debug)]
pub struct Figure {
    /// Its name on the command line.
    pub name: &'static str,
    /// What it shows.
    pub subject: &'static str,
    /// The runs that have its data.
    needs: &'static str,
    takes: &'static [Choice],
    draw: fn(&mut Scene, &Data, &PlotOptions),
}

/// An option that only some figures have.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Choice {
    Only,
    Surface,
    DuringKernels,
}

/// How to draw a figure.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PlotOptions {
    /// Its width in millimetres, within [`PlotOptions::WIDTHS_MM`]. Text keeps its size.
    pub width_mm: f64,
    /// The one cache, processor or kernel to show.
    pub only: Option<String>,
    /// Whether to draw a map as a 3D surface.
    pub surface: bool,
    /// Whether to leave out the time in which no kernel was in flight.
    pub during_kernels: bool,
}

/// Why a figure cannot be drawn.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlotError {
    /// A file of the folder cannot be read.
    #[error(transparent)]
    Folder(#[from] ergscope_results::Error),
    /// The figure, the options and the run do not go together.
    #[error("{0}")]
    Unsuited(String),
}

macro_rules! figures {
    ($($name:literal, $subject:literal, $needs:expr, [$($takes:ident),*], $draw:expr;)*) => {
        &[$(Figure { name: $name, subject: $subject, needs: $needs, takes: &[$(Choice::$takes),*], draw: $draw }),*]
    };
}

/// Every figure.
pub const FIGURES: &[Figure] = figures! {
    "slots", "Where dispatch slots went", TIMED, [], |scene, data, _| slots::causes(scene, data);
    "functions", "The costliest functions, and where their slots went", PROFILED, [], |scene, data, _| slots::functions(scene, data);
    "flame", "A flame graph of the calls", PROFILED, [], |scene, data, _| flame::draw(scene, data);
    "timeline", "IPC, slots, misses, bandwidth, power, temperature and clock on one axis", TIMED, [DuringKernels], timelines::all;
    "ipc", "Instructions per cycle against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::ipc, timelines::gpu_ipc]);
    "misses", "Cache misses and mispredicts against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::misses, timelines::gpu_misses]);
    "bandwidth", "DRAM and network traffic against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::bandwidth, timelines::gpu_bandwidth]);
    "power", "Power by part against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::power]);
    "temperature", "The hottest blocks against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::temperature]);
    "clock", "The clock against time", TIMED, [DuringKernels], |scene, data, how| timelines::one(scene, data, how, &[timelines::clock]);
    "cores", "Each core's IPC against time", TIMED, [], |scene, data, _| units::cores(scene, data);
    "machine", "A diagram of the machine, with hit rates and link load", TIMED, [], |scene, data, _| machine::diagram(scene, data);
    "links", "The busiest links of the networks", "a run in detailed mode on a machine with a network", [], |scene, data, _| machine::links(scene, data);
    "mshr", "Each cache's MSHRs in use against time", TIMED, [Only], mshr::draw;
    "memory-loads", "Loads by address and time", TIMED, [Only, Surface], |scene, data, how| accesses::draw(scene, data, how, accesses::LOADS);
    "memory-stores", "Stores by address and time", TIMED, [Only, Surface], |scene, data, how| accesses::draw(scene, data, how, accesses::STORES);
    "stalls", "What each kernel's wavefronts waited for", KERNELS, [Only], |scene, data, how| kernels::each(scene, data, how, kernels::stalls);
    "occupancy", "Each kernel's three occupancy curves", "a run that launches a GPU kernel", [Only], |scene, data, how| kernels::each(scene, data, how, kernels::occupancy);
    "gpu-units", "The wavefronts in each compute unit against time", KERNELS, [], |scene, data, _| units::compute_units(scene, data);
    "floorplan", "The floorplan, coloured by temperature", TIMED, [], |scene, data, _| floorplan::draw(scene, data);
};

impl PlotOptions {
    /// From a narrow column to a poster.
    pub const WIDTHS_MM: RangeInclusive<f64> = 80.0..=500.0;
}

impl Default for PlotOptions {
    fn default() -> PlotOptions {
        PlotOptions { width_mm: 170.0, only: None, surface: false, during_kernels: false }
    }
}

/// One curve of a compute unit's wavefronts against a kernel's need, with the kernel's own point marked.
pub fn plot_occupancy(need: &'static str, points: &[(u32, u32)], own: (u32, u32), format: Format) -> Vec<u8> {
    let point = |(value, wavefronts): (u32, u32)| (f64::from(value), f64::from(wavefronts));
    let points = points.iter().copied().map(point).collect();
    let curve = Curve { label: need, points, marked: point(own), note: own.0.to_string() };
    let mut scene = Scene::new((PlotOptions::default().width_mm * PIXELS_PER_MM).round());
    curves::draw(&mut scene, "Wavefronts per unit", &[curve]);
    scene.render(format)
}

pub(crate) fn check_width(width_mm: f64) -> Result<(), String> {
    let (least, most) = PlotOptions::WIDTHS_MM.into_inner();
    let is_valid = PlotOptions::WIDTHS_MM.contains(&width_mm);
    if is_valid { Ok(()) } else { Err(format!("a figure is {least} to {most} mm wide, not {width_mm}")) }
}

impl Figure {
    /// The figure of a run, as the content of a file.
    pub fn plot(&self, folder: &Folder, options: &PlotOptions, format: Format) -> Result<Vec<u8>, PlotError> {
        self.check(options).map_err(PlotError::Unsuited)?;
        let mut scene = Scene::new((options.width_mm * PIXELS_PER_MM).round());
        (self.draw)(&mut scene, &Data::read(folder)?, options);
        if scene.is_empty() {
            let (path, name) = (folder.path().display(), self.name);
            return Err(PlotError::Unsuited(match &options.only {
                Some(only) => format!(
                    "{path} has no data on {only} for {name}; draw it without --only to see what there is"
                ),
                None => format!(
                    "{path} has no data for {name}, which needs {}",
                    if options.during_kernels { KERNELS } else { self.needs }
                ),
            }));
        }
        if sampling::is_estimated(&folder.results().stats) {
            let corner = (scene.width - MARGIN, scene.grow(LINE) + LINE / 2.0);
            scene.text(Text::new(corner, Anchor::End, "Estimated by sampling").small());
        }
        Ok(scene.render(format))
    }

    fn check(&self, options: &PlotOptions) -> Result<(), String> {
        check_width(options.width_mm)?;
        let given = [
            (Choice::Only, "--only", options.only.is_some()),
            (Choice::Surface, "--surface", options.surface),
            (Choice::DuringKernels, "--during-kernels", options.during_kernels),
        ];
        let Some((choice, flag, _)) =
            given.iter().find(|(choice, _, given)| *given && !self.takes.contains(choice))
        else {
            return Ok(());
        };
        let takers: Vec<&str> =
            FIGURES.iter().filter(|figure| figure.takes.contains(choice)).map(|figure| figure.name).collect();
        Err(format!("{flag} is for {}, not for {}", takers.join(", "), self.name))
    }
}
