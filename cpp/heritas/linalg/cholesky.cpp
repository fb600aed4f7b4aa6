#include "heritas/linalg/cholesky.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/tiles.hpp"

namespace heritas {
namespace {

// Wide steps repay BLAS's packing; narrow ones leave less to a single thread.
Index step_for(Index size, Index widest) {
  return std::clamp<Index>(round_up(size / (4 + 3 * thread_count()), 48), 96, widest);
}

}  // namespace

template <typename T>
bool Cholesky<T>::factor(const Square<T>& square) {
  auto a = square.matrix();
  const Index size = square.size(), step = step_for(size, 384);
  for (Index first = 0; first < size; first += step) {
    const Index width = std::min(step, size - first), next = first + width, rest = size - next;
    auto corner = a.block(first, first, width, width);
    if (!Blas<T>::potrf(corner)) return false;
    auto panel = a.block(next, first, rest, width);
    parallel_ranges(rest, step, [&](Index begin, Index end) {
      Blas<T>::trsm(Side::right, corner, Op::transposed, panel.middleRows(begin, end - begin));
    });
    const std::vector<Tile> tiles = lower_tiles(rest, tile_edge(rest, 1536, 48));
    parallel_for(std::ssize(tiles), [&](Index index, int) {
      const Tile& tile = tiles[index];
      const auto rows = panel.middleRows(tile.row, tile.rows);
      auto target = a.block(next + tile.row, next + tile.column, tile.rows, tile.columns);
      if (tile.on_diagonal()) return Blas<T>::syrk(-1, rows, Op::plain, 1, target);
      Blas<T>::gemm(-1, rows, Op::plain, panel.middleRows(tile.column, tile.columns),
                    Op::transposed, 1, target);
    });
  }
  return true;
}

template <typename T>
Matrix Cholesky<T>::solve(const Square<T>& square, const Matrix& block) {
  const auto l = square.matrix();
  const Index size = square.size(), step = 256, grain = 512;
  MatrixOf<T> x = block.cast<T>();
  for (Index first = 0; first < size; first += step) {
    const Index width = std::min(step, size - first), next = first + width;
    auto solved = x.middleRows(first, width);
    Blas<T>::trsm(Side::left, l.block(first, first, width, width), Op::plain, solved);
    parallel_ranges(size - next, grain, [&](Index begin, Index end) {
      Blas<T>::gemm(-1, l.block(next + begin, first, end - begin, width), Op::plain, solved,
                    Op::plain, 1, x.middleRows(next + begin, end - begin));
    });
  }
  for (Index first = (size - 1) / step * step; first >= 0; first -= step) {
    const Index width = std::min(step, size - first);
    auto solved = x.middleRows(first, width);
    Blas<T>::trsm(Side::left, l.block(first, first, width, width), Op::transposed, solved);
    parallel_ranges(first, grain, [&](Index begin, Index end) {
      Blas<T>::gemm(-1, l.block(first, begin, width, end - begin), Op::transposed, solved,
                    Op::plain, 1, x.middleRows(begin, end - begin));
    });
  }
  return x.template cast<double>();
}

// Step k finishes row block k, X_kj = L_kk^-1 X_kj, and takes L_ik X_kj from the rows below.
template <typename T>
void Cholesky<T>::invert_factor(const Square<T>& square) {
  auto a = square.matrix();
  const Index size = square.size(), step = step_for(size, 384), edge = tile_edge(size, 1536, 48);
  for (Index first = 0; first < size; first += step) {
    const Index width = std::min(step, size - first), next = first + width, rest = size - next;
    auto corner = a.block(first, first, width, width);
    Blas<T>::trtri(corner);
    parallel_ranges(first, step, [&](Index begin, Index end) {
      Blas<T>::trmm(1, Side::left, corner, Op::plain, a.block(first, begin, width, end - begin));
    });
    const Index across = ceil_div(first, edge);
    parallel_for(ceil_div(rest, edge) * across, [&](Index index, int) {
      const Index row = next + index / across * edge, rows = std::min(edge, size - row);
      const Index column = index % across * edge, columns = std::min(edge, first - column);
      Blas<T>::gemm(-1, a.block(row, first, rows, width), Op::plain,
                    a.block(first, column, width, columns), Op::plain, 1,
                    a.block(row, column, rows, columns));
    });
    parallel_ranges(rest, step, [&](Index begin, Index end) {
      Blas<T>::trmm(-1, Side::right, corner, Op::plain,
                    a.block(next + begin, first, end - begin, width));
    });
  }
}

// X'X is the sum of X_k' X_k over row blocks k, each of which reaches only the rows above its end.
template <typename T>
void Cholesky<T>::complete_inverse(const Square<T>& square) {
  auto a = square.matrix();
  const Index size = square.size(), step = step_for(size, 384);
  for (Index first = 0; first < size; first += step) {
    const Index width = std::min(step, size - first);
    auto corner = a.block(first, first, width, width);
    auto panel = a.block(first, 0, width, first);
    const std::vector<Tile> tiles = lower_tiles(first, tile_edge(first, 1536, 48));
    parallel_for(std::ssize(tiles), [&](Index index, int) {
      const Tile& tile = tiles[index];
      const auto rows = panel.middleCols(tile.row, tile.rows);
      auto target = a.block(tile.row, tile.column, tile.rows, tile.columns);
      if (tile.on_diagonal()) return Blas<T>::syrk(1, rows, Op::transposed, 1, target);
      Blas<T>::gemm(1, rows, Op::transposed, panel.middleCols(tile.column, tile.columns), Op::plain,
                    1, target);
    });
    parallel_ranges(first, step, [&](Index begin, Index end) {
      Blas<T>::trmm(1, Side::left, corner, Op::transposed, panel.middleCols(begin, end - begin));
    });
    Blas<T>::lauum(corner);
  }
}

template struct Cholesky<float>;
template struct Cholesky<double>;

}  // namespace heritas
