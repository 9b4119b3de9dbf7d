#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define I get_global_id(0)
#define L get_local_id(0)

typedef struct { char tag; double weight; } Item;

kernel void arguments(char c, global int *out, short s, Item item, float3 v, local int *first, local int *second) {
    local int own[3];
    own[c & 1] = 1, first[0] = 2, second[0] = 3;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[0] = c, out[1] = s, out[2] = item.tag, out[3] = item.weight, out[4] = v.z;
    out[5] = own[s & 1] * 100 + first[0] * 10 + second[0];
}

kernel void ids(global uint *out) {
    uint at = 0;
    for (int axis = 2; axis >= 0; axis--) at = at * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
    out[at] = get_work_dim() * 1000000 + get_global_id(2) * 10000 + get_global_id(1) * 100 + get_global_id(0);
}

kernel void reduce(global const uint *in, global uint *out) {
    local uint partial[256];
    partial[L] = in[I];
    for (uint width = 128; width; width >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (L < width) partial[L] += partial[L + width];
    }
    if (L == 0) out[get_group_id(0)] = partial[0];
}

kernel void collatz(global const uint *in, global uint *out) {
    uint steps = 0;
    for (uint n = in[I]; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    out[I] = steps;
}

constant int primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
constant char *constant words[] = {"wave", "lane"};

__attribute__((noinline)) int pick(private int *values, uint index) { return values[index % 100]; }

kernel void calls(global const uint *in, global int *out) {
    int values[100];
    for (int k = 0; k < 100; k++) values[k] = primes[(k + in[I]) % 8] * k;
    out[I] = pick(values, in[I]) + words[in[I] & 1][in[I] >> 1 & 3];
}

kernel void narrow(global const char *in, global short *out) {
    local char bytes[64];
    local short shorts[64];
    bytes[L] = in[I], shorts[L] = in[I] * 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[I] = bytes[63 - L] / 3 + shorts[L ^ 1] / 7;
}

kernel void atomics(global int *totals, global ulong *wide, global int *tickets) {
    local int count;
    local ulong sum;
    if (L == 0) count = 0, sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    tickets[I] = atomic_inc(&count);
    atom_add(&sum, 0xffffffffUL);
    atomic_add(&totals[0], I), atomic_min(&totals[1], -(int)I), atomic_xor(&totals[2], I * I);
    for (int old = 0, seen; (seen = atomic_cmpxchg(&totals[3], old, old + 2)) != old;) old = seen;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 0) atom_add(wide, sum);
}

kernel void either(global const int *even, global const int *odd, global int *out) { out[I] = (I & 1 ? odd : even)[I]; }

kernel void spin(global int *out) {
    volatile local int flag;
    if (L == 0) flag = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (L == 64) flag = 7;
    if (L == 0) { while (!flag) {} *out = flag; }
}

kernel void store_at(global int *out, uint from) { out[from + I] = 1; }
kernel void store_locally(local volatile int *cells, uint at) { cells[at] = 1; }
kernel void store_privately(uint at) { volatile int cells[8]; cells[at] = 1; }
kernel void split_barrier(void) { if (L >= 64) barrier(CLK_LOCAL_MEM_FENCE); }
