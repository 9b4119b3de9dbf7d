//! A function's body: its scopes, registers, frame and labels.

use std::collections::HashMap;

use super::tokens::{Error, Result};
use super::variable::Declaration;
use super::{MAX_OPS, Operand, Reader, Symbol};
use crate::ptx::entry::Function;
use crate::ptx::execute::MAX_STACK_BYTES;
use crate::ptx::lower::{Statement, lower};
use crate::ptx::op::{Action, FIRST_OP, OP_BYTES, Op, Origin, Slot, Span, StateSpace, Value};
use crate::ptx::types::Type;
use crate::ptx::{flow, liveness};

const MAX_NESTING: usize = 64;
const MAX_PARAMETER_BYTES: u32 = 32 << 10;

#[derive(Clone)]
enum Label<'a> {
    Op(u32),
    /// `.branchtargets`
    Table(Vec<&'a str>),
}

#[derive(Default)]
struct Scope<'a> {
    parent: Option<usize>,
    symbols: HashMap<&'a str, Symbol>,
    /// `%r<9>`: the type and count of the registers with each prefix. They become symbols as they are used.
    families: HashMap<&'a str, (Type, u32)>,
    labels: HashMap<&'a str, Label<'a>>,
    /// The bytes of the frame that it and its parents use.
    frame_bytes: u32,
}

pub(super) struct Body<'a> {
    pub(super) function: Function,
    scopes: Vec<Scope<'a>>,
    scope: usize,
    /// For each 32-bit register, whether it is a predicate.
    predicates: Vec<bool>,
    carry: Value,
    parameter_bytes: u32,
    ops: Vec<Op>,
    /// Each branch, with its scope and label.
    jumps: Vec<(usize, usize, &'a str)>,
}

impl<'a> Body<'a> {
    pub(super) fn new(is_kernel: bool) -> Body<'a> {
        Body {
            function: Function { is_kernel, ..Function::default() },
            scopes: vec![Scope::default()],
            scope: 0,
            predicates: vec![true],
            carry: Value { low: Slot::Register(0), high: Slot::ZERO },
            parameter_bytes: 0,
            ops: Vec::new(),
            jumps: Vec::new(),
        }
    }

    fn register(&mut self, ty: Type) -> Symbol {
        let mut fresh = || {
            self.predicates.push(ty == Type::PREDICATE);
            Slot::Register(self.predicates.len() as u32 - 1)
        };
        Symbol::Register(Value { low: fresh(), high: if ty.bits == 64 { fresh() } else { Slot::ZERO } })
    }

    fn outwards(&self, scope: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub(super) fn find(&mut self, name: &'a str) -> Option<Symbol> {
        if name == "_" {
            return Some(Symbol::Register(Value::ZERO));
        }
        let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[prefix.len()..].parse().unwrap_or(u32::MAX);
        let family =
            |scope: &Scope| scope.families.get(prefix).filter(|&&(_, count)| number < count).copied();
        let declares = |scope: &Scope| scope.symbols.contains_key(name) || family(scope).is_some();
        let scope = self.outwards(self.scope).find(|&scope| declares(&self.scopes[scope]))?;
        if let Some(&symbol) = self.scopes[scope].symbols.get(name) {
            return Some(symbol);
        }
        let symbol = self.register(family(&self.scopes[scope])?.0);
        self.scopes[scope].symbols.insert(name, symbol);
        Some(symbol)
    }

    pub(super) fn parameter(&mut self, declaration: &Declaration<'a>) -> std::result::Result<Span, String> {
        if !self.function.is_kernel {
            return self.frame_variable(declaration);
        }
        let span = place(declaration, &mut self.parameter_bytes, MAX_PARAMETER_BYTES)?;
        self.define(declaration.name, StateSpace::Global, Origin::Parameters, span);
        Ok(span)
    }

    fn frame_variable(&mut self, declaration: &Declaration<'a>) -> std::result::Result<Span, String> {
        let span = place(declaration, &mut self.scopes[self.scope].frame_bytes, MAX_STACK_BYTES)?;
        self.function.frame_bytes = self.function.frame_bytes.max(span.offset + span.size);
        self.function.frame_alignment = self.function.frame_alignment.max(declaration.alignment);
        self.define(declaration.name, StateSpace::Local, Origin::Frame, span);
        Ok(span)
    }

    fn define(&mut self, name: &'a str, space: StateSpace, origin: Origin, Span { offset, size }: Span) {
        self.scopes[self.scope]
            .symbols
            .insert(name, Symbol::Variable { space, origin, offset: offset.into(), size });
    }

    fn targets(&self, scope: usize, name: &str) -> Option<Vec<u32>> {
        let label = |name: &str| self.outwards(scope).find_map(|scope| self.scopes[scope].labels.get(name));
        let op = |name: &str| if let Label::Op(index) = label(name)? { Some(*index) } else { None };
        match label(name)? {
            Label::Op(index) => Some(vec![*index]),
            Label::Table(names) => names.iter().map(|name| op(name)).collect(),
        }
    }

    fn resolve_labels(&mut self) -> Result<()> {
        for &(index, scope, name) in &self.jumps {
            let position = self.ops[index].position as usize;
            let found = self.targets(scope, name);
            let targets =
                found.ok_or_else(|| Error { position, why: format!("`bra`: there is no label `{name}`") })?;
            self.ops[index].action = Action::Branch { targets, join: 0 };
        }
        // Lanes leave a function together, by its last op.
        let last = self.ops.len() - 1;
        for op in self.ops[..last].iter_mut().filter(|op| matches!(op.action, Action::Return)) {
            op.action = Action::Branch { targets: vec![last as u32], join: 0 };
        }
        Ok(())
    }
}

