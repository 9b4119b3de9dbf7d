//! Whether a process has a file open for writing. What it wrote later would go to the replaced file, and be lost.
//!
//! Linux refuses a read lease on such a file. No safe wrapper offers leases.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

const F_SETSIG: libc::c_int = 10;
/// ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs. Network file systems refuse leases for other reasons too.
const LOCAL_FILE_SYSTEMS: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];

/// It is false where the host cannot tell.
pub(super) fn is_open_for_writing(file: &File) -> bool {
    let is_local =
        rustix::fs::fstatfs(file).is_ok_and(|found| LOCAL_FILE_SYSTEMS.contains(&(found.f_type as u32)));
    // A writer that comes while the lease is held raises a signal. SIGURG is ignored, where SIGIO would kill.
    if !is_local || control(file, F_SETSIG, libc::SIGURG).is_err() {
        return false;
    }
    let leased = control(file, libc::F_SETLEASE, libc::F_RDLCK);
    let released = leased.and_then(|()| control(file, libc::F_SETLEASE, libc::F_UNLCK));
    released.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
}

fn control(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<()> {
    // SAFETY: the descriptor is open, and these commands take a number and touch no memory.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
