/* The calls that only 32-bit programs have, made directly, since today's libc has left most of them behind. */
#include "cases.h"
#include <asm/ldt.h>
#include <fenv.h>
#include <math.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>

#define GIB (1LL << 30)

CASE(offsets) {
    int fd = open("f", O_RDWR | O_CREAT | O_LARGEFILE, 0600), narrow[2] = {1, -1}, ends[2];
    long long position;
    char text[4] = "";
    SHOW(syscall(SYS_pwrite64, fd, "abc", 3, 5, 1));
    SHOW(syscall(SYS__llseek, fd, -1, -2, &position, SEEK_END));
    SHOW(position == 4 * GIB + 6);
    SHOW(syscall(SYS_preadv, fd, &(struct iovec){text, 3}, 1, 6, 1) + text[0]);
    SHOW(syscall(SYS_fstat, fd, (long[32]){}));
    SHOW(*((char *)syscall(SYS_mmap2, 0, 4096, PROT_READ, MAP_PRIVATE, fd, 1 << 20) + 5));
    SHOW(syscall(SYS_ftruncate64, fd, 9, 0) + syscall(SYS_lseek, fd, -2, SEEK_END));
    SHOW(syscall(SYS_ftruncate, fd, -1));
    pipe(ends);
    SHOW(syscall(SYS_sendfile, ends[1], fd, narrow, 3));
    printf("%d %d\n", narrow[0], narrow[1]);
}

CASE(status) {
    struct { long device, inode; unsigned short mode, links, uid, gid; long special, size, rest[10], guard; } old = {.guard = 7};
    struct { long inode, next; unsigned short length; char name[]; } *entry;
    struct { struct stat64 status; long guard; } wide = {.guard = 7};
    struct statfs narrow_system;
    struct statfs64 wide_system;
    char list[256];
    write(creat("name", 0640), "12345", 5);
    syscall(SYS_utime, "name", (long[]){1000, 2000});
    SHOW(syscall(SYS_stat, "name", &old) + syscall(SYS_stat64, "name", &wide));
    printf("%o %d %ld %ld %ld\n", old.mode, old.links, old.size, old.rest[4], old.guard);
    printf("%o %lld %ld %ld\n", wide.status.st_mode, wide.status.st_size, wide.status.st_mtime, wide.guard);
    SHOW(old.inode == (long)wide.status.st_ino && wide.status.st_uid == getuid());
    SHOW(syscall(SYS_statfs, "/proc", &narrow_system) + syscall(SYS_statfs64, "/proc", sizeof wide_system, &wide_system));
    printf("%x %x %d %d\n", narrow_system.f_type, wide_system.f_type, narrow_system.f_namelen, wide_system.f_namelen);
    int length = SHOW(syscall(SYS_getdents, open(".", O_RDONLY), list, sizeof list));
    for (int at = 0; at < length; at += entry->length)
        if (entry = (void *)(list + at), entry->name[0] == 'n') printf("%s %d\n", entry->name, list[at + entry->length - 1]);
}

CASE(locks) {
    int fd = open("f", O_RDWR | O_CREAT, 0600);
    struct flock narrow = {F_RDLCK, SEEK_SET, 20, -15};
    struct flock64 wide = {F_RDLCK, SEEK_SET, 100};
    SHOW(syscall(SYS_fcntl, fd, F_SETLK, &(struct flock){F_WRLCK, SEEK_SET, 3, 4}));
    SHOW(syscall(SYS_fcntl64, fd, F_SETLK64, &(struct flock64){F_WRLCK, SEEK_SET, 5 * GIB, 4}));
    status_of(CHILD(syscall(SYS_fcntl64, fd, F_GETLK, &narrow); syscall(SYS_fcntl64, fd, F_GETLK64, &wide);
                    printf("%ld %ld %lld %d\n", narrow.l_start, narrow.l_len, wide.l_start, wide.l_pid == getppid())));
}

CASE(arguments_in_memory) {
    int ends[2];
    char text[4] = "";
    long readable;
    SHOW(*(char *)syscall(SYS_mmap, (long[]){0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0}));
    SHOW(syscall(SYS_socketcall, 8, (long[]){AF_UNIX, SOCK_STREAM, 0, (long)ends}));
    SHOW(syscall(SYS_socketcall, 9, (long[]){ends[0], (long)"hi", 2, 0}));
    readable = 1 << ends[1];
    SHOW(syscall(SYS_select, (long[]){ends[1] + 1, (long)&readable, 0, 0, (long)&(struct timeval){1}}));
    SHOW(syscall(SYS_socketcall, 10, (long[]){ends[1], (long)text, 3, 0}) + text[1]);
    SHOW(syscall(SYS_socketcall, 99, text));
}

