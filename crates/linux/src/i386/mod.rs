//! The system calls of 32-bit programs.
//!
//! Most are the 64-bit call under another number (`twins`), since handlers read and write `long`s, pointers and
//! times at the caller's width. The calls here differ in their arguments, or have no 64-bit form.

mod gpu_driver;
mod segment;
mod twins;

use ergscope_vm::PAGE_SIZE;

pub(crate) use self::gpu_driver::DRIVER_FILES;
pub use self::gpu_driver::DriverRequest;
use crate::Kernel;
use crate::abi::{pair, sign_extend};
use crate::errno::*;
use crate::fs::{CWD, NO_FOLLOW, Place, Transfer};
use crate::task::{CloneArgs, fit_id};

/// The bytes in a user's or group's id, in the oldest calls.
const OLD_ID: usize = 2;
/// The bytes in a file offset, in the calls that end in 64.
const WIDE: usize = 8;
const UNLIMITED: u64 = u32::MAX as u64;

/// Whether a call is one of those that were added to outlast 2038.
pub(crate) fn has_wide_times(number: u64) -> bool {
    number >= 403
}

/// An id of 16 bits, of which all ones mean "unchanged".
fn widen_id(id: u64) -> u64 {
    if id as u16 == u16::MAX { u64::MAX } else { id & 0xffff }
}

impl Kernel {
    /// As [`Kernel::system_call`]. `wide(n)` is a 64-bit value in arguments `n` and `n + 1`.
    #[rustfmt::skip]
    pub(crate) fn i386_call(&mut self, number: u64, args: [u64; 6]) -> Answer {
        let [a, b, c, d, e, f] = args;
        let (i, u) = (args.map(|arg| arg as i32), args.map(|arg| arg as u32));
        let wide = |low: usize| pair(u[low], u[low + 1]);
        let ids = args.map(widen_id);
        let (uid, gid) = (self.credentials.uid, self.credentials.gid);
        let path = Place::At(CWD, a, 0);
        let link = Place::At(CWD, a, NO_FOLLOW);
        let open = Place::Open(i[0]);
        match number {
            // Offsets in files.
            19 => self.sys_lseek(i[0], i[1].into(), u[2]).and_then(fit_offset),
            140 => self.sys_llseek(i[0], pair(u[2], u[1]) as i64, d, u[4]),
            180 => self.system_call(17, [a, b, c, wide(3), 0, 0]), // pread64
            181 => self.system_call(18, [a, b, c, wide(3), 0, 0]), // pwrite64
            333 => self.system_call(295, [a, b, c, wide(3), 0, 0]), // preadv
            334 => self.system_call(296, [a, b, c, wide(3), 0, 0]), // pwritev
            378 => self.system_call(327, [a, b, c, wide(3), 0, f]), // preadv2
            379 => self.system_call(328, [a, b, c, wide(3), 0, f]), // pwritev2
            92 => self.sys_truncate(a, sign_extend(b)),
            93 => self.sys_ftruncate(i[0], sign_extend(b)),
            193 => self.sys_truncate(a, wide(1)),
            194 => self.sys_ftruncate(i[0], wide(1)),
            324 => self.sys_fallocate(i[0], u[1], wide(2), wide(4)),
            187 => self.sys_transfer(Transfer::NarrowSendFile, (i[1], c), (i[0], 0), d),
            221 => self.sys_fcntl64(i[0], u[1], c),

            // What is known of a file.
            106 => self.sys_stat32(path, b),
            107 => self.sys_stat32(link, b),
            108 => self.sys_stat32(open, b),
            195 => self.sys_stat64(path, b),
            196 => self.sys_stat64(link, b),
            197 => self.sys_stat64(open, b),
            300 => self.sys_stat64(Place::At(i[0], b, u[3]), c),
            268 => self.sys_statfs(path, c, WIDE),
            269 => self.sys_statfs(open, c, WIDE),

            // Memory, and calls whose arguments lie in it.
            192 => self.sys_mmap([a, b, c, d, e, f * PAGE_SIZE]),
            90 => self.read_longs(a).and_then(|args| self.sys_mmap(args)),
            82 => self.read_longs(a).and_then(|[a, b, c, d, e]| self.sys_select(a as i32, [b, c, d], e)),
            102 => self.sys_socketcall(u[0], b),
            117 => self.sys_ipc(args),

            // Signals.
            48 => self.sys_signal(a, b),
            67 => self.sys_old_sigaction(a, b, c),
            72 => self.sys_old_sigsuspend(c),
            73 => self.sys_old_sigpending(a),
            126 => self.sys_old_sigprocmask(u[0], b, c),
            119 => self.sys_i386_sigreturn(false),
            173 => self.sys_i386_sigreturn(true),

            // Threads and processes.
            120 => self.sys_clone(CloneArgs { flags: a, stack: b, parent_tid: c, tls: d, child_tid: e }),
            7 => self.sys_wait4(i[0], b, u[2], 0),
            34 => self.sys_nice(i[0]),
            243 => self.sys_set_thread_area(a),
            244 => self.sys_get_thread_area(a),
            384 => fail(EINVAL), // arch_prctl
            75 => self.sys_setrlimit(u[0], b),
            76 => self.sys_getrlimit(u[0], b, i32::MAX as u64),
            191 => self.sys_getrlimit(u[0], b, UNLIMITED),

            // Ids of 16 bits.
            24 | 49 | 138 => Ok(fit_id(uid, OLD_ID)), // getuid, geteuid, setfsuid
            47 | 50 | 139 => Ok(fit_id(gid, OLD_ID)),
            23 => self.sys_set_ids(uid, &ids[..1]),
            46 => self.sys_set_ids(gid, &ids[..1]),
            70 => self.sys_set_ids(uid, &ids[..2]),
            71 => self.sys_set_ids(gid, &ids[..2]),
            164 => self.sys_set_ids(uid, &ids[..3]),
            170 => self.sys_set_ids(gid, &ids[..3]),
            165 => self.sys_get_ids(uid, &[a, b, c], OLD_ID),
            171 => self.sys_get_ids(gid, &[a, b, c], OLD_ID),
            80 => self.sys_getgroups(i[0], b, OLD_ID),
            182 => self.sys_chown(path, ids[1] as u32, ids[2] as u32),
            16 => self.sys_chown(link, ids[1] as u32, ids[2] as u32),
            95 => self.sys_chown(open, ids[1] as u32, ids[2] as u32),

            // Privileged: umount, stime and setgroups.
            22 | 25 | 81 => fail(EPERM),
            _ if self.waits_in_library() => self.wait_in_library(),
            _ => match twins::of(number) {
                Some(twin) => self.system_call(twin, args),
                None => self.unknown_call(number),
            },
        }
    }

