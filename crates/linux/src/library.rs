//! Libraries that the simulator provides. Their functions are system calls, which the kernel's caller answers.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ergscope_vm::{Backing, PAGE_SIZE, Protection, Space, SpaceId};
use ergscope_x86::Bitness;
use rustix::fs::{MemfdFlags, Mode, OFlags};

use crate::errno::*;
use crate::fs::{FileId, flags};
use crate::mm::{SpaceIndex, USER_START};
use crate::sched::{OnSignal, WaitKey};
use crate::task::{Call, Pid, Tid};
use crate::{Kernel, abi};

/// The numbers of the system calls that provided libraries make.
pub const LIBRARY_CALLS: Range<u64> = 0x1_0000..0x2_0000;

/// Where an ELF file gives its word size.
const ELF_CLASS: usize = 4;

/// A process, until it ends or execs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caller {
    pid: Pid,
    space: SpaceIndex,
    pointer_bytes: u8,
}

impl Caller {
    /// Its address space.
    pub fn space(self) -> SpaceId {
        SpaceId(self.space)
    }

    /// The size of its pointers.
    pub fn pointer_bytes(self) -> u64 {
        self.pointer_bytes.into()
    }
}

/// A call that a provided library has made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LibraryCall {
    /// One of [`LIBRARY_CALLS`], or the system call behind a [`LibraryCall::driver_request`].
    pub number: u64,
    /// The arguments in registers.
    pub arguments: [u64; 6],
    /// The stack pointer.
    pub stack: u64,
    /// The address after the `syscall` instruction.
    pub pc: u64,
    /// The calling thread.
    pub thread: Tid,
    /// Its process.
    pub caller: Caller,
}

/// What a thread does after a [`LibraryCall`].
#[derive(Clone, Copy, Debug)]
pub enum LibraryReply {
    /// It goes on, with this in `rax` and 0 in `r8` (in 32-bit code, `ecx`).
    Return(u64),
    /// It goes on, for the library to call one of the program's functions.
    Call {
        /// The function, in `r8` or `ecx`.
        function: u64,
        /// Its arguments, where C has them; in 32-bit code, in `edx`, `esi` and `edi`.
        arguments: [u64; 3],
        /// A value for `rax`.
        token: u64,
    },
    /// It sleeps until [`Kernel::wake_from_library`] or a signal, and then makes another call from the same place.
    Wait {
        /// That call's number.
        resume: u64,
        /// Its first argument.
        token: u64,
        /// What it waits for, to be told in a deadlock.
        what: &'static str,
    },
}

pub(crate) struct Library {
    stem: &'static str,
    bitness: Bitness,
    image: Vec<u8>,
    /// The image as a file, from its first opening on.
    file: Option<File>,
}

impl Library {
    /// Packages that bundle a library add a hash to its name, as in `libOpenCL-1ef0e16e.so.1`.
    fn is_named(&self, path: &[u8]) -> bool {
        let name = path.rsplit(|&byte| byte == b'/').next().and_then(|name| str::from_utf8(name).ok());
        let rest = name.and_then(|name| name.strip_prefix(self.stem)?.split_once(".so"));
        rest.is_some_and(|(tag, version)| {
            (tag.is_empty() || tag.starts_with('-'))
                && version.chars().all(|next| next == '.' || next.is_ascii_digit())
        })
    }

    fn open(&mut self) -> Answer<OwnedFd> {
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let mut file = File::from(rustix::fs::memfd_create(self.stem, MemfdFlags::CLOEXEC)?);
                file.write_all(&self.image)?;
                none.insert(file)
            }
        };
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)
    }
}

impl Kernel {
    /// Serves `image` whenever a dynamic loader of its word size looks for `STEM.so…`, in any directory.
    pub fn provide_library(&mut self, stem: &'static str, image: Vec<u8>) {
        let is_elf32 = image.get(ELF_CLASS) == Some(&object::elf::ELFCLASS32);
        let bitness = if is_elf32 { Bitness::Bits32 } else { Bitness::Bits64 };
        self.libraries.push(Library { stem, bitness, image, file: None });
    }

