//! A kernel's stalls, and its occupancy.

use super::PlotOptions;
use crate::chart::bars::{self, Bar};
use crate::chart::curves::{self, Curve};
use crate::chart::{MARGIN, heading};
use crate::data::{Data, Kernel, stall_name};
use crate::scene::{Paint, Scene};
use crate::text::cut;

/// The kernels in one figure, unless one is asked for.
const MAX_KERNELS: usize = 4;
const NAME_LENGTH: usize = 200;
const VISIBLE: f64 = 0.0005;

pub(crate) fn each(scene: &mut Scene, data: &Data, options: &PlotOptions, draw: fn(&mut Scene, &Kernel)) {
    let wanted = |kernel: &&Kernel| options.only.as_ref().is_none_or(|only| *only == kernel.total.name);
    data.kernels.iter().filter(wanted).take(MAX_KERNELS).for_each(|kernel| draw(scene, kernel));
}

/// The colours are those of the CPU's like causes.
pub(crate) fn stall_paint(cause: &str) -> Paint {
    match cause {
        "executing" => Paint::GREEN,
        "fetch" => Paint::YELLOW,
        "barrier" => Paint::RED,
        _ if cause.contains("local") => Paint::SKY,
        _ if cause.contains("memory") => Paint::BLUE,
        _ => Paint::PURPLE,
    }
}

pub(crate) fn stalls(scene: &mut Scene, kernel: &Kernel) {
    let bar = |(cause, share)| Bar {
        label: stall_name(cause),
        parts: vec![(("", stall_paint(cause)), 100.0 * share)],
    };
    let bars: Vec<Bar> = kernel.stalls().into_iter().filter(|stall| stall.1 >= VISIBLE).map(bar).collect();
    bars::draw(
        scene,
        &format!("Stalls of {}", cut(&kernel.total.name, NAME_LENGTH)),
        "Share of wavefront cycles (%)",
        &bars,
    );
}

pub(crate) fn occupancy(scene: &mut Scene, kernel: &Kernel) {
    let Some(occupancy) = &kernel.occupancy else { return };
    let (name, wavefronts, limit) =
        (cut(&kernel.total.name, NAME_LENGTH), occupancy.wavefronts, &occupancy.limited_by);
    heading(scene, MARGIN, &format!("Occupancy of {name}: {wavefronts} wavefronts, limited by {limit}"), &[]);
    let axes = [
        ("Work-items per group", 1.0, ""),
        ("Registers per work-item", 1.0, ""),
        ("Local memory (KiB)", 1024.0, " B"),
    ];
    let curve = |index: usize| {
        let ((label, unit, suffix), need) = (axes[index], occupancy.needs[index]);
        let points = occupancy.curves[index].iter().map(|&(value, held)| (value / unit, held)).collect();
        Curve { label, points, marked: (need / unit, wavefronts), note: format!("{need}{suffix}") }
    };
    curves::draw(scene, "Wavefronts per unit", &[0, 1, 2].map(curve));
}
