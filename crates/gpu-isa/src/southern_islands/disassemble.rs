//! Instructions as text, in the syntax of LLVM's assembler.

use std::fmt::{self, Display, Formatter, Write};

use super::abi::{self, HEADER_BYTES};
use super::decode::decode;
use super::instruction::{
    ADDRESS, DATA, EXEC, INLINE_FLOATS, Instruction, M0, OFFSET, Operand, Place, RESOURCE, VCC, hardware_bits,
};
use super::opcode::{Format, Origin, Type};
use super::opcodes::UNKNOWN;
use super::{buffer_format, catalyst};
use crate::activity::Operation;
use crate::image::LoadError;

/// Lists every function of an object, with each instruction's offset and words in a comment.
pub(crate) fn list(object: &[u8]) -> Result<String, LoadError> {
    if catalyst::is_catalyst(object) {
        return catalyst::list(object);
    }
    let image = abi::read_image(object)?;
    let mut text = String::new();
    let mut offset = 0;
    for symbol in image.symbols.iter().filter(|symbol| symbol.size > 0) {
        // Symbols that overlap share one listing.
        offset = offset.max(symbol.offset + if abi::is_kernel(symbol) { HEADER_BYTES } else { 0 });
        offset = list_function(&mut text, &symbol.name, &image.bytes[..symbol.offset + symbol.size], offset);
    }
    Ok(text)
}

/// Lists `bytes` from `offset` on under a label, and returns how far it came.
pub(super) fn list_function(text: &mut String, name: &str, bytes: &[u8], mut offset: usize) -> usize {
    let _ = writeln!(text, "{}:", name.escape_debug());
    while let Some(code @ [_, _, _, _, ..]) = bytes.get(offset..) {
        let instruction = decode(code, offset as u64);
        let size = usize::from(instruction.summary.size);
        let _ = write!(text, "\t{:<60} // {offset:06x}:", instruction.to_string());
        for word in code[..size].as_chunks().0 {
            let _ = write!(text, " {:08x}", u32::from_le_bytes(*word));
        }
        text.push('\n');
        offset += size;
    }
    offset
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if self.opcode.name == UNKNOWN.name {
            return write!(f, ".long {:#010x}", self.literal);
        }
        f.write_str(self.opcode.name)?;
        if self.opcode.has_two_encodings() && (self.modifiers.long || self.result.exists()) {
            f.write_str(if self.modifiers.long { "_e64" } else { "_e32" })?;
        }
        for (index, operand) in self.shown_operands().into_iter().enumerate() {
            f.write_str(if index == 0 { " " } else { ", " })?;
            self.write_operand(f, operand)?;
        }
        match self.opcode.format {
            Format::Ds => self.write_local_offsets(f),
            Format::Mubuf | Format::Mtbuf => self.write_buffer_modifiers(f),
            _ => {
                f.write_str(if self.modifiers.clamp { " clamp" } else { "" })?;
                f.write_str(["", " mul:2", " mul:4", " div:2"][usize::from(self.modifiers.output)])
            }
        }
    }
}

impl Instruction {
    fn shown_operands(&self) -> Vec<Operand> {
        let sources = self.sources;
        if matches!(self.opcode.format, Format::Mubuf | Format::Mtbuf) && sources[RESOURCE].exists() {
            let data = [sources[DATA], self.result].into_iter().find(|operand| operand.exists());
            return data.into_iter().chain([sources[ADDRESS], sources[RESOURCE], sources[OFFSET]]).collect();
        }
        let implied = |origin| origin == Origin::Vcc || origin == Origin::Destination && self.result.exists();
        let named = sources.iter().zip(self.opcode.sources).filter(|(_, (_, origin))| !implied(*origin));
        let all = [self.result, self.flags].into_iter().chain(named.map(|(&source, _)| source));
        all.filter(|operand| operand.exists()).collect()
    }

    fn write_operand(&self, f: &mut Formatter, operand: Operand) -> fmt::Result {
        // A minus before a number would be read as part of it.
        let number = matches!(operand.place, Place::Integer(_) | Place::Float(_));
        let (before, after) = match (operand.negated, operand.absolute) {
            (false, false) => ("", ""),
            (false, true) => ("|", "|"),
            (true, true) => ("-|", "|"),
            (true, false) if number => ("neg(", ")"),
            (true, false) => ("-", ""),
        };
        f.write_str(before)?;
        match operand.place {
            Place::Nowhere => f.write_str("off"),
            Place::Vector(first) => write_registers(f, "v", first.into(), operand.words()),
            Place::Scalar(first) => write_scalar_registers(f, first, operand.words()),
            Place::Integer(value) => write!(f, "{value}"),
            Place::Float(index) => write!(f, "{:.1}", INLINE_FLOATS[usize::from(index)]),
            Place::Literal if self.opcode.format == Format::Sopk && self.literal <= 64 => {
                write!(f, "{}", self.literal)
            }
            Place::Literal => write!(f, "{:#x}", self.literal),
            Place::Immediate => self.write_immediate(f, operand.kind),
            Place::VccIsZero => f.write_str("src_vccz"),
            Place::ExecIsZero => f.write_str("src_execz"),
            Place::Scc => f.write_str("src_scc"),
        }?;
        f.write_str(after)
    }

