//! Programs: their sources and binaries, and what can be asked of them.

use ergscope_gpu_isa::{DeviceMemory, Module};

use super::Api;
use super::context::Context;
use super::error::Error::*;
use super::error::{Result, require};
use super::objects::{DEVICE, Handle};
use super::platform::check_device;
use super::query::{Query, text, uint};
use crate::compiler::{Binary, LARGEST_PROGRAM, Signature, Stage};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum BuildStatus {
    Success = 0,
    #[default]
    None = -1,
    Error = -2,
}

#[derive(Default)]
pub(super) struct Program {
    pub(super) context: Handle,
    pub(super) source: Option<Vec<u8>>,
    pub(super) binary: Option<Binary>,
    /// An executable, once it has been built.
    pub(super) module: Option<Module>,
    pub(super) status: BuildStatus,
    pub(super) options: String,
    pub(super) log: String,
    /// The kernel objects that have been made from it, and still exist.
    pub(super) kernels: u32,
}

impl Program {
    pub(super) fn unload(&mut self, memory: &mut DeviceMemory) {
        self.module.take().into_iter().for_each(|module| module.unload(memory));
    }

    pub(super) fn signatures(&self) -> Result<&[Signature]> {
        let binary = self.binary.as_ref().filter(|_| self.module.is_some());
        Ok(&binary.ok_or(InvalidProgramExecutable)?.kernels)
    }

    fn encoded(&self) -> Vec<u8> {
        self.binary.as_ref().map(Binary::encode).unwrap_or_default()
    }
}

impl Api<'_> {
    pub(super) fn program_from_source(
        &mut self,
        context: Handle,
        count: u32,
        strings: u64,
        lengths: u64,
    ) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        require(count > 0 && strings != 0, InvalidValue)?;
        let mut source = Vec::new();
        for (index, string) in (0..).zip(self.guest.words(strings, count)?) {
            require(string != 0, InvalidValue)?;
            let length = if lengths == 0 { 0 } else { self.guest.word(lengths, index)? };
            require(length <= LARGEST_PROGRAM, OutOfHostMemory)?;
            let piece = match length {
                0 => self.guest.string(string, LARGEST_PROGRAM)?,
                _ => self.guest.read(string, length)?,
            };
            // Many programs give the size of their array, terminator and all.
            source.extend(piece.into_iter().take_while(|&byte| byte != 0));
            require(source.len() as u64 <= LARGEST_PROGRAM, OutOfHostMemory)?;
        }
        self.create(Program { context, source: Some(source), ..Program::default() }, Some(context))
    }

    pub(super) fn program_from_binary(
        &mut self,
        context: Handle,
        count: u32,
        devices: u64,
        [lengths, binaries, statuses]: [u64; 3],
    ) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        require(count > 0 && lengths != 0 && binaries != 0, InvalidValue)?;
        self.check_devices(count, devices)?;
        require(count == 1, InvalidDevice)?;
        let binary = self.read_binary(lengths, binaries);
        self.guest.give(statuses, &uint(binary.as_ref().err().map_or(0, |&error| error as u32)))?;
        let binary = binary?;
        self.objects.have_room()?;
        // Programs often make kernels from an executable without building it, since drivers allow that.
        let load = || Module::load(self.driver.device.isa, &binary.code, &mut self.driver.memory).ok();
        let module = (binary.stage == Stage::Executable).then(load).flatten();
        self.create(Program { context, binary: Some(binary), module, ..Program::default() }, Some(context))
    }

    fn read_binary(&mut self, lengths: u64, binaries: u64) -> Result<Binary> {
        let (length, address) = (self.guest.word(lengths, 0)?, self.guest.word(binaries, 0)?);
        require(length > 0 && address != 0, InvalidValue)?;
        require(length <= LARGEST_PROGRAM, InvalidBinary)?;
        let binary = Binary::of_program(&self.guest.read(address, length)?, self.driver.device.isa);
        binary.map_err(|why| {
            // Programs try a binary that they have cached, and compile afresh if it is refused.
            if let Some(why) = why {
                self.guest.warn(format!("an OpenCL binary was refused: {why}"));
            }
            InvalidBinary
        })
    }

    /// The device has none.
    pub(super) fn program_from_built_ins(
        &mut self,
        context: Handle,
        count: u32,
        devices: u64,
        _: u64,
    ) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        self.check_devices(count, devices).and(Err(InvalidValue))
    }

    pub(super) fn program_info(&mut self, handle: Handle, query: Query) -> Result {
        let program = self.objects.get::<Program>(handle)?;
        let value = match query.name {
            0x1160 => uint(self.objects.references(handle)),
            0x1161 => self.word(program.context),
            0x1162 => uint(1u32), // NUM_DEVICES
            0x1163 => self.word(DEVICE),
            0x1164 => text(program.source.as_deref().unwrap_or_default()),
            0x1165 => self.word(program.encoded().len() as u64),
            // BINARIES: the program's array points to where they go.
            0x1166 => {
                self.answer(Query { value: 0, ..query }, self.word(0u32))?;
                if query.value != 0 {
                    require(query.room >= self.guest.word_bytes(), InvalidValue)?;
                    let target = self.guest.word(query.value, 0)?;
                    self.guest.give(target, &self.objects.get::<Program>(handle)?.encoded())?;
                }
                return Ok(());
            }
            0x1167 => self.word(program.signatures()?.len() as u64),
            0x1168 => {
                text(program.signatures()?.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>().join(";"))
            }
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }

    pub(super) fn build_info(&mut self, handle: Handle, device: Handle, query: Query) -> Result {
        let program = self.objects.get::<Program>(handle)?;
        check_device(device)?;
        let value = match query.name {
            0x1181 => uint(program.status as u32),
            0x1182 => text(&program.options),
            0x1183 => text(&program.log),
            // BINARY_TYPE
            0x1184 => uint(program.binary.as_ref().map_or(0u32, |binary| match binary.stage {
                Stage::Object => 1,
                Stage::Library => 2,
                Stage::Executable => 4,
            })),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }
}
