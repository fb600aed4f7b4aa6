// Block Lanczos. From a start block S (size x width) it grows an orthonormal basis B with
//
//   A B = B T + F C,   S = B R,
//
// where the frontier F is the next block, orthogonal to B. Then S'f(A)S is close to R'f(T)R, and
// the eigenpairs of T give those of A. Directions that add nothing leave the frontier, so it may
// narrow, and is empty once B spans an invariant subspace.
//
// B is kept in float32 and fully reorthogonalised, which also absorbs an operator's rounding.
#pragma once

#include <cstdint>
#include <vector>

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/operator.hpp"

namespace heritas {

class Lanczos {
 public:
  explicit Lanczos(ConstView<double> start);

  const Matrix& frontier() const { return m_frontier; }
  // Moves the frontier into the basis, given A F. Callers may share one product between runs.
  void extend(Matrix image);

  Index dimension() const { return m_projection.rows(); }
  const Matrix& projection() const { return m_projection; }
  const Matrix& coupling() const { return m_coupling; }
  // R, until the run is compressed.
  Matrix start_coordinates() const;

  // B X
  Matrix expand(ConstView<double> coordinates) const;
  // Keeps only these eigenpairs of T: a thick restart.
  void compress(const Eigenpairs& kept);

 private:
  Matrix coordinates_of(ConstView<double> block) const;
  void add_expansion(double multiple, ConstView<double> coordinates, View<double> out) const;

  std::vector<MatrixOf<float>> m_basis;
  Matrix m_frontier, m_projection, m_coupling, m_start;
  double m_magnitude = 0;
};

// Entries of 1 and -1 at random. Each `stream` of a seed is independent of the others.
Matrix random_signs(Index rows, Index columns, std::uint64_t seed, std::uint64_t stream);

struct LeadingEigenpairs : Eigenpairs {
  Vector residuals;  // |A v - value v|, relative to the value
  bool converged;
  int passes;
};

// The `count` largest eigenpairs, to a relative residual of `tolerance` if `max_passes` allow.
LeadingEigenpairs leading_eigenpairs(const Operator& matrix, Index count, double tolerance,
                                     int max_passes, std::uint64_t seed);

}  // namespace heritas
