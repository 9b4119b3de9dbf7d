//! The user's terminal. Modes reach the host's; job control and resizing do not, as they would signal host processes.

use std::os::fd::OwnedFd;

use rustix::termios::{self, OptionalActions, QueueSelector, SpecialCodeIndex as Code};

use super::{Class, FileId};
use crate::Kernel;
use crate::errno::*;

pub(super) const TCGETS: u32 = 0x5401;
pub(super) const TCSETS: u32 = 0x5402;
pub(super) const TCSETSF: u32 = 0x5404;
pub(super) const TCSBRK: u32 = 0x5409;
pub(super) const TCXONC: u32 = 0x540a;
pub(super) const TCFLSH: u32 = 0x540b;
pub(super) const TIOCGPGRP: u32 = 0x540f;
pub(super) const TIOCSPGRP: u32 = 0x5410;
pub(super) const TIOCGWINSZ: u32 = 0x5413;
pub(super) const TIOCSWINSZ: u32 = 0x5414;
pub(super) const TIOCGSID: u32 = 0x5429;
pub(super) const TCGETS2: u32 = 0x802c_542a;
pub(super) const TCSETS2: u32 = 0x402c_542b;
pub(super) const TCSETSF2: u32 = 0x402c_542d;

/// Four words of modes, the line discipline, and 19 control characters. `termios2` adds two speeds.
pub(super) const TERMIOS_BYTES: usize = 36;
pub(super) const FIRST_CODE: usize = 17;
#[rustfmt::skip]
const CODES: [Code; 17] = [
    Code::VINTR, Code::VQUIT, Code::VERASE, Code::VKILL, Code::VEOF, Code::VTIME, Code::VMIN, Code::VSWTC, Code::VSTART,
    Code::VSTOP, Code::VSUSP, Code::VEOL, Code::VREPRINT, Code::VDISCARD, Code::VWERASE, Code::VLNEXT, Code::VEOL2,
];

impl Kernel {
    fn terminal(&self, file: FileId) -> Answer<&OwnedFd> {
        Ok(&self.files[file].host(Class::Terminal).ok_or(ENOTTY)?.fd)
    }

    pub(super) fn terminal_ioctl(&mut self, file: FileId, request: u32, argument: u64) -> Answer<()> {
        let fd = self.terminal(file)?;
        match request {
            TCGETS => self.write_bytes(argument, &get_modes(fd)?[..TERMIOS_BYTES]),
            TCGETS2 => self.write_bytes(argument, &get_modes(fd)?),
            TCSETS..=TCSETSF | TCSETS2..=TCSETSF2 => {
                let bytes = self.read_bytes(argument, TERMIOS_BYTES)?;
                let flush = request == TCSETSF || request == TCSETSF2;
                set_modes(
                    self.terminal(file)?,
                    &bytes,
                    if flush { OptionalActions::Flush } else { OptionalActions::Drain },
                )
            }
            TCFLSH => {
                let queues = [QueueSelector::IFlush, QueueSelector::OFlush, QueueSelector::IOFlush];
                Ok(termios::tcflush(fd, *queues.get(argument as usize).ok_or(EINVAL)?)?)
            }
            TIOCGWINSZ => {
                let size = termios::tcgetwinsize(fd)?;
                let fields = [size.ws_row, size.ws_col, size.ws_xpixel, size.ws_ypixel];
                self.write_bytes(argument, fields.map(u16::to_le_bytes).as_flattened())
            }
            TIOCGPGRP => self.write_u32(argument, self.foreground),
            TIOCSPGRP => self.read_u32(argument).map(|group| self.foreground = group),
            TIOCGSID => self.write_u32(argument, self.process().heritage.session),
            TCSBRK | TCXONC | TIOCSWINSZ => Ok(()),
            _ => fail(ENOTTY),
        }
    }
}

/// As a `termios2`.
fn get_modes(fd: &OwnedFd) -> Answer<Vec<u8>> {
    let modes = termios::tcgetattr(fd)?;
    let words = [
        modes.input_modes.bits(),
        modes.output_modes.bits(),
        modes.control_modes.bits(),
        modes.local_modes.bits(),
    ];
    let mut bytes = words.map(u32::to_le_bytes).concat();
    bytes.push(0);
    bytes.extend(CODES.map(|code| modes.special_codes[code]));
    bytes.resize(TERMIOS_BYTES, 0);
    bytes.extend([modes.input_speed(), modes.output_speed()].map(u32::to_le_bytes).concat());
    Ok(bytes)
}

/// The line's speed and framing stay as they are.
fn set_modes(fd: &OwnedFd, bytes: &[u8], when: OptionalActions) -> Answer<()> {
    let word = |index: usize| u32::from_le_bytes(bytes.as_chunks().0[index]);
    let mut modes = termios::tcgetattr(fd)?;
    modes.input_modes = termios::InputModes::from_bits_retain(word(0));
    modes.output_modes = termios::OutputModes::from_bits_retain(word(1));
    modes.local_modes = termios::LocalModes::from_bits_retain(word(3));
    CODES.into_iter().zip(&bytes[FIRST_CODE..]).for_each(|(code, &value)| modes.special_codes[code] = value);
    Ok(termios::tcsetattr(fd, when, &modes)?)
}
