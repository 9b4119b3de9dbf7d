//! The line discipline: what a terminal does to the bytes that are typed on it and printed to it.
//! It leaves out flow control, the erasing of words, and the timer between bytes.

use std::collections::VecDeque;

use crate::fs::terminal::{FIRST_CODE, TERMIOS_BYTES};
use crate::signal::Signal;

const INPUT_CAPACITY: usize = 4096;
const OUTPUT_CAPACITY: usize = 64 << 10;
const TENTH_NS: u64 = 100_000_000;

/// A word of the modes, and a bit in it.
type Flag = (usize, u32);
const INLCR: Flag = (0, 0x40);
const IGNCR: Flag = (0, 0x80);
const ICRNL: Flag = (0, 0x100);
const OPOST: Flag = (1, 0x1);
const ONLCR: Flag = (1, 0x4);
const ISIG: Flag = (3, 0x1);
const ICANON: Flag = (3, 0x2);
const ECHO: Flag = (3, 0x8);
const ECHONL: Flag = (3, 0x40);
const NOFLSH: Flag = (3, 0x80);
const ECHOCTL: Flag = (3, 0x200);

/// Places among the control characters.
const SIGNAL_KEYS: [(usize, Signal); 3] = [(0, Signal::INT), (1, Signal::QUIT), (10, Signal::TSTP)];
const ERASE: usize = 2;
const KILL: usize = 3;
const EOF: usize = 4;
const TIME: usize = 5;
const MIN: usize = 6;
const EOL: usize = 11;

/// What Linux gives a new terminal.
const FIRST_FLAGS: [u32; 4] = [0x500, 0x5, 0xbf, 0x8a3b];
const FIRST_CODES: [u8; 16] = [3, 28, 127, 21, 4, 0, 1, 0, 17, 19, 26, 0, 18, 15, 23, 22];

#[derive(Debug)]
pub(super) struct Discipline {
    /// A `termios`.
    modes: Vec<u8>,
    /// The line that is being typed.
    line: Vec<u8>,
    /// What is ready to be read, and the lengths of the lines in it. A line of none is an end of file.
    input: VecDeque<u8>,
    lengths: VecDeque<usize>,
    pub(super) output: VecDeque<u8>,
}

impl Discipline {
    pub(super) fn new() -> Discipline {
        let mut modes = FIRST_FLAGS.map(u32::to_le_bytes).concat();
        modes.resize(FIRST_CODE, 0);
        modes.extend(FIRST_CODES);
        modes.resize(TERMIOS_BYTES, 0);
        let (input, lengths, output) = Default::default();
        Discipline { modes, line: Vec::new(), input, lengths, output }
    }

    fn has(&self, (word, bit): Flag) -> bool {
        u32::from_le_bytes(self.modes.as_chunks().0[word]) & bit != 0
    }

    fn is_key(&self, byte: u8, key: usize) -> bool {
        byte != 0 && self.modes[FIRST_CODE + key] == byte
    }

    pub(super) fn modes(&self) -> Vec<u8> {
        self.modes.clone()
    }

    pub(super) fn set_modes(&mut self, modes: Vec<u8>) {
        let had_lines = self.has(ICANON);
        self.modes = modes;
        if had_lines != self.has(ICANON) {
            self.input.extend(self.line.drain(..));
            self.lengths =
                Some(self.input.len()).filter(|&length| length > 0 && !had_lines).into_iter().collect();
        }
    }

    pub(super) fn flush_input(&mut self) {
        self.line.clear();
        self.input.clear();
        self.lengths.clear();
    }

    pub(super) fn has_input(&self) -> bool {
        !self.input.is_empty() || !self.lengths.is_empty()
    }

    pub(super) fn input_bytes(&self) -> usize {
        self.input.len()
    }

    pub(super) fn takes_input(&self) -> bool {
        self.input.len().max(self.lengths.len()) < INPUT_CAPACITY
    }

    pub(super) fn takes_output(&self) -> bool {
        self.output.len() < OUTPUT_CAPACITY
    }

    /// After how long a read gives up and returns nothing.
    pub(super) fn patience(&self) -> Option<u64> {
        let [tenths, least] = [TIME, MIN].map(|key| self.modes[FIRST_CODE + key]);
        (!self.has(ICANON) && least == 0).then_some(u64::from(tenths) * TENTH_NS)
    }

    /// At most one line.
    pub(super) fn read(&mut self, most: usize) -> Vec<u8> {
        let line = self.lengths.pop_front();
        if let Some(length) = line.filter(|&length| length > most) {
            self.lengths.push_front(length - most);
        }
        self.input.drain(..line.unwrap_or(self.input.len()).min(most)).collect()
    }

    pub(super) fn print(&mut self, byte: u8) {
        if byte == b'\n' && self.has(OPOST) && self.has(ONLCR) {
            self.output.push_back(b'\r');
        }
        self.output.push_back(byte);
    }

    fn echo(&mut self, bytes: &[u8]) {
        if self.has(ECHO) && self.takes_output() {
            bytes.iter().for_each(|&byte| self.print(byte));
        }
    }

    fn echo_key(&mut self, byte: u8) {
        if self.has(ECHOCTL) && byte.is_ascii_control() && !matches!(byte, b'\t' | b'\n') {
            self.echo(&[b'^', byte ^ 0x40]);
        } else {
            self.echo(&[byte]);
        }
    }

    /// Gives the signal that the key sends, if any.
    pub(super) fn press(&mut self, byte: u8) -> Option<Signal> {
        let signal = SIGNAL_KEYS.into_iter().find(|&(key, _)| self.has(ISIG) && self.is_key(byte, key));
        if let Some((_, signal)) = signal {
            if !self.has(NOFLSH) {
                self.flush_input();
            }
            self.echo_key(byte);
            return Some(signal);
        }
        let byte = match byte {
            b'\r' if self.has(IGNCR) => return None,
            b'\r' if self.has(ICRNL) => b'\n',
            b'\n' if self.has(INLCR) => b'\r',
            _ => byte,
        };
        if self.has(ICANON) {
            self.edit_line(byte);
        } else {
            self.echo_key(byte);
            self.input.push_back(byte);
        }
        None
    }

    fn edit_line(&mut self, byte: u8) {
        if self.is_key(byte, ERASE) || self.is_key(byte, KILL) {
            let kept = if self.is_key(byte, KILL) { 0 } else { self.line.len().saturating_sub(1) };
            self.echo(&b"\x08 \x08".repeat(self.line.len() - kept));
            self.line.truncate(kept);
            return;
        }
        let ends_line = byte == b'\n' || self.is_key(byte, EOL) || self.is_key(byte, EOF);
        if !self.is_key(byte, EOF) && (ends_line || self.line.len() < INPUT_CAPACITY - 1) {
            self.echo_key(byte);
            self.line.push(byte);
        }
        if byte == b'\n' && self.has(ECHONL) && !self.has(ECHO) && self.takes_output() {
            self.print(byte);
        }
        if ends_line {
            self.lengths.push_back(self.line.len());
            self.input.extend(self.line.drain(..));
        }
    }
}
