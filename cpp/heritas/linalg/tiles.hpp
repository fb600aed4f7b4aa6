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

// Tiles that cover the rows [first, last) of a lower triangle, and perhaps a few rows before. All
// start at multiples of `step`, and have at most `largest` rows and columns.
struct BandTiles {
  BandTiles(Index first, Index last, Index largest, Index step) {
    const Index origin = first / step * step, rows = last - origin;
    edge = origin < rows ? tile_edge(rows, largest, step)
                         : round_up(ceil_div(rows, ceil_div(rows, largest)), step);
    for (Index row = origin; row < last; row += edge)
      for (Index column = 0; column < origin; column += edge)
        tiles.push_back({row, std::min(edge, last - row), column, std::min(edge, origin - column)});
    for (const Tile& tile : lower_tiles(rows, edge))
      tiles.push_back({origin + tile.row, tile.rows, origin + tile.column, tile.columns});
  }

  Index edge;
  std::vector<Tile> tiles;
};

}  // namespace heritas
