// int2, float4 and their kin, with NVIDIA's alignments, and dim3.
#pragma once

#include "qualifiers.h"

#define __VECTORS(name, T)                                                                                    \
  typedef struct name##1 { T x; } name##1;                                                                    \
  typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; } name##2;                                        \
  typedef struct name##3 { T x, y, z; } name##3;                                                              \
  typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } name##4;             \
  __ON_BOTH name##1 make_##name##1(T x) { name##1 made = {x}; return made; }                                  \
  __ON_BOTH name##2 make_##name##2(T x, T y) { name##2 made = {x, y}; return made; }                          \
  __ON_BOTH name##3 make_##name##3(T x, T y, T z) { name##3 made = {x, y, z}; return made; }                  \
  __ON_BOTH name##4 make_##name##4(T x, T y, T z, T w) { name##4 made = {x, y, z, w}; return made; }
__VECTORS(char, signed char)
__VECTORS(uchar, unsigned char)
__VECTORS(short, short)
__VECTORS(ushort, unsigned short)
__VECTORS(int, int)
__VECTORS(uint, unsigned)
__VECTORS(long, long)
__VECTORS(ulong, unsigned long)
__VECTORS(longlong, long long)
__VECTORS(ulonglong, unsigned long long)
__VECTORS(float, float)
__VECTORS(double, double)
#undef __VECTORS

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  __host__ __device__ constexpr dim3(uint3 sizes) : x(sizes.x), y(sizes.y), z(sizes.z) {}
  __host__ __device__ constexpr operator uint3() const { return uint3{x, y, z}; }
#endif
} dim3;
