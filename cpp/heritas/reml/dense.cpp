#include "heritas/reml/dense.hpp"

#include "heritas/linalg/blas.hpp"
#include "heritas/linalg/cholesky.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// A float32 solve that is off by more than this is not trusted for the determinant and traces.
constexpr double largest_float_error = 1e-4;

// sum over rows of per_row(row), a vector of `count` entries, in an order that threads do not
// alter.
template <typename PerRow>
Vector sum_over_rows(Index rows, Index count, const PerRow& per_row) {
  Matrix parts(rows, count);
  parallel_triangle(rows, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) per_row(row, parts.row(row));
  });
  return parts.colwise().sum();
}

}  // namespace

class DenseReml::Likelihood final : public Evaluator {
 public:
  Likelihood(DenseReml& model, const Vector& y)
      : m_model(model),
        m_grms(model.m_grms),
        m_y(y),
        m_contrasts(m_grms.project(y)),
        m_in_float(model.m_probes.has_value()) {}

  const Vector& contrasts() const { return m_contrasts; }
  double total_variance() const { return m_contrasts.squaredNorm() / m_grms.contrasts(); }

  std::optional<Evaluation> evaluate(const Vector& variances) override {
    m_variances = variances;
    m_fill = variances.dot(m_grms.traces()) / m_grms.contrasts();
    if (!(m_fill > 0)) return std::nullopt;
    if (m_in_float && !factor_and_solve<float>()) return std::nullopt;
    if (!m_in_float && !factor_and_solve<double>()) return std::nullopt;
    if (!m_model.m_probes) return sharpen();

    Vector traces = m_probed.traces + m_anchor.traces;
    Matrix deviations = m_probed.by_probe - m_anchor.by_probe;
    deviations.rowwise() -= deviations.colwise().mean().eval();
    const double
        draws = TraceProbes::count,
        weighted = (deviations * pseudo_inverse(m_here.information)).cwiseProduct(deviations).sum();
    m_here.score = (m_forms - traces) / 2;
    m_here.score_error = std::sqrt(weighted / (draws * (draws - 1))) / 2;
    // A fit is called exact only once its traces have been.
    if (!m_is_anchored) m_here.score_error = std::max(m_here.score_error, 0.01);
    return m_here;
  }

  std::optional<Evaluation> sharpen() override {
    const Vector traces = m_in_float ? exact_traces<float>() : exact_traces<double>();
    if (m_model.m_probes) m_anchor = {traces - m_probed.traces, m_probed.by_probe};
    m_is_anchored = true;
    m_here.score = (m_forms - traces) / 2;
    m_here.score_error = 0;
    return m_here;
  }

  TraitFit complete(Fit fit) const {
    const Vector projected_y = m_projected_y - m_sensitivity * fit.last_step;
    const Vector effects = m_grms.basis().transpose() * m_y -
                           m_grms.times_basis(fit.parameters).transpose() * projected_y;
    return {std::move(fit), projected_y, effects, m_fixed_covariance, m_smallest_pivot};
  }

 private:
  template <typename T>
  Square<T>& square() {
    if (auto* held = std::get_if<Square<T>>(&m_model.m_square)) return *held;
    return m_model.m_square.template emplace<Square<T>>(m_grms.samples());
  }

  // False if W is not positive definite. Clears m_in_float if float32 is not good enough.
  template <typename T>
  bool factor_and_solve() {
    const Index samples = m_grms.samples(), count = m_grms.components();
    const Matrix& q = m_grms.basis();
    const Matrix vq = m_grms.times_basis(m_variances), qvq = product(q, Op::transposed, vq);
    const Matrix cvq = vq - product(q, Op::plain, qvq);
    const Matrix half = (m_fill * q - vq - cvq) / 2;  // W = V + Q half' + half Q'
    Matrix left(samples, 2 * q.cols()), right(samples, 2 * q.cols());
    left << q, half;
    right << half, q;
    Square<T>& w = square<T>();
    w.assign(m_grms.grms(), m_variances, m_variances[count - 1], left, right);
    if (!Cholesky<T>::factor(w)) return false;
    const Eigen::ArrayXd pivots = w.matrix().diagonal().template cast<double>().array().square();
    m_smallest_pivot = pivots.minCoeff() / m_fill;
    if (m_smallest_pivot < singular_pivot) return false;

    Matrix first(samples, 1 + (m_model.m_probes ? TraceProbes::count : 0));
    first.col(0) = m_contrasts;
    if (m_model.m_probes) first.rightCols(TraceProbes::count) = m_model.m_probes->probes();
    first = m_grms.project(Cholesky<T>::solve(w, first));
    const Vector solved = first.col(0);
    const Matrix working = m_grms.multiply_each(solved);

    Matrix second(samples, count + 1 + q.cols());
    second << working, m_contrasts - working * m_variances, cvq;
    second = m_grms.project(Cholesky<T>::solve(w, second));
    const Vector refinement = second.col(count);
    if (m_in_float && refinement.norm() > largest_float_error * solved.norm()) m_in_float = false;

    m_projected_y = solved + refinement;
    m_sensitivity = second.leftCols(count);
    m_forms = working.transpose() * (solved + 2 * refinement);
    m_fixed_covariance = qvq - product(cvq, Op::transposed, second.rightCols(q.cols()));
    if (m_model.m_probes)
      m_probed = m_model.m_probes->estimate(first.rightCols(TraceProbes::count));

    const Matrix information = product(working, Op::transposed, m_sensitivity) / 2;
    const double log_determinant = pivots.log().sum() - q.cols() * std::log(m_fill);
    m_here.information = (information + information.transpose()) / 2;
    m_here.log_likelihood = -(log_determinant + m_contrasts.dot(m_projected_y)) / 2;
    m_here.likelihood_error = samples * (m_in_float ? 1e-6 : 1e-13 / m_smallest_pivot);
    return true;
  }

