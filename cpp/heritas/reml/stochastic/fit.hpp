// Stochastic REML on operators. The terms in y are solved for; the traces and the log determinant
// come from random probes, which are added until their error is small beside the standard errors.
//
//   log L = -(tr log V + y'Py) / 2,   score_k = (y'P K_k P y - tr P K_k) / 2,   on the contrasts.
#pragma once

#include "heritas/reml/stochastic/measure.hpp"
#include "heritas/reml/trait_fit.hpp"

namespace heritas {

struct StochasticFit : TraitFit {
  Matrix error_covariance;  // of the variances, over seeds
  double likelihood_error;
  Index probes;
  std::optional<double> nested_log_likelihood;  // if one was asked for, and its fit converged
};

struct StochasticOptions {
  bool constrain;
  std::vector<bool> is_absent;  // from a nested model, to be fitted with the same probes; or empty
  double accuracy;  // the Monte Carlo error of any combination of the variances, over its SE
  std::uint64_t seed;
  RunLimits limits;
};

// `traits` is samples x traits, with variances near 1. They share their passes over the data.
std::vector<StochasticFit> fit_stochastic(Mixture& mixture, const Matrix& traits,
                                          const StochasticOptions& options);

}  // namespace heritas
