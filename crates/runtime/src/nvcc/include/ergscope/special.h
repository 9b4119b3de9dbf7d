// The error and gamma functions.
#pragma once

#include "elementary.h"

namespace __ergscope {

constexpr double two_over_root_pi = 1.1283791670955126;

struct ErfTerm { static __device__ constexpr double at(int n) { return two_over_root_pi / (factorial(n) * (2 * n + 1)); } };
template <class T> __ON_DEVICE T small_erf(T x) { return x * Series<ErfTerm, 0, 1, by_width<T>(11, 19)>::at(-x * x); }

// Laplace's continued fraction, in its even form, for x from 0.8 up.
template <class T> static __device__ T large_erfc(T x) {
  x = fmin(x, T(28));
  Pair<T> square = times(Pair<T>{x, 0}, x);
  T tail = 0;
  for (int n = 6 + int(by_width<T>(22, 95) / square.high); n > 0; n--)
    tail = T(n) * (T(n) - T(0.5)) / (square.high + T(2 * n) + T(0.5) - tail);
  return exp(Pair<T>{-square.high, -square.low}) * (x * T(two_over_root_pi / 2) / (square.high + (T(0.5) - tail)));
}
template <class T> __ON_DEVICE T erf(T x) { return fabs(x) > 1 ? copysign(1 - large_erfc(fabs(x)), x) : small_erf(x); }
template <class T> __ON_DEVICE T erfc(T x) { return x > T(0.8) ? large_erfc(x) : 1 - erf(x); }
template <class T> __ON_DEVICE T normcdf(T x) { return erfc(x * T(-0.7071067811865476)) / 2; }

// Halley's method on erf near zero, and on erfc in the tails. `value` and `complement` sum to 1.
template <class T> static __device__ T inverse_erf(T value, T complement) {
  if (!(complement > 0)) return complement == 0 ? infinity<T>() : not_a_number<T>();
  T logarithm = -log(complement);
  T x = complement > T(0.1) ? value / T(two_over_root_pi) * (1 + value * value / 2) : sqrt(logarithm - log(T(3.5) * logarithm) / 2);
  for (int step = 0; step < by_width<T>(3, 4); step++) {
    T error = (value < T(0.75) ? erf(x) - value : complement - erfc(x)) / (T(two_over_root_pi) * exp(-x * x));
    x -= error / (1 + x * error);
  }
  return x;
}
template <class T> __ON_DEVICE T erfinv(T x) { return copysign(inverse_erf(fabs(x), 1 - fabs(x)), x); }
template <class T> __ON_DEVICE T erfcinv(T x) { return x > 1 ? -inverse_erf(x - 1, 2 - x) : inverse_erf(1 - x, x); }
template <class T> __ON_DEVICE T normcdfinv(T x) { return T(-1.4142135623730951) * erfcinv(2 * x); }

// Stirling's series for a positive x, after raising it to 10 or more. Gamma is e^result / `divisor`.
static __device__ inline Pair<double> stirling(double x, double &divisor) {
  double raised = x;
  int steps = 0;
  for (divisor = 1; raised < 10; raised = x + ++steps) divisor *= raised;
  double z = 1 / (raised * raised), lost = x - (raised - steps);
  double series = 1.0 / 12 + z * (-1.0 / 360 + z * (1.0 / 1260 + z * (-1.0 / 1680 + z * (1.0 / 1188 + z * (-691.0 / 360360 + z / 156)))));
  Pair<double> logarithm = precise_log(raised), sum = plus(times(logarithm, raised - 0.5), Pair<double>{-raised, 0});
  return plus(sum, Pair<double>{0.9189385332046728 + series / raised, lost * logarithm.high});
}
// Both work in double precision. A negative argument is reflected.
template <class T> static __device__ T tgamma(T x) {
  if (fabs(x) < T(1e-17)) return 1 / x;
  if (!(x < 172)) return x * infinity<T>();
  if (x < 0 && x == trunc(x)) return not_a_number<T>();
  double divisor, gamma = exp(stirling(fabs(x), divisor));
  gamma /= divisor;
  if (x < 0) return T(pi<double>().high / (-x * sinpi(double(x))) / gamma);
  return T(x == trunc(x) ? rint(gamma) : gamma);
}
template <class T> static __device__ T lgamma(T x) {
  if (!is_finite(x)) return x * x;
  if (fabs(x) < T(1e-17)) return -log(fabs(x));
  if (x == trunc(x) && x <= 2) return x <= 0 ? infinity<T>() : 0;
  double divisor;
  Pair<double> raised = stirling(fabs(x), divisor), lowered = precise_log(divisor);
  double result = is_finite(raised.high) ? (raised.high - lowered.high) + (raised.low - lowered.low) : infinity<double>();
  return T(x > 0 ? result : log(pi<double>().high / fabs(sinpi(double(x)))) - log(double(-x)) - result);
}

} // namespace __ergscope
