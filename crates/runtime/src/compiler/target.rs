//! All that the compiler and the APIs need to know of an instruction set.

use ergscope_gpu_isa::{DeviceMemory, Isa, Kernel, Module};

use super::limits::{self, Limit};

pub(crate) struct Target {
    /// Marks its binaries.
    pub(crate) name: &'static str,
    /// Chooses clang's back end.
    pub(super) flags: &'static [&'static str],
    /// Has clang write what `Module::load` reads.
    pub(super) emit: &'static str,
    /// Its file in libclc.
    pub(super) library: &'static str,
    /// What its back end cannot compile.
    pub(super) limits: &'static [Limit],
    pub(crate) extensions: &'static [&'static str],
    pub(crate) address_bits: u32,
    /// The largest work-group that its compiled code allows for.
    pub(crate) group_items: u32,
    /// The maker's PCI number.
    pub(crate) vendor_id: u32,
}

const EVERGREEN: Target = Target {
    name: "evergreen",
    // Without its lists of uses, code that has passed through text can take many times the registers.
    flags: &[
        "-target",
        "r600--",
        "-mcpu=cypress",
        "-fintegrated-as",
        "-nogpulib",
        "-Xclang",
        "-emit-llvm-uselists",
    ],
    library: "cypress-r600--.bc",
    limits: limits::EVERGREEN,
    extensions: &[
        "cl_khr_byte_addressable_store",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
    ],
    address_bits: 32,
    ..SOUTHERN_ISLANDS
};

const SOUTHERN_ISLANDS: Target = Target {
    name: "southern-islands",
    flags: &["-target", "amdgcn-mesa-mesa3d", "-mcpu=tahiti", "-nogpulib"],
    emit: "-c",
    library: "tahiti-amdgcn-mesa-mesa3d.bc",
    limits: &[],
    extensions: &[
        "cl_khr_byte_addressable_store",
        "cl_khr_fp64",
        "cl_khr_global_int32_base_atomics",
        "cl_khr_global_int32_extended_atomics",
        "cl_khr_local_int32_base_atomics",
        "cl_khr_local_int32_extended_atomics",
        "cl_khr_int64_base_atomics",
        "cl_khr_int64_extended_atomics",
    ],
    address_bits: 64,
    group_items: 256,
    vendor_id: 0x1002,
};

/// One dialect serves every chip, for PTX is what runs.
const PTX: Target = Target {
    name: "ptx",
    flags: &["-target", "nvptx64--nvidiacl", "-march=sm_35"],
    emit: "-S",
    library: "nvptx64--nvidiacl.bc",
    group_items: 1024,
    vendor_id: 0x10de,
    ..SOUTHERN_ISLANDS
};

impl Target {
    /// The largest work-group of a kernel. Evergreen's compiler may take more registers than a full group can have.
    pub(crate) fn items_of(&self, kernel: &Kernel) -> u32 {
        const EVERGREEN_REGISTERS: u32 = 16384;
        let registers = kernel.resources().vector_registers.next_power_of_two();
        match kernel.isa() {
            Isa::Evergreen => self.group_items.min(EVERGREEN_REGISTERS / registers),
            _ => self.group_items,
        }
    }

    /// The same for the largest kernel of a compiler's object.
    pub(super) fn least_items(&self, object: &[u8]) -> u32 {
        let memory = &mut DeviceMemory::new(DeviceMemory::MAX_CAPACITY);
        let module = (self.name == EVERGREEN.name).then(|| Module::load(Isa::Evergreen, object, memory).ok());
        let kernels = module.iter().flatten().flat_map(Module::kernels);
        kernels.map(|kernel| self.items_of(kernel)).fold(self.group_items, u32::min)
    }

    pub(crate) fn of(isa: Isa) -> &'static Target {
        match isa {
            Isa::Evergreen => &EVERGREEN,
            Isa::SouthernIslands => &SOUTHERN_ISLANDS,
            Isa::Ptx => &PTX,
        }
    }
}
