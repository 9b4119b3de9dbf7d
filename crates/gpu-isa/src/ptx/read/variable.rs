//! Declarations of variables and parameters, and initialisers.

use super::body::Body;
use super::tokens::{Result, is_name};
use super::{MAX_SYMBOLS, Reader, Symbol};
use crate::module::Variable;
use crate::ptx::entry::{MAX_SHARED_BYTES, SharedVariable};
use crate::ptx::op::{FIRST_FUNCTION, Origin, Span, StateSpace};
use crate::ptx::types::Type;

const MAX_ALIGNMENT: u32 = 4096;

pub(super) struct Declaration<'a> {
    pub(super) name: &'a str,
    element: Type,
    pub(super) alignment: u32,
    /// An array may leave it out.
    pub(super) size: Option<u32>,
    /// The bytes of each of an array's rows, of their rows and so on.
    strides: Vec<u32>,
}

impl<'a> Reader<'a> {
    /// Reads from after the state space to before the initialiser.
    pub(super) fn declaration(&mut self) -> Result<Declaration<'a>> {
        let tokens = &mut self.tokens;
        let (mut element, mut alignment, mut width, mut pointer) = (None, 1, 1, false);
        while let Some(word) = tokens.next.strip_prefix('.') {
            tokens.take();
            match word {
                // After `.ptr` comes the alignment of what it points to.
                "align" if pointer => drop(tokens.count(u32::MAX)?),
                "align" => alignment = tokens.count(MAX_ALIGNMENT)?.next_power_of_two(),
                "ptr" => pointer = true,
                "global" | "const" | "shared" | "local" if pointer => {}
                "attribute" => tokens.skip_past(")")?,
                "v2" => width = 2,
                "v4" => width = 4,
                _ => {
                    element = Some(
                        Type::named(word)
                            .ok_or_else(|| tokens.error(format!("`.{word}` is not supported")))?,
                    )
                }
            }
        }
        let element = element.ok_or_else(|| tokens.unexpected("a type"))?;
        let name = tokens.name()?;
        let (mut lengths, mut open) = (Vec::new(), false);
        while tokens.accept("[") {
            match tokens.next {
                "]" if lengths.is_empty() && !open => open = true,
                _ => lengths.push(tokens.count(u32::MAX)?),
            }
            tokens.expect("]")?;
        }
        let mut strides = vec![element.bytes() * width];
        for length in lengths.into_iter().rev() {
            let size = strides[strides.len() - 1].checked_mul(length).filter(|&size| size <= u32::MAX / 2);
            strides.push(size.ok_or_else(|| tokens.error(format!("`{name}` is over 2 GiB")))?);
        }
        let (alignment, size) = (alignment.max(strides[0]), if open { None } else { strides.pop() });
        strides.reverse();
        Ok(Declaration { name, element, alignment, size, strides })
    }

    /// A parenthesised list of parameters, if there is one.
    pub(super) fn parameters(&mut self, body: &mut Body<'a>) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        if self.tokens.accept("(") {
            while !self.tokens.accept(")") {
                if !spans.is_empty() {
                    self.tokens.expect(",")?;
                }
                self.tokens.expect(".param")?;
                let declaration = self.declaration()?;
                spans.push(body.parameter(&declaration).map_err(|why| self.tokens.error(why))?);
            }
        }
        Ok(spans)
    }

    /// A variable in global, constant or shared memory.
    pub(super) fn variable(&mut self, external: bool) -> Result<(&'a str, Symbol)> {
        let shared = self.tokens.take() == ".shared";
        let declaration = self.declaration()?;
        let Declaration { name, size, alignment, .. } = declaration;
        if self.variables.len().max(self.code.shared.len()) == MAX_SYMBOLS {
            return Err(self.tokens.error(format!("a module may have {MAX_SYMBOLS} variables at most")));
        }
        let symbol = if shared {
            if size > Some(MAX_SHARED_BYTES) {
                return Err(self.tokens.error(format!("`{name}` is over {MAX_SHARED_BYTES} bytes")));
            }
            self.code.shared.push(SharedVariable { size: size.filter(|_| !external), alignment });
            Symbol::Variable {
                space: StateSpace::Shared,
                origin: Origin::Shared(self.code.shared.len() - 1),
                offset: 0,
                size: 0,
            }
        } else {
            self.device_variable(&declaration)?
        };
        self.tokens.expect(";")?;
        Ok((name, symbol))
    }

    fn device_variable(&mut self, declaration: &Declaration<'a>) -> Result<Symbol> {
        let name = declaration.name;
        let initialised = self.tokens.accept("=");
        let size = match declaration.size {
            None if initialised => {
                let start = self.tokens.clone();
                let size = self.initialiser(declaration, None)?;
                self.tokens = start;
                size
            }
            size => size.unwrap_or(0).into(),
        };
        // A declaration may come before the definition, and an initialiser may name its own variable.
        let declared =
            self.symbols.get(name).and_then(|_| self.variables.iter().find(|known| known.name == name));
        let address = match declared {
            Some(variable) if variable.size == size => variable.address,
            Some(_) => return Err(self.tokens.error(format!("`{name}` was declared with another size"))),
            None => {
                let address =
                    self.memory.allocate(size).map_err(|error| self.tokens.error(error.to_string()))?;
                self.variables.push(Variable { name: name.to_owned(), address, size });
                address
            }
        };
        let symbol =
            Symbol::Variable { space: StateSpace::Global, origin: Origin::Zero, offset: address, size: 0 };
        self.symbols.insert(name, symbol);
        if initialised {
            self.initialiser(declaration, Some((address, size)))?;
        }
        Ok(symbol)
    }

    /// Reads an initialiser, writes it to the bytes at `target`, and returns its size.
    fn initialiser(&mut self, declaration: &Declaration, target: Option<(u64, u64)>) -> Result<u64> {
        let (mut depth, mut offset) = (0, 0u64);
        let bytes = declaration.element.bytes() as usize;
        loop {
            while self.tokens.accept("{") {
                depth += 1;
            }
            if self.tokens.next != "}" {
                let value = self.initial_value(declaration.element)?;
                if let Some((address, size)) = target {
                    if offset + bytes as u64 > size {
                        return Err(self.tokens.error(format!("`{}` has too many values", declaration.name)));
                    }
                    self.memory.fill(address + offset, &value.to_le_bytes()[..bytes]);
                }
                offset += bytes as u64;
            }
            while depth > 0 && self.tokens.accept("}") {
                depth -= 1;
                // A short row is padded with zeros.
                if let Some(&stride) = declaration.strides.get(usize::wrapping_sub(depth, 1)) {
                    offset = offset.next_multiple_of(stride.max(1).into());
                }
            }
            if depth == 0 {
                return Ok(offset);
            }
            self.tokens.expect(",")?;
        }
    }

    fn initial_value(&mut self, element: Type) -> Result<u64> {
        if is_name(self.tokens.next) {
            return self.initial_address();
        }
        let value = self.tokens.number()?.bits(element);
        if !self.tokens.accept("(") {
            return Ok(value);
        }
        // `0xFF00(symbol)` is one byte of an address.
        let address = self.initial_address()?;
        self.tokens.expect(")")?;
        Ok((address & value).unbounded_shr(value.trailing_zeros()))
    }

    fn initial_address(&mut self) -> Result<u64> {
        let generic = self.tokens.accept("generic") && self.tokens.accept("(");
        let address = match self.symbols.get(self.tokens.next) {
            Some(&Symbol::Variable { origin: Origin::Zero, offset, .. }) => offset,
            Some(&Symbol::Function(index)) => {
                self.code.functions[index].address_taken = true;
                FIRST_FUNCTION + index as u64
            }
            _ => return Err(self.tokens.unexpected("a function or a global variable")),
        };
        self.tokens.take();
        if generic {
            self.tokens.expect(")")?;
        }
        Ok(address.wrapping_add(self.tokens.offset()?))
    }
}
