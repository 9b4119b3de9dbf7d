// What the maths functions are made of: single instructions, exact arithmetic on pairs, and series.
#pragma once

#include "qualifiers.h"

namespace __ergscope {

#define __BOTH_WIDTHS(name, builtin)                                                                          \
  __ON_DEVICE float name(float x) { return builtin##f(x); }                                                   \
  __ON_DEVICE double name(double x) { return builtin(x); }
__BOTH_WIDTHS(fabs, __builtin_fabs)
__BOTH_WIDTHS(sqrt, __builtin_sqrt)
__BOTH_WIDTHS(rint, __builtin_rint)
__BOTH_WIDTHS(nearbyint, __builtin_rint)
__BOTH_WIDTHS(floor, __builtin_floor)
__BOTH_WIDTHS(ceil, __builtin_ceil)
__BOTH_WIDTHS(trunc, __builtin_trunc)
#undef __BOTH_WIDTHS
__ON_DEVICE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__ON_DEVICE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__ON_DEVICE float fmin(float a, float b) { return __builtin_fminf(a, b); }
__ON_DEVICE double fmin(double a, double b) { return __builtin_fmin(a, b); }
__ON_DEVICE float fmax(float a, float b) { return __builtin_fmaxf(a, b); }
__ON_DEVICE double fmax(double a, double b) { return __builtin_fmax(a, b); }
__ON_DEVICE float copysign(float a, float b) { return __builtin_copysignf(a, b); }
__ON_DEVICE double copysign(double a, double b) { return __builtin_copysign(a, b); }
__ON_DEVICE float rsqrt(float x) { return __nvvm_rsqrt_approx_f(x); }
__ON_DEVICE double rsqrt(double x) { return 1 / sqrt(x); }

// A product that the compiler cannot fuse with an addition.
__ON_DEVICE float rounded_product(float a, float b) { asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b)); return a; }
__ON_DEVICE double rounded_product(double a, double b) { asm("mul.rn.f64 %0, %0, %1;" : "+d"(a) : "d"(b)); return a; }

template <class T> struct Format;
template <> struct Format<float> { typedef int Bits; enum { fraction = 23, bias = 127 }; };
template <> struct Format<double> { typedef long long Bits; enum { fraction = 52, bias = 1023 }; };

template <class T> __ON_DEVICE typename Format<T>::Bits bits(T x) { return __builtin_bit_cast(typename Format<T>::Bits, x); }
template <class T> __ON_DEVICE T from_bits(typename Format<T>::Bits bits) { return __builtin_bit_cast(T, bits); }
template <class T> __ON_DEVICE T infinity() { return T(__builtin_inff()); }
template <class T> __ON_DEVICE T not_a_number() { return T(__builtin_nanf("")); }
template <class T> __ON_DEVICE bool is_finite(T x) { return fabs(x) < infinity<T>(); }
// The first value for float, and the second for double.
template <class T, class V> __device__ constexpr V by_width(V narrow, V wide) { return sizeof(T) == 4 ? narrow : wide; }
// Keeps a NaN, unlike fmin and fmax.
template <class T> __ON_DEVICE T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }

template <class T> __ON_DEVICE T power_of_two(int n) {
  return from_bits<T>(typename Format<T>::Bits(n + Format<T>::bias) << Format<T>::fraction);
}
// x times 2^n, for n up to twice the exponent's range.
template <class T> __ON_DEVICE T scale(T x, int n) { return x * power_of_two<T>(n >> 1) * power_of_two<T>(n - (n >> 1)); }

// Splits a positive finite x into 2^exponent times a number from `least` to twice that.
template <class T> __ON_DEVICE T split(T x, T least, int &exponent) {
  const int fraction = Format<T>::fraction;
  bool subnormal = x < power_of_two<T>(1 - Format<T>::bias);
  auto pattern = bits(subnormal ? x * power_of_two<T>(fraction) : x);
  auto steps = (pattern - bits(least)) >> fraction;
  exponent = int(steps) - (subnormal ? fraction : 0);
  return from_bits<T>(pattern - steps * (decltype(steps)(1) << fraction));
}

