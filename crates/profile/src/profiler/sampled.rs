//! What a sampled run tells the profile: of the windows that it measures, and of the work that it skips.

use std::ops::Range;

use ergscope_linux::Kernel;
use ergscope_x86::Trace;
use ergscope_x86::uop::Cracked;

use super::Profiler;
use crate::books::Thread;
use crate::calls::Tree;
use crate::follower::Way;
use crate::markers::{Marker, Usage};
use crate::{Digest, Skipped};

impl Profiler {
    /// Starts a digest for each cpu. Their notes must have been taken.
    pub fn begin_window(&mut self) {
        (0..self.cpus.len()).for_each(|cpu| self.settle(cpu, true));
        self.books.digests = self.cpus.iter().map(|_| Digest::default()).collect();
    }

    /// Each cpu's digest of the time since [`Profiler::begin_window`].
    pub fn end_window(&mut self) -> Vec<Digest> {
        (0..self.cpus.len()).for_each(|cpu| self.settle(cpu, true));
        let mut digests = std::mem::take(&mut self.books.digests);
        for (digest, cpu) in digests.iter_mut().zip(&self.cpus) {
            digest.fill_in(cpu.stay.as_ref().map_or(Tree::ROOT, |stay| stay.thread.stack.node()));
        }
        digests
    }

    /// Charges functions, lines and the phase with skipped work, in the proportions of a window.
    pub fn extrapolate(&mut self, cpu: usize, digest: &Digest, skipped: Skipped) {
        digest.extrapolate(cpu, skipped, &mut self.books, &mut self.samples);
    }

    /// A thread that is on no stay has run on `cpu` without timing, and not yet entered the kernel.
    pub fn skip(&mut self, cpu: usize, kernel: &Kernel, instructions: u64, seconds: Range<f64>) {
        let Some(id) = kernel.running(cpu) else { return };
        let thread = self.waiting.entry(id).or_insert_with(|| Thread::new(id));
        if !std::mem::replace(&mut thread.is_lost, true) {
            thread.stack.lose_track(&mut self.books.calls);
        }
        let spinning = thread.skip(instructions, &seconds);
        if self.books.tracing {
            if spinning > 0.0 {
                self.books.phases.charge(cpu, &Usage { spinning, ..Usage::default() });
            }
            let name = String::from_utf8_lossy(kernel.thread_name(id).unwrap_or_default());
            self.books.timeline.allow_for_sampling();
            self.books.timeline.add_run(cpu, &format!("{name} {id}"), seconds);
        }
    }

    /// The work of the last [`Profiler::skip`] ended in a marker.
    pub fn skipped_marker(&mut self, cpu: usize, kernel: &mut Kernel, code: u8) {
        let Some(Marker::Thread(marker)) = Marker::read(code, cpu, kernel, &mut self.books.entries) else {
            self.marker(cpu, kernel, code, false);
            return;
        };
        if let Some(thread) = kernel.running(cpu).and_then(|id| self.waiting.get_mut(&id)) {
            self.books.follow_marker(cpu, thread, marker);
        }
        self.has_markers = true;
        self.choose_detail();
    }

    /// If it [watches calls](Profiler::watches_calls), this comes before the skipped blocks of a thread.
    pub fn begin_watching(&mut self, cpu: usize, kernel: &Kernel) {
        let follower = &mut self.cpus[cpu].follower;
        follower.check_mappings(cpu, kernel);
        follower.arrive(Way::Jump, cpu, kernel, &mut self.symbols);
    }

    /// Follows a skipped block, only to see whether it leaves the region of interest.
    #[inline]
    pub fn watch_block(&mut self, cpu: usize, kernel: &Kernel, code: &Cracked, trace: &Trace) {
        let follower = &mut self.cpus[cpu].follower;
        if let Some(way) = follower.way_out(code.branch_reached(trace), trace.next)
            && let Some(transfer) = follower.arrive(way, cpu, kernel, &mut self.symbols)
        {
            self.watch_region(cpu, kernel, transfer);
        }
    }

    /// Comes before [`Profiler::arrive`]. If the thread has skipped work, its open calls are read from its stack.
    pub fn retrace(&mut self, cpu: usize, kernel: &mut Kernel) {
        let (Some(id), Some(space)) = (kernel.running(cpu), kernel.space_of(cpu)) else { return };
        let Some(thread) = self.waiting.get_mut(&id).filter(|thread| thread.is_lost) else { return };
        thread.is_lost = false;
        if !self.options.functions || thread.left_at.is_some_and(|(before, _)| before != space.0) {
            return;
        }
        thread.left_at = Some((space.0, kernel.pc(cpu)));
        let (found, root) = self.symbols.open_calls(cpu, kernel);
        thread.stack.rebuild(&found, root, &mut self.books.calls);
        let follower = &mut self.cpus[cpu].follower;
        follower.check_mappings(cpu, kernel);
        if let Some(transfer) = follower.arrive(Way::Return, cpu, kernel, &mut self.symbols) {
            thread.stack.transfer(transfer, false, &mut self.books.calls);
        }
    }
}
