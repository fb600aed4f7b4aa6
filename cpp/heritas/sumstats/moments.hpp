// The weighted sums of LD score regression (Bulik-Sullivan et al. 2015), by jackknife block.
//
// For two studies, which may be the same one, with N = sqrt(N1 N2) and LD scores l (variants x k):
//
//   E[z1 z2] = a + N sum_c tau_c l_c,
//   Var[z1 z2] = E[z1^2] E[z2^2] + E[z1 z2]^2.
//
// A variant's weight is its `base` over that variance, in which each expectation is
// intercept + slope * (its N) * max(total score, 1).
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

// Each pointer has a finite value for every variant, used or not.
struct Regression {
  ConstView<double> scores;
  const double *total, *base;
  const double *z1, *n1, *z2, *n2;
  const std::uint8_t* is_used;
};

struct Weighting {
  // Of the first study, the second, and their product.
  std::array<double, 3> intercepts, slopes;
  // If it is not 0, total scores are multiplied by N over it, as in the first of ldsc's two steps.
  double mean_size;
};

// Row b holds sum w v v', for v = (N l, 1, z1 z2) over the used variants from edges[b] up to
// edges[b + 1]. Without a weighting, w is 1.
Matrix block_moments(const Regression& data, const Weighting* weighting,
                     std::span<const std::int64_t> edges);

}  // namespace heritas
