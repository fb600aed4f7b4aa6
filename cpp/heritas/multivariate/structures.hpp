// Fits of a multivariate model, with its matrices free, bounded on the diagonal, or of set ranks.
//
// A matrix of rank r is G = (B L)(B L)', with L lower triangular and traits x r. B holds the
// start's canonical axes, so that L begins diagonal and no order of the traits is favoured.
#pragma once

#include "heritas/multivariate/covariances.hpp"

namespace heritas {

struct Structure {
  bool is_bounded;           // variances are at least 0
  std::vector<Index> ranks;  // if any, each term is semidefinite and of at most its rank
  double tolerance;
  int max_iterations;
};

// Whatever the structure, the fit's parameters and their covariance are those of the matrices.
// The traits should have variances near 1.
Fit fit_covariances(CovarianceModel& model, const Vector& start, const Structure& structure);

}  // namespace heritas
