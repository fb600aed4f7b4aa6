// tr(P K_i) from random probes Z, for the steps between exact inversions.
//
// PZ is regressed on the K_j Z. The fitted part has exact traces, tr(K_j K_i), so only what is not
// linear in the K_j carries Monte Carlo error. Once the traces are known exactly at one point, the
// probes need only give their change from there.
#pragma once

#include "heritas/reml/projected_grms.hpp"

namespace heritas {

class TraceProbes {
 public:
  struct Estimate {
    Vector traces;
    Matrix by_probe;  // probes x components: deviations whose mean is the Monte Carlo error
  };

  explicit TraceProbes(const ProjectedGrms& grms);

  // With the trait, they fill a whole number of vector registers.
  static constexpr Index count = 31;

  const Matrix& probes() const { return m_products.back(); }
  Estimate estimate(const Matrix& projected_probes) const;

 private:
  std::vector<Matrix> m_products;  // C K_i Z
  std::vector<Matrix> m_overlaps;  // for each probe, (K_i z)'(K_j z)
  Matrix m_regression, m_trace_products;
};

}  // namespace heritas
