//! The compression formats.

use std::io::{self, BufRead, Read, Write};

use lzma_rust2::{CheckType, LzmaReader, XzOptions, XzWriter};

use crate::{lzo, xz};

/// FuseCompress's default levels, and zstd's own.
const GZ_LEVEL: u32 = 6;
const BZ2_LEVEL: u32 = 6;
const XZ_LEVEL: u32 = 4;
const ZSTD_LEVEL: i32 = 3;
/// A stream may ask for 2 GiB of history, which is more than `xz -9` or `zstd --long` use.
const MAX_WINDOW_LOG: u32 = 31;
const MAX_WINDOW_KIB: u32 = 1 << (MAX_WINDOW_LOG - 10);

const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
const GZ_MAGIC: &[u8] = b"\x1f\x8b\x08";
const BZ2_MAGIC: &[u8] = b"BZh";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
/// The frame that pzstd puts before each of its parts.
const ZSTD_SKIPPABLE_MAGIC: &[u8] = b"\x50\x2a\x4d\x18";
/// The old .lzma format has no magic, but every preset starts it like this.
const LZMA_PROPERTIES: &[u8] = b"\x5d\0\0";

/// How a packed file is compressed. The value is its number in the header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Codec {
    /// The bytes unchanged.
    Null = 0,
    /// bzip2.
    Bz2 = 1,
    /// gzip.
    Gz = 2,
    /// Blocks of LZO1X.
    Lzo = 3,
    /// An .xz stream.
    Lzma = 4,
    /// Zstandard, which FuseCompress lacks. Number 5 would make that tool read past its table of codecs.
    #[default]
    Zstd = 6,
}

impl Codec {
    /// Every codec, the default first.
    pub const ALL: [Codec; 6] = [Codec::Zstd, Codec::Gz, Codec::Bz2, Codec::Lzma, Codec::Lzo, Codec::Null];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Codec::Null => "null",
            Codec::Bz2 => "bz2",
            Codec::Gz => "gz",
            Codec::Lzo => "lzo",
            Codec::Lzma => "lzma",
            Codec::Zstd => "zstd",
        }
    }

    /// The codec of a stream that has no container, by its first bytes.
    pub(crate) fn of_stream(start: &[u8]) -> Option<Codec> {
        let has = |magic| start.starts_with(magic);
        match start {
            [_, _, _, flags, ..] if has(GZ_MAGIC) && *flags < 0x20 => Some(Codec::Gz),
            [_, _, _, b'1'..=b'9', 0x31, 0x41, ..] | [_, _, _, b'1'..=b'9', 0x17, 0x72, ..] => {
                has(BZ2_MAGIC).then_some(Codec::Bz2)
            }
            _ if has(XZ_MAGIC) => Some(Codec::Lzma),
            _ if has(ZSTD_MAGIC) || has(ZSTD_SKIPPABLE_MAGIC) => Some(Codec::Zstd),
            _ => None,
        }
    }

    /// Whether a stream of `size` original bytes, whole or cut, can start like this.
    pub(crate) fn can_start(self, start: &[u8], size: u64) -> bool {
        let fits = |magic: &[u8]| start.iter().zip(magic).all(|(found, wanted)| found == wanted);
        match self {
            Codec::Null => start.len() as u64 <= size,
            Codec::Bz2 => fits(BZ2_MAGIC),
            Codec::Gz => fits(GZ_MAGIC),
            Codec::Lzo => lzo::can_start(start),
            Codec::Lzma => fits(XZ_MAGIC) || fits(LZMA_PROPERTIES),
            Codec::Zstd => fits(ZSTD_MAGIC),
        }
    }

    /// Decodes all of `input`, which may be several streams, one after another.
    pub(crate) fn decoder<'a>(
        self,
        mut input: impl BufRead + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Codec::Null => Box::new(input),
            Codec::Bz2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Codec::Gz => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Codec::Lzo => Box::new(lzo::Decoder::new(input)),
            Codec::Lzma if input.fill_buf()?.first() == LZMA_PROPERTIES.first() => {
                Box::new(OldLzma(Some(LzmaReader::new_mem_limit(input, MAX_WINDOW_KIB, None)?)))
            }
            Codec::Lzma => Box::new(xz::Decoder::new(input, MAX_WINDOW_KIB)),
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }

    /// Writes all of `input` as one stream.
    pub(crate) fn encode(self, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<()> {
        match self {
            Codec::Null => io::copy(input, output).map(drop),
            Codec::Bz2 => {
                let mut encoder = bzip2::write::BzEncoder::new(output, bzip2::Compression::new(BZ2_LEVEL));
                io::copy(input, &mut encoder).and_then(|_| encoder.finish()).map(drop)
            }
            Codec::Gz => {
                let mut encoder = flate2::write::GzEncoder::new(output, flate2::Compression::new(GZ_LEVEL));
                io::copy(input, &mut encoder).and_then(|_| encoder.finish()).map(drop)
            }
            Codec::Lzo => lzo::encode(input, output),
            Codec::Lzma => {
                let mut options = XzOptions::with_preset(XZ_LEVEL);
                options.set_check_sum_type(CheckType::Crc32);
                let mut encoder = XzWriter::new(output, options)?;
                io::copy(input, &mut encoder).and_then(|_| encoder.finish()).map(drop)
            }
            Codec::Zstd => {
                let mut encoder = zstd::Encoder::new(output, ZSTD_LEVEL)?;
                encoder.include_checksum(true)?;
                io::copy(input, &mut encoder).and_then(|_| encoder.finish()).map(drop)
            }
        }
    }
}

/// Reads the .lzma format, and checks that nothing follows the stream.
struct OldLzma<R>(Option<LzmaReader<R>>);

impl<R: BufRead> Read for OldLzma<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.as_mut().map_or(Ok(0), |stream| stream.read(buffer))?;
        if let Some((mut input, unused)) = self.0.take_if(|_| count == 0).map(LzmaReader::into_parts)
            && !(unused.is_empty() && input.fill_buf()?.is_empty())
        {
            return Err(io::Error::other("other bytes follow the stream"));
        }
        Ok(count)
    }
}
