//! The one device, and its properties.

use super::Api;
use super::error::{Error, Result, require};
use super::memory::ALIGNMENT;

pub(super) const WARP: u32 = 32;
pub(super) const MAX_THREADS: u32 = 1024;
pub(super) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
/// What a block may have without asking.
pub(super) const DEFAULT_SHARED_BYTES: u32 = 48 << 10;
const NAME_BYTES: usize = 256;
/// The defaults of `cudaLimit`: a thread's stack, the buffer of `printf`, and the heap of `malloc`.
const LIMITS: [u64; 3] = [1 << 10, 1 << 20, 8 << 20];

/// The major release whose `cudaDeviceProp` a program has.
#[derive(Clone, Copy)]
pub(super) enum Release {
    Cuda11,
    Cuda12,
    Cuda13,
}

/// A `cudaDeviceAttr`, its offset in `cudaDeviceProp` before CUDA 13 and since, and its value. 0 stands for none.
type Property = (u32, usize, usize, u64);

pub(super) fn check_ordinal(device: u32) -> Result {
    require(device == 0, Error::InvalidDevice)
}

impl Api<'_> {
    /// The compute capability, as in `sm_70`.
    pub(super) fn architecture(&self) -> u32 {
        let [major, minor] = self.driver.device.compute_capability;
        major * 10 + minor
    }

    pub(super) fn max_grid(&self) -> [u32; 3] {
        let short = u16::MAX.into();
        [if self.architecture() < 30 { short } else { i32::MAX as u32 }, short, short]
    }

    /// Those that are left out are zero.
    #[rustfmt::skip]
    fn properties(&self) -> Vec<Property> {
        let (device, unit, grid) = (&self.driver.device, &self.driver.device.unit, self.max_grid());
        let numbers = [
            (8, 296, 296, DEFAULT_SHARED_BYTES.min(device.local_bytes)), // sharedMemPerBlock
            (12, 304, 304, unit.registers),                  // regsPerBlock
            (10, 308, 308, WARP),                            // warpSize
            (11, 312, 312, i32::MAX as u32),                 // memPitch
            (1, 320, 320, MAX_THREADS),                      // maxThreadsPerBlock
            (2, 324, 324, MAX_BLOCK[0]), (3, 328, 328, MAX_BLOCK[1]), (4, 332, 332, MAX_BLOCK[2]),
            (5, 336, 336, grid[0]), (6, 340, 340, grid[1]), (7, 344, 344, grid[2]),
            (13, 348, 0, device.clock_mhz.saturating_mul(1000)), // clockRate
            (9, 352, 352, 64 << 10),                         // totalConstMem
            (75, 360, 360, device.compute_capability[0]),    // major
            (76, 364, 364, device.compute_capability[1]),    // minor
            (14, 368, 368, ALIGNMENT as u32),                // textureAlignment
            (15, 384, 0, 1),                                 // deviceOverlap
            (16, 388, 384, device.units),                    // multiProcessorCount
            (18, 396, 388, device.shares_host_memory.into()), // integrated
            (19, 400, 392, 1),                               // canMapHostMemory
            (40, 600, 584, 2),                               // asyncEngineCount
            (41, 604, 588, 1),                               // unifiedAddressing
            (36, 608, 0, device.memory_clock_khz),           // memoryClockRate
            (37, 612, 592, device.memory_bus_bits),          // memoryBusWidth
            (38, 616, 596, device.cache_bytes as u32),       // l2CacheSize
            (39, 624, 604, unit.wavefronts * WARP),          // maxThreadsPerMultiProcessor
            (79, 632, 612, 1), (80, 636, 616, 1),            // globalL1CacheSupported, localL1CacheSupported
            (81, 640, 624, device.local_bytes),              // sharedMemPerMultiprocessor
            (82, 648, 632, unit.registers),                  // regsPerMultiprocessor
            (83, 652, 636, 1),                               // managedMemory
            (97, 696, 672, device.local_bytes),              // sharedMemPerBlockOptin
            (106, 712, 688, unit.groups),                    // maxBlocksPerMultiProcessor
        ];
        let memory = (0, 288, 288, device.memory_bytes);     // totalGlobalMem
        numbers.into_iter().map(|(attribute, old, new, value)| (attribute, old, new, value.into())).chain([memory]).collect()
    }

    pub(super) fn give_properties(&mut self, out: u64, device: u32, release: Release) -> Result {
        check_ordinal(device)?;
        let mut bytes: Vec<u8> = self.driver.device.name.bytes().take(NAME_BYTES - 1).collect();
        let (size, is_new) = match release {
            Release::Cuda11 => (728, false),
            Release::Cuda12 => (1032, false),
            Release::Cuda13 => (1008, true),
        };
        bytes.resize(size, 0);
        for (_, old, new, value) in self.properties() {
            let (offset, width) =
                (if is_new { new } else { old }, if value > u32::MAX.into() { 8 } else { 4 });
            if offset != 0 {
                bytes[offset..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
            }
        }
        self.give(out, &bytes)
    }

    pub(super) fn give_attribute(&mut self, out: u64, attribute: u32, device: u32) -> Result {
        check_ordinal(device)?;
        require(attribute != 0, Error::InvalidValue)?;
        let property = self.properties().into_iter().find(|property| property.0 == attribute);
        self.give_int(out, property.map_or(0, |property| property.3 as u32))
    }

    pub(super) fn give_limit(&mut self, out: u64, limit: u32) -> Result {
        let default = LIMITS.get(limit as usize).ok_or(Error::UnsupportedLimit)?;
        self.give_words(out, &[*self.context.limits.get(&limit).unwrap_or(default)])
    }

    /// The value is only kept to be told again, for the simulator has limits of its own.
    pub(super) fn set_limit(&mut self, limit: u32, value: u64) -> Result {
        require((limit as usize) < LIMITS.len(), Error::UnsupportedLimit)?;
        self.context.limits.insert(limit, value);
        self.ignore("cudaDeviceSetLimit")
    }

    /// Frees all that the program has made, once its work has ended. Its variables start afresh.
    pub(super) fn reset(&mut self) {
        for address in self.context.allocations.keys().copied().collect::<Vec<_>>() {
            self.release(address);
        }
        let context = &mut *self.context;
        for binary in context.binaries.values_mut() {
            // The program holds pointers to its `__managed__` variables.
            let unused = binary.module.take_if(|_| context.mirrors.is_empty());
            unused.into_iter().for_each(|module| module.unload(&mut self.driver.memory));
        }
        context.streams.clear();
        context.events.clear();
        context.limits.clear();
        context.threads.values_mut().for_each(|thread| thread.last_error = None);
        context.sticky_error = None;
    }
}
