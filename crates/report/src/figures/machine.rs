//! A diagram of the machine. All instances of a cache are one box, so that it reads the same with 256 cores.

use ergscope_results::Row;

use crate::chart::bars::{self, Bar};
use crate::chart::{MARGIN, largest};
use crate::data::{Data, part_name};
use crate::scene::{Anchor, Paint, Pen, Rect, Role, Scene, Text};
use crate::text::{bytes, cut, percent, ratio, rounded, significant};

const BOX: (f64, f64) = (190.0, 56.0);
/// Between boxes: side by side, and one above another.
const GAP: (f64, f64) = (10.0, 30.0);
/// Boxes are as narrow as those of the widest row, but only crowding brings them closer than this.
const ROOMY_PITCH: f64 = 146.0;
const MAX_BOXES: usize = 64;
const MAX_LINKS: usize = 12;
const LOAD: &str = ".utilization";

struct Part {
    name: String,
    /// Its title, what it is, and how it did.
    lines: [String; 3],
    /// A share to show as a bar.
    meter: (f64, Paint),
    /// The parts above it, each with the requests that come from there.
    uppers: Vec<(usize, f64)>,
    depth: usize,
}

pub(crate) fn diagram(scene: &mut Scene, data: &Data) {
    let parts = parts(data);
    let Some(deepest) = parts.iter().map(|part| part.depth).max() else { return };
    let top = scene.grow((deepest + 1) as f64 * (BOX.1 + GAP.1) - GAP.1 + 2.0 * MARGIN) + MARGIN;
    let rects = place(&parts, Rect::new(MARGIN, top, scene.width - 2.0 * MARGIN, 0.0));
    let most = largest(parts.iter().flat_map(|part| &part.uppers).map(|upper| upper.1));
    for (part, rect) in parts.iter().zip(&rects) {
        for &(upper, requests) in &part.uppers {
            let (from, to) = (rects[upper].at(0.5, 0.0), rect.at(0.5, 1.0));
            // Lines fan out from a processor and join below caches. A number stands where its line is alone.
            let fans_out = parts[upper].depth == 0;
            let bend = if fans_out { from.1 + GAP.1 / 4.0 } else { to.1 - GAP.1 / 4.0 };
            let label = if fans_out { (to.0 + 6.0, to.1 - 10.0) } else { (from.0 + 6.0, from.1 + 11.0) };
            let pen = Pen::new(Paint::GREY, 1.0 + 4.0 * ratio(requests, most).max(0.0).sqrt());
            scene.line(vec![from, (from.0, bend), (to.0, bend), to], pen);
            if requests > 0.0 {
                scene.text(Text::new(label, Anchor::Start, &rounded(requests)).small());
            }
        }
    }
    parts.iter().zip(rects).for_each(|(part, rect)| part.draw(scene, rect));
    let note = "Lines count accesses and misses. A miss may be served by a peer.";
    let y = scene.grow(20.0) + 10.0;
    scene.text(Text::new((scene.width / 2.0, y), Anchor::Middle, note).small().within(scene.width));
}

/// The processors, caches, networks and memories, each at a depth below all that lead to it.
fn parts(data: &Data) -> Vec<Part> {
    let rows: Vec<Row> = data.hierarchy.rows().take(MAX_BOXES).collect();
    let mut parts: Vec<Part> = Vec::new();
    for &row in &rows {
        let network = Some(row.text("network")).filter(|name| !name.is_empty());
        for part in [Some(Part::of_row(data, row)), network.map(|name| Part::of_network(data, name))]
            .into_iter()
            .flatten()
        {
            if parts.iter().all(|known| known.name != part.name) {
                parts.push(part);
            }
        }
    }
    for row in rows {
        let way = ["name", "network", "below"]
            .map(|column| parts.iter().position(|part| part.name == row.text(column)));
        let mut requests = match row.text("kind") {
            "cache" => data.stat(&format!("{}.misses", row.text("name"))),
            _ => data.stat(&format!("{}.accesses", row.text("below"))),
        };
        for step in way.into_iter().flatten().collect::<Vec<_>>().windows(2) {
            if parts[step[1]].uppers.iter().all(|upper| upper.0 != step[0]) {
                parts[step[1]].uppers.push((step[0], requests));
            }
            requests = 0.0;
        }
    }
    // A network that joins several levels leads back up, and such a step must not deepen anything.
    let mut settled = vec![false; parts.len()];
    while let Some(first_left) = settled.iter().position(|settled| !settled) {
        let is_ready =
            |index: &usize| !settled[*index] && parts[*index].uppers.iter().all(|upper| settled[upper.0]);
        let next = (0..parts.len()).find(is_ready).unwrap_or(first_left);
        let depths =
            parts[next].uppers.iter().filter(|upper| settled[upper.0]).map(|upper| parts[upper.0].depth + 1);
        (parts[next].depth, settled[next]) = (depths.max().unwrap_or(0), true);
    }
    parts
}

