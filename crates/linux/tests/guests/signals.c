#include "cases.h"
#include <fenv.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

#ifdef __i386__
#define REG_RIP REG_EIP
#define REG_RAX REG_EAX
#endif

static sigjmp_buf escape;
static volatile int calls;
static volatile int zero;

static void count(int signal, siginfo_t *info, void *context) { calls++; }

static void describe(int signal, siginfo_t *info, void *context) {
    printf("signal %d code %d value %d\n", signal, info->si_code, info->si_code == SI_QUEUE ? info->si_int : 0);
}

static void leave(int signal, siginfo_t *info, void *context) {
    describe(signal, info, context);
    SHOW(((ucontext_t *)context)->uc_mcontext.gregs[REG_TRAPNO]);
    SHOW(info->si_addr == (void *)8);
    siglongjmp(escape, 1);
}

static void on(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
    sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, 0);
}

static sigset_t block_all(void) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, 0);
    return all;
}

static void alarm_every(int microseconds) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, 0);
}

CASE(queues_and_masks) {
    on(SIGUSR1, describe, 0);
    on(SIGRTMIN, describe, 0);
    sigset_t all = block_all(), pending;
    for (int i = 1; i < 3; i++) sigqueue(getpid(), SIGUSR1, (union sigval){i}), sigqueue(getpid(), SIGRTMIN, (union sigval){i});
    SHOW(sigpending(&pending) + sigismember(&pending, SIGUSR1));
    sigprocmask(SIG_UNBLOCK, &all, 0);
    on(SIGUSR2, describe, SA_RESETHAND);
    SHOW(status_of(CHILD(raise(SIGUSR2); raise(SIGUSR2))));
    SHOW(sigaction(SIGKILL, &(struct sigaction){0}, 0));
}

CASE(faults) {
    int signals[] = {SIGSEGV, SIGFPE, SIGILL, SIGTRAP};
    for (int i = 0; i < 4; i++) on(signals[i], leave, 0);
    if (!sigsetjmp(escape, 1)) *(volatile int *)8 = 1;
    if (!sigsetjmp(escape, 1)) *(volatile char *)"constant" = 1;
    if (!sigsetjmp(escape, 1)) calls = 7 / zero;
    if (!sigsetjmp(escape, 1)) __builtin_trap();
    if (!sigsetjmp(escape, 1)) asm("int3");
    if (!sigsetjmp(escape, 1)) asm("hlt");
    if (!sigsetjmp(escape, 1)) feenableexcept(FE_DIVBYZERO), calls = 1.0 / zero;
    SHOW(status_of(CHILD(block_all(); *(volatile int *)8 = 1)));
}

static int recurse(int depth) {
    volatile char frame[1000] = {depth};
    return depth ? recurse(depth - 1) + frame[0] : 0;
}

CASE(stack_overflow) {
    static char stack[1 << 16];
    SHOW(recurse(2000));
    SHOW(sigaltstack(&(stack_t){stack, 0, 100}, 0));
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, 0);
    on(SIGSEGV, leave, SA_ONSTACK);
    if (!sigsetjmp(escape, 1)) recurse(-1);
    on(SIGSEGV, leave, 0);
    SHOW(status_of(CHILD(recurse(-1))));
}

static void skip_and_clobber(int signal, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    registers[REG_RIP] += 2;
    registers[REG_RAX] = 42;
    SHOW(fegetround());
    asm("pxor %xmm3, %xmm3");
}

CASE(context_is_restored) {
    long changed, kept = 99;
    on(SIGILL, skip_and_clobber, 0);
    fesetround(FE_UPWARD);
    asm volatile("movd %1, %%xmm3; ud2; movd %%xmm3, %1" : "=a"(changed), "+d"(kept) : : "xmm3");
    printf("%ld %ld %d\n", changed, kept, fegetround());
}

CASE(interrupted_calls) {
    static char big[1 << 17];
    int ends[2];
    struct timespec left;
    pipe(ends);
    on(SIGALRM, count, 0);
    alarm_every(5000);
    SHOW(read(ends[0], big, 1));
    on(SIGALRM, count, SA_RESTART);
    SHOW(nanosleep(&(struct timespec){100}, &left));
    SHOW(left.tv_sec > 90 && left.tv_sec < 100);
    SHOW(poll(0, 0, -1));
    SHOW(pause());
    CHILD(usleep(30000); write(ends[1], "x", 1));
    SHOW(read(ends[0], big, 1));
    SHOW(write(ends[1], big, sizeof big));
}

CASE(waiting_for_signals) {
    sigset_t all = block_all(), none, now;
    struct signalfd_siginfo record;
    sigemptyset(&none);
    SHOW(sigtimedwait(&all, 0, &(struct timespec){0, 1000}));
    on(SIGUSR1, describe, 0);
    raise(SIGUSR1);
    SHOW(sigsuspend(&none));
    SHOW(sigprocmask(0, 0, &now) + sigismember(&now, SIGUSR1));
    pid_t child = CHILD(_exit(3));
    SHOW(read(signalfd(-1, &all, 0), &record, sizeof record));
    printf("%d %d %d %d\n", record.ssi_signo, record.ssi_code, record.ssi_status, record.ssi_pid == child);
}

CASE(timers) {
    sigset_t all = block_all();
    siginfo_t info;
    timer_t timer;
    uint64_t ticks;
    SHOW(alarm(50) + alarm(0));
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){{7}, SIGRTMIN, SIGEV_SIGNAL}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0);
    int fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK);
    SHOW(read(fd, &ticks, 8));
    timerfd_settime(fd, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, 0);
    usleep(10000);
    SHOW(sigwaitinfo(&all, &info) + info.si_code + info.si_int);
    SHOW(info.si_overrun >= 8);
    SHOW(read(fd, &ticks, 8) + (ticks >= 9));
    SHOW(poll(&(struct pollfd){fd, POLLIN}, 1, -1));
}

CASE(cpu_time) {
    on(SIGPROF, count, 0);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, 0);
    usleep(100000);
    SHOW(clock() < 50000);
    while (calls < 2) {}
    SHOW(clock() >= 2000);
}

CASE(job_control) {
    int status, ends[2];
    pid_t child = CHILD(for (;;) pause());
    SHOW(setpgid(child, child) + kill(-child, SIGSTOP));
    SHOW((waitpid(child, &status, WUNTRACED), status));
    SHOW(kill(child, SIGCONT));
    SHOW((waitpid(-child, &status, WCONTINUED), status));
    SHOW(kill(child, SIGSTOP) + kill(child, SIGKILL) + status_of(child));
    SHOW(kill(child, 0));
    SHOW(status_of(CHILD(signal(SIGPIPE, SIG_DFL); pipe(ends); close(ends[0]); write(ends[1], "x", 1))));
    signal(SIGCHLD, SIG_IGN);
    CHILD();
    SHOW(wait(0));
}
