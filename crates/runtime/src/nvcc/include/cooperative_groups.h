// Cooperative groups within a block: the block itself, and tiles of a warp.
#pragma once

#include "cuda_runtime.h"

namespace cooperative_groups {

struct thread_block {
  static __device__ void sync() { __syncthreads(); }
  static __device__ unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static __device__ unsigned num_threads() { return size(); }
  static __device__ unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static __device__ dim3 group_index() { return blockIdx; }
  static __device__ dim3 thread_index() { return threadIdx; }
  static __device__ dim3 group_dim() { return blockDim; }
};

template <unsigned width> struct thread_block_tile {
  static_assert(width <= 32 && (width & (width - 1)) == 0, "a tile has 1, 2, 4, 8, 16 or 32 threads");
  static __device__ void sync() { __syncwarp(mask()); }
  static __device__ constexpr unsigned size() { return width; }
  static __device__ constexpr unsigned num_threads() { return width; }
  static __device__ unsigned thread_rank() { return thread_block::thread_rank() % width; }
  static __device__ unsigned meta_group_rank() { return thread_block::thread_rank() / width; }
  static __device__ unsigned meta_group_size() { return (thread_block::size() + width - 1) / width; }
  template <class T> static __device__ T shfl(T value, int rank) { return __shfl_sync(mask(), value, rank, width); }
  template <class T> static __device__ T shfl_up(T value, int by) { return __shfl_up_sync(mask(), value, by, width); }
  template <class T> static __device__ T shfl_down(T value, int by) { return __shfl_down_sync(mask(), value, by, width); }
  template <class T> static __device__ T shfl_xor(T value, int by) { return __shfl_xor_sync(mask(), value, by, width); }
  static __device__ int any(int predicate) { return __any_sync(mask(), predicate); }
  static __device__ int all(int predicate) { return __all_sync(mask(), predicate); }
  static __device__ unsigned ballot(int predicate) { return (__ballot_sync(mask(), predicate) & mask()) >> first_lane(); }

private:
  static __device__ unsigned first_lane() { return thread_block::thread_rank() % 32 / width * width; }
  static __device__ unsigned mask() { return ~0u >> (32 - width) << first_lane(); }
};

__ON_DEVICE thread_block this_thread_block() { return {}; }
template <unsigned width> __ON_DEVICE thread_block_tile<width> tiled_partition(const thread_block &) { return {}; }
template <class Group> __ON_DEVICE void sync(const Group &group) { group.sync(); }

} // namespace cooperative_groups
