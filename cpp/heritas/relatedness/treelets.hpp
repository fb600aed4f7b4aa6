// Treelet covariance smoothing (Crossett et al. 2013) of a symmetric n x n matrix A:
//
//   smoothed = B' T(B A B') B,   T zeroes the entries below lambda in absolute value.
//
// B is a product of n - 1 Jacobi rotations. Each decorrelates the most correlated pair of active
// indices, then retires the one left with less variance. B is never formed, so every step is
// O(n^2).
#pragma once

#include <vector>

#include "heritas/buffer.hpp"
#include "heritas/linalg/packed.hpp"

namespace heritas {

class Treelets {
 public:
  // Holds 12 n^2 bytes, and no reference to `matrix`.
  explicit Treelets(const PackedSymmetric& matrix);

  Index size() const { return m_size; }

  // out: the packed smoothed matrix. Calls must not overlap.
  void smooth(double lambda, float* out);

 private:
  struct Rotation {
    Index first, second;
    double cosine, sine;
  };

  void grow_tree(const PackedSymmetric& matrix);
  template <bool Inverse, typename In, typename Out>
  void transform(const In* packed, double lambda, Out* out);

  Index m_size, m_stride;
  std::vector<Rotation> m_rotations;
  Buffer<double> m_square;        // Working space.
  Buffer<double> m_coefficients;  // B A B', packed.
};

}  // namespace heritas
