// Gibbs sampling of the multivariate model, with flat priors on the fixed effects.
//
// A term's effects are U = H diag(a), where H has covariance A (x) V and V is inverse-Wishart, so
// that G = diag(a) V diag(a). With a = 1 that is the inverse-Wishart prior; with a normal, it is
// the parameter-expanded prior (Gelman 2006), as in MCMCglmm.
#pragma once

#include <functional>
#include <memory>

#include "heritas/multivariate/covariances.hpp"
#include "heritas/multivariate/random.hpp"

namespace heritas {

struct Prior {
  Matrix scale;
  double df;
  double expansion;  // the variance of a, or 0 for none
};

// All that a term's matrix needs of its effects U, with R the data less every other effect.
struct EffectMoments {
  Matrix own;      // U'A^-1 U
  Matrix fitted;   // U'Z'Z U
  Matrix against;  // U'Z'R
  Index levels;
};

// The matrices, and their conditional draws. A design adds the draws of its effects.
class Chain {
 public:
  // Each chain starts elsewhere, so that their agreement means something.
  Chain(std::vector<Prior> priors, Random random);
  virtual ~Chain() = default;

  virtual void step() = 0;
  const Matrices& matrices() const { return m_matrices; }

 protected:
  // In which the residual is I and a term's effects are independent across traits.
  Canonical canonical_of(Index term) const;
  Matrix residual_precision() const;
  // From moments among the canonical traits. Returns the factors by which U's columns change, and
  // leaves in `moments` the last two for the traits themselves, so changed.
  Vector draw_term(Index term, const Canonical& axes, EffectMoments& moments);
  void draw_residual(const Matrix& squares, Index count);

  Random m_random;

 private:
  Matrix draw_inverse_wishart(const Prior& prior, const Matrix& squares, Index count);

  std::vector<Prior> m_priors;
  Matrices m_matrices;
  std::vector<Vector> m_expansions;
};

struct Schedule {
  Index chains, burn_in, kept, thin;
  std::uint32_t seed;
};

// For each chain, kept x parameters.
Matrices run_chains(const std::function<std::unique_ptr<Chain>(Random)>& start,
                    const Schedule& schedule);

// The Cholesky factor of a matrix that the sampler has made positive definite.
Matrix sure_root(const Matrix& symmetric);

}  // namespace heritas
