//! Saving and restoring all guests.
//!
//! Each folder's `saved` module holds its part of the format: types that no live code uses, and their conversions.
//! Saving takes every live struct apart without `..`, so a new field does not compile until it is dealt with.
//! Restoring works out whatever follows from the rest, such as counts of references and queues of waiters.
//!
//! Released checkpoints open for ever: never rename or remove a saved field, and give a new one a default.

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ergscope_engine::{Bytes, Random};
use ergscope_vm::SavedMemory;
use serde::{Deserialize, Serialize};

use crate::counters::Counters;
use crate::fs::saved::{Census, Reopened, SavedFiles};
use crate::ipc::SavedSystemV;
use crate::ipc::saved::SavedChannel;
use crate::kernel::Launched;
use crate::mm::saved::SavedSpace;
use crate::sched::saved::SavedScheduler;
use crate::table::Table;
use crate::task::saved::{SavedProcess, SavedThread};
use crate::{Ending, Kernel, Pid, Tid};

/// All that a kernel holds, but for the bytes of memory and of the files that guests have written.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedKernel {
    now_ns: u64,
    timestamp_counter: u64,
    random: u64,
    last_id: Tid,
    foreground: Pid,
    /// The two counts that `/proc/stat` shows.
    context_switches: u64,
    threads_started: u64,
    programs: Vec<SavedProgram>,
    processes: Vec<SavedProcess>,
    threads: Vec<SavedThread>,
    scheduler: SavedScheduler,
    spaces: Vec<SavedSpace>,
    memory: SavedMemory,
    files: SavedFiles,
    channels: Vec<SavedChannel>,
    #[serde(default)]
    system_v: SavedSystemV,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedProgram {
    pid: Pid,
    command: Vec<String>,
    directory: Text,
    ending: Option<SavedEnding>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedEnding {
    Exited(u8),
    Killed { signal: u8, description: String },
    Failed(String),
}

/// Bytes, written as a string if they are one.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Text {
    Utf8(String),
    Bytes(Vec<u8>),
}

/// Where restored guests go on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Surroundings {
    /// The folder that takes the place of the one in which the first program started.
    pub cwd: Option<PathBuf>,
    /// Where standard input now is. It must start as it did.
    pub stdin: Option<PathBuf>,
    /// A file to create for standard output; the simulator's own if absent.
    pub stdout: Option<PathBuf>,
    /// A file to create for standard error; the simulator's own if absent.
    pub stderr: Option<PathBuf>,
}

/// A kernel that stands still to be saved.
pub struct Snapshot<'a> {
    kernel: &'a Kernel,
    state: SavedKernel,
    census: Census,
}

impl Snapshot<'_> {
    /// Its state.
    pub fn state(&self) -> &SavedKernel {
        &self.state
    }

    /// Writes the bytes that go with the state: those of files, and then those of memory.
    pub fn write_data(&self, output: &mut dyn Write) -> io::Result<()> {
        self.census.write_contents(output)?;
        self.kernel.memory.write_frames(output)
    }
}

impl SavedKernel {
    /// The name and the arguments of each launched program.
    pub fn commands(&self) -> Vec<Vec<String>> {
        self.programs.iter().map(|program| program.command.clone()).collect()
    }
}

