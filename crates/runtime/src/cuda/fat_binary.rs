//! The container in which a program carries its device code, as nvcc 12 and 13 write it.
//!
//! A header is followed by entries, each with a header of its own. An entry is PTX or machine code, for one architecture.

use std::io::Read;

use thiserror::Error;

const MAGIC: u64 = 0xba55_ed50;
pub(super) const HEADER_BYTES: usize = 16;
const ENTRY_HEADER_BYTES: usize = 64;
/// The limits on a container, and on its PTX when unpacked.
const MAX_BYTES: u64 = 1 << 30;
const MAX_PTX_BYTES: u64 = 64 << 20;

/// A field's offset and size.
type Field = (usize, usize);
const SIGNATURE: Field = (0, 4);
const VERSION: Field = (4, 2);
const HEADER_SIZE: Field = (6, 2);
const BODY_SIZE: Field = (8, 8);
const KIND: Field = (0, 2);
const ENTRY_HEADER_SIZE: Field = (4, 4);
const PACKED_SIZE: Field = (16, 4);
const ARCHITECTURE: Field = (28, 4);
const FLAGS: Field = (40, 8);
const UNPACKED_SIZE: Field = (56, 8);

const PTX: u64 = 1;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
pub(super) enum FatBinaryError {
    #[error("is damaged, or in a form that is not known")]
    Malformed,
    #[error("is over the limit of 1 GiB, or of 64 MiB of PTX")]
    TooLarge,
    #[error(
        "holds no PTX, and NVIDIA's machine code is not simulated: rebuild it with `nvcc --cudart shared \
         -gencode arch=compute_75,code=compute_75` and without -rdc, or with `ergscope cc`"
    )]
    NoPtx,
}

use FatBinaryError::{Malformed, NoPtx, TooLarge};

