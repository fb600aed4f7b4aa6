// Entry-wise work on tall blocks, on all threads. It lies between the products of every iterative
// solver, where on one thread it would soon take longer than they do.
#pragma once

#include "heritas/linalg/matrix.hpp"
#include "heritas/parallel.hpp"

namespace heritas {

constexpr Index rows_in_task(Index columns) { return 1 + (1 << 16) / (1 + columns); }

// target = value, which may read the same entries of the target.
template <typename Target, typename Expression>
void assign_by_rows(Target&& target, const Expression& value) {
  parallel_ranges(value.rows(), rows_in_task(value.cols()), [&](Index begin, Index end) {
    target.middleRows(begin, end - begin) = value.middleRows(begin, end - begin);
  });
}

template <typename Expression>
auto by_rows(const Expression& value) {
  MatrixOf<typename Expression::Scalar> result(value.rows(), value.cols());
  assign_by_rows(result, value);
  return result;
}

inline Eigen::RowVectorXd column_sums(ConstView<double> block) {
  const Index grain = rows_in_task(block.cols());
  Matrix parts = Matrix::Zero(ceil_div(block.rows(), grain), block.cols());
  parallel_ranges(block.rows(), grain, [&](Index begin, Index end) {
    Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(block.cols());
    for (Index row = begin; row < end; ++row) sums += block.row(row);
    parts.row(begin / grain) = sums;
  });
  return parts.colwise().sum();
}

}  // namespace heritas
