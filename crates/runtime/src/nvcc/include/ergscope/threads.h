// A thread's place in the grid, and how threads wait for each other and trade values.
#pragma once

#include "vectors.h"

#include <__clang_cuda_builtin_vars.h>

#define __CONVERSIONS(Variable)                                                                               \
  __device__ inline Variable::operator dim3() const { return dim3(x, y, z); }                                 \
  __device__ inline Variable::operator uint3() const { return uint3{x, y, z}; }
__CONVERSIONS(__cuda_builtin_threadIdx_t)
__CONVERSIONS(__cuda_builtin_blockIdx_t)
__CONVERSIONS(__cuda_builtin_blockDim_t)
__CONVERSIONS(__cuda_builtin_gridDim_t)
#undef __CONVERSIONS

// __syncthreads is built into clang.
__ON_DEVICE int __syncthreads_count(int predicate) { return __nvvm_bar0_popc(predicate); }
__ON_DEVICE int __syncthreads_and(int predicate) { return __nvvm_bar0_and(predicate); }
__ON_DEVICE int __syncthreads_or(int predicate) { return __nvvm_bar0_or(predicate); }
__ON_DEVICE void __threadfence_block() { __nvvm_membar_cta(); }
__ON_DEVICE void __threadfence() { __nvvm_membar_gl(); }
__ON_DEVICE void __threadfence_system() { __nvvm_membar_sys(); }
__ON_DEVICE void __syncwarp(unsigned mask = ~0u) { asm volatile("bar.warp.sync %0;" : : "r"(mask) : "memory"); }
__ON_DEVICE void __nanosleep(unsigned time) { asm volatile("nanosleep.u32 %0;" : : "r"(time)); }
__ON_DEVICE void __trap() { asm volatile("trap;"); }

__ON_DEVICE unsigned __activemask() {
  unsigned mask;
  asm volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}

__ON_DEVICE unsigned __ballot_sync(unsigned mask, int predicate) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, %0; }" : "+r"(mask) : "r"(predicate));
  return mask;
}
#define __VOTE(name)                                                                                          \
  __ON_DEVICE int __##name##_sync(unsigned mask, int predicate) {                                             \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync." #name ".pred p, p, %1; selp.u32 %0, 1, 0, p; }" \
                 : "+r"(predicate) : "r"(mask));                                                              \
    return predicate;                                                                                         \
  }
__VOTE(all) __VOTE(any) __VOTE(uni)
#undef __VOTE
__ON_DEVICE unsigned __ballot(int predicate) { return __nvvm_vote_ballot(predicate); }
__ON_DEVICE int __all(int predicate) { return __nvvm_vote_all(predicate); }
__ON_DEVICE int __any(int predicate) { return __nvvm_vote_any(predicate); }

// A value is shuffled a word at a time. `last` is the highest lane of a segment that may be read.
#define __SHUFFLE(name, mode, last)                                                                           \
  template <class T> __ON_DEVICE T name##_sync(unsigned mask, T value, int lane, int width = 32) {            \
    int words[(sizeof(T) + 3) / 4] = {};                                                                      \
    __builtin_memcpy(words, &value, sizeof(T));                                                               \
    for (int &word : words)                                                                                   \
      asm volatile("shfl.sync." mode ".b32 %0, %0, %1, %2, %3;"                                               \
                   : "+r"(word) : "r"(lane), "r"((32 - width) << 8 | last), "r"(mask));                       \
    __builtin_memcpy(&value, words, sizeof(T));                                                               \
    return value;                                                                                             \
  }                                                                                                           \
  template <class T> __ON_DEVICE T name(T value, int lane, int width = 32) {                                  \
    return name##_sync(__activemask(), value, lane, width);                                                   \
  }
__SHUFFLE(__shfl, "idx", 31)
__SHUFFLE(__shfl_up, "up", 0)
__SHUFFLE(__shfl_down, "down", 31)
__SHUFFLE(__shfl_xor, "bfly", 31)
#undef __SHUFFLE

template <class T> __ON_DEVICE unsigned __match_any_sync(unsigned mask, T value) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof(T));
  asm volatile("match.any.sync.b64 %0, %1, %0;" : "+r"(mask) : "l"(bits));
  return mask;
}
template <class T> __ON_DEVICE unsigned __match_all_sync(unsigned mask, T value, int *same) {
  *same = __match_any_sync(mask, value) == mask;
  return *same ? mask : 0;
}

#define __REDUCE(name, T, type)                                                                               \
  __ON_DEVICE T __reduce_##name##_sync(unsigned mask, T value) {                                              \
    asm volatile("redux.sync." #name type " %0, %0, %1;" : "+r"(value) : "r"(mask));                          \
    return value;                                                                                             \
  }
__REDUCE(add, int, ".s32") __REDUCE(min, int, ".s32") __REDUCE(max, int, ".s32")
__REDUCE(add, unsigned, ".u32") __REDUCE(min, unsigned, ".u32") __REDUCE(max, unsigned, ".u32")
__REDUCE(and, unsigned, ".b32") __REDUCE(or, unsigned, ".b32") __REDUCE(xor, unsigned, ".b32")
#undef __REDUCE