/// The widest row divides the width evenly. Every other box centres itself on its neighbours nearer to that row.
fn place(parts: &[Part], area: Rect) -> Vec<Rect> {
    let row =
        |depth: usize| (0..parts.len()).filter(|&index| parts[index].depth == depth).collect::<Vec<_>>();
    let depths = parts.iter().map(|part| part.depth + 1).max().unwrap_or(0);
    let widest = (0..depths).rev().max_by_key(|&depth| row(depth).len()).unwrap_or(0);
    let room = |depth: usize| area.width / row(depth).len() as f64;
    let pitch_of = |depth: usize| room(depth).min(room(widest).clamp(ROOMY_PITCH, BOX.0 + GAP.0));
    let mut centres: Vec<Option<f64>> = vec![None; parts.len()];
    let leads_to = |upper: usize, lower: usize| parts[lower].uppers.iter().any(|known| known.0 == upper);
    for depth in (widest..depths).chain((0..widest).rev()) {
        let (members, pitch) = (row(depth), pitch_of(depth));
        let wish = |(order, &index): (usize, &usize)| {
            let neighbours =
                (0..parts.len()).filter(|&other| leads_to(other, index) || leads_to(index, other));
            let places: Vec<f64> = neighbours.filter_map(|other| centres[other]).collect();
            let even = area.width / 2.0 + pitch * (order as f64 - (members.len() - 1) as f64 / 2.0);
            (if places.is_empty() { even } else { places.iter().sum::<f64>() / places.len() as f64 }, index)
        };
        let mut wishes: Vec<(f64, usize)> = members.iter().enumerate().map(wish).collect();
        wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut least = pitch / 2.0;
        for (order, &(wish, index)) in wishes.iter().enumerate() {
            let centre = wish.max(least).min(area.width - pitch * ((wishes.len() - order) as f64 - 0.5));
            (centres[index], least) = (Some(centre), centre + pitch);
        }
    }
    let rect = |(part, centre): (&Part, Option<f64>)| {
        let width = (pitch_of(part.depth) - GAP.0).max(1.0);
        Rect::new(
            area.x + centre.unwrap_or(0.0) - width / 2.0,
            area.y + part.depth as f64 * (BOX.1 + GAP.1),
            width,
            BOX.1,
        )
    };
    parts.iter().zip(centres).map(rect).collect()
}

impl Part {
    fn new(name: &str, lines: [String; 3], meter: (f64, Paint)) -> Part {
        Part {
            name: name.into(),
            lines: lines.map(|line| cut(&line, 80)),
            meter,
            uppers: Vec::new(),
            depth: 0,
        }
    }

    fn of_row(data: &Data, row: Row) -> Part {
        let (name, count) = (row.text("name"), row.number("instances"));
        let stat = |last: &str| data.stat(&format!("{name}.{last}"));
        let ipc = format!("IPC {}", significant(stat("ipc"), 3));
        match row.text("kind") {
            "cache" => {
                let times = if count > 1.0 { format!("{count} × ") } else { String::new() };
                let hit_rate = ratio(stat("hits"), stat("accesses"));
                let hits = if stat("accesses") > 0.0 {
                    format!("{} hits", percent(hit_rate))
                } else {
                    "not used".into()
                };
                Part::new(
                    name,
                    [part_name(name), format!("{times}{}", bytes(row.number("bytes"))), hits],
                    (hit_rate, Paint::GREEN),
                )
            }
            "memory" => Part::of_memory(data, row),
            _ if name == "gpu" => {
                Part::new(name, ["GPU".into(), format!("{count} compute units"), ipc], (0.0, Paint::Panel))
            }
            _ => Part::new(
                name,
                ["CPU".into(), format!("{count} core{}", if count > 1.0 { "s" } else { "" }), ipc],
                (0.0, Paint::Panel),
            ),
        }
    }

