/* A guest with many cases: with no argument it lists them, and with one it runs that case.
 * A case prints what it sees, and the test compares that with a run on the host. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static struct { const char *name; void (*run)(void); } cases[64];
static int case_count;

#define CASE(title) \
    static void title(void); \
    __attribute__((constructor)) static void add_##title(void) { \
        cases[case_count].name = #title; \
        cases[case_count++].run = title; \
    } \
    static void title(void)

/* Prints an expression and its value, with errno if that is -1. */
#define SHOW(expression) ({ \
    long value_ = (long)(expression); \
    printf("%s = %ld %s\n", #expression, value_, value_ == -1 ? strerrorname_np(errno) : ""); \
    value_; })

/* Runs statements in a child process. */
#define CHILD(...) ({ pid_t child_ = fork(); if (child_ == 0) { __VA_ARGS__; _exit(0); } child_; })

/* A child's wait status, less the bit that says whether the host dumped its core. */
static inline int status_of(pid_t child) {
    int status = -2;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? WTERMSIG(status) : status;
}

static inline pthread_t start(void *(*work)(void *), long argument) {
    pthread_t thread;
    if (pthread_create(&thread, 0, work, (void *)argument)) abort();
    return thread;
}

int main(int argc, char **argv) {
    setvbuf(stdout, 0, _IOLBF, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    umask(022);
    for (int i = 0; i < case_count; i++) {
        if (argc == 1) puts(cases[i].name);
        else if (!strcmp(argv[1], cases[i].name)) cases[i].run();
    }
    return 0;
}
