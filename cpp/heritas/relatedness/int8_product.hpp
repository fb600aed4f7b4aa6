// sums_ik += sum_j w_j (x_ij - mean_j)(x_kj - mean_j), with x as each variant codes it.
//
// The tiles multiply (left x_i) by right (x_k - 1) exactly in int8; the rank-one centring terms
// are added in float64, with the weights as the plan represents them.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

// `scratch` grows to the size of the calls, and can serve the next block.
void add_int8_product(const Calls& calls, std::span<const WeightedVariant> variants,
                      Buffer<std::uint32_t>& scratch, PairSums& sums);

}  // namespace heritas
