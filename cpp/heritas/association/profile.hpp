// The restricted likelihood of y ~ N(Q b, s V), with V = h K + (1 - h) I and s profiled out:
//
//   deviance(h) = log|V| + d log(y'V^-1 y),   on the d contrasts.
//
// Both terms are sums over K's spectrum, which Lanczos runs from y and from a few random probes
// turn into Gauss quadratures that serve every h. The probes' weights are adjusted to reproduce
// tr(K) and tr(K^2). That finds the optimum to about 0.02 SE for the price of a few products with
// K.
#pragma once

#include "heritas/reml/projected_grms.hpp"

namespace heritas {

class ProfileLikelihood {
 public:
  // `y` is among the contrasts.
  ProfileLikelihood(const ProjectedGrms& grm, const Vector& y);

  // The deviance's derivative, and its first term, tr(V^-1 (K - I)).
  double slope(double h) const;
  double trace(double h) const;

  // The largest h, up to 1, at which V seems to be clear of singular.
  double limit() const;
  // The best h from 0 to `most`, if `error` is what the slope lacks.
  double optimum(double error, double most) const;

  // The mean and the root mean square of -d log(x'V^-1 x) / dh, for x with covariance K + I:
  // a variant that is not in K shares its families and populations, but not its noise.
  std::pair<double, double> sensitivity(double h) const;

 private:
  struct Quadrature {
    Eigen::ArrayXd nodes, weights;
  };

  void integrate(const ProjectedGrms& grm, const Matrix& diagonals, const Matrix& couplings);

  double m_contrasts;
  Quadrature m_spectrum, m_trait;
};

}  // namespace heritas
