// Kernels for the PTX tests, written without CUDA's headers.
#include <__clang_cuda_builtin_vars.h>
#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define CALLED __attribute__((device, noinline))
#define SHARED __attribute__((shared))
#define ID (blockIdx.x * blockDim.x + threadIdx.x)
extern "C" DEVICE int printf(const char *, ...);
extern "C" DEVICE void __assertfail(const char *, const char *, unsigned, const char *, unsigned long);

KERNEL collatz(const unsigned *in, unsigned *out) {
    unsigned steps = 0;
    for (unsigned long n = in[ID]; n > 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    out[ID] = steps << 8 | __builtin_popcount(__nvvm_vote_ballot_sync(~0u, 1));
}

struct Pair { unsigned long sum; char depth; };
CALLED Pair fibonacci(unsigned n) {
    volatile unsigned kept[3] = {n, n, n};
    if (n < 2) return {n, 0};
    Pair a = fibonacci(n - 1), b = fibonacci(kept[n % 3] - 2);
    return {a.sum + b.sum, char(a.depth + 1)};
}
KERNEL recurse(const unsigned *in, unsigned *out) {
    Pair pair = fibonacci(in[ID]);
    out[ID] = pair.sum << 8 | pair.depth;
}

CALLED unsigned twice(unsigned x) { return 2 * x; }
CALLED unsigned square(unsigned x) { return x * x; }
CALLED unsigned invert(unsigned x) { return ~x; }
DEVICE unsigned (*functions[3])(unsigned) = {twice, square, invert};
KERNEL indirect(const unsigned *in, unsigned *out) { out[ID] = functions[in[ID] % 3](in[ID]); }

__attribute__((constant)) short table[2][3] = {{1, -2, 3}, {4}};
DEVICE unsigned total = 7;
DEVICE unsigned *total_address = &total;
CALLED void bump(unsigned *anywhere, unsigned by) { *anywhere += by; }
KERNEL spaces(const unsigned *in, unsigned *out) {
    SHARED unsigned fixed[64];
    extern SHARED unsigned sized[];
    unsigned own = 0, t = threadIdx.x;
    fixed[t] = sized[t] = out[ID] = 0;
    unsigned *places[4] = {&own, &fixed[t], &sized[t], &out[ID]};
    bump(places[t % 4], in[ID]);
    __nvvm_atom_add_gen_i((int *)total_address, 1);
    out[ID] += own * 2 + fixed[t] * 3 + sized[t] * 4 + table[t % 2][t % 3];
}

KERNEL leave_early(const unsigned *in, unsigned *out) {
    SHARED unsigned sum;
    if (threadIdx.x >= 40) return;
    if (threadIdx.x % 2) {
        if (in[ID] == 3) { out[ID] = 1; return; }
        __nvvm_atom_add_gen_i((int *)&sum, in[ID]);
    }
    int count = __nvvm_bar0_popc(in[ID] > 9);
    out[ID] = sum << 8 | count;
}

KERNEL scan(const unsigned *in, unsigned *out) {
    unsigned sum = in[ID];
    for (unsigned step = 1; step < 32; step *= 2) {
        unsigned below = __nvvm_shfl_sync_up_i32(~0u, sum, step, 0);
        if (threadIdx.x % 32 >= step) sum += below;
    }
    out[ID] = sum;
}

KERNEL talk(const unsigned *in, unsigned *) {
    if (ID == 5) printf("%d%% %s %*.2f", in[ID], "of", 6, 1.5);
    if (in[ID] == 99) __assertfail("x != 99", "talk.cu", 12, "talk", 1);
}

// d = a × b + c, with b by columns.
KERNEL tensor(const int *a, const int *b, float *c) {
    int left[8], right[8];
    float sums[8];
    __hmma_m32n8k16_ld_a(left, a, 16, 0);
    __hmma_m32n8k16_ld_b(right, b, 16, 1);
    __hmma_m32n8k16_ld_c_f32(sums, c, 8, 0);
    __hmma_m32n8k16_mma_f32f32(sums, left, right, sums, 1, 0);
    __hmma_m32n8k16_st_c_f32(c, sums, 8, 0);
}
