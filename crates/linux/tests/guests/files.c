#include "cases.h"
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>
#include <sys/xattr.h>

static char text[64];
static struct stat info;

static int create(const char *name, const char *contents) {
    int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0666);
    write(fd, contents, strlen(contents));
    return fd;
}

CASE(reading_and_writing) {
    int fd = create("a", "hello world");
    SHOW(pwrite(fd, "J", 1, 0));
    SHOW(lseek(fd, -5, SEEK_END));
    SHOW(readv(fd, (struct iovec[]){{text + 3, 2}, {0, 0}, {text, 3}}, 3));
    SHOW(pread(fd, text + 5, 3, 0));
    puts(text);
    SHOW(read(fd, text, 1));
    SHOW(lseek(fd, -99, SEEK_CUR));
    SHOW(pread(fd, (void *)8, 4, 0));
    SHOW(fcntl(fd, F_SETFL, O_APPEND));
    SHOW(fcntl(fd, F_GETFL));
    SHOW(lseek(fd, 0, SEEK_SET) + write(fd, "!", 1) + lseek(fd, 0, SEEK_CUR));
    SHOW(ftruncate(fd, 3) + fstat(fd, &info) + info.st_size);
    SHOW(write(open("a", O_RDONLY), "x", 1));
    SHOW(read(open(".", O_RDONLY), text, 1));
    SHOW(ioctl(fd, TCGETS, text));
    SHOW(read(999, text, 1));
}

CASE(paths) {
    create("file", "");
    SHOW(mkdir("d", 0777) + mkdir("d/e/", 0700) + symlink("d/e", "link") + symlink("loop", "loop"));
    SHOW(stat("link/../../file", &info));
    SHOW(stat("file/", &info));
    SHOW(stat("file/..", &info));
    SHOW(stat("loop", &info));
    SHOW(stat("", &info));
    SHOW(lstat("link", &info) + info.st_mode);
    SHOW(lstat("link/", &info) + info.st_mode);
    SHOW(open("link", O_RDONLY | O_NOFOLLOW));
    SHOW(open("file", O_CREAT | O_EXCL, 0));
    SHOW(open("new/", O_CREAT | O_WRONLY, 0));
    SHOW(rmdir("link/"));
    SHOW(rmdir("d/e/."));
    SHOW(rmdir("d"));
    SHOW(unlink("d"));
    SHOW(readlink("file", text, 9));
    SHOW(link("file", "twin") + stat("twin", &info) + info.st_nlink);
    int directory = open("d", O_DIRECTORY);
    SHOW(chdir("link") + renameat(directory, "../d", directory, "../moved"));
    SHOW(faccessat(directory, "e", X_OK, 0));
    puts(strstr(getcwd(0, 0), "/moved"));
    SHOW(fchdir(directory) + access("e", F_OK));
    umask(0);
    SHOW(fstat(create("open", ""), &info) + info.st_mode);
}

CASE(attributes) {
    int fd = create("a", "abc");
    struct statx more;
    SHOW(fchmod(fd, 0640) + futimens(fd, (struct timespec[]){{5, 6}, {7, 8}}));
    SHOW(statx(AT_FDCWD, "a", 0, STATX_BASIC_STATS, &more) + stat("a", &info));
    printf("%o %llu %lld %u %ld\n", more.stx_mode, more.stx_size, more.stx_mtime.tv_sec, more.stx_mtime.tv_nsec, info.st_atime);
    SHOW(more.stx_ino == info.st_ino);
    SHOW(write(fd, "d", 1) + fstat(fd, &info) + (labs(info.st_mtime - time(0)) < 5));
    SHOW(setxattr("a", "user.x", "12", 2, 0));
    SHOW(fgetxattr(fd, "user.x", text, sizeof text));
    SHOW(removexattr("a", "user.y"));
}

