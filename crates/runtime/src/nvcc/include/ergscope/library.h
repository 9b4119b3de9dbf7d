// The part of the C library that kernels may call. The runtime defines the external functions.
#pragma once

#include "qualifiers.h"

extern "C" {
// The compiler turns printf into vprintf.
__device__ int printf(const char *, ...);
__device__ int vprintf(const char *, const char *);
__device__ void *malloc(size_t) __attribute__((nothrow, malloc));
__device__ void free(void *) __attribute__((nothrow));
__device__ void __assertfail(const char *, const char *, unsigned, const char *, size_t);
}

__ON_DEVICE void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  __assertfail(condition, file, line, function, 1);
}
__ON_DEVICE void *memcpy(void *to, const void *from, size_t bytes) { return __builtin_memcpy(to, from, bytes); }
__ON_DEVICE void *memset(void *to, int value, size_t bytes) { return __builtin_memset(to, value, bytes); }

__ON_DEVICE long long clock64() {
  long long cycles;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles) : : "memory");
  return cycles;
}
__ON_DEVICE long clock() { return clock64(); }

__ON_DEVICE int abs(int x) { return x < 0 ? -x : x; }
__ON_DEVICE long abs(long x) { return x < 0 ? -x : x; }
__ON_DEVICE long long abs(long long x) { return x < 0 ? -x : x; }
__ON_DEVICE float abs(float x) { return __builtin_fabsf(x); }
__ON_DEVICE double abs(double x) { return __builtin_fabs(x); }
__ON_DEVICE long labs(long x) { return abs(x); }
__ON_DEVICE long long llabs(long long x) { return abs(x); }
namespace std {
using ::abs;
}

// CUDA gives the host these too.
#define __MIN_AND_MAX(Result, A, B)                                                                           \
  __ON_BOTH Result min(A a, B b) { return (Result)a < (Result)b ? a : b; }                                    \
  __ON_BOTH Result max(A a, B b) { return (Result)a > (Result)b ? a : b; }
#define __MIN_AND_MAX_OF_WIDTH(T)                                                                             \
  __MIN_AND_MAX(T, T, T)                                                                                      \
  __MIN_AND_MAX(unsigned T, unsigned T, unsigned T)                                                           \
  __MIN_AND_MAX(unsigned T, T, unsigned T)                                                                    \
  __MIN_AND_MAX(unsigned T, unsigned T, T)
__MIN_AND_MAX_OF_WIDTH(int)
__MIN_AND_MAX_OF_WIDTH(long)
__MIN_AND_MAX_OF_WIDTH(long long)
__ON_BOTH float min(float a, float b) { return __builtin_fminf(a, b); }
__ON_BOTH float max(float a, float b) { return __builtin_fmaxf(a, b); }
__ON_BOTH double min(double a, double b) { return __builtin_fmin(a, b); }
__ON_BOTH double max(double a, double b) { return __builtin_fmax(a, b); }
__ON_BOTH double min(float a, double b) { return __builtin_fmin(a, b); }
__ON_BOTH double max(float a, double b) { return __builtin_fmax(a, b); }
__ON_BOTH double min(double a, float b) { return __builtin_fmin(a, b); }
__ON_BOTH double max(double a, float b) { return __builtin_fmax(a, b); }
__ON_BOTH unsigned umin(unsigned a, unsigned b) { return min(a, b); }
__ON_BOTH unsigned umax(unsigned a, unsigned b) { return max(a, b); }
__ON_BOTH long long llmin(long long a, long long b) { return min(a, b); }
__ON_BOTH long long llmax(long long a, long long b) { return max(a, b); }
__ON_BOTH unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
__ON_BOTH unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
