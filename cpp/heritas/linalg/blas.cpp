#include "heritas/linalg/blas.hpp"

#include <cblas.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "heritas/linalg/by_rows.hpp"
#include "heritas/parallel.hpp"

// LAPACK is column-major, so a row-major lower triangle is its upper one.
#define HERITAS_DECLARE_LAPACK(T, prefix)                                                        \
  blasint scipy_LAPACKE_##prefix##potrf_work64_(int, char, blasint, T*, blasint);                \
  blasint scipy_LAPACKE_##prefix##trtri_work64_(int, char, char, blasint, T*, blasint);          \
  blasint scipy_LAPACKE_##prefix##lauum_work64_(int, char, blasint, T*, blasint);                \
  blasint scipy_LAPACKE_##prefix##geqrt_work64_(int, blasint, blasint, blasint, T*, blasint, T*, \
                                                blasint, T*);
extern "C" {
HERITAS_DECLARE_LAPACK(float, s)
HERITAS_DECLARE_LAPACK(double, d)
blasint scipy_LAPACKE_dsyevd64_(int, char, char, blasint, double*, blasint, double*);
}

#define HERITAS_CBLAS(name) routine<T>(scipy_cblas_s##name##64_, scipy_cblas_d##name##64_)
#define HERITAS_LAPACK(name) \
  routine<T>(scipy_LAPACKE_s##name##_work64_, scipy_LAPACKE_d##name##_work64_)

namespace heritas {
namespace {

template <typename T, typename Single, typename Double>
auto routine(Single for_float, Double for_double) {
  // Checked on every call, because threadpoolctl resets every OpenBLAS in the process.
  if (scipy_openblas_get_num_threads64_() != 1) scipy_openblas_set_num_threads64_(1);
  if constexpr (std::is_same_v<T, float>) {
    return for_float;
  } else {
    return for_double;
  }
}

CBLAS_TRANSPOSE flag(Op op) { return op == Op::plain ? CblasNoTrans : CblasTrans; }
CBLAS_SIDE flag(Side side) { return side == Side::left ? CblasLeft : CblasRight; }

template <typename M>
blasint stride(const M& matrix) {
  return std::max<Index>({matrix.outerStride(), matrix.cols(), 1});
}

// Rows [begin, end) of op(A), as stored.
ConstView<double> rows_of(const ConstView<double>& a, Op op, Index begin, Index end) {
  if (op == Op::plain) return a.middleRows(begin, end - begin);
  return a.middleCols(begin, end - begin);
}

Op opposite(Op op) { return op == Op::plain ? Op::transposed : Op::plain; }

}  // namespace

template <typename T>
void Blas<T>::gemm(T alpha, ConstView<T> a, Op op_a, ConstView<T> b, Op op_b, T beta, View<T> c) {
  HERITAS_CBLAS(gemm)(CblasRowMajor, flag(op_a), flag(op_b), c.rows(), c.cols(),
                      op_a == Op::plain ? a.cols() : a.rows(), alpha, a.data(), stride(a), b.data(),
                      stride(b), beta, c.data(), stride(c));
}

template <typename T>
void Blas<T>::symm(ConstView<T> a, ConstView<T> b, View<T> c) {
  HERITAS_CBLAS(symm)(CblasRowMajor, CblasLeft, CblasLower, c.rows(), c.cols(), 1, a.data(),
                      stride(a), b.data(), stride(b), 1, c.data(), stride(c));
}

template <typename T>
void Blas<T>::syrk(T alpha, ConstView<T> a, Op op, T beta, View<T> c) {
  HERITAS_CBLAS(syrk)(CblasRowMajor, CblasLower, flag(op), c.rows(),
                      op == Op::plain ? a.cols() : a.rows(), alpha, a.data(), stride(a), beta,
                      c.data(), stride(c));
}

template <typename T>
void Blas<T>::trmm(T alpha, Side side, ConstView<T> l, Op op, View<T> b) {
  HERITAS_CBLAS(trmm)(CblasRowMajor, flag(side), CblasLower, flag(op), CblasNonUnit, b.rows(),
                      b.cols(), alpha, l.data(), stride(l), b.data(), stride(b));
}

template <typename T>
void Blas<T>::trsm(Side side, ConstView<T> l, Op op, View<T> b) {
  HERITAS_CBLAS(trsm)(CblasRowMajor, flag(side), CblasLower, flag(op), CblasNonUnit, b.rows(),
                      b.cols(), 1, l.data(), stride(l), b.data(), stride(b));
}

template <typename T>
bool Blas<T>::potrf(View<T> a) {
  return HERITAS_LAPACK(potrf)(CblasColMajor, 'U', a.rows(), a.data(), stride(a)) == 0 &&
         a.diagonal().allFinite();
}

template <typename T>
void Blas<T>::trtri(View<T> l) {
  HERITAS_LAPACK(trtri)(CblasColMajor, 'U', 'N', l.rows(), l.data(), stride(l));
}

template <typename T>
void Blas<T>::lauum(View<T> l) {
  HERITAS_LAPACK(lauum)(CblasColMajor, 'U', l.rows(), l.data(), stride(l));
}

template <typename T>
void Blas<T>::geqrt(View<T> a, View<T> s_transposed) {
  std::vector<T> work(s_transposed.rows() * a.rows());
  HERITAS_LAPACK(geqrt)(CblasColMajor, a.cols(), a.rows(), s_transposed.rows(), a.data(), stride(a),
                        s_transposed.data(), stride(s_transposed), work.data());
}

template struct Blas<float>;
template struct Blas<double>;

Matrix product(ConstView<double> a, Op op_a, ConstView<double> b, Op op_b) {
  const Index rows = op_a == Op::plain ? a.rows() : a.cols();
  const Index depth = op_a == Op::plain ? a.cols() : a.rows();
  const Index columns = op_b == Op::plain ? b.cols() : b.rows();
  const Index longest = std::max({rows, depth, columns, Index{1}});
  const Index grain = std::max<Index>(256, (2 << 20) / (1 + rows * depth * columns / longest));
  Matrix result = by_rows(Matrix::Zero(rows, columns));
  if (longest == rows) {
    parallel_ranges(rows, grain, [&](Index begin, Index end) {
      Blas<double>::gemm(1, rows_of(a, op_a, begin, end), op_a, b, op_b, 1,
                         result.middleRows(begin, end - begin));
    });
  } else if (longest == columns) {
    parallel_ranges(columns, grain, [&](Index begin, Index end) {
      Blas<double>::gemm(1, a, op_a, rows_of(b, opposite(op_b), begin, end), op_b, 1,
                         result.middleCols(begin, end - begin));
    });
  } else {
    const Index share = std::max(grain, ceil_div(depth, thread_count()));
    std::vector<Matrix> parts(ceil_div(depth, share), result);
    parallel_ranges(depth, share, [&](Index begin, Index end) {
      Blas<double>::gemm(1, rows_of(a, opposite(op_a), begin, end), op_a,
                         rows_of(b, op_b, begin, end), op_b, 1, parts[begin / share]);
    });
    for (const Matrix& part : parts) result += part;
  }
  return result;
}

Eigenpairs symmetric_eigenpairs(Matrix a) {
  Vector values(a.rows());
  const auto syevd = routine<double>(nullptr, scipy_LAPACKE_dsyevd64_);
  if (!a.allFinite() ||
      syevd(CblasColMajor, 'V', 'U', a.rows(), a.data(), stride(a), values.data()))
    throw std::invalid_argument("the matrix must be finite");
  return {values.reverse(), a.colwise().reverse().transpose()};
}

}  // namespace heritas
