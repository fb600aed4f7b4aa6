// The passes over the data that the restricted likelihood needs at one point, for several traits.
// On the contrasts, V = sum_k s_k K_k + s_e I and P = V^-1. The residual is the last component.
#pragma once

#include "heritas/reml/stochastic/probes.hpp"
#include "heritas/reml/stochastic/quadrature.hpp"

namespace heritas {

// A trait at one point. What is known already is kept, so that probes can be added.
struct Measurement {
  Index trait = 0;
  Vector variances;
  Index batches = 1;

  bool is_valid = true;  // false where V could not be solved
  double fit_form = 0;   // y'Py
  Vector forms;          // y'P K_k P y
  Matrix information;    // y'P K_k P K_l P y / 2
  double smallest_eigenvalue = 0;
  bool has_outliers = false;  // one eigenvalue holds much of the spread of V
  // For each batch of probes: the forms of every P K_k and then of log V; and of every K_k.
  std::vector<Forms> targets, controls;
  // With several components: Py, and P K_k P y.
  Matrix projected_y, sensitivity;
};

// The memory that Lanczos runs may take, and how many of them may share a pass.
struct RunLimits {
  Index dimensions;
  Index runs;
};

class Measurer {
 public:
  virtual ~Measurer() = default;
  virtual Vector start(Index trait) const = 0;
  virtual void measure(std::span<Measurement* const> wanted) = 0;
  // Py at a small step from the point measured.
  virtual Vector projected_y(const Measurement& measured, const Vector& step) const = 0;
};

// `traits` is samples x traits, among the contrasts. The arguments must outlive the result.
std::unique_ptr<Measurer> measure_one_component(Mixture& mixture, const Probes& probes,
                                                const Matrix& traits, RunLimits limits);
std::unique_ptr<Measurer> measure_components(Mixture& mixture, const Probes& probes,
                                             const Matrix& traits, RunLimits limits);

// The residual of a solve. Its square is the relative error of y'Py and of the log determinant,
// which both grow with the samples.
inline double solve_tolerance(Index samples) { return std::min(1e-3, std::sqrt(0.02 / samples)); }

// Notes what a run from the first batch of probes shows of V, whose nodes are `values`.
inline void describe_spectrum(const Quadrature& run, const Eigen::ArrayXd& values, Index probes,
                              Measurement& measurement) {
  const Eigen::ArrayXd counts = run.weights().rightCols(probes).rowwise().squaredNorm() / probes;
  const Eigen::ArrayXd spread = (values - (counts * values).sum() / counts.sum()).square();
  measurement.smallest_eigenvalue = values.minCoeff();
  measurement.has_outliers = spread.maxCoeff() > 0.01 * (counts * spread).sum();
}

}  // namespace heritas
