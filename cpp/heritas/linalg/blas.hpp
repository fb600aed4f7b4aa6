// The bundled OpenBLAS, for float and double. Eigen, built for the baseline CPU, does the small
// work; large products come here because OpenBLAS dispatches at run time.
//
// Every call runs on one thread, and callers spread tiles with parallel_for(). That also keeps
// clear of OpenBLAS's threaded symmetric routines, which crash from about 16,000 rows.
#pragma once

#include "heritas/linalg/matrix.hpp"

namespace heritas {

enum class Op { plain, transposed };
enum class Side { left, right };

template <typename T>
struct Blas {
  // C = alpha op(A) op(B) + beta C
  static void gemm(T alpha, ConstView<T> a, Op op_a, ConstView<T> b, Op op_b, T beta, View<T> c);
  // C += A B, for A symmetric and given by its lower triangle
  static void symm(ConstView<T> a, ConstView<T> b, View<T> c);
  // The lower triangle of C = alpha op(A) op(A)' + beta C
  static void syrk(T alpha, ConstView<T> a, Op op, T beta, View<T> c);
  // B = alpha op(L) B, or alpha B op(L) from the right, with L lower triangular
  static void trmm(T alpha, Side side, ConstView<T> l, Op op, View<T> b);
  // B = op(L)^-1 B, or B op(L)^-1 from the right
  static void trsm(Side side, ConstView<T> l, Op op, View<T> b);
  // The lower triangle of A becomes its Cholesky factor. False unless A is positive definite.
  static bool potrf(View<T> a);
  // L = L^-1
  static void trtri(View<T> l);
  // The lower triangle of L becomes that of L'L
  static void lauum(View<T> l);
  // A' = QR, where Q = I - V S V'. The rows of A become R' on and left of the diagonal, and the
  // columns of V, less their leading 1, right of it. `s_transposed` has min(shape of A) rows.
  static void geqrt(View<T> a, View<T> s_transposed);
};

// op(A) op(B), threaded over its longest dimension.
Matrix product(ConstView<double> a, Op op_a, ConstView<double> b, Op op_b = Op::plain);

// A = vectors diag(values) vectors', with the largest value first.
struct Eigenpairs {
  Vector values;
  Matrix vectors;
};
Eigenpairs symmetric_eigenpairs(Matrix a);

}  // namespace heritas
