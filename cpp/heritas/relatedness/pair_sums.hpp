#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "heritas/linalg/packed.hpp"

namespace heritas {

// The rows [first, last) of a packed triangle, and the memory for the lists that feed them.
struct TriangleBand {
  Index samples, first = 0, last = samples;
  Index working_bytes = std::numeric_limits<Index>::max();

  Index entries() const { return packed_size(last) - packed_size(first); }

  // Sparse lists are applied once they hold this many entries, which repays a pass over the pairs.
  // It does not depend on the rows, and so neither does the rounding.
  Index entry_budget() const {
    constexpr Index bytes_in_all_lists = 32;
    return std::min(std::clamp<Index>(samples * samples / 16, 1 << 20, 1 << 28),
                    1 + working_bytes / bytes_in_all_lists);
  }
};

// A running total for each pair in a band, in the caller's zeroed rows. The diagonal, whose totals
// are far the largest, is kept apart in float64.
class PairSums {
 public:
  PairSums(float* packed, const TriangleBand& band)
      : m_packed(packed), m_band(band), m_diagonal(band.last) {}

  const TriangleBand& band() const { return m_band; }
  float* row(Index index) const {
    return m_packed + (packed_size(index) - packed_size(m_band.first));
  }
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
  TriangleBand m_band;
  std::vector<double> m_diagonal;
};

// Variant `row` of a block adds weight (x_i - mean)(x_k - mean) to the pair i, k.
struct WeightedVariant {
  Index row;
  double weight;
  double mean;
  double variance, fourth_moment;  // about `mean`
  Index missing;
  std::array<std::int8_t, 4> coding{};  // x for each 2-bit code: 0, 1 or 2
};

}  // namespace heritas
