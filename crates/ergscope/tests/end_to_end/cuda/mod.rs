//! CUDA programs, built by `ergscope cc`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::{ERGSCOPE, MODES, Run, Scratch, text};

const FUNCTIONAL: &str = MODES[0];
const EMPTY_KERNEL: &str =
    "__global__ void idle() {}\nint main() { idle<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n";

static API: LazyLock<String> = LazyLock::new(|| build("tests/end_to_end/cuda/api.cu"));
static DEVICE: LazyLock<String> = LazyLock::new(|| build("tests/end_to_end/cuda/device.cu"));

/// Builds a source of this package, and returns the program's path.
fn build(source: &str) -> String {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
    let program =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(source.with_extension("cuda").file_name().unwrap());
    let output = Command::new(ERGSCOPE).arg("cc").arg(source).arg("-o").arg(&program).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    program.display().to_string()
}

/// Runs a part of a program, whose own checks must all hold.
#[track_caller]
fn passes(options: &str, program: &str, part: &str, printed: &str) -> Run {
    let run = Scratch::new().run(options, &[program, part]);
    assert_eq!(run.printed(), format!("{printed}done\n"), "{options} {part}: {}", run.errors());
    run
}

#[track_caller]
fn says(run: &Run, words: &[&str]) {
    // The summary wraps its lines.
    let said = run.errors().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.iter().all(|word| said.contains(word)), "wanted {words:?} in: {said}");
}

#[test]
fn a_program_gets_v100_or_the_gpu_that_was_asked_for() {
    passes(FUNCTIONAL, &API, "properties", "Tesla V100 7.0, 80 SMs\n");
    passes("--mode functional --gpu gtx480", &API, "properties", "GeForce GTX 480 2.0, 15 SMs\n");
    passes("--mode functional --gpu h100 --set gpu.units=7", &API, "properties", "H100 9.0, 7 SMs\n");
    let run = Scratch::new().run("--mode functional --gpu tahiti", &[&API, "properties"]);
    assert_eq!(run.output.status.code(), Some(125));
    says(&run, &["needs an NVIDIA GPU", "--gpu"]);
}

#[test]
fn memory_symbols_and_launches_work() {
    for part in ["memory", "symbols", "launches"] {
        passes(FUNCTIONAL, &API, part, "");
    }
}

#[test]
fn streams_events_and_host_functions_keep_their_order() {
    for mode in MODES {
        passes(mode, &API, "streams", "");
    }
}

#[test]
fn a_refused_call_gives_its_code_and_a_warning() {
    let run = passes(FUNCTIONAL, &API, "errors", "");
    says(
        &run,
        &["was not launched", "not within an allocation", "wrote just outside an allocation of 16 bytes"],
    );
}

#[test]
fn a_fault_sticks_until_the_device_is_reset() {
    for mode in MODES {
        says(&passes(mode, &API, "faults", ""), &["stray", "assert(value > 0)"]);
    }
}

#[test]
fn a_kernel_prints_after_what_the_host_has_printed() {
    passes(
        FUNCTIONAL,
        &API,
        "printing",
        "before\nthread 0  0.00 1099511627776\nthread 1  0.50 1099511627776\n",
    );
}

#[test]
fn intrinsics_halves_and_tensor_products_are_right() {
    for part in ["intrinsics", "halves"] {
        passes(FUNCTIONAL, &DEVICE, part, "");
    }
}

#[test]
fn a_divergent_warp_meets_again_before_a_barrier() {
    passes(FUNCTIONAL, &DEVICE, "barriers", "");
}

