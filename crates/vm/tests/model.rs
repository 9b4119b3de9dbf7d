//! Random operations on several address spaces, checked against a model that copies everything.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use ergscope_engine::Random;
use ergscope_vm::{Backing, Cause, FileId, Memory, PAGE_SIZE, Protection, SpaceId};

const PAGE: usize = PAGE_SIZE as usize;
/// Two groups of pages that collide in the TLB and straddle a page table's leaves.
const GROUPS: [u64; 2] = [506, 506 + 4096];
const GROUP_PAGES: u64 = 12;
const FILE: usize = 0;

#[derive(Clone)]
struct Page {
    protection: Protection,
    /// An object and a page of it.
    source: Option<(usize, usize)>,
    shared: bool,
    /// A private page's contents, once it is written.
    own: Option<Vec<u8>>,
}

#[derive(Clone)]
struct Process {
    id: SpaceId,
    pages: BTreeMap<u64, Page>,
    /// Watched addresses, with the byte that was fetched from each.
    watched: BTreeMap<u64, u8>,
}

struct World {
    random: Random,
    memory: Memory,
    file: File,
    file_id: FileId,
    objects: Vec<Vec<u8>>,
    processes: Vec<Process>,
}

fn addresses(pages: &Range<u64>) -> Range<u64> {
    pages.start * PAGE_SIZE..pages.end * PAGE_SIZE
}

impl World {
    fn new(seed: u64) -> World {
        let contents: Vec<u8> = (0..6 * PAGE).map(|index| (index % 251) as u8).collect();
        let file = tempfile::tempfile().unwrap();
        file.write_all_at(&contents, 0).unwrap();
        let stat = file.metadata().unwrap();
        let mut memory = Memory::new(16 << 20).unwrap();
        let process = Process { id: memory.create_space(), pages: BTreeMap::new(), watched: BTreeMap::new() };
        let file_id = FileId { device: stat.dev(), inode: stat.ino() };
        World {
            random: Random::new(seed),
            memory,
            file,
            file_id,
            objects: vec![contents],
            processes: vec![process],
        }
    }

    fn some_pages(&mut self) -> Range<u64> {
        let start = GROUPS[self.random.below(2) as usize] + self.random.below(GROUP_PAGES);
        start..start + 1 + self.random.below(4)
    }

    /// Near the edge of a page, so that accesses meet each other and cross pages.
    fn some_address(&mut self) -> u64 {
        self.some_pages().start * PAGE_SIZE - 8 + self.random.below(12)
    }

    fn some_protection(&mut self) -> Protection {
        Protection::from_bits_truncate(self.random.below(24).min(7) as u8)
    }

    fn byte(&self, who: usize, address: u64, needs: Protection) -> Result<u8, Cause> {
        let page = self.processes[who].pages.get(&(address / PAGE_SIZE)).ok_or(Cause::Unmapped)?;
        let offset = address as usize % PAGE;
        match (&page.own, page.source) {
            _ if !page.protection.intersects(needs) => Err(Cause::Protected),
            (Some(own), _) => Ok(own[offset]),
            (None, Some((object, index))) => {
                self.objects[object].get(index * PAGE + offset).copied().ok_or(Cause::BeyondFile)
            }
            (None, None) => Ok(0),
        }
    }

    fn load(&mut self, who: usize) {
        let address = self.some_address();
        let expected: Result<Vec<u8>, _> = (address..address + 4)
            .map(|at| self.byte(who, at, Protection::all()).map_err(|cause| (at, cause)))
            .collect();
        let actual = self.memory.space(self.processes[who].id).load::<4>(address);
        assert_eq!(actual.map(Vec::from).map_err(|fault| (fault.address, fault.cause)), expected);
    }

    fn store(&mut self, who: usize) {
        let (address, bytes) = (self.some_address(), (self.random.next_u64() as u32).to_le_bytes());
        let expected = (address..address + 4)
            .try_for_each(|at| self.prepare_write(who, at).map_err(|cause| (at, cause)));
        let actual = self.memory.space(self.processes[who].id).store(address, bytes);
        assert_eq!(actual.map_err(|fault| (fault.address, fault.cause)), expected);
        for (at, byte) in (address..).zip(bytes).filter(|_| expected.is_ok()) {
            let page = self.processes[who].pages.get_mut(&(at / PAGE_SIZE)).unwrap();
            match (&mut page.own, page.source) {
                (Some(own), _) => own[at as usize % PAGE] = byte,
                (None, source) => {
                    self.objects[source.unwrap().0][source.unwrap().1 * PAGE + at as usize % PAGE] = byte
                }
            }
        }
    }

