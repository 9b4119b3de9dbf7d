//! A GPU's file as a GPU: the preset of its family, with the file's figures.

use ergscope_engine::Bytes;
use ergscope_gpu::{Config, CopyConfig, Rule, Scheduling, Stores, UnitEntry};
use ergscope_machine::Machine;
use ergscope_memory::{self as memory, CacheConfig, MemoryConfig};

use crate::error::{Error, Warnings};
use crate::files::gpu::Family;
use crate::ini::{Settings, Values};

const MAX_WAVEFRONTS: u32 = 128;
const WAVEFRONT: u32 = 64;
/// The 32-bit words of an Evergreen register.
const CHANNELS: u32 = 4;
/// No module's label has a `-`.
const CODE_MEMORY: &str = "kernel-code";
/// Holds any kernel's code, so that a fetch nearly always takes its stated latency.
const CODE_CACHE: Bytes = Bytes(256 << 10);
/// Copies take next to no time.
const COPIES: CopyConfig = CopyConfig { latency_ns: 0.0, host_gb_s: 1e6, device_gb_s: 1e6 };

/// The GPU, which has yet to [`enter`] a memory system.
pub(crate) fn describe(family: Family, file: &Settings, warnings: &mut Warnings) -> Result<Config, Error> {
    let preset = Machine::preset(["tahiti", "cypress", "gtx480"][family as usize]).map_err(Error::new)?;
    let mut gpu = preset.gpu.expect("these presets are GPUs");
    gpu.units = file["Device"].count(family.units_key());
    gpu.frequency_mhz = file["Device"].count("Frequency").into();
    (gpu.occupancy, gpu.launch_cycles, gpu.dispatch_cycles, gpu.copies) = (Rule::Multi2sim, 0, 1, COPIES);
    let fetch_latency = match family {
        Family::SouthernIslands => southern_islands(&mut gpu, file, warnings),
        Family::Evergreen => evergreen(&mut gpu, file),
        Family::Fermi => fermi(&mut gpu, file),
    };
    gpu.unit.barriers = gpu.unit.groups;
    let code =
        CacheConfig { ports: 64, mshrs: 256, shared_by: Some(0), ..CacheConfig::new(CODE_CACHE, 4, 1) };
    gpu.mem.l1i = CacheConfig { latency: fetch_latency, ..code.clone() };
    gpu.mem.l2 = CacheConfig { below: vec![CODE_MEMORY.into()], ..code };
    (gpu.mem.stores, gpu.mem.l3, gpu.mem.main) = (Stores::NonCoherent, None, None);
    gpu.mem.networks.clear();
    Ok(gpu)
}

/// Gives the compute units their first levels in `mem`. Fetches go to a memory of their own.
pub(crate) fn enter(gpu: &mut Config, mem: &mut memory::Config, entries: Vec<UnitEntry>) {
    gpu.mem.l1d.ports = mem.caches[&entries[0].vector].ports;
    gpu.mem.entries = entries;
    mem.memories.insert(CODE_MEMORY.into(), MemoryConfig::fixed(0.0));
}

/// The cycles of a unit's stages, around its own.
fn stages(unit: &Values) -> u32 {
    ["DecodeLatency", "ReadLatency", "WriteLatency"].map(|key| unit.count(key)).iter().sum()
}

/// Each port serves a block's words in a cycle.
fn local_memory(gpu: &mut Config, values: &Values, stages: u32) {
    let words = values.count("Ports") * values.count("BlockSize") / 4;
    (gpu.local.size, gpu.local.latency) = (Bytes(values.number("Size")), values.count("Latency") + stages);
    gpu.local.banks = (1 << words.ilog2()).clamp(4, 64);
}

