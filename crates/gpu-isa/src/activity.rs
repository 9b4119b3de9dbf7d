//! What instructions do, in the terms that timing and power models need.

/// The part of a compute unit that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Arithmetic on every lane.
    Vector,
    /// Arithmetic on one value for the wavefront.
    Scalar,
    /// Loads for the whole wavefront.
    ScalarMemory,
    /// Jumps, calls and returns.
    Branch,
    /// Local memory.
    Local,
    /// Global and scratch memory.
    VectorMemory,
    /// None: the scheduler itself handles waits, barriers and the program's end.
    Internal,
}

macro_rules! operations {
    ($($operation:ident $name:literal $unit:ident $meaning:literal;)*) => {
        /// The kind of work that an instruction does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Operation {
            $(#[doc = $meaning] $operation,)*
        }

        impl Operation {
            /// Every operation; `operation as usize` is its index.
            pub const ALL: &[Operation] = &[$(Operation::$operation),*];

            /// Its name in statistics.
            pub const fn name(self) -> &'static str {
                match self { $(Operation::$operation => $name,)* }
            }

            /// What it covers.
            pub const fn meaning(self) -> &'static str {
                match self { $(Operation::$operation => $meaning,)* }
            }

            /// The unit that executes it.
            pub const fn unit(self) -> Unit {
                match self { $(Operation::$operation => Unit::$unit,)* }
            }
        }
    };
}

operations! {
    Move "move" Vector "Copies and selections";
    Logic "logic" Vector "Bitwise operations and shifts";
    IntegerAdd "integer_add" Vector "Integer additions, comparisons, minima and maxima";
    Multiply24 "multiply24" Vector "24-bit integer multiplications";
    Multiply32 "multiply32" Vector "32-bit integer multiplications";
    IntegerDivide "integer_divide" Vector "Integer divisions and remainders, where they are instructions";
    Convert "convert" Vector "Conversions between number formats, and rounding";
    FloatAdd "float_add" Vector "Single-precision additions, comparisons, minima and maxima";
    FloatMultiply "float_multiply" Vector "Single-precision multiplications";
    FloatMultiplyAdd "float_multiply_add" Vector "Single-precision multiply-adds";
    FloatDivide "float_divide" Vector "Single-precision reciprocals: one for each division";
    DoubleAdd "double_add" Vector "Double-precision additions, comparisons, minima and maxima";
    DoubleMultiply "double_multiply" Vector "Double-precision multiplications";
    DoubleMultiplyAdd "double_multiply_add" Vector "Double-precision multiply-adds";
    DoubleDivide "double_divide" Vector "Double-precision reciprocals: one for each division";
    SquareRoot "square_root" Vector "Square roots and their reciprocals";
    Logarithm "logarithm" Vector "Logarithms";
    Sine "sine" Vector "Sines and cosines";
    Exponential "exponential" Vector "Exponentials";
    Tensor "tensor" Vector "Matrix multiply-adds on tensor cores";
    Scalar "scalar" Scalar "Scalar arithmetic, logic and copies";
    ScalarLoad "scalar_load" ScalarMemory "Scalar loads, and loads of constants";
    ScalarControl "scalar_control" ScalarMemory "Scalar-cache invalidations and reads of the clock";
    Branch "branch" Branch "Jumps, calls and returns";
    AluClause "alu_clause" Branch "Triggers of Evergreen's ALU clauses";
    FetchClause "fetch_clause" Branch "Triggers of Evergreen's fetch clauses";
    LocalLoad "local_load" Local "Loads from local memory";
    LocalStore "local_store" Local "Stores to local memory";
    LocalAtomic "local_atomic" Local "Atomics on local memory";
    Shuffle "shuffle" Local "Exchanges between lanes";
    GlobalLoad "global_load" VectorMemory "Loads from global or scratch memory";
    GlobalStore "global_store" VectorMemory "Stores to global or scratch memory";
    GlobalAtomic "global_atomic" VectorMemory "Atomics on global memory";
    Invalidate "invalidate" VectorMemory "Invalidations of the first vector cache";
    Wait "wait" Internal "Waits for memory";
    Barrier "barrier" Internal "Work-group barriers";
    Control "control" Internal "No-ops, hints and ends of programs";
}

