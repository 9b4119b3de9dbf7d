//! The blocks that a trace has run, by their address. A core's wrong path follows them too.

use ergscope_x86::uop::{Branch, BranchKind, Cracked, Outline, Reg};
use rustc_hash::FxHashMap;

use super::record::{FLAGS, INSTRUCTION_POINTER, STACK_POINTER, Shape};

const LONGEST_INSTRUCTION: u64 = 15;
/// The cache starts afresh when it has built this many instructions, which take some tens of MB.
const MOST_INSTRUCTIONS: usize = 1 << 18;

pub(super) struct Blocks {
    by_start: FxHashMap<u64, Block>,
    instructions: usize,
    /// The register of each name that has been met, and how many operands have had each numbered register.
    registers: [Option<usize>; 256],
    operands: [u64; Reg::NUMBERED],
}

struct Block {
    shapes: Box<[Shape]>,
    code: Cracked,
}

/// Whether `next` can be the address after the instruction at `address`.
#[inline]
pub(super) fn follows(address: u64, next: u64) -> bool {
    (1..=LONGEST_INSTRUCTION).contains(&next.wrapping_sub(address))
}

impl Blocks {
    pub(super) fn new() -> Blocks {
        Blocks { by_start: FxHashMap::default(), instructions: 0, registers: [None; _], operands: [0; _] }
    }

    #[inline]
    pub(super) fn get(&self, start: u64) -> Option<&Cracked> {
        self.by_start.get(&start).map(|block| &block.code)
    }

    #[inline]
    pub(super) fn get_mut(&mut self, start: u64) -> Option<&mut Cracked> {
        self.by_start.get_mut(&start).map(|block| &mut block.code)
    }

    /// The block of these instructions, after which the trace goes to `next`. It takes the place of any other at its address.
    #[inline]
    pub(super) fn find(&mut self, shapes: &[Shape], next: Option<u64>) -> &mut Cracked {
        let start = shapes[0].address;
        if self.by_start.get(&start).is_none_or(|block| *block.shapes != *shapes) {
            self.build(shapes, next);
        }
        self.get_mut(start).expect("the block has been built")
    }

    #[inline(never)]
    fn build(&mut self, shapes: &[Shape], next: Option<u64>) {
        if self.instructions >= MOST_INSTRUCTIONS {
            (self.by_start, self.instructions) = (FxHashMap::default(), 0);
        }
        let (start, last) = (shapes[0].address, shapes[shapes.len() - 1]);
        let kind = last.branch_kind();
        // A record has no length. These are x86's usual ones, until the trace shows better.
        let usual = last.address + if kind == Some(BranchKind::Call) { 5 } else { 2 };
        let end = next.filter(|&next| kind.is_none() && follows(last.address, next)).unwrap_or(usual);
        let branch = kind.map(|kind| Branch { kind, address: last.address, target: 0, fall_through: end });
        let outlines: Vec<Outline> = shapes.iter().map(|shape| self.outline(shape, start)).collect();
        let code = Cracked::of_outlines(start..end, &outlines, branch);
        let old = self.by_start.insert(start, Block { shapes: shapes.into(), code });
        self.instructions = self.instructions + shapes.len() - old.map_or(0, |old| old.shapes.len());
    }

    fn outline(&mut self, shape: &Shape, start: u64) -> Outline {
        // As with decoded code, a stack engine moves the pointer for a push, a pop, a call or a return.
        let is_stacked = shape.loads + shape.stores > 0 && shape.reads.contains(&STACK_POINTER);
        let writes = shape.writes.map(|name| if is_stacked && name == STACK_POINTER { 0 } else { name });
        Outline {
            offset: (shape.address - start) as u16,
            sources: self.operands(shape.reads, Reg::NONE),
            results: self.operands(writes, Reg::SINK),
            loads: shape.loads,
            stores: shape.stores,
        }
    }

    /// The first three registers that matter.
    fn operands(&mut self, names: [u8; 4], padding: Reg) -> [Reg; 3] {
        let matters = |&(place, name): &(usize, u8)| {
            name != 0 && name != INSTRUCTION_POINTER && !names[..place].contains(&name)
        };
        let mut registers =
            names.into_iter().enumerate().filter(matters).map(|(_, name)| self.register(name));
        [(); 3].map(|()| registers.next().unwrap_or(padding))
    }

    /// Once every register has a name, a new name shares the one that has been used least.
    fn register(&mut self, name: u8) -> Reg {
        if name == FLAGS {
            return Reg::STATUS;
        }
        let least_used = || (0..Reg::NUMBERED).min_by_key(|&number| self.operands[number]).unwrap_or(0);
        let number = *self.registers[usize::from(name)].get_or_insert_with(least_used);
        self.operands[number] += 1;
        Reg::numbered(number)
    }
}
