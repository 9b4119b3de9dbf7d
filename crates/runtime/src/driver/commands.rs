//! Commands, and the order among them. Queues and streams are only ways to choose what a command waits for.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use ergscope_gpu_isa::{Argument, Grid, Kernel};
use ergscope_linux::Caller;

use super::{Block, Transfer};

/// The API chooses it, and never uses one twice.
pub(crate) type CommandId = u64;

pub(crate) enum Action {
    Nothing,
    Transfer(Transfer),
    Fill { address: u64, bytes: u64, pattern: Vec<u8> },
    FillRows { to: Block, extent: [u64; 3], byte: u8 },
    Kernel { kernel: Kernel, grid: Grid, arguments: Vec<Argument>, catches_faults: bool },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    /// It has gone to the GPU.
    Started,
    /// It ran during this time.
    Ended(Range<u64>),
    Failed,
}

pub(crate) struct Change {
    pub(crate) command: CommandId,
    pub(crate) progress: Progress,
}

struct Command {
    caller: Caller,
    /// `None` once it has started, or if the program itself ends it.
    action: Option<Action>,
    /// How many commands it still waits for.
    unmet: usize,
    doomed: bool,
    /// Who waits for it, and whether they fail with it.
    followers: Vec<(CommandId, bool)>,
}

/// The commands that have not ended.
#[derive(Default)]
pub(crate) struct Commands {
    live: BTreeMap<CommandId, Command>,
    ready: VecDeque<CommandId>,
    pub(super) changes: VecDeque<Change>,
}

impl Commands {
    /// Adds a command that starts when those in `after` have ended, and those in `needs` have succeeded.
    pub(crate) fn submit(
        &mut self,
        id: CommandId,
        caller: Caller,
        action: Action,
        after: &[CommandId],
        needs: &[CommandId],
    ) {
        let mut unmet = 0;
        for (leaders, shares_fate) in [(after, false), (needs, true)] {
            for leader in leaders {
                if let Some(leader) = self.live.get_mut(leader) {
                    leader.followers.push((id, shares_fate));
                    unmet += 1;
                }
            }
        }
        self.live.insert(
            id,
            Command { caller, action: Some(action), unmet, doomed: false, followers: Vec::new() },
        );
        self.ready.extend((unmet == 0).then_some(id));
    }

    /// Adds a command that lasts until it is told to [`end`](Commands::end).
    pub(crate) fn open(&mut self, id: CommandId, caller: Caller) {
        self.live
            .insert(id, Command { caller, action: None, unmet: 0, doomed: false, followers: Vec::new() });
    }

    /// Makes a command fail in its turn.
    pub(crate) fn doom(&mut self, id: CommandId) {
        self.live.entry(id).and_modify(|command| command.doomed = true);
    }

    pub(crate) fn is_live(&self, id: CommandId) -> bool {
        self.live.contains_key(&id)
    }

    pub(super) fn caller(&self, id: CommandId) -> Option<Caller> {
        self.live.get(&id).map(|command| command.caller)
    }

    pub(super) fn next_ready(&mut self) -> Option<(CommandId, Caller, Action)> {
        let id = self.ready.pop_front()?;
        let command = self.live.get_mut(&id)?;
        let action = command.action.take().filter(|_| !command.doomed);
        Some((id, command.caller, action.unwrap_or(Action::Nothing)))
    }

    pub(crate) fn end(&mut self, id: CommandId, progress: Progress) {
        let Some(command) = self.live.remove(&id) else { return };
        let progress = if command.doomed { Progress::Failed } else { progress };
        for (id, shares_fate) in command.followers {
            let follower = self.live.get_mut(&id).expect("a follower cannot end first");
            follower.doomed |= shares_fate && progress == Progress::Failed;
            follower.unmet -= 1;
            self.ready.extend((follower.unmet == 0).then_some(id));
        }
        self.changes.push_back(Change { command: id, progress });
    }
}
