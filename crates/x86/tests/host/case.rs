//! One instruction with the state that it starts from.
//!
//! Registers are solved so that every access and jump lands in or near the test's own pages. A draw for
//! which that fails (say, one register that must be both an address and a count) is thrown away.

use std::ops::Range;

use ergscope_engine::Random;
use ergscope_x86::Bitness;
use iced_x86::{
    Code, CodeSize, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, MemorySize,
    Mnemonic, OpKind, Register, UsedMemory,
};

use crate::machine::*;
use crate::values::{self, Palette, around_zero, integer, pick};
use crate::{encodings, tolerance};

/// Accesses start here. What reaches further (strings, bit offsets, gathers) stays below 4 GiB.
const NEARBY: Range<u64> = DATA - 0x8_0000..DATA + 0x8_0000;
const RAX: usize = 0;
const RCX: usize = 1;
const RDX: usize = 2;
const ATTEMPTS: usize = 10_000;

pub(crate) struct Case {
    pub(crate) instruction: Instruction,
    pub(crate) bitness: Bitness,
    /// The instruction, perhaps a second that reads its flags, and `int3`s.
    pub(crate) code: [u8; CODE_BYTES],
    pub(crate) start: Machine,
    /// The addresses of the memory operands, implicit ones too.
    pub(crate) addresses: Vec<u64>,
}

fn slot(register: Register) -> usize {
    register.full_register().number()
}

/// A place for an operand: mostly aligned in the data, at times across a page or where it faults.
fn data_address(random: &mut Random) -> u64 {
    let near = |random: &mut Random, edge: u64| edge.wrapping_add_signed(around_zero(random, 40));
    let inside = DATA + 1024 + random.below(DATA_BYTES as u64 - 2048);
    match random.below(32) {
        0 => near(random, DATA),
        1 => near(random, DATA + DATA_BYTES as u64),
        2 => pick(random, &[READ_ONLY + 2048, DATA + 0x1_0000]),
        3 | 4 => near(random, DATA + PAGE as u64),
        5..=9 => inside,
        10..=12 => inside & !15,
        _ => inside & !63,
    }
}

/// An `int3` away from the instruction, or now and then a page that cannot be executed.
fn jump_target(random: &mut Random) -> u64 {
    match random.below(16) {
        0 => pick(random, &[DATA, CODE + 0x8000]),
        1..=8 => CODE + random.below(1024),
        _ => ENTRY + 512 + random.below(1024),
    }
}

impl Case {
    pub(crate) fn generate(code: Code, bitness: Bitness, random: &mut Random) -> Case {
        let case =
            (0..ATTEMPTS).find_map(|_| Case::attempt(code, bitness, random).filter(tolerance::is_defined));
        case.unwrap_or_else(|| panic!("cannot make a case of {code:?}"))
    }

    fn attempt(code: Code, bitness: Bitness, random: &mut Random) -> Option<Case> {
        let (bytes, instruction) = encodings::draw(code, bitness, random);
        let palette = Palette::new(code, random);
        let start = starting_state(&instruction, &palette, random);
        let mut case = Case { instruction, bitness, code: [INT3; CODE_BYTES], start, addresses: Vec::new() };
        case.code[..bytes.len()].copy_from_slice(&bytes);
        case.aim_constants(random)?;
        case.shape_registers(random);
        let accesses = InstructionInfoFactory::new().info(&case.instruction).used_memory().to_vec();
        accesses.iter().for_each(|access| case.aim_access(access, random));
        case.addresses = accesses.iter().map(|access| case.address_of(access)).collect::<Option<_>>()?;
        case.shape_memory(&palette, random);
        case.aim_indirect_jump(random)?;
        case.choose_selector(random)?;
        case.add_flag_reader(random);
        if bitness == Bitness::Bits32 {
            case.start.gpr = narrowed(case.start.gpr);
        }
        case.is_contained().then_some(case)
    }

    /// The value of a general register, or a segment's base.
    pub(crate) fn value(&self, register: Register) -> u64 {
        match register {
            Register::GS => GS_BASE,
            Register::AH | Register::CH | Register::DH | Register::BH => {
                self.start.gpr[slot(register)] >> 8 & 0xff
            }
            _ if register.is_gpr() => self.start.gpr[slot(register)] & u64::MAX >> (64 - 8 * register.size()),
            _ => 0,
        }
    }

    /// For a gather, the address of an index of zero.
    fn address_of(&self, access: &UsedMemory) -> Option<u64> {
        access.try_virtual_address(0, |register, _, _| Some(self.value(register)))
    }

