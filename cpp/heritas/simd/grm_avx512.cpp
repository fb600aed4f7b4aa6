#if defined(__x86_64__)
// GCC 12 warns of the deliberately undefined vectors in its own header.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::simd {
namespace {

HERITAS_AVX512 void expand(const std::uint32_t* words, const std::uint8_t* tables, Index groups,
                           std::uint8_t* panel) {
  const __m512i code_bits = _mm512_set1_epi8(3), table_starts = _mm512_set1_epi32(0x0c080400);
  for (Index group = 0; group < groups; ++group) {
    __builtin_prefetch(words + (group + 16) * panel_samples);
    __m512i word = _mm512_loadu_si512(words + group * panel_samples);
    for (Index quad = 4 * group; quad < 4 * group + 4; ++quad) {
      const __m512i table = _mm512_broadcast_i32x4(load<__m128i>(tables + 16 * quad));
      const __m512i places = (word & code_bits) | table_starts;
      _mm512_storeu_si512(panel + quad * panel_quad_bytes, _mm512_shuffle_epi8(table, places));
      word = _mm512_srli_epi32(word, 2);
    }
  }
}

HERITAS_AVX512 inline void add_scaled(__m256i sums, __m512d scale, double* out) {
  _mm512_storeu_pd(out, _mm512_fmadd_pd(_mm512_cvtepi32_pd(sums), scale, _mm512_loadu_pd(out)));
}

constexpr int rows_at_once = 8;

[[gnu::always_inline]] HERITAS_AVX512 inline void add_rows(const __m512i* sums, double scale,
                                                           double* out) {
#pragma GCC unroll 24
  for (int index = 0; index < rows_at_once * tile_panels; ++index) {
    add_scaled(_mm512_castsi512_si256(sums[index]), _mm512_set1_pd(scale), out + 16 * index);
    add_scaled(_mm512_extracti64x4_epi64(sums[index], 1), _mm512_set1_pd(scale),
               out + 16 * index + 8);
  }
}

HERITAS_AVX512 void tile(const std::uint8_t* left, const std::uint8_t* right, Index panel_stride,
                         Index quads, double scale, double* out) {
  for (Index first = 0; first < panel_samples; first += rows_at_once) {
    __m512i sums[rows_at_once * tile_panels];
#pragma GCC unroll 24
    for (int index = 0; index < rows_at_once * tile_panels; ++index)
      sums[index] = _mm512_setzero_si512();
    for (Index offset = 0; offset < quads * panel_quad_bytes; offset += panel_quad_bytes) {
      __m512i columns[tile_panels];
#pragma GCC unroll 3
      for (int panel = 0; panel < tile_panels; ++panel)
        columns[panel] = _mm512_loadu_si512(right + panel * panel_stride + offset);
#pragma GCC unroll 8
      for (int row = 0; row < rows_at_once; ++row) {
        const __m512i quad = _mm512_set1_epi32(load<int>(left + offset + 4 * (first + row)));
        // As assembly, because GCC copies or spills accumulators around the intrinsic.
#pragma GCC unroll 3
        for (int panel = 0; panel < tile_panels; ++panel)
          asm("vpdpbusd %2, %1, %0"
              : "+v"(sums[row * tile_panels + panel])
              : "v"(quad), "v"(columns[panel]));
      }
    }
    add_rows(sums, scale, out + first * tile_columns);
  }
}

constexpr int int16_rows = 4;

template <bool IsFirst>
[[gnu::always_inline]] HERITAS_AVX512 inline void multiply_pair(const std::uint32_t* left,
                                                                const std::uint32_t* right,
                                                                Index panel_stride, __m512* sums) {
  __m512i columns[tile_panels];
#pragma GCC unroll 3
  for (int panel = 0; panel < tile_panels; ++panel)
    columns[panel] = _mm512_loadu_si512(right + panel * panel_stride);
#pragma GCC unroll 12
  for (int index = 0; index < int16_rows * tile_panels; ++index) {
    const __m512i own = _mm512_set1_epi32(left[index / tile_panels]);
    if constexpr (IsFirst) {
      asm("vpmaddwd %2, %1, %0" : "=v"(sums[index]) : "v"(own), "v"(columns[index % tile_panels]));
    } else {
      asm("vpdpwssd %2, %1, %0" : "+v"(sums[index]) : "v"(own), "v"(columns[index % tile_panels]));
    }
  }
}

HERITAS_AVX512 void int16_tile(const std::uint32_t* left, const std::uint32_t* right,
                               Index panel_stride, Index runs, Index pairs, float* out) {
  const Index run_words = (pairs + 1) * panel_samples, words = runs * run_words;
  for (Index first = 0; first < panel_samples; first += int16_rows) {
    // The last rows fetch what the next call will read.
    const Index ahead = first + int16_rows == panel_samples ? words : 256;
    __m512 totals[int16_rows * tile_panels] = {};
    for (Index start = 0; start < words; start += run_words) {
      const Index scales = start + pairs * panel_samples;
      __m512 sums[int16_rows * tile_panels];  // int32, until they are converted in place
      _mm_prefetch(left + start + ahead, _MM_HINT_T0);
      _mm_prefetch(left + scales + ahead, _MM_HINT_T0);
      multiply_pair<true>(left + start + first, right + start, panel_stride, sums);
      for (Index offset = start + panel_samples; offset < scales; offset += panel_samples) {
        _mm_prefetch(left + offset + ahead, _MM_HINT_T0);
        multiply_pair<false>(left + offset + first, right + offset, panel_stride, sums);
      }
#pragma GCC unroll 12
      for (int index = 0; index < int16_rows * tile_panels; ++index) {
        asm("vcvtdq2ps %0, %0" : "+v"(sums[index]));
        totals[index] += sums[index] *
                         load<__m512>(right + scales + index % tile_panels * panel_stride) *
                         load<float>(left + scales + first + index / tile_panels);
      }
    }
    float* target = out + first * tile_columns;
#pragma GCC unroll 12
    for (int index = 0; index < int16_rows * tile_panels; ++index)
      store(target + 16 * index, load<__m512>(target + 16 * index) + totals[index]);
  }
}

// Where x_i is 2 this keeps x_k's bits, where it is 0 it flips them, and otherwise one bit is set.
HERITAS_AVX512_POPCOUNT void popcount_tile(const std::uint32_t* left, const std::uint32_t* masks,
                                           const std::uint32_t* right, Index panel_stride,
                                           const std::int16_t* multiples, Index groups,
                                           double scale, double* out) {
  for (Index first = 0; first < panel_samples; first += rows_at_once) {
    __m512i sums[rows_at_once * tile_panels];
#pragma GCC unroll 24
    for (int index = 0; index < rows_at_once * tile_panels; ++index)
      sums[index] = _mm512_setzero_si512();
    for (Index offset = 0; offset < groups * panel_samples; offset += panel_samples) {
      const __m512i pair = _mm512_set1_epi32(load<int>(multiples + offset / 8));
#pragma GCC unroll 8
      for (int row = 0; row < rows_at_once; ++row) {
        const __m512i own = _mm512_set1_epi32(left[offset + first + row]);
        const __m512i mask = _mm512_set1_epi32(masks[offset + first + row]);
        // The logic overwrites its operand, and a fresh load is cheaper than a copy.
#pragma GCC unroll 3
        for (int panel = 0; panel < tile_panels; ++panel) {
          __m512i bits;
          asm("vmovdqa32 %2, %1\n\tvpternlogd $0x95, %4, %3, %1\n\t"
              "vpopcntw %1, %1\n\tvpdpwssd %5, %1, %0"
              : "+v"(sums[row * tile_panels + panel]), "=&v"(bits)
              : "m"(*reinterpret_cast<const __m512i*>(right + panel * panel_stride + offset)),
                "v"(mask), "v"(own), "v"(pair));
        }
      }
    }
    add_rows(sums, scale, out + first * tile_columns);
  }
}

// A permutation reads four bits of its index, so each shift serves two samples.
HERITAS_AVX512 void sum_rows(const StripRow* rows, std::span<const std::int32_t> chosen,
                             float* sums) {
  const __m512i by_high_bits = _mm512_set_epi32(3, 3, 3, 3, 2, 2, 2, 2, 1, 1, 1, 1, 0, 0, 0, 0);
  __m512 totals[16];
#pragma GCC unroll 16
  for (int place = 0; place < 16; ++place) totals[place] = _mm512_setzero_ps();
  for (const std::int32_t& index : chosen) {
    prefetch_ahead(rows, index);
    const __m512 low = _mm512_broadcast_f32x4(_mm_loadu_ps(rows[index].values));
    const __m512 high = _mm512_permutexvar_ps(by_high_bits, low);
    const __m512i codes = _mm512_loadu_si512(rows[index].codes);
#pragma GCC unroll 8
    for (int place = 0; place < 16; place += 2) {
      const __m512i shifted = _mm512_srli_epi32(codes, 2 * place);
      totals[place] += _mm512_permutevar_ps(low, shifted);
      totals[place + 1] += _mm512_permutexvar_ps(shifted, high);
    }
  }
#pragma GCC unroll 16
  for (int place = 0; place < 16; ++place) _mm512_storeu_ps(sums + 16 * place, totals[place]);
}

}  // namespace

const GrmKernels avx512_grm{127, expand, tile, sum_rows, int16_tile};
const GrmKernels avx512_popcount_grm{127, expand, tile, sum_rows, int16_tile, popcount_tile};

}  // namespace heritas::simd
#endif
