//! The page of a sweep.

use super::tables::{self, Cell};
use super::{HALF, Section, WIDE, document, figure, grid, headline};
use crate::markup::Markup;
use crate::study::{self, Mean, Study, Trial};
use crate::text::{cut, duration, grouped, percent, quantity, times};

/// results.csv has them all.
const MAX_ROWS: usize = 1000;
const MAX_PROGRAM_COLUMNS: usize = 24;
const NAME_LENGTH: usize = 40;
/// The figures of a larger study take the page's width.
const MAX_POINTS_ABREAST: usize = 12;

pub(crate) fn of_study(study: &Study) -> String {
    let means = study.means();
    let sections: Vec<Section> = vec![
        ("Points", "points", grid(|page| points(page, study, &means))),
        ("Runs", "runs", grid(|page| runs(page, study))),
    ];
    document(&cut(&study.title, 60), sections, |page| first_screen(page, study, &means))
}

fn first_screen(page: &mut Markup, study: &Study, means: &[Mean]) {
    page.element("header", &[], |page| {
        page.leaf("h1", &[], &cut(&study.title, 200));
        page.leaf("p", &[], &format!("against the baseline {}", study.settings(study.baseline)));
    });
    for notice in notices(study, means) {
        page.leaf("p", &[("class", "notice")], &notice);
    }
    let succeeded = format!("of {} programs at {} points", study.programs.len(), study.points.len());
    let mut tiles = vec![("Runs that succeeded", grouped(study.successes() as f64), succeeded)];
    let mut least = |name, cost: fn(&Mean) -> f64, shown: fn(f64) -> f64| {
        let best = means.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
        tiles.extend(best.map(|mean| (name, times(shown(cost(mean))), study.settings(mean.point))));
    };
    least("Highest speed-up", |mean| mean.time, f64::recip);
    least("Least energy", |mean| mean.energy, |cost| cost);
    least("Least energy × time", |mean| mean.energy * mean.time, |cost| cost);
    headline::write_tiles(page, "", tiles);
    let width = if study.points.len() > MAX_POINTS_ABREAST { WIDE } else { HALF };
    page.append(&grid(|page| {
        figure(page, "speedup", width, "Speed-up against the baseline", |scene| {
            study::speedups(scene, study, means)
        });
        figure(page, "front", width, "Time against energy", |scene| study::front(scene, study, means));
    }));
}

fn notices(study: &Study, means: &[Mean]) -> Vec<String> {
    let mut notices = Vec::new();
    let (all, compared) = (study.trials().count(), study.compared().count());
    if !study.is_complete() {
        let lacking = all - study.successes();
        notices.push(format!(
            "{lacking} of {all} runs have not succeeded. They come first in the table of runs."
        ));
    }
    if compared == 0 {
        notices.push("No run at the baseline has a time, so there are no speed-ups. Functional mode gives only counts, which are in results.csv.".into());
    } else if compared < study.programs.len() {
        notices.push(format!(
            "The means are over the {compared} of {} programs that have a time at the baseline.",
            study.programs.len()
        ));
    }
    if compared > 0 && means.len() < study.points.len() {
        notices.push(format!(
            "Only {} of {} points have means, because a point needs a result for each program.",
            means.len(),
            study.points.len()
        ));
    }
    if let Some(error) = study.trials().filter_map(|trial| trial.error).reduce(f64::max) {
        notices.push(format!(
            "Runs were sampled, so these are estimates. Each run's CPI is within {}, at 95% confidence.",
            percent(error)
        ));
    }
    notices
}

fn number(value: Option<f64>, show: impl Fn(f64) -> String) -> Cell {
    Cell::Number(value.unwrap_or(0.0), value.map(show).unwrap_or_default())
}

fn title(subject: &str, count: usize) -> String {
    if count > MAX_ROWS {
        format!("{subject}: {MAX_ROWS} of {count}. results.csv has them all")
    } else {
        subject.into()
    }
}

fn points(page: &mut Markup, study: &Study, means: &[Mean]) {
    let axes =
        if study.axes.is_empty() { "Point".into() } else { cut(&study.axes.join(", "), 2 * NAME_LENGTH) };
    let programs: Vec<_> = study
        .compared()
        .take(MAX_PROGRAM_COLUMNS)
        .map(|(name, trials)| (cut(name, NAME_LENGTH), trials))
        .collect();
    let mut means = means.to_vec();
    if means.len() > MAX_ROWS {
        means.sort_by(|a, b| b.is_on_front.cmp(&a.is_on_front).then(a.time.total_cmp(&b.time)));
    }
    let line = |mean: &Mean| {
        let mut line = vec![
            (axes.as_str(), tables::text(&study.label(mean.point))),
            ("On the front", tables::text(if mean.is_on_front { "yes" } else { "" })),
            ("Speed-up", number(Some(1.0 / mean.time), times)),
            ("Energy", number(Some(mean.energy), times)),
            ("Energy × time", number(Some(mean.energy * mean.time), times)),
        ];
        for (name, trials) in &programs {
            let ratios = trials[mean.point].against(&trials[study.baseline]);
            line.push((name.as_str(), number(ratios.map(|(time, _)| 1.0 / time), times)));
        }
        line
    };
    let title = title("Geometric means, then each program's speed-up", means.len());
    tables::write(page, &title, means.iter().take(MAX_ROWS).map(line));
}

fn runs(page: &mut Markup, study: &Study) {
    let mut runs: Vec<(&String, usize, &[Trial])> = Vec::new();
    for (name, trials) in &study.programs {
        runs.extend((0..trials.len()).map(|point| (name, point, &trials[..])));
    }
    runs.sort_by_key(|&(_, point, trials)| trials[point].is_ok());
    let has_causes = !study.is_complete();
    let line = |&(name, point, trials): &(&String, usize, &[Trial])| {
        let (trial, ratios) = (&trials[point], trials[point].against(&trials[study.baseline]));
        let mut line = vec![
            ("Program", tables::text(name)),
            ("Point", tables::text(&study.label(point))),
            ("Status", tables::text(&trial.status)),
            ("Time", number(trial.seconds, duration)),
            ("Energy", number(trial.joules, |joules| quantity(joules, "J"))),
            ("Speed-up", number(ratios.map(|(time, _)| 1.0 / time), times)),
            ("Relative energy", number(ratios.map(|(_, energy)| energy), times)),
            ("Folder", Cell::Folder(trial.folder.clone())),
        ];
        line.extend(has_causes.then(|| ("Cause", tables::text(&trial.message))));
        line
    };
    tables::write(
        page,
        &title("Each program at each point", runs.len()),
        runs.iter().take(MAX_ROWS).map(line),
    );
}
