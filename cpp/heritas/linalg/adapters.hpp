// Operators that are made from another, A.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "heritas/linalg/by_rows.hpp"
#include "heritas/linalg/operator.hpp"

namespace heritas {

// diag(scale) A diag(scale) + diag(shift)
class Rescaled final : public Operator {
 public:
  Rescaled(std::shared_ptr<const Operator> inner, Vector scale, Vector shift)
      : m_inner(std::move(inner)), m_scale(std::move(scale)), m_shift(std::move(shift)) {}

  Index size() const override { return m_scale.size(); }

  Matrix multiply(ConstView<double> block) const override {
    Matrix result = m_inner->multiply(by_rows(m_scale.asDiagonal() * block));
    assign_by_rows(result, m_scale.asDiagonal() * result + m_shift.asDiagonal() * block);
    return result;
  }

 private:
  std::shared_ptr<const Operator> m_inner;
  Vector m_scale, m_shift;
};

// Some rows and columns of A, none of them twice.
class Restricted final : public Operator {
 public:
  Restricted(std::shared_ptr<const Operator> inner, std::vector<std::int64_t> rows)
      : m_inner(std::move(inner)), m_rows(std::move(rows)) {}

  Index size() const override { return std::ssize(m_rows); }

  Matrix multiply(ConstView<double> block) const override {
    const auto rows = Eigen::Map<const Eigen::ArrayX<std::int64_t>>(m_rows.data(), size());
    Matrix whole = by_rows(Matrix::Zero(m_inner->size(), block.cols()));
    assign_by_rows(whole(rows, Eigen::all), block);
    whole = m_inner->multiply(whole);
    return by_rows(whole(rows, Eigen::all));
  }

 private:
  std::shared_ptr<const Operator> m_inner;
  std::vector<std::int64_t> m_rows;
};

}  // namespace heritas
