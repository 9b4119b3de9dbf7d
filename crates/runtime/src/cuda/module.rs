//! A program's device code. Its start-up code registers each fat binary, which is loaded at its first use.

use ergscope_gpu_isa::{Isa, Kernel, Module, Variable};

use super::Api;
use super::error::{Error, Result};
use super::fat_binary::{self, FatBinaryError};
use super::mirror::Mirror;

pub(super) struct Binary {
    /// The address of its wrapper, whose second word points to it.
    wrapper: u64,
    pub(super) module: Option<Module>,
}

/// A kernel or a variable.
pub(super) struct Symbol {
    binary: u64,
    name: String,
    /// The dynamic shared memory that a kernel has been allowed by `cudaFuncSetAttribute`.
    pub(super) shared_limit: Option<u64>,
}

impl Api<'_> {
    pub(super) fn register_binary(&mut self, wrapper: u64) -> u64 {
        let handle = self.new_id();
        self.context.binaries.insert(handle, Binary { wrapper, module: None });
        handle
    }

    /// The module stays in device memory, for kernels may still be running.
    pub(super) fn unregister_binary(&mut self, handle: u64) -> Result {
        self.context.symbols.retain(|_, symbol| symbol.binary != handle);
        Ok(())
    }

    pub(super) fn register_symbol(&mut self, binary: u64, host: u64, name: u64) -> Result {
        let name = self.guest.text(name)?;
        self.context.symbols.insert(host, Symbol { binary, name, shared_limit: None });
        Ok(())
    }

    /// The program reaches a `__managed__` variable through the pointer at `host`.
    pub(super) fn register_managed(&mut self, binary: u64, host: u64, name: u64) -> Result {
        self.register_symbol(binary, host, name)?;
        let Variable { address, size, .. } = self.variable(host)?;
        let mirror = Mirror::new(address, size, &mut self.guest)?;
        self.context.mirrors.insert(address, mirror);
        self.reconcile();
        self.register_symbol(binary, address, name)?;
        self.give_words(host, &[address])
    }

    pub(super) fn kernel(&mut self, host: u64) -> Result<Kernel> {
        let (module, name) = self.find(host, Error::InvalidDeviceFunction)?;
        module.kernel(name).cloned().ok_or(Error::InvalidDeviceFunction)
    }

    pub(super) fn variable(&mut self, host: u64) -> Result<Variable> {
        let (module, name) = self.find(host, Error::InvalidSymbol)?;
        module.variable(name).cloned().ok_or(Error::InvalidSymbol)
    }

    fn find(&mut self, host: u64, unknown: Error) -> Result<(&Module, &str)> {
        self.check_device()?;
        let handle = self.context.symbols.get(&host).ok_or(unknown)?.binary;
        let binary = self.context.binaries.get(&handle).ok_or(unknown)?;
        if binary.module.is_none() {
            let wrapper = binary.wrapper;
            let module = self.load(wrapper).map_err(|why| {
                let name = &self.context.symbols[&host].name;
                self.give_up(format!("the CUDA code of `{name}` {why}"))
            })?;
            self.context.binaries.insert(handle, Binary { wrapper, module: Some(module) });
        }
        let module = self.context.binaries[&handle].module.as_ref().expect("it has just been loaded");
        Ok((module, &self.context.symbols[&host].name))
    }

    fn load(&mut self, wrapper: u64) -> std::result::Result<Module, String> {
        let ptx = self.read_ptx(wrapper).map_err(|error| error.to_string())?;
        Module::load(Isa::Ptx, &ptx, &mut self.driver.memory)
            .map_err(|error| format!("cannot be loaded: {error}"))
    }

    fn read_ptx(&mut self, wrapper: u64) -> std::result::Result<Vec<u8>, FatBinaryError> {
        let unreadable = |_| FatBinaryError::Malformed;
        let start = self.guest.word(wrapper, 1).map_err(unreadable)?;
        let header = self.guest.read(start, fat_binary::HEADER_BYTES as u64).map_err(unreadable)?;
        let container = self.guest.read(start, fat_binary::size(&header)?).map_err(unreadable)?;
        fat_binary::ptx(&container, self.architecture())
    }
}
