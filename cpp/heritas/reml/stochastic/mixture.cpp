#include "heritas/reml/stochastic/mixture.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/by_rows.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

Matrix times_in_float(const PackedSymmetric& matrix, ConstView<double> block) {
  return by_rows(matrix.multiply_float(by_rows(block.cast<float>())).cast<double>());
}

}  // namespace

Mixture::Mixture(std::vector<std::shared_ptr<const Operator>> parts, const Vector& traces,
                 Matrix fixed_basis, std::function<void()> on_pass)
    : m_components(std::move(parts)),
      m_fixed(std::move(fixed_basis)),
      m_on_pass(std::move(on_pass)),
      m_traces(traces) {
  for (const auto& part : m_components)
    m_stored.push_back(dynamic_cast<const PackedSymmetric*>(part.get()));
  if (std::ranges::count(m_stored, nullptr) > 0) m_stored.clear();
  for (Index k = 0; k < components(); ++k) {
    const Matrix image = times(k, m_fixed);
    m_traces[k] -= m_fixed.cwiseProduct(image).sum();
    m_fixed_images.emplace_back(image.cast<float>());
  }
  m_on_pass();
}

Matrix Mixture::times_fixed(const Vector& weights) const {
  Matrix sum = Matrix::Zero(samples(), m_fixed.cols());
  for (Index k = 0; k < components(); ++k) sum += weights[k] * m_fixed_images[k].cast<double>();
  return sum;
}

Matrix Mixture::project(ConstView<double> block) const {
  Matrix result = product(m_fixed, Op::plain, product(m_fixed, Op::transposed, block));
  assign_by_rows(result, block - result);
  return result;
}

Matrix Mixture::times(Index component, ConstView<double> block) const {
  if (is_stored()) return times_in_float(*m_stored[component], block);
  return m_components[component]->multiply(block);
}

std::vector<MatrixOf<float>> Mixture::times_each(ConstView<double> block) const {
  std::vector<MatrixOf<float>> images;
  for (Index k = 0; k < components(); ++k)
    images.emplace_back(by_rows(project(times(k, block)).cast<float>()));
  m_on_pass();
  return images;
}

Matrix Mixture::times_sums(ConstView<double> block, const Matrix& weights) {
  const Matrix inside = project(block);
  Matrix image;
  if (is_stored() && components() > 1 && (weights.colwise() - weights.col(0)).isZero(0)) {
    image = times_in_float(stored_sum(weights.col(0)), inside);
  } else {
    image = times(0, inside);
    assign_by_rows(image, image * weights.row(0).asDiagonal());
    for (Index k = 1; k < components(); ++k)
      assign_by_rows(image, image + times(k, inside) * weights.row(k).asDiagonal());
  }
  m_on_pass();
  const Vector means = weights.transpose() * m_traces / contrasts();
  assign_by_rows(image, project(image) + (block - inside) * means.asDiagonal());
  return image;
}

PackedSymmetric Mixture::stored_sum(const Vector& weights) {
  if (m_sum_weights.size() == 0 || m_sum_weights != weights) {
    m_sum_weights.resize(0);
    m_sum.reserve(packed_size(samples()));
    parallel_ranges(packed_size(samples()), 1 << 15, [&](Index begin, Index end) {
      simd::vectorised([&](auto) {
        float* __restrict sum = m_sum.data();
        std::fill(sum + begin, sum + end, 0);
        for (Index k = 0; k < components(); ++k) {
          const float* __restrict part = m_stored[k]->row(0);
          const auto weight = static_cast<float>(weights[k]);
          for (Index index = begin; index < end; ++index) sum[index] += weight * part[index];
        }
      });
    });
    m_sum_weights = weights;
  }
  return {m_sum.data(), samples()};
}

}  // namespace heritas
