//! Reads .xz streams as `xz` writes them by default: LZMA2 blocks, each with a CRC-64.
//!
//! lzma-rust2 reads these too, but sums a byte at a time, which for a trace takes three times as long as decoding.
//! It still gets every other kind of stream.

use std::io::{self, BufRead, Chain, Cursor, ErrorKind, Read};

use lzma_rust2::{Lzma2Reader, XzReader};

/// The magic, the flags that choose CRC-64, and their CRC-32.
const STREAM_HEADER: [u8; 12] = *b"\xfd7zXZ\0\0\x04\xe6\xd6\xb4\x46";
const FOOTER_MAGIC: &[u8] = b"YZ";
const LZMA2_FILTER: u8 = 0x21;
/// A block's flags for the two sizes that its header may state. The others tell of more filters.
const STATED_SIZES: u8 = 0xc0;
const CHECK_BYTES: u64 = 8;
/// ECMA-182's, reflected.
const POLYNOMIAL: u64 = 0xc96c_5795_d787_0f42;

/// Row `n` is the sum of a byte that `n` zeros follow.
static SUMS: [[u64; 256]; 8] = {
    let mut sums = [[0; 256]; 8];
    let mut byte = 0;
    while byte < 256 {
        let (mut sum, mut bits) = (byte as u64, 0);
        while bits < 64 {
            sum = (sum >> 1) ^ ((sum & 1) * POLYNOMIAL);
            sums[bits / 8][byte] = sum;
            bits += 1;
        }
        byte += 1;
    }
    sums
};

pub(crate) struct Decoder<R: Read> {
    /// `None` at the end, and after an error.
    state: Option<State<R>>,
    window_limit_kib: u32,
    /// The stream's blocks so far, and their records as its index must have them.
    blocks: u64,
    records: Vec<u8>,
}

enum State<R: Read> {
    BeforeStream(R),
    BeforeBlock(R),
    Block(Box<Block<R>>),
    Unusual(Box<XzReader<Chain<Cursor<Vec<u8>>, R>>>),
}

struct Block<R> {
    /// The limit counts down the compressed bytes.
    decoder: Lzma2Reader<io::Take<R>>,
    header_bytes: u64,
    bytes: u64,
    sum: u64,
}

impl<R: BufRead> Decoder<R> {
    pub(crate) fn new(input: R, window_limit_kib: u32) -> Decoder<R> {
        Decoder { state: Some(State::BeforeStream(input)), window_limit_kib, blocks: 0, records: Vec::new() }
    }

    fn start_stream(&mut self, mut input: R) -> io::Result<State<R>> {
        let mut start = Vec::new();
        (&mut input).take(STREAM_HEADER.len() as u64 + 2).read_to_end(&mut start)?;
        match start.strip_prefix(&STREAM_HEADER) {
            Some(&[size @ 1..=u8::MAX, flags]) if flags & !STATED_SIZES == 0 => {
                self.start_block(input, size, flags)
            }
            _ => {
                let whole = Cursor::new(start).chain(input);
                Ok(State::Unusual(Box::new(XzReader::new_mem_limit(whole, true, self.window_limit_kib))))
            }
        }
    }

    /// `size` and `flags` are the first two bytes of the block's header.
    fn start_block(&mut self, mut input: R, size: u8, flags: u8) -> io::Result<State<R>> {
        let mut header = vec![size, flags];
        header.resize(4 * usize::from(size), 0);
        input.read_exact(&mut header[2..])?;
        expect(&mut input, &crc32(&header), "a block's header is corrupt")?;
        let mut fields = header[2..].iter().copied();
        for _ in 0..(flags & STATED_SIZES).count_ones() {
            fields.find(|byte| byte & 0x80 == 0);
        }
        let (0, Some(LZMA2_FILTER), Some(1), Some(window @ 0..40)) =
            (flags & !STATED_SIZES, fields.next(), fields.next(), fields.next())
        else {
            return Err(io::Error::new(ErrorKind::InvalidData, "a block has filters that cannot be read"));
        };
        let window = (2 | u32::from(window & 1)) << (window / 2 + 11);
        let decoder = Lzma2Reader::new_mem_limit(input.take(u64::MAX), window, self.window_limit_kib, None)?;
        Ok(State::Block(Box::new(Block { decoder, header_bytes: header.len() as u64 + 4, bytes: 0, sum: 0 })))
    }

    fn end_block(&mut self, Block { decoder, header_bytes, bytes, sum }: Block<R>) -> io::Result<R> {
        let compressed = u64::MAX - decoder.inner().limit();
        let mut input = decoder.into_inner().into_inner();
        let padding = vec![0; (compressed.next_multiple_of(4) - compressed) as usize];
        expect(
            &mut input,
            &[&padding[..], &sum.to_le_bytes()].concat(),
            "a block's checksum does not match",
        )?;
        self.blocks += 1;
        push_number(&mut self.records, header_bytes + compressed + CHECK_BYTES);
        push_number(&mut self.records, bytes);
        Ok(input)
    }

