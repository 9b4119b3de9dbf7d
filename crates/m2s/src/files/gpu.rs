//! The files of the three GPUs.

use super::frequency;
use crate::ini::{Key, Schema};

const MAX_LATENCY: u64 = 1000;
const MAX_WAVEFRONTS: u64 = 128;
const MAX_REGISTERS: u64 = 1 << 22;

/// A GPU's architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    SouthernIslands,
    Evergreen,
    Fermi,
}

impl Family {
    pub(crate) const ALL: [Family; 3] = [Family::SouthernIslands, Family::Evergreen, Family::Fermi];

    /// Its name in files and reports.
    pub(crate) fn name(self) -> &'static str {
        ["SouthernIslands", "Evergreen", "Fermi"][self as usize]
    }

    /// The start of its flags.
    pub(crate) fn prefix(self) -> &'static str {
        ["si", "evg", "frm"][self as usize]
    }

    /// The key of `[Device]` that counts its compute units.
    pub(crate) fn units_key(self) -> &'static str {
        if self == Family::Fermi { "NumSMs" } else { "NumComputeUnits" }
    }

    /// The section that asks for its spatial report.
    pub(crate) fn spatial_section(self) -> &'static str {
        ["SISpatialReport", "SpatialReport", "FRMSpatialReport"][self as usize]
    }

    pub(crate) fn schema(self) -> Schema {
        let mut sections = match self {
            Family::SouthernIslands => southern_islands(),
            Family::Evergreen => evergreen(),
            Family::Fermi => fermi(),
        };
        let spatial = vec![Key::number("Interval", 0, 1..=u64::MAX).optional(), Key::text("File")];
        sections.push((self.spatial_section(), spatial));
        Schema(sections)
    }
}

fn latency(name: &str, default: u64) -> Key {
    Key::number(name, default, 1..=MAX_LATENCY)
}

/// The keys of a unit's pipeline, around its own. If it `is_timed`, its stages' latencies add up to the model's one.
fn pipeline(is_timed: bool, own: Vec<Key>) -> Vec<Key> {
    let stage = |name| if is_timed { latency(name, 1) } else { Key::unused(name, 1) };
    let before = [
        Key::fixed("Width", 1),
        Key::unused("IssueBufferSize", 1),
        stage("DecodeLatency"),
        Key::unused("DecodeBufferSize", 1),
        stage("ReadLatency"),
        Key::unused("ReadBufferSize", 1),
    ];
    let after = [stage("WriteLatency"), Key::unused("WriteBufferSize", 1).alias("write_buffer_size")];
    before.into_iter().chain(own).chain(after).collect()
}

fn front_end(issue_width: Key) -> Vec<Key> {
    vec![
        latency("FetchLatency", 5),
        Key::unused("FetchWidth", 4),
        Key::unused("FetchBufferSize", 10),
        Key::unused("IssueLatency", 1),
        issue_width,
    ]
}

fn simd_unit(execution: Key, buffer: u64) -> Vec<Key> {
    vec![
        Key::power_of_two("NumSIMDLanes", 16, 4..=64),
        Key::fixed("Width", 1),
        Key::unused("IssueBufferSize", 1),
        Key::unused("DecodeLatency", 1),
        Key::unused("DecodeBufferSize", 1),
        execution,
        Key::unused("ReadExecWriteBufferSize", buffer),
    ]
}

fn local_memory(size: u64, granule: Option<u64>, block: u64) -> Vec<Key> {
    let keys = [
        Some(Key::number("Size", size, 0..=16 << 20)),
        granule.map(|granule| Key::fixed("AllocSize", granule)),
        Some(Key::power_of_two("BlockSize", block, 4..=4096)),
        Some(latency("Latency", 2)),
        Some(Key::number("Ports", 2, 1..=4096)),
    ];
    keys.into_iter().flatten().collect()
}

