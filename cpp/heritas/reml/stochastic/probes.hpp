// Traces on the contrasts from random probes z, whose entries are 1 or -1 before projection:
//
//   tr A = mean of z'(A - sum_j c_j B_j)z + sum_j c_j tr B_j.
//
// The control variates B_j are the components and the identity, whose traces are known. For two
// different probes, y'Az has mean 0, half the variance of z'Az, and no correlation with it. A batch
// of R probes has R (R - 1) / 2 such pairs, and they give both the c_j and the error.
#pragma once

#include <cstdint>

#include "heritas/reml/stochastic/mixture.hpp"

namespace heritas {

// Z'AZ (R x R) for each of several matrices A, over one batch Z.
using Forms = std::vector<Matrix>;

struct TraceEstimates {
  Vector values;
  Matrix covariance;
};

// The width of the first batch. Later ones have 16.
Index first_probes(Index components);

class Probes {
 public:
  Probes(Mixture& mixture, std::uint64_t seed) : m_mixture(mixture), m_seed(seed) {}

  // A batch depends on nothing but the seed and its place.
  Matrix batch(Index index) const;
  // The probes in the first so many batches.
  Index count(Index batches) const;

  // Entry b of each list belongs to batch b. The controls are the components, then the identity.
  // A few large eigenvalues, such as those of ancestry, spoil the components as controls;
  // `deflated` takes them out, at the cost of some passes when it is first used.
  TraceEstimates estimate(const std::vector<Forms>& targets, const std::vector<Forms>& controls,
                          bool deflated);

 private:
  Index width(Index index) const;
  void find_outliers();
  Forms deflate(Forms controls, Index index);

  Mixture& m_mixture;
  std::uint64_t m_seed;
  Matrix m_outliers, m_shapes;
  std::vector<MatrixOf<float>> m_halves;
  std::vector<Forms> m_outlier_forms;
  Vector m_deflated_traces;
};

}  // namespace heritas
