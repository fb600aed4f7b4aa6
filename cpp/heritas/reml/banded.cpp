#include "heritas/reml/banded.hpp"

#include <numeric>

#include "heritas/linalg/band_reduction.hpp"
#include "heritas/linalg/blas.hpp"
#include "heritas/parallel.hpp"

namespace heritas {
namespace {

using Dense = Blas<double>;

// g B + e I = L L', with L block bidiagonal.
class BandFactor {
 public:
  explicit BandFactor(const BlockTridiagonal& band)
      : m_band(band), m_inverses(band.diagonal), m_below(band.below) {}

  // The pivots, or nothing unless the matrix is positive definite.
  std::optional<Eigen::ArrayXd> factor(double g, double e, Index size) {
    Eigen::ArrayXd pivots(size);
    for (Index i = 0; i < blocks(); ++i) {
      Matrix& corner = m_inverses[i];
      corner = g * m_band.diagonal[i];
      corner.diagonal().array() += e;
      if (i > 0)
        Dense::gemm(-1, m_below[i - 1], Op::plain, m_below[i - 1], Op::transposed, 1, corner);
      if (!Dense::potrf(corner)) return std::nullopt;
      pivots.segment(m_band.start(i), corner.rows()) = corner.diagonal().array().square();
      Dense::trtri(corner);
      corner.triangularView<Eigen::StrictlyUpper>().setZero();
      if (i + 1 < blocks())
        Dense::gemm(g, m_band.below[i], Op::plain, corner, Op::transposed, 0, m_below[i]);
    }
    return pivots;
  }

  Matrix solve(Matrix block) const {
    Matrix half(block.rows(), block.cols());
    const auto rows = [&](Matrix& matrix, Index i) {
      return matrix.middleRows(m_band.start(i), m_inverses[i].rows());
    };
    for (Index i = 0; i < blocks(); ++i) {
      if (i > 0)
        Dense::gemm(-1, m_below[i - 1], Op::plain, rows(half, i - 1), Op::plain, 1, rows(block, i));
      Dense::gemm(1, m_inverses[i], Op::plain, rows(block, i), Op::plain, 0, rows(half, i));
    }
    for (Index i = blocks(); i-- > 0;) {
      if (i + 1 < blocks())
        Dense::gemm(-1, m_below[i], Op::transposed, rows(block, i + 1), Op::plain, 1,
                    rows(half, i));
      Dense::gemm(1, m_inverses[i], Op::transposed, rows(half, i), Op::plain, 0, rows(block, i));
    }
    return block;
  }

  // tr(V^-1 B) and tr(V^-1), from the blocks of V^-1 that lie in the band (Takahashi's recurrence).
  Eigen::Vector2d traces() const {
    Eigen::Vector2d sums(0, 0);
    Matrix later, here, reach, side;
    for (Index i = blocks(); i-- > 0; std::swap(here, later)) {
      const Matrix& inverse = m_inverses[i];
      here.resizeLike(inverse);
      Dense::gemm(1, inverse, Op::transposed, inverse, Op::plain, 0, here);
      if (i + 1 < blocks()) {
        reach.resizeLike(m_below[i]);
        side.resizeLike(m_below[i]);
        Dense::gemm(1, m_below[i], Op::plain, inverse, Op::plain, 0, reach);
        Dense::gemm(-1, later, Op::plain, reach, Op::plain, 0, side);
        Dense::gemm(-1, reach, Op::transposed, side, Op::plain, 1, here);
        sums[0] += 2 * side.cwiseProduct(m_band.below[i]).sum();
      }
      sums += Eigen::Vector2d(here.cwiseProduct(m_band.diagonal[i]).sum(), here.trace());
    }
    return sums;
  }

 private:
  Index blocks() const { return std::ssize(m_inverses); }

  const BlockTridiagonal& m_band;
  std::vector<Matrix> m_inverses;  // of L's diagonal blocks
  std::vector<Matrix> m_below;
};

class BandLikelihood final : public Evaluator {
 public:
  // data: the rotated fixed effects, and then the trait.
  BandLikelihood(const BlockTridiagonal& band, double mean_eigenvalue, Matrix data)
      : m_band(band), m_factor(band), m_mean(mean_eigenvalue), m_data(std::move(data)) {}

