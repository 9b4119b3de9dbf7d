//! `/proc`, `/sys` and `/dev`, which describe the simulated machine and never the host.

mod machine;
mod process;
mod topology;

use std::path::{Path, PathBuf};

use crate::Kernel;
use crate::fs::{Device, FileId};
use crate::i386::DRIVER_FILES;

const DEVICES: [(&str, Device); 5] = [
    ("full", Device::Full),
    ("null", Device::Null),
    ("random", Device::Random),
    ("urandom", Device::Urandom),
    ("zero", Device::Zero),
];
/// What stays the host's in `/dev`: the user's terminal, and the directory of POSIX shared memory.
const HOST_DEVICES: [&str; 3] = ["pts", "shm", "tty"];

/// What a synthetic path is.
#[derive(Clone, Debug)]
pub(crate) enum Entry {
    Directory(Vec<String>),
    Text(Vec<u8>),
    Link(PathBuf),
    /// A link of `/proc/PID/fd`, which leads to the open file whatever has become of its name.
    Descriptor(FileId),
    Device(Device),
    /// `/dev/ptmx`, and the slave side of a pseudo-terminal that a guest made with it.
    NewPty,
    Pty(u32),
}

pub(crate) fn is_synthetic(path: &Path) -> bool {
    match path.strip_prefix("/dev") {
        Ok(rest) => !HOST_DEVICES.iter().any(|name| rest.starts_with(name)),
        Err(_) => path.starts_with("/proc") || path.starts_with("/sys"),
    }
}

/// The simulated twin of a host device.
pub(crate) fn device_by_number(number: rustix::fs::Dev) -> Option<Device> {
    DEVICES
        .into_iter()
        .map(|(_, device)| device)
        .find(|&device| rustix::fs::makedev(1, device as u32) == number)
}

fn directory<T: ToString>(names: impl IntoIterator<Item = T>) -> Option<Entry> {
    Some(Entry::Directory(names.into_iter().map(|name| name.to_string()).collect()))
}

/// A file of one or more lines.
fn lines(text: impl std::fmt::Display) -> Option<Entry> {
    Some(Entry::Text(format!("{text}\n").into_bytes()))
}

fn link(target: impl Into<PathBuf>) -> Option<Entry> {
    Some(Entry::Link(target.into()))
}

/// A path within a fixed tree of files, given by their paths and contents.
fn in_tree(files: &[(&str, String)], path: &[&str]) -> Option<Entry> {
    let mut names = Vec::new();
    for (name, contents) in files {
        let parts: Vec<&str> = name.split('/').collect();
        match parts.strip_prefix(path) {
            Some([]) => return lines(contents),
            Some([next, ..]) if !names.contains(next) => names.push(*next),
            _ => {}
        }
    }
    if names.is_empty() { None } else { directory(names) }
}

impl Kernel {
    /// `path` is absolute and free of links, bar its last part.
    pub(crate) fn look_up_synthetic(&mut self, path: &Path) -> Option<Entry> {
        let parts: Vec<&str> = path.to_str()?.split('/').filter(|part| !part.is_empty()).collect();
        match parts[..] {
            ["proc", ref rest @ ..] => self.look_up_proc(rest),
            ["sys", ref rest @ ..] => self.look_up_sys(rest),
            ["dev"] => {
                let others = ["fd", "ptmx", "stderr", "stdin", "stdout"];
                directory(DEVICES.map(|(name, _)| name).iter().chain(&others).chain(&HOST_DEVICES))
            }
            ["dev", "fd"] => link("/proc/self/fd"),
            ["dev", "ptmx"] => Some(Entry::NewPty),
            ["dev", "stdin"] => link("/proc/self/fd/0"),
            ["dev", "stdout"] => link("/proc/self/fd/1"),
            ["dev", "stderr"] => link("/proc/self/fd/2"),
            ["dev", name] if DRIVER_FILES.contains(&name) && self.is_i386() => {
                Some(Entry::Device(Device::Null))
            }
            ["dev", name] => {
                DEVICES.into_iter().find(|&(known, _)| known == name).map(|(_, device)| Entry::Device(device))
            }
            _ => None,
        }
    }
}