    /// Rewrites absolute addresses and branch offsets.
    fn aim_constants(&mut self, random: &mut Random) -> Option<()> {
        let mut decoder = Decoder::new(self.bitness as u32, &self.code, DecoderOptions::NONE);
        let decoded = decoder.decode();
        let offsets = decoder.get_constant_offsets(&decoded);
        let (instruction, segment) = (self.instruction, self.value(self.instruction.memory_segment()));
        let mut patch = |at: usize, size: usize, value: u64| {
            self.code[at..][..size].copy_from_slice(&value.to_le_bytes()[..size])
        };
        if offsets.has_displacement()
            && !instruction.memory_base().is_gpr()
            && !instruction.memory_index().is_gpr()
        {
            let origin = if instruction.is_ip_rel_memory_operand() { instruction.next_ip() } else { 0 };
            patch(
                offsets.displacement_offset(),
                offsets.displacement_size(),
                data_address(random) - segment - origin,
            );
        }
        let branches = matches!(instruction.op0_kind(), OpKind::NearBranch32 | OpKind::NearBranch64);
        if instruction.is_jmp_far() || instruction.is_call_far() {
            patch(offsets.immediate_offset(), offsets.immediate_size(), jump_target(random));
            patch(offsets.immediate_offset2(), 2, pick(random, &[USER_CODE_32, USER_CODE_32, USER_DATA, 0]));
        }
        if branches && offsets.immediate_size() == 4 {
            patch(offsets.immediate_offset(), 4, jump_target(random).wrapping_sub(instruction.next_ip()));
        }
        self.instruction = encodings::decode(&self.code, ENTRY, self.bitness);
        let loops =
            branches && (ENTRY..instruction.next_ip()).contains(&self.instruction.near_branch_target());
        (!loops).then_some(())
    }

    pub(crate) fn is_repeated(&self) -> bool {
        self.instruction.is_string_instruction()
            && (self.instruction.has_rep_prefix() || self.instruction.has_repne_prefix())
    }

    /// The register whose value moves the access of `bt` and its relatives.
    fn bit_offset(&self) -> Option<Register> {
        let (instruction, tests) =
            (&self.instruction, [Mnemonic::Bt, Mnemonic::Btc, Mnemonic::Btr, Mnemonic::Bts]);
        let applies = instruction.op0_kind() == OpKind::Memory && instruction.op1_kind() == OpKind::Register;
        (applies && tests.contains(&instruction.mnemonic())).then(|| instruction.op1_register())
    }

    /// Whether EDX:EAX selects state components. The host may have more than the emulator's three.
    fn selects_components(&self) -> bool {
        self.instruction.memory_size() == MemorySize::Xsave
            || self.instruction.memory_size() == MemorySize::Xsave64
    }

    /// Gives counts and indices values at which the instruction does something.
    fn shape_registers(&mut self, random: &mut Random) {
        use Mnemonic::*;
        if let Some(register) = self.bit_offset() {
            self.start.gpr[slot(register)] = around_zero(random, 2000) as u64;
        }
        if self.is_repeated() {
            let limit = pick(random, &[3, 20, 300]);
            self.start.gpr[RCX] = random.below(limit);
        }
        if self.selects_components() {
            (self.start.gpr[RAX], self.start.gpr[RDX]) = (random.below(12).min(7), 0);
        }
        let gpr = &mut self.start.gpr;
        match self.instruction.mnemonic() {
            Div | Idiv if random.chance(0.6) => gpr[RDX] = pick(random, &[0, 0, 1, u64::MAX]),
            Pcmpestri | Pcmpestrm | Vpcmpestri | Vpcmpestrm if random.chance(0.8) => {
                (gpr[RAX], gpr[RDX]) = (around_zero(random, 18) as u64, around_zero(random, 18) as u64);
            }
            Bextr if random.chance(0.7) => {
                gpr[slot(self.instruction.op2_register())] = random.next_u64() & 0x7f3f
            }
            _ => {}
        }
        if let Some(wide) = self.instruction.vsib() {
            let indices = &mut self.start.float.ymm[self.instruction.memory_index().number()];
            for lane in indices.chunks_mut(if wide { 8 } else { 4 }) {
                lane.copy_from_slice(&around_zero(random, 16).to_le_bytes()[..lane.len()]);
            }
        }
    }

    /// Solves for the base register, or else the index, so that an access lands on a chosen address.
    fn aim_access(&mut self, access: &UsedMemory, random: &mut Random) {
        let (base, index) = (access.base(), access.index());
        let scale = if index.is_gpr() { i64::from(access.scale()) } else { 0 };
        let (unknown, weight) = match base.is_gpr() {
            true => (base, if base == index { 1 + scale } else { 1 }),
            false if index.is_gpr() => (index, scale),
            false => return,
        };
        let upper = self.start.gpr[slot(unknown)] & !0xffff_ffff;
        self.start.gpr[slot(unknown)] = 0;
        let Some(rest) = self.address_of(access) else { return };
        let value = (data_address(random).wrapping_sub(rest) as i64 / weight) as u64;
        let narrow = access.address_size() == CodeSize::Code32;
        self.start.gpr[slot(unknown)] = if narrow { upper | value & 0xffff_ffff } else { value };
    }