  std::optional<Evaluation> evaluate(const Vector& variances) override {
    const Index size = m_data.rows(), effects = m_data.cols() - 1;
    const auto pivots = m_factor.factor(variances[0], variances[1], size);
    if (!pivots) return std::nullopt;
    m_smallest_pivot = pivots->minCoeff() / (variances[0] * m_mean + variances[1]);
    if (m_smallest_pivot < singular_pivot) return std::nullopt;

    // With F'V^-1 F = R R' and H = V^-1 F R'^-1, P = V^-1 - H H'.
    Matrix solved = m_factor.solve(m_data);
    auto h = solved.leftCols(effects);
    m_root = product(m_data.leftCols(effects), Op::transposed, h);
    if (!Dense::potrf(m_root)) return std::nullopt;
    const double log_determinant = pivots->log().sum() + 2 * m_root.diagonal().array().log().sum();
    Dense::trtri(m_root);
    Dense::trmm(1, Side::right, m_root, Op::transposed, h);
    m_whitened_effects = h.transpose() * m_data.col(effects);
    solved.col(effects) -= h * m_whitened_effects;

    const Matrix banded = m_band.multiply(solved);
    Matrix working(size, 2);
    working << banded.col(effects), solved.col(effects);
    m_projected_y = solved.col(effects);
    m_sensitivity =
        m_factor.solve(working) - product(h, Op::plain, product(h, Op::transposed, working));
    const Eigen::Vector2d absorbed(h.cwiseProduct(banded.leftCols(effects)).sum(), h.squaredNorm());
    return Evaluation{-(log_determinant + m_data.col(effects).dot(m_projected_y)) / 2,
                      (working.transpose() * m_projected_y - m_factor.traces() + absorbed) / 2,
                      product(working, Op::transposed, m_sensitivity) / 2,
                      size * 1e-13 / m_smallest_pivot};
  }

  // `lift` is the variance that was added along the first `count` fixed effects.
  TraitFit complete(Fit fit, Index count, double lift) const {
    const Matrix root = Matrix(m_root.triangularView<Eigen::Lower>()).leftCols(count);
    Matrix covariance = product(root, Op::transposed, root);
    covariance.diagonal().array() -= lift * (fit.parameters[0] - fit.last_step[0]);
    const Vector projected_y = m_projected_y - m_sensitivity * fit.last_step;
    return {std::move(fit), projected_y, root.transpose() * m_whitened_effects, covariance,
            m_smallest_pivot};
  }

 private:
  const BlockTridiagonal& m_band;
  BandFactor m_factor;
  double m_mean;
  Matrix m_data;

  // At the last point evaluated:
  Matrix m_root;  // R^-1
  Matrix m_sensitivity;
  Vector m_whitened_effects, m_projected_y;
  double m_smallest_pivot = 0;
};

template <typename T>
std::vector<TraitFit> fit_in(const PackedSymmetric& grm, const Matrix& basis,
                             ConstView<double> traits, bool constrain) {
  const Index size = grm.size(), effects = basis.cols(), count = traits.cols();
  // A centred GRM is singular along the intercept, which would force the residual variance to be
  // positive. Adding variance along the fixed effects lifts that, and leaves the likelihood alone.
  const double mean = grm.trace() / size;
  Square<T> square(size);
  square.assign({grm}, Vector::Ones(1), 0, mean * basis, basis);
  // A wider band is quicker to reach, and a narrower one to fit.
  const BandReduction<T> reduction(std::move(square), size > 30 * count + 2000 ? 64 : 32);

  std::vector<Index> column_of_sample(size);
  Index width = effects + count;
  for (Index sample = 0; sample < size; ++sample)
    if (traits.row(sample).hasNaN()) column_of_sample[sample] = width++;
  MatrixOf<T> rotated = MatrixOf<T>::Zero(size, width);
  rotated.leftCols(effects) = basis.cast<T>();
  rotated.middleCols(effects, count) = traits.array().isNaN().select(0, traits).template cast<T>();
  for (Index sample = 0; sample < size; ++sample)
    if (column_of_sample[sample] > 0) rotated(sample, column_of_sample[sample]) = 1;
  reduction.rotate(rotated);

  std::vector<TraitFit> fits(count);
  MatrixOf<T> projected(size, count);
  parallel_for(count, [&](Index trait, int) {
    std::vector<Index> columns(effects);
    std::iota(columns.begin(), columns.end(), 0);
    for (Index sample = 0; sample < size; ++sample)
      if (std::isnan(traits(sample, trait))) columns.push_back(column_of_sample[sample]);
    columns.push_back(effects + trait);
    BandLikelihood likelihood(reduction.band(), mean,
                              rotated(Eigen::all, columns).template cast<double>());
    const Vector start = Eigen::Vector2d(0.35 / mean, 0.65);
    fits[trait] = likelihood.complete(maximise(likelihood, variance_options(start, 1, constrain)),
                                      effects, mean);
    projected.col(trait) = fits[trait].projected_y.template cast<T>();
  });
  reduction.rotate_back(projected);
  for (Index trait = 0; trait < count; ++trait)
    fits[trait].projected_y = projected.col(trait).template cast<double>();
  return fits;
}

}  // namespace

std::vector<TraitFit> fit_banded(const PackedSymmetric& grm, const Matrix& basis,
                                 ConstView<double> traits, bool constrain, bool is_large) {
  return is_large ? fit_in<float>(grm, basis, traits, constrain)
                  : fit_in<double>(grm, basis, traits, constrain);
}

}  // namespace heritas
