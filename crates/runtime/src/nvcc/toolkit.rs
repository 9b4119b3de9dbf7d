//! What stands in for NVIDIA's toolkit: clang, our headers, and libraries that only the linker reads.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::{NvccError, Result, at};
use crate::compiler::on_path;
use crate::cuda;

const OLDEST_CLANG: u32 = 15;
const NEWEST_CLANG: u32 = 30;

macro_rules! headers {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("include/", $name)))),*] };
}

#[rustfmt::skip]
const HEADERS: &[(&str, &str)] = headers![
    "cooperative_groups.h", "cuda_fp16.h", "cuda_runtime.h", "mma.h",
    "ergscope/api.h", "ergscope/atomics.h", "ergscope/elementary.h", "ergscope/floats.h", "ergscope/intrinsics.h",
    "ergscope/library.h", "ergscope/math.h", "ergscope/overloads.h", "ergscope/qualifiers.h", "ergscope/special.h",
    "ergscope/threads.h", "ergscope/types.h", "ergscope/vectors.h"
];

/// Headers that programs include for a part of `cuda_runtime.h`.
#[rustfmt::skip]
const ALIASES: [&str; 13] = [
    "builtin_types.h", "cuda.h", "cuda_profiler_api.h", "cuda_runtime_api.h", "device_atomic_functions.h",
    "device_functions.h", "device_launch_parameters.h", "driver_functions.h", "driver_types.h", "host_defines.h",
    "math_functions.h", "vector_functions.h", "vector_types.h",
];

/// The clang that would compile CUDA programs on this host.
pub fn cuda_compiler() -> Result<PathBuf> {
    Clang::find(false).map(|clang| clang.path)
}

pub(super) struct Clang {
    path: PathBuf,
    version: u32,
    verbose: bool,
}

impl Clang {
    pub(super) fn find(verbose: bool) -> Result<Clang> {
        let names = match env::var_os("ERGSCOPE_CLANG") {
            Some(chosen) => vec![PathBuf::from(chosen)],
            None => {
                let numbered = (OLDEST_CLANG..=NEWEST_CLANG).map(|version| format!("clang-{version}").into());
                numbered.chain(["clang".into()]).collect()
            }
        };
        let usable = |name: &PathBuf| {
            let path = on_path(name)?;
            let answer = Command::new(&path).arg("-dumpversion").output().ok()?;
            let version = str::from_utf8(&answer.stdout).ok()?.split('.').next()?.parse().ok()?;
            (version >= OLDEST_CLANG).then_some(Clang { path, version, verbose })
        };
        names.iter().find_map(usable).ok_or_else(|| {
            NvccError::Usage(format!(
                "CUDA programs need clang {OLDEST_CLANG} or later, and the C++ library: install them (on Debian 12, \
                 `apt install clang-15 g++`), or name a clang in ERGSCOPE_CLANG"
            ))
        })
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(["--driver-mode=g++", "-fno-crash-diagnostics"]);
        command
    }

    pub(super) fn run(&self, command: &mut Command) -> Result {
        if self.verbose {
            command.arg("-v");
        }
        if at(&self.path, command.status())?.success() { Ok(()) } else { Err(NvccError::Refused) }
    }

    pub(super) fn ptx_version(&self) -> &'static str {
        if self.version > OLDEST_CLANG { "+ptx78" } else { "+ptx75" }
    }

    /// The newest architecture that this clang knows, up to `wanted`.
    pub(super) fn nearest_architecture(&self, wanted: u32) -> u32 {
        let newest = if self.version > OLDEST_CLANG { 90 } else { 86 };
        let known = [90, 86, 80, 75, 72, 70, 62, 61, 60, 53, 52, 50, 37, 35, 30];
        known.into_iter().find(|&known| known <= wanted.min(newest)).unwrap_or(20)
    }
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result {
    let folder = path.parent().expect("each file is in a folder");
    at(folder, fs::create_dir_all(folder))?;
    at(path, fs::write(path, contents))
}

pub(super) fn write_headers(toolkit: &Path) -> Result {
    let mut files = ALIASES
        .map(|name| (name, "#include \"cuda_runtime.h\"\n"))
        .into_iter()
        .chain(HEADERS.iter().copied());
    files.try_for_each(|(name, text)| write(&toolkit.join("include").join(name), text))
}

/// The linker only needs the names. The simulator serves the library itself when the program runs.
pub(super) fn write_libraries(toolkit: &Path, clang: &Clang) -> Result {
    let folder = toolkit.join("lib64");
    let names: BTreeSet<&str> = cuda::function_names().collect();
    let source = folder.join("names.c");
    write(&source, names.iter().map(|name| format!("void {name}(void) {{}}\n")).collect::<String>())?;
    let mut command = clang.command();
    command.args(["-shared", "-nostdlib", "-fPIC", "-Wl,-soname,libcudart.so.12", "-x", "c"]).arg(&source);
    clang.run(command.arg("-o").arg(folder.join("libcudart.so")))?;
    at(&source, fs::remove_file(&source))?;
    // Makefiles name these by habit. Each is a linker script.
    let mut others = ["libcuda.so", "libcudart_static.a", "libcudadevrt.a"].into_iter();
    others.try_for_each(|name| write(&folder.join(name), "INPUT(-lcudart)\n"))
}

pub(super) fn write_nvcc(toolkit: &Path, command: &[&OsStr]) -> Result {
    let mut script = b"#!/bin/sh\nexec".to_vec();
    for word in command {
        let pieces: Vec<&[u8]> = word.as_bytes().split(|&byte| byte == b'\'').collect();
        script.extend([b" '", &pieces.join(&b"'\\''"[..])[..], b"'"].concat());
    }
    script.extend(b" \"$@\"\n");
    let path = toolkit.join("bin/nvcc");
    write(&path, script)?;
    at(&path, fs::set_permissions(&path, fs::Permissions::from_mode(0o755)))
}
