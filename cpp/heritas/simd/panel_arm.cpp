#if defined(__aarch64__)

#include <arm_neon.h>

#include "heritas/simd/panel.hpp"

namespace heritas::simd::detail {
namespace {

// Four of the sixteen lanes at a time.
template <int Columns>
HERITAS_ARM_DOT void multiply_part(const Panel& panel, int part) {
  int32x4_t sums[Columns][4] = {};
  const uint8x16_t mask = vdupq_n_u8(3);
  for (Index step = 0; step < panel.steps; ++step) {
    __builtin_prefetch(panel.ahead + step * panel.ahead_stride, 0, 2);
    const uint8x16_t counts = vld1q_u8(panel.counts + step * Panel::width + 16 * part);
    const uint8x16_t planes[4] = {counts & mask, counts >> 2 & mask, counts >> 4 & mask,
                                  counts >> 6};
#pragma GCC unroll 6
    for (int column = 0; column < Columns; ++column) {
      const int8x16_t limbs =
          vreinterpretq_s8_u32(vld1q_dup_u32(panel.limbs + step * Panel::max_columns + column));
#pragma GCC unroll 4
      for (int plane = 0; plane < 4; ++plane)
        sums[column][plane] =
            vdotq_s32(sums[column][plane], vreinterpretq_s8_u8(planes[plane]), limbs);
    }
  }
#pragma GCC unroll 6
  for (int column = 0; column < Columns; ++column) {
#pragma GCC unroll 4
    for (int plane = 0; plane < 4; ++plane) {
      std::int32_t* target = panel.sums + column * Panel::width + 16 * plane + 4 * part;
      vst1q_s32(target, vld1q_s32(target) + sums[column][plane]);
    }
  }
}

}  // namespace

void multiply_arm(const Panel& panel) {
  with_constant<Panel::max_columns>(panel.columns, [&](auto columns) {
    for (int part = 0; part < 4; ++part) multiply_part<columns>(panel, part);
  });
}

}  // namespace heritas::simd::detail

#endif
