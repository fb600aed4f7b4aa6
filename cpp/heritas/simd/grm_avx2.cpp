#if defined(__x86_64__)
#include <immintrin.h>

#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::simd {
namespace {

using Int32s = Vector<std::int32_t, 32>;

HERITAS_AVX2 void expand(const std::uint32_t* words, const std::uint8_t* tables, Index groups,
                         std::uint8_t* panel) {
  const __m256i code_bits = _mm256_set1_epi8(3), table_starts = _mm256_set1_epi32(0x0c080400);
  for (Index group = 0; group < groups; ++group) {
    for (int half = 0; half < 2; ++half) {
      auto word = load<__m256i>(words + group * panel_samples + 8 * half);
      for (Index quad = 4 * group; quad < 4 * group + 4; ++quad) {
        const __m256i table = _mm256_broadcastsi128_si256(load<__m128i>(tables + 16 * quad));
        store(panel + quad * panel_quad_bytes + 32 * half,
              _mm256_shuffle_epi8(table, (word & code_bits) | table_starts));
        word = _mm256_srli_epi32(word, 2);
      }
    }
  }
}

HERITAS_AVX2 inline void add_scaled(__m128i sums, __m256d scale, double* out) {
  _mm256_storeu_pd(out, _mm256_fmadd_pd(_mm256_cvtepi32_pd(sums), scale, _mm256_loadu_pd(out)));
}

HERITAS_AVX2 void tile(const std::uint8_t* left, const std::uint8_t* right, Index panel_stride,
                       Index quads, double scale, double* out) {
  constexpr int rows = 4;
  const __m256i ones = _mm256_set1_epi16(1);
  for (int panel = 0; panel < tile_panels; ++panel, right += panel_stride) {
    for (Index first = 0; first < panel_samples; first += rows) {
      Int32s sums[2 * rows] = {};
      for (Index offset = 0; offset < quads * panel_quad_bytes; offset += panel_quad_bytes) {
#pragma GCC unroll 8
        for (int index = 0; index < 2 * rows; ++index) {
          const __m256i pairs = _mm256_maddubs_epi16(
              _mm256_set1_epi32(load<int>(left + offset + 4 * (first + index / 2))),
              load<__m256i>(right + offset + 32 * (index % 2)));
          sums[index] += reinterpret_cast<Int32s>(_mm256_madd_epi16(pairs, ones));
        }
      }
#pragma GCC unroll 8
      for (int index = 0; index < 2 * rows; ++index) {
        double* target = out + (first + index / 2) * tile_columns + 16 * panel + 8 * (index % 2);
        const auto eight = reinterpret_cast<__m256i>(sums[index]);
        add_scaled(_mm256_castsi256_si128(eight), _mm256_set1_pd(scale), target);
        add_scaled(_mm256_extracti128_si256(eight, 1), _mm256_set1_pd(scale), target + 4);
      }
    }
  }
}

HERITAS_AVX2 void sum_rows(const StripRow* rows, std::span<const std::int32_t> chosen,
                           float* sums) {
  for (int quarter = 0; quarter < 4; ++quarter) {
    const int first_word = 8 * (quarter % 2), first_place = 8 * (quarter / 2);
    __m256 totals[8] = {};
    for (const std::int32_t& index : chosen) {
      if (quarter == 0) prefetch_ahead(rows, index);
      const __m128 values = _mm_loadu_ps(rows[index].values);
      const __m256 table = _mm256_set_m128(values, values);
      const __m256i codes =
          _mm256_srli_epi32(load<__m256i>(rows[index].codes + first_word), 2 * first_place);
#pragma GCC unroll 8
      for (int place = 0; place < 8; ++place)
        totals[place] += _mm256_permutevar_ps(table, _mm256_srli_epi32(codes, 2 * place));
    }
#pragma GCC unroll 8
    for (int place = 0; place < 8; ++place)
      _mm256_storeu_ps(sums + 16 * (first_place + place) + first_word, totals[place]);
  }
}

}  // namespace

// Pairs of byte products saturate at 16 bits: 2 x (2 x 64) x 127 is the most that fits.
const GrmKernels avx2_grm{64, expand, tile, sum_rows};

}  // namespace heritas::simd
#endif
