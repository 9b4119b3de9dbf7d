//! All that the compiler and the APIs need to know of an instruction set.

use ergscope_gpu_isa::Isa;

pub(crate) struct Target {
    /// Marks its binaries.
    pub(crate) name: &'static str,
    /// Chooses clang's back end.
    pub(super) flags: &'static [&'static str],
    /// Has clang write what `Module::load` reads.
    pub(super) emit: &'static str,
    /// Its file in libclc.
    pub(super) library: &'static str,
    pub(crate) extensions: &'static [&'static str],
    pub(crate) address_bits: u32,
    /// The largest work-group that its compiled code allows for.
    pub(crate) group_items: u32,
    /// The maker's PCI number.
    pub(crate) vendor_id: u32,
}

const SOUTHERN_ISLANDS: Target = Target {
    name: "southern-islands",
    flags: &["-target", "amdgcn-mesa-mesa3d", "-mcpu=tahiti", "-nogpulib"],
    emit: "-c",
    library: "tahiti-amdgcn-mesa-mesa3d.bc",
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
    pub(crate) fn of(isa: Isa) -> &'static Target {
        match isa {
            Isa::SouthernIslands => &SOUTHERN_ISLANDS,
            Isa::Ptx => &PTX,
        }
    }
}
