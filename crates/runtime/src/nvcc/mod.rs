//! What nvcc does, done with clang and the headers in `include`.
//!
//! A .cu file is compiled twice: to PTX, and then for the host, with that PTX embedded as nvcc would embed it.

mod chevrons;
mod flags;
mod toolkit;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use thiserror::Error;

use self::flags::{Flags, Input, Product};
use self::toolkit::Clang;
pub use self::toolkit::cuda_compiler;
use crate::cuda::fat_binary;

/// Why a CUDA program was not built.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum NvccError {
    /// The command line is wrong, or a tool is missing.
    #[error("{0}")]
    Usage(String),
    /// clang refused the program, and has said why.
    #[error("clang failed")]
    Refused,
    /// A file could not be used.
    #[error("{}: {error}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
}

type Result<T = ()> = std::result::Result<T, NvccError>;

fn at<T>(path: &Path, result: io::Result<T>) -> Result<T> {
    result.map_err(|error| NvccError::File { path: path.into(), error })
}

/// Builds what nvcc would with these arguments. `warn` hears of flags that have no effect.
pub fn nvcc(arguments: &[OsString], warn: &mut dyn FnMut(String)) -> Result {
    let flags = Flags::parse(arguments, warn)?;
    let clang = Clang::find(flags.verbose)?;
    let scratch = at(&std::env::temp_dir(), tempfile::tempdir())?;
    toolkit::write_headers(scratch.path())?;
    let build = Build { flags: &flags, clang: &clang, scratch: scratch.path() };
    let mut linked = Vec::new();
    for (index, input) in flags.inputs.iter().enumerate() {
        let (source, is_cuda) = match input {
            Input::Cuda(source) => (source, true),
            Input::Host(source) => (source, false),
            Input::Linker(argument) => {
                linked.push(argument.clone());
                continue;
            }
        };
        let named = |extension| {
            let beside = || Path::new(source.file_name().unwrap_or_default()).with_extension(extension);
            flags.output.clone().unwrap_or_else(beside)
        };
        let object = match flags.product {
            Product::Ptx => {
                build.device_code(source, &named("ptx"))?;
                continue;
            }
            Product::Objects => named("o"),
            Product::Program => scratch.path().join(format!("{index}.o")),
        };
        if is_cuda { build.cuda_object(source, &object) } else { build.host_object(source, &object) }?;
        linked.push(object.into());
    }
    if flags.product == Product::Program { build.link(&linked) } else { Ok(()) }
}

/// Writes `bin/nvcc`, `include` and `lib64` into `folder`, for makefiles that expect NVIDIA's toolkit there.
/// That nvcc runs `command`.
pub fn write_cuda_toolkit(folder: &Path, command: &[&OsStr]) -> Result {
    let clang = Clang::find(false)?;
    toolkit::write_headers(folder)?;
    toolkit::write_libraries(folder, &clang)?;
    toolkit::write_nvcc(folder, command)
}

struct Build<'a> {
    flags: &'a Flags,
    clang: &'a Clang,
    scratch: &'a Path,
}

impl Build<'_> {
    fn compiler(&self) -> Command {
        let mut command = self.clang.command();
        command.args(&self.flags.source).arg("-isystem").arg(self.scratch.join("include"));
        command
    }

    /// What both passes over a .cu file are told.
    fn cuda_compiler(&self, source: &Path) -> Result<Command> {
        let mut command = self.compiler();
        command.args(["-nocudainc", "-nocudalib", "--no-cuda-version-check", "-include", "cuda_runtime.h"]);
        // An installed toolkit must not be found. The version chooses the launch calls that clang emits.
        command.arg(format!("--cuda-path={}", self.scratch.join("none").display()));
        command.args(["-Xclang", "-target-sdk-version=11.5", "-D__NVCC__"]);
        command
            .arg(format!("--cuda-gpu-arch=sm_{}", self.clang.nearest_architecture(self.flags.architecture)));
        // nvcc lets these pass.
        command.args(["-Wno-register", "-Wno-c++11-narrowing", "-Wno-reserved-user-defined-literal"]);
        command.args(["-Wno-unused-command-line-argument", "-Wno-unknown-warning-option"]);
        command.arg(self.flags.standard.as_deref().unwrap_or("-std=gnu++17"));
        if let Some(text) = chevrons::close_up(&at(source, fs::read(source))?) {
            let copy = self.scratch.join("closed.cu");
            at(&copy, fs::write(&copy, text))?;
            command.args(["-Xclang", "-remap-file", "-Xclang"]).arg(format!(
                "{};{}",
                source.display(),
                copy.display()
            ));
        }
        command.args(["-x", "cuda"]).arg(source);
        Ok(command)
    }

    fn device_code(&self, source: &Path, ptx: &Path) -> Result {
        let mut command = self.cuda_compiler(source)?;
        command.args(["-Xclang", "-target-feature", "-Xclang", self.clang.ptx_version()]);
        // The host's pass gives the same warnings.
        command.args(["--cuda-device-only", "-S", "-O3", "-w"]).args(&self.flags.device);
        self.clang.run(command.arg("-o").arg(ptx))
    }

    fn cuda_object(&self, source: &Path, object: &Path) -> Result {
        let (ptx, packed) = (self.scratch.join("device.ptx"), self.scratch.join("device.fatbin"));
        self.device_code(source, &ptx)?;
        let text = at(&ptx, fs::read(&ptx))?;
        at(&packed, fs::write(&packed, fat_binary::pack(&text, self.flags.architecture)))?;
        let mut command = self.cuda_compiler(source)?;
        command.args(["--cuda-host-only", "-Xclang", "-fcuda-include-gpubinary", "-Xclang"]).arg(packed);
        self.clang.run(command.args(&self.flags.host).args(["-c", "-o"]).arg(object))
    }

    fn host_object(&self, source: &Path, object: &Path) -> Result {
        let mut command = self.compiler();
        if source.extension().is_some_and(|extension| extension == "c") {
            command.args(["-x", "c"]);
        } else {
            command.args(&self.flags.standard);
        }
        command.args(&self.flags.host).arg("-Wno-unused-command-line-argument");
        self.clang.run(command.arg(source).args(["-c", "-o"]).arg(object))
    }

    fn link(&self, inputs: &[OsString]) -> Result {
        toolkit::write_libraries(self.scratch, self.clang)?;
        let mut command = self.clang.command();
        command.arg("-L").arg(self.scratch.join("lib64")).args(inputs).args(&self.flags.host);
        command.args(["-lcudart", "-pthread", "-Wno-unused-command-line-argument", "-o"]);
        self.clang.run(command.arg(self.flags.output.as_deref().unwrap_or("a.out".as_ref())))
    }
}
