//! Pseudo-terminals, which join guests as pipes do. None is the host's.
//! A background process may read and write them like any other.

mod discipline;

use std::collections::BTreeMap;
use std::path::Path;

use self::discipline::Discipline;
use super::terminal::*;
use super::{FileId, Kind, OpenFile, flags};
use crate::Kernel;
use crate::errno::*;
use crate::sched::{OnSignal, WaitKey};
use crate::signal::{Info, Signal};
use crate::task::Pid;

/// Far above the numbers that the user's own terminals have in `/dev/pts`.
const NUMBERS: std::ops::Range<u32> = 10_000..14_096;
const NO_CONTROL: u32 = 0o400;
const SPEED: u32 = 38_400;

const TIOCSCTTY: u32 = 0x540e;
const TIOCNOTTY: u32 = 0x5422;
const TIOCGPTPEER: u32 = 0x5441;
const TIOCGPTN: u32 = 0x8004_5430;
const TIOCSPTLCK: u32 = 0x4004_5431;

/// By their numbers in `/dev/pts`.
pub(crate) type Ptys = BTreeMap<u32, Pty>;

#[derive(Debug)]
pub(crate) struct Pty {
    discipline: Discipline,
    /// A `winsize`.
    size: Vec<u8>,
    locked: bool,
    has_master: bool,
    /// How many files are open on its slave side, once one has been.
    slaves: Option<u32>,
    /// The session that it controls, and the group that its keys signal.
    session: Option<Pid>,
    foreground: Option<Pid>,
    /// For edge-triggered polling.
    pub(crate) changes: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PtyEnd {
    pub(crate) number: u32,
    pub(super) is_master: bool,
}

impl Pty {
    pub(crate) fn has_data(&self, end: PtyEnd) -> bool {
        if end.is_master {
            !self.discipline.output.is_empty()
        } else {
            self.discipline.has_input() || !self.has_master
        }
    }

    pub(crate) fn has_room(&self, end: PtyEnd) -> bool {
        if end.is_master { self.discipline.takes_input() } else { self.discipline.takes_output() }
    }

    pub(crate) fn is_hung_up(&self, end: PtyEnd) -> bool {
        if end.is_master { self.slaves == Some(0) } else { !self.has_master }
    }

    pub(super) fn bytes_ready(&self, end: PtyEnd) -> usize {
        if end.is_master { self.discipline.output.len() } else { self.discipline.input_bytes() }
    }
}

impl Kernel {
    fn pty(&mut self, number: u32) -> &mut Pty {
        self.ptys.get_mut(&number).expect("an open end keeps its terminal")
    }

    fn controlling_pty(&self) -> Option<u32> {
        let session = Some(self.process().heritage.session);
        self.ptys.iter().find(|(_, pty)| pty.session == session).map(|(&number, _)| number)
    }

    /// The pseudo-terminal whose slave side a path names.
    pub(super) fn pty_at(&self, path: &Path) -> Option<u32> {
        if self.ptys.is_empty() {
            None
        } else if path == Path::new("/dev/tty") {
            self.controlling_pty()
        } else {
            let number = path.strip_prefix("/dev/pts").ok()?.to_str()?.parse().ok()?;
            self.ptys.get(&number).filter(|pty| pty.has_master).map(|_| number)
        }
    }

    fn open_pty_end(&mut self, end: PtyEnd, options: u32, path: &Path) -> FileId {
        let inode = self.inodes.number_of_synthetic(path);
        self.files.add(OpenFile::new(Kind::Pty(end), options & !NO_CONTROL, path.into(), inode))
    }

    pub(super) fn open_pty_master(&mut self, options: u32) -> Answer<FileId> {
        let number = { NUMBERS }.find(|number| !self.ptys.contains_key(number)).ok_or(ENOSPC)?;
        let pty = Pty {
            discipline: Discipline::new(),
            size: vec![0; 8],
            locked: true,
            has_master: true,
            slaves: None,
            session: None,
            foreground: None,
            changes: 0,
        };
        self.ptys.insert(number, pty);
        Ok(self.open_pty_end(PtyEnd { number, is_master: true }, options, Path::new("/dev/ptmx")))
    }

    pub(super) fn open_pty_slave(&mut self, number: u32, options: u32) -> Answer<FileId> {
        let pty = self.pty(number);
        require(!pty.locked, EIO)?;
        *pty.slaves.get_or_insert(0) += 1;
        if options & NO_CONTROL == 0 {
            // Whoever cannot take control still opens it.
            let _ = self.take_control(number);
        }
        let path = format!("/dev/pts/{number}");
        Ok(self.open_pty_end(PtyEnd { number, is_master: false }, options, Path::new(&path)))
    }

    fn take_control(&mut self, number: u32) -> Answer<()> {
        let (pid, own) = (self.pid(), self.controlling_pty());
        require(self.process().heritage.session == pid, EPERM)?;
        let owner = self.pty(number).session.filter(|&leader| self.processes.get(leader).is_some());
        if own != Some(number) {
            require(own.is_none() && owner.is_none(), EPERM)?;
            let pty = self.pty(number);
            (pty.session, pty.foreground) = (Some(pid), Some(pid));
        }
        Ok(())
    }

