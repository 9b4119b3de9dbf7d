//! Finds a checkpoint's input files again, and puts back those that the guest had written.
//!
//! A written file is put back as a new file that takes over the name. So runs that restore at once each write
//! their own, and none continues another's.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ergscope_vm::FileId as HostId;
use rustix::fs::{CWD, FileType, MemfdFlags, OFlags, SealFlags};
use rustix::io::Errno;

use super::census::LARGEST_FILE;
use super::host_file::{Content, Fingerprint, SavedHostFile, about, hexadecimal, path_through};
use super::{SavedFiles, SavedKind, SavedStream};
use crate::checkpoint::{Relocation, check, inconsistent};
use crate::fs::inodes::{FifoOwner, History, Inode, Inodes, Times, host_id};
use crate::fs::open::host_flags;
use crate::fs::{Intake, flags};
use crate::{Kernel, Surroundings};

const CHUNK: u64 = 256 << 10;
/// Until the guest's descriptors are open, its files must let their owner read and write.
const OWNER_ACCESS: u32 = 0o600;

pub(crate) struct Reopened<'a> {
    saved: &'a [SavedHostFile],
    places: Vec<Place>,
    /// Standard input, output and error.
    streams: [File; 3],
}

#[derive(Default)]
struct Place {
    path: PathBuf,
    /// A file that is in use. Another run may take over its path at any time.
    file: Option<File>,
}

impl<'a> Reopened<'a> {
    /// Changes nothing on the host unless every input is as it was.
    pub(crate) fn new(
        kernel: &mut Kernel,
        saved: &'a SavedFiles,
        data: &mut dyn Read,
        around: &Surroundings,
        moved: &Relocation,
    ) -> io::Result<Reopened<'a>> {
        let input = standard_stream(io::stdin(), around.stdin.as_deref(), File::open)?;
        let substitutes = substitutes_for_input(saved, &input, around);
        let mut places = Vec::new();
        for (number, file) in saved.host.iter().enumerate() {
            places.push(find(kernel, file, substitutes.get(&number), moved)?);
        }
        kernel.intake = skip_piped_input(saved, &input)?;
        for (file, place) in saved.host.iter().zip(&mut places) {
            put_back(kernel, &file.content, place, data).map_err(|error| about(&place.path, error))?;
        }
        let output = standard_stream(io::stdout(), around.stdout.as_deref(), File::create)?;
        let error = match &around.stderr {
            Some(_) if around.stderr == around.stdout => output.try_clone()?,
            path => standard_stream(io::stderr(), path.as_deref(), File::create)?,
        };
        Ok(Reopened { saved: &saved.host, places, streams: [input, output, error] })
    }

    pub(super) fn stream(&self, stream: SavedStream) -> io::Result<OwnedFd> {
        let [input, output, error] = &self.streams;
        let file = match stream {
            SavedStream::Input | SavedStream::NamedInput => input,
            SavedStream::Output => output,
            SavedStream::Error => error,
        };
        file.try_clone().map(OwnedFd::from)
    }

    /// Opens a file with the guest's flags.
    pub(super) fn open(&self, number: usize, options: u32) -> io::Result<OwnedFd> {
        let place = self.places.get(number).ok_or_else(|| inconsistent("the number of a host file"))?;
        let (path, how) = match &place.file {
            Some(file) => (path_through(file), OFlags::empty()),
            None => (place.path.clone(), OFlags::NOFOLLOW | OFlags::NONBLOCK),
        };
        Ok(rustix::fs::open(path, host_flags(options) | how, 0.into())?)
    }

    pub(crate) fn map(&self, number: usize, writable: bool) -> io::Result<File> {
        self.open(number, if writable { flags::READ_WRITE } else { flags::READ_ONLY }).map(File::from)
    }

    pub(super) fn id(&self, number: usize) -> Option<HostId> {
        let place = self.places.get(number)?;
        let stat = place.file.as_ref().map_or_else(|| rustix::fs::lstat(&place.path), rustix::fs::fstat);
        stat.ok().map(|stat| host_id(&stat))
    }

    /// Gives each file that is still there the numbers and times that the guest knows it by.
    pub(super) fn introduce(&self, inodes: &mut Inodes) {
        for (index, (saved, place)) in self.saved.iter().zip(&self.places).enumerate() {
            let (Some(id), Some(number)) = (self.id(index), saved.inode) else { continue };
            inodes.note_path(id, &place.path);
            if let Some(device) = saved.device.and_then(|device| inodes.devices.get_mut(device))
                && *device == u64::MAX
            {
                *device = id.device;
            }
            let Some([accessed, modified, changed]) = saved.times else {
                inodes.listed.insert(id, number);
                continue;
            };
            let history = match saved.content {
                Content::Unchecked | Content::Input(_) => History::Found,
                Content::Written { made: false, .. } => History::Modified,
                _ => History::Made,
            };
            let fifo_owner = match history {
                _ if saved.host_fifo => FifoOwner::Host,
                History::Made => FifoOwner::Guest,
                _ => FifoOwner::Unknown,
            };
            let times = Times { accessed, modified, changed };
            inodes.of_host.insert(id, Inode { number, times, channel: None, fifo_owner, history });
        }
    }

    /// Takes away the rights that only the restoring needed.
    pub(crate) fn finish(self) -> io::Result<()> {
        for (saved, place) in self.saved.iter().zip(&self.places) {
            let Some(file) = &place.file else { continue };
            if let Content::Written { mode, .. } | Content::Unnamed { mode, .. } = saved.content {
                file.set_permissions(Permissions::from_mode(mode))?;
            }
            if let Content::Unnamed { seals, .. } = saved.content {
                rustix::fs::fcntl_add_seals(file, SealFlags::from_bits_retain(seals))?;
            }
        }
        Ok(())
    }
}

