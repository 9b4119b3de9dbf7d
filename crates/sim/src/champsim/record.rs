//! ChampSim's records: one for each retired instruction, with its registers and addresses but no opcode.

use std::io::{self, BufRead, Read};

use ergscope_x86::uop::BranchKind;

pub(super) const STACK_POINTER: u8 = 6;
pub(super) const FLAGS: u8 = 25;
pub(super) const INSTRUCTION_POINTER: u8 = 26;

/// Canonical addresses differ within these bits.
const ADDRESS_MASK: u64 = (1 << 48) - 1;
const LONGEST_RECORD: usize = 96;

/// How a trace lays out its records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceFormat {
    /// 64 bytes, with two results and two stores.
    #[default]
    Standard,
    /// 96 bytes, with four of each.
    CloudSuite,
}

/// What stays the same each time that an instruction runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Shape {
    pub(super) address: u64,
    /// Zero is no register.
    pub(super) reads: [u8; 4],
    pub(super) writes: [u8; 4],
    pub(super) loads: u8,
    pub(super) stores: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Record {
    pub(super) shape: Shape,
    pub(super) taken: bool,
    /// Those of the loads, then those of the stores.
    pub(super) addresses: [u64; 8],
}

impl TraceFormat {
    fn record_bytes(self) -> usize {
        match self {
            TraceFormat::Standard => 64,
            TraceFormat::CloudSuite => LONGEST_RECORD,
        }
    }

    /// Returns whether the bytes can be a record.
    #[inline]
    fn parse(self, bytes: &[u8], record: &mut Record) -> bool {
        let words = bytes.as_chunks::<8>().0;
        let four = |at: usize| [bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]];
        let (writes, reads, stores, loads) = match self {
            TraceFormat::Standard => ([bytes[10], bytes[11], 0, 0], four(12), &words[2..4], &words[4..8]),
            TraceFormat::CloudSuite => (four(10), four(14), &words[3..7], &words[7..11]),
        };
        let mut count = 0;
        let [loads, stores] = [loads, stores].map(|slots| {
            let before = count;
            for address in slots.iter().map(|&word| u64::from_le_bytes(word)).filter(|&address| address != 0)
            {
                record.addresses[count] = address & ADDRESS_MASK;
                count += 1;
            }
            (count - before) as u8
        });
        record.shape =
            Shape { address: u64::from_le_bytes(words[0]) & ADDRESS_MASK, reads, writes, loads, stores };
        record.taken = bytes[9] == 1;
        // Read as CloudSuite's, every other standard record has sound flags, and an unused slot for its address.
        bytes[8] | bytes[9] <= 1 && (self == TraceFormat::Standard || record.shape.address != 0)
    }
}

impl Shape {
    #[inline]
    pub(super) fn is_branch(&self) -> bool {
        self.writes.contains(&INSTRUCTION_POINTER)
    }

    /// ChampSim's rules. One that fits none of them goes by its `taken` flag, as a conditional branch does.
    pub(super) fn branch_kind(&self) -> Option<BranchKind> {
        let [stack, flags, pointer] =
            [STACK_POINTER, FLAGS, INSTRUCTION_POINTER].map(|name| self.reads.contains(&name));
        let other =
            self.reads.iter().any(|name| ![0, STACK_POINTER, FLAGS, INSTRUCTION_POINTER].contains(name));
        let moves_stack = stack && self.writes.contains(&STACK_POINTER);
        self.is_branch().then_some(match () {
            () if !stack && !flags && !other => BranchKind::Jump,
            () if !stack && !flags && !pointer => BranchKind::IndirectJump,
            () if moves_stack && pointer && !flags && !other => BranchKind::Call,
            () if moves_stack && pointer && !flags => BranchKind::IndirectCall,
            () if moves_stack && !pointer => BranchKind::Return,
            () => BranchKind::Conditional,
        })
    }
}

/// A trace, with its next record read ahead: that tells where a branch went.
pub(super) struct Records {
    input: ergscope_pack::Reader,
    format: TraceFormat,
    /// The whole records so far, `next` included.
    count: u64,
    next: Record,
    /// Set when there is no next record, with the cause unless the trace has simply ended.
    pub(super) end: Option<Result<(), String>>,
}

impl Records {
    pub(super) fn new(input: ergscope_pack::Reader, format: TraceFormat) -> Records {
        let mut records = Records { input, format, count: 0, next: Record::default(), end: None };
        records.advance();
        records
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&Record> {
        self.end.is_none().then_some(&self.next)
    }

    #[inline]
    pub(super) fn advance(&mut self) {
        let length = self.format.record_bytes();
        let is_sound = match self.input.fill_buf() {
            Ok(buffer) if buffer.len() >= length => {
                let is_sound = self.format.parse(&buffer[..length], &mut self.next);
                self.input.consume(length);
                is_sound
            }
            Err(error) if error.kind() != io::ErrorKind::Interrupted => return self.fail_to_read(&error),
            _ => match self.read_in_pieces(length) {
                Some(bytes) => self.format.parse(&bytes, &mut self.next),
                None => return,
            },
        };
        if is_sound { self.count += 1 } else { self.fail_to_parse() }
    }

    #[cold]
    fn read_in_pieces(&mut self, length: usize) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(LONGEST_RECORD);
        match (&mut self.input).take(length as u64).read_to_end(&mut bytes) {
            Ok(0) => self.end = Some(Ok(())),
            Ok(found) if found == length => return Some(bytes),
            Ok(found) => self.fail(&format!("is cut short, with {found} of its {length} bytes")),
            Err(error) => self.fail_to_read(&error),
        }
        None
    }

    #[cold]
    fn fail_to_read(&mut self, error: &io::Error) {
        self.fail(&format!("cannot be read ({error})"));
    }

    #[cold]
    fn fail_to_parse(&mut self) {
        let hint = match self.format {
            TraceFormat::Standard => "CloudSuite's traces need --cloudsuite",
            TraceFormat::CloudSuite => "only CloudSuite's traces take --cloudsuite",
        };
        self.fail(&format!("is not one of ChampSim's ({hint})"));
    }

    fn fail(&mut self, problem: &str) {
        self.end =
            Some(Err(format!("record {} {problem}, after {} whole records", self.count + 1, self.count)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_has_the_kind_that_its_registers_imply() {
        let (sp, ip) = (STACK_POINTER, INSTRUCTION_POINTER);
        for (reads, writes, kind) in [
            ([3, 4, 0, 0], [3, FLAGS], None),
            ([ip, 0, 0, 0], [ip, 0], Some(BranchKind::Jump)),
            ([3, 0, 0, 0], [ip, 0], Some(BranchKind::IndirectJump)),
            ([ip, FLAGS, 0, 0], [ip, 0], Some(BranchKind::Conditional)),
            ([ip, 9, 0, 0], [ip, 9], Some(BranchKind::Conditional)),
            ([sp, ip, 0, 0], [ip, sp], Some(BranchKind::Call)),
            ([sp, ip, 3, 0], [ip, sp], Some(BranchKind::IndirectCall)),
            ([sp, 0, 0, 0], [sp, ip], Some(BranchKind::Return)),
        ] {
            let shape = Shape { reads, writes: [writes[0], writes[1], 0, 0], ..Shape::default() };
            assert_eq!(shape.branch_kind(), kind, "{shape:?}");
        }
    }
}
