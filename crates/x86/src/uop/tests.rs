use iced_x86::{Decoder, DecoderOptions, Register};

use super::Class::*;
use super::*;
use crate::trace::{Access, Trace};

fn cracked(bytes: &[u8]) -> Cracked {
    Cracked::new(&Decoder::with_ip(64, bytes, 0x1000, DecoderOptions::NONE).into_iter().collect::<Vec<_>>())
}

fn classes(bytes: &[u8]) -> Vec<Class> {
    cracked(bytes).uops(true).iter().map(|uop| uop.class).collect()
}

fn slots(bytes: &[u8]) -> usize {
    cracked(bytes).uops(true).iter().filter(|uop| !uop.traits.contains(Traits::FUSED)).count()
}

#[test]
fn a_read_modify_write_is_four_micro_ops_in_one_slot() {
    let add_to_memory = [0x01, 0x07];
    assert_eq!(classes(&add_to_memory), [Load, Alu, StoreAddress, StoreData]);
    assert_eq!(slots(&add_to_memory), 1);
    assert_eq!(classes(&[0xf0, 0x01, 0x07]), [Atomic, Alu, StoreAddress, StoreData]);
}

#[test]
fn plain_loads_and_stores_need_no_unit() {
    assert_eq!(classes(&[0x0f, 0xb6, 0x04, 0x37]), [Load], "movzx eax, byte [rdi+rsi]");
    assert_eq!(classes(&[0xc5, 0xfc, 0x29, 0x07]), [StoreAddress, StoreVector], "vmovaps [rdi], ymm0");
    assert_eq!(classes(&[0x8a, 0x07]), [Load, Alu], "mov al, [rdi] merges");
}

#[test]
fn the_operation_of_a_load_does_not_wait_for_the_address_registers() {
    let block = cracked(&[0x03, 0x07]); // add eax, [rdi]
    let [load, add] = block.uops(true) else { panic!() };
    assert_eq!(load.sources, [Reg::of(Register::RDI), Reg::NONE, Reg::NONE]);
    assert_eq!(add.sources, [Reg::TEMPORARY, Reg::of(Register::RAX), Reg::NONE]);
    assert_eq!(add.results, [Reg::of(Register::RAX), Reg::CARRY, Reg::STATUS]);
}

#[test]
fn pushes_and_pops_leave_the_stack_pointer_to_the_stack_engine() {
    let block = cracked(&[0x53, 0x5b, 0xc3]); // push rbx; pop rbx; ret
    assert!(block.uops(true).iter().all(|uop| uop.results[0] != Reg::of(Register::RSP)));
    assert_eq!(classes(&[0x53, 0x5b, 0xc3]), [StoreAddress, StoreData, Load, Load, Branch]);
}

#[test]
fn the_low_half_of_a_product_comes_first() {
    let results: Vec<_> = cracked(&[0x48, 0xf7, 0xe3]).uops(true).iter().map(|uop| uop.results[0]).collect();
    assert_eq!(results, [Register::RAX, Register::RDX].map(Reg::of));
}

#[test]
fn register_traffic_adds_up() {
    let mut tally = [0; RegisterTraffic::COUNT];
    // add eax, ebx; vfmadd231ps ymm0, ymm1, ymm2
    let block = cracked(&[0x01, 0xd8, 0xc4, 0xe2, 0x75, 0xb8, 0xc2]);
    block.uops(true).iter().for_each(|uop| tally[uop.traffic.index()] += 10);
    assert_eq!(RegisterTraffic::sum(&tally), [20, 10, 30, 10]);
}

#[test]
fn inc_leaves_the_carry_chain_alone() {
    assert_eq!(cracked(&[0xff, 0xc0]).uops(true)[0].results[1..], [Reg::SINK, Reg::STATUS]);
}

#[test]
fn a_compare_and_its_branch_fuse_into_one_micro_op_that_retires_both() {
    let block = cracked(&[0x39, 0xc8, 0x75, 0x10]);
    assert_eq!(
        block.uops(true).iter().map(|uop| (uop.class, uop.retires)).collect::<Vec<_>>(),
        [(Branch, 2)]
    );
    assert_eq!(block.uops(false).len(), 2);
}

#[test]
fn values_cross_between_the_clusters_through_moves() {
    assert_eq!(classes(&[0xf2, 0x0f, 0x2a, 0xc0]), [ToVector, FloatConvert], "cvtsi2sd");
    assert_eq!(classes(&[0x66, 0x0f, 0x2e, 0xc1]), [FloatCompare, FromVector], "ucomisd");
    assert_eq!(classes(&[0xc5, 0xfd, 0xd7, 0xc0]), [FromVector], "vpmovmskb");
}

#[test]
fn a_rep_repeats_its_load_and_store_for_each_access_and_retires_when_done() {
    let block = cracked(&[0xf3, 0xa4]);
    let access = |write| Access { address: 64, size: 32, instruction: 0, write };
    for unfinished in [false, true] {
        let accesses = [false, true, false, true].map(access).to_vec();
        let trace = Trace { executed: 1, accesses, unfinished, ..Trace::default() };
        let mut uops = Vec::new();
        block.expand(&trace, &mut |uop, access| uops.push((uop, access)));
        assert_eq!(uops.iter().filter(|(_, access)| access.is_some()).count(), 4);
        assert_eq!(uops.iter().map(|(uop, _)| uop.retires).sum::<u8>(), u8::from(!unfinished));
    }
}

#[test]
fn every_decodable_instruction_cracks_into_well_formed_micro_ops() {
    let mut random = ergscope_engine::Random::new(3);
    let prefixes: [&[u8]; 8] =
        [&[], &[0x48], &[0x0f], &[0x66, 0x0f], &[0xf3, 0x0f], &[0x66, 0x0f, 0x38], &[0xc5], &[0xc4]];
    for trial in 0..100_000 {
        let bytes = [prefixes[trial % 8], &random.next_u64().to_le_bytes(), &random.next_u64().to_le_bytes()]
            .concat();
        let instruction = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
        let block = Cracked::new(&[instruction]);
        let uops = block.uops(true);
        assert!(!uops[0].traits.contains(Traits::FUSED) && uops.len() <= 8, "{:?}", instruction.code());
        for (place, uop) in uops.iter().enumerate() {
            assert!(
                !uop.results.contains(&Reg::NONE) && !uop.sources.contains(&Reg::SINK),
                "{:?}",
                instruction.code()
            );
            assert!(!uop.has_address() || uop.sources[2] == Reg::NONE);
            assert!(uop.class != StoreAddress || uops[place + 1].class.is_store_data());
        }
        assert_eq!(
            block.branch().is_some(),
            uops.last().unwrap().class == Branch,
            "{:?}",
            instruction.code()
        );
    }
}
