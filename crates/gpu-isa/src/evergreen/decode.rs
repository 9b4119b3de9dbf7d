//! Turns a function's words into one list of instructions, with each clause after its trigger.

use super::instruction::*;
use super::opcodes::{self, Effect, LOCAL, THREE_SOURCES};
use crate::activity::{Next, Operation, Rate, RegisterTraffic, Unit, Wait};
use crate::atomic::Atomic;

// Values of a source's select field.
pub(super) const FIRST_CONSTANT: usize = 128;
/// Registers in each of a clause's two windows on the constants.
pub(super) const WINDOW: usize = 32;
const QUEUE_POP: usize = 221;
pub(super) const LITERAL: usize = 253;
const PREVIOUS_VECTOR: usize = 254;
const PREVIOUS_SCALAR: usize = 255;
/// The selects of inline constants, with their bits and their names.
pub(super) const INLINE: [(usize, u32, &str); 5] = [
    (248, 0, "0.0"),
    (249, 1f32.to_bits(), "1.0"),
    (250, 1, "1"),
    (251, u32::MAX, "-1"),
    (252, 0.5f32.to_bits(), "0.5"),
];

const LAST_IN_BUNDLE: u32 = 31;
const END_OF_PROGRAM: u32 = 53;
const FETCH_WORDS: usize = 2;
const NO_WAIT: Wait = Wait { vector_memory: u8::MAX, export: u8::MAX, local_and_scalar: u8::MAX };

#[derive(Debug)]
pub(super) struct Code {
    pub(super) address: u64,
    pub(super) instructions: Vec<Instruction>,
    pub(super) listing: std::sync::OnceLock<crate::Listing>,
}

/// Decodes the function that lies at `address`. What it does not know faults only if it is executed.
pub(super) fn decode(bytes: &[u8], address: u64) -> Result<Code, String> {
    let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let mut decoder = Decoder {
        code: Code { address, instructions: Vec::new(), listing: Default::default() },
        unclaimed: words.len(),
    };
    let (mut indexes, mut first_clause) = (Vec::new(), words.len());
    while indexes.len() < first_clause {
        let (at, index) = (indexes.len(), decoder.code.instructions.len());
        indexes.push(index);
        decoder.push(at, 1, control_flow(words[at]));
        let Body::Flow(Flow { kind, address, pops, .. }) = decoder.code.instructions[index].body else {
            continue;
        };
        match kind {
            FlowKind::Alu | FlowKind::AluPushBefore => decoder.bundles(&words, words[at], address, pops)?,
            FlowKind::Fetches => decoder.fetches(&words, words[at], address)?,
            FlowKind::End => break,
            _ => continue,
        }
        first_clause = first_clause.min(address);
    }
    let mut code = decoder.code;
    indexes.push(code.instructions.len());
    for (at, pair) in indexes.windows(2).enumerate() {
        if let Body::Flow(flow) = &mut code.instructions[pair[0]].body {
            let is_trigger = matches!(flow.kind, FlowKind::Alu | FlowKind::AluPushBefore | FlowKind::Fetches);
            let target = indexes.get(if is_trigger { at + 1 } else { flow.address });
            flow.target = *target.ok_or(format!("jumps from word {at} to outside its control flow"))?;
        }
    }
    Ok(code)
}

struct Decoder {
    code: Code,
    /// Words that no clause has taken. Clauses that shared words could make the list far longer than the code.
    unclaimed: usize,
}

impl Decoder {
    fn push(&mut self, at: usize, words: usize, body: Body) {
        let summary = summarise(&body, self.code.address + (at * WORD_BYTES) as u64, words);
        self.code.instructions.push(Instruction { summary, body });
    }