    fn of_memory(data: &Data, row: Row) -> Part {
        let name = row.text("name");
        let dram = if name.starts_with("gpu.") { "gpu.dram" } else { "dram" };
        let own = format!("{dram}.{}", name.rsplit('.').next().unwrap_or_default());
        let dram = if data.stats.get(&format!("{own}.bytes")).is_some() { &own } else { dram };
        let title = format!("{} memory", part_name(name)).replace("main memory", "DRAM");
        let Some(load) = data.stats.get(&format!("{dram}.bus_utilization")) else {
            let [reads, writes] = ["reads", "writes"]
                .map(|last| format!("{} {last}", rounded(data.stat(&format!("{name}.{last}")))));
            return Part::new(
                name,
                [format!("{} memory", part_name(name)), reads, writes],
                (0.0, Paint::Panel),
            );
        };
        let rate = ratio(data.stat(&format!("{dram}.bytes")), data.stat("time.seconds")) / 1e9;
        let row_hits = format!("{} row hits", percent(data.stat(&format!("{dram}.row_hit_rate"))));
        Part::new(
            name,
            [title, row_hits, format!("{} GB/s, {} load", significant(rate, 2), percent(load))],
            (load, Paint::ORANGE),
        )
    }

    /// `name` is the start of its statistics, such as `noc.ring`.
    fn of_network(data: &Data, name: &str) -> Part {
        let links = name.replacen("noc.", "noc.link.", 1);
        let prefix = format!("{links}.");
        let loads = data.stats.under(&prefix).filter(|(name, _)| name.ends_with(&LOAD[1..]));
        let busiest = largest(loads.map(|(_, load)| load));
        let title = format!("Network {}", name.rsplit('.').next().unwrap_or_default());
        let mean = format!("mean link load {}", percent(data.stat(&format!("{links}{LOAD}"))));
        Part::new(name, [title, mean, format!("busiest {}", percent(busiest))], (busiest, Paint::ORANGE))
    }

    fn draw(&self, scene: &mut Scene, rect: Rect) {
        scene.group(Role::Tip(self.lines.join(", ")), |scene| {
            scene.rect(rect, Paint::Panel);
            scene.rect(
                Rect::new(rect.x, rect.bottom() - 4.0, rect.width * self.meter.0.clamp(0.0, 1.0), 4.0),
                self.meter.1,
            );
            scene.outline(rect.corners(), Pen::new(Paint::GREY, 0.8));
            let line = |index: usize| {
                Text::new(
                    (rect.at(0.5, 0.0).0, rect.y + 12.0 + 15.0 * index as f64),
                    Anchor::Middle,
                    &self.lines[index],
                )
            };
            for text in [line(0).bold(), line(1).small(), line(2).small().painted(Paint::Ink)] {
                scene.text(text.within(rect.width - 6.0));
            }
        });
    }
}

pub(crate) fn links(scene: &mut Scene, data: &Data) {
    let mut links: Vec<(String, f64)> = Vec::new();
    for (prefix, chip) in [("noc.link.", ""), ("gpu.noc.link.", "GPU ")] {
        let link = |(name, load): (&str, f64)| {
            let (_network, ends) = name.strip_suffix(LOAD)?.split_once('.')?;
            Some((format!("{chip}{}", ends.replace('_', " ")), load))
        };
        links.extend(data.stats.under(prefix).filter_map(link).filter(|link| link.1 > 0.0));
    }
    links.sort_by(|a, b| b.1.total_cmp(&a.1));
    let bar = |(label, load): (String, f64)| Bar { label, parts: vec![(("", Paint::ORANGE), 100.0 * load)] };
    let bars: Vec<Bar> = links.into_iter().take(MAX_LINKS).map(bar).collect();
    bars::draw(scene, "The busiest links", "Share of the run's cycles (%)", &bars);
}
