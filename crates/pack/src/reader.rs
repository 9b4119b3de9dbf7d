//! Reading a file whether it is packed or not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::path::Path;

use crate::Codec;
use crate::container::{Decoded, HEADER_BYTES, Header};

const BUFFER_BYTES: usize = 64 << 10;
/// Enough for a header and the start of any stream.
const START_BYTES: u64 = 64;
/// A null stream that is shorter than it states counts as cut only if it states less than this.
const MAX_NULL_BYTES: u64 = 1 << 40;
const MAX_READ_GIB: u64 = 1;

/// The original bytes of a file or a pipe.
///
/// Cut or corrupt compressed data gives an error of the kind `InvalidData`, never an early end. A checksum is
/// at the end of its stream, so only a caller that reads to the end has had all of it checked.
pub struct Reader {
    input: BufReader<Box<dyn Read + Send>>,
    size: Option<u64>,
}

/// Opens a file or a pipe. A packed one is unpacked as it is read, and any other is passed on.
pub fn open(path: &Path) -> io::Result<Reader> {
    let file = File::open(path)?;
    let length = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
    Reader::of_length(Box::new(file), length)
}

/// Like [`open`], and also decodes an .xz, .gz, .bz2 or .zst stream, which it knows by its first bytes.
pub fn open_trace(path: &Path) -> io::Result<Reader> {
    open(path)?.decompressed()
}

/// All that [`open`] gives, up to a limit of 1 GiB.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_READ_GIB << 30);
    let reader = open(path)?;
    if reader.size > Some(limit) || reader.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let cause = format!("the file is over the limit of {MAX_READ_GIB} GiB");
        return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
    }
    Ok(bytes)
}

/// Like [`read`], for text in UTF-8.
pub fn read_to_string(path: &Path) -> io::Result<String> {
    String::from_utf8(read(path)?).map_err(|_| io::Error::new(ErrorKind::InvalidData, "this is not UTF-8"))
}

impl Reader {
    /// Like [`open`], for a stream such as standard input.
    pub fn new(input: impl Read + Send + 'static) -> io::Result<Reader> {
        Reader::of_length(Box::new(input), None)
    }

    /// Decodes the content further, if it is an .xz, .gz, .bz2 or .zst stream.
    pub fn decompressed(mut self) -> io::Result<Reader> {
        let (start, size) = (start_of(&mut self)?, self.size);
        let codec = Codec::of_stream(&start);
        let whole = Cursor::new(start).chain(self);
        Ok(match codec {
            Some(codec) => Reader::buffered(Decoded::new(codec, None, whole)?, None),
            None => Reader::buffered(whole, size),
        })
    }

    /// How many bytes it gives in all, where the file or its header tells.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    fn of_length(mut input: Box<dyn Read + Send>, length: Option<u64>) -> io::Result<Reader> {
        let start = start_of(&mut input)?;
        let header = Header::parse(&start).filter(|&header| is_container(header, &start, length));
        let mut start = Cursor::new(start);
        let Some(Header { codec, size }) = header else {
            return Ok(Reader::buffered(start.chain(input), length));
        };
        start.set_position(HEADER_BYTES as u64);
        let stream = BufReader::with_capacity(BUFFER_BYTES, start.chain(input));
        Ok(Reader::buffered(Decoded::new(codec, Some(size), stream)?, Some(size)))
    }

    fn buffered(input: impl Read + Send + 'static, size: Option<u64>) -> Reader {
        Reader { input: BufReader::with_capacity(BUFFER_BYTES, Box::new(input)), size }
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer)
    }

    fn read_exact(&mut self, buffer: &mut [u8]) -> io::Result<()> {
        self.input.read_exact(buffer)
    }
}

impl BufRead for Reader {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.input.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.input.consume(amount);
    }
}

fn start_of(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    input.take(START_BYTES).read_to_end(&mut start)?;
    Ok(start)
}

