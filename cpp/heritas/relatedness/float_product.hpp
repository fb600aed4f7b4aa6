// sums_ik += sum_j w_j (x_ij - mean_j)(x_kj - mean_j) for any real x, in float32 BLAS tiles, or in
// int16 where that is accurate enough. A missing value counts for nothing, at no extra cost.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

// Gathers standardised variants until there are enough to repay a pass over the pairs.
class FloatProduct {
 public:
  // `all_variants` is the number in the whole GRM.
  FloatProduct(PairSums& sums, Index all_variants);

  // Whether these would take int16, whose rounding is also the same in every band.
  bool suits_int16(std::span<const WeightedVariant> variants) const;

  // dosages: rows of `samples` values, with NaN for missing, indexed by WeightedVariant::row.
  void add(const float* dosages, std::span<const WeightedVariant> variants);
  void add(const Calls& calls, std::span<const WeightedVariant> variants);
  void flush();

 private:
  template <typename Standardise>
  void gather(std::span<const WeightedVariant> variants, const Standardise& standardise);
  void add_by_blas(ConstView<float> held);

  PairSums& m_sums;
  Index m_all_variants, m_depth;
  Buffer<float> m_standardised;
  Buffer<std::uint32_t> m_rounded;
  Index m_held = 0, m_run = 0;
};

}  // namespace heritas