    fn shape_memory(&mut self, palette: &Palette, random: &mut Random) {
        let reach =
            if self.instruction.is_string_instruction() || self.instruction.is_vsib() { 160 } else { 0 };
        let mut surroundings = vec![0; 2 * reach + self.instruction.memory_size().size().max(32)];
        palette.fill(random, &mut surroundings);
        for address in self.addresses.clone() {
            // Both strings of a comparison start alike, but for one byte.
            let place = random.below(surroundings.len() as u64) as usize;
            surroundings[place] ^= u8::from(self.addresses.len() > 1);
            self.start.write(address.wrapping_sub(reach as u64), &surroundings);
            let operand = self.special_operand(random);
            self.start.write(address, &operand);
        }
    }

    /// Memory operands that random lanes would seldom make valid or equal.
    fn special_operand(&self, random: &mut Random) -> Vec<u8> {
        use Mnemonic::*;
        let gpr = &self.start.gpr;
        match self.instruction.mnemonic() {
            Ldmxcsr | Vldmxcsr => {
                (values::mxcsr(random) | u32::from(random.chance(0.1)) << 20).to_le_bytes().into()
            }
            Popf | Popfd | Popfq => (random.next_u64() & !tolerance::TRAPPING_FLAGS).to_le_bytes().into(),
            Fxrstor | Fxrstor64 | Xrstor | Xrstor64 => saved_image(random),
            Xsave | Xsave64 | Xsaveopt | Xsaveopt64 | Xsavec | Xsavec64 => saved_image(random),
            Bound if random.chance(0.5) && self.instruction.op0_register().size() == 2 => {
                vec![0, 0xc0, 0, 0x40]
            }
            Bound if random.chance(0.5) => vec![0, 0, 0, 0xc0, 0, 0, 0, 0x40],
            Fbld => (0..10).map(|_| (random.below(10) << 4 | random.below(10)) as u8).collect(),
            Fld if self.instruction.memory_size() == MemorySize::Float80 => {
                values::extended(random).to_le_bytes().into()
            }
            Cmpxchg8b if random.chance(0.5) => (gpr[RDX] << 32 | gpr[RAX] & 0xffff_ffff).to_le_bytes().into(),
            Cmpxchg | Cmpxchg16b if random.chance(0.5) => {
                [gpr[RAX].to_le_bytes(), gpr[RDX].to_le_bytes()].concat()
            }
            _ => Vec::new(),
        }
    }

    fn aim_indirect_jump(&mut self, random: &mut Random) -> Option<()> {
        use FlowControl::*;
        if !matches!(self.instruction.flow_control(), IndirectBranch | IndirectCall | Return) {
            return Some(());
        }
        if self.is_far() {
            return self.aim_far_jump(random);
        }
        let target = jump_target(random);
        match self.instruction.op0_register() {
            Register::None => {
                // Bytes that come from the read-only page are zeros, and would make another target.
                let address =
                    *self.addresses.first().filter(|address| !(READ_ONLY..DATA).contains(address))?;
                self.start.write(address, &target.to_le_bytes());
            }
            Register::RSP | Register::ESP | Register::SP => return None,
            register => self.start.gpr[slot(register)] = target,
        }
        Some(())
    }

    pub(crate) fn is_far(&self) -> bool {
        use Mnemonic::*;
        let instruction = &self.instruction;
        let returns = matches!(instruction.mnemonic(), Retf | Iret | Iretd | Iretq);
        returns
            || instruction.is_jmp_far()
            || instruction.is_call_far()
            || instruction.is_jmp_far_indirect()
            || instruction.is_call_far_indirect()
    }

    /// Writes a far pointer, and the rest of what `iret` pops.
    fn aim_far_jump(&mut self, random: &mut Random) -> Option<()> {
        let size = self.instruction.op_code().operand_size() as usize / 8;
        let own = code_selector(self.bitness);
        let selector = pick(random, &[own, own, own, USER_DATA, 0]);
        let flags = random.next_u64() & USER_FLAGS;
        let items = [jump_target(random), selector, flags, data_address(random), USER_DATA];
        let bytes: Vec<u8> =
            items.iter().flat_map(|item| item.to_le_bytes().into_iter().take(size)).collect();
        let address = *self.addresses.first().filter(|&&address| address >= DATA)?;
        self.start.write(address, &bytes);
        Some(())
    }

