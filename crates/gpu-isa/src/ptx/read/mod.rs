//! Reads a module: its variables go to device memory, and its functions become ops.

mod body;
mod operand;
mod tokens;
mod variable;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(super) use operand::{Operand, Symbol};

use self::body::Body;
use self::tokens::{Result, Tokens};
use super::entry::{Code, Function, Service, kernel};
use super::op::{Slot, Value, WARP};
use crate::image::{LoadError, malformed};
use crate::memory::DeviceMemory;
use crate::module::{Module, Variable};

const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_OPS: usize = 1 << 21;
/// The most functions, the most variables in device memory, and the most in shared memory.
const MAX_SYMBOLS: usize = 1 << 14;

/// The constants of a module's instructions, each once.
pub(super) struct Constants(HashMap<u32, u32>);

impl Constants {
    pub(super) fn value(&mut self, bits: u64) -> Value {
        let [low, high] = [bits as u32, (bits >> 32) as u32].map(|word| {
            let count = self.0.len() as u32;
            Slot::Constant(*self.0.entry(word).or_insert(count))
        });
        Value { low, high }
    }
}

struct Reader<'a> {
    tokens: Tokens<'a>,
    memory: &'a mut DeviceMemory,
    code: Code,
    constants: Constants,
    symbols: HashMap<&'a str, Symbol>,
    variables: Vec<Variable>,
}

/// The text of a module, which a fat binary pads with zeros.
fn text_of(object: &[u8]) -> std::result::Result<String, LoadError> {
    if object.len() > MAX_TEXT_BYTES {
        return Err(malformed(format!("its PTX is over {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    Ok(String::from_utf8_lossy(object).trim_end_matches('\0').to_owned())
}

pub(crate) fn load(object: &[u8], memory: &mut DeviceMemory) -> std::result::Result<Module, LoadError> {
    let text = text_of(object)?;
    let mut reader = Reader {
        tokens: Tokens::new(&text),
        memory,
        code: Code::default(),
        constants: Constants(HashMap::from([(0, 0)])),
        symbols: HashMap::new(),
        variables: Vec::new(),
    };
    let outcome = reader.module().map_err(|error| {
        malformed(format!("PTX line {}: {}", text[..error.position].matches('\n').count() + 1, error.why))
    });
    let Reader { mut code, constants, variables, .. } = reader;
    let mut module = Module { address: 0, kernels: Vec::new(), variables };
    let entries = (0..code.functions.len()).filter(|&index| code.functions[index].is_kernel);
    let entries: Vec<usize> = entries.filter(|&index| code.functions[index].start.is_some()).collect();
    if let Err(error) = outcome.and_then(|()| check_defined(&code, &entries)) {
        module.unload(memory);
        return Err(error);
    }
    code.constants = vec![[0; WARP]; constants.0.len()];
    constants.0.into_iter().for_each(|(word, index)| code.constants[index as usize] = [word; WARP]);
    let code = Arc::new(Code { text, ..code });
    module.kernels = entries.into_iter().map(|index| kernel(&code, index)).collect();
    Ok(module)
}

/// PTX is its own listing, once it is known to be good.
pub(crate) fn list(object: &[u8]) -> std::result::Result<String, LoadError> {
    load(object, &mut DeviceMemory::new(DeviceMemory::MAX_CAPACITY))?;
    text_of(object)
}

fn check_defined(code: &Code, entries: &[usize]) -> std::result::Result<(), LoadError> {
    let used = entries.iter().flat_map(|&index| code.reachable(index));
    let missing = used.filter(|function| function.start.is_none() && function.service.is_none());
    let names: BTreeSet<String> = missing.map(|function| function.name.clone()).collect();
    if names.is_empty() { Ok(()) } else { Err(LoadError::Undefined(names.into_iter().collect())) }
}

impl<'a> Reader<'a> {
    fn module(&mut self) -> Result<()> {
        if self.tokens.next != ".version" {
            return Err(self.tokens.unexpected("`.version`"));
        }
        while !self.tokens.next.is_empty() {
            let external = self.tokens.accept(".extern");
            match self.tokens.next {
                ".visible" | ".weak" | ".common" | ";" => drop(self.tokens.take()),
                ".version" | ".target" => self.header(),
                ".file" | ".loc" => self.tokens.skip_line(),
                ".pragma" => self.tokens.skip_past(";")?,
                ".section" => self.tokens.skip_past("}")?,
                ".address_size" => {
                    self.tokens.take();
                    self.tokens.expect("64")?;
                }
                ".entry" | ".func" => self.function()?,
                ".global" | ".const" | ".shared" => {
                    let (name, symbol) = self.variable(external)?;
                    self.symbols.insert(name, symbol);
                }
                _ => return Err(self.tokens.unexpected("a function or a variable")),
            }
        }
        Ok(())
    }

    /// Any version and target will do: what an instruction means does not depend on them.
    fn header(&mut self) {
        self.tokens.take();
        self.tokens.take();
        while self.tokens.accept(",") {
            self.tokens.take();
        }
    }

    fn function(&mut self) -> Result<()> {
        let mut body = Body::new(self.tokens.take() == ".entry");
        body.function.returns = self.parameters(&mut body)?;
        let name = self.tokens.name()?;
        body.function.name = name.to_owned();
        body.function.parameters = self.parameters(&mut body)?;
        self.attributes(&mut body.function)?;
        let index = self.declare(name, &body.function)?;
        if self.tokens.accept(";") {
            return Ok(());
        }
        if self.code.functions[index].start.is_some() {
            return Err(self.tokens.error(format!("`{name}` is defined twice")));
        }
        let function = self.body(body)?;
        self.code.functions[index] =
            Function { address_taken: self.code.functions[index].address_taken, ..function };
        Ok(())
    }

    fn declare(&mut self, name: &'a str, function: &Function) -> Result<usize> {
        if let Some(&Symbol::Function(index)) = self.symbols.get(name) {
            return Ok(index);
        }
        let index = self.code.functions.len();
        if index == MAX_SYMBOLS {
            return Err(self.tokens.error(format!("a module may have {MAX_SYMBOLS} functions at most")));
        }
        let service = match name {
            "vprintf" => Some(Service::Print),
            "__assertfail" => Some(Service::AssertFail),
            "malloc" => Some(Service::Allocate),
            "free" => Some(Service::Free),
            _ => None,
        };
        self.code.functions.push(Function { service, ..function.clone() });
        self.symbols.insert(name, Symbol::Function(index));
        Ok(index)
    }

    fn attributes(&mut self, function: &mut Function) -> Result<()> {
        loop {
            match self.tokens.next {
                ".maxnreg" => {
                    self.tokens.take();
                    function.register_limit = Some(self.tokens.count(u32::MAX)?);
                }
                ".maxntid" | ".reqntid" | ".minnctapersm" | ".maxnctapersm" => self.header(),
                ".noreturn" => drop(self.tokens.take()),
                ".pragma" => self.tokens.skip_past(";")?,
                _ => return Ok(()),
            }
        }
    }
}
