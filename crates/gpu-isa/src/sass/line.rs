//! One instruction of a trace:
//! `[source line] pc mask count results… opcode count sources… width [mode addresses…] [immediate]`.

use std::str::SplitAsciiWhitespace;

use super::opcodes::{access_bytes, classify};
use super::stream::Header;
use crate::access::Space;
use crate::activity::{Operation, Rate};
use crate::lanes::lanes_in;

const ZERO_REGISTER: u16 = 255;
const MAX_OPERANDS: usize = 12;
/// The size of the generic windows onto shared and local memory.
pub(super) const WINDOW_BYTES: u64 = 1 << 24;

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub(super) pc: u32,
    pub(super) lanes: u32,
    pub(super) operation: Operation,
    pub(super) rate: Rate,
    /// Where it accesses memory, and how many bytes for each lane.
    pub(super) access: Option<(Space, u8)>,
    /// Whether its addresses are kept as a base and a stride.
    pub(super) strided: bool,
    pub(super) writes: u8,
    pub(super) reads: u8,
}

/// What a warp executed. Each instruction's registers and addresses follow those of the one before.
#[derive(Debug, Default)]
pub(super) struct Record {
    pub(super) instructions: Vec<Instruction>,
    pub(super) registers: Vec<u16>,
    pub(super) addresses: Vec<u64>,
}

pub(super) fn hexadecimal(word: &str) -> Option<u64> {
    u64::from_str_radix(word.trim_start_matches("0x").trim_start_matches("0X"), 16).ok()
}

struct Fields<'a>(SplitAsciiWhitespace<'a>);

impl Fields<'_> {
    fn take<T>(&mut self, wanted: &str, read: impl FnOnce(&str) -> Option<T>) -> Result<T, String> {
        let word = self.0.next().ok_or_else(|| format!("the line ends before {wanted}"))?;
        read(word).ok_or_else(|| format!("expected {wanted}, not `{word:.40}`"))
    }

    fn word(&mut self, wanted: &str) -> Result<u32, String> {
        self.take(wanted, |word| hexadecimal(word)?.try_into().ok())
    }

    fn address(&mut self) -> Result<u64, String> {
        self.take("an address", hexadecimal)
    }

    fn distance(&mut self) -> Result<u64, String> {
        self.take("a distance between addresses", |word| Some(word.parse::<i64>().ok()? as u64))
    }

    /// Adds a counted list to `registers`, and returns how many it added.
    fn registers(&mut self, registers: &mut Vec<u16>) -> Result<u8, String> {
        let count = self
            .take("a count of registers", |word| word.parse().ok().filter(|&count| count <= MAX_OPERANDS))?;
        let before = registers.len();
        for _ in 0..count {
            let register = self.take("a register", |word| word.strip_prefix('R')?.parse::<u8>().ok())?;
            registers.extend(Some(u16::from(register)).filter(|&register| register != ZERO_REGISTER));
        }
        Ok((registers.len() - before) as u8)
    }

    /// Adds an instruction's addresses, and returns whether they are a base and a stride.
    fn addresses(&mut self, lanes: u32, addresses: &mut Vec<u64>) -> Result<bool, String> {
        let mode = self
            .take("an address mode of 0, 1 or 2", |word| word.parse::<u8>().ok().filter(|&mode| mode < 3))?;
        if mode == 1 {
            addresses.extend([self.address()?, self.distance()?]);
            return Ok(true);
        }
        let mut last = None;
        for _ in lanes_in(lanes.into()) {
            let address = match last {
                Some(last) if mode == 2 => u64::wrapping_add(last, self.distance()?),
                _ => self.address()?,
            };
            addresses.push(*last.insert(address));
        }
        Ok(false)
    }
}

impl Record {
    pub(super) fn push(&mut self, line: &str, header: &Header) -> Result<(), String> {
        self.read(line, header).map_err(|why| {
            let is_opcode = |word: &&str| {
                word.starts_with(char::is_uppercase) && !word[1..].starts_with(char::is_numeric)
            };
            match line.split_ascii_whitespace().filter(|word| word.is_ascii()).find(is_opcode) {
                Some(opcode) => format!("`{opcode:.40}`: {why}"),
                None => why,
            }
        })
    }

    fn read(&mut self, line: &str, header: &Header) -> Result<(), String> {
        let mut fields = Fields(line.split_ascii_whitespace());
        for _ in 0..header.leading_fields() {
            fields.take("a number", |word| word.parse::<u64>().ok())?;
        }
        let (pc, lanes) = (fields.word("a pc")?, fields.word("a mask of lanes")?);
        let mut writes = fields.registers(&mut self.registers)?;
        let opcode = fields.0.next().ok_or("the line ends before an opcode")?;
        let (operation, rate) = classify(opcode).ok_or("the instruction is unknown or not supported")?;
        if writes == 1 && matches!(operation, Operation::GlobalLoad | Operation::LocalLoad) {
            // A trace names only the first register of a wide load.
            let first = self.registers[self.registers.len() - 1];
            writes = access_bytes(opcode).div_ceil(4);
            self.registers.extend(first + 1..first + u16::from(writes));
        }
        let reads = fields.registers(&mut self.registers)?;
        let mut instruction =
            Instruction { pc, lanes, operation, rate, access: None, strided: false, writes, reads };
        if fields.take("a width", |word| word.parse::<u32>().ok())? > 0 && lanes != 0 {
            let first = self.addresses.len();
            instruction.strided = fields.addresses(lanes, &mut self.addresses)?;
            match space(opcode, operation, self.addresses[first], header) {
                Some(space) => instruction.access = Some((space, access_bytes(opcode))),
                None => self.addresses.truncate(first),
            }
        }
        self.instructions.push(instruction);
        Ok(())
    }
}

fn space(opcode: &str, operation: Operation, address: u64, header: &Header) -> Option<Space> {
    use Operation::*;
    let within = |base: u64| base != 0 && address.wrapping_sub(base) < WINDOW_BYTES;
    match operation {
        LocalLoad | LocalStore | LocalAtomic => Some(Space::Local),
        GlobalLoad | GlobalStore | GlobalAtomic if within(header.shared_base) => Some(Space::Local),
        GlobalLoad | GlobalStore if within(header.local_base) || opcode.get(2..3) == Some("L") => {
            Some(Space::Scratch)
        }
        GlobalLoad | GlobalStore | GlobalAtomic => Some(Space::Global),
        _ => None,
    }
}
