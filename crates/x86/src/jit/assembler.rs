//! Encodes the few instructions that surround the copied ones. They outnumber those, and iced's encoder would
//! make translation several times slower.

/// A general register of the host, by its number.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reg(pub(super) u8);

pub(super) const RAX: Reg = Reg(0);
pub(super) const RCX: Reg = Reg(1);
pub(super) const RDX: Reg = Reg(2);
pub(super) const RBX: Reg = Reg(3);
pub(super) const RSP: Reg = Reg(4);
pub(super) const RBP: Reg = Reg(5);
pub(super) const RSI: Reg = Reg(6);
pub(super) const RDI: Reg = Reg(7);

/// An operand that may be in memory.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Register(Reg),
    /// An index comes with its scale.
    Memory {
        base: Option<Reg>,
        index: Option<(Reg, u8)>,
        displacement: i32,
    },
}

impl From<Reg> for Place {
    fn from(register: Reg) -> Place {
        Place::Register(register)
    }
}

pub(super) const fn at(base: Reg, displacement: i32) -> Place {
    Place::Memory { base: Some(base), index: None, displacement }
}

/// Operations on two operands, numbered as in their opcodes.
#[derive(Clone, Copy)]
pub(super) enum Alu {
    Add = 0,
    Or = 1,
    SubtractWithBorrow = 3,
    And = 4,
    Subtract = 5,
    Compare = 7,
}

/// Numbered as in their opcodes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shift {
    RotateLeft = 0,
    RotateRight = 1,
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

/// A condition, numbered as in the opcodes of branches.
#[derive(Clone, Copy)]
pub(super) struct Condition(pub(super) u8);

impl Condition {
    pub(super) const BELOW: Condition = Condition(2);
    pub(super) const ABOVE_OR_EQUAL: Condition = Condition(3);
    pub(super) const EQUAL: Condition = Condition(4);
    pub(super) const NOT_EQUAL: Condition = Condition(5);
    pub(super) const BELOW_OR_EQUAL: Condition = Condition(6);
    pub(super) const ABOVE: Condition = Condition(7);
}

/// The bytes of an unconditional jump.
pub(super) const JUMP_BYTES: u32 = 5;

/// What a jump whose distance is kept at `site` must hold there to reach `target`.
pub(super) fn distance(site: u32, target: u32) -> [u8; 4] {
    target.wrapping_sub(site + 4).to_le_bytes()
}

/// Code that will lie at an offset in executable memory. Sizes are in bytes. Moves, `constant` among them,
/// leave the flags alone.
pub(super) struct Assembler {
    origin: u32,
    pub(super) bytes: Vec<u8>,
}

impl Assembler {
    pub(super) fn new(origin: u32) -> Assembler {
        Assembler { origin, bytes: Vec::with_capacity(512) }
    }

