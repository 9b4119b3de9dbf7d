//! The control and status words, and the environment that holds them.

use super::extended::Extended;
use super::state::{CONDITIONS, EXCEPTIONS, State};
use super::wait;
use crate::cpu::{Cpu, Step};
use crate::op::Op;
use crate::registers::Registers;

/// Control, status and tag words, then the last instruction and data pointers with their selectors.
const ENVIRONMENT_FIELDS: usize = 7;
const REGISTER_BYTES: usize = 10;
const STACK_BYTES: usize = 8 * REGISTER_BYTES;
const LARGEST_IMAGE: usize = 4 * ENVIRONMENT_FIELDS + STACK_BYTES;

pub(super) fn initialize(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.x87.initialize();
    Ok(())
}

pub(super) fn clear_exceptions(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.x87.status &= CONDITIONS;
    Ok(())
}

pub(super) fn load_control(cpu: &mut Cpu, op: &Op) -> Step {
    wait(cpu)?;
    let word = cpu.get(op, 0)?;
    cpu.regs.x87.set_control_word(word as u16);
    Ok(())
}

pub(super) fn store_control(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.set(op, 0, cpu.regs.x87.control_word().into())
}

pub(super) fn store_status(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.set(op, 0, cpu.regs.x87.status_word().into())
}

/// `fnstenv`, which then masks every exception.
pub(super) fn store_environment(cpu: &mut Cpu, op: &Op) -> Step {
    let mut image = [0; LARGEST_IMAGE];
    let image = &mut image[..op.size(0).into()];
    write_environment(&cpu.regs.x87, image);
    cpu.store_bytes(op, cpu.address(op), image)?;
    let state = &mut cpu.regs.x87;
    state.set_control_word(state.control_word() | EXCEPTIONS);
    Ok(())
}

/// `fldenv`.
pub(super) fn load_environment(cpu: &mut Cpu, op: &Op) -> Step {
    wait(cpu)?;
    let mut image = [0; LARGEST_IMAGE];
    let image = &mut image[..op.size(0).into()];
    cpu.load_bytes(op, cpu.address(op), image)?;
    read_environment(&mut cpu.regs.x87, image);
    Ok(())
}

/// `fnsave`: the environment and the stack, then `fninit`.
pub(super) fn save(cpu: &mut Cpu, op: &Op) -> Step {
    let mut image = [0; LARGEST_IMAGE];
    let image = &mut image[..op.size(0).into()];
    write_image(&cpu.regs.x87, image);
    cpu.store_bytes(op, cpu.address(op), image)?;
    initialize(cpu, op)
}

/// `frstor`.
pub(super) fn restore(cpu: &mut Cpu, op: &Op) -> Step {
    wait(cpu)?;
    let mut image = [0; LARGEST_IMAGE];
    let image = &mut image[..op.size(0).into()];
    cpu.load_bytes(op, cpu.address(op), image)?;
    read_image(&mut cpu.regs.x87, image);
    Ok(())
}

impl Registers {
    /// The size of the image that `fnsave` writes.
    pub const X87_BYTES: usize = LARGEST_IMAGE;

    /// The x87 state, as `fnsave` writes it.
    pub fn save_x87(&self) -> [u8; Self::X87_BYTES] {
        let mut image = [0; LARGEST_IMAGE];
        write_image(&self.x87, &mut image);
        image
    }

    /// Loads the x87 state, as `frstor` does.
    pub fn restore_x87(&mut self, image: &[u8; Self::X87_BYTES]) {
        read_image(&mut self.x87, image);
    }
}

fn write_image(state: &State, image: &mut [u8]) {
    let (environment, stack) = image.split_at_mut(image.len() - STACK_BYTES);
    write_environment(state, environment);
    for (index, register) in stack.chunks_mut(REGISTER_BYTES).enumerate() {
        register.copy_from_slice(&state.bits(index).to_bytes());
    }
}

fn read_image(state: &mut State, image: &[u8]) {
    let (environment, stack) = image.split_at(image.len() - STACK_BYTES);
    read_environment(state, environment);
    for (index, register) in stack.chunks(REGISTER_BYTES).enumerate() {
        state.set_bits(index, Extended::from_bytes(register));
    }
}

/// The fields are 2 or 4 bytes wide, as the image's length says.
fn write_environment(state: &State, image: &mut [u8]) {
    let word = |value: u16| 0xffff_0000 | u32::from(value);
    let (control, status, tags) = (state.control_word(), state.status_word(), state.tag_word());
    let fields = [word(control), word(status), word(tags), state.last_instruction as u32, 0, 0, word(0)];
    let width = image.len() / ENVIRONMENT_FIELDS;
    for (bytes, field) in image.chunks_mut(width).zip(fields) {
        bytes.copy_from_slice(&field.to_le_bytes()[..width]);
    }
}

fn read_environment(state: &mut State, image: &[u8]) {
    let width = image.len() / ENVIRONMENT_FIELDS;
    let field = |index: usize| {
        let mut bytes = [0; 4];
        bytes[..width].copy_from_slice(&image[index * width..][..width]);
        u32::from_le_bytes(bytes)
    };
    state.set_control_word(field(0) as u16);
    state.set_status_word(field(1) as u16);
    state.set_tag_word(field(2) as u16);
    state.last_instruction = field(3).into();
}
