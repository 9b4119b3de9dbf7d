//! 32-bit programs, and the prebuilt kernels that Multi2Sim's benchmarks bring with them.

mod container;

use std::collections::BTreeSet;

use ergscope_engine::Random;
use ergscope_gpu_isa::{Argument, DeviceMemory, Grid, Isa, Launch, Module};

use self::container::{CODE, METADATA, assemble, binary};
use crate::support::{MODES, Scratch, text};

const FUNCTIONAL: &str = "--mode functional";
/// Untouched; `in[192]`; `in[320]`, which is past the buffer and reads as 0; and `in[193]`. Each is × 3 − 5 + 1000.
const RESULTS: &str = "0: 0 1571 995 1574\n";

fn gcc(scratch: &Scratch, arguments: &str) {
    let output = scratch.command("gcc").args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
}

/// Builds a 32-bit `./host`. It links with empty functions, since few machines have a 32-bit OpenCL library.
fn build_host(scratch: &Scratch, source: &str, library: &str) {
    let is_function =
        |word: &&str| word.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let functions: BTreeSet<&str> =
        source.split(|next: char| !next.is_alphanumeric()).filter(is_function).collect();
    scratch.write(
        "empty.c",
        functions.iter().map(|name| format!("void {name}(void) {{}}\n")).collect::<String>(),
    );
    scratch.write("host.c", source);
    gcc(scratch, &format!("-m32 -shared empty.c -o empty.so -Wl,-soname,{library}"));
    gcc(scratch, "-m32 -w host.c empty.so -pthread -o host");
}

/// A folder that holds k.bin and `./host`, and the code in k.bin.
fn with_prebuilt() -> (Scratch, Vec<u8>) {
    let scratch = Scratch::new();
    let code = assemble(&scratch, CODE);
    scratch.write("k.bin", binary(&code, METADATA));
    build_host(&scratch, include_str!("prebuilt.c"), "libm2s-opencl.so.1");
    (scratch, code)
}

