/* Local sockets, System V IPC, inotify, pseudo-terminals and splicing. */
#include "cases.h"
#include <pty.h>
#include <sys/inotify.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <utmp.h>

static char text[4096];
static struct sockaddr_un name;
static socklen_t length;

#define AT(path) (struct sockaddr *)&(struct sockaddr_un){AF_UNIX, path}, sizeof(struct sockaddr_un)
#define NAME (struct sockaddr *)memset(&name, 0, sizeof name), (length = sizeof name, &length)

static int events(int fd) {
    struct pollfd entry = {fd, POLLIN | POLLOUT};
    poll(&entry, 1, 0);
    return entry.revents;
}

static void show_name(void) { printf("%d %s\n", length, name.sun_path); }

/* Reads exactly `count` bytes, however they arrive. */
static void show_bytes(int fd, int count) {
    for (unsigned char byte; count-- && read(fd, &byte, 1) == 1;) printf(byte < ' ' ? "<%d>" : "%c", byte);
    puts("");
}

CASE(connections) {
    for (int type = SOCK_STREAM; type <= SOCK_SEQPACKET; type += SOCK_SEQPACKET - SOCK_STREAM) {
        int server = socket(AF_UNIX, type, 0), client = socket(AF_UNIX, type | SOCK_NONBLOCK, 0);
        SHOW(connect(client, AT("door"))), SHOW(connect(client, AT("."))), SHOW(listen(server, 0));
        SHOW(events(client)), SHOW(write(client, "x", 1)), SHOW(getpeername(client, NAME));
        SHOW(bind(server, AT("door"))), SHOW(bind(client, AT("door"))), SHOW(bind(server, AT("other")));
        SHOW(connect(client, AT("door"))), SHOW(accept(server, 0, 0));
        SHOW(listen(server, 0)), SHOW(events(server)), SHOW(rename("door", "gate"));
        SHOW(connect(socket(AF_UNIX, SOCK_DGRAM, 0), AT("gate")));
        SHOW(connect(client, AT("gate"))), SHOW(events(server)), SHOW(write(client, "hello", 5));
        SHOW(connect(socket(AF_UNIX, type | SOCK_NONBLOCK, 0), AT("gate")));
        int end = accept4(server, NAME, SOCK_NONBLOCK);
        show_name(), SHOW(read(end, text, 99)), SHOW(read(end, text, 99)), SHOW(connect(client, AT("gate")));
        getpeername(client, NAME), show_name(), getsockname(end, NAME), show_name();
        SHOW(close(end) + read(client, text, 9)), SHOW(events(client));

        pid_t child = CHILD(end = socket(AF_UNIX, type, 0), connect(end, AT("gate")), write(end, "child", 5));
        struct ucred peer;
        end = accept(server, 0, 0), show_bytes(end, 1), status_of(child);
        SHOW(getsockopt(end, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) + (peer.pid == child));
        struct stat status;
        SHOW(close(server) + stat("gate", &status) + status.st_mode);
        SHOW(connect(socket(AF_UNIX, type, 0), AT("gate"))), unlink("gate");
    }
}

CASE(datagrams) {
    int server = socket(AF_UNIX, SOCK_DGRAM, 0), one = socket(AF_UNIX, SOCK_DGRAM, 0), two = socket(AF_UNIX, SOCK_DGRAM, 0);
    SHOW(bind(server, AT("server")) + bind(one, AT("one"))), SHOW(send(one, "x", 1, 0)), SHOW(events(one));
    SHOW(sendto(one, "ab", 2, 0, AT("server"))), SHOW(connect(two, AT("server")) + write(two, "cde", 3));
    SHOW(shutdown(two, SHUT_WR)), SHOW(send(two, "x", 1, MSG_NOSIGNAL)), SHOW(sendto(one, "f", 1, 0, AT("server")));
    for (int i = 0; i < 3; i++) SHOW(recvfrom(server, text, 99, 0, NAME)), show_name();
    SHOW(sendto(server, "back", 4, 0, (struct sockaddr *)&name, length) + read(one, text, 99));

    /* A socket that asks for no name gets an abstract one. */
    SHOW(bind(two, (struct sockaddr *)&name, 2) + getsockname(two, NAME) + length + name.sun_path[0]);
    SHOW(bind(socket(AF_UNIX, SOCK_DGRAM, 0), (struct sockaddr *)&name, length));
    SHOW(sendto(server, "far", 3, 0, (struct sockaddr *)&name, length) + read(two, text, 99));

    struct timeval timeout = {0, 20000};
    SHOW(setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout)), SHOW(read(server, text, 1));
    timeout.tv_usec = 0;
    SHOW(getsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &timeout, &(socklen_t){sizeof timeout}) + timeout.tv_usec);
    SHOW(close(server) + sendto(one, "x", 1, 0, AT("server")));
}

