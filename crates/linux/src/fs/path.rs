//! Path resolution. The kernel follows links itself, so that none leads to the host's `/proc`, `/sys` or `/dev`.

use std::ffi::{OsStr, OsString};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{FileId, Kind};
use crate::Kernel;
use crate::errno::*;
use crate::synthetic::{Entry, is_synthetic};

/// The `AT_` constants.
pub(crate) const CWD: i32 = -100;
pub(crate) const NO_FOLLOW: u32 = 0x100;
pub(crate) const REMOVE_DIRECTORY: u32 = 0x200;
pub(crate) const EMPTY_PATH: u32 = 0x1000;

const MOST_LINKS: usize = 40;

/// How a call names a file.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// A directory's descriptor, the address of a path, and `AT_` flags.
    At(i32, u64, u32),
    Open(i32),
}

/// Whether a link at the end of a path is followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Follow {
    Yes,
    /// Only if a slash comes after it.
    No,
    /// The call works on the directory entry itself.
    Never,
}

/// Where a path leads.
#[derive(Debug)]
pub(crate) enum Node {
    /// An absolute path without links, bar perhaps the last part, which need not exist.
    Host(PathBuf),
    Synthetic(PathBuf, Entry),
    Open(FileId),
}

/// What one part of a path turned out to be.
enum Step {
    Directory,
    Link(PathBuf),
    Other(Node),
}

/// The parts of a path, last first.
fn parts(path: &[u8]) -> impl Iterator<Item = OsString> {
    path.rsplit(|&byte| byte == b'/')
        .filter(|part| !part.is_empty())
        .map(|part| OsStr::from_bytes(part).into())
}

impl Kernel {
    pub(super) fn locate(&mut self, place: Place) -> Answer<Node> {
        let (directory, address, options) = match place {
            Place::Open(fd) => return self.file_of(fd).map(Node::Open),
            Place::At(directory, address, options) => (directory, address, options),
        };
        let path =
            if address == 0 && options & EMPTY_PATH != 0 { Vec::new() } else { self.read_path(address)? };
        match path.is_empty() && options & EMPTY_PATH != 0 {
            true if directory == CWD => self.resolve(CWD, b".", Follow::Yes),
            true => self.file_of(directory).map(Node::Open),
            false => self.resolve(
                directory,
                &path,
                if options & NO_FOLLOW != 0 { Follow::No } else { Follow::Yes },
            ),
        }
    }

    pub(crate) fn resolve(&mut self, directory: i32, path: &[u8], follow: Follow) -> Answer<Node> {
        require(!path.is_empty(), ENOENT)?;
        let wants_directory = path.ends_with(b"/");
        let follows_last = follow == Follow::Yes || follow == Follow::No && wants_directory;
        let mut here = if path.starts_with(b"/") { "/".into() } else { self.directory_path(directory)? };
        let mut rest: Vec<OsString> = parts(path).collect();
        let (mut links, mut suffix) = (0, OsString::new());
        while let Some(part) = rest.pop() {
            let last = rest.is_empty();
            if part == "." || part == ".." {
                if part == ".." {
                    here.pop();
                }
                // Keeps `rmdir` and `rename` from taking the directory's own name.
                suffix = if last { ".".into() } else { suffix };
                continue;
            }
            here.push(part);
            match self.step(&here, last, follows_last)? {
                Step::Directory => {}
                Step::Link(target) => {
                    links += 1;
                    require(links <= MOST_LINKS, ELOOP)?;
                    here = if target.has_root() { "/".into() } else { here.parent().unwrap_or(&here).into() };
                    rest.extend(parts(target.as_os_str().as_bytes()));
                }
                Step::Other(Node::Host(_)) if last && wants_directory => {
                    return Ok(Node::Host(here.join("")));
                }
                Step::Other(node) => return require(last && !wants_directory, ENOTDIR).map(|()| node),
            }
        }
        Ok(match self.synthetic_entry(&here)? {
            Some(entry) => Node::Synthetic(here, entry),
            None if suffix.is_empty() => Node::Host(here),
            None => Node::Host(here.join(suffix)),
        })
    }

    fn step(&mut self, path: &Path, last: bool, follows_last: bool) -> Answer<Step> {
        let follows = !last || follows_last;
        Ok(match self.synthetic_entry(path)? {
            Some(Entry::Directory(_)) => Step::Directory,
            Some(Entry::Link(target)) if follows => Step::Link(target),
            Some(Entry::Descriptor(file)) if follows => match self.files[file].kind {
                Kind::Directory(_) => Step::Link(self.files[file].path.clone()),
                _ => Step::Other(Node::Open(file)),
            },
            Some(entry) => Step::Other(Node::Synthetic(path.into(), entry)),
            None => match follows.then(|| path.symlink_metadata()) {
                Some(Ok(metadata)) if metadata.is_symlink() => Step::Link(path.read_link()?),
                Some(Ok(metadata)) if metadata.is_dir() => Step::Directory,
                Some(Err(error)) if !last => return Err(error.into()),
                _ => Step::Other(Node::Host(path.into())),
            },
        })
    }

    /// What a path without links is, unless it is the host's.
    pub(super) fn synthetic_entry(&mut self, path: &Path) -> Answer<Option<Entry>> {
        if let Some(number) = self.pty_at(path) {
            return Ok(Some(Entry::Pty(number)));
        }
        if is_synthetic(path) { Ok(Some(self.look_up_synthetic(path).ok_or(ENOENT)?)) } else { Ok(None) }
    }

    pub(super) fn directory_path(&self, fd: i32) -> Answer<PathBuf> {
        if fd == CWD {
            return Ok(self.process().heritage.cwd.clone());
        }
        let file = &self.files[self.file_of(fd)?];
        require(matches!(file.kind, Kind::Directory(_)), ENOTDIR).map(|()| file.path.clone())
    }

    /// A node's path, as the guest would write it.
    pub(crate) fn path_of(&self, node: &Node) -> PathBuf {
        match node {
            Node::Host(path) | Node::Synthetic(path, _) => path.components().collect(),
            Node::Open(file) => self.files[*file].path.clone(),
        }
    }

    /// A path by which the host reaches a node, and whether the host must follow a link at its end.
    pub(crate) fn host_path(&self, node: &Node) -> Answer<(PathBuf, bool)> {
        match node {
            Node::Host(path) => Ok((path.clone(), false)),
            Node::Open(file) => {
                let fd = self.files[*file].host_fd().ok_or(EPERM)?;
                Ok((format!("/proc/self/fd/{}", fd.as_raw_fd()).into(), true))
            }
            Node::Synthetic(..) => fail(EACCES),
        }
    }
}
