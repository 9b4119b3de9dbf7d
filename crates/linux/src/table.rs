//! Numbered kernel objects.

use std::ops::{Index, IndexMut};

/// Objects by number. Kernel state refers to itself through such numbers, so it stays plain data.
#[derive(Debug)]
pub(crate) struct Table<T> {
    slots: Vec<Option<Box<T>>>,
    /// Numbers that `add` handed out and that are free again.
    free: Vec<u32>,
    len: usize,
}

impl<T> Default for Table<T> {
    fn default() -> Table<T> {
        Table { slots: Vec::new(), free: Vec::new(), len: 0 }
    }
}

impl<T> Table<T> {
    /// Stores an object under any free number.
    pub(crate) fn add(&mut self, value: T) -> u32 {
        let number = self.free.pop().unwrap_or(self.slots.len() as u32);
        self.put(number, value);
        number
    }

    /// A table of these objects, whose numbers rise and are not absurd.
    pub(crate) fn of(objects: Vec<(u32, T)>) -> Option<Table<T>> {
        const MOST_OBJECTS: u32 = 1 << 24;
        let mut table = Table::default();
        for (number, value) in objects {
            if !(table.slots.len() as u32..MOST_OBJECTS).contains(&number) {
                return None;
            }
            table.put(number, value);
        }
        table.free =
            (0..table.slots.len() as u32).rev().filter(|&number| table.get(number).is_none()).collect();
        Some(table)
    }

    /// Removes what `add` stored.
    pub(crate) fn remove(&mut self, number: u32) -> T {
        self.free.push(number);
        self.take(number)
    }

    /// Stores an object under a number of the caller's choice. A table uses either this or `add`.
    pub(crate) fn put(&mut self, number: u32, value: T) {
        let index = number as usize;
        if self.slots.len() <= index {
            self.slots.resize_with(index + 1, || None);
        }
        self.slots[index] = Some(Box::new(value));
        self.len += 1;
    }

    /// Removes what `put` stored.
    pub(crate) fn take(&mut self, number: u32) -> T {
        self.len -= 1;
        *self.slots[number as usize].take().expect("the object exists")
    }

    #[inline]
    pub(crate) fn get(&self, number: u32) -> Option<&T> {
        self.slots.get(number as usize)?.as_deref()
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, number: u32) -> Option<&mut T> {
        self.slots.get_mut(number as usize)?.as_deref_mut()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.slots).filter_map(|(number, slot)| Some((number, slot.as_deref()?)))
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().filter_map(|slot| slot.as_deref_mut())
    }
}

impl<T> Index<u32> for Table<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        self.get(number).expect("the object exists")
    }
}

impl<T> IndexMut<u32> for Table<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        self.get_mut(number).expect("the object exists")
    }
}
