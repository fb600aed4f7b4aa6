// Least squares of each trait on the covariates and one variant x, over the samples that are
// called.
//
// With Q an orthonormal basis of the covariates and r a trait's residuals, one product gives Q'x
// and r'x for all variants and traits. Samples without a call are then taken out of Q'Q = I,
// Q'r = 0 and r'r, which leaves a small exact system for each variant.
#pragma once

#include <mutex>
#include <vector>

#include "heritas/association/tests.hpp"
#include "heritas/genotypes/calls.hpp"
#include "heritas/genotypes/product/limbs.hpp"

namespace heritas {

// Traits that are known on the same samples.
struct Cohort {
  std::vector<Index> rows;
  Matrix basis;      // Q, rows x covariates
  Matrix residuals;  // rows x traits
};

class LinearScan {
 public:
  LinearScan(Index samples, const std::vector<Cohort>& cohorts);

  Index samples() const { return m_vectors.rows(); }

  // The traits come cohort by cohort.
  Tests test(const Calls& calls) const;
  // `dosages` is variants x samples, with NaN for missing.
  Tests test(ConstView<float> dosages) const;

 private:
  struct Group {
    Index first_vector, first_trait, covariates, traits, size;
    std::vector<std::uint64_t> members;  // the low bit of each one's place in a row of calls
    Vector squares;                      // r'r

    bool has(Index sample) const { return members[sample / 32] >> 2 * (sample % 32) & 1; }
  };
  class Solver;

  // Each vector as a padded row, and then each group's indicator. Only dosages need them.
  const Matrix& factor_rows() const;

  Matrix m_vectors;  // every cohort's Q and r, with 0 for the samples outside it
  Limbs m_limbs;
  std::vector<Group> m_groups;
  Index m_traits = 0;
  mutable Matrix m_factor_rows;
  mutable std::once_flag m_has_factor_rows;
};

}  // namespace heritas
