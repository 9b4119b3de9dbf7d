//! Turns a file into a running program.

mod elf;
mod stack;

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use ergscope_vm::PAGE_SIZE;
use ergscope_x86::{Bitness, Registers};

use self::elf::Elf;
pub(crate) use self::stack::MOST_ARGUMENT_BYTES;
use crate::errno::*;
use crate::fs::{CWD, Follow};
use crate::mm::USER_START;
use crate::task::Resource;
use crate::{Kernel, LoadError, abi};

/// Where Linux puts a position-independent program when it does not randomise.
const PROGRAM_BASE: u64 = 0x5555_5555_4000;
const I386_PROGRAM_BASE: u64 = 0x5655_5000;
const DEEPEST_SCRIPT_NESTING: usize = 5;
/// How much of a file is read to tell its kind, and so the longest `#!` line.
const HEAD_BYTES: usize = 256;

/// The arguments of `execve`.
pub(crate) struct Command {
    pub(crate) path: Vec<u8>,
    pub(crate) args: Vec<Vec<u8>>,
    pub(crate) env: Vec<Vec<u8>>,
}

/// Files that were found fit to run.
pub(crate) struct Program {
    main: Elf,
    interpreter: Option<Elf>,
}

/// A file that may be executed.
struct Executable {
    file: File,
    path: PathBuf,
    head: Vec<u8>,
}

fn shown(path: &[u8]) -> String {
    String::from_utf8_lossy(path).replace('\r', "\\r")
}

impl LoadError {
    fn about(self, subject: &str) -> LoadError {
        LoadError::new(self.errno, format!("{subject}: {}", self.message))
    }
}

impl From<Stop> for LoadError {
    fn from(stop: Stop) -> LoadError {
        let errno = if let Stop::Error(errno) = stop { errno } else { EIO };
        LoadError::new(errno, errno.to_string())
    }
}

impl Kernel {
    /// Finds and checks a command's files, changing nothing in the process. A script's interpreter joins `command.args`.
    pub(crate) fn open_program(&mut self, command: &mut Command) -> Result<Program, LoadError> {
        let (mut path, mut subject) = (command.path.clone(), shown(&command.path));
        for _ in 0..DEEPEST_SCRIPT_NESTING {
            let executable = self.open_executable(&path).map_err(|error| error.about(&subject))?;
            let Some(mut words) = script_line(&executable.head) else {
                stack::check_size(command).map_err(|error| error.about(&subject))?;
                return self.open_elf(executable).map_err(|error| error.about(&subject));
            };
            let interpreter = words.first().cloned();
            words.push(path);
            command.args.splice(..command.args.len().min(1), words);
            path = interpreter
                .ok_or_else(|| LoadError::new(ENOEXEC, format!("{subject}: its #! line is empty")))?;
            let hint = if path.ends_with(b"\r") { " (the script has Windows line endings)" } else { "" };
            subject = format!("{}: its interpreter {}{hint}", shown(&command.path), shown(&path));
        }
        Err(LoadError::new(ELOOP, format!("{subject}: scripts are nested too deeply")))
    }

    fn open_elf(&mut self, executable: Executable) -> Result<Program, LoadError> {
        let main = Elf::parse(executable)?;
        let open = |path: &Vec<u8>| {
            let elf = self.open_executable(path).and_then(Elf::parse).and_then(|elf| {
                let other_size = || LoadError::new(ELIBBAD, "has another word size than the program");
                (elf.bitness == main.bitness).then_some(elf).ok_or_else(other_size)
            });
            let hint = match &elf {
                Err(error) if error.errno == ENOENT && main.bitness == Bitness::Bits32 => {
                    " (Debian's package libc6-i386)"
                }
                _ => "",
            };
            elf.map_err(|error| error.about(&format!("its dynamic loader {}{hint}", shown(path))))
        };
        let interpreter = main.interpreter.as_ref().map(open).transpose()?;
        Ok(Program { main, interpreter })
    }

