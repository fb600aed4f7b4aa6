// sums_ik += sum_j w_j (x_ij - mean_j)(x_kj - mean_j), with x as each variant codes it.
//
// With each weight as scale * left * right, the tiles multiply (left x_i) by right (x_k - 1)
// exactly in int8.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

void add_int8_product(const Calls& calls, std::span<const WeightedVariant> variants,
                      Buffer<std::uint32_t>& scratch, PairSums& sums);

}  // namespace heritas
