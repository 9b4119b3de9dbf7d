/* Guests that are long enough to be sampled. The first argument says which, and the second for how many rounds. */
#include <ergscope.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WORDS (1 << 15)
#define THREADS 3

static unsigned long table[WORDS];
static long rounds;
static volatile long arrived, generation;

__attribute__((noipa)) unsigned long multiply(unsigned long value, long count) {
    for (long i = 0; i < count; i++) value = value * value + i;
    return value;
}

__attribute__((noipa)) unsigned long scatter(unsigned long value, long count) {
    for (long i = 0; i < count; i++) table[(i * 7919) % WORDS] += value ^ i;
    return table[value % WORDS];
}

__attribute__((noipa)) unsigned long first_half(unsigned long value) { return multiply(value, 100000) + 1; }
__attribute__((noipa)) unsigned long second_half(unsigned long value) { return scatter(value, 60000) + 1; }

__attribute__((noipa)) unsigned long phases(void) {
    unsigned long value = 3;
    for (long round = 0; round < rounds; round++) {
        ergscope_entry_begin("first");
        value += first_half(value);
        ergscope_entry_end();
        value += second_half(value);
        usleep(100);
    }
    return value;
}

/* The threads have unequal work, and spin at a barrier. */
static void *work_and_spin(void *id) {
    for (long round = 0; round < rounds; round++) {
        multiply(round, 50000 * (1 + ((long)id + round) % THREADS));
        long before = generation;
        if (__sync_add_and_fetch(&arrived, 1) == THREADS) arrived = 0, generation = before + 1;
        while (generation == before) __builtin_ia32_pause();
    }
    return NULL;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    rounds = atol(argv[2]);
    if (!strcmp(argv[1], "phases")) {
        ergscope_roi_begin();
        printf("%lu\n", phases());
        ergscope_roi_end();
        return 0;
    }
    pthread_t threads[THREADS];
    for (long id = 0; id < THREADS; id++) pthread_create(&threads[id], NULL, work_and_spin, (void *)id);
    for (long id = 0; id < THREADS; id++) pthread_join(threads[id], NULL);
    printf("%ld\n", generation);
    return 0;
}
