#include "heritas/association/tails.hpp"

#include <cmath>
#include <numbers>

namespace heritas {
namespace {

using std::numbers::log10e;
using std::numbers::pi;

// std::lgamma writes to a global, so threads cannot share it. This is Stirling's series.
double log_gamma(double x) {
  double product = 1;
  for (; x < 16; ++x) product *= x;
  const double s = 1 / (x * x);
  const double series = (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s / 1680))) / x;
  return (x - 0.5) * std::log(x) - x + std::log(std::sqrt(2 * pi) / product) + series;
}

// log I_x(a, b), by the continued fraction DLMF 8.17.22. It suits x < (a + 1) / (a + b + 2).
double log_incomplete_beta(double a, double b, double x, double one_less_x) {
  double fraction = 1, above = 1, below = 0;
  for (int step = 1; step < 2000; ++step) {
    const double m = step / 2;
    const double term =
        (step % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + step - 1) * (a + step));
    below = 1 / (1 + term * below);
    above = 1 + term / above;
    fraction *= above * below;
    if (std::abs(above * below - 1) < 1e-14) break;
  }
  return a * std::log(x) + b * std::log(one_less_x) - std::log(a * fraction) + log_gamma(a + b) -
         log_gamma(a) - log_gamma(b);
}

}  // namespace

double log10_normal_p(double z) {
  const double x = std::abs(z) / std::numbers::sqrt2;
  if (!(x > 26)) return std::log(std::erfc(x)) * log10e;
  const double s = 1 / (2 * x * x);
  return (std::log((1 - s * (1 - 3 * s * (1 - 5 * s))) / (x * std::sqrt(pi))) - x * x) * log10e;
}

double log10_student_p(double t, double df) {
  if (!std::isfinite(t)) return -std::abs(t);
  const double ratio = t * t / df;
  if (df >= 200 && ratio < 0.25) {
    // The normal deviate with the same tail (Hill 1970, CACM 13:617).
    const double a = df - 0.5, b = 48 * a * a, y = a * std::log1p(ratio);
    const double rest = (((-0.4 * y - 3.3) * y - 24) * y - 85.5) / (0.8 * y * y + 100 + b);
    return log10_normal_p(((rest + y + 3) / b + 1) * std::sqrt(y));
  }
  const double a = df / 2, x = 1 / (1 + ratio);
  if (x < (a + 1) / (a + 2.5)) return log_incomplete_beta(a, 0.5, x, ratio * x) * log10e;
  return std::log1p(-std::exp(log_incomplete_beta(0.5, a, ratio * x, x))) * log10e;
}

}  // namespace heritas
