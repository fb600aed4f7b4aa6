// diag(scale) A diag(scale) + diag(shift), for any operator A.
#pragma once

#include <memory>

#include "heritas/linalg/operator.hpp"

namespace heritas {

class Rescaled final : public Operator {
 public:
  Rescaled(std::shared_ptr<const Operator> inner, Vector scale, Vector shift)
      : m_inner(std::move(inner)), m_scale(std::move(scale)), m_shift(std::move(shift)) {}

  Index size() const override { return m_scale.size(); }

  Matrix multiply(ConstView<double> block) const override {
    Matrix result = m_inner->multiply(m_scale.asDiagonal() * block);
    result = m_scale.asDiagonal() * result + m_shift.asDiagonal() * block;
    return result;
  }

 private:
  std::shared_ptr<const Operator> m_inner;
  Vector m_scale, m_shift;
};

}  // namespace heritas
