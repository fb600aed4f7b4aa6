#pragma once

#include "heritas/reml/driver.hpp"

namespace heritas {

// One trait's fit of y ~ N(Q b, V), with V = sum_i s_i K_i + s_e I and Q orthonormal.
// Its log likelihood is -(log|V| + log|Q'V^-1 Q| + y'Py) / 2.
struct TraitFit : Fit {
  Vector projected_y;  // Py, from which the BLUPs are s_i K_i Py
  Vector fixed_effects;
  Matrix fixed_covariance;
  double smallest_pivot;  // of V, relative to its mean eigenvalue: near 0 where V turns singular
};

// Below this relative pivot, a matrix stored in float32 cannot be told from a singular one.
constexpr double singular_pivot = 1e-7;

}  // namespace heritas
