//! Making, removing and renaming directory entries.

use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self as host, AtFlags, FileType, Mode, RenameFlags};

use super::path::Node;
use super::{CWD, EMPTY_PATH, Follow, NO_FOLLOW, Place, REMOVE_DIRECTORY, inotify};
use crate::Kernel;
use crate::errno::*;
use crate::synthetic::Entry;

const USUAL_UMASK: u32 = 0o022;

impl Kernel {
    /// The host's path for an entry; `refusal` if it is one of the kernel's own.
    fn entry_path(&mut self, directory: i32, path: u64, refusal: Errno) -> Answer<PathBuf> {
        let path = self.read_path(path)?;
        match self.resolve(directory, &path, Follow::Never)? {
            Node::Host(path) => Ok(path),
            _ => fail(refusal),
        }
    }

    pub(super) fn creation_mode(&self, mode: u32) -> Mode {
        Mode::from(mode & 0o7777 & !self.process().heritage.umask)
    }

    /// The user's own umask applies too, unless the guest has set one.
    pub(super) fn finish_creating(&mut self, path: &Path, mode: u32) {
        if self.process().heritage.umask != USUAL_UMASK {
            let _ = host::chmod(path, self.creation_mode(mode));
        }
        self.note_new_entry(path);
    }

    fn note_new_entry(&mut self, path: &Path) {
        if let Ok(stat) = host::lstat(path) {
            self.note_created(&stat);
        }
        self.note_entry_changed(path);
        self.notify(path, inotify::CREATED);
    }

    pub(crate) fn sys_mkdirat(&mut self, directory: i32, path: u64, mode: u32) -> Answer {
        let path = self.entry_path(directory, path, EEXIST)?;
        host::mkdir(&path, self.creation_mode(mode))?;
        self.finish_creating(&path, mode & 0o1777);
        Ok(0)
    }

    pub(crate) fn sys_mknodat(&mut self, directory: i32, path: u64, mode: u32) -> Answer {
        let path = self.entry_path(directory, path, EEXIST)?;
        let kind = if mode <= 0o7777 { FileType::RegularFile } else { FileType::from_raw_mode(mode) };
        require(matches!(kind, FileType::RegularFile | FileType::Fifo | FileType::Socket), EPERM)?;
        host::mknodat(host::CWD, &path, kind, self.creation_mode(mode), 0)?;
        self.finish_creating(&path, mode);
        Ok(0)
    }

    /// Makes the entry that names a guest's socket. No socket of the host is behind it.
    pub(crate) fn make_socket_file(&mut self, path: &[u8]) -> Answer<()> {
        const MODE: u32 = 0o777;
        let Node::Host(path) = self.resolve(CWD, path, Follow::Never)? else { return fail(EADDRINUSE) };
        match host::mknodat(host::CWD, &path, FileType::Socket, self.creation_mode(MODE), 0) {
            Err(rustix::io::Errno::EXIST) => return fail(EADDRINUSE),
            made => made?,
        }
        self.finish_creating(&path, MODE);
        Ok(())
    }

    /// The inode number that the guest sees at a path.
    pub(crate) fn inode_at(&mut self, path: &[u8]) -> Answer {
        let node = self.resolve(CWD, path, Follow::Yes)?;
        Ok(self.status(&node)?.inode)
    }

    pub(crate) fn sys_symlinkat(&mut self, target: u64, directory: i32, path: u64) -> Answer {
        let (target, path) = (self.read_path(target)?, self.entry_path(directory, path, EEXIST)?);
        host::symlink(target, &path)?;
        self.note_new_entry(&path);
        Ok(0)
    }

    pub(crate) fn sys_linkat(
        &mut self,
        from_directory: i32,
        from: u64,
        directory: i32,
        path: u64,
        options: u32,
    ) -> Answer {
        const FOLLOW: u32 = 0x400;
        let options = options & EMPTY_PATH | if options & FOLLOW == 0 { NO_FOLLOW } else { 0 };
        let node = self.locate(Place::At(from_directory, from, options))?;
        let (from, follow) = self.host_path(&node).or(fail(EXDEV))?;
        let path = self.entry_path(directory, path, EEXIST)?;
        host::linkat(
            host::CWD,
            from,
            host::CWD,
            &path,
            if follow { AtFlags::SYMLINK_FOLLOW } else { AtFlags::empty() },
        )?;
        self.note_entry_changed(&path);
        self.notify(&path, inotify::CREATED);
        Ok(0)
    }

    pub(crate) fn sys_unlinkat(&mut self, directory: i32, path: u64, options: u32) -> Answer {
        require(options & !REMOVE_DIRECTORY == 0, EINVAL)?;
        let path = self.entry_path(directory, path, EACCES)?;
        if options == 0 { host::unlink(&path) } else { host::rmdir(&path) }?;
        self.note_entry_changed(&path);
        self.notify_of_removal(&path, options != 0);
        Ok(0)
    }

    pub(crate) fn sys_renameat(
        &mut self,
        from_directory: i32,
        from: u64,
        directory: i32,
        to: u64,
        options: u32,
    ) -> Answer {
        let (from, to) =
            (self.entry_path(from_directory, from, EACCES)?, self.entry_path(directory, to, EXDEV)?);
        let options = RenameFlags::from_bits_retain(options);
        host::renameat_with(host::CWD, &from, host::CWD, &to, options)?;
        self.note_entry_changed(&from);
        self.note_entry_changed(&to);
        self.notify_of_rename(&from, &to);

        // Open and working directories are remembered by path, which must follow them.
        let moves = [(&from, &to), (&to, &from)];
        let moves = &moves[..if options.contains(RenameFlags::EXCHANGE) { 2 } else { 1 }];
        let open = self.files.values_mut().map(|file| &mut file.path);
        let cwds = self.processes.values_mut().map(|process| &mut process.heritage.cwd);
        let known = moves.iter().any(|(_, new)| new.is_dir()).then(|| self.inodes.paths.values_mut());
        for path in open.chain(cwds).chain(known.into_iter().flatten()) {
            if let Some(moved) =
                moves.iter().find_map(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)))
            {
                *path = moved.components().collect();
            }
        }
        Ok(0)
    }

    pub(crate) fn sys_readlinkat(&mut self, directory: i32, path: u64, address: u64, room: i32) -> Answer {
        require(room > 0, EINVAL)?;
        let target = match self.locate(Place::At(directory, path, NO_FOLLOW | EMPTY_PATH))? {
            Node::Host(path) => path.read_link()?,
            Node::Open(file) => self.files[file].path.read_link().or(fail(ENOENT))?,
            Node::Synthetic(_, Entry::Link(target)) => target,
            Node::Synthetic(_, Entry::Descriptor(file)) => self.files[file].path.clone(),
            Node::Synthetic(..) => return fail(EINVAL),
        };
        let mut bytes = target.into_os_string().into_vec();
        bytes.truncate(room as usize);
        self.write_bytes(address, &bytes).map(|()| bytes.len() as u64)
    }
}
