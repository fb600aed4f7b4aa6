#include "heritas/reml/driver.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

// Nearer than this to the optimum, the likelihood is close to quadratic.
constexpr double near_optimum = 0.6;
constexpr int most_halvings = 10;
// An eigenvalue of a matrix with a unit diagonal.
constexpr double negligible = 1e-10;

// The step that maximises the quadratic model within the bounds, by the active-set method.
Vector bounded_step(const Matrix& curvature, const Vector& score, const Vector& least,
                    const std::vector<bool>& is_fixed) {
  const Index count = score.size();
  Vector step = Vector::Zero(count), is_free(count);
  for (Index i = 0; i < count; ++i) is_free[i] = !is_fixed[i] && least[i] < 0;
  for (Index round = 0; round < 10 * count; ++round) {
    const Matrix on_free = is_free.asDiagonal() * curvature * is_free.asDiagonal();
    const Vector move = is_free.cwiseProduct(pseudo_inverse(on_free) * (score - curvature * step));
    double share = 1;
    Index blocked = -1;
    for (Index i = 0; i < count; ++i) {
      if (step[i] + share * move[i] >= least[i]) continue;
      share = (least[i] - step[i]) / move[i];
      blocked = i;
    }
    step += share * move;
    if (blocked >= 0) {
      step[blocked] = least[blocked];
      is_free[blocked] = 0;
      continue;
    }
    Vector pull = (score - curvature * step).array() / curvature.diagonal().array().sqrt();
    for (Index i = 0; i < count; ++i)
      if (is_free[i] || is_fixed[i] || !std::isfinite(pull[i])) pull[i] = 0;
    Index released;
    if (pull.maxCoeff(&released) < 1e-9) break;
    is_free[released] = 1;
  }
  return step;
}

// Average information is not the true curvature, so on its own it converges only linearly. The
// change in the score over the last step puts it right along that step (a BFGS update).
Matrix corrected(const Matrix& information, const Vector& step, const Vector& score_drop) {
  const Vector expected = information * step;
  const double modelled = step.dot(expected), observed = step.dot(score_drop);
  if (!(observed > 0.02 * modelled && observed < 20 * modelled && modelled < 4)) return information;
  return information - expected * expected.transpose() / modelled +
         score_drop * score_drop.transpose() / observed;
}

class Search {
 public:
  Search(Evaluator& evaluator, const FitOptions& options)
      : m_evaluator(evaluator), m_options(options), m_point(options.start) {
    m_options.is_fixed.resize(m_point.size());
    for (int retreats = 0;; ++retreats) {
      if (auto found = evaluator.evaluate(m_point)) {
        m_here = *found;
        break;
      }
      if (retreats == 4) throw std::runtime_error("the likelihood is not finite at any start");
      m_point = m_options.safe + (retreats < 3 ? 0.4 : 0) * (m_point - m_options.safe);
    }
    m_curvature = m_here.information;
    m_covariance = pseudo_inverse(m_curvature);
  }

  Fit run() {
    int cut_steps = 0;
    for (int iteration = 1;; ++iteration) {
      check_interrupt();
      const Vector step = propose();
      if (is_last(step)) return finish(FitStatus::converged, iteration, step);
      if (iteration == m_options.max_iterations) return finish(FitStatus::iteration_cap, iteration);
      if (const auto leap = rescaling_step(); leap && advance(*leap, 0) > 0) {
        m_last_size = 0;  // it says nothing of the rate at which Newton's steps converge
        continue;
      }
      const double share = advance(step, most_halvings);
      if (share == 0) {
        m_evaluator.evaluate(m_point);  // so that its last point is the one reported
        return finish(FitStatus::stalled, iteration);
      }
      if (share < 1 && ++cut_steps == m_options.most_cut_steps)
        return finish(FitStatus::stalled, iteration);
    }
  }

 private:
  double size(const Vector& step) const {
    return std::sqrt(std::max(step.dot(m_here.information * step), 0.0));
  }

  Vector propose() {
    while (true) {
      const Vector step =
          bounded_step(m_curvature, m_here.score, m_options.lower - m_point, m_options.is_fixed);
      if (m_here.score_error <= m_options.accuracy || size(step) > near_optimum) return step;
      const auto sharper = m_evaluator.sharpen();
      if (!sharper) return step;
      m_here = *sharper;
      m_curvature = m_here.information;
      m_covariance = pseudo_inverse(m_curvature);
    }
  }

  // The last step needs no evaluation: the rate of convergence says what it leaves undone.
  bool is_last(const Vector& step) const {
    if (size(step) < m_options.tolerance) return true;
    if (m_last_size == 0 || m_last_size > 2 * near_optimum) return false;
    const double rate = size(step) / m_last_size;
    return rate * std::max(size(step), m_last_se_change) < m_options.tolerance;
  }

