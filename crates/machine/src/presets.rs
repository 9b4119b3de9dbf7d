//! The machines that are built into the command.

/// The machine of a run that names none, and the start of a file without `extends`.
pub const DEFAULT_PRESET: &str = "zen3";

/// The `[os]` of every preset.
pub(crate) const OS: &str = include_str!("../presets/os.toml");

/// The `[power]` and `[thermal]` that every preset starts from, and the `[gpu.power]` of every GPU.
pub(crate) const POWER: &str = include_str!("../presets/power.toml");
pub(crate) const GPU_POWER: &str = include_str!("../presets/gpu-power.toml");

/// A built-in machine.
#[derive(Debug)]
pub struct Preset {
    /// What `--machine` and `extends` call it.
    pub name: &'static str,
    /// One line about it.
    pub summary: &'static str,
    /// The TOML of its `[cpu]`, and its `extends` if it has one.
    pub(crate) cpu: &'static str,
    /// The TOML of its `[mem]`.
    pub(crate) mem: &'static str,
    /// The TOML of its `[gpu]`, if it has one.
    pub(crate) gpu: &'static str,
}

macro_rules! preset {
    ($name:literal, $summary:literal) => {
        Preset {
            name: $name,
            summary: $summary,
            cpu: include_str!(concat!("../presets/", $name, "/cpu.toml")),
            mem: include_str!(concat!("../presets/", $name, "/mem.toml")),
            gpu: "",
        }
    };
    (gpu $name:literal, $summary:literal) => {
        Preset {
            name: $name,
            summary: $summary,
            cpu: "",
            mem: "",
            gpu: include_str!(concat!("../presets/", $name, "/gpu.toml")),
        }
    };
}

/// Every preset.
pub fn presets() -> &'static [Preset] {
    &[
        preset!("zen3", "AMD Zen 3: out of order, with a victim L3"),
        preset!("skylake", "Intel Skylake: out of order, desktop model"),
        preset!("little", "A small core: two-wide and in order"),
        preset!("big-little", "Cores of zen3 and of little in one machine"),
        Preset {
            gpu: include_str!("../presets/apu/gpu.toml"),
            ..preset!("apu", "Cores of zen3 and a GPU that share the L3 and the DRAM")
        },
        preset!(gpu "cypress", "zen3 with an AMD Radeon HD 5870 (Evergreen)"),
        preset!(gpu "tahiti", "zen3 with an AMD Radeon HD 7970 (Southern Islands)"),
        preset!(gpu "gtx480", "zen3 with an NVIDIA GeForce GTX 480 (Fermi)"),
        preset!(gpu "v100", "zen3 with an NVIDIA Tesla V100 (Volta)"),
        preset!(gpu "h100", "zen3 with an NVIDIA H100 (Hopper)"),
    ]
}

pub(crate) fn find(name: &str) -> Option<&'static Preset> {
    let name = name.trim().replace(['_', '.'], "-");
    presets().iter().find(|preset| preset.name.eq_ignore_ascii_case(&name))
}

/// The presets' names, for messages.
pub(crate) fn names() -> String {
    presets().iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ")
}
