// Any design. The state is each term's effects and the records x traits residuals; a step draws
// the residuals of missing cells, the fixed effects, and then each term given the others.
//
// A factor's levels, and a GRM's eigenvectors, are independent given the rest and so are drawn
// jointly. A pedigree's are drawn one animal at a time.
#pragma once

#include <variant>

#include "heritas/mcmc/chain.hpp"
#include "heritas/multivariate/pedigree.hpp"

namespace heritas {

// A matrix is Z, with orthogonal columns and K = Z Z'.
using SampledTerm = std::variant<RandomTerm, Matrix>;

struct SampledRecords {
  Matrix values;        // with NaN for missing
  Matrix shared_basis;  // orthonormal fixed effects of every trait
  Matrices own_bases;   // and each trait's further ones
  std::vector<SampledTerm> terms;
};

Matrices sample_records(const SampledRecords& records, const std::vector<Prior>& priors,
                        const Schedule& schedule);

}  // namespace heritas
