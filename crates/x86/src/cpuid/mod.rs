//! The answers of `cpuid`. Libraries pick their routines by them, so nothing comes from the host.

mod caches;
mod features;

pub use caches::{Cache, CacheKind};

/// The state components that the kernel enables in XCR0: x87, SSE and AVX.
pub(crate) const ENABLED_STATE: u32 = 0b111;
/// Where the upper halves of the ymm registers lie in an XSAVE image, and their size.
const AVX_STATE_OFFSET: u32 = 576;
const AVX_STATE_BYTES: u32 = 256;

const EXTENDED: u32 = 0x8000_0000;
const ADDRESS_BITS: u32 = 48;
const BRAND_BYTES: usize = 48;

/// Whose conventions `cpuid` follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    /// `AuthenticAMD`.
    Amd,
    /// `GenuineIntel`.
    Intel,
}

impl Vendor {
    /// The twelve letters that `cpuid` gives.
    pub fn name(self) -> &'static str {
        match self {
            Vendor::Amd => "AuthenticAMD",
            Vendor::Intel => "GenuineIntel",
        }
    }
}

/// A processor, as programs see it. A number too large for its field in `cpuid` reads as the largest that fits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    /// The maker.
    pub vendor: Vendor,
    /// The family, as /proc/cpuinfo prints it.
    pub family: u32,
    /// The model, as /proc/cpuinfo prints it.
    pub model: u32,
    /// The stepping.
    pub stepping: u32,
    /// The name. The first 47 bytes are kept.
    pub brand: String,
    /// The cores, all in one package.
    pub cores: u32,
    /// The hardware threads of a core. Their numbers are consecutive.
    pub threads_per_core: u32,
    /// The caches that one core reaches, nearest first.
    pub caches: Vec<Cache>,
}

impl Default for Description {
    /// One core of a Zen 3.
    fn default() -> Self {
        let cache = |level, kind, size, ways| Cache { level, kind, size, ways, block: 64, shared_by: 1 };
        Self {
            vendor: Vendor::Amd,
            family: 25,
            model: 1,
            stepping: 1,
            brand: "Ergscope".into(),
            cores: 1,
            threads_per_core: 1,
            caches: vec![
                cache(1, CacheKind::Data, 32 << 10, 8),
                cache(1, CacheKind::Instruction, 32 << 10, 8),
                cache(2, CacheKind::Unified, 512 << 10, 8),
                cache(3, CacheKind::Unified, 32 << 20, 16),
            ],
        }
    }
}

/// Answers `cpuid` for one kind of processor. It advertises only what the emulator implements.
#[derive(Clone, Debug, Default)]
pub struct Cpuid {
    processor: Description,
}

/// EAX, EBX, ECX and EDX.
type Answer = [u32; 4];

/// Puts a number in a field of `width` bits at bit `place`, saturating.
fn field(value: impl Into<u64>, width: u32, place: u32) -> u32 {
    (value.into().min((1 << width) - 1) as u32) << place
}

/// The bits that number `count` things.
fn bits_for(count: u32) -> u32 {
    u32::BITS - count.saturating_sub(1).leading_zeros()
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}

impl Cpuid {
    /// The answers for a described processor.
    pub fn new(description: &Description) -> Self {
        let mut processor = description.clone();
        processor.cores = processor.cores.clamp(1, 1 << 16);
        processor.threads_per_core = processor.threads_per_core.clamp(1, 1 << 8);
        Self { processor }
    }

    #[inline]
    pub(crate) fn vendor(&self) -> Vendor {
        self.processor.vendor
    }

