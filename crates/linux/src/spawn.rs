//! Starting the caller's programs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ergscope_x86::Registers;

use crate::errno::*;
use crate::fs::Descriptors;
use crate::kernel::Launched;
use crate::loader::Command;
use crate::sched::CpuSet;
use crate::signal::Actions;
use crate::task::{Heritage, LAUNCHER, Limits, Pid, Process, Thread};
use crate::{Kernel, Launch, LoadError};

/// Where to look when the guest has no `PATH`.
const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

impl Kernel {
    /// Loads a program and makes it ready to run. It may be called several times.
    pub fn spawn(&mut self, launch: &Launch) -> Result<Pid, LoadError> {
        let cwd = working_directory(launch)?;
        let affinity = self.launch_affinity(launch)?;
        let pid =
            self.new_id().map_err(|_| LoadError::new(EAGAIN, "more programs than os.max_threads allows"))?;
        let heritage = Heritage {
            program: self.launched.len(),
            confinement: affinity.clone(),
            group: pid,
            session: LAUNCHER,
            cwd: cwd.clone(),
            umask: 0o022,
            limits: Limits::new(&self.platform),
            nice: 0,
            actions: Actions::default(),
        };
        self.processes.put(pid, Process::new(pid, LAUNCHER, heritage, Descriptors::default(), self.now));
        let space = self.create_space();
        self.threads.put(pid, Thread::new(pid, space, Registers::default(), affinity));
        self.current = pid;
        let loaded = self.load_launch(launch);
        let thread = self.threads.take(pid);
        if let Err(error) = loaded {
            self.close_descriptors(pid, |_| true);
            self.release_space(thread.space);
            self.processes.take(pid);
            return Err(error);
        }
        let words = std::iter::once(&launch.program).chain(&launch.args);
        let command = words.map(|word| word.to_string_lossy().into()).collect();
        self.launched.push(Launched { pid, command, directory: cwd, ending: None });
        self.counters.processes += 1;
        self.start_thread(pid, thread);
        Ok(pid)
    }

    fn launch_affinity(&self, launch: &Launch) -> Result<CpuSet, LoadError> {
        let cpus = self.cpus();
        match &launch.affinity {
            None => Ok(CpuSet::of(cpus, 0..cpus)),
            Some(chosen) if !chosen.is_empty() && chosen.iter().all(|&cpu| cpu < cpus) => {
                Ok(CpuSet::of(cpus, chosen.iter().copied()))
            }
            Some(chosen) => Err(LoadError::new(
                EINVAL,
                format!(
                    "{}: cannot run on cpus {chosen:?}: the machine has 0 to {}",
                    launch.program.display(),
                    cpus - 1
                ),
            )),
        }
    }

    fn load_launch(&mut self, launch: &Launch) -> Result<(), LoadError> {
        let path = self.search_path(launch)?;
        let words = std::iter::once(&launch.program).chain(&launch.args);
        let mut command = Command {
            path: path.as_os_str().as_bytes().to_vec(),
            args: words.map(|word| word.as_bytes().to_vec()).collect(),
            env: launch
                .env
                .iter()
                .map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes()].concat())
                .collect(),
        };
        self.inherit_named_descriptors(launch);
        let program = self.open_program(&mut command)?;
        self.open_standard_streams(launch)?;
        self.start_program(&program, &command)
    }

    /// As a shell: the first executable file, else the first file, which then fails to load.
    fn search_path(&self, launch: &Launch) -> Result<PathBuf, LoadError> {
        if launch.program.as_bytes().contains(&b'/') {
            return Ok(launch.program.clone().into());
        }
        let variable = launch.env.iter().rfind(|(name, _)| name == "PATH");
        let directories = variable.map_or(OsStr::new(DEFAULT_PATH), |(_, value)| value);
        let cwd = &self.process().heritage.cwd;
        let candidates = std::env::split_paths(directories).map(|directory| directory.join(&launch.program));
        let files: Vec<PathBuf> = candidates.filter(|path| cwd.join(path).is_file()).collect();
        let executable =
            |path: &&PathBuf| rustix::fs::access(cwd.join(path), rustix::fs::Access::EXEC_OK).is_ok();
        files.iter().find(executable).or(files.first()).cloned().ok_or_else(|| {
            let name = launch.program.display();
            let here = cwd.join(&launch.program).is_file();
            let hint =
                if here { format!("; write ./{name} for the file in this directory") } else { String::new() };
            LoadError::new(ENOENT, format!("{name}: no such program on PATH{hint}"))
        })
    }
}

fn working_directory(launch: &Launch) -> Result<PathBuf, LoadError> {
    let given = launch.cwd.as_deref().unwrap_or(Path::new("."));
    given.join(".").canonicalize().map_err(|error| {
        let errno = Errno::from(error);
        LoadError::new(errno, format!("{}: cannot be the working directory: {errno}", given.display()))
    })
}
