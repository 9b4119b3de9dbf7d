//! The outside of a checkpoint: a preamble with the format, a length and a checksum, then one zstd frame.

use std::fs::Permissions;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

const MAGIC: [u8; 8] = *b"ERGSCKPT";
/// It grows only when an older reader would misread the file.
const FORMAT: u32 = 1;
const PREAMBLE_BYTES: usize = 24;
const COMPRESSION_LEVEL: i32 = 3;
const BUFFER_BYTES: usize = 128 << 10;

/// The length and the CRC-32 of what has passed through it.
struct Summed<W> {
    output: W,
    bytes: u64,
    sum: crc32fast::Hasher,
}

impl<W> Summed<W> {
    fn new(output: W) -> Summed<W> {
        Summed { output, bytes: 0, sum: crc32fast::Hasher::new() }
    }

    fn preamble(self) -> Vec<u8> {
        [&MAGIC[..], &FORMAT.to_le_bytes(), &self.sum.finalize().to_le_bytes(), &self.bytes.to_le_bytes()]
            .concat()
    }
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.output.write(bytes)?;
        self.sum.update(&bytes[..count]);
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A file beside `path` that can take its place, and `path` without links.
pub(crate) fn stage(path: &Path) -> io::Result<(NamedTempFile, PathBuf)> {
    if path.metadata().is_ok_and(|found| !found.is_file()) || path.to_string_lossy().ends_with('/') {
        return Err(io::Error::other("it is not a regular file"));
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // The user's umask then decides who may read it.
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    Ok((
        file.map_err(|error| io::Error::other(format!("cannot write in its folder: {}", error.kind())))?,
        path,
    ))
}

/// Writes the whole file or nothing.
pub(crate) fn write(path: &Path, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let (staged, path) = stage(path)?;
    let mut file = staged.as_file();
    file.write_all(&[0; PREAMBLE_BYTES])?;
    let mut encoder = zstd::Encoder::new(Summed::new(file), COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, encoder);
    content(&mut buffered)?;
    file.write_all_at(&buffered.into_inner()?.finish()?.preamble(), 0)?;
    file.sync_all()?;
    Ok(staged.persist(path).map(drop)?)
}

/// The content of a checkpoint. The file is read twice, so that nothing is done with a damaged one.
pub(crate) fn open(path: &Path) -> io::Result<impl Read + use<>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("a checkpoint must be a regular file"));
    }
    verify(ergscope_pack::open_trace(path)?)?;
    let mut input = ergscope_pack::open_trace(path)?;
    input.read_exact(&mut [0; PREAMBLE_BYTES])?;
    Ok(BufReader::with_capacity(BUFFER_BYTES, zstd::Decoder::with_buffer(input)?))
}

fn verify(mut input: impl Read) -> io::Result<()> {
    let refuse = |problem: String| Err(io::Error::other(problem));
    let mut preamble = Vec::new();
    (&mut input).take(PREAMBLE_BYTES as u64).read_to_end(&mut preamble)?;
    if preamble.is_empty() || !MAGIC.starts_with(&preamble[..preamble.len().min(MAGIC.len())]) {
        return refuse(format!(
            "this is {}not a checkpoint",
            if preamble.is_empty() { "empty, and " } else { "" }
        ));
    }
    let &[_, format_and_sum, length] = preamble.as_chunks().0 else {
        return refuse(format!("the checkpoint is cut short, after {} bytes", preamble.len()));
    };
    let (format, length) = (u64::from_le_bytes(format_and_sum) as u32, u64::from_le_bytes(length));
    if format != FORMAT {
        return refuse(format!(
            "the checkpoint has format {format}, and this release reads only format {FORMAT}"
        ));
    }
    let mut summed = Summed::new(io::sink());
    io::copy(&mut input.take(length.saturating_add(1)), &mut summed)?;
    if summed.bytes < length {
        let [found, whole] = [summed.bytes, length].map(|bytes| bytes.saturating_add(PREAMBLE_BYTES as u64));
        return refuse(format!("the checkpoint is cut short: it has {found} of {whole} bytes"));
    }
    if summed.preamble() != preamble {
        return refuse("the checkpoint is damaged: its checksum does not match".into());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cut_and_every_changed_byte_is_noticed() {
        let file = NamedTempFile::new().unwrap();
        write(file.path(), |output| output.write_all(b"some state, and some more")).unwrap();
        assert_eq!(io::read_to_string(open(file.path()).unwrap()).unwrap(), "some state, and some more");
        let whole = std::fs::read(file.path()).unwrap();
        for place in 1..whole.len() {
            assert!(verify(&whole[..place]).unwrap_err().to_string().contains("cut short"));
            let mut changed = whole.clone();
            changed[place] ^= 4;
            assert!(verify(&changed[..]).is_err());
        }
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("saved");
        std::fs::write(&path, "old").unwrap();
        assert!(write(&path, |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