/// How long a vector instruction holds its SIMD unit. What doubles cost depends on the chip.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    /// One pass.
    Full,
    /// Four passes: transcendentals and 32-bit multiplications.
    Quarter,
    /// As a double-precision addition, as are 64-bit shifts and comparisons.
    Double,
    /// Twice that, as a double-precision multiplication.
    SlowDouble,
}

impl Rate {
    /// The multiply-adds of an [`Operation::Tensor`], whose rate tells its size.
    pub const fn matrix_products(self) -> u32 {
        match self {
            Rate::Full => 256,
            Rate::Double => 1024,
            Rate::Quarter => 2048,
            Rate::SlowDouble => 4096,
        }
    }
}

/// An `s_waitcnt`: the most instructions of each kind that may still be in flight when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait {
    /// Instructions of [`Unit::VectorMemory`].
    pub vector_memory: u8,
    /// Stores and atomics whose data has not yet left the registers.
    pub export: u8,
    /// Instructions of [`Unit::Local`] and [`Unit::ScalarMemory`].
    pub local_and_scalar: u8,
}

/// The operands of an instruction, in 32-bit registers. A vector register counts once, not once a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegisterTraffic {
    /// Vector registers read.
    pub vector_reads: u8,
    /// Vector registers written.
    pub vector_writes: u8,
    /// Scalar registers read.
    pub scalar_reads: u8,
    /// Scalar registers written.
    pub scalar_writes: u8,
    /// Operands that are constants.
    pub constants: u8,
}

/// What is known of an instruction before it executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Next {
    /// Its device address.
    pub pc: u64,
    /// Its length in bytes.
    pub size: u8,
    /// The unit that executes it.
    pub unit: Unit,
    /// What it does.
    pub operation: Operation,
    /// How long it holds a SIMD unit.
    pub rate: Rate,
    /// What must finish before it does.
    pub wait: Option<Wait>,
    /// Its operands.
    pub registers: RegisterTraffic,
}

/// The registers that an instruction reads and writes, for a scoreboard. Empty where the compiler keeps order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependences<'a> {
    /// The numbers of those that it reads.
    pub reads: &'a [u16],
    /// The numbers of those that it writes.
    pub writes: &'a [u16],
}

/// Running totals of what wavefronts executed. Stepping and running count alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts {
    /// Wavefront instructions, indexed by `Operation as usize`.
    pub instructions: [u64; Operation::ALL.len()],
    /// The lanes that were active as those instructions began, summed.
    pub lanes: [u64; Operation::ALL.len()],
    /// VLIW bundles that filled 1 to 5 slots. Each is one instruction, of its first slot's operation; every slot
    /// adds its own lanes.
    pub bundles: [u64; 5],
    /// Vector registers read.
    pub vector_reads: u64,
    /// Vector registers written.
    pub vector_writes: u64,
    /// Scalar registers read.
    pub scalar_reads: u64,
    /// Scalar registers written.
    pub scalar_writes: u64,
    /// Operands that were constants.
    pub constants: u64,
}

impl Default for Counts {
    fn default() -> Self {
        Counts {
            instructions: [0; Operation::ALL.len()],
            lanes: [0; Operation::ALL.len()],
            bundles: [0; 5],
            vector_reads: 0,
            vector_writes: 0,
            scalar_reads: 0,
            scalar_writes: 0,
            constants: 0,
        }
    }
}

impl Counts {
    /// Wavefront instructions of every kind.
    pub fn total(&self) -> u64 {
        self.instructions.iter().sum()
    }

    #[inline]
    pub(crate) fn add(&mut self, instruction: &Next, active: u64) {
        self.add_lanes(instruction, if active == u64::MAX { 64 } else { active.count_ones().into() });
    }

    #[inline(always)]
    pub(crate) fn add_lanes(&mut self, instruction: &Next, lanes: u64) {
        self.instructions[instruction.operation as usize] += 1;
        self.lanes[instruction.operation as usize] += lanes;
        let registers = instruction.registers;
        self.vector_reads += u64::from(registers.vector_reads);
        self.vector_writes += u64::from(registers.vector_writes);
        self.scalar_reads += u64::from(registers.scalar_reads);
        self.scalar_writes += u64::from(registers.scalar_writes);
        self.constants += u64::from(registers.constants);
    }
}
