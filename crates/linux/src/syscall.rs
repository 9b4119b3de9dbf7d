//! The table of x86-64 system calls.

use crate::Kernel;
use crate::errno::*;
use crate::fs::{CWD, NO_FOLLOW, Place, REMOVE_DIRECTORY, Transfer, flags};
use crate::task::CloneArgs;
use crate::user::Buffer;

impl Kernel {
    /// Makes one attempt at a call. `a` to `f` are its arguments; `i` and `u` hold them as C's `int` and `unsigned`.
    #[rustfmt::skip]
    pub(crate) fn system_call(&mut self, number: u64, args: [u64; 6]) -> Answer {
        let [a, b, c, d, e, f] = args;
        let (i, u) = (args.map(|arg| arg as i32), args.map(|arg| arg as u32));
        let buffer = [Buffer { address: b, length: c }];
        let (uid, gid) = (self.credentials.uid, self.credentials.gid);
        let path = Place::At(CWD, a, 0);
        let link = Place::At(CWD, a, NO_FOLLOW);
        let open = Place::Open(i[0]);
        match number {
            // Reading and writing.
            0 => self.sys_read(i[0], &buffer, None),
            1 => self.sys_write(i[0], &buffer, None),
            17 => self.sys_read(i[0], &buffer, Some(d)),
            18 => self.sys_write(i[0], &buffer, Some(d)),
            19 => self.sys_readv(i[0], b, c, None),
            20 => self.sys_writev(i[0], b, c, None),
            295 => self.sys_readv(i[0], b, c, Some(d)),
            296 => self.sys_writev(i[0], b, c, Some(d)),
            327 => self.sys_readv(i[0], b, c, (d != u64::MAX).then_some(d)),
            328 => self.sys_writev(i[0], b, c, (d != u64::MAX).then_some(d)),
            8 => self.sys_lseek(i[0], b as i64, u[2]),
            40 => self.sys_transfer(Transfer::SendFile, (i[1], c), (i[0], 0), d),
            275 => self.sys_splice((i[0], b), (i[2], d), e, u[5]),
            276 => self.sys_tee(i[0], i[1], c, u[3]),
            278 => self.sys_vmsplice(i[0], b, c, u[3]),
            326 => self.sys_transfer(Transfer::CopyRange, (i[0], b), (i[2], d), e),
            76 => self.sys_truncate(a, b),
            77 => self.sys_ftruncate(i[0], b),
            285 => self.sys_fallocate(i[0], u[1], c, d),
            74 | 75 | 277 | 306 => self.sys_fsync(i[0]),
            187 | 221 => self.file_of(i[0]).map(|_| 0), // readahead, fadvise64
            162 => Ok(0), // sync

            // Descriptors.
            2 => self.sys_openat(CWD, a, u[1], u[2]),
            85 => self.sys_openat(CWD, a, flags::CREATE | flags::WRITE_ONLY | flags::TRUNCATE, u[1]),
            257 => self.sys_openat(i[0], b, u[2], u[3]),
            319 => self.sys_memfd_create(a, u[1]),
            3 => self.sys_close(i[0]),
            436 => self.sys_close_range(u[0], u[1], u[2]),
            32 => self.sys_dup(i[0], 0, false),
            33 if i[0] == i[1] => self.file_of(i[0]).map(|_| u[0].into()),
            33 => self.sys_dup3(i[0], i[1], 0),
            292 => self.sys_dup3(i[0], i[1], u[2]),
            72 => self.sys_fcntl(i[0], u[1], c, self.long()),
            73 => self.sys_flock(i[0], u[1]),
            16 => self.sys_ioctl(i[0], u[1], c),

            // What is known of a file.
            4 => self.sys_stat(path, b),
            5 => self.sys_stat(open, b),
            6 => self.sys_stat(link, b),
            262 => self.sys_stat(Place::At(i[0], b, u[3]), c),
            332 => self.sys_statx(Place::At(i[0], b, u[2]), e),
            137 => self.sys_statfs(path, b, self.long()),
            138 => self.sys_statfs(open, b, self.long()),
            21 => self.sys_access(path, u[1]),
            269 => self.sys_access(Place::At(i[0], b, 0), u[2]),
            439 => self.sys_access(Place::At(i[0], b, u[3]), u[2]),
            90 => self.sys_chmod(path, u[1]),
            91 => self.sys_chmod(open, u[1]),
            268 => self.sys_chmod(Place::At(i[0], b, 0), u[2]),
            92 => self.sys_chown(path, u[1], u[2]),
            93 => self.sys_chown(open, u[1], u[2]),
            94 => self.sys_chown(link, u[1], u[2]),
            260 => self.sys_chown(Place::At(i[0], b, u[4]), u[2], u[3]),
            132 => self.sys_utime(path, b),
            235 => self.sys_utimes(path, b),
            261 => self.sys_utimes(Place::At(i[0], b, 0), c),
            280 => self.sys_utimensat(if b == 0 { open } else { Place::At(i[0], b, u[3]) }, c),
            188..=190 => self.sys_setxattr([path, link, open][number as usize - 188], b, c, d, u[4]),
            191..=193 => self.sys_getxattr([path, link, open][number as usize - 191], Some(b), c, d),
            194..=196 => self.sys_getxattr([path, link, open][number as usize - 194], None, b, c),
            197..=199 => self.sys_removexattr([path, link, open][number as usize - 197], b),

            // Names and directories.
            78 => self.sys_getdents(i[0], b, u[2], false),
            217 => self.sys_getdents(i[0], b, u[2], true),
            79 => self.sys_getcwd(a, b),
            80 => self.sys_chdir(path),
            81 => self.sys_chdir(open),
            82 => self.sys_renameat(CWD, a, CWD, b, 0),
            264 => self.sys_renameat(i[0], b, i[2], d, 0),
            316 => self.sys_renameat(i[0], b, i[2], d, u[4]),
            83 => self.sys_mkdirat(CWD, a, u[1]),
            258 => self.sys_mkdirat(i[0], b, u[2]),
            133 => self.sys_mknodat(CWD, a, u[1]),
            259 => self.sys_mknodat(i[0], b, u[2]),
            84 => self.sys_unlinkat(CWD, a, REMOVE_DIRECTORY),
            87 => self.sys_unlinkat(CWD, a, 0),
            263 => self.sys_unlinkat(i[0], b, u[2]),
            86 => self.sys_linkat(CWD, a, CWD, b, 0),
            265 => self.sys_linkat(i[0], b, i[2], d, u[4]),
            88 => self.sys_symlinkat(a, CWD, b),
            266 => self.sys_symlinkat(a, i[1], c),
            89 => self.sys_readlinkat(CWD, a, b, i[2]),
            267 => self.sys_readlinkat(i[0], b, c, i[3]),
            95 => Ok(std::mem::replace(&mut self.process_mut().heritage.umask, u[0] & 0o777).into()),

            // Memory.
            9 => self.sys_mmap(args),
            10 => self.sys_mprotect(a, b, c),
            11 => self.sys_munmap(a, b),
            12 => Ok(self.sys_brk(a)),
            25 => self.sys_mremap(a, b, c, d, e),
            26 => self.sys_msync(a, b),
            27 => self.sys_mincore(a, b, c),
            28 => self.sys_madvise(a, b, u[2]),
            149 | 150 | 325 => self.sys_mlock(a, b),
            151 | 152 => Ok(0), // mlockall, munlockall
            // membarrier: guest memory is always sequentially consistent. A query gets the basic commands.
            324 => Ok(if u[0] == 0 { 0x7f } else { 0 }),

            // Pipes, sockets and polling.
            22 => self.sys_pipe(a, 0),
            293 => self.sys_pipe(a, u[1]),
            41 => self.sys_socket(u[0], u[1]),
            53 => self.sys_socketpair(u[0], u[1], d),
            49 => self.sys_bind(i[0], b, u[2]),
            50 => self.sys_listen(i[0], u[1]),
            42 => self.sys_connect(i[0], b, u[2]),
            43 => self.sys_accept(i[0], b, c, 0),
            288 => self.sys_accept(i[0], b, c, u[3]),
            44 => self.sys_sendto(i[0], &buffer, u[3], (e, u[5])),
            45 => self.sys_recvfrom(i[0], &buffer, u[3], (e, f)),
            46 => self.sys_sendmsg(i[0], b, u[2]),
            47 => self.sys_recvmsg(i[0], b, u[2]),
            307 => self.sys_sendmmsg(i[0], b, u[2], u[3]),
            299 => self.sys_recvmmsg(i[0], b, u[2], u[3], e),
            48 => self.sys_shutdown(i[0], u[1]),
            51 => self.sys_getsockname(i[0], b, c),
            52 => self.sys_getpeername(i[0], b, c),
            54 => self.sys_setsockopt(i[0], u[1], u[2], d),
            55 => self.sys_getsockopt(i[0], u[1], u[2], d, e),
            284 => self.sys_eventfd(u[0], 0),
            290 => self.sys_eventfd(u[0], u[1]),
            282 => self.sys_signalfd(i[0], b, c, 0),
            289 => self.sys_signalfd(i[0], b, c, u[3]),
            253 => self.sys_inotify_init(0),
            294 => self.sys_inotify_init(u[0]),
            254 => self.sys_inotify_add_watch(i[0], b, u[2]),
            255 => self.sys_inotify_rm_watch(i[0], u[1]),
            7 => self.sys_poll(a, u[1], milliseconds(i[2])),
            271 => self.sys_ppoll(a, u[1], c, d, e),
            23 => self.sys_select(i[0], [b, c, d], e),
            270 => self.sys_pselect(i[0], [b, c, d], e, f),
            213 => require(i[0] > 0, EINVAL).and_then(|()| self.sys_epoll_create(0)),
            291 => self.sys_epoll_create(u[0]),
            233 => self.sys_epoll_ctl(i[0], u[1], i[2], d),
            232 => self.sys_epoll_wait(i[0], b, i[2], milliseconds(i[3]), (0, 0)),
            281 => self.sys_epoll_wait(i[0], b, i[2], milliseconds(i[3]), (e, f)),
            441 => self.read_timeout(d).and_then(|timeout| self.sys_epoll_wait(i[0], b, i[2], timeout, (e, f))),

            // System V IPC.
            29 => self.sys_shmget(u[0], b, u[2]),
            30 => self.sys_shmat(i[0], b, u[2]),
            67 => self.sys_shmdt(a),
            31 => self.sys_shmctl(i[0], u[1], c),
            64 => self.sys_semget(u[0], u[1], u[2]),
            65 => self.sys_semtimedop(i[0], b, u[2], 0),
            220 => self.sys_semtimedop(i[0], b, u[2], d),
            66 => self.sys_semctl(i[0], u[1], u[2], d),
            68 => self.sys_msgget(u[0], u[1]),
            69 => self.sys_msgsnd(i[0], b, c, u[3]),
            70 => self.sys_msgrcv(i[0], b, c, d, u[4]),
            71 => self.sys_msgctl(i[0], u[1], c),

            // Signals.
            13 => self.sys_sigaction(a, b, c, d),
            14 => self.sys_sigprocmask(u[0], b, c, d),
            15 => self.sys_sigreturn(),
            34 => self.sys_sigsuspend(0, 0),
            130 => self.sys_sigsuspend(a, b),
            127 => self.sys_sigpending(a),
            128 => self.sys_sigtimedwait(a, b, c, d),
            131 => self.sys_sigaltstack(a, b),
            62 => self.sys_kill(i[0], b),
            129 => self.sys_sigqueueinfo(i[0], b, c),
            200 => self.sys_tgkill(None, i[0], b, None),
            234 => self.sys_tgkill(Some(i[0]), i[1], c, None),
            297 => self.sys_tgkill(Some(i[0]), i[1], c, Some(d)),

            // Time.
            96 => self.sys_gettimeofday(a, b),
            201 => self.sys_time(a),
            228 => self.sys_clock_gettime(i[0], b),
            229 => self.sys_clock_getres(i[0], b),
            35 => self.sys_clock_nanosleep(1, 0, a, b),
            230 => self.sys_clock_nanosleep(i[0], b, c, d),
            37 => self.sys_alarm(u[0]),
            36 => self.sys_setitimer(u[0], None, b),
            38 => self.sys_setitimer(u[0], Some(b), c),
            222 => self.sys_timer_create(i[0], b, c),
            223 => self.sys_timer_settime(i[0], b, Some(c), d),
            224 => self.sys_timer_settime(i[0], 0, None, b),
            225 => self.sys_timer_getoverrun(i[0]),
            226 => self.sys_timer_delete(i[0]),
            283 => self.sys_timerfd_create(i[0], u[1]),
            286 => self.sys_timerfd_settime(i[0], b, Some(c), d),
            287 => self.sys_timerfd_settime(i[0], 0, None, b),
            98 => self.sys_getrusage(i[0], b),
            100 => self.sys_times(a),

            // Threads and processes.
            56 => self.sys_clone(CloneArgs { flags: u[0].into(), stack: b, parent_tid: c, child_tid: d, tls: e }),
            435 => self.sys_clone3(a, b),
            57 => self.sys_fork(),
            58 => self.sys_vfork(),
            59 => self.sys_execveat(CWD, a, b, c, 0),
            322 => self.sys_execveat(i[0], b, c, d, u[4]),
            60 => self.sys_exit(a),
            231 => self.sys_exit_group(a),
            61 => self.sys_wait4(i[0], b, u[2], d),
            247 => self.sys_waitid(u[0], u[1], c, u[3], e),
            202 => self.sys_futex(args),
            218 => Ok(self.sys_set_tid_address(a)),
            273 => self.sys_set_robust_list(a, b),
            274 => self.sys_get_robust_list(i[0], b, c),
            157 => self.sys_prctl(u[0], b),
            158 => self.sys_arch_prctl(u[0], b),
            97 => self.sys_prlimit(0, u[0], 0, b),
            160 => self.sys_prlimit(0, u[0], b, 0),
            302 => self.sys_prlimit(i[0], u[1], c, d),

            // Scheduling.
            24 => Ok(self.sys_sched_yield()),
            203 => self.sys_sched_setaffinity(i[0], u[1], c),
            204 => self.sys_sched_getaffinity(i[0], u[1], c),
            309 => self.sys_getcpu(a, b),
            140 => self.sys_priority(u[0], i[1], None),
            141 => self.sys_priority(u[0], i[1], Some(i[2])),
            142 | 145 => self.thread_by_id(i[0]).map(|_| 0), // sched_setparam, sched_getscheduler
            143 => self.sys_sched_getparam(i[0], b),
            144 => self.sys_sched_setscheduler(i[0], u[1]),
            146 => Ok(self.sys_sched_priority_bound(u[0], 99)),
            147 => Ok(self.sys_sched_priority_bound(u[0], 1)),
            148 => self.sys_sched_rr_get_interval(b),

            // Identity.
            39 => Ok(self.pid().into()),
            110 => Ok(self.process().parent.into()),
            186 => Ok(self.current.into()),
            109 => self.sys_setpgid(i[0], i[1]),
            111 => self.sys_getpgid(0),
            121 => self.sys_getpgid(i[0]),
            112 => self.sys_setsid(),
            124 => self.sys_getsid(i[0]),
            102 | 107 | 122 => Ok(uid.into()), // getuid, geteuid, setfsuid
            104 | 108 | 123 => Ok(gid.into()),
            105 => self.sys_set_ids(uid, &[a]),
            106 => self.sys_set_ids(gid, &[a]),
            113 => self.sys_set_ids(uid, &[a, b]),
            114 => self.sys_set_ids(gid, &[a, b]),
            117 => self.sys_set_ids(uid, &[a, b, c]),
            119 => self.sys_set_ids(gid, &[a, b, c]),
            118 => self.sys_get_ids(uid, &[a, b, c], 4),
            120 => self.sys_get_ids(gid, &[a, b, c], 4),
            115 => self.sys_getgroups(i[0], b, 4),
            125 => self.sys_capget(a, b),
            63 => self.sys_uname(a),
            99 => self.sys_sysinfo(a),
            135 => Ok(0), // personality
            318 => self.sys_getrandom(a, b),

            // Privileged: ptrace, setgroups, capset, chroot, settimeofday, mount to reboot, sethostname,
            // clock_settime and unshare.
            101 | 116 | 126 | 161 | 164..=171 | 227 | 272 => fail(EPERM),
            // Calls that libraries try and can do without: NUMA policy, sched_getattr, protection keys, rseq,
            // pidfds, io_uring, openat2 and fchmodat2.
            237..=239 | 315 | 329..=331 | 334 | 424..=427 | 434 | 437 | 452 => fail(ENOSYS),
            _ if self.waits_in_library() => self.wait_in_library(),
            _ => self.unknown_call(number),
        }
    }

    pub(crate) fn unknown_call(&mut self, number: u64) -> Answer {
        self.counters.unknown_calls += 1;
        let table = if self.is_i386() { "32-bit " } else { "" };
        self.warn(format!("{table}system call {number} is not simulated, and failed with ENOSYS"));
        fail(ENOSYS)
    }
}

/// A timeout for which a negative number means none.
fn milliseconds(timeout: i32) -> Option<u64> {
    u64::try_from(timeout).ok().map(|timeout| timeout * 1_000_000)
}
