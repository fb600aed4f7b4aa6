#include "heritas/association/profile.hpp"

#include <Eigen/Eigenvalues>
#include <utility>

#include "heritas/linalg/lanczos.hpp"
#include "heritas/reml/driver.hpp"

namespace heritas {
namespace {

// y and the probes fill one vector register, so the probes cost nothing.
constexpr Index runs = 16;
constexpr Index most_steps = 120;

using Row = Eigen::Array<float, 1, runs>;
using Block = Eigen::Array<float, Eigen::Dynamic, runs, Eigen::RowMajor>;

Row column_products(const Block& a, const Block& b) {
  Eigen::Array<double, 1, runs> sums = Eigen::Array<double, 1, runs>::Zero();
  for (Index row = 0; row < a.rows(); ++row) sums += (a.row(row) * b.row(row)).cast<double>();
  return sums.cast<float>();
}

// Returns the columns' lengths. A run that has spanned its space goes on as zeros.
Row normalise(Block& block) {
  const Row lengths = column_products(block, block).sqrt();
  block.rowwise() *= (lengths > 1e-5f).select(lengths.inverse(), 0).eval();
  return lengths;
}

}  // namespace

ProfileLikelihood::ProfileLikelihood(const ProjectedGrms& grm, const Vector& y)
    : m_contrasts(grm.contrasts()) {
  Matrix start = grm.project(random_signs(grm.samples(), runs, 0, 0));
  start.col(0) = y;
  Block current = start.cast<float>(), previous = Block::Zero(grm.samples(), runs);
  Row coupling = normalise(current);
  const Index steps = std::min(most_steps, grm.contrasts());
  Matrix diagonals(steps, runs), couplings(steps, runs);
  double h = 0.5, last_slope = HUGE_VAL;
  for (Index step = 1, check = 4;; ++step) {
    const Matrix image = grm.grms()[0].multiply_float(current.matrix()).cast<double>();
    Block next = grm.project(image).cast<float>().array() - previous.rowwise() * coupling;
    const Row diagonal = column_products(next, current);
    next -= current.rowwise() * diagonal;
    coupling = normalise(next);
    diagonals.row(step - 1) = diagonal.cast<double>();
    couplings.row(step - 1) = coupling.cast<double>();
    previous = std::exchange(current, std::move(next));
    if (step < std::min(check, steps)) continue;

    integrate(grm, diagonals.topRows(step), couplings.topRows(step - 1));
    if (step == steps || std::abs(slope(h) - last_slope) < 2e-4 * m_contrasts) return;
    h = optimum(0, 0.97);
    last_slope = slope(h);
    check += check / 2;
  }
}

void ProfileLikelihood::integrate(const ProjectedGrms& grm, const Matrix& diagonals,
                                  const Matrix& couplings) {
  const Index steps = diagonals.rows(), count = steps * (runs - 1);
  Eigen::ArrayXd nodes(steps * runs), weights(steps * runs);
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  for (Index run = 0; run < runs; ++run) {
    solver.computeFromTridiagonal(diagonals.col(run), couplings.col(run));
    nodes.segment(run * steps, steps) = solver.eigenvalues();
    weights.segment(run * steps, steps) = solver.eigenvectors().row(0).cwiseAbs2();
  }
  m_trait = {nodes.head(steps), weights.head(steps)};

  // Powers of the nodes are control variates: the weights are tilted to give their known sums.
  Matrix powers(count, 3);
  powers << Vector::Ones(count), nodes.tail(count), nodes.tail(count).square();
  const Vector plain = weights.tail(count) * m_contrasts / (runs - 1);
  const Eigen::Vector3d known(m_contrasts, grm.traces()[0], grm.trace_products()(0, 0));
  const Matrix gram = powers.transpose().lazyProduct(plain.asDiagonal() * powers);
  const Vector tilt = pseudo_inverse(gram) * (known - powers.transpose() * plain);
  m_spectrum = {nodes.tail(count), plain.array() * (1 + (powers * tilt).array())};
}

double ProfileLikelihood::trace(double h) const {
  return (m_spectrum.weights * (m_spectrum.nodes - 1) / (h * (m_spectrum.nodes - 1) + 1)).sum();
}

double ProfileLikelihood::slope(double h) const {
  const Eigen::ArrayXd inverse = 1 / (h * (m_trait.nodes - 1) + 1),
                       form = m_trait.weights * inverse;
  return trace(h) - m_contrasts * (form * inverse * (m_trait.nodes - 1)).sum() / form.sum();
}

double ProfileLikelihood::limit() const {
  const double least_node = std::min(m_spectrum.nodes.minCoeff(), m_trait.nodes.minCoeff());
  return least_node < 1e-3 ? (1 - 1e-3) / (1 - least_node) : 1;
}

double ProfileLikelihood::optimum(double error, double most) const {
  most = std::min(most, limit());
  if (slope(0) + error >= 0) return 0;
  // The first optimum, since the quadratures go their own ways where V is nearly singular.
  double low = 0, high = 0;
  for (int point = 1; slope(high) + error < 0; ++point) {
    if (high == most) return most;
    low = std::exchange(high, std::min(point * 0.025, most));
  }
  while (high - low > 1e-9) {
    const double middle = (low + high) / 2;
    (slope(middle) + error > 0 ? high : low) = middle;
  }
  return low;
}

std::pair<double, double> ProfileLikelihood::sensitivity(double h) const {
  const Eigen::ArrayXd inverse = 1 / (h * (m_spectrum.nodes - 1) + 1);
  const Eigen::ArrayXd shares = (m_spectrum.weights * (m_spectrum.nodes + 1) * inverse).max(1e-300);
  const Eigen::ArrayXd rates = (m_spectrum.nodes - 1) * inverse;
  return {(shares * rates).sum() / shares.sum(),
          std::sqrt((shares * rates.square()).sum() / shares.sum())};
}

}  // namespace heritas