    fn claim<'a>(&mut self, words: &'a [u64], first: usize, count: usize) -> Result<&'a [u64], String> {
        let clause = words.get(first..first + count).filter(|_| count <= self.unclaimed);
        self.unclaimed = self.unclaimed.saturating_sub(count);
        clause.ok_or(format!("has no room for its clause at word {first}"))
    }

    fn fetches(&mut self, words: &[u64], trigger: u64, first: usize) -> Result<(), String> {
        let clause = self.claim(words, first, (field(trigger, 42, 6) + 1) * FETCH_WORDS)?;
        for (number, &[low, high]) in clause.as_chunks().0.iter().enumerate() {
            let body = fetch(low, high).map_or(Body::Unknown(low), Body::Fetch);
            self.push(first + number * FETCH_WORDS, FETCH_WORDS, body);
        }
        Ok(())
    }

    fn bundles(&mut self, words: &[u64], trigger: u64, first: usize, pops: u8) -> Result<(), String> {
        let clause = self.claim(words, first, field(trigger, 50, 7) + 1)?;
        let mut at = 0;
        while at < clause.len() {
            let Some(mut bundle) = bundle(&clause[at..], trigger) else {
                self.push(first + at, 1, Body::Unknown(clause[at]));
                at += 1;
                continue;
            };
            let length = bundle.slots.len() + bundle.literals.len() / 2;
            bundle.pops = if at + length == clause.len() { pops } else { 0 };
            self.push(first + at, length, Body::Bundle(bundle));
            at += length;
        }
        Ok(())
    }
}

fn control_flow(word: u64) -> Body {
    use FlowKind::*;
    let flow = |kind, address, pops| Body::Flow(Flow { kind, word, address, target: 0, pops });
    let plain = |kind| flow(kind, field(word, 0, 24), field(word, 32, 3) as u8);
    let alu = |kind, pops| flow(kind, field(word, 0, 22), pops);
    match field(word, 54, 8) {
        0x00 => plain(if flag(word, END_OF_PROGRAM) { End } else { Nothing }),
        0x01 | 0x02 => flow(Fetches, field(word, 0, 24), 0),
        0x05 => plain(LoopEnd),
        0x06 => plain(LoopStart),
        0x08 => plain(Continue),
        0x09 => plain(Break),
        0x0a => plain(Jump),
        0x0b => plain(Push),
        0x0d => plain(Else),
        0x0e => plain(Pop),
        0x56 | 0x57 => write(word).map_or(Body::Unknown(word), Body::Write),
        // The count of an ALU clause reaches into the low bits of this field.
        0x80..=0x8f => alu(Alu, 0),
        0x90..=0x9f => alu(AluPushBefore, 0),
        0xa0..=0xaf => alu(Alu, 1),
        0xb0..=0xbf => alu(Alu, 2),
        _ => Body::Unknown(word),
    }
}

fn write(word: u64) -> Option<Write> {
    let atomic = |name, atomic| (name, WriteKind::Atomic(atomic));
    let (name, kind) = match (field(word, 4, 6), field(word, 44, 4)) {
        (0x02, mask @ (0b1 | 0b11 | 0b111 | 0b1111)) => {
            ("STORE_RAW", WriteKind::Store(mask.count_ones() as usize))
        }
        (0x11, _) => ("MSKOR", WriteKind::Masked),
        (0x22, _) => atomic("ATOMIC_XCHG_INT", Atomic::Swap),
        (0x24, _) => atomic("ATOMIC_CMPXCHG_INT", Atomic::CompareSwap),
        (0x27, _) => atomic("ATOMIC_ADD", Atomic::Add),
        (0x28, _) => atomic("ATOMIC_SUB", Atomic::Subtract),
        (0x29, _) => atomic("ATOMIC_RSUB", Atomic::SubtractFrom),
        (0x2a, _) => atomic("ATOMIC_MIN_INT", Atomic::SignedMin),
        (0x2b, _) => atomic("ATOMIC_MIN_UINT", Atomic::UnsignedMin),
        (0x2c, _) => atomic("ATOMIC_MAX_INT", Atomic::SignedMax),
        (0x2d, _) => atomic("ATOMIC_MAX_UINT", Atomic::UnsignedMax),
        (0x2e, _) => atomic("ATOMIC_AND", Atomic::And),
        (0x2f, _) => atomic("ATOMIC_OR", Atomic::Or),
        (0x30, _) => atomic("ATOMIC_XOR", Atomic::Xor),
        (0x32, _) => atomic("ATOMIC_INC_UINT", Atomic::Increment),
        (0x33, _) => atomic("ATOMIC_DEC_UINT", Atomic::Decrement),
        _ => return None,
    };
    let (data_register, index_register) = (field(word, 15, 7), field(word, 23, 7));
    Some(Write { name, kind, data_register, index_register, ends_program: flag(word, END_OF_PROGRAM) })
}

