//! Gives the GPU the copies and kernels that an Accel-Sim `kernelslist.g` names, one after another.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use ergscope_gpu::{Direction, Job};
use ergscope_gpu_isa::{DeviceMemory, Launch};
use ergscope_pack::{Reader, open_trace};

const MAX_LINE_BYTES: u64 = 4096;
const MAX_COPY_BYTES: u64 = 1 << 40;
/// What a kernel's file may have gained since the list named it.
const ENDINGS: [&str; 4] = ["xz", "gz", "bz2", "zst"];

pub(crate) struct GpuTrace {
    path: PathBuf,
    list: Reader,
    line: u64,
    kernels: u64,
    pub(crate) memory: DeviceMemory,
    in_flight: bool,
    /// Set once the list has ended, or has turned out bad.
    pub(crate) outcome: Option<Result<(), String>>,
}

impl GpuTrace {
    pub(crate) fn open(path: &Path) -> Result<GpuTrace, String> {
        let list = open_trace(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let memory = DeviceMemory::new(DeviceMemory::MAX_CAPACITY);
        Ok(GpuTrace { path: path.into(), list, line: 0, kernels: 0, memory, in_flight: false, outcome: None })
    }

    /// The next job, once the last has finished.
    pub(crate) fn take_job(&mut self) -> Option<Job> {
        if self.in_flight || self.outcome.is_some() {
            return None;
        }
        match self.read_job() {
            Ok(Some(job)) => {
                self.in_flight = true;
                return Some(job);
            }
            Ok(None) if self.kernels == 0 => {
                self.outcome = Some(Err(format!("{}: it names no kernel", self.path.display())))
            }
            ended => self.outcome = Some(ended.map(drop)),
        }
        None
    }

    pub(crate) fn finished(&mut self, launch: Option<Launch>) {
        self.in_flight = false;
        launch.into_iter().for_each(|launch| launch.release(&mut self.memory));
    }

    fn refuse(&self, why: impl ToString) -> String {
        format!("{}:{}: {}", self.path.display(), self.line, why.to_string().replace(char::is_control, "?"))
    }

    fn read_job(&mut self) -> Result<Option<Job>, String> {
        loop {
            let mut line = String::new();
            self.line += 1;
            match self
                .list
                .by_ref()
                .take(MAX_LINE_BYTES)
                .read_line(&mut line)
                .map_err(|error| self.refuse(error))? as u64
            {
                0 => return Ok(None),
                MAX_LINE_BYTES => {
                    return Err(self.refuse(format!("a line must be under {MAX_LINE_BYTES} bytes")));
                }
                _ => {}
            }
            let line = line.trim_start_matches('\u{feff}').trim();
            let fields: Vec<&str> = line.split([',', ';']).map(str::trim).collect();
            let direction = match &*fields[0].to_ascii_lowercase() {
                "" | "cudamalloc" | "cudafree" => continue,
                comment if comment.starts_with('#') => continue,
                header if header.starts_with("-kernel") => {
                    return Err(self.refuse("this is one kernel's trace: name its kernelslist.g"));
                }
                "memcpyhtod" => Direction::ToDevice,
                "memcpydtoh" => Direction::FromDevice,
                _ => return self.kernel(line).map(Some),
            };
            return copy(direction, &fields)
                .map(Some)
                .ok_or_else(|| self.refuse(format!("expected `{},ADDRESS,BYTES`", fields[0])));
        }
    }

    fn kernel(&mut self, name: &str) -> Result<Job, String> {
        let plain = self.path.with_file_name(name);
        let renamed = ENDINGS.map(|ending| plain.with_added_extension(ending));
        let path = renamed.into_iter().find(|path| !plain.exists() && path.exists()).unwrap_or(plain);
        let text = open_trace(&path).map_err(|error| self.refuse(format!("{name:.200}: {error}")))?;
        self.kernels += 1;
        Launch::of_trace(&path.to_string_lossy(), Box::new(text), &mut self.memory)
            .map(Job::Kernel)
            .map_err(|error| error.to_string())
    }
}

fn copy(direction: Direction, fields: &[&str]) -> Option<Job> {
    let [_, address, bytes] = fields else { return None };
    let address = u64::from_str_radix(address.trim_start_matches("0x"), 16).ok()?;
    let bytes = bytes
        .parse()
        .ok()
        .filter(|&bytes| bytes <= MAX_COPY_BYTES && address.checked_add(bytes).is_some())?;
    Some(Job::Copy(ergscope_gpu::Transfer { bytes, direction, from: Some(address), to: address, space: 0 }))
}
