#include "cases.h"
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

static pthread_mutex_t lock;
static pthread_barrier_t barrier;
static long total;
static __thread long own;
static int words[2];
static char text[1 << 18];

static long futex(int *word, int operation, int value, long second, int *other, int third) {
    return syscall(SYS_futex, word, operation, value, second, other, third);
}

static void *add(void *step) {
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 100; i++) {
        pthread_mutex_lock(&lock);
        long before = total;
        if (i % 25 == 0) sched_yield();
        total = before + (own += (long)step);
        pthread_mutex_unlock(&lock);
    }
    return (void *)own;
}

static void contend(int protocol) {
    pthread_mutexattr_t attributes;
    pthread_t threads[9];
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    SHOW(pthread_mutex_init(&lock, &attributes) + pthread_barrier_init(&barrier, 0, 9));
    for (int i = 0; i < 9; i++) threads[i] = start(add, i);
    for (int i = 0; i < 9; i++) SHOW(({ void *result; pthread_join(threads[i], &result); result; }));
    SHOW(total);
}

CASE(mutexes) { contend(PTHREAD_PRIO_NONE); }
CASE(priority_inheriting_mutexes) { contend(PTHREAD_PRIO_INHERIT); }

CASE(robust_mutex_between_processes) {
    pthread_mutex_t *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(shared, &attributes);
    CHILD(pthread_mutex_lock(shared); usleep(5000));
    while (!*(volatile int *)shared) sched_yield();
    SHOW(pthread_mutex_lock(shared));
}

static void *wait_with_bits(void *bits) { return (void *)futex(words, FUTEX_WAIT_BITSET, 0, 0, 0, (long)bits); }

CASE(futex_operations) {
    SHOW(futex(words, FUTEX_WAIT, 1, 0, 0, 0));
    SHOW(futex(words, FUTEX_WAIT, 0, (long)&(struct timespec){0, 1000}, 0, 0));
    pthread_t threads[3] = {start(wait_with_bits, 1), start(wait_with_bits, 2), start(wait_with_bits, 4)};
    for (int moved = 0; moved < 3; sched_yield()) moved += futex(words, FUTEX_CMP_REQUEUE, 0, 9, words + 1, 0);
    SHOW(futex(words, FUTEX_WAKE, 9, 0, 0, 0));
    SHOW(futex(words + 1, FUTEX_WAKE_BITSET, 9, 0, 0, 2));
    SHOW(futex(words, FUTEX_WAKE_OP, 1, 9, words + 1, FUTEX_OP(FUTEX_OP_ADD, 5, FUTEX_OP_CMP_EQ, 0)) + words[1]);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], 0);
}

static void *sleep_for_ever(void *unused) { for (;;) pause(); }
static void *spin(void *unused) { for (;;) {} }
static void *run_shell(void *unused) { return (void *)(long)execl("/bin/sh", "sh", "-c", "exit 5", NULL); }
static void *outlive(void *first) { pthread_join((pthread_t)first, 0); exit(6); }

CASE(ends_of_threads) {
    void *result;
    pthread_t sleeper = start(sleep_for_ever, 0);
    usleep(1000);
    SHOW(pthread_cancel(sleeper) + pthread_join(sleeper, &result) + (result == PTHREAD_CANCELED));
    SHOW(status_of(CHILD(start(spin, 0); start(sleep_for_ever, 0); usleep(100); _exit(4))));
    SHOW(status_of(CHILD(start(spin, 0); start(run_shell, 0); pause())));
    SHOW(status_of(CHILD(start(outlive, pthread_self()); pthread_exit(0))));
}

CASE(exec_and_wait) {
    pid_t child;
    siginfo_t info;
    SHOW(posix_spawn(&child, "/no/such/file", 0, 0, (char *[]){"x", 0}, 0));
    int fd = open("script", O_WRONLY | O_CREAT, 0755);
    dprintf(fd, "#!/bin/echo one  argument\n");
    close(fd);
    SHOW(status_of(CHILD(execl("./script", "ignored", "last", NULL))));
    SHOW(execl(".", ".", NULL));
    SHOW(system("exit 3"));
    if ((child = vfork()) == 0) total = 8, _exit(2);
    SHOW(waitid(P_PID, child, &info, WEXITED | WNOWAIT) + info.si_status + total);
    SHOW(status_of(child));
    SHOW(waitpid(-1, 0, WNOHANG));
}