fn place(declaration: &Declaration, used: &mut u32, limit: u32) -> std::result::Result<Span, String> {
    let span =
        Span { offset: used.next_multiple_of(declaration.alignment), size: declaration.size.unwrap_or(0) };
    *used = span.offset + span.size;
    if *used > limit {
        Err(format!("`{}` ends beyond the limit of {limit} bytes", declaration.name))
    } else {
        Ok(span)
    }
}

impl<'a> Reader<'a> {
    /// Reads a body, and adds its ops to the module's.
    pub(super) fn body(&mut self, mut body: Body<'a>) -> Result<Function> {
        self.tokens.expect("{")?;
        while body.scope != 0 || self.tokens.next != "}" {
            self.item(&mut body)?;
        }
        let last = body.ops.last().filter(|op| op.guard.is_none()).map(|op| &op.action);
        let leaves =
            matches!((last, body.function.is_kernel), (Some(Action::Return), _) | (Some(Action::Exit), true));
        let end = body.ops.len() as u32;
        let mut labels = body.scopes.iter().flat_map(|scope| scope.labels.values());
        if !leaves || labels.any(|label| matches!(label, Label::Op(index) if *index == end)) {
            self.add_op(&mut body, "ret", Vec::new(), self.tokens.position)?;
        }
        body.resolve_labels()?;
        flow::hoist_exits(&mut body.ops);
        let predecessors = flow::predecessors(&body.ops);
        flow::find_joins(&mut body.ops, &predecessors);
        let allocation = liveness::allocate(&mut body.ops, &predecessors, &body.predicates);
        let allocation =
            allocation.ok_or_else(|| self.tokens.error("the function has too many live registers"))?;
        self.tokens.take();
        Ok(Function {
            start: Some(self.append(body.ops)),
            end: self.code.ops.len() as u32 - 1,
            rows: allocation.rows,
            registers: allocation.peak,
            frame_bytes: body.function.frame_bytes.next_multiple_of(4),
            ..body.function
        })
    }

    /// Moves a function's ops to the module's end, and returns where they start.
    fn append(&mut self, ops: Vec<Op>) -> u32 {
        let start = self.code.ops.len() as u32;
        for mut op in ops {
            if let Action::Branch { targets, join } = &mut op.action {
                targets.iter_mut().chain([join]).for_each(|target| *target += start);
            }
            op.summary.pc = FIRST_OP + self.code.ops.len() as u64 * u64::from(OP_BYTES);
            self.code.ops.push(op);
        }
        start
    }

