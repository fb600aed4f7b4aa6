#include <algorithm>

#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::simd {
namespace {

void expand(const std::uint32_t* words, const std::uint8_t* tables, Index groups,
            std::uint8_t* panel) {
  for (Index quad = 0; quad < 4 * groups; ++quad) {
    for (int sample = 0; sample < panel_samples; ++sample) {
      const std::uint32_t word = words[quad / 4 * panel_samples + sample] >> 2 * (quad % 4);
      for (int place = 0; place < 4; ++place)
        *panel++ = tables[16 * quad + 4 * place + (word >> 8 * place & 3)];
    }
  }
}

// Each sample's values are first made contiguous 16-bit runs, whose dot products compilers
// vectorise on any CPU.
void tile(const std::uint8_t* left, const std::uint8_t* right, Index panel_stride, Index quads,
          double scale, double* out) {
  constexpr Index run = 64, columns = tile_columns;
  std::int16_t left_runs[panel_samples][run], right_runs[columns][run];
  std::int32_t sums[panel_samples][columns] = {};
  for (Index first = 0; first < quads; first += run / 4) {
    for (Index index = 0; index < run; ++index) {
      const Index quad = std::min(first + index / 4, quads - 1);
      const Index offset = quad * panel_quad_bytes + index % 4;
      for (Index row = 0; row < panel_samples; ++row)
        left_runs[row][index] = quad == first + index / 4 ? left[offset + 4 * row] : 0;
      for (Index column = 0; column < columns; ++column)
        right_runs[column][index] =
            static_cast<std::int8_t>(right[column / 16 * panel_stride + offset + column % 16 * 4]);
    }
    for (Index row = 0; row < panel_samples; ++row) {
      for (Index column = 0; column < columns; ++column) {
        std::int32_t sum = 0;
        for (Index index = 0; index < run; ++index)
          sum += left_runs[row][index] * right_runs[column][index];
        sums[row][column] += sum;
      }
    }
  }
  for (Index row = 0; row < panel_samples; ++row)
    for (Index column = 0; column < columns; ++column)
      out[row * tile_columns + column] += scale * sums[row][column];
}

void sum_rows(const StripRow* rows, std::span<const std::int32_t> chosen, float* sums) {
  std::fill_n(sums, strip_samples, 0.0f);
  for (const std::int32_t index : chosen) {
    const StripRow row = rows[index];
    for (int place = 0; place < 16; ++place)
      for (int word = 0; word < 16; ++word)
        sums[16 * place + word] += row.values[row.codes[word] >> 2 * place & 3];
  }
}

}  // namespace

const GrmKernels portable_grm{127, expand, tile, sum_rows};

const GrmKernels& grm_kernels() {
#if defined(__x86_64__)
  if (active_isa() == Isa::avx512_popcount) return avx512_popcount_grm;
  if (active_isa() == Isa::avx512) return avx512_grm;
  if (active_isa() == Isa::avx2) return avx2_grm;
#elif defined(__aarch64__)
  if (active_isa() == Isa::arm_dot) return arm_dot_grm;
#endif
  return portable_grm;
}

}  // namespace heritas::simd
