//! What regions can share: the pages of a file, or shared anonymous memory.
//!
//! A file has one object however often it is mapped, so this is the page cache. The object lasts
//! until its last region goes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::BorrowedFd;
use std::os::unix::fs::{FileExt, MetadataExt};

use crate::frames::{Frame, Frames};
use crate::marks::Marks;
use crate::page_table::PageTable;
use crate::{Cause, PAGE_SIZE};

/// A host file's identity, as `stat` gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId {
    /// `st_dev`.
    pub device: u64,
    /// `st_ino`.
    pub inode: u64,
}

pub(crate) type ObjectId = u64;

/// Every page that an object can have.
pub(crate) const ALL_INDICES: Range<u64> = 0..1 << 52;

#[derive(Default)]
pub(crate) struct Object {
    pub(crate) file: Option<(FileId, File)>,
    pub(crate) size: u64,
    pub(crate) pages: PageTable,
    /// Pages that may have changed since they were written back. Only these have write TLB entries.
    pub(crate) dirty: BTreeSet<u64>,
    /// Pages in which some space may be watching code.
    pub(crate) watched: BTreeMap<u64, Marks>,
    pub(crate) regions: usize,
}

impl Object {
    pub(crate) fn is_file(&self) -> bool {
        self.file.is_some()
    }

    /// The frame of a page, which is read in if need be.
    pub(crate) fn frame(&mut self, index: u64, frames: &mut Frames) -> Result<Frame, Cause> {
        if index >= self.size.div_ceil(PAGE_SIZE) {
            return Err(Cause::BeyondFile);
        }
        if let Some(frame) = self.pages.get(index) {
            return Ok(frame);
        }
        let frame = frames.allocate().ok_or(Cause::OutOfMemory)?;
        if self.read(index * PAGE_SIZE, frames.bytes_mut(frame)).is_err() {
            frames.release(frame);
            return Err(Cause::BeyondFile);
        }
        self.pages.set(index, frame);
        Ok(frame)
    }

    /// Reads from the file; what lies past its end is zero.
    pub(crate) fn read(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        let Some((_, file)) = &self.file else { return Ok(()) };
        while !buffer.is_empty() {
            match file.read_at(buffer, offset) {
                Ok(0) => break,
                Ok(count) => (buffer, offset) = (&mut buffer[count..], offset + count as u64),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        buffer.fill(0);
        Ok(())
    }

    /// The file's size on the host now.
    pub(crate) fn host_size(&self) -> u64 {
        self.file.as_ref().and_then(|(_, file)| file.metadata().ok()).map_or(self.size, |stat| stat.len())
    }

    /// Writes the dirty pages of a range to the file. The caller revokes their write entries.
    pub(crate) fn write_back(&mut self, indices: Range<u64>, frames: &Frames) -> io::Result<()> {
        let Some((_, file)) = &self.file else { return Ok(()) };
        let dirty: Vec<u64> = self.dirty.range(indices).copied().collect();
        for index in dirty {
            if let Some(frame) = self.pages.get(index) {
                let length = self.size.saturating_sub(index * PAGE_SIZE).min(PAGE_SIZE) as usize;
                file.write_all_at(&frames.bytes(frame)[..length], index * PAGE_SIZE)?;
            }
            self.dirty.remove(&index);
        }
        Ok(())
    }

    /// Forgets pages, without writing them back.
    pub(crate) fn drop_pages(&mut self, indices: Range<u64>, frames: &mut Frames) {
        self.dirty.retain(|index| !indices.contains(index));
        for (_, frame) in self.pages.take(indices) {
            frames.release(frame);
        }
    }
}

#[derive(Default)]
pub(crate) struct Objects {
    pub(crate) all: BTreeMap<ObjectId, Object>,
    pub(crate) files: BTreeMap<FileId, ObjectId>,
    pub(crate) next: ObjectId,
    /// Objects that lost their last region, perhaps only for the moment of a split or a move.
    pub(crate) released: Vec<ObjectId>,
    pub(crate) warnings: Vec<String>,
}

impl Objects {
    pub(crate) fn get(&mut self, id: ObjectId) -> &mut Object {
        self.all.get_mut(&id).expect("a region keeps its object alive")
    }

    pub(crate) fn of_file(&self, file: FileId) -> Option<ObjectId> {
        self.files.get(&file).copied()
    }

    pub(crate) fn files(&self) -> Vec<ObjectId> {
        let mut ids: Vec<_> = self.files.values().copied().collect();
        ids.sort_unstable();
        ids
    }

    pub(crate) fn create_anonymous(&mut self) -> ObjectId {
        self.next += 1;
        self.all.insert(self.next, Object { size: u64::MAX, ..Object::default() });
        self.next
    }

    /// The object of a file. It keeps a descriptor of its own: a writable one, once it is given one.
    pub(crate) fn open(&mut self, descriptor: BorrowedFd, writable: bool) -> io::Result<(ObjectId, FileId)> {
        let file = File::from(descriptor.try_clone_to_owned()?);
        let stat = file.metadata()?;
        let identity = FileId { device: stat.dev(), inode: stat.ino() };
        let id = self.of_file(identity).unwrap_or_else(|| self.create_anonymous());
        self.files.insert(identity, id);
        let object = self.get(id);
        if object.file.is_none() {
            object.size = stat.len();
        }
        if object.file.is_none() || writable {
            object.file = Some((identity, file));
        }
        Ok((id, identity))
    }

    pub(crate) fn hold(&mut self, id: Option<ObjectId>) {
        if let Some(id) = id {
            self.get(id).regions += 1;
        }
    }

    pub(crate) fn release(&mut self, id: Option<ObjectId>) {
        let Some(id) = id else { return };
        let object = self.get(id);
        object.regions -= 1;
        if object.regions == 0 {
            self.released.push(id);
        }
    }

    /// Frees the objects that no region holds. Their pages were written back as the regions went.
    pub(crate) fn collect(&mut self, frames: &mut Frames) {
        while let Some(id) = self.released.pop() {
            if self.all.get(&id).is_some_and(|object| object.regions == 0)
                && let Some(mut object) = self.all.remove(&id)
            {
                object.drop_pages(ALL_INDICES, frames);
                if let Some((identity, _)) = object.file {
                    self.files.remove(&identity);
                }
            }
        }
    }
}
