#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "heritas/linalg/packed.hpp"

namespace heritas {

// A running total for each pair of samples, in the caller's zeroed packed triangle. The diagonal,
// whose totals are far the largest, is kept apart in float64.
class PairSums {
 public:
  PairSums(float* packed, Index samples) : m_packed(packed), m_diagonal(samples) {}

  Index samples() const { return std::ssize(m_diagonal); }
  float* row(Index index) const { return m_packed + packed_size(index); }
  double& diagonal(Index index) { return m_diagonal[index]; }

  // Adds value(k) for each k in [begin, end) that is not past the diagonal.
  template <typename Value>
  void add(Index index, Index begin, Index end, const Value& value) {
    float* target = row(index);
    const Index below = std::min(end, index);
    for (Index k = begin; k < below; ++k) target[k] = static_cast<float>(target[k] + value(k));
    if (begin <= index && index < end) m_diagonal[index] += value(index);
  }

 private:
  float* m_packed;
  std::vector<double> m_diagonal;
};

// Variant `row` of a block adds weight (x_i - mean)(x_k - mean) to the pair i, k.
struct WeightedVariant {
  Index row;
  double weight;
  double mean;
  double variance;
  Index missing;
  std::array<std::int8_t, 4> coding{};  // x for each 2-bit code: 0, 1 or 2
};

// Sparse lists are applied once they hold this many entries, which repays a pass over the pairs.
constexpr Index entry_budget(Index samples) {
  return std::clamp<Index>(samples * samples / 16, 1 << 20, 1 << 28);
}

}  // namespace heritas
