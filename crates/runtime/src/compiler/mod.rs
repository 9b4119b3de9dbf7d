//! Compiles OpenCL C with clang and libclc: first to LLVM's text, which describes the kernels, then to machine code.

mod binary;
mod cache;
mod catalyst;
mod limits;
mod options;
mod signature;
mod target;
mod toolchain;

use std::ffi::OsString;
use std::path::{Component, Path};
use std::{fs, io};

use ergscope_gpu_isa::{DeviceMemory, Isa, Module, Resources};
use tempfile::TempDir;

pub(crate) use binary::{Binary, Stage};
pub use cache::kernel_cache;
pub(crate) use options::links_library;
pub(crate) use signature::{ParameterKind, Signature};
pub(crate) use target::Target;
pub(crate) use toolchain::on_path;
pub use toolchain::opencl_compiler;

use self::cache::Key;
use self::toolchain::Toolchain;
use crate::driver::PrintBuffer;

/// The most bytes in a source or a binary.
pub(crate) const LARGEST_PROGRAM: u64 = 256 << 20;
const PRELUDE: &str =
    concat!(include_str!("prelude_evergreen.h"), include_str!("prelude.h"), include_str!("prelude_nvidia.h"));
const FLAGS: [&str; 13] = [
    "-x",
    "cl",
    "-cl-std=CL1.2",
    "-cl-kernel-arg-info",
    // Otherwise a C99 `inline` function has no body where it is not inlined.
    "-fgnu89-inline",
    "-fno-color-diagnostics",
    // Runs must repeat.
    "-Wno-builtin-macro-redefined",
    "-D__DATE__=\"Jan  1 2000\"",
    "-D__TIME__=\"00:00:00\"",
    "-D__TIMESTAMP__=\"Sat Jan  1 00:00:00 2000\"",
    "-Wno-unused-command-line-argument",
    "-D__OPENCL_VERSION__=120",
    "-D__ERGSCOPE__=1",
];

/// Why a program was not built.
#[derive(Clone, Debug, thiserror::Error, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildError {
    /// Clang or libclc is not installed. The text says what to install.
    #[error("{0}")]
    Missing(String),
    /// A build option is wrong.
    #[error("{0}")]
    Options(String),
    /// The source is wrong, or the compiler failed. The text is its log.
    #[error("{0}")]
    Failed(String),
}

impl From<io::Error> for BuildError {
    fn from(error: io::Error) -> BuildError {
        BuildError::Failed(format!("error: the compiler could not be run: {error}\n"))
    }
}

/// What to build.
pub(crate) struct Job<'a> {
    /// Empty when only linking.
    pub(crate) source: &'a [u8],
    pub(crate) options: &'a str,
    /// Files that the source may include, by name.
    pub(crate) headers: &'a [(String, &'a [u8])],
    /// Bitcode to link in.
    pub(crate) objects: &'a [&'a [u8]],
    pub(crate) stage: Stage,
    /// Where relative names of includes start.
    pub(crate) directory: &'a Path,
}

impl Job<'_> {
    /// A job with no inputs.
    pub(crate) fn new(stage: Stage, directory: &Path) -> Job<'_> {
        Job { source: &[], options: "", headers: &[], objects: &[], stage, directory }
    }
}

pub(crate) fn check_options(options: &str) -> Result<(), BuildError> {
    options::compiler_flags(options).map(drop).map_err(BuildError::Options)
}

pub(crate) struct Compiler {
    pub(crate) target: &'static Target,
    /// Sought at the first build, since programs that bring binaries need none.
    toolchain: Option<Toolchain>,
}

impl Compiler {
    pub(crate) fn new(isa: Isa) -> Compiler {
        Compiler { target: Target::of(isa), toolchain: None }
    }

    pub(crate) fn build(&mut self, job: &Job) -> Result<Binary, BuildError> {
        let flags = options::compiler_flags(job.options).map_err(BuildError::Options)?;
        let toolchain = match &mut self.toolchain {
            Some(toolchain) => toolchain,
            none => none.insert(Toolchain::find(self.target.library)?),
        };
        let mut build =
            Build { job, toolchain, target: self.target, scratch: TempDir::new()?, log: String::new() };
        let arguments = build.prepare(&flags)?;
        let entry = build.key(&arguments)?.entry();
        if let Some(binary) = entry.as_ref().and_then(|entry| entry.read()) {
            return Ok(binary);
        }
        let binary = build.compile(arguments)?;
        entry.and_then(|entry| entry.write(&binary));
        Ok(binary)
    }
}

