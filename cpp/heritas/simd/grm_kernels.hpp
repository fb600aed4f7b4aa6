// The inner loops of GRM accumulation.
//
// A "word" holds one sample's x for 16 variants, each as that many of two bits. For int8, byte p,
// bits 2t and 2t + 1, is variant 4t + p.
// A "panel" holds 16 samples as int8: for each quad of variants, 16 samples x 4 variants.
#pragma once

#include <cstdint>
#include <span>

#include "heritas/index.hpp"

namespace heritas::simd {

constexpr Index panel_samples = 16;
constexpr Index panel_quad_bytes = 64;
constexpr Index tile_panels = 3;
constexpr Index tile_columns = tile_panels * panel_samples;
constexpr Index strip_samples = 256;

// One variant's codes for a strip of samples, and what each code is worth.
struct StripRow {
  std::uint32_t codes[strip_samples / 16];
  float values[4];
};

// Lists of chosen rows must be followed by this many more valid indices.
constexpr Index rows_ahead = 12;

inline void prefetch_ahead(const StripRow* rows, const std::int32_t& index) {
  const StripRow& row = rows[(&index)[rows_ahead]];
  __builtin_prefetch(row.codes);
  __builtin_prefetch(row.values + 3);
}

struct GrmKernels {
  // The largest a for which `tile` is exact when the left panel holds a x, x in {0, 1, 2}.
  int max_left_factor;

  // words (groups x 16 samples) -> panel (4 groups quads). tables: 4 bytes for each variant.
  void (*expand)(const std::uint32_t* words, const std::uint8_t* tables, Index groups,
                 std::uint8_t* panel);

  // out (16 x 48) += scale * left * right', for an unsigned left panel and three signed right ones.
  void (*tile)(const std::uint8_t* left, const std::uint8_t* right, Index panel_stride, Index quads,
               double scale, double* out);

  // sums[16 t + w] = the total over the chosen rows of the value of sample 16 w + t.
  void (*sum_rows)(const StripRow* rows, std::span<const std::int32_t> chosen, float* sums);

  // out (16 x 48) += left * right', from one panel of int16 and three. A panel has, for each run,
  // `pairs` words of two variants and then a float32 scale, each for 16 samples. Only some CPUs
  // have it.
  void (*int16_tile)(const std::uint32_t* left, const std::uint32_t* right, Index panel_stride,
                     Index runs, Index pairs, float* out) = nullptr;

  // out (16 x 48) += scale * sum of multiple * [(x_i - 1)(x_k - 1) + 1], from one panel of words
  // and three. Each half of a word has its multiple. `masks` has both bits set where x_i is not 1.
  // Only some CPUs have it.
  void (*popcount_tile)(const std::uint32_t* left, const std::uint32_t* masks,
                        const std::uint32_t* right, Index panel_stride,
                        const std::int16_t* multiples, Index groups, double scale,
                        double* out) = nullptr;
};

extern const GrmKernels portable_grm, avx2_grm, avx512_grm, avx512_popcount_grm, arm_dot_grm;

const GrmKernels& grm_kernels();

}  // namespace heritas::simd
