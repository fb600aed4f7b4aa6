// sums_ik += sum_j z_ji z_jk, with real values z rounded to 16 bits.
//
// Each sample's values in a run of variants share one scale, which makes their norm the root of
// the largest int32. No product of two runs can then overflow. Shorter runs keep more digits, and
// longer ones come nearer to twice the speed of float32.
#pragma once

#include <span>

#include "heritas/buffer.hpp"
#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

// The longest run that keeps a GRM of `all_variants` accurate, since errors average out over them.
// It is 0 if float32 would be as fast, as it is on most CPUs.
Index longest_int16_run(std::span<const WeightedVariant> variants, Index samples,
                        Index all_variants);

// `values` is z, as variants x samples.
void add_int16_product(ConstView<float> values, Index run, Buffer<std::uint32_t>& scratch,
                       PairSums& sums);

}  // namespace heritas
