// The band itself: for each j in turn, r2_jk for j < k < ends[j].
#pragma once

#include <algorithm>

#include "heritas/ld/band.hpp"

namespace heritas::ld {

class ValueBand : public Band {
 public:
  // `values` has room for every pair, and must outlive the band.
  ValueBand(std::span<const std::int64_t> ends, double* values)
      : Band(ends, Missing::mean), m_origins(ends.size()), m_values(values) {
    for (Index variant = 0, pairs = 0; variant < size(); ++variant) {
      m_origins[variant] = pairs - (variant + 1);
      pairs += end(variant) - (variant + 1);
    }
  }

 private:
  void take(const Tile& tile) override {
    for (Index row = 0; row < std::ssize(tile.rows); ++row) {
      for (Index column = 0; column < std::ssize(tile.columns); ++column) {
        const auto [early, late] = std::minmax(tile.rows[row], tile.columns[column]);
        if (tile.row(row)[column] >= 0) m_values[m_origins[early] + late] = tile.row(row)[column];
      }
    }
  }

  std::vector<Index> m_origins;
  double* m_values;
};

}  // namespace heritas::ld
