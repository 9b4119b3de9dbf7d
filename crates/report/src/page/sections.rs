//! The sections below the first screen.

use ergscope_results::{Error, Folder};

use super::{HALF, Section, WIDE, figure, grid, tables};
use crate::data::{Data, Kernel};
use crate::figures::flame::Colours;
use crate::figures::{PlotOptions, accesses, floorplan, kernels, machine, mshr, timelines, units};
use crate::markup::Markup;
use crate::scene::short;
use crate::text::{command_line, cut, duration, rounded};

const CHARTED_KERNELS: usize = 6;
const FRAME_NAME_LENGTH: usize = 100;
/// The height of a row of the flame graph, as in page.css.
const FRAME_HEIGHT: usize = 20;
const LISTED: usize = 100;
const LINKED_FILES: [&str; 9] = [
    "stats.json",
    "machine.toml",
    "intervals.csv",
    "samples.csv",
    "accesses.csv",
    "functions.csv",
    "stacks.folded",
    "timeline.json",
    "kernels.csv",
];

pub(super) fn all(data: &Data, folder: &Folder) -> Result<Vec<Section>, Error> {
    let [lines, phases, entries] = ["lines.csv", "phases.csv", "entries.csv"].map(|name| folder.table(name));
    let (lines, phases, entries) = (lines?, phases?, entries?);
    let code = grid(|page| {
        tables::programs(page, data);
        tables::phases(page, &phases);
        tables::entries(page, &entries);
        tables::functions(page, data);
        flame(page, data);
        tables::lines(page, data, &lines);
    });
    Ok(vec![
        ("Kernels", "kernels", grid(|page| gpu(page, data))),
        ("Code", "code", code),
        ("Timelines", "timelines", grid(|page| over_time(page, data))),
        ("Machine", "machine", grid(|page| hardware(page, data))),
        ("Memory", "memory", grid(|page| memory(page, data))),
        ("Floorplan", "floorplan", grid(|page| dies(page, data))),
        ("This run", "run", facts(data, folder)),
    ])
}

fn gpu(page: &mut Markup, data: &Data) {
    tables::kernels(page, data);
    for kernel in data.kernels.iter().take(CHARTED_KERNELS) {
        page.append(&kernel_figures(kernel));
    }
    figure(page, "gpu-units", WIDE, "", |scene| units::compute_units(scene, data));
}

fn kernel_figures(kernel: &Kernel) -> Markup {
    let mut row = Markup::default();
    row.classed("div", "wide", |row| {
        row.append(&grid(|page| {
            figure(page, "stalls", HALF, "", |scene| kernels::stalls(scene, kernel));
            figure(page, "occupancy", HALF, "", |scene| kernels::occupancy(scene, kernel));
        }));
    });
    row
}

/// The page's flame graph is HTML, so that the browser fits each name into its frame as they zoom.
fn flame(page: &mut Markup, data: &Data) {
    let Some(deepest) = data.frames.iter().map(|frame| frame.depth).max() else { return };
    let colours = Colours::of(data);
    page.classed("figure", "wide", |page| {
        page.leaf("h3", &[], &format!("Flame graph of {}, with callers above callees", data.cost()));
        page.classed("p", "legend", |page| {
            for (name, paint) in &colours.keys {
                page.leaf("span", &[("style", &format!("--mark:{}", paint.css()))], &cut(name, 60));
            }
            page.text("Click a frame to widen it, and a frame above it to go back.");
        });
        page.element(
            "div",
            &[("id", "flame"), ("style", &format!("height:{}px", FRAME_HEIGHT * (deepest + 1)))],
            |page| {
                for frame in &data.frames {
                    let [start, share] = [frame.start, frame.share].map(|share| short(share, 6));
                    let style = format!(
                        "--start:{start};--share:{share};--depth:{};--mark:{}",
                        frame.depth,
                        colours.paint(frame).css()
                    );
                    page.leaf("div", &[("style", &style)], &cut(&frame.name, FRAME_NAME_LENGTH));
                }
            },
        );
        page.leaf("figcaption", &[], "ergscope plot DIR flame");
    });
}

fn over_time(page: &mut Markup, data: &Data) {
    let samples = &data.samples;
    if samples.seconds.is_empty() {
        return;
    }
    page.classed("p", "wide controls", |page| {
        page.leaf("button", &[("data-zoom", "0 1")], "Whole run");
        let cycles = samples.column("gpu.cycles");
        let is_busy = |cycles: &f64| *cycles > 0.0;
        if let (Some(first), Some(last)) = (cycles.iter().position(is_busy), cycles.iter().rposition(is_busy))
        {
            let [start, end] = [first, last + 1].map(|edge| samples.axis.fraction(samples.edges[edge]));
            page.leaf("button", &[("data-zoom", &format!("{start} {end}"))], "Kernels");
        }
        page.text("Drag across any chart of time to zoom in, and double-click to zoom out.");
    });
    figure(page, "timeline", WIDE, "", |scene| timelines::all(scene, data, &PlotOptions::default()));
    if samples.matching("cpu.core", ".cycles").len() > 1 {
        figure(page, "cores", WIDE, "", |scene| units::cores(scene, data));
    }
}

fn hardware(page: &mut Markup, data: &Data) {
    let has_gpu = data.hierarchy.rows().any(|row| row.text("name") == "gpu");
    let width = if has_gpu { WIDE } else { HALF };
    figure(page, "machine", width, "", |scene| machine::diagram(scene, data));
    figure(page, "links", width, "", |scene| machine::links(scene, data));
}

fn memory(page: &mut Markup, data: &Data) {
    let options = PlotOptions::default();
    for (name, kind) in [("memory-loads", accesses::LOADS), ("memory-stores", accesses::STORES)] {
        figure(page, name, HALF, "", |scene| accesses::draw(scene, data, &options, kind));
    }
    figure(page, "mshr", WIDE, "MSHR occupancy: the misses that each cache has in flight", |scene| {
        mshr::draw(scene, data, &options)
    });
}

fn dies(page: &mut Markup, data: &Data) {
    let dies = floorplan::dies(data);
    for die in &dies {
        figure(page, "floorplan", if dies.len() > 1 { HALF } else { WIDE }, "", |scene| {
            floorplan::draw_die(scene, data, die)
        });
    }
}

fn facts(data: &Data, folder: &Folder) -> Markup {
    let (run, mut page) = (data.run, Markup::default());
    let (time, rate) = (duration(run.host.wall_seconds), rounded(run.host.instructions_per_cpu_second));
    let facts = [
        ("Command", vec![command_line(&run.command_line, 4000)]),
        ("Settings", run.settings.clone()),
        ("Warnings", run.warnings.clone()),
        (
            "Simulator",
            vec![format!("Ergscope {}; it took {time}, at {rate} instructions per CPU second", run.version)],
        ),
    ];
    page.classed("dl", "facts", |page| {
        for (name, lines) in facts.iter().filter(|(_, lines)| !lines.is_empty()) {
            page.leaf("dt", &[], name);
            let length = if lines.len() == 1 { 4000 } else { 300 };
            lines.iter().take(LISTED).for_each(|line| page.leaf("dd", &[], &cut(line, length)));
        }
        page.leaf("dt", &[], "Files beside this one");
        page.element("dd", &[], |page| {
            for name in LINKED_FILES.into_iter().filter(|name| folder.path().join(name).exists()) {
                page.leaf("a", &[("href", name)], name);
                page.text(" ");
            }
        });
    });
    page
}
