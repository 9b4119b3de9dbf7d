//! The micro-ops of one instruction.

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpKind, Register};

use super::classify::{class_of, is_transfer, is_x87};
use super::operands::{Address, Operands};
use super::{Class, MicroOp, Reg, Traits};

/// Appends an instruction's micro-ops. Loads come before stores, as they do in a trace.
pub(super) fn crack(instruction: &Instruction, infos: &mut InstructionInfoFactory, uops: &mut Vec<MicroOp>) {
    let operands = Operands::of(instruction, infos.info(instruction));
    let mut cracker = Cracker { instruction, operands, first: uops.len(), uops };
    if !cracker.special() {
        cracker.load_operate_store();
        cracker.move_x87_stack();
    }
}

struct Cracker<'a> {
    instruction: &'a Instruction,
    operands: Operands,
    uops: &'a mut Vec<MicroOp>,
    first: usize,
}

impl Cracker<'_> {
    /// Cracks an instruction that does not follow the general pattern, or returns false.
    fn special(&mut self) -> bool {
        use Mnemonic::*;
        let instruction = self.instruction;
        let reg = |operand| Reg::of(instruction.op_register(operand));
        let address = Address::of(instruction).registers;
        let uop = match instruction.mnemonic() {
            Nop | Reservednop | Endbr32 | Endbr64 | Rdsspd | Rdsspq | Vzeroupper | Emms | Wait | Fnop
            | Sfence => MicroOp::new(Class::Nop, &[]),
            Pause => MicroOp::new(Class::Pause, &[]),
            Mfence => MicroOp::new(Class::Fence, &[]),
            Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetch => {
                MicroOp::new(Class::Prefetch, &address)
            }
            Prefetchw | Prefetchwt1 => MicroOp::new(Class::Prefetch, &address).with(Traits::EXCLUSIVE),
            Clflush | Clflushopt | Clwb => MicroOp::new(Class::Prefetch, &address).with(Traits::FLUSH),
            Lea => {
                let parts = instruction.memory_base() != Register::None
                    && instruction.memory_index() != Register::None
                    && instruction.memory_displacement64() != 0;
                MicroOp::new(if parts { Class::Lea } else { Class::Alu }, &address).to(reg(0))
            }
            Fxch => MicroOp::new(Class::X87Exchange, &[reg(1)]),
            Leave => {
                let frame = Reg::of(Register::RBP);
                self.uops.push(MicroOp::new(Class::Move, &[frame]).to(Reg::of(Register::RSP)));
                MicroOp::new(Class::Load, &[frame]).to(frame)
            }
            _ if is_branch(instruction) => return self.branch(),
            _ if instruction.is_string_instruction() => return self.string(),
            _ => match self.renamed_only() {
                Some(uop) => uop,
                None => return false,
            },
        };
        self.uops.push(uop);
        true
    }

    /// A whole-register copy or a zero idiom.
    fn renamed_only(&self) -> Option<MicroOp> {
        use Mnemonic::*;
        let instruction = self.instruction;
        let count = instruction.op_count();
        if count < 2 || instruction.op_kinds().any(|kind| kind != OpKind::Register) {
            return None;
        }
        let [result, left, right] = [0, count - 2, count - 1].map(|operand| instruction.op_register(operand));
        let class = match instruction.mnemonic() {
            _ if result.size() < 4 => return None,
            Mov if result.is_gpr() && right.is_gpr() => Class::Move,
            Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu => Class::VectorMove,
            Vmovaps | Vmovapd | Vmovups | Vmovupd | Vmovdqa | Vmovdqu => Class::VectorMove,
            Xor | Sub if left == right => Class::Zero,
            Pxor | Xorps | Xorpd | Vpxor | Vxorps | Vxorpd if left == right => Class::VectorZero,
            _ => return None,
        };
        Some(self.writing_flags(MicroOp::new(class, &[Reg::of(right)]).to(Reg::of(result))))
    }

    fn branch(&mut self) -> bool {
        let mut sources = std::mem::take(&mut self.operands.reads);
        if let Some(address) = self.operands.load {
            self.uops.push(load(address, false).to(Reg::TEMPORARY));
            sources.push(Reg::TEMPORARY);
        }
        if let Some(address) = self.operands.store {
            self.store(address, Reg::NONE, false);
        }
        let counter = self.operands.writes.first().copied().unwrap_or(Reg::SINK);
        self.push_fused(MicroOp::new(Class::Branch, &sources).to(counter));
        true
    }

    /// One step of a string instruction. A trace says how often a `rep` repeats its load and its store.
    fn string(&mut self) -> bool {
        let repeated = self.instruction.has_rep_prefix() || self.instruction.has_repne_prefix();
        if repeated {
            // The microcode that starts it takes some 35 cycles, and some 25 for a copy of bytes.
            let steps = if self.instruction.mnemonic() == Mnemonic::Movsb { 2 } else { 3 };
            let sources = [Reg::of(Register::RCX), Reg::TEMPORARY, Reg::TEMPORARY];
            let step = |&source| MicroOp::new(Class::Microcode, &[source]).to(Reg::TEMPORARY);
            self.uops.extend(sources[..steps].iter().map(step));
        }
        let started = if repeated { Reg::TEMPORARY } else { Reg::NONE };
        if let Some(address) = self.operands.load {
            self.uops.push(MicroOp::new(Class::Load, &[address.registers[0], started]));
        }
        if let Some(address) = self.operands.store {
            self.uops.push(MicroOp::new(Class::StoreAddress, &[address.registers[0], started]));
            self.uops.push(MicroOp::new(Class::StoreData, &[]).fused());
        }
        for &reg in &self.operands.writes {
            self.uops.push(self.writing_flags(MicroOp::new(Class::Alu, &[reg, started]).to(reg)));
        }
        true
    }

    /// The general pattern: perhaps a load, then the operation, then perhaps a store.
    fn load_operate_store(&mut self) {
        let class = class_of(self.instruction);
        let vector = class.is_vector();
        let transfer = is_transfer(self.instruction);
        let Operands { load: loaded, store: stored, .. } = self.operands;
        if let Some(address) = loaded {
            let uop = if self.is_locked() {
                MicroOp::new(Class::Atomic, &address.registers)
            } else {
                load(address, vector)
            };
            if transfer && stored.is_none() && self.operands.reads.is_empty() {
                let extends = if self.instruction.mnemonic() == Mnemonic::Movsxd {
                    Traits::EXTENDS
                } else {
                    Traits::empty()
                };
                return self.uops.push(uop.to(self.result()).with(extends));
            }
            self.uops.push(uop.to(Reg::TEMPORARY));
            self.operands.reads.insert(0, Reg::TEMPORARY);
        }
        match stored {
            Some(address) if transfer => {
                self.store(address, self.operands.reads.first().copied().unwrap_or(Reg::NONE), vector);
            }
            Some(address) => {
                self.operands.writes.insert(0, Reg::TEMPORARY);
                self.operate(class);
                self.store(address, Reg::TEMPORARY, vector);
            }
            None if vector => self.operate_on_vectors(class, transfer),
            None => self.operate(class),
        }
    }

    /// The operation, and a micro-op of its own for a second result such as the high half of a product.
    fn operate(&mut self, class: Class) {
        let main = MicroOp::new(class, &self.operands.reads);
        let (first, second) = (self.result(), self.operands.writes.get(1).copied());
        let (first, second) = match (self.instruction.mnemonic(), second) {
            // The high half of a product, and a remainder, come a cycle later.
            (Mnemonic::Mulx, Some(low)) => (low, Some(first)),
            (_, Some(low)) if low == Reg::of(Register::RAX) && first == Reg::of(Register::RDX) => {
                (low, Some(first))
            }
            (Mnemonic::Xchg, Some(other)) if first != Reg::TEMPORARY => {
                let moves = [(first, Reg::TEMPORARY), (other, first), (Reg::TEMPORARY, other)];
                let [save, there, back] = moves.map(|(from, to)| MicroOp::new(Class::Move, &[from]).to(to));
                return self.uops.extend([save, there.fused(), back]);
            }
            _ => (first, second),
        };
        self.push_fused(self.writing_flags(main.to(first)));
        if let Some(second) = second {
            let class = if second.is_vector() { Class::VectorAlu } else { Class::Alu };
            self.uops.push(MicroOp::new(class, &[first]).to(second));
        }
    }

    /// A vector operation, with the moves that carry values to and from the integer cluster.
    fn operate_on_vectors(&mut self, class: Class, transfer: bool) {
        let result = self.result();
        if let Some(place) = self.operands.reads.iter().position(|reg| reg.is_int()) {
            let crossing = MicroOp::new(Class::ToVector, &[self.operands.reads[place]]);
            if transfer {
                return self.uops.push(crossing.to(result));
            }
            self.uops.push(crossing.to(Reg::TEMPORARY));
            self.operands.reads[place] = Reg::TEMPORARY;
        }
        if !result.is_int() && self.operands.flags == [Reg::SINK; 2] {
            return self.operate(class);
        }
        if class != Class::VectorAlu || self.operands.reads.len() > 1 {
            self.push_fused(MicroOp::new(class, &self.operands.reads).to(Reg::TEMPORARY));
            self.operands.reads = vec![Reg::TEMPORARY];
        }
        self.uops.push(self.writing_flags(MicroOp::new(Class::FromVector, &self.operands.reads).to(result)));
    }

    fn store(&mut self, address: Address, data: Reg, vector: bool) {
        let locked = if self.is_locked() { Traits::LOCKED } else { Traits::empty() };
        self.push_fused(MicroOp::new(Class::StoreAddress, &address.registers).with(locked));
        self.push_fused(MicroOp::new(if vector { Class::StoreVector } else { Class::StoreData }, &[data]));
    }

    fn move_x87_stack(&mut self) {
        if is_x87(self.instruction) {
            let pops = self.instruction.fpu_stack_increment_info().increment();
            let class = if pops < 0 { Class::X87Push } else { Class::X87Pop };
            (0..pops.abs()).for_each(|_| self.push_fused(MicroOp::new(class, &[])));
        }
    }

    /// The first register written. An x87 push takes its value from the temporary.
    fn result(&self) -> Reg {
        let pushes = self.instruction.fpu_stack_increment_info().increment() < 0;
        if pushes { Reg::TEMPORARY } else { self.operands.writes.first().copied().unwrap_or(Reg::SINK) }
    }

    fn writing_flags(&self, mut uop: MicroOp) -> MicroOp {
        uop.results[1..].copy_from_slice(&self.operands.flags);
        uop
    }

    /// Appends a micro-op that shares the slot of the instruction's previous one, if there is any.
    fn push_fused(&mut self, uop: MicroOp) {
        self.uops.push(if self.uops.len() > self.first { uop.fused() } else { uop });
    }

    fn is_locked(&self) -> bool {
        self.instruction.has_lock_prefix() || self.instruction.mnemonic() == Mnemonic::Xchg
    }
}

fn load(address: Address, vector: bool) -> MicroOp {
    let class = match address {
        _ if vector => Class::LoadVector,
        Address { complex: true, .. } => Class::LoadComplex,
        _ => Class::Load,
    };
    MicroOp::new(class, &address.registers)
}

/// Whether the instruction is a jump, call or return. System calls are not.
pub(super) fn is_branch(instruction: &Instruction) -> bool {
    let plain = matches!(
        instruction.flow_control(),
        FlowControl::Next | FlowControl::Interrupt | FlowControl::Exception
    );
    !plain && !matches!(instruction.mnemonic(), Mnemonic::Syscall | Mnemonic::Sysenter)
}
