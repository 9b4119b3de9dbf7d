/* Three ways to transpose an N x N matrix, in work-groups of TILE x TILE. */

/* Neighbouring work-items write far apart, so their stores do not coalesce. */
kernel void direct(global const int *in, global int *out) {
    size_t x = get_global_id(0), y = get_global_id(1);
    out[x * N + y] = in[y * N + x];
}

/* Turns a tile in local memory, whose rows are `pitch` words apart. */
static void through_tile(global const int *in, global int *out, local int *tile, size_t pitch) {
    size_t x = get_local_id(0), y = get_local_id(1);
    size_t left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    tile[y * pitch + x] = in[(top + y) * N + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(left + y) * N + top + x] = tile[x * pitch + y];
}

/* Stores coalesce, but a column of the tile lies in two banks. */
kernel void tiled(global const int *in, global int *out) {
    local int tile[TILE * TILE];
    through_tile(in, out, tile, TILE);
}

/* One spare word in each row spreads a column over the banks. */
kernel void padded(global const int *in, global int *out) {
    local int tile[TILE * (TILE + 1)];
    through_tile(in, out, tile, TILE + 1);
}
