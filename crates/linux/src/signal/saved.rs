//! Signals as a checkpoint holds them. Numbers, masks and flags are Linux's.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Action, Actions, AltStack, Info, Pending, Signal, SignalSet};
use crate::checkpoint::inconsistent;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct SavedSignal(u8);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedPending {
    arrivals: u64,
    queue: Vec<SavedInfo>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedInfo {
    signal: SavedSignal,
    code: i32,
    fields: [u64; 4],
}

/// Only those that differ from the default.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedActions(Vec<SavedAction>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedAction {
    signal: SavedSignal,
    handler: u64,
    flags: u64,
    restorer: u64,
    mask: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedAltStack {
    base: u64,
    size: u64,
    auto_disarm: bool,
}

impl SavedSignal {
    pub(crate) fn of(Signal(number): Signal) -> SavedSignal {
        SavedSignal(number)
    }

    pub(crate) fn restore(self) -> io::Result<Signal> {
        Signal::new(self.0.into()).ok_or_else(|| inconsistent("a signal's number"))
    }
}

impl SavedPending {
    pub(crate) fn of(Pending { set: _, arrivals, queue }: &Pending) -> SavedPending {
        let info =
            |&Info { signal, code, fields }| SavedInfo { signal: SavedSignal::of(signal), code, fields };
        SavedPending { arrivals: *arrivals, queue: queue.iter().map(info).collect() }
    }

    pub(crate) fn restore(&self) -> io::Result<Pending> {
        let mut pending = Pending::default();
        for &SavedInfo { signal, code, fields } in &self.queue {
            pending.add(Info { signal: signal.restore()?, code, fields });
        }
        Ok(Pending { arrivals: self.arrivals, ..pending })
    }
}

impl SavedActions {
    pub(crate) fn of(Actions(actions): &Actions) -> SavedActions {
        let saved = (1..).zip(actions).filter_map(|(number, action)| {
            let &Action { handler, flags, restorer, mask: SignalSet(mask) } = action;
            let signal = SavedSignal(number);
            (handler | flags | restorer | mask != 0).then_some(SavedAction {
                signal,
                handler,
                flags,
                restorer,
                mask,
            })
        });
        SavedActions(saved.collect())
    }

    pub(crate) fn restore(&self) -> io::Result<Actions> {
        let mut actions = Actions::default();
        for &SavedAction { signal, handler, flags, restorer, mask } in &self.0 {
            actions.set(signal.restore()?, Action { handler, flags, restorer, mask: SignalSet(mask) });
        }
        Ok(actions)
    }
}

impl SavedAltStack {
    pub(crate) fn of(AltStack { base, size, auto_disarm }: AltStack) -> SavedAltStack {
        SavedAltStack { base, size, auto_disarm }
    }

    pub(crate) fn restore(&self) -> AltStack {
        let &SavedAltStack { base, size, auto_disarm } = self;
        AltStack { base, size, auto_disarm }
    }
}
