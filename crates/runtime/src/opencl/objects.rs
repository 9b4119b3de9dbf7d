//! Handles and reference counts. A handle is only a number to look up, and none is used twice.

use std::collections::BTreeMap;

use ergscope_linux::Caller;

use super::Api;
use super::buffer::Buffer;
use super::context::Context;
use super::error::{Error, Result, require};
use super::event::Event;
use super::kernel::Kernel;
use super::program::Program;
use super::queue::Queue;
use crate::guest::Guest;

pub(super) type Handle = u64;

/// Handles look like pointers, into parts of the address space where Linux puts nothing.
pub(super) const PLATFORM: Handle = 0x6c00;
pub(super) const DEVICE: Handle = PLATFORM + SPACING;
const FIRST_OBJECT: Handle = 0x6c00_0000_0040;
/// A 32-bit program's objects have to share its addresses, and may run out.
const NARROW_OBJECTS: std::ops::Range<Handle> = 0x1000_0000..1 << 32;
const SPACING: u64 = 64;
const MOST_OBJECTS: usize = 1 << 22;

pub(super) trait Kind: Sized {
    /// The error for a handle that is not one of these.
    const INVALID: Error;
    fn wrap(self) -> Object;
    fn of(object: &Object) -> Option<&Self>;
    fn of_mut(object: &mut Object) -> Option<&mut Self>;
}

macro_rules! kinds {
    ($($kind:ident: $invalid:ident),*) => {
        pub(super) enum Object {
            $($kind(Box<$kind>)),*
        }

        $(impl Kind for $kind {
            const INVALID: Error = Error::$invalid;

            fn wrap(self) -> Object {
                Object::$kind(Box::new(self))
            }

            fn of(object: &Object) -> Option<&Self> {
                if let Object::$kind(inner) = object { Some(inner) } else { None }
            }

            fn of_mut(object: &mut Object) -> Option<&mut Self> {
                if let Object::$kind(inner) = object { Some(inner) } else { None }
            }
        })*
    };
}

kinds!(
    Context: InvalidContext,
    Queue: InvalidCommandQueue,
    Buffer: InvalidMemObject,
    Program: InvalidProgram,
    Kernel: InvalidKernel,
    Event: InvalidEvent
);

struct Entry {
    object: Object,
    owner: Caller,
    /// The program's references, and those of other objects and of commands. It lives while it has either.
    references: u32,
    holds: u32,
    /// What it holds.
    parent: Option<Handle>,
}

/// Every OpenCL object of every guest.
#[derive(Default)]
pub(crate) struct Objects {
    entries: BTreeMap<Handle, Entry>,
    created: u64,
}

impl Objects {
    pub(super) fn get<T: Kind>(&self, handle: Handle) -> Result<&T> {
        self.entries.get(&handle).and_then(|entry| T::of(&entry.object)).ok_or(T::INVALID)
    }

    pub(super) fn get_mut<T: Kind>(&mut self, handle: Handle) -> Result<&mut T> {
        self.entries.get_mut(&handle).and_then(|entry| T::of_mut(&mut entry.object)).ok_or(T::INVALID)
    }

    pub(super) fn references(&self, handle: Handle) -> u32 {
        self.entries.get(&handle).map_or(0, |entry| entry.references)
    }

    pub(super) fn owner(&self, handle: Handle) -> Option<Caller> {
        self.entries.get(&handle).map(|entry| entry.owner)
    }

    /// Keeps an object alive until a matching [`Api::let_go`].
    pub(super) fn hold(&mut self, handle: Handle) {
        self.entries.entry(handle).and_modify(|entry| entry.holds += 1);
    }

    /// Whether another object may be made.
    pub(super) fn have_room(&self) -> Result {
        require(self.entries.len() < MOST_OBJECTS, Error::OutOfHostMemory)
    }
}

impl Api<'_> {
    /// Gives the program its first reference to an object, which keeps `parent` alive.
    pub(super) fn create(&mut self, object: impl Kind, parent: Option<Handle>) -> Result<Handle> {
        self.objects.have_room()?;
        self.objects.created += 1;
        let narrow = self.guest.word_bytes() == 4;
        let handle =
            if narrow { NARROW_OBJECTS.start } else { FIRST_OBJECT } + self.objects.created * SPACING;
        require(!narrow || NARROW_OBJECTS.contains(&handle), Error::OutOfHostMemory)?;
        let entry =
            Entry { object: object.wrap(), owner: self.guest.caller, references: 1, holds: 0, parent };
        self.objects.entries.insert(handle, entry);
        parent.into_iter().for_each(|parent| self.objects.hold(parent));
        Ok(handle)
    }

    pub(super) fn retain<T: Kind>(&mut self, handle: Handle) -> Result {
        self.count::<T>(handle, 1)
    }

    pub(super) fn release<T: Kind>(&mut self, handle: Handle) -> Result {
        self.count::<T>(handle, -1)
    }

    fn count<T: Kind>(&mut self, handle: Handle, change: i32) -> Result {
        let entry = self.objects.entries.get_mut(&handle).filter(|entry| T::of(&entry.object).is_some());
        let entry = entry.ok_or(T::INVALID)?;
        entry.references = entry.references.checked_add_signed(change).ok_or(T::INVALID)?;
        self.collect(handle);
        Ok(())
    }

    pub(super) fn let_go(&mut self, handle: Handle) {
        self.objects.entries.entry(handle).and_modify(|entry| entry.holds -= 1);
        self.collect(handle);
    }

    /// Destroys an object if nothing needs it.
    fn collect(&mut self, handle: Handle) {
        let unused = |entry: &Entry| entry.references == 0 && entry.holds == 0;
        if !self.objects.entries.get(&handle).is_some_and(unused) {
            return;
        }
        let Entry { object, owner, parent, .. } =
            self.objects.entries.remove(&handle).expect("it was just seen");
        match object {
            Object::Buffer(buffer) => {
                buffer.destroy(handle, self.driver, Guest::new(self.guest.kernel, owner))
            }
            Object::Program(mut program) => program.unload(&mut self.driver.memory),
            Object::Kernel(kernel) => self.detach_kernel(&kernel),
            Object::Context(_) | Object::Queue(_) | Object::Event(_) => {}
        }
        parent.into_iter().for_each(|parent| self.let_go(parent));
    }

    /// Frees what programs that have ended left behind, as a driver does.
    pub(super) fn collect_orphans(&mut self) {
        let owners: Vec<_> =
            self.objects.entries.iter().map(|(&handle, entry)| (handle, entry.owner)).collect();
        for (handle, owner) in owners {
            if self.guest.kernel.caller_memory(owner).is_none() {
                self.driver.calls.forget(owner);
                self.objects.entries.entry(handle).and_modify(|entry| entry.references = 0);
                self.collect(handle);
            }
        }
    }
}
