//! Checking and mapping ELF files.

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use ergscope_vm::{Backing, PAGE_SIZE, Protection};
use ergscope_x86::Bitness;
use object::LittleEndian as Le;
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};

use super::Executable;
use crate::errno::*;
use crate::mm::{USER_END, USER_START};
use crate::{Kernel, LoadError};

const LONGEST_INTERPRETER_PATH: u64 = 4096;

/// A file whose headers make sense. Addresses are the file's own, before any bias.
pub(super) struct Elf {
    file: File,
    pub(super) path: PathBuf,
    pub(super) bitness: Bitness,
    pub(super) entry: u64,
    pub(super) interpreter: Option<Vec<u8>>,
    /// The pages from its first segment to its last.
    pub(super) span: Range<u64>,
    pub(super) alignment: u64,
    pub(super) headers_address: u64,
    pub(super) header_size: u64,
    pub(super) header_count: u64,
    pub(super) executable_stack: bool,
    movable: bool,
    segments: Vec<Segment>,
}

struct Segment {
    address: u64,
    size: u64,
    offset: u64,
    size_in_file: u64,
    protection: Protection,
}

fn unfit(cause: impl Into<String>) -> LoadError {
    LoadError::new(ENOEXEC, cause)
}

fn page_start(address: u64) -> u64 {
    address & !(PAGE_SIZE - 1)
}

impl Elf {
    pub(super) fn parse(executable: Executable) -> Result<Elf, LoadError> {
        match check_identity(&executable.head)? {
            Bitness::Bits32 => Elf::parse_as::<FileHeader32<Le>>(executable, Bitness::Bits32),
            Bitness::Bits64 => Elf::parse_as::<FileHeader64<Le>>(executable, Bitness::Bits64),
        }
    }

    fn parse_as<Header: FileHeader<Endian = Le>>(
        Executable { file, path, .. }: Executable,
        bitness: Bitness,
    ) -> Result<Elf, LoadError> {
        let header_size = size_of::<Header::ProgramHeader>() as u64;
        let length = file.metadata().map_err(Stop::from)?.len();
        let check_within = |offset: u64, size: u64| match offset.saturating_add(size) {
            end if end <= length || size == 0 => Ok(()),
            end => {
                Err(unfit(format!("the file is cut short: it has {length} bytes, and needs at least {end}")))
            }
        };
        // Words give the alignment that the header types need.
        let read = |offset: u64, size: u64| {
            check_within(offset, size)?;
            let mut words = vec![0u64; size.div_ceil(8) as usize];
            let bytes = &mut object::bytes_of_slice_mut(&mut words)[..size as usize];
            file.read_exact_at(bytes, offset).map_err(Stop::from)?;
            Ok::<_, LoadError>(words)
        };
        let malformed = |()| unfit("its ELF headers are malformed");

        let words = read(0, size_of::<Header>() as u64)?;
        let (header, _) = object::from_bytes::<Header>(object::bytes_of_slice(&words)).map_err(malformed)?;
        match header.e_type(Le) {
            elf::ET_EXEC | elf::ET_DYN if u64::from(header.e_phentsize(Le)) == header_size => {}
            elf::ET_EXEC | elf::ET_DYN => return Err(malformed(())),
            elf::ET_REL => return Err(unfit("is an object file, which must be linked first")),
            _ => return Err(unfit("is an ELF file, but no program")),
        }
        let (headers_offset, header_count): (u64, u64) =
            (header.e_phoff(Le).into(), u64::from(header.e_phnum(Le)));
        let table = read(headers_offset, header_count * header_size)?;
        let headers: &[Header::ProgramHeader] =
            object::slice_from_all_bytes(object::bytes_of_slice(&table)).map_err(malformed)?;
        let of_type = |kind| headers.iter().filter(move |header| header.p_type(Le) == kind);

        let loads = of_type(elf::PT_LOAD).filter(|load| load.p_memsz(Le).into() > 0);
        let mut segments = loads.map(Segment::parse).collect::<Result<Vec<_>, _>>()?;
        // A 32-bit program that says nothing of its stack is older than pages that cannot be executed.
        let executes_data = bitness == Bitness::Bits32 && of_type(elf::PT_GNU_STACK).next().is_none();
        if executes_data {
            segments.iter_mut().for_each(|segment| segment.protection |= Protection::EXECUTE);
        }
        segments.iter().try_for_each(|segment| check_within(segment.offset, segment.size_in_file))?;
        let start = segments
            .iter()
            .map(|segment| segment.address)
            .min()
            .ok_or_else(|| unfit("has nothing to load"))?;
        let end = segments.iter().map(|segment| segment.address + segment.size).max().unwrap_or(start);
        let holder = segments
            .iter()
            .find(|segment| headers_offset.wrapping_sub(segment.offset) < segment.size_in_file);
        let interpreter = of_type(elf::PT_INTERP).next().map(|header| {
            let words =
                read(header.p_offset(Le).into(), header.p_filesz(Le).into().min(LONGEST_INTERPRETER_PATH))?;
            Ok::<_, LoadError>(
                object::bytes_of_slice(&words).iter().copied().take_while(|&byte| byte != 0).collect(),
            )
        });
        let alignments = of_type(elf::PT_LOAD).map(|load| load.p_align(Le).into());
        if header.e_entry(Le).into() == 0 && header.e_type(Le) == elf::ET_DYN {
            return Err(unfit("is a shared library, not a program"));
        }
        Ok(Elf {
            entry: header.e_entry(Le).into(),
            interpreter: interpreter.transpose()?,
            span: page_start(start)..end.next_multiple_of(PAGE_SIZE),
            alignment: alignments
                .filter(|align: &u64| align.is_power_of_two())
                .fold(PAGE_SIZE, u64::max)
                .min(1 << 30),
            headers_address: holder.map_or(0, |segment| segment.address + (headers_offset - segment.offset)),
            header_size,
            header_count,
            bitness,
            executable_stack: executes_data
                || of_type(elf::PT_GNU_STACK).any(|header| header.p_flags(Le) & elf::PF_X != 0),
            movable: header.e_type(Le) == elf::ET_DYN,
            segments,
            file,
            path,
        })
    }

