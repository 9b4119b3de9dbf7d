//! Tables that sort by any column.

use ergscope_results::{PAGE_FILE, Program, Row, Table};

use crate::data::{Data, stall_name};
use crate::markup::Markup;
use crate::text::{command_line, cut, duration, percent, quantity, ratio, rounded, significant};

const MAX_FUNCTIONS: usize = 300;
const MAX_ROWS: usize = 60;
const TEXT_LENGTH: usize = 160;

pub(super) enum Cell {
    Text(String),
    /// What it sorts by, and what it shows.
    Number(f64, String),
    /// A percentage, with a bar behind it.
    Share(f64),
    /// A run's folder beside this page, as a link to the page in it.
    Folder(String),
}

/// A heading, and the cell under it.
type Line = Vec<(&'static str, Cell)>;

pub(super) fn text(text: &str) -> Cell {
    Cell::Text(cut(text, TEXT_LENGTH))
}

fn count(count: f64) -> Cell {
    Cell::Number(count, rounded(count))
}

fn decimal(value: f64) -> Cell {
    Cell::Number(value, format!("{value:.2}"))
}

pub(super) fn write<'a>(page: &mut Markup, title: &str, lines: impl Iterator<Item = Vec<(&'a str, Cell)>>) {
    let lines: Vec<_> = lines.collect();
    let Some(first) = lines.first() else { return };
    page.classed("div", "wide table", |page| {
        page.leaf("h3", &[], title);
        page.classed("div", "scroll", |page| {
            page.element("table", &[], |page| {
                page.element("thead", &[], |page| {
                    page.element("tr", &[], |page| first.iter().for_each(|cell| heading(page, cell)))
                });
                page.element("tbody", &[], |page| {
                    for line in &lines {
                        page.element("tr", &[], |page| line.iter().for_each(|(_, cell)| cell.write(page)));
                    }
                });
            });
        });
    });
}

fn heading(page: &mut Markup, (name, cell): &(&str, Cell)) {
    page.classed("th", if matches!(cell, Cell::Text(_) | Cell::Folder(_)) { "name" } else { "" }, |page| {
        page.leaf("button", &[], name)
    });
}

impl Cell {
    fn write(&self, page: &mut Markup) {
        match self {
            Cell::Text(text) => page.leaf("td", &[("class", "name")], text),
            Cell::Number(value, text) => page.leaf("td", &[("data-value", &significant(*value, 6))], text),
            Cell::Folder(path) => page.classed("td", "name", |page| {
                page.leaf("a", &[("href", &format!("./{path}/{PAGE_FILE}"))], path);
            }),
            Cell::Share(share) => {
                let (value, text) = (significant(*share, 6), percent(*share));
                page.leaf(
                    "td",
                    &[("data-value", &value), ("class", "share"), ("style", &format!("--share:{text}"))],
                    &text,
                );
            }
        }
    }
}

/// The counts that a table has, under columns that end in `suffix`.
fn counts(table: &Table, row: Row, suffix: &str) -> Line {
    const COUNTS: [(&str, &str); 6] = [
        ("Mispredicts", "mispredicts"),
        ("L1D misses", "l1d_misses"),
        ("L2 misses", "l2_misses"),
        ("L3 misses", "l3_misses"),
        ("TLB misses", "dtlb_misses"),
        ("Flops", "flops"),
    ];
    let value = |name: &str| {
        Some(format!("{name}{suffix}")).filter(|name| table.has(name)).map(|name| row.number(&name))
    };
    let mut line = vec![("Instructions", count(value("instructions").unwrap_or(0.0)))];
    line.extend(
        value("cycles").map(|cycles| ("IPC", decimal(ratio(value("instructions").unwrap_or(0.0), cycles)))),
    );
    line.extend(COUNTS.into_iter().filter_map(|(heading, name)| Some((heading, count(value(name)?)))));
    line.extend(value("energy_j").map(|joules| ("Energy", Cell::Number(joules, quantity(joules, "J")))));
    line
}

