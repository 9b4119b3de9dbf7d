//! Memory that both the program and its kernels address: managed memory, and mapped host memory.
//!
//! Each side has a copy at the same address. Whenever a command is submitted or ends, each gets the bytes that the
//! other has changed. That takes no simulated time: the migration of pages is not modelled.

use ergscope_gpu_isa::DeviceMemory;
use ergscope_vm::{Backing, PAGE_SIZE, Protection};

use super::Api;
use super::error::{Error, Result};
use crate::guest::Guest;

pub(super) struct Mirror {
    /// What both copies held when they were last reconciled.
    agreed: Vec<u8>,
}

impl Mirror {
    /// Gives the program zeros at a device address.
    pub(super) fn new(address: u64, size: u64, guest: &mut Guest) -> Result<Mirror> {
        let pages = address / PAGE_SIZE * PAGE_SIZE..(address + size).next_multiple_of(PAGE_SIZE);
        let mut space = guest.kernel.caller_memory(guest.caller).ok_or(Error::MemoryAllocation)?;
        if !space.is_free(pages.clone()) {
            guest.warn(format!(
                "CUDA: managed memory needs the addresses from {address:#x}, which the program uses; link it with -pie"
            ));
            return Err(Error::MemoryAllocation);
        }
        let mapped = space.map(pages, Protection::READ | Protection::WRITE, Backing::Anonymous);
        mapped.map(|_| Mirror { agreed: vec![0; size as usize] }).map_err(|_| Error::MemoryAllocation)
    }

    pub(super) fn remove(self, address: u64, guest: &mut Guest) {
        guest.unmap(address - address % PAGE_SIZE, address % PAGE_SIZE + self.agreed.len() as u64);
    }

    /// Stops at memory that the program has unmapped.
    fn reconcile(&mut self, address: u64, memory: &mut DeviceMemory, guest: &mut Guest) -> Option<()> {
        const PIECE: usize = PAGE_SIZE as usize;
        let device = memory.bytes_mut(address, self.agreed.len())?;
        let mut space = guest.kernel.caller_memory(guest.caller)?;
        let mut buffer = [0; PIECE];
        let pieces = self.agreed.chunks_mut(PIECE).zip(device.chunks_mut(PIECE));
        for ((agreed, device), address) in pieces.zip((address..).step_by(PIECE)) {
            let host = &mut buffer[..agreed.len()];
            space.read(address, host).ok()?;
            if host != agreed || device != agreed {
                merge(host, device, agreed);
                space.write(address, agreed).ok()?;
            }
        }
        Some(())
    }
}

/// Leaves the changes of both sides in `device` and in `agreed`.
fn merge(host: &[u8], device: &mut [u8], agreed: &mut [u8]) {
    if device == agreed {
        device.copy_from_slice(host);
    } else if host != agreed {
        for index in (0..host.len()).filter(|&index| host[index] != agreed[index]) {
            device[index] = host[index];
        }
    }
    agreed.copy_from_slice(device);
}

impl Api<'_> {
    pub(super) fn reconcile(&mut self) {
        for (&address, mirror) in &mut self.context.mirrors {
            mirror.reconcile(address, &mut self.driver.memory, &mut self.guest);
        }
    }
}
