// Functions of V = scale A + shift I between start vectors S (samples x width), where A is a
// weighted sum of the components. One Lanczos run on A serves every scale and shift:
//
//   S'f(V)S = W'diag(f(scale * nodes + shift))W,
//
// with the nodes and weights W of block Gauss quadrature. The block also deflates: within a few
// steps it holds the outlying eigenvectors of structured and family samples.
#pragma once

#include <optional>
#include <span>

#include "heritas/linalg/lanczos.hpp"
#include "heritas/reml/stochastic/mixture.hpp"

namespace heritas {

class Quadrature {
 public:
  // What V must be solved to: the relative residual, of any combination of the start vectors.
  struct Goal {
    double scale, shift, tolerance;
  };

  Quadrature(ConstView<double> start, Vector component_weights, Index most_dimensions);

  // Extends the runs, sharing their passes, until each meets its goal or fails to.
  static void converge(Mixture& mixture, std::span<Quadrature* const> runs,
                       std::span<const Goal> goals);
  // False if V is not positive definite, or too near singular for the run's length.
  bool meets(const Goal& goal) const;

  Eigen::ArrayXd nodes() const { return m_ritz.values; }
  // nodes x width
  const Matrix& weights() const { return m_weights; }
  // T'f(V)T and f(V)T, given f at the nodes. T is `count` of the start vectors, from `first`.
  Matrix form(const Vector& values, Index first, Index count) const;
  Matrix apply(const Vector& values, Index first, Index count) const;

  // Frees the basis. The run can then neither be extended nor applied.
  void release() { m_run.reset(); }

 private:
  bool wants_step(const Goal& goal) const;
  void decompose();

  std::optional<Lanczos> m_run;
  Vector m_component_weights;
  Index m_start_rank, m_most_dimensions;
  Eigenpairs m_ritz;
  Matrix m_weights, m_leaks;
};

}  // namespace heritas