pub(super) fn functions(page: &mut Markup, data: &Data) {
    let (cost, table) = (data.cost(), &data.functions);
    let line = |row: Row| {
        let share = |column: &str| {
            Cell::Share(ratio(row.number(&format!("{cost}.{column}")), data.stat(&format!("cpu.{cost}"))))
        };
        let mut line = vec![
            ("Function", text(row.text("function"))),
            ("Self", share("self")),
            ("With callees", share("total")),
        ];
        line.push(("Calls", count(row.number("calls"))));
        line.extend(counts(table, row, ".self"));
        line
    };
    let title = format!("The costliest functions, by their share of {cost}; counts leave out callees");
    write(page, &title, table.rows().take(MAX_FUNCTIONS).map(line));
}

pub(super) fn lines(page: &mut Markup, data: &Data, table: &Table) {
    let line = |row: Row| {
        let place =
            format!("{}:{}", row.text("file").rsplit('/').next().unwrap_or_default(), row.text("line"));
        let share = Cell::Share(ratio(row.number("cycles"), data.stat("cpu.cycles")));
        vec![("Line", text(&place)), ("Function", text(row.text("function"))), ("Cycles", share)]
    };
    write(page, "The hottest source lines, estimated from samples", table.rows().take(MAX_ROWS).map(line));
}

pub(super) fn phases(page: &mut Markup, table: &Table) {
    let line = |row: Row| {
        let times =
            [("Time", "wall_seconds"), ("Idle", "idle_seconds")].into_iter().filter(|time| table.has(time.1));
        let mut line = vec![("Phase", text(row.text("phase")))];
        line.extend(
            times
                .map(|(heading, name)| (heading, Cell::Number(row.number(name), duration(row.number(name))))),
        );
        line.extend(counts(table, row, ""));
        line
    };
    write(
        page,
        "Phases, over all cores",
        table.rows().filter(|row| row.text("cpu") == "all").take(MAX_ROWS).map(line),
    );
}

pub(super) fn entries(page: &mut Markup, table: &Table) {
    let line = |row: Row| {
        let mut line = vec![("Entry point", text(row.text("entry"))), ("Calls", count(row.number("calls")))];
        line.extend(counts(table, row, ".total"));
        line
    };
    let overall = table.rows().filter(|row| row.text("cpu") == "all" && row.text("phase") == "(whole run)");
    write(page, "Entry points, over all cores and phases", overall.take(MAX_ROWS).map(line));
}

pub(super) fn programs(page: &mut Markup, data: &Data) {
    let line = |(index, program): (usize, &Program)| {
        let stat = |name: &str| data.stat(&format!("mix.program{index}.{name}"));
        let mut line = vec![("Program", text(&command_line(&program.command, TEXT_LENGTH)))];
        line.push(("Instructions", count(stat("instructions"))));
        if data.is_timed() {
            line.push(("IPC", decimal(stat("ipc"))));
            let misses =
                [("L1D misses", "l1d_misses"), ("L2 misses", "l2_misses"), ("L3 misses", "l3_misses")];
            line.extend(misses.map(|(heading, name)| (heading, count(stat(name)))));
        }
        line
    };
    let programs = &data.run.programs;
    write(page, "Programs", programs.iter().enumerate().filter(|_| programs.len() > 1).map(line));
}

pub(super) fn kernels(page: &mut Markup, data: &Data) {
    let lines = data.kernels.iter().map(|kernel| {
        let (instructions, cycles) = (kernel.total.instructions as f64, kernel.total.cycles as f64);
        let mut line = vec![("Kernel", text(&kernel.total.name))];
        if data.is_timed() {
            let most = kernel
                .stalls()
                .first()
                .map(|&(cause, share)| format!("{} {}", percent(share), stall_name(cause)));
            line.push(("Wavefronts' time", text(&most.unwrap_or_default())));
            line.push(("Share", Cell::Share(ratio(cycles, data.stat("gpu.cycles")))));
            line.extend([("Cycles", count(cycles)), ("IPC", decimal(ratio(instructions, cycles)))]);
        }
        line.extend([
            ("Instructions", count(instructions)),
            ("Launches", count(kernel.total.launches as f64)),
        ]);
        line
    });
    write(page, "The costliest kernels", lines);
}