    /// Gives the descriptor queries a selector whose meaning is the same on every Linux host.
    fn choose_selector(&mut self, random: &mut Random) -> Option<()> {
        use Mnemonic::*;
        let (operand, offset) = match self.instruction.mnemonic() {
            Verr | Verw => (0, 0),
            Lar | Lsl => (1, 0),
            Lss | Lds | Les => (1, self.instruction.op0_register().size() as u64),
            _ => return Some(()),
        };
        let selector =
            pick(random, &[0, 0x10, USER_CODE_32, 0x28, 0x2f, USER_CODE, USER_DATA, USER_DATA, 0x1003]);
        match self.instruction.op_register(operand) {
            Register::None => {
                let address = *self.addresses.first().filter(|&&address| address >= DATA)?;
                self.start.write(address + offset, &selector.to_le_bytes()[..2]);
            }
            register => self.start.gpr[slot(register)] = random.next_u64() << 16 | selector,
        }
        Some(())
    }

    /// Flags are lazy and pairs may be fused, so some cases go on to a `jcc`, `setcc` or `cmovcc`.
    fn add_flag_reader(&mut self, random: &mut Random) {
        if self.instruction.rflags_modified() == 0 || self.instruction.flow_control() != FlowControl::Next {
            return;
        }
        let condition = random.below(16) as u8;
        let jump = [0x70 | condition, 0x40, INT3];
        let reader =
            pick(random, &[jump, jump, [0x0f, 0x90 | condition, 0xc3], [0x0f, 0x40 | condition, 0xde]]);
        let read = tolerance::flags_of(encodings::decode(&reader, 0, self.bitness).rflags_read());
        if read & tolerance::undefined_flags(self) == 0 && random.chance(0.4) {
            self.code[self.instruction.len()..][..reader.len()].copy_from_slice(&reader);
        }
    }

    fn is_contained(&self) -> bool {
        let signed =
            |value: u64| if self.bitness == Bitness::Bits32 { (value as i32).into() } else { value as i64 };
        let is_small = |value: u64| signed(value).unsigned_abs() < 1 << 30;
        self.addresses.iter().all(|address| NEARBY.contains(address))
            && self.bit_offset().is_none_or(|register| is_small(self.start.gpr[slot(register)]))
            && (!self.selects_components() || self.start.gpr[RAX] < 8 && self.start.gpr[RDX] == 0)
    }
}

fn starting_state(instruction: &Instruction, palette: &Palette, random: &mut Random) -> Machine {
    let shared = integer(random, 64);
    let gpr = std::array::from_fn(|_| match random.below(8) {
        0 => shared,
        1 => palette.word(random),
        2 => random.next_u64() << 32 | integer(random, 32),
        _ => integer(random, 64),
    });
    let mut float = values::float_state(random);
    float.ymm.iter_mut().for_each(|ymm| fill_plainly(random, ymm));
    // SSE4.1's blends and SHA read xmm0 without naming it.
    palette.fill(random, &mut float.ymm[0]);
    for register in (0..instruction.op_count()).map(|operand| instruction.op_register(operand)) {
        if register.is_vector_register() {
            palette.fill(random, &mut float.ymm[register.number()]);
        } else if register.is_mm() {
            let index = (register.number() + 8 - usize::from(float.status >> 11 & 7)) % 8;
            float.stack[index] = float.stack[index] >> 64 << 64 | u128::from(palette.word(random));
        }
    }
    let flags = random.next_u64() & (STATUS_FLAGS | DF);
    Machine { gpr, rip: ENTRY, flags, float, data: vec![0x5a; DATA_BYTES] }
}

fn fill_plainly(random: &mut Random, bytes: &mut [u8]) {
    bytes.chunks_mut(8).for_each(|word| word.copy_from_slice(&random.next_u64().to_le_bytes()));
}

/// An XSAVE image in either format. A few are invalid.
fn saved_image(random: &mut Random) -> Vec<u8> {
    let mut state = values::float_state(random);
    state.ymm.iter_mut().for_each(|ymm| fill_plainly(random, ymm));
    let mut image = state.to_image().to_vec();
    image[XSTATE_BV] = random.below(12).min(7) as u8;
    if random.chance(0.5) {
        (image[XSTATE_BV + 8], image[XSTATE_BV + 15]) = (random.below(24).min(7) as u8, 0x80);
    }
    if random.chance(0.1) {
        image[pick(random, &[MXCSR + 3, XSTATE_BV + 5, XSTATE_BV + 13, XSTATE_BV + 16])] = 1;
    }
    image
}
