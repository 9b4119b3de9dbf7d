//! What a profiler may ask about the guests. None of it changes what they see.

use ergscope_vm::{Region, SpaceId};
use ergscope_x86::Registers;

use crate::{Kernel, Tid};

impl Kernel {
    /// The registers of the thread on a cpu, which must have one.
    #[inline]
    pub fn registers(&self, cpu: usize) -> &Registers {
        &self.thread_on(cpu).registers
    }

    /// A thread's name, unless it has ended.
    pub fn thread_name(&self, thread: Tid) -> Option<&[u8]> {
        self.threads.get(thread).map(|thread| &thread.name[..])
    }

    /// The region that holds an address of the thread on a cpu.
    pub fn region_at(&self, cpu: usize, address: u64) -> Option<&Region> {
        self.memory.region_at(self.space_of(cpu)?, address)
    }

    /// Up to `most` bytes of the memory of the thread on a cpu, as far as `wanted` holds and they can be read.
    pub fn read_while(&mut self, cpu: usize, address: u64, most: u64, wanted: fn(u8) -> bool) -> Vec<u8> {
        let mut space = self.memory.space(SpaceId(self.thread_on(cpu).space));
        let bytes = (0..most).map_while(|offset| space.load(address.wrapping_add(offset)).ok());
        bytes.map(|[byte]| byte).take_while(|&byte| wanted(byte)).collect()
    }
}