CASE(batches) {
    int ends[2];
    struct iovec pieces[] = {{text, 3}, {text, 5}, {text, 7}};
    struct mmsghdr messages[3] = {0};
    for (int i = 0; i < 3; i++) messages[i].msg_hdr = (struct msghdr){.msg_iov = pieces + i, .msg_iovlen = 1};
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    SHOW(sendmmsg(ends[0], messages + 1, 2, 0)), SHOW(messages[2].msg_len);
    SHOW(recvmmsg(ends[1], messages, 3, MSG_WAITFORONE, 0)), SHOW(messages[0].msg_len * 10 + messages[1].msg_len);
    CHILD(for (int i = 1; i < 4; i++) usleep(1000), write(ends[0], text, i));
    SHOW(recvmmsg(ends[1], messages, 3, 0, 0)), SHOW(messages[2].msg_len);
}

CASE(splicing) {
    int first[2], second[2], file = open("file", O_RDWR | O_CREAT, 0644);
    pipe(first), pipe(second);
    SHOW(splice(first[0], 0, second[1], 0, 9, SPLICE_F_NONBLOCK));
    SHOW(vmsplice(first[1], &(struct iovec){"abcdef", 6}, 1, 0)), SHOW(tee(first[0], second[1], 4, 0));
    SHOW(tee(first[0], file, 4, 0)), SHOW(tee(first[0], first[1], 4, 0)), SHOW(splice(first[0], 0, second[1], 0, 2, 0));
    loff_t offset = 1;
    SHOW(write(file, "-", 1) + splice(first[0], 0, file, &offset, 99, 0)), SHOW(offset);
    SHOW(close(first[1]) + splice(first[0], 0, file, 0, 9, 0));
    show_bytes(second[0], 6), show_bytes(file, 9);
}

CASE(shared_memory) {
    key_t key = 0x45000000 + getpid();
    struct shmid_ds status;
    SHOW(shmget(key, 1, 0)), SHOW(shmget(IPC_PRIVATE, 0, 0600));
    int id = shmget(key, 5000, IPC_CREAT | 0640);
    SHOW(shmget(key, 1, 0) == id), SHOW(shmget(key, 9000, 0)), SHOW(shmget(key, 1, IPC_CREAT | IPC_EXCL));
    char *first = shmat(id, 0, 0);
    first[4999] = 7, SHOW(shmdt(first)), SHOW(shmdt(first));
    char *second = shmat(id, 0, 0), *viewer = shmat(id, 0, SHM_RDONLY);
    SHOW(status_of(CHILD(second[0] = 5))), SHOW(status_of(CHILD(viewer[0] = 6))), SHOW(viewer[0] + viewer[4999]);
    SHOW(shmat(id, second, 0)), SHOW(shmctl(id, IPC_RMID, 0)), SHOW(shmget(key, 1, 0)), shmctl(id, IPC_STAT, &status);
    printf("%zu %lu %o %d\n", status.shm_segsz, status.shm_nattch, status.shm_perm.mode, status.shm_cpid == getpid());
    SHOW(shmdt(second) + viewer[0]), SHOW(shmdt(viewer)), SHOW(shmctl(id, IPC_STAT, &status));
}

#define OPERATE(id, ...) semop(id, (struct sembuf[]){__VA_ARGS__}, sizeof(struct sembuf[]){__VA_ARGS__} / sizeof(struct sembuf))

CASE(semaphores) {
    int id = semget(IPC_PRIVATE, 2, 0600);
    unsigned short values[] = {1, 3};
    struct semid_ds status;
    SHOW(semctl(id, 0, SETALL, values)), SHOW(semctl(id, 0, SETVAL, 40000)), SHOW(semctl(id, 2, GETVAL));
    SHOW(OPERATE(id, {1, -1}, {0, -2, IPC_NOWAIT})), SHOW(semctl(id, 1, GETVAL)), SHOW(OPERATE(id, {2, 1}));
    SHOW(semtimedop(id, &(struct sembuf){0, 0}, 1, &(struct timespec){0, 1000000}));
    status_of(CHILD(OPERATE(id, {1, -2, SEM_UNDO}, {0, 1})));
    SHOW(semctl(id, 0, GETALL, values) + 10 * values[0] + values[1]);
    pid_t taker = CHILD(OPERATE(id, {1, -5}), _exit(OPERATE(id, {0, 0}) ? errno : 0));
    while (!semctl(id, 1, GETNCNT)) usleep(1000);
    SHOW(OPERATE(id, {1, 2}));
    while (!semctl(id, 0, GETZCNT)) usleep(1000);
    SHOW(semctl(id, 1, GETPID) == taker), SHOW(semctl(id, 0, IPC_STAT, &status) + status.sem_nsems);
    SHOW(semctl(id, 0, IPC_RMID)), SHOW(status_of(taker) >> 8), SHOW(OPERATE(id, {0, 1}));
}