    /// The index and the footer follow from the blocks, and the index's first byte has been read.
    fn end_stream(&mut self, mut input: R) -> io::Result<Option<State<R>>> {
        let mut index = vec![0];
        push_number(&mut index, std::mem::take(&mut self.blocks));
        index.append(&mut self.records);
        index.resize(index.len().next_multiple_of(4), 0);
        let footer = [&(index.len() as u32 / 4).to_le_bytes(), &STREAM_HEADER[6..8]].concat();
        let rest = [&index[1..], &crc32(&index), &crc32(&footer), &footer, FOOTER_MAGIC].concat();
        expect(&mut input, &rest, "the index does not match the blocks")?;
        while input.fill_buf()?.first() == Some(&0) {
            expect(&mut input, &[0; 4], "the padding after a stream is corrupt")?;
        }
        Ok((!input.fill_buf()?.is_empty()).then_some(State::BeforeStream(input)))
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty()
            && let Some(state) = self.state.take()
        {
            self.state = match state {
                State::BeforeStream(input) => Some(self.start_stream(input)?),
                State::BeforeBlock(mut input) => match read_byte(&mut input)? {
                    0 => self.end_stream(input)?,
                    size => {
                        Some(read_byte(&mut input).and_then(|flags| self.start_block(input, size, flags))?)
                    }
                },
                State::Block(mut block) => match block.decoder.read(buffer)? {
                    0 => Some(State::BeforeBlock(self.end_block(*block)?)),
                    count => {
                        (block.bytes, block.sum) =
                            (block.bytes + count as u64, crc64(block.sum, &buffer[..count]));
                        self.state = Some(State::Block(block));
                        return Ok(count);
                    }
                },
                State::Unusual(mut reader) => {
                    let count = reader.read(buffer)?;
                    self.state = Some(State::Unusual(reader));
                    return Ok(count);
                }
            };
        }
        Ok(0)
    }
}

fn read_byte(input: &mut impl Read) -> io::Result<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).map(|()| byte[0])
}

fn expect(input: &mut impl Read, wanted: &[u8], problem: &str) -> io::Result<()> {
    let mut found = vec![0; wanted.len()];
    input.read_exact(&mut found)?;
    if found == wanted { Ok(()) } else { Err(io::Error::new(ErrorKind::InvalidData, problem)) }
}

/// Seven bits to a byte, lowest first.
fn push_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn crc32(bytes: &[u8]) -> [u8; 4] {
    let mut sum = flate2::Crc::new();
    sum.update(bytes);
    sum.sum().to_le_bytes()
}

/// Goes on from the `sum` of earlier bytes, a word at a time.
fn crc64(sum: u64, bytes: &[u8]) -> u64 {
    let ((words, rest), mut sum) = (bytes.as_chunks::<8>(), !sum);
    for &word in words {
        let mixed = sum ^ u64::from_le_bytes(word);
        let part = |byte: usize| SUMS[7 - byte][usize::from((mixed >> (8 * byte)) as u8)];
        sum = part(0) ^ part(1) ^ part(2) ^ part(3) ^ part(4) ^ part(5) ^ part(6) ^ part(7);
    }
    !rest.iter().fold(sum, |sum, &byte| (sum >> 8) ^ SUMS[0][usize::from(sum as u8 ^ byte)])
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::Command;

    use super::*;

    fn text() -> Vec<u8> {
        (0..150).flat_map(|line| format!("line {}\n", line * line).into_bytes()).collect()
    }

    fn xz(options: &str) -> Vec<u8> {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(&text()).unwrap();
        Command::new("xz").args(options.split(' ')).arg("-c").arg(file.path()).output().unwrap().stdout
    }

    fn decode(bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut decoded = Vec::new();
        Decoder::new(bytes, 1 << 16).read_to_end(&mut decoded).map(|_| decoded)
    }

    #[test]
    fn streams_of_every_kind_may_follow_each_other() {
        let kinds = [
            "-0",
            "-0 --block-size=500",
            "-0 -T2 --block-size=401",
            "-0 --check=sha256",
            "--x86 --lzma2=preset=0",
        ];
        let mut joined = Vec::new();
        for (count, options) in (1..).zip(kinds) {
            assert_eq!(decode(&xz(options)).unwrap(), text(), "{options}");
            joined.extend(xz(options).into_iter().chain([0; 4]));
            assert_eq!(decode(&joined).unwrap(), text().repeat(count), "{options}");
        }
    }

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let whole = xz("-0 --block-size=900");
        assert!(whole.starts_with(&STREAM_HEADER));
        for place in 1..whole.len() {
            let mut changed = whole.clone();
            changed[place] ^= 0x10;
            assert!(decode(&whole[..place]).is_err() && decode(&changed).is_err(), "{place}");
        }
    }
}
