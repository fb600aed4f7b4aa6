// sums_ik += sum_j w_j (x_ij - mean_j)(x_kj - mean_j) for dosages, in float32 BLAS tiles.
// A missing dosage (NaN) counts for nothing.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

// Gathers standardised variants until there are enough to repay a pass over the pairs.
class FloatProduct {
 public:
  explicit FloatProduct(PairSums& sums);

  // dosages: rows of `samples` values, indexed by WeightedVariant::row.
  void add(const float* dosages, std::span<const WeightedVariant> variants);
  void flush();

 private:
  PairSums& m_sums;
  Index m_depth;
  Buffer<float> m_standardised;
  Index m_held = 0;
};

}  // namespace heritas