    fn open_executable(&mut self, path: &[u8]) -> Result<Executable, LoadError> {
        self.note_opening(CWD, path, crate::fs::flags::READ_ONLY);
        let node = self.resolve(CWD, path, Follow::Yes)?;
        let refuse = |cause| Err(LoadError::new(EACCES, cause));
        let Ok((host_path, _)) = self.host_path(&node) else { return refuse("is not a regular file") };
        let metadata = host_path.metadata().map_err(Stop::from)?;
        if !metadata.is_file() {
            return refuse(if metadata.is_dir() { "is a directory" } else { "is not a regular file" });
        }
        if rustix::fs::access(&host_path, rustix::fs::Access::EXEC_OK).is_err() {
            return refuse("is not executable (see chmod +x)");
        }
        let file = File::open(host_path).map_err(Stop::from)?;
        self.flush_mapped(&file);
        let mut head = vec![0; HEAD_BYTES.min(metadata.len() as usize)];
        file.read_exact_at(&mut head, 0).map_err(Stop::from)?;
        Ok(Executable { file, path: self.path_of(&node), head })
    }

    /// Loads a program into the current thread's space, which is empty, and points the registers at it.
    pub(crate) fn start_program(&mut self, program: &Program, command: &Command) -> Result<(), LoadError> {
        let name = Path::new(OsStr::from_bytes(&command.path)).file_name().unwrap_or_default().as_bytes();
        self.thread_mut().name = name[..name.len().min(crate::task::NAME_LENGTH)].to_vec();
        self.counters.execs += 1;
        self.map_program(program, command).map_err(|stop| {
            let error = LoadError::from(stop);
            let full = self.free_memory() == 0;
            let cause = if full { "it needs more than os.memory_limit".into() } else { error.message };
            LoadError::new(error.errno, format!("{}: cannot be loaded: {cause}", shown(&command.path)))
        })
    }

    fn map_program(&mut self, Program { main, interpreter }: &Program, command: &Command) -> Answer<()> {
        self.set_bitness(main.bitness);
        let (base, most_stack) =
            if self.is_i386() { (I386_PROGRAM_BASE, 1 << 30) } else { (PROGRAM_BASE, 1 << 40) };
        let stack_room = self.limit(Resource::Stack).clamp(127 << 20, most_stack) + (1 << 20);
        let mapping_top = (self.user_end() - stack_room) & !(PAGE_SIZE - 1);
        self.apply_stack_limit();

        let bias = main.bias_at(base.next_multiple_of(main.alignment));
        self.map_elf(main, bias)?;
        let (mut entry, mut interpreter_base) = (main.entry.wrapping_add(bias), 0);
        if let Some(interpreter) = interpreter {
            let length = interpreter.span.end - interpreter.span.start;
            let start = self.user().find_free(length, USER_START..mapping_top).ok_or(ENOMEM)?;
            interpreter_base = interpreter.bias_at(start);
            self.map_elf(interpreter, interpreter_base)?;
            entry = interpreter.entry.wrapping_add(interpreter_base);
        }

        let layout = self.layout_mut();
        let end = main.span.end.wrapping_add(bias);
        (layout.executable, layout.heap, layout.mapping_top) = (main.path.clone(), end..end, mapping_top);
        let mut registers = Registers::new(main.bitness);
        registers.rip = abi::truncate(main.bitness, entry);
        registers.gpr[abi::RSP] = self.build_stack(command, main, bias, interpreter_base)?;
        self.thread_mut().registers = registers;
        Ok(())
    }
}

/// The interpreter of a `#!` line and its one optional argument.
fn script_line(head: &[u8]) -> Option<Vec<Vec<u8>>> {
    let blank = |byte: &u8| matches!(byte, b' ' | b'\t');
    let trim = |text: &[u8]| {
        let end = text.iter().rposition(|byte| !blank(byte)).map_or(0, |last| last + 1);
        text[..end].iter().copied().skip_while(blank).collect::<Vec<u8>>()
    };
    let line = trim(head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n' || byte == 0).next()?);
    Some(line.splitn(2, blank).map(trim).filter(|word| !word.is_empty()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_line_has_an_interpreter_and_at_most_one_argument() {
        assert_eq!(script_line(b"#! /bin/awk  -f -x \nBEGIN").unwrap(), [&b"/bin/awk"[..], b"-f -x"]);
        assert_eq!(script_line(b"#!/bin/sh").unwrap(), [b"/bin/sh"]);
        assert!(script_line(b"#!  \n").unwrap().is_empty());
        assert_eq!(script_line(b"echo"), None);
    }
}
