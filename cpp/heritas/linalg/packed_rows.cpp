#include "heritas/linalg/packed_rows.hpp"

#include <mutex>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {

void update_packed(const float* matrix, const Matrix& left, const Matrix& right,
                   const Vector& factors, float* out) {
  parallel_ranges(left.rows(), 32, [&](Index begin, Index end) {
    const Matrix update =
        product(left.middleRows(begin, end - begin), Op::plain, right.topRows(end), Op::transposed);
    simd::vectorised([&, scales = factors.data()](auto) {
      for (Index row = begin; row < end; ++row) {
        const double* added = &update(row - begin, 0);
        const Index start = packed_size(row);
        for (Index column = 0; column <= row; ++column) {
          const double value = added[column] + matrix[start + column];
          out[start + column] = static_cast<float>(value * scales[row] * scales[column]);
        }
      }
    });
  });
}

Matrix off_diagonal_products(const std::vector<PackedSymmetric>& matrices) {
  constexpr Index band = 32;
  const Index count = std::ssize(matrices), size = matrices.front().size();
  const Index shares = std::min<Index>(thread_count(), ceil_div(size, band));
  std::vector<Matrix> parts(shares, Matrix::Zero(packed_size(count), size));
  parallel_for(shares, [&](Index share, int) {
    for (Index first = share * band; first < size; first += shares * band) {
      check_interrupt();
      for (Index a = 0; a < count; ++a) {
        for (Index b = 0; b <= a; ++b) {
          double* sums = &parts[share](packed_size(a) + b, 0);
          for (Index row = first; row < std::min(first + band, size); ++row) {
            const float *x = matrices[a].row(row), *y = matrices[b].row(row);
            sums[row] += dot(x, y, row);
            simd::vectorised([=](auto) {
              for (Index column = 0; column < row; ++column) sums[column] += x[column] * y[column];
            });
          }
        }
      }
    }
  });
  for (Index share = 1; share < shares; ++share) parts[0] += parts[share];
  return parts[0].transpose();
}

Histogram off_diagonal_histogram(const PackedSymmetric& matrix, Index bins) {
  if (matrix.size() < 2) return {std::vector<Index>(bins), 0, 0};
  const auto entries = [&](Index row) {
    return Eigen::Map<const Eigen::ArrayXf>(matrix.row(row), row);
  };
  Histogram result{std::vector<Index>(bins), matrix.row(1)[0], matrix.row(1)[0]};
  for (Index row = 2; row < matrix.size(); ++row) {
    result.low = std::min(result.low, entries(row).minCoeff());
    result.high = std::max(result.high, entries(row).maxCoeff());
  }
  const double scale = bins / std::max(double{result.high} - result.low, 1e-30);
  std::mutex mutex;
  parallel_triangle(matrix.size(), [&](Index begin, Index end) {
    std::vector<Index> counts(bins);
    for (Index row = begin; row < end; ++row)
      for (const float value : entries(row))
        ++counts[static_cast<Index>(std::min(bins - 1.0, (double{value} - result.low) * scale))];
    const std::lock_guard lock(mutex);
    for (Index bin = 0; bin < bins; ++bin) result.counts[bin] += counts[bin];
  });
  return result;
}

}  // namespace heritas
