//! Which of the host's files a checkpoint depends on, and which it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};

use ergscope_engine::Bytes;
use ergscope_vm::FileId as HostId;
use rustix::fs::{FileType, SealFlags, Stat};

use super::host_file::{Content, Fingerprint, SavedHostFile, about, path_through};
use crate::Kernel;
use crate::checkpoint::Text;
use crate::fs::inodes::{FifoOwner, History, Inode, Times, host_id};
use crate::fs::open::{file_type, name_on_host};
use crate::fs::{Class, Kind, flags};

/// The most bytes of one file that a checkpoint holds.
pub(super) const LARGEST_FILE: u64 = 64 << 30;

#[derive(Default)]
pub(crate) struct Census {
    numbers: BTreeMap<HostId, usize>,
    /// Where to read each file whose bytes are saved, and how many those are.
    contents: Vec<(PathBuf, u64)>,
}

/// A file that is open or mapped.
#[derive(Clone, Copy)]
struct Use<'a> {
    fd: BorrowedFd<'a>,
    /// Whether its content matters, which it does not to `O_PATH`.
    reads: bool,
    /// Whether stores to memory reach it.
    stores: bool,
}

struct Found<'a> {
    stat: Stat,
    path: Option<PathBuf>,
    used: Option<Use<'a>>,
}

impl Census {
    pub(super) fn take(kernel: &Kernel) -> io::Result<(Census, Vec<SavedHostFile>)> {
        let (uses, inodes) = (uses(kernel)?, &kernel.inodes);
        let mut ids: BTreeSet<HostId> = inodes.of_host.keys().chain(inodes.listed.keys()).copied().collect();
        for fd in
            kernel.files.iter().filter(|(_, file)| file.is_replaced()).filter_map(|(_, file)| file.host_fd())
        {
            ids.remove(&host_id(&rustix::fs::fstat(fd)?));
        }
        ids.extend(uses.keys());
        let mut found: Vec<Found> =
            ids.into_iter().filter_map(|id| Found::new(kernel, id, uses.get(&id).copied())).collect();
        found.sort_by_cached_key(|found| {
            (found.path.clone(), inodes.of_host.get(&host_id(&found.stat)).map(|inode| inode.number))
        });
        let (mut census, mut saved) = (Census::default(), Vec::new());
        for found in found {
            census.numbers.insert(host_id(&found.stat), saved.len());
            let name = found.path.clone().or_else(|| name_on_host(&found.used?.fd)).unwrap_or_default();
            saved.push(census.describe(kernel, &found).map_err(|error| about(&name, error))?);
        }
        Ok((census, saved))
    }

    pub(crate) fn number_of(&self, id: HostId) -> Option<usize> {
        self.numbers.get(&id).copied()
    }

    pub(crate) fn write_contents(&self, output: &mut dyn Write) -> io::Result<()> {
        for (path, bytes) in &self.contents {
            let file = File::open(path).map_err(|error| about(path, error))?;
            if io::copy(&mut file.take(*bytes), output)? != *bytes {
                return Err(about(path, io::Error::other("it shrank while it was being saved")));
            }
        }
        Ok(())
    }

    fn describe(&mut self, kernel: &Kernel, found: &Found) -> io::Result<SavedHostFile> {
        let (id, inodes) = (host_id(&found.stat), &kernel.inodes);
        let mut saved = SavedHostFile {
            path: Text::of_path(found.path.as_deref().unwrap_or(Path::new(""))),
            inode: inodes.listed.get(&id).copied(),
            device: inodes.devices.iter().position(|&device| device == id.device),
            times: None,
            host_fifo: false,
            content: Content::Unchecked,
        };
        let mut done = History::Found;
        if let Some(&Inode { number, times, channel: _, fifo_owner, history }) = inodes.of_host.get(&id) {
            let Times { accessed, modified, changed } = times;
            (saved.inode, saved.times) = (Some(number), Some([accessed, modified, changed]));
            (saved.host_fifo, done) = (fifo_owner == FifoOwner::Host, history);
        }
        let (made, mode) = (done == History::Made, found.stat.st_mode & 0o7777);
        saved.content = match (file_type(&found.stat), &found.path) {
            (FileType::RegularFile, _) => self.describe_regular(kernel, found, done)?,
            (FileType::Directory, _) if made => Content::Folder { mode },
            (FileType::Fifo, _) if made => Content::Fifo { mode },
            (FileType::Socket, Some(_)) if made => Content::Socket { mode },
            (FileType::Symlink, Some(path)) if made => {
                Content::Link { target: Text::of_path(&path.read_link()?) }
            }
            (FileType::BlockDevice, _) if found.used.is_some_and(|used| used.reads) => {
                return Err(io::Error::other("the guest has this block device open"));
            }
            _ => Content::Unchecked,
        };
        Ok(saved)
    }

