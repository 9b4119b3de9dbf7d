//! Finds libclc and the clang that can read it, and runs that clang within limits.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use ergscope_gpu_isa::Isa;
use rustix::process::{Pid, Resource, Rlimit, prlimit};

use super::{BuildError, Target};

const LIBRARY_FOLDERS: [&str; 5] =
    ["/usr/lib/clc", "/usr/share/clc", "/usr/lib64/clc", "/usr/local/lib/clc", "/usr/local/share/clc"];
/// What would give clang other arguments than ours.
const HIDDEN_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS"];
const DEFAULT_SECONDS: u64 = 120;
const MEMORY_LIMIT: u64 = 8 << 30;
const FILE_LIMIT: u64 = 1 << 30;
const LONGEST_LOG: u64 = 1 << 20;

/// The clang and the file of libclc that would compile OpenCL kernels to `isa` on this host.
pub fn opencl_compiler(isa: Isa) -> Result<(PathBuf, PathBuf), BuildError> {
    Toolchain::find(Target::of(isa).library).map(|found| (found.clang, found.library))
}

pub(super) struct Toolchain {
    clang: PathBuf,
    pub(super) library: PathBuf,
    time_limit: Duration,
}

impl Toolchain {
    pub(super) fn find(library_name: &str) -> Result<Toolchain, BuildError> {
        let folders = match env::var_os("ERGSCOPE_LIBCLC") {
            Some(folder) => vec![PathBuf::from(folder)],
            None => LIBRARY_FOLDERS.map(PathBuf::from).into(),
        };
        let library = folders.iter().find_map(|folder| folder.join(library_name).canonicalize().ok());
        let library = library.ok_or_else(|| {
            BuildError::Missing(format!(
                "OpenCL kernels need libclc, and {} has no {library_name}: install clang and libclc of one version \
                 (on Debian 12, `apt install clang-15 libclc-15`), or name libclc's folder in ERGSCOPE_LIBCLC",
                folders[0].display()
            ))
        })?;
        let version = bitcode_version(&library);
        let clang = find_clang(version).ok_or_else(|| {
            let package = version.map_or("clang".into(), |version| format!("clang-{version}"));
            BuildError::Missing(format!(
                "OpenCL kernels need {package}, to match {}: install it (`apt install {package}`), or name it in \
                 ERGSCOPE_CLANG",
                library.display()
            ))
        })?;
        let seconds = env::var("ERGSCOPE_CLANG_SECONDS").ok().and_then(|text| text.trim().parse().ok());
        Ok(Toolchain { clang, library, time_limit: Duration::from_secs(seconds.unwrap_or(DEFAULT_SECONDS)) })
    }

    /// Changes when either part is replaced.
    pub(super) fn identity(&self) -> String {
        let stamp = |path: &Path| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        format!("{:?}", [&self.clang, &self.library].map(|path| (path, stamp(path))))
    }

    /// Runs clang in `directory` with `input` as its source, and returns its product. Its messages go to `log`.
    pub(super) fn run(
        &self,
        arguments: &[OsString],
        input: &[u8],
        directory: &Path,
        scratch: &Path,
        log: &mut String,
    ) -> io::Result<Option<Vec<u8>>> {
        let [source, messages, product] = ["source", "messages", "product"].map(|name| scratch.join(name));
        fs::write(&source, input)?;
        let mut command = Command::new(&self.clang);
        command.args(arguments).args(["-fintegrated-cc1", "-fno-crash-diagnostics", "-o", "-", "-"]);
        command.stdin(File::open(source)?).stdout(File::create(&product)?).stderr(File::create(&messages)?);
        for name in HIDDEN_VARIABLES {
            command.env_remove(name);
        }
        let status = self.wait(command.current_dir(directory).spawn()?)?;
        let mut text = Vec::new();
        File::open(messages)?.take(LONGEST_LOG).read_to_end(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(&*scratch.to_string_lossy(), "<ergscope>");
        // What follows is a stack dump, whose addresses differ from run to run.
        let dump = ["PLEASE submit a bug report", "Stack dump:"].iter().find_map(|start| text.find(start));
        log.push_str(&text[..dump.unwrap_or(text.len())]);
        match status.map(|status| status.code()) {
            Some(Some(0)) => return fs::read(product).map(Some),
            Some(Some(1)) if dump.is_none() => {}
            Some(_) => log.push_str("error: the compiler crashed\n"),
            None => log.push_str(&format!(
                "error: the compiler was stopped after {} s (ERGSCOPE_CLANG_SECONDS)\n",
                self.time_limit.as_secs()
            )),
        }
        Ok(None)
    }

    /// `None` if the time ran out.
    fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        for (resource, most) in
            [(Resource::As, MEMORY_LIMIT), (Resource::Fsize, FILE_LIMIT), (Resource::Core, 0)]
        {
            // It fails only if the user's own limit is tighter.
            let _ = prlimit(
                Some(Pid::from_child(&child)),
                resource,
                Rlimit { current: Some(most), maximum: Some(most) },
            );
        }
        let start = Instant::now();
        while start.elapsed() < self.time_limit {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        child.kill()?;
        child.wait().map(|_| None)
    }
}

fn find_clang(version: Option<u32>) -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("ERGSCOPE_CLANG") {
        return on_path(chosen.as_ref());
    }
    let Some(version) = version else { return on_path("clang".as_ref()) };
    on_path(format!("clang-{version}").as_ref()).or_else(|| {
        on_path("clang".as_ref()).filter(|clang| {
            let answer = Command::new(clang).arg("-dumpversion").output();
            answer.is_ok_and(|answer| answer.stdout.starts_with(format!("{version}.").as_bytes()))
        })
    })
}

pub(crate) fn on_path(program: &Path) -> Option<PathBuf> {
    let candidates = match program.components().count() {
        1 => env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).collect(),
        _ => vec![program.to_owned()],
    };
    std::path::absolute(candidates.into_iter().find(|path| path.is_file())?).ok()
}

/// The major version of the LLVM that wrote a bitcode file, which opens with "LLVM15.0.6" in six-bit characters.
fn bitcode_version(path: &Path) -> Option<u32> {
    const ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    let mut head = [[0; 16]; 2];
    File::open(path).ok()?.read_exact(head.as_flattened_mut()).ok()?;
    // The first six bits are the text's length.
    let bits = u128::from_le_bytes(head[1]);
    let text: String =
        (1..10).map(|index| char::from(ALPHABET[(bits >> (6 * index)) as usize % 64])).collect();
    text.strip_prefix("LLVM")?.split('.').next()?.parse().ok()
}