CASE(pipes_and_fifos) {
    int ends[2];
    long sum = 0, count;
    pipe(ends);
    CHILD(memset(text, 3, sizeof text); write(ends[1], text, sizeof text));
    close(ends[1]);
    while ((count = read(ends[0], text, 1000)) > 0) while (count) sum += text[--count];
    SHOW(sum);
    struct pollfd polled = {ends[0], POLLIN};
    SHOW(poll(&polled, 1, -1) + polled.revents);
    SHOW(pipe2(ends, O_NONBLOCK) + write(ends[1], text, sizeof text));
    SHOW(write(ends[1], text, 1));
    SHOW(mkfifo("fifo", 0600) + open("fifo", O_WRONLY | O_NONBLOCK));
    CHILD(write(open("fifo", O_WRONLY), "abc", 3));
    SHOW(read(open("fifo", O_RDONLY), text, 9));
}

CASE(socket_pairs) {
    int ends[2], passed[2], types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET};
    for (int i = 0; i < 3; i++) {
        socketpair(AF_UNIX, types[i], 0, ends);
        SHOW(write(ends[0], "hello", 5) + send(ends[0], "you", 3, 0));
        SHOW(recv(ends[1], text, 99, MSG_PEEK));
        SHOW(read(ends[1], text, 2) + read(ends[1], text, 99));
        SHOW(shutdown(ends[0], SHUT_WR) + send(ends[0], "x", 1, MSG_NOSIGNAL));
        SHOW(recv(ends[1], text, 1, MSG_DONTWAIT));
    }
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    pipe(passed);
    struct { struct cmsghdr header; int fd; } rights = {{CMSG_LEN(4), SOL_SOCKET, SCM_RIGHTS}, passed[1]};
    struct msghdr message = {0, 0, &(struct iovec){text, 1}, 1, &rights, sizeof rights};
    SHOW(sendmsg(ends[0], &message, 0) + close(passed[1]));
    rights.fd = -1;
    SHOW(recvmsg(ends[1], &message, 0) + message.msg_controllen + message.msg_flags);
    SHOW(write(rights.fd, "ab", 2) + close(rights.fd) + read(passed[0], text, 9) + read(passed[0], text, 9));
}

CASE(polling) {
    int ends[2], set = epoll_create1(0), event = eventfd(0, EFD_SEMAPHORE);
    struct epoll_event ready[4] = {0};
    fd_set readable;
    pipe(ends);
    SHOW(epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN | EPOLLET, {.u64 = 1}}));
    SHOW(epoll_ctl(set, EPOLL_CTL_ADD, event, &(struct epoll_event){EPOLLIN | EPOLLONESHOT, {.u64 = 2}}));
    SHOW(epoll_ctl(set, EPOLL_CTL_ADD, event, ready));
    SHOW(epoll_ctl(set, EPOLL_CTL_ADD, open("/dev/null", O_RDONLY), ready));
    for (int i = 0; i < 2; i++) {
        SHOW(write(ends[1], "x", 1) + epoll_wait(set, ready, 4, 0));
        SHOW(epoll_wait(set, ready, 4, 1));
    }
    pid_t child = CHILD(usleep(1000); eventfd_write(event, 2));
    SHOW(epoll_wait(set, ready, 4, -1) + ready[0].data.u64 + status_of(child));
    SHOW(epoll_wait(set, ready, 4, 0));
    SHOW(close(ends[1]) + epoll_wait(set, ready, 4, 0) + ready[0].events);
    FD_ZERO(&readable);
    FD_SET(event, &readable), FD_SET(set, &readable);
    SHOW(select(99, &readable, 0, 0, 0) + FD_ISSET(event, &readable));
    int outer = epoll_create1(0);
    SHOW(epoll_ctl(outer, EPOLL_CTL_ADD, set, ready) + epoll_ctl(set, EPOLL_CTL_ADD, outer, ready));
}
