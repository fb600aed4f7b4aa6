#include "heritas/linalg/spectral_rotation.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "heritas/linalg/band_reduction.hpp"
#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

constexpr Index band = 48;
// B is kept in strips of so many columns, each of which stays in cache for a batch of sweeps.
constexpr Index strip_width = 8;
constexpr Index sweeps_per_batch = 32;

using Column = std::array<double, band>;
using Row = simd::Vector<double, strip_width * sizeof(double)>;
using Strips = std::vector<Matrix>;

// I - v v', on `band` rows from `first`.
struct Reflector {
  Index first;
  Column v;
};

struct Rotation {
  Index first;  // and the next row
  double cosine, sine;
};

inline double dot(const double* a, const double* b) {
  Row sums{};
  for (Index i = 0; i < band; i += strip_width)
    sums += simd::load<Row>(a + i) * simd::load<Row>(b + i);
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

inline void add_multiple(double multiple, const double* source, double* target) {
  for (Index i = 0; i < band; i += strip_width)
    simd::store(target + i, simd::load<Row>(target + i) + multiple * simd::load<Row>(source + i));
}

// The reflector that clears all of `x` but its first entry, and does so.
inline Column clear(double* x) {
  Column v{};
  const double norm = std::copysign(std::sqrt(dot(x, x)), x[0]);
  if (std::abs(norm) < 1e-100) return v;
  const double scale = 1 / std::sqrt(norm * (norm + x[0]));
  add_multiple(scale, x, v.data());
  v[0] += scale * norm;
  std::fill_n(x, band, 0.0);
  x[0] = -norm;
  return v;
}

// Each column holds one band above the diagonal and two below, for the bulges. Zeros pad the end.
class Band {
 public:
  Band(const BlockTridiagonal& blocks, Index size)
      : m_size(size), m_values((size + 2 * band) * (stride + 1)) {
    for (Index block = 0; block < std::ssize(blocks.diagonal); ++block) {
      const Index first = block * band;
      const Matrix& corner = blocks.diagonal[block];
      for (Index j = 0; j < corner.cols(); ++j)
        for (Index i = 0; i < corner.rows(); ++i) *at(first + i, first + j) = corner(i, j);
      if (block == std::ssize(blocks.below)) break;
      const Matrix& below = blocks.below[block];
      for (Index i = 0; i < below.rows(); ++i)
        for (Index j = i; j < band; ++j)
          *at(first + band + i, first + j) = *at(first + j, first + band + i) = below(i, j);
    }
  }

  double* at(Index row, Index column) { return &m_values[column * stride + row + band]; }

  // Clears a column below its subdiagonal, and chases the bulge off the end.
  void sweep(Index column, std::vector<Reflector>& reflectors) {
    Column v = clear(at(column + 1, column));
    for (Index first = column + 1; first < m_size; first += band) {
      reflectors.push_back({first, v});
      reflect_corner(first, v);
      v = reflect_below(first, v);
    }
  }

 private:
  static constexpr Index stride = 3 * band;

  Column multiply(const double* block, const Column& v) const {
    Column result{};
    for (Index j = 0; j < band; ++j) add_multiple(v[j], block + j * stride, result.data());
    return result;
  }

  void reflect_corner(Index first, const Column& v) {
    double* corner = at(first, first);
    // Its last row was below the last sweep's corner, where only the lower triangle was kept up.
    for (Index j = 0; j < band; ++j)
      corner[(band - 1) * stride + j] = corner[j * stride + band - 1];
    Column w = multiply(corner, v);
    add_multiple(-dot(v.data(), w.data()) / 2, v.data(), w.data());
    for (Index j = 0; j < band; ++j) {
      add_multiple(-v[j], w.data(), corner + j * stride);
      add_multiple(-w[j], v.data(), corner + j * stride);
    }
  }

  Column reflect_below(Index first, const Column& v) {
    double* below = at(first + band, first);
    const Column w = multiply(below, v);
    add_multiple(-v[0], w.data(), below);
    const Column next = clear(below);
    for (Index j = 1; j < band; ++j) {
      double* own = below + j * stride;
      add_multiple(-v[j], w.data(), own);
      add_multiple(-dot(next.data(), own), next.data(), own);
    }
    return next;
  }

  Index m_size;
  std::vector<double> m_values;
};

inline void apply(const Reflector& reflector, double* strip) {
  double* rows = strip + reflector.first * strip_width;
  Row sums[4] = {};
  for (Index i = 0; i < band; i += 4)
    for (Index lane = 0; lane < 4; ++lane)
      sums[lane] += reflector.v[i + lane] * simd::load<Row>(rows + (i + lane) * strip_width);
  const Row sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (Index i = 0; i < band; ++i, rows += strip_width)
    simd::store(rows, simd::load<Row>(rows) - reflector.v[i] * sum);
}

inline void apply(const Rotation& rotation, double* strip) {
  double* rows = strip + rotation.first * strip_width;
  const Row upper = simd::load<Row>(rows), lower = simd::load<Row>(rows + strip_width);
  simd::store(rows, rotation.cosine * upper - rotation.sine * lower);
  simd::store(rows + strip_width, rotation.sine * upper + rotation.cosine * lower);
}

// Calls next(steps) until it adds none. Each batch is applied while the following one is made.
template <typename Step, typename Next>
void apply_batches(Strips& strips, const Next& next) {
  std::vector<Step> ready, coming;
  do {
    parallel_for(1 + std::ssize(strips), [&](Index task, int) {
      simd::vectorised([&](auto) {
        if (task == 0) return next(coming);
        double* strip = strips[task - 1].data();
        for (const Step& step : ready) apply(step, strip);
      });
    });
    std::swap(ready, coming);
    coming.clear();
  } while (!ready.empty());
}

// One implicit QL step with Wilkinson's shift, on rows first to last of a tridiagonal.
inline void ql_step(Vector& d, Vector& e, Index first, Index last, std::vector<Rotation>& steps) {
  const double half_gap = (d[first + 1] - d[first]) / (2 * e[first]);
  double g = d[last] - d[first] +
             e[first] / (half_gap + std::copysign(std::hypot(half_gap, 1.0), half_gap));
  double sine = 1, cosine = 1, carried = 0;
  for (Index i = last; i-- > first;) {
    const double f = sine * e[i], b = cosine * e[i], radius = std::sqrt(f * f + g * g);
    e[i + 1] = radius;
    sine = radius > 0 ? f / radius : 0;
    cosine = radius > 0 ? g / radius : 1;
    g = d[i + 1] - carried;
    const double r = (d[i] - g) * sine + 2 * cosine * b;
    carried = sine * r;
    d[i + 1] = g + carried;
    g = cosine * r - b;
    steps.push_back({i, cosine, sine});
  }
  d[first] -= carried;
  e[first] = g;
  e[last] = 0;
}

Vector diagonalise(const BlockTridiagonal& blocks, Index size, Strips& strips) {
  Band matrix(blocks, size);
  Index column = 0;
  apply_batches<Reflector>(strips, [&](std::vector<Reflector>& reflectors) {
    for (const Index end = std::min(column + sweeps_per_batch, size - 2); column < end; ++column)
      matrix.sweep(column, reflectors);
  });

  Vector d(size), e(size);
  for (Index i = 0; i < size; ++i) d[i] = *matrix.at(i, i), e[i] = *matrix.at(i + 1, i);
  const double negligible =
      std::numeric_limits<double>::epsilon() * (d.cwiseAbs().maxCoeff() + e.cwiseAbs().maxCoeff());
  Index first = 0;
  apply_batches<Rotation>(strips, [&](std::vector<Rotation>& rotations) {
    while (first < size && std::ssize(rotations) < sweeps_per_batch * size) {
      Index last = first;
      while (last + 1 < size && std::abs(e[last]) > negligible) ++last;
      if (last == first) {
        ++first;
      } else {
        ql_step(d, e, first, last, rotations);
      }
    }
  });
  return d;
}

template <typename T>
BlockTridiagonal reduce(const PackedSymmetric& grm, const Matrix& left, const Matrix& right,
                        Matrix& block) {
  Square<T> square(grm.size());
  square.assign({grm}, Vector::Ones(1), 0, left, right);
  const BandReduction<T> reduction(std::move(square), band);
  MatrixOf<T> rotated = block.cast<T>();
  reduction.rotate(rotated);
  block = rotated.template cast<double>();
  return reduction.band();
}

}  // namespace

