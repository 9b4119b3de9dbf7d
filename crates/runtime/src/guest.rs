//! A calling program's memory and arguments.

use std::path::PathBuf;

use ergscope_linux::{Caller, Kernel, LibraryCall};
use ergscope_vm::{Access, PAGE_SIZE, Space};

use crate::stub::I386_SAVED;

/// A pointer led outside the program's memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BadAddress;

pub(crate) struct Guest<'a> {
    pub(crate) kernel: &'a mut Kernel,
    pub(crate) caller: Caller,
}

impl<'a> Guest<'a> {
    pub(crate) fn new(kernel: &'a mut Kernel, caller: Caller) -> Guest<'a> {
        Guest { kernel, caller }
    }

    /// A real library would crash the program. An error code is easily missed, so the user hears of it too.
    fn access<E>(
        &mut self,
        address: u64,
        action: impl FnOnce(&mut Space) -> Result<(), E>,
    ) -> Result<(), BadAddress> {
        let done = action(&mut self.kernel.caller_memory(self.caller).ok_or(BadAddress)?).is_ok();
        if !done {
            self.warn(format!(
                "the GPU library was given memory at {address:#x} that the program cannot use"
            ));
        }
        done.then_some(()).ok_or(BadAddress)
    }

    pub(crate) fn read_into(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), BadAddress> {
        self.access(address, |space| space.read(address, bytes))
    }

    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), BadAddress> {
        self.access(address, |space| space.write(address, bytes))
    }

    /// Checks memory that a command will use later.
    pub(crate) fn check(&mut self, address: u64, length: u64, access: Access) -> Result<(), BadAddress> {
        self.access(address, |space| space.probe(address, length as usize, access))
    }

    /// The caller bounds `length`.
    pub(crate) fn read(&mut self, address: u64, length: u64) -> Result<Vec<u8>, BadAddress> {
        let mut bytes = vec![0; length as usize];
        self.read_into(address, &mut bytes).map(|()| bytes)
    }

    /// The size of a pointer and of a `size_t`.
    pub(crate) fn word_bytes(&self) -> u64 {
        self.caller.pointer_bytes()
    }

    /// Element `index` of an array of pointers or sizes.
    pub(crate) fn word(&mut self, array: u64, index: u64) -> Result<u64, BadAddress> {
        self.element(array, index, self.word_bytes())
    }

    /// Element `index` of an array of unsigned numbers that have `size` bytes, up to 8.
    pub(crate) fn element(&mut self, array: u64, index: u64, size: u64) -> Result<u64, BadAddress> {
        let mut bytes = [0; 8];
        self.read_into(array.wrapping_add(index * size), &mut bytes[..size as usize])
            .map(|()| u64::from_le_bytes(bytes))
    }

    /// An array of pointers or sizes, of at most 2²⁰.
    pub(crate) fn words(&mut self, array: u64, count: u32) -> Result<Vec<u64>, BadAddress> {
        if count > 1 << 20 {
            return Err(BadAddress);
        }
        (0..count.into()).map(|index| self.word(array, index)).collect()
    }

    /// Writes a result that the program may decline with a null pointer.
    pub(crate) fn give(&mut self, address: u64, bytes: &[u8]) -> Result<(), BadAddress> {
        if address == 0 { Ok(()) } else { self.write(address, bytes) }
    }

    /// A C string without its terminator, cut soon after `most` bytes.
    pub(crate) fn string(&mut self, address: u64, most: u64) -> Result<Vec<u8>, BadAddress> {
        let mut text = Vec::new();
        while text.len() as u64 <= most {
            let next = address.wrapping_add(text.len() as u64);
            let page = self.read(next, PAGE_SIZE - next % PAGE_SIZE)?;
            let end = page.iter().position(|&byte| byte == 0);
            text.extend(&page[..end.unwrap_or(page.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(text)
    }

    /// A name or a line of options.
    pub(crate) fn text(&mut self, address: u64) -> Result<String, BadAddress> {
        const LONGEST: u64 = 1 << 20;
        Ok(String::from_utf8_lossy(&self.string(address, LONGEST)?).into())
    }

    pub(crate) fn map(&mut self, length: u64) -> Option<u64> {
        self.kernel.map_for_library(self.caller, length)
    }

    pub(crate) fn unmap(&mut self, address: u64, length: u64) {
        if let Some(mut space) = self.kernel.caller_memory(self.caller) {
            // It fails only at the limit on regions, and then the pages stay.
            let _ = space.unmap(address..address + length.next_multiple_of(PAGE_SIZE));
        }
    }

    pub(crate) fn directory(&self) -> PathBuf {
        self.kernel.directory_of(self.caller).unwrap_or("/".as_ref()).into()
    }

    pub(crate) fn warn(&mut self, warning: String) {
        self.kernel.warn(warning);
    }
}

/// A call's arguments, to be taken in order.
pub(crate) struct Arguments {
    words: [u64; Arguments::MOST],
    taken: usize,
    /// Whether the words have 32 bits.
    narrow: bool,
}

impl Arguments {
    /// As many as `clEnqueueReadBufferRect` has.
    const MOST: usize = 14;

    pub(crate) fn of(call: &LibraryCall, guest: &mut Guest) -> Arguments {
        let mut space = guest.kernel.caller_memory(call.caller);
        let (size, narrow) = (call.caller.pointer_bytes(), call.caller.pointer_bytes() == 4);
        // Arguments on the stack lie above the return address, and above what the stub has saved.
        let (in_registers, below) = if narrow { (0, 1 + I386_SAVED) } else { (call.arguments.len(), 1) };
        let word = |index: usize| {
            let Some(slot) = index.checked_sub(in_registers) else { return call.arguments[index] };
            let (address, mut bytes) = (call.stack.wrapping_add(size * (below + slot as u64)), [0; 8]);
            // A call with fewer arguments may have no stack there.
            let read = space.as_mut().and_then(|space| space.read(address, &mut bytes[..size as usize]).ok());
            read.map_or(0, |()| u64::from_le_bytes(bytes))
        };
        Arguments { words: std::array::from_fn(word), taken: 0, narrow }
    }

    pub(crate) fn take<T: Argument>(&mut self) -> T {
        T::take(self)
    }
}

/// A type that one or more C arguments make up.
pub(crate) trait Argument {
    fn take(arguments: &mut Arguments) -> Self;
}

impl Argument for u64 {
    fn take(arguments: &mut Arguments) -> u64 {
        arguments.taken += 1;
        arguments.words[arguments.taken - 1]
    }
}

/// A bit field of 64 bits, which takes two words of a 32-bit call.
pub(crate) struct Bits(pub(crate) u64);

impl Argument for Bits {
    fn take(arguments: &mut Arguments) -> Bits {
        let low = u64::take(arguments);
        Bits(if arguments.narrow { u64::take(arguments) << 32 | low } else { low })
    }
}

impl Argument for u32 {
    fn take(arguments: &mut Arguments) -> u32 {
        u64::take(arguments) as u32
    }
}

impl Argument for i32 {
    fn take(arguments: &mut Arguments) -> i32 {
        u64::take(arguments) as i32
    }
}

impl Argument for bool {
    fn take(arguments: &mut Arguments) -> bool {
        u32::take(arguments) != 0
    }
}

impl<T: Argument, const N: usize> Argument for [T; N] {
    fn take(arguments: &mut Arguments) -> [T; N] {
        std::array::from_fn(|_| arguments.take())
    }
}
