// Half-precision numbers, alone and in pairs. The host converts them, and computes in single precision.
#pragma once

#include "cuda_runtime.h"

namespace __ergscope {
__ON_BOTH unsigned short half_bits(double x) {
#ifdef __CUDA_ARCH__
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
#else
  unsigned sign = __builtin_signbit(x) ? 0x8000 : 0;
  double size = __builtin_fabs(x);
  if (!(size < 65520)) return x != x ? 0x7fff : sign | 0x7c00;
  int exponent = size < 1.0 / (1 << 14) ? -14 : __builtin_ilogb(size);
  // The significand's leading bit, and a carry out of it, add to the exponent's field.
  return sign | (((exponent + 14) << 10) + int(__builtin_rint(__builtin_ldexp(size, 10 - exponent))));
#endif
}
__ON_BOTH unsigned short half_bits(float x) {
#ifdef __CUDA_ARCH__
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  return half_bits(double(x));
#endif
}
__ON_BOTH float half_value(unsigned short bits) {
  float value;
#ifdef __CUDA_ARCH__
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
#else
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  value = exponent ? __builtin_ldexpf(1024 + fraction, exponent - 25) : __builtin_ldexpf(fraction, -24);
  if (exponent == 31) value = fraction ? __builtin_nanf("") : __builtin_inff();
  return bits >> 15 ? -value : value;
#endif
}
} // namespace __ergscope

typedef struct __half {
  unsigned short __bits;
  __half() = default;
  __host__ __device__ __half(double x) : __bits(__ergscope::half_bits(x)) {}
  template <class T, class = decltype(T() * 1.0f)> __host__ __device__ __half(T x) : __bits(__ergscope::half_bits(float(x))) {}
  __host__ __device__ operator float() const { return __ergscope::half_value(__bits); }
} half;

typedef struct __align__(4) __half2 {
  __half x, y;
  __half2() = default;
  __host__ __device__ __half2(__half x, __half y) : x(x), y(y) {}
} half2;

__ON_BOTH __half __float2half(float x) { return x; }
__ON_BOTH __half __float2half_rn(float x) { return x; }
__ON_BOTH __half __double2half(double x) { return x; }
__ON_BOTH __half __int2half_rn(int x) { return x; }
__ON_BOTH float __half2float(__half x) { return x; }
__ON_BOTH int __half2int_rz(__half x) { return int(float(x)); }
__ON_BOTH unsigned short __half_as_ushort(__half x) { return x.__bits; }
__ON_BOTH __half __ushort_as_half(unsigned short bits) { return __builtin_bit_cast(__half, bits); }
__ON_BOTH short __half_as_short(__half x) { return x.__bits; }
__ON_BOTH __half __short_as_half(short bits) { return __ushort_as_half(bits); }
__ON_BOTH __half2 make_half2(__half x, __half y) { return {x, y}; }
__ON_BOTH __half2 __halves2half2(__half x, __half y) { return {x, y}; }
__ON_BOTH __half2 __half2half2(__half x) { return {x, x}; }
__ON_BOTH __half2 __float2half2_rn(float x) { return {x, x}; }
__ON_BOTH __half2 __floats2half2_rn(float x, float y) { return {x, y}; }
__ON_BOTH __half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
__ON_BOTH float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
__ON_BOTH __half __low2half(__half2 pair) { return pair.x; }
__ON_BOTH __half __high2half(__half2 pair) { return pair.y; }
__ON_BOTH float __low2float(__half2 pair) { return pair.x; }
__ON_BOTH float __high2float(__half2 pair) { return pair.y; }

__ON_BOTH __half __hdiv(__half a, __half b) { return float(a) / float(b); }
__ON_BOTH __half2 __h2div(__half2 a, __half2 b) { return {__hdiv(a.x, b.x), __hdiv(a.y, b.y)}; }
__ON_BOTH __half __hneg(__half x) { return __ushort_as_half(x.__bits ^ 0x8000); }
__ON_BOTH __half2 __hneg2(__half2 pair) { return {__hneg(pair.x), __hneg(pair.y)}; }
__ON_BOTH __half __habs(__half x) { return __ushort_as_half(x.__bits & 0x7fff); }
__ON_BOTH __half __hmin(__half a, __half b) { return __builtin_fminf(a, b); }
__ON_BOTH __half __hmax(__half a, __half b) { return __builtin_fmaxf(a, b); }
__ON_BOTH bool __hisnan(__half x) { return (x.__bits & 0x7fff) > 0x7c00; }
__ON_BOTH __half operator-(__half x) { return __hneg(x); }

