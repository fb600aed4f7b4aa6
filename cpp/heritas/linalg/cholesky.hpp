// A = L L' in place, by tiles. Factoring, inverting L and forming A^-1 each take n^3 / 6
// multiply-adds, and each overwrites the stage before it.
#pragma once

#include "heritas/linalg/square.hpp"

namespace heritas {

template <typename T>
struct Cholesky {
  // False unless A is positive definite.
  static bool factor(const Square<T>& square);
  // A^-1 B, from L.
  static Matrix solve(const Square<T>& square, const Matrix& block);
  // L becomes L^-1.
  static void invert_factor(const Square<T>& square);
  // L^-1 becomes A^-1.
  static void complete_inverse(const Square<T>& square);
};

}  // namespace heritas
