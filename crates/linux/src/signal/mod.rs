//! Signals: their numbers, sets, queues and actions.

mod calls;
mod deliver;
mod fault;
mod frame;
mod i386;
mod info;
pub(crate) mod saved;
mod send;

use std::collections::VecDeque;

pub(crate) use calls::SMALLEST_ALT_STACK;
pub(crate) use info::{Info, code};

use crate::errno::{Answer, EINVAL};

/// A signal's number, from 1 to 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Signal(u8);

const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE",
    "ALRM", "TERM", "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ",
    "VTALRM", "PROF", "WINCH", "IO", "PWR", "SYS",
];

impl Signal {
    pub(crate) const HUP: Signal = Signal(1);
    pub(crate) const INT: Signal = Signal(2);
    pub(crate) const QUIT: Signal = Signal(3);
    pub(crate) const ILL: Signal = Signal(4);
    pub(crate) const TRAP: Signal = Signal(5);
    pub(crate) const ABRT: Signal = Signal(6);
    pub(crate) const BUS: Signal = Signal(7);
    pub(crate) const FPE: Signal = Signal(8);
    pub(crate) const KILL: Signal = Signal(9);
    pub(crate) const SEGV: Signal = Signal(11);
    pub(crate) const PIPE: Signal = Signal(13);
    pub(crate) const ALRM: Signal = Signal(14);
    pub(crate) const CHLD: Signal = Signal(17);
    pub(crate) const CONT: Signal = Signal(18);
    pub(crate) const STOP: Signal = Signal(19);
    pub(crate) const TSTP: Signal = Signal(20);
    pub(crate) const TTIN: Signal = Signal(21);
    pub(crate) const TTOU: Signal = Signal(22);
    pub(crate) const URG: Signal = Signal(23);
    pub(crate) const VTALRM: Signal = Signal(26);
    pub(crate) const PROF: Signal = Signal(27);
    pub(crate) const WINCH: Signal = Signal(28);

    pub(crate) fn new(number: u64) -> Option<Signal> {
        matches!(number as u32, 1..=64).then_some(Signal(number as u8))
    }

    /// A signal argument for which 0 means none.
    pub(crate) fn or_none(number: u64) -> Answer<Option<Signal>> {
        if number as u32 == 0 { Ok(None) } else { Ok(Some(Signal::new(number).ok_or(EINVAL)?)) }
    }

    pub(crate) fn number(self) -> u64 {
        self.0.into()
    }

    /// Real-time signals queue up; of the others, one of each can be pending.
    fn is_real_time(self) -> bool {
        usize::from(self.0) > NAMES.len()
    }
}

impl std::fmt::Display for Signal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match NAMES.get(usize::from(self.0) - 1) {
            Some(name) => write!(formatter, "SIG{name}"),
            None => write!(formatter, "real-time signal {}", self.0),
        }
    }
}

/// A `sigset_t`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct SignalSet(pub(crate) u64);

impl SignalSet {
    pub(crate) const EMPTY: SignalSet = SignalSet(0);
    const UNBLOCKABLE: SignalSet = SignalSet::of(&[Signal::KILL, Signal::STOP]);
    const STOPPING: SignalSet = SignalSet::of(&[Signal::STOP, Signal::TSTP, Signal::TTIN, Signal::TTOU]);
    const HARMLESS: SignalSet = SignalSet::of(&[Signal::CHLD, Signal::CONT, Signal::URG, Signal::WINCH]);
    const FAULTS: SignalSet =
        SignalSet::of(&[Signal::ILL, Signal::TRAP, Signal::BUS, Signal::FPE, Signal::SEGV]);

    const fn of(signals: &[Signal]) -> SignalSet {
        match signals {
            [] => SignalSet::EMPTY,
            [first, rest @ ..] => SignalSet(1 << (first.0 - 1) | SignalSet::of(rest).0),
        }
    }

    /// A mask from the guest, less the signals that cannot be blocked.
    pub(crate) fn blockable(bits: u64) -> SignalSet {
        SignalSet(bits & !SignalSet::UNBLOCKABLE.0)
    }

    pub(crate) fn contains(self, signal: Signal) -> bool {
        self.0 & SignalSet::of(&[signal]).0 != 0
    }

    fn complement(self) -> SignalSet {
        SignalSet(!self.0)
    }
}

/// Signals that were sent and not yet delivered.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pending {
    pub(crate) set: SignalSet,
    /// How many were ever added, for edge-triggered polling.
    pub(crate) arrivals: u64,
    queue: VecDeque<Info>,
}