    fn describe_regular(&mut self, kernel: &Kernel, found: &Found, history: History) -> io::Result<Content> {
        let source = found.used.map(|used| path_through(&used.fd)).or(found.path.clone()).unwrap_or_default();
        let fingerprint = || Fingerprint::of(File::open(&source)?);
        let (bytes, mode) = (found.stat.st_size as u64, found.stat.st_mode & 0o7777);
        let is_written = history != History::Found || found.used.is_some_and(|used| used.stores);
        if let Some(stem) = kernel.library_stem(host_id(&found.stat)) {
            return Ok(Content::Library { stem: stem.into(), fingerprint: fingerprint()? });
        }
        if found.path.is_some() && !is_written {
            let is_input = found.used.is_some_and(|used| used.reads);
            return Ok(if is_input { Content::Input(fingerprint()?) } else { Content::Unchecked });
        }
        if bytes > LARGEST_FILE {
            let most = Bytes(LARGEST_FILE);
            return Err(io::Error::other(format!(
                "a checkpoint holds at most {most} of a file that the guest wrote"
            )));
        }
        self.contents.push((source.clone(), bytes));
        if found.path.is_none() {
            let seals = found.used.and_then(|used| rustix::fs::fcntl_get_seals(used.fd).ok());
            return Ok(Content::Unnamed { bytes, mode, seals: seals.unwrap_or(SealFlags::SEAL).bits() });
        }
        let fingerprint = Fingerprint::of(File::open(&source)?.take(bytes))?;
        Ok(Content::Written { fingerprint, mode, made: history == History::Made, open: found.used.is_some() })
    }
}

impl<'a> Found<'a> {
    /// `None` if nothing leads to the file any more.
    fn new(kernel: &Kernel, id: HostId, used: Option<Use<'a>>) -> Option<Found<'a>> {
        let names = used
            .and_then(|used| name_on_host(&used.fd))
            .into_iter()
            .chain(kernel.inodes.paths.get(&id).cloned());
        let mut stats = names.filter_map(|path| Some((rustix::fs::lstat(&path).ok()?, path)));
        if let Some((stat, path)) = stats.find(|(stat, _)| host_id(stat) == id) {
            return Some(Found { stat, path: Some(path), used });
        }
        let stat = rustix::fs::fstat(used?.fd).ok()?;
        (file_type(&stat) == FileType::RegularFile).then_some(Found { stat, path: None, used })
    }
}

fn uses(kernel: &Kernel) -> io::Result<BTreeMap<HostId, Use<'_>>> {
    let mut uses = BTreeMap::new();
    for (_, file) in kernel.files.iter().filter(|(_, file)| !file.is_replaced()) {
        let is_kept = file.host(Class::Regular).is_some() || matches!(file.kind, Kind::Directory(_));
        if let Some(fd) = file.host_fd().filter(|_| is_kept) {
            let used = uses.entry(host_id(&rustix::fs::fstat(fd)?)).or_insert(Use {
                fd,
                reads: false,
                stores: false,
            });
            used.reads |= file.flags & flags::PATH == 0;
        }
    }
    for mapped in kernel.memory.mapped_files() {
        uses.insert(mapped.id, Use { fd: mapped.file.as_fd(), reads: true, stores: mapped.writable });
    }
    Ok(uses)
}
