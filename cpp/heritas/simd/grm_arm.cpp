#if defined(__aarch64__)
#include <arm_neon.h>

#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::simd {
namespace {

void expand(const std::uint32_t* words, const std::uint8_t* tables, Index groups,
            std::uint8_t* panel) {
  const uint32x4_t code_bits = vdupq_n_u32(0x03030303), table_starts = vdupq_n_u32(0x0c080400);
  for (Index group = 0; group < groups; ++group) {
    for (int quarter = 0; quarter < 4; ++quarter) {
      uint32x4_t word = vld1q_u32(words + group * panel_samples + 4 * quarter);
      for (Index quad = 4 * group; quad < 4 * group + 4; ++quad) {
        const uint8x16_t places = vreinterpretq_u8_u32(vbslq_u32(code_bits, word, table_starts));
        vst1q_u8(panel + quad * panel_quad_bytes + 16 * quarter,
                 vqtbl1q_u8(vld1q_u8(tables + 16 * quad), places));
        word = vshrq_n_u32(word, 2);
      }
    }
  }
}

HERITAS_ARM_DOT inline void add_scaled(int64x2_t sums, double scale, double* out) {
  vst1q_f64(out, vfmaq_n_f64(vld1q_f64(out), vcvtq_f64_s64(sums), scale));
}

HERITAS_ARM_DOT void tile(const std::uint8_t* left, const std::uint8_t* right, Index panel_stride,
                          Index quads, double scale, double* out) {
  for (int panel = 0; panel < tile_panels; ++panel, right += panel_stride) {
    for (Index first = 0; first < panel_samples; first += 4) {
      int32x4_t sums[4][4] = {};
      for (Index offset = 0; offset < quads * panel_quad_bytes; offset += panel_quad_bytes) {
        const int8x16_t rows = vreinterpretq_s8_u8(vld1q_u8(left + offset + 4 * first));
#pragma GCC unroll 4
        for (int quarter = 0; quarter < 4; ++quarter) {
          const int8x16_t columns = vreinterpretq_s8_u8(vld1q_u8(right + offset + 16 * quarter));
          sums[0][quarter] = vdotq_laneq_s32(sums[0][quarter], columns, rows, 0);
          sums[1][quarter] = vdotq_laneq_s32(sums[1][quarter], columns, rows, 1);
          sums[2][quarter] = vdotq_laneq_s32(sums[2][quarter], columns, rows, 2);
          sums[3][quarter] = vdotq_laneq_s32(sums[3][quarter], columns, rows, 3);
        }
      }
#pragma GCC unroll 16
      for (int index = 0; index < 16; ++index) {
        double* target = out + (first + index / 4) * tile_columns + 16 * panel + 4 * (index % 4);
        const int32x4_t four = sums[index / 4][index % 4];
        add_scaled(vmovl_s32(vget_low_s32(four)), scale, target);
        add_scaled(vmovl_high_s32(four), scale, target + 2);
      }
    }
  }
}

void sum_rows(const StripRow* rows, std::span<const std::int32_t> chosen, float* sums) {
  for (int first_word = 0; first_word < 16; first_word += 4) {
    float32x4_t totals[16] = {};
    for (const std::int32_t& index : chosen) {
      if (first_word == 0) prefetch_ahead(rows, index);
      const uint8x16_t table = vreinterpretq_u8_f32(vld1q_f32(rows[index].values));
      uint32x4_t codes = vld1q_u32(rows[index].codes + first_word);
#pragma GCC unroll 16
      for (int place = 0; place < 16; ++place) {
        const uint32x4_t bytes =
            vmlaq_n_u32(vdupq_n_u32(0x03020100), vandq_u32(codes, vdupq_n_u32(3)), 0x04040404);
        totals[place] += vreinterpretq_f32_u8(vqtbl1q_u8(table, vreinterpretq_u8_u32(bytes)));
        codes = vshrq_n_u32(codes, 2);
      }
    }
#pragma GCC unroll 16
    for (int place = 0; place < 16; ++place)
      vst1q_f32(sums + 16 * place + first_word, totals[place]);
  }
}

}  // namespace

// Both operands of the dot product are signed, so 2 a must stay below 128.
const GrmKernels arm_dot_grm{63, expand, tile, sum_rows};

}  // namespace heritas::simd
#endif
