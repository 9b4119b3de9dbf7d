//! The crews that each core has had, with their models.
//!
//! Each model stands for a number of its crew's own instructions that was fixed beforehand. Were it to last until
//! the next window instead, a sample that happened to be fast would stand for more work than a slow one.

use super::confidence::Sample;
use super::model::Model;
use super::roster::{Crew, Member};

/// The crews that are remembered for each core.
const MOST_CREWS: usize = 64;

pub(super) struct Record {
    pub(super) crew: Crew,
    /// The instructions that it has been seen to run, in windows and in gaps.
    pub(super) age: u64,
    /// The model in use, and one from a later window that waits its turn.
    pub(super) model: Option<Model>,
    next: Option<Model>,
    pub(super) last_sample: Option<Sample>,
}

impl Record {
    /// The instructions that it can skip before it needs a window.
    pub(super) fn left(&self) -> u64 {
        self.model.iter().chain(&self.next).map(Model::left).sum()
    }

    /// The model after which it needs one.
    pub(super) fn last_model(&self) -> Option<&Model> {
        self.next.as_ref().or(self.model.as_ref())
    }

    /// Takes a new model. Returns one that is spent.
    pub(super) fn offer(&mut self, model: Model) -> Option<Model> {
        self.next = Some(model);
        self.move_on()
    }

    /// Takes up the next model if its own is spent, and returns that.
    pub(super) fn move_on(&mut self) -> Option<Model> {
        let is_spent = self.model.as_ref().is_none_or(|model| model.left() == 0);
        self.model.replace(self.next.take_if(|_| is_spent)?)
    }
}

pub(super) struct Crews {
    /// By core, the one that was measured last coming last.
    cores: Vec<Vec<Record>>,
    /// Whether any thread has been measured while it spun.
    pub(super) has_spinners: bool,
}

impl Crews {
    pub(super) fn new(cores: usize) -> Crews {
        Crews { cores: (0..cores).map(|_| Vec::new()).collect(), has_spinners: false }
    }

    pub(super) fn find(&mut self, core: usize, crew: &[Option<Member>]) -> Option<&mut Record> {
        self.cores[core].iter_mut().rev().find(|record| record.crew == crew)
    }

    pub(super) fn needs_window(&self, core: usize, crew: &Crew) -> bool {
        !self.cores[core].iter().any(|record| record.crew == *crew && record.left() > 0)
    }

    /// The record of a crew that has just been measured, and the model of any that had to make room for it.
    pub(super) fn enrol(&mut self, core: usize, crew: &Crew) -> (&mut Record, Option<Model>) {
        self.has_spinners |= crew.iter().flatten().any(|member| member.spins);
        let records = &mut self.cores[core];
        let known = records.iter().position(|record| record.crew == *crew).map(|place| records.remove(place));
        let forgotten = (records.len() == MOST_CREWS).then(|| records.remove(0).model).flatten();
        let new = || Record { crew: crew.clone(), age: 0, model: None, next: None, last_sample: None };
        records.push(known.unwrap_or_else(new));
        (records.last_mut().expect("it has just been added"), forgotten)
    }

    /// The age of the crew's youngest working member, over all the crews that it has been in.
    pub(super) fn youngest(&self, crew: &Crew) -> Option<u64> {
        let age = |member| {
            let records = self.cores.iter().flatten().filter(|record| record.crew.contains(member));
            records.map(|record| record.age).sum()
        };
        crew.iter().filter(|member| member.is_some_and(|member| !member.spins)).map(age).min()
    }

    pub(super) fn models(&mut self) -> impl Iterator<Item = &mut Model> {
        self.cores.iter_mut().flatten().filter_map(|record| record.model.as_mut())
    }

    /// Forgets every crew, and returns the models that were in use.
    pub(super) fn take_all(&mut self) -> Vec<Model> {
        self.cores.iter_mut().flat_map(std::mem::take).filter_map(|record| record.model).collect()
    }
}
