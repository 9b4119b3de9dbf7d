//! The memory file that each architecture has when the user gives none.

use super::gpu::Family;

/// Sets, ways, bytes in a block, and latency.
type Geometry = [u32; 4];

const GPU_L1: Geometry = [64, 4, 64, 1];
const MEMORY_LATENCY: u32 = 100;
/// Bytes in a buffer, and bytes a cycle.
const WIDE: [u32; 2] = [528, 264];
/// The compute units that share a scalar cache.
const SCALAR_SHARERS: u32 = 4;

#[derive(Default)]
struct File(String);

impl File {
    fn section(&mut self, name: &str, entries: &str) {
        self.0 += &format!("[{name}]\n{entries}\n");
    }

    fn cache(&mut self, name: &str, [sets, ways, block, latency]: Geometry, wiring: &str) {
        let geometry = format!("Sets={sets}\nAssoc={ways}\nBlockSize={block}\nLatency={latency}");
        self.section(&format!("CacheGeometry {name}"), &geometry);
        self.section(&format!("Module {name}"), &format!("Type=Cache\nGeometry={name}\n{wiring}"));
    }

    fn memory(&mut self, name: &str, block: u32, wiring: &str) {
        let entries = format!("Type=MainMemory\nBlockSize={block}\nLatency={MEMORY_LATENCY}\n{wiring}");
        self.section(&format!("Module {name}"), &entries);
    }

    fn network(&mut self, name: &str, [buffer, bandwidth]: [u32; 2]) {
        let buffers = format!("DefaultInputBufferSize={buffer}\nDefaultOutputBufferSize={buffer}");
        self.section(&format!("Network {name}"), &format!("{buffers}\nDefaultBandwidth={bandwidth}"));
    }
}

pub(crate) fn x86(cores: u32, threads: u32) -> String {
    let mut file = File::default();
    for core in 0..cores {
        file.cache(&format!("x86-l1-{core}"), [16, 2, 64, 1], "LowNetwork=x86-net-l1-l2\nLowModules=x86-l2");
        for thread in 0..threads {
            let entry = format!("Arch=x86\nCore={core}\nThread={thread}\nModule=x86-l1-{core}");
            file.section(&format!("Entry {core}-{thread}"), &entry);
        }
    }
    let wiring = "HighNetwork=x86-net-l1-l2\nLowNetwork=x86-net-l2-mm\nLowModules=x86-mm";
    file.cache("x86-l2", [64, 4, 64, 10], wiring);
    file.memory("x86-mm", 64, "HighNetwork=x86-net-l2-mm");
    file.network("x86-net-l1-l2", [144, 72]);
    file.network("x86-net-l2-mm", WIDE);
    file.0
}

pub(crate) fn gpu(family: Family, units: u32) -> String {
    let (mut file, gpu) = (File::default(), family.prefix());
    let (l1, l2, banks) = match family {
        Family::Evergreen => ([32, 4, 64, 1], [256, 8, 256, 10], 4),
        _ => (GPU_L1, [128, 16, 64, 10], 6),
    };
    let lowers: Vec<String> = (0..banks).map(|bank| format!("{gpu}-l2-{bank}")).collect();
    let wiring = format!("LowNetwork={gpu}-net-l1-l2\nLowModules={}", lowers.join(" "));
    let has_scalar_caches = family == Family::SouthernIslands;
    for group in (0..units.div_ceil(SCALAR_SHARERS)).filter(|_| has_scalar_caches) {
        file.cache(&format!("si-scalar-l1-{group}"), l1, &wiring);
    }
    for unit in 0..units {
        let name =
            if has_scalar_caches { format!("si-vector-l1-{unit}") } else { format!("{gpu}-l1-{unit}") };
        file.cache(&name, l1, &wiring);
        let modules = match has_scalar_caches {
            true => format!("DataModule={name}\nConstantDataModule=si-scalar-l1-{}", unit / SCALAR_SHARERS),
            false => format!("Module={name}"),
        };
        file.section(
            &format!("Entry {unit}"),
            &format!("Arch={}\nComputeUnit={unit}\n{modules}", family.name()),
        );
    }
    file.network(&format!("{gpu}-net-l1-l2"), WIDE);
    let block = l2[2];
    for (bank, name) in lowers.iter().enumerate() {
        let is_shared = family == Family::Evergreen;
        let below = if is_shared { "evg-net-l2-gm".into() } else { format!("{gpu}-net-l2-{bank}-gm-{bank}") };
        let range = format!("AddressRange=ADDR DIV {block} MOD {banks} EQ {bank}");
        let wiring =
            format!("HighNetwork={gpu}-net-l1-l2\nLowNetwork={below}\nLowModules={gpu}-gm-{bank}\n{range}");
        file.cache(name, l2, &wiring);
        file.memory(&format!("{gpu}-gm-{bank}"), block, &format!("HighNetwork={below}\n{range}"));
        if bank == 0 || !is_shared {
            file.network(&below, WIDE);
        }
    }
    file.0
}
