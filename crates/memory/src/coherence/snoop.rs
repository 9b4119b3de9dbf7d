//! Snoops: how a node downgrades or invalidates the copies above it.

use super::directory::Among;
use super::{Hierarchy, Line, Span};
use crate::config::Inclusion;
use crate::graph::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// For a read.
    Share,
    /// For a write.
    Invalidate,
    /// For an inclusive cache's eviction.
    Recall,
    Flush,
}

/// One snoop message and its answer. A list of them is a forest: each is followed by those that it causes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Probe {
    pub(crate) cache: NodeId,
    pub(crate) address: u64,
    /// The index after the last probe that it causes.
    pub(crate) end: usize,
    /// Bytes of data in its answer.
    pub(crate) data: u32,
    /// For `timing`: the probe that caused it, and how many of its own have not been answered.
    pub(crate) parent: Option<usize>,
    pub(crate) unanswered: u32,
}

/// A node's snoop of its branches, and what it has found so far.
pub(super) struct Snoop<'a> {
    action: Action,
    sender: NodeId,
    pub(super) span: Span,
    /// Where the answers' data goes.
    sink: NodeId,
    probes: &'a mut Vec<Probe>,
    /// Whether the sender lacks the data, so that even a clean copy should supply it.
    pub(super) wants_data: bool,
    /// Whom it asks. A reader that wants neither data nor the sole copy need not hear of the copies of other readers.
    pub(super) among: Among,
    pub(super) got_data: bool,
    pub(super) found_copy: bool,
    /// Whether the duty to write the span back has passed to the sender.
    pub(super) took_dirty: bool,
}

impl<'a> Snoop<'a> {
    #[inline]
    pub(super) fn new(
        action: Action,
        sender: NodeId,
        span: Span,
        sink: NodeId,
        probes: &'a mut Vec<Probe>,
    ) -> Snoop<'a> {
        Snoop {
            action,
            sender,
            span,
            sink,
            probes,
            wants_data: false,
            among: Among::Holders,
            got_data: false,
            found_copy: false,
            took_dirty: false,
        }
    }
}

impl Hierarchy {
    /// Snoops the branches above `node`, apart from the one in slot `except`.
    #[inline]
    pub(super) fn snoop_above(&mut self, node: NodeId, except: Option<usize>, span: Span, snoop: &mut Snoop) {
        for group in 0..self.caches[node].directory.groups {
            for slot in self.caches[node].directory.suspects(span.start, group, snoop.among, except) {
                self.snoop_branch(self.nodes[node].uppers[slot], span, snoop);
            }
        }
    }

    #[inline(never)]
    fn snoop_branch(&mut self, cache: NodeId, span: Span, snoop: &mut Snoop) {
        for piece in span.pieces(self.caches[cache].tags.block_size()) {
            if !self.nodes[cache].selector.serves(piece.start) {
                continue;
            }
            let line = self.caches[cache].tags.find(piece.start);
            let nothing_above =
                self.caches[cache].inclusion == Inclusion::Inclusive || self.nodes[cache].uppers.is_empty();
            if line.is_some() || !nothing_above {
                self.probe(cache, line, piece, snoop);
            }
        }
    }

    /// Snoops one block of a cache and all above it. No message is listed where the directory knows that
    /// none is needed.
    fn probe(&mut self, cache: NodeId, line: Option<Line>, piece: Span, snoop: &mut Snoop) {
        let index = snoop.probes.len();
        snoop.probes.push(Probe {
            cache,
            address: piece.start,
            end: 0,
            data: 0,
            parent: None,
            unanswered: 0,
        });
        let answer = line.and_then(|line| self.snoop_line(cache, line, piece, snoop));
        // A block is lost whole, and an inclusive cache's uppers must lose all of it too.
        let lost = line.is_some() && snoop.action != Action::Share;
        self.snoop_above(cache, None, if lost { self.block(cache, piece.start) } else { piece }, snoop);
        let end = snoop.probes.len();
        if answer.is_none() && end == index + 1 {
            return snoop.probes.truncate(index);
        }
        let data = snoop.probes[index..].iter().map(|probe| probe.data).chain(answer).max();
        snoop.probes[index] = Probe { end, data: data.unwrap_or(0), ..snoop.probes[index] };
        self.caches[cache].counters.snoops += 1;
    }

    /// Returns the bytes of data that the line answers with, or `None` if it need not be asked.
    fn snoop_line(&mut self, cache: NodeId, line: Line, piece: Span, snoop: &mut Snoop) -> Option<u32> {
        let block = self.block(cache, piece.start);
        let state = self.caches[cache].tags.state(line);
        let supplies = snoop.wants_data && block.contains(snoop.span);
        snoop.found_copy = true;
        if snoop.action == Action::Share && !state.answers_reads() && !supplies {
            return None;
        }
        snoop.wants_data &= !supplies;
        let has_data = supplies || state.is_dirty();
        if has_data {
            snoop.got_data = true;
            self.audit.copied(cache, snoop.sink, piece);
        }
        if snoop.action == Action::Share {
            self.counters.downgrades += u64::from(state.is_sole());
            self.caches[cache].tags.set_state(line, state.after_remote_read());
        } else {
            self.invalidate(cache, line, snoop.action);
            if state.is_dirty() && snoop.span.contains(block) {
                snoop.took_dirty = true;
            } else if state.is_dirty() {
                // The requester's block is too small to take this over.
                self.write_back_into(snoop.sender, cache, block, state);
                if self.nodes[snoop.sender].is_memory() {
                    self.send_down(snoop.sender, block, true);
                }
            }
        }
        Some(if has_data { block.size as u32 } else { 0 })
    }

    fn invalidate(&mut self, cache: NodeId, line: Line, action: Action) {
        let cache = &mut self.caches[cache];
        cache.counters.useless_prefetches += u64::from(cache.tags.remove(line).unused_prefetch);
        match action {
            Action::Recall => cache.counters.recalls += 1,
            _ => cache.counters.invalidations += 1,
        }
        self.counters.invalidations += u64::from(action == Action::Invalidate);
    }
}
