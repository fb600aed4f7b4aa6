#include "heritas/mcmc/chain.hpp"

#include <chrono>
#include <stdexcept>

#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// Rounding can take a vanishing eigenvalue of G below 0.
constexpr double least_variance = 1e-14;

template <typename T>
T definite(std::optional<T> result) {
  if (!result) throw std::domain_error("a sampled covariance matrix became singular");
  return std::move(*result);
}

}  // namespace

Matrix sure_root(const Matrix& symmetric) { return definite(cholesky_root(symmetric)); }

Chain::Chain(std::vector<Prior> priors, Random random)
    : m_random(std::move(random)), m_priors(std::move(priors)) {
  for (const Prior& prior : m_priors) {
    const Index traits = prior.scale.rows();
    const Vector variances = m_random.normals(traits, 1).array().exp() / m_priors.size();
    m_matrices.emplace_back(variances.asDiagonal());
    m_expansions.emplace_back(Vector::Ones(traits));
  }
}

Canonical Chain::canonical_of(Index term) const {
  Canonical axes = definite(canonical(m_matrices[term], m_matrices.back()));
  axes.values = axes.values.cwiseMax(least_variance);
  return axes;
}

Matrix Chain::residual_precision() const {
  const Matrix whitening = lower_inverse(sure_root(m_matrices.back()));
  return cross(whitening, whitening);
}

Matrix Chain::draw_inverse_wishart(const Prior& prior, const Matrix& squares, Index count) {
  const Matrix bartlett = m_random.bartlett(prior.df + count, squares.rows());
  const Matrix half =
      times(lower_inverse(bartlett.transpose()), sure_root(prior.scale + squares).transpose());
  return cross(half, half);
}

Vector Chain::draw_term(Index term, const Canonical& axes, EffectMoments& moments) {
  const Prior& prior = m_priors[term];
  Vector& a = m_expansions[term];
  const Matrix to_h = axes.inverse * a.cwiseInverse().asDiagonal();
  const Matrix v = draw_inverse_wishart(prior, congruent(moments.own, to_h), moments.levels);
  moments.fitted = congruent(moments.fitted, to_h);
  moments.against = cross(to_h, times(moments.against, axes.inverse));
  if (prior.expansion == 0) {
    m_matrices[term] = v;
    return a;
  }

  // R = Z H diag(a) + error is a regression on a.
  const Matrix weights = times(axes.transform, axes.transform.transpose());
  Matrix precision = moments.fitted.cwiseProduct(weights);
  precision.diagonal().array() += 1 / prior.expansion;
  const Matrix whitening = lower_inverse(sure_root(precision));
  const Matrix sums = moments.against.cwiseProduct(weights).rowwise().sum();
  const Vector before = a;
  a = cross(whitening, times(whitening, sums) + m_random.normals(a.size(), 1));
  m_matrices[term] = a.asDiagonal() * v * a.asDiagonal();
  moments.fitted = a.asDiagonal() * moments.fitted * a.asDiagonal();
  moments.against = a.asDiagonal() * moments.against;
  return a.cwiseQuotient(before);
}

void Chain::draw_residual(const Matrix& squares, Index count) {
  m_matrices.back() = draw_inverse_wishart(m_priors.back(), squares, count);
}

Matrices run_chains(const std::function<std::unique_ptr<Chain>(Random)>& start,
                    const Schedule& schedule) {
  std::vector<std::unique_ptr<Chain>> chains;
  for (Index chain = 0; chain < schedule.chains; ++chain)
    chains.push_back(start(Random(schedule.seed, chain)));
  Matrices draws(schedule.chains, Matrix(schedule.kept, pack(chains[0]->matrices()).size()));

  // In rounds of about a tenth of a second, between which an interrupt is seen.
  const Index total = schedule.burn_in + schedule.kept * schedule.thin;
  for (Index done = 0, round = 1; done < total;) {
    const Index end = std::min(done + round, total);
    const auto began = std::chrono::steady_clock::now();
    parallel_for(schedule.chains, [&](Index chain, int) {
      for (Index step = done - schedule.burn_in; step < end - schedule.burn_in; ++step) {
        chains[chain]->step();
        if (step >= 0 && (step + 1) % schedule.thin == 0)
          draws[chain].row(step / schedule.thin) = pack(chains[chain]->matrices());
      }
    });
    if (std::chrono::steady_clock::now() - began < std::chrono::milliseconds(100)) round *= 2;
    done = end;
  }
  return draws;
}

}  // namespace heritas
