use ergscope_engine::Clock;
use ergscope_memory::{Client, Config, MemorySystem};

use crate::bench::*;

const ZEN3: &str = "../machine/presets/zen3/mem.toml";

fn read(files: &[&str]) -> Config {
    let mut table = toml::Table::new();
    for file in files {
        merge(&mut table, std::fs::read_to_string(file).unwrap().parse().unwrap());
    }
    table["mem"].clone().try_into().unwrap()
}

#[test]
fn every_preset_fits_any_number_of_cores_without_a_warning() {
    let client = |mhz, kind: &str| Client { clock: Clock::from_mhz(mhz), kind: kind.into() };
    for (files, mhz, little_cores) in [
        (&[ZEN3][..], 3200.0, 0),
        (&["../machine/presets/skylake/mem.toml"], 3400.0, 0),
        (&["../machine/presets/little/mem.toml"], 1800.0, 0),
        (&[ZEN3, "../machine/presets/big-little/mem.toml"], 3200.0, 4),
    ] {
        for count in [1, 2, 3, 5, 8, 14, 33, 256 - little_cores] {
            let clients =
                [vec![client(mhz, ""); count], vec![client(1800.0, "little"); little_cores]].concat();
            assert_eq!(read(files).check(&clients), Ok(Vec::new()), "{files:?} with {count} cores");
        }
    }
}

#[test]
fn the_example_uses_both_its_memories() {
    let mut bench = Bench::new(1, "");
    let config = read(&[ZEN3, "../../examples/machines/two-memories.toml"]);
    bench.system = MemorySystem::new(&config, &cores(16)).unwrap();
    assert!(bench.system.warnings().is_empty(), "{:?}", bench.system.warnings());
    bench.sweep(0, 32 * PAGE);
    assert!(bench.counts("mem", ["stacked.reads", "main.reads", "l4.hits"]).iter().all(|&count| count > 0));
}
