//! `cpuid`, read as the vendors' manuals say to read it.

use crate::{Cache, CacheKind, Cpuid, Description, Vendor};

fn text(words: &[u32]) -> String {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).map(char::from).collect()
}

#[test]
fn a_zen_3_has_its_name_and_signature() {
    let cpuid = Cpuid::new(&Description { brand: "x".repeat(60), ..Description::default() });
    let [_, b, c, d] = cpuid.query(0, 0, 0);
    assert_eq!(text(&[b, d, c]), "AuthenticAMD");
    assert_eq!(cpuid.query(1, 0, 0)[0], 0x00a0_0f11);
    let brand = [2, 3, 4].map(|leaf| cpuid.query(0x8000_0000 + leaf, 0, 0));
    assert_eq!(text(brand.as_flattened()), "x".repeat(47));
}

#[test]
fn a_skylake_has_its_signature() {
    let skylake =
        Description { vendor: Vendor::Intel, family: 6, model: 94, stepping: 3, ..Description::default() };
    assert_eq!(Cpuid::new(&skylake).query(1, 0, 0)[0], 0x0005_06e3);
}

#[test]
fn both_vendors_list_the_caches() {
    for (vendor, leaf) in [(Vendor::Amd, 0x8000_001d), (Vendor::Intel, 4)] {
        let cpuid = Cpuid::new(&Description { vendor, ..Description::default() });
        let answers =
            (0..).map(|subleaf| cpuid.query(leaf, subleaf, 0)).take_while(|answer| answer[0] & 31 != 0);
        let sizes: Vec<u32> =
            answers.map(|[_, b, c, _]| ((b >> 22) + 1) * ((b & 0xfff) + 1) * (c + 1)).collect();
        assert_eq!(sizes, [32 << 10, 32 << 10, 512 << 10, 32 << 20]);
    }
    assert_eq!(Cpuid::default().query(0x8000_0005, 0, 0)[2], 0x2008_0140);
    assert_eq!(Cpuid::default().query(0x8000_0006, 0, 0)[2..], [0x0200_6140, 0x0100_8140]);
}

#[test]
fn a_thread_learns_its_core() {
    let cpuid = Cpuid::new(&Description { cores: 6, threads_per_core: 3, ..Description::default() });
    let [shift, threads, _, id] = cpuid.query(0xb, 0, 13);
    assert_eq!((threads, id >> shift), (3, 4));
    assert_eq!(cpuid.query(0xb, 1, 13)[1], 18);
}

#[test]
fn no_description_overflows() {
    for (vendor, number) in [(Vendor::Amd, 0), (Vendor::Amd, u32::MAX), (Vendor::Intel, u32::MAX)] {
        let (kind, size) = (CacheKind::Unified, u64::from(number) << 32);
        let caches = vec![Cache { level: 2, kind, size, ways: number, block: number, shared_by: number }];
        let (family, model, cores, threads_per_core) = (number, number, number, number);
        let description =
            Description { vendor, family, model, cores, threads_per_core, caches, ..Description::default() };
        let cpuid = Cpuid::new(&description);
        let leaves = (0..0x20).chain(0x8000_0000..0x8000_0020);
        assert!(leaves.filter(|&leaf| cpuid.query(leaf, 0, number) != [0; 4]).count() > 8);
    }
}
