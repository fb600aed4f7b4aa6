#include "heritas/ld/weights.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas::ld {
namespace {

// A square matrix that stores only the entries within `below` and `above` of its diagonal. Rows
// are a constant step apart, so any block inside those limits is an ordinary matrix for BLAS.
class BandMatrix {
 public:
  BandMatrix(Index size, Index below, Index above)
      : m_step(std::min(size, below + above)), m_values(size * (m_step + 1)) {}

  double* at(Index row, Index column) { return m_values.data() + row * m_step + column; }
  auto block(Index row, Index column, Index rows, Index columns) {
    return Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(at(row, column), rows, columns,
                                                       Eigen::OuterStride<>(m_step));
  }
  auto row(Index index, Index start, Index stop) {
    return Eigen::Map<Vector>(at(index, start), stop - start);
  }

 private:
  Index m_step;
  std::vector<double> m_values;
};

// Row j of a symmetric band is nonzero in [firsts[j], ends[j]).
struct Profile {
  std::vector<Index> firsts, ends;
  Index reach = 0;

  explicit Profile(std::vector<Index> row_ends)
      : firsts(row_ends.size()), ends(std::move(row_ends)) {
    for (Index row = 0, first = 0; row < size(); ++row) {
      while (ends[first] <= row) ++first;
      firsts[row] = first;
      reach = std::max(reach, ends[row] - row);
    }
  }
  Index size() const { return std::ssize(ends); }
  Profile squared() const {
    std::vector<Index> further;
    for (const Index end : ends) further.push_back(ends[end - 1]);
    return Profile(std::move(further));
  }
};

class NormalEquations {
 public:
  NormalEquations(Profile profile, const auto& entries_right_of)
      : m_profile(std::move(profile)),
        m_square_profile(m_profile.squared()),
        m_panel(m_profile.reach < 64    ? 16
                : m_profile.reach < 256 ? 32
                                        : 96),
        m_matrix(size(), margin(), margin()),
        m_square(size(), margin(), margin()),
        m_factor(m_square) {
    for (Index row = 0; row < size(); ++row) {
      *m_matrix.at(row, row) = 1;
      const double* entry = entries_right_of(row);
      for (Index column = row + 1; column < m_profile.ends[row]; ++column)
        *m_matrix.at(row, column) = *m_matrix.at(column, row) = *entry++;
    }
    for (Index start = 0; start < size(); start += m_panel) {
      const Index rows = std::min(m_panel, size() - start), first = m_profile.firsts[start];
      const Index columns = m_profile.ends[start + rows - 1] - first;
      Blas<double>::syrk(1, m_matrix.block(start, first, rows, columns), Op::transposed, 1,
                         m_square.block(first, first, columns, columns));
    }
  }

  Index size() const { return m_profile.size(); }

  Vector times_matrix(const Vector& vector) {
    Vector result(size());
    for (Index row = 0; row < size(); ++row) {
      const Index first = m_profile.firsts[row], end = m_profile.ends[row];
      result[row] = m_matrix.row(row, first, end).dot(vector.segment(first, end - first));
    }
    return result;
  }

  // Factors C'C + diag(shift). A trace of the diagonal is added too, in case C is singular.
  void factor(const Vector& shift) {
    for (Index start = 0; start < size(); start += m_panel) {
      const Index columns = std::min(m_panel, size() - start);
      const Index rows = m_square_profile.ends[start + columns - 1] - start;
      m_factor.block(start, start, rows, columns) = m_square.block(start, start, rows, columns);
    }
    for (Index row = 0; row < size(); ++row)
      *m_factor.at(row, row) += shift[row] + 1e-13 * *m_square.at(row, row);
    for (Index start = 0; start < size(); start += m_panel) {
      const Index columns = std::min(m_panel, size() - start), next = start + columns;
      const Index rows = m_square_profile.ends[next - 1] - next;
      auto diagonal = m_factor.block(start, start, columns, columns);
      if (!Blas<double>::potrf(diagonal))
        throw std::runtime_error("the equations of the LDAK weights are not positive definite");
      if (rows == 0) continue;
      auto below = m_factor.block(next, start, rows, columns);
      Blas<double>::trsm(Side::right, diagonal, Op::transposed, below);
      Blas<double>::syrk(-1, below, Op::plain, 1, m_factor.block(next, next, rows, rows));
    }
  }

  Vector solve(Vector x) {
    for (Index row = 0; row < size(); ++row) {
      const Index first = m_square_profile.firsts[row];
      x[row] -= m_factor.row(row, first, row).dot(x.segment(first, row - first));
      x[row] /= *m_factor.at(row, row);
    }
    for (Index row = size() - 1; row >= 0; --row) {
      const Index first = m_square_profile.firsts[row];
      x[row] /= *m_factor.at(row, row);
      x.segment(first, row - first) -= x[row] * m_factor.row(row, first, row);
    }
    return x;
  }

 private:
  Index margin() const { return m_square_profile.reach + m_panel; }

  Profile m_profile, m_square_profile;
  Index m_panel;
  BandMatrix m_matrix, m_square, m_factor;
};

// The longest step along `change` that keeps `values` positive.
double step_limit(const Vector& values, const Vector& change) {
  return 1 / std::max(1e-30, (-change.array() / values.array()).maxCoeff());
}

Vector minimise(NormalEquations& equations) {
  const Vector ones = Vector::Ones(equations.size());
  Vector weights = equations.times_matrix(ones).cwiseInverse(), slack = ones;
  constexpr int most_steps = 200;
  for (int iteration = 0; iteration < most_steps; ++iteration) {
    check_interrupt();
    const Vector gradient = equations.times_matrix(equations.times_matrix(weights) - ones);
    const double gap = weights.cwiseProduct(slack).mean();
    if (gap < 1e-19 && (gradient - slack).cwiseAbs().maxCoeff() < 1e-9)
      return (weights.array() > slack.array()).select(weights, 0);

    const Vector ratio = slack.cwiseQuotient(weights);
    equations.factor(ratio);
    Vector weight_change, slack_change;
    // Newton's step towards w_j s_j = w_j pull_j, and how far it can go.
    const auto aim = [&](const Vector& pull) {
      weight_change = equations.solve(pull - gradient);
      slack_change = pull - slack - ratio.cwiseProduct(weight_change);
      return std::min(step_limit(weights, weight_change), step_limit(slack, slack_change));
    };
    const double trial = std::min(1.0, aim(Vector::Zero(equations.size())));
    const double trial_gap =
        (weights + trial * weight_change).cwiseProduct(slack + trial * slack_change).mean();
    const double target = std::max(1e-21, gap * std::pow(trial_gap / gap, 3));
    const Vector pull =
        (target - trial * weight_change.array() * slack_change.array()) / weights.array();
    const double step = std::min(1.0, 0.99 * aim(pull));
    weights += step * weight_change;
    slack += step * slack_change;
  }
  throw std::runtime_error("the LDAK weights did not converge");
}

}  // namespace

Vector nonnegative_weights(const UpperBand& matrix, Index start, Index stop) {
  std::vector<Index> ends;
  std::vector<const double*> entries;
  const double* next = matrix.values;
  for (Index row = 0; row < stop; next += matrix.ends[row] - row - 1, ++row) {
    if (row < start) continue;
    ends.push_back(std::min<Index>(matrix.ends[row], stop) - start);
    entries.push_back(next);
  }
  NormalEquations equations(Profile(std::move(ends)), [&](Index row) { return entries[row]; });
  return minimise(equations);
}

}  // namespace heritas::ld