    pub(super) fn close_pty(&mut self, PtyEnd { number, is_master }: PtyEnd) {
        let pty = self.pty(number);
        if !is_master {
            pty.slaves = pty.slaves.map(|count| count - 1);
        } else {
            pty.has_master = false;
            if let Some(leader) = pty.session.take().filter(|&leader| self.processes.get(leader).is_some()) {
                self.signal_process(leader, Info::from_kernel(Signal::HUP));
                self.signal_process(leader, Info::from_kernel(Signal::CONT));
            }
        }
        self.note_pty_changed(number);
        self.ptys.retain(|_, pty| pty.has_master || pty.slaves > Some(0));
    }

    fn note_pty_changed(&mut self, number: u32) {
        self.pty(number).changes += 1;
        self.wake_all(WaitKey::Pty(number));
    }

    fn await_pty<T>(&mut self, number: u32, wait: bool) -> Answer<T> {
        require(wait, EAGAIN)?;
        self.block(&[WaitKey::Pty(number)], OnSignal::Restartable)
    }

    fn signal_foreground(&mut self, number: u32, signal: Signal) {
        let group = self.pty(number).foreground;
        for pid in group.map(|group| self.members_of_group(group)).unwrap_or_default() {
            self.signal_process(pid, Info::from_kernel(signal));
        }
    }

    pub(super) fn read_pty(&mut self, end: PtyEnd, most: usize, wait: bool) -> Answer<Vec<u8>> {
        let pty = self.pty(end.number);
        if !pty.has_data(end) {
            require(!pty.is_hung_up(end), EIO)?;
            let patience = pty.discipline.patience().filter(|_| !end.is_master);
            return if self.timed_out(patience) { Ok(Vec::new()) } else { self.await_pty(end.number, wait) };
        }
        let count = most.min(pty.bytes_ready(end));
        let bytes = if end.is_master {
            pty.discipline.output.drain(..count).collect()
        } else {
            pty.discipline.read(most)
        };
        self.note_pty_changed(end.number);
        Ok(bytes)
    }

    pub(super) fn write_pty(&mut self, end: PtyEnd, bytes: &[u8], wait: bool) -> Answer<usize> {
        let (pty, mut signals, mut count) = (self.pty(end.number), Vec::new(), 0);
        require(pty.has_master, EIO)?;
        while count < bytes.len() && pty.has_room(end) {
            if end.is_master {
                signals.extend(pty.discipline.press(bytes[count]));
            } else {
                pty.discipline.print(bytes[count]);
            }
            count += 1;
        }
        if count == 0 {
            return self.await_pty(end.number, wait);
        }
        signals.into_iter().for_each(|signal| self.signal_foreground(end.number, signal));
        self.note_pty_changed(end.number);
        Ok(count)
    }

    pub(super) fn pty_ioctl(&mut self, end: PtyEnd, request: u32, argument: u64) -> Answer {
        const ONLY_OUTPUT: u64 = 1;
        let (number, pid) = (end.number, self.pid());
        let is_ours = end.is_master || self.controlling_pty() == Some(number);
        let pty = self.pty(number);
        let (modes, size, session, foreground) =
            (pty.discipline.modes(), pty.size.clone(), pty.session, pty.foreground);
        match request {
            TCGETS => self.write_bytes(argument, &modes)?,
            TCGETS2 => self.write_bytes(argument, &[modes, SPEED.to_le_bytes().repeat(2)].concat())?,
            TCSETS..=TCSETSF | TCSETS2..=TCSETSF2 => {
                let modes = self.read_bytes(argument, TERMIOS_BYTES)?;
                if request == TCSETSF || request == TCSETSF2 {
                    self.pty(number).discipline.flush_input();
                }
                self.pty(number).discipline.set_modes(modes);
                self.note_pty_changed(number);
            }
            TCFLSH if argument != ONLY_OUTPUT && !end.is_master => {
                pty.discipline.flush_input();
                self.note_pty_changed(number);
            }
            TCFLSH | TCSBRK | TCXONC => {}
            TIOCGWINSZ => self.write_bytes(argument, &size)?,
            TIOCSWINSZ => {
                self.pty(number).size = self.read_bytes(argument, size.len())?;
                if self.pty(number).size != size {
                    self.signal_foreground(number, Signal::WINCH);
                }
            }
            TIOCGPGRP if is_ours => self.write_u32(argument, foreground.unwrap_or(0))?,
            TIOCSPGRP if is_ours => self.pty(number).foreground = Some(self.read_u32(argument)?),
            TIOCGSID if is_ours => self.write_u32(argument, session.ok_or(ENOTTY)?)?,
            TIOCSCTTY => self.take_control(number)?,
            TIOCNOTTY if is_ours => pty.session = session.filter(|&leader| leader != pid),
            TIOCGPTN if end.is_master => self.write_u32(argument, number)?,
            TIOCSPTLCK if end.is_master => self.pty(number).locked = self.read_u32(argument)? != 0,
            TIOCGPTPEER if end.is_master => {
                let slave = self.open_pty_slave(number, argument as u32)?;
                return self.install(slave, 0, argument as u32 & flags::CLOSE_ON_EXEC != 0);
            }
            _ => return fail(ENOTTY),
        }
        Ok(0)
    }
}
