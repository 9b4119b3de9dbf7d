// Functions that stand for one instruction, or nearly.
#pragma once

#include "vectors.h"

__ON_DEVICE int __popc(unsigned x) { return __builtin_popcount(x); }
__ON_DEVICE int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
__ON_DEVICE int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__ON_DEVICE int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
__ON_DEVICE int __ffs(int x) { return __builtin_ffs(x); }
__ON_DEVICE int __ffsll(long long x) { return __builtin_ffsll(x); }
__ON_DEVICE unsigned __brev(unsigned x) { return __builtin_bitreverse32(x); }
__ON_DEVICE unsigned long long __brevll(unsigned long long x) { return __builtin_bitreverse64(x); }
__ON_DEVICE unsigned __byte_perm(unsigned x, unsigned y, unsigned choice) { return __nvvm_prmt(x, y, choice & 0x7777); }
__ON_DEVICE int __mul24(int x, int y) { return __nvvm_mul24_i(x, y); }
__ON_DEVICE unsigned __umul24(unsigned x, unsigned y) { return __nvvm_mul24_ui(x, y); }
__ON_DEVICE int __mulhi(int x, int y) { return __nvvm_mulhi_i(x, y); }
__ON_DEVICE unsigned __umulhi(unsigned x, unsigned y) { return __nvvm_mulhi_ui(x, y); }
__ON_DEVICE long long __mul64hi(long long x, long long y) { return __nvvm_mulhi_ll(x, y); }
__ON_DEVICE unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __nvvm_mulhi_ull(x, y); }
__ON_DEVICE unsigned __sad(int x, int y, unsigned sum) { return __nvvm_sad_i(x, y, sum); }
__ON_DEVICE unsigned __usad(unsigned x, unsigned y, unsigned sum) { return __nvvm_sad_ui(x, y, sum); }
__ON_DEVICE int __hadd(int x, int y) { return (x & y) + ((x ^ y) >> 1); }
__ON_DEVICE int __rhadd(int x, int y) { return (x | y) - ((x ^ y) >> 1); }
__ON_DEVICE unsigned __uhadd(unsigned x, unsigned y) { return (x & y) + ((x ^ y) >> 1); }
__ON_DEVICE unsigned __urhadd(unsigned x, unsigned y) { return (x | y) - ((x ^ y) >> 1); }
__ON_DEVICE float __saturatef(float x) { return __nvvm_saturate_f(x); }
__ON_DEVICE float __frsqrt_rn(float x) { return float(1 / __builtin_sqrt(x)); }