    fn prepare_write(&mut self, who: usize, address: u64) -> Result<(), Cause> {
        self.byte(who, address, Protection::WRITE)?;
        let page = self.processes[who].pages.get_mut(&(address / PAGE_SIZE)).unwrap();
        if !page.shared && page.own.is_none() {
            let copy =
                page.source.map(|(object, index)| self.objects[object][index * PAGE..][..PAGE].to_vec());
            page.own = Some(copy.unwrap_or(vec![0; PAGE]));
        }
        Ok(())
    }

    fn map(&mut self, who: usize) {
        let (pages, protection) = (self.some_pages(), self.some_protection());
        let (first, shared) = (self.random.below(4), self.random.chance(0.5));
        let (backing, source) = match (self.random.chance(0.5), shared) {
            (true, _) => {
                let backing = Backing::File {
                    file: self.file.as_fd(),
                    offset: first * PAGE_SIZE,
                    shared,
                    writable: true,
                };
                (backing, Some((FILE, first as usize)))
            }
            (false, true) => {
                self.objects.push(vec![0; 64 * PAGE]);
                (Backing::SharedAnonymous, Some((self.objects.len() - 1, 0)))
            }
            (false, false) => (Backing::Anonymous, None),
        };
        self.memory.space(self.processes[who].id).map(addresses(&pages), protection, backing).unwrap();
        for (step, page) in pages.enumerate() {
            let source = source.map(|(object, index)| (object, index + step));
            self.processes[who].pages.insert(page, Page { protection, source, shared, own: None });
        }
    }

    fn change_range(&mut self, who: usize) {
        let (pages, protection) = (self.some_pages(), self.some_protection());
        let process = &mut self.processes[who];
        let mut space = self.memory.space(process.id);
        let mapped = pages.clone().all(|page| process.pages.contains_key(&page));
        match self.random.below(4) {
            0 => {
                space.unmap(addresses(&pages)).unwrap();
                process.pages.retain(|page, _| !pages.contains(page));
            }
            1 => {
                assert_eq!(space.discard(addresses(&pages)).is_ok(), mapped);
                process.pages.range_mut(pages).for_each(|(_, page)| page.own = None);
            }
            2 => assert_eq!(space.sync(addresses(&pages)).is_ok(), mapped),
            _ => {
                assert_eq!(space.protect(addresses(&pages), protection).is_ok(), mapped);
                process
                    .pages
                    .range_mut(pages)
                    .filter(|_| mapped)
                    .for_each(|(_, page)| page.protection = protection);
            }
        }
    }

    /// Moves one page, or keeps it in place, and grows it.
    fn remap(&mut self, who: usize) {
        let (from, mut to) = (self.some_pages().start, self.some_pages());
        if self.random.chance(0.3) {
            to = from..from + 2;
        }
        let process = &mut self.processes[who];
        let occupied = to.start == from && process.pages.range(from + 1..to.end).next().is_some();
        let overlaps = to.start != from && to.contains(&from);
        let possible = process.pages.contains_key(&from) && !occupied && !overlaps;
        assert_eq!(
            self.memory.space(process.id).remap(addresses(&(from..from + 1)), addresses(&to)).is_ok(),
            possible
        );
        if possible {
            let mut moved = process.pages.remove(&from).unwrap();
            for page in to {
                process.pages.insert(page, moved.clone());
                moved = Page {
                    own: None,
                    source: moved.source.map(|(object, index)| (object, index + 1)),
                    ..moved
                };
            }
        }
    }

