// sums_ik += sum_j (u_ij - centre_j)(u_kj - centre_j), for variants whose u is mostly zero.
//
// A variant touches only the pairs among its nonzero entries; centring is rank-one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "heritas/buffer.hpp"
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

  // The product of the variants that are still held, a row of the band at a time.
  class Rows {
   public:
    explicit Rows(const SparseProduct& held);

    // totals[0 to row] = the row's sums.
    void fill(Index row, double* totals) const;
    // The number of a sample's entries, if it is in the band.
    Index entries(Index sample) const { return m_starts[sample + 1] - m_starts[sample]; }

   private:
    // The part of a variant's list that ends with a sample's own entry.
    struct Prefix {
      std::int32_t first, own;
    };
    static constexpr Index ahead = 8, entries_in_a_line = 64 / sizeof(Entry);

    const Entry* m_entries;
    std::vector<Index> m_starts;
    Buffer<Prefix> m_prefixes;
    std::vector<double> m_offsets;
    double m_constant = 0;
  };

  bool has_flushed() const { return m_has_flushed; }

 private:
  // Adds what is held to the sums.
  void flush();

  PairSums& m_sums;
  std::vector<Entry> m_entries;
  std::vector<std::int32_t> m_starts{0};
  std::vector<double> m_centres;
  bool m_has_flushed = false;
};

}  // namespace heritas