#[test]
fn device_maths_is_near_the_c_librarys() {
    let run = Scratch::new().run(FUNCTIONAL, &[&build("tests/end_to_end/cuda/maths.cu"), "192"]);
    assert_eq!(run.printed().lines().count(), 32, "{}", run.errors());
    for line in run.printed().lines() {
        let (name, errors) = line.split_once(' ').unwrap();
        let limit = match name {
            "fmod" | "remainder" | "round" => 0.0,
            "erfc" | "erfinv" | "tgamma" | "lgamma" => 8.0,
            _ => 3.0,
        };
        assert!(
            errors.split(' ').all(|units| units.parse::<f64>().unwrap() <= limit),
            "{line}\n{}",
            run.errors()
        );
    }
}

#[test]
fn the_example_runs_and_both_modes_count_alike() {
    let (scratch, program) = (Scratch::new(), build("../../examples/cuda/histogram.cu"));
    let [functional, detailed] = MODES.map(|mode| scratch.run(mode, &[&program]));
    assert!(functional.output.status.success() && detailed.output.status.success(), "{}", detailed.errors());
    assert_eq!(functional.stat("gpu.instructions"), detailed.stat("gpu.instructions"));
    assert_eq!(detailed.stat("gpu.launches"), 2.0);
}

#[test]
fn a_makefile_can_mix_gcc_with_the_toolkit() {
    let scratch = Scratch::new();
    scratch.write(
        "kernel.cu",
        "__global__ void set(int *x) { *x = N; }\nextern \"C\" void fill(int *x) { set << <1, 1 >> > (x); }\n",
    );
    scratch.write(
        "main.c",
        "#include <cuda_runtime.h>\nvoid fill(int *);\nint main(void) { int *x; cudaMallocManaged((void **)&x, 4, 1); \
         fill(x); cudaDeviceSynchronize(); return *x; }\n",
    );
    scratch.prints("cc --toolkit kit");
    let recipe = "kit/bin/nvcc -c -arch sm_20 -DN=42 kernel.cu && gcc -Ikit/include main.c kernel.o -Lkit/lib64 -lcudart -o mixed";
    assert!(scratch.command("sh").args(["-c", recipe]).status().unwrap().success());
    scratch.prints("cc main.c kernel.o -o whole");
    for program in ["./mixed", "./whole"] {
        assert_eq!(scratch.run(FUNCTIONAL, &[program]).output.status.code(), Some(42));
    }
}

#[test]
fn a_program_without_ptx_or_with_a_static_runtime_is_told_how_to_rebuild() {
    let scratch = Scratch::new();
    scratch.write("idle.cu", EMPTY_KERNEL);
    scratch.prints("cc idle.cu -o idle");
    // The kind of the fat binary's one entry follows its header.
    let mut program = fs::read(scratch.path("idle")).unwrap();
    let header = program.windows(8).position(|bytes| bytes == [0x50, 0xed, 0x55, 0xba, 1, 0, 16, 0]).unwrap();
    program[header + 16] = 2;
    scratch.write("idle", program);
    says(&scratch.run(FUNCTIONAL, &["./idle"]), &["holds no PTX", "-gencode"]);

    // A static runtime begins like this.
    let opener = "#include <dlfcn.h>\nint main() { return ((int (*)(int))dlsym(dlopen(\"libcuda.so.1\", RTLD_NOW), \"cuInit\"))(0); }\n";
    scratch.write("static.c", opener);
    scratch.prints("cc static.c -o static");
    says(&scratch.run(FUNCTIONAL, &["./static"]), &["statically", "--cudart shared"]);
}

#[test]
fn cc_says_what_is_wrong() {
    let scratch = Scratch::new();
    scratch.write("bad.cu", "__global__ void kernel() {\n  undeclared();\n}\n");
    let output = scratch.ergscope("cc bad.cu").output().unwrap();
    assert!(output.status.code() == Some(1) && text(&output.stderr).contains("bad.cu:2"));
    scratch.refuses("cc missing.cu", &["missing.cu"]);
    let output = scratch.ergscope("cc bad.cu").env("PATH", "/nonexistent").output().unwrap();
    assert!(text(&output.stderr).contains("apt install clang"));
}
