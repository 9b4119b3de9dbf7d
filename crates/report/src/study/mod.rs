//! A sweep's results, compared with its baseline: speed-ups, geometric means, and the front of time against energy.

mod figures;
mod summary;

use ergscope_results::Stats;

use crate::text::cut;

pub(crate) use figures::{front, speedups};

const MAX_LABEL_LENGTH: usize = 120;

/// Every program at every point.
#[derive(Clone, Debug)]
pub struct Study {
    pub(crate) title: String,
    pub(crate) axes: Vec<String>,
    /// Each point's value on each axis.
    pub(crate) points: Vec<Vec<String>>,
    pub(crate) baseline: usize,
    /// Each with a trial for each point.
    pub(crate) programs: Vec<(String, Vec<Trial>)>,
}

/// One program at one point.
#[derive(Clone, Debug)]
pub struct Trial {
    pub(crate) status: String,
    pub(crate) message: String,
    pub(crate) folder: String,
    pub(crate) seconds: Option<f64>,
    pub(crate) joules: Option<f64>,
    /// Half the 95% confidence interval of a sampled run, as a fraction.
    pub(crate) error: Option<f64>,
}

/// A point's geometric means over the programs, as ratios to the baseline's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Mean {
    pub(crate) point: usize,
    pub(crate) time: f64,
    pub(crate) energy: f64,
    /// Whether no other point is at least as good in both, and better in one.
    pub(crate) is_on_front: bool,
}

impl Trial {
    /// `status` is `ok` for a run that succeeded, and only that has `stats`. `folder` is relative to the page, or empty.
    pub fn new(status: &str, message: &str, folder: &str, stats: &Stats) -> Trial {
        let positive = |name| stats.get(name).filter(|value| value.is_normal() && *value > 0.0);
        Trial {
            status: status.into(),
            message: message.into(),
            folder: folder.into(),
            seconds: positive("time.seconds"),
            joules: positive("energy.total_j"),
            error: stats.get("sampling.cpi_error"),
        }
    }

    pub(crate) fn is_ok(&self) -> bool {
        self.status == "ok"
    }

    /// Its time and energy as ratios to another's.
    pub(crate) fn against(&self, baseline: &Trial) -> Option<(f64, f64)> {
        Some((self.seconds? / baseline.seconds?, self.joules? / baseline.joules?))
    }
}

impl Study {
    /// A study without programs. Each point has a value for each axis, and `baseline` is the number of one.
    pub fn new(title: &str, axes: Vec<String>, points: Vec<Vec<String>>, baseline: usize) -> Study {
        assert!(baseline < points.len(), "the baseline is one of the points");
        Study { title: title.into(), axes, points, baseline, programs: Vec::new() }
    }

    /// Adds a program, with its trial at each point.
    pub fn add(&mut self, program: &str, trials: Vec<Trial>) {
        assert_eq!(trials.len(), self.points.len(), "a program has a trial at each point");
        self.programs.push((program.into(), trials));
    }

    pub(crate) fn successes(&self) -> usize {
        self.trials().filter(|trial| trial.is_ok()).count()
    }

    /// Whether every trial is ok.
    pub fn is_complete(&self) -> bool {
        self.trials().all(Trial::is_ok)
    }

    /// The study as one page that needs no network.
    pub fn page(&self) -> String {
        crate::page::of_study(self)
    }

