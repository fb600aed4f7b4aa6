#if defined(__x86_64__)

#include <immintrin.h>

#include "heritas/simd/panel.hpp"

namespace heritas::simd::detail {
namespace {

using Ints = Vector<std::int32_t, 64>;

// Planes are masked but not shifted: the unsigned operand has room, and the sums shift once.
template <int Columns>
HERITAS_AVX512 void multiply_columns(const Panel& panel) {
  Ints sums[Columns][4] = {};
  const std::uint8_t* ahead = panel.ahead;
  for (Index step = 0; step < panel.steps; ++step, ahead += panel.ahead_stride) {
    _mm_prefetch(ahead, _MM_HINT_T1);
    const Ints counts = load<Ints>(panel.counts + step * Panel::width);
    Ints planes[4];
#pragma GCC unroll 4
    for (int plane = 0; plane < 4; ++plane)
      planes[plane] = counts & static_cast<int>(0x03030303u << 2 * plane);
#pragma GCC unroll 6
    for (int column = 0; column < Columns; ++column) {
      const __m512i limbs = _mm512_set1_epi32(panel.limbs[step * Panel::max_columns + column]);
#pragma GCC unroll 4
      for (int plane = 0; plane < 4; ++plane) {
        // With the intrinsic, GCC copies every accumulator around each use.
        Ints sum = sums[column][plane];
        asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(planes[plane]), "v"(limbs));
        sums[column][plane] = sum;
      }
    }
  }
#pragma GCC unroll 6
  for (int column = 0; column < Columns; ++column) {
#pragma GCC unroll 4
    for (int plane = 0; plane < 4; ++plane) {
      std::int32_t* target = panel.sums + column * Panel::width + 16 * plane;
      store(target, load<Ints>(target) + (sums[column][plane] >> 2 * plane));
    }
  }
}

}  // namespace

void multiply_avx512(const Panel& panel) {
  with_constant<Panel::max_columns>(panel.columns,
                                    [&](auto columns) { multiply_columns<columns>(panel); });
}

}  // namespace heritas::simd::detail

#endif
