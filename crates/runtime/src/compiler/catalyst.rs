//! Binaries that AMD's Catalyst driver has built, in the form of our own.

use ergscope_gpu_isa::{CatalystKernel, CatalystParameter, CatalystPassing, Isa};

use super::signature::{Layout, Parameter};
use super::{Binary, ParameterKind, Signature, Stage, Target};

pub(super) fn read(bytes: &[u8], isa: Isa) -> Result<Binary, String> {
    let kernels = CatalystKernel::read_all(bytes).map_err(|error| error.to_string())?;
    if isa != Isa::SouthernIslands {
        return Err(
            "it holds code for Southern Islands, and the GPU is of another family; use --gpu tahiti".into()
        );
    }
    Ok(Binary {
        target: Target::of(isa).name.into(),
        stage: Stage::Executable,
        kernels: kernels.into_iter().map(signature).collect(),
        log: String::new(),
        code: bytes.into(),
    })
}

fn signature(kernel: CatalystKernel) -> Signature {
    let attribute = |[x, y, z]: [u32; 3]| format!("reqd_work_group_size({x},{y},{z})");
    Signature {
        name: kernel.name,
        parameters: kernel.parameters.into_iter().map(parameter).collect(),
        group_size: kernel.group_size,
        attributes: kernel.group_size.map(attribute).unwrap_or_default(),
        obstacle: kernel.obstacle,
    }
}

fn parameter(parameter: CatalystParameter) -> Parameter {
    let kind = match parameter.passing {
        CatalystPassing::ConstantBuffer(_) => ParameterKind::Constant,
        CatalystPassing::Local(_) => ParameterKind::Local,
        // The binary says where each value goes, so its alignment does not matter.
        CatalystPassing::Value(size) => ParameterKind::Value(Layout { size, alignment: 1 }),
        _ => ParameterKind::Global,
    };
    Parameter { name: parameter.name, type_name: parameter.type_name, qualifiers: String::new(), kind }
}