CASE(descriptors) {
    int fd = create("a", "abc");
    SHOW(dup3(fd, 50, O_CLOEXEC) + fcntl(50, F_GETFD));
    SHOW(fcntl(fd, F_DUPFD, 50));
    SHOW(lseek(51, 0, SEEK_CUR));
    SHOW(unlink("a") + read(open("/dev/fd/50", O_RDONLY), text, 9));
    SHOW(close_range(50, 60, 0) + close(51));
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){20, 20});
    while (dup(fd) >= 0) {}
    SHOW(open("/dev/null", O_RDONLY));
}

CASE(devices_and_copies) {
    SHOW(write(open("/dev/full", O_WRONLY), "x", 1));
    SHOW(read(open("/dev/zero", O_RDONLY), text, 9));
    SHOW(read(open("/dev/urandom", O_RDONLY), text, 9));
    SHOW(stat("/dev/null", &info) + info.st_rdev + info.st_mode);
    int from = create("from", "0123456789"), to = create("to", "");
    off_t offset = 2;
    SHOW(sendfile(to, from, &offset, 3) + offset);
    SHOW(lseek(from, 8, SEEK_SET) + copy_file_range(from, 0, to, 0, 99, 0));
    printf("%.*s\n", (int)pread(to, text, 9, 0), text);
}

CASE(locks) {
    int fd = create("a", "0123456789");
    struct flock all = {F_WRLCK, SEEK_SET, 0, 10}, middle = {F_UNLCK, SEEK_SET, 4, 2}, probe = {F_RDLCK, SEEK_SET, 5, 0};
    SHOW(fcntl(fd, F_SETLK, &all) + fcntl(fd, F_SETLK, &middle) + flock(fd, LOCK_EX));
    SHOW(status_of(CHILD(
        SHOW(fcntl(fd, F_SETLK, &all));
        SHOW(flock(open("a", O_RDONLY), LOCK_SH | LOCK_NB));
        fcntl(fd, F_GETLK, &probe);
        printf("%d %ld %ld %d\n", probe.l_type, probe.l_start, probe.l_len, probe.l_pid == getppid()))));
    pid_t waiter = CHILD(_exit(fcntl(fd, F_SETLKW, &all)));
    usleep(2000);
    close(dup(fd));
    SHOW(status_of(waiter));
}

CASE(mappings) {
    int fd = create("a", "hello");
    char *shared = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    shared[0] = 'J';
    SHOW(pwrite(fd, "y", 1, 4) + pread(fd, text, 5, 0));
    printf("%s %s\n", text, shared);
    SHOW(status_of(CHILD(shared[4096] = 1)));
    SHOW(mmap(0, 1, PROT_WRITE, MAP_SHARED, open("a", O_RDONLY), 0));
    SHOW(mmap(shared, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0));
    SHOW(mmap(0, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    SHOW(mmap(0, -4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    char *own = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own[0] = 7;
    SHOW(mremap(own, 4096, 1 << 20, 0));
    own = mremap(own, 4096, 1 << 20, MREMAP_MAYMOVE);
    SHOW(own[0] + own[(1 << 20) - 1]);
    SHOW(madvise(own, 4096, MADV_DONTNEED) + own[0]);
    SHOW(munmap(own, 4096) + mprotect(own, 8192, PROT_READ));
    int memory = memfd_create("code", 0);
    write(memory, "\xb8\x2a\0\0\0\xc3", 6);
    SHOW(((int (*)(void))mmap(0, 6, PROT_EXEC, MAP_SHARED, memory, 0))());
}

CASE(self_description) {
    pthread_attr_t attributes;
    void *base;
    size_t size;
    SHOW(pthread_getattr_np(pthread_self(), &attributes) + pthread_attr_getstack(&attributes, &base, &size));
    SHOW((size_t)((char *)&size - (char *)base) < size);
    puts(strrchr(realpath("/proc/self/exe", 0), '/'));
    fgets(text, sizeof text, fopen("/proc/thread-self/comm", "r"));
    fputs(text, stdout);
}
