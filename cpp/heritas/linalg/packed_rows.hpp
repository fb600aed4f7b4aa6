// Entry-wise work on packed symmetric matrices, for regressions over pairs of samples.
#pragma once

#include "heritas/linalg/packed.hpp"

namespace heritas {

// out = D (A + left right') D, packed, with D = diag(factors).
void update_packed(const float* matrix, const Matrix& left, const Matrix& right,
                   const Vector& factors, float* out);

// Row i, column a (a + 1) / 2 + b: the sum over k != i of A_ik B_ik, for matrices a >= b.
Matrix off_diagonal_products(const std::vector<PackedSymmetric>& matrices);

struct Histogram {
  std::vector<Index> counts;
  float low, high;
};

// Equal bins from the least entry below the diagonal to the greatest.
Histogram off_diagonal_histogram(const PackedSymmetric& matrix, Index bins);

}  // namespace heritas
