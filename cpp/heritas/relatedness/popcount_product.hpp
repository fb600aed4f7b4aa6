// sums_ik += sum_j w_j (x_ij - mean_j)(x_kj - mean_j), by counting bits.
//
// Variants are sorted by weight, and up to eight neighbours share one 15-bit weight. Their two-bit
// products fill a 16-bit lane, whose popcount is multiplied once. That outruns int8 where weights
// are equal or lie close, as they do among very many variants.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

// `share` is the part of the GRM's variants that `calls` holds, since errors average out over all.
// Returns false, having added nothing, if the CPU or the weights do not suit it.
bool add_popcount_product(const Calls& calls, std::span<const WeightedVariant> variants,
                          double share, Buffer<std::uint32_t>& scratch, PairSums& sums);

}  // namespace heritas