fn fetch(low: u64, high: u64) -> Option<Fetch> {
    const MASKED: usize = 7;
    let bytes: u32 = match field(low, 54, 6) {
        0x01 => 1,
        0x05 => 2,
        0x0d => 4,
        0x1d => 8,
        0x22 => 16,
        _ => return None,
    };
    let channels = bytes.div_ceil(4);
    let in_order = |channel| {
        field(low, 41 + 3 * channel, 3) == if channel < channels { channel as usize } else { MASKED }
    };
    let buffer = field(low, 8, 8) as u8;
    (field(low, 0, 5) == 0 && (1..=3).contains(&buffer) && (0..4).all(in_order)).then(|| Fetch {
        buffer,
        address_row: field(low, 16, 7) * CHANNELS + field(low, 24, 2),
        offset: field(high, 0, 16) as u32,
        bytes,
        register: field(low, 32, 7),
    })
}

/// The bundle that `words` start with.
fn bundle(words: &[u64], trigger: u64) -> Option<Bundle> {
    let count = words.iter().take(SLOTS).position(|&word| flag(word, LAST_IN_BUNDLE))? + 1;
    let after = words[count..].iter().take(2);
    let mut literals: Vec<u32> = after.flat_map(|&word| [word as u32, (word >> 32) as u32]).collect();
    let mut slots: Vec<Slot> = Vec::with_capacity(count);
    for &word in &words[..count] {
        let mut slot = slot(word, trigger, &literals)?;
        // Slots come in the order of their channels, so one that is out of order is the transcendental one.
        let previous = slots.last().map(|slot| slot.unit);
        if matches!(slot.opcode.effect, Effect::Transcendental(_)) || previous >= Some(slot.unit) {
            slot.unit = TRANSCENDENTAL;
        }
        let stands_alone = slot.opcode.operation.unit() != Unit::Vector;
        if previous == Some(TRANSCENDENTAL) || stands_alone && count > 1 {
            return None;
        }
        slots.push(slot);
    }
    let used = slots.iter().flat_map(|slot| &slot.sources).filter(|source| source.select == LITERAL);
    literals.truncate(used.map(|source| source.channel + 1).max().unwrap_or(0).next_multiple_of(2));
    Some(Bundle { slots, literals, pops: 0 })
}

fn slot(word: u64, trigger: u64, literals: &[u32]) -> Option<Slot> {
    const LOCAL_OPERATION: usize = 0x11;
    let number = match field(word, 45, 5) {
        0..4 => field(word, 39, 11),
        LOCAL_OPERATION => LOCAL + field(word, 53, 6),
        number => THREE_SOURCES + number,
    };
    let opcode = opcodes::find(number)?;
    let (is_short, is_local) = (number < THREE_SOURCES, number >= LOCAL);
    let source = |(&first, absolute): (&u32, u32)| {
        let (select, channel) = (field(word, first, 9), field(word, first + 10, 2));
        let place = place(select, channel, flag(word, first + 9), trigger, literals)?;
        let (absolute, negated) = (is_short && flag(word, absolute), !is_local && flag(word, first + 12));
        Some(Source { place, select, channel, absolute, negated })
    };
    let channel = field(word, 61, 2);
    Some(Slot {
        opcode,
        unit: channel,
        sources: [0, 13, 32][..opcode.sources].iter().zip(32..).map(source).collect::<Option<_>>()?,
        row: if is_local { 0 } else { field(word, 53, 7) * CHANNELS + channel },
        relative: !is_local && flag(word, 60),
        writes: if is_short { flag(word, 36) } else { !is_local },
        only_if: flag(word, 30).then_some(flag(word, 29)),
        sets_mask: is_short && flag(word, 34),
        sets_predicate: is_short && flag(word, 35),
        scale: [None, Some(2.0), Some(4.0), Some(0.5)][field(word, 37, 2)].filter(|_| is_short),
        clamps: !is_local && flag(word, 63),
    })
}

