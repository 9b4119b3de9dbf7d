//! Replacing a process's program.

use super::Change;
use crate::Kernel;
use crate::errno::*;
use crate::fs::{CWD, EMPTY_PATH};
use crate::loader::{Command, MOST_ARGUMENT_BYTES};
use crate::sched::{OnSignal, WaitKey};
use crate::signal::{AltStack, Signal};

impl Kernel {
    pub(crate) fn sys_execveat(
        &mut self,
        directory: i32,
        path: u64,
        args: u64,
        env: u64,
        flags: u32,
    ) -> Answer {
        let path = match self.read_path(path)? {
            path if directory == CWD || path.starts_with(b"/") => path,
            path if !path.is_empty() => [format!("/dev/fd/{directory}/").into_bytes(), path].concat(),
            _ if flags & EMPTY_PATH != 0 => format!("/dev/fd/{directory}").into_bytes(),
            _ => return fail(ENOENT),
        };
        let mut command = Command { path, args: self.read_strings(args)?, env: self.read_strings(env)? };
        if command.args.is_empty() {
            command.args.push(Vec::new());
        }
        let program = self.open_program(&mut command).map_err(|error| error.errno)?;

        // The point of no return.
        self.become_only_thread()?;
        self.forget_old_program();
        if let Err(error) = self.start_program(&program, &command) {
            self.process_mut().crash = Some(error.message);
            self.doom_process(self.pid(), Change::Killed(Signal::SEGV));
        }
        Err(Stop::NoReturn)
    }

    /// A list of C strings that ends in a null pointer.
    fn read_strings(&mut self, list: u64) -> Answer<Vec<Vec<u8>>> {
        let (mut strings, mut room) = (Vec::new(), MOST_ARGUMENT_BYTES);
        while list != 0
            && let [address @ (1..)] =
                self.read_longs(list.wrapping_add((self.long() * strings.len()) as u64))?
        {
            let text = self.read_string_up_to(address, room)?;
            room = room.checked_sub(text.len() + 1 + 8).ok_or(E2BIG)?;
            strings.push(text);
        }
        Ok(strings)
    }

    /// Waits for the other threads to end, and takes over the process's id.
    fn become_only_thread(&mut self) -> Answer<()> {
        let (tid, pid) = (self.current, self.pid());
        let others: Vec<_> = self.process().threads.iter().copied().filter(|&other| other != tid).collect();
        if !others.is_empty() {
            others.into_iter().for_each(|other| self.doom(other));
            return self.block(&[WaitKey::Siblings(pid)], OnSignal::Wait);
        }
        self.release_futexes();
        let thread = self.threads.take(tid);
        self.threads.put(pid, thread);
        self.processes[pid].threads = [pid].into();
        self.sched.cpus[self.cpu].running = Some(pid);
        self.current = pid;
        Ok(())
    }

    fn forget_old_program(&mut self) {
        let pid = self.pid();
        // The new space is made first, so that its number differs and timing models notice the change.
        let space = self.create_space();
        let old = std::mem::replace(&mut self.thread_mut().space, space);
        self.release_space(old);
        self.thread_mut().alt_stack = AltStack::default();
        self.process_mut().heritage.actions.reset_handlers();
        self.close_descriptors(pid, |descriptor| descriptor.close_on_exec);
        self.delete_timers(pid, |id| id >= 0);
        self.release_vfork_parent(pid);
    }
}
