// Atomic operations. A GPU has one scope here, so the _block and _system forms are the plain ones.
#pragma once

#include "qualifiers.h"

#define __ATOMIC(name, T, ...)                                                                                \
  __ON_DEVICE T name(T *address, T value) { return __VA_ARGS__; }                                             \
  __ON_DEVICE T name##_block(T *address, T value) { return name(address, value); }                            \
  __ON_DEVICE T name##_system(T *address, T value) { return name(address, value); }
#define __INTEGER_ATOMICS(T)                                                                                  \
  __ATOMIC(atomicAdd, T, __atomic_fetch_add(address, value, __ATOMIC_RELAXED))                                \
  __ATOMIC(atomicSub, T, atomicAdd(address, -value))                                                          \
  __ATOMIC(atomicExch, T, __atomic_exchange_n(address, value, __ATOMIC_RELAXED))                              \
  __ATOMIC(atomicMin, T, __atomic_fetch_min(address, value, __ATOMIC_RELAXED))                                \
  __ATOMIC(atomicMax, T, __atomic_fetch_max(address, value, __ATOMIC_RELAXED))                                \
  __ATOMIC(atomicAnd, T, __atomic_fetch_and(address, value, __ATOMIC_RELAXED))                                \
  __ATOMIC(atomicOr, T, __atomic_fetch_or(address, value, __ATOMIC_RELAXED))                                  \
  __ATOMIC(atomicXor, T, __atomic_fetch_xor(address, value, __ATOMIC_RELAXED))                                \
  __ON_DEVICE T atomicCAS(T *address, T expected, T value) {                                                  \
    __atomic_compare_exchange_n(address, &expected, value, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);        \
    return expected;                                                                                          \
  }                                                                                                           \
  __ON_DEVICE T atomicCAS_block(T *address, T expected, T value) { return atomicCAS(address, expected, value); } \
  __ON_DEVICE T atomicCAS_system(T *address, T expected, T value) { return atomicCAS(address, expected, value); }

__INTEGER_ATOMICS(int)
__INTEGER_ATOMICS(unsigned)
__INTEGER_ATOMICS(long long)
__INTEGER_ATOMICS(unsigned long long)
__ATOMIC(atomicInc, unsigned, __nvvm_atom_inc_gen_ui(address, value))
__ATOMIC(atomicDec, unsigned, __nvvm_atom_dec_gen_ui(address, value))
__ATOMIC(atomicAdd, float, __nvvm_atom_add_gen_f(address, value))
__ATOMIC(atomicExch, float, __builtin_bit_cast(float, atomicExch((int *)address, __builtin_bit_cast(int, value))))
// Programs for older GPUs define this one themselves.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 600
__ATOMIC(atomicAdd, double, __atomic_fetch_add(address, value, __ATOMIC_RELAXED))
#endif

#undef __INTEGER_ATOMICS
#undef __ATOMIC
