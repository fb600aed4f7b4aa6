#include "heritas/multivariate/covariances.hpp"

#include <Eigen/Eigenvalues>
#include <cmath>

namespace heritas {

Vector pack(const Matrices& matrices) {
  const Index traits = matrices.front().rows();
  Vector parameters(std::ssize(matrices) * pair_count(traits));
  Index place = 0;
  for (const Matrix& matrix : matrices)
    for (Index a = 0; a < traits; ++a)
      for (Index b = 0; b <= a; ++b) parameters[place++] = matrix(a, b);
  return parameters;
}

Matrices unpack(const Vector& parameters, Index traits) {
  Matrices matrices(parameters.size() / pair_count(traits), Matrix(traits, traits));
  Index place = 0;
  for (Matrix& matrix : matrices)
    for (Index a = 0; a < traits; ++a)
      for (Index b = 0; b <= a; ++b) matrix(a, b) = matrix(b, a) = parameters[place++];
  return matrices;
}

Vector pack_gradient(const Matrices& gradients) {
  Matrices folded = gradients;
  for (Matrix& matrix : folded)
    for (Index a = 0; a < matrix.rows(); ++a)
      for (Index b = 0; b < a; ++b) matrix(a, b) += matrix(b, a);
  return pack(folded);
}

Matrix times(const Matrix& a, const Matrix& b) { return a.lazyProduct(b); }

Matrix cross(const Matrix& a, const Matrix& b) { return a.transpose().lazyProduct(b); }

Matrix congruent(const Matrix& symmetric, const Matrix& transform) {
  return cross(transform, times(symmetric, transform));
}

std::optional<Matrix> cholesky_root(const Matrix& symmetric) {
  Matrix root = Matrix::Zero(symmetric.rows(), symmetric.rows());
  for (Index a = 0; a < root.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      double rest = symmetric(a, b);
      for (Index c = 0; c < b; ++c) rest -= root(a, c) * root(b, c);
      if (a == b && !(rest > 0 && std::isfinite(rest))) return std::nullopt;
      root(a, b) = a == b ? std::sqrt(rest) : rest / root(b, b);
    }
  }
  return root;
}

Matrix lower_inverse(const Matrix& lower) {
  Matrix inverse = Matrix::Zero(lower.rows(), lower.rows());
  for (Index a = 0; a < lower.rows(); ++a) {
    inverse(a, a) = 1 / lower(a, a);
    for (Index b = 0; b < a; ++b) {
      double sum = 0;
      for (Index c = b; c < a; ++c) sum += lower(a, c) * inverse(c, b);
      inverse(a, b) = -sum * inverse(a, a);
    }
  }
  return inverse;
}

std::optional<Canonical> canonical(const Matrix& g, const Matrix& base) {
  const auto root = cholesky_root(base);
  if (!root || !g.allFinite()) return std::nullopt;
  const Matrix whitening = lower_inverse(*root).transpose();
  // The solver sorts upwards, so it is given -G.
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(-congruent(g, whitening));
  const Matrix vectors = solver.eigenvectors();
  return Canonical{-solver.eigenvalues(), times(whitening, vectors),
                   times(*root, vectors).transpose(), 2 * root->diagonal().array().log().sum()};
}

}  // namespace heritas
