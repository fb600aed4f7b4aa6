// The band of r2 between each variant j and the later ones in its window, j < k < ends[j].
//
// Variants arrive in map order, a block at a time, and stay only while a window reaches them. Each
// pair is computed once, in a tile, and a subclass says what becomes of the tiles.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "heritas/ld/strips.hpp"

namespace heritas::ld {

// Rows x columns of r2, each side in rising order of variant, though either may come first.
// A cell is negative if its pair is outside the band or is given by another cell. So are
// the cells that pad a row to its stride, a multiple of 64.
struct Tile {
  std::span<const std::int32_t> rows, columns;
  double* r2;
  Index stride;

  double* row(Index index) const { return r2 + index * stride; }
};

class Band {
 public:
  // `ends` never falls, and j < ends[j] <= its size.
  Band(std::span<const std::int64_t> ends, Missing missing);
  virtual ~Band() = default;

  Index size() const { return std::ssize(m_ends); }
  Index added() const { return m_added; }
  Index end(Index variant) const { return m_ends[variant]; }

  // The next variants. One band takes one kind, on the same samples throughout.
  // `counts` is count_codes() of the calls.
  void add(const Calls& calls, const std::int32_t* counts);
  void add(const float* dosages, Index variants, Index samples);

 private:
  // Called from several threads at once. It may overwrite the tile.
  virtual void take(const Tile& tile) = 0;

  template <typename Strip>
  struct Slot {
    Strip strip;
    std::vector<std::int32_t> variants;
  };
  template <typename Strip>
  struct Slots {
    std::vector<std::unique_ptr<Slot<Strip>>> live, spare;
  };
  using Group = std::vector<std::int32_t>;

  template <typename Strip, typename Fill>
  void add_groups(Slots<Strip>& slots, const std::vector<Group>& groups, const Fill& fill);
  template <typename Strip>
  void compute_tiles(const Slots<Strip>& slots, Index first_new);
  void find_reaches(const Tile& tile, Reach* reaches) const;

  std::vector<std::int32_t> m_firsts, m_ends;
  Missing m_missing;
  Index m_added = 0;
  Slots<CallStrip> m_calls;
  Slots<DosageStrip> m_dosages;
};

}  // namespace heritas::ld
