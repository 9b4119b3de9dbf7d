/* The workloads of `ergscope bench`: `bench NAME ROUNDS`.
 * Built freestanding, it is a 32-bit program without the C library, which Multi2Sim can run. */
#include <stdint.h>
#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#endif

static volatile uint64_t sink;

static uint32_t random_bits(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return state >> 32;
}

#if __STDC_HOSTED__
static int compare(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

/* Calls through a pointer, and branches that no predictor can learn. */
static void sort(void) {
    enum { KEYS = 4096 };
    static uint32_t keys[KEYS];
    for (int i = 0; i < KEYS; i++) keys[i] = random_bits();
    qsort(keys, KEYS, sizeof keys[0], compare);
    sink += keys[0];
}

/* Long stretches of the C library's code. */
static void text(void) {
    char line[80], *end;
    snprintf(line, sizeof line, "%u %.6f %s", random_bits(), random_bits() / 977.0, "words");
    char *copy = strdup(line);
    sink += strtoul(copy, &end, 10);
    sink += (uint64_t)strtod(end, &end) + strlen(end);
    free(copy);
}
#endif

/* Vectorised floating point, with regular accesses. */
static void matrix(void) {
    enum { N = 64 };
    static double a[N][N], b[N][N], c[N][N];
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) a[i][j] = b[j][i] = random_bits() / 1e9, c[i][j] = 0;
    for (int i = 0; i < N; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++) c[i][j] += a[i][k] * b[k][j];
    sink += (int)c[random_bits() % N][random_bits() % N];
}

/* Scattered updates of 64 MiB, which miss every cache and TLB. */
static void scatter(void) {
    enum { CELLS = 1 << 24 };
    static uint32_t cells[CELLS];
    for (int i = 0; i < 4096; i++) sink += cells[random_bits() % CELLS]++;
}

static int is(const char *text, const char *name) {
    while (*name && *name == *text) name++, text++;
    return *name == *text;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    void (*round)(void) = is(argv[1], "matrix") ? matrix : is(argv[1], "scatter") ? scatter : 0;
#if __STDC_HOSTED__
    round = is(argv[1], "sort") ? sort : is(argv[1], "text") ? text : round;
#endif
    uint64_t rounds = 0;
    for (const char *digit = argv[2]; *digit; digit++) rounds = 10 * rounds + (*digit - '0');
    while (round && rounds--) round();
    return round ? 0 : 2;
}

#if !__STDC_HOSTED__
__asm__(".text; .globl _start; _start: pop %eax; push %esp; push %eax; call main\n"
        "mov %eax, %ebx; mov $1, %eax; int $0x80");
#endif