SpectralRotation rotate_to_spectrum(const PackedSymmetric& grm, const Matrix& basis,
                                    const Matrix& block, bool is_large) {
  // The fixed effects are given an eigenvalue that no GRM has, by which they are then known.
  const Index size = grm.size(), effects = basis.cols();
  const double marker = -std::sqrt(5.0) * std::abs(grm.trace()) / size;
  Matrix side = grm.multiply(basis), left(size, 2 * effects), right(size, 2 * effects);
  Matrix within = product(basis, Op::transposed, side);
  within.diagonal().array() += marker;
  side = product(basis, Op::plain, within) / 2 - side;
  left << basis, side;
  right << side, basis;
  Matrix rotated = block - product(basis, Op::plain, product(basis, Op::transposed, block));
  const BlockTridiagonal blocks = is_large ? reduce<float>(grm, left, right, rotated)
                                           : reduce<double>(grm, left, right, rotated);

  Strips strips(ceil_div(block.cols(), strip_width), Matrix::Zero(size + band, strip_width));
  for (Index row = 0; row < size; ++row)
    for (Index column = 0; column < block.cols(); ++column)
      strips[column / strip_width](row, column % strip_width) = rotated(row, column);
  const Vector eigenvalues = diagonalise(blocks, size, strips);

  std::vector<Index> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](Index i) { return std::abs(eigenvalues[i] - marker); });
  SpectralRotation result{Vector(size - effects), Matrix(size - effects, block.cols())};
  for (Index place = 0; place < size - effects; ++place) {
    const Index row = rows[effects + place];
    result.eigenvalues[place] = eigenvalues[row];
    for (Index column = 0; column < block.cols(); ++column)
      result.rotated(place, column) = strips[column / strip_width](row, column % strip_width);
  }
  return result;
}

}  // namespace heritas
