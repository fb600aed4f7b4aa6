// Products of hard calls by bit counting. With allele counts x and y in {0, 1, 2},
//
//   x y = x + y - d,   d = [x = 1 or y = 1] + 2 [{x, y} = {0, 2}],
//
// so a sum of products needs only each variant's total and the sum of d, its "deficit".
#pragma once

#include <cstdint>

#include "heritas/index.hpp"

namespace heritas::simd {

constexpr Index popcount_lanes = 64;

// 32 samples of 64 variants: a bit for each call of one copy, and for each of two.
struct CallPlanes {
  std::uint32_t one[popcount_lanes];
  std::uint32_t two[popcount_lanes];
};

// The columns that a row needs. From row to row, neither limit falls.
struct Reach {
  Index begin, end;
};

// deficits (64 x 64): the sum of d over `words` x 32 samples, for each row and column variant.
// A cell outside its row's reach may be left at 0.
void count_deficits(const CallPlanes* rows, const CallPlanes* columns, Index words,
                    const Reach* reaches, std::int32_t* deficits);

}  // namespace heritas::simd
