//! The first screen: what ran, what it cost, why, and where.

use ergscope_results::{Mode, Run};

use super::{HALF, figure, grid, verdicts};
use crate::data::Data;
use crate::figures::slots;
use crate::markup::Markup;
use crate::sampling;
use crate::summary::{ending_text, is_gpu_alone};
use crate::text::{command_line, cut, duration, grouped, quantity, ratio, rounded};

const CELSIUS_ZERO: f64 = 273.15;

pub(super) fn subject(run: &Run, width: usize) -> String {
    match run.programs.as_slice() {
        [program] => command_line(&program.command, width),
        programs => format!("{} programs", programs.len()),
    }
}

pub(super) fn write(page: &mut Markup, data: &Data) {
    page.element("header", &[], |page| {
        page.leaf("h1", &[], &subject(data.run, 200));
        page.leaf("p", &[], &setting(data.run));
    });
    for notice in notices(data) {
        page.leaf("p", &[("class", "notice")], &cut(&notice, 2000));
    }
    let about = if sampling::is_estimated(data.stats) { "≈ " } else { "" };
    write_tiles(page, about, tiles(data));
    verdicts::write(page, data);
    page.append(&grid(|page| {
        figure(page, "slots", HALF, "Where dispatch slots went", |scene| slots::causes(scene, data));
        figure(page, "functions", HALF, "Which code is to blame", |scene| slots::functions(scene, data));
    }));
}

/// Each tile is a name, a value and a note. `about` goes before each value.
pub(super) fn write_tiles(page: &mut Markup, about: &str, tiles: Vec<(&str, String, String)>) {
    page.classed("dl", "tiles", |page| {
        for (name, value, note) in tiles {
            page.element("div", &[], |page| {
                page.leaf("dt", &[], name);
                page.leaf("dd", &[("class", "value")], &format!("{about}{value}"));
                page.leaf("dd", &[], &note);
            });
        }
    });
}

fn setting(run: &Run) -> String {
    let changes = if run.settings.is_empty() {
        String::new()
    } else {
        format!(" with {}", cut(&run.settings.join(", "), 200))
    };
    let mode = if run.mode == Mode::Functional { ", without timing" } else { "" };
    let uncounted = match run.skip.saturating_add(run.warmup) {
        0 => String::new(),
        first => format!(", after {} instructions that are not counted", rounded(first as f64)),
    };
    format!("on {}{changes}{mode}{uncounted}", cut(&run.machine, 80))
}

fn notices(data: &Data) -> Vec<String> {
    let sampled = sampling::notice(data.stats);
    let warned = data.run.warnings.first().map(|first| match data.run.warnings.len() {
        1 => format!("Warning: {first}"),
        count => format!("The first of {count} warnings, which are listed at the end: {first}"),
    });
    [ending_text(&data.run.ending), sampled, warned]
        .into_iter()
        .flatten()
        .map(|text| text.replace('\n', " "))
        .collect()
}

/// Each has a name, a value and a note.
fn tiles(data: &Data) -> Vec<(&'static str, String, String)> {
    let stat = |name| data.stat(name);
    let mut tiles = Vec::new();
    if is_gpu_alone(data.stats) {
        let seconds = data.stats.get("time.seconds");
        tiles.extend(seconds.map(|seconds| ("Simulated time", duration(seconds), "on the GPU alone".into())));
    } else if data.is_timed() {
        let width = ratio(crate::slots::total(data.stats), stat("cpu.cycles"));
        tiles.push((
            "Simulated time",
            duration(stat("time.seconds")),
            format!("{} core cycles", rounded(stat("cpu.cycles"))),
        ));
        tiles.push(("IPC", format!("{:.2}", stat("cpu.ipc")), format!("with {width:.0} dispatch slots")));
    }
    if !is_gpu_alone(data.stats) {
        tiles.push(("Instructions", rounded(stat("cpu.instructions")), grouped(stat("cpu.instructions"))));
    }
    if stat("gpu.launches") > 0.0 {
        let instructions = rounded(stat("gpu.instructions"));
        tiles.push(match data.is_timed() {
            true => {
                ("GPU cycles", rounded(stat("gpu.cycles")), format!("{instructions} wavefront instructions"))
            }
            false => ("GPU instructions", instructions, "each for a wavefront".into()),
        });
    }
    if let Some(joules) = data.stats.get("energy.total_j") {
        tiles.push((
            "Energy",
            quantity(joules, "J"),
            format!("{} on average", quantity(stat("power.average_w"), "W")),
        ));
    }
    if let Some(kelvin) = data.stats.get("thermal.peak_k") {
        let note = format!("{:.1} °C, from {:.1} K", kelvin - CELSIUS_ZERO, stat("thermal.start_k"));
        tiles.push(("Peak temperature", format!("{kelvin:.1} K"), note));
    }
    tiles
}
