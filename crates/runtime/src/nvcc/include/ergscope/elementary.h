// Exponentials, logarithms and trigonometry. Each reduces its argument to a short range, and sums a Taylor series there.
#pragma once

#include "floats.h"

namespace __ergscope {

// (e^r - 1 - r) / r^2, for |r| up to ln(2) / 2.
template <class T> __ON_DEVICE T exp_tail(T r) { return Series<OverFactorial, 2, 1, by_width<T>(6, 12)>::at(r); }
// Beyond this, e^x is infinite or zero.
template <class T> __ON_DEVICE T exp_limit() { return by_width<T>(105, 750); }

template <class T> __ON_DEVICE T exp(Pair<T> x) {
  T high = clamp(x.high, -exp_limit<T>(), exp_limit<T>()), n = rint(high * log2_e<T>().high);
  T r = fma(n, -ln_2<T>().high, high), low = fma(n, -ln_2<T>().low, high == x.high ? x.low : 0);
  T head = 1 + r, tail = fma(r * r, exp_tail(r), (1 - head) + r);
  return scale(head + fma(low, head + tail, tail), int(fmax(n, -2 * exp_limit<T>())));
}
__ON_DEVICE double exp(double x) { return exp(Pair<double>{x, 0}); }
__ON_DEVICE double exp2(double x) { return exp(times(ln_2<double>(), x)); }
// In single precision the special-function unit does most of the work.
__ON_DEVICE float exp2(float x) { return __nvvm_ex2_approx_f(x); }
__ON_DEVICE float exp(float x) {
  x = clamp(x, -exp_limit<float>(), exp_limit<float>());
  float n = rint(x * log2_e<float>().high);
  return scale(exp2(fma(x, log2_e<float>().low, fma(x, log2_e<float>().high, -n))), __nvvm_f2i_rz(n));
}
template <class T> __ON_DEVICE T exp10(T x) { return exp(times(constant<T>(2.302585092994046, -2.1707562233822494e-16), x)); }
template <class T> __ON_DEVICE T expm1(T x) {
  if (!(fabs(x) < 40)) return exp(x) - 1;
  T n = fabs(x) < T(0.4) ? 0 : rint(x * log2_e<T>().high), r = fma(n, -ln_2<T>().low, fma(n, -ln_2<T>().high, x));
  T factor = power_of_two<T>(int(n));
  return x == 0 ? x : fma(factor, fma(r * r, Series<OverFactorial, 2, 1, by_width<T>(7, 13)>::at(r), r), factor - 1);
}

// ln(1 + f) is 2 (s + s^3 / 3 + s^5 / 5 + ...), where s is f / (2 + f).
template <class T> __ON_DEVICE T log_of_fraction(T x, int &exponent) {
  T f = split(x, T(0.7071067811865476), exponent) - 1, s = f / (2 + f), z = s * s;
  return fma(-s, fma(-2 * z, Series<OverIndex, 3, 2, by_width<T>(4, 10)>::at(z), f), f);
}
// The same, with the precision that pow needs.
template <class T> __ON_DEVICE Pair<T> precise_log(T x) {
  int exponent;
  T f = split(x, T(0.7071067811865476), exponent) - 1, divisor = 2 + f, inverse = 1 / divisor;
  Pair<T> s = {rounded_product(f, inverse), 0};
  s.low = fma(-s.high, (2 - divisor) + f, fma(-s.high, divisor, f)) * inverse;
  Pair<T> square = times(s, s);
  T z = rounded(square), rest = rounded_product(z, Series<OverIndex, 5, 2, by_width<T>(5, 11)>::at(z));
  Pair<T> tail = times(times(square, s), plus(constant<T>(1.0 / 3, 1.850371707708594e-17), Pair<T>{rest, 0}));
  Pair<T> half = plus(s, tail);
  return plus(times(ln_2<T>(), T(exponent)), Pair<T>{2 * half.high, 2 * half.low});
}
template <class T> __ON_DEVICE T log_or_special(T x, T result) {
  return x > 0 && x < infinity<T>() ? result : x == 0 ? -infinity<T>() : x > 0 ? x : not_a_number<T>();
}
template <class T> __ON_DEVICE T log(T x) {
  int exponent;
  T rest = log_of_fraction(x, exponent);
  return log_or_special(x, fma(T(exponent), ln_2<T>().high, fma(T(exponent), ln_2<T>().low, rest)));
}
template <class T> __ON_DEVICE T log2(T x) {
  int exponent;
  T rest = log_of_fraction(x, exponent);
  return log_or_special(x, fma(rest, log2_e<T>().high, T(exponent)));
}
template <class T> __ON_DEVICE T log10(T x) {
  return log_or_special(x, rounded(times(precise_log(x), constant<T>(0.4342944819032518, 1.098319650216765e-17))));
}
template <class T> __ON_DEVICE T log1p(T x) {
  T sum = 1 + x;
  return sum == 1 ? x : log_or_special(sum, log(sum) + (x - (sum - 1)) / sum);
}

template <class T> static __device__ T pow(T x, T y) {
  T base = fabs(x);
  if (y == 0 || x == 1 || (base == 1 && fabs(y) == infinity<T>())) return 1;
  if (x != x || y != y) return x + y;
  bool whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2, extreme = base == 0 || !is_finite(base);
  if (x < 0 && !whole && !extreme) return not_a_number<T>();
  T size = extreme ? ((base == 0) == (y < 0) ? infinity<T>() : 0) : exp(times(precise_log(base), y));
  return odd ? copysign(size, x) : size;
}

template <class T> __ON_DEVICE T cbrt(T x) {
  if (x == 0 || !is_finite(x)) return x;
  int exponent;
  T fraction = split(fabs(x), T(1), exponent);
  int third = (exponent + 3000) / 3 - 1000;
  T cube = fraction * power_of_two<T>(exponent - 3 * third), root = exp2(__nvvm_lg2_approx_f(float(cube)) / 3);
  for (int step = 0; step < by_width<T>(1, 2); step++) root -= fma(root * root, root, -cube) / (3 * root * root);
  return copysign(root * power_of_two<T>(third), x);
}
template <class T> __ON_DEVICE T hypot(T x, T y) {
  T large = fmax(fabs(x), fabs(y));
  if (large == infinity<T>()) return large;
  int exponent;
  frexp(large, &exponent);
  x = scale(x, -exponent), y = scale(y, -exponent);
  return scale(sqrt(fma(x, x, y * y)), exponent);
}

// An angle as a number of quarter turns and a rest of at most an eighth.
template <class T> struct Angle { int quarters; T rest; };

// Payne and Hanek's reduction: of the product with 2 / pi, only the bits around the point matter.
static __device__ inline __attribute__((noinline)) Angle<double> reduce_large(double x) {
  typedef unsigned long long Word;
  static const Word two_over_pi[] = {
      0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
      0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
      0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
      0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  int first = int(bits(fabs(x)) >> 52) - 1075 + 62, shift = first % 64;
  Word significand = (bits(x) & ((1ll << 52) - 1)) | 1ll << 52, window[3];
  for (int i = 0; i < 3; i++) {
    int word = first / 64 + i;
    window[i] = two_over_pi[word] << shift | two_over_pi[word + 1] >> 1 >> (63 - shift);
  }
  Word carried = __nvvm_mulhi_ull(significand, window[2]), low = significand * window[1] + carried;
  Word high = significand * window[0] + __nvvm_mulhi_ull(significand, window[1]) + (low < carried);
  int quarters = int((high + (1ull << 61)) >> 62);
  double turns = fma(double(low << 2), 0x1p-128, double((long long)(high << 2 | low >> 62)) * 0x1p-64);
  double rest = rounded(times(pi<double>(), turns / 2));
  return x < 0 ? Angle<double>{-quarters, -rest} : Angle<double>{quarters, rest};
}
template <class T> __ON_DEVICE Angle<T> reduce(T x) {
  if (fabs(x) > by_width<T>(1e5f, 1e9f)) {
    if (!is_finite(x)) return {0, not_a_number<T>()};
    Angle<double> angle = reduce_large(x);
    return {angle.quarters, T(angle.rest)};
  }
  // pi / 2 in three pieces.
  const T first = pi<T>().high / 2, second = pi<T>().low / 2, third = by_width<T>(-1.7151244994428829e-15, -1.4973849048591698e-33);
  T n = rint(x * T(0.6366197723675814));
  return {int(fmax(n, T(-1e9))), n == 0 ? x : fma(n, -third, fma(n, -second, fma(n, -first, x)))};
}
template <class T> __ON_DEVICE Angle<T> reduce_half_turns(T x) {
  T within = x - 2 * trunc(x / 2), n = rint(2 * within);
  return {int(fmax(n, T(-4))), rounded(times(pi<T>(), within - n / 2))};
}
template <class T> __ON_DEVICE T sine(Angle<T> angle, int more_quarters) {
  int quarters = angle.quarters + more_quarters;
  T r = angle.rest, z = -r * r;
  T value = quarters & 1 ? Series<OverFactorial, 0, 2, by_width<T>(6, 9)>::at(z)
                         : r == 0 ? r : fma(r * z, Series<OverFactorial, 3, 2, by_width<T>(4, 8)>::at(z), r);
  return quarters & 2 ? -value : value;
}
template <class T> __ON_DEVICE T sin(T x) { return sine(reduce(x), 0); }
template <class T> __ON_DEVICE T cos(T x) { return sine(reduce(x), 1); }
template <class T> __ON_DEVICE T sinpi(T x) { return sine(reduce_half_turns(x), 0); }
template <class T> __ON_DEVICE T cospi(T x) { return sine(reduce_half_turns(x), 1); }
template <class T> __ON_DEVICE T tan(T x) {
  Angle<T> angle = reduce(x);
  return sine(angle, 0) / sine(angle, 1);
}

template <class T> __ON_DEVICE T atan2(T y, T x) {
  if (x != x || y != y) return x + y;
  T small = fmin(fabs(x), fabs(y)), large = fmax(fabs(x), fabs(y));
  T ratio = small == large ? T(small != 0) : small / large;
  // The angle is some eighths of a turn, plus or minus the arc tangent of a number below 1/2.
  int eighths = ratio > T(0.5);
  T t = eighths ? (ratio - 1) / (ratio + 1) : ratio, z = -t * t;
  T rest = fma(t * z, Series<OverIndex, 3, 2, by_width<T>(10, 24)>::at(z), t);
  if (fabs(y) > fabs(x)) eighths = 2 - eighths, rest = -rest;
  if (bits(x) < 0) eighths = 4 - eighths, rest = -rest;
  return copysign(fma(T(eighths), pi<T>().high / 4, fma(T(eighths), pi<T>().low / 4, rest)), y);
}
template <class T> __ON_DEVICE T atan(T x) { return atan2(x, T(1)); }
template <class T> __ON_DEVICE T asin(T x) { return atan2(x, sqrt(fma(-x, x, T(1)))); }
template <class T> __ON_DEVICE T acos(T x) { return atan2(sqrt(fma(-x, x, T(1))), x); }

// e^x / 2, which may be finite where e^x is not.
template <class T> __ON_DEVICE T half_exp(T x) { return exp(plus(Pair<T>{x, 0}, times(ln_2<T>(), T(-1)))); }
template <class T> __ON_DEVICE T sinh(T x) {
  if (fabs(x) > 20) return copysign(half_exp(fabs(x)), x);
  T grown = expm1(fabs(x));
  return copysign((grown + grown / (grown + 1)) / 2, x);
}
template <class T> __ON_DEVICE T cosh(T x) {
  if (fabs(x) > 20) return half_exp(fabs(x));
  T grown = exp(fabs(x));
  return (grown + 1 / grown) / 2;
}
template <class T> __ON_DEVICE T tanh(T x) {
  T grown = expm1(2 * clamp(fabs(x), T(0), T(20)));
  return copysign(grown / (grown + 2), x);
}
template <class T> __ON_DEVICE T asinh(T x) {
  T a = fabs(x);
  return copysign(a > T(1e9) ? log(a) + ln_2<T>().high : log1p(a + a * a / (1 + sqrt(fma(a, a, T(1))))), x);
}
template <class T> __ON_DEVICE T acosh(T x) {
  return x < 1 ? not_a_number<T>() : x > T(1e9) ? log(x) + ln_2<T>().high : log1p(x - 1 + sqrt(fma(x, x, T(-1))));
}
template <class T> __ON_DEVICE T atanh(T x) { return copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x); }

} // namespace __ergscope