fn standard_stream<'a>(
    own: impl AsFd,
    path: Option<&'a Path>,
    open: fn(&'a Path) -> io::Result<File>,
) -> io::Result<File> {
    match path {
        Some(path) => open(path).map_err(|error| about(path, error)),
        None => own.as_fd().try_clone_to_owned().map(File::from),
    }
}

/// Where standard input was a file, the one that this run is given takes its place.
fn substitutes_for_input(
    saved: &SavedFiles,
    input: &File,
    around: &Surroundings,
) -> BTreeMap<usize, PathBuf> {
    let is_redirected = input.metadata().is_ok_and(|metadata| metadata.is_file());
    let substitute = |stream| match stream {
        Some(SavedStream::Input | SavedStream::NamedInput) if around.stdin.is_some() => around.stdin.clone(),
        Some(SavedStream::Input) if is_redirected => Some("/dev/stdin".into()),
        _ => None,
    };
    let substitutes = saved.open.iter().filter_map(|open| match open.kind {
        SavedKind::Regular { file, .. } => Some((file, substitute(open.stream)?)),
        _ => None,
    });
    substitutes.collect()
}

/// Reads as much of standard input as the guest had, unless it has closed it.
fn skip_piped_input(saved: &SavedFiles, mut input: &File) -> io::Result<Intake> {
    let mut intake = Intake::default();
    let is_open = saved.open.iter().any(|open| {
        matches!(
            (&open.kind, open.stream),
            (SavedKind::Standard, Some(SavedStream::Input | SavedStream::NamedInput))
        )
    });
    if !is_open {
        return Ok(intake);
    }
    if !input.is_terminal() {
        intake.bytes = io::copy(&mut (&mut input).take(saved.piped_bytes), &mut intake.digest)?;
    }
    if hexadecimal(intake.digest.clone()) != saved.piped_sha256 {
        return Err(io::Error::other(format!(
            "the guest had read {} bytes from a pipe, and standard input does not start with them: give it the \
             same input again, whole",
            saved.piped_bytes
        )));
    }
    Ok(intake)
}

/// Where a file is or goes. An input is checked.
fn find(
    kernel: &mut Kernel,
    saved: &SavedHostFile,
    substitute: Option<&PathBuf>,
    moved: &Relocation,
) -> io::Result<Place> {
    let refuse = |problem: String| Err(io::Error::other(problem));
    match &saved.content {
        Content::Unchecked => Ok(Place { path: moved.existing(saved.path.path()), file: None }),
        Content::Input(fingerprint) => {
            let old = saved.path.path();
            let path = substitute.cloned().unwrap_or_else(|| moved.existing(old.clone()));
            let name = path.display();
            match fingerprint.matches(&path) {
                Ok(true) => Ok(Place { file: Some(File::open(&path)?), path }),
                Ok(false) if substitute.is_some() => refuse(format!(
                    "the guest's standard input was {}, and {name} differs from it",
                    old.display()
                )),
                Ok(false) => refuse(format!("{name} has changed since the checkpoint was made")),
                Err(error) => refuse(format!(
                    "the guest was using {name}, which cannot be read: {error}; if it has moved, see --cwd and --stdin"
                )),
            }
        }
        Content::Library { stem, fingerprint } => {
            match kernel.library_file(|image| Fingerprint::of(image).is_ok_and(|own| own == *fingerprint)) {
                None => refuse(format!(
                    "the guest had loaded the simulator's {stem}, which differs in this release"
                )),
                file => Ok(Place { file, ..Place::default() }),
            }
        }
        _ => Ok(Place { path: moved.target(saved.path.path()), file: None }),
    }
}

