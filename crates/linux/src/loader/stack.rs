//! A new program's stack: its arguments, environment and auxiliary vector.
//!
//! The strings and the pointers to them each get room in large steps. So the stack pointer, and with it every
//! cache conflict, stays the same whatever the length of the user's `PATH` or of the program's own path.

use ergscope_vm::{Backing, PAGE_SIZE, Protection};

use super::Command;
use super::elf::Elf;
use crate::errno::*;
use crate::time::{SECOND, TICK_NS};
use crate::{Kernel, LoadError};

const STRINGS_STEP: u64 = 256 << 10;
const POINTERS_STEP: u64 = 16 << 10;
/// How much stack is mapped below the first stack pointer; it grows from there.
const FIRST_STACK: u64 = 128 << 10;
const RANDOM_BYTES: usize = 16;
/// What `sysconf` reports as `ARG_MAX` for the usual stack limit.
pub(crate) const MOST_ARGUMENT_BYTES: usize = 2 << 20;

const AT_NULL: u64 = 0;
const AT_PHDR: u64 = 3;
const AT_PHENT: u64 = 4;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
const AT_BASE: u64 = 7;
const AT_FLAGS: u64 = 8;
const AT_ENTRY: u64 = 9;
const AT_UID: u64 = 11;
const AT_EUID: u64 = 12;
const AT_GID: u64 = 13;
const AT_EGID: u64 = 14;
const AT_PLATFORM: u64 = 15;
const AT_HWCAP: u64 = 16;
const AT_CLKTCK: u64 = 17;
const AT_SECURE: u64 = 23;
const AT_RANDOM: u64 = 25;
const AT_HWCAP2: u64 = 26;
const AT_EXECFN: u64 = 31;
const AT_MINSIGSTKSZ: u64 = 51;

pub(super) fn check_size(command: &Command) -> Result<(), LoadError> {
    let bytes: usize = command.args.iter().chain(&command.env).map(|text| text.len() + 1 + 8).sum();
    let refusal =
        || LoadError::new(E2BIG, format!("its arguments and environment exceed {MOST_ARGUMENT_BYTES} bytes"));
    (bytes <= MOST_ARGUMENT_BYTES).then_some(()).ok_or_else(refusal)
}

/// Appends C strings, and returns where each starts.
fn append(strings: &mut Vec<u8>, texts: &[Vec<u8>]) -> Vec<u64> {
    let append = |text: &Vec<u8>| {
        let offset = strings.len() as u64;
        strings.extend(text.iter().chain(&[0]));
        offset
    };
    texts.iter().map(append).collect()
}

impl Kernel {
    /// Maps and fills the stack, and returns the stack pointer.
    pub(super) fn build_stack(
        &mut self,
        command: &Command,
        elf: &Elf,
        bias: u64,
        interpreter: u64,
    ) -> Answer {
        let platform: &[u8] = if self.is_i386() { b"i686\0" } else { b"x86_64\0" };
        let top = self.user_end();
        let mut strings = [&self.random_bytes(RANDOM_BYTES), platform].concat();
        let args_start = strings.len() as u64;
        let args = append(&mut strings, &command.args);
        let env_start = strings.len() as u64;
        let env = append(&mut strings, &command.env);
        let path = append(&mut strings, std::slice::from_ref(&command.path))[0];
        let base = top - (strings.len() as u64 + 8).next_multiple_of(STRINGS_STEP);

        let (uid, gid) = (self.credentials.uid.into(), self.credentials.gid.into());
        let auxiliary = [
            [AT_MINSIGSTKSZ, crate::signal::SMALLEST_ALT_STACK],
            [AT_HWCAP, self.cpuid.query(1, 0, 0)[3].into()],
            [AT_PAGESZ, PAGE_SIZE],
            [AT_CLKTCK, SECOND / TICK_NS],
            [AT_PHDR, elf.headers_address.wrapping_add(bias)],
            [AT_PHENT, elf.header_size],
            [AT_PHNUM, elf.header_count],
            [AT_BASE, interpreter],
            [AT_FLAGS, 0],
            [AT_ENTRY, elf.entry.wrapping_add(bias)],
            [AT_UID, uid],
            [AT_EUID, uid],
            [AT_GID, gid],
            [AT_EGID, gid],
            [AT_SECURE, 0],
            [AT_RANDOM, base],
            [AT_HWCAP2, 0],
            [AT_EXECFN, base + path],
            [AT_PLATFORM, base + RANDOM_BYTES as u64],
            [AT_NULL, 0],
        ];
        let mut words = vec![args.len() as u64];
        for offsets in [args, env] {
            words.extend(offsets.iter().map(|offset| base + offset).chain([0]));
        }
        words.extend(auxiliary.as_flattened());
        let stack_pointer = base - (8 * words.len() as u64).next_multiple_of(POINTERS_STEP);

        let mut protection = Protection::READ | Protection::WRITE;
        protection.set(Protection::EXECUTE, elf.executable_stack);
        self.user().map_named(stack_pointer - FIRST_STACK..top, protection, Backing::Stack, "[stack]")?;
        self.write_bytes(base, &strings)?;
        self.write_longs(stack_pointer, &words)?;
        let layout = self.layout_mut();
        layout.stack_start = stack_pointer;
        layout.arguments = base + args_start..base + env_start;
        layout.environment = base + env_start..base + path;
        layout.auxiliary_vector = auxiliary.as_flattened().to_vec();
        Ok(stack_pointer)
    }
}
