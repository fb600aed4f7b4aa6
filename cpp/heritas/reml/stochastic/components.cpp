// With several components, each point takes a run from y and the probes Z, a pass for the K_k P y,
// and a short run from those. The K_k Z are made once, so Z'K_k P Z takes no further pass.
#include <deque>

#include "heritas/reml/projected_grms.hpp"
#include "heritas/reml/stochastic/measure.hpp"

namespace heritas {
namespace {

// The information's relative error is the square of this.
constexpr double information_tolerance = 0.02;

Matrix inner(const MatrixOf<float>& left, ConstView<double> right) {
  return product(left.cast<double>(), Op::transposed, right);
}

class Components final : public Measurer {
 public:
  Components(Mixture& mixture, const Probes& probes, const Matrix& traits, RunLimits limits)
      : m_mixture(mixture), m_probes(probes), m_traits(traits), m_limits(limits) {
    take_moments();
  }

  Vector start(Index trait) const override {
    return moment_start(m_trace_products, m_moments.col(trait));
  }

  void measure(std::span<Measurement* const> wanted) override {
    std::vector<Job> solves, informations;
    for (Measurement* measurement : wanted) {
      for (Index index = std::ssize(measurement->targets); index < measurement->batches; ++index)
        solves.push_back({measurement, index});
      if (measurement->targets.empty()) informations.push_back({measurement, 0});
    }
    run_all(solves, solve_tolerance(m_mixture.samples()), &Components::solve_start,
            &Components::read_solve);
    std::erase_if(informations, [](const Job& job) { return !job.measurement->is_valid; });
    multiply_solutions(informations);
    run_all(informations, information_tolerance, &Components::information_start,
            &Components::read_information);
  }

  Vector projected_y(const Measurement& measured, const Vector& step) const override {
    return measured.projected_y - measured.sensitivity * step;
  }

 private:
  struct Job {
    Measurement* measurement;
    Index batch;
  };
  struct Batch {
    std::vector<MatrixOf<float>> images;
    Forms controls;
  };
  using Starter = Matrix (Components::*)(const Job&) const;
  using Reader = void (Components::*)(const Job&, const Quadrature&, const Eigen::ArrayXd&);

  Index count() const { return m_mixture.components(); }

  void keep_batch(const Matrix& probes, std::vector<MatrixOf<float>> images) {
    Batch& batch = m_batches.emplace_back(Batch{std::move(images), {}});
    for (const MatrixOf<float>& image : batch.images)
      batch.controls.push_back(inner(image, probes));
    batch.controls.push_back(product(probes, Op::transposed, probes));
  }

  // Haseman-Elston's equations give the start, from the pass that makes the first K_k Z.
  void take_moments() {
    const Matrix probes = m_probes.batch(0);
    Matrix both(probes.rows(), probes.cols() + m_traits.cols());
    both << probes, m_traits;
    std::vector<MatrixOf<float>> images = m_mixture.times_each(both);
    m_moments.resize(count() + 1, m_traits.cols());
    m_moments.row(count()) = m_traits.colwise().squaredNorm();
    for (Index k = 0; k < count(); ++k) {
      m_moments.row(k) = images[k]
                             .rightCols(m_traits.cols())
                             .cast<double>()
                             .cwiseProduct(m_traits)
                             .colwise()
                             .sum();
      images[k] = images[k].leftCols(probes.cols()).eval();
    }
    keep_batch(probes, std::move(images));

    // The probes need only give the products of the parts that are not multiples of I.
    Vector means(count() + 1);
    means << m_mixture.traces() / m_mixture.contrasts(), 1;
    m_trace_products = m_mixture.contrasts() * means * means.transpose();
    constexpr Index rows_at_once = 1024;
    for (Index first = 0; first < probes.rows(); first += rows_at_once) {
      const auto rows = Eigen::seqN(first, std::min(rows_at_once, probes.rows() - first));
      const Matrix own = probes(rows, Eigen::all);
      Matrix parts(count(), own.size());
      for (Index k = 0; k < count(); ++k)
        Matrix::Map(parts.row(k).data(), own.rows(), own.cols()) =
            m_batches[0].images[k](rows, Eigen::all).cast<double>() - means[k] * own;
      m_trace_products.topLeftCorner(count(), count()) +=
          product(parts, Op::plain, parts, Op::transposed) / probes.cols();
    }
  }

