// sums_ik += sum_j (u_ij - centre_j)(u_kj - centre_j), for variants whose u is mostly zero.
//
// A variant touches only the pairs among its nonzero entries; centring is rank-one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "heritas/relatedness/pair_sums.hpp"

namespace heritas {

class SparseProduct {
 public:
  struct Entry {
    std::int32_t sample;
    float value;
  };
  struct Shape {
    Index entries;
    double centre;
  };

  explicit SparseProduct(PairSums& sums) : m_sums(sums) {}

  // fill(j, entries) writes variant j's entries in order of sample. It is called from many threads.
  void add(std::span<const Shape> variants, const std::function<void(Index, Entry*)>& fill);

  // Adds what is still held to the sums.
  void flush();

 private:
  PairSums& m_sums;
  std::vector<Entry> m_entries;
  std::vector<std::int32_t> m_starts{0};
  std::vector<double> m_centres;
};

}  // namespace heritas
