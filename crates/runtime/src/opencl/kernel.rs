//! Kernel objects and their arguments.

use ergscope_gpu_isa::{self as isa, Argument};

use super::Api;
use super::buffer::Buffer;
use super::error::Error::*;
use super::error::{Result, require};
use super::objects::Handle;
use super::platform::{PARAMETER_BYTES, check_device};
use super::program::Program;
use super::query::{Query, text, uint, ulong};
use crate::compiler::{ParameterKind, Signature};

pub(super) struct Kernel {
    pub(super) context: Handle,
    program: Handle,
    pub(super) code: isa::Kernel,
    pub(super) signature: Signature,
    /// Those that have been set. A buffer is a handle here, since the kernel does not keep it alive.
    pub(super) arguments: Vec<Option<Argument>>,
}

impl Kernel {
    /// The bytes of local memory that it declares and that its arguments ask for.
    pub(super) fn local_bytes(&self) -> u64 {
        let asked = |argument: &Argument| if let Argument::Local(size) = *argument { size } else { 0 };
        self.arguments
            .iter()
            .flatten()
            .map(asked)
            .fold(self.code.resources().local_bytes.into(), u64::saturating_add)
    }
}

impl Api<'_> {
    pub(super) fn create_kernel(&mut self, program: Handle, name: u64) -> Result<Handle> {
        let signatures = self.objects.get::<Program>(program)?.signatures()?;
        require(name != 0, InvalidValue)?;
        let name = self.guest.text(name)?;
        let signature =
            signatures.iter().find(|signature| signature.name == name).ok_or(InvalidKernelName)?;
        self.attach_kernel(program, signature.clone())
    }

    pub(super) fn create_kernels(&mut self, program: Handle, room: u32, list: u64, count: u64) -> Result {
        let signatures = self.objects.get::<Program>(program)?.signatures()?.to_vec();
        require(list == 0 || room as usize >= signatures.len(), InvalidValue)?;
        self.guest.give(count, &uint(signatures.len() as u32))?;
        if list != 0 {
            let kernels = signatures.into_iter().map(|signature| self.attach_kernel(program, signature));
            let kernels = kernels.collect::<Result<Vec<_>>>()?;
            self.guest.write(list, &self.words(&kernels))?;
        }
        Ok(())
    }

    fn attach_kernel(&mut self, handle: Handle, signature: Signature) -> Result<Handle> {
        self.objects.have_room()?;
        if let Some(refusal) = signature.refusal() {
            self.guest.warn(refusal);
            return Err(InvalidKernelDefinition);
        }
        let program = self.objects.get_mut::<Program>(handle)?;
        let code = program.module.as_ref().and_then(|module| module.kernel(&signature.name));
        let (code, arguments) =
            (code.ok_or(InvalidKernelName)?.clone(), vec![None; signature.parameters.len()]);
        program.kernels += 1;
        let kernel = Kernel { context: program.context, program: handle, code, signature, arguments };
        self.create(kernel, Some(handle))
    }

    pub(super) fn detach_kernel(&mut self, kernel: &Kernel) {
        if let Ok(program) = self.objects.get_mut::<Program>(kernel.program) {
            program.kernels -= 1;
        }
    }

    pub(super) fn set_argument(&mut self, handle: Handle, index: u32, size: u64, value: u64) -> Result {
        let parameters = &self.objects.get::<Kernel>(handle)?.signature.parameters;
        let argument = match parameters.get(index as usize).ok_or(InvalidArgIndex)?.kind {
            ParameterKind::Global | ParameterKind::Constant => {
                require(size == self.guest.word_bytes(), InvalidArgSize)?;
                let buffer =
                    if value == 0 { 0 } else { self.guest.word(value, 0).map_err(|_| InvalidArgValue)? };
                require(buffer == 0 || self.objects.get::<Buffer>(buffer).is_ok(), InvalidMemObject)?;
                Argument::Buffer(buffer)
            }
            ParameterKind::Local => {
                require(value == 0, InvalidArgValue)?;
                require(size > 0, InvalidArgSize)?;
                Argument::Local(size)
            }
            ParameterKind::Value(layout) => {
                require(value != 0, InvalidArgValue)?;
                require(size == u64::from(layout.size) && size <= PARAMETER_BYTES, InvalidArgSize)?;
                let bytes = self.guest.read(value, size).map_err(|_| InvalidArgValue)?;
                Argument::Value { bytes, alignment: layout.alignment }
            }
            ParameterKind::Sampler => {
                return require(size == self.guest.word_bytes(), InvalidArgSize).and(Err(InvalidSampler));
            }
        };
        self.objects.get_mut::<Kernel>(handle)?.arguments[index as usize] = Some(argument);
        Ok(())
    }

    pub(super) fn kernel_info(&mut self, handle: Handle, query: Query) -> Result {
        let kernel = self.objects.get::<Kernel>(handle)?;
        let value = match query.name {
            0x1190 => text(&kernel.signature.name),
            0x1191 => uint(kernel.arguments.len() as u32),
            0x1192 => uint(self.objects.references(handle)),
            0x1193 => self.word(kernel.context),
            0x1194 => self.word(kernel.program),
            0x1195 => text(&kernel.signature.attributes),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }

    pub(super) fn argument_info(&mut self, handle: Handle, index: u32, query: Query) -> Result {
        const NO_ACCESS_QUALIFIER: u32 = 0x11a3;
        const QUALIFIERS: [(&str, u64); 3] = [("const", 1), ("restrict", 2), ("volatile", 4)];
        let kernel = self.objects.get::<Kernel>(handle)?;
        let parameter = kernel.signature.parameters.get(index as usize).ok_or(InvalidArgIndex)?;
        let program = self.objects.get::<Program>(kernel.program)?;
        require(
            program.source.is_none() || program.options.contains("-cl-kernel-arg-info"),
            KernelArgInfoNotAvailable,
        )?;
        let bit = |(qualifier, bit)| if parameter.qualifiers.contains(qualifier) { bit } else { 0 };
        let value = match query.name {
            0x1196 => uint(match parameter.kind {
                ParameterKind::Global => 0x119b_u32,
                ParameterKind::Local => 0x119c,
                ParameterKind::Constant => 0x119d,
                ParameterKind::Value(_) | ParameterKind::Sampler => 0x119e,
            }),
            0x1197 => uint(NO_ACCESS_QUALIFIER),
            0x1198 => text(&parameter.type_name),
            0x1199 => ulong(QUALIFIERS.map(bit).iter().sum::<u64>()),
            0x119a => text(&parameter.name),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }

    pub(super) fn work_group_info(&mut self, handle: Handle, device: Handle, query: Query) -> Result {
        let kernel = self.objects.get::<Kernel>(handle)?;
        if device != 0 {
            check_device(device)?;
        }
        let value = match query.name {
            0x11b0 => self.word(self.driver.compiler.target.items_of(&kernel.code)), // WORK_GROUP_SIZE
            0x11b1 => self.words(&kernel.signature.group_size.unwrap_or_default().map(u64::from)),
            0x11b2 => ulong(kernel.local_bytes()),
            0x11b3 => self.word(kernel.code.isa().wavefront_size()), // PREFERRED_WORK_GROUP_SIZE_MULTIPLE
            0x11b4 => ulong(kernel.code.resources().scratch_bytes),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }
}