    /// The advertised features, by their names in /proc/cpuinfo.
    pub fn feature_names(&self) -> Vec<&'static str> {
        features::of(self.vendor()).map(|feature| feature.name).collect()
    }

    /// EAX, EBX, ECX and EDX for a leaf and subleaf, as the hardware thread `thread` gets them.
    pub fn query(&self, leaf: u32, subleaf: u32, thread: u32) -> [u32; 4] {
        let is_amd = self.vendor() == Vendor::Amd;
        let (last, last_extended) = if is_amd { (0xd, EXTENDED + 0x1e) } else { (0xd, EXTENDED + 8) };
        let caches = &self.processor.caches;
        let mut answer = match leaf {
            0 => self.vendor_leaf(last),
            1 => self.identity(thread),
            // The one descriptor, 0xff, sends the reader to leaf 4.
            2 if !is_amd => [0x00ff_0001, 0, 0, 0],
            4 if !is_amd => caches::parameters(caches, subleaf, 1 << bits_for(self.processor.cores)),
            0xb => self.topology(subleaf, thread),
            0xd => saved_state(subleaf),
            EXTENDED if is_amd => self.vendor_leaf(last_extended),
            EXTENDED => [last_extended, 0, 0, 0],
            0x8000_0001 if is_amd => [self.signature(), 0, 0, 0],
            0x8000_0002..=0x8000_0004 => self.brand(leaf - 0x8000_0002),
            0x8000_0005 if is_amd => caches::first_level(caches),
            0x8000_0006 => caches::outer_levels(caches, is_amd),
            0x8000_0008 => self.sizes(),
            0x8000_001d if is_amd => caches::parameters(caches, subleaf, 1),
            0x8000_001e if is_amd => self.amd_topology(thread),
            _ => [0; 4],
        };
        features::advertise(self.vendor(), leaf, subleaf, &mut answer);
        answer
    }

    fn vendor_leaf(&self, last_leaf: u32) -> Answer {
        let name = self.vendor().name().as_bytes();
        [last_leaf, word(name, 0), word(name, 2), word(name, 1)]
    }

    fn signature(&self) -> u32 {
        let Description { family, model, stepping, .. } = self.processor;
        field(stepping, 4, 0)
            | field(model % 16, 4, 4)
            | field(family, 4, 8)
            | field(model / 16, 4, 16)
            | field(family.saturating_sub(15), 8, 20)
    }

    fn threads(&self) -> u32 {
        self.processor.cores * self.processor.threads_per_core
    }

    fn thread_bits(&self) -> u32 {
        bits_for(self.processor.threads_per_core)
    }

    fn package_bits(&self) -> u32 {
        self.thread_bits() + bits_for(self.processor.cores)
    }

    fn apic_id(&self, thread: u32) -> u32 {
        let per_core = self.processor.threads_per_core;
        ((thread / per_core) << self.thread_bits()) | (thread % per_core)
    }

    fn identity(&self, thread: u32) -> Answer {
        const FLUSH_QUADWORDS: u32 = 8;
        let threads = if self.vendor() == Vendor::Amd { self.threads() } else { 1 << self.package_bits() };
        let ebx = field(FLUSH_QUADWORDS, 8, 8) | field(threads, 8, 16) | self.apic_id(thread) << 24;
        [self.signature(), ebx, 0, 0]
    }

    fn topology(&self, level: u32, thread: u32) -> Answer {
        let (bits, threads, kind) = match level {
            0 => (self.thread_bits(), self.processor.threads_per_core, 1u32),
            1 => (self.package_bits(), self.threads(), 2),
            _ => (0, 0, 0),
        };
        [bits, field(threads, 16, 0), field(kind, 8, 8) | level & 0xff, self.apic_id(thread)]
    }

    fn amd_topology(&self, thread: u32) -> Answer {
        let per_core = self.processor.threads_per_core;
        [self.apic_id(thread), field(per_core - 1, 8, 8) | (thread / per_core) & 0xff, 0, 0]
    }

    fn sizes(&self) -> Answer {
        let threads = field(self.threads() - 1, 8, 0) | field(self.package_bits(), 4, 12);
        [ADDRESS_BITS << 8 | ADDRESS_BITS, 0, if self.vendor() == Vendor::Amd { threads } else { 0 }, 0]
    }

    fn brand(&self, part: u32) -> Answer {
        let mut bytes = [0; BRAND_BYTES];
        let length = self.processor.brand.len().min(BRAND_BYTES - 1);
        bytes[..length].copy_from_slice(&self.processor.brand.as_bytes()[..length]);
        std::array::from_fn(|index| word(&bytes, 4 * part as usize + index))
    }
}

fn saved_state(subleaf: u32) -> Answer {
    const IMAGE_BYTES: u32 = AVX_STATE_OFFSET + AVX_STATE_BYTES;
    match subleaf {
        0 => [ENABLED_STATE, IMAGE_BYTES, IMAGE_BYTES, 0],
        1 => [0, IMAGE_BYTES, 0, 0],
        2 => [AVX_STATE_BYTES, AVX_STATE_OFFSET, 0, 0],
        _ => [0; 4],
    }
}
