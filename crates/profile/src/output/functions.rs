//! functions.csv, lines.csv and stacks.folded.

use std::collections::BTreeMap;

use ergscope_cpu::Reading;

use super::table::{SPREAD, Table, columns};
use crate::calls::{Account, Calls, Tree};
use crate::symbols::{FunctionId, HotLine, Name};
use crate::{Counter, Counts};

/// Lighter chains are folded under `(other stacks)` once the heavier ones have taken this many bytes.
const FOLDED_BYTES: usize = 16 << 20;

pub(super) fn table(calls: &Calls, names: &[Name], counters: &[Counter]) -> Vec<u8> {
    let causes = if counters.contains(&Counter::Cycles) { &Reading::causes()[..] } else { &[] };
    let header =
        columns(&["function", "module", "calls"], counters, &[&["self", "total"][..], &SPREAD].concat());
    let mut table = Table::new(header.into_iter().chain(causes.iter().map(|cause| format!("slots.{cause}"))));

    let has_run = |account: &Account| {
        account.total != Counts::default() || account.slots.iter().any(|&slots| slots > 0)
    };
    let mut rows: Vec<_> = calls.accounts.iter().zip(names).filter(|(account, _)| has_run(account)).collect();
    let cost = |account: &Account| {
        [Counter::Cycles, Counter::Instructions].map(|counter| account.own[counter] as u64)
    };
    rows.sort_by_key(|&(account, name)| (std::cmp::Reverse(cost(account)), &name.function));
    for (account, name) in rows {
        table.text(&name.function);
        table.text(&name.module);
        table.number(account.count());
        for &counter in counters {
            table.number(account.own[counter]);
            table.number(account.total[counter]);
            table.spread(account.summary(counter));
        }
        account.slots[..causes.len()].iter().for_each(|&slots| table.number(slots as f64));
        table.end_row();
    }
    table.finish()
}

pub(super) fn lines(lines: &[HotLine], names: &[Name]) -> Vec<u8> {
    let mut table = Table::new(columns(&["file", "line", "function", "cycles"], &[], &[]));
    for line in lines {
        table.text(&line.file);
        table.number(line.line.into());
        table.text(&names[line.function.index()].function);
        table.number(line.cycles as f64);
        table.end_row();
    }
    table.finish()
}

pub(super) fn folded_stacks(tree: &Tree, names: &[Name]) -> String {
    let plain = |name: &Name| name.function.replace(';', ":").replace(char::is_control, " ");
    let names: Vec<String> = names.iter().map(plain).collect();
    let mut nodes: Vec<_> = (0..).zip(&tree.nodes).filter(|(_, node)| node.weight > 0.0).collect();
    nodes.sort_by(|(_, a), (_, b)| b.weight.total_cmp(&a.weight));

    let (mut lines, mut bytes) = (BTreeMap::<String, f64>::new(), 0);
    for (id, node) in nodes {
        let chain =
            if bytes < FOLDED_BYTES { tree.chain(id) } else { vec![FunctionId::OTHER_STACKS, node.function] };
        let line =
            chain.iter().map(|function| names[function.index()].as_str()).collect::<Vec<_>>().join(";");
        bytes += line.len();
        *lines.entry(line).or_default() += node.weight;
    }
    lines.iter().map(|(line, weight)| format!("{line} {weight}\n")).collect()
}
