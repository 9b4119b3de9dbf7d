//! Machine code as text.

use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, IntelFormatter};

use crate::registers::Bitness;

/// A way to write assembly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// `mov %rsp,%rbp`, as objdump prints by default.
    #[default]
    Att,
    /// `mov rbp,rsp`.
    Intel,
}

/// One instruction of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Its address.
    pub address: u64,
    /// Its encoding. A byte that starts no instruction gets a line of its own.
    pub bytes: &'a [u8],
    /// Its assembly, or `(bad)`.
    pub text: String,
    /// Where it jumps or calls to, or what it addresses relative to `rip`.
    pub target: Option<u64>,
}

/// Lists the instructions in `bytes`, which start at `address`.
pub fn disassemble(
    bytes: &[u8],
    address: u64,
    bitness: Bitness,
    syntax: Syntax,
) -> impl Iterator<Item = Line<'_>> {
    let mut formatter = formatter(syntax);
    let mut decoder = Decoder::new(bitness as u32, bytes, DecoderOptions::NONE);
    let mut offset = 0;
    std::iter::from_fn(move || {
        let address = address.wrapping_add(offset as u64);
        decoder.set_position(offset).ok().filter(|()| offset < bytes.len())?;
        decoder.set_ip(address);
        let instruction = decoder.decode();
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let target = match instruction.near_branch_target() {
            0 => instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address()),
            target => Some(target),
        };
        let bytes = &bytes[offset..][..if instruction.is_invalid() { 1 } else { instruction.len() }];
        offset += bytes.len();
        Some(Line { address, bytes, text, target })
    })
}

fn formatter(syntax: Syntax) -> Box<dyn Formatter> {
    let mut formatter: Box<dyn Formatter> = match syntax {
        Syntax::Att => Box::new(GasFormatter::new()),
        Syntax::Intel => Box::new(IntelFormatter::new()),
    };
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_rip_relative_addresses(true);
    formatter
}
