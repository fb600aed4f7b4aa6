// With one component, V is a multiple of K plus a shift. One run from all the traits and the first
// probes then serves every point of every trait, and is only extended where V is harder to solve.
#include <algorithm>
#include <array>
#include <utility>

#include "heritas/reml/stochastic/measure.hpp"

namespace heritas {
namespace {

class OneComponent final : public Measurer {
 public:
  OneComponent(Mixture& mixture, const Probes& probes, const Matrix& traits, RunLimits limits)
      : m_mixture(mixture), m_probes(probes), m_traits(traits), m_limits(limits) {
    Matrix vectors(traits.rows(), traits.cols() + probes.count(1));
    vectors << traits, probes.batch(0);
    m_runs.push_back(new_run(vectors));
  }

  // A low heritability is the easiest to solve, and steps from it are free.
  Vector start(Index trait) const override {
    const double total = m_traits.col(trait).squaredNorm() / m_mixture.contrasts();
    const double mean = m_mixture.traces()[0] / m_mixture.contrasts();
    return Eigen::Vector2d(mean > 0 ? 0.1 * total / mean : 0, 0.9 * total);
  }

  void measure(std::span<Measurement* const> wanted) override {
    for (Measurement* measurement : wanted) {
      measurement->is_valid = converge(*measurement);
      if (!measurement->is_valid) continue;
      read_trait(*measurement);
      for (Index batch = std::ssize(measurement->targets); batch < measurement->batches; ++batch)
        read_probes(*m_runs[batch], *measurement);
    }
  }

  Vector projected_y(const Measurement& measured, const Vector& step) const override {
    const Eigen::ArrayXd values = values_at(*m_runs[0], measured.variances + step);
    return m_runs[0]->apply(values.inverse(), measured.trait, 1);
  }

 private:
  std::unique_ptr<Quadrature> new_run(const Matrix& vectors) const {
    return std::make_unique<Quadrature>(vectors, Vector::Ones(1), m_limits.dimensions);
  }

  static Eigen::ArrayXd values_at(const Quadrature& run, const Vector& variances) {
    return variances[0] * run.nodes() + variances[1];
  }

  bool converge(const Measurement& measurement) {
    const Quadrature::Goal goal{measurement.variances[0], measurement.variances[1],
                                solve_tolerance(m_mixture.samples())};
    Quadrature::converge(m_mixture, std::array{m_runs[0].get()}, std::array{goal});
    if (!m_runs[0]->meets(goal)) return false;

    // Later batches give up their bases, so they aim past the goal to spare a second run.
    m_runs.resize(std::max(std::ssize(m_runs), measurement.batches));
    std::vector<Quadrature*> runs;
    for (Index batch = 1; batch < measurement.batches; ++batch) {
      if (!m_runs[batch] || !m_runs[batch]->meets(goal))
        runs.push_back((m_runs[batch] = new_run(m_probes.batch(batch))).get());
      if (std::ssize(runs) + 1 < m_limits.runs && batch + 1 < measurement.batches) continue;
      const Quadrature::Goal further{goal.scale, goal.shift, goal.tolerance / 2};
      Quadrature::converge(m_mixture, runs, std::vector(runs.size(), further));
      for (Quadrature* run : std::exchange(runs, {})) run->release();
    }
    return std::all_of(m_runs.begin(), m_runs.begin() + measurement.batches,
                       [&](const auto& run) { return run->meets(goal); });
  }

  void read_trait(Measurement& measurement) const {
    const Quadrature& run = *m_runs[0];
    const Eigen::ArrayXd values = values_at(run, measurement.variances);
    const Eigen::ArrayXd shares = run.weights().col(measurement.trait).array().square() / values;
    Matrix ratios(values.size(), 2);
    ratios << run.nodes() / values, values.inverse();
    measurement.fit_form = shares.sum();
    measurement.forms = ratios.transpose() * shares.matrix();
    measurement.information = ratios.transpose() * shares.matrix().asDiagonal() * ratios / 2;
    describe_spectrum(run, values, m_probes.count(1), measurement);
  }

  void read_probes(const Quadrature& run, Measurement& measurement) const {
    const Index first = &run == m_runs[0].get() ? m_traits.cols() : 0;
    const auto form = [&](const Eigen::ArrayXd& at_nodes) {
      return run.form(at_nodes, first, run.weights().cols() - first);
    };
    const Eigen::ArrayXd nodes = run.nodes(), values = values_at(run, measurement.variances);
    measurement.targets.push_back(
        {form(nodes / values), form(values.inverse()), form(values.log())});
    measurement.controls.push_back({form(nodes), form(Eigen::ArrayXd::Ones(nodes.size()))});
  }

  Mixture& m_mixture;
  const Probes& m_probes;
  const Matrix& m_traits;
  RunLimits m_limits;
  std::vector<std::unique_ptr<Quadrature>> m_runs;
};

}  // namespace

std::unique_ptr<Measurer> measure_one_component(Mixture& mixture, const Probes& probes,
                                                const Matrix& traits, RunLimits limits) {
  return std::make_unique<OneComponent>(mixture, probes, traits, limits);
}

}  // namespace heritas