/// Makes what the guest had made. Folders, links, FIFOs and sockets that are there already stay.
fn put_back(
    kernel: &mut Kernel,
    content: &Content,
    place: &mut Place,
    data: &mut dyn Read,
) -> io::Result<()> {
    let is_named = !matches!(content, Content::Unchecked | Content::Input(_));
    place.path.parent().filter(|_| is_named).map(fs::create_dir_all).transpose()?;
    let made = match content {
        Content::Unchecked | Content::Input(_) | Content::Library { .. } => Ok(()),
        Content::Folder { mode } => rustix::fs::mkdir(&place.path, (mode | OWNER_ACCESS | 0o100).into()),
        Content::Link { target } => rustix::fs::symlink(target.path(), &place.path),
        Content::Fifo { mode } => rustix::fs::mknodat(CWD, &place.path, FileType::Fifo, (*mode).into(), 0),
        Content::Socket { mode } => {
            rustix::fs::mknodat(CWD, &place.path, FileType::Socket, (*mode).into(), 0)
        }
        Content::Unnamed { bytes, .. } => {
            let file = rustix::fs::memfd_create("guest", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
            return fill(place.file.insert(file.into()), *bytes, data);
        }
        Content::Written { fingerprint, mode, made, open } => {
            let path = &place.path;
            let is_same = fingerprint.matches(path).unwrap_or(false);
            if is_same && !open {
                return io::copy(&mut data.take(fingerprint.bytes), &mut io::sink()).map(drop);
            }
            let folder = path.parent().ok_or_else(|| inconsistent("the path of a file"))?;
            let fresh = tempfile::NamedTempFile::new_in(folder)?;
            fill(fresh.as_file(), fingerprint.bytes, data)?;
            fresh.as_file().set_permissions(Permissions::from_mode(if *open {
                mode | OWNER_ACCESS
            } else {
                *mode
            }))?;
            if !is_same {
                keep_aside(kernel, path, made.then_some(fingerprint))?;
            }
            place.file = Some(fresh.persist(path)?).filter(|_| *open);
            Ok(())
        }
    };
    match made {
        Ok(()) | Err(Errno::EXIST) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Keeps a file that is about to be replaced under another name, unless it only goes on from what the guest `made`.
fn keep_aside(kernel: &mut Kernel, path: &Path, made: Option<&Fingerprint>) -> io::Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if !metadata.is_file() {
        return Err(io::Error::other(
            "the guest had written a file here, and something else is in its place",
        ));
    }
    if made.is_some_and(|made| made.starts(path).unwrap_or(false)) {
        return Ok(());
    }
    // Named by its content, so that equal runs leave one between them.
    let aside = path.with_added_extension(format!("~{:.8}~", Fingerprint::of(File::open(path)?)?.sha256));
    if !aside.exists() && fs::hard_link(path, &aside).is_err() && !aside.exists() {
        fs::copy(path, &aside)?;
    }
    kernel.warn(format!(
        "{}, which the guest had written, has changed since the checkpoint: it was put back, and the newer one is {}",
        path.display(),
        aside.display()
    ));
    Ok(())
}

/// Zeros become holes.
fn fill(file: &File, bytes: u64, data: &mut dyn Read) -> io::Result<()> {
    check(bytes <= LARGEST_FILE, "the size of a file")?;
    let mut buffer = vec![0; bytes.min(CHUNK) as usize];
    let zeros = buffer.clone();
    for offset in (0..bytes).step_by(CHUNK as usize) {
        let chunk = &mut buffer[..(bytes - offset).min(CHUNK) as usize];
        data.read_exact(chunk)?;
        if !zeros.starts_with(chunk) {
            file.write_all_at(chunk, offset)?;
        }
    }
    file.set_len(bytes)
}
