#if defined(__x86_64__)

#include <immintrin.h>

#include <algorithm>

#include "heritas/simd/panel.hpp"

namespace heritas::simd::detail {
namespace {

using Shorts = Vector<std::int16_t, 32>;
using Ints = Vector<std::int32_t, 32>;

// A 16-bit sum holds this many pairs of 2 x -128.
constexpr Index run_length = 64;

// One plane at a time: sixteen registers hold the sums of its two halves for six columns.
template <int Columns>
HERITAS_AVX2 void multiply_plane(const Panel& panel, int plane, Index begin, Index end) {
  Shorts sums[Columns][2] = {};
  for (Index step = begin; step < end; ++step) {
    _mm_prefetch(panel.ahead + step * panel.ahead_stride, _MM_HINT_T1);
    const std::uint8_t* counts = panel.counts + step * Panel::width;
    const Ints halves[2] = {load<Ints>(counts) >> 2 * plane & 0x03030303,
                            load<Ints>(counts + 32) >> 2 * plane & 0x03030303};
#pragma GCC unroll 6
    for (int column = 0; column < Columns; ++column) {
      const __m256i limbs = _mm256_set1_epi32(panel.limbs[step * Panel::max_columns + column]);
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half)
        sums[column][half] += Shorts(_mm256_maddubs_epi16(__m256i(halves[half]), limbs));
    }
  }
#pragma GCC unroll 6
  for (int column = 0; column < Columns; ++column) {
#pragma GCC unroll 2
    for (int half = 0; half < 2; ++half) {
      std::int32_t* target = panel.sums + column * Panel::width + 16 * plane + 8 * half;
      const __m256i wide = _mm256_madd_epi16(__m256i(sums[column][half]), _mm256_set1_epi16(1));
      store(target, load<Ints>(target) + Ints(wide));
    }
  }
}

}  // namespace

void multiply_avx2(const Panel& panel) {
  with_constant<Panel::max_columns>(panel.columns, [&](auto columns) {
    for (Index begin = 0; begin < panel.steps; begin += run_length)
      for (int plane = 0; plane < 4; ++plane)
        multiply_plane<columns>(panel, plane, begin, std::min(panel.steps, begin + run_length));
  });
}

}  // namespace heritas::simd::detail

#endif
