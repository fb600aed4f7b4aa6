#include "heritas/reml/stochastic/fit.hpp"

#include <array>
#include <cmath>

#include "heritas/reml/stochastic/replay.hpp"

namespace heritas {
namespace {

// b = Q'(y - V P y), with covariance Q'VQ - (CVQ)'P(CVQ).
class FixedEffects {
 public:
  FixedEffects(Mixture& mixture, RunLimits limits) : m_mixture(mixture), m_limits(limits) {}

  void complete(const Vector& y, const Vector& variances, TraitFit& fit) {
    const Index count = m_mixture.components();
    const Matrix& basis = m_mixture.fixed_basis();
    // With one component, one run serves every trait.
    const double scale = count == 1 ? variances[0] : 1, shift = variances[count];
    const Vector weights = count == 1 ? Vector::Ones(1) : Vector(variances.head(count));
    const Matrix image = m_mixture.times_fixed(weights), leak = m_mixture.project(image);
    fit.fixed_effects = basis.transpose() * y - scale * leak.transpose() * fit.projected_y;
    fit.fixed_covariance = scale * product(basis, Op::transposed, image);
    fit.fixed_covariance.diagonal().array() += shift;

    const Vector most = scale * scale / fit.smallest_pivot * leak.colwise().squaredNorm();
    if ((most.array() <= tolerance * tolerance * fit.fixed_covariance.diagonal().array()).all())
      return;
    if (!m_run || count > 1) m_run.emplace(leak, weights, m_limits.dimensions);
    const Quadrature::Goal goal{scale, shift, tolerance};
    Quadrature::converge(m_mixture, std::array{&*m_run}, std::array{goal});
    const Vector inverses = (scale * m_run->nodes() + shift).inverse();
    fit.fixed_covariance -= scale * scale * m_run->form(inverses, 0, basis.cols());
    if (!m_run->meets(goal)) fit.fixed_covariance.setConstant(NAN);
  }

 private:
  static constexpr double tolerance = 0.02;

  Mixture& m_mixture;
  RunLimits m_limits;
  std::optional<Quadrature> m_run;
};

FitOptions options_for(Vector start, double total_variance, const StochasticOptions& given) {
  FitOptions options = variance_options(std::move(start), total_variance, given.constrain);
  options.start = options.start.cwiseMax(options.lower);
  options.accuracy = given.accuracy;
  options.tolerance = 0.005;
  options.max_iterations = 50;
  return options;
}

}  // namespace

std::vector<StochasticFit> fit_stochastic(Mixture& mixture, const Matrix& traits,
                                          const StochasticOptions& options) {
  const Matrix contrasts = mixture.project(traits);
  Probes probes(mixture, options.seed);
  auto measurer = (mixture.components() == 1 ? measure_one_component : measure_components)(
      mixture, probes, contrasts, options.limits);

  const Vector totals = contrasts.colwise().squaredNorm() / mixture.contrasts();
  std::vector<Replay> replays;
  for (Index trait = 0; trait < traits.cols(); ++trait)
    replays.emplace_back(trait, probes,
                         options_for(measurer->start(trait), totals[trait], options));
  Replay::run_together(replays, *measurer);

  std::vector<StochasticFit> fits(replays.size());
  for (Index trait = 0; trait < traits.cols(); ++trait) {
    const Replay& replay = replays[trait];
    StochasticFit& fit = fits[trait];
    static_cast<Fit&>(fit) = replay.fit();
    fit.projected_y = measurer->projected_y(replay.last(), fit.last_step);
    fit.smallest_pivot = replay.last().smallest_eigenvalue;
    fit.error_covariance = replay.error_covariance();
    fit.likelihood_error = replay.likelihood_error();
    fit.probes = probes.count(replay.last().batches);
  }

  if (!options.is_absent.empty()) {
    for (Index trait = 0; trait < traits.cols(); ++trait) {
      FitOptions nested =
          options_for(nested_start(fits[trait], options.is_absent), totals[trait], options);
      nested.is_fixed = options.is_absent;
      replays[trait].restart(std::move(nested));
    }
    Replay::run_together(replays, *measurer);
    for (Index trait = 0; trait < traits.cols(); ++trait)
      if (replays[trait].fit().status == FitStatus::converged)
        fits[trait].nested_log_likelihood = replays[trait].fit().log_likelihood;
  }
  measurer.reset();

  FixedEffects fixed_effects(mixture, options.limits);
  for (Index trait = 0; trait < traits.cols(); ++trait) {
    StochasticFit& fit = fits[trait];
    fixed_effects.complete(traits.col(trait), fit.parameters, fit);
    fit.smallest_pivot /=
        fit.parameters.tail<1>()[0] +
        fit.parameters.head(mixture.components()).dot(mixture.traces()) / mixture.contrasts();
  }
  return fits;
}

}  // namespace heritas
