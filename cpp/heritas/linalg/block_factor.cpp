#include "heritas/linalg/block_factor.hpp"

#include <cmath>
#include <utility>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using Dense = Blas<double>;

constexpr Index panel_width = 128;

// Runs task(begin, end) on bands of rows, the longest rows of a lower triangle first.
template <typename Task>
void in_bands(Index rows, const Task& task) {
  constexpr Index band = 256;
  if (rows <= band) return task(0, rows);
  parallel_ranges(rows, band, [&](Index begin, Index end) { task(rows - end, rows - begin); });
}

// Eliminates the leading rows of a front's lower triangle, and returns their panels.
Matrix eliminate(Matrix& front, Index own, Inertia& total) {
  Matrix panels(front.rows(), own);
  for (Index first = 0; first < own; first += panel_width) {
    const Index width = std::min(panel_width, own - first), next = first + width;
    auto corner = panels.block(first, first, width, width);
    corner = front.block(first, first, width, width).selfadjointView<Eigen::Lower>();
    const Inertia inertia = invert_symmetric(corner);
    total.negatives += inertia.negatives;
    total.log_determinant += inertia.log_determinant;
    in_bands(front.rows() - next, [&](Index begin, Index end) {
      if (begin == end) return;
      auto y = panels.block(next + begin, first, end - begin, width);
      Dense::gemm(1, front.block(next + begin, first, end - begin, width), Op::plain, corner,
                  Op::plain, 0, y);
      Dense::gemm(-1, y, Op::plain, front.block(next, first, end, width), Op::transposed, 1,
                  front.block(next + begin, next, end - begin, end));
    });
  }
  return panels;
}

// Calls task(first, width, A_11^-1, Y) for each panel.
template <typename Task>
void each_panel(const Matrix& panels, bool backwards, const Task& task) {
  const Index count = ceil_div(panels.cols(), panel_width);
  for (Index index = 0; index < count; ++index) {
    const Index first = (backwards ? count - 1 - index : index) * panel_width;
    const Index width = std::min(panel_width, panels.cols() - first), next = first + width;
    task(first, width, panels.block(first, first, width, width),
         panels.block(next, first, panels.rows() - next, width));
  }
}

// Extends the inverse from a front's later rows to all of them.
void extend_inverse(const Matrix& panels, Matrix& z) {
  each_panel(panels, true, [&](Index first, Index width, auto inverse, auto y) {
    const Index next = first + width, rest = y.rows();
    auto corner = z.block(first, first, width, width);
    corner = inverse;
    if (rest == 0) return;
    in_bands(rest, [&](Index begin, Index end) {
      auto side = z.block(next + begin, first, end - begin, width);
      Dense::gemm(-1, z.block(next + begin, next, end - begin, rest), Op::plain, y, Op::plain, 0,
                  side);
      z.block(first, next + begin, width, end - begin) = side.transpose();
    });
    Dense::gemm(-1, y, Op::transposed, z.block(next, first, rest, width), Op::plain, 1, corner);
  });
}

// The rows that some nodes take.
std::vector<Index> rows_of(const std::vector<Index>& places, Index width) {
  std::vector<Index> rows;
  rows.reserve(places.size() * width);
  for (const Index place : places)
    for (Index row = 0; row < width; ++row) rows.push_back(place * width + row);
  return rows;
}

}  // namespace

// Gauss-Jordan elimination.
Inertia invert_symmetric(View<double> matrix) {
  Inertia inertia;
  for (Index step = 0; step < matrix.rows(); ++step) {
    const double pivot = std::exchange(matrix(step, step), 1);
    inertia.negatives += pivot < 0;
    inertia.log_determinant += std::log(std::abs(pivot));
    matrix.row(step) /= pivot;
    for (Index row = 0; row < matrix.rows(); ++row) {
      if (row == step) continue;
      const double multiple = std::exchange(matrix(row, step), 0);
      if (multiple != 0) matrix.row(row) -= multiple * matrix.row(step);
    }
  }
  return inertia;
}

template <typename Visit>
void BlockFactor::visit_blocks(const Front& front, std::vector<Index>& place_of,
                               const Visit& visit) const {
  for (Index place = 0; place < std::ssize(front.nodes); ++place)
    place_of[front.nodes[place]] = place;
  for (Index own = 0; own < front.own; ++own)
    for (const Index other : m_pattern[front.nodes[own]])
      if (place_of[other] >= own) visit(place_of[other], own, slot(other, front.nodes[own]));
  for (const Index node : front.nodes) place_of[node] = -1;
}

