//! DRAMsim3's traces: reading them, and playing them to a memory.

use std::io::{self, BufRead, Read};

use ergscope_engine::{Clock, Layout, Snapshot, Time, Value};

use crate::config::Config;
use crate::system::{Dram, Request};

const MAX_LINE_BYTES: u64 = 4096;
/// A trace may span four of the five hours that [`Time`] holds.
const LAST_ARRIVAL: Time = Time(4 * 3600 * 1_000_000_000_000_000);
const READS: [&str; 4] = ["READ", "R", "P_MEM_RD", "P_FETCH"];
const WRITES: [&str; 4] = ["WRITE", "W", "P_MEM_WR", "BOFF"];

/// Why a trace cannot be played.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct TraceError {
    /// The line, counted from 1.
    pub line: u64,
    /// What is wrong with it.
    pub cause: String,
}

/// A memory that is fed from a trace: in order, at most one request a cycle, stalling while a queue is full.
#[derive(Debug)]
pub struct Player {
    dram: Dram,
    clock: Clock,
    /// The first cycle in which another request may be offered.
    cycle: u64,
    outstanding: u64,
    end: Time,
}

impl Player {
    /// Plays lines of `ADDRESS READ|WRITE CYCLE` until the last is acknowledged. The configuration must be valid.
    pub fn play(config: &Config, mut trace: impl BufRead) -> Result<Player, TraceError> {
        let clock = config.timing().clock();
        let mut player = Player { dram: Dram::new(config), clock, cycle: 0, outstanding: 0, end: Time::ZERO };
        let mut text = Vec::new();
        for line in 1.. {
            let at_line = |cause| TraceError { line, cause };
            if !read_line(&mut trace, &mut text).map_err(|error| at_line(error.to_string()))? {
                break;
            }
            if let Some((request, cycle)) = parse(&text).map_err(at_line)? {
                player.offer(request, cycle).map_err(at_line)?;
            }
        }
        while player.outstanding > 0 {
            player.advance(player.dram.next_event());
        }
        Ok(player)
    }

    fn offer(&mut self, request: Request, earliest: u64) -> Result<(), String> {
        self.cycle = self.cycle.max(earliest);
        if self.clock.time(self.cycle) > LAST_ARRIVAL {
            return Err(format!("cycle {} is over four hours into the trace", self.cycle));
        }
        // What a channel does in a cycle comes after that cycle's arrival.
        self.advance(self.clock.time(self.cycle) - Time(1));
        while !self.dram.can_accept(request.address, request.write) {
            let next = self.dram.next_event();
            self.advance(next);
            self.cycle = self.clock.cycle_at(next) + 1;
        }
        self.dram.push(request, self.clock.time(self.cycle));
        self.outstanding += 1;
        self.cycle += 1;
        Ok(())
    }

    fn advance(&mut self, now: Time) {
        self.dram.advance(now);
        while let Some(done) = self.dram.pop_done() {
            self.outstanding -= 1;
            self.end = done.at;
        }
    }

    /// When the last request was acknowledged.
    pub fn end(&self) -> Time {
        self.end
    }

    /// The statistics at the end, by name: `reads`, `energy.total_pj`, `channel0.reads` and so on.
    pub fn statistics(&self) -> Vec<(String, Value)> {
        let layout = Layout::of(|recorder| self.dram.record(recorder, "", "", self.end));
        let snapshot = Snapshot::take(|recorder| self.dram.record(recorder, "", "", self.end));
        layout
            .definitions()
            .map(|definition| definition.name.to_owned())
            .zip(layout.values(&snapshot))
            .collect()
    }
}

/// Reads up to a line feed or a carriage return and line feed. False at the end of the file.
fn read_line(trace: &mut impl BufRead, text: &mut Vec<u8>) -> io::Result<bool> {
    text.clear();
    let length = trace.take(MAX_LINE_BYTES + 1).read_until(b'\n', text)?;
    if length as u64 > MAX_LINE_BYTES {
        return Err(io::Error::other(format!("the line is longer than {MAX_LINE_BYTES} bytes")));
    }
    Ok(length > 0)
}

/// A line's request and its cycle, or nothing if it is blank or a comment.
fn parse(line: &[u8]) -> Result<Option<(Request, u64)>, String> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    let separates = |byte: &u8| matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b';');
    let mut words = line.split(separates).filter(|word| !word.is_empty()).take_while(|word| word[0] != b'#');
    let Some(word) = words.next() else { return Ok(None) };
    let digits = word.strip_prefix(b"0x").or(word.strip_prefix(b"0X")).unwrap_or(word);
    let address = number(digits, 16).ok_or_else(|| expected("a hexadecimal address", Some(word)))?;
    let is_among =
        |word: &[u8], names: [&str; 4]| names.iter().any(|name| name.as_bytes().eq_ignore_ascii_case(word));
    let write = match words.next() {
        Some(word) if is_among(word, READS) => false,
        Some(word) if is_among(word, WRITES) => true,
        other => return Err(expected("READ or WRITE", other)),
    };
    let word = words.next();
    let cycle = word.and_then(|word| number(word, 10)).ok_or_else(|| expected("a cycle number", word))?;
    match words.next() {
        None => Ok(Some((Request { address, write, token: 0 }, cycle))),
        extra => Err(expected("the end of the line", extra)),
    }
}

#[inline]
fn number(digits: &[u8], radix: u32) -> Option<u64> {
    let append = |number: u64, &digit| {
        number.checked_mul(radix.into())?.checked_add(char::from(digit).to_digit(radix)?.into())
    };
    digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())
}

fn expected(what: &str, found: Option<&[u8]>) -> String {
    match found.map(str::from_utf8) {
        Some(Ok(word)) => format!("expected {what}, not {:?}", word.chars().take(40).collect::<String>()),
        Some(Err(_)) => "this is not UTF-8 text: a trace must be plain and uncompressed".into(),
        None => format!("expected {what}: a line is ADDRESS READ|WRITE CYCLE"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn play(text: &str) -> Result<Player, TraceError> {
        Player::play(&Config::default(), text.as_bytes())
    }

    #[test]
    fn a_trace_reads_the_same_however_it_was_saved() {
        let clean = play("0x40 READ 0\n0xAB00 WRITE 7\n").unwrap();
        for text in ["\u{feff}0x40 read 0\r\n\r\n  0Xab00\tWrite  7", "# title\n40,R,0\nAB00;W;7 # last\n"] {
            assert_eq!(play(text).unwrap().statistics(), clean.statistics(), "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_is_refused_with_its_number_and_its_word() {
        let long = "0".repeat(5000);
        for (line, word) in [
            ("0x80 REED 1", "REED"),
            ("0xZZ READ 1", "0xZZ"),
            ("0x10000000000000000 READ 1", "0x10000000000000000"),
            ("0x80 READ -1", "-1"),
            ("0x80 READ 1 2", "\"2\""),
            ("0x80 READ", "cycle"),
            ("0x80 READ 18446744073709551615", "four hours"),
            (&long, "longer"),
        ] {
            let error = play(&format!("0x40 READ 0\n\n{line}\n")).unwrap_err();
            assert!(error.line == 3 && error.cause.contains(word), "{error}");
        }
    }
}
