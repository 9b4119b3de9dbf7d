//! Turns an instruction's name, modifiers and operands into an [`Op`].

mod arithmetic;
mod collective;
mod comparison;
mod control;
mod floating;
mod memory;

use super::entry::Function;
use super::op::{Action, FIRST_FUNCTION, Mode, OP_BYTES, Op, Origin, Slot, Value};
use super::read::{Constants, Operand, Symbol};
use super::types::Type;
use crate::activity::{Next, Operation, Rate, RegisterTraffic};

type Result<T> = std::result::Result<T, String>;
/// What an instruction does, and what kind of work that is.
type Lowered = Result<(Action, Operation)>;

/// An instruction on its way to being an op. Lowering takes each modifier and operand; none may be left.
pub(super) struct Statement<'a, 'b> {
    name: &'a str,
    modifiers: Vec<&'a str>,
    operands: std::vec::IntoIter<Operand<'a>>,
    constants: &'b mut Constants,
    functions: &'b mut [Function],
    function: &'b mut Function,
    /// The register of `add.cc` and its like.
    carry: Value,
    sources: Vec<Value>,
    results: Vec<Value>,
    mode: Mode,
    rate: Rate,
    label: Option<&'a str>,
}

/// The op, and the label that it branches to.
pub(super) fn lower<'a>(mut it: Statement<'a, '_>) -> Result<(Op, Option<&'a str>)> {
    let (action, operation) = match it.name {
        "mov" => memory::copy(&mut it),
        "ld" | "ldu" => memory::load(&mut it),
        "st" => memory::store(&mut it),
        "atom" | "red" => memory::atomic(&mut it),
        "cvta" => memory::convert_address(&mut it),
        "isspacep" => memory::test_space(&mut it),
        "cvt" => floating::convert(&mut it),
        "set" | "setp" => comparison::compare(&mut it),
        "selp" | "slct" => comparison::select(&mut it),
        "shfl" => collective::shuffle(&mut it),
        "vote" | "match" | "redux" | "activemask" => collective::poll(&mut it),
        "wmma" => collective::matrix(&mut it),
        "bar" | "barrier" => control::barrier(&mut it),
        "call" => control::call(&mut it),
        "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" => control::jump(&mut it),
        "membar" | "fence" | "prefetch" | "prefetchu" | "nanosleep" | "pmevent" => control::hint(&mut it),
        _ => match it.ty() {
            Ok(ty) if ty.is_real() => floating::arithmetic(&mut it, ty),
            Ok(ty) => arithmetic::integer(&mut it, ty),
            Err(_) => unsupported(),
        },
    }?;
    if let Some(modifier) = it.modifiers.first() {
        return Err(format!("`.{modifier:.40}` is not supported here"));
    }
    if it.operands.len() > 0 {
        return Err("it has too many operands".into());
    }
    let constants = it.sources.iter().filter(|value| matches!(value.low, Slot::Constant(1..))).count() as u8;
    let registers = RegisterTraffic { constants, ..RegisterTraffic::default() };
    let summary = Next {
        pc: 0,
        size: OP_BYTES,
        unit: operation.unit(),
        operation,
        rate: it.rate,
        wait: None,
        registers,
    };
    let Statement { sources, results, mode, label, .. } = it;
    Ok((
        Op {
            action,
            guard: None,
            sources,
            results,
            mode,
            summary,
            reads: Vec::new(),
            writes: Vec::new(),
            position: 0,
        },
        label,
    ))
}

fn unsupported<T>() -> Result<T> {
    Err("the instruction is unknown or not supported".into())
}

fn wrong<T>(operand: &Operand, wanted: &str) -> Result<T> {
    match operand {
        Operand::Label(name) => Err(format!("`{name:.80}` is not declared")),
        _ => Err(format!("an operand should be {wanted}")),
    }
}

impl<'a, 'b> Statement<'a, 'b> {
    pub(super) fn new(
        text: &'a str,
        operands: Vec<Operand<'a>>,
        constants: &'b mut Constants,
        functions: &'b mut [Function],
        function: &'b mut Function,
        carry: Value,
    ) -> Self {
        let mut words = text.split('.');
        Statement {
            name: words.next().unwrap_or(""),
            modifiers: words.collect(),
            operands: operands.into_iter(),
            constants,
            functions,
            function,
            carry,
            sources: Vec::new(),
            results: Vec::new(),
            mode: Mode::of(Type::U32),
            rate: Rate::Full,
            label: None,
        }
    }

    /// Takes the first modifier that is one of `choices`.
    fn choice(&mut self, choices: &[&str]) -> Option<&'a str> {
        let index = self.modifiers.iter().position(|modifier| choices.contains(modifier))?;
        Some(self.modifiers.remove(index))
    }

    fn flag(&mut self, name: &str) -> bool {
        self.choice(&[name]).is_some()
    }

    /// Takes the last type, as that of the sources and of the result.
    fn ty(&mut self) -> Result<Type> {
        let ty = self.other_type()?;
        (self.mode.source, self.mode.result) = (ty, ty);
        Ok(ty)
    }

    fn other_type(&mut self) -> Result<Type> {
        let mut types =
            self.modifiers.iter().enumerate().filter_map(|(index, name)| Some((index, Type::named(name)?)));
        let (index, ty) = types.next_back().ok_or("it lacks a type that is supported")?;
        self.modifiers.remove(index);
        Ok(ty)
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        self.operands.next().ok_or_else(|| "it has too few operands".into())
    }

    /// The next operand's items, or itself if it is no list.
    fn list(&mut self) -> Result<Vec<Operand<'a>>> {
        Ok(match self.operand()? {
            Operand::List(items) => items,
            operand => vec![operand],
        })
    }

    /// Takes a result, or a list of up to `most`, and returns how many there were.
    fn results(&mut self, most: usize) -> Result<usize> {
        let items = self.list()?;
        if !(1..=most).contains(&items.len()) {
            return Err("it has the wrong number of results".into());
        }
        for item in &items {
            let Operand::Symbol(Symbol::Register(value)) = item else { return wrong(item, "a register") };
            self.results.push(*value);
        }
        Ok(items.len())
    }

    fn push_source(&mut self, operand: &Operand, ty: Type) -> Result<()> {
        let value = match *operand {
            Operand::Symbol(Symbol::Register(value)) => value,
            Operand::Not(value) if ty == Type::PREDICATE && self.mode.source != Type::PREDICATE => {
                self.mode.negated = true;
                value
            }
            Operand::Number(number) => self.constants.value(number.bits(ty)),
            Operand::Symbol(Symbol::Variable { origin: Origin::Zero, offset, .. }) => {
                self.constants.value(offset)
            }
            Operand::Symbol(Symbol::Function(index)) => {
                self.functions[index].address_taken = true;
                self.constants.value(FIRST_FUNCTION + index as u64)
            }
            _ => return wrong(operand, "a register or a number"),
        };
        self.sources.push(value);
        Ok(())
    }

    fn sources(&mut self, types: &[Type]) -> Result<()> {
        types.iter().try_for_each(|&ty| self.operand().and_then(|operand| self.push_source(&operand, ty)))
    }

    /// Takes a list of `count` sources.
    fn source_list(&mut self, count: usize, ty: Type) -> Result<()> {
        let items = self.list()?;
        if items.len() != count {
            return Err(format!("a list should have {count} items"));
        }
        items.iter().try_for_each(|item| self.push_source(item, ty))
    }

    /// Takes one result, and sources of these types.
    fn shape(&mut self, types: &[Type]) -> Result<()> {
        self.results(1)?;
        self.sources(types)
    }
}
