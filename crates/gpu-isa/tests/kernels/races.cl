/* Kernels whose results depend on the order in which their wavefronts execute. Groups have 256 items. */

/* Reads local memory in a phase that writes it, in one that does so in a loop, and in one that does not. */
__kernel void races(__global const uint *in, __global uint *out, uint p) {
    __local uint tile[256];
    uint l = get_local_id(0), x = in[get_global_id(0)];
    tile[l] = x;
    for (uint round = 0; round < p; round++) {
        for (uint k = 0; k < 4; k++) x = x * 3 + tile[(l + 64 * k + round) & 255];
        if (x & 4) tile[(l * 7 + round) & 255] = x;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint k = 0; k < (x & 7); k++) x += tile[(x >> 3) & 255];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l >= 128) tile[l - 128] += x;
        for (uint k = 0; k < 3; k++) x ^= tile[(l + 37 * k) & 255] >> k;
    }
    out[get_global_id(0)] = x;
}

/* One wavefront spins until another has raised a flag. */
__kernel void flag(__global const uint *in, __global uint *out, uint p) {
    volatile __local uint raised;
    uint l = get_local_id(0), x = in[get_global_id(0)], spins = 0;
    if (l == 0) raised = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < 64) {
        while (!raised) spins++;
    } else {
        for (uint k = 0; k < 20 * p; k++) x = x * 5 + (x >> 3);
        if (l == 255) raised = x | 1;
    }
    out[get_global_id(0)] = x + spins;
}
