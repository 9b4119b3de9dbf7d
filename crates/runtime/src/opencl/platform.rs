//! The one platform and its one device.

use super::error::Error::*;
use super::error::{Result, require};
use super::objects::{DEVICE, Handle, PLATFORM};
use super::query::{Query, text, uint, ulong};
use super::{Api, queue};

const VENDOR: &str = "Ergscope";
const PROFILE: &str = "FULL_PROFILE";
const VERSION: &str = concat!("OpenCL 1.2 Ergscope ", env!("CARGO_PKG_VERSION"));

const TYPE_DEFAULT: u64 = 1;
const TYPE_GPU: u64 = 4;
const KNOWN_TYPES: u64 = 0x1f;
const ALL_TYPES: u64 = 0xffff_ffff;

/// The size of the largest type, to which sub-buffers are aligned.
pub(super) const ALIGNMENT: u32 = 128;
/// The most bytes in a kernel's arguments.
pub(super) const PARAMETER_BYTES: u64 = 1 << 20;

/// A null platform means the only one.
pub(super) fn check_platform(platform: Handle) -> Result {
    require(platform == PLATFORM || platform == 0, InvalidPlatform)
}

pub(super) fn check_device(device: Handle) -> Result {
    require(device == DEVICE, InvalidDevice)
}

/// Whether the device is among `types`.
pub(super) fn match_device(types: u64) -> Result {
    require(types != 0 && (types & !KNOWN_TYPES == 0 || types & ALL_TYPES == ALL_TYPES), InvalidDeviceType)?;
    require(types & (TYPE_DEFAULT | TYPE_GPU) != 0, DeviceNotFound)
}