/// One job under way.
struct Build<'a> {
    job: &'a Job<'a>,
    toolchain: &'a Toolchain,
    target: &'static Target,
    scratch: TempDir,
    log: String,
}

impl Build<'_> {
    /// Writes the job's files, and returns the arguments of clang's front end.
    fn prepare(&self, flags: &[String]) -> Result<Vec<OsString>, BuildError> {
        let scratch = self.scratch.path();
        let (prelude, headers) = (scratch.join("prelude.h"), scratch.join("headers"));
        fs::write(&prelude, PRELUDE)?;
        for (name, text) in self.job.headers {
            if !Path::new(name)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            {
                return Err(BuildError::Failed(format!(
                    "error: the header name `{name}` leaves its folder\n"
                )));
            }
            let path = headers.join(name);
            fs::create_dir_all(path.parent().unwrap_or(scratch))?;
            if !path.exists() {
                fs::write(path, text)?;
            }
        }
        let print_buffer = PrintBuffer::new(&mut DeviceMemory::new(PrintBuffer::BYTES)).address;
        let mut arguments: Vec<OsString> =
            self.target.flags.iter().chain(&FLAGS).map(OsString::from).collect();
        let mut add =
            |words: &[&dyn AsRef<std::ffi::OsStr>]| arguments.extend(words.iter().map(OsString::from));
        if !flags.iter().any(|flag| flag == "-cl-opt-disable") {
            add(&[&"-O2"]);
        }
        add(&[&"-Xclang", &format!("-cl-ext=-all,+{}", self.target.extensions.join(",+"))]);
        add(&[&format!("-D__ERGSCOPE_PRINT_BUFFER={print_buffer}")]);
        add(&[&format!("-D__ERGSCOPE_PRINT_ROOM={}", PrintBuffer::CAPACITY)]);
        add(&[&"-include", &prelude, &"-I", &headers, &format!("-fmacro-prefix-map={}=", scratch.display())]);
        flags.iter().for_each(|flag| add(&[flag]));
        add(&[&"-I."]);
        for (index, bitcode) in self.job.objects.iter().enumerate() {
            let path = scratch.join(format!("object{index}.bc"));
            fs::write(&path, bitcode)?;
            add(&[&"-Xclang", &"-mlink-bitcode-file", &"-Xclang", &path]);
        }
        add(&[&"-Xclang", &"-mlink-builtin-bitcode", &"-Xclang", &self.toolchain.library]);
        Ok(arguments)
    }

    fn key(&mut self, arguments: &[OsString]) -> Result<Key, BuildError> {
        let scratch = self.scratch.path().to_string_lossy().into_owned();
        let mut key = Key::default();
        key.add(format!("{} {:?} {}", env!("CARGO_PKG_VERSION"), self.job.stage, self.toolchain.identity()));
        arguments.iter().for_each(|argument| key.add(argument.to_string_lossy().replace(&scratch, "")));
        key.add(PRELUDE);
        key.add(self.job.source);
        self.job.objects.iter().for_each(|bitcode| key.add(bitcode));
        // Only the preprocessor knows which files a source reads.
        if may_read_files(self.job.source) || may_read_files(self.job.options.as_bytes()) {
            let expanded = self.clang(arguments, &["-E"], self.job.source)?;
            let lines = expanded.split(|&byte| byte == b'\n');
            lines.for_each(|line| match str::from_utf8(line) {
                Ok(line) => key.add(line.replace(&scratch, "")),
                Err(_) => key.add(line),
            });
            self.log.clear();
        }
        Ok(key)
    }

    fn compile(mut self, arguments: Vec<OsString>) -> Result<Binary, BuildError> {
        let (kernels, code) = if self.job.stage == Stage::Executable {
            let (built, log) = (self.executable(&arguments, &[])?, self.log.clone());
            let items = self.target.least_items(&built.1);
            // Unrolling may take so many registers that a full work-group no longer fits.
            let rolled =
                (items < self.target.group_items).then(|| self.executable(&arguments, limits::ROLLED));
            self.log = log;
            rolled
                .and_then(Result::ok)
                .filter(|(_, code)| self.target.least_items(code) > items)
                .unwrap_or(built)
        } else {
            (Vec::new(), self.clang(&arguments, &["-c", "-emit-llvm"], self.job.source)?)
        };
        Ok(Binary { target: self.target.name.into(), stage: self.job.stage, kernels, log: self.log, code })
    }

    /// Where the back end meets one of its limits, tries again with its remedy.
    fn executable(
        &mut self,
        arguments: &[OsString],
        flags: &[&str],
    ) -> Result<(Vec<Signature>, Vec<u8>), BuildError> {
        const BACK_END: [&str; 6] = ["-x", "ir", "-O2", "-Xclang", "-disable-llvm-passes", "-w"];
        let target = self.target;
        let mut remedies = flags.to_vec();
        loop {
            self.log.clear();
            let text =
                self.clang(arguments, &[&remedies[..], &["-S", "-emit-llvm"]].concat(), self.job.source)?;
            let kernels = signature::read(&String::from_utf8_lossy(&text), target.address_bits / 8);
            let kernels = kernels.map_err(|kernel| {
                BuildError::Failed(format!(
                    "{}error: kernel `{kernel}` has a parameter that cannot be passed\n",
                    self.log
                ))
            })?;
            let warnings = self.log.len();
            match self.clang(&[], &[target.flags, &BACK_END, &[target.emit], &remedies].concat(), &text) {
                Err(BuildError::Failed(_)) if self.log.len() > warnings => {}
                code => return Ok((kernels, code?)),
            }
            let messages = limits::without_addresses(&self.log.split_off(warnings));
            let Some(limit) = target.limits.iter().find(|limit| limit.shows_in(&messages)) else {
                return Err(BuildError::Failed(format!("{}{messages}", self.log)));
            };
            if limit.remedy.iter().all(|flag| remedies.contains(flag)) {
                const NOTE: &str = "note: LLVM's back end for this GPU cannot compile the program";
                return Err(BuildError::Failed(format!(
                    "{}{messages}{NOTE}: {}\n",
                    self.log, limit.explanation
                )));
            }
            remedies.extend(limit.remedy);
        }
    }

    fn clang(&mut self, arguments: &[OsString], more: &[&str], input: &[u8]) -> Result<Vec<u8>, BuildError> {
        let arguments: Vec<OsString> =
            arguments.iter().cloned().chain(more.iter().map(OsString::from)).collect();
        let directory = Some(self.job.directory).filter(|path| path.is_dir()).unwrap_or(self.scratch.path());
        let product = self.toolchain.run(&arguments, input, directory, self.scratch.path(), &mut self.log)?;
        product.ok_or_else(|| BuildError::Failed(self.log.clone()))
    }
}

