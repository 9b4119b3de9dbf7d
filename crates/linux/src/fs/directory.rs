//! Listing directories, in sorted order, and the working directory.

use std::ffi::OsStr;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;

use ergscope_vm::FileId as HostId;
use rustix::fs::{Access, Dir, FileType};

use super::inodes::host_id;
use super::path::Node;
use super::{FileId, Kind, Place};
use crate::Kernel;
use crate::abi::pack;
use crate::errno::*;
use crate::synthetic::Entry;

#[derive(Debug)]
pub(crate) struct Directory {
    /// Absent for a synthetic directory.
    pub(super) fd: Option<OwnedFd>,
    /// Taken at the first read, and again after a rewind.
    pub(super) listing: Option<Vec<Listed>>,
    /// The index of the next entry.
    pub(super) position: u64,
}

#[derive(Debug)]
pub(super) struct Listed {
    pub(super) name: Vec<u8>,
    pub(super) inode: u64,
    pub(super) kind: FileType,
}

impl Directory {
    pub(super) fn new(fd: Option<OwnedFd>) -> Directory {
        Directory { fd, listing: None, position: 0 }
    }

    pub(super) fn seek(&mut self, position: u64) {
        self.position = position;
        if position == 0 {
            self.listing = None;
        }
    }
}

impl Listed {
    /// A `linux_dirent64`, or the older `linux_dirent`, whose type is its last byte. Its numbers have `width` bytes.
    fn record(&self, next: u64, modern: bool, width: usize) -> Vec<u8> {
        let kind = if self.kind == FileType::Unknown { 0 } else { (self.kind.as_raw_mode() >> 12) as u8 };
        let length = (2 * width + 4 + self.name.len()).next_multiple_of(width);
        let mut record = [pack(width, &[self.inode, next]), pack(2, &[length as u64])].concat();
        record.extend(modern.then_some(kind).iter().chain(&self.name));
        record.resize(length, 0);
        if !modern {
            record[length - 1] = kind;
        }
        record
    }
}

impl Kernel {
    pub(crate) fn sys_getdents(&mut self, fd: i32, address: u64, room: u32, modern: bool) -> Answer {
        let file = self.file_of(fd)?;
        require(self.files[file].readable(), EBADF)?;
        let listing = match self.directory_mut(file)?.listing.take() {
            Some(listing) => listing,
            None => self.list(file)?,
        };
        let width = if modern { 8 } else { self.long() };
        let directory = self.directory_mut(file)?;
        let mut bytes = Vec::new();
        for entry in directory.listing.insert(listing).iter().skip(directory.position as usize) {
            let record = entry.record(directory.position + 1, modern, width);
            if bytes.len() + record.len() > room as usize {
                require(!bytes.is_empty(), EINVAL)?;
                break;
            }
            bytes.extend(record);
            directory.position += 1;
        }
        self.write_bytes(address, &bytes).map(|()| bytes.len() as u64)
    }

    fn directory_mut(&mut self, file: FileId) -> Answer<&mut Directory> {
        if let Kind::Directory(directory) = &mut self.files[file].kind {
            Ok(directory)
        } else {
            fail(ENOTDIR)
        }
    }

    fn list(&mut self, file: FileId) -> Answer<Vec<Listed>> {
        let Some(fd) = self.files[file].host_fd() else { return self.list_synthetic(file) };
        let device = host_id(&rustix::fs::fstat(fd)?).device;
        let mut entries = Dir::read_from(fd)?.collect::<Result<Vec<_>, _>>()?;
        entries.sort_by_cached_key(|entry| {
            (!matches!(entry.file_name().to_bytes(), b"." | b".."), entry.file_name().to_owned())
        });
        for entry in entries.iter().filter(|entry| !matches!(entry.file_name().to_bytes(), b"." | b"..")) {
            let path = self.files[file].path.join(OsStr::from_bytes(entry.file_name().to_bytes()));
            self.inodes.note_path(HostId { device, inode: entry.ino() }, &path);
        }
        let listed = entries.iter().map(|entry| Listed {
            name: entry.file_name().to_bytes().to_vec(),
            inode: self.inodes.number_in_listing(HostId { device, inode: entry.ino() }),
            kind: entry.file_type(),
        });
        Ok(listed.collect())
    }

    fn list_synthetic(&mut self, file: FileId) -> Answer<Vec<Listed>> {
        let path = self.files[file].path.clone();
        let Some(Entry::Directory(names)) = self.look_up_synthetic(&path) else { return fail(ENOENT) };
        let dots = [".", ".."].map(|name| Listed {
            name: name.into(),
            inode: self.files[file].inode,
            kind: FileType::Directory,
        });
        let listed = names.into_iter().filter_map(|name| {
            let path = path.join(&name);
            let node = match self.synthetic_entry(&path).ok()? {
                Some(entry) => Node::Synthetic(path, entry),
                None => Node::Host(path),
            };
            self.status(&node).ok().map(|status| Listed {
                name: name.into(),
                inode: status.inode,
                kind: status.kind,
            })
        });
        Ok(dots.into_iter().chain(listed).collect())
    }

    pub(crate) fn sys_getcwd(&mut self, address: u64, room: u64) -> Answer {
        let bytes = [self.process().heritage.cwd.as_os_str().as_bytes(), &[0]].concat();
        require(bytes.len() as u64 <= room, ERANGE)?;
        self.write_bytes(address, &bytes).map(|()| bytes.len() as u64)
    }

    pub(crate) fn sys_chdir(&mut self, place: Place) -> Answer {
        let node = self.locate(place)?;
        require(self.status(&node)?.kind == FileType::Directory, ENOTDIR)?;
        if let Ok((path, _)) = self.host_path(&node) {
            rustix::fs::access(path, Access::EXEC_OK)?;
        }
        self.process_mut().heritage.cwd = self.path_of(&node);
        Ok(0)
    }
}