    fn write_immediate(&self, f: &mut Formatter, kind: Type) -> fmt::Result {
        if let Some(wait) = self.summary.wait {
            let limits = [
                ("vmcnt", wait.vector_memory, 15),
                ("expcnt", wait.export, 7),
                ("lgkmcnt", wait.local_and_scalar, 15),
            ];
            let idle = limits.iter().all(|&(_, limit, most)| limit == most);
            let shown = limits.iter().filter(|&&(_, limit, most)| idle || limit < most);
            return f.write_str(
                &shown.map(|(name, limit, _)| format!("{name}({limit})")).collect::<Vec<_>>().join(" "),
            );
        }
        if kind == Type::HardwareBits {
            const NAMES: [&str; 7] =
                ["MODE", "STATUS", "TRAPSTS", "HW_ID", "GPR_ALLOC", "LDS_ALLOC", "IB_STS"];
            let (register, first, width) = hardware_bits(self.immediate);
            let name = NAMES.get((register as usize).wrapping_sub(1));
            let name = name.map_or(register.to_string(), |name| format!("HW_REG_{name}"));
            return write!(f, "hwreg({name}, {first}, {width})");
        }
        if self.opcode.format == Format::Sopp || self.opcode.operation == Operation::Branch {
            write!(f, "{}", self.immediate)
        } else {
            write!(f, "{:#x}", self.immediate)
        }
    }

    fn write_local_offsets(&self, f: &mut Formatter) -> fmt::Result {
        let name = self.opcode.name;
        let [low, high] = self.immediate.to_le_bytes().map(u16::from);
        if ["ds_read2", "ds_write2", "ds_wrxchg2"].iter().any(|pair| name.starts_with(pair)) {
            write_offset(f, "offset0", low)?;
            write_offset(f, "offset1", high)
        } else {
            write_offset(f, "offset", self.immediate)
        }
    }

    fn write_buffer_modifiers(&self, f: &mut Formatter) -> fmt::Result {
        let modifiers = self.modifiers;
        if self.opcode.format == Format::Mtbuf {
            write!(f, " format:{}", buffer_format::name(modifiers.format))?;
        }
        write_words(
            f,
            [(modifiers.idxen, "idxen"), (modifiers.offen, "offen"), (modifiers.addr64, "addr64")],
        )?;
        write_offset(f, "offset", self.immediate)?;
        write_words(f, [(modifiers.glc, "glc"), (modifiers.slc, "slc"), (modifiers.lds, "lds")])
    }
}

fn write_words(f: &mut Formatter, words: [(bool, &str); 3]) -> fmt::Result {
    words.iter().filter(|(set, _)| *set).try_for_each(|(_, word)| write!(f, " {word}"))
}

fn write_offset(f: &mut Formatter, name: &str, offset: u16) -> fmt::Result {
    if offset == 0 { Ok(()) } else { write!(f, " {name}:{offset}") }
}

fn write_registers(f: &mut Formatter, file: &str, first: usize, count: usize) -> fmt::Result {
    if count == 1 { write!(f, "{file}{first}") } else { write!(f, "{file}[{first}:{}]", first + count - 1) }
}

fn write_scalar_registers(f: &mut Formatter, first: u8, count: usize) -> fmt::Result {
    const PAIRS: [(u8, &str); 4] = [(VCC, "vcc"), (108, "tba"), (110, "tma"), (EXEC, "exec")];
    const TRAP_TEMPORARIES: u8 = 112;
    let pair = PAIRS.iter().find(|&&(low, _)| low == first & !1);
    match (pair, first, count) {
        (Some((_, name)), _, 1) => write!(f, "{name}_{}", ["lo", "hi"][usize::from(first & 1)]),
        (Some(&(low, name)), _, 2) if low == first => f.write_str(name),
        (_, M0, 1) => f.write_str("m0"),
        (_, TRAP_TEMPORARIES..M0, _) => write_registers(f, "ttmp", (first - TRAP_TEMPORARIES).into(), count),
        _ => write_registers(f, "s", first.into(), count),
    }
}
