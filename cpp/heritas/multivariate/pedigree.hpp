// Levels of a random term, each the mean of its parents plus a deviation of variance m_i:
//
//   A = (I - S)^-1 diag(m) (I - S)'^-1,
//
// where S has a half for each known parent. So A^-1 is sparse (Henderson 1976), and a product with
// A takes two passes (Colleau 2002). A plain factor is a pedigree of founders, with A = I.
#pragma once

#include <cstdint>
#include <vector>

#include "heritas/linalg/matrix.hpp"

namespace heritas {

struct SparseEntry {
  Index column;
  double value;
};
using SparseRows = std::vector<std::vector<SparseEntry>>;

class Pedigree {
 public:
  // levels x 2, with -1 for unknown. Parents come before their offspring.
  explicit Pedigree(MatrixOf<std::int64_t> parents);

  Index size() const { return m_parents.rows(); }
  const Vector& inbreeding() const { return m_inbreeding; }
  double log_determinant() const { return m_deviations.array().log().sum(); }

  // A^-1, with each row's columns in order.
  SparseRows inverse() const;
  // A B
  Matrix multiply(Matrix block) const;
  // R B, where R R' = A.
  Matrix multiply_root(Matrix block) const;

 private:
  void find_inbreeding();

  MatrixOf<std::int64_t> m_parents;
  Vector m_inbreeding, m_deviations;
};

// Z A Z', where Z picks a level for each record.
struct RandomTerm {
  Pedigree pedigree;
  std::vector<Index> levels;

  Matrix sum_by_level(const Matrix& block) const;  // Z'B
  Matrix spread(const Matrix& block) const;        // Z B
};

}  // namespace heritas
