// Generalised least squares for each variant x, with covariates Q and covariance s V, where
// V = h K + (1 - h) I and REML gives s and h:
//
//   beta = x'Py / x'Px,   se = (s / x'Px)^1/2,   P = V^-1 - V^-1 Q (Q'V^-1 Q)^-1 Q'V^-1.
//
// With C = I - QQ' and L L' = C V C + QQ', P is C L^-T L^-1 C. So each variant costs one float32
// product with a triangle, n^2 / 2 multiply-adds. A missing call takes its variant's mean.
//
// REML needs no factor of its own. L^-1, formed at a predicted h, gives the exact slope of the
// likelihood there. If the step that remains is small it is applied to first order; if not, the
// factor is formed again.
#pragma once

#include <functional>

#include "heritas/association/tests.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/linalg/square.hpp"
#include "heritas/reml/projected_grms.hpp"

namespace heritas {

struct Polygenic {
  double h;
  bool is_settled;     // false if V turned singular first, or the steps did not end
  double trace_error;  // the probes' error, which a fit to a similar GRM will nearly share
};

class MixedScan {
 public:
  explicit MixedScan(Index samples) : m_whitener(samples) {}

  Index samples() const { return m_whitener.size(); }

  // Sets the model for the tests that follow.
  Polygenic fit(const PackedSymmetric& grm, const Matrix& basis, const Vector& y,
                double trace_error);

  Tests test(const Calls& calls) const;
  // `dosages` is variants x samples, with NaN for missing.
  Tests test(ConstView<float> dosages) const;

 private:
  // fill(first, rows) writes the dosages of the variants from `first` on.
  Tests test(Index variants, const std::function<void(Index, View<float>)>& fill) const;
  // False if V is too near singular on the contrasts.
  bool invert(const ProjectedGrms& grm, double h);
  // tr(P)
  double inverse_trace() const;
  // L^-1 x and L^-T x
  Vector whitened(const Vector& x) const;
  Vector transposed_times(const Vector& x) const;
  // Each row x becomes L^-1 C x.
  void whiten(View<float> rows) const;

  Square<float> m_whitener;  // L^-1
  MatrixOf<float> m_basis;   // Q'
  Vector m_y;                // its product with a whitened x is x'Py
  double m_variance = 0;     // s
  double m_adjustment = 1;   // of x'Px, for the last step in h
};

}  // namespace heritas