    pub(crate) fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.programs.iter().flat_map(|(_, trials)| trials)
    }

    /// The programs that have a time at the baseline. Only they count in the means.
    pub(crate) fn compared(&self) -> impl Iterator<Item = &(String, Vec<Trial>)> {
        self.programs
            .iter()
            .filter(|(_, trials)| trials[self.baseline].against(&trials[self.baseline]).is_some())
    }

    /// The means of each point at which every compared program succeeded. A mean of fewer would not be comparable.
    pub(crate) fn means(&self) -> Vec<Mean> {
        let mean = |point: usize| {
            let ratios = self.compared().map(|(_, trials)| trials[point].against(&trials[self.baseline]));
            let (times, energies): (Vec<f64>, Vec<f64>) = ratios.collect::<Option<_>>()?;
            Some(Mean {
                point,
                time: geometric_mean(&times)?,
                energy: geometric_mean(&energies)?,
                is_on_front: false,
            })
        };
        let mut means: Vec<Mean> = (0..self.points.len()).filter_map(mean).collect();
        // From the fastest on, a point is on the front if it needs less energy than all before it, or ties with the last.
        means.sort_by(|a, b| a.time.total_cmp(&b.time).then(a.energy.total_cmp(&b.energy)));
        let mut last = (0.0, f64::INFINITY);
        for mean in &mut means {
            mean.is_on_front = mean.energy < last.1 || (mean.time, mean.energy) == last;
            if mean.is_on_front {
                last = (mean.time, mean.energy);
            }
        }
        means.sort_by_key(|mean| mean.point);
        means
    }

    /// A point's values: `1MiB, 256`.
    pub(crate) fn label(&self, point: usize) -> String {
        if self.axes.is_empty() {
            "the only point".into()
        } else {
            cut(&self.points[point].join(", "), MAX_LABEL_LENGTH)
        }
    }

    /// The same, with the axes' names.
    pub(crate) fn settings(&self, point: usize) -> String {
        let settings =
            self.axes.iter().zip(&self.points[point]).map(|(axis, value)| format!("{axis} = {value}"));
        if self.axes.is_empty() {
            self.label(point)
        } else {
            cut(&settings.collect::<Vec<_>>().join(", "), 2 * MAX_LABEL_LENGTH)
        }
    }
}

fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty())
        .then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}

#[cfg(test)]
mod tests {
    use ergscope_results::Value;

    use super::*;

    /// Each program's seconds and joules at each point. No time means a failure.
    fn study(programs: &[&[(f64, f64)]]) -> Study {
        let points = (0..programs[0].len()).map(|point| vec![format!("<b>{point}")]).collect();
        let mut study = Study::new("</title>", vec!["<i>".into()], points, 0);
        let trial = |&(seconds, joules): &(f64, f64)| {
            let stats = [("time.seconds", seconds), ("energy.total_j", joules)]
                .map(|(name, value)| (name.into(), Value::Real(value)));
            Trial::new(
                if seconds > 0.0 { "ok" } else { "failed" },
                "<u>",
                "javascript:x",
                &stats.into_iter().collect(),
            )
        };
        programs.iter().for_each(|costs| study.add("<script>x", costs.iter().map(trial).collect()));
        study
    }

    #[test]
    fn a_mean_is_geometric_and_of_ratios_to_the_baseline() {
        let means = study(&[&[(8.0, 1.0), (1.0, 3.0)], &[(100.0, 5.0), (50.0, 15.0)]]).means();
        assert_eq!((means[0].time, means[0].energy), (1.0, 1.0));
        assert!((means[1].time - 0.25).abs() < 1e-12 && (means[1].energy - 3.0).abs() < 1e-12);
    }

    #[test]
    fn the_front_holds_the_points_that_nothing_beats_on_both() {
        let means =
            study(&[&[(2.0, 2.0), (1.0, 4.0), (3.0, 2.0), (4.0, 1.0), (2.0, 2.0), (1.0, 5.0)]]).means();
        assert!(means.iter().map(|mean| mean.is_on_front).eq([true, true, false, true, true, false]));
    }

    #[test]
    fn a_failure_costs_its_point_the_mean_and_at_the_baseline_costs_its_program() {
        let (ok, failed) = ((1.0, 1.0), (0.0, 0.0));
        let means = study(&[&[ok, failed, ok], &[failed, ok, (9.0, 9.0)]]).means();
        assert!(means.iter().map(|mean| (mean.point, mean.time)).eq([(0, 1.0), (2, 1.0)]));
    }

    #[test]
    fn users_text_stays_text_in_the_page() {
        for costs in [[(1.0, 1.0), (2.0, 0.5), (0.0, 0.0)], [(0.0, 0.0); 3]] {
            let page = study(&[&costs]).page();
            assert!(page.contains("&lt;script&gt;x") && page.contains("&lt;u&gt;"));
            assert!(
                ["<script>x", "<b>", "<i>", "<u>", "\"javascript:"]
                    .iter()
                    .all(|markup| !page.contains(markup))
            );
        }
    }

    #[test]
    fn the_page_of_a_huge_study_stays_small() {
        let costs: Vec<_> = (1..=5000).map(|point| (f64::from(point), 1.0 / f64::from(point))).collect();
        assert!(study(&[&costs[..]; 20]).page().len() < 5_000_000);
    }
}
