// What the two dense products of hard calls share: the calls as words, and the walk over tiles.
//
// Both add sum_j w_j (x_ij - mean_j)(x_kj - mean_j) to each pair. A kernel works in integers on
//
//   sum_j w_j [(x_ij - shift)(x_kj - 1) + shift],
//
// and the rank-one terms that are left are added in float64, with the weights as it holds them.
#pragma once

#include <functional>
#include <span>

#include "heritas/buffer.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/linalg/tiles.hpp"
#include "heritas/relatedness/pair_sums.hpp"
#include "heritas/simd/grm_kernels.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {

// More variants at once would only take more memory.
constexpr Index most_slots = 64'000;

class CallWords {
 public:
  // A place in a word. By default it is empty, and adds nothing whatever its weight.
  struct Slot {
    Index row = 0;
    double weight = 0, mean = 1;
    std::array<std::int8_t, 4> coding{1, 1, 1, 1};
  };

  // One tile's totals, stored as the kernels' 16 x 48 pieces.
  struct Totals {
    double* values;
    Index edge;

    double* at(Index row, Index first_column) const {
      return values + (row / simd::panel_samples * edge + first_column) * simd::panel_samples +
             row % simd::panel_samples * simd::tile_columns;
    }
  };
  static constexpr Index largest_edge = 480;

  // Each 16 slots make a group. `scratch` grows to the size of their calls, and can serve again.
  CallWords(const Calls& calls, std::span<const Slot> slots, int shift, Index samples,
            Buffer<std::uint32_t>& scratch);

  Index groups() const { return m_groups; }
  // The words of the 16 samples from `sample`, a multiple of 16, for one group after another.
  std::uint32_t* words(Index sample, Index group) const {
    return m_words + sample * m_groups + group * simd::panel_samples;
  }

  // multiply(tile, totals, worker) adds the kernel's sums to a tile's zeroed totals.
  void add_to(PairSums& sums,
              const std::function<void(const Tile&, const Totals&, int)>& multiply) const;

 private:
  // What centring adds to a sample's row, and to its column.
  using Offsets = simd::Vector<double, 16>;

  void interleave(const Calls& calls, const Slot* slots, Index group);
  void add_offsets(const Slot* slots, int shift, Index group, std::vector<Offsets>& offsets) const;

  Index m_groups, m_panels;
  std::uint32_t* m_words;
  std::vector<Offsets> m_offsets;
};

}  // namespace heritas
