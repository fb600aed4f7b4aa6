#include "heritas/linalg/packed.hpp"

#include <algorithm>
#include <cmath>

#include "heritas/buffer.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

constexpr Index band = 24;    // rows that are multiplied together
constexpr Index chunk = 192;  // columns of a band that stay in the first-level cache

// out (Rows x Vectors vectors) += A x, where A(r, d) = a[r * RowStep + d * DepthStep].
template <typename V, int Rows, int Vectors, Index RowStep, Index DepthStep, typename T>
inline void multiply_piece(const T* a, Index depth, const T* x, T* out, Index width) {
  constexpr Index lanes = sizeof(V) / sizeof(T);
  V sums[Rows * Vectors] = {};
  for (Index d = 0; d < depth; ++d) {
#pragma GCC unroll 24
    for (int index = 0; index < Rows * Vectors; ++index)
      sums[index] += a[index / Vectors * RowStep + d * DepthStep] *
                     simd::load<V>(x + d * width + index % Vectors * lanes);
  }
#pragma GCC unroll 24
  for (int index = 0; index < Rows * Vectors; ++index) {
    T* target = out + index / Vectors * width + index % Vectors * lanes;
    simd::store(target, simd::load<V>(target) + sums[index]);
  }
}

template <int Bytes, Index RowStep, Index DepthStep, typename T>
inline void multiply_tile(const T* a, Index rows, Index depth, const T* x, T* out, Index width) {
  using V = simd::Vector<T, Bytes>;
  constexpr Index lanes = Bytes / sizeof(T);
  constexpr int pair_rows = Bytes == 64 ? 12 : 6;
  Index column = 0;
  for (; column + 2 * lanes <= width; column += 2 * lanes)
    for (Index row = 0; row < rows; row += pair_rows)
      multiply_piece<V, pair_rows, 2, RowStep, DepthStep>(a + row * RowStep, depth, x + column,
                                                          out + row * width + column, width);
  if (column < width)
    for (Index row = 0; row < rows; row += 12)
      multiply_piece<V, 12, 1, RowStep, DepthStep>(a + row * RowStep, depth, x + column,
                                                   out + row * width + column, width);
}

// With L the lower triangle and half the diagonal: out += (L + L') x, for one band of L's rows.
template <int Bytes, typename T>
void multiply_band(const PackedSymmetric& matrix, Index first, const T* x, T* out, Index width) {
  alignas(64) T tile[band * chunk];
  for (Index column = 0; column < first + band; column += chunk) {
    const Index columns = std::min(chunk, first + band - column);
    for (Index offset = 0; offset < band; ++offset) {
      const Index row = first + offset;
      const Index stored = row < matrix.size() ? std::min(columns, row + 1 - column) : 0;
      T* target = tile + offset * chunk;
      if (stored > 0) {
        const float* source = matrix.row(row) + column;
        for (Index index = 0; index < stored; ++index) target[index] = source[index];
        for (Index index = 0; index < chunk; index += 16)
          __builtin_prefetch(source + chunk + index, 0, 2);
        if (column + stored == row + 1) target[stored - 1] /= 2;
      }
      std::fill(target + stored, target + columns, T{0});
    }
    multiply_tile<Bytes, chunk, 1>(tile, band, columns, x + column * width, out + first * width,
                                   width);
    multiply_tile<Bytes, 1, chunk>(tile, columns, band, x + first * width, out + column * width,
                                   width);
  }
}

