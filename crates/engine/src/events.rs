//! The event queue.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::Time;

/// Events in order of time. Those of one time come out in the order in which they went in.
#[derive(Clone, Debug)]
pub struct EventQueue<E> {
    heap: BinaryHeap<Scheduled<E>>,
    sequence: u64,
}

#[derive(Clone, Debug)]
struct Scheduled<E> {
    at: Time,
    sequence: u64,
    event: E,
}

impl<E> Default for EventQueue<E> {
    fn default() -> Self {
        EventQueue { heap: BinaryHeap::new(), sequence: 0 }
    }
}

impl<E> EventQueue<E> {
    /// Adds an event.
    #[inline]
    pub fn schedule(&mut self, at: Time, event: E) {
        self.sequence += 1;
        self.heap.push(Scheduled { at, sequence: self.sequence, event });
    }

    /// The time of the earliest event, or [`Time::NEVER`].
    #[inline]
    pub fn next_time(&self) -> Time {
        self.heap.peek().map_or(Time::NEVER, |first| first.at)
    }

    /// Removes the earliest event, if it is due at or before `now`.
    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<(Time, E)> {
        if self.next_time() > now {
            return None;
        }
        self.heap.pop().map(|first| (first.at, first.event))
    }

    /// Whether no event is waiting.
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }
}

impl<E> Ord for Scheduled<E> {
    /// Reversed, because the heap yields its greatest element.
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.at, other.sequence).cmp(&(self.at, self.sequence))
    }
}

impl<E> PartialOrd for Scheduled<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Scheduled<E> {
    fn eq(&self, other: &Self) -> bool {
        self.sequence == other.sequence
    }
}

impl<E> Eq for Scheduled<E> {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Random;

    #[test]
    fn events_come_out_by_time_and_then_by_arrival() {
        let mut random = Random::new(1);
        let mut events: Vec<(Time, u32)> = (0..500).map(|id| (Time(random.below(40)), id)).collect();
        let mut queue = EventQueue::default();
        events.iter().for_each(|&(at, id)| queue.schedule(at, id));
        events.sort();
        assert_eq!(std::iter::from_fn(|| queue.pop_due(Time(40))).collect::<Vec<_>>(), events);
    }

    #[test]
    fn an_event_is_not_due_before_its_time() {
        let mut queue = EventQueue::default();
        queue.schedule(Time(10), ());
        assert_eq!(queue.pop_due(Time(9)), None);
        assert_eq!(queue.pop_due(Time(10)), Some((Time(10), ())));
        assert_eq!(queue.next_time(), Time::NEVER);
    }
}
