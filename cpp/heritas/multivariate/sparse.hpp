// Factors and pedigrees, by the mixed-model equations. Their unknowns come in nodes of one per
// trait: a node for each fixed column, and one for each level of each term.
//
// G need not be positive definite. With G = B S B' and S a diagonal of signs, a level's effects are
// B a, and C = W'R^-1 W + A^-1 (x) S. V is positive definite on the contrasts exactly when C has as
// many negative eigenvalues as R and the A (x) S together. With M = sum_ij A^-1_ij C^-1_ij,
//
//   T_k = B'^-1 (levels S - S M S) B^-1,   T_e = sum_i R_i^-1 - R_i^-1 W_i C^-1 W_i' R_i^-1.
#pragma once

#include "heritas/linalg/block_factor.hpp"
#include "heritas/multivariate/pedigree.hpp"
#include "heritas/multivariate/records.hpp"

namespace heritas {

class SparseModel final : public RecordModel {
 public:
  // columns: records x c, whose zeros cost nothing. applies: c x traits.
  SparseModel(std::vector<RandomTerm> random, const Matrix& values, const Matrix& columns,
              const Flags& applies);

  std::optional<Evaluation> evaluate(const Vector& point) override;
  const BlockFactor& equations() const { return m_equations; }

 private:
  // B diag(signs) B', with no eigenvalue nearer 0 than a floor.
  struct SignedRoot {
    SignedRoot(const Matrix& symmetric, double floor);
    Matrix whole() const;
    Matrix root, inverse;
    Vector signs;
  };

  std::optional<double> factor(const Matrices& matrices) override;
  Matrices traces() override;
  Matrix project(const Matrix& block) const override;
  Matrix relate(Index term, const Matrix& block) const override;
  Matrix draw(Random& random, Index count) const override;
  Index batch() const override { return 20; }

  BlockFactor::Pattern link_nodes(const Matrix& columns);
  Matrix assemble() const;
  // A node's B. That of a fixed column picks the traits to which it applies.
  const Matrix& loadings(Index node) const;
  // R^-1 B
  Matrix weigh(const Matrix& block) const;

  std::vector<RandomTerm> m_random;
  Matrices m_picks;
  std::vector<Index> m_first_node;       // of each term, and then the number of nodes
  std::vector<SparseRows> m_precisions;  // A^-1
  SparseRows m_design;                   // records x nodes
  BlockFactor m_equations;
  std::vector<std::vector<Index>> m_patterns;  // the sets of traits that are seen together
  std::vector<Index> m_pattern_of, m_pattern_counts;

  // At the last point factored:
  std::vector<SignedRoot> m_roots;
  Matrices m_weights;  // each pattern's R^-1, with 0 for the traits that it misses
};

}  // namespace heritas
