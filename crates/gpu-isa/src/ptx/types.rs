//! PTX's fundamental types.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    /// bfloat16.
    Brain,
    Predicate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) kind: Kind,
    /// The width of one element.
    pub(super) bits: u32,
    /// Whether two halves share a word.
    pub(super) paired: bool,
}

impl Type {
    pub(super) const PREDICATE: Type = Type::new(Kind::Predicate, 1);
    pub(super) const U32: Type = Type::new(Kind::Unsigned, 32);
    pub(super) const U64: Type = Type::new(Kind::Unsigned, 64);
    pub(super) const F16: Type = Type::new(Kind::Float, 16);
    pub(super) const F32: Type = Type::new(Kind::Float, 32);
    pub(super) const F64: Type = Type::new(Kind::Float, 64);

    pub(super) const fn new(kind: Kind, bits: u32) -> Type {
        Type { kind, bits, paired: false }
    }

    /// The type of that name, without its dot.
    pub(super) fn named(name: &str) -> Option<Type> {
        let kind = match name {
            "pred" => return Some(Type::PREDICATE),
            "f16x2" | "bf16x2" => {
                return Some(Type { paired: true, ..Type::named(name.strip_suffix("x2")?)? });
            }
            "bf16" => return Some(Type::new(Kind::Brain, 16)),
            "f16" | "f32" | "f64" => Kind::Float,
            "b8" | "b16" | "b32" | "b64" => Kind::Bits,
            "u8" | "u16" | "u32" | "u64" => Kind::Unsigned,
            "s8" | "s16" | "s32" | "s64" => Kind::Signed,
            _ => return None,
        };
        Some(Type::new(kind, name[1..].parse().ok()?))
    }

    pub(super) fn bytes(self) -> u32 {
        self.bits.div_ceil(8) << u32::from(self.paired)
    }

    pub(super) fn is_real(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Brain)
    }

    pub(super) fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    /// The integer in the low bits of a register.
    pub(super) fn integer(self, bits: u64) -> i128 {
        let spare = 64 - self.bits;
        if self.is_signed() {
            ((bits << spare) as i64 >> spare).into()
        } else {
            (bits << spare >> spare).into()
        }
    }

    /// The nearest integer of this type.
    pub(super) fn saturate(self, value: i128) -> i128 {
        let least = if self.is_signed() { -1 << (self.bits - 1) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1)
    }
}
