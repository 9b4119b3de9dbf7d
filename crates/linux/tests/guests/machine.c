/* Cases whose outcome differs from the host's by design. */
#include "cases.h"
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <termios.h>

static pthread_mutex_t forgotten = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static volatile int turn;

CASE(null_pointer) { *(volatile int *)8 = 1; }
CASE(null_string) { char *volatile text = 0; turn = strlen(text); }
CASE(fork_bomb) { for (;;) fork(); }
CASE(memory_hog) { for (;;) *(volatile char *)malloc(4000) = 1; }
CASE(long_sleep) { sleep(86400 * 365); }
CASE(stack_address) { printf("%p\n", __builtin_frame_address(0)); }
CASE(unknown_calls) { SHOW(syscall(999)); SHOW(syscall(999)); }
CASE(network) { SHOW(socket(AF_INET, SOCK_STREAM, 0)); }
CASE(host_socket) {
    struct { short family; char path[8]; } name = {AF_UNIX, "host"};
    SHOW(connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&name, sizeof name));
}
CASE(launcher_is_out_of_reach) { SHOW(kill(getppid(), 0)); SHOW(kill(1, 0)); }

static void *take_lock(void *unused) { return (void *)(long)pthread_mutex_lock(&forgotten); }

CASE(deadlock) {
    pthread_mutex_lock(&forgotten);
    pthread_join(start(take_lock, 0), 0);
}

static void *meet(void *unused) { return (void *)(long)pthread_barrier_wait(&barrier); }

CASE(thousand_threads) {
    pthread_t threads[1000];
    pthread_barrier_init(&barrier, 0, 1000);
    for (int i = 0; i < 1000; i++) threads[i] = start(meet, 0);
    for (int i = 0; i < 1000; i++) pthread_join(threads[i], 0);
}

static void *take_turn(void *mine) {
    while (turn != (long)mine) {}
    turn--;
    return 0;
}

CASE(spinning) {
    turn = 3;
    for (int i = 1; i <= 3; i++) start(take_turn, i);
    take_turn(0);
}

CASE(pinning) {
    cpu_set_t cpus;
    for (int cpu = 3; cpu >= 0; cpu--) {
        CPU_ZERO(&cpus);
        CPU_SET(cpu, &cpus);
        printf("%d ", sched_setaffinity(0, sizeof cpus, &cpus) ? -1 : sched_getcpu());
    }
}

CASE(everything_that_could_vary) {
    long random;
    struct sysinfo system;
    struct statfs disk;
    struct stat file;
    getrandom(&random, sizeof random, 0), sysinfo(&system), statfs(".", &disk);
    printf("%d %lx %lx %llu %ld %lu %lu\n", getpid(), random, *(long *)getauxval(AT_RANDOM), __builtin_ia32_rdtsc(), time(0), system.freeram, disk.f_bfree);
    for (char name[] = "z"; *name > 'u'; --*name) {
        fstat(creat(name, 0600), &file);
        printf("%lu %lu %ld.%ld\n", file.st_dev, file.st_ino, file.st_mtime, file.st_ctim.tv_nsec);
    }
    fstat(1, &file);
    printf("%lu %ld\n", file.st_ino, file.st_mtim.tv_nsec);
    DIR *directory = opendir(".");
    for (struct dirent *entry; (entry = readdir(directory));) printf("%s ", entry->d_name);
}

CASE(one_read) { static char text[99]; SHOW(read(0, text, sizeof text)); }

CASE(terminal) {
    struct termios modes;
    struct winsize size;
    char key = 0;
    SHOW(ioctl(0, TIOCGWINSZ, &size) + size.ws_col);
    SHOW(tcgetattr(0, &modes) + modes.c_cc[VINTR]);
    cfmakeraw(&modes);
    SHOW(poll(&(struct pollfd){0, POLLIN}, 1, 1));
    tcsetattr(0, TCSANOW, &modes);
    SHOW(read(0, &key, 1) + key);
}

static void *report_cpu(void *unused) {
    for (volatile int i = 0; i < 500000; i++) {}
    turn = 1 + sched_getcpu();
    return 0;
}

static void *work_briefly(void *unused) {
    for (volatile int i = 0; i < 30000; i++) {}
    return 0;
}

/* On two cores with SMT, the second new thread starts beside the first thread. Prints whether it stays there. */
CASE(siblings) {
    start(work_briefly, 0);
    start(report_cpu, 0);
    while (!turn) {}
    printf("%d", (turn - 1) / 2 == sched_getcpu() / 2);
}
