#include "heritas/relatedness/float_product.hpp"

#include <cmath>

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/tiles.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {

FloatProduct::FloatProduct(PairSums& sums)
    : m_sums(sums),
      m_depth(std::clamp<Index>(sums.band().working_bytes / (4 * sums.band().samples), 1, 2048)) {}

void FloatProduct::add(const float* dosages, std::span<const WeightedVariant> variants) {
  const Index samples = m_sums.band().last, stride = m_sums.band().samples;
  while (!variants.empty()) {
    m_standardised.reserve(m_depth * samples);
    const auto taken = variants.first(std::min(m_depth - m_held, std::ssize(variants)));
    parallel_ranges(samples, 1024, [&](Index begin, Index end) {
      simd::vectorised([&, squares = &m_sums.diagonal(0)](auto) {
        float* target = m_standardised.data() + m_held * samples;
        for (const WeightedVariant& variant : taken) {
          const float* source = dosages + variant.row * stride;
          const double root = std::sqrt(variant.weight), mean = variant.mean;
          for (Index sample = begin; sample < end; ++sample) {
            const double scaled = root * (source[sample] - mean);
            const double value = scaled == scaled ? scaled : 0;
            target[sample] = static_cast<float>(value);
            squares[sample] += value * value;
          }
          target += samples;
        }
      });
    });
    m_held += std::ssize(taken);
    variants = variants.subspan(taken.size());
    if (m_held == m_depth) flush();
  }
}

void FloatProduct::flush() {
  if (m_held == 0) return;
  const Index first = m_sums.band().first, samples = m_sums.band().last;
  const Eigen::Map<const MatrixOf<float>> held(m_standardised.data(), m_held, samples);
  const BandTiles cover(first, samples, 1152, 48);
  std::vector<Buffer<float>> buffers(thread_count());
  parallel_for(std::ssize(cover.tiles), [&](Index index, int worker) {
    const Tile& tile = cover.tiles[index];
    buffers[worker].reserve(cover.edge * cover.edge);
    Eigen::Map<MatrixOf<float>> total(buffers[worker].data(), tile.rows, tile.columns);
    const auto rows = held.middleCols(tile.row, tile.rows);
    if (tile.on_diagonal()) {
      Blas<float>::syrk(1, rows, Op::transposed, 0, total);
      total.diagonal().setZero();  // add() has summed it in float64
    } else {
      Blas<float>::gemm(1, rows, Op::transposed, held.middleCols(tile.column, tile.columns),
                        Op::plain, 0, total);
    }
    for (Index row = std::max<Index>(first - tile.row, 0); row < tile.rows; ++row)
      m_sums.add(tile.row + row, tile.column, tile.column + tile.columns,
                 [&](Index column) { return total(row, column - tile.column); });
  });
  m_held = 0;
}

}  // namespace heritas
