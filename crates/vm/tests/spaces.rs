//! Limits and corners that the random model does not reach.

use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;

use ergscope_vm::{
    ADDRESS_LIMIT, Backing, Cause, Inheritance, MapError, Memory, PAGE_SIZE, Protection, SpaceId,
};

const WRITABLE: Protection = Protection::READ.union(Protection::WRITE);
const BASE: u64 = 1 << 30;

fn with_region(limit: u64, length: u64, backing: Backing) -> (Memory, SpaceId) {
    let mut memory = Memory::new(limit).unwrap();
    let id = memory.create_space();
    memory.space(id).map(BASE..BASE + length, WRITABLE, backing).unwrap();
    (memory, id)
}

#[test]
fn a_reservation_of_terabytes_costs_only_what_is_touched() {
    let (mut memory, id) = with_region(1 << 20, 64 << 40, Backing::Anonymous);
    memory.space(id).store(BASE + (32 << 40), [7]).unwrap();
    let child = memory.fork_space(id);
    memory.space(child).protect(BASE..BASE + (64 << 40), Protection::READ).unwrap();
    assert_eq!(memory.space(child).load(BASE + (32 << 40)), Ok([7]));
    assert_eq!(memory.used(), PAGE_SIZE);
}

#[test]
fn untouched_pages_that_are_read_get_frames_of_their_own() {
    let (mut memory, id) = with_region(1 << 20, 2 * PAGE_SIZE, Backing::Anonymous);
    assert_eq!(memory.frame_of(id, BASE), None);
    assert_eq!(memory.space(id).load(BASE + PAGE_SIZE - 1), Ok([0, 0]));
    assert_eq!([memory.frame_of(id, BASE), memory.frame_of(id, BASE + PAGE_SIZE)], [Some(0), Some(1)]);
}

#[test]
fn the_memory_limit_is_a_fault_until_frames_are_freed() {
    let (mut memory, id) = with_region(2 * PAGE_SIZE, 3 * PAGE_SIZE, Backing::Anonymous);
    let mut space = memory.space(id);
    space.write(BASE, &[1; 2 * PAGE_SIZE as usize]).unwrap();
    assert_eq!(space.load::<1>(BASE + 2 * PAGE_SIZE).unwrap_err().cause, Cause::OutOfMemory);
    space.discard(BASE..BASE + PAGE_SIZE).unwrap();
    assert_eq!(space.load(BASE + 2 * PAGE_SIZE), Ok([0]));
}

#[test]
fn a_stack_grows_to_its_limit_and_keeps_clear_of_its_neighbour() {
    let (mut memory, id) = with_region(1 << 20, PAGE_SIZE, Backing::Stack);
    let (mut space, top) = (memory.space(id), BASE + PAGE_SIZE);
    space.store(top - (8 << 20), [1]).unwrap();
    assert_eq!(space.store(top - (8 << 20) - 1, [1]).unwrap_err().cause, Cause::Unmapped);
    space.set_stack_limit(64 << 20);
    space.map(top - (17 << 20)..top - (16 << 20), WRITABLE, Backing::Anonymous).unwrap();
    space.store(top - (15 << 20), [1]).unwrap();
    assert_eq!(space.store(top - (15 << 20) - 1, [1]).unwrap_err().cause, Cause::Unmapped);
    assert_eq!(space.regions().count(), 2);
}

#[test]
fn regions_split_and_join_again() {
    let (mut memory, id) = with_region(1 << 20, 3 * PAGE_SIZE, Backing::SharedAnonymous);
    let (mut space, middle) = (memory.space(id), BASE + PAGE_SIZE..BASE + 2 * PAGE_SIZE);
    space.protect(middle.clone(), Protection::empty()).unwrap();
    assert_eq!(space.regions().count(), 3);
    space.protect(middle, WRITABLE).unwrap();
    assert_eq!(space.regions().count(), 1);
}

#[test]
fn the_highest_gap_that_fits_is_found() {
    let (mut memory, id) = with_region(1 << 20, PAGE_SIZE, Backing::Anonymous);
    let (space, within) = (memory.space(id), BASE - 2 * PAGE_SIZE..BASE + 2 * PAGE_SIZE);
    let found = [1, 2, 3].map(|pages| space.find_free(pages * PAGE_SIZE, within.clone()));
    assert_eq!(found, [Some(BASE + PAGE_SIZE), Some(BASE - 2 * PAGE_SIZE), None]);
}

#[test]
fn a_child_gets_wiped_regions_empty_and_omitted_ones_not_at_all() {
    let (mut memory, id) = with_region(1 << 20, 2 * PAGE_SIZE, Backing::Anonymous);
    let (mut space, second) = (memory.space(id), BASE + PAGE_SIZE);
    space.store(second - 1, [1, 2]).unwrap();
    space.set_inheritance(BASE..second, Inheritance::Wipe).unwrap();
    space.set_inheritance(second..second + PAGE_SIZE, Inheritance::Omit).unwrap();
    let child = memory.fork_space(id);
    assert_eq!(memory.space(child).load(second - 1), Ok([0]));
    assert!(memory.space(child).load::<1>(second).is_err());
    assert_eq!(memory.space(id).load(second - 1), Ok([1, 2]));
}

#[test]
fn stores_past_the_end_of_a_file_do_not_lengthen_it() {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(b"abc", 0).unwrap();
    let backing = Backing::File { file: file.as_fd(), offset: 0, shared: true, writable: true };
    let (mut memory, id) = with_region(1 << 20, 2 * PAGE_SIZE, backing);
    assert_eq!(memory.space(id).load(BASE), Ok(*b"abc\0"));
    assert_eq!(memory.space(id).load::<1>(BASE + PAGE_SIZE).unwrap_err().cause, Cause::BeyondFile);
    memory.space(id).store(BASE + 2, *b"CD").unwrap();
    drop(memory);
    let mut contents = [0; 4];
    assert_eq!((file.read_at(&mut contents, 0).unwrap(), contents), (3, *b"abC\0"));
}

#[test]
fn a_shared_mapping_of_a_read_only_file_never_becomes_writable() {
    let file = tempfile::tempfile().unwrap();
    let backing = Backing::File { file: file.as_fd(), offset: 0, shared: true, writable: false };
    let (mut memory, id) = with_region(1 << 20, PAGE_SIZE, Backing::Anonymous);
    let mut space = memory.space(id);
    assert!(matches!(space.map(0..PAGE_SIZE, WRITABLE, backing), Err(MapError::ReadOnlyFile)));
    space.map(0..PAGE_SIZE, Protection::READ, backing).unwrap();
    assert!(matches!(space.protect(0..PAGE_SIZE, WRITABLE), Err(MapError::ReadOnlyFile)));
}

#[test]
fn wild_addresses_and_ranges_are_refused() {
    let (mut memory, id) = with_region(1 << 20, PAGE_SIZE, Backing::Anonymous);
    let mut space = memory.space(id);
    space.map(0..PAGE_SIZE, WRITABLE, Backing::Anonymous).unwrap();
    space.store(0, [1]).unwrap();
    for address in [u64::MAX, u64::MAX - 3, ADDRESS_LIMIT, BASE | 1 << 63] {
        assert!(space.load::<8>(address).is_err() && space.store(address, [0; 8]).is_err());
    }
    for (start, end) in [(0, 0), (1, PAGE_SIZE), (PAGE_SIZE, 0), (0, ADDRESS_LIMIT + PAGE_SIZE)] {
        assert!(matches!(space.unmap(start..end), Err(MapError::BadRange)));
    }
    assert!(Memory::new(0).is_err() && Memory::new(u64::MAX).is_err());
}