fn place(select: usize, channel: usize, relative: bool, trigger: u64, literals: &[u32]) -> Option<Place> {
    Some(match select {
        0..REGISTERS if relative => Place::Relative(select * CHANNELS + channel),
        _ if relative => return None,
        0..REGISTERS => Place::Row(select * CHANNELS + channel),
        _ if select < FIRST_CONSTANT + 2 * WINDOW => {
            let (buffer, registers) = window(trigger, (select - FIRST_CONSTANT) / WINDOW)?;
            let register = registers.start + select % WINDOW;
            // Buffer 0 holds the arguments, and there is no other.
            (buffer == 0).then_some(Place::Argument(register * CHANNELS + channel))?
        }
        QUEUE_POP => Place::Queue,
        LITERAL => Place::Value(*literals.get(channel)?),
        PREVIOUS_VECTOR => Place::Previous(channel),
        PREVIOUS_SCALAR => Place::Previous(TRANSCENDENTAL),
        _ => Place::Value(INLINE.iter().find(|constant| constant.0 == select)?.1),
    })
}

/// The constant buffer, and the registers of it, that an ALU clause's trigger locks into window 0 or 1.
pub(super) fn window(trigger: u64, number: usize) -> Option<(usize, std::ops::Range<usize>)> {
    const LINE: usize = 16;
    let number = number as u32;
    let (lines, first) = (field(trigger, 30 + 2 * number, 2), field(trigger, 34 + 8 * number, 8));
    (lines > 0).then(|| (field(trigger, 22 + 4 * number, 4), first * LINE..(first + lines) * LINE))
}

/// The first register of the constants that an instruction brings into the constant cache, if it does.
pub(super) fn first_constant(flow: &Flow) -> Option<usize> {
    let is_alu = matches!(flow.kind, FlowKind::Alu | FlowKind::AluPushBefore);
    window(flow.word, 0).filter(|_| is_alu).map(|(_, registers)| registers.start)
}

/// What timing needs to know. A control-flow instruction waits for the fetches before it.
pub(super) fn summarise(body: &Body, pc: u64, words: usize) -> Next {
    let fetched = Some(Wait { vector_memory: 0, ..NO_WAIT });
    let traffic = |reads: usize, writes: usize| RegisterTraffic {
        vector_reads: reads as u8,
        vector_writes: writes as u8,
        ..RegisterTraffic::default()
    };
    let (operation, wait, registers) = match body {
        Body::Flow(flow) => match flow.kind {
            FlowKind::Alu | FlowKind::AluPushBefore => (Operation::AluClause, fetched, traffic(0, 0)),
            FlowKind::Fetches => (Operation::FetchClause, fetched, traffic(0, 0)),
            FlowKind::Nothing | FlowKind::End => (Operation::Control, fetched, traffic(0, 0)),
            _ => (Operation::Branch, fetched, traffic(0, 0)),
        },
        Body::Write(write) => match write.kind {
            WriteKind::Store(channels) => (Operation::GlobalStore, fetched, traffic(1 + channels, 0)),
            WriteKind::Masked => (Operation::GlobalStore, fetched, traffic(3, 0)),
            WriteKind::Atomic(_) => (Operation::GlobalAtomic, fetched, traffic(2, 0)),
        },
        Body::Fetch(fetch) => (Operation::GlobalLoad, None, traffic(1, fetch.bytes.div_ceil(4) as usize)),
        Body::Bundle(Bundle { slots, .. }) => {
            let sources = slots.iter().flat_map(|slot| &slot.sources);
            let count = |test: fn(Place) -> bool| sources.clone().filter(|source| test(source.place)).count();
            let reads = count(|place| matches!(place, Place::Row(_) | Place::Relative(_)));
            let constants = count(|place| matches!(place, Place::Argument(_) | Place::Value(_))) as u8;
            let writes = slots.iter().filter(|slot| slot.writes).count();
            let wait =
                (count(|place| place == Place::Queue) > 0).then_some(Wait { local_and_scalar: 0, ..NO_WAIT });
            (slots[0].opcode.operation, wait, RegisterTraffic { constants, ..traffic(reads, writes) })
        }
        Body::Unknown(_) => (Operation::Control, None, traffic(0, 0)),
    };
    let locks_constants = matches!(body, Body::Flow(flow) if first_constant(flow).is_some());
    let unit = if locks_constants { Unit::ScalarMemory } else { operation.unit() };
    Next { pc, size: (words * WORD_BYTES) as u8, unit, operation, rate: Rate::Full, wait, registers }
}
