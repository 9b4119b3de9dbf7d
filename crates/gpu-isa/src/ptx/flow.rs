//! A function's control flow, and where divergent lanes meet again: at a branch's immediate post-dominator.
//!
//! The dominator algorithm is Cooper, Harvey and Kennedy's, "A Simple, Fast Dominance Algorithm".

use super::op::{Action, Op};

/// The ops that can follow op number `index`.
pub(super) fn successors(ops: &[Op], index: usize) -> impl Iterator<Item = usize> {
    let op = &ops[index];
    let targets = if let Action::Branch { targets, .. } = &op.action { &targets[..] } else { &[] };
    let leaves = matches!(op.action, Action::Branch { .. } | Action::Return | Action::Exit | Action::Trap);
    let falls = (!leaves || op.guard.is_some()).then_some(index + 1);
    targets.iter().map(|&target| target as usize).chain(falls)
}

/// For each op, those that can come before it. The last op must be an unguarded return or exit.
pub(super) fn predecessors(ops: &[Op]) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); ops.len()];
    for index in 0..ops.len() {
        successors(ops, index).for_each(|successor| predecessors[successor].push(index));
    }
    predecessors
}

/// A guarded branch to an exit becomes an exit, as in NVIDIA's compiler. Lanes that leave early then hold no others apart.
pub(super) fn hoist_exits(ops: &mut [Op]) {
    for index in (0..ops.len()).rev() {
        let exits = |op: &Op| matches!(op.action, Action::Exit) && op.guard.is_none();
        if matches!(&ops[index].action, Action::Branch { targets, .. }
            if ops[index].guard.is_some() && ops[index].sources.is_empty() && exits(&ops[targets[0] as usize]))
        {
            ops[index].action = Action::Exit;
        }
    }
}

/// The graph with its edges reversed, numbered in post-order from an imaginary end.
struct Reversed {
    order: Vec<usize>,
    /// Each op's place in `order`; the end has the last.
    number: Vec<Option<usize>>,
    /// The way to the end that each op has.
    way_out: Vec<usize>,
}

impl Reversed {
    fn new(ops: &[Op], predecessors: &[Vec<usize>]) -> Reversed {
        let count = ops.len();
        let mut graph =
            Reversed { order: Vec::new(), number: vec![None; count], way_out: vec![usize::MAX; count] };
        let mut seen = vec![false; count];
        // Traps and early exits are no way to the end, unless some loop or arm has no other.
        let loops = |index: &usize| successors(ops, *index).any(|successor| successor <= *index);
        let exits = |index: &usize| matches!(ops[*index].action, Action::Exit);
        let ways_out = (0..count).rev().filter(exits).chain((0..count).rev().filter(loops));
        for root in [count - 1].into_iter().chain(ways_out) {
            if std::mem::replace(&mut seen[root], true) {
                continue;
            }
            let mut stack = vec![(root, predecessors[root].iter())];
            while let Some((index, rest)) = stack.last_mut() {
                match rest.find(|&&before| !std::mem::replace(&mut seen[before], true)) {
                    Some(&before) => stack.push((before, predecessors[before].iter())),
                    None => {
                        graph.number[*index] = Some(graph.order.len());
                        graph.way_out[*index] = root;
                        graph.order.push(*index);
                        stack.pop();
                    }
                }
            }
        }
        graph
    }
}

/// Sets the `join` of every branch.
pub(super) fn find_joins(ops: &mut [Op], predecessors: &[Vec<usize>]) {
    let graph = Reversed::new(ops, predecessors);
    let end = graph.order.len();
    let mut dominator = vec![None; end];
    let mut changed = true;
    while changed {
        changed = false;
        for (number, &index) in graph.order.iter().enumerate().rev() {
            // Lanes that turn off to another way out never come back, so nothing waits for them.
            let found = successors(ops, index)
                .filter(|&successor| graph.way_out[successor] == graph.way_out[index])
                .filter_map(|successor| graph.number[successor])
                .filter(|&successor| dominator[successor].is_some())
                .chain((graph.way_out[index] == index).then_some(end))
                .reduce(|a, b| common(&dominator, a, b));
            changed |= std::mem::replace(&mut dominator[number], found) != found;
        }
    }
    let last = ops.len() - 1;
    for (op, number) in ops.iter_mut().zip(graph.number) {
        if let Action::Branch { join, .. } = &mut op.action {
            let found = number.and_then(|number| graph.order.get(dominator[number]?));
            *join = *found.unwrap_or(&last) as u32;
        }
    }
}

fn common(dominator: &[Option<usize>], mut a: usize, mut b: usize) -> usize {
    while a != b {
        let lower = if a < b { &mut a } else { &mut b };
        *lower = dominator[*lower].unwrap_or(dominator.len());
    }
    a
}