static void plain(int signal, struct sigcontext context) {
    printf("signal %d trap %ld control %lx rounding %d\n", signal, context.trapno, context.fpstate->cw & 0xffff, fegetround());
    context.fpstate->cw &= ~0xc00;
    *(volatile long *)&context.eip += 2;
    *(volatile long *)&context.esi = 42;
}

static void note(int signal) { printf("signal %d\n", signal); }

CASE(plain_frames) {
    long changed, mask = 1 << (SIGUSR1 - 1), old[4];
    double kept;
    sigset_t high;
    sigemptyset(&high);
    sigaddset(&high, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &high, 0);
    signal(SIGILL, (void *)plain);
    fesetround(FE_UPWARD);
    asm volatile("fldpi; ud2" : "=S"(changed), "=t"(kept));
    printf("%ld %f %d\n", changed, kept, fegetround());
    SHOW(syscall(SYS_sigaction, SIGILL, 0, old) + (old[0] == (long)plain) + old[1]);
    signal(SIGUSR1, note);
    SHOW(syscall(SYS_sigprocmask, SIG_SETMASK, &mask, old) + raise(SIGUSR1));
    SHOW(syscall(SYS_sigpending, old) + old[0]);
    SHOW(syscall(SYS_sigsuspend, 0, 0, 0));
    SHOW(sigprocmask(0, 0, &high) + sigismember(&high, SIGRTMAX));
    SHOW(syscall(SYS_signal, SIGUSR1, SIG_IGN) == (long)note);
}

CASE(thread_segments) {
    static int own[2] = {5, 6}, other[2] = {7, 8};
    struct user_desc segment = {-1, (long)own, 0xfffff, .seg_32bit = 1, .limit_in_pages = 1, .useable = 1};
    int value;
    SHOW(syscall(SYS_set_thread_area, &segment) + segment.entry_number);
    asm volatile("mov %1, %%fs; mov %%fs:4, %0" : "=r"(value) : "r"(segment.entry_number << 3 | 3));
    SHOW(value);
    segment.base_addr = (long)other;
    syscall(SYS_set_thread_area, &segment);
    signal(SIGUSR1, note);
    raise(SIGUSR1);
    asm volatile("mov %%fs:0, %0" : "=r"(value));
    SHOW(value);
    segment.base_addr = 0;
    SHOW(syscall(SYS_get_thread_area, &segment) + (segment.base_addr == (long)other));
    SHOW(status_of(CHILD(asm("mov %0, %%fs" : : "r"(14 << 3 | 3)))));
    SHOW(syscall(SYS_set_thread_area, &(struct user_desc){3, 1, 1, 1}));
}

CASE(identity_and_limits) {
    unsigned short ids[4] = {1, 1, 1, 77};
    long limits[2];
    struct sysinfo machine;
    int status;
    SHOW(syscall(SYS_getresuid, ids, ids + 1, ids + 2) + (ids[2] == syscall(SYS_getuid)) + ids[3]);
    SHOW(syscall(SYS_setreuid, 0xffff, 0xffff));
    SHOW(syscall(SYS_getrlimit, RLIMIT_FSIZE, limits) + limits[1]);
    SHOW(syscall(SYS_ugetrlimit, RLIMIT_FSIZE, limits) + (limits[1] == -1));
    SHOW(syscall(SYS_setrlimit, RLIMIT_FSIZE, (long[]){1 << 30, -1}));
    SHOW(sysinfo(&machine) + (machine.totalram * (long long)machine.mem_unit > GIB / 8));
    SHOW((syscall(SYS_waitpid, CHILD(_exit(3)), &status, 0), status));
    puts((char *)getauxval(AT_PLATFORM));
    SHOW(mmap((void *)0xffffe000, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
}

CASE(both_kinds_of_time) {
    long narrow[3] = {0, 0, 7};
    long long wide[2];
    SHOW(syscall(SYS_clock_gettime, CLOCK_REALTIME, narrow) + syscall(SYS_clock_gettime64, CLOCK_REALTIME, wide));
    SHOW((wide[0] - narrow[0]) / 5 + (syscall(SYS_time, 0) - narrow[0]) / 5 + narrow[2]);
    SHOW(syscall(SYS_nanosleep, (long[]){-1, 0}, 0));
    SHOW(syscall(SYS_clock_nanosleep_time64, CLOCK_MONOTONIC, 0, (long[]){0, 0, 1000, 0x55555555}, 0));
}

CASE(exec_between_word_sizes) {
    char own[4096] = "";
    readlink("/proc/self/exe", own, sizeof own - 1);
    execl("/bin/sh", "sh", "-c", "echo 64; exec \"$0\" x87", own, NULL);
}

CASE(x87) {
    long double sum = 0;
    for (volatile int i = 1; i < 300; i++) sum += sinl(i) * expl(-i / 50.0L) + pow(i, 0.3) / fmod(i * 7.7, 3.1) + lrint(logf(i));
    printf("%.12Lg %lld\n", sum, (long long)(sum * 1e6));
}
