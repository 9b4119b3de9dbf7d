//! The 32-bit calls that take the same arguments as a 64-bit one.

/// The 32-bit number, the 64-bit number and the 32-bit name, in order.
#[rustfmt::skip]
const TWINS: &[(u16, u16, &str)] = &[
    (1, 60, "exit"), (2, 57, "fork"), (3, 0, "read"), (4, 1, "write"), (5, 2, "open"), (6, 3, "close"),
    (8, 85, "creat"), (9, 86, "link"), (10, 87, "unlink"), (11, 59, "execve"), (12, 80, "chdir"),
    (13, 201, "time"), (14, 133, "mknod"), (15, 90, "chmod"), (20, 39, "getpid"), (21, 165, "mount"),
    (26, 101, "ptrace"), (27, 37, "alarm"), (29, 34, "pause"), (30, 132, "utime"), (33, 21, "access"),
    (36, 162, "sync"), (37, 62, "kill"), (38, 82, "rename"), (39, 83, "mkdir"), (40, 84, "rmdir"),
    (41, 32, "dup"), (42, 22, "pipe"), (43, 100, "times"), (45, 12, "brk"), (52, 166, "umount2"),
    (54, 16, "ioctl"), (55, 72, "fcntl"), (57, 109, "setpgid"), (60, 95, "umask"), (61, 161, "chroot"),
    (63, 33, "dup2"), (64, 110, "getppid"), (65, 111, "getpgrp"), (66, 112, "setsid"),
    (74, 170, "sethostname"), (77, 98, "getrusage"), (78, 96, "gettimeofday"), (79, 164, "settimeofday"),
    (83, 88, "symlink"), (85, 89, "readlink"), (87, 167, "swapon"), (88, 169, "reboot"), (91, 11, "munmap"),
    (94, 91, "fchmod"), (96, 140, "getpriority"), (97, 141, "setpriority"), (99, 137, "statfs"),
    (100, 138, "fstatfs"), (104, 38, "setitimer"), (105, 36, "getitimer"), (114, 61, "wait4"),
    (115, 168, "swapoff"), (116, 99, "sysinfo"), (118, 74, "fsync"), (121, 171, "setdomainname"),
    (122, 63, "uname"), (125, 10, "mprotect"), (132, 121, "getpgid"), (133, 81, "fchdir"),
    (136, 135, "personality"), (141, 78, "getdents"), (142, 23, "_newselect"), (143, 73, "flock"),
    (144, 26, "msync"), (145, 19, "readv"), (146, 20, "writev"), (147, 124, "getsid"), (148, 75, "fdatasync"),
    (150, 149, "mlock"), (151, 150, "munlock"), (152, 151, "mlockall"), (153, 152, "munlockall"),
    (154, 142, "sched_setparam"), (155, 143, "sched_getparam"), (156, 144, "sched_setscheduler"),
    (157, 145, "sched_getscheduler"), (158, 24, "sched_yield"), (159, 146, "sched_get_priority_max"),
    (160, 147, "sched_get_priority_min"), (161, 148, "sched_rr_get_interval"), (162, 35, "nanosleep"),
    (163, 25, "mremap"), (168, 7, "poll"), (172, 157, "prctl"), (174, 13, "rt_sigaction"),
    (175, 14, "rt_sigprocmask"), (176, 127, "rt_sigpending"), (177, 128, "rt_sigtimedwait"),
    (178, 129, "rt_sigqueueinfo"), (179, 130, "rt_sigsuspend"), (183, 79, "getcwd"), (184, 125, "capget"),
    (185, 126, "capset"), (186, 131, "sigaltstack"), (190, 58, "vfork"), (198, 94, "lchown32"),
    (199, 102, "getuid32"), (200, 104, "getgid32"), (201, 107, "geteuid32"), (202, 108, "getegid32"),
    (203, 113, "setreuid32"), (204, 114, "setregid32"), (205, 115, "getgroups32"), (206, 116, "setgroups32"),
    (207, 93, "fchown32"), (208, 117, "setresuid32"), (209, 118, "getresuid32"), (210, 119, "setresgid32"),
    (211, 120, "getresgid32"), (212, 92, "chown32"), (213, 105, "setuid32"), (214, 106, "setgid32"),
    (215, 122, "setfsuid32"), (216, 123, "setfsgid32"), (218, 27, "mincore"), (219, 28, "madvise"),
    (220, 217, "getdents64"), (224, 186, "gettid"), (225, 187, "readahead"), (226, 188, "setxattr"),
    (227, 189, "lsetxattr"), (228, 190, "fsetxattr"), (229, 191, "getxattr"), (230, 192, "lgetxattr"),
    (231, 193, "fgetxattr"), (232, 194, "listxattr"), (233, 195, "llistxattr"), (234, 196, "flistxattr"),
    (235, 197, "removexattr"), (236, 198, "lremovexattr"), (237, 199, "fremovexattr"), (238, 200, "tkill"),
    (239, 40, "sendfile64"), (240, 202, "futex"), (241, 203, "sched_setaffinity"),
    (242, 204, "sched_getaffinity"), (250, 221, "fadvise64"), (252, 231, "exit_group"),
    (254, 213, "epoll_create"), (255, 233, "epoll_ctl"), (256, 232, "epoll_wait"),
    (258, 218, "set_tid_address"), (259, 222, "timer_create"), (260, 223, "timer_settime"),
    (261, 224, "timer_gettime"), (262, 225, "timer_getoverrun"), (263, 226, "timer_delete"),
    (264, 227, "clock_settime"), (265, 228, "clock_gettime"), (266, 229, "clock_getres"),
    (267, 230, "clock_nanosleep"), (270, 234, "tgkill"), (271, 235, "utimes"), (272, 221, "fadvise64_64"),
    (274, 237, "mbind"), (275, 239, "get_mempolicy"), (276, 238, "set_mempolicy"), (284, 247, "waitid"),
    (291, 253, "inotify_init"), (292, 254, "inotify_add_watch"), (293, 255, "inotify_rm_watch"),
    (295, 257, "openat"), (296, 258, "mkdirat"), (297, 259, "mknodat"), (298, 260, "fchownat"),
    (299, 261, "futimesat"), (301, 263, "unlinkat"), (302, 264, "renameat"), (303, 265, "linkat"),
    (304, 266, "symlinkat"), (305, 267, "readlinkat"), (306, 268, "fchmodat"), (307, 269, "faccessat"),
    (308, 270, "pselect6"), (309, 271, "ppoll"), (310, 272, "unshare"), (311, 273, "set_robust_list"),
    (312, 274, "get_robust_list"), (313, 275, "splice"), (314, 277, "sync_file_range"), (315, 276, "tee"),
    (316, 278, "vmsplice"), (318, 309, "getcpu"), (319, 281, "epoll_pwait"), (320, 280, "utimensat"),
    (321, 282, "signalfd"), (322, 283, "timerfd_create"), (323, 284, "eventfd"),
    (325, 286, "timerfd_settime"), (326, 287, "timerfd_gettime"), (327, 289, "signalfd4"),
    (328, 290, "eventfd2"), (329, 291, "epoll_create1"), (330, 292, "dup3"), (331, 293, "pipe2"),
    (332, 294, "inotify_init1"), (335, 297, "rt_tgsigqueueinfo"), (337, 299, "recvmmsg"),
    (340, 302, "prlimit64"), (344, 306, "syncfs"), (345, 307, "sendmmsg"), (352, 315, "sched_getattr"),
    (353, 316, "renameat2"), (355, 318, "getrandom"), (356, 319, "memfd_create"), (358, 322, "execveat"),
    (359, 41, "socket"), (360, 53, "socketpair"), (361, 49, "bind"), (362, 42, "connect"),
    (363, 50, "listen"), (364, 288, "accept4"), (365, 55, "getsockopt"), (366, 54, "setsockopt"),
    (367, 51, "getsockname"), (368, 52, "getpeername"), (369, 44, "sendto"), (370, 46, "sendmsg"),
    (371, 45, "recvfrom"), (372, 47, "recvmsg"), (373, 48, "shutdown"), (375, 324, "membarrier"),
    (376, 325, "mlock2"), (377, 326, "copy_file_range"), (380, 329, "pkey_mprotect"),
    (381, 330, "pkey_alloc"), (382, 331, "pkey_free"), (383, 332, "statx"), (386, 334, "rseq"),
    (393, 64, "semget"), (394, 66, "semctl"), (395, 29, "shmget"), (396, 31, "shmctl"), (397, 30, "shmat"),
    (398, 67, "shmdt"), (399, 68, "msgget"), (400, 69, "msgsnd"), (401, 70, "msgrcv"), (402, 71, "msgctl"),
    (403, 228, "clock_gettime64"), (404, 227, "clock_settime64"), (406, 229, "clock_getres_time64"),
    (407, 230, "clock_nanosleep_time64"), (408, 224, "timer_gettime64"), (409, 223, "timer_settime64"),
    (410, 287, "timerfd_gettime64"), (411, 286, "timerfd_settime64"), (412, 280, "utimensat_time64"),
    (413, 270, "pselect6_time64"), (414, 271, "ppoll_time64"), (417, 299, "recvmmsg_time64"),
    (420, 220, "semtimedop_time64"), (421, 128, "rt_sigtimedwait_time64"), (422, 202, "futex_time64"),
    (423, 148, "sched_rr_get_interval_time64"), (424, 424, "pidfd_send_signal"), (425, 425, "io_uring_setup"),
    (426, 426, "io_uring_enter"), (427, 427, "io_uring_register"), (434, 434, "pidfd_open"),
    (435, 435, "clone3"), (436, 436, "close_range"), (437, 437, "openat2"), (439, 439, "faccessat2"),
    (441, 441, "epoll_pwait2"), (452, 452, "fchmodat2"),
];

/// The number of a 32-bit call's twin.
pub(super) fn of(number: u64) -> Option<u64> {
    let index = TWINS.binary_search_by_key(&number, |&(number, ..)| number.into()).ok()?;
    Some(TWINS[index].1.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_in_order() {
        assert!(TWINS.is_sorted_by(|earlier, later| earlier.0 < later.0));
    }
}