impl Kernel {
    /// Describes all guests. Every trap must have been handed to [`Kernel::enter`].
    pub fn snapshot(&mut self) -> io::Result<Snapshot<'_>> {
        self.memory.flush_files();
        let Kernel {
            // The machine's and the host's.
            platform: _,
            cpuid: _,
            credentials: _,
            libraries: _,
            opened: _,
            // They mean something only during an entry, or follow from the rest.
            cpu: _,
            current: _,
            waiters: _,
            zombies: _,
            host_waits_resume: _,
            warned: _,
            warnings: _,
            // Their files are refused.
            observers: _,
            ptys: _,
            // Saved by the calls below.
            timestamp_offset: _,
            sched: _,
            polling_host: _,
            files: _,
            inodes: _,
            locks: _,
            intake: _,
            timers: _,
            now,
            threads,
            processes,
            last_id,
            launched,
            memory,
            spaces,
            channels,
            system_v,
            foreground,
            random,
            counters,
            ending,
        } = &*self;
        if ending.is_some() {
            return Err(io::Error::other("the program has ended"));
        }
        // A run reports only what the other counters gain.
        let Counters { context_switches, threads: threads_started, .. } = *counters;
        let (files, census) = self.save_files()?;
        let state = SavedKernel {
            now_ns: *now,
            timestamp_counter: self.timestamp_counter(),
            random: random.rest(),
            last_id: *last_id,
            foreground: *foreground,
            context_switches,
            threads_started,
            programs: launched.iter().map(SavedProgram::of).collect(),
            processes: processes.iter().map(|(pid, process)| self.save_process(pid, process)).collect(),
            threads: threads
                .iter()
                .map(|(tid, thread)| self.save_thread(tid, thread))
                .collect::<io::Result<_>>()?,
            scheduler: self.save_scheduler(),
            spaces: spaces.iter().map(|(number, space)| SavedSpace::of(number, space)).collect(),
            memory: memory.save(&|file| census.number_of(file).expect("a mapped file has been counted")),
            channels: channels
                .iter()
                .map(|(number, channel)| SavedChannel::of(number, channel, &census))
                .collect(),
            files,
            system_v: SavedSystemV::of(system_v)?,
        };
        Ok(Snapshot { kernel: self, state, census })
    }

    /// Gives a kernel without guests those of a checkpoint. `data` is what [`Snapshot::write_data`] wrote.
    /// After an error the kernel is of no use.
    pub fn restore(
        &mut self,
        saved: &SavedKernel,
        data: &mut dyn Read,
        around: &Surroundings,
    ) -> io::Result<()> {
        self.check_room_for(saved)?;
        let first = saved.programs.first().ok_or_else(|| inconsistent("no program"))?;
        let moved = Relocation::new(first.directory.path(), around.cwd.as_deref())?;
        (self.now, self.last_id, self.foreground) = (saved.now_ns, saved.last_id, saved.foreground);
        self.timestamp_offset = saved.timestamp_counter.wrapping_sub(self.timestamp_counter());
        self.random = Random::new(saved.random);
        (self.counters.context_switches, self.counters.threads) =
            (saved.context_switches, saved.threads_started);

        let host = Reopened::new(self, &saved.files, data, around, &moved)?;
        let rename = |name: &str| moved.existing(name.into()).to_string_lossy().into();
        self.memory.restore(&saved.memory, data, &|number, writable| host.map(number, writable), &rename)?;
        self.launched = saved.programs.iter().map(|program| program.restore(&moved)).collect();
        self.spaces = table(saved.spaces.iter().map(|space| self.restore_space(space, &moved)))?;
        self.channels = table(saved.channels.iter().map(|channel| Ok(channel.restore())))?;
        self.restore_files(&saved.files, &host, &moved)?;
        self.connect_channels(&saved.channels, &host)?;
        self.restore_system_v(&saved.system_v)?;
        self.restore_tasks(&saved.processes, &saved.threads, &moved)?;
        self.restore_scheduler(&saved.scheduler, &saved.threads)?;
        host.finish()
    }

    fn check_room_for(&self, saved: &SavedKernel) -> io::Result<()> {
        let (peak, limit) = (saved.memory.peak(), self.memory.limit());
        let (threads, most) = (saved.threads.len(), self.platform.max_threads);
        let problem = if !self.launched.is_empty() {
            "the machine already runs a program".into()
        } else if peak > limit {
            format!("it needs {} of memory, and os.memory_limit is {}", Bytes(peak), Bytes(limit))
        } else if threads > most {
            format!("it holds {threads} threads, and os.max_threads is {most}")
        } else {
            return Ok(());
        };
        Err(io::Error::other(problem))
    }
}

impl SavedProgram {
    fn of(Launched { pid, command, directory, ending }: &Launched) -> SavedProgram {
        let ending = ending.clone().map(|ending| match ending {
            Ending::Exited(status) => SavedEnding::Exited(status),
            Ending::Killed { signal, description } => SavedEnding::Killed { signal, description },
            Ending::Failed(reason) => SavedEnding::Failed(reason),
        });
        SavedProgram { pid: *pid, command: command.clone(), directory: Text::of_path(directory), ending }
    }

    fn restore(&self, moved: &Relocation) -> Launched {
        let ending = self.ending.as_ref().map(|ending| match ending {
            SavedEnding::Exited(status) => Ending::Exited(*status),
            SavedEnding::Killed { signal, description } => {
                Ending::Killed { signal: *signal, description: description.clone() }
            }
            SavedEnding::Failed(reason) => Ending::Failed(reason.clone()),
        });
        let directory = moved.existing(self.directory.path());
        Launched { pid: self.pid, command: self.command.clone(), directory, ending }
    }
}

impl Text {
    pub(crate) fn of(bytes: &[u8]) -> Text {
        str::from_utf8(bytes).map_or_else(|_| Text::Bytes(bytes.into()), |text| Text::Utf8(text.into()))
    }

    pub(crate) fn of_path(path: &Path) -> Text {
        Text::of(path.as_os_str().as_bytes())
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        match self {
            Text::Utf8(text) => text.as_bytes(),
            Text::Bytes(bytes) => bytes,
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        OsStr::from_bytes(self.bytes()).into()
    }
}

/// The folder in which the guest started, and the one that takes its place.
pub(crate) struct Relocation(Option<(PathBuf, PathBuf)>);

impl Relocation {
    fn new(old: PathBuf, new: Option<&Path>) -> io::Result<Relocation> {
        let Some(new) = new else { return Ok(Relocation(None)) };
        let refuse =
            |error| io::Error::other(format!("{} cannot be the working directory: {error}", new.display()));
        Ok(Relocation(Some((old, new.join(".").canonicalize().map_err(refuse)?))))
    }

    /// Where the guest's own files go.
    pub(crate) fn target(&self, path: PathBuf) -> PathBuf {
        let moved = self.0.as_ref().and_then(|(old, new)| Some(new.join(path.strip_prefix(old).ok()?)));
        moved.map_or(path, |moved| moved.components().collect())
    }

    /// A file that has not moved with the folder stays where it was.
    pub(crate) fn existing(&self, path: PathBuf) -> PathBuf {
        let moved = self.target(path.clone());
        if moved != path && moved.symlink_metadata().is_ok() { moved } else { path }
    }
}

pub(crate) fn table<T>(objects: impl Iterator<Item = io::Result<(u32, T)>>) -> io::Result<Table<T>> {
    Table::of(objects.collect::<io::Result<_>>()?).ok_or_else(|| inconsistent("the numbers of its objects"))
}

pub(crate) fn inconsistent(what: &str) -> io::Error {
    io::Error::other(format!("its state is inconsistent: {what}"))
}

pub(crate) fn check(holds: bool, what: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(inconsistent(what)) }
}
