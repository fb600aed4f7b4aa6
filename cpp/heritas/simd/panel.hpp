// A panel of 2-bit counts times a few columns of int8 limbs, in int32:
//
//   sums[column][plane][lane] += sum over step and j < 4 of
//       (counts[step][lane][j] >> 2 * plane & 3) * limbs[step][column][j]
//
// with 4 planes, 16 lanes and counts of at most 2. The counts are unpacked in registers, so a
// product reads a quarter of the bytes that an int8 matrix would take.
#pragma once

#include <cstdint>
#include <type_traits>

#include "heritas/index.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::simd {

struct Panel {
  static constexpr int width = 64;       // Bytes in a step, and sums in a column.
  static constexpr int max_columns = 6;  // Also the stride of the limbs.
  static constexpr int max_steps = 128;

  const std::uint8_t* counts;
  Index steps;
  const std::uint32_t* limbs;
  int columns;
  std::int32_t* sums;
  // Memory that will be wanted soon, fetched a stride at each step.
  const std::uint8_t* ahead;
  Index ahead_stride;
};

void multiply(const Panel& panel);

namespace detail {

void multiply_avx512(const Panel& panel);
void multiply_avx2(const Panel& panel);
void multiply_arm(const Panel& panel);

// Calls body with `count`, which is from 1 to Most, as a constant.
template <int Most, typename Body>
void with_constant(int count, const Body& body) {
  if (count == Most) return body(std::integral_constant<int, Most>());
  if constexpr (Most > 1) with_constant<Most - 1>(count, body);
}

}  // namespace detail
}  // namespace heritas::simd