/// Tells a packed file, whole or cut, from plain data that happens to start like one.
fn is_container(header: Header, start: &[u8], length: Option<u64>) -> bool {
    let stored = length.map(|length| length.saturating_sub(HEADER_BYTES as u64));
    // A null stream has no magic of its own, so only its length speaks for it.
    let has_its_length =
        stored == Some(header.size) || (stored < Some(header.size) && header.size < MAX_NULL_BYTES);
    header.codec.can_start(&start[HEADER_BYTES..], header.size)
        && (header.codec != Codec::Null || has_its_length)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::container::MAGIC;

    fn text() -> Vec<u8> {
        (0..300).flat_map(|line| format!("line {}\n", line * line).into_bytes()).collect()
    }

    fn stream(codec: Codec, content: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        codec.encode(&mut &content[..], &mut bytes).unwrap();
        bytes
    }

    fn packed(codec: Codec, content: &[u8]) -> Vec<u8> {
        [Header { codec, size: content.len() as u64 }.to_bytes(), stream(codec, content)].concat()
    }

    /// Gives one byte at a time, as a slow pipe does.
    struct Trickle(Cursor<Vec<u8>>);

    impl Read for Trickle {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(1).read(buffer)
        }
    }

    fn trace(bytes: &[u8]) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        Reader::new(Trickle(Cursor::new(bytes.into())))?.decompressed()?.read_to_end(&mut content)?;
        Ok(content)
    }

    const BARE: [Codec; 4] = [Codec::Gz, Codec::Bz2, Codec::Lzma, Codec::Zstd];

    #[test]
    fn each_codec_reads_back_from_a_pipe() {
        for codec in Codec::ALL {
            for content in [vec![], vec![7], text()] {
                assert_eq!(trace(&packed(codec, &content)).unwrap(), content, "{codec:?}");
            }
        }
    }

    #[test]
    fn a_cut_anywhere_is_an_error() {
        let text = &text()[..400];
        let containers = Codec::ALL.map(|codec| (packed(codec, text), HEADER_BYTES));
        for (whole, shortest) in containers.into_iter().chain(BARE.map(|codec| (stream(codec, text), 6))) {
            for length in shortest..whole.len() {
                let error = trace(&whole[..length]).expect_err(&format!("{length} of {:x?}", &whole[..4]));
                assert_eq!(error.kind(), ErrorKind::InvalidData);
            }
        }
    }

    #[test]
    fn members_are_read_one_after_another_and_the_last_may_not_be_cut() {
        for codec in BARE {
            let (first, second) = (stream(codec, b"one "), stream(codec, b"two"));
            assert_eq!(trace(&[&first[..], &second].concat()).unwrap(), b"one two");
            assert_eq!(trace(&packed(Codec::Lzo, &first)).unwrap(), b"one ");
            for length in 1..second.len() {
                assert!(trace(&[&first, &second[..length]].concat()).is_err(), "{codec:?} {length}");
            }
        }
    }

    #[test]
    fn a_stream_stops_at_its_stated_size() {
        let bytes =
            [Header { codec: Codec::Zstd, size: 10 }.to_bytes(), stream(Codec::Zstd, &text())].concat();
        assert!(trace(&bytes).unwrap_err().to_string().contains("past its stated 10 bytes"));
    }

    #[test]
    fn plain_data_that_starts_with_the_magic_is_passed_on() {
        for number in 0..=9 {
            for rest in [text(), [vec![0; 8], text()].concat()] {
                let plain = [&MAGIC[..], &[number], &rest].concat();
                assert_eq!(trace(&plain).unwrap(), plain, "{number}");
            }
        }
    }

    #[test]
    fn the_old_lzma_format_is_read_whole_or_not_at_all() {
        let options = lzma_rust2::LzmaOptions::with_preset(0);
        let mut writer = lzma_rust2::LzmaWriter::new_use_header(Vec::new(), &options, None).unwrap();
        io::copy(&mut &text()[..], &mut writer).unwrap();
        let header = Header { codec: Codec::Lzma, size: text().len() as u64 };
        let whole = [header.to_bytes(), writer.finish().unwrap()].concat();
        assert_eq!(trace(&whole).unwrap(), text());
        assert!(trace(&whole[..whole.len() - 9]).is_err() && trace(&[&whole[..], b"x"].concat()).is_err());
    }
}
