#include "heritas/relatedness/float_product.hpp"

#include <cmath>

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/tiles.hpp"
#include "heritas/relatedness/int16_product.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// As float32, and as int16 with its scales.
constexpr Index bytes_per_value = 7;

}  // namespace

FloatProduct::FloatProduct(PairSums& sums, Index all_variants)
    : m_sums(sums),
      m_all_variants(all_variants),
      m_depth(std::clamp<Index>(sums.band().working_bytes / bytes_per_value / sums.band().samples,
                                1, 2048)) {}

bool FloatProduct::suits_int16(std::span<const WeightedVariant> variants) const {
  return longest_int16_run(variants, m_sums.band().samples, m_all_variants) > 0;
}

void FloatProduct::add(const float* dosages, std::span<const WeightedVariant> variants) {
  gather(variants, [&](const WeightedVariant& variant, Index samples, float* target) {
    const float* source = dosages + variant.row * m_sums.band().samples;
    simd::vectorised([=, root = std::sqrt(variant.weight), mean = variant.mean](auto) {
      for (Index sample = 0; sample < samples; ++sample) {
        const auto value = static_cast<float>(root * (source[sample] - mean));
        target[sample] = value == value ? value : 0;
      }
    });
  });
}

void FloatProduct::add(const Calls& calls, std::span<const WeightedVariant> variants) {
  gather(variants, [&](const WeightedVariant& variant, Index samples, float* target) {
    const auto value = [&](int copies) {
      return static_cast<float>(std::sqrt(variant.weight) * (copies - variant.mean));
    };
    const float values[4] = {value(2), 0, value(1), value(0)};
    unpack({calls.row(variant.row), 1, samples}, values, target);
  });
}

template <typename Standardise>
void FloatProduct::gather(std::span<const WeightedVariant> variants,
                          const Standardise& standardise) {
  const Index samples = m_sums.band().last;
  const Index run = longest_int16_run(variants, m_sums.band().samples, m_all_variants);
  while (!variants.empty()) {
    m_standardised.reserve(m_depth * samples);
    const Index taken = std::min(m_depth - m_held, std::ssize(variants));
    parallel_ranges(taken, 32, [&](Index begin, Index end) {
      for (Index index = begin; index < end; ++index)
        standardise(variants[index], samples, &m_standardised[(m_held + index) * samples]);
    });
    m_run = m_held ? std::min(m_run, run) : run;
    m_held += taken;
    variants = variants.subspan(taken);
    if (m_held == m_depth) flush();
  }
}

void FloatProduct::flush() {
  if (m_held == 0) return;
  const Eigen::Map<const MatrixOf<float>> held(m_standardised.data(), m_held, m_sums.band().last);
  if (m_run > 0) {
    add_int16_product(held, m_run, m_rounded, m_sums);
  } else {
    add_by_blas(held);
  }
  m_held = 0;
}

void FloatProduct::add_by_blas(ConstView<float> held) {
  parallel_ranges(held.cols(), 1024, [&](Index begin, Index end) {
    simd::vectorised([&, squares = &m_sums.diagonal(0)](auto) {
      for (Index row = 0; row < held.rows(); ++row) {
        const float* values = held.row(row).data();
        for (Index sample = begin; sample < end; ++sample)
          squares[sample] += double{values[sample]} * values[sample];
      }
    });
  });
  const Index first = m_sums.band().first;
  const BandTiles cover(first, held.cols(), 1152, 48);
  std::vector<Buffer<float>> buffers(thread_count());
  parallel_for(std::ssize(cover.tiles), [&](Index index, int worker) {
    const Tile& tile = cover.tiles[index];
    buffers[worker].reserve(cover.edge * cover.edge);
    Eigen::Map<MatrixOf<float>> total(buffers[worker].data(), tile.rows, tile.columns);
    const auto rows = held.middleCols(tile.row, tile.rows);
    if (tile.on_diagonal()) {
      Blas<float>::syrk(1, rows, Op::transposed, 0, total);
      total.diagonal().setZero();  // It is already summed in float64.
    } else {
      Blas<float>::gemm(1, rows, Op::transposed, held.middleCols(tile.column, tile.columns),
                        Op::plain, 0, total);
    }
    for (Index row = std::max<Index>(first - tile.row, 0); row < tile.rows; ++row)
      m_sums.add(tile.row + row, tile.column, tile.column + tile.columns,
                 [&](Index column) { return total(row, column - tile.column); });
  });
}

}  // namespace heritas