    /// The offset of the next instruction.
    pub(super) fn here(&self) -> u32 {
        self.origin + self.bytes.len() as u32
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An instruction with a ModRM byte, whose `field` is a register or more of the opcode.
    pub(super) fn encode(&mut self, size: u8, opcode: &[u8], field: u8, place: Place) {
        let (base, index) = match place {
            Place::Register(register) => (register.0, 0),
            Place::Memory { base, index, .. } => {
                (base.map_or(0, |base| base.0), index.map_or(0, |(r, _)| r.0))
            }
        };
        let rex = u8::from(size == 8) << 3 | field >> 3 << 2 | index >> 3 << 1 | base >> 3;
        if size == 2 {
            self.raw(&[0x66]);
        }
        if rex != 0 || size == 1 {
            self.raw(&[0x40 | rex]);
        }
        self.raw(opcode);
        self.operands(field, place);
    }

    fn operands(&mut self, field: u8, place: Place) {
        const HAS_SIB: u8 = 4;
        let pack = |top: u8, middle: u8, low: u8| top << 6 | (middle & 7) << 3 | low & 7;
        let (base, index, displacement) = match place {
            Place::Register(register) => return self.raw(&[pack(3, field, register.0)]),
            Place::Memory { base, index, displacement } => (base, index, displacement),
        };
        // As an index, RSP means none. As a base with no displacement, RBP does.
        let (mode, displacement_bytes) = match base {
            None => (0, 4),
            Some(base) if displacement == 0 && base.0 & 7 != RBP.0 => (0, 0),
            Some(_) if i8::try_from(displacement).is_ok() => (1, 1),
            Some(_) => (2, 4),
        };
        match (base, index) {
            (Some(base), None) if base.0 & 7 != HAS_SIB => self.raw(&[pack(mode, field, base.0)]),
            _ => {
                let (index, scale) = index.unwrap_or((RSP, 1));
                let sib = pack(scale.ilog2() as u8, index.0, base.unwrap_or(RBP).0);
                self.raw(&[pack(mode, field, HAS_SIB), sib]);
            }
        }
        self.raw(&displacement.to_le_bytes()[..displacement_bytes]);
    }

    pub(super) fn load(&mut self, size: u8, to: Reg, from: impl Into<Place>) {
        self.encode(size, &[if size == 1 { 0x8a } else { 0x8b }], to.0, from.into());
    }

    pub(super) fn store(&mut self, size: u8, to: impl Into<Place>, from: Reg) {
        self.encode(size, &[if size == 1 { 0x88 } else { 0x89 }], from.0, to.into());
    }

    pub(super) fn constant(&mut self, to: Reg, value: u64) {
        let is_wide = value > u32::MAX.into();
        let rex = u8::from(is_wide) << 3 | to.0 >> 3;
        if rex != 0 {
            self.raw(&[0x40 | rex]);
        }
        self.raw(&[0xb8 | to.0 & 7]);
        self.raw(&value.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
    }

    pub(super) fn load_address(&mut self, size: u8, to: Reg, address: Place) {
        self.encode(size, &[0x8d], to.0, address);
    }

    pub(super) fn exchange(&mut self, a: Reg, b: Reg) {
        self.encode(8, &[0x87], a.0, b.into());
    }

    pub(super) fn alu(&mut self, operation: Alu, size: u8, to: Reg, from: impl Into<Place>) {
        self.encode(size, &[(operation as u8) << 3 | 3], to.0, from.into());
    }

    /// For sizes of 4 and 8.
    pub(super) fn alu_constant(&mut self, operation: Alu, size: u8, to: impl Into<Place>, value: i32) {
        let is_short = i8::try_from(value).is_ok();
        self.encode(size, &[if is_short { 0x83 } else { 0x81 }], operation as u8, to.into());
        self.raw(&value.to_le_bytes()[..if is_short { 1 } else { 4 }]);
    }

    /// Tests bits of the lowest byte.
    pub(super) fn test(&mut self, register: Reg, bits: u8) {
        self.encode(1, &[0xf6], 0, register.into());
        self.raw(&[bits]);
    }

    pub(super) fn shift(&mut self, shift: Shift, size: u8, register: Reg, count: u8) {
        self.encode(size, &[if size == 1 { 0xc0 } else { 0xc1 }], shift as u8, register.into());
        self.raw(&[count]);
    }

    pub(super) fn shift_by_cl(&mut self, shift: Shift, size: u8, register: Reg) {
        self.encode(size, &[if size == 1 { 0xd2 } else { 0xd3 }], shift as u8, register.into());
    }

    /// In 32 bits.
    pub(super) fn multiply(&mut self, to: Reg, from: Reg, factor: u32) {
        self.encode(4, &[0x69], to.0, from.into());
        self.raw(&factor.to_le_bytes());
    }

    pub(super) fn divide(&mut self, is_signed: bool, size: u8, divisor: Reg) {
        self.encode(size, &[0xf7], 6 + u8::from(is_signed), divisor.into());
    }

    pub(super) fn scan(&mut self, from_top: bool, size: u8, to: Reg, from: Place) {
        self.encode(size, &[0x0f, 0xbc + u8::from(from_top)], to.0, from);
    }

    pub(super) fn push(&mut self, register: Reg) {
        self.encode(4, &[0xff], 6, register.into());
    }

    pub(super) fn pop(&mut self, register: Reg) {
        self.encode(4, &[0x8f], 0, register.into());
    }

    /// Moves a vector register to or from memory, with its upper half if `wide`.
    pub(super) fn move_vector(&mut self, wide: bool, stores: bool, number: u8, base: Reg, displacement: i32) {
        let (opcode, place) = (0x10 | u8::from(stores), at(base, displacement));
        if wide {
            self.raw(&[0xc4, !(number >> 3) << 7 | 0x40 | (!(base.0 >> 3) & 1) << 5 | 1, 0x7c, opcode]);
            self.operands(number, place);
        } else {
            self.encode(4, &[0x0f, opcode], number, place);
        }
    }

    pub(super) fn load_mxcsr(&mut self, from: Place) {
        self.encode(4, &[0x0f, 0xae], 2, from);
    }

    pub(super) fn store_mxcsr(&mut self, to: Place) {
        self.encode(4, &[0x0f, 0xae], 3, to);
    }

    /// Returns the jump's site: where its distance is kept.
    pub(super) fn jump(&mut self, condition: Option<Condition>, target: u32) -> u32 {
        match condition {
            Some(Condition(code)) => self.raw(&[0x0f, 0x80 | code]),
            None => self.raw(&[0xe9]),
        }
        let site = self.here();
        self.raw(&distance(site, target));
        site
    }

    /// Makes an earlier jump lead to the next instruction.
    pub(super) fn land(&mut self, site: u32) {
        let distance = distance(site, self.here());
        self.bytes[(site - self.origin) as usize..][..4].copy_from_slice(&distance);
    }

    pub(super) fn jump_through(&mut self, place: impl Into<Place>) {
        self.encode(4, &[0xff], 4, place.into());
    }
}
