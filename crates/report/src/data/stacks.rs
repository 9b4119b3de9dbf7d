//! stacks.folded, laid out as the frames of a flame graph.

use std::collections::BTreeMap;

/// The widest frames are kept: at most so many, each at least this share of the whole.
const MAX_FRAMES: usize = 1200;
const LEAST_SHARE: f64 = 1.0 / 2000.0;
const MAX_DEPTH: usize = 64;

/// A function, as reached by one chain of calls.
#[derive(Debug, PartialEq)]
pub(crate) struct Frame {
    pub(crate) name: String,
    pub(crate) depth: usize,
    /// Where it starts and how wide it is, as shares of the whole.
    pub(crate) start: f64,
    pub(crate) share: f64,
}

/// The rest of a stack, and its cost.
type Tail<'a> = (&'a str, f64);

pub(super) fn frames(folded: &str) -> Vec<Frame> {
    fn stack(line: &str) -> Option<Tail<'_>> {
        let (names, cost) = line.trim_end().rsplit_once(' ')?;
        Some((names, cost.parse::<u64>().ok()? as f64))
    }
    let stacks: Vec<Tail> = folded.lines().filter_map(stack).collect();
    let total: f64 = stacks.iter().map(|stack| stack.1).sum();
    let mut frames = Vec::new();
    lay_out(&stacks, total, 0, 0.0, &mut frames);
    // The sort is stable, so a caller stays before a callee that is as wide.
    frames.sort_by(|a, b| b.share.total_cmp(&a.share));
    frames.truncate(MAX_FRAMES);
    frames
}

fn lay_out(stacks: &[Tail], total: f64, depth: usize, mut start: f64, frames: &mut Vec<Frame>) {
    let mut callees: BTreeMap<&str, Vec<Tail>> = BTreeMap::new();
    for &(names, cost) in stacks.iter().filter(|stack| !stack.0.is_empty() && depth < MAX_DEPTH) {
        let (name, rest) = names.split_once(';').unwrap_or((names, ""));
        callees.entry(name).or_default().push((rest, cost));
    }
    for (name, tails) in callees {
        let share = tails.iter().map(|tail| tail.1).sum::<f64>() / total;
        if share >= LEAST_SHARE {
            frames.push(Frame { name: name.into(), depth, start, share });
            lay_out(&tails, total, depth + 1, start, frames);
            start += share;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_stand_side_by_side_within_their_caller() {
        let frames = frames("main 10\nmain;f(int, char) 20\nmain;g 40\nmain;g;h 10\nnot a stack\n");
        let places: Vec<_> =
            frames.iter().map(|frame| (frame.name.as_str(), frame.depth, frame.start, frame.share)).collect();
        assert_eq!(
            places,
            [
                ("main", 0, 0.0, 1.0),
                ("g", 1, 0.25, 0.625),
                ("f(int, char)", 1, 0.0, 0.25),
                ("h", 2, 0.25, 0.125)
            ]
        );
    }
}
