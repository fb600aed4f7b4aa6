// Stored GRMs as they act on the contrasts: C K_i C, with C = I - Q Q' for orthonormal fixed
// effects Q (samples x c). The identity counts as a last component, the residual.
#pragma once

#include <vector>

#include "heritas/linalg/packed.hpp"

namespace heritas {

class ProjectedGrms {
 public:
  ProjectedGrms(std::vector<PackedSymmetric> grms, Matrix basis);

  Index samples() const { return m_basis.rows(); }
  Index contrasts() const { return samples() - m_basis.cols(); }
  Index components() const { return std::ssize(m_grms) + 1; }
  const std::vector<PackedSymmetric>& grms() const { return m_grms; }
  const Matrix& basis() const { return m_basis; }

  // C X
  Matrix project(Matrix block) const;
  // The columns C K_i x, for x among the contrasts
  Matrix multiply_each(const Vector& x) const;
  // V Q, for V = sum_i variances[i] K_i
  Matrix times_basis(const Vector& variances) const;

  // tr(Q'K_i Q), tr(C K_i) and tr(C K_i C K_j)
  const Vector& basis_traces() const { return m_basis_traces; }
  Vector traces() const { return m_trace_products.rightCols<1>(); }
  const Matrix& trace_products() const { return m_trace_products; }

 private:
  std::vector<PackedSymmetric> m_grms;
  Matrix m_basis;
  std::vector<Matrix> m_times_basis;
  Vector m_basis_traces;
  Matrix m_trace_products;
};

// Moment estimates from tr(C K_i C K_j) and y'C K_i C y, moved to where V is likely to be valid.
Vector moment_start(const Matrix& trace_products, const Vector& quadratic_forms);

}  // namespace heritas
