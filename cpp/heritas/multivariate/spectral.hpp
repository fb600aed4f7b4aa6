// One random term, in the basis of its eigenvectors: row i has covariance d_i G + E.
//
// The canonical transform T diagonalises G and E together, so that V_i^-1 = T diag(w_i) T' and a
// step takes time linear in the rows. Fixed effects that every trait has are already projected out.
// Each of the others is a column of X and a trait; a missing value is such an effect, too.
#pragma once

#include "heritas/multivariate/records.hpp"

namespace heritas {

class SpectralModel final : public RecordModel {
 public:
  // columns: rows x c. applies: c x traits.
  SpectralModel(Vector eigenvalues, const Matrix& values, Matrix columns, const Flags& applies);

 private:
  struct Effect {
    Index column, trait;
  };

  std::optional<double> factor(const Matrices& matrices) override;
  Matrices traces() override;
  Matrix project(const Matrix& block) const override;
  Matrix relate(Index term, const Matrix& block) const override;
  Matrix draw(Random& random, Index count) const override;
  Index batch() const override { return 1; }
  Matrix information(const Matrices& related) const override;

  // V^-1 Y, for rows x traits Y.
  Matrix solve(const Matrix& values) const;
  // X'V^-1 W: effects x parameters.
  Matrix effects_of_working(const Matrix& related) const;
  // What the effects take from the traces, among the canonical traits.
  Matrices absorbed_traces() const;

  Vector m_eigenvalues;
  Matrix m_columns;
  std::vector<Effect> m_effects;

  // At the last point factored:
  Canonical m_canonical;
  Matrix m_weights;    // rows x canonical traits
  Matrix m_whitening;  // L^-1, where L L' = X'V^-1 X
};

}  // namespace heritas
