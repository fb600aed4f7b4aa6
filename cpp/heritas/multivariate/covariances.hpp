// The multivariate model: for records x traits Y, Var(Y) = sum_k K_k (x) G_k, where the last term
// is the residual, with K = I. Its parameters are the lower triangles of the G_k, row after row.
#pragma once

#include <optional>
#include <vector>

#include "heritas/reml/driver.hpp"

namespace heritas {

using Matrices = std::vector<Matrix>;

constexpr Index pair_count(Index traits) { return traits * (traits + 1) / 2; }
constexpr Index pair_index(Index a, Index b) {
  return a < b ? pair_count(b) + a : pair_count(a) + b;
}

Vector pack(const Matrices& matrices);
Matrices unpack(const Vector& parameters, Index traits);
// The derivatives of sum_k tr(S_k G_k), in which a covariance counts twice.
Vector pack_gradient(const Matrices& gradients);

// Its log likelihood is -(log|V| + log|X'V^-1 X| + y'Py) / 2.
class CovarianceModel : public Evaluator {
 public:
  CovarianceModel(Index traits, Index terms) : m_traits(traits), m_terms(terms) {}

  Index traits() const { return m_traits; }
  Index terms() const { return m_terms; }
  Index parameters() const { return m_terms * pair_count(m_traits); }

 private:
  Index m_traits, m_terms;
};

// Algebra on traits x traits matrices, where a call to BLAS would cost more than the work.
Matrix times(const Matrix& a, const Matrix& b);                      // A B
Matrix cross(const Matrix& a, const Matrix& b);                      // A'B
Matrix congruent(const Matrix& symmetric, const Matrix& transform);  // T'S T
std::optional<Matrix> cholesky_root(const Matrix& symmetric);        // L, where L L' = S
Matrix lower_inverse(const Matrix& lower);

// Combinations Y T of the traits in which the base is I and G is diag(values), largest first.
struct Canonical {
  Vector values;
  Matrix transform;  // T
  Matrix inverse;    // T^-1
  double base_log_determinant;
};
// Nothing unless the base is positive definite.
std::optional<Canonical> canonical(const Matrix& g, const Matrix& base);

}  // namespace heritas
