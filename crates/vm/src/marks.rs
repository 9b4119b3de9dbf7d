//! Which bytes of a page hold decoded code, so that stores to the data beside them leave it alone.

use std::ops::Range;

use crate::PAGE_BYTES;

const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone)]
pub(crate) struct Marks(Box<[u64; PAGE_BYTES / WORD_BITS]>);

impl Default for Marks {
    fn default() -> Self {
        Self(Box::new([0; _]))
    }
}

/// The words that cover some bytes, each with the bits that stand for them.
fn words(bytes: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (bytes.start / WORD_BITS..bytes.end.div_ceil(WORD_BITS)).map(move |word| {
        let from = |byte: usize| u64::MAX.unbounded_shl(byte.saturating_sub(word * WORD_BITS) as u32);
        (word, from(bytes.start) & !from(bytes.end))
    })
}

impl Marks {
    pub(crate) fn mark(&mut self, bytes: Range<usize>) {
        words(bytes).for_each(|(word, bits)| self.0[word] |= bits);
    }

    pub(crate) fn all_clear(&self, bytes: Range<usize>) -> bool {
        words(bytes).all(|(word, bits)| self.0[word] & bits == 0)
    }
}
