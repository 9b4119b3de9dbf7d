/* Builds up every kind of kernel state, spins in its region of interest, and then reports what it finds.
   It needs no libc: gcc -O1 -static -nostdlib -fno-stack-protector. */
#include <asm/unistd.h>

#include "../../../../include/ergscope.h"

static long call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9) : "rcx", "r11", "memory");
    return number;
}
#define SIX(n, a, b, c, d, e, f, ...) call6(n, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define CALL(name, ...) SIX(__NR_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define WORDS(...) ((long[]){__VA_ARGS__})

enum { USR1 = 10, USR2 = 12, ALRM = 14, CONT = 18, STOP = 19, REAL_TIME = 40 };

static int pipe_ends[2], sockets[2], gate, thread_alive = 1, private_word = 1;
static volatile long handled[65], thread_result;
static long thread_stack[1024], signal_stack[4096];

static void report(const char *name, long value) {
    char line[64], *end = line + sizeof line, *start = end;
    *--start = '\n';
    for (unsigned long rest = value < 0 ? -value : value; *--start = '0' + rest % 10, rest /= 10;) {}
    if (value < 0) *--start = '-';
    *--start = ' ';
    long length = 0;
    for (const volatile char *next = name; *next; next++) length++;
    CALL(writev, 1, WORDS((long)name, length, (long)start, end - start), 2);
}

static long read_word(long fd) {
    long word = 0;
    return CALL(read, fd, &word, 8) < 0 ? -1 : word;
}

static void spin(long turns) {
    for (volatile long turn = 0; turn < turns; turn++) {}
}

static void handle(int signal) {
    long stack[3];
    CALL(sigaltstack, 0, stack);
    handled[signal] += (int)stack[1];
}
void restorer(void);
__asm__("restorer: mov $15, %eax; syscall");

static void thread(void) {
    while (!*(volatile int *)&gate) CALL(futex, &gate, 128, 0);
    thread_result = CALL(gettid, 0) - CALL(getpid, 0) > 0;
    CALL(exit, 0);
}

static void start_thread(void) {
    long number = __NR_clone;
    register int *cleared __asm__("r10") = &thread_alive;
    __asm__ volatile("syscall; test %%eax, %%eax; jnz 1f; call *%%rbx; 1:"
                     : "+a"(number) : "D"(0x250f00), "S"(thread_stack + 1024), "r"(cleared), "b"(thread) : "rcx", "r11", "memory");
}

static long status_of(long child) {
    int status;
    CALL(wait4, child, &status);
    return status >> 8;
}

