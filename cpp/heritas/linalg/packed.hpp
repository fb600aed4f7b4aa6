// A symmetric matrix as GCTA stores it: the float32 lower triangle, row after row.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "heritas/linalg/operator.hpp"

namespace heritas {

constexpr Index packed_size(Index rows) { return rows * (rows + 1) / 2; }

// A view: the caller keeps the values alive.
class PackedSymmetric final : public Operator {
 public:
  PackedSymmetric(const float* values, Index size) : m_values(values), m_size(size) {}

  Index size() const override { return m_size; }
  const float* row(Index index) const { return m_values + packed_size(index); }
  double trace() const;

  Matrix multiply(ConstView<double> block) const override;
  // Twice as fast on wide blocks, to float32 accuracy.
  MatrixOf<float> multiply_float(ConstView<float> block) const;

  // out: the packed matrix of the chosen rows and columns, in the order given.
  void select(std::span<const std::int64_t> chosen, float* out) const;

 private:
  const float* m_values;
  Index m_size;
};

// tr(A_i A_j) for every pair of matrices of one size.
Matrix trace_products(const std::vector<PackedSymmetric>& matrices);

// Runs task(begin, end) on ranges of rows that hold about equal shares of a lower triangle.
void parallel_triangle(Index size, const std::function<void(Index, Index)>& task);

// sum_i a[i] b[i]. Short float32 runs are totalled in float64.
template <typename T, typename U>
double dot(const T* a, const U* b, Index count);

}  // namespace heritas
