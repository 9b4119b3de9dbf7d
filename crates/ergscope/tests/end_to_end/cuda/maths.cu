// Device maths against the C library's. Prints each function's worst error, in units of the last place.
// usage: maths SAMPLES
#include <cmath>
#include <cstdlib>
#include <limits>

#include "check.h"

// Half the samples are spread evenly over the range, and half over every magnitude. Special values come first.
template <class T> T sample(int index, double low, double high) {
  const T inf = INFINITY, special[] = {0, -T(0), 1, -1, 2, inf, -inf, T(NAN), std::numeric_limits<T>::denorm_min()};
  if (index < 9) return special[index];
  int most = std::numeric_limits<T>::max_exponent - 1;
  return index % 2 ? low + (high - low) * drand48() : std::ldexp(2 * drand48() - 1, int(most * (2 * drand48() - 1)));
}

template <class T> double error(T got, long double exact) {
  T rounded = exact;
  if (got == rounded || (std::isnan(got) && std::isnan(rounded))) return got == 0 && std::signbit(got) != std::signbit(rounded) ? INFINITY : 0;
  T size = std::fabs(rounded);
  double units = std::fabs(got - exact) / (std::nextafter(size, T(INFINITY)) - size);
  return std::isnan(units) ? INFINITY : units;
}

template <class T, class Function> __global__ void apply(Function function, const T *x, const T *y, T *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = function(x[i], y[i]);
}

template <class T, class Function, class Exact> double worst(Function function, Exact exact, int samples, double low, double high) {
  T *x = managed<T>(3 * samples), *y = x + samples, *out = y + samples;
  for (int i = 0; i < samples; i++) x[i] = sample<T>(i < 81 ? i % 9 : i, low, high), y[i] = sample<T>(i < 81 ? i / 9 : i, -30, 30);
  apply<<<samples / 32, 32>>>(function, x, y, out);
  OK(cudaDeviceSynchronize());
  double most = 0;
  for (int i = 0; i < samples; i++) {
    double units = exact(x[i], y[i], out[i]);
    if (units > 100 && most <= 100) fprintf(stderr, "%a, %a: %a\n", x[i], y[i], out[i]);
    most = std::fmax(most, units);
  }
  OK(cudaFree(x));
  return most;
}

#define MEASURE(name, call, low, high, ...)                                                                   \
  {                                                                                                           \
    auto function = [] __device__(auto x, auto y) { return call; };                                           \
    auto exact = [](long double x, long double y, auto got) { return __VA_ARGS__; };                          \
    printf(#name " %.1f ", worst<float>(function, exact, samples, low, high));                                \
    printf("%.1f\n", worst<double>(function, exact, samples, low, high));                                     \
  }
#define UNARY(name, low, high) MEASURE(name, name(x), low, high, error(got, name##l(x)))
#define BINARY(name, low, high) MEASURE(name, name(x, y), low, high, error(got, name##l(x, y)))

// The C library has no inverse of erf, but one step of Newton's from a near answer is as good.
template <class T> double erfinv_error(long double x, T got) {
  if (!(fabsl(x) < 1) || x == 0) return error(got, fabsl(x) > 1 ? NAN : x == 0 ? x : x * INFINITY);
  return error(got, got - (erfl(got) - x) * sqrtl(M_PIl) / 2 * expl((long double)got * got));
}

int main(int, char **argv) {
  int samples = atoi(argv[1]);
  UNARY(exp, -100, 100) UNARY(exp2, -140, 140) UNARY(exp10, -40, 40) UNARY(expm1, -2, 2)
  UNARY(log, 0, 4) UNARY(log2, 0, 4) UNARY(log10, 0, 4) UNARY(log1p, -1, 2) BINARY(pow, 0, 4)
  UNARY(sin, -100, 100) UNARY(cos, -1e5, 1e5) UNARY(tan, -10, 10)
  UNARY(asin, -1, 1) UNARY(acos, -1, 1) UNARY(atan, -3, 3) BINARY(atan2, -30, 30)
  UNARY(sinh, -25, 25) UNARY(cosh, -25, 25) UNARY(tanh, -3, 3) UNARY(asinh, -3, 3) UNARY(acosh, 1, 3) UNARY(atanh, -1, 1)
  UNARY(cbrt, -9, 9) BINARY(hypot, -30, 30) BINARY(fmod, -999, 999) BINARY(remainder, -999, 999) UNARY(round, -9, 9)
  UNARY(erf, -3, 3) UNARY(erfc, -1, 6) UNARY(tgamma, -9, 30) UNARY(lgamma, 3, 30)
  MEASURE(erfinv, erfinv(x), -1, 1, erfinv_error(x, got))
}