  template <typename T>
  Vector exact_traces() {
    const Square<T>& w = square<T>();
    const auto a = w.matrix();
    const Index count = m_grms.components();
    Cholesky<T>::invert_factor(w);

    // With one GRM, tr(PV) = n - c gives tr(PK) from tr(P), unless that would cancel.
    if (count == 2 && std::abs(m_variances[1] / m_fill - 1) > 0.1) {
      const Vector squares = sum_over_rows(w.size(), 1, [&](Index row, auto part) {
        part[0] = dot(&a(row, 0), &a(row, 0), row + 1);
      });
      const double trace = squares[0] - m_grms.basis().cols() / m_fill;
      return Eigen::Vector2d((m_grms.contrasts() - m_variances[1] * trace) / m_variances[0], trace);
    }
    Cholesky<T>::complete_inverse(w);
    const Vector traces = sum_over_rows(w.size(), count, [&](Index row, auto part) {
      part[count - 1] = a(row, row);
      for (Index i = 0; i < count - 1; ++i) {
        const float* k = m_grms.grms()[i].row(row);
        part[i] = 2 * dot(&a(row, 0), k, row) + part[count - 1] * k[row];
      }
    });
    return traces - m_grms.basis_traces() / m_fill;
  }

  DenseReml& m_model;
  const ProjectedGrms& m_grms;
  Vector m_y, m_contrasts;
  bool m_in_float, m_is_anchored = false;
  // The exact traces less the probes' estimate, and the probes' deviations, at the last inversion.
  TraceProbes::Estimate m_anchor{Vector::Zero(m_grms.components()),
                                 Matrix::Zero(TraceProbes::count, m_grms.components())};

  // At the last point evaluated:
  Vector m_variances, m_projected_y;
  Vector m_forms;        // y'P K_i P y
  Matrix m_sensitivity;  // P K_i P y
  Matrix m_fixed_covariance;
  double m_fill = 0, m_smallest_pivot = 0;
  TraceProbes::Estimate m_probed;
  Evaluation m_here;
};

DenseReml::DenseReml(std::vector<PackedSymmetric> grms, Matrix basis, bool is_large)
    : m_grms(std::move(grms), std::move(basis)) {
  if (is_large) m_probes.emplace(m_grms);
}

TraitFit DenseReml::fit(const Vector& y, bool constrain) {
  Likelihood likelihood(*this, y);
  const Vector forms =
      m_grms.multiply_each(likelihood.contrasts()).transpose() * likelihood.contrasts();
  FitOptions options = variance_options(moment_start(m_grms.trace_products(), forms),
                                        likelihood.total_variance(), constrain);
  if (m_probes) {
    options.tolerance = 1e-3;
    options.accuracy = 1e-3 * std::sqrt(m_grms.components());
  }
  return likelihood.complete(maximise(likelihood, options));
}

std::optional<double> DenseReml::nested_log_likelihood(const Vector& y, bool constrain,
                                                       const Fit& full,
                                                       const std::vector<bool>& is_absent) {
  Likelihood likelihood(*this, y);
  FitOptions options =
      variance_options(nested_start(full, is_absent), likelihood.total_variance(), constrain);
  options.start = options.start.cwiseMax(options.lower);
  options.is_fixed = is_absent;
  // The likelihood errs by only half the square of these.
  options.tolerance = m_probes ? 0.01 : 1e-4;
  options.accuracy = 0.012;
  const Fit fit = maximise(likelihood, options);
  if (fit.status != FitStatus::converged) return std::nullopt;
  return fit.log_likelihood;
}

}  // namespace heritas
