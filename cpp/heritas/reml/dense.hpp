// Exact REML on any number of stored GRMs, by Cholesky factors of
//
//   W = C V C + v Q Q',   v the mean eigenvalue of V on the contrasts,
//
// so that P = W^-1 - Q Q' / v, and V need be positive definite only on the contrasts.
//
// Small problems invert W in float64 at every step. Large ones factor it in float32 and refine the
// solve; the traces of their steps come from probes, made exact by one inversion near the optimum.
// They change to float64 if W proves ill-conditioned.
#pragma once

#include <optional>
#include <variant>

#include "heritas/linalg/square.hpp"
#include "heritas/reml/trace_probes.hpp"
#include "heritas/reml/trait_fit.hpp"

namespace heritas {

// Holds what traits on the same samples, with the same fixed effects, can share.
class DenseReml {
 public:
  DenseReml(std::vector<PackedSymmetric> grms, Matrix basis, bool is_large);

  const ProjectedGrms& grms() const { return m_grms; }

  TraitFit fit(const Vector& y, bool constrain);

  // The greatest log likelihood without the components marked absent, given the fit with them.
  std::optional<double> nested_log_likelihood(const Vector& y, bool constrain, const Fit& full,
                                              const std::vector<bool>& is_absent);

 private:
  class Likelihood;

  ProjectedGrms m_grms;
  std::optional<TraceProbes> m_probes;
  std::variant<std::monostate, Square<float>, Square<double>> m_square;
};

}  // namespace heritas
