//! The return address stack. It wraps, so deep recursion overwrites the oldest addresses.

pub(super) struct ReturnStack {
    addresses: Vec<u64>,
    top: usize,
}

impl ReturnStack {
    pub(super) fn new(entries: u32) -> ReturnStack {
        ReturnStack { addresses: vec![0; entries as usize], top: 0 }
    }

    #[inline]
    pub(super) fn push(&mut self, address: u64) {
        self.top = if self.top + 1 == self.addresses.len() { 0 } else { self.top + 1 };
        self.addresses[self.top] = address;
    }

    #[inline]
    pub(super) fn pop(&mut self) -> u64 {
        let address = self.addresses[self.top];
        self.top = self.top.checked_sub(1).unwrap_or(self.addresses.len() - 1);
        address
    }
}
