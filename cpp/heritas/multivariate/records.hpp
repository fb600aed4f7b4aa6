// The restricted likelihood of records x traits values, given a way to apply its projection P.
// With R = Py as a records x traits matrix and F_k = K_k R,
//
//   d log L / d G_k = (R'F_k - T_k) / 2,   T_k[a, b] = tr(P_ab K_k),
//
// and the average information is W'PW / 2, where W has a column F_k dG_k for each parameter.
//
// A block of vectors is (records x traits) x vectors, with a record's traits on adjacent rows.
#pragma once

#include "heritas/multivariate/covariances.hpp"
#include "heritas/multivariate/random.hpp"

namespace heritas {

using Flags = MatrixOf<bool>;

// The same values in the same order, as a matrix of so many rows.
inline Eigen::Map<const Matrix> with_rows(const Matrix& matrix, Index rows) {
  return {matrix.data(), rows, matrix.size() / rows};
}

class RecordModel : public CovarianceModel {
 public:
  // values: records x traits, with NaN for missing.
  RecordModel(const Matrix& values, Index terms);

  std::optional<Evaluation> evaluate(const Vector& point) override;

  // The estimates one scoring step from `point`: for the data in the first row, and then for data
  // drawn from that point, whose matrices must be semidefinite. All share one factorisation.
  Matrix one_step_estimates(const Vector& point, Index replicates, std::uint32_t seed);

 protected:
  Index records() const { return m_is_seen.rows(); }
  const Flags& is_seen() const { return m_is_seen; }

  // log|V| + log|X'V^-1 X|, or nothing unless V is positive definite.
  virtual std::optional<double> factor(const Matrices& matrices) = 0;
  // The T_k. This may use up the factor.
  virtual Matrices traces() = 0;
  // P B, which is 0 in missing cells.
  virtual Matrix project(const Matrix& block) const = 0;
  // K_k B, for records x columns B and any term but the residual.
  virtual Matrix relate(Index term, const Matrix& block) const = 0;
  // A block of vectors with covariance V.
  virtual Matrix draw(Random& random, Index count) const = 0;
  // How many vectors are best projected at once.
  virtual Index batch() const = 0;
  // From the F_k.
  virtual Matrix information(const Matrices& related) const;

 private:
  // For each column of Py, its F_k.
  std::vector<Matrices> relate_each(const Matrix& projected) const;

  Flags m_is_seen;
  Matrix m_values;  // one vector, with 0 for missing
};

}  // namespace heritas
