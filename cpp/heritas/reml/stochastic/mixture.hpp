// The components K_1 ... K_k (samples x samples) as REML sees them: on the contrasts, which are the
// vectors orthogonal to the fixed effects. With Q an orthonormal basis of those, C = I - QQ'.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "heritas/buffer.hpp"
#include "heritas/linalg/packed.hpp"

namespace heritas {

class Mixture {
 public:
  // `traces` are those of the K_k. `on_pass` is called for each pass over the components.
  Mixture(std::vector<std::shared_ptr<const Operator>> components, const Vector& traces,
          Matrix fixed_basis, std::function<void()> on_pass);

  Index components() const { return std::ssize(m_components); }
  Index samples() const { return m_fixed.rows(); }
  Index contrasts() const { return m_fixed.rows() - m_fixed.cols(); }
  // tr(C K_k)
  const Vector& traces() const { return m_traces; }
  // Whether a product with one sum of the components is cheaper than with several at once.
  bool is_stored() const { return !m_stored.empty(); }

  const Matrix& fixed_basis() const { return m_fixed; }
  // (sum_k weights[k] K_k) Q
  Matrix times_fixed(const Vector& weights) const;

  // C B
  Matrix project(ConstView<double> block) const;
  // C K_k B for every k, in float32 since there may be many
  std::vector<MatrixOf<float>> times_each(ConstView<double> block) const;
  // Column j is multiplied by A_j = C (sum_k weights[k][j] K_k) C. Rounding lets a little of Q into
  // any long iteration, so there A_j takes its mean eigenvalue, which cannot mislead a solver.
  Matrix times_sums(ConstView<double> block, const Matrix& weights);

 private:
  Matrix times(Index component, ConstView<double> block) const;
  PackedSymmetric stored_sum(const Vector& weights);

  std::vector<std::shared_ptr<const Operator>> m_components;
  std::vector<const PackedSymmetric*> m_stored;
  Matrix m_fixed;
  std::vector<MatrixOf<float>> m_fixed_images;
  std::function<void()> m_on_pass;
  Vector m_traces, m_sum_weights;
  Buffer<float> m_sum;
};

}  // namespace heritas