    fn item(&mut self, body: &mut Body<'a>) -> Result<()> {
        match self.tokens.next {
            "{" if body.outwards(body.scope).count() > MAX_NESTING => {
                return Err(self.tokens.error(format!("blocks may nest {MAX_NESTING} deep at most")));
            }
            "{" => {
                let frame_bytes = body.scopes[body.scope].frame_bytes;
                body.scopes.push(Scope { parent: Some(body.scope), frame_bytes, ..Scope::default() });
                body.scope = body.scopes.len() - 1;
                self.tokens.take();
            }
            "}" => {
                body.scope = body.scopes[body.scope].parent.unwrap_or(0);
                self.tokens.take();
            }
            ";" => drop(self.tokens.take()),
            ".loc" | ".file" => self.tokens.skip_line(),
            ".pragma" => self.tokens.skip_past(";")?,
            ".reg" => self.registers(body)?,
            ".local" | ".param" => {
                self.tokens.take();
                let declaration = self.declaration()?;
                body.frame_variable(&declaration).map_err(|why| self.tokens.error(why))?;
                self.tokens.expect(";")?;
            }
            ".shared" | ".global" | ".const" | ".extern" => {
                let external = self.tokens.accept(".extern");
                let (name, symbol) = self.variable(external)?;
                body.scopes[body.scope].symbols.insert(name, symbol);
            }
            _ => self.statement(body)?,
        }
        Ok(())
    }

    fn registers(&mut self, body: &mut Body<'a>) -> Result<()> {
        self.tokens.take();
        let ty = self.tokens.next.strip_prefix('.').and_then(Type::named);
        let ty = ty.ok_or_else(|| self.tokens.unexpected("a scalar type"))?;
        self.tokens.take();
        loop {
            let name = self.tokens.name()?;
            if self.tokens.accept("<") {
                body.scopes[body.scope].families.insert(name, (ty, self.tokens.count(u32::MAX)?));
                self.tokens.expect(">")?;
            } else {
                let symbol = body.register(ty);
                body.scopes[body.scope].symbols.insert(name, symbol);
            }
            if !self.tokens.accept(",") {
                return self.tokens.expect(";");
            }
        }
    }

    fn label(&mut self, body: &mut Body<'a>, name: &'a str) -> Result<()> {
        let label = match self.tokens.next {
            ".callprototype" | ".calltargets" => return self.tokens.skip_past(";"),
            ".branchtargets" => {
                self.tokens.take();
                let mut names = vec![self.tokens.name()?];
                while self.tokens.accept(",") {
                    names.push(self.tokens.name()?);
                }
                Label::Table(names)
            }
            _ => Label::Op(body.ops.len() as u32),
        };
        match body.scopes[body.scope].labels.insert(name, label) {
            Some(_) => Err(self.tokens.error(format!("the label `{name}` is defined twice"))),
            None => Ok(()),
        }
    }

    fn statement(&mut self, body: &mut Body<'a>) -> Result<()> {
        let position = self.tokens.position;
        let guard = match self.tokens.accept("@").then(|| self.simple_operand(body)).transpose()? {
            None => None,
            Some(Operand::Symbol(Symbol::Register(value))) => Some((value.low, true)),
            Some(Operand::Not(value)) => Some((value.low, false)),
            Some(_) => return Err(Error { position, why: "a guard must be a declared predicate".into() }),
        };
        let name = self.tokens.name().map_err(|_| self.tokens.unexpected("an instruction"))?;
        if self.tokens.accept(":") {
            return self.label(body, name);
        }
        let unsupported =
            matches!(name.split('.').next(), Some("tex" | "tld4" | "txq" | "suld" | "sust" | "suq"));
        let operands = if unsupported { Ok(Vec::new()) } else { self.operands(body) };
        let operands =
            operands.map_err(|error| Error { position, why: format!("`{name:.80}`: {}", error.why) })?;
        self.add_op(body, name, operands, position)?.guard = guard;
        Ok(())
    }

    fn add_op<'b>(
        &mut self,
        body: &'b mut Body<'a>,
        name: &'a str,
        operands: Vec<Operand<'a>>,
        position: usize,
    ) -> Result<&'b mut Op> {
        if self.code.ops.len() + body.ops.len() == MAX_OPS {
            return Err(self.tokens.error(format!("a module may have {MAX_OPS} instructions at most")));
        }
        let statement = Statement::new(
            name,
            operands,
            &mut self.constants,
            &mut self.code.functions,
            &mut body.function,
            body.carry,
        );
        let (op, label) =
            lower(statement).map_err(|why| Error { position, why: format!("`{name:.80}`: {why}") })?;
        body.jumps.extend(label.map(|label| (body.ops.len(), body.scope, label)));
        Ok(body.ops.push_mut(Op { position: position as u32, ..op }))
    }
}
