//! Reads parts of an ELF file, or of the file that holds its debugging information.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ergscope_vm::FileId;
use object::{CompressionFormat, Object, ObjectSection, ReadCache};

const DEBUG_FOLDER: &str = "/usr/lib/debug";
const LARGEST_SECTION: usize = 1 << 30;

pub(super) type Elf<'data> = object::File<'data, &'data ReadCache<File>>;

/// A path to a file that a guest mapped as `path`. One that has been deleted or replaced since, or that the
/// simulator provides, is found among the simulator's own descriptors for as long as it is mapped.
pub(super) fn find(file: FileId, path: &str) -> Option<PathBuf> {
    let is_it = |path: &PathBuf| {
        path.metadata().is_ok_and(|found| (found.dev(), found.ino()) == (file.device, file.inode))
    };
    let descriptors =
        || std::fs::read_dir("/proc/self/fd").ok()?.flatten().map(|entry| entry.path()).find(is_it);
    Some(path.into()).filter(is_it).or_else(descriptors)
}

/// Has `read` look at a file, of which only the parts that it asks for are loaded.
pub(super) fn with_file<T>(path: &Path, read: impl FnOnce(&Elf) -> T) -> Option<T> {
    // Opening anything but a plain file might block.
    let cache = ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
    Some(read(&object::File::parse(&cache).ok()?))
}

/// The separate file that has a file's symbols and lines, found by its build id or its debug link.
pub(super) fn debug_file(elf: &Elf, path: &Path) -> Option<PathBuf> {
    let id = elf.build_id().ok().flatten();
    let by_id = id.filter(|id| id.len() > 1).map(|id| {
        let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
        Path::new(DEBUG_FOLDER).join(format!(".build-id/{}/{}.debug", &digits[..2], &digits[2..]))
    });
    let link = elf.gnu_debuglink().ok().flatten().and_then(|(name, _)| str::from_utf8(name).ok());
    let by_link = link.map(|name| path.with_file_name(name));
    let matches =
        |other: &PathBuf| with_file(other, |other| other.build_id().ok().flatten() == id) == Some(true);
    by_id.into_iter().chain(by_link).find(matches)
}

/// A section's bytes, unpacked if zlib packed them.
pub(super) fn section<'data>(elf: &Elf<'data>, name: &str) -> Option<Cow<'data, [u8]>> {
    let packed = elf.section_by_name(name)?.compressed_data().ok()?;
    match packed.format {
        CompressionFormat::None => Some(packed.data.into()),
        CompressionFormat::Zlib => {
            miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(packed.data, LARGEST_SECTION)
                .ok()
                .map(Cow::from)
        }
        _ => None,
    }
}
