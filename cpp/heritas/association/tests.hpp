#pragma once

#include <limits>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

// A block of variants tested against some traits. Each matrix is traits x variants, and NaN marks
// a variant that is constant or that the covariates explain.
struct Tests {
  Tests(Index traits, Index variants)
      : beta(Matrix::Constant(traits, variants, std::numeric_limits<double>::quiet_NaN())),
        se(beta),
        log10_p(beta),
        frequency(beta),
        called(beta) {}

  Matrix beta, se, log10_p, frequency, called;
};

}  // namespace heritas
