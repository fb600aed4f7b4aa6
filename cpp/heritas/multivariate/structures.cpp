#include "heritas/multivariate/structures.hpp"

#include <cmath>

#include "heritas/linalg/blas.hpp"

namespace heritas {
namespace {

// A column of L that starts at 0 has no score, and would stay there.
constexpr double least_start = 0.01;
// A free fit that keeps cutting its steps is heading for a singular V, where it has no maximum.
constexpr int most_free_cuts = 12;

// Keeps the last information, which the driver would not hand back.
class Recorded final : public Evaluator {
 public:
  explicit Recorded(Evaluator& inner) : m_inner(inner) {}

  std::optional<Evaluation> evaluate(const Vector& point) override {
    auto result = m_inner.evaluate(point);
    if (result) information = result->information;
    return result;
  }

  Matrix information;

 private:
  Evaluator& m_inner;
};

class ReducedRank final : public Evaluator {
 public:
  ReducedRank(Evaluator& inner, const Matrices& start, const std::vector<Index>& ranks)
      : m_inner(inner), m_traits(start.front().rows()) {
    Matrix total = Matrix::Zero(m_traits, m_traits);
    for (const Matrix& matrix : start) total += matrix;
    if (!cholesky_root(total)) total.setIdentity();
    for (Index term = 0; term < std::ssize(ranks); ++term) {
      const Canonical axes = canonical(start[term], total).value();
      m_axes.emplace_back(axes.inverse.transpose());
      for (Index column = 0; column < ranks[term]; ++column) {
        const double first = std::sqrt(std::max(axes.values[column], least_start));
        for (Index row = column; row < m_traits; ++row)
          m_entries.push_back({term, row, column, row == column ? first : 0});
      }
    }
  }

  // With `is_safe`, the residual is the start's total and the other terms are small.
  Vector start(bool is_safe) const {
    Vector point(m_entries.size());
    for (Index i = 0; i < point.size(); ++i) {
      const Entry& entry = m_entries[i];
      const bool is_residual = entry.term + 1 == std::ssize(m_axes);
      point[i] = !is_safe ? entry.start : is_residual ? entry.start > 0 : entry.start / 100;
    }
    return point;
  }

  Vector covariances(const Vector& point) const {
    Matrices matrices = loadings(point);
    for (Matrix& matrix : matrices) matrix = times(matrix, matrix.transpose());
    return pack(matrices);
  }

  Matrix jacobian(const Vector& point) const {
    const Matrices loaded = loadings(point);
    const Index pairs = pair_count(m_traits);
    Matrix transposed = Matrix::Zero(point.size(), std::ssize(m_axes) * pairs);
    for (Index i = 0; i < point.size(); ++i) {
      const Entry& entry = m_entries[i];
      for (Index a = 0; a < m_traits; ++a)
        for (Index b = 0; b < m_traits; ++b)
          transposed(i, entry.term * pairs + pair_index(a, b)) +=
              (a == b ? 2 : 1) * m_axes[entry.term](a, entry.row) *
              loaded[entry.term](b, entry.column);
    }
    return transposed;
  }

  // J H J' vanishes with a column of L, and the map's own curvature is then all that there is.
  std::optional<Evaluation> evaluate(const Vector& point) override {
    auto result = m_inner.evaluate(covariances(point));
    if (!result) return result;
    const Matrix j = jacobian(point);
    const Matrix chained =
        product(product(j, Op::plain, result->information), Op::plain, j, Op::transposed);
    Matrices bends = unpack(result->score, m_traits);
    for (Index term = 0; term < std::ssize(bends); ++term) {
      bends[term].diagonal() *= 2;
      bends[term] = -congruent(bends[term], m_axes[term]);
    }
    result->score = Vector(j.lazyProduct(result->score));
    // Far from a maximum, upward curvature is damped until the whole is definite, or else flipped.
    for (const double share : {1.0, 0.9, 0.5, -1.0}) {
      result->information = bent(chained, bends, share);
      if (Matrix trial = result->information; Blas<double>::potrf(trial)) break;
    }
    return result;
  }

 private:
  struct Entry {
    Index term, row, column;
    double start;
  };

  Matrices loadings(const Vector& point) const {
    Matrices loaded(m_axes.size(), Matrix::Zero(m_traits, m_traits));
    for (Index i = 0; i < point.size(); ++i) {
      const Entry& entry = m_entries[i];
      loaded[entry.term].col(entry.column) += point[i] * m_axes[entry.term].col(entry.row);
    }
    return loaded;
  }

  // A column's entries are adjacent, from its diagonal down.
  Matrix bent(Matrix information, Matrices bends, double upward_share) const {
    for (Matrix& bend : bends) {
      if (upward_share == 1) break;
      const auto [values, vectors] = symmetric_eigenpairs(bend);
      const Vector damped = values.cwiseMax(0) + upward_share * values.cwiseMin(0);
      bend = congruent(damped.asDiagonal(), vectors.transpose());
    }
    for (Index i = 0; i < information.rows();) {
      const Index size = m_traits - m_entries[i].column;
      information.block(i, i, size, size) += bends[m_entries[i].term].bottomRightCorner(size, size);
      i += size;
    }
    return information;
  }

  Evaluator& m_inner;
  Index m_traits;
  Matrices m_axes;
  std::vector<Entry> m_entries;
};

FitOptions options_for(Vector start, Vector safe, const Structure& structure) {
  FitOptions options;
  options.lower = Vector::Constant(start.size(), -HUGE_VAL);
  options.start = std::move(start);
  options.safe = std::move(safe);
  options.tolerance = structure.tolerance;
  options.max_iterations = structure.max_iterations;
  return options;
}

Fit fit_free(CovarianceModel& model, const Vector& start, const Structure& structure) {
  Matrices safe(model.terms(), Matrix::Zero(model.traits(), model.traits()));
  safe.back().setIdentity();
  FitOptions options = options_for(start, pack(safe), structure);
  options.most_cut_steps = most_free_cuts;
  if (!structure.is_bounded) return maximise(model, options);

  for (Index term = 0; term < model.terms(); ++term)
    for (Index a = 0; a < model.traits(); ++a)
      options.lower[term * pair_count(model.traits()) + pair_index(a, a)] = 0;
  options.start = start.cwiseMax(options.lower);
  Recorded recorded(model);
  Fit fit = maximise(recorded, options);
  // A variance at its bound is held there.
  const Vector is_free = (fit.parameters.array() > options.lower.array()).cast<double>();
  fit.covariance =
      pseudo_inverse(is_free.asDiagonal() * recorded.information * is_free.asDiagonal());
  return fit;
}

}  // namespace

Fit fit_covariances(CovarianceModel& model, const Vector& start, const Structure& structure) {
  if (structure.ranks.empty()) return fit_free(model, start, structure);
  Recorded recorded(model);
  ReducedRank reduced(recorded, unpack(start, model.traits()), structure.ranks);
  Fit fit = maximise(reduced, options_for(reduced.start(false), reduced.start(true), structure));
  const Matrix j = reduced.jacobian(fit.parameters);
  fit.covariance = product(j, Op::transposed, product(fit.covariance, Op::plain, j));
  fit.parameters = reduced.covariances(fit.parameters);
  fit.is_identified = identified(recorded.information, pseudo_inverse(recorded.information));
  return fit;
}

}  // namespace heritas