#ifdef __CUDA_ARCH__
#define __HALF_ARITHMETIC(name, sign)                                                                         \
  __ON_BOTH __half __h##name(__half a, __half b) {                                                            \
    asm(#name ".f16 %0, %0, %1;" : "+h"(a.__bits) : "h"(b.__bits));                                           \
    return a;                                                                                                 \
  }                                                                                                           \
  __ON_BOTH __half2 __h##name##2(__half2 a, __half2 b) {                                                      \
    int pair = __builtin_bit_cast(int, a);                                                                    \
    asm(#name ".f16x2 %0, %0, %1;" : "+r"(pair) : "r"(__builtin_bit_cast(int, b)));                           \
    return __builtin_bit_cast(__half2, pair);                                                                 \
  }
#else
#define __HALF_ARITHMETIC(name, sign)                                                                         \
  __ON_BOTH __half __h##name(__half a, __half b) { return float(a) sign float(b); }                           \
  __ON_BOTH __half2 __h##name##2(__half2 a, __half2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }
#endif
__HALF_ARITHMETIC(add, +) __HALF_ARITHMETIC(sub, -) __HALF_ARITHMETIC(mul, *)

#define __HALF_OPERATOR(T, sign, function)                                                                    \
  __ON_BOTH T operator sign(T a, T b) { return function(a, b); }                                              \
  __ON_BOTH T &operator sign##=(T &a, T b) { return a = function(a, b); }
__HALF_OPERATOR(__half, +, __hadd) __HALF_OPERATOR(__half, -, __hsub)
__HALF_OPERATOR(__half, *, __hmul) __HALF_OPERATOR(__half, /, __hdiv)
__HALF_OPERATOR(__half2, +, __hadd2) __HALF_OPERATOR(__half2, -, __hsub2)
__HALF_OPERATOR(__half2, *, __hmul2) __HALF_OPERATOR(__half2, /, __h2div)

#define __HALF_COMPARISON(name, sign) __ON_BOTH bool name(__half a, __half b) { return float(a) sign float(b); }
__HALF_COMPARISON(__heq, ==) __HALF_COMPARISON(__hne, !=) __HALF_COMPARISON(__hlt, <)
__HALF_COMPARISON(__hle, <=) __HALF_COMPARISON(__hgt, >) __HALF_COMPARISON(__hge, >=)

#ifdef __CUDA__
__ON_DEVICE __half __hfma(__half a, __half b, __half c) {
  asm("fma.rn.f16 %0, %0, %1, %2;" : "+h"(a.__bits) : "h"(b.__bits), "h"(c.__bits));
  return a;
}
__ON_DEVICE __half2 __hfma2(__half2 a, __half2 b, __half2 c) {
  int pair = __builtin_bit_cast(int, a);
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(pair) : "r"(__builtin_bit_cast(int, b)), "r"(__builtin_bit_cast(int, c)));
  return __builtin_bit_cast(__half2, pair);
}
#define __HALF_FUNCTION(name, single) __ON_DEVICE __half name(__half x) { return single(float(x)); }
__HALF_FUNCTION(hsqrt, sqrtf) __HALF_FUNCTION(hrsqrt, rsqrtf) __HALF_FUNCTION(hrcp, __frcp_rn)
__HALF_FUNCTION(hexp, __expf) __HALF_FUNCTION(hlog, __logf) __HALF_FUNCTION(hsin, sinf) __HALF_FUNCTION(hcos, cosf)
__HALF_FUNCTION(hfloor, floorf) __HALF_FUNCTION(hceil, ceilf) __HALF_FUNCTION(hrint, rintf)
#endif
