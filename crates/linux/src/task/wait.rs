//! Waiting for children.

use super::{Change, Pid, Usage};
use crate::Kernel;
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::signal::{Info, Signal};

const NO_HANG: u64 = 1;
const STOPPED: u64 = 2;
const EXITED: u64 = 4;
const CONTINUED: u64 = 8;
const NO_WAIT: u64 = 0x100_0000;
const THREAD_OPTIONS: u64 = 0xe000_0000;

#[derive(Clone, Copy)]
enum Which {
    Any,
    Process(Pid),
    Group(Pid),
}

impl Kernel {
    pub(crate) fn sys_wait4(&mut self, pid: i32, status: u64, options: u32, usage: u64) -> Answer {
        let options = u64::from(options);
        require(options & !(NO_HANG | STOPPED | CONTINUED | THREAD_OPTIONS) == 0, EINVAL)?;
        let which = match pid {
            -1 => Which::Any,
            0 => Which::Group(self.process().heritage.group),
            1.. => Which::Process(pid as Pid),
            _ => Which::Group(pid.unsigned_abs()),
        };
        let Some((child, change)) = self.collect(which, options | EXITED, usage)? else { return Ok(0) };
        let word = match change {
            Change::Exited(status) => u32::from(status) << 8,
            Change::Killed(signal) => signal.number() as u32,
            Change::Stopped(signal) => (signal.number() as u32) << 8 | 0x7f,
            Change::Continued => 0xffff,
        };
        if status != 0 {
            self.write_u32(status, word)?;
        }
        Ok(child.into())
    }

    pub(crate) fn sys_waitid(&mut self, kind: u32, id: Pid, info: u64, options: u32, usage: u64) -> Answer {
        let options = u64::from(options);
        require(options & (STOPPED | EXITED | CONTINUED) != 0, EINVAL)?;
        let which = match (kind, id) {
            (0, _) => Which::Any,
            (1, _) => Which::Process(id),
            (2, 0) => Which::Group(self.process().heritage.group),
            (2, _) => Which::Group(id),
            _ => return fail(EINVAL),
        };
        let words = match self.collect(which, options, usage)? {
            Some((child, change)) => {
                Info::from_child(Signal::CHLD, child, self.credentials.uid, change).words(self.bitness())
            }
            None => Default::default(),
        };
        if info != 0 {
            self.write_words(info, &words)?;
        }
        Ok(0)
    }

    /// Takes one child's change, blocking if there is none yet.
    fn collect(&mut self, which: Which, options: u64, usage_address: u64) -> Answer<Option<(Pid, Change)>> {
        let chosen = |&child: &Pid| match which {
            Which::Any => true,
            Which::Process(pid) => child == pid,
            Which::Group(group) => self.processes[child].heritage.group == group,
        };
        let mut children = self.process().children.iter().copied().filter(chosen).peekable();
        require(children.peek().is_some(), ECHILD)?;
        let wanted = |change: &Change| options & option_for(*change) != 0;
        let found =
            children.find_map(|child| Some((child, self.processes[child].unreported.filter(wanted)?)));
        let Some((child, change)) = found else {
            let key = WaitKey::Child(self.pid());
            return if options & NO_HANG != 0 { Ok(None) } else { self.block(&[key], OnSignal::Restartable) };
        };
        let mut usage: Usage = self.process_usage(child);
        usage += self.processes[child].children_usage;
        if options & NO_WAIT == 0 {
            self.processes[child].unreported = None;
            if option_for(change) == EXITED {
                self.reap(child);
            }
        }
        if usage_address != 0 {
            self.write_usage(usage_address, usage, 0)?;
        }
        Ok(Some((child, change)))
    }
}

fn option_for(change: Change) -> u64 {
    match change {
        Change::Exited(_) | Change::Killed(_) => EXITED,
        Change::Stopped(_) => STOPPED,
        Change::Continued => CONTINUED,
    }
}
