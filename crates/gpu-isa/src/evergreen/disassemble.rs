//! Instructions as text, in LLVM's syntax. Each clause is listed under its trigger, and `*` ends a bundle.

use std::fmt::Write as _;

use super::abi::{functions, read_image};
use super::decode::{FIRST_CONSTANT, INLINE, LITERAL, WINDOW, window};
use super::instruction::*;
use super::opcodes::Effect;
use crate::image::LoadError;

const CHANNEL_NAMES: &str = "XYZW";

/// Lists every function. A line starts with its word's number, which is what `@` refers to.
pub(crate) fn list(object: &[u8]) -> Result<String, LoadError> {
    let mut image = read_image(object)?;
    image.relocate(0);
    let mut text = String::new();
    for (symbol, code) in functions(&image, 0)? {
        _ = writeln!(text, "{}:", symbol.name.escape_debug());
        for instruction in &code.instructions {
            let indent =
                if matches!(instruction.body, Body::Bundle(_) | Body::Fetch(_)) { "    " } else { "" };
            let first = (instruction.summary.pc - code.address) / WORD_BYTES as u64;
            for (word, line) in (first..).zip(instruction.lines()) {
                _ = writeln!(text, "{word:6}  {indent}{line}");
            }
        }
    }
    Ok(text)
}

impl Instruction {
    /// One line, or for a bundle, one for each slot and each pair of literals.
    pub(super) fn lines(&self) -> Vec<String> {
        match &self.body {
            Body::Flow(flow) => vec![flow_text(flow)],
            Body::Write(write) => vec![write_text(write)],
            Body::Fetch(Fetch { buffer, address_row, offset, bytes, register }) => {
                let (into, from) =
                    (channels(*register, bytes.div_ceil(4) as usize), row_text(*address_row, false));
                vec![format!("VTX_READ_{} {into}, {from}, {offset}, #{buffer}", 8 * bytes)]
            }
            Body::Bundle(Bundle { slots, literals, .. }) => {
                let literal = |bits: u32| format!("{}({:e})", bits as i32, f32::from_bits(bits));
                let pairs =
                    literals.chunks(2).map(|pair| format!("{}, {}", literal(pair[0]), literal(pair[1])));
                (1..)
                    .zip(slots)
                    .map(|(count, slot)| slot_text(slot, count == slots.len()))
                    .chain(pairs)
                    .collect()
            }
            Body::Unknown(word) => vec![format!(".quad {word:#018x}")],
        }
    }
}

fn flow_text(&Flow { kind, word, address, pops, .. }: &Flow) -> String {
    let locked = |number| match window(word, number) {
        Some((buffer, registers)) => format!("KC{number}[CB{buffer}:{}-{}]", registers.start, registers.end),
        None => format!("KC{number}[]"),
    };
    let alu = |name: &str| format!("{name} {}, @{address}, {}, {}", field(word, 50, 7), locked(0), locked(1));
    match kind {
        FlowKind::Alu => alu(["ALU", "ALU_POP_AFTER", "ALU_POP2_AFTER"][usize::from(pops)]),
        FlowKind::AluPushBefore => alu("ALU_PUSH_BEFORE"),
        FlowKind::Fetches => {
            format!("{} {} @{address}", if flag(word, 54) { "TEX" } else { "VTX" }, field(word, 42, 6))
        }
        FlowKind::LoopStart => format!("LOOP_START_DX10 @{address}"),
        FlowKind::LoopEnd => format!("END_LOOP @{address}"),
        FlowKind::Continue => format!("CONTINUE @{address}"),
        FlowKind::Break => format!("LOOP_BREAK @{address}"),
        FlowKind::Jump => format!("JUMP @{address} POP:{pops}"),
        FlowKind::Push => format!("PUSH @{address} POP:{pops}"),
        FlowKind::Else => format!("ELSE @{address} POP:{pops}"),
        FlowKind::Pop => format!("POP @{address} POP:{pops}"),
        FlowKind::Nothing => "PAD".into(),
        FlowKind::End => "CF_END".into(),
    }
}

fn write_text(&Write { name, kind, data_register: data, index_register, ends_program }: &Write) -> String {
    let index = channels(index_register, 1);
    match kind {
        WriteKind::Store(count) => {
            format!("MEM_RAT_CACHELESS {name} {}, {index}, {}", channels(data, count), u8::from(ends_program))
        }
        WriteKind::Masked => format!("MEM_RAT {name} T{data}.XW, {index}"),
        WriteKind::Atomic(_) => format!("MEM_RAT {name} T{data}, {index}"),
    }
}

fn slot_text(slot: &Slot, is_last: bool) -> String {
    let masked = if slot.writes { "" } else { " (MASKED)" };
    let destination = match slot.opcode.effect {
        Effect::Barrier => return slot.opcode.name.into(),
        Effect::Write(_) | Effect::Update(_, false) => None,
        Effect::Read(..) | Effect::Update(_, true) => Some("OQAP".into()),
        Effect::Address => Some(format!("AR.x{masked}")),
        _ if slot.sets_mask => Some(format!("ExecMask,PredicateBit{masked}")),
        _ if slot.sets_predicate => Some(format!("Pred,PredicateBit{masked}")),
        _ => Some(row_text(slot.row, slot.relative) + masked),
    };
    let scale = slot.scale.map(|scale| format!("* {scale:.1}"));
    let predicate = slot.only_if.map(|value| if value { "Pred_sel_one" } else { "Pred_sel_zero" }.to_owned());
    let operands =
        destination.into_iter().chain(scale).chain(slot.sources.iter().map(source_text)).chain(predicate);
    let (clamp, star) = (if slot.clamps { "_SAT" } else { "" }, if is_last { " *" } else { "" });
    format!("{}{clamp}{star} {}", slot.opcode.name, operands.collect::<Vec<_>>().join(", "))
}

fn source_text(&Source { place, select, channel, absolute, negated }: &Source) -> String {
    let channel = &CHANNEL_NAMES[channel..=channel];
    let name = match place {
        Place::Row(row) => row_text(row, false),
        Place::Relative(row) => row_text(row, true),
        Place::Previous(TRANSCENDENTAL) => "PS".into(),
        Place::Previous(_) => format!("PV.{channel}"),
        Place::Argument(_) => {
            format!("KC{}[{}].{channel}", (select - FIRST_CONSTANT) / WINDOW, select % WINDOW)
        }
        Place::Value(_) if select == LITERAL => format!("literal.{}", channel.to_lowercase()),
        Place::Value(_) => {
            INLINE.iter().filter(|constant| constant.0 == select).map(|constant| constant.2).collect()
        }
        Place::Queue => "OQAP".into(),
    };
    let bar = if absolute { "|" } else { "" };
    format!("{}{bar}{name}{bar}", if negated { "-" } else { "" })
}

fn row_text(row: usize, relative: bool) -> String {
    let (register, channel) = (row / CHANNELS, &CHANNEL_NAMES[row % CHANNELS..][..1]);
    if relative { format!("T({register} + AR.x).{channel}+") } else { format!("T{register}.{channel}") }
}

fn channels(register: usize, count: usize) -> String {
    format!("T{register}.{}", &CHANNEL_NAMES[..count])
}