  void run_all(std::span<const Job> jobs, double tolerance, Starter start_of, Reader read) {
    while (!jobs.empty()) {
      auto group = jobs.first(std::min<std::size_t>(m_limits.runs, jobs.size()));
      // Stored GRMs are summed for each trait, which is faster than sharing passes between traits.
      while (m_mixture.is_stored() && group.back().measurement != group.front().measurement)
        group = group.first(group.size() - 1);
      jobs = jobs.subspan(group.size());
      std::deque<Quadrature> owned;
      std::vector<Quadrature*> runs;
      std::vector<Quadrature::Goal> goals;
      std::vector<Job> begun;
      for (const Job& job : group) {
        if (!job.measurement->is_valid) continue;
        const Vector& variances = job.measurement->variances;
        runs.push_back(&owned.emplace_back((this->*start_of)(job), variances.head(count()),
                                           m_limits.dimensions));
        goals.push_back({1, variances[count()], tolerance});
        begun.push_back(job);
      }
      Quadrature::converge(m_mixture, runs, goals);
      for (std::size_t index = 0; index < runs.size(); ++index) {
        if (begun[index].measurement->is_valid &= runs[index]->meets(goals[index]))
          (this->*read)(begun[index], *runs[index], runs[index]->nodes() + goals[index].shift);
      }
    }
  }

  Matrix solve_start(const Job& job) const {
    const Matrix probes = m_probes.batch(job.batch);
    if (job.batch > 0) return probes;
    Matrix both(probes.rows(), 1 + probes.cols());
    both << m_traits.col(job.measurement->trait), probes;
    return both;
  }

  void read_solve(const Job& job, const Quadrature& run, const Eigen::ArrayXd& values) {
    Measurement& measurement = *job.measurement;
    const Index first = job.batch == 0, probes = run.weights().cols() - first;
    const Matrix solved = run.apply(values.inverse(), 0, first + probes);
    if (job.batch == 0) {
      measurement.projected_y = solved.col(0);
      measurement.fit_form = run.form(values.inverse(), 0, 1)(0, 0);
      describe_spectrum(run, values, probes, measurement);
    }
    if (job.batch == std::ssize(m_batches)) {
      const Matrix vectors = m_probes.batch(job.batch);
      keep_batch(vectors, m_mixture.times_each(vectors));
    }
    Forms& targets = measurement.targets.emplace_back();
    for (const MatrixOf<float>& image : m_batches[job.batch].images)
      targets.push_back(inner(image, solved.rightCols(probes)));
    targets.push_back(run.form(values.inverse(), first, probes));
    targets.push_back(run.form(values.log(), first, probes));
    measurement.controls.push_back(m_batches[job.batch].controls);
  }

  // Leaves the K_k P y in `sensitivity`, to be solved in place.
  void multiply_solutions(const std::vector<Job>& jobs) const {
    if (jobs.empty()) return;
    Matrix solutions(m_mixture.samples(), jobs.size());
    for (Index column = 0; column < solutions.cols(); ++column)
      solutions.col(column) = jobs[column].measurement->projected_y;
    const std::vector<MatrixOf<float>> images = m_mixture.times_each(solutions);
    for (Index column = 0; column < solutions.cols(); ++column) {
      Measurement& measurement = *jobs[column].measurement;
      measurement.sensitivity.resize(solutions.rows(), count() + 1);
      for (Index k = 0; k < count(); ++k)
        measurement.sensitivity.col(k) = images[k].col(column).cast<double>();
      measurement.sensitivity.col(count()) = measurement.projected_y;
      measurement.forms = measurement.sensitivity.transpose() * measurement.projected_y;
    }
  }

  Matrix information_start(const Job& job) const { return job.measurement->sensitivity; }

  void read_information(const Job& job, const Quadrature& run, const Eigen::ArrayXd& values) {
    job.measurement->information = run.form(values.inverse(), 0, count() + 1) / 2;
    job.measurement->sensitivity = run.apply(values.inverse(), 0, count() + 1);
  }

  Mixture& m_mixture;
  const Probes& m_probes;
  const Matrix& m_traits;
  RunLimits m_limits;
  std::vector<Batch> m_batches;
  Matrix m_trace_products, m_moments;
};

}  // namespace

std::unique_ptr<Measurer> measure_components(Mixture& mixture, const Probes& probes,
                                             const Matrix& traits, RunLimits limits) {
  return std::make_unique<Components>(mixture, probes, traits, limits);
}

}  // namespace heritas