impl Api<'_> {
    pub(super) fn platforms(&mut self, room: u32, list: u64, count: u64) -> Result {
        require(if list == 0 { count != 0 } else { room > 0 }, InvalidValue)?;
        self.guest.give(list, &self.word(PLATFORM))?;
        Ok(self.guest.give(count, &uint(1u32))?)
    }

    pub(super) fn platform_info(&mut self, platform: Handle, query: Query) -> Result {
        check_platform(platform)?;
        let value = match query.name {
            0x900 => PROFILE,
            0x901 => VERSION,
            0x902 | 0x903 => VENDOR, // NAME, VENDOR
            0x904 => "",             // EXTENSIONS
            _ => return Err(InvalidValue),
        };
        self.answer(query, text(value))
    }

    pub(super) fn devices(
        &mut self,
        platform: Handle,
        types: u64,
        room: u32,
        list: u64,
        count: u64,
    ) -> Result {
        check_platform(platform)?;
        require(if list == 0 { count != 0 } else { room > 0 }, InvalidValue)?;
        let found = match_device(types);
        self.guest.give(count, &uint(found.is_ok()))?;
        found?;
        Ok(self.guest.give(list, &self.word(DEVICE))?)
    }

    /// A list of devices for a program, which may be left out.
    pub(super) fn check_devices(&mut self, count: u32, list: u64) -> Result {
        require((count == 0) == (list == 0), InvalidValue)?;
        self.guest.words(list, count)?.into_iter().try_for_each(check_device)
    }

    pub(super) fn largest_buffer(&self) -> u64 {
        self.driver.device.memory_bytes
    }

    #[rustfmt::skip]
    pub(super) fn device_info(&mut self, device: Handle, query: Query) -> Result {
        const DENORMALS: u64 = 1;
        /// Infinities and NaNs, every rounding, and fused multiply-add.
        const IEEE_754: u64 = 0x3e;
        check_device(device)?;
        let (device, target) = (&self.driver.device, self.driver.compiler.target);
        let doubles = target.extensions.contains(&"cl_khr_fp64");
        let value = match query.name {
            0x1000 => ulong(TYPE_GPU),                        // TYPE
            0x1001 => uint(target.vendor_id),                 // VENDOR_ID
            0x1002 => uint(device.units),                     // MAX_COMPUTE_UNITS
            0x1003 => uint(3u32),                             // MAX_WORK_ITEM_DIMENSIONS
            0x1004 => self.word(target.group_items),          // MAX_WORK_GROUP_SIZE
            0x1005 => self.words(&[target.group_items.into(); 3]), // MAX_WORK_ITEM_SIZES
            0x1006..=0x100a | 0x1036..=0x103a => uint(1u32),  // PREFERRED_ and NATIVE_VECTOR_WIDTH_CHAR to _FLOAT
            0x100b | 0x103b => uint(doubles),                 // … _DOUBLE
            0x1034 | 0x103c => uint(0u32),                    // … _HALF
            0x100c => uint(device.clock_mhz),                 // MAX_CLOCK_FREQUENCY
            0x100d => uint(target.address_bits),              // ADDRESS_BITS
            0x100e | 0x100f | 0x1016 | 0x1018 => uint(0u32),  // image arguments, IMAGE_SUPPORT, MAX_SAMPLERS
            0x1011..=0x1015 | 0x1040 | 0x1041 => self.word(0u32),  // the sizes of images
            0x1010 | 0x1020 => ulong(self.largest_buffer()),  // MAX_MEM_ALLOC_SIZE, MAX_CONSTANT_BUFFER_SIZE
            0x1017 => self.word(PARAMETER_BYTES),             // MAX_PARAMETER_SIZE
            0x1019 => uint(ALIGNMENT * 8),                    // MEM_BASE_ADDR_ALIGN
            0x101a => uint(ALIGNMENT),                        // MIN_DATA_TYPE_ALIGN_SIZE
            0x101b => ulong(IEEE_754),                        // SINGLE_FP_CONFIG
            0x101c => uint(if device.cache_bytes > 0 { 2u32 } else { 0 }), // GLOBAL_MEM_CACHE_TYPE: read and write
            0x101d => uint(device.cache_line_bytes),          // GLOBAL_MEM_CACHELINE_SIZE
            0x101e => ulong(device.cache_bytes),              // GLOBAL_MEM_CACHE_SIZE
            0x101f => ulong(device.memory_bytes),             // GLOBAL_MEM_SIZE
            0x1021 => uint(1024u32),                          // MAX_CONSTANT_ARGS
            0x1022 => uint(1u32),                             // LOCAL_MEM_TYPE: dedicated
            0x1023 => ulong(device.local_bytes),              // LOCAL_MEM_SIZE
            0x1024 => uint(false),                            // ERROR_CORRECTION_SUPPORT
            0x1025 => self.word(1u32),                        // PROFILING_TIMER_RESOLUTION
            0x1026..=0x1028 | 0x103e => uint(true),           // ENDIAN_LITTLE; AVAILABLE, its compiler and linker
            0x1029 => ulong(1u32),                            // EXECUTION_CAPABILITIES: no native kernels
            0x102a => ulong(queue::PROPERTIES),               // QUEUE_PROPERTIES
            0x102b => text(&device.name),                     // NAME
            0x102c => text(VENDOR),
            0x102d => text(env!("CARGO_PKG_VERSION")),        // DRIVER_VERSION
            0x102e => text(PROFILE),
            0x102f => text(VERSION),
            0x1030 => text(target.extensions.join(" ")),      // EXTENSIONS
            0x1031 => self.word(PLATFORM),
            0x1032 => ulong(if doubles { DENORMALS | IEEE_754 } else { 0 }), // DOUBLE_FP_CONFIG
            0x1033 => ulong(0u32),                            // HALF_FP_CONFIG
            0x1035 => uint(device.shares_host_memory),        // HOST_UNIFIED_MEMORY
            0x103d => text("OpenCL C 1.2 "),                  // OPENCL_C_VERSION
            0x103f => text(""),                               // BUILT_IN_KERNELS
            0x1042 | 0x1044 | 0x1046 => self.word(0u32),      // PARENT_DEVICE, PARTITION_PROPERTIES and _TYPE
            0x1043 => uint(0u32),                             // PARTITION_MAX_SUB_DEVICES
            0x1045 => ulong(0u32),                            // PARTITION_AFFINITY_DOMAIN
            0x1047 => uint(1u32),                             // REFERENCE_COUNT
            0x1048 => uint(true),                             // PREFERRED_INTEROP_USER_SYNC
            0x1049 => self.word(crate::driver::PrintBuffer::CAPACITY), // PRINTF_BUFFER_SIZE
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }
}
