//! The one-screen summary.

mod bottleneck;
mod energy;
mod kernels;
mod tables;

pub(crate) use bottleneck::reason;
use ergscope_results::{Ending, Mode, Results, Run, Stats};

use crate::style::{Ink, Style};
use crate::text::{command_line, cut, duration, grouped, percent, ratio, rounded, wrap};
use crate::{sampling, slots};

/// The width of everything below the title, which is indented by two.
const WIDTH: usize = 76;
const LEGEND_COLUMNS: usize = 3;

/// What a run found, in about 24 lines of 80 columns.
pub fn summary(results: &Results, style: Style) -> String {
    let Results { run, stats } = results;
    let is_timed = run.mode != Mode::Functional && slots::total(stats) > 0.0;
    let mut sections = vec![ending(run, style), headline(results, style)];
    sections.extend(sampling::notice(stats).map(|notice| wrap(&notice, WIDTH)));
    if is_timed {
        sections.push(slot_bar(stats, style));
        sections.push(tables::misses(stats).lines(style));
    }
    let units = if run.programs.len() > 1 { tables::programs(results) } else { tables::cores(stats) };
    sections.push(units.lines(style));
    sections.push(kernels::table(results).lines(style));
    if is_timed {
        sections.push(wrap(&bottleneck::sentence(stats), WIDTH));
    }
    sections.push(vec![style.paint(Ink::Faint, &cost(run))]);

    let indent = |lines: &Vec<String>| lines.iter().map(|line| format!("  {line}\n")).collect::<String>();
    let body: Vec<String> = sections.iter().filter(|lines| !lines.is_empty()).map(indent).collect();
    format!("{}\n{}", title(run, style), body.join("\n"))
}

fn title(run: &Run, style: Style) -> String {
    let changes = match run.settings.as_slice() {
        [] => String::new(),
        [setting] => format!(" with {}", cut(setting, 24)),
        settings => format!(" with {} changes", settings.len()),
    };
    let machine = format!(" on {}{changes}", cut(&run.machine, 20));
    let room = WIDTH - 4 - machine.chars().count();
    let subject = match run.programs.as_slice() {
        [program] => command_line(&program.command, room),
        programs => format!("{} programs", programs.len()),
    };
    let rule = "─".repeat(2 + room.saturating_sub(subject.chars().count()));
    let faint = |text| style.paint(Ink::Faint, text);
    format!("{} {}{machine} {}", faint("──"), style.paint(Ink::Bold, &subject), faint(&rule))
}

/// How the run ended, unless all went well.
pub(crate) fn ending_text(ending: &Ending) -> Option<String> {
    Some(match ending {
        Ending::Exited { status: 0 } | Ending::Unknown => return None,
        Ending::Exited { status } => format!("The program exited with status {status}."),
        Ending::Killed { description, .. } => format!("The program was killed. {description}"),
        Ending::InstructionLimit => "Stopped at --max-instructions, before the program's end.".into(),
        Ending::Interrupted { .. } => "Interrupted. These are the results so far.".into(),
        Ending::Failed { description } => format!("The simulation could not go on: {description}"),
    })
}

fn ending(run: &Run, style: Style) -> Vec<String> {
    let ink = if matches!(run.ending, Ending::Killed { .. } | Ending::Failed { .. }) {
        Ink::Red
    } else {
        Ink::Yellow
    };
    wrap(&ending_text(&run.ending).unwrap_or_default(), WIDTH)
        .iter()
        .map(|line| style.paint(ink, line))
        .collect()
}

/// Whether no core had any work, as in the replay of a GPU's trace.
pub(crate) fn is_gpu_alone(stats: &Stats) -> bool {
    stats.get("cpu.instructions") == Some(0.0) && stats.get("gpu.launches") > Some(0.0)
}

fn headline(Results { run, stats }: &Results, style: Style) -> Vec<String> {
    let row = |name: &str, value: String, note: String| {
        let value =
            style.paint(Ink::Bold, &value) + &" ".repeat(15usize.saturating_sub(value.chars().count()));
        format!("{name:<16}{value} {note}").trim_end().to_string()
    };
    if is_gpu_alone(stats) {
        let rows = kernels::headline(stats).into_iter().chain(energy::rows(stats));
        return rows.map(|(name, value, note)| row(name, value, note)).collect();
    }
    let instructions = stats.get("cpu.instructions").unwrap_or(0.0);
    let uncounted = match run.skip.saturating_add(run.warmup) {
        0 => String::new(),
        _ if instructions == 0.0 => "the run ended before --skip and --warmup did".into(),
        first => format!("after {} that are not counted", rounded(first as f64)),
    };
    let mut lines = vec![row("Instructions", grouped(instructions), uncounted)];
    let estimate = |name: &str, value: String, note: String| row(name, sampling::about(stats, value), note);
    if let (Some(seconds), Some(cycles)) = (stats.get("time.seconds"), stats.get("cpu.cycles")) {
        let summed = if tables::busy_cores(stats).len() > 1 { ", summed over cores" } else { "" };
        lines.push(estimate(
            "Simulated time",
            duration(seconds),
            format!("{} cycles{summed}", grouped(cycles)),
        ));
        // Over cores of several kinds, the width is a mean.
        let width = (10.0 * ratio(slots::total(stats), cycles)).round() / 10.0;
        let note = format!("instructions per cycle, with {width} dispatch slots");
        lines.push(estimate("IPC", format!("{:.2}", ratio(instructions, cycles)), note));
    } else {
        let counts = [
            ("System calls", "os.system_calls"),
            ("New processes", "os.processes"),
            ("New threads", "os.threads"),
        ];
        lines.extend(
            counts.iter().filter_map(|(label, name)| Some(row(label, grouped(stats.get(name)?), "".into()))),
        );
    }
    lines.extend(energy::rows(stats).into_iter().map(|(name, value, note)| estimate(name, value, note)));
    lines
}

fn slot_bar(stats: &Stats, style: Style) -> Vec<String> {
    let shares = slots::shares(stats);
    let mut bar = String::new();
    let (mut sum, mut drawn) = (0.0, 0);
    for share in &shares {
        // Rounding the running sum keeps the bar's length exact.
        sum += share.fraction;
        let end = ((sum * WIDTH as f64).round() as usize).clamp(drawn, WIDTH);
        bar += &style.paint(share.family.ink, &share.family.glyph.to_string().repeat(end - drawn));
        drawn = end;
    }
    let key = |share: &slots::Share| {
        let glyph = style.paint(share.family.ink, &share.family.glyph.to_string());
        format!("{glyph} {:<12}{:>7}", share.family.name, percent(share.fraction))
    };
    let legend =
        shares.chunks(LEGEND_COLUMNS).map(|row| row.iter().map(key).collect::<Vec<_>>().join("      "));
    [style.paint(Ink::Faint, "Where the slots went"), bar].into_iter().chain(legend).collect()
}

fn cost(run: &Run) -> String {
    let mode = if run.mode == Mode::Functional { "Ran without timing" } else { "Simulated" };
    let (time, rate) = (duration(run.host.wall_seconds), rounded(run.host.instructions_per_cpu_second));
    format!("{mode} in {time}, at {rate} instructions per CPU second.")
}
