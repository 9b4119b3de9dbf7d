//! FuseCompress's LZO stream. Each block is its original length, its stored length and its data.

use std::io::{self, BufRead, Cursor, Read, Write};

const BLOCK_BYTES: u64 = 512 << 10;
/// Far above what FuseCompress writes. It keeps a damaged length from taking all memory.
const MAX_BLOCK_BYTES: u64 = 64 << 20;

/// Whether a stream, whole or cut, can start like this.
pub(crate) fn can_start(start: &[u8]) -> bool {
    start.as_chunks().0.iter().take(2).all(|&length| u64::from_le_bytes(length) <= MAX_BLOCK_BYTES)
}

pub(crate) fn encode(input: &mut dyn Read, output: &mut dyn Write) -> io::Result<()> {
    let mut dictionary = lzokay::compress::Dict::new();
    let mut next_block = || {
        let mut block = Vec::new();
        input.take(BLOCK_BYTES).read_to_end(&mut block).map(|_| block)
    };
    // An empty file has one empty block.
    let mut block = next_block()?;
    loop {
        let length = block.len() as u64;
        // Equal lengths mark a block that is stored as it is.
        let compressed = lzokay::compress::compress_with_dict(&block, &mut dictionary).ok();
        let stored = compressed.filter(|data| data.len() < block.len()).unwrap_or(block);
        output.write_all(&length.to_le_bytes())?;
        output.write_all(&(stored.len() as u64).to_le_bytes())?;
        output.write_all(&stored)?;
        block = next_block()?;
        if block.is_empty() {
            return Ok(());
        }
    }
}

pub(crate) struct Decoder<R> {
    input: R,
    block: Cursor<Vec<u8>>,
}

impl<R: BufRead> Decoder<R> {
    pub(crate) fn new(input: R) -> Decoder<R> {
        Decoder { input, block: Cursor::default() }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 8];
        self.input.read_exact(&mut bytes)?;
        match u64::from_le_bytes(bytes) {
            length @ ..=MAX_BLOCK_BYTES => Ok(length as usize),
            length => Err(io::Error::other(format!("a block claims {length} bytes"))),
        }
    }

    fn next_block(&mut self) -> io::Result<Vec<u8>> {
        let length = self.length()?;
        let mut stored = vec![0; self.length()?];
        self.input.read_exact(&mut stored)?;
        if stored.len() == length {
            return Ok(stored);
        }
        let mut block = vec![0; length];
        match lzokay::decompress::decompress(&stored, &mut block) {
            Ok(found) if found == length => Ok(block),
            Ok(_) => Err(io::Error::other("a block is shorter than it claims")),
            Err(error) => Err(io::Error::other(error)),
        }
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() && !self.input.fill_buf()?.is_empty() {
            self.block = Cursor::new(self.next_block()?);
        }
        self.block.read(buffer)
    }
}
