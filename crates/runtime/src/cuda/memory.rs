//! Allocations on the device, on the host, and on both.

use ergscope_linux::LibraryCall;

use super::Api;
use super::error::{Error, Result, require};
use super::mirror::Mirror;
use super::stream::Sequel;
use crate::driver::Action;

/// CUDA aligns allocations and pitches to this.
pub(super) const ALIGNMENT: u64 = 512;
/// A real GPU protects only whole pages of 2 MiB, and programs that read a row past their arrays work on it.
/// So an allocation has a margin on each side, as large as itself up to this.
const MOST_MARGIN: u64 = 64 << 10;
/// The flag of `cudaHostAlloc` and `cudaHostRegister` for memory that kernels address.
const MAPPED: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Device,
    Managed,
    /// The host's, and mirrored on the device.
    Mapped,
    /// The host's, made by the runtime or by the program.
    Pinned,
    Registered,
}

#[derive(Clone, Copy)]
pub(super) struct Allocation {
    size: u64,
    kind: Kind,
}

impl Allocation {
    fn margin(self) -> u64 {
        self.size.min(MOST_MARGIN).next_multiple_of(ALIGNMENT)
    }

    /// The bytes that it takes on the device.
    fn footprint(self) -> u64 {
        self.size.saturating_add(2 * self.margin())
    }
}

impl Api<'_> {
    /// Makes an allocation, and writes its address to `out`.
    pub(super) fn allocate(&mut self, out: u64, size: u64, kind: Kind) -> Result {
        self.check_device()?;
        self.give_words(out, &[0])?;
        if size == 0 {
            return Ok(());
        }
        let allocation = Allocation { size, kind };
        let address = match kind {
            Kind::Pinned => self.guest.map(size).ok_or(Error::MemoryAllocation)?,
            _ => self.driver.memory.allocate(allocation.footprint())? + allocation.margin(),
        };
        if let Kind::Managed | Kind::Mapped = kind {
            let mirror = Mirror::new(address, size, &mut self.guest).inspect_err(|_| {
                self.driver.memory.free(address - allocation.margin());
            })?;
            self.context.mirrors.insert(address, mirror);
        }
        self.context.allocations.insert(address, allocation);
        self.give_words(out, &[address])
    }

    pub(super) fn allocate_on_host(&mut self, out: u64, size: u64, flags: u32) -> Result {
        self.allocate(out, size, if flags & MAPPED != 0 { Kind::Mapped } else { Kind::Pinned })
    }

    pub(super) fn allocate_pitched(
        &mut self,
        out: u64,
        pitch_out: u64,
        [width, height, depth]: [u64; 3],
    ) -> Result {
        let pitch = width.checked_next_multiple_of(ALIGNMENT).ok_or(Error::MemoryAllocation)?;
        self.give_words(pitch_out, &[pitch])?;
        self.allocate(out, pitch.saturating_mul(height).saturating_mul(depth), Kind::Device)
    }

    /// `out` is a `cudaPitchedPtr`.
    pub(super) fn allocate_3d(&mut self, out: u64, extent: [u64; 3]) -> Result {
        self.give_words(out, &[0, 0, extent[0], extent[1]])?;
        self.allocate_pitched(out, out + 8, extent)
    }

    pub(super) fn register_host(&mut self, address: u64, size: u64, flags: u32) -> Result {
        if flags & MAPPED != 0 {
            return self.unsupported("registered ranges that kernels address (use cudaHostAlloc)");
        }
        require(address != 0 && size != 0, Error::InvalidValue)?;
        require(self.kind_at(address).is_none(), Error::HostMemoryAlreadyRegistered)?;
        self.context.allocations.insert(address, Allocation { size, kind: Kind::Registered });
        Ok(())
    }

    pub(super) fn unregister_host(&mut self, call: &LibraryCall, address: u64) -> Result {
        require(self.kind_at(address) == Some(Kind::Registered), Error::HostMemoryNotRegistered)?;
        self.free(call, address, &[Kind::Registered], None)
    }

    /// Frees an allocation of one of `kinds` in a stream's order, or else waits for all work and then frees it.
    pub(super) fn free(
        &mut self,
        call: &LibraryCall,
        address: u64,
        kinds: &[Kind],
        stream: Option<u64>,
    ) -> Result {
        self.check_device()?;
        if address == 0 {
            return Ok(());
        }
        let allocation = self.context.allocations.get(&address);
        require(allocation.is_some_and(|allocation| kinds.contains(&allocation.kind)), Error::InvalidValue)?;
        match stream {
            Some(stream) => self.enqueue(call, stream, Action::Nothing, Sequel::Free(address)).map(drop),
            None => self.synchronize_device(Sequel::Free(address)),
        }
    }

    pub(super) fn release(&mut self, address: u64) {
        let Some(allocation) = self.context.allocations.remove(&address) else { return };
        if let Some(mirror) = self.context.mirrors.remove(&address) {
            mirror.remove(address, &mut self.guest);
        }
        match allocation.kind {
            Kind::Registered => {}
            Kind::Pinned => self.guest.unmap(address, allocation.size),
            Kind::Device | Kind::Managed | Kind::Mapped => {
                let (margin, size) = (allocation.margin(), allocation.size);
                let zeros = vec![0; margin as usize];
                let is_clean = |start| self.driver.memory.bytes(start, zeros.len()) == Some(&zeros);
                if !is_clean(address - margin) || !is_clean(address + size) {
                    self.guest
                        .warn(format!("CUDA: a kernel wrote just outside an allocation of {size} bytes"));
                }
                self.driver.memory.free(address - margin);
            }
        }
    }

    /// The kind of the allocation that holds `address`.
    pub(super) fn kind_at(&self, address: u64) -> Option<Kind> {
        let (start, allocation) = self.context.allocations.range(..=address).next_back()?;
        (address - start < allocation.size).then_some(allocation.kind)
    }

    /// Whether so many bytes from `address` lie in one allocation or variable on the device.
    pub(super) fn is_on_device(&self, address: u64, length: u64) -> bool {
        let before = self.context.allocations.range(..=address).next_back();
        let overruns = before.is_some_and(|(&start, allocation)| {
            address - start < allocation.size + allocation.margin()
                && (address - start).saturating_add(length) > allocation.size
        });
        !overruns && self.driver.memory.bytes(address, length as usize).is_some()
    }

    pub(super) fn device_pointer(&mut self, out: u64, host: u64) -> Result {
        if self.kind_at(host) != Some(Kind::Mapped) {
            self.guest
                .warn("CUDA: kernels can address only host memory that cudaHostAllocMapped made".into());
            return Err(Error::InvalidValue);
        }
        self.give_words(out, &[host])
    }

    /// `out` is a `cudaPointerAttributes`: a `cudaMemoryType`, the device, and the address on each side.
    pub(super) fn pointer_attributes(&mut self, out: u64, address: u64) -> Result {
        let words = match self.kind_at(address) {
            None if !self.is_on_device(address, 1) => [0, 0, address],
            Some(Kind::Pinned | Kind::Registered) => [1, 0, address],
            Some(Kind::Mapped) => [1, address, address],
            None | Some(Kind::Device) => [2, address, 0],
            Some(Kind::Managed) => [3, address, address],
        };
        self.give_words(out, &words)
    }

    pub(super) fn memory_info(&mut self, free: u64, total: u64) -> Result {
        let (capacity, left) = (self.driver.device.memory_bytes, self.driver.memory_left());
        self.guest.give(free, &left.saturating_sub(2 * MOST_MARGIN).to_le_bytes())?;
        Ok(self.guest.give(total, &capacity.to_le_bytes())?)
    }
}
