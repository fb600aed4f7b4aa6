#include "heritas/linalg/band_reduction.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/tiles.hpp"

namespace heritas {

Matrix BlockTridiagonal::multiply(ConstView<double> block) const {
  Matrix result(block.rows(), block.cols());
  for (Index index = 0; index < std::ssize(diagonal); ++index) {
    const auto own = [&](auto& rows, Index place) {
      return rows.middleRows(start(place), diagonal[place].rows());
    };
    Blas<double>::gemm(1, diagonal[index], Op::plain, own(block, index), Op::plain, 0,
                       own(result, index));
    if (index == 0) continue;
    Blas<double>::gemm(1, below[index - 1], Op::plain, own(block, index - 1), Op::plain, 1,
                       own(result, index));
    Blas<double>::gemm(1, below[index - 1], Op::transposed, own(block, index), Op::plain, 1,
                       own(result, index - 1));
  }
  return result;
}

template <typename T>
BandReduction<T>::BandReduction(Square<T> square, Index width)
    : m_square(std::move(square)), m_width(width) {
  const Index size = m_square.size();
  for (Index first = 0; first < size; first += width) {
    const Index rows = std::min(width, size - first);
    const Matrix corner = m_square.matrix().block(first, first, rows, rows).template cast<double>();
    m_band.diagonal.emplace_back(corner.template selfadjointView<Eigen::Lower>());
    if (first + width >= size) break;
    clear_panel(first / width);
    update_rest(first / width);
  }
}

template <typename T>
void BandReduction<T>::clear_panel(Index step) {
  const Index first = step * m_width, next = first + m_width, rest = m_square.size() - next;
  const Index count = std::min(m_width, rest);
  MatrixOf<T> panel = m_square.matrix().block(next, first, rest, m_width).transpose();
  Blas<T>::geqrt(panel, m_s.emplace_back(MatrixOf<T>::Zero(count, count)));

  Matrix r = panel.leftCols(count).transpose().template cast<double>();
  m_band.below.emplace_back(r.template triangularView<Eigen::Upper>());
  panel.leftCols(count).template triangularView<Eigen::Lower>().setZero();
  panel.diagonal().setOnes();
  reflectors(step) = panel.topRows(count).transpose();
}

// With W = A V S and X = W - V S' V'W / 2, reflecting both sides of A subtracts V X' + X V'.
template <typename T>
void BandReduction<T>::update_rest(Index step) {
  const MatrixOf<T> v = reflectors(step);
  const MatrixOf<T>& s_transposed = m_s[step];
  const Index rest = v.rows(), count = v.cols();
  auto a = m_square.matrix().bottomRightCorner(rest, rest);

  // Tiles small enough to be read from cache the second time.
  const std::vector<Tile> small = lower_tiles(rest, 384);
  const Index shares = std::min<Index>(thread_count(), std::ssize(small));
  std::vector<MatrixOf<T>> parts(shares);
  parallel_for(shares, [&](Index share, int) {
    MatrixOf<T>& w = parts[share].setZero(rest, count);
    for (Index index = share; index < std::ssize(small); index += shares) {
      check_interrupt();
      const Tile& tile = small[index];
      const auto piece = a.block(tile.row, tile.column, tile.rows, tile.columns);
      auto own_rows = w.middleRows(tile.row, tile.rows);
      if (tile.on_diagonal()) {
        Blas<T>::symm(piece, v.middleRows(tile.row, tile.rows), own_rows);
        continue;
      }
      Blas<T>::gemm(1, piece, Op::plain, v.middleRows(tile.column, tile.columns), Op::plain, 1,
                    own_rows);
      Blas<T>::gemm(1, piece, Op::transposed, v.middleRows(tile.row, tile.rows), Op::plain, 1,
                    w.middleRows(tile.column, tile.columns));
    }
  });
  MatrixOf<T>& x = parts.front();
  for (Index share = 1; share < shares; ++share) x += parts[share];
  Blas<T>::trmm(1, Side::right, s_transposed, Op::transposed, x);
  MatrixOf<T> inner(count, count);
  Blas<T>::gemm(1, v, Op::transposed, x, Op::plain, 0, inner);
  Blas<T>::trmm(1, Side::left, s_transposed, Op::plain, inner);
  Blas<T>::gemm(-0.5, v, Op::plain, inner, Op::plain, 1, x);

  MatrixOf<T> sides(rest, 3 * count);
  sides << v, x, v;
  const std::vector<Tile> tiles = lower_tiles(rest, tile_edge(rest, 1536, 48));
  parallel_for(std::ssize(tiles), [&](Index index, int) {
    const Tile& tile = tiles[index];
    // A diagonal tile goes in narrow bands, to pass over most of its upper half.
    const Index band = tile.on_diagonal() ? 96 : tile.rows;
    for (Index row = tile.row; row < tile.row + tile.rows; row += band) {
      const Index rows = std::min(band, tile.row + tile.rows - row);
      const Index columns = std::min(tile.columns, row + rows - tile.column);
      Blas<T>::gemm(-1, sides.block(row, 0, rows, 2 * count), Op::plain,
                    sides.block(tile.column, count, columns, 2 * count), Op::transposed, 1,
                    a.block(row, tile.column, rows, columns));
    }
  });
}

template <typename T>
void BandReduction<T>::reflect(View<T> block, bool backwards) const {
  const Index steps = std::ssize(m_s);
  const Index grain = std::clamp<Index>(ceil_div(block.cols(), thread_count()), 16, 384);
  parallel_ranges(block.cols(), grain, [&](Index begin, Index end) {
    for (Index index = 0; index < steps; ++index) {
      check_interrupt();
      const Index step = backwards ? steps - 1 - index : index;
      const auto v = reflectors(step);
      auto rows = block.bottomRows(v.rows()).middleCols(begin, end - begin);
      MatrixOf<T> inner(v.cols(), end - begin);
      Blas<T>::gemm(1, v, Op::transposed, rows, Op::plain, 0, inner);
      Blas<T>::trmm(1, Side::left, m_s[step], backwards ? Op::transposed : Op::plain, inner);
      Blas<T>::gemm(-1, v, Op::plain, inner, Op::plain, 1, rows);
    }
  });
}

template <typename T>
void BandReduction<T>::rotate(View<T> block) const {
  reflect(block, false);
}

template <typename T>
void BandReduction<T>::rotate_back(View<T> block) const {
  reflect(block, true);
}

template class BandReduction<float>;
template class BandReduction<double>;

}  // namespace heritas