    /// What to add to the file's addresses so that it starts at `start`, if it can be moved at all.
    pub(super) fn bias_at(&self, start: u64) -> u64 {
        if self.movable { start.wrapping_sub(self.span.start) } else { 0 }
    }
}

impl Segment {
    fn parse(header: &impl ProgramHeader<Endian = Le>) -> Result<Segment, LoadError> {
        let rights =
            [(elf::PF_R, Protection::READ), (elf::PF_W, Protection::WRITE), (elf::PF_X, Protection::EXECUTE)];
        let granted = rights.into_iter().filter(|(flag, _)| header.p_flags(Le) & flag != 0);
        let segment = Segment {
            address: header.p_vaddr(Le).into(),
            size: header.p_memsz(Le).into(),
            offset: header.p_offset(Le).into(),
            size_in_file: header.p_filesz(Le).into(),
            protection: granted.map(|(_, right)| right).collect(),
        };
        let fits =
            segment.address.saturating_add(segment.size) <= USER_END && segment.size_in_file <= segment.size;
        let aligned = segment.size_in_file == 0 || segment.address % PAGE_SIZE == segment.offset % PAGE_SIZE;
        if fits && aligned {
            Ok(segment)
        } else {
            Err(unfit(format!("its segment at {:#x} is malformed", segment.address)))
        }
    }
}

/// The word size of an x86 ELF file. Of any other file, it says what it is.
fn check_identity(head: &[u8]) -> Result<Bitness, LoadError> {
    let (class, order, machine) = match *head {
        [] => return Err(unfit("is empty")),
        [0x7f, b'E', b'L', b'F', class, order, _, _, _, _, _, _, _, _, _, _, _, _, low, high, ..] => {
            (class, order, [low, high])
        }
        [0x7f, b'E', b'L', b'F', ..] => return Err(unfit("the file is cut short inside its ELF header")),
        [b'M', b'Z', ..] => return Err(unfit("is a Windows program; only x86 Linux programs run")),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => {
            return Err(unfit("is a macOS program; only x86 Linux programs run"));
        }
        [0xef, 0xbb, 0xbf, b'#', b'!', ..] => return Err(unfit("has a byte-order mark before its #! line")),
        _ => return Err(unfit("is neither an ELF program nor a script with a #! line")),
    };
    let machine =
        if order == elf::ELFDATA2MSB { u16::from_be_bytes(machine) } else { u16::from_le_bytes(machine) };
    let architecture = match machine {
        elf::EM_X86_64 if (class, order) == (elf::ELFCLASS64, elf::ELFDATA2LSB) => {
            return Ok(Bitness::Bits64);
        }
        elf::EM_386 if (class, order) == (elf::ELFCLASS32, elf::ELFDATA2LSB) => return Ok(Bitness::Bits32),
        elf::EM_X86_64 => "x32".into(),
        elf::EM_ARM => "32-bit ARM".into(),
        elf::EM_AARCH64 => "AArch64 (64-bit ARM)".into(),
        elf::EM_RISCV => "RISC-V".into(),
        elf::EM_MIPS => "MIPS".into(),
        elf::EM_PPC | elf::EM_PPC64 => "PowerPC".into(),
        elf::EM_S390 => "IBM Z".into(),
        other => format!("ELF machine {other}"),
    };
    Err(unfit(format!("is built for another architecture, {architecture}; only x86 programs run")))
}

impl Kernel {
    pub(super) fn map_elf(&mut self, elf: &Elf, bias: u64) -> Answer<()> {
        let (start, end) = (elf.span.start.wrapping_add(bias), elf.span.end.wrapping_add(bias));
        require(USER_START <= start && start < end && end <= self.user_end(), ENOMEM)?;
        let name = elf.path.to_string_lossy();
        for segment in &elf.segments {
            let address = segment.address.wrapping_add(bias);
            let (file_end, end) =
                (address + segment.size_in_file, (address + segment.size).next_multiple_of(PAGE_SIZE));
            let mut zeros_start = page_start(address);
            if segment.size_in_file > 0 {
                let pages = zeros_start..file_end.next_multiple_of(PAGE_SIZE);
                let offset = page_start(segment.offset);
                let backing =
                    Backing::File { file: elf.file.as_fd(), offset, shared: false, writable: false };
                self.user().map_named(pages.clone(), segment.protection, backing, &name)?;
                if segment.size > segment.size_in_file && segment.protection.contains(Protection::WRITE) {
                    self.write_bytes(file_end, &vec![0; (pages.end - file_end) as usize])?;
                }
                zeros_start = pages.end;
            }
            if zeros_start < end {
                self.user().map(zeros_start..end, segment.protection, Backing::Anonymous)?;
            }
        }
        Ok(())
    }
}