/// Errs on the side of yes. Only letters count, because a backslash may split a word.
fn may_read_files(source: &[u8]) -> bool {
    let letters: String =
        source.iter().filter(|byte| byte.is_ascii_lowercase()).map(|&byte| char::from(byte)).collect();
    ["include", "import", "embed"].iter().any(|directive| letters.contains(directive))
}

/// What one kernel of a source file needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelResources {
    /// The kernel's name.
    pub name: String,
    /// Its registers and memory.
    pub resources: Resources,
    /// The work-group size that it requires, if any.
    pub group_size: Option<[u32; 3]>,
}

/// Compiles an OpenCL file with a program's build `options`, and lists its kernels.
pub fn kernel_resources(isa: Isa, path: &Path, options: &str) -> Result<Vec<KernelResources>, BuildError> {
    use io::Read;
    let refuse =
        |problem: &dyn std::fmt::Display| BuildError::Failed(format!("{}: {problem}", path.display()));
    let mut source = Vec::new();
    let read = fs::File::open(path).and_then(|file| file.take(LARGEST_PROGRAM).read_to_end(&mut source));
    if read.map_err(|error| refuse(&error))? as u64 == LARGEST_PROGRAM {
        return Err(refuse(&"a source must be under 256 MiB"));
    }
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let options = format!("{options} -I \"{}\"", folder.to_string_lossy().replace('"', "\\\""));
    let job = Job { source: &source, options: &options, ..Job::new(Stage::Executable, ".".as_ref()) };
    let binary = Compiler::new(isa).build(&job).map_err(|error| match error {
        BuildError::Failed(log) => {
            BuildError::Failed(log.trim_end().replace("<stdin>", &path.to_string_lossy()))
        }
        other => other,
    })?;
    let module = Module::load(isa, &binary.code, &mut DeviceMemory::new(DeviceMemory::MAX_CAPACITY));
    let module = module.map_err(|error| refuse(&error))?;
    let describe = |Signature { name, group_size, .. }| {
        Some(KernelResources { resources: module.kernel(&name)?.resources(), name, group_size })
    };
    Ok(binary.kernels.into_iter().filter_map(describe).collect())
}