#define __THREE_WORDS(name, T, instruction)                                                                   \
  __ON_DEVICE T name(T a, T b, T c) { asm(instruction " %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c)); return a; }
__THREE_WORDS(__funnelshift_l, unsigned, "shf.l.wrap.b32")
__THREE_WORDS(__funnelshift_r, unsigned, "shf.r.wrap.b32")
__THREE_WORDS(__funnelshift_lc, unsigned, "shf.l.clamp.b32")
__THREE_WORDS(__funnelshift_rc, unsigned, "shf.r.clamp.b32")
__THREE_WORDS(__dp4a, int, "dp4a.s32.s32")
__THREE_WORDS(__dp4a, unsigned, "dp4a.u32.u32")

#define __REINTERPRET(name, To, From) __ON_DEVICE To name(From x) { return __builtin_bit_cast(To, x); }
__REINTERPRET(__float_as_int, int, float)
__REINTERPRET(__float_as_uint, unsigned, float)
__REINTERPRET(__int_as_float, float, int)
__REINTERPRET(__uint_as_float, float, unsigned)
__REINTERPRET(__double_as_longlong, long long, double)
__REINTERPRET(__longlong_as_double, double, long long)
__ON_DEVICE int __double2hiint(double x) { return int(__double_as_longlong(x) >> 32); }
__ON_DEVICE int __double2loint(double x) { return int(__double_as_longlong(x)); }
__ON_DEVICE double __hiloint2double(int high, int low) { return __builtin_bit_cast(double, int2{low, high}); }
__ON_DEVICE double __int2double_rn(int x) { return x; }
__ON_DEVICE double __uint2double_rn(unsigned x) { return x; }

// Arithmetic and conversions in each rounding mode. CUDA's `ru` and `rd` are PTX's `rp` and `rm`.
#define __ARITHMETIC(T, letter, type, reg, fma, mode, ptx)                                                    \
  __ON_DEVICE T __##letter##add_##mode(T a, T b) { asm("add." ptx type " %0, %0, %1;" : "+" reg(a) : reg(b)); return a; } \
  __ON_DEVICE T __##letter##sub_##mode(T a, T b) { asm("sub." ptx type " %0, %0, %1;" : "+" reg(a) : reg(b)); return a; } \
  __ON_DEVICE T __##letter##mul_##mode(T a, T b) { asm("mul." ptx type " %0, %0, %1;" : "+" reg(a) : reg(b)); return a; } \
  __ON_DEVICE T __##letter##div_##mode(T a, T b) { asm("div." ptx type " %0, %0, %1;" : "+" reg(a) : reg(b)); return a; } \
  __ON_DEVICE T __##letter##rcp_##mode(T a) { asm("rcp." ptx type " %0, %0;" : "+" reg(a)); return a; }       \
  __ON_DEVICE T __##letter##sqrt_##mode(T a) { asm("sqrt." ptx type " %0, %0;" : "+" reg(a)); return a; }     \
  __ON_DEVICE T fma##mode(T a, T b, T c) { asm("fma." ptx type " %0, %0, %1, %2;" : "+" reg(a) : reg(b), reg(c)); return a; }
#define __CONVERT(name, To, From, how, to_reg, from_reg)                                                      \
  __ON_DEVICE To name(From x) { To y; asm("cvt." how " %0, %1;" : "=" to_reg(y) : from_reg(x)); return y; }
#define __CONVERT_INTEGER(name, T, type, reg, mode, ptx)                                                      \
  __CONVERT(__float2##name##_##mode, T, float, ptx "i" type ".f32", reg, "f")                                 \
  __CONVERT(__double2##name##_##mode, T, double, ptx "i" type ".f64", reg, "d")                               \
  __CONVERT(__##name##2float_##mode, float, T, ptx ".f32" type, "f", reg)
#define __ROUNDING(mode, ptx)                                                                                 \
  __ARITHMETIC(float, f, ".f32", "f", __fmaf_, mode, ptx)                                                     \
  __ARITHMETIC(double, d, ".f64", "d", __fma_, mode, ptx)                                                     \
  __CONVERT_INTEGER(int, int, ".s32", "r", mode, ptx)                                                         \
  __CONVERT_INTEGER(uint, unsigned, ".u32", "r", mode, ptx)                                                   \
  __CONVERT_INTEGER(ll, long long, ".s64", "l", mode, ptx)                                                    \
  __CONVERT_INTEGER(ull, unsigned long long, ".u64", "l", mode, ptx)                                          \
  __CONVERT(__ll2double_##mode, double, long long, ptx ".f64.s64", "d", "l")                                  \
  __CONVERT(__ull2double_##mode, double, unsigned long long, ptx ".f64.u64", "d", "l")                        \
  __CONVERT(__double2float_##mode, float, double, ptx ".f32.f64", "f", "d")
__ROUNDING(rn, "rn") __ROUNDING(rz, "rz") __ROUNDING(ru, "rp") __ROUNDING(rd, "rm")

// Loads with a cache operator. Types of other sizes than 4 and 8 take the plain path.
#define __LOAD(name, how)                                                                                     \
  template <class T> __ON_DEVICE T name(const T *address) {                                                   \
    T value;                                                                                                  \
    unsigned long long wide;                                                                                  \
    unsigned narrow;                                                                                          \
    if (alignof(T) != sizeof(T) || (sizeof(T) != 4 && sizeof(T) != 8)) return *address;                       \
    if (sizeof(T) == 4) asm volatile("ld.global." how ".b32 %0, [%1];" : "=r"(narrow) : "l"(address) : "memory"); \
    else asm volatile("ld.global." how ".b64 %0, [%1];" : "=l"(wide) : "l"(address) : "memory");              \
    __builtin_memcpy(&value, sizeof(T) == 4 ? (void *)&narrow : &wide, sizeof(T) == 4 ? 4 : sizeof(T) == 8 ? 8 : 0); \
    return value;                                                                                             \
  }
__LOAD(__ldg, "nc") __LOAD(__ldca, "ca") __LOAD(__ldcg, "cg") __LOAD(__ldcs, "cs") __LOAD(__ldcv, "cv")

#undef __THREE_WORDS
#undef __REINTERPRET
#undef __ARITHMETIC
#undef __CONVERT
#undef __CONVERT_INTEGER
#undef __ROUNDING
#undef __LOAD
