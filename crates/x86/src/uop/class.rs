//! The kinds of micro-op. A machine file gives each kind its ports and latency.

macro_rules! classes {
    ($(#[doc = $meaning:literal] $class:ident = $name:literal,)+) => {
        /// What a micro-op does, as far as timing cares.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[repr(u8)]
        #[non_exhaustive]
        pub enum Class {
            #[default]
            $(#[doc = $meaning] $class,)+
        }

        impl Class {
            /// Every class, in order of discriminant.
            pub const ALL: &[Class] = &[$(Class::$class),+];

            /// The name that machine files and statistics use.
            #[inline]
            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name),+];
                NAMES[self as usize]
            }

            /// The instructions that the class stands for.
            pub const fn meaning(self) -> &'static str {
                [$($meaning),+][self as usize].trim_ascii()
            }
        }
    };
}

classes! {
    /// No operation.
    Nop = "nop",
    /// A push onto the x87 stack, which only renames.
    X87Push = "x87_push",
    /// A pop off the x87 stack, which only renames.
    X87Pop = "x87_pop",
    /// An exchange of two x87 registers, which only renames.
    X87Exchange = "x87_exchange",
    /// An integer zero idiom, such as `xor eax, eax`.
    Zero = "zero",
    /// A vector zero idiom, such as `pxor xmm0, xmm0`.
    VectorZero = "vector_zero",
    /// A copy of a whole integer register.
    Move = "move",
    /// A copy of a whole vector register.
    VectorMove = "vector_move",

    /// Integer add, subtract, compare and logic.
    Alu = "alu",
    /// Shifts, rotates and bit tests.
    Shift = "shift",
    /// Operations that read flags: `cmov`, `setcc`.
    Conditional = "conditional",
    /// Add and subtract with carry.
    Carry = "carry",
    /// `lea` with three components.
    Lea = "lea",
    /// `popcnt` and `lzcnt`.
    BitCount = "bit_count",
    /// `tzcnt`.
    TrailingZeros = "trailing_zeros",
    /// `bsf` and `bsr`.
    BitScan = "bit_scan",
    /// `pdep`, `pext`, `crc32` and double-width shifts.
    BitField = "bit_field",
    /// Integer multiply.
    Multiply = "multiply",
    /// Integer divide of up to 32 bits.
    Divide32 = "divide32",
    /// Integer divide of 64 bits.
    Divide64 = "divide64",
    /// Jumps, calls and returns.
    Branch = "branch",
    /// `pause`.
    Pause = "pause",
    /// Microcoded instructions: `cpuid`, the start of a `rep`, `lfence`, state saving, system calls.
    Microcode = "microcode",

    /// Vector integer add, compare and logic.
    VectorAlu = "vector_alu",
    /// Vector shifts.
    VectorShift = "vector_shift",
    /// Shuffles, packs and inserts within 128 bits.
    Shuffle = "shuffle",
    /// Shuffles across 128-bit halves.
    Permute = "permute",
    /// Vector integer multiply and sums of differences.
    VectorMultiply = "vector_multiply",
    /// SSE4.2 string compares, and rounds of SHA-1.
    VectorString = "vector_string",
    /// AES rounds.
    Aes = "aes",
    /// Carry-less multiply.
    Clmul = "clmul",
    /// Rounds of SHA-256.
    Sha = "sha",
    /// A move from an integer register to a vector register.
    ToVector = "to_vector",
    /// A move from a vector register to an integer register or the flags.
    FromVector = "from_vector",
    /// Float add and subtract.
    FloatAdd = "float_add",
    /// Float compare, minimum and maximum.
    FloatCompare = "float_compare",
    /// Float multiply and approximate reciprocals.
    FloatMultiply = "float_multiply",
    /// Fused multiply-add.
    Fma = "fma",
    /// Single-precision divide.
    FloatDivide32 = "float_divide32",
    /// Double-precision divide.
    FloatDivide64 = "float_divide64",
    /// Single-precision square root.
    FloatSqrt32 = "float_sqrt32",
    /// Double-precision square root.
    FloatSqrt64 = "float_sqrt64",
    /// Conversions and rounding.
    FloatConvert = "float_convert",
    /// x87 add, compare and convert.
    X87Add = "x87_add",
    /// x87 multiply.
    X87Multiply = "x87_multiply",
    /// x87 divide and square root.
    X87Divide = "x87_divide",
    /// x87 remainders and transcendentals.
    X87Complex = "x87_complex",

    /// An integer load whose address is the sum of two parts.
    Load = "load",
    /// An integer load with a scaled index, or with an index and a displacement.
    LoadComplex = "load_complex",
    /// A load into a vector or x87 register.
    LoadVector = "load_vector",
    /// The load of a locked read-modify-write.
    Atomic = "atomic",
    /// A software prefetch or a cache-line flush.
    Prefetch = "prefetch",
    /// The address half of a store.
    StoreAddress = "store_address",
    /// The data half of an integer store.
    StoreData = "store_data",
    /// The data half of a vector or x87 store.
    StoreVector = "store_vector",
    /// `mfence`.
    Fence = "fence",
}

impl Class {
    /// Whether it needs a functional unit on every core. Moves and zero idioms do so only on some.
    pub fn executes(self) -> bool {
        self >= Class::Zero
    }

    /// Whether it involves the load-store unit.
    #[inline]
    pub fn is_memory(self) -> bool {
        self >= Class::Load
    }

    /// Whether it reads memory.
    #[inline]
    pub fn is_load(self) -> bool {
        (Class::Load..=Class::Atomic).contains(&self)
    }

    /// Whether it is the data half of a store, which always follows the address half.
    #[inline]
    pub fn is_store_data(self) -> bool {
        matches!(self, Class::StoreData | Class::StoreVector)
    }

    /// Whether it runs in the vector and floating-point cluster.
    pub fn is_vector(self) -> bool {
        (Class::VectorAlu..=Class::X87Complex).contains(&self)
            || matches!(self, Class::VectorZero | Class::VectorMove | Class::StoreVector)
    }
}
