// A balanced design, reduced to its analysis of variance. Stratum s has the mean squares M_s
// (traits x traits) on df_s degrees of freedom, with expectation S_s = sum_k c_sk G_k, and
//
//   log L = -sum_s df_s (log|S_s| + tr S_s^-1 M_s) / 2.
#pragma once

#include "heritas/multivariate/covariances.hpp"

namespace heritas {

class StrataModel final : public CovarianceModel {
 public:
  // coefficients: strata x terms
  StrataModel(Matrices mean_squares, Vector df, Matrix coefficients)
      : CovarianceModel(mean_squares.front().rows(), coefficients.cols()),
        m_mean_squares(std::move(mean_squares)),
        m_df(std::move(df)),
        m_coefficients(std::move(coefficients)) {}

  std::optional<Evaluation> evaluate(const Vector& parameters) override;

 private:
  Matrices m_mean_squares;
  Vector m_df;
  Matrix m_coefficients;
};

}  // namespace heritas
