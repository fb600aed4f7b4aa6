// Turns a product in which missing calls were read as a stand-in into one in which they count for
// nothing. With c = x - mean as read, M the missing indicator and d = mean - stand-in, the wanted
// value is z = c + d M, so
//
//   sum_j w z_ij z_kj = sum_j w c_ij c_kj + S_ik + S_ki,
//   S_ik = sum over the variants j that sample i misses of w d (c_kj + d M_kj / 2).
#pragma once

#include <span>

#include "heritas/genotypes/calls.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

void add_missing_correction(const Calls& calls, std::span<const WeightedVariant> variants,
                            PairSums& sums);

}  // namespace heritas
