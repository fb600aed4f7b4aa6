#include "heritas/relatedness/treelets.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

// Columns that are rotated together, while they stay in cache.
constexpr Index panel_width = 16;

// panel (size x panel_width): the columns from `start` of a packed matrix, then zeros.
template <typename T>
void load_columns(const T* packed, Index size, Index start, double* panel) {
  const Index width = std::min(panel_width, size - start);
  if (width < panel_width) std::fill_n(panel, size * panel_width, 0);
  for (Index row = 0; row < start + width; ++row)
    for (Index lane = 0; lane < width; ++lane)
      panel[row * panel_width + lane] =
          packed[packed_size(std::max(row, start + lane)) + std::min(row, start + lane)];
  for (Index row = start + width; row < size; ++row) {
    __builtin_prefetch(packed + packed_size(std::min(row + 16, size - 1)) + start);
    for (Index lane = 0; lane < panel_width; ++lane)
      panel[row * panel_width + lane] = packed[packed_size(row) + start + lane];
  }
}

// Runs task(start, panel) for each panel of columns, with room for it.
void for_each_panel(Index size, const auto& task) {
  std::vector<Buffer<double>> panels(thread_count());
  parallel_for(ceil_div(size, panel_width), [&](Index index, int worker) {
    panels[worker].reserve(size * panel_width);
    simd::vectorised([&](auto) { task(index * panel_width, panels[worker].data()); });
  });
}

// Each active row's most correlated partner. After a merge, a row that pointed at the pair keeps
// its old correlation as an upper bound, and is scanned again only if that bound leads.
class Partners {
 public:
  Partners(const double* square, Index size, Index stride)
      : m_square(square), m_stride(stride), m_active(size), m_scale(size), m_best(size) {
    std::iota(m_active.begin(), m_active.end(), 0);
    for (Index row = 0; row < size; ++row) rescale(row);
    parallel_for(size, [&](Index row, int) { scan(row); });
  }

  const std::vector<Index>& active() const { return m_active; }

  std::pair<Index, Index> closest_pair() {
    while (true) {
      Index leader = m_active.front();
      for (const Index row : m_active)
        if (m_best[row].correlation > m_best[leader].correlation) leader = row;
      if (m_best[leader].partner != stale) return std::minmax(leader, m_best[leader].partner);
      scan(leader);
    }
  }

  void merge(Index survivor, Index retired) {
    std::erase(m_active, retired);
    rescale(survivor);
    scan(survivor);
    for (const Index row : m_active) {
      if (row == survivor) continue;
      Best& best = m_best[row];
      if (const double value = correlation(survivor, row); value > best.correlation)
        best = {value, survivor};
      else if (best.partner == survivor || best.partner == retired)
        best.partner = stale;
    }
  }

 private:
  static constexpr Index stale = -1;
  struct Best {
    double correlation = -std::numeric_limits<double>::infinity();
    Index partner = stale;
  };

  double correlation(Index row, Index column) const {
    return m_square[row * m_stride + column] * (m_scale[row] * m_scale[column]);
  }
  void rescale(Index row) {
    const double variance = m_square[row * m_stride + row];
    m_scale[row] = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  void scan(Index row) {
    Best best;
    for (const Index column : m_active)
      if (const double value = correlation(row, column); value > best.correlation && column != row)
        best = {value, column};
    m_best[row] = best;
  }

  const double* m_square;
  Index m_stride;
  std::vector<Index> m_active;
  std::vector<double> m_scale;
  std::vector<Best> m_best;
};

}  // namespace

// Rows are an odd number of cache lines apart, so that a column spreads over the whole cache.
Treelets::Treelets(const PackedSymmetric& matrix)
    : m_size(matrix.size()),
      m_stride(round_up(m_size, panel_width) + 8),
      m_square(m_size * m_stride),
      m_coefficients(packed_size(m_size)) {
  grow_tree(matrix);
  transform<false>(matrix.row(0), 0, m_coefficients.data());
}

void Treelets::smooth(double lambda, float* out) {
  transform<true>(m_coefficients.data(), lambda, out);
}

// Only the active rows and columns are kept up to date: the others cannot affect the tree.
void Treelets::grow_tree(const PackedSymmetric& matrix) {
  const auto row_of = [&](Index row) { return m_square.data() + row * m_stride; };
  for_each_panel(m_size, [&](Index start, double* panel) {
    load_columns(matrix.row(0), m_size, start, panel);
    for (Index row = 0; row < m_size; ++row)
      std::copy_n(panel + row * panel_width, panel_width, row_of(row) + start);
  });

  Partners partners(m_square.data(), m_size, m_stride);
  while (partners.active().size() > 1) {
    check_interrupt();
    const auto [i, j] = partners.closest_pair();
    const double ii = row_of(i)[i], ij = row_of(i)[j], jj = row_of(j)[j];
    const double tie = ij == 0 ? 0 : std::copysign(std::numbers::pi / 4, ij);
    const double angle = ii == jj ? tie : std::atan(2 * ij / (ii - jj)) / 2;
    const double cosine = std::cos(angle), sine = std::sin(angle);
    m_rotations.push_back({i, j, cosine, sine});

    const double shift = sine / cosine * ij;
    const bool keeps_first = ii + shift >= jj - shift;
    const Index survivor = keeps_first ? i : j, retired = keeps_first ? j : i;
    double* kept = row_of(survivor);
    const double *other = row_of(retired), weight = keeps_first ? sine : -sine;
    for (const Index column : partners.active())
      row_of(column)[survivor] = kept[column] = cosine * kept[column] + weight * other[column];
    kept[survivor] = std::max(ii + shift, jj - shift);
    partners.merge(survivor, retired);
  }
}

// out = B T(X) B', or B' T(X) B if `Inverse`: first the columns of X, then the rows of the result.
template <bool Inverse, typename In, typename Out>
void Treelets::transform(const In* packed, double lambda, Out* out) {
  const Index size = m_size, stride = m_stride, steps = std::ssize(m_rotations);
  double* square = m_square.data();
  const auto rotate = [&](double* panel) {
    for (Index step = 0; step < steps; ++step) {
      const Rotation& rotation = m_rotations[Inverse ? steps - 1 - step : step];
      const double cosine = rotation.cosine, sine = Inverse ? -rotation.sine : rotation.sine;
      using Row = Eigen::Array<double, panel_width, 1>;
      Eigen::Map<Row> first(panel + rotation.first * panel_width);
      Eigen::Map<Row> second(panel + rotation.second * panel_width);
      const Row before = first;
      first = cosine * before + sine * second;
      second = cosine * second - sine * before;
    }
  };
  for_each_panel(size, [&](Index start, double* panel) {
    load_columns(packed, size, start, panel);
    for (Index cell = 0; cell < size * panel_width; ++cell)
      panel[cell] = std::abs(panel[cell]) < lambda ? 0 : panel[cell];
    rotate(panel);
    for (Index row = 0; row < size; ++row)
      std::memcpy(square + row * stride + start, panel + row * panel_width,
                  panel_width * sizeof(double));
  });
  for_each_panel(size, [&](Index start, double* panel) {
    for (Index column = 0; column < size; ++column)
      for (Index lane = 0; lane < panel_width; ++lane)
        panel[column * panel_width + lane] =
            square[std::min(start + lane, size - 1) * stride + column];
    rotate(panel);
    for (Index row = start; row < std::min(start + panel_width, size); ++row)
      for (Index column = 0; column <= row; ++column)
        out[packed_size(row) + column] =
            static_cast<Out>(panel[column * panel_width + row - start]);
  });
}

}  // namespace heritas
