// LDAK's weights: the w >= 0 that minimises |C w - 1|^2, where C is symmetric, has a unit diagonal,
// and is zero outside a band. C may be indefinite or singular.
//
// Mehrotra's interior-point method solves w_j s_j = 0, s = C (C w - 1), w and s >= 0. Each of its
// 10 to 20 steps factors C'C + diag(s / w) within its band: O(variants x window^2). Where the
// minimum is not unique, it shares the weight among the alternatives.
#pragma once

#include <cstdint>
#include <span>

#include "heritas/linalg/matrix.hpp"

namespace heritas::ld {

// The entries right of the diagonal, as ValueBand lays them out.
struct UpperBand {
  std::span<const std::int64_t> ends;
  const double* values;
};

// The solution for the rows and columns [start, stop) of C.
Vector nonnegative_weights(const UpperBand& matrix, Index start, Index stop);

}  // namespace heritas::ld
