//! What CUDA kernels have printed, until the runtime formats it.

/// The most bytes that may wait, formats included. CUDA too drops what overflows its buffer.
const CAPACITY: usize = 32 << 20;

/// One call of `printf`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Printed {
    /// The bytes of each argument, starting with the format's address.
    pub values: Vec<Vec<u8>>,
    pub(crate) strings: Vec<(u64, Vec<u8>)>,
}

impl Printed {
    /// The string that an argument pointed to at the time of the call.
    pub fn string(&self, address: u64) -> &[u8] {
        self.strings.iter().find(|(start, _)| *start == address).map_or(&[], |(_, text)| text)
    }
}

/// Calls of `printf`, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Printout {
    /// Those that there was room for.
    pub calls: Vec<Printed>,
    /// How many came after that.
    pub lost: u64,
    bytes: usize,
}

impl Printout {
    pub(crate) fn push(&mut self, call: Printed) {
        self.bytes += 8 * call.values.len() + call.strings.iter().map(|(_, text)| text.len()).sum::<usize>();
        if self.bytes <= CAPACITY { self.calls.push(call) } else { self.lost += 1 }
    }
}
