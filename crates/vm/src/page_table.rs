//! Which frame holds each resident page.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::frames::Frame;

const LEAF_PAGES: u64 = 512;
const ABSENT: u32 = u32::MAX;

/// A sparse table: a range of terabytes costs only as much as its resident pages.
#[derive(Clone, Default)]
pub(crate) struct PageTable {
    leaves: BTreeMap<u64, Box<[Frame; LEAF_PAGES as usize]>>,
    resident: u64,
}

impl PageTable {
    pub(crate) fn resident(&self) -> u64 {
        self.resident
    }

    pub(crate) fn get(&self, page: u64) -> Option<Frame> {
        let frame = self.leaves.get(&(page / LEAF_PAGES))?[(page % LEAF_PAGES) as usize];
        (frame != ABSENT).then_some(frame)
    }

    pub(crate) fn set(&mut self, page: u64, frame: Frame) {
        let leaf = self.leaves.entry(page / LEAF_PAGES).or_insert_with(|| Box::new([ABSENT; _]));
        let entry = &mut leaf[(page % LEAF_PAGES) as usize];
        self.resident += u64::from(*entry == ABSENT);
        *entry = frame;
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = Frame> {
        self.leaves.values().flat_map(|leaf| leaf.iter().copied()).filter(|&frame| frame != ABSENT)
    }

    /// The resident pages in order, with their frames.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (u64, Frame)> {
        let leaves = self.leaves.iter();
        leaves
            .flat_map(|(&index, leaf)| (index * LEAF_PAGES..).zip(**leaf))
            .filter(|&(_, frame)| frame != ABSENT)
    }

    /// Removes the resident pages of a range, and returns them in order with their frames.
    pub(crate) fn take(&mut self, pages: Range<u64>) -> Vec<(u64, Frame)> {
        let mut taken = Vec::new();
        let mut emptied = Vec::new();
        for (&index, leaf) in self.leaves.range_mut(pages.start / LEAF_PAGES..pages.end.div_ceil(LEAF_PAGES))
        {
            let first = index * LEAF_PAGES;
            for page in pages.start.max(first)..pages.end.min(first + LEAF_PAGES) {
                let frame = std::mem::replace(&mut leaf[(page - first) as usize], ABSENT);
                if frame != ABSENT {
                    taken.push((page, frame));
                }
            }
            if leaf.iter().all(|&frame| frame == ABSENT) {
                emptied.push(index);
            }
        }
        for index in emptied {
            self.leaves.remove(&index);
        }
        self.resident -= taken.len() as u64;
        taken
    }
}