  // A variance that is off by a large factor makes Newton's step overshoot wildly, or crawl.
  // Multiplying each by y'P K P y / tr(P K) brings it near in one step.
  std::optional<Vector> rescaling_step() const {
    if (!m_options.are_variances) return std::nullopt;
    const Eigen::ArrayXd half_forms = m_here.information * m_point;
    const Eigen::ArrayXd half_traces = half_forms - m_here.score.array();
    const Eigen::ArrayXd ratios = (m_point.array() > 0 && half_forms > 0 && half_traces > 0)
                                      .select(half_forms / half_traces, 1);
    if (ratios.log().abs().maxCoeff() < 1) return std::nullopt;
    return m_point.array() * (ratios.max(0.01) - 1);
  }

  // Takes the largest share of the step, by halving, that keeps V valid and the likelihood up.
  double advance(const Vector& whole, int halvings_allowed) {
    for (int halvings = 0; halvings <= halvings_allowed; ++halvings) {
      const double share = std::ldexp(1.0, -halvings);
      const Vector step = share * whole, point = (m_point + step).cwiseMax(m_options.lower);
      const auto there = m_evaluator.evaluate(point);
      const double slack = m_here.likelihood_error + 3 * m_here.score_error * size(step);
      if (!there || !(there->log_likelihood >= m_here.log_likelihood - slack)) continue;

      const Eigen::ArrayXd before = m_covariance.diagonal();
      m_covariance = pseudo_inverse(there->information);
      const Eigen::ArrayXd after = m_covariance.diagonal();
      m_last_se_change = ((after - before).abs() / (after + before + 1e-300)).maxCoeff();
      m_last_size = halvings == 0 ? size(step) : 0;
      m_curvature = corrected(there->information, step, m_here.score - there->score);
      m_here = *there;
      m_point = point;
      return share;
    }
    return 0;
  }

  Fit finish(FitStatus status, int iterations, Vector step = {}) const {
    if (step.size() == 0) step = Vector::Zero(m_point.size());
    const double gain = step.dot(m_here.score - m_curvature * step / 2);
    return {(m_point + step).cwiseMax(m_options.lower),
            m_covariance,
            identified(m_here.information, m_covariance),
            m_here.log_likelihood + gain,
            m_here.score_error,
            step,
            iterations,
            status};
  }

  Evaluator& m_evaluator;
  FitOptions m_options;
  Vector m_point;
  Evaluation m_here;
  Matrix m_curvature, m_covariance;
  double m_last_size = 0, m_last_se_change = 0;
};

}  // namespace

FitOptions variance_options(Vector start, double total_variance, bool constrain) {
  FitOptions options;
  options.safe = total_variance * Vector::Unit(start.size(), start.size() - 1);
  options.lower = Vector::Constant(start.size(), constrain ? 0 : -HUGE_VAL);
  options.start = std::move(start);
  options.are_variances = true;
  return options;
}

Fit maximise(Evaluator& evaluator, const FitOptions& options) {
  return Search(evaluator, options).run();
}

Vector nested_start(const Fit& full, const std::vector<bool>& is_absent) {
  Vector absent(is_absent.size());
  for (Index i = 0; i < absent.size(); ++i) absent[i] = is_absent[i];
  const Matrix among_absent = absent.asDiagonal() * full.covariance * absent.asDiagonal();
  const Vector start =
      full.parameters - full.covariance * pseudo_inverse(among_absent) * full.parameters;
  return start.cwiseProduct(Vector::Ones(absent.size()) - absent);
}

Matrix pseudo_inverse(const Matrix& matrix) {
  const Vector scales = matrix.diagonal().unaryExpr(
      [](double value) { return value > 0 ? 1 / std::sqrt(value) : 0; });
  Matrix unit = scales.asDiagonal() * matrix * scales.asDiagonal();
  if (!unit.allFinite()) return unit;
  unit.diagonal().setOnes();

  // Several traits have thousands of parameters, for which eigenvectors are the last resort.
  if (Matrix inverse = unit; Blas<double>::potrf(inverse)) {
    Blas<double>::trtri(inverse);
    Blas<double>::lauum(inverse);
    inverse = Matrix(inverse.selfadjointView<Eigen::Lower>());
    if (inverse.trace() < 1 / negligible)
      return scales.asDiagonal() * inverse * scales.asDiagonal();
  }
  const Eigenpairs pairs = symmetric_eigenpairs(std::move(unit));
  const Vector roots = pairs.values.unaryExpr(
      [](double value) { return value > negligible ? 1 / std::sqrt(value) : 0; });
  const Matrix half = scales.asDiagonal() * pairs.vectors * roots.asDiagonal();
  return product(half, Op::plain, half, Op::transposed);
}

std::vector<bool> identified(const Matrix& information, const Matrix& covariance) {
  std::vector<bool> is_identified;
  for (Index i = 0; i < information.rows(); ++i)
    is_identified.push_back(information.row(i).dot(covariance.row(i)) > 0.999);
  return is_identified;
}

}  // namespace heritas
