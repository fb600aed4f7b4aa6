// Exact REML for many traits on one GRM. The GRM is reduced once to a band; each trait's steps then
// take time linear in the samples. A sample that a trait misses gets a fixed effect of its own,
// which removes it exactly.
//
// This needs V positive definite on all samples, not only on a trait's contrasts. A fit that meets
// that limit stalls, and is for the dense solver to finish.
#pragma once

#include <vector>

#include "heritas/linalg/packed.hpp"
#include "heritas/reml/trait_fit.hpp"

namespace heritas {

// traits: samples x traits, with NaN for missing and a variance near 1.
// `is_large` does the reduction in float32.
std::vector<TraitFit> fit_banded(const PackedSymmetric& grm, const Matrix& basis,
                                 ConstView<double> traits, bool constrain, bool is_large);

}  // namespace heritas
