#include "heritas/linalg/row_products.hpp"

#include <algorithm>

#include "heritas/simd/isa.hpp"

namespace heritas {
namespace {

template <typename T, int Bytes>
[[gnu::always_inline]] inline T sum_of_lanes(const simd::Vector<T, Bytes>& lanes) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return lanes[0] + lanes[1];
  } else {
    simd::Vector<T, Bytes / 2> halves[2];
    simd::store(halves, lanes);
    return sum_of_lanes<T, Bytes / 2>(halves[0] + halves[1]);
  }
}

}  // namespace

template <typename T>
void add_row_products(ConstView<T> left, ConstView<T> right, View<double> out) {
  simd::vectorised([&](auto bytes) {
    using V = simd::Vector<T, bytes>;
    constexpr int rows = 4, columns = bytes == 64 ? 4 : 3;  // as the registers allow
    for (Index row = 0; row < left.rows(); row += rows) {
      for (Index column = 0; column < right.rows(); column += columns) {
        const T *lefts[rows], *rights[columns];  // Spare ones repeat the last.
        for (int i = 0; i < rows; ++i)
          lefts[i] = left.row(std::min(row + i, left.rows() - 1)).data();
        for (int k = 0; k < columns; ++k)
          rights[k] = right.row(std::min(column + k, right.rows() - 1)).data();
        // Each pass over these rows fetches half of the next ones.
        const T* const* coming = lefts + column / columns % 2 * 2;
        const Index ahead = rows * left.outerStride();
        const T *first_ahead = coming[0] + ahead, *second_ahead = coming[1] + ahead;
        V sums[rows * columns] = {};
        for (Index at = 0; at < left.cols(); at += bytes / sizeof(T)) {
          __builtin_prefetch(first_ahead + at, 0, 2);
          __builtin_prefetch(second_ahead + at, 0, 2);
#pragma GCC unroll 16
          for (int cell = 0; cell < rows * columns; ++cell)
            sums[cell] += simd::load<V>(lefts[cell / columns] + at) *
                          simd::load<V>(rights[cell % columns] + at);
        }
        T totals[rows * columns];
#pragma GCC unroll 16
        for (int cell = 0; cell < rows * columns; ++cell)
          totals[cell] = sum_of_lanes<T, bytes>(sums[cell]);
        for (int i = 0; i < std::min<Index>(rows, left.rows() - row); ++i)
          for (int k = 0; k < std::min<Index>(columns, right.rows() - column); ++k)
            out(row + i, column + k) += totals[i * columns + k];
      }
    }
  });
}

template void add_row_products<float>(ConstView<float>, ConstView<float>, View<double>);
template void add_row_products<double>(ConstView<double>, ConstView<double>, View<double>);

}  // namespace heritas
