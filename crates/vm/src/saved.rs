//! Memory as a checkpoint holds it. Frames keep their numbers, so that caches and DRAM see the same addresses.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;

use serde::{Deserialize, Serialize};

use crate::frames::{Frame, Frames};
use crate::memory::{AddressSpace, State};
use crate::objects::{ALL_INDICES, Object, ObjectId, Objects};
use crate::page_table::PageTable;
use crate::{ADDRESS_LIMIT, FileId, Inheritance, Memory, PAGE_SIZE, Protection, Region, SpaceId};

const MOST_SPACES: usize = 4096;

/// All of [`Memory`] but the bytes of its frames.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedMemory {
    /// The frames ever handed out, and those of them that are free. The last is used first.
    frames: u32,
    free_frames: Vec<Frame>,
    objects: Vec<SavedObject>,
    /// By number, dropped ones included.
    spaces: Vec<SavedSpace>,
    dropped_spaces: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedObject {
    /// The caller's number for the file. Shared anonymous memory has none.
    file: Option<usize>,
    writable: bool,
    pages: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedSpace {
    regions: Vec<SavedRegion>,
    pages: Vec<Run>,
    stack_limit: u64,
    shootdowns: u64,
    page_faults: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedRegion {
    start: u64,
    end: u64,
    protection: u8,
    shared: bool,
    /// A place in `objects`.
    object: Option<usize>,
    offset: u64,
    name: String,
    may_write: bool,
    grows_down: bool,
    on_fork: OnFork,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnFork {
    Copy,
    Wipe,
    Omit,
}

/// The first page, its frame, and how many pages follow each other in both.
#[derive(Serialize, Deserialize)]
struct Run(u64, Frame, u32);

/// A host file that some space maps.
#[non_exhaustive]
pub struct MappedFile<'a> {
    /// Its identity.
    pub id: FileId,
    /// A descriptor of it.
    pub file: &'a File,
    /// Whether stores can reach it.
    pub writable: bool,
}

impl SavedMemory {
    /// The least limit of a memory that can take it.
    pub fn peak(&self) -> u64 {
        u64::from(self.frames) * PAGE_SIZE
    }
}

impl Memory {
    /// The files that are mapped.
    pub fn mapped_files(&self) -> impl Iterator<Item = MappedFile<'_>> {
        self.state.objects.all.iter().filter_map(|(&number, object)| {
            let (id, file) = object.file.as_ref()?;
            Some(MappedFile { id: *id, file, writable: self.is_writable(number) })
        })
    }

    fn is_writable(&self, object: ObjectId) -> bool {
        let mut regions = self.state.spaces.iter().flat_map(|space| space.regions.iter());
        regions.any(|region| region.object == Some(object) && region.shared && region.may_write)
    }

    /// Describes the memory, whose files must have been flushed. `number_of` names each mapped file.
    pub fn save(&self, number_of: &dyn Fn(FileId) -> usize) -> SavedMemory {
        let Memory { state: State { frames, objects, spaces }, tlbs: _, dropped } = self;
        let Objects { all, files: _, next: _, released: _, warnings: _ } = objects;
        let ids: Vec<ObjectId> = all.keys().copied().collect();
        let object = |(&id, object): (_, &Object)| {
            let Object { file, size: _, pages, dirty: _, watched: _, regions: _ } = object;
            let file = file.as_ref().map(|&(file, _)| number_of(file));
            SavedObject { file, writable: self.is_writable(id), pages: runs_of(pages) }
        };
        let space = |space| {
            let &AddressSpace {
                ref regions,
                ref pages,
                watched: _,
                stale_code: _,
                stack_limit,
                shootdowns,
                page_faults,
            } = space;
            let regions = regions.iter().map(|region| SavedRegion::of(region, &ids)).collect();
            SavedSpace { regions, pages: runs_of(pages), stack_limit, shootdowns, page_faults }
        };
        SavedMemory {
            frames: frames.holders.len() as u32,
            free_frames: frames.free.clone(),
            objects: all.iter().map(object).collect(),
            spaces: spaces.iter().map(space).collect(),
            dropped_spaces: dropped.iter().map(|space| space.0).collect(),
        }
    }

    /// Writes the bytes of the frames in use, lowest first.
    pub fn write_frames(&self, output: &mut dyn Write) -> io::Result<()> {
        let frames = &self.state.frames;
        frames.in_use().into_iter().try_for_each(|frame| output.write_all(frames.bytes(frame)))
    }

    /// Fills a new memory, with its frames from `input`. `open` gives a file by its number, for writing too if
    /// asked, and `rename` gives each region's name.
    pub fn restore(
        &mut self,
        saved: &SavedMemory,
        input: &mut dyn Read,
        open: &dyn Fn(usize, bool) -> io::Result<File>,
        rename: &dyn Fn(&str) -> String,
    ) -> io::Result<()> {
        require(self.state.spaces.is_empty() && saved.peak() <= self.limit(), "more frames than fit")?;
        require(saved.spaces.len() <= MOST_SPACES, "too many address spaces")?;
        self.state.frames.holders = vec![0; saved.frames as usize];
        let objects = saved.objects.iter().map(|object| self.restore_object(object, open));
        let objects = objects.collect::<io::Result<Vec<_>>>()?;
        for space in &saved.spaces {
            self.restore_space(space, &objects, rename)?;
        }
        for &space in &saved.dropped_spaces {
            let is_empty = saved.spaces.get(space as usize).is_some_and(|space| space.regions.is_empty());
            require(is_empty && !self.dropped.contains(&SpaceId(space)), "a dropped address space")?;
            self.dropped.push(SpaceId(space));
        }
        self.state.frames.restore(&saved.free_frames, input)
    }

    /// Whether a space exists and has not been dropped.
    pub fn has_space(&self, id: SpaceId) -> bool {
        id.index() < self.state.spaces.len() && !self.dropped.contains(&id)
    }

    fn restore_object(
        &mut self,
        saved: &SavedObject,
        open: &dyn Fn(usize, bool) -> io::Result<File>,
    ) -> io::Result<(ObjectId, Option<FileId>)> {
        let State { frames, objects, .. } = &mut self.state;
        let (id, file) = match saved.file {
            Some(number) => {
                let (id, file) = objects.open(open(number, saved.writable)?.as_fd(), saved.writable)?;
                (id, Some(file))
            }
            None => (objects.create_anonymous(), None),
        };
        // Two files may have become links to one, and then share an object.
        let id = if objects.get(id).pages.resident() == 0 { id } else { objects.twin_of(id)? };
        objects.get(id).pages = table_of(&saved.pages, frames)?;
        Ok((id, file))
    }

    fn restore_space(
        &mut self,
        saved: &SavedSpace,
        known: &[(ObjectId, Option<FileId>)],
        rename: &dyn Fn(&str) -> String,
    ) -> io::Result<()> {
        let &SavedSpace { ref regions, ref pages, stack_limit, shootdowns, page_faults } = saved;
        let id = self.create_space();
        let State { frames, objects, spaces } = &mut self.state;
        let space = &mut spaces[id.index()];
        space.pages = table_of(pages, frames)?;
        (space.stack_limit, space.shootdowns, space.page_faults) = (stack_limit, shootdowns, page_faults);
        for region in regions {
            let region = region.restore(known, rename)?;
            require(space.regions.is_free(region.start..region.end), "regions that overlap")?;
            space.regions.insert(region, objects);
        }
        Ok(())
    }
}

impl Objects {
    /// A second object for the file of `id`.
    fn twin_of(&mut self, id: ObjectId) -> io::Result<ObjectId> {
        let first = self.get(id);
        let file =
            first.file.as_ref().map(|(id, file)| file.try_clone().map(|file| (*id, file))).transpose()?;
        let (size, twin) = (first.size, self.create_anonymous());
        let object = self.get(twin);
        (object.file, object.size) = (file, size);
        Ok(twin)
    }
}

impl Frames {
    fn in_use(&self) -> Vec<Frame> {
        (0..).zip(&self.holders).filter(|&(_, &holders)| holders > 0).map(|(frame, _)| frame).collect()
    }

    /// The holders have been counted.
    fn restore(&mut self, free: &[Frame], input: &mut dyn Read) -> io::Result<()> {
        let mut sorted = free.to_vec();
        sorted.sort_unstable();
        let unheld = (0..).zip(&self.holders).filter(|&(_, &holders)| holders == 0).map(|(frame, _)| frame);
        require(unheld.eq(sorted), "the list of free frames")?;
        self.free = free.to_vec();
        self.in_use().into_iter().try_for_each(|frame| input.read_exact(self.bytes_mut(frame)))
    }
}

impl SavedRegion {
    fn of(region: &Region, objects: &[ObjectId]) -> SavedRegion {
        let &Region {
            start,
            end,
            protection,
            shared,
            file: _,
            offset,
            ref name,
            object,
            may_write,
            grows_down,
            inheritance,
        } = region;
        let on_fork = match inheritance {
            Inheritance::Copy => OnFork::Copy,
            Inheritance::Wipe => OnFork::Wipe,
            Inheritance::Omit => OnFork::Omit,
        };
        let object = object.map(|object| objects.partition_point(|&other| other < object));
        let (protection, name) = (protection.bits(), name.to_string());
        SavedRegion { start, end, protection, shared, object, offset, name, may_write, grows_down, on_fork }
    }

    fn restore(
        &self,
        objects: &[(ObjectId, Option<FileId>)],
        rename: &dyn Fn(&str) -> String,
    ) -> io::Result<Region> {
        let &SavedRegion {
            start,
            end,
            protection,
            shared,
            object,
            offset,
            ref name,
            may_write,
            grows_down,
            ref on_fork,
        } = self;
        let is_aligned = (start | end | offset).is_multiple_of(PAGE_SIZE);
        require(
            is_aligned && start < end && end <= ADDRESS_LIMIT && offset as i64 >= 0,
            "a region's bounds",
        )?;
        require(object.is_none_or(|object| object < objects.len()), "a region's object")?;
        let (object, file) = object.map(|object| objects[object]).unzip();
        let inheritance = match on_fork {
            OnFork::Copy => Inheritance::Copy,
            OnFork::Wipe => Inheritance::Wipe,
            OnFork::Omit => Inheritance::Omit,
        };
        let (protection, name) = (Protection::from_bits_truncate(protection), rename(name).into());
        let file = file.flatten();
        Ok(Region {
            start,
            end,
            protection,
            shared,
            file,
            offset,
            name,
            object,
            may_write,
            grows_down,
            inheritance,
        })
    }
}

fn runs_of(table: &PageTable) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for (page, frame) in table.entries() {
        match runs.last_mut() {
            Some(Run(first, start, count))
                if *first + u64::from(*count) == page && *start + *count == frame =>
            {
                *count += 1
            }
            _ => runs.push(Run(page, frame, 1)),
        }
    }
    runs
}

/// The table holds its frames.
fn table_of(runs: &[Run], frames: &mut Frames) -> io::Result<PageTable> {
    let (mut table, mut lowest) = (PageTable::default(), 0);
    for &Run(first, start, count) in runs {
        let fits = start as usize + count as usize <= frames.holders.len();
        require(fits && (lowest..ALL_INDICES.end).contains(&first), "a page table")?;
        for (page, frame) in (first..).zip(start..start + count) {
            table.set(page, frame);
            frames.hold(frame);
        }
        lowest = first + u64::from(count);
    }
    Ok(table)
}

fn require(holds: bool, what: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(io::Error::other(format!("its state is inconsistent: {what}"))) }
}