Inertia BlockFactor::factor(const Matrix& blocks) {
  const Index width = m_width;
  Inertia inertia;
  std::vector<Index> place_of(m_pattern.size(), -1);
  std::vector<Matrix> waiting(m_fronts.size());
  for (Index index = 0; index < std::ssize(m_fronts); ++index) {
    check_interrupt();
    Front& front = m_fronts[index];
    const Index size = std::ssize(front.nodes) * width, own = front.own * width;
    Matrix dense = Matrix::Zero(size, size);
    visit_blocks(front, place_of, [&](Index row, Index column, Index at) {
      dense.block(row * width, column * width, width, width) =
          Eigen::Map<const Matrix>(&blocks(at, 0), width, width);
    });
    for (const Index child : front.children) {
      const Matrix update = std::move(waiting[child]);
      const std::vector<Index> rows = rows_of(m_fronts[child].in_parent, width);
      for (Index i = 0; i < update.rows(); ++i)
        for (Index j = 0; j <= i; ++j) dense(rows[i], rows[j]) += update(i, j);
    }
    front.panels = eliminate(dense, own, inertia);
    waiting[index] = dense.bottomRightCorner(size - own, size - own);
  }
  return inertia;
}

Matrix BlockFactor::selected_inverse() const {
  const Index width = m_width;
  Matrix blocks(slots(), width * width);
  std::vector<Index> place_of(m_pattern.size(), -1);
  std::vector<Matrix> waiting(m_fronts.size());
  for (Index index = std::ssize(m_fronts); index-- > 0;) {
    check_interrupt();
    const Front& front = m_fronts[index];
    Matrix z(front.panels.rows(), front.panels.rows());
    z.bottomRightCorner(waiting[index].rows(), waiting[index].rows()) = waiting[index];
    waiting[index].resize(0, 0);
    extend_inverse(front.panels, z);
    visit_blocks(front, place_of, [&](Index row, Index column, Index at) {
      const Index mirror = slot(front.nodes[column], front.nodes[row]);
      const auto block = z.block(row * width, column * width, width, width);
      Eigen::Map<Matrix>(&blocks(at, 0), width, width) = block;
      Eigen::Map<Matrix>(&blocks(mirror, 0), width, width) = block.transpose();
    });
    for (const Index child : front.children) {
      const std::vector<Index> rows = rows_of(m_fronts[child].in_parent, width);
      waiting[child] = z(rows, rows);
    }
  }
  return blocks;
}

Matrix BlockFactor::gather(const Front& front, const Matrix& block) const {
  Matrix rows(front.panels.rows(), block.cols());
  for (Index place = 0; place < std::ssize(front.nodes); ++place)
    rows.middleRows(place * m_width, m_width) =
        block.middleRows(front.nodes[place] * m_width, m_width);
  return rows;
}

void BlockFactor::scatter(const Front& front, const Matrix& rows, Index nodes,
                          Matrix& block) const {
  for (Index place = 0; place < nodes; ++place)
    block.middleRows(front.nodes[place] * m_width, m_width) =
        rows.middleRows(place * m_width, m_width);
}

Matrix BlockFactor::solve(Matrix block) const {
  for (const Front& front : m_fronts) {
    Matrix rows = gather(front, block);
    each_panel(front.panels, false, [&](Index first, Index width, auto inverse, auto y) {
      const Matrix own = rows.middleRows(first, width);
      Dense::gemm(-1, y, Op::plain, own, Op::plain, 1, rows.bottomRows(y.rows()));
      Dense::gemm(1, inverse, Op::plain, own, Op::plain, 0, rows.middleRows(first, width));
    });
    scatter(front, rows, std::ssize(front.nodes), block);
  }
  for (auto front = m_fronts.rbegin(); front != m_fronts.rend(); ++front) {
    Matrix rows = gather(*front, block);
    each_panel(front->panels, true, [&](Index first, Index width, auto, auto y) {
      Dense::gemm(-1, y, Op::transposed, rows.bottomRows(y.rows()), Op::plain, 1,
                  rows.middleRows(first, width));
    });
    scatter(*front, rows, front->own, block);
  }
  return block;
}

}  // namespace heritas
