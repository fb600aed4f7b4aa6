#pragma once

#include <algorithm>
#include <vector>

#include "heritas/index.hpp"
#include "heritas/parallel.hpp"

namespace heritas {

struct Tile {
  Index row, rows, column, columns;
  bool on_diagonal() const { return row == column; }
};

// Square tiles that cover a lower triangle. The half-empty diagonal ones come last, where small
// tasks balance the threads best.
inline std::vector<Tile> lower_tiles(Index size, Index edge) {
  std::vector<Tile> tiles;
  for (Index row = edge; row < size; row += edge)
    for (Index column = 0; column < row; column += edge)
      tiles.push_back({row, std::min(edge, size - row), column, edge});
  for (Index row = 0; row < size; row += edge)
    tiles.push_back({row, std::min(edge, size - row), row, std::min(edge, size - row)});
  return tiles;
}

// The largest edge, a multiple of `step` up to `largest`, that leaves each thread several tiles.
inline Index tile_edge(Index size, Index largest, Index step) {
  Index bands = ceil_div(size, largest);
  while (bands * bands < 8 * thread_count()) ++bands;
  return std::max(step, round_up(ceil_div(size, bands), step));
}

}  // namespace heritas
