#include "heritas/linalg/square.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"
#include "heritas/simd/isa.hpp"

namespace heritas {

template <typename T>
void Square<T>::assign(const std::vector<PackedSymmetric>& parts, const Vector& weights,
                       double shift, const Matrix& left, const Matrix& right) {
  const MatrixOf<T> narrow_left = left.cast<T>(), narrow_right = right.cast<T>();
  Map a = matrix();
  parallel_ranges(m_size, 64, [&](Index begin, Index end) {
    std::vector<double> buffer(end);
    simd::vectorised([&, sums = buffer.data()](auto) {
      for (Index row = begin; row < end; ++row) {
        std::fill_n(sums, end, 0.0);
        sums[row] = shift;
        for (Index part = 0; part < std::ssize(parts); ++part) {
          const double weight = weights[part];
          const float* source = parts[part].row(row);
          if (weight == 0) continue;
          for (Index column = 0; column <= row; ++column) sums[column] += weight * source[column];
        }
        std::copy_n(sums, end, &a(row, 0));
      }
    });
    Blas<T>::gemm(1, narrow_left.middleRows(begin, end - begin), Op::plain,
                  narrow_right.topRows(end), Op::transposed, 1,
                  a.block(begin, 0, end - begin, end));
  });
}

template class Square<float>;
template class Square<double>;

}  // namespace heritas
