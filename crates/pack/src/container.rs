//! The header of a packed file, and the checks on what follows it.

use std::io::{self, BufRead, ErrorKind, Read};

use crate::Codec;

pub(crate) const MAGIC: [u8; 3] = [0x1f, 0x5d, 0x89];
pub(crate) const HEADER_BYTES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Header {
    pub(crate) codec: Codec,
    /// The length of the original.
    pub(crate) size: u64,
}

impl Header {
    /// The header that a file starts with, if it has the magic and a codec that exists.
    pub(crate) fn parse(start: &[u8]) -> Option<Header> {
        let (&number, rest) = start.strip_prefix(&MAGIC)?.split_first()?;
        let codec = Codec::ALL.into_iter().find(|&codec| codec as u8 == number)?;
        Some(Header { codec, size: u64::from_le_bytes(*rest.first_chunk()?) })
    }

    pub(crate) fn to_bytes(self) -> Vec<u8> {
        [&MAGIC[..], &[self.codec as u8], &self.size.to_le_bytes()].concat()
    }
}

/// The original bytes of a stream. Damage is `InvalidData`, which no caller takes for the end.
pub(crate) struct Decoded<'a> {
    decoder: Box<dyn Read + Send + 'a>,
    codec: Codec,
    size: Option<u64>,
    count: u64,
    /// A decoder that has failed is not asked again.
    failure: Option<(ErrorKind, String)>,
}

impl<'a> Decoded<'a> {
    /// With a `size`, the stream must hold exactly so many bytes.
    pub(crate) fn new(codec: Codec, size: Option<u64>, input: impl BufRead + Send + 'a) -> io::Result<Self> {
        let decoder = codec.decoder(input).map_err(|error| damage(codec, error))?;
        Ok(Decoded { decoder, codec, size, count: 0, failure: None })
    }

    fn checked(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.count += count as u64;
        match self.size {
            Some(size) if self.count > size => {
                Err(io::Error::other(format!("it expands past its stated {size} bytes")))
            }
            Some(size) if count == 0 && self.count < size => {
                Err(io::Error::other(format!("it holds {} of its stated {size} bytes", self.count)))
            }
            _ => Ok(count),
        }
    }
}

impl Read for Decoded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.failure {
            Some((kind, message)) => Err(io::Error::new(*kind, message.as_str())),
            None if buffer.is_empty() => Ok(0),
            None => self.checked(buffer).map_err(|error| damage(self.codec, error)).inspect_err(|error| {
                if error.kind() != ErrorKind::Interrupted {
                    self.failure = Some((error.kind(), error.to_string()));
                }
            }),
        }
    }
}

/// Words a decoder's complaint. An error of the host says nothing about the data, and stays as it is.
fn damage(codec: Codec, error: io::Error) -> io::Error {
    if error.raw_os_error().is_some() {
        return error;
    }
    let cause =
        if error.kind() == ErrorKind::UnexpectedEof { "it ends too early".into() } else { error.to_string() };
    io::Error::new(
        ErrorKind::InvalidData,
        format!("the compressed data ({}) is cut or corrupt: {cause}", codec.name()),
    )
}
