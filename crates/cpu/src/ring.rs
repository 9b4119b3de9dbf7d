//! A table whose length is a power of two, and whose indices wrap around.
//!
//! No index can be out of range, but the compiler cannot see that, and the core indexes its rings a dozen times
//! for each micro-op. Leaving out the checks is why this module is unsafe.

#![allow(unsafe_code)]

use std::ops::{Index, IndexMut};

pub(crate) struct Ring<T> {
    items: Box<[T]>,
    /// The length less one.
    mask: u64,
}

/// A ring that a loop has borrowed. The compiler knows that no store moves its items, and keeps their address at hand.
pub(crate) struct Borrowed<'a, T> {
    items: &'a mut [T],
    mask: u64,
}

impl<T: Clone> Ring<T> {
    /// At least `length` copies of `item`, and at least one.
    pub(crate) fn new(item: T, length: usize) -> Ring<T> {
        let items: Box<[T]> = vec![item; length.next_power_of_two()].into();
        Ring { mask: items.len().checked_sub(1).expect("a ring is never empty") as u64, items }
    }

    pub(crate) fn fill(&mut self, item: T) {
        self.items.fill(item);
    }
}

impl<T> Ring<T> {
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.items.len()
    }

    #[inline(always)]
    pub(crate) fn borrow(&mut self) -> Borrowed<'_, T> {
        Borrowed { items: &mut self.items, mask: self.mask }
    }

    /// Where an index wraps to.
    #[inline(always)]
    pub(crate) fn place(&self, index: u64) -> usize {
        (index & self.mask) as usize
    }
}

impl<T> Borrowed<'_, T> {
    #[inline(always)]
    pub(crate) fn at(&mut self, index: u64) -> &mut T {
        // SAFETY: the items and the mask are those of a ring.
        unsafe { self.items.get_unchecked_mut((index & self.mask) as usize) }
    }
}

impl<T> Index<u64> for Ring<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u64) -> &T {
        // SAFETY: a place is at most `mask`, which is less than the length. Neither ever changes.
        unsafe { self.items.get_unchecked(self.place(index)) }
    }
}

impl<T> IndexMut<u64> for Ring<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u64) -> &mut T {
        let place = self.place(index);
        // SAFETY: as for `index`.
        unsafe { self.items.get_unchecked_mut(place) }
    }
}
