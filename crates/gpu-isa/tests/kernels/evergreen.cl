#define MAP(name, In, Out) kernel void name(global const In *in, global Out *out)
#define ID get_global_id(0)

/* Stores in both arms keep the compiler from turning branches into predicates. */
MAP(branches, uint, uint) {
    volatile global uint *sum = out + ID;
    uint n = in[ID];
    for (uint i = 0; i < n % 7; i++) {
        if (n >> i & 1) {
            if (n % 5 == i) continue;
            for (uint j = i; j < n % 11; j++) {
                if ((n + j) % 13 == 0) break;
                if (j & 1) *sum += j; else *sum = *sum * 3 + 1;
                if (*sum % 17 == 3) return;
            }
        } else if (n % 3 == 0) {
            *sum ^= n;
            if (i == 4) break;
        } else {
            *sum += 1000;
        }
        *sum += 7;
    }
    *sum += 1 << 20;
}

MAP(collatz, uint, uint) {
    uint steps = 0;
    for (uint n = in[ID]; n != 1; steps++) n = n & 1 ? 3 * n + 1 : n / 2;
    out[ID] = steps;
}

constant uint primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};

MAP(arrays, uint, uint) {
    uint n = in[ID], cells[9], sum = 0;
    for (int i = 0; i < 9; i++) cells[i] = i * n;
    for (uint rest = n; rest; rest /= 3) {
        if (rest & 1) cells[rest % 9] += primes[rest % 8];
    }
    for (int i = 0; i < 9; i++) sum = sum * 31 + cells[i];
    out[ID] = sum;
}

MAP(integers, uint2, uint8) {
    uint a = in[ID].x, b = in[ID].y | 1;
    out[ID] = (uint8)(a / b, (int)a % (int)(b >> 1 | 1), mul_hi(a, b), rotate(a, b), clz(a) + popcount(b),
                      (int)(a << 9) >> 20, ((ulong)a * b + ((ulong)b << 31)) >> 29, a & b | ~a & 0x1234567);
}

MAP(floats, float2, float8) {
    float a = in[ID].x, b = in[ID].y;
    out[ID] = (float8)(-fabs(a) * b, a / b, sqrt(fabs(a)), native_sin(a), exp(b), floor(a) + (int)b, fmax(a, b),
                       a < b ? fma(a, a, 1) : 0.5f);
}

MAP(narrow, char, short) {
    local char bytes[64];
    local short shorts[64];
    size_t lane = get_local_id(0);
    bytes[lane] = in[ID];
    shorts[lane] = in[ID] * 100;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = bytes[63 - lane] / 3 + shorts[lane ^ 1] / 7;
}

kernel void reduce(global const uint *in, global uint *out, local uint *sums) {
    size_t item = get_local_id(0);
    sums[item] = in[ID];
    for (size_t step = get_local_size(0) / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step) sums[item] += sums[item + step];
    }
    if (item == 0) out[get_group_id(0)] = sums[0];
}

kernel void arguments(char a, global int *out, short b, float4 c, long d) {
    int values[] = {a, b, c.z, d >> 32, get_work_dim(), get_global_offset(1), get_num_groups(2), get_global_size(0)};
    for (int i = 0; i < 8; i++) out[i] = values[i];
}

kernel void atomics(global int *totals, global int *tickets) {
    local int next, once;
    if (get_local_id(0) == 0) next = once = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(totals, ID);
    atomic_min(totals + 1, -(int)ID);
    atomic_inc(totals + 2);
    atomic_cmpxchg(totals + 3, 0, 42);
    tickets[ID] = atomic_inc(&next);
    if (atomic_cmpxchg(&once, 0, 5) == 0) atomic_dec(totals + 4);
}

kernel void bytes(global char *out) { out[ID] = ID; }
