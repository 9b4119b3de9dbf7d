//! Writes the host code of one block.

mod arithmetic;
mod control;
mod copy;
mod flags;
mod memory;
mod stack;

use iced_x86::{CodeSize, Encoder, FlowControl, Instruction, InstructionInfoFactory};

use super::assembler::{Alu, Assembler, Condition};
use super::gate::BUDGET;
use super::host::Features;
use super::plan::{Action, Plan, plan};
use super::{Exit, Source};
use crate::op::Op;

/// The bytes of the stub through which an exit is taken.
pub(super) const STUB_BYTES: u32 = 10;

/// A jump to a fixed guest address. It leads to its stub while there is no translation.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub(super) target: u64,
    pub(super) site: u32,
    pub(super) stub: u32,
}

pub(super) struct Translation {
    pub(super) code: Vec<u8>,
    pub(super) exits: Vec<Exit>,
    pub(super) links: Vec<Link>,
}

struct Translator {
    code: Assembler,
    /// The bytes in a pointer of the guest.
    word: u8,
    first_stub: u32,
    exits: Vec<Exit>,
    links: Vec<Link>,
    flags: flags::Whereabouts,
    /// The index of the exit by which the current instruction may be left to the interpreter.
    fallback: Option<usize>,
    encoder: Encoder,
    info: InstructionInfoFactory,
}

/// Translates a block for the offset `origin`. `None` if iced cannot encode one of its instructions.
pub(super) fn translate(
    source: &Source,
    features: Features,
    origin: u32,
    first_stub: u32,
) -> Option<Translation> {
    let (instructions, ops) = (&source.block.instructions, source.ops);
    let plans = plan(instructions, ops, features);
    let mut translator = Translator {
        code: Assembler::new(origin),
        word: if instructions.first()?.code_size() == CodeSize::Code64 { 8 } else { 4 },
        first_stub,
        exits: Vec::new(),
        links: Vec::new(),
        flags: flags::Whereabouts::Saved,
        fallback: None,
        encoder: Encoder::new(64),
        info: InstructionInfoFactory::new(),
    };
    translator.pay(source.block.start, ops.len() as u8);
    let mut position = 0;
    while position < ops.len() {
        let plan = plans[position];
        let alike = plans[position..].iter().take_while(|next| next.action == plan.action);
        let count = if plan.action.joins() { alike.count() } else { 1 };
        translator.add(&instructions[position], &ops[position..][..count], plan)?;
        if let Some(exit) = translator.fallback.take() {
            let (first, resume) = (source.first_op + position as u32, translator.code.here());
            translator.exits[exit] = Exit::Interpret { first, count: count as u8, resume };
        }
        position += count;
    }
    if instructions.last()?.flow_control() == FlowControl::Next {
        translator.link(None, ops.last()?.next);
    }
    Some(Translation { code: translator.code.bytes, exits: translator.exits, links: translator.links })
}

impl Translator {
    /// Adds an instruction, with those that join it.
    fn add(&mut self, instruction: &Instruction, ops: &[Op], plan: Plan) -> Option<()> {
        let op = ops.first()?;
        match plan.action {
            Action::Nothing => {}
            Action::Interpret => self.interpret(),
            Action::Copy | Action::CopyInTwoSteps => self.copy(instruction, op, plan)?,
            Action::ShiftByCl(shift) => self.shift_by_cl(op, shift, plan.effect),
            Action::LoadAddress => self.load_address(op),
            Action::Exchange => self.exchange(op),
            Action::Divide => self.divide(instruction, op, plan.effect),
            Action::Scan => self.scan(instruction, op, plan.effect),
            Action::Push => self.push(op),
            Action::PushRegister => self.push_registers(ops),
            Action::PopRegister => self.pop_registers(ops),
            Action::Leave => self.leave(),
            Action::Jump => self.jump(op),
            Action::Branch => self.branch(instruction, op),
            Action::Call => self.call(op),
            Action::Return => self.ret(op),
        }
        Some(())
    }

    fn stub(&self, exit: usize) -> u32 {
        self.first_stub + exit as u32 * STUB_BYTES
    }

    /// Takes the block's instructions from the budget, or leaves if it does not cover them.
    fn pay(&mut self, start: u64, length: u8) {
        self.code.alu_constant(Alu::Subtract, 8, BUDGET, length.into());
        self.code.jump(Some(Condition::BELOW), self.stub(self.exits.len()));
        self.exits.push(Exit::Jump { rip: start, refund: length });
    }

    /// Leaves the current instruction to the interpreter, if `condition` holds. The instruction must have changed
    /// nothing yet, and the flags must be saved.
    fn fall_back(&mut self, condition: Option<Condition>) {
        debug_assert!(self.flags != flags::Whereabouts::Host);
        let exit = *self.fallback.get_or_insert_with(|| {
            // It is filled in when the instruction's end is known.
            self.exits.push(Exit::Interpret { first: 0, count: 0, resume: 0 });
            self.exits.len() - 1
        });
        self.code.jump(condition, self.stub(exit));
    }

    fn interpret(&mut self) {
        self.save_flags();
        self.fall_back(None);
        self.flags = flags::Whereabouts::Both;
    }

    /// Goes on at a fixed guest address, if `condition` holds.
    fn link(&mut self, condition: Option<Condition>, target: u64) {
        self.save_flags();
        let stub = self.stub(self.exits.len());
        self.links.push(Link { target, site: self.code.jump(condition, stub), stub });
        self.exits.push(Exit::Jump { rip: target, refund: 0 });
    }
}
