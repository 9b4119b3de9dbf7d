//! Reads the user's text files, however an editor has saved them.

use std::fmt::Display;
use std::io::Read;
use std::path::Path;

use crate::Error;

const MAX_MIB: u64 = 512;

/// Reads a file as UTF-8, or as its byte-order mark says, and parses it. Errors name the file.
pub fn read_with<T, E: Display>(path: &Path, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<T, Error> {
    parse(&read_text(path, MAX_MIB)?).map_err(|error| Error::at(path.display(), error))
}

/// Bytes that are not UTF-8 become U+FFFD, so that a comment may be in any code page.
pub(crate) fn read_text(path: &Path, max_mib: u64) -> Result<String, Error> {
    let mut bytes = Vec::new();
    ergscope_pack::open(path)
        .and_then(|file| file.take((max_mib << 20) + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::at(path.display(), error))?;
    if bytes.len() as u64 > max_mib << 20 {
        return Err(Error::at(path.display(), format!("the file is over the limit of {max_mib} MiB")));
    }
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>())
            .into()
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    };
    if text.contains('\0') {
        return Err(Error::at(path.display(), "this is not text in UTF-8; save it as that"));
    }
    Ok(text.into_owned())
}
