#include <algorithm>
#include <cmath>

#include "heritas/genotypes/quality.hpp"
#include "heritas/ld/strips.hpp"
#include "heritas/linalg/row_products.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::ld {
namespace {

void standardise(const float* dosages, Index samples, float* out) {
  double sums[3];
  sum_dosages(dosages, 1, samples, sums);
  const double mean = sums[1] / std::max(sums[0], 1.0), spread = sums[2] - mean * sums[1];
  const float scale = spread > 1e-13 * sums[2] ? static_cast<float>(1 / std::sqrt(spread)) : 0;
  simd::vectorised([=, centre = static_cast<float>(mean)](auto) {
    for (Index sample = 0; sample < samples; ++sample) {
      const float value = (dosages[sample] - centre) * scale;
      out[sample] = value == value ? value : 0;
    }
  });
}

}  // namespace

void DosageStrip::fill(const float* dosages, Index samples, std::span<const std::int32_t> chosen) {
  m_size = std::ssize(chosen);
  m_length = round_up(samples, row_padding);
  m_values.reserve(m_size * m_length);
  for (Index row = 0; row < m_size; ++row) {
    float* values = &m_values[row * m_length];
    standardise(dosages + chosen[row] * samples, samples, values);
    std::fill(values + samples, values + m_length, 0);
  }
}

void DosageStrip::correlate(const DosageStrip& columns, const Reach* reaches, Missing,
                            double* r2) const {
  using Values = Eigen::Map<const MatrixOf<float>>;
  const Values left(m_values.data(), m_size, m_length);
  const Values right(columns.m_values.data(), columns.m_size, m_length);
  Eigen::Map<Matrix> r(r2, m_size, width);
  r.setZero();
  constexpr Index piece = row_piece_bytes / sizeof(float), batch = 4;
  for (Index start = 0; start < m_length; start += piece) {
    const Index length = std::min(piece, m_length - start);
    for (Index row = 0; row < m_size; row += batch) {
      const Index rows = std::min(batch, m_size - row), first = reaches[row].begin;
      const Index reached = reaches[row + rows - 1].end - first;
      if (reached > 0)
        add_row_products<float>(left.block(row, start, rows, length),
                                right.block(first, start, reached, length),
                                r.block(row, first, rows, reached));
    }
  }
  r = r.cwiseAbs2();
}

}  // namespace heritas::ld
