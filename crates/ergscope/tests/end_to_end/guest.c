/* A guest whose first argument says what it does. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned long total, order;

__attribute__((noinline)) int read_wild_pointer(volatile int *pointer) { return *pointer; }

static void *add(void *id) {
    for (int i = 0; i < 500; i++) {
        pthread_mutex_lock(&lock);
        total += i;
        order = order * 31 + (unsigned long)id;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void run_threads(void) {
    pthread_t threads[4];
    for (long i = 0; i < 4; i++) pthread_create(&threads[i], NULL, add, (void *)i);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static pthread_barrier_t barrier;

static void *meet(void *id) {
    pthread_barrier_wait(&barrier);
    return id;
}

/* Has all the threads alive at once. */
static void gather(long count) {
    pthread_t threads[count];
    pthread_barrier_init(&barrier, NULL, count);
    for (long i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, meet, (void *)i)) abort();
    for (long i = 0; i < count; i++) {
        void *id;
        pthread_join(threads[i], &id);
        total += (long)id;
    }
    printf("%lu\n", total);
}

/* Marks one word in each 4 MiB, and counts the marks that are still there. */
static void spread(long gibibytes) {
    long words = gibibytes << 27, step = 1 << 19;
    volatile long *memory = malloc(words * sizeof *memory);
    for (long i = 0; i < words; i += step) memory[i] = i;
    for (long i = 0; i < words; i += step) total += memory[i] == i;
    printf("%lu\n", total);
}

/* Prints what differs between native runs. */
static void print_chance(void) {
    unsigned long bits = 0;
    struct timespec now;
    run_threads();
    if (getrandom(&bits, sizeof bits, 0) < 0) abort();
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%lx %lx %d %ld.%ld %p\n", order, bits, getpid(), now.tv_sec, now.tv_nsec, (void *)&bits);
}

static void sum(long count) {
    volatile unsigned long value = 1;
    for (long i = 0; i < count; i++) value = value * 3 + i;
    printf("%lu\n", value);
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!strcmp(what, "sum")) sum(atol(argv[2]));
    else if (!strcmp(what, "threads")) run_threads(), printf("%lu\n", total);
    else if (!strcmp(what, "gather")) gather(atol(argv[2]));
    else if (!strcmp(what, "spread")) spread(atol(argv[2]));
    else if (!strcmp(what, "chance")) print_chance();
    else if (!strcmp(what, "cpu")) printf("%d\n", sched_getcpu());
    else if (!strcmp(what, "crash")) return read_wild_pointer((int *)8L + argc - 2);
    else if (!strcmp(what, "deadlock")) pthread_mutex_lock(&lock), pthread_mutex_lock(&lock);
    else if (!strcmp(what, "spin")) puts("started"), sum(1L << 62);
    else if (!strcmp(what, "read")) puts("started"), getchar();
    else if (!strcmp(what, "flood")) for (;;) puts("started");
    else return 2;
    return 0;
}
