// Z (samples x variants) as a row of blocks, times blocks of vectors. As an operator it is ZZ'.
// Blocks are asked for one at a time, so their owner may keep them or read them afresh.
#pragma once

#include <functional>

#include "heritas/genotypes/product/block.hpp"
#include "heritas/linalg/operator.hpp"

namespace heritas {

class GenotypeMatrix final : public Operator {
 public:
  using Supplier = std::function<std::shared_ptr<GenotypeBlock>(Index)>;

  // Block b holds the variants from edges[b] up to edges[b + 1].
  GenotypeMatrix(Index samples, std::vector<Index> edges, Supplier supplier, int limbs);

  // Later products keep at least seven digits.
  void refine() { m_limbs = std::max(m_limbs, 3); }

  Index size() const override { return m_samples; }
  Index variants() const { return m_edges.back(); }

  // Z Z'V, in one pass
  Matrix multiply(ConstView<double> by_sample) const override;
  // Z'V
  Matrix transposed_times(ConstView<double> by_sample) const;
  // Z U
  Matrix times(ConstView<double> by_variant) const;

 private:
  void for_each_block(const std::function<void(const GenotypeBlock&, Index first)>& task) const;

  Index m_samples;
  std::vector<Index> m_edges;
  Supplier m_supplier;
  int m_limbs;
};

}  // namespace heritas