/// All that the host and the simulator print, on one line.
fn printed(scratch: &Scratch, options: &str, way: &str, substitute: &str) -> String {
    let mut command =
        scratch.ergscope(&format!("run {FUNCTIONAL} {options} --force --out out -- ./host {way}"));
    let output = command.env("M2S_OPENCL_BINARY", substitute).output().unwrap();
    (text(&output.stdout) + &text(&output.stderr)).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(output: &str, words: &[&str]) {
    assert!(words.iter().all(|word| output.contains(word)), "wanted {words:?} in: {output}");
}

#[test]
fn a_32_bit_program_runs_in_every_mode_and_has_a_profile_and_a_listing() {
    let scratch = Scratch::new();
    scratch.write(
        "old.c",
        r#"#include <pthread.h>
           #include <stdio.h>
           void *harmonic(void *sum) { for (int i = 1; i < 500; i++) *(double *)sum += 1.0 / i; return 0; }
           int main(void) {
               double sum = 0; pthread_t thread; char digits = 0x19;
               pthread_create(&thread, 0, harmonic, &sum); pthread_join(thread, 0);
               asm("pusha; popa; add $3, %%al; daa; call 1f; 1: add $4, %%esp" : "+a"(digits));
               printf("%.15f %x\n", sum, digits);
           }"#,
    );
    gcc(&scratch, "-m32 -O1 -static -pthread old.c -o old");
    for mode in MODES {
        let run = scratch.like_host(&format!("{mode} --profile"), &["./old"]);
        let functions = std::fs::read_to_string(run.folder.join("functions.csv")).unwrap();
        assert!(functions.lines().any(|line| line.starts_with("harmonic,old,1,")), "{functions}");
    }
    says(&scratch.prints("disasm old --function main"), &["pusha", "daa", "%esp"]);
}

#[test]
fn a_32_bit_program_sees_the_same_opencl_as_a_64_bit_one() {
    let scratch = Scratch::new();
    build_host(&scratch, include_str!("../opencl/host.c"), "libOpenCL.so.1");
    gcc(&scratch, "-w host.c -pthread -lOpenCL -o host64");
    // The first line of "printing" shows the host's own `long`.
    for (part, skipped) in [("buffers", 0), ("events", 0), ("printing", 1)] {
        let [narrow, wide] = ["./host", "./host64"].map(|host| scratch.run(FUNCTIONAL, &[host, part]));
        assert!(narrow.output.status.success(), "{}", narrow.errors());
        assert!(
            narrow.printed().lines().skip(skipped).eq(wide.printed().lines().skip(skipped)),
            "{}",
            narrow.printed()
        );
    }
}

#[test]
fn a_prebuilt_kernel_runs_however_it_reaches_the_gpu() {
    let (scratch, _) = with_prebuilt();
    for way in ["binary", "ioctl", "syscall"] {
        assert_eq!(scratch.run(FUNCTIONAL, &["./host", way]).printed(), RESULTS, "{way}");
    }
    let timed = scratch.run("--mode detailed", &["./host", "ioctl"]);
    assert!(timed.printed() == RESULTS && timed.stat("gpu.instructions") > 0.0);
    says(&printed(&scratch, "", "source", "k.bin"), &[RESULTS.trim()]);
    says(&printed(&scratch, "--env M2S_OPENCL_BINARY=k.bin", "source", "absent.bin"), &[RESULTS.trim()]);
    gcc(&scratch, "-w host.c -lOpenCL -o host64");
    assert_eq!(scratch.run(FUNCTIONAL, &["./host64", "binary"]).printed(), RESULTS);
    says(
        &scratch.prints("disasm k.bin --function k"),
        &["k:\n\ts_mov_b32 m0, -1", "tbuffer_store_format_x v2", "s_endpgm"],
    );
}

#[test]
fn pointers_that_share_a_view_reach_their_own_buffers() {
    let (scratch, _) = with_prebuilt();
    // Nothing guards the end of a buffer behind a shared view, so this kernel reads `in[i]`.
    let code = assemble(&scratch, &CODE.replace("0x50", "0x58").replace("offset:4", ""));
    scratch.write("k.bin", binary(&code, &METADATA.replace("uav:10", "uav:11")));
    assert_eq!(scratch.run(FUNCTIONAL, &["./host", "binary"]).printed(), "0: 0 1568 1952 1571\n");
}

#[test]
fn what_a_prebuilt_kernel_cannot_do_is_refused_by_name() {
    let (scratch, code) = with_prebuilt();
    says(&printed(&scratch, "", "source", "absent.bin"), &["-11:", "M2S_OPENCL_BINARY", "absent.bin"]);
    says(&printed(&scratch, "--gpu gtx480", "binary", ""), &["-42:", "another family"]);
    scratch.write("k.bin", binary(&code, &METADATA.replace("tahiti", "cypress")));
    says(&printed(&scratch, "", "binary", ""), &["-42:", "cypress"]);
    scratch.refuses("disasm k.bin", &["k.bin", "cypress"]);
    scratch.write("k.bin", binary(&code, &format!("{METADATA};image:picture:2D:RO:0:1:80\n")));
    says(&printed(&scratch, "", "binary", ""), &["-47:", "`k` cannot run: it uses images"]);
    says(&printed(&scratch, "", "ioctl", ""), &["could not go on", "it uses images"]);
}

#[test]
fn a_damaged_binary_never_panics_the_loader() {
    let sound = binary(&assemble(&Scratch::new(), CODE), METADATA);
    let value = |size| Argument::Value { bytes: vec![0; size], alignment: 1 };
    let arguments = [Argument::Buffer(0), Argument::Buffer(0), Argument::Local(4), value(4), value(1)];
    let (mut random, mut launched, trials) = (Random::new(1), 0, 2 * sound.len());
    for trial in 0..trials {
        let (mut damaged, mut memory) = (sound.clone(), DeviceMemory::new(1 << 24));
        damaged[trial / 2] = if trial % 2 == 0 { 0xff } else { random.next_u64() as u8 };
        let Ok(module) = Module::load(Isa::SouthernIslands, &damaged, &mut memory) else { continue };
        let launch = |kernel| Launch::new(kernel, Grid::linear(1, 64), &arguments, &mut memory).ok();
        launched += module.kernels().iter().filter_map(launch).count();
    }
    assert!(launched > trials / 4 && launched < trials, "{launched} of {trials}");
}