    /// Does to the file what a guest's `read`, `write` and `ftruncate` would.
    fn use_file(&mut self) {
        self.memory.flush_file(self.file_id, 0..u64::MAX).unwrap();
        self.check_file();
        let pages = 1 + self.random.below(7) as usize;
        let at = self.random.below(self.objects[FILE].len() as u64 / PAGE_SIZE) * PAGE_SIZE;
        if self.random.chance(0.7) {
            let bytes = (self.random.next_u64() as u16).to_le_bytes();
            self.file.write_all_at(&bytes, at).unwrap();
            self.objects[FILE][at as usize..][..2].copy_from_slice(&bytes);
            return self.memory.file_changed(self.file_id, at..at + 2);
        }
        self.file.set_len((pages * PAGE) as u64).unwrap();
        self.memory.file_changed(self.file_id, 0..0);
        self.objects[FILE].resize(pages * PAGE, 0);
        for page in self.processes.iter_mut().flat_map(|process| process.pages.values_mut()) {
            if page.source.is_some_and(|(object, index)| object == FILE && index >= pages) {
                page.own = None;
            }
        }
    }

    fn check_file(&self) {
        let mut contents = vec![0; self.file.metadata().unwrap().len() as usize];
        self.file.read_exact_at(&mut contents, 0).unwrap();
        assert!(contents == self.objects[FILE], "the file is not what the mappings showed");
    }

    fn fork_or_exit(&mut self, who: usize) {
        if self.processes.len() > 1 + self.random.below(4) as usize {
            return self.memory.drop_space(self.processes.remove(who).id);
        }
        let id = self.memory.fork_space(self.processes[who].id);
        self.processes.push(Process { id, ..self.processes[who].clone() });
    }

    fn execute(&mut self, who: usize) {
        let (address, mut fetched) = (self.some_address(), [0]);
        let expected = self.byte(who, address, Protection::EXECUTE);
        let mut space = self.memory.space(self.processes[who].id);
        assert_eq!(
            space.fetch(address, &mut fetched).map(|()| fetched[0]).map_err(|fault| fault.cause),
            expected
        );
        if expected.is_ok() {
            space.watch_code(address..address + 1);
            self.processes[who].watched.insert(address, fetched[0]);
        }
    }

    /// Code that was not reported as stale must be as it was fetched.
    fn check_code(&mut self, who: usize) {
        let process = &mut self.processes[who];
        while let Some(page) = self.memory.space(process.id).pop_stale_code() {
            process.watched.retain(|address, _| address / PAGE_SIZE != page / PAGE_SIZE);
        }
        for (&address, &byte) in &self.processes[who].watched {
            assert_eq!(
                self.byte(who, address, Protection::EXECUTE),
                Ok(byte),
                "unreported change at {address:#x}"
            );
        }
    }

    fn step(&mut self) {
        let who = self.random.below(self.processes.len() as u64) as usize;
        match self.random.below(64) {
            0..4 => self.map(who),
            4..7 => self.change_range(who),
            7 => self.remap(who),
            8 => self.use_file(),
            9 => self.fork_or_exit(who),
            10..18 => self.execute(who),
            18..40 => self.store(who),
            _ => self.load(who),
        }
        (0..self.processes.len()).for_each(|who| self.check_code(who));
    }
}

#[test]
fn random_operations_agree_with_the_model() {
    for seed in 0..40 {
        let mut world = World::new(seed);
        (0..5000).for_each(|_| world.step());
        for process in std::mem::take(&mut world.processes) {
            let mapped: u64 = world.memory.regions(process.id).map(|region| region.end - region.start).sum();
            assert_eq!(mapped, process.pages.len() as u64 * PAGE_SIZE);
            world.memory.drop_space(process.id);
        }
        world.check_file();
        assert_eq!(world.memory.used(), 0, "seed {seed} leaks frames");
    }
}

#[test]
fn a_page_changes_its_frame_only_with_a_shootdown() {
    let mut world = World::new(99);
    let pages = || GROUPS.iter().flat_map(|&first| first..first + GROUP_PAGES);
    let look = |world: &World| {
        let frames: Vec<_> =
            pages().map(|page| world.memory.frame_of(SpaceId(0), page * PAGE_SIZE)).collect();
        (world.memory.shootdowns(SpaceId(0)), frames)
    };
    for _ in 0..20_000 {
        let (count, frames) = look(&world);
        world.step();
        let (new_count, new_frames) = look(&world);
        assert!(
            new_count > count || frames.iter().zip(&new_frames).all(|(old, new)| old.is_none() || old == new)
        );
    }
}
