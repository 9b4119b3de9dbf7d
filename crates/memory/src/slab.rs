//! A pool of records that events refer to by number.

use std::ops::{Index, IndexMut};

/// A freed record keeps its contents, so that its vectors need not be allocated again.
#[derive(Debug, Default)]
pub(crate) struct Slab<T> {
    records: Vec<T>,
    free: Vec<u32>,
}

impl<T: Default> Slab<T> {
    /// A record that is not in use. The caller resets it.
    #[inline]
    pub(crate) fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.records.push(T::default());
            self.records.len() as u32 - 1
        })
    }

    #[inline]
    pub(crate) fn free(&mut self, id: u32) {
        self.free.push(id);
    }

    /// The most records that have been in use at once.
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.records.len()
    }

    pub(crate) fn in_use(&self) -> usize {
        self.records.len() - self.free.len()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.records[id as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.records[id as usize]
    }
}