__attribute__((force_align_arg_pointer)) void _start(void) {
    CALL(close, 3);
    CALL(sigaltstack, WORDS((long)signal_stack, 0, sizeof signal_stack));
    for (int signal = USR1; signal <= REAL_TIME; signal++)
        if (signal == USR1 || signal == ALRM || signal == REAL_TIME)
            CALL(rt_sigaction, signal, WORDS((long)handle, 0x1c000000, (long)restorer, 0), 0, 8);
    volatile int *shared = (int *)CALL(mmap, 0, 4096, 3, 0x21, -1);
    CALL(pipe, pipe_ends);

    long zombie = CALL(fork, 0);
    if (!zombie) CALL(exit, 7);
    long stopped = CALL(fork, 0);
    if (!stopped) CALL(kill, CALL(getpid, 0), STOP), CALL(exit, 8);
    long waiter = CALL(fork, 0);
    if (!waiter) {
        while (!shared[0]) CALL(futex, shared, 0, 0);
        CALL(exit, shared[0] + private_word);
    }
    long writer = CALL(fork, 0);
    if (!writer) CALL(exit, CALL(write, pipe_ends[1], CALL(mmap, 0, 1 << 17, 1, 0x22, -1), 70000) / 1000);
    long spinner = CALL(fork, 0);
    if (!spinner) spin(30000), CALL(nanosleep, WORDS(0, 2000000)), CALL(exit, 9);
    CALL(close, pipe_ends[1]);
    CALL(wait4, stopped, 0, 2);

    long blocked = 1L << (USR1 - 1) | 1L << (USR2 - 1) | 1L << (REAL_TIME - 1), self = CALL(getpid, 0);
    CALL(rt_sigprocmask, 0, &blocked, 0, 8);
    start_thread();
    CALL(kill, self, USR1), CALL(kill, self, USR2), CALL(kill, self, REAL_TIME), CALL(tkill, self, REAL_TIME);
    long signals = CALL(signalfd4, -1, WORDS(1L << (USR2 - 1)), 8);
    CALL(setitimer, 0, WORDS(0, 0, 0, 20000));
    long timer = CALL(timerfd_create, 1);
    CALL(timerfd_settime, timer, 0, WORDS(0, 0, 0, 60000000));
    long set = CALL(epoll_create1, 0);
    CALL(epoll_ctl, set, 1, timer, ((int[]){1, 77, 0}));

    long memory_file = CALL(memfd_create, "data"), event = CALL(eventfd2, 41);
    CALL(write, memory_file, WORDS(11, 12, 13), 24);
    CALL(lseek, memory_file, 8);
    CALL(fcntl, memory_file, 6, WORDS(1, 0, 16, 0));
    volatile long *mapped = (long *)CALL(mmap, 0, 4096, 3, 1, memory_file);
    mapped[1] = 22;
    CALL(socketpair, 1, 5, 0, sockets);
    long rights[] = {20, 1 | 1L << 32, event}, word = 0xff05;
    long message[] = {0, 0, (long)WORDS((long)&word, 8), 1, (long)rights, sizeof rights, 0};
    CALL(sendmsg, sockets[0], message);
    CALL(close, event);
    long zeros = CALL(open, "/dev/zero"), text = CALL(open, "/proc/self/cmdline"), folder = CALL(open, "/dev");
    char buffer[4096];
    CALL(read, text, buffer, 1), CALL(getdents64, folder, buffer, 48);
    struct { short family; char path[6]; } place = {1, "socket"};
    long listener = CALL(socket, 1, 1), early = CALL(socket, 1, 1), late = CALL(socket, 1, 1);
    CALL(unlink, "socket"), CALL(bind, listener, &place, sizeof place), CALL(listen, listener, 5);
    CALL(connect, early, &place, sizeof place), CALL(write, early, WORDS(31), 8);
    long segment = CALL(shmget, 0, 8192, 0600);
    *(volatile long *)CALL(shmat, segment) = 33;
    CALL(shmctl, segment, 0);
    volatile long double third = 1;
    __asm__ volatile("fldt %0; movq %1, %%xmm15" : : "m"(third), "r"(1234L));

    ergscope_roi_begin();
    spin(20000);
    ergscope_roi_end();

    long vector;
    __asm__ volatile("fstpt %0; movq %%xmm15, %1" : "=m"(third), "=r"(vector));
    report("registers", vector + (long)third);
    private_word = 50, shared[0] = 5, gate = 1, word = rights[2] = 0;
    CALL(futex, shared, 1, 1), CALL(futex, &gate, 129, 1), CALL(kill, stopped, CONT);
    long piped = 0;
    for (long count; (count = CALL(read, pipe_ends[0], buffer, sizeof buffer)) > 0;) piped += count;
    report("piped", piped);
    report("zombie", status_of(zombie)), report("stopped", status_of(stopped)), report("waiter", status_of(waiter));
    report("writer", status_of(writer)), report("spinner", status_of(spinner));
    while (*(volatile int *)&thread_alive) CALL(futex, &thread_alive, 0, 1);
    report("thread", thread_result);
    report("signalfd", (CALL(read, signals, buffer, 128), buffer[0]));
    CALL(rt_sigprocmask, 1, &blocked, 0, 8);
    report("pending", 10 * handled[USR1] + handled[REAL_TIME]);
    int ready[3];
    while (CALL(epoll_wait, set, ready, 1, -1) < 1) {}
    report("epoll", ready[1]), report("timer", read_word(timer)), report("alarm", handled[ALRM]);
    mapped[2] = 23;
    report("file", read_word(memory_file)), report("mapping", read_word(memory_file));
    long prober = CALL(fork, 0);
    if (!prober) CALL(exit, -CALL(fcntl, memory_file, 6, WORDS(1, 8, 1, 0)));
    report("lock", status_of(prober));
    CALL(recvmsg, sockets[1], message);
    report("message", word), report("passed", read_word((int)rights[2])), report("zeros", read_word(zeros));
    report("text", CALL(lseek, text, 0, 1)), report("entries", CALL(getdents64, folder, buffer, 48) > 0 && buffer[19] != '.');
    CALL(connect, late, &place, sizeof place), CALL(write, late, WORDS(32), 8);
    report("early", read_word(CALL(accept, listener))), report("late", read_word(CALL(accept, listener)));
    report("segment", *(volatile long *)CALL(shmat, segment));
    CALL(exit_group, 3);
}
