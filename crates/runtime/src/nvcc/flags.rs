//! nvcc's command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{NvccError, Result, at};

/// Volta's: the oldest with all that the headers offer. Its PTX runs on any of the NVIDIA presets.
const DEFAULT_ARCHITECTURE: u32 = 70;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Product {
    #[default]
    Program,
    Objects,
    Ptx,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Input {
    Cuda(PathBuf),
    Host(PathBuf),
    /// An object, a library or a flag, whose place among the others matters.
    Linker(OsString),
}

#[derive(Debug, Default)]
pub(super) struct Flags {
    pub(super) inputs: Vec<Input>,
    pub(super) output: Option<PathBuf>,
    pub(super) product: Product,
    pub(super) architecture: u32,
    pub(super) standard: Option<String>,
    /// clang's flags for every pass over a source, for the host's pass, and for the device's.
    pub(super) source: Vec<String>,
    pub(super) host: Vec<String>,
    pub(super) device: Vec<&'static str>,
    pub(super) verbose: bool,
    all_cuda: bool,
}

/// The flags that take a value: the short name, and the long one.
#[rustfmt::skip]
const VALUED: [(&str, &str); 28] = [
    ("o", "output-file"), ("I", "include-path"), ("D", "define-macro"), ("U", "undefine-macro"), ("L", "library-path"),
    ("l", "library"), ("O", "optimize"), ("x", "x"), ("isystem", "system-include"), ("include", "pre-include"),
    ("std", "std"), ("arch", "gpu-architecture"), ("gencode", "generate-code"), ("code", "gpu-code"),
    ("Xcompiler", "compiler-options"), ("Xlinker", "linker-options"), ("Xptxas", "ptxas-options"),
    ("ccbin", "compiler-bindir"), ("cudart", "cudart"), ("rdc", "relocatable-device-code"), ("fmad", "fmad"),
    ("ftz", "ftz"), ("prec-div", "prec-div"), ("prec-sqrt", "prec-sqrt"), ("maxrregcount", "maxrregcount"),
    ("default-stream", "default-stream"), ("MF", "dependency-output"), ("MT", "dependency-target-name"),
];

/// Flags that ask for what is so anyway.
#[rustfmt::skip]
const NEEDLESS: [&str; 8] = [
    "m64", "link", "expt-relaxed-constexpr", "expt-extended-lambda", "extended-lambda", "Wno-deprecated-gpu-targets",
    "forward-unknown-to-host-compiler", "allow-unsupported-compiler",
];

const FLUSH_TO_ZERO: [&str; 1] = ["-fgpu-flush-denormals-to-zero"];
const FAST_DIVISION: [&str; 2] = ["-mllvm", "-nvptx-prec-divf32=1"];
const FAST_ROOT: [&str; 2] = ["-mllvm", "-nvptx-prec-sqrtf32=0"];

fn usage<T>(message: String) -> Result<T> {
    Err(NvccError::Usage(message))
}

impl Flags {
    pub(super) fn parse(arguments: &[OsString], warn: &mut dyn FnMut(String)) -> Result<Flags> {
        let (mut flags, mut arguments) = (Flags::default(), arguments.iter());
        while let Some(argument) = arguments.next() {
            let Some(flag) = argument.to_str().filter(|text| text.starts_with('-')) else {
                flags.add_file(argument.as_ref())?;
                continue;
            };
            let name = flag.trim_start_matches('-');
            let known = if flags.switch(name) {
                true
            } else if let Some((short, value)) = valued(name) {
                let Some(value) = value.or_else(|| arguments.next()?.to_str()) else {
                    return usage(format!("{flag} needs a value"));
                };
                flags.set(short, value)?
            } else if name.starts_with("Wl,") {
                flags.inputs.push(Input::Linker(argument.clone()));
                true
            } else if name.starts_with(['W', 'f', 'm']) && !flag.starts_with("--") {
                flags.host.push(flag.into());
                true
            } else if ["G", "device-debug", "lineinfo", "generate-line-info", "res-usage"].contains(&name) {
                false
            } else {
                return usage(format!(
                    "{flag} is not one of the nvcc flags that `ergscope cc` takes; see its --help"
                ));
            };
            if !known {
                warn(format!("{flag} has no effect"));
            }
        }
        flags.finish()
    }

    fn add_file(&mut self, path: &Path) -> Result {
        at(path, path.metadata())?;
        self.inputs.push(match path.extension().and_then(|extension| extension.to_str()) {
            Some("cu") => Input::Cuda(path.into()),
            Some("c" | "cc" | "cpp" | "cxx" | "C") => Input::Host(path.into()),
            _ => Input::Linker(path.into()),
        });
        Ok(())
    }

    /// Takes a flag without a value, if it is one.
    fn switch(&mut self, name: &str) -> bool {
        match name {
            "c" | "compile" | "dc" | "device-c" => self.product = Product::Objects,
            "ptx" => self.product = Product::Ptx,
            "v" | "verbose" => self.verbose = true,
            "g" | "debug" => self.host.push("-gdwarf-4".into()),
            "O" => self.host.push("-O1".into()),
            "w" | "pg" | "shared" | "pthread" | "MD" | "MMD" | "MP" => self.host.push(format!("-{name}")),
            "use_fast_math" => {
                self.device.extend([&FLUSH_TO_ZERO[..], &FAST_DIVISION, &FAST_ROOT].concat());
                self.device.push("-D__USE_FAST_MATH__");
            }
            _ => return NEEDLESS.contains(&name),
        }
        true
    }

    /// Takes a flag with a value. Returns whether it is heeded.
    fn set(&mut self, name: &str, value: &str) -> Result<bool> {
        let list = || value.split([',', ' ']).filter(|item| !item.is_empty());
        match (name, value) {
            ("o", _) => self.output = Some(value.into()),
            ("I" | "isystem" | "include", _) => {
                self.source.extend(value.split(',').flat_map(|item| [format!("-{name}"), item.into()]));
            }
            ("D" | "U", _) => self.source.push(format!("-{name}{value}")),
            ("L" | "l", _) => {
                self.inputs.extend(list().map(|item| Input::Linker(format!("-{name}{item}").into())))
            }
            ("Xlinker", _) => {
                self.inputs.extend(list().map(|item| Input::Linker(format!("-Wl,{item}").into())))
            }
            ("Xcompiler", _) => self.host.extend(list().map(String::from)),
            ("O" | "MF" | "MT", _) => self.host.push(format!("-{name}{value}")),
            ("x", "cu") => self.all_cuda = true,
            // The headers need C++11.
            ("std", "c++98" | "c++03") => self.standard = Some("-std=gnu++11".into()),
            ("std", _) => self.standard = Some(format!("-std={}", value.replace("c++", "gnu++"))),
            ("arch", "native" | "all" | "all-major") => {}
            ("arch" | "gencode", _) => self.architecture = self.architecture.max(architecture(value)?),
            ("fmad", "false") => self.device.push("-ffp-contract=off"),
            ("ftz", "true") => self.device.extend(FLUSH_TO_ZERO),
            ("prec-div", "false") => self.device.extend(FAST_DIVISION),
            ("prec-sqrt", "false") => self.device.extend(FAST_ROOT),
            ("fmad" | "prec-div" | "prec-sqrt", "true") | ("ftz" | "rdc", "false") => {}
            ("code" | "cudart", _) | ("default-stream", "legacy" | "null") => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn finish(mut self) -> Result<Flags> {
        if self.architecture == 0 {
            self.architecture = DEFAULT_ARCHITECTURE;
        }
        for input in &mut self.inputs {
            if let (Input::Host(path), true) = (&*input, self.all_cuda) {
                *input = Input::Cuda(path.clone());
            }
        }
        let sources = self.inputs.iter().filter(|input| !matches!(input, Input::Linker(_))).count();
        if self.inputs.is_empty() || (sources == 0 && self.product != Product::Program) {
            return usage("there is no file to compile; try `ergscope cc program.cu -o program`".into());
        }
        if sources > 1 && self.output.is_some() && self.product != Product::Program {
            return usage("with -c or -ptx, -o names the product of only one source".into());
        }
        Ok(self)
    }
}

/// A flag's short name, and its value if that is joined to it.
fn valued(flag: &str) -> Option<(&'static str, Option<&str>)> {
    let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
    let whole =
        VALUED.iter().find(|&&(short, long)| name == short || name == long).map(|&(short, _)| (short, value));
    let joined = |short: &'static str| Some((short, Some(flag.strip_prefix(short)?)));
    let is_other = ["lineinfo", "lib"].contains(&flag);
    whole.or_else(|| ["I", "D", "U", "L", "l", "O"].into_iter().find_map(joined).filter(|_| !is_other))
}

/// The number in `sm_70`, `compute_90a` or `arch=compute_70,code=sm_70`.
fn architecture(value: &str) -> Result<u32> {
    let digits =
        value.split_once('_').and_then(|(_, rest)| rest.split(|next: char| !next.is_ascii_digit()).next());
    match digits.and_then(|digits| digits.parse().ok()) {
        Some(number) => Ok(number),
        None => usage(format!("`{value}` names no GPU architecture; write it like sm_70")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> (Result<Flags>, Vec<String>) {
        let (arguments, mut warnings): (Vec<OsString>, _) =
            (line.split(' ').map(Into::into).collect(), Vec::new());
        (Flags::parse(&arguments, &mut |warning| warnings.push(warning)), warnings)
    }

    #[test]
    fn a_value_may_be_joined_or_apart_and_a_name_short_or_long() {
        for line in [
            "-Ia -DN=1 -lm -arch=sm_60",
            "-I a -D N=1 -l m -arch sm_60",
            "--include-path=a --define-macro N=1 --library=m -gencode arch=compute_60,code=sm_60",
        ] {
            let flags = parse(line).0.unwrap();
            assert_eq!(flags.source, ["-I", "a", "-DN=1"]);
            assert_eq!((flags.architecture, &flags.inputs[..]), (60, &[Input::Linker("-lm".into())][..]));
        }
    }

    #[test]
    fn a_flag_that_does_nothing_warns_and_an_unknown_one_is_refused() {
        assert_eq!(
            parse("-lineinfo -Xptxas -v -m64 -lm").1,
            ["-lineinfo has no effect", "-Xptxas has no effect"]
        );
        for line in ["--frobnicate", "-lm -o", "-arch=volta -lm", "-c", "missing.cu"] {
            assert!(parse(line).0.is_err(), "{line}");
        }
    }
}
