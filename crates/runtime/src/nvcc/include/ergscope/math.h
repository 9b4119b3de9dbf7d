// The maths functions under their C, C++ and CUDA names.
#pragma once

#include "special.h"

namespace __ergscope {
// `double`, if C++ would convert such arguments to it.
template <bool> struct DoubleIf {};
template <> struct DoubleIf<true> { typedef double type; };
template <class A, class B> struct Promotion : DoubleIf<__is_arithmetic(A) && __is_arithmetic(B)> {};
template <class A, class B = A> using Promoted = typename Promotion<A, B>::type;
} // namespace __ergscope

#define __MATH(Result, name, parameters, ...)                                                                 \
  __MATH_OF(float, Result, name##f, parameters, __VA_ARGS__)                                                  \
  __MATH_OF(float, Result, name, parameters, __VA_ARGS__)                                                     \
  __MATH_OF(double, Result, name, parameters, __VA_ARGS__)                                                    \
  namespace std { using ::name; using ::name##f; }
#define __MATH_OF(T, Result, name, parameters, ...) __ON_DEVICE Result(T) name parameters(T) { return __VA_ARGS__; }
#define __SAME(T) T
#define __INT(T) int
#define __LONG(T) long
#define __LONG_LONG(T) long long
#define __X(T) (T x)
#define __X_Y(T) (T x, T y)
#define __X_Y_Z(T) (T x, T y, T z)
#define __X_N(T) (T x, int n)
#define __X_TO_INT(T) (T x, int *out)
#define __X_TO_SAME(T) (T x, T *out)

// With `--use_fast_math`, `fast` stands in for the single-precision function.
#ifdef __USE_FAST_MATH__
#define __OR_FAST(fast, exact) (sizeof x == sizeof(float) ? fast : exact)
#else
#define __OR_FAST(fast, exact) exact
#endif
__ON_DEVICE float __expf(float x) { return __nvvm_ex2_approx_f(x * 1.44269504f); }
__ON_DEVICE float __exp10f(float x) { return __nvvm_ex2_approx_f(x * 3.32192809f); }
__ON_DEVICE float __log2f(float x) { return __nvvm_lg2_approx_f(x); }
__ON_DEVICE float __logf(float x) { return __log2f(x) * 0.693147181f; }
__ON_DEVICE float __log10f(float x) { return __log2f(x) * 0.301029996f; }
__ON_DEVICE float __powf(float x, float y) { return __nvvm_ex2_approx_f(y * __log2f(x)); }
__ON_DEVICE float __sinf(float x) { return __nvvm_sin_approx_f(x); }
__ON_DEVICE float __cosf(float x) { return __nvvm_cos_approx_f(x); }
__ON_DEVICE float __fdividef(float x, float y) { return __nvvm_div_approx_f(x, y); }
__ON_DEVICE float __tanf(float x) { return __fdividef(__sinf(x), __cosf(x)); }
__ON_DEVICE void __sincosf(float x, float *sine, float *cosine) { *sine = __sinf(x), *cosine = __cosf(x); }
__ON_DEVICE float fdividef(float x, float y) { return __OR_FAST(__fdividef(x, y), x / y); }

#define __UNARY_AS(name, ...)                                                                                 \
  template <class A> __ON_DEVICE __ergscope::Promoted<A> name(A x) { return __ergscope::name(double(x)); }    \
  __MATH(__SAME, name, __X, __VA_ARGS__)
#define __BINARY_AS(name, ...)                                                                                \
  template <class A, class B> __ON_DEVICE __ergscope::Promoted<A, B> name(A x, B y) {                         \
    return __ergscope::name(double(x), double(y));                                                            \
  }                                                                                                           \
  __MATH(__SAME, name, __X_Y, __VA_ARGS__)
#define __UNARY(name) __UNARY_AS(name, __ergscope::name(x))
#define __UNARY_OR_FAST(name) __UNARY_AS(name, __OR_FAST(__##name##f(x), __ergscope::name(x)))
#define __BINARY(name) __BINARY_AS(name, __ergscope::name(x, y))

__UNARY(fabs) __UNARY(rint) __UNARY(nearbyint) __UNARY(floor) __UNARY(ceil) __UNARY(trunc) __UNARY(round) __UNARY(logb)
__UNARY(sqrt) __UNARY(rsqrt) __UNARY(cbrt) __UNARY(exp2) __UNARY(expm1) __UNARY(log1p) __UNARY(sinpi) __UNARY(cospi)
__UNARY(asin) __UNARY(acos) __UNARY(atan) __UNARY(sinh) __UNARY(cosh) __UNARY(tanh) __UNARY(asinh) __UNARY(acosh)
__UNARY(atanh) __UNARY(erf) __UNARY(erfc) __UNARY(erfinv) __UNARY(erfcinv) __UNARY(normcdf) __UNARY(normcdfinv)
__UNARY(tgamma) __UNARY(lgamma)
__UNARY_OR_FAST(exp) __UNARY_OR_FAST(exp10) __UNARY_OR_FAST(log) __UNARY_OR_FAST(log2) __UNARY_OR_FAST(log10)
__UNARY_OR_FAST(sin) __UNARY_OR_FAST(cos) __UNARY_OR_FAST(tan)
__BINARY(fmin) __BINARY(fmax) __BINARY(fdim) __BINARY(copysign) __BINARY(nextafter) __BINARY(fmod) __BINARY(remainder)
__BINARY(hypot) __BINARY(atan2)
__BINARY_AS(pow, __OR_FAST(__powf(x, y), __ergscope::pow(x, y)))
__ON_DEVICE float pow(float x, int n) { return powf(x, float(n)); }

__MATH(__SAME, fma, __X_Y_Z, __ergscope::fma(x, y, z))
__MATH(__SAME, rcbrt, __X, 1 / cbrt(x))
__MATH(__SAME, rhypot, __X_Y, 1 / hypot(x, y))
__MATH(__SAME, ldexp, __X_N, __ergscope::ldexp(x, n))
__MATH(__SAME, scalbn, __X_N, __ergscope::ldexp(x, n))
__MATH(__SAME, frexp, __X_TO_INT, __ergscope::frexp(x, out))
__MATH(__SAME, modf, __X_TO_SAME, __ergscope::modf(x, out))
__MATH(__INT, ilogb, __X, __ergscope::ilogb(x))
__MATH(__LONG, lrint, __X, rint(x))
__MATH(__LONG, lround, __X, round(x))
__MATH(__LONG_LONG, llrint, __X, rint(x))
__MATH(__LONG_LONG, llround, __X, round(x))

#define __SINE_AND_COSINE(T, name, sin, cos) __ON_DEVICE void name(T x, T *sine, T *cosine) { *sine = sin(x), *cosine = cos(x); }
__SINE_AND_COSINE(float, sincosf, sin, cos)
__SINE_AND_COSINE(float, sincos, sin, cos)
__SINE_AND_COSINE(double, sincos, sin, cos)
__SINE_AND_COSINE(float, sincospif, sinpi, cospi)
__SINE_AND_COSINE(double, sincospi, sinpi, cospi)
__ON_DEVICE float nanf(const char *) { return __builtin_nanf(""); }
__ON_DEVICE double nan(const char *) { return __builtin_nan(""); }

// CUDA gives the host these, which the C library lacks.
static inline float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
static inline double rsqrt(double x) { return 1 / __builtin_sqrt(x); }

#undef __SAME
#undef __INT
#undef __LONG
#undef __LONG_LONG
#undef __X
#undef __X_Y
#undef __X_Y_Z
#undef __X_N
#undef __UNARY
#undef __BINARY