// A number of twice the precision: high + low.
template <class T> struct Pair { T high, low; };
template <class T> __ON_DEVICE Pair<T> constant(double high, double low) { return {T(high), T(high - T(high) + low)}; }
template <class T> __ON_DEVICE Pair<T> ln_2() { return constant<T>(0.6931471805599453, 2.3190468138462996e-17); }
template <class T> __ON_DEVICE Pair<T> log2_e() { return constant<T>(1.4426950408889634, 2.0355273740931033e-17); }
template <class T> __ON_DEVICE Pair<T> pi() { return constant<T>(3.141592653589793, 1.2246467991473532e-16); }

template <class T> __ON_DEVICE Pair<T> times(Pair<T> a, T b) {
  T high = rounded_product(a.high, b);
  return {high, fma(a.low, b, fma(a.high, b, -high))};
}
template <class T> __ON_DEVICE Pair<T> times(Pair<T> a, Pair<T> b) {
  Pair<T> product = times(a, b.high);
  return {product.high, fma(a.high, b.low, product.low)};
}
// `large` is zero, or no smaller than `small`.
template <class T> __ON_DEVICE Pair<T> plus(Pair<T> large, Pair<T> small) {
  T high = large.high + small.high;
  return {high, (large.high - high) + small.high + (large.low + small.low)};
}
template <class T> __ON_DEVICE T rounded(Pair<T> pair) { return pair.high + pair.low; }

__device__ constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

// The sum of x^k Term::at(first + k step) for k below `terms`. The coefficients are worked out by the compiler.
template <class Term, int first, int step, int terms> struct Series {
  template <class T> __ON_DEVICE T at(T x) {
    constexpr T coefficient = T(Term::at(first));
    return terms == 1 ? coefficient : fma(Series<Term, first + step, step, terms - 1>::at(x), x, coefficient);
  }
};
template <class Term, int first, int step> struct Series<Term, first, step, 0> {
  template <class T> __ON_DEVICE T at(T) { return 0; }
};
struct OverFactorial { static __device__ constexpr double at(int n) { return 1 / factorial(n); } };
struct OverIndex { static __device__ constexpr double at(int n) { return 1.0 / n; } };

template <class T> __ON_DEVICE T round(T x) {
  T whole = trunc(x);
  return fabs(x - whole) >= T(0.5) ? whole + copysign(T(1), x) : whole;
}
template <class T> __ON_DEVICE T fdim(T a, T b) { return a <= b ? 0 : a - b; }

template <class T> __ON_DEVICE T frexp(T x, int *exponent) {
  *exponent = 0;
  return x == 0 || !is_finite(x) ? x : copysign(split(fabs(x), T(0.5), *exponent), x);
}
template <class T> __ON_DEVICE T ldexp(T x, int n) {
  const int most = 2 * Format<T>::bias - 2;
  int exponent;
  T fraction = frexp(x, &exponent);
  return scale(fraction, clamp(clamp(n, -2 * most, 2 * most) + exponent, -most, most));
}
template <class T> __ON_DEVICE int ilogb(T x) {
  int exponent;
  frexp(x, &exponent);
  return x == 0 || x != x ? INT_MIN : is_finite(x) ? exponent - 1 : INT_MAX;
}
template <class T> __ON_DEVICE T logb(T x) { return x == 0 ? -infinity<T>() : is_finite(x) ? T(ilogb(x)) : x * x; }
template <class T> __ON_DEVICE T modf(T x, T *whole) {
  *whole = trunc(x);
  return copysign(x == *whole ? 0 : x - *whole, x);
}
template <class T> __ON_DEVICE T nextafter(T x, T to) {
  if (x != x || to != to) return x + to;
  if (x == to) return to;
  return x == 0 ? copysign(from_bits<T>(1), to) : from_bits<T>(bits(x) + ((x < to) == (x > 0) ? 1 : -1));
}

// Long division, a bit at a time. Every subtraction is exact.
template <class T> static __device__ T fmod(T x, T y) {
  T rest = fabs(x), divisor = fabs(y);
  if (!is_finite(x) || !(divisor > 0)) return not_a_number<T>();
  if (rest < divisor) return x;
  for (T step = ldexp(divisor, ilogb(rest) - ilogb(divisor)); rest >= divisor; step *= T(0.5))
    if (rest >= step) rest -= step;
  return copysign(rest, x);
}
template <class T> static __device__ T remainder(T x, T y) {
  T divisor = fabs(y), rest = fmod(fabs(x), 2 * divisor);
  if (2 * rest > divisor) {
    rest -= divisor;
    if (2 * rest >= divisor) rest -= divisor;
  }
  return copysign(T(1), x) * rest;
}

} // namespace __ergscope