fn southern_islands() -> Vec<(&'static str, Vec<Key>)> {
    let unit = vec![
        Key::number("NumWavefrontPools", 4, 1..=16),
        Key::number("NumVectorRegisters", 65536, 1..=MAX_REGISTERS),
        Key::unused("NumScalarRegisters", 2048),
        Key::capacity("MaxWorkGroupsPerWavefrontPool", 10, 1..=MAX_WAVEFRONTS),
        Key::capacity("MaxWavefrontsPerWavefrontPool", 10, 1..=MAX_WAVEFRONTS),
    ];
    let mut front_end = front_end(Key::capacity("IssueWidth", 5, 1..=16));
    front_end.push(Key::fixed("MaxInstIssuedPerType", 1).alias("MaxInstructionsIssuedPerType"));
    vec![
        ("Device", vec![frequency(925), Key::number("NumComputeUnits", 32, 1..=256)]),
        ("ComputeUnit", unit),
        ("FrontEnd", front_end),
        ("SIMDUnit", simd_unit(Key::unused("ReadExecWriteLatency", 8), 1)),
        ("ScalarUnit", pipeline(true, vec![latency("ALULatency", 4), Key::unused("ExecBufferSize", 32)])),
        ("BranchUnit", pipeline(true, vec![latency("ExecLatency", 4), Key::unused("ExecBufferSize", 4)])),
        ("LDSUnit", pipeline(true, vec![Key::unused("MaxInflightMem", 32)])),
        ("VectorMemUnit", pipeline(false, vec![Key::unused("MaxInflightMem", 32)])),
        ("LocalDataShare", local_memory(65536, Some(64), 64)),
    ]
}

fn evergreen() -> Vec<(&'static str, Vec<Key>)> {
    const SCOPES: &[&str] = &[
        "FirstWavefrontFirstWorkgroup",
        "FirstWavefrontAllWorkgroups",
        "AllWavefrontsFirstWorkgroup",
        "AllWavefrontsAllWorkgroups",
    ];
    let device = vec![
        frequency(700),
        Key::number("NumComputeUnits", 20, 1..=256),
        Key::power_of_two("NumStreamCores", 16, 4..=64),
        Key::number("NumRegisters", 16384, 1..=MAX_REGISTERS),
        Key::fixed("RegisterAllocSize", 32),
        Key::choice("RegisterAllocGranularity", &["WorkGroup", "Wavefront"]).default_only(),
        Key::fixed("WavefrontSize", 64),
        Key::capacity("MaxWorkGroupsPerComputeUnit", 8, 1..=MAX_WAVEFRONTS),
        Key::capacity("MaxWavefrontsPerComputeUnit", 32, 1..=MAX_WAVEFRONTS),
        Key::choice("SchedulingPolicy", &["RoundRobin", "Greedy"]),
    ];
    let fetch = "InstructionMemoryLatency";
    let alu =
        vec![latency(fetch, 2), Key::unused("FetchQueueSize", 64), latency("ProcessingElementLatency", 4)];
    let texture =
        vec![Key::unused(fetch, 2), Key::unused("FetchQueueSize", 32), Key::unused("LoadQueueSize", 8)];
    let periodic = vec![
        Key::text("File").without_effect(),
        Key::unused("Interval", 1000),
        Key::choice("Scope", SCOPES).without_effect(),
    ];
    vec![
        ("Device", device),
        ("LocalMemory", local_memory(32768, Some(1024), 256)),
        ("CFEngine", vec![latency(fetch, 2)]),
        ("ALUEngine", alu),
        ("TEXEngine", texture),
        ("PeriodicReport", periodic),
    ]
}

fn fermi() -> Vec<(&'static str, Vec<Key>)> {
    let multiprocessor = vec![
        Key::capacity("MaxThreadBlocksPerSM", 8, 1..=MAX_WAVEFRONTS),
        Key::capacity("MaxWarpsPerSM", 48, 1..=MAX_WAVEFRONTS),
        Key::number("NumRegistersPerSM", 32768, 1..=MAX_REGISTERS),
    ];
    vec![
        ("Device", vec![frequency(1000), Key::number("NumSMs", 1, 1..=256)]),
        ("SM", multiprocessor),
        ("FrontEnd", front_end(Key::unused("IssueWidth", 5))),
        ("SIMDUnit", simd_unit(latency("ReadExecWriteLatency", 8), 2)),
        ("BranchUnit", pipeline(true, vec![latency("ExecLatency", 1), Key::unused("ExecBufferSize", 1)])),
        ("LDSUnit", pipeline(true, vec![Key::unused("MaxInflightMem", 32)])),
        ("VectorMemUnit", pipeline(false, vec![Key::unused("MaxInflightMem", 32)])),
        ("SharedMemUnit", local_memory(49152, None, 64)),
    ]
}
