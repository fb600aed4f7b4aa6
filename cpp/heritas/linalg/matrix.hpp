// Matrices are row-major, as in NumPy. A block of vectors is samples x vectors.
#pragma once

#include <Eigen/Core>

#include "heritas/index.hpp"

namespace heritas {

template <typename T>
using MatrixOf = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <typename T>
using View = Eigen::Ref<MatrixOf<T>>;
template <typename T>
using ConstView = Eigen::Ref<const MatrixOf<T>>;

using Matrix = MatrixOf<double>;
using Vector = Eigen::VectorXd;

}  // namespace heritas
