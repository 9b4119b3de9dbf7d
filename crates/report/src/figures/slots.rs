//! Where dispatch slots went: by cause, and by function.

use ergscope_results::Row;

use crate::chart::bars::{self, Bar};
use crate::data::Data;
use crate::scene::Scene;
use crate::slots::{self, FAMILIES, cause_name, family_of};
use crate::text::{cut, ratio};

const FUNCTIONS: usize = 10;
/// A cause or a function with less than this, in per cent, would be shown as 0.0.
const VISIBLE: f64 = 0.05;

pub(crate) fn causes(scene: &mut Scene, data: &Data) {
    let total = slots::total(data.stats);
    let mut causes: Vec<(&str, f64)> =
        data.stats.under(slots::PREFIX).map(|(cause, count)| (cause, 100.0 * ratio(count, total))).collect();
    causes.retain(|cause| cause.1 >= VISIBLE);
    causes.sort_by(|a, b| family_of(a.0).cmp(&family_of(b.0)).then(b.1.total_cmp(&a.1)));
    let bar = |(cause, share)| Bar {
        label: cause_name(cause),
        parts: vec![(FAMILIES[family_of(cause)].key(), share)],
    };
    bars::draw(scene, "", "Share of dispatch slots (%)", &Vec::from_iter(causes.into_iter().map(bar)));
}

pub(crate) fn functions(scene: &mut Scene, data: &Data) {
    let (own, all) = (format!("{}.self", data.cost()), data.stat(&format!("cpu.{}", data.cost())));
    let share_of = |function: &Row| 100.0 * ratio(function.number(&own), all);
    let bar = |function: Row| {
        let (slots, share) = (slots::of_function(data, function), share_of(&function));
        let parts = match slots.iter().sum() {
            0.0 => vec![(("", FAMILIES[0].paint), share)],
            total => FAMILIES
                .iter()
                .zip(slots)
                .map(|(family, count)| (family.key(), share * count / total))
                .collect(),
        };
        Bar { label: cut(function.text("function"), 300), parts }
    };
    let costliest = data.functions.rows().take(FUNCTIONS).filter(|function| share_of(function) >= VISIBLE);
    bars::draw(
        scene,
        "",
        &format!("Share of {}, callees left out (%)", data.cost()),
        &Vec::from_iter(costliest.map(bar)),
    );
}
