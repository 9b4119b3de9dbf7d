// What the headers give to kernels, apart from maths. Kernels make the checks themselves.
#include <cooperative_groups.h>
#include <mma.h>

#include <algorithm>
#include <cmath>

#include "check.h"

namespace cg = cooperative_groups;
using namespace nvcuda;

__global__ void warp(int one) {
  int lane = threadIdx.x % warpSize;
  CHECK(__shfl_sync(~0u, lane, 3, 8) == lane / 8 * 8 + 3 && __shfl_xor_sync(~0u, lane + 0.5, 1) == (lane ^ 1) + 0.5);
  CHECK(__shfl_up_sync(~0u, lane, 2) == (lane < 2 ? lane : lane - 2));
  CHECK(__shfl_down_sync(~0u, lane, 1, 16) == (lane % 16 == 15 ? lane : lane + 1));
  CHECK(__ballot_sync(~0u, lane < 4) == 15 && __any_sync(~0u, lane == 9) && !__all_sync(~0u, lane));
  CHECK(__match_any_sync(~0u, lane & 1) == 0x55555555u << (lane & 1));
  CHECK(__reduce_add_sync(~0u, lane) == 496);
  CHECK(__syncthreads_count(lane < 3) == 6);
  auto tile = cg::tiled_partition<4>(cg::this_thread_block());
  CHECK(tile.shfl(lane, 0) == lane - tile.thread_rank());
  if (threadIdx.x) return;
  CHECK(__popc(7 * one) == 3 && __clz(one) == 31 && __ffs(8 * one) == 4 && __brev(one) == 1u << 31);
  CHECK(__umulhi(~0u, 4 * one) == 3 && __byte_perm(0x04030201 * one, 5, 0x4012) == 0x05010203);
  CHECK(__fadd_ru(one, 1e-9f) > 1 && __fadd_rz(one, 1e-9f) == 1 && __float2int_rd(-0.5f * one) == -1);
  CHECK(fabsf(__expf(one) - 2.7182818f) < 1e-6f && std::pow(2 * one, 3) == 8 && std::max(one, 2) == max(one, 2u));
  CHECK(isnan(sqrtf(-one)) && std::isinf(log(one - 1)) && signbit(-0.0 * one));
  int *heap = new int[4];
  heap[3] = one;
  CHECK(__ldg(heap + 3) == 1);
  delete[] heap;
}

// Only some lanes of the last warp do each step, and the compiler lays the loop's end out before its body.
__global__ void rotate(int *values, const int *rounds, int count) {
  __shared__ int staged[40];
  for (int round = 0; round < *rounds; round++) {
    for (int i = threadIdx.x; i < 40; i += 64) staged[i] = values[i];
    __syncthreads();
    for (int i = threadIdx.x; i < 40; i += 64)
      for (int step = 0; step < count; step++) values[i] += staged[(i + step) % 40];
    __syncthreads();
  }
}

struct Counters { int least, swapped; unsigned wrapped; unsigned long long wide; float single; double precise; };

__global__ void count(Counters *counters) {
  atomicMin(&counters->least, -int(threadIdx.x));
  atomicCAS(&counters->swapped, 0, 7);
  atomicInc(&counters->wrapped, 9);
  atomicAdd(&counters->wide, 1ull << 32);
  atomicAdd(&counters->single, 0.5f);
  atomicAdd(&counters->precise, 0.25);
}

__global__ void multiply(const half *a, const half *b, float *c) {
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 1.0f);
  wmma::load_matrix_sync(left, a, 16);
  wmma::load_matrix_sync(right, b, 16);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major);
  half2 pair = __hfma2(__halves2half2(a[1], a[2]), __float2half2_rn(2), __floats2half2_rn(0.5f, 1));
  CHECK(__low2float(pair) == 2.5f && __high2float(pair) == 5 && float(a[2] * a[3] - a[1]) == 5 && a[1] < a[2]);
}

void intrinsics() {
  Counters *c = managed<Counters>(1);
  warp<<<1, 64>>>(1);
  count<<<1, 64>>>(c);
  OK(cudaDeviceSynchronize());
  CHECK(c->least == -63 && c->swapped == 7 && c->wrapped == 4 && c->wide == 64ull << 32 && c->single == 32 && c->precise == 16);
}

void barriers() {
  int *values = managed<int>(41);
  std::fill(values, values + 40, 1);
  values[40] = 3;
  rotate<<<1, 64>>>(values, values + 40, 40);
  OK(cudaDeviceSynchronize());
  CHECK(std::count(values, values + 40, 41 * 41 * 41) == 40);
}

void halves() {
  half *a = managed<half>(256), *b = managed<half>(256);
  float *c = managed<float>(256);
  for (int i = 0; i < 256; i++) a[i] = i % 7, b[i] = i % 5 - 1.5f;
  multiply<<<1, 32>>>(a, b, c);
  OK(cudaDeviceSynchronize());
  for (int i = 0; i < 256; i++) {
    float sum = 1;
    for (int k = 0; k < 16; k++) sum += (i / 16 * 16 + k) % 7 * ((i % 16 * 16 + k) % 5 - 1.5f);
    CHECK(c[i] == sum);
  }
  for (unsigned short bits = 0; bits <= 0x7c00; bits += 31) CHECK(__half_as_ushort(float(__ushort_as_half(bits))) == bits);
}

int main(int, char **argv) {
  PART(intrinsics); PART(barriers); PART(halves);
  return 2;
}