CASE(message_queues) {
    int id = msgget(IPC_PRIVATE, 0600);
    struct { long type; char text[8000]; } message = {0};
    struct msqid_ds status;
    SHOW(msgsnd(id, &message, 1, 0));
    for (int i = 0; i < 5; i++) message.type = "\3\2\5\1\4"[i], msgsnd(id, &message, i + 1, 0);
    SHOW(msgctl(id, IPC_STAT, &status) + 100 * status.msg_qnum + status.msg_cbytes), SHOW(status.msg_lspid == getpid());
    SHOW(msgrcv(id, &message, 9, -2, 0)), SHOW(msgrcv(id, &message, 9, 3, MSG_EXCEPT)), SHOW(message.type);
    SHOW(msgrcv(id, &message, 1, 5, 0)), SHOW(msgrcv(id, &message, 1, 5, MSG_NOERROR));
    SHOW(msgrcv(id, &message, 9, 7, IPC_NOWAIT)), SHOW(msgrcv(id, &message, 9, 0, 0));
    status.msg_qbytes = 10000, SHOW(msgctl(id, IPC_SET, &status));
    SHOW(msgsnd(id, &message, 8000, 0)), SHOW(msgsnd(id, &message, 8000, IPC_NOWAIT));
    CHILD(message.type = 9, msgsnd(id, &message, 7000, 0));
    SHOW(msgrcv(id, &message, 8000, 3, 0)), SHOW(msgrcv(id, &message, 8000, 9, 0)), SHOW(msgctl(id, IPC_RMID, 0));
}

CASE(watching) {
    int watcher = inotify_init1(IN_NONBLOCK), file;
    SHOW(inotify_add_watch(watcher, "absent", IN_CREATE)), SHOW(inotify_add_watch(watcher, ".", IN_ALL_EVENTS));
    SHOW(read(watcher, text, sizeof text)), file = open("a", O_RDWR | O_CREAT, 0644);
    write(file, "x", 1), write(file, "y", 1), pread(file, text, 1, 0), fchmod(file, 0600), close(file);
    SHOW(inotify_add_watch(watcher, "a", IN_ONLYDIR | IN_OPEN)), SHOW(inotify_add_watch(watcher, "a", IN_ALL_EVENTS));
    rename("a", "b"), truncate("b", 1), unlink("b"), mkdir("d", 0755), rmdir("d");
    SHOW(inotify_rm_watch(watcher, 1)), SHOW(inotify_rm_watch(watcher, 1)), SHOW(events(watcher)), SHOW(read(watcher, text, 8));
    struct inotify_event *event;
    for (long at = 0, count = read(watcher, text, sizeof text); at < count; at += sizeof *event + event->len) {
        event = (struct inotify_event *)(text + at);
        printf("%d %x %d %s\n", event->wd, event->mask, !event->cookie, event->len ? event->name : "");
    }
}

CASE(pseudo_terminals) {
    int master, slave;
    struct termios modes;
    struct winsize size = {24, 80};
    SHOW(openpty(&master, &slave, 0, 0, &size)), SHOW(!strcmp(ttyname(slave), ptsname(master))), SHOW(events(slave));
    tcgetattr(slave, &modes), printf("%x %x %x\n", modes.c_iflag, modes.c_oflag, modes.c_lflag);
    write(master, "abx\177c\rde\4\4", 10), show_bytes(master, 11);
    SHOW(read(slave, text, 3)), SHOW(read(slave, text, 9)), SHOW(read(slave, text, 9)), SHOW(read(slave, text, 9));
    struct termios raw = modes;
    cfmakeraw(&raw), tcsetattr(slave, TCSANOW, &raw);
    write(master, "\r\3", 2), show_bytes(slave, 2), write(slave, "\n.", 2), show_bytes(master, 2);
    raw.c_cc[VMIN] = 0, tcsetattr(slave, TCSANOW, &raw), SHOW(read(slave, text, 9)), tcsetattr(slave, TCSANOW, &modes);

    pid_t child = CHILD(login_tty(slave), write(open("/dev/tty", O_WRONLY), "up\n", 3), pause());
    show_bytes(master, 4), SHOW(tcgetpgrp(master) == child), write(master, "\3", 1), SHOW(status_of(child));
    show_bytes(master, 2), close(slave), SHOW(read(master, text, 9)), close(master);
    child = forkpty(&master, 0, 0, &size);
    if (!child) ioctl(0, TIOCGWINSZ, &size), write(1, &size.ws_col, 1), pause();
    show_bytes(master, 1), close(master), SHOW(status_of(child));
}
