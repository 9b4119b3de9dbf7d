//! What every GPU API is built on.

mod calls;
mod commands;
mod format;
mod printf;
mod transfer;

use std::collections::VecDeque;
use std::ops::Range;

use ergscope_gpu_isa::{DeviceMemory, Launch};
use ergscope_linux::Kernel;

pub(crate) use calls::{Callback, Failure};
pub(crate) use commands::{Action, Change, CommandId, Progress};
pub(crate) use printf::PrintBuffer;
pub(crate) use transfer::{Block, Side, Transfer};

use self::calls::Calls;
use self::commands::Commands;
use crate::compiler::Compiler;
use crate::device::{DeviceInfo, Direction, Work, WorkKind};
use crate::guest::Guest;

pub(crate) struct Driver {
    pub(crate) device: DeviceInfo,
    pub(crate) memory: DeviceMemory,
    pub(crate) compiler: Compiler,
    pub(crate) commands: Commands,
    pub(crate) calls: Calls,
    pub(crate) outbox: VecDeque<Work>,
    pub(crate) now: u64,
    print_buffer: PrintBuffer,
}

impl Driver {
    pub(crate) fn new(device: DeviceInfo) -> Driver {
        let mut memory = DeviceMemory::new(device.memory_bytes.saturating_add(PrintBuffer::BYTES));
        Driver {
            print_buffer: PrintBuffer::new(&mut memory),
            compiler: Compiler::new(device.isa),
            commands: Commands::default(),
            calls: Calls::default(),
            outbox: VecDeque::new(),
            now: 0,
            device,
            memory,
        }
    }

    /// Starts ready commands until one has something to tell.
    pub(crate) fn next_change(&mut self, kernel: &mut Kernel) -> Option<Change> {
        if let Some(change) = self.commands.changes.pop_front() {
            if let Progress::Ended(_) | Progress::Failed = change.progress {
                self.calls.command_ended(change.command, change.progress == Progress::Failed);
            }
            return Some(change);
        }
        let (id, caller, action) = self.commands.next_ready()?;
        match self.start(action, &mut Guest::new(kernel, caller)) {
            Ok(Some(kind)) => {
                self.outbox.push_back(Work { token: id, kind });
                self.commands.changes.push_back(Change { command: id, progress: Progress::Started });
            }
            Ok(None) => self.end_now(id),
            Err(()) => self.commands.end(id, Progress::Failed),
        }
        self.next_change(kernel)
    }

    /// Returns what the GPU has to do for a command. Data moves now, and the GPU takes the time afterwards.
    fn start(&mut self, action: Action, guest: &mut Guest) -> Result<Option<WorkKind>, ()> {
        let space = guest.caller.space();
        Ok(Some(match action {
            Action::Nothing => return Ok(None),
            Action::Transfer(transfer) => {
                transfer.perform(&mut self.memory, guest).ok_or(())?;
                if transfer.from.side == Side::Host && transfer.to.side == Side::Host {
                    return Ok(None);
                }
                WorkKind::Copy {
                    bytes: transfer.bytes(),
                    direction: transfer.direction(),
                    from: Some(transfer.from.address),
                    to: transfer.to.address,
                    space,
                }
            }
            Action::Fill { address, bytes, pattern } => {
                let target = self.memory.bytes_mut(address, bytes as usize).ok_or(())?;
                target.chunks_exact_mut(pattern.len()).for_each(|piece| piece.copy_from_slice(&pattern));
                WorkKind::Copy { bytes, direction: Direction::OnDevice, from: None, to: address, space }
            }
            Action::FillRows { to, extent, byte } => {
                to.fill(extent, byte, &mut self.memory, guest).ok_or(())?;
                let direction =
                    if to.side == Side::Host { Direction::FromDevice } else { Direction::OnDevice };
                WorkKind::Copy {
                    bytes: extent.iter().product(),
                    direction,
                    from: None,
                    to: to.address,
                    space,
                }
            }
            Action::Kernel { kernel, grid, arguments, catches_faults } => {
                let launch = Launch::new(&kernel, grid, &arguments, &mut self.memory);
                let launch = if catches_faults { launch.map(Launch::catching_faults) } else { launch };
                let refuse = |error| guest.warn(format!("kernel `{}` did not run: {error}", kernel.name()));
                WorkKind::Kernel(launch.map_err(refuse)?)
            }
        }))
    }

    /// Ends a command that the GPU has no part in.
    pub(crate) fn end_now(&mut self, id: CommandId) {
        self.commands.end(id, Progress::Ended(self.now..self.now));
    }

    /// The bytes that programs may still allocate.
    pub(crate) fn memory_left(&self) -> u64 {
        (self.device.memory_bytes + PrintBuffer::BYTES).saturating_sub(self.memory.used())
    }

    /// Has a program write what PTX's `vprintf` was given, after what its own `printf` has buffered.
    pub(crate) fn print_for_cuda(&mut self, guest: &mut Guest) {
        let printout = self.memory.take_printed();
        if printout.lost > 0 {
            guest.warn(format!("a kernel printed too much; {} calls of printf are lost", printout.lost));
        }
        for call in printout.calls {
            let values: Vec<&[u8]> = call.values.iter().map(Vec::as_slice).collect();
            self.calls.flush_before_printing(guest.caller);
            self.calls.print(guest.caller, format::format(&values, &|address| call.string(address).into()));
        }
    }

    pub(crate) fn finish(
        &mut self,
        kernel: &mut Kernel,
        id: CommandId,
        time: Range<u64>,
        launch: Option<Launch>,
    ) {
        self.now = self.now.max(time.end);
        if let (Some(launch), Some(caller)) = (launch, self.commands.caller(id)) {
            launch.release(&mut self.memory);
            let text = self.print_buffer.drain(&mut self.memory, &mut Guest::new(kernel, caller));
            self.calls.print(caller, text);
        }
        self.commands.end(id, Progress::Ended(time));
    }
}
