//! `ergscope cc`: builds a CUDA program with clang.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use ergscope_runtime::{NvccError, nvcc, write_cuda_toolkit};

use crate::terminal;

const FLAGS: &str = "\
The flags are nvcc's:
  -o FILE, -c, -ptx, -shared, -x cu     what to make
  -I, -D, -U, -include, -isystem, -std  for the sources
  -O, -g, -w, -Xcompiler                for the host's code; device code is always optimised
  -L, -l, -Xlinker                      for the linker
  -arch=sm_NN, -gencode                 sets __CUDA_ARCH__; the default is sm_70
  --use_fast_math, -fmad, -ftz, -prec-div, -prec-sqrt
  -v                                    shows clang's commands

Example: ergscope cc -O2 saxpy.cu -o saxpy && ergscope run -- ./saxpy";

#[derive(clap::Args)]
#[command(after_help = FLAGS)]
pub(crate) struct Args {
    /// Write a folder that makefiles can use in place of /usr/local/cuda
    #[arg(long, value_name = "DIR", conflicts_with = "arguments")]
    toolkit: Option<PathBuf>,
    /// Flags, and .cu, .c, .cpp, .o and .a files
    #[arg(allow_hyphen_values = true, trailing_var_arg = true, required_unless_present = "toolkit")]
    arguments: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let outcome = match args.toolkit {
        Some(folder) => write_cuda_toolkit(&folder, &[env::current_exe()?.as_os_str(), "cc".as_ref()]),
        None => nvcc(&args.arguments, &mut |warning| terminal::warn(&warning)),
    };
    match outcome {
        Err(NvccError::Refused) => Ok(ExitCode::FAILURE),
        outcome => Ok(outcome.map(|()| ExitCode::SUCCESS)?),
    }
}