    fn sys_llseek(&mut self, fd: i32, distance: i64, result: u64, whence: u32) -> Answer {
        let position = self.sys_lseek(fd, distance, whence)?;
        self.write_words(result, &[position]).map(|()| 0)
    }

    /// Has further commands for locks with wide offsets.
    fn sys_fcntl64(&mut self, fd: i32, command: u32, argument: u64) -> Answer {
        const GETLK: u32 = 5;
        const SETLKW: u32 = 7;
        const GETLK64: u32 = 12;
        const SETLKW64: u32 = 14;
        match command {
            GETLK..=SETLKW => self.sys_fcntl(fd, command, argument, self.long()),
            GETLK64..=SETLKW64 => self.sys_fcntl(fd, command - GETLK64 + GETLK, argument, WIDE),
            _ => self.sys_fcntl(fd, command, argument, WIDE),
        }
    }

    fn sys_socketcall(&mut self, call: u32, address: u64) -> Answer {
        // From `socket` to `sendmmsg`: the 64-bit call, and how many arguments are given. `send` and `recv` give four.
        #[rustfmt::skip]
        const CALLS: [(u64, usize); 20] = [
            (41, 3), (49, 3), (42, 3), (50, 2), (43, 3), (51, 3), (52, 3), (53, 4), (44, 4),
            (45, 4), (44, 6), (45, 6), (48, 2), (54, 5), (55, 5), (46, 3), (47, 3), (288, 4), (299, 5), (307, 4),
        ];
        let &(twin, count) = CALLS.get((call as usize).wrapping_sub(1)).ok_or(EINVAL)?;
        let widths = std::array::from_fn(|index| if index < count { self.long() } else { 0 });
        let args = self.read_fields(address, widths)?;
        self.system_call(twin, args)
    }

    /// All of System V IPC in one call. Only the structures of `IPC_64` are known, which libc has asked for since 2000.
    fn sys_ipc(&mut self, [call, first, second, third, pointer, fifth]: [u64; 6]) -> Answer {
        const IPC_64: u64 = 0x100;
        let (twin, [a, b, c, d, e]) = match call & 0xffff {
            1 => (65, [first, pointer, second, 0, 0]),
            2 => (64, [first, second, third, 0, 0]),
            3 => (66, [first, second, third & !IPC_64, self.read_u32(pointer)?.into(), 0]),
            4 => (220, [first, pointer, second, fifth, 0]),
            11 => (69, [first, pointer, second, third, 0]),
            // The upper half is a version. In version 0, `msgrcv` finds its buffer and type in memory.
            12 if call >> 16 == 0 => {
                let [buffer, kind] = self.read_longs(pointer)?;
                (70, [first, buffer, second, kind, third])
            }
            12 => (70, [first, pointer, second, fifth, third]),
            13 => (68, [first, second, 0, 0, 0]),
            14 => (71, [first, second & !IPC_64, pointer, 0, 0]),
            21 => {
                let address = self.sys_shmat(first as i32, pointer, second as u32)?;
                return self.write_longs(third, &[address]).map(|()| 0);
            }
            22 => (67, [pointer, 0, 0, 0, 0]),
            23 => (29, [first, second, third, 0, 0]),
            24 => (31, [first, second & !IPC_64, pointer, 0, 0]),
            _ => return fail(ENOSYS),
        };
        self.system_call(twin, [a, b, c, d, e, 0])
    }

    fn sys_nice(&mut self, increment: i32) -> Answer {
        self.sys_priority(0, 0, Some(self.process().heritage.nice.saturating_add(increment)))
    }

    fn sys_setrlimit(&mut self, resource: u32, address: u64) -> Answer {
        let limits = self.read_longs(address)?.map(|limit| if limit == UNLIMITED { u64::MAX } else { limit });
        self.swap_limit(0, resource, Some(limits)).map(|_| 0)
    }

    fn sys_getrlimit(&mut self, resource: u32, address: u64, unlimited: u64) -> Answer {
        let limits = self.swap_limit(0, resource, None)?;
        self.write_longs(address, &limits.map(|limit| limit.min(unlimited))).map(|()| 0)
    }
}

fn fit_offset(offset: u64) -> Answer {
    require(i32::try_from(offset).is_ok(), EOVERFLOW).map(|()| offset)
}