    /// The stem of the provided library that a host file is.
    pub(crate) fn library_stem(&self, id: ergscope_vm::FileId) -> Option<&'static str> {
        let is_it = |file: &File| rustix::fs::fstat(file).is_ok_and(|stat| crate::fs::host_id(&stat) == id);
        self.libraries
            .iter()
            .find(|library| library.file.as_ref().is_some_and(is_it))
            .map(|library| library.stem)
    }

    pub(crate) fn library_file(&mut self, has_image: impl Fn(&[u8]) -> bool) -> Option<File> {
        self.libraries.iter_mut().find(|library| has_image(&library.image))?.open().ok().map(File::from)
    }

    /// Loaders open libraries with just these flags. A linker or `cp` does not, and gets the host's file.
    pub(crate) fn open_library(&mut self, path: &[u8], options: u32) -> Answer<Option<FileId>> {
        let by_loader = options & !flags::LARGE_FILE == flags::READ_ONLY | flags::CLOSE_ON_EXEC;
        let bitness = self.bitness();
        let library = self
            .libraries
            .iter_mut()
            .find(|library| by_loader && library.bitness == bitness && library.is_named(path));
        let Some(library) = library else { return Ok(None) };
        let is_new = library.file.is_none();
        let fd = library.open()?;
        let stat = rustix::fs::fstat(&fd)?;
        if is_new {
            self.note_created(&stat);
        }
        Ok(Some(self.adopt_host_file(fd, &stat, options, OsStr::from_bytes(path).into())))
    }

    /// The call of a cpu that has trapped with a system call, if it is a library's.
    #[inline]
    pub fn library_call(&self, cpu: usize) -> Option<LibraryCall> {
        let tid = self.running(cpu)?;
        let thread = &self.threads[tid];
        let gpr = &thread.registers.gpr;
        let bitness = self.spaces[thread.space].code.bitness();
        let is_library = LIBRARY_CALLS.contains(&gpr[abi::RAX])
            || bitness == Bitness::Bits32 && self.asks_gpu_driver(thread);
        (is_library && !thread.doomed).then(|| LibraryCall {
            number: gpr[abi::RAX],
            arguments: abi::arguments(bitness).map(|register| gpr[register]),
            stack: gpr[abi::RSP],
            pc: thread.registers.rip,
            thread: tid,
            caller: Caller { pid: thread.pid, space: thread.space, pointer_bytes: bitness.bytes() },
        })
    }

    /// Answers a cpu's [`library_call`](Kernel::library_call). The cpu must then enter, with no trap.
    pub fn answer_library_call(&mut self, cpu: usize, reply: LibraryReply) {
        let Some(tid) = self.running(cpu) else { return };
        let thread = &mut self.threads[tid];
        let (bitness, gpr) = (self.spaces[thread.space].code.bitness(), &mut thread.registers.gpr);
        let [callee, callback_arguments @ ..] = match bitness {
            Bitness::Bits64 => [abi::R8, abi::RDI, abi::RSI, abi::RDX],
            Bitness::Bits32 => [abi::RCX, abi::RDX, abi::RSI, abi::RDI],
        };
        let is_from_stub = LIBRARY_CALLS.contains(&gpr[abi::RAX]);
        let mut set = |register: usize, value| gpr[register] = abi::truncate(bitness, value);
        match reply {
            LibraryReply::Return(value) => {
                set(abi::RAX, value);
                // A driver's request is an ordinary system call, which keeps the other registers.
                if is_from_stub {
                    set(callee, 0);
                }
            }
            LibraryReply::Call { function, arguments, token } => {
                set(abi::RAX, token);
                set(callee, function);
                callback_arguments
                    .into_iter()
                    .zip(arguments)
                    .for_each(|(register, value)| set(register, value));
            }
            LibraryReply::Wait { resume, token, what } => {
                set(abi::arguments(bitness)[0], token);
                let keys = vec![WaitKey::Library(what)];
                thread.call =
                    Some(Call { number: resume, keys, on_signal: OnSignal::Restart, ..Call::default() });
            }
        }
    }

    /// Whether the current call is a [`LibraryReply::Wait`].
    pub(crate) fn waits_in_library(&self) -> bool {
        matches!(self.call().keys[..], [WaitKey::Library(_)])
    }

    pub(crate) fn wait_in_library(&mut self) -> Answer {
        if !self.call().woken {
            return Err(Stop::Block);
        }
        let number = self.call().number;
        let registers = &mut self.thread_mut().registers;
        registers.gpr[abi::RAX] = number;
        registers.rip = registers.rip.wrapping_sub(abi::SYSCALL_LENGTH);
        Err(Stop::NoReturn)
    }

    /// Ends a thread's [`LibraryReply::Wait`], if it is still in one.
    pub fn wake_from_library(&mut self, tid: Tid) {
        let call = self.threads.get(tid).and_then(|thread| thread.call.as_ref());
        if call.is_some_and(|call| matches!(call.keys[..], [WaitKey::Library(_)])) {
            self.threads[tid].blocked_call().woken = true;
            self.wake(tid);
        }
    }

    fn is_alive(&self, caller: Caller) -> bool {
        let thread = self.processes.get(caller.pid).and_then(|process| process.threads.first());
        thread.is_some_and(|&tid| self.threads[tid].space == caller.space)
    }

    /// A caller's memory, while it lasts.
    pub fn caller_memory(&mut self, caller: Caller) -> Option<Space<'_>> {
        self.is_alive(caller).then(|| self.memory.space(caller.space()))
    }

    /// A caller's working directory.
    pub fn directory_of(&self, caller: Caller) -> Option<&Path> {
        self.processes.get(caller.pid).map(|process| &*process.heritage.cwd)
    }

    /// The value of a variable in the environment that a caller started with.
    pub fn variable_of(&mut self, caller: Caller, name: &str) -> Option<Vec<u8>> {
        let place = self.spaces.get(caller.space)?.layout.environment.clone();
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.caller_memory(caller)?.read(place.start, &mut bytes).ok()?;
        let mut entries = bytes.split(|&byte| byte == 0);
        entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"=")).map(Vec::from)
    }

    /// Gives a caller `length` bytes of new memory, where `mmap` would.
    pub fn map_for_library(&mut self, caller: Caller, length: u64) -> Option<u64> {
        let top = self.spaces.get(caller.space)?.layout.mapping_top;
        let length = length.checked_next_multiple_of(PAGE_SIZE)?;
        let mut space = self.caller_memory(caller)?;
        let start = space.find_free(length, USER_START..top)?;
        space.map(start..start + length, Protection::READ | Protection::WRITE, Backing::Anonymous).ok()?;
        Some(start)
    }
}
