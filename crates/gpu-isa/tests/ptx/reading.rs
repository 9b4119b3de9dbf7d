use ergscope_gpu_isa::{Argument, Counts, DeviceMemory, Grid, Isa, Launch, Module, WorkGroup};

use crate::common::random;
use crate::{OPTIMISED, kernel};

#[test]
fn bad_text_is_refused_with_its_line_and_instruction() {
    for (body, why) in [
        ("frobnicate.u32 %r0, %r1;", "`frobnicate.u32`: the instruction is unknown"),
        ("tex.1d.v4.f32.s32 {%r0}, [t, {%r1}];", "`tex.1d.v4.f32.s32`: the instruction is unknown"),
        ("add.u32 %r0, %r1;", "`add.u32`: it has too few"),
        ("add.u32 %r0, %r1, %r4;", "`add.u32`: `%r4` is not declared"),
        ("add.odd.u32 %r0, %r1, 1;", "`add.odd.u32`: `.odd` is not supported"),
        ("ld.u32 %r0, [%at;", "`ld.u32`: expected `]`"),
        ("bra nowhere;", "`bra`: there is no label `nowhere`"),
        (".local .b8 big[600000];", "`big` ends beyond the limit"),
        (&"{".repeat(100), "blocks may nest"),
    ] {
        let mut memory = DeviceMemory::new(1 << 20);
        let error = Module::load(Isa::Ptx, kernel(body).as_bytes(), &mut memory).unwrap_err().to_string();
        assert!(error.contains(&format!("line 7: {why}")), "{error}");
    }
}

#[test]
fn a_module_that_fails_leaves_no_variables() {
    let mut memory = DeviceMemory::new(1 << 20);
    let text = b".version 7.0 .global .u32 x = 1; .extern .func f(); .entry k() { call f; }";
    let error = Module::load(Isa::Ptx, text, &mut memory).unwrap_err().to_string();
    assert_eq!((error.ends_with("not defined: f"), memory.used()), (true, 0));
}

#[test]
fn marks_and_line_ends_of_other_systems_are_read() {
    let text = format!("\u{feff}{}\0", kernel("/* nothing */").replace('\n', "\r\n"));
    assert!(Isa::Ptx.disassemble(text.as_bytes()).unwrap().contains(".entry k"));
}

#[test]
fn damaged_text_is_refused_or_runs_without_a_panic() {
    let text = String::from_utf8_lossy(&OPTIMISED);
    let words: Vec<&str> = text.split_inclusive([' ', '\t', '.', ',', ';', '[', '+']).collect();
    let (mut next, mut loaded) = (random(7), 0);
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(600, |rounds| rounds.parse().unwrap()) {
        let mut damaged = words.clone();
        let mut pick = || next() as usize % words.len();
        let at = pick();
        let alike =
            (0..50).map(|_| words[pick()]).find(|word| word.chars().last() == words[at].chars().last());
        damaged[at] = alike.unwrap_or("\u{e9}");
        let mut memory = DeviceMemory::new(1 << 24);
        let Ok(module) = Module::load(Isa::Ptx, damaged.concat().as_bytes(), &mut memory) else { continue };
        loaded += 1;
        let buffer = Argument::Buffer(memory.allocate(1024).unwrap());
        for kernel in module.kernels() {
            let arguments = vec![buffer.clone(); kernel.parameter_sizes().len()];
            if let Ok(launch) = Launch::new(kernel, Grid::linear(1, 33), &arguments, &mut memory) {
                let mut group = WorkGroup::new(&launch, 0);
                group.start(0);
                group.run(&mut memory, &mut Counts::default(), 500).ok();
            }
        }
    }
    assert!(loaded > 50, "{loaded}");
}
