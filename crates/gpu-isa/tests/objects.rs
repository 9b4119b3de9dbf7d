//! Reading and listing the compiler's objects, sound and damaged.

mod common;

use common::{compile, pipe, random};
use ergscope_gpu_isa::{Argument, Counts, DeviceMemory, Grid, Isa, Launch, LoadError, Module, WorkGroup};

const SI: Isa = Isa::SouthernIslands;
const SOURCES: [&str; 2] = [include_str!("kernels/memory.cl"), include_str!("kernels/arithmetic.cl")];

fn load(object: &[u8]) -> Result<Module, LoadError> {
    Module::load(SI, object, &mut DeviceMemory::new(1 << 20))
}

#[test]
fn the_listing_has_the_text_and_the_bytes_that_llc_prints() {
    for source in SOURCES {
        let bitcode = compile(source, "-emit-llvm");
        let listing = SI.disassemble(&pipe("llc-15 -mcpu=tahiti -filetype=obj", &bitcode)).unwrap();
        let reference = String::from_utf8(pipe("llc-15 -mcpu=tahiti -show-mc-encoding", &bitcode)).unwrap();
        let ours: Vec<_> = listing.lines().filter_map(|line| line.split_once("//")).collect();
        let theirs: Vec<_> = reference.lines().filter_map(|line| line.split_once("; encoding: [")).collect();
        assert!(ours.len() == theirs.len() && ours.len() > 500, "{} and {} lines", ours.len(), theirs.len());
        // An `A` is a byte of an address, for which llc prints a label.
        for ((text, words), (their_text, bytes)) in
            ours.into_iter().zip(theirs).filter(|(_, (_, bytes))| !bytes.contains('A'))
        {
            let words = words.split_whitespace().skip(1).map(|word| u32::from_str_radix(word, 16).unwrap());
            let our_bytes: Vec<_> =
                words.flat_map(u32::to_le_bytes).map(|byte| format!("{byte:#04x}")).collect();
            assert_eq!(
                (text.trim(), &*our_bytes.join(",")),
                (their_text.trim(), bytes.trim_end_matches(']'))
            );
        }
    }
}

#[test]
fn a_kernel_tells_its_resources() {
    let module = load(&compile(SOURCES[0], "")).unwrap();
    let (reduce, calls) =
        (module.kernel("reduce").unwrap().resources(), module.kernel("calls").unwrap().resources());
    assert_eq!((reduce.local_bytes, reduce.scratch_bytes, calls.local_bytes), (1024, 0, 0));
    assert!((400..500).contains(&calls.scratch_bytes) && (3..10).contains(&reduce.vector_registers));
    assert!(module.kernel("pick").is_none(), "a function is no kernel");
}

#[test]
fn an_undefined_function_is_named() {
    let object = compile("int missing(void); kernel void k(global int *out) { *out = missing(); }", "");
    assert_eq!(load(&object).unwrap_err(), LoadError::Undefined(vec!["missing".into()]));
}

#[test]
fn objects_for_other_machines_are_refused() {
    for command in ["llvm-mc-15 -triple=x86_64-linux", "llvm-mc-15 -triple=amdgcn-mesa-mesa3d -mcpu=gfx900"] {
        assert!(matches!(
            load(&pipe(&format!("{command} -filetype=obj"), b"")),
            Err(LoadError::Malformed(_))
        ));
    }
    assert!(matches!(load(b""), Err(LoadError::Malformed(_))));
}

#[test]
fn damaged_objects_are_refused_or_run_without_a_panic() {
    let sound = compile(SOURCES[0], "");
    let mut next = random(1);
    let (mut refused, mut faulted, mut ended) = (0, 0, 0);
    for round in 0..1500 {
        let mut object = sound.clone();
        // The tables are at the end, and half of the rounds aim there.
        let first = if round % 2 == 0 { 0 } else { object.len() - 2048 };
        for _ in 0..1 + next() % 24 {
            object[first + next() as usize % (sound.len() - first)] =
                [0, 0xff, next() as u8][next() as usize % 3];
        }
        if round % 20 == 0 {
            object.truncate(next() as usize % sound.len());
        }
        if round % 10 < 2 {
            let _ = SI.disassemble(&object);
        }
        let mut memory = DeviceMemory::new(1 << 20);
        let Ok(module) = Module::load(SI, &object, &mut memory) else {
            refused += 1;
            continue;
        };
        let arguments = [(); 2].map(|()| Argument::Buffer(memory.allocate(4096).unwrap_or(0)));
        for kernel in module.kernels() {
            let Ok(launch) = Launch::new(kernel, Grid::linear(1, 100), &arguments, &mut memory) else {
                continue;
            };
            let mut group = WorkGroup::new(&launch, 0);
            group.start(0);
            match group.run(&mut memory, &mut Counts::default(), 300) {
                Ok(_) => ended += u32::from(group.ended()),
                Err(_) => faulted += 1,
            }
        }
    }
    assert!(refused > 100 && faulted > 100 && ended > 100, "{refused}, {faulted}, {ended}");
}
