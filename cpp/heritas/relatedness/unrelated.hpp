// Unrelated samples: a large independent set in the graph of related pairs, in O(samples + pairs).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "heritas/linalg/packed.hpp"

namespace heritas {

// starts[i]: the number of entries above `cutoff` left of the diagonal in the rows before i.
std::vector<Index> count_related(const PackedSymmetric& grm, float cutoff);

// Those entries in stored order: their columns (`first`), rows (`second`) and values.
void list_related(const PackedSymmetric& grm, float cutoff, std::span<const Index> starts,
                  std::int32_t* first, std::int32_t* second, float* values);

// Narrows `kept`, from the eligible samples to a set of them with no listed pair.
//
// It takes the sample with the fewest remaining relatives (the earliest, on a tie) until none is
// left. Then it walks among sets of that size, exchanging one sample for another, and takes every
// sample that this frees. Last, it makes every exchange that lowers the sum of `ranks`.
void choose_unrelated(std::span<const std::int32_t> first, std::span<const std::int32_t> second,
                      std::span<const std::int64_t> ranks, bool* kept);

}  // namespace heritas
