#include "heritas/genotypes/product/matrix.hpp"

#include <stdexcept>

#include "heritas/linalg/by_rows.hpp"

namespace heritas {

GenotypeMatrix::GenotypeMatrix(Index samples, std::vector<Index> edges, Supplier supplier,
                               int limbs)
    : m_samples(samples),
      m_edges(std::move(edges)),
      m_supplier(std::move(supplier)),
      m_limbs(limbs) {
  if (m_edges.empty() || m_edges.front() != 0 || !std::ranges::is_sorted(m_edges))
    throw std::invalid_argument("the blocks' edges must rise from 0");
  if (limbs < 1 || limbs > 4) throw std::invalid_argument("vectors take from 1 to 4 limbs");
}

void GenotypeMatrix::for_each_block(
    const std::function<void(const GenotypeBlock&, Index)>& task) const {
  for (Index index = 0; index + 1 < std::ssize(m_edges); ++index) {
    const auto block = m_supplier(index);
    if (!block || block->samples() != m_samples ||
        block->variants() != m_edges[index + 1] - m_edges[index])
      throw std::invalid_argument("a block of genotypes has the wrong shape");
    task(*block, m_edges[index]);
  }
}

Matrix GenotypeMatrix::multiply(ConstView<double> by_sample) const {
  const SampleVectors vectors(by_sample, m_limbs);
  Matrix result = by_rows(Matrix::Zero(m_samples, by_sample.cols()));
  for_each_block([&](const GenotypeBlock& block, Index) {
    block.add_times(block.transposed_times(vectors), m_limbs, result);
  });
  return result;
}

Matrix GenotypeMatrix::transposed_times(ConstView<double> by_sample) const {
  const SampleVectors vectors(by_sample, m_limbs);
  Matrix result(variants(), by_sample.cols());
  for_each_block([&](const GenotypeBlock& block, Index first) {
    result.middleRows(first, block.variants()) = block.transposed_times(vectors);
  });
  return result;
}

Matrix GenotypeMatrix::times(ConstView<double> by_variant) const {
  Matrix result = Matrix::Zero(m_samples, by_variant.cols());
  for_each_block([&](const GenotypeBlock& block, Index first) {
    block.add_times(by_variant.middleRows(first, block.variants()), m_limbs, result);
  });
  return result;
}

}  // namespace heritas
