//! The three largest bottlenecks, each with the function or kernel that is most to blame.

use crate::data::{Data, Kernel, stall_name};
use crate::figures::kernels::stall_paint;
use crate::markup::Markup;
use crate::scene::Paint;
use crate::slots::{self, Share};
use crate::summary::reason;
use crate::text::{cut, ratio};

const SHOWN: usize = 3;
const NAME_LENGTH: usize = 90;
/// A cause with less than this share of the slots, or of a kernel's wavefront cycles, is not worth a sentence.
const NEGLIGIBLE: f64 = 0.01;

struct Verdict {
    /// About what share of the run's time it costs.
    weight: f64,
    paint: Paint,
    title: String,
    /// Its share, and of what.
    share: (f64, &'static str),
    reason: String,
    /// The words before a name, and the name.
    culprit: Option<(String, String)>,
}

pub(super) fn write(page: &mut Markup, data: &Data) {
    let verdicts = largest(data);
    if verdicts.is_empty() {
        return;
    }
    page.classed("ol", "verdicts", |page| {
        for Verdict { paint, title, share: (share, whole), reason, culprit, .. } in verdicts {
            page.element("li", &[("style", &format!("--mark:{}", paint.css()))], |page| {
                page.element("h3", &[], |page| {
                    page.text(&title);
                    page.leaf("span", &[], &format!(" {:.0}% of {whole}", 100.0 * share));
                });
                page.leaf("p", &[], &reason);
                if let Some((words, name)) = culprit {
                    page.element("p", &[], |page| {
                        page.text(&words);
                        page.leaf("code", &[], &cut(&name, NAME_LENGTH));
                    });
                }
            });
        }
    });
}

/// Cores and kernels are weighed by their shares of the time. A run with kernels always names one.
fn largest(data: &Data) -> Vec<Verdict> {
    let kernel_time = ratio(data.stat("gpu.power.busy_seconds"), data.stat("time.seconds"));
    let mut kernels: Vec<Verdict> =
        data.kernels.iter().flat_map(|kernel| of_kernel(data, kernel, kernel_time)).collect();
    let by_weight = |a: &Verdict, b: &Verdict| b.weight.total_cmp(&a.weight);
    kernels.sort_by(by_weight);
    let mut kernels = kernels.into_iter();
    let mut verdicts = Vec::from_iter(kernels.next());

    let shares = slots::shares(data.stats);
    let losses = shares.iter().enumerate().skip(1).filter(|(_, share)| share.fraction >= NEGLIGIBLE);
    let mut others: Vec<Verdict> =
        losses.map(|(family, share)| of_cores(data, family, share, 1.0 - kernel_time)).collect();
    others.extend(kernels);
    others.sort_by(by_weight);
    others.truncate(SHOWN - verdicts.len());
    verdicts.extend(others);
    verdicts.sort_by(by_weight);
    verdicts
}

fn of_cores(data: &Data, family: usize, share: &Share, time: f64) -> Verdict {
    let lost = data
        .functions
        .rows()
        .map(|function| (slots::of_function(data, function)[family], function.text("function")));
    let worst = lost.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|worst| worst.0 > 0.0);
    let all = share.fraction * slots::total(data.stats);
    Verdict {
        weight: time * share.fraction,
        paint: share.family.paint,
        title: capitalised(&if share.family.is_rest() {
            slots::cause_name(share.main_cause.0)
        } else {
            share.family.name.into()
        }),
        share: (share.fraction, "dispatch slots"),
        reason: reason(share, data.stats),
        culprit: worst
            .map(|(lost, name)| (format!("{:.0}% of this was in ", 100.0 * ratio(lost, all)), name.into())),
    }
}

fn of_kernel(data: &Data, kernel: &Kernel, kernel_time: f64) -> Vec<Verdict> {
    let of_gpu = ratio(kernel.total.cycles as f64, data.stat("gpu.cycles"));
    let occupancy = kernel.occupancy.as_ref().map_or(String::new(), |held| {
        format!(" A compute unit has room for {} of them, limited by {}.", held.wavefronts, held.limited_by)
    });
    let verdict = |(cause, share): (&str, f64)| Verdict {
        weight: kernel_time * of_gpu * share,
        paint: stall_paint(cause),
        title: "GPU stalls".into(),
        share: (share, "wavefront cycles"),
        reason: format!("Wavefronts were {}.{occupancy}", stall_name(cause)),
        culprit: Some((
            format!("{:.0}% of the GPU's cycles were in ", 100.0 * of_gpu),
            kernel.total.name.clone(),
        )),
    };
    kernel
        .stalls()
        .into_iter()
        .filter(|&(cause, share)| cause != "executing" && share >= NEGLIGIBLE)
        .map(verdict)
        .collect()
}

fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
