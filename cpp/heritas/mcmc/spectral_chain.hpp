// One term and complete records, in the term's eigenbasis with the fixed effects integrated out:
// row i is sqrt(d_i) u_i + e_i, and all the u_i are drawn at once.
//
// Rows of equal d can be rotated so that all but `traits` of them are 0. Those matter only through
// the squares of their effects, which are Wishart: a balanced design's step is free of its size.
#pragma once

#include "heritas/mcmc/chain.hpp"

namespace heritas {

struct SpectralRows {
  Vector eigenvalues;  // none below 0
  Matrix values;
  std::vector<std::pair<double, Index>> zero_rows;  // for further rows, a d and how many have it
};

Matrices sample_spectral(const SpectralRows& rows, const std::vector<Prior>& priors,
                         const Schedule& schedule);

}  // namespace heritas