impl Pending {
    fn add(&mut self, info: Info) {
        if info.signal.is_real_time() || !self.set.contains(info.signal) {
            self.set.0 |= SignalSet::of(&[info.signal]).0;
            self.queue.push_back(info);
            self.arrivals += 1;
        }
    }

    /// Faults come first, then the lowest number, then the oldest.
    fn take(&mut self, wanted: SignalSet) -> Option<Info> {
        let ready = self.set.0 & wanted.0;
        let first = [ready & SignalSet::FAULTS.0, ready].into_iter().find(|&bits| bits != 0)?;
        let signal = Signal(first.trailing_zeros() as u8 + 1);
        let info = self.queue.remove(self.queue.iter().position(|info| info.signal == signal)?);
        if self.queue.iter().all(|info| info.signal != signal) {
            self.set.0 &= !SignalSet::of(&[signal]).0;
        }
        info
    }

    fn discard(&mut self, unwanted: SignalSet) {
        self.set.0 &= !unwanted.0;
        self.queue.retain(|info| !unwanted.contains(info.signal));
    }
}

/// A `struct sigaction`.
#[derive(Clone, Copy, Debug, Default)]
struct Action {
    handler: u64,
    flags: u64,
    restorer: u64,
    mask: SignalSet,
}

impl Action {
    const DEFAULT: u64 = 0;
    const IGNORE: u64 = 1;
    const NO_CHILD_STOP: u64 = 1;
    const NO_CHILD_WAIT: u64 = 2;
    const WITH_INFO: u64 = 4;
    const HAS_RESTORER: u64 = 0x0400_0000;
    const ON_STACK: u64 = 0x0800_0000;
    const RESTART: u64 = 0x1000_0000;
    const NO_DEFER: u64 = 0x4000_0000;
    const RESET_HANDLER: u64 = 0x8000_0000;

    fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }
}

/// What delivering a signal does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    Ignore,
    Stop,
    Kill,
    Handle,
}

/// A process's action for each signal.
#[derive(Clone, Debug)]
pub(crate) struct Actions([Action; 64]);

impl Default for Actions {
    fn default() -> Actions {
        Actions([Action::default(); 64])
    }
}

impl Actions {
    fn of(&self, signal: Signal) -> Action {
        self.0[usize::from(signal.0) - 1]
    }

    fn set(&mut self, signal: Signal, action: Action) {
        self.0[usize::from(signal.0) - 1] = action;
    }

    fn effect(&self, signal: Signal) -> Effect {
        match self.of(signal).handler {
            Action::IGNORE => Effect::Ignore,
            Action::DEFAULT if SignalSet::HARMLESS.contains(signal) => Effect::Ignore,
            Action::DEFAULT if SignalSet::STOPPING.contains(signal) => Effect::Stop,
            Action::DEFAULT => Effect::Kill,
            _ => Effect::Handle,
        }
    }

    /// Handlers do not survive exec; ignoring does.
    pub(crate) fn reset_handlers(&mut self) {
        for action in &mut self.0 {
            let handler = if action.handler == Action::IGNORE { Action::IGNORE } else { Action::DEFAULT };
            *action = Action { handler, ..Action::default() };
        }
    }

    /// Whether ended children vanish without a wait.
    pub(crate) fn discards_children(&self) -> bool {
        let action = self.of(Signal::CHLD);
        action.handler == Action::IGNORE || action.has(Action::NO_CHILD_WAIT)
    }

    pub(crate) fn reports_stops(&self) -> bool {
        !self.of(Signal::CHLD).has(Action::NO_CHILD_STOP)
    }
}

/// A thread's alternate signal stack. A size of 0 means none.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct AltStack {
    base: u64,
    size: u64,
    auto_disarm: bool,
}

impl AltStack {
    const ON_STACK: u64 = 1;
    const DISABLE: u64 = 2;
    const AUTO_DISARM: u64 = 1 << 31;

    fn holds(&self, stack_pointer: u64) -> bool {
        !self.auto_disarm && stack_pointer > self.base && stack_pointer - self.base <= self.size
    }

    /// As a `stack_t`.
    fn words(&self, stack_pointer: u64) -> [u64; 3] {
        let state = match self.size {
            0 => AltStack::DISABLE,
            _ if self.holds(stack_pointer) => AltStack::ON_STACK,
            _ => 0,
        };
        [self.base, state | if self.auto_disarm { AltStack::AUTO_DISARM } else { 0 }, self.size]
    }
}
