// Any stored K_k, with V formed on the cells that are seen. This is the route of last resort: for
// several GRMs, or for one GRM and traits that overlap little.
//
// V + X X' has the same restricted likelihood, and is positive definite where a centred GRM is not.
#pragma once

#include "heritas/linalg/square.hpp"
#include "heritas/multivariate/records.hpp"

namespace heritas {

class DenseModel final : public RecordModel {
 public:
  // columns: records x c, of about unit length. applies: c x traits.
  DenseModel(std::vector<PackedSymmetric> grms, const Matrix& values, const Matrix& columns,
             const Flags& applies);

 private:
  std::optional<double> factor(const Matrices& matrices) override;
  Matrices traces() override;
  Matrix project(const Matrix& block) const override;
  Matrix relate(Index term, const Matrix& block) const override;
  Matrix draw(Random& random, Index count) const override;
  Index batch() const override { return 100; }

  // K_k between the records of two cells, the later first.
  double kinship(Index term, Index later, Index earlier) const;
  Matrix on_all_cells(const Matrix& seen) const;

  std::vector<PackedSymmetric> m_grms;
  Square<double> m_square;
  std::vector<Index> m_record, m_trait;  // of each cell that is seen
  Matrix m_design;
  Matrix m_absorbed;  // H, where P = V^-1 - H H'
};

}  // namespace heritas