fn get(bytes: &[u8], (offset, size): Field) -> Result<u64, FatBinaryError> {
    let field = bytes.get(offset..offset + size).ok_or(Malformed)?;
    Ok(field.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn header(length: usize, fields: &[(Field, u64)]) -> Vec<u8> {
    let mut bytes = vec![0; length];
    for &((offset, size), value) in fields {
        bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    bytes
}

/// A container that holds only `ptx`.
pub(crate) fn pack(ptx: &[u8], architecture: u32) -> Vec<u8> {
    let size = (ptx.len() as u64 + 1).next_multiple_of(8);
    let (outer, inner) = (HEADER_BYTES as u64, ENTRY_HEADER_BYTES as u64);
    let fields = [(SIGNATURE, MAGIC), (VERSION, 1), (HEADER_SIZE, outer), (BODY_SIZE, inner + size)];
    let mut bytes = header(HEADER_BYTES, &fields);
    let fields =
        [(KIND, PTX), (ENTRY_HEADER_SIZE, inner), (BODY_SIZE, size), (ARCHITECTURE, architecture.into())];
    bytes.extend(header(ENTRY_HEADER_BYTES, &fields));
    bytes.extend(ptx);
    bytes.resize((outer + inner + size) as usize, 0);
    bytes
}

/// The size of the container that starts with `header`.
pub(super) fn size(header: &[u8]) -> Result<u64, FatBinaryError> {
    if get(header, SIGNATURE)? != MAGIC {
        return Err(Malformed);
    }
    Some(get(header, BODY_SIZE)?.saturating_add(get(header, HEADER_SIZE)?))
        .filter(|&size| size <= MAX_BYTES)
        .ok_or(TooLarge)
}

/// The PTX for the newest architecture up to `architecture`, or else for the oldest.
pub(super) fn ptx(container: &[u8], architecture: u32) -> Result<Vec<u8>, FatBinaryError> {
    let mut rest =
        container.get(get(container, HEADER_SIZE)? as usize..size(container)? as usize).ok_or(Malformed)?;
    let mut candidates = Vec::new();
    while !rest.is_empty() {
        let (header, body);
        (header, rest) = rest.split_at_checked(get(rest, ENTRY_HEADER_SIZE)? as usize).ok_or(Malformed)?;
        (body, rest) = rest.split_at_checked(get(header, BODY_SIZE)? as usize).ok_or(Malformed)?;
        if get(header, KIND)? == PTX {
            candidates.push((get(header, ARCHITECTURE)? as u32, header, body));
        }
    }
    let best =
        candidates.into_iter().min_by_key(|&(own, ..)| (own > architecture, own.abs_diff(architecture)));
    let (_, header, body) = best.ok_or(NoPtx)?;
    let mut text = unpack(header, body)?;
    text.truncate(text.iter().position(|&byte| byte == 0).unwrap_or(text.len()));
    Ok(text)
}

fn unpack(header: &[u8], body: &[u8]) -> Result<Vec<u8>, FatBinaryError> {
    let flags = get(header, FLAGS)?;
    if flags & (LZ4 | ZSTD) == 0 {
        return Ok(body.into());
    }
    let packed = body.get(..get(header, PACKED_SIZE)? as usize).ok_or(Malformed)?;
    let size = Some(get(header, UNPACKED_SIZE)?).filter(|&size| size <= MAX_PTX_BYTES).ok_or(TooLarge)?;
    if flags & LZ4 != 0 {
        return lz4_flex::decompress(packed, size as usize).map_err(|_| Malformed);
    }
    let decoder = zstd::Decoder::with_buffer(packed).map_err(|_| Malformed)?.single_frame();
    let mut text = Vec::new();
    decoder.take(size).read_to_end(&mut text).map_err(|_| Malformed)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &[u8] = b".version 8.0 .target sm_70 .address_size 64 .address_size 64";

    /// Each entry is a kind, an architecture, flags and its body.
    fn container(entries: &[(u64, u64, u64, &[u8])]) -> Vec<u8> {
        let mut body = Vec::new();
        for &(kind, architecture, flags, bytes) in entries {
            let size = bytes.len() as u64;
            let sizes = [
                (ENTRY_HEADER_SIZE, 80),
                (BODY_SIZE, size),
                (PACKED_SIZE, size),
                (UNPACKED_SIZE, TEXT.len() as u64),
            ];
            body.extend(header(
                80,
                &[&sizes[..], &[(KIND, kind), (ARCHITECTURE, architecture), (FLAGS, flags)]].concat(),
            ));
            body.extend(bytes);
        }
        [header(16, &[(SIGNATURE, MAGIC), (HEADER_SIZE, 16), (BODY_SIZE, body.len() as u64)]), body].concat()
    }

    fn of_each_packing() -> [Vec<u8>; 3] {
        let (lz4, zstd) = (lz4_flex::compress(TEXT), zstd::encode_all(TEXT, 1).unwrap());
        [pack(TEXT, 70), container(&[(PTX, 70, LZ4, &lz4)]), container(&[(PTX, 70, ZSTD, &zstd)])]
    }

    #[test]
    fn ptx_is_read_plain_or_compressed() {
        for bytes in of_each_packing() {
            assert_eq!(ptx(&bytes, 70).as_deref(), Ok(TEXT));
        }
    }

    #[test]
    fn the_newest_ptx_that_the_gpu_knows_is_chosen() {
        let bytes =
            container(&[(2, 70, 0, b"code"), (PTX, 52, 0, b"52"), (PTX, 60, 0, b"60"), (PTX, 75, 0, b"75")]);
        assert_eq!([20, 70, 90].map(|gpu| ptx(&bytes, gpu).unwrap()), [b"52", b"60", b"75"]);
        assert_eq!(ptx(&container(&[(2, 70, 0, b"code")]), 70), Err(NoPtx));
    }

    #[test]
    fn no_damage_to_one_byte_panics_and_a_cut_is_refused() {
        for bytes in of_each_packing() {
            for index in 0..bytes.len() {
                assert!(ptx(&bytes[..index], 70).is_err());
                for value in [0, 1, 0x80, 0xff] {
                    let mut damaged = bytes.clone();
                    damaged[index] = value;
                    let _ = ptx(&damaged, 70);
                }
            }
        }
    }
}
