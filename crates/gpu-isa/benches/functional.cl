#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define I get_global_id(0)
#define L get_local_id(0)

kernel void stream(global const float *in, global float *out) { out[I] = 2 * in[I] + in[I ^ 64]; }

/* A tiled product, which lives on local memory and barriers. */
kernel void tiles(global const float *in, global float *out) {
    local float a[16][16], b[16][16];
    float sum = 0;
    for (uint tile = 0; tile < 16; tile++) {
        a[L / 16][L % 16] = in[tile * 256 + L], b[L / 16][L % 16] = in[I ^ tile * 256];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < 16; k++) sum += a[L / 16][k] * b[k][L % 16];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[I] = sum;
}

/* Integers, with a third of the lanes masked off. */
kernel void hash(global const uint *in, global uint *out) {
    uint x = in[I];
    if (I % 3) for (uint k = 0; k < 100; k++) x = (x ^ x >> 7) * 0x9e3779b1 + k;
    out[I] = x;
}

kernel void forces(global const float *in, global float *out) {
    float own = in[I], force = 0;
    for (uint other = 0; other < 64; other++) {
        float gap = in[other] - own, inverse = native_rsqrt(gap * gap + 0.01f);
        force += gap * inverse * inverse * inverse;
    }
    out[I] = force;
}

kernel void doubles(global const float *in, global float *out) {
    double square = in[I], root = square;
    for (uint k = 0; k < 16; k++) root = (root + square / root) / 2;
    out[I] = root;
}