template <typename T>
MatrixOf<T> multiply_packed(const PackedSymmetric& matrix, ConstView<T> block) {
  constexpr Index widest = 256 / sizeof(T);
  const Index size = matrix.size(), padded = round_up(size, band);
  const Index lanes = simd::vectorised([](auto bytes) { return Index{bytes}; }) / sizeof(T);
  const Index shares = std::min<Index>(thread_count(), 1 + size / 512);
  Buffer<T> scratch((1 + shares) * padded * std::min(widest, round_up(block.cols(), lanes)));
  MatrixOf<T> result = MatrixOf<T>::Zero(size, block.cols());

  for (Index column = 0; column < block.cols(); column += widest) {
    const Index columns = std::min(widest, block.cols() - column), width = round_up(columns, lanes);
    const auto slot = [&](Index index) {
      return Eigen::Map<MatrixOf<T>>(scratch.data() + index * padded * width, padded, width);
    };
    slot(shares).setZero().topLeftCorner(size, columns) = block.middleCols(column, columns);
    parallel_for(shares, [&](Index share, int) {
      T* out = slot(share).setZero().data();
      for (Index first = share * band; first < size; first += shares * band) {
        check_interrupt();
        simd::vectorised([&](auto bytes) {
          multiply_band<bytes>(matrix, first, slot(shares).data(), out, width);
        });
      }
    });
    for (Index share = 0; share < shares; ++share)
      result.middleCols(column, columns) += slot(share).topLeftCorner(size, columns);
  }
  return result;
}

}  // namespace

double PackedSymmetric::trace() const {
  double sum = 0;
  for (Index index = 0; index < m_size; ++index) sum += row(index)[index];
  return sum;
}

Matrix PackedSymmetric::multiply(ConstView<double> block) const {
  return multiply_packed<double>(*this, block);
}

MatrixOf<float> PackedSymmetric::multiply_float(ConstView<float> block) const {
  return multiply_packed<float>(*this, block);
}

void PackedSymmetric::select(std::span<const std::int64_t> chosen, float* out) const {
  parallel_triangle(std::ssize(chosen), [&](Index begin, Index end) {
    for (Index index = begin; index < end; ++index) {
      const Index i = chosen[index];
      float* target = out + packed_size(index);
      for (const Index k : chosen.first(index + 1)) *target++ = k <= i ? row(i)[k] : row(k)[i];
    }
  });
}

Matrix trace_products(const std::vector<PackedSymmetric>& matrices) {
  const Index count = std::ssize(matrices), size = matrices.front().size();
  Matrix by_row(size, packed_size(count));
  parallel_triangle(size, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j <= i; ++j) {
          const float *a = matrices[i].row(row), *b = matrices[j].row(row);
          by_row(row, packed_size(i) + j) = 2 * dot(a, b, row) + double{a[row]} * b[row];
        }
      }
    }
  });
  Matrix result(count, count);
  for (Index i = 0; i < count; ++i)
    for (Index j = 0; j <= i; ++j)
      result(i, j) = result(j, i) = by_row.col(packed_size(i) + j).sum();
  return result;
}

void parallel_triangle(Index size, const std::function<void(Index, Index)>& task) {
  const Index ranges = 1 + packed_size(size) / (1 << 19);
  const auto edge = [&](Index range) {
    return static_cast<Index>(size * std::sqrt(static_cast<double>(range) / ranges));
  };
  parallel_for(ranges, [&](Index range, int) { task(edge(range), edge(range + 1)); });
}

template <typename T, typename U>
double dot(const T* a, const U* b, Index count) {
  return simd::vectorised([=](auto bytes) {
    constexpr Index lanes = 4 * bytes / sizeof(T), run = 8 * lanes;
    double totals[lanes] = {};
    Index index = 0;
    while (index + lanes <= count) {
      T sums[lanes] = {};
      for (const Index end = std::min(index + run, count); index + lanes <= end; index += lanes)
        for (Index lane = 0; lane < lanes; ++lane) sums[lane] += a[index + lane] * b[index + lane];
      for (Index lane = 0; lane < lanes; ++lane) totals[lane] += sums[lane];
    }
    for (Index lane = 0; lane < count - index; ++lane)
      totals[lane] += double{a[index + lane]} * b[index + lane];
    double total = 0;
    for (const double part : totals) total += part;
    return total;
  });
}

template double dot(const float*, const float*, Index);
template double dot(const double*, const float*, Index);
template double dot(const double*, const double*, Index);

}  // namespace heritas