/// Each family returns the latency of a fetch.
fn southern_islands(gpu: &mut Config, file: &Settings, warnings: &mut Warnings) -> u32 {
    let unit = &file["ComputeUnit"];
    let pools = unit.count("NumWavefrontPools");
    let mut in_all = |key| {
        let most = MAX_WAVEFRONTS / pools;
        if unit.count(key) > most {
            warnings.at(&unit.place_of(key), format!("{key} is cut to {most}, the model's limit"));
        }
        unit.count(key).min(most) * pools
    };
    gpu.unit.wavefronts = in_all("MaxWavefrontsPerWavefrontPool");
    gpu.unit.groups = in_all("MaxWorkGroupsPerWavefrontPool");
    (gpu.unit.schedulers, gpu.unit.vector_registers) = (pools, unit.count("NumVectorRegisters"));
    local_memory(gpu, &file["LocalDataShare"], stages(&file["LDSUnit"]));
    let own = gpu.southern_islands.as_mut().expect("the preset is of this family");
    (own.simd_lanes, own.issue_width) =
        (file["SIMDUnit"].count("NumSIMDLanes"), file["FrontEnd"].count("IssueWidth"));
    own.scalar_latency = file["ScalarUnit"].count("ALULatency") + stages(&file["ScalarUnit"]);
    own.branch_latency = file["BranchUnit"].count("ExecLatency") + stages(&file["BranchUnit"]);
    file["FrontEnd"].count("FetchLatency")
}

/// A unit's two pools need an even number of wavefronts.
fn hold_wavefronts(gpu: &mut Config, wavefronts: u32, groups: u32) {
    (gpu.unit.wavefronts, gpu.unit.groups) = (wavefronts, groups);
    gpu.unit.schedulers = if wavefronts.is_multiple_of(2) { 2 } else { 1 };
}

fn evergreen(gpu: &mut Config, file: &Settings) -> u32 {
    let (device, fetch) = (&file["Device"], "InstructionMemoryLatency");
    hold_wavefronts(
        gpu,
        device.count("MaxWavefrontsPerComputeUnit"),
        device.count("MaxWorkGroupsPerComputeUnit"),
    );
    gpu.unit.vector_registers = device.count("NumRegisters") * CHANNELS;
    let is_greedy = device.text("SchedulingPolicy") == "Greedy";
    gpu.unit.scheduling = if is_greedy { Scheduling::GreedyThenOldest } else { Scheduling::RoundRobin };
    local_memory(gpu, &file["LocalMemory"], 0);
    let own = gpu.evergreen.as_mut().expect("the preset is of this family");
    own.simd_lanes = device.count("NumStreamCores");
    own.alu_latency = file["ALUEngine"].count("ProcessingElementLatency") + WAVEFRONT / own.simd_lanes;
    (own.clause_latency, own.control_flow_latency) =
        (file["ALUEngine"].count(fetch), file["CFEngine"].count(fetch));
    file["CFEngine"].count(fetch)
}

fn fermi(gpu: &mut Config, file: &Settings) -> u32 {
    let (multiprocessor, simd) = (&file["SM"], &file["SIMDUnit"]);
    hold_wavefronts(gpu, multiprocessor.count("MaxWarpsPerSM"), multiprocessor.count("MaxThreadBlocksPerSM"));
    (gpu.unit.vector_registers, gpu.unit.vector_granule) = (multiprocessor.count("NumRegistersPerSM"), 1);
    local_memory(gpu, &file["SharedMemUnit"], stages(&file["LDSUnit"]));
    gpu.local.granule = Bytes(1);
    let interval = gpu.isa().wavefront_size().div_ceil(simd.count("NumSIMDLanes"));
    let own = gpu.nvidia.as_mut().expect("the preset is of this family");
    own.branch_latency = file["BranchUnit"].count("ExecLatency") + stages(&file["BranchUnit"]);
    for pipe in [&mut own.integer, &mut own.multiply, &mut own.float] {
        (pipe.latency, pipe.interval) = (simd.count("ReadExecWriteLatency"), interval);
    }
    file["FrontEnd"].count("FetchLatency")
}
