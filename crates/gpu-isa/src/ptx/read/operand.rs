//! Operands, as they are written.

use super::Reader;
use super::body::Body;
use super::tokens::{Number, Result, is_name};
use crate::ptx::entry::Header;
use crate::ptx::op::{Condition, Origin, Special, StateSpace, Value, WARP};
use crate::ptx::real::{NEAREST, encode};
use crate::ptx::types::Type;

/// The most operands of an instruction, and the most items in a list.
const MAX_ITEMS: usize = 1024;

/// What a name stands for.
#[derive(Clone, Copy, Debug)]
pub(in crate::ptx) enum Symbol {
    Register(Value),
    Special(Special),
    /// Only what lies in a frame has its `size` here.
    Variable {
        space: StateSpace,
        origin: Origin,
        offset: u64,
        size: u32,
    },
    Function(usize),
}

#[derive(Clone, Debug)]
pub(in crate::ptx) enum Operand<'a> {
    Symbol(Symbol),
    /// `!p`
    Not(Value),
    Number(Number),
    /// A name that is no symbol.
    Label(&'a str),
    /// `[base + offset]`
    Address(Box<Operand<'a>>, u64),
    /// `{a, b}`, `(a, b)` or `a|b`
    List(Vec<Operand<'a>>),
}

impl Number {
    pub(in crate::ptx) fn bits(self, ty: Type) -> u64 {
        match self {
            Number::Integer(value) if ty == Type::PREDICATE => (value != 0).into(),
            Number::Integer(value) if ty.is_real() && ty.bits > 16 => {
                encode(ty, value as i64 as f64, NEAREST)
            }
            Number::Integer(value) => value,
            Number::Single(bits) if ty.bits == 32 || !ty.is_real() => bits.into(),
            Number::Single(bits) => encode(ty, f32::from_bits(bits).into(), NEAREST),
            Number::Double(value) if ty.bits == 64 || !ty.is_real() => value.to_bits(),
            Number::Double(value) => encode(ty, value, NEAREST),
        }
    }
}

fn special(name: &str) -> Option<Special> {
    if let Some((name, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&known| known == axis)?;
        return match name {
            "%tid" => Some(Special::Thread(axis)),
            "%ctaid" => Some(Special::Group(axis)),
            "%ntid" => Some(Special::Launch(Header::GROUP_SIZE + axis)),
            "%nctaid" => Some(Special::Launch(Header::GROUPS + axis)),
            _ => None,
        };
    }
    let lanes = |outcomes| Special::LaneMask(Condition(outcomes));
    Some(match name {
        "%laneid" => Special::Lane,
        "%warpid" => Special::Warp,
        "%smid" => Special::Unit,
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock { shift: 0 },
        "%clock_hi" | "%globaltimer_hi" => Special::Clock { shift: 32 },
        "%dynamic_smem_size" => Special::Launch(Header::DYNAMIC_SHARED),
        "%total_smem_size" => Special::Launch(Header::TOTAL_SHARED),
        "%lanemask_eq" => lanes(Condition::EQUAL),
        "%lanemask_lt" => lanes(Condition::LESS),
        "%lanemask_le" => lanes(Condition::LESS | Condition::EQUAL),
        "%lanemask_gt" => lanes(Condition::GREATER),
        "%lanemask_ge" => lanes(Condition::GREATER | Condition::EQUAL),
        _ => {
            let index = Header::ENVIRONMENT + usize::from(name.strip_prefix("%envreg")?.parse::<u8>().ok()?);
            Special::Launch(Some(index).filter(|&index| index < Header::DYNAMIC_SHARED)?)
        }
    })
}

impl<'a> Reader<'a> {
    /// Items with commas between them, up to and past `end`.
    fn items(
        &mut self,
        end: &str,
        mut item: impl FnMut(&mut Self) -> Result<Operand<'a>>,
    ) -> Result<Vec<Operand<'a>>> {
        let mut items = Vec::new();
        while !self.tokens.accept(end) {
            if items.len() == MAX_ITEMS || !items.is_empty() && !self.tokens.accept(",") {
                return Err(self.tokens.unexpected(&format!("`{end}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub(super) fn operands(&mut self, body: &mut Body<'a>) -> Result<Vec<Operand<'a>>> {
        self.items(";", |reader| reader.operand(body))
    }

    fn operand(&mut self, body: &mut Body<'a>) -> Result<Operand<'a>> {
        for (open, close) in [("{", "}"), ("(", ")")] {
            if self.tokens.accept(open) {
                return self.items(close, |reader| reader.simple_operand(body)).map(Operand::List);
            }
        }
        if self.tokens.accept("[") {
            let address = Operand::Address(Box::new(self.simple_operand(body)?), self.tokens.offset()?);
            self.tokens.expect("]")?;
            return Ok(address);
        }
        let first = self.simple_operand(body)?;
        Ok(if self.tokens.accept("|") {
            Operand::List(vec![first, self.simple_operand(body)?])
        } else {
            first
        })
    }

    pub(super) fn simple_operand(&mut self, body: &mut Body<'a>) -> Result<Operand<'a>> {
        if self.tokens.accept("!") {
            let Some(Symbol::Register(value)) = body.find(self.tokens.next) else {
                return Err(self.tokens.unexpected("a predicate"));
            };
            self.tokens.take();
            return Ok(Operand::Not(value));
        }
        if self.tokens.accept("WARP_SZ") {
            return Ok(Operand::Number(Number::Integer(WARP as u64)));
        }
        if !is_name(self.tokens.next) {
            return self.tokens.number().map(Operand::Number);
        }
        let name = self.tokens.take();
        let symbol = body.find(name).or_else(|| self.symbols.get(name).copied());
        let Some(mut symbol) = symbol.or_else(|| special(name).map(Symbol::Special)) else {
            return Ok(Operand::Label(name));
        };
        if let Symbol::Variable { origin, offset, .. } = &mut symbol {
            *offset = offset.wrapping_add(self.tokens.offset()?);
            if let Origin::Shared(index) = origin {
                body.function.shared.insert(*index);
            }
        }
        Ok(Operand::Symbol(symbol))
    }
}
