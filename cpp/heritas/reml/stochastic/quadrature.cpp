#include "heritas/reml/stochastic/quadrature.hpp"

#include <algorithm>

#include "heritas/linalg/by_rows.hpp"

namespace heritas {
namespace {

// Enough for a condition number of about 1,500 once the outliers are in the basis.
constexpr Index most_steps = 150;

bool is_small(const Matrix& residuals, double tolerance) {
  return residuals.size() == 0 || residuals.colwise().norm().maxCoeff() <= tolerance;
}

}  // namespace

Quadrature::Quadrature(ConstView<double> start, Vector component_weights, Index most_dimensions)
    : m_run(std::in_place, start),
      m_component_weights(std::move(component_weights)),
      m_start_rank(m_run->frontier().cols()),
      m_most_dimensions(std::min(most_dimensions, most_steps * m_start_rank)) {}

void Quadrature::converge(Mixture& mixture, std::span<Quadrature* const> runs,
                          std::span<const Goal> goals) {
  std::vector<Index> active;
  for (Index index = 0; index < std::ssize(runs); ++index)
    if (!runs[index]->meets(goals[index])) active.push_back(index);
  const auto is_done = [&](Index index) { return !runs[index]->wants_step(goals[index]); };

  while (std::erase_if(active, is_done), !active.empty()) {
    Index width = 0;
    for (const Index index : active) width += runs[index]->m_run->frontier().cols();
    Matrix block(mixture.samples(), width), weights(mixture.components(), width);
    Index first = 0;
    for (const Index index : active) {
      const Matrix& frontier = runs[index]->m_run->frontier();
      assign_by_rows(block.middleCols(first, frontier.cols()), frontier);
      weights.middleCols(first, frontier.cols()).colwise() = runs[index]->m_component_weights;
      first += frontier.cols();
    }
    block = mixture.times_sums(block, weights);
    first = 0;
    for (const Index index : active) {
      const Index columns = runs[index]->m_run->frontier().cols();
      runs[index]->m_run->extend(by_rows(block.middleCols(first, columns)));
      first += columns;
    }
  }
  for (Quadrature* run : runs) run->decompose();
}

bool Quadrature::meets(const Goal& goal) const {
  if (nodes().size() == 0) return false;
  const Vector values = goal.scale * nodes() + goal.shift;
  if (!(values.minCoeff() > 0)) return false;
  const Matrix solution =
      values.cwiseInverse().asDiagonal() * m_ritz.vectors.topRows(m_start_rank).transpose();
  // The slack keeps rounding from undoing the verdict of wants_step().
  return is_small(goal.scale * m_leaks * solution, 1.01 * goal.tolerance);
}

// A Cholesky factor answers this at a tenth of the cost of the nodes.
bool Quadrature::wants_step(const Goal& goal) const {
  const Index dimension = m_run->dimension(), width = m_run->frontier().cols();
  if (width == 0 || dimension + width > m_most_dimensions) return false;
  if (dimension == 0) return true;
  Matrix factor = goal.scale * m_run->projection();
  factor.diagonal().array() += goal.shift;
  if (!Blas<double>::potrf(factor)) return false;
  Matrix solution = Matrix::Identity(dimension, m_start_rank);
  Blas<double>::trsm(Side::left, factor, Op::plain, solution);
  Blas<double>::trsm(Side::left, factor, Op::transposed, solution);
  return !is_small(goal.scale * m_run->coupling() * solution, goal.tolerance);
}

void Quadrature::decompose() {
  if (nodes().size() == m_run->dimension()) return;
  m_ritz = symmetric_eigenpairs(m_run->projection());
  m_weights = product(m_ritz.vectors, Op::transposed, m_run->start_coordinates());
  m_leaks = product(m_run->coupling(), Op::plain, m_ritz.vectors);
}

Matrix Quadrature::form(const Vector& values, Index first, Index count) const {
  const auto chosen = m_weights.middleCols(first, count);
  return product(chosen, Op::transposed, values.asDiagonal() * chosen);
}

Matrix Quadrature::apply(const Vector& values, Index first, Index count) const {
  const Matrix scaled = values.asDiagonal() * m_weights.middleCols(first, count);
  return m_run->expand(product(m_ritz.vectors, Op::plain, scaled));
}

}  // namespace heritas
