#include <algorithm>
#include <cmath>

#include "heritas/ld/strips.hpp"
#include "heritas/linalg/blas.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas::ld {
namespace {

// The sum of term(sample), in enough separate parts to vectorise.
double sum_over(Index samples, const auto& term) {
  constexpr Index parts = 32;
  double sums[parts] = {}, total = 0;
  Index sample = 0;
  for (; sample + parts <= samples; sample += parts)
    for (Index part = 0; part < parts; ++part) sums[part] += term(sample + part);
  for (; sample < samples; ++sample) total += term(sample);
  for (const double sum : sums) total += sum;
  return total;
}

void standardise(const float* __restrict dosages, Index samples, float* __restrict out) {
  const auto is_called = [&](Index i) { return dosages[i] == dosages[i]; };
  const double called = sum_over(samples, [&](Index i) { return is_called(i) ? 1.0f : 0.0f; });
  const double sum = sum_over(samples, [&](Index i) { return is_called(i) ? dosages[i] : 0.0f; });
  const float mean = static_cast<float>(sum / std::max(called, 1.0));
  for (Index i = 0; i < samples; ++i) out[i] = (is_called(i) ? dosages[i] : mean) - mean;
  const double squares = sum_over(samples, [&](Index i) { return out[i] * out[i]; });
  const float scale = squares > 0 ? static_cast<float>(1 / std::sqrt(squares)) : 0;
  for (Index i = 0; i < samples; ++i) out[i] *= scale;
}

}  // namespace

void DosageStrip::fill(const float* dosages, Index samples, std::span<const std::int32_t> chosen) {
  m_size = std::ssize(chosen);
  m_samples = samples;
  m_values.reserve(m_size * samples);
  simd::vectorised([&](auto) {
    for (Index row = 0; row < m_size; ++row)
      standardise(dosages + chosen[row] * samples, samples, &m_values[row * samples]);
  });
}

void DosageStrip::correlate(const DosageStrip& columns, const Reach*, Missing, double* r2) const {
  using Values = Eigen::Map<const MatrixOf<float>>;
  MatrixOf<float> r(m_size, columns.m_size);
  Blas<float>::gemm(1, Values(m_values.data(), m_size, m_samples), Op::plain,
                    Values(columns.m_values.data(), columns.m_size, m_samples), Op::transposed, 0,
                    r);
  Eigen::Map<Matrix>(r2, width, width).topLeftCorner(r.rows(), r.cols()) =
      r.cast<double>().cwiseAbs2();
}

}  // namespace heritas::ld
