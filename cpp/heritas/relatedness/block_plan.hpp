// Writes real weights as products of small integers, so that int8 dot products can carry them:
//
//   w_j = sum over j's terms of scale(block) * left * right.
//
// Each block's scale is chosen to fit as many weights as it can in one term. The few that fit no
// block take a coarse term and then a fine one for what is left.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

struct Term {
  std::int32_t variant;  // a position in the planned list
  std::int16_t left;     // 0 to max_left
  std::int16_t right;    // -127 to 127
};

struct Block {
  double scale;
  Index end;  // of its terms: a multiple of 4, padded with zero terms
};

struct BlockPlan {
  std::vector<Term> terms;
  std::vector<Block> blocks;
};

BlockPlan plan_blocks(std::span<const WeightedVariant> variants, int max_left);

}  // namespace heritas
