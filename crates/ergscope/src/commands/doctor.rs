//! `ergscope doctor`: what this host has, and what each missing part would allow.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ergscope_gpu_isa::Isa;
use ergscope_report::printable;
use rustix::fs::{Access, access};

/// Where a part was found, or else what to do about it.
type Finding = Result<String, String>;

struct Part {
    name: &'static str,
    allows: &'static str,
    find: fn() -> Finding,
}

const PARTS: &[Part] = &[
    Part { name: "JIT", allows: "faster functional runs and skips", find: jit },
    Part {
        name: "32-bit libraries",
        allows: "dynamically linked 32-bit programs",
        find: || file(&["/lib/ld-linux.so.2"], "libc6-i386"),
    },
    Part {
        name: "C compiler",
        allows: "the workloads of `ergscope bench`",
        find: || programs(&["cc"], "gcc"),
    },
    Part {
        name: "OpenCL for Evergreen",
        allows: "kernels from source on cypress",
        find: || opencl(Isa::Evergreen),
    },
    Part {
        name: "OpenCL for Southern Islands",
        allows: "kernels from source on tahiti and apu",
        find: || opencl(Isa::SouthernIslands),
    },
    Part {
        name: "OpenCL for NVIDIA",
        allows: "kernels from source on gtx480, v100 and h100",
        find: || opencl(Isa::Ptx),
    },
    Part {
        name: "OpenCL headers",
        allows: "building OpenCL programs",
        find: || file(&["/usr/include/CL/cl.h", "/usr/local/include/CL/cl.h"], "ocl-icd-opencl-dev"),
    },
    Part { name: "Kernel cache", allows: "compiling each OpenCL kernel only once", find: kernel_cache },
    Part { name: "CUDA compiler", allows: "building CUDA programs with `ergscope cc`", find: cuda },
    Part {
        name: "Slurm",
        allows: "`ergscope sweep --executor slurm`",
        find: || programs(&["sbatch", "squeue", "scancel", "scontrol"], "slurm-client"),
    },
];

pub(crate) fn run() -> anyhow::Result<ExitCode> {
    let mut out = io::stdout();
    let width = PARTS.iter().map(|part| part.name.len()).max().unwrap_or(0);
    for Part { name, allows, find } in PARTS {
        match find() {
            Ok(place) => writeln!(out, "ok       {name:width$}  {}", printable(&place))?,
            Err(advice) => {
                writeln!(out, "missing  {name:width$}  would allow {allows}")?;
                writeln!(out, "           {}", printable(&advice))?;
            }
        }
    }
    writeln!(out, "\nEach part is optional. The packages' names are Debian's.")?;
    Ok(ExitCode::SUCCESS)
}

fn jit() -> Finding {
    match ergscope_x86::jit_obstacle() {
        None => Ok("hot guest code is translated to host code".into()),
        Some(obstacle) => Err(obstacle.into()),
    }
}

fn file(places: &[&str], package: &str) -> Finding {
    let found = places.iter().find(|place| Path::new(place).is_file());
    found
        .map(|&place| place.into())
        .ok_or_else(|| format!("there is no {}: `apt install {package}`", places[0]))
}

/// All of these must be on `PATH`. The first stands for them.
fn programs(names: &[&str], package: &str) -> Finding {
    let search = env::var_os("PATH").unwrap_or_default();
    let find = |name: &&str| {
        let mut candidates = env::split_paths(&search).map(|folder| folder.join(name));
        let found = candidates.find(|path| path.is_file() && access(path, Access::EXEC_OK).is_ok());
        found.ok_or_else(|| format!("{name} is not on PATH: `apt install {package}`"))
    };
    let paths: Vec<PathBuf> = names.iter().map(find).collect::<Result<_, _>>()?;
    Ok(paths[0].display().to_string())
}

fn opencl(isa: Isa) -> Finding {
    let (clang, library) = ergscope_runtime::opencl_compiler(isa).map_err(|error| error.to_string())?;
    Ok(format!("{} with {}", clang.display(), library.display()))
}

fn cuda() -> Finding {
    let clang = ergscope_runtime::cuda_compiler().map_err(|error| error.to_string())?;
    let trial = Command::new(&clang).args(["-x", "c++", "-E", "-include", "cstdlib", "/dev/null"]).output();
    if trial.is_ok_and(|trial| trial.status.success()) {
        Ok(clang.display().to_string())
    } else {
        Err(format!("{} finds no C++ library: `apt install g++`", clang.display()))
    }
}

fn kernel_cache() -> Finding {
    let folder = ergscope_runtime::kernel_cache().ok_or("set HOME or XDG_CACHE_HOME to an absolute path")?;
    // The first build makes the folders that are not there yet.
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    if existing.is_dir() && access(existing, Access::WRITE_OK).is_ok() {
        Ok(folder.display().to_string())
    } else {
        Err(format!("nothing can be made in {}: set XDG_CACHE_HOME to another folder", existing.display()))
    }
}
